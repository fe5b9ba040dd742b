"""Two ways to give one case its right conclusion: the least change of weights, or an exception rule."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases, Column
from xshell.explanation import as_conditions
from xshell.knowledge.answers import Answer, Answers
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.reading import assemble
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import (
    COMPARISONS,
    Condition,
    Consequent,
    Cut,
    Kind,
    Neuron,
    Points,
    Premise,
    Rule,
    Score,
    Statement,
    Term,
    all_of,
    with_rows,
)
from xshell.learning.features import between
from xshell.learning.kbann.simplify import with_round_points
from xshell.learning.kbann.task import Objective, Task, training_task
from xshell.learning.kbann.to_statements import with_weights
from xshell.learning.rounding import numbered_name
from xshell.learning.teach.questions import applicable, counterexamples
from xshell.neural.activations import TIE
from xshell.text import decimal

MARGIN = 0.05  # of the largest weight, so that rounding cannot undo the lesson
RIDGE = 0.001  # keeps the weights small where few cases constrain them
MAX_STEPS = 2000


def reweighted(kb: KnowledgeBase, name: str, cases: Cases) -> Iterator[KnowledgeBase]:
    """Candidates whose weights get the last of the cases right, by ever wider margins."""
    cases = replace(cases, targets=tuple(target for target in cases.targets if target.name == name))
    task, grain = training_task(kb, cases), 1e-5 if kb.conclusions[name].range else None
    for scale in 2.0 ** np.arange(6):
        if (change := _least_change(task, scale)) is None:
            return
        weights = task.network.weights.copy()
        weights[task.places] += change
        weights = with_round_points(task, weights, np.arange(len(cases)) == len(cases) - 1)
        yield task.copy.restored(with_weights(task, weights, grain))


def with_exception(
    kb: KnowledgeBase, answers: Answers, name: str, value: Answer, known: Cases
) -> Iterator[KnowledgeBase]:
    """Candidates with an ever stronger rule for just these answers. A neuron reads it as a condition."""
    premise = _premise(kb, answers, known.subset(counterexamples(known, name, value)))
    option = value if isinstance(value, str) else None
    for strength in (Decimal(2**power) for power in range(40)):
        if name in kb.scores or name in kb.neurons:
            yield _with_row(kb, name, option, premise, -strength if value is False else strength)
        else:
            rule = Rule(premise, (Consequent(name, option, value is False),), strength, comment="# taught")
            yield assemble(_after(kb, (kb.definitions(name) or kb.statements)[-1], rule))


def _with_row(
    kb: KnowledgeBase, name: str, option: str | None, premise: Premise, weight: Decimal
) -> KnowledgeBase:
    """With a weight on the premise in a score, or in a neuron, which reads it through a new rule."""
    blocks: Sequence[Score | Neuron] = kb.scores.get(name) or kb.neurons[name]
    blank = Score(name, (), option) if name in kb.scores else Neuron(name, (), option, kb.activation(name))
    old = next((block for block in blocks if block.option == option), blank)
    added: list[Statement] = [blank] if old is blank else []
    if isinstance(old, Score):
        new = with_rows(old, [*old.lines, Points(weight, premise, comment="# taught")])
    else:
        unit = numbered_name(f"{name}-taught-", set(map(fold, kb.variables)))
        added.append(Rule(premise, (Consequent(unit),)))
        # The bias gains the same weight, to cancel the rule's -1 elsewhere.
        bias = next((term for term in old.terms if term.condition is None), Term(Decimal(0)))
        terms = (term for term in old.terms if term is not bias)
        new = with_rows(
            old, [*terms, Term(weight, Condition(unit)), replace(bias, weight=bias.weight + weight)]
        )
    return assemble(new if statement is old else statement for statement in _after(kb, blocks[-1], *added))


def _after(kb: KnowledgeBase, anchor: Statement, *new: Statement) -> Iterator[Statement]:
    for statement in kb.statements:
        yield from (statement, *new) if statement is anchor else (statement,)


def _premise(kb: KnowledgeBase, answers: Answers, rivals: Cases) -> Premise:
    columns = {column.name: column for column in rivals.inputs}
    applies = {ask.name for ask in applicable(kb, answers)}
    parts: list[Condition] = []
    for name, answer in answers.items():
        if name not in applies or answer is None:
            continue
        if isinstance(answer, float):
            parts += _interval_around(kb, columns[name], answer)
        else:
            parts += as_conditions(kb.inputs[name], answer)
    return all_of(*parts)


def _interval_around(kb: KnowledgeBase, rivals: Column, number: float) -> Iterator[Condition]:
    """Bounds around a number that cross no existing threshold and take in no counterexample."""
    name, (low, high) = rivals.name, rivals.variable.limits
    cuts = {Cut.of(c) for c in kb.core.conditions() if c.name == name and c.comparison}
    lower = np.max(rivals.values[rivals.values < number], initial=number - (high - low) / 5)
    upper = np.min(rivals.values[rivals.values > number], initial=number + (high - low) / 5)
    cuts |= {Cut(between(*pair), True) for pair in ((lower, number), (number, upper)) if pair[0] < pair[1]}
    passed = {cut for cut in cuts if COMPARISONS[cut.comparison](decimal(number), cut.at)}
    if passed:
        threshold, is_strict = max(passed)
        yield Condition(name, comparison=">" if is_strict else ">=", threshold=threshold)
    if cuts - passed:
        threshold, is_strict = min(cuts - passed)
        yield Condition(name, comparison="<=" if is_strict else "<", threshold=threshold)


def _least_change(task: Task, scale: float) -> Floats | None:
    """The least change of output weights that gets the last case right, by `scale` margins."""
    network, (goal,) = task.network, task.objectives
    state = network.forward(network.weights[None], task.features)
    sums, inputs = state.sums[0, goal.places], np.vstack([task.features, state.outputs[0]])
    inputs[~task.free[goal.places].any(axis=0)] = 0
    if goal.kind is Kind.NUMBER:
        return _least_squares(goal, sums, inputs)
    margin = MARGIN * (np.abs(network.weights[goal.places, 1:]).max(initial=0) or 1)
    return _projection(goal, sums, inputs, margin, scale)


def _least_squares(goal: Objective, sums: Floats, inputs: Floats) -> Floats:
    """The change that gives the last case its number, with the least squared effect on the others."""
    known, sizes = inputs[:, :-1][:, goal.sample_weights[:-1] > 0], np.mean(inputs**2, axis=1)
    covariance = known @ known.T / max(known.shape[1], 1) + np.diag(RIDGE * sizes + (sizes == 0))
    direction, wanted = np.linalg.solve(covariance, inputs[:, -1]), goal.targets[0, -1]
    if goal.activation != "sum":
        stretch = 2 if goal.activation == "sigmoid" else 1  # sigmoid(s) = (1 + tanh(s / 2)) / 2
        wanted = stretch * np.arctanh(np.clip(stretch * wanted - stretch + 1, -0.9999, 0.9999))
    return np.asarray(direction * (wanted - sums[0, -1]) / (direction @ inputs[:, -1]))


def _projection(goal: Objective, sums: Floats, inputs: Floats, margin: float, scale: float) -> Floats | None:
    """The least-norm change that meets each case's margin, by Hildreth's dual coordinate ascent."""
    wanted, movable = goal.targets, np.ones(len(sums))
    if goal.kind is Kind.YESNO:  # against a rival that stays at zero
        sums, wanted = np.vstack([sums, 0 * sums]), np.vstack([wanted, 1 - wanted])
        movable = np.array([1.0, 0])
    own, cases = wanted.argmax(axis=0), np.arange(sums.shape[1])
    leads = sums[own, cases] - sums
    needs = np.minimum(leads.clip(margin / 4), margin)
    needs[:, ((leads < -TIE).any(axis=0) | (goal.sample_weights == 0))] = -np.inf
    needs[:, -1] = margin * scale
    needs[own, cases] = -np.inf
    multipliers, change = np.zeros_like(sums), np.zeros((len(sums), len(inputs)))
    sums, lengths = sums.copy(), np.sum(inputs**2, axis=0) * (movable[:, None] + movable[own])
    for _ in range(MAX_STEPS):
        moves = np.maximum(needs - (sums[own, cases] - sums), -multipliers * lengths)
        rival, case = np.unravel_index(np.abs(moves).argmax(), moves.shape)
        if abs(moves[rival, case]) < margin / 20:
            return change[: len(goal.places)]
        step = moves[rival, case] / lengths[rival, case]
        multipliers[rival, case] += step
        for row, sign in ((own[case], step), (rival, -step)):
            change[row] += sign * movable[row] * inputs[:, case]
            sums[row] += sign * movable[row] * (inputs[:, case] @ inputs)
    return None
