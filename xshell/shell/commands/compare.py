"""Every model side by side on one table."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import click

from xshell import api
from xshell.i18n import _
from xshell.knowledge.statements import Kind
from xshell.learning.options import MODELS
from xshell.shell.arguments import (
    column_options,
    json_option,
    learning_options,
    one_of,
    reading_of,
    reading_options,
)
from xshell.shell.command import command
from xshell.shell.results import BLANK, Code, Grid, Results, Text, json_line, texts
from xshell.shell.session import Session
from xshell.text import counted, figure, fixed_percent, numeral

if TYPE_CHECKING:
    from xshell.cases.columns import Column
    from xshell.learning.compare import Comparison


@command("Learning", "compare iris", "compare cases.csv --target diagnosis", completes="tables")
@click.argument("cases")
@column_options
@click.option("--model", "models", type=one_of(*MODELS), multiple=True, help="Only these; may be repeated.")
@learning_options("compare")
@json_option
@reading_options
def compare(session: Session, cases: str, as_json: bool, **options: Any) -> Results:
    """Cross-validate every model that fits a table, and pick one.

    Ctrl-C keeps the models that are done.
    """
    options["models"] = [model for model in MODELS if model in options["models"]]
    found = session.watched(api.compare_result, session.table(cases), **options)
    line = _quoted(_learn_command(cases, found.pick.entry.model, options), session.in_dialogue)
    if as_json:
        yield json_line(found.summary() | {"command": line})
    else:
        yield from comparison_results(found)
        yield Code([line], indent=2)


def _learn_command(cases: str, model: str, options: dict[str, Any]) -> list[str]:
    """The words of the command that learns a model as it was compared."""
    flags = {
        "-o": [f"{PurePath(cases).stem}.kb"],
        "--model": [model],
        "--target": options["target"],
        "--ignore": options["ignore"],
        "--as": [f"{name}={kind}" for name, kind in options["kinds"].items()],
        "--weight": [f"{name}={numeral(weight)}" for name, weight in options["weights"].items()],
        "--seed": [str(options["seed"])] if options["seed"] else [],
    }
    words = [word for flag, values in flags.items() for value in values for word in (flag, value)]
    table = os.path.join(os.curdir, cases) if cases.startswith("-") else cases
    return ["learn", table, *words, *reading_of(options).flags]


def comparison_results(found: "Comparison") -> Results:
    total = len(found.tested) + found.left_out
    cases = counted(total, "case")
    cases = _("{number:,} of the {cases}", number=len(found.tested), cases=cases) if found.left_out else cases
    yield Text(_("Five-fold cross-validation on {cases}", cases=cases), "heading")
    yield Grid(("", *(entry.model for entry in (*found.entries, *found.peers))), list(_rows(found)))
    peers = [_("The tree and the forest are scikit-learn's, for reference.")] if found.peers else []
    yield from texts([*_guesses(found), *found.cautions, *peers], "faint")
    for model, reason in found.skipped.items():
        yield Text(_("Skipped {model}: {reason}", model=model, reason=reason), "doubt")
    yield BLANK
    yield from _recommendation(found)


def _quoted(words: list[str], at_prompt: bool) -> str:
    """A command quoted for where it will be typed. The prompt knows double quotes only."""
    if at_prompt:
        return " ".join(word if word.split() == [word] else f'"{word}"' for word in words)
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["xshell", *words])


def _figure(value: float, target: "Column") -> str:
    """An accuracy or RMSE, with trailing zeros so that a row's figures line up."""
    if target.variable.kind is not Kind.NUMBER:
        return fixed_percent(value if value == 1 else min(value, 0.999))
    return f"{value:#.3g}" if 1e-4 < value < 99 else figure(value, 3)


def _rows(found: "Comparison") -> Iterator[tuple[str, ...]]:
    entries = (*found.entries, *found.peers)
    for place, target in enumerate(found.tested.targets):
        name, is_number = target.name, target.variable.kind is Kind.NUMBER
        measure = _("RMSE of {name}", name=name) if is_number else _("accuracy of {name}", name=name)
        lines = {
            measure: [entry.intact for entry in entries],
            "  " + _("a quarter missing"): [entry.missing for entry in entries],
            "  " + _("noisy numbers"): [entry.noisy for entry in entries if entry.noisy is not None],
        }
        for label, errors in lines.items():
            if errors:
                yield label, *(_figure(found.measure(own, place), target) for own in errors)
        if rare := list(found.rare_classes(place).values()):
            several = _("{number} rare classes caught", number=len(rare))
            label = several if len(rare) > 1 else _("{rare} caught", rare=rare[0])
            yield f"  {label}", *(_figure(found.rare_caught(entry, place), target) for entry in entries)
    yield _("questions"), *(f"{entry.questions:.1f}" for entry in entries)
    yield _("explanation's words"), *("-" if e.words is None else f"{e.words:,.0f}" for e in entries)
    yield _("terms"), *(f"{entry.terms:,.0f}" for entry in entries)
    yield _("seconds to learn"), *(f"{entry.seconds:.1f}" for entry in entries)


def _guesses(found: "Comparison") -> Iterator[str]:
    for place, target in enumerate(found.tested.targets):
        result = _figure(found.measure(found.guesses, place), target)
        if target.variable.kind is Kind.NUMBER:
            yield _("Always guessing the mean {name}: {result}", name=target.name, result=result)
        else:
            yield _("Always guessing the commonest {name}: {result}", name=target.name, result=result)


def _recommendation(found: "Comparison") -> Results:
    entry, best, beats_guessing = found.pick
    if not beats_guessing:
        yield Text(
            _("No model does clearly better than guessing. More cases or other columns may help."), "doubt"
        )
    if len(found.entries) == 1:
        reason = _("it is the only one compared")
    elif entry is best and found.is_weighted:
        reason = _("it has the lowest error, with the classes weighted as in learning")
    elif entry is best:
        reason = _("it is the most accurate, missing answers included")
    else:
        gain = _("asks fewer questions") if entry.questions < best.questions else _("proves its conclusions")
        reason = _("it is not significantly worse than {model}, and {gain}", model=best.model, gain=gain)
    yield Text(_("Pick {model}: {reason}.", model=entry.model, reason=reason), "good")
