"""Help, and leaving."""

import re
from typing import get_args

import click

from xshell.errors import XshellError
from xshell.i18n import _, translated
from xshell.knowledge.french import OPENINGS
from xshell.knowledge.grammar import KEYWORDS, STATEMENTS
from xshell.knowledge.spelling import fold
from xshell.shell import views
from xshell.shell.command import Command, Subject, command, commands, local_names, named
from xshell.shell.dialogue import Leave, pending
from xshell.shell.results import BLANK, Code, Grid, Result, Results, Text, texts
from xshell.shell.session import Session
from xshell.text import did_you_mean

LANGUAGE = """\
ask wings "Does it have wings?"
ask colour "What colour is it?" one of red, green, "dark blue"
ask mass "How heavy is it, in kg?" from 0 to 500
ask flaps "Do the wings flap?" if wings
conclude bird "It is a bird."
conclude kind "Kind of craft" one of kite, glider, jet
neuron bird
  +2.5 flaps
  -0.7 mass > 10
  +0.4 bias
IF wings AND NOT bird THEN craft
IF craft AND mass > 100 AND colour is not red THEN kind is jet (0.8)
OTHERWISE kind is kite
help mass "A rough guess will do."
advice kind is jet "Stand well back."
cost mass 3"""

AIDS = """\
ask age from 0 to 120 whole unit years
ask weight from 2 to 300 unit kg
ask height from 0.4 to 2.5 unit m
ask symptoms any of cough, fever, rash
let bmi = weight / height ^ 2
conclude points from 0 to 4
score points
  1 age >= 65
  3 at least 2 of (symptoms has cough, symptoms has fever, bmi between 30 and 40)
conclude risk one of low, moderate, high
IF points >= 3 THEN risk is high
ELSE IF points = 1
  OR symptoms has rash THEN risk is moderate
OTHERWISE risk is low
REQUIRE IF age < 1 THEN risk is high
goal risk
style plain
label risk is high "High risk"
advice risk is high "The score is {points}."
advice unsure "Ask a doctor."
example age=70, symptoms=(cough, fever) => risk is high"""

FRENCH_RULES = """\
SI ailes ET NON (plumes OU bec) ALORS engin
SI engin ET masse > 100 ET couleur n'est pas rouge ALORS type est avion
SINON SI masse entre 10 et 100 ALORS type est planeur
SINON type est cerf-volant
EXIGER SI au moins 2 parmi (plumes, bec, chant) ALORS NON engin
TOUJOURS engin (0.2)"""


@command("The shell", "help why-not", "help language", "help score", name="help", completes="commands")
@click.argument("topic", required=False)
def help_on(session: Session, topic: str | None) -> Results:
    """Explain the commands, the language or a question."""
    asks = {fold(name): ask for name, ask in session.kb.inputs.items()}
    if not topic:
        yield from _overview(session)
    elif found := named(topic):
        yield from _command(found)
    elif fold(topic) in ("language", "langage"):
        yield Text(_("Type any statement to add it, or to replace the one about the same thing:"))
        yield Code(LANGUAGE.splitlines(), indent=2)
        yield Text(_("Scores, formulas, first match and required rules:"))
        yield Code(AIDS.splitlines(), indent=2)
        if session.language == "fr":
            yield Text(_("Rules may use French keywords:"))
            yield Code(FRENCH_RULES.splitlines(), indent=2)
    elif ask := asks.get(fold(topic)):
        yield Text(ask.text or ask.name, "heading")
        yield from texts(session.kb.words("help", ask.name), indent=2)
        yield Text(views.choices(session.consultation, ask), indent=2)
    elif examples := _examples_of(fold(topic)):
        yield from _for_example(examples.splitlines())
    else:
        hint = did_you_mean(topic, [*local_names(), "language", *session.kb.inputs])
        raise XshellError(_("There is no help on {topic}.{hint}", topic=topic, hint=hint))


def _examples_of(keyword: str) -> str:
    """The statements of `help language` that use a keyword, each with the lines that belong to it."""
    if keyword in (*OPENINGS, "non"):
        return FRENCH_RULES
    blocks = re.split(r"\n(?! |ELSE)", f"{LANGUAGE}\n{AIDS}") if keyword in (*STATEMENTS, *KEYWORDS) else []
    return "\n".join(b for b in blocks if re.search(rf"\b{keyword}\b", re.sub('".*?"', "", b), re.I))


def _for_example(lines: list[str]) -> list[Result]:
    return [Text(_("For example:"), "faint"), Code(lines, indent=2)] if lines else []


def _overview(session: Session) -> Results:
    width = max(map(len, local_names()))
    for subject in get_args(Subject):
        own = [found for __, found in sorted(commands().items()) if found.subject == subject]
        yield Text(translated(subject), "heading")
        yield Grid(("", ""), [(found.local_name.ljust(width), translated(found.summary)) for found in own])
    yield BLANK
    yield Text(_("`help COMMAND` gives examples, and `help language` the statements that you can type."))
    yield Text(_("Where a value is spelled like a command, `:` forces the command, as in `:back`."))
    if session.language == "fr":
        yield Text(_("The French translation is model-written."), "faint")
    if ask := pending(session):
        for words in session.kb.words("help", ask.name):
            yield Text(_("On this question: {words}", words=words))


def _command(found: Command) -> Results:
    yield Code((found.usage,))
    yield from (Text(translated(paragraph), indent=2) for paragraph in found.paragraphs)
    context = click.Context(found.parser)
    if records := [record for option in found.options if (record := option.get_help_record(context))]:
        yield Grid(("", ""), [(flags, translated(about)) for flags, about in records])
    yield from _for_example([*map(translated, found.examples)])


@command("The shell", name="quit", prompt_only=True, aliases=("exit",))
def leave(session: Session) -> Results:
    """Leave the shell, as Ctrl-D does."""
    raise Leave
