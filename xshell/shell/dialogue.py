"""The loop of the shell: show where the consultation stands, read a line, act on it."""

import re
from contextlib import suppress

from xshell.consultation import GradedAnswer
from xshell.errors import OptionError, XshellError
from xshell.i18n import N_, _, speaking
from xshell.knowledge.answers import GRADES, Answer, BadAnswer, exact_value, is_out_of_range, names_values
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.everyday import NO, YES, trimmed
from xshell.knowledge.french import localised
from xshell.knowledge.grammar import STATEMENTS
from xshell.knowledge.phrases import name_and_value
from xshell.knowledge.spelling import fold, spelled
from xshell.knowledge.statements import Ask, Kind
from xshell.knowledge.writing import write_premise
from xshell.plain import questions, words
from xshell.shell import views
from xshell.shell.command import local_names, named
from xshell.shell.results import BLANK, Notice, Results, Text
from xshell.shell.session import Session
from xshell.shell.statements import is_statement, pasted_lines, typed_statement
from xshell.text import did_you_mean, numeral

NO_MEMORY = N_("There is not enough memory for that.")
_GIVEN = re.compile(r'[^="]+=|(?:"(?:[^"\\]|\\.)*"|\S+)(?:\s*=|\s+(?:is|est)\s)', re.IGNORECASE)
_WHAT_IF = re.compile(r"^et si\b", re.IGNORECASE)  # which would otherwise continue a rule


class Leave(Exception):
    """The user has asked to leave the shell."""


def converse(session: Session, until_settled: bool = False) -> None:
    """Run the dialogue until the user leaves or, with `until_settled`, no question is left."""
    frontend = session.frontend = session.frontend.for_dialogue(session)
    session.in_dialogue = True
    while True:
        with speaking(session.language):
            try:
                perform(session, announcement(session))
                if until_settled and not pending(session):
                    return
                perform(session, enter(session, frontend.ask()))
            except KeyboardInterrupt:
                if not frontend.is_interactive:
                    raise
                frontend.show(Text(_("Cancelled. Ctrl-D or `quit` leaves."), "faint"))
            except (EOFError, Leave) as end:
                if not (frontend.is_interactive or isinstance(end, Leave)):
                    perform(session, _script_ending(session))
                    return
                with suppress(KeyboardInterrupt):
                    if session.may_drop_edits():
                        return


def _script_ending(session: Session) -> Results:
    """Report an unfinished consultation and unsaved edits, when a script ends."""
    if pending(session):
        yield from [BLANK, Text(_("The input ended before the consultation did.")), *outcome(session)]
    if session.has_unsaved_edits:
        yield Notice(_("The edits to {name} were not saved.", name=session.name))


def question(session: Session, ask: Ask) -> Results:
    return views.question(session.consultation, ask, session.is_plain)


def outcome(session: Session) -> Results:
    from xshell.shell.conclusions import ending  # not needed for the first question

    return ending(session.consultation, session.is_plain)


def _message(session: Session, error: XshellError | MemoryError) -> str:
    if isinstance(error, OptionError):  # the API names the keyword, and a command the flag
        from xshell.learning.options import OPTIONS

        return str(error.spelled(OPTIONS[error.option].flag))
    if isinstance(error, MemoryError):
        return _(NO_MEMORY)
    return error.mend if session.is_plain and isinstance(error, BadAnswer) else str(error)


def perform(session: Session, results: Results) -> bool:
    """Show results as they come, and an error in place of the rest. Returns False after an error."""
    try:
        for result in results:
            session.frontend.show(result)
    except (XshellError, MemoryError) as error:
        session.frontend.show(Notice(_message(session, error), is_error=True))
        return False
    return True


def pending(session: Session) -> Ask | None:
    """The question that a line is taken to answer."""
    try:
        return session.consultation.question if session.is_consulting else None
    except XshellError:  # reported by the announcement
        return None


def announcement(session: Session) -> Results:
    """KNOWN against UNKNOWN, then the next question or the outcome, if the consultation has changed."""
    if not session.must_announce:
        return
    session.must_announce, consultation = False, session.consultation
    if not consultation.goals:
        example = f"conclude {spelled([*session.kb.intermediates, 'bird'][0])}"
        way = _("Type statements, such as `{example}`; see `help language`.", example=example)
        yield Text(_("Nothing is concluded yet.") + " " + way, "faint")
        return
    if session.shows_trace and consultation.answers:
        yield from views.trace(consultation)
    ask = consultation.question
    if ask and consultation.answers and session.is_tracing is not False:
        yield from views.passages(questions.leaders(consultation), "faint", indent=2)
    yield BLANK
    if ask:
        yield from question(session, ask)
        return
    yield from outcome(session)
    yield from _next_steps(session)


def _next_steps(session: Session) -> Results:
    can_go_on, tally = session.consultation.can_go_on, views.tally(session.consultation)
    if session.is_plain:
        yield BLANK
        steps = _("Type `how` for the reasons, `what-if` for what would change this, `back` or `restart`.")
        steps += " " + _("`continue` goes on to the other results.") if can_go_on else ""
    elif can_go_on:
        steps = _("{tally}. Next: how, why-not, continue, back, restart or help.", tally=tally)
    else:
        steps = _("{tally}. Next: how, why-not, back, restart or help.", tally=tally)
    yield Text(steps, "faint")


def enter(session: Session, line: str) -> Results:
    """Act on a line, trying in turn: an exact value, `NAME = VALUE`, a statement, a command, any answer."""
    line, ask = line.strip(), pending(session)
    if ask and _is_value(session, ask, line):
        yield from take_answer(session, ask, line)
    elif "\n" in line:
        yield from pasted_lines(session, line.split("\n"))
    elif line.startswith(":"):
        yield from _dispatch(session, line[1:].strip(), None)
    elif _volunteers(session, line):
        yield from answer_by_name(session, line)
    else:
        yield from _dispatch(session, line, ask)


def _is_value(session: Session, ask: Ask, line: str) -> bool:
    """A leading colon forces a command, unless a value is spelled just so."""
    if line.startswith(":") or "\n" in line:
        return exact_value(session.kb, ask, line) is not None
    return names_values(session.kb, ask, line)


def _volunteers(session: Session, line: str) -> bool:
    """Whether a line answers an input by name, even one named like a command, as in `weight = 70`."""
    return bool(_GIVEN.match(line)) and fold(name_and_value(line)[0]) in map(fold, session.kb.inputs)


def _dispatch(session: Session, line: str, ask: Ask | None) -> Results:
    line = _WHAT_IF.sub("et-si", line)
    word, rest = [*line.split(maxsplit=1), "", ""][:2]
    if not line or line.startswith("#"):
        return
    if is_statement(line) and not (ask and _is_option(session, ask, line)):
        yield from typed_statement(session, line)
    elif command := named(trimmed(word) or word):
        asking = pending(session)
        yield from command.run(session, rest if trimmed(rest) else "")
        if asking and pending(session) and not session.must_announce:
            yield from [BLANK, *question(session, asking)]
    elif "=" in line:
        yield from answer_by_name(session, line)
    elif ask:
        try:
            yield from take_answer(session, ask, line)
        except XshellError as error:
            yield Notice(_message(session, error) + _near_command(ask, line, word), is_error=True)
            yield from question(session, ask)
    else:
        raise _unknown_command(session, word)


def _is_option(session: Session, ask: Ask, line: str) -> bool:
    """Whether a line that starts with a keyword answers a choice, as `goal k` does for `goal keeper`."""
    with suppress(XshellError):
        return bool(ask.options and session.consultation.read(ask, line))
    return False


def _unknown_command(session: Session, word: str) -> XshellError:
    if session.is_consulting:
        hint = " " + _("`restart` starts again; `help` lists the rest.")
    else:
        hint = " " + _("`consult` starts the questions; `help` lists the rest.")
    if len(word) > 2 and fold(word) not in YES | NO:
        hint = did_you_mean(word, [*local_names(), *STATEMENTS]) or hint
    return XshellError(_("{word} is not a command, and no question is waiting.", word=word) + hint)


def _near_command(ask: Ask, line: str, word: str) -> str:
    """A sentence that names a command spelled almost like this word, unless an answer is near it too."""
    from difflib import get_close_matches

    values = [_("yes"), _("no"), "unknown", *GRADES] if ask.kind is Kind.YESNO else ask.options
    if len(word) < 3 or get_close_matches(line.casefold()[:100], [value.casefold() for value in values]):
        return ""
    alike = [name for name in local_names() if name[0] == fold(word)[0] and abs(len(name) - len(word)) < 2]
    nearest = get_close_matches(fold(word), alike, n=1)
    return " " + _("Did you mean the command {name}?", name=nearest[0]) if nearest else ""


def answer_by_name(session: Session, text: str) -> Results:
    """Take `NAME VALUE` or `NAME = VALUE`."""
    name, value = name_and_value(text)
    hint = _("Give a name and a value, as in `answer wings yes`.")
    if not name and not value:
        raise XshellError(hint)
    ask = session.consultation.input(name)
    if not value:
        takes = _("{name} takes {choices}.", name=ask.name, choices=views.choices(session.consultation, ask))
        raise XshellError(f"{hint} {takes}")
    yield from take_answer(session, ask, value)


def take_answer(session: Session, ask: Ask, text: str) -> Results:
    """Record an answer and echo it, asking first if it is out of range or needs the fuzzy backend."""
    kb, confirm = session.kb, session.frontend.confirm
    try:
        answer = session.consultation.read(ask, text)
    except GradedAnswer:
        if session.is_plain:
            offer = _("“{text}” lies between yes and no. Shall I weigh it as a partial answer?", text=text)
        else:
            offer = _("{text} is a graded answer. Switch to the fuzzy backend to use it?", text=text)
        if not confirm(offer):
            raise
        session.consultation = session.consultation.carried_to(kb, "fuzzy")
        answer = session.consultation.read(ask, text)
    if is_out_of_range(ask, answer):
        warning = range_warning(kb, ask, answer, session.is_plain)
        if not confirm(warning + " " + _("Use it anyway?")):
            raise XshellError(warning + " " + _("It is not used."))
    guard = ask.guard if ask != session.consultation.question else None
    session.consultation.answer(answer, ask.name)
    session.consult()
    if session.is_plain:
        echo = _("Noted – {answer}", answer=words.said(kb, ask.name, answer))
        echo = _("{answer} (it counts only if the question applies)", answer=echo) if guard else echo
    else:
        echo = ask.name + _(": ") + views.answer_text(kb, ask.name, answer)
        if guard:
            premise = localised(write_premise(guard))
            echo = _("{answer} (it counts only if {guard})", answer=echo, guard=premise)
    yield Text(echo, "faint", indent=2)


def range_warning(kb: KnowledgeBase, ask: Ask, answer: Answer, is_plain: bool = False) -> str:
    low, high = map(numeral, ask.range or ())
    text, name = views.answer_text(kb, ask.name, answer), ask.name
    if is_plain:
        return _("{text} is outside the usual range, {low} to {high}.", text=text, low=low, high=high)
    return _(
        "{text} is outside the range of {name}, {low} to {high}.", text=text, name=name, low=low, high=high
    )
