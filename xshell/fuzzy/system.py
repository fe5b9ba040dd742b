"""A fuzzy knowledge base compiled to arrays: fuzzify, infer and defuzzify, for many cases at once."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Cases, encode
from xshell.fuzzy.circuit import ALWAYS, Circuit, Layer, compute, plain_conditions
from xshell.fuzzy.defuzzify import Output, output_for
from xshell.fuzzy.findings import verdicts
from xshell.fuzzy.membership import SHAPES, centre, parameters, turning_points
from xshell.knowledge.answers import Answer, Answers
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.frequencies import distributions
from xshell.knowledge.statements import (
    COMPARISONS,
    Ask,
    Condition,
    Cut,
    FuzzySet,
    Premise,
    Rule,
    Variable,
    conditions,
    negation,
    unnegated,
)

CHUNK_CELLS = 2**17  # the table of one chunk of cases stays in the processor's cache

Columns = Mapping[str, Floats]
Boxes = TypeVar("Boxes", Floats, Indices)


class Fuzzifier:
    """Computes the memberships of the conditions on a variable, each a shape over one of its channels.

    An input has one channel, its column of cases. A conclusion has its value, or a degree for each option.
    """

    def __init__(self, kb: KnowledgeBase, variable: Variable, conditions: Iterable[Condition]) -> None:
        self.variable = variable
        self._named = {fuzzy_set.label: fuzzy_set for fuzzy_set in kb.sets.get(variable.name, [])}
        self._places = {option: place for place, option in enumerate(variable.options)}
        by_shape: dict[str, dict[Condition, FuzzySet]] = defaultdict(dict)
        for condition in conditions:
            fuzzy_set = self._as_set(condition)
            by_shape[fuzzy_set.shape][condition] = fuzzy_set
        self.sets: dict[Condition, FuzzySet] = {}  # in the order of the rows that they fill
        self._groups = []  # for each shape: its function, rows, channels, and parameters (conditions, 1)
        has_channels = variable.options and not isinstance(variable, Ask)
        for shape, members in by_shape.items():
            rows = slice(len(self.sets), len(self.sets) + len(members))
            channels = [self._places[c.values[0]] for c in members] if has_channels else slice(1)
            columns = np.array([*map(parameters, members.values())]).T[:, :, None]
            self._groups.append((SHAPES.get(shape) or COMPARISONS[shape], rows, channels, list(columns)))
            self.sets |= members

    def _as_set(self, condition: Condition) -> FuzzySet:
        if condition.comparison:
            return FuzzySet("", "", condition.comparison, (float(condition.threshold),))
        if self.variable.range:
            return self._named[condition.values[0]]
        if not isinstance(self.variable, Ask):
            return FuzzySet("", "", "rising", (0, 1))
        if not self.variable.options:
            return FuzzySet("", "", "rising", (-1, 1))
        place = self._places[condition.values[0]]
        return FuzzySet("", "", "triangle", (place - 1, place, place + 1))

    def memberships(self, values: Floats) -> Floats:
        """(channels, cases) to (conditions, cases)."""
        found = np.empty((len(self.sets), values.shape[1]))
        for function, rows, channels, columns in self._groups:
            found[rows] = function(values[channels], *columns)
        return found

    def bounds(self, values: Floats) -> Floats:
        """Lowest and highest values (channels, ends, cases) to lowest and highest memberships."""
        if values.shape[1] == 1:
            return self.memberships(values[:, 0])[:, None]
        found = np.empty((len(self.sets), *values.shape[1:]))
        for function, rows, channels, columns in self._groups:
            points = np.clip(self._extremes[:, rows], values[channels, 0], values[channels, 1])
            heights = function(points, *columns)
            found[rows, 0], found[rows, 1] = heights.min(axis=0), heights.max(axis=0)
        return found

    @cached_property
    def steps(self) -> list[float]:
        """For each comparison, the first number on its upper side."""
        cuts = (Cut.of(condition) for condition in self.sets if condition.comparison)
        return sorted({math.nextafter(at, math.inf) if is_strict else float(at) for at, is_strict in cuts})

    @cached_property
    def _extremes(self) -> Floats:
        """(points, conditions, 1): clipped to an interval, these are where a membership can be extreme."""
        points = [turning_points(s) if s.shape in SHAPES else [] for s in self.sets.values()]
        most = max(map(len, points))
        return np.array([[-np.inf, *p, *[np.inf] * (most + 1 - len(p))] for p in points]).T[:, :, None]


@dataclass(frozen=True, eq=False)
class Stage:
    """One variable: the gates to compute before it, and the nodes of the conditions on it."""

    variable: Variable
    layers: list[Layer]
    fuzzifier: Fuzzifier
    nodes: slice
    negations: slice | None

    @property
    def conditions(self) -> list[slice]:
        """The nodes of the conditions, and those of their negations if any are used."""
        return [self.nodes, self.negations] if self.negations else [self.nodes]

    def fill(self, table: Floats, memberships: Floats) -> None:
        table[self.nodes] = memberships
        if self.negations:
            table[self.negations] = 1 - memberships[:, ::-1]


@dataclass(frozen=True, eq=False)
class Inference(Stage):
    """The stage of a variable that rules conclude."""

    output: Output
    premises: Indices
    certainties: Floats
    default: Floats | None  # the degrees that OTHERWISE gives

    def strengths(self, table: Floats) -> Floats:
        return table[self.premises] * self.certainties

    def none_may_fire(self, table: Floats) -> Flags:
        """The cases in which every rule may have a strength of 0."""
        return np.asarray(~self.strengths(table)[:, 0].any(axis=0))

    def value(self, table: Floats) -> Floats:
        """The value (channels, cases), with each rule at its lowest strength."""
        value = self.output.value(self.strengths(table)[:, 0], table)
        return value if self.default is None else np.where(np.isnan(value), self.default, value)

    def bounds(self, table: Floats) -> Floats:
        """The lowest and highest value: (channels, 2, cases)."""
        bounds = self.output.bounds(self.strengths(table), table)
        if self.default is not None:
            cases = self.none_may_fire(table)
            for end, extreme in enumerate([np.fmin, np.fmax]):
                bounds[:, end, cases] = extreme(bounds[:, end, cases], self.default)
        return bounds

    def pass_on(self, table: Floats, bounds: Floats) -> None:
        """Fuzzify the value for later rules. If no rule fires, a degree is 0 and a number is in no set."""
        if not self.fuzzifier.sets:
            return
        fails = may_fail = np.isnan(bounds[0, -1])
        if bounds.shape[1] > 1 and self.default is None:
            may_fail = self.none_may_fire(table)
        if self.variable.range:
            self.fill(table, self.fuzzifier.bounds(bounds))
            for nodes in self.conditions:
                table[nodes, 0, may_fail] = table[nodes, :, fails] = 0
        else:
            degrees = np.where(fails, 0, bounds)
            degrees[:, 0, may_fail] = 0
            self.fill(table, self.fuzzifier.bounds(degrees))


class Run(NamedTuple):
    table: Floats  # (nodes, 1, cases)
    values: dict[str, Floats]  # (channels, cases)


class System:
    """A Mamdani or Sugeno system, as one stage for each variable in order of depth."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self.circuit = Circuit(kb)
        read: dict[str, list[Condition]] = defaultdict(list)
        premises = [*(rule.premise for rule in kb.every(Rule)), *(ask.guard for ask in kb.inputs.values())]
        for condition in dict.fromkeys(c for premise in premises for c in conditions(premise)):
            read[condition.name] += plain_conditions(kb, condition)
        # Under a NOT of the whole premise, a choice's other options are read too.
        for name, ask in kb.inputs.items():
            read[name] += [Condition(name, (option,)) for option in ask.options if read[name]]
        self._has_not = any(_has_not(premise) for premise in premises if premise)
        self.stages = {name: self._stage(kb.variables[name], read[name]) for name in kb.depths}
        self.inferences = {name: s for name, s in self.stages.items() if isinstance(s, Inference)}
        self.size = len(self.circuit.heights)
        self.chunk = max(64, CHUNK_CELLS // max(self.size, 128))

    def _stage(self, variable: Variable, read: list[Condition]) -> Stage:
        kb, circuit, name = self.kb, self.circuit, variable.name
        fuzzifier = Fuzzifier(kb, variable, dict.fromkeys(map(unnegated, read)))
        nodes = circuit.add(list(fuzzifier.sets))
        negations = circuit.add([*map(negation, fuzzifier.sets)]) if self._has_not else None
        if name in kb.inputs:
            guard = kb.inputs[name].guard
            circuit.guards[name] = circuit.node(guard) if guard else ALWAYS
            return Stage(variable, circuit.new_layers(), fuzzifier, nodes, negations)
        output = output_for(circuit, variable)
        premises = np.array([circuit.node(rule.premise) for rule in output.rules], np.intp)
        certainties = np.array([float(rule.strength) for rule in output.rules]).reshape(-1, 1, 1)
        option = kb.default(name)
        default = np.array([[o == option] for o in variable.options], float) if option else None
        stage = variable, circuit.new_layers(), fuzzifier, nodes, negations
        return Inference(*stage, output, premises, certainties, default)

    @cached_property
    def _averages(self) -> dict[str, tuple[Floats, float]]:
        """Each input's average memberships and average value."""
        return {
            name: (self.stages[name].fuzzifier.memberships(d.values[None]) @ d.probabilities[:, None], d.mean)
            for name, d in distributions(self.kb).items()
        }

    @cached_property
    def input_nodes(self) -> tuple[Indices, Indices]:
        """The nodes of all conditions on inputs, and the place of the input that each reads."""
        owners = np.full(self.size, -1)
        for place, name in enumerate(self.kb.inputs):
            for nodes in self.stages[name].conditions:
                owners[nodes] = place
        return np.flatnonzero(owners >= 0), owners[owners >= 0]

    @cached_property
    def dependent_stages(self) -> dict[str, Stage]:
        """The stages of conclusions, and of the inputs that have a guard or are in a formula."""
        plain = {name for name, ask in self.kb.inputs.items() if not ask.guard} - self.circuit.numbers.keys()
        return {name: stage for name, stage in self.stages.items() if name not in plain}

    @cached_property
    def costs(self) -> Floats:
        """(inputs, 1): the cost of each question."""
        return np.array([self.kb.cost(name) for name in self.kb.inputs])[:, None]

    def chunks(self, cases: int) -> Iterator[slice]:
        return (slice(start, start + self.chunk) for start in range(0, max(cases, 1), self.chunk))

    def evaluate(self, inputs: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        """Each conclusion's number, degree of yes, or winning option's index; NaN if it has none.

        Each input is one value or a column, as in `Cases`. One that is NaN or absent counts at its average.
        """
        names = [self.kb.find(name, self.kb.inputs, "question").name for name in inputs]
        columns = [np.array(values, float, copy=None, ndmin=1) for values in inputs.values()]
        if len({column.shape for column in columns}) > 1:
            columns = list(np.broadcast_arrays(*columns))
        cases = max(map(len, columns), default=1)
        found = {name: np.empty(cases) for name in self.kb.conclusions}
        for chunk, run in self.runs(dict(zip(names, columns, strict=True)), cases):
            for name, variable in self.kb.conclusions.items():
                found[name][chunk] = verdicts(variable, run.values[name])
        return found

    def runs(self, columns: Columns, cases: int) -> Iterator[tuple[slice, Run]]:
        """Yield each chunk of any number of cases, and its run."""
        for chunk in self.chunks(cases):
            yield chunk, self.run({name: column[chunk] for name, column in columns.items()})

    @np.errstate(all="ignore")
    def run(self, columns: Columns, cases: int = 1) -> Run:
        """Every node and conclusion for one chunk of cases. `cases` counts only if there is no column."""
        cases = max(map(len, columns.values()), default=cases)
        table, values = self.circuit.new_table(1, cases), {}
        for name, stage in self.stages.items():
            compute(stage.layers, table)
            if isinstance(stage, Inference):
                values[name] = stage.value(table)
                stage.pass_on(table, values[name][:, None])
            else:
                self._read(stage, columns[name] if name in columns else np.full(cases, np.nan), table)
        return Run(table, values)

    def _read(self, stage: Stage, column: Floats, table: Floats) -> None:
        name = stage.variable.name
        memberships, unknown = stage.fuzzifier.memberships(column[None]), np.isnan(column)
        if unknown.any():
            memberships[:, unknown] = self._averages[name][0]
            column = np.where(unknown, self._averages[name][1], column)
        stage.fill(table, memberships[:, None])
        if node := self.circuit.numbers.get(name):
            table[node] = column * table[self.circuit.guards[name]]

    @np.errstate(all="ignore")
    def enclose(
        self, boxes: Columns, goals: Collection[str] | None = None
    ) -> tuple[Floats, dict[str, Floats]]:
        """Interval bounds of every node, and of the goals or all conclusions, over inputs (2, boxes)."""
        cases = max((box.shape[1] for box in boxes.values()), default=1)
        table, found = self.circuit.new_table(2, cases), {}
        for name, stage in self.stages.items():
            compute(stage.layers, table)
            if not isinstance(stage, Inference):
                stage.fill(table, stage.fuzzifier.bounds(boxes[name][None]))
                if node := self.circuit.numbers.get(name):
                    products = boxes[name][:, None] * table[self.circuit.guards[name]]
                    table[node] = products.min(axis=(0, 1)), products.max(axis=(0, 1))
            elif goals is None or name in goals or stage.fuzzifier.sets:
                found[name] = stage.bounds(table)
                stage.pass_on(table, found[name])
        return table, found


def _has_not(premise: Premise) -> bool:
    return premise.negated or (not isinstance(premise, Condition) and any(map(_has_not, premise.parts)))


def as_number(kb: KnowledgeBase, name: str, answer: Answer) -> float:
    """An answer encoded as in a column, with a set's name at the middle of the set's peak."""
    variable = kb.variables[name]
    if isinstance(answer, str) and variable.range:
        return centre(next(s for s in kb.sets[name] if s.label == answer), *variable.limits)
    return encode(variable, answer)


def as_case(kb: KnowledgeBase, answers: Answers) -> dict[str, Floats]:
    """A column of one case for every input."""
    return {name: np.array([as_number(kb, name, answers.get(name))], float) for name in kb.inputs}


def as_columns(kb: KnowledgeBase, cases: Cases) -> dict[str, Floats]:
    """A column for every input, with a number in place of each label."""
    columns = dict.fromkeys(kb.inputs, np.full(len(cases), np.nan))
    for column in cases.inputs:
        if column.name in columns:
            centres = {label: as_number(kb, column.name, label) for label in set(column.labels.values())}
            columns[column.name] = column.values.copy()
            columns[column.name][list(column.labels)] = [centres[label] for label in column.labels.values()]
    return columns


def bisected(boxes: Boxes, inputs: Indices, left_ends: ArrayLike, right_starts: ArrayLike) -> Boxes:
    """Each of (inputs, 2, boxes) cut in two along one of its inputs: the left parts, then the right."""
    left, right, each = boxes.copy(), boxes.copy(), np.arange(boxes.shape[2])
    left[inputs, 1, each], right[inputs, 0, each] = left_ends, right_starts
    return np.concatenate([left, right], axis=2)
