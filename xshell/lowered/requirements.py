"""Combining a conclusion's required rules with what its own weights or rules give."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from xshell.findings import Finding, Reason, Status, Value, verdict
from xshell.knowledge.lowering import Policy
from xshell.knowledge.statements import Variable


def enforced(
    variable: Variable, policy: Policy, findings: Mapping[str, Finding], is_graded: bool
) -> tuple[Finding, list[str]]:
    """The conclusion's finding, and the names of the core that could still change it."""
    name, flags = variable.name, policy.flags
    states = {flag: _fires(findings[flag]) for flag in flags}
    fired = [value for value, flag in policy.required.items() if states[flag]]
    excluded = frozenset(option for option, flag in policy.excluded.items() if states[flag])
    if fired[1:] or excluded.intersection(fired) or (excluded and excluded == set(variable.options)):
        return Finding(name, Status.OPEN, reason=Reason.CONFLICT), []
    left = [option for option in variable.options if option not in excluded]
    base = policy.bases.get(excluded) or policy.bases[frozenset()]
    if fired or (excluded and len(left) == 1):
        own, sources = _certain(variable, (fired or left)[0], is_graded), []
    else:
        own, sources = _without(replace(findings[base], name=name), excluded), [base]
    given = verdict(own.value)
    # Undecided flags that could overturn the value, each with the values that it could give.
    overturning = {
        flag: [value] for value, flag in policy.required.items() if states[flag] is None and value != given
    }
    for option, flag in policy.excluded.items():
        if states[flag] is None and given in (option, None):
            overturning[flag] = [other for other in left if other != option]
    exact, is_partial = findings[name], isinstance(own.value, float) and 0 < own.value < 1
    may_rise = None in states.values() and 0 < own.degrees.get(str(given), 0) < 1
    is_final = is_certain(exact) and not may_rise and not (overturning and verdict(exact.value) is False)
    if name != base and is_final:
        is_overruled = not is_certain(own) or (is_partial and exact.value == given)
        return (replace(exact, balances=()) if is_overruled else own), []
    undecided = [flag for flag in policy.required.values() if states[flag] is None]
    if undecided and is_partial:  # a required rule would make the degree 0 or 1
        ends = [*(own.range or [float(own.value or 0)]), float(given is True)]
        own = replace(own, range=(min(ends), max(ends)))
    elif may_rise:  # to 1, if the option is required or its rivals are excluded
        undecided = [flag for flag in flags if states[flag] is None]
        own = replace(own, range=(min(own.range or [own.degrees[str(given)]]), 1.0))
    elif is_certain(own):
        undecided = []
    open_flags = [findings[flag] for flag in dict.fromkeys([*overturning, *undecided])]
    sources += (flag.name for flag in open_flags)
    if any(finding.reason is Reason.UNSETTLED for finding in [own, *open_flags]):
        return replace(own, status=Status.OPEN, value=None, reason=Reason.UNSETTLED, needs=()), sources
    needs = tuple(dict.fromkeys(need for finding in [*open_flags, own] for need in finding.needs))
    if not overturning:
        return replace(own, needs=needs), sources
    pending = dict.fromkeys(chain(*overturning.values(), own.pending))
    fallback = own.fallback if isinstance(given, float | None) else given
    rivals = tuple(value for value in pending if isinstance(value, str))
    found = Finding(name, Status.OPEN, balances=own.balances, rivals=rivals, needs=needs)
    return replace(found, pending=tuple(v for v in pending if v != fallback), fallback=fallback), sources


def _fires(flag: Finding) -> Value:
    """None while unknown. In a fuzzy system, a name for which no rule fires has no degree."""
    return False if flag.reason is Reason.NO_RULE_FIRES else verdict(flag.value)


def is_certain(finding: Finding) -> bool:
    """Proved or, under the fuzzy backend, beyond the reach of any unknown input."""
    return finding.status is Status.PROVED or (
        finding.status is Status.GRADED and not finding.needs and finding.reason is Reason.NONE
    )


def _certain(variable: Variable, value: bool | str, is_graded: bool) -> Finding:
    if not is_graded:
        return Finding(variable.name, Status.PROVED, value)
    degrees = {option: float(option == value) for option in variable.options}
    return Finding(variable.name, Status.GRADED, value if variable.options else float(value), degrees=degrees)


def _without(finding: Finding, excluded: frozenset[str]) -> Finding:
    """A fuzzy system's choice among the options that no required rule has ruled out."""
    if excluded.isdisjoint(finding.degrees):
        return finding
    degrees = {option: 0.0 if option in excluded else degree for option, degree in finding.degrees.items()}
    finding = replace(
        finding,
        degrees=degrees,
        rivals=tuple(option for option in finding.rivals if option not in excluded),
        pending=tuple(option for option in finding.pending if option not in excluded),
        fallback=None if finding.fallback in excluded else finding.fallback,
    )
    if finding.value not in excluded:
        return finding
    best = [option for option, degree in degrees.items() if 0 < degree == max(degrees.values())]
    if len(best) == 1 and not finding.needs:
        return replace(finding, value=best[0], range=None)
    return replace(finding, status=Status.OPEN, value=None, reason=Reason.NO_LEADER, range=None)
