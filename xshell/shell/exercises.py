"""A lesson's `:exercise` and `:tally` lines. The lesson asks, and the engine computes."""

from collections.abc import Sequence
from typing import NamedTuple

import click

from xshell import api
from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.findings import write_value
from xshell.i18n import _
from xshell.knowledge.answers import NO, YES
from xshell.knowledge.everyday import loose
from xshell.knowledge.phrases import wanted
from xshell.knowledge.spelling import NUMBER
from xshell.shell import views
from xshell.shell.arguments import one_of
from xshell.shell.command import split
from xshell.shell.commands.consult import volunteer
from xshell.shell.results import Grid, Result
from xshell.shell.session import Session
from xshell.text import figure, listed, percent

EXERCISE, TALLY = ":exercise", ":tally"  # the colon keeps them apart from any answer or name
USAGE = f"{EXERCISE} value|known|unknown|question CONCLUSION [--answer NAME=VALUE]... [--within MARGIN]"
_PARSER = click.Command(
    EXERCISE,
    add_help_option=False,
    params=[
        click.Argument(["measure"], type=one_of("value", "known", "unknown", "question")),
        click.Argument(["conclusion"]),
        click.Option(["--answer", "given"], multiple=True),
        click.Option(["--within"], type=click.FloatRange(0), default=0.01),
    ],
)


class Exercise(NamedTuple):
    given: str  # the answers that it supposes
    solution: float | str
    options: tuple[str, ...]  # what a reply may be, unless it is a number
    within: float
    working: Sequence[Result]  # the engine's explanation

    @property
    def hint(self) -> str:
        if self.options:
            return _("Answer with {options}.", options=listed(self.options, "or", most=12))
        return _("Answer with a number, to within {margin}.", margin=figure(self.within))

    @property
    def answer(self) -> str:
        return self.solution if isinstance(self.solution, str) else figure(self.solution, 4)

    def check(self, reply: str) -> bool | None:
        """Whether a reply is right; None if it is not of the kind that is asked for."""
        if isinstance(self.solution, float):
            digits = reply.strip().replace(",", ".").replace("−", "-")
            if not NUMBER.fullmatch(digits):
                return None
            return round(abs(float(digits) - self.solution), 9) <= self.within
        if reply in self.options:
            return reply == self.solution
        word = loose(reply)
        spellings = {word, loose(_("TRUE")) if word in YES else loose(_("FALSE")) if word in NO else word}
        meant = [option for option in self.options if loose(option) in spellings]
        return meant[0] == self.solution if len(meant) == 1 else None

    def verdict(self, is_right: bool) -> str:
        if is_right:
            return _("Right: the engine finds {answer}.", answer=self.answer)
        return _("The engine finds {answer}.", answer=self.answer)


def exercise_of(session: Session, line: str) -> Exercise:
    """The exercise of an `:exercise` line, on a fresh consultation of the session's knowledge base."""
    try:
        asked = _PARSER.make_context(EXERCISE, split(line)[1:]).params
    except click.UsageError as error:
        raise XshellError(f"{error.format_message()}\nUsage: {USAGE}") from error
    kb, (name, option) = session.kb, wanted(session.kb, asked["conclusion"])
    consultation = Consultation(kb, session.consultation.backend, [name])
    for notice in volunteer(consultation, asked["given"]):
        session.frontend.show(notice)
    solution, options = _solution(consultation, asked["measure"], name, option)
    given = ", ".join(f"{n} = {views.answer_text(kb, n, a)}" for n, a in consultation.answers.items())
    given = given and _("Given: {answers}", answers=given)
    return Exercise(given, solution, options, asked["within"], views.reasoning(consultation, [name]))


def _solution(
    consultation: Consultation, measure: str, name: str, option: bool | str | None
) -> tuple[float | str, tuple[str, ...]]:
    """The answer, and the options to choose it from."""
    finding, variable = consultation.finding(name), consultation.conclusion(name)
    if measure == "question":
        if consultation.question is None:
            raise XshellError("No question is left after these answers.")
        left = tuple(other for other in consultation.kb.inputs if other not in consultation.answers)
        return consultation.question.name, left
    if measure in ("known", "unknown"):
        for balance in finding.balances:
            if balance.option in (None, option):
                return float(getattr(balance, measure)), ()
        raise XshellError("KNOWN and UNKNOWN are those of a neuron, or of an option that is still in play.")
    if isinstance(finding.value, float):
        return finding.value, ()
    if variable.range:
        raise XshellError(f"{name} has no value after these answers.")
    return write_value(finding.value), tuple(map(write_value, [*(variable.options or (True, False)), None]))


def tally_of(session: Session, line: str, earlier: Grid) -> Grid:
    """The earlier test results, if they are for the same tables, and a row for this knowledge base."""
    label, *tables = split(line)[1:] or [""]
    if not tables:
        raise XshellError(f"Usage: {TALLY} LABEL CASES...")
    kb, backend = session.kb, session.consultation.backend
    scores = [api.test(kb, session.table(table), backend, notify=lambda _notice: None) for table in tables]
    if any(score.accuracy is None for score in scores):
        raise XshellError(f"{TALLY} needs a yes/no or a choice to compare.")
    columns = (_("cases right"), *tables, _("mean questions"))
    row = (label, *(percent(score.accuracy or 0) for score in scores), f"{scores[0].mean_questions:.1f}")
    return Grid(columns, (*(earlier.rows if earlier.columns == columns else ()), row))
