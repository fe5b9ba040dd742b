"""Starting, steering, saving and resuming a consultation."""

import click

from xshell.consultation import Consultation
from xshell.engines import BACKENDS
from xshell.errors import XshellError
from xshell.files import write_file
from xshell.i18n import _, ngettext, speaking
from xshell.knowledge.answers import Answer, is_graded, is_out_of_range
from xshell.knowledge.phrases import name_and_value, wanted
from xshell.knowledge.spelling import unquoted
from xshell.knowledge.statements import LANGUAGES
from xshell.plain import questions
from xshell.saving import read_answers, write_answers
from xshell.shell import views
from xshell.shell.arguments import backend_option, force_option, json_option, lang_option, one_of
from xshell.shell.command import command
from xshell.shell.dialogue import answer_by_name, converse, outcome, range_warning
from xshell.shell.results import BLANK, Notice, Results, Text, json_line
from xshell.shell.session import Session
from xshell.text import listed


@command(
    "Consulting", "consult --goal bird", "consult --answer wings=yes --first", on_kb=True, completes="names"
)
@click.option("--goal", "goals", metavar="C", multiple=True, help="Pursue only this conclusion.")
@click.option(
    "--all/--first", "settle_all", default=None, help="Settle every conclusion, or end at the first proved."
)
@click.option("--answer", "given", metavar="NAME=VALUE", multiple=True, help="Volunteer an answer.")
@click.option("--resume", metavar="FILE", help="Start from the answers that `save-answers` wrote.")
@click.option("--plain/--expert", default=None, help="Show labels and sentences, or names and weights.")
@lang_option("The language of the dialogue.")
@backend_option
@json_option
def consult(
    session: Session,
    goals: tuple[str, ...],
    settle_all: bool | None,
    given: tuple[str, ...],
    resume: str | None,
    plain: bool | None,
    lang: str | None,
    backend: str | None,
    as_json: bool,
) -> Results:
    """Start a consultation, one question at a time.

    Without a terminal it reads one answer or command a line, up to the end of the input.
    """
    if as_json and not session.kb.conclusions:
        raise XshellError(f"{session.name} concludes nothing. Declare a conclusion with `conclude`.")
    names = [wanted(session.kb, goal)[0] for goal in goals]
    names = names or ([*session.kb.goals, *session.kb.conclusions] if settle_all else [])
    backend = backend or session.consultation.backend
    consultation = Consultation(session.kb, backend, names, settle_all is not False)
    session.wants_plain = session.wants_plain if plain is None else plain
    session.wanted_language = lang or session.wanted_language
    with speaking(session.wanted_language or session.kb.settings.get("language", "en")):
        if resume:
            saved = read_answers(session.frontend.files.locate(resume, ".json"))
            consultation = saved.resumed(consultation, session.notify)
        notices = list(volunteer(consultation, given))
        hint = _("At any question: why, how, back, help. Tab completes; Ctrl-D leaves.")
    yield from notices
    session.consult(consultation)
    if not session.in_dialogue:
        yield Text(session.kb.title or session.name, "heading")
        yield Text(hint, "faint")
        converse(session, until_settled=as_json and session.frontend.is_interactive)
    if as_json:
        yield json_line(session.consultation.summary())


def volunteer(consultation: Consultation, given: tuple[str, ...]) -> Results:
    """Give answers of the form NAME=VALUE."""
    seen: dict[str, Answer] = {}
    for pair in given:
        name, value = name_and_value(pair)
        if not value:
            raise XshellError(f"--answer takes NAME=VALUE, not {pair}.")
        ask = consultation.input(name)
        answer = consultation.read(ask, value)
        if seen.setdefault(ask.name, answer) != answer:
            raise XshellError(_("{name} is given two different answers. Keep one.", name=ask.name))
        if is_out_of_range(ask, answer):
            yield Notice(range_warning(consultation.kb, ask, answer) + " " + _("It is used all the same."))
        consultation.answer(answer, ask.name)


@command(
    "Consulting", "answer wings yes", "wings = no", rest="NAME VALUE", completes="inputs", aliases=("change",)
)
def answer(session: Session, text: str) -> Results:
    """Volunteer or change any answer."""
    return answer_by_name(session, text)


@command("Consulting", "back", "back wings", rest="[NAME]", completes="inputs")
def back(session: Session, name: str) -> Results:
    """Take back the last answer, or the answer to one question."""
    if name:
        session.consultation.retract(unquoted(name))
    else:
        session.consultation.back()
    session.consult()
    yield Text(_("Taken back: {tally}.", tally=views.tally(session.consultation)), "faint")


@command("Consulting", name="continue", prompt_only=True)
def go_on(session: Session) -> Results:
    """Go on after a conclusion, to settle the others."""
    goals = session.consultation.goals
    session.consultation.go_on()
    if session.consultation.question or session.consultation.goals != goals:
        session.consult()
    elif chosen := listed(session.consultation.chosen_goals, "or", 5):
        yield Text(_("No question is left that could change {goals}.", goals=chosen))
    else:
        yield Text(_("No question is left that could change a conclusion."))


@command("Consulting", prompt_only=True)
def restart(session: Session) -> Results:
    """Forget the answers and start again."""
    session.consultation.restart()
    session.consult()
    yield Text(_("Starting again."), "faint")


@command("Consulting", prompt_only=True, aliases=("answers",))
def status(session: Session) -> Results:
    """Show the answers so far, and where every conclusion stands."""
    consultation = session.consultation
    yield Text(f"{views.tally(consultation)}.", "heading")
    if consultation.answers:
        yield views.answers(consultation, session.is_plain)
    if consultation.goals:
        yield BLANK
        if session.is_tracing or not session.is_plain:
            yield from views.trace(consultation, most=1000)
        if consultation.question:
            yield from views.passages(questions.leaders(consultation))
        yield from outcome(session)


@command("Consulting", "trace off", prompt_only=True)
@click.argument("state", type=one_of("on", "off"), required=False)
def trace(session: Session, state: str | None) -> Results:
    """Show or hide KNOWN and UNKNOWN after each answer."""
    session.is_tracing = state == "on" if state else session.is_tracing
    yield Text(_("The trace is on.") if session.shows_trace else _("The trace is off."), "faint")


@command("Consulting", "lang fr", prompt_only=True)
@click.argument("language", type=one_of(*LANGUAGES), required=False)
def lang(session: Session, language: str | None) -> Results:
    """Switch the dialogue between English and French."""
    session.wanted_language = language or session.wanted_language
    session.must_announce = session.is_consulting
    with speaking(session.language):
        message = _("The language is English.") if session.language == "en" else _("The language is French.")
    yield Text(message, "faint")


@command("Consulting", "backend fuzzy", prompt_only=True)
@click.argument("name", type=one_of(*BACKENDS), required=False)
def backend(session: Session, name: str | None) -> Results:
    """Switch between crisp and graded answers, keeping those given."""
    answers, asks = session.consultation.answers, session.kb.inputs
    graded = [question for question in answers if is_graded(asks[question], answers[question])]
    if name == "neural" and graded and session.kb.model == "neural":
        raise XshellError(_("The answer to {name} is graded. Change it to yes or no first.", name=graded[0]))
    if name:
        session.consult(session.consultation.carried_to(session.kb, name))
    yield Text(_("The backend is {name}.", name=views.backend(session.consultation)), "faint")


@command("Consulting", "save-answers visit.json", prompt_only=True, completes="files")
@click.argument("file")
@force_option
def save_answers(session: Session, file: str, force: bool) -> Results:
    """Save the answers, to resume the consultation later."""
    path = session.writable(file, force, ".json")
    write_file(path, write_answers(session.consultation, session.path))
    count = len(session.consultation.answers)
    yield Text(
        ngettext("Saved {count} answer to {path}.", "Saved {count} answers to {path}.", count, path=path)
    )


@command("Consulting", "resume visit.json", prompt_only=True, completes="files")
@click.argument("file")
def resume(session: Session, file: str) -> Results:
    """Resume from saved answers, loading their knowledge base."""
    saved = read_answers(session.frontend.files.locate(file, ".json"))
    is_own = session.kb.inputs and not session.bundled_name  # perhaps a later version of theirs
    if not (is_own and saved.answers.keys() <= session.kb.inputs.keys()):
        origin = saved.origin()
        if origin and not (session.path and origin.resolve() == session.path.resolve()):
            session.load(str(origin))
    session.consult(saved.resumed(Consultation(session.kb), session.notify))
    yield Text(_("Resumed {name}: {tally}.", name=session.name, tally=views.tally(session.consultation)))
