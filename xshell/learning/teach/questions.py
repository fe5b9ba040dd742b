"""Choosing the questions that distinguish a taught case from known cases with another conclusion."""

from contextlib import suppress

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases, Column, encode
from xshell.engines import engine_for, verdict_engine
from xshell.errors import XshellError
from xshell.evaluation.probes import Probes
from xshell.findings import Status
from xshell.knowledge.answers import Answer, Answers
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Ask

MAX_UNGUIDED = 4  # questions, with no case to compare with
MAX_DISTINGUISHING = 10


def applicable(kb: KnowledgeBase, answers: Answers) -> list[Ask]:
    """The inputs whose guards these answers prove."""
    probes = Probes(kb)
    flags = {name: probes.of(ask.guard) for name, ask in kb.inputs.items() if ask.guard}
    found = verdict_engine(probes.kb).assess(answers, list(flags.values())).findings if flags else {}
    unproved = {flag for flag, own in found.items() if not (own.value and own.status is Status.PROVED)}
    return [ask for name, ask in kb.inputs.items() if flags.get(name) not in unproved]


def counterexamples(known: Cases, name: str, value: Answer) -> Flags:
    """The known cases in which a conclusion is something else."""
    target = next(target for target in known.targets if target.name == name)
    return np.asarray(target.known & (target.values != encode(target.variable, value)))


def consistent(known: Cases, answers: Answers) -> Flags:
    """The known cases that these answers do not rule out."""
    agrees = np.ones(len(known), bool)
    for column in known.inputs:
        if (answer := answers.get(column.name)) is None:
            continue
        if column.variable.is_any_of:
            agrees &= np.array([own in (answer, None) for own in column.answers()], bool)
        else:
            agrees &= ~_differs(column, encode(column.variable, answer))
    return agrees


def distinguishing_question(
    kb: KnowledgeBase, answers: Answers, name: str, value: Answer, known: Cases, asked: int
) -> Ask | None:
    """The question that rules out most counterexamples for its cost. `asked` counts those so far."""
    open_asks = [ask for ask in applicable(kb, answers) if ask.name not in answers]
    rivals = counterexamples(known, name, value)
    if not rivals.any():
        return _unguided_question(kb, answers, name, value, open_asks) if asked < MAX_UNGUIDED else None
    target = next(target for target in known.targets if target.name == name)
    agreeing = ~rivals & target.known
    columns = {column.name: column for column in known.inputs}
    rivals &= consistent(known, answers)
    if asked >= MAX_DISTINGUISHING or not rivals.any():
        return None
    scores = {
        ask: _share_ruled_out(columns[ask.name], rivals, agreeing) / kb.cost(ask.name) for ask in open_asks
    }
    return max((ask for ask in scores if scores[ask] > 0), key=scores.__getitem__, default=None)


def _differs(column: Column, value: float | Floats) -> Flags:
    """Whether each case has another value. Numbers differ by more than a twentieth of their range."""
    low, high = column.variable.limits
    return np.asarray(np.abs(column.values - value) > ((high - low) / 20 if column.variable.range else 0))


def _share_ruled_out(column: Column, rivals: Flags, agreeing: Flags) -> float:
    """The mean share of counterexamples ruled out, over the agreeing cases' answers and the possible ones."""
    variable = column.variable
    possible = np.linspace(*variable.limits, 3) if variable.range else range(len(variable.options)) or (-1, 1)
    likely = np.append(column.values[agreeing & column.known][:100], possible)
    return float(_differs(column.subset(rivals), likely[:, None]).mean())


def _unguided_question(
    kb: KnowledgeBase, answers: Answers, name: str, value: Answer, asks: list[Ask]
) -> Ask | None:
    """An input that the conclusion reads, preferring those that `why not` would ask for."""
    behind = kb.upstream([name]) if kb.sources[name] else kb.inputs.keys()
    on_route: Answers = {}
    with suppress(XshellError):  # the search may give up, and it only orders the questions
        if isinstance(value, bool | str) and (route := engine_for(kb).route(answers, name, value)):
            on_route = route.further
    return min((a for a in asks if a.name in behind), key=lambda ask: ask.name not in on_route, default=None)
