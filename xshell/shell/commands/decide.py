"""Running a knowledge base over a table of cases."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from xshell import api
from xshell.cases.reading import Reading
from xshell.consultation import stated
from xshell.engines import is_fuzzy
from xshell.errors import XshellError
from xshell.evaluation import decide as evaluation
from xshell.evaluation.coverage import Coverage
from xshell.evaluation.decide import Decision, TextColumns
from xshell.evaluation.metrics import root_mean_square
from xshell.evaluation.score import Score
from xshell.files import write_file
from xshell.findings import Status, answer_word
from xshell.i18n import N_, _, translated
from xshell.knowledge.answers import Answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.shell.arguments import backend_option, json_option, output_option, reading_options
from xshell.shell.command import command
from xshell.shell.results import Data, Grid, Notice, Results, Text, headed, json_line
from xshell.shell.session import Session
from xshell.text import counted, figure, percent, printable

MAX_MISSES = 20
MAX_MATRIX_WIDTH = 50  # of the class names over a confusion matrix
MAX_ROWS = 40  # of `decide`, on a screen


@command("Analysing", "decide cases.csv -o decided.csv", on_kb=True, completes="tables")
@click.argument("cases")
@output_option("Write the table with the conclusions added, as CSV or TSV.")
@backend_option
@json_option
@reading_options
def decide(
    session: Session,
    cases: str,
    output: str | None,
    force: bool,
    backend: str | None,
    as_json: bool,
    **reading: Any,
) -> Results:
    """Consult for each row of a table. An empty cell is "don't know"."""
    from xshell.cases.matching import headings, read_cases
    from xshell.cases.table import read_table
    from xshell.cases.writing import csv_pieces

    kb, backend = session.kb, backend or session.consultation.backend
    suffix = Path(output or "").suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".kb", ".fis"):
        raise XshellError(
            f"`decide` writes .csv or .tsv, not {suffix}. Spreadsheets open both; --json prints JSON."
        )
    path = output and session.writable(output, force)
    table = read_table(session.table(cases), Reading(**reading), headings(kb))
    typed = read_cases(kb, table, graded=is_fuzzy(kb, backend))
    yield from map(Notice, typed.notices)
    if as_json:
        decisions = evaluation.decide(kb, typed, backend)
        yield from (Data(f'{{"row": {decision.row}, {_json(decision)[1:]}') for decision in decisions)
    if path:
        added = evaluation.decided_columns(kb, typed, backend)
        header = [*table.header, *_headings(kb, table.header)]
        write_file(path, csv_pieces(header, _beside(table.columns, added), "\t" if suffix == ".tsv" else ","))
        yield Text(f"Wrote {counted(len(typed), 'row')} to {path}.")
    elif not as_json:
        yield from _listing(session, evaluation.decide(kb, typed, backend), len(typed))


@lru_cache(maxsize=4096)
def _json(decision: Decision) -> str:
    return json.dumps(decision.summary()) + "\n"


def _headings(kb: KnowledgeBase, taken: tuple[str, ...]) -> list[str]:
    """The names of the added columns, which differ from those of the table's own."""
    used = {heading.casefold() for heading in taken}
    headings = []
    for name in kb.conclusions:
        own = f"{name} decided" if name.casefold() in used else name
        headings += [own, f"{name} status", f"{name} because"]
    unique = []
    for heading in [*headings, "questions"]:
        while heading.casefold() in used:
            heading += " again"
        unique.append(heading)
    return unique


def _beside(columns: TextColumns, blocks: Iterable[TextColumns]) -> Iterator[TextColumns]:
    """Each block of added columns, after the same rows of the table's own."""
    rows = slice(0, 0)
    for block in blocks:
        rows = slice(rows.stop, rows.stop + len(block[0]))
        yield [*(column[rows] for column in columns), *block]


def _listing(session: Session, decisions: Iterator[Decision], count: int) -> Results:
    """A line for each row; on a screen, only for the first few."""
    shown = MAX_ROWS if session.frontend.is_screen else count
    for decision in islice(decisions, shown):
        yield Data(_("row {row}: {text}", row=decision.row, text=decision_text(decision)) + "\n")
    if count > shown:
        more = counted(count - shown, "more row")
        yield Text(_("… and {number}. -o FILE or --json gives them all.", number=more), "faint")


@lru_cache(maxsize=4096)
def decision_text(decision: Decision) -> str:
    findings = list(decision.findings.values())
    has_rivals = sum(not isinstance(f.value, float) for f in findings) > 1  # a lone FALSE is worth showing
    shown = [f for f in findings if not (f.value is False and f.status is Status.PROVED and has_rivals)]
    phrases = [f"{stated(f)}{f' ({f.note})' if f.value is None else ''}" for f in shown]
    text = ", ".join(phrases) or _("no conclusion holds (proved)")
    return printable(f"{text}; {counted(len(decision.asked), 'question')}")


@command(
    "Analysing",
    "test flying-objects",
    "test cases.csv --min-accuracy 0.95 --coverage",
    on_kb=True,
    completes="tables",
)
@click.argument("cases")
@click.option(
    "--min-accuracy", type=click.FloatRange(0, 1), metavar="X", help="Fail below this accuracy, such as 0.95."
)
@click.option("--coverage", is_flag=True, help="List the rules that never fired, or never decided a case.")
@backend_option
@json_option
@reading_options
def test(
    session: Session,
    cases: str,
    min_accuracy: float | None,
    coverage: bool,
    backend: str | None,
    as_json: bool,
    **reading: Any,
) -> Results:
    """Compare the conclusions with a table's right answers."""
    kb, backend = session.kb, backend or session.consultation.backend
    typed = api.matched(kb, session.table(cases), reading, session.notify, backend)
    score = api.test(kb, typed, backend)
    if min_accuracy is not None and score.accuracy is None:
        raise XshellError(
            "--min-accuracy needs a yes/no or choice to compare, and this table has only numbers."
        )
    covered = api.coverage(kb, typed, backend) if coverage else None
    session.has_failed = (score.accuracy or 0) < (min_accuracy or 0)
    if as_json:
        passed = {} if min_accuracy is None else {"passed": not session.has_failed}
        yield json_line(score.summary() | passed | ({"coverage": covered.summary()} if covered else {}))
        return
    yield from score_results(score)
    yield from coverage_results(covered) if covered else ()
    if session.has_failed:
        below = N_("{right:,} right of {judged:,} is below --min-accuracy {min_accuracy:g}.")
        yield Notice(
            _(below, right=score.right, judged=score.judged, min_accuracy=min_accuracy), is_error=True
        )


def coverage_results(covered: Coverage) -> Results:
    rules, unused = covered.rules, len(covered.never_fired) + len(covered.never_decided)
    heading = N_("Coverage: {deciding:,} of {rules:,} rules and score lines decided a case")
    heading = heading if rules else N_("Coverage: there is no rule and no score")
    yield from headed(_(heading, deciding=rules - unused, rules=rules))
    tables = {_("Never fired"): covered.never_fired, _("Fired, but never decided"): covered.never_decided}
    for heading, lines in tables.items():
        if rows := [(str(number), localised(text)) for number, text in lines]:
            yield from headed(heading, Grid((_("line"), _("rule")), rows))


def score_results(score: Score) -> Results:
    yield from _figures(score)
    for name, confusion in score.confusion.items():
        yield from headed(_("{name}: expected (rows) against found (columns)", name=name), _matrix(confusion))
    misses, count = score.misses[:MAX_MISSES], len(score.misses)
    if rows := [
        (str(m.row), m.name, answer_word(m.expected), _found(m.found), translated(m.status)) for m in misses
    ]:
        cut = _(
            "Wrong or open (the first {misses} of {number:,}; --json has all)", misses=len(rows), number=count
        )
        yield from headed(cut if count > len(rows) else _("Wrong or open"))
        yield Grid((_("row"), _("conclusion"), _("expected"), _("found"), _("status")), rows)


def _figures(score: Score) -> Results:
    if score.accuracy is not None:
        yield Text(_("Right: {share}", share=_share(score.right, score.judged)), "heading")
    for name, errors in score.errors.items():
        rmse, cases = figure(root_mean_square(errors) or 0, 4), counted(len(errors), "case")
        yield Text(_("RMSE of {name}: {rmse} over {number}", name=name, rmse=rmse, number=cases), "heading")
    if score.accuracy is not None and score.can_prove:
        yield Text(_("Proved: {share}", share=_share(score.proved, score.cases)))
    yield Text(
        _("Questions: {mean:.2f} of {inputs} on average", mean=score.mean_questions, inputs=score.inputs)
    )


def _share(part: int, whole: int) -> str:
    return _("{part:,} of {whole:,} ({share})", part=part, whole=whole, share=percent(part / whole))


def _found(value: Answer) -> str:
    return _("open") if value is None else answer_word(value)


def _matrix(confusion: Counter[tuple[Answer, Answer]]) -> Grid:
    """The confusion matrix. With many classes its columns are numbered, so that it fits on a screen."""
    classes = sorted(set(chain.from_iterable(confusion)), key=lambda label: (label is None, str(label)))
    names = columns = [*map(_found, classes)]
    if sum(len(name) + 2 for name in names) > MAX_MATRIX_WIDTH:
        columns = [_("open") if label is None else str(place) for place, label in enumerate(classes, 1)]
        names = [f"{place} {name}" for place, name in enumerate(names, 1)]
    rows = [
        (name, *(str(confusion[expected, found] or "·") for found in classes))
        for name, expected in zip(names, classes, strict=True)
        if expected is not None
    ]
    return Grid(("", *columns), rows)
