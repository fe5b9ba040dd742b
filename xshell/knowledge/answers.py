"""The types of answer, and reading one from what a user typed."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

from xshell.errors import XshellError
from xshell.i18n import N_, _
from xshell.knowledge import everyday
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.everyday import loose
from xshell.knowledge.spelling import NUMBER, fold, unquoted
from xshell.knowledge.statements import COMPARISONS, Ask, Example, Kind, Variable
from xshell.text import decimal, did_you_mean, listed, numeral


class Bound(NamedTuple):
    """A number that is known only from one side, as a table's `>200`."""

    comparison: str  # >, >=, < or <=
    number: float
    # For a formula's value, which lies from `number` up to `upper`, and which further answers may narrow.
    upper: float | None = None
    is_askable: bool = False


class Selection(tuple[str, ...]):
    """The options chosen at an `any of` question, in the order of their declaration."""


# Yes or no; an option or a fuzzy set's name; a number, or on a yes/no question a grade; a bound; don't know.
Answer = bool | str | float | Bound | Selection | None
Answers = Mapping[str, Answer]

# The words that a table may hold too. A person may also type those of `everyday`.
YES = frozenset(["+1", "1", "y", "yes", "true", "oui", "vrai"])
NO = frozenset(["-1", "−1", "n", "no", "false", "non", "faux"])
DONT_KNOW = frozenset(["?", "unknown", "don't know", "don’t know", "dont know", "je ne sais pas"])
GRADES = {
    "almost certainly": 0.9,
    "very": 0.8,
    "probably": 0.6,
    "mostly": 0.6,
    "sort of": 0.3,
    "somewhat": 0.3,
    "slightly": -0.3,
    "probably not": -0.6,
    "hardly": -0.8,
}
MAX_NUMBER = 1e100
MAX_ANSWER_LENGTH = 10_000  # characters
BLANK_OPTION = "no (blank)"  # what an empty cell is in a learned column of `yes` or nothing


class BadAnswer(XshellError):
    """An answer that is not understood. `mend` says what to type, without the question's name."""

    def __init__(self, name: str, mend: str) -> None:
        super().__init__(name, mend)
        self.name, self.mend = name, mend

    def __str__(self) -> str:
        return _("{subject}: {value}", subject=self.name, value=self.mend)


def read_answer(kb: KnowledgeBase, ask: Ask, given: object) -> Answer:
    """The answer meant by typed text or by a Python value."""
    if given is None or given != given:  # NaN is how arrays say "don't know"
        return None
    if isinstance(given, Bound) and ask.kind is Kind.NUMBER:
        return given
    reader = _Reader(kb, ask)
    if ask.is_any_of and isinstance(given, list | tuple | set | frozenset):
        return reader.selection(str(word).strip() for word in given)
    return reader.answer(str(given).strip())


def exact_value(kb: KnowledgeBase, variable: Variable, text: str) -> bool | str | None:
    """The option, set, yes or no that this text names in full."""
    return spellings(kb, variable).get(fold(text))


def named_value(kb: KnowledgeBase, variable: Variable, text: str) -> bool | str | None:
    """As `exact_value`, but ignoring accents, hyphens and stray punctuation if only one value fits."""
    return _Reader(kb, variable).value(text)


def names_values(kb: KnowledgeBase, ask: Ask, text: str) -> bool:
    """Whether a line spells out a question's own values in full, and so is no command."""
    reader = _Reader(kb, ask)
    words = reader.split(text) if ask.is_any_of and len(text) <= MAX_ANSWER_LENGTH else []
    return reader.value(text) is not None or (bool(words) and all(map(reader.value, words)))


def spellings(kb: KnowledgeBase, variable: Variable) -> dict[str, bool | str]:
    """Every full, folded spelling of a variable's values. A name outranks a label, and a label a synonym."""
    name, values = variable.name, dict[str, bool | str](yes=True, no=False)
    own: dict[str, bool | str] = {**dict.fromkeys(YES, True), **dict.fromkeys(NO, False)}
    if variable.kind is not Kind.YESNO:
        values = {value: value for value in [*variable.options, *kb.set_labels(name)]}
        own = {fold(value): value for value in values}
    notes = product(("synonyms", "label"), values)
    return {fold(word): values[v] for keyword, v in notes for word in kb.words(keyword, name, v)} | own


class _Reader:
    """Interprets typed text as a value of one variable."""

    def __init__(self, kb: KnowledgeBase, variable: Variable) -> None:
        self.kb, self.variable, self.name, self.options = kb, variable, variable.name, variable.options
        self.spellings = spellings(kb, variable)

    @cached_property
    def loose_spellings(self) -> dict[str, list[bool | str]]:
        """The values that each loose spelling may mean."""
        meanings: dict[str, list[bool | str]] = {}
        for word, value in self.spellings.items():
            for spelling in {loose(word), loose(re.sub(r"(?<=\w)[-_](?=\w)", " ", word))}:
                if value not in meanings.setdefault(spelling, []):
                    meanings[spelling].append(value)
        return meanings

    def value(self, text: str) -> bool | str | None:
        if (value := self.spellings.get(fold(text))) is not None or not loose(text):
            return value
        values = self.loose_spellings.get(loose(text), [])
        return values[0] if len(values) == 1 else None

    def answer(self, text: str) -> Answer:
        kind = self.variable.kind
        is_number = kind is Kind.NUMBER and _read_number(text) is not None  # even if a set is named so
        if not is_number and (value := self.value(text)) is not None:
            return Selection([str(value)]) if kind is Kind.ANY_OF else value
        if len(text) > MAX_ANSWER_LENGTH:
            raise BadAnswer(self.name, _("That answer is too long."))
        if fold(text) in DONT_KNOW or set(text) == {"?"}:
            return None
        if loose(text) in everyday.DONT_KNOW and not self._starting_with(text):
            return None
        if kind is Kind.ANY_OF:
            return self._any_of(text)
        if kind is Kind.YESNO:
            return self._yes_or_no(text)
        return self._option(text) if self.options else self._number(text)

    def _yes_or_no(self, text: str) -> Answer:
        if (word := loose(text)) in everyday.YES | everyday.NO:
            return word in everyday.YES
        grade = (GRADES | everyday.GRADES).get(word, _read_number(everyday.trimmed(text)))
        if grade is None or abs(grade) > 1:
            hint = did_you_mean(word, [_("yes"), _("no"), _("don't know"), _("not sure"), "unknown", *GRADES])
            mend = _("Answer yes, no or don't know, not {text}.", text=_cited(text))
            raise BadAnswer(self.name, mend + hint)
        return {1.0: True, -1.0: False, 0.0: None}.get(grade, grade)

    def _any_of(self, text: str) -> Selection:
        """Options or their positions, with commas or `and` between them; `none`; or `all`."""
        if loose(text) in everyday.NOTHING | everyday.NO and not NUMBER.fullmatch(text):
            return Selection()
        if loose(text) in everyday.EVERYTHING:
            return Selection(self.options)
        is_positions = re.fullmatch(r"[0-9 ]+", text) and is_numbered(self.kb, self.variable)
        return self.selection(text.split() if is_positions else self.split(text) or [text])

    def selection(self, words: Iterable[str]) -> Selection:
        chosen = {self.spellings.get(fold(word)) or self._option(word) for word in words}
        return Selection(option for option in self.options if option in chosen)

    def split(self, text: str) -> list[str]:
        """The items of a list. A separator within an option's own words separates nothing."""
        parts, words, start = everyday.SEPARATOR.split(text), [], 0
        most_words = max(len(re.split("[ ,;]", spelling)) for spelling in self.loose_spellings)
        while start < len(parts):
            ends = range(min(start + 2 * most_words - 1, len(parts)), start, -2)
            end = next((e for e in ends if loose("".join(parts[start:e])) in self.loose_spellings), start + 1)
            words.append("".join(parts[start:end]).strip())
            start = end + 1
        return list(dict.fromkeys(filter(everyday.trimmed, words)))

    def _option(self, text: str) -> str:
        options, word = {fold(option): option for option in self.options}, loose(text)
        if option := options.get(fold(unquoted(text))):
            return option
        position = word.removesuffix(")")
        if is_numbered(self.kb, self.variable) and position in map(str, range(1, len(options) + 1)):
            return self.options[int(position) - 1]
        found = [*map(str, self.loose_spellings.get(word, []))] or self._candidates(text)
        if not found:
            raise self._no_option(text)
        labels = self._labels(found) + ([_("don't know")] if word in everyday.DONT_KNOW else [])
        if len(labels) > 1:
            message = N_("{text} could be {options}. Type it in full.")
            raise BadAnswer(self.name, _(message, text=_cited(text), options=listed(labels, "or")))
        return found[0]

    def _no_option(self, text: str) -> BadAnswer:
        labels, word = self._labels(self.options), loose(text)
        containing = [own for own in labels if word and f" {word} " in f" {loose(own)} "]
        hint = did_you_mean(containing[0] if len(containing) == 1 else text, labels)
        hint = hint or did_you_mean(text, self.options)
        mend = _("Choose {options}, not {text}.", options=listed(labels, "or"), text=_cited(text))
        return self._refusal(mend, "" if word in everyday.YES | everyday.NO else hint)  # `no` is not `norm`

    def _candidates(self, text: str) -> list[str]:
        """The options that a number, a word for yes or no, or some first letters can mean."""
        word = loose(text)
        word = word if is_numbered(self.kb, self.variable) else str(everyday.number_words().get(word, word))
        if (number := _read_number(word)) is not None:  # a number is never taken as the start of another
            equal = [o for o in self.options if NUMBER.fullmatch(o) and float(o) == number]
            return equal or [o for o in self.options if (start := NUMBER.match(o)) and start[0] == word]
        for typed, words in ((everyday.YES, YES), (everyday.NO, NO), (DONT_KNOW, DONT_KNOW)):
            if word in typed:  # `no` is not `normal`
                same = (own for own in self.spellings if stem(own) in words and not NUMBER.fullmatch(own))
                return list(dict.fromkeys(str(self.spellings[own]) for own in same))
        return [o for o in self.options if stem(o) == unquoted(text)] or self._starting_with(text)

    def _starting_with(self, text: str) -> list[str]:
        """The options whose names or labels start with a text."""
        word = loose(text)
        names = (o for o in self.options if loose(o).startswith(word))
        labels = (o for o in self.options if loose(self.kb.label(self.name, o)).startswith(word))
        return list(dict.fromkeys([*names, *labels])) if word else []

    def _number(self, text: str) -> float:
        readings, unit = everyday.numbers_meant(self.variable, text), self.variable.unit
        if not readings:
            labels = self._labels(self.kb.set_labels(self.name))
            wanted = listed([_("a number in {unit}", unit=unit) if unit else _("a number"), *labels], "or")
            hint = did_you_mean("0", ["0"]) if loose(text) in everyday.NOTHING else did_you_mean(text, labels)
            mend = _("This question takes {wanted}, not {text}.", wanted=wanted, text=_cited(text))
            raise self._refusal(mend, hint)
        number = float(readings[0])
        if len(readings) > 1:
            options = listed(map(numeral, readings), "or")
            mend = _("{text} could be {options}. Type one.", text=text, options=options)
        elif abs(number) > MAX_NUMBER or decimal(number) != readings[0]:
            mend = _("{text} is too long or too large to hold exactly. Keep to 15 digits.", text=_cited(text))
        elif self.variable.is_whole and not number.is_integer():
            mend = _("This question takes a whole number, not {text}.", text=_cited(text))
        else:
            return number
        raise BadAnswer(self.name, mend)

    def _labels(self, values: Iterable[str]) -> list[str]:
        return [label(self.kb, self.name, value) for value in values]

    def _refusal(self, mend: str, hint: str) -> BadAnswer:
        return BadAnswer(self.name, mend + (hint or " " + _("If you don't know, type ?.")))


def example_answers(kb: KnowledgeBase, example: Example) -> dict[str, Answer]:
    """The answer to every question. Those that an example leaves out are don't-know."""
    answers: dict[str, Answer] = {}
    for name, words in example.answers:
        ask = kb.find(name, kb.inputs, "question")
        if name in answers or (words[1:] and not ask.is_any_of):
            raise XshellError(f"the example gives {name} more than one answer. Keep one.")
        answers[name] = read_answer(kb, ask, words if words[1:] else words[0])
    return dict.fromkeys(kb.inputs) | answers


def all_answers(ask: Ask, given: Answer, most: int) -> list[Answer]:
    """Every answer that an unknown input may have within its range, or none if they are too many."""
    if ask.is_any_of:
        sizes = range(len(ask.options) + 1) if 2 ** len(ask.options) <= most else ()
        return [Selection(chosen) for size in sizes for chosen in combinations(ask.options, size)]
    if not ask.range:
        return [] if given is not None else [*ask.values]
    low, high = math.ceil(ask.range[0]), math.floor(ask.range[1])
    numbers = range(low, high + 1) if ask.is_whole and high - low < most else ()
    if isinstance(given, Bound):
        return [float(n) for n in numbers if COMPARISONS[given.comparison](n, given.number)]
    return [*map(float, numbers)]


def is_answered(answers: Answers, name: str) -> bool:
    """Whether a question needs no more asking. A don't-know counts as an answer."""
    answer = answers.get(name)
    return name in answers and not (isinstance(answer, Bound) and answer.is_askable)


def _cited(text: str) -> str:
    shown = f"{text[:40]}…" if text[40:] else text
    return _("“{text}”", text=shown) if text else _("nothing")


def stem(option: str) -> str:
    """An option without the tag that `learn` gave it: `Rr` for `Rr (2)`, `no` for `no (blank)`."""
    return re.sub(r" \((?:\d+|blank)\)$", "", option)


def is_numbered(kb: KnowledgeBase, ask: Variable) -> bool:
    """Whether a choice may be answered by its place in the list."""
    return not any(NUMBER.fullmatch(word) for o in ask.options for word in (o, kb.label(ask.name, o)))


def label(kb: KnowledgeBase, name: str, value: str | None = None) -> str:
    """The label of a name or of one of its values; without one, its words with spaces between them."""
    return next(iter(kb.words("label", name, value)), None) or everyday.JOINER.sub(" ", value or name)


def _read_number(text: str) -> float | None:
    text = text.replace(",", ".").replace("−", "-")
    return float(text) if NUMBER.fullmatch(text) else None


def is_graded(ask: Ask, answer: Answer) -> bool:
    return ask.kind is Kind.YESNO and isinstance(answer, float)


def is_out_of_range(ask: Ask, answer: Answer) -> bool:
    ends = ask.range
    return ends is not None and isinstance(answer, float) and not ends[0] <= decimal(answer) <= ends[1]


def write_answer(answer: Answer) -> str:
    if answer is None:
        return "don't know"
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    if isinstance(answer, Selection):
        return ", ".join(answer) or "none"
    if isinstance(answer, Bound):
        return f"{answer.comparison}{numeral(answer.number)}"
    return answer if isinstance(answer, str) else numeral(answer)
