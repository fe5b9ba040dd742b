"""Findings from degrees and defuzzified numbers. The fuzzy and the graded engine share these."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.findings import Finding, Reason, Status
from xshell.knowledge.answers import Answers
from xshell.knowledge.statements import Kind, Variable

TIE = 1e-12  # relative differences below this are rounding

Label = bool | str | None  # None where there is no verdict, as when no rule fires


def leaders(degrees: Floats) -> Flags:
    """Which options share the largest degree."""
    return np.asarray(degrees >= degrees.max(axis=0) - TIE * np.abs(degrees).max(axis=0))


def verdicts(variable: Variable, values: Floats) -> Floats:
    """Each case's number, degree of yes, or leading option's place; NaN for a tie or if no rule fires."""
    if variable.kind is Kind.CHOICE:
        return np.where(leaders(values).sum(axis=0) == 1, values.argmax(axis=0), np.nan)
    return np.asarray(values[0] if variable.range else np.clip(values[0], 0, 1))


def significant(number: float) -> float:
    """A number to ten significant digits. Later ones depend on the order of a sum."""
    return float(f"{number:.10g}") + 0.0


def as_degree(number: float) -> float:
    return significant(min(max(number, 0), 1))


def withheld(found: Finding) -> Finding:
    """The finding while questions remain: open, if another verdict is still possible."""
    is_uncertain = found.pending or (found.value is None and found.reason is Reason.RULES_MAY_NOT_FIRE)
    if not is_uncertain and not (isinstance(found.value, str) and found.rivals):
        return found
    reach = None if found.degrees else found.range
    found = replace(found, pending=(), fallback=None)
    return replace(found, status=Status.OPEN, value=None, reason=Reason.UNSETTLED, range=reach, needs=())


def left_open(found: Finding, possible: Iterable[bool | str], fallback: Label) -> Finding:
    """The finding made open, as written rules could still give any of the `possible` values."""
    pending = tuple(value for value in possible if value != fallback)
    reason = Reason.NONE if pending else Reason.RULES_MAY_NOT_FIRE
    reason = found.reason if found.reason is Reason.NOTHING_KNOWN else reason
    if found.degrees:  # the range was that of an option which no longer leads
        found = replace(found, rivals=tuple(map(str, pending)), tied=(), range=None)
    return replace(found, status=Status.OPEN, value=None, reason=reason, pending=pending, fallback=fallback)


def finding(variable: Variable, values: list[float], known: Answers, is_unsettled: bool) -> Finding:
    """The finding for one case's channels. `known` holds the answers that the conclusion rests on."""
    name = variable.name
    if is_unsettled and not known:
        return Finding(name, Status.OPEN, reason=Reason.NOTHING_KNOWN)
    if math.isnan(values[0]):
        return Finding(name, Status.OPEN, reason=Reason.NO_RULE_FIRES, about=known)
    if not variable.options:
        return Finding(
            name, Status.GRADED, significant(values[0]) if variable.range else as_degree(values[0])
        )
    degrees = dict(zip(variable.options, map(as_degree, values), strict=True))
    best = tuple(variable.options[place] for place in np.flatnonzero(leaders(np.array(values))))
    if len(best) > 1:
        return Finding(name, Status.OPEN, reason=Reason.TIE, tied=best, degrees=degrees)
    return Finding(name, Status.GRADED, best[0], degrees=degrees)
