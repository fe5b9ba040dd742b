"""What a page posts: the answers so far, in a hidden field, and the reply to one question."""

from typing import NamedTuple
from urllib.parse import parse_qs

from fastapi import HTTPException
from pydantic import TypeAdapter

from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.i18n import N_, _
from xshell.knowledge.answers import Answer, Selection, is_out_of_range, write_answer
from xshell.knowledge.statements import Ask
from xshell.plain import words

MAX_FIELDS = 5000
MAX_TYPED = 100  # characters
UNREADABLE = N_("The form could not be read. Start again.")
_EARLIER = TypeAdapter(dict[str, bool | float | str | tuple[str, ...] | None])


class OutOfRange(XshellError):
    """A number that is used only once the person confirms it."""


class Reply(NamedTuple):
    """The controls of a question page. In `chosen`, the empty text is "I don't know"."""

    chosen: tuple[str, ...] = ()
    typed: str = ""
    is_none: bool = False  # "None of these"

    @classmethod
    def showing(cls, ask: Ask, answer: Answer) -> "Reply":
        if isinstance(answer, Selection):
            return cls(tuple(answer), is_none=not answer)
        if isinstance(answer, float) and ask.range:
            return cls(typed=words.local(write_answer(answer)))
        graded = (word for word, grade in words.GRADED_WORDS.items() if grade == answer)
        return cls(("" if answer is None else next(graded, write_answer(answer)),))


class Form:
    def __init__(self, body: bytes) -> None:
        try:
            self._fields = parse_qs(body.decode(), keep_blank_values=True, max_num_fields=MAX_FIELDS)
            self.answers = _EARLIER.validate_json(self["answers"] or "{}", strict=True)
        except ValueError:
            raise HTTPException(400, UNREADABLE) from None
        self.reply = Reply(tuple(self._fields.get("answer", ())), self["typed"].strip(), "none" in self)

    def __contains__(self, field: str) -> bool:
        return field in self._fields

    def __getitem__(self, field: str) -> str:
        return self._fields.get(field, [""])[0]

    def answer(self, consultation: Consultation, ask: Ask) -> Answer:
        """What the reply means. An error says how to mend it."""
        chosen, typed, is_none = self.reply
        if ask.is_any_of:
            if any(chosen) + ("" in chosen) + is_none != 1:
                raise XshellError(_("Choose the options that apply, or “None of these”, or “I don’t know”."))
            return None if "" in chosen else consultation.read(ask, chosen)
        if chosen:
            return consultation.read(ask, chosen[0] or None)
        if not ask.range:
            raise XshellError(_("Choose an answer, or “I don’t know”."))
        if not 0 < len(typed) <= MAX_TYPED:
            raise XshellError(_("Enter a number, or choose “I don’t know”."))
        answer = consultation.read(ask, typed)
        if is_out_of_range(ask, answer) and self["confirmed"] != typed:
            said = words.answer_words(consultation.kb, ask.name, answer)
            raise OutOfRange(_("{answer} is outside the expected range. Check it.", answer=said))
        return answer
