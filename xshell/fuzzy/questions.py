"""Which conclusions unknown inputs can still move, and which question comes next, for many cases at once.

An unknown membership may be anything from 0 to 1. Each rule proposes the first of its conditions that can
still change its strength, so a tree is asked from its root. The proposals are weighted by rule strength.
"""

from collections.abc import Sequence

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Cases
from xshell.fuzzy.circuit import Layer, compute
from xshell.fuzzy.system import Columns, Inference, Stage, System, as_case
from xshell.knowledge.answers import Answers, Bound, is_answered
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.frequencies import interval

NONE = -1  # a question is otherwise an input's place in the knowledge base
ANYTHING = np.array([[0.0], [1.0]])


def column_limits(kb: KnowledgeBase, cases: Cases) -> dict[str, Floats]:
    """The ends (2, cases) of the bounds in each column that has any; NaN in its other cells."""
    found = {}
    for column in cases.inputs:
        bounds = {case: label for case, label in column.labels.items() if isinstance(label, Bound)}
        if bounds and column.name in kb.inputs:
            ends = found[column.name] = np.full((2, len(cases)), np.nan)
            ends[:, list(bounds)] = np.transpose(
                [interval(kb.inputs[column.name], b) for b in bounds.values()]
            )
    return found


class Survey:
    """The bounds of every node given the answers so far, and the question that each node proposes.

    `cells` holds every answer, of which those that `unasked` (inputs, cases) marks are hidden until `ask`.
    `limits` holds the ends (2, cases) of the answers that are bounds. `table` is kept up to date only
    while some input is unknown.
    """

    @np.errstate(all="ignore")
    def __init__(self, system: System, cells: Columns, unasked: Flags, limits: Columns) -> None:
        self.system, self.limits, self.unasked, names = system, limits, unasked, system.kb.inputs
        self.cases = unasked.shape[1]
        self.table = system.circuit.new_table(2, self.cases)
        self.proposed = np.full((system.size, self.cases), NONE, np.int32)  # the question of each node
        self._cells = np.array([cells[name] for name in names]).reshape(unasked.shape)
        self._is_unknown = np.isnan(self._cells)  # a don't-know or a bound
        for place, name in enumerate(names):
            self._fuzzify(system.stages[name], place)
        self._answered = self.table[system.input_nodes[0]]
        # The inputs' entries are views, so that `_update` writes them all at once.
        self._inputs = [np.empty(unasked.shape, kind) for kind in (float, bool, np.int32)]
        self.columns, self.unsettled, self.questions = (
            dict(zip(names, own, strict=True)) for own in self._inputs
        )
        self._update()

    def ask(self, questions: Indices) -> None:
        """Reveal each case's answer to its question."""
        cases = np.flatnonzero(questions != NONE)
        self.unasked[questions[cases], cases] = False
        self._update()

    def _fuzzify(self, stage: Stage, place: int) -> None:
        """An answer's memberships. A bound settles only those that are constant over its interval."""
        name, fuzzifier = stage.variable.name, stage.fuzzifier
        memberships = fuzzifier.memberships(self._cells[place, None])[:, None]
        if self._is_unknown[place].any():
            memberships = np.where(self._is_unknown[place], ANYTHING, memberships)
        if name in self.limits:
            is_bound = ~np.isnan(self.limits[name][0])
            self._is_unknown[place] |= is_bound
            if fuzzifier.sets:
                memberships = np.where(is_bound, fuzzifier.bounds(self.limits[name][None]), memberships)
        stage.fill(self.table, memberships)

    @np.errstate(all="ignore")
    def _update(self) -> None:
        system, (nodes, owners) = self.system, self.system.input_nodes
        columns, unsettled, questions = self._inputs
        columns[:] = np.where(self.unasked, np.nan, self._cells)
        unsettled[:] = self.unasked | self._is_unknown
        questions[:] = np.where(self.unasked, np.arange(len(questions))[:, None], NONE)
        if not unsettled.any():  # so nothing is left to ask or to bound
            self.unsettled |= dict.fromkeys(system.inferences, np.zeros(self.cases, bool))
            self.questions |= dict.fromkeys(system.inferences, np.full(self.cases, NONE))
            return
        self.table[nodes] = np.where(self.unasked[owners, None], ANYTHING, self._answered)
        self.proposed[nodes] = questions[owners]
        for name, stage in system.dependent_stages.items():
            compute(stage.layers, self.table)
            for layer in stage.layers:
                self._propagate(layer)
            if isinstance(stage, Inference):
                self._infer(stage)
            else:
                guard = self.table[system.circuit.guards[name], :1]
                self.questions[name][guard[0] == 0] = NONE
                if node := system.circuit.numbers.get(name):
                    self.table[node] = np.nan_to_num(self.columns[name]) * guard
            for conditions in stage.conditions:
                self.proposed[conditions] = self.questions[name]

    def skipped_by_guard(self, goals: Sequence[str]) -> Indices:
        """For each case, an answered input that matters, but was not asked because its guard is unknown."""
        system, found = self.system, []
        for place, name in ((p, ask.name) for p, ask in enumerate(system.kb.inputs.values()) if ask.guard):
            low, high = self.table[system.circuit.guards[name]]
            is_left = self.unasked[place] & ~np.isnan(self._cells[place]) & (low == 0) & (high > 0)
            if is_left.any():
                readers = [self.unsettled[goal] for goal in goals if name in system.kb.upstream([goal])]
                found.append(np.where(is_left & np.any(readers, axis=0), place, NONE))
        return _first(found, self.cases)

    def question(self, goals: Sequence[str]) -> Indices:
        return _first([self.questions[goal] for goal in goals], self.cases)

    def box(self, name: str) -> Floats:
        """(2, cases): the least and the most that an input may be."""
        column = self.columns[name]
        ends = self.limits.get(name, np.full((2, 1), np.nan))
        known = np.where(np.isnan(ends), column, ends)
        return np.where(np.isnan(column), np.array(self.system.kb.inputs[name].limits)[:, None], known)

    def _propagate(self, layer: Layer) -> None:
        """Give each gate the question of its first part that could move it."""
        found = np.full((len(layer.nodes), self.cases), NONE, np.int32)
        parts = zip(self.proposed[layer.parts[::-1]], self.sensitive_parts(layer)[::-1], strict=True)
        for proposed, matters in parts:
            found += (matters & (proposed != NONE)) * (
                proposed - found
            )  # faster than np.where on such a mask
        self.proposed[layer.nodes] = found

    def sensitive_parts(self, layer: Layer) -> Flags:
        """(size, gates, cases): the parts that would move their gate if they moved."""
        low, high = self.table[layer.nodes].swapaxes(0, 1)
        if layer.operator == "min":
            return np.asarray((low < high) & (self.table[layer.parts, 0] < high))
        if layer.operator == "max":
            return np.asarray((low < high) & (self.table[layer.parts, 1] > low))
        return np.broadcast_to(low < high, (len(layer.parts), *low.shape))

    def _infer(self, stage: Inference) -> None:
        name, output, strengths = stage.variable.name, stage.output, stage.strengths(self.table)
        undecided = output.undecided(strengths)
        questions = [self._vote(np.where(undecided, self.proposed[stage.premises], NONE), strengths[:, 1])]
        unsettled = undecided.any(axis=0)
        for source, readers in output.readers.items():
            guard = self.system.circuit.guards[source]
            low, high = self.table[guard]
            is_read = strengths[readers, 1].any(axis=0) & (high > 0)
            questions += [np.where(is_read, q, NONE) for q in (self.proposed[guard], self.questions[source])]
            unsettled |= is_read & (self.unsettled[source] | (low < high))
        self.questions[name], self.unsettled[name] = _first(questions, self.cases), unsettled
        if stage.fuzzifier.sets:
            stage.pass_on(self.table, stage.value(self.table)[:, None])
            for nodes in stage.conditions:
                self.table[nodes] = np.where(unsettled, ANYTHING, self.table[nodes])

    def _vote(self, proposed: Indices, weights: Floats) -> Indices:
        """For each case, the question with the largest total weight per unit of cost."""
        slots = (proposed - NONE) * self.cases + np.arange(self.cases)
        votes = np.bincount(slots.ravel(), weights.ravel(), (len(self.system.costs) + 1) * self.cases)
        totals = votes.reshape(-1, self.cases).astype(float)
        totals[0] = 0  # the votes for no question, which wins only where there is no other
        totals[1:] /= self.system.costs
        return np.asarray(totals.argmax(axis=0) + NONE)


def survey_of(system: System, answers: Answers) -> Survey:
    """The survey of one consultation."""
    case = as_case(system.kb, answers)
    unasked = np.array([not is_answered(answers, name) for name in case], bool)[:, None]
    bounds = {n: interval(system.kb.inputs[n], a) for n, a in answers.items() if isinstance(a, Bound)}
    return Survey(system, case, unasked, {name: np.array(ends)[:, None] for name, ends in bounds.items()})


def _first(questions: list[Indices], cases: int) -> Indices:
    found = np.full(cases, NONE)
    for question in reversed(questions):
        found = np.where(question == NONE, found, question)
    return found


def needs(survey: Survey, goals: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For one case, the unknown inputs that can move each goal, traced back from the goals together."""
    system, is_open = survey.system, survey.table[:, 0] < survey.table[:, 1]
    nodes = np.zeros((system.size, len(goals)), bool)  # which goals each node can move
    names = {name: np.array([name == goal for goal in goals]) for name in system.stages}
    for name, stage in reversed(system.stages.items()):
        for conditions in stage.conditions:
            names[name] |= (nodes[conditions] & is_open[conditions]).any(axis=0)
        if isinstance(stage, Inference):
            strengths = stage.strengths(survey.table)
            nodes[stage.premises[stage.output.undecided(strengths)[:, 0]]] |= names[name]
            for source, readers in stage.output.readers.items():
                guard = system.circuit.guards[source]
                if strengths[readers, 1].any() and survey.table[guard, 1]:
                    nodes[guard] |= names[name]
                    names[source] |= names[name]
        for layer in reversed(stage.layers):
            np.logical_or.at(nodes, layer.parts, survey.sensitive_parts(layer) & nodes[layer.nodes])
    unknown = [name for name in system.kb.inputs if survey.unsettled[name][0]]
    return {goal: tuple(name for name in unknown if names[name][at]) for at, goal in enumerate(goals)}


def interview(survey: Survey, goals: Sequence[str]) -> Indices:
    """Consult for all of a survey's cases at once, and return the further questions: (turns, cases)."""
    asked: list[Indices] = []
    while True:
        questions = survey.question(goals)
        asked.append(survey.skipped_by_guard(goals) if (questions == NONE).all() else questions)
        if (asked[-1] == NONE).all():
            return np.array(asked)
        survey.ask(asked[-1])
