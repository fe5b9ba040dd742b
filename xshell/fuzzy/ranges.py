"""What conclusions could still be, by branch and bound over the unknown inputs.

Interval arithmetic bounds the values over a box of inputs, and values at real points show how much of
that can be reached. The boxes that overshoot most are halved. Stopping early leaves a wider range, never
a wrong one.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.findings import Finding, Reason, Status
from xshell.fuzzy.defuzzify import Area, Support
from xshell.fuzzy.findings import TIE, Label, as_degree, finding, left_open, significant
from xshell.fuzzy.questions import NONE, Survey, needs
from xshell.fuzzy.system import Columns, Fuzzifier, System, bisected
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Condition, Kind, Variable

MAX_ROUNDS = 12
FEW_UNKNOWNS = 4  # with more, halving gains less and less, so there are fewer rounds
FIRST_BOXES = 32
MAX_SCREENING_ROUNDS = 4
MAX_WORK = 100_000  # nodes times the boxes that one round halves
GRID_WORK = 1000  # what defuzzifying over a grid costs, in nodes
TOLERANCE = 0.002  # of a conclusion's range


def needs_certainty(kb: KnowledgeBase, name: str) -> bool:
    """Whether all completions must agree on a verdict: for written rules, except a number with no advice."""
    labels = [None, *kb.set_labels(name)]
    is_estimate = kb.variables[name].range and not any(kb.note("advice", name, label) for label in labels)
    return kb.is_written(name) and not is_estimate


class Verdicts:
    """The verdicts that a conclusion can have, and which of them its bounds allow.

    The labels are yes and no, a choice's options, or a number's sets; the last is None, for no verdict.
    """

    def __init__(self, system: System, name: str) -> None:
        kb, self.stage, variable = system.kb, system.inferences[name], system.kb.variables[name]
        self.sets = Fuzzifier(kb, variable, (Condition(name, (s.label,)) for s in kb.sets.get(name, [])))
        named = variable.options or [condition.values[0] for condition in self.sets.sets]
        self.labels: list[Label] = [*(named if variable.options or variable.range else [True, False]), None]
        # A number's sets differ only in their advice, so all those without any are one verdict.
        is_distinct = [not variable.range or kb.note("advice", name, str(s)) for s in self.labels[:-1]]
        self._is_distinct = np.array(is_distinct, bool)

    def possible(self, bounds: Floats, table: Floats) -> Flags:
        """(labels, boxes), from bounds (channels, ends, boxes) and the table of degrees that gave them."""
        found = self.within(bounds)
        found[-1, self.stage.none_may_fire(table)] = self.stage.default is None
        return found

    def agree(self, possible: Flags) -> Flags:
        """For each column of (labels, boxes), whether it allows one verdict only."""
        distinct, alike = possible[:-1][self._is_distinct], possible[:-1][~self._is_distinct]
        return np.asarray(~possible[-1] & (distinct.sum(axis=0) + alike.any(axis=0) <= 1))

    def of(self, value: Floats) -> Label:
        """The verdict on one value (channels, 1); None for a tie."""
        found = np.flatnonzero(self.within(value[:, None]))
        return self.labels[found[0]] if len(found) == 1 else None

    @np.errstate(all="ignore")
    def within(self, bounds: Floats) -> Flags:
        """(labels, boxes): the verdicts of the values within bounds (channels, ends, boxes)."""
        variable, fires = self.stage.variable, ~np.isnan(bounds[0, -1])
        if variable.kind is Kind.YESNO:
            degrees = bounds[0].round(10)  # as a finding's degree is rounded
            return np.array([degrees[-1] > 0.5, degrees[0] <= 0.5, ~fires])
        if variable.range and not self.sets.sets:
            return np.asarray(~fires[None])
        degrees = self.sets.bounds(bounds) if variable.range else bounds
        low, high = degrees[:, 0], degrees[:, -1]
        could_lead = high >= low.max(axis=0) - TIE * np.abs(high).max(axis=0)
        could_lead &= (high != 0) | (low < 0).any(axis=0)
        return np.vstack([could_lead & fires, ((low <= 0) & (high >= 0)).all(axis=0) | ~fires])


class Search:
    """One case's search. Boxes are (unknown inputs, 2, boxes); a choice's run over its options' places."""

    def __init__(self, survey: Survey, unknown: Sequence[str], goals: Sequence[str]) -> None:
        system, kb = survey.system, survey.system.kb
        self.system, self.unknown, self.goals = system, unknown, goals
        self.whole = np.array([survey.box(name) for name in unknown], float)
        self.is_choice = np.array([bool(kb.inputs[name].options) for name in unknown])[:, None]
        spans = np.array([kb.inputs[name].limits for name in unknown], float)[:, :, None]
        self.units = np.where(self.is_choice, 1, np.ptp(spans, axis=1))  # options are told apart first
        # A bound may leave a box unbounded. It is halved only in a window next to the range.
        nearest = np.clip(spans, self.whole[:, :1], self.whole[:, 1:])
        self.window = nearest[:, :1] - self.units[:, None], nearest[:, 1:] + self.units[:, None]
        steps = [system.stages[name].fuzzifier.steps for name in unknown]
        self.steps = np.array([s + [np.inf] * (1 + max(map(len, steps)) - len(s)) for s in steps])[:, :, None]
        # Any answer will do for an unknown input that cannot matter.
        self.fixed = {n: np.nan_to_num(x, nan=kb.inputs[n].limits[0]) for n, x in survey.columns.items()}
        self.verdicts = {goal: Verdicts(system, goal) for goal in goals if needs_certainty(kb, goal)}
        variables = [kb.variables[goal] for goal in goals]
        self.scales = np.array(
            [[np.ptp(v.limits) if v.range else 1] for v in variables for _ in v.options_or_none]
        )

    def ranges(self) -> Iterator[tuple[str, Floats, Flags]]:
        """Yield each goal, its bounds (channels, 2, boxes), and its possible labels if it needs certainty."""
        bounds, possible = self._refined()
        for goal in self.goals:
            own_bounds, bounds = np.split(bounds, [len(self.system.kb.variables[goal].options_or_none)])
            labels, possible = np.split(
                possible, [len(self.verdicts[goal].labels) if goal in self.verdicts else 0]
            )
            yield goal, own_bounds, np.asarray(labels.any(axis=1))

    def middle(self) -> Columns:
        """One real completion of the case."""
        return self._columns(self._middles(self.whole))

    def _refined(self) -> tuple[Floats, Flags]:
        grids = sum(isinstance(stage.output, Area) for stage in self.system.inferences.values())
        most = min(max(MAX_WORK // (self.system.size + GRID_WORK * grids), 16), 512)
        boxes = self.whole
        while boxes.shape[2] < FIRST_BOXES and self._widths(boxes).any(axis=0).all():
            boxes = self._halves(boxes)
        bounds, possible = self._enclosed(boxes)
        least, greatest, reached = self._sampled(boxes)
        for _ in range(MAX_ROUNDS * FEW_UNKNOWNS // max(len(self.unknown), FEW_UNKNOWNS)):
            beyond = np.fmax(least - bounds[:, 0], bounds[:, 1] - greatest) / self.scales
            excess = np.fmax.reduce(beyond, initial=0) + (possible & ~reached).any(axis=0)
            excess = np.where(self._widths(boxes).any(axis=0), excess, 0)
            worst = np.argsort(-excess, kind="stable")[: min(most, np.count_nonzero(excess > TOLERANCE))]
            if not len(worst):
                break
            halves = self._halves(boxes[:, :, worst])
            if 4 * len(worst) <= most:  # a round costs much the same for a few boxes more
                halves = self._halves(halves)
            boxes, bounds, possible = (
                np.concatenate([np.delete(old, worst, -1), new], axis=-1)
                for old, new in zip((boxes, bounds, possible), (halves, *self._enclosed(halves)), strict=True)
            )
            low, high, seen = self._sampled(halves)
            least, greatest, reached = np.minimum(least, low), np.maximum(greatest, high), reached | seen
        return bounds, possible

    def _steps_within(self, boxes: Floats) -> Flags:
        return np.asarray((boxes[:, :1] < self.steps) & (self.steps <= boxes[:, 1:]))

    def _widths(self, boxes: Floats) -> Floats:
        """Widths as shares of the inputs' ranges, and 1 across a comparison's threshold."""
        widths = np.ptp(boxes.clip(*self.window), axis=1) / self.units
        return np.asarray(np.maximum(widths, self._steps_within(boxes).any(axis=1)))

    def _middles(self, boxes: Floats) -> Floats:
        middles = boxes.clip(*self.window).mean(axis=1).clip(boxes[:, 0], boxes[:, 1])
        return np.asarray(np.where(self.is_choice, np.floor(middles), middles))

    def _halves(self, boxes: Floats) -> Floats:
        """Each box cut on its widest input, at a threshold if any: halving never settles a comparison."""
        widest, each = self._widths(boxes).argmax(axis=0), np.arange(boxes.shape[2])
        middle = self._middles(boxes)[widest, each]
        steps = np.where(self._steps_within(boxes), self.steps, np.inf)[widest, :, each]
        step = steps[each, np.abs(steps - middle[:, None]).argmin(axis=1)]
        start = np.minimum(middle + self.is_choice[widest, 0], boxes[widest, 1, each])
        is_cut = step < np.inf
        left_end = np.where(is_cut, np.nextafter(step, -np.inf), middle)
        return bisected(boxes, widest, left_end, np.where(is_cut, step, start))

    def _columns(self, unknown: Floats) -> Columns:
        fixed = {name: np.full(unknown.shape[1:], answer) for name, answer in self.fixed.items()}
        return fixed | dict(zip(self.unknown, unknown, strict=True))

    def _enclosed(self, boxes: Floats) -> tuple[Floats, Flags]:
        table, bounds = self.system.enclose(self._columns(boxes), self.goals)
        return np.concatenate([bounds[goal] for goal in self.goals]), self._possible(bounds, table)

    def _possible(self, bounds: Columns, table: Floats) -> Flags:
        """The verdicts that each box allows: (labels of all goals, boxes)."""
        found = (verdicts.possible(bounds[goal], table) for goal, verdicts in self.verdicts.items())
        return np.concatenate([np.empty((0, table.shape[2]), bool), *found])

    def _sampled(self, boxes: Floats) -> tuple[Floats, Floats, Flags]:
        """Each channel's extremes, and the verdicts, reached at the boxes' middles and one corner of each."""
        middles = self._middles(boxes)
        corners = np.where(np.random.default_rng(0).random(middles.shape) < 0.5, boxes[:, 1], boxes[:, 0])
        run = self.system.run(self._columns(np.concatenate([middles, corners], axis=1)))
        values = np.concatenate([run.values[goal] for goal in self.goals]).T[:, :, None]
        points = {goal: run.values[goal][:, None] for goal in self.verdicts}
        reached = np.asarray(self._possible(points, run.table).any(axis=1, keepdims=True))
        return np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf), reached


def screen(survey: Survey, goal: str, averages: Floats) -> tuple[Flags, Flags]:
    """The unsettled cases whose verdict at the `averages` is sure, and those that are surely open.

    This spares most cases a search of their own. Interval bounds over all that a case's unknown inputs may
    be show the first kind, and random completions that disagree show the second.
    """
    system, verdicts = survey.system, Verdicts(survey.system, goal)
    is_sure, is_open = np.zeros((2, survey.cases), bool)
    cases, generator = np.flatnonzero(survey.unsettled[goal]), np.random.default_rng(0)
    boxes = {name: survey.box(name)[:, cases] for name in system.kb.inputs}
    table, bounds = system.enclose(boxes, [goal])
    average = verdicts.within(averages[:, None, cases])
    could_be_sure = verdicts.agree(verdicts.possible(bounds[goal], table)) & (average.sum(axis=0) == 1)
    reached = np.zeros_like(average)
    for _ in range(MAX_SCREENING_ROUNDS):
        left = np.flatnonzero(~is_sure[cases] & ~is_open[cases])
        if not len(left):
            break
        draws = max(system.chunk // len(left), 1)
        some = {name: np.tile(box[:, left], draws) for name, box in boxes.items()}
        run = system.run(
            {name: _random_points(system.kb.inputs[name], box, generator) for name, box in some.items()}
        )
        seen = verdicts.possible(run.values[goal][:, None], run.table)
        reached[:, left] |= seen.reshape(len(reached), draws, -1).any(axis=1)
        is_open[cases] = ~verdicts.agree(reached)
        is_sure[cases] = could_be_sure & (average & reached).any(axis=0)
    return is_sure, is_open


def _random_points(variable: Variable, box: Floats, generator: np.random.Generator) -> Floats:
    """A random value in each of (2, cases) intervals. Half of the draws are at an end."""
    shares = np.clip(generator.uniform(-0.5, 1.5, box.shape[1]), 0, 1)
    values = (box[0] * (1 - shares) + box[1] * shares).clip(*box)
    return np.asarray(values.round() if variable.options else values)


def with_ranges(survey: Survey, findings: Sequence[Finding]) -> dict[str, Finding]:
    """Unsettled findings, with the unknown inputs that can move them, and how far."""
    kb, needed = survey.system.kb, needs(survey, [found.name for found in findings])
    results = {found.name: replace(found, needs=needed[found.name]) for found in findings}

    def is_searched(found: Finding) -> bool:
        is_final = needs_certainty(kb, found.name) and survey.questions[found.name] == NONE
        return bool(found.needs and (is_final or found.reason is not Reason.NOTHING_KNOWN))

    if not (goals := [goal for goal, found in results.items() if is_searched(found)]):
        return results
    unknown = {name for goal in goals for name in needed[goal]}
    search = Search(survey, [name for name in kb.inputs if name in unknown], goals)
    at_average = cache(lambda: survey.system.run(survey.columns).values)
    at_middle = cache(lambda: survey.system.run(search.middle()).values)
    for goal, bounds, possible in search.ranges():
        if np.isnan(bounds[0, 1]).all():  # though rules may fire on average memberships
            about = dict.fromkeys(needed[goal])
            results[goal] = Finding(goal, Status.OPEN, reason=Reason.NO_RULE_FIRES, about=about)
        elif not (verdicts := search.verdicts.get(goal)):
            results[goal] = _bounded(kb.variables[goal], results[goal], bounds)
        elif not verdicts.agree(possible[:, None]):
            results[goal] = _open(verdicts, survey, results[goal], bounds, possible)
        else:
            values = at_average()[goal]
            if verdicts.of(values) not in compress(verdicts.labels, possible) or np.isnan(values[0, 0]):
                values = at_middle()[goal]  # no completion is like the average
            found = finding(kb.variables[goal], values[:, 0].tolist(), {}, False)
            results[goal] = replace(
                _bounded(kb.variables[goal], found, bounds), needs=needed[goal], rivals=()
            )
    return results


def _open(verdicts: Verdicts, survey: Survey, found: Finding, bounds: Floats, possible: Flags) -> Finding:
    """The finding left open, with the verdicts that it could still have."""
    variable, fallback = verdicts.stage.variable, _fired(verdicts, survey)
    labels, firing = list(compress(verdicts.labels, possible)), bounds[:, :, ~np.isnan(bounds[0, 1])]
    pending = [label for label in labels if label is not None]
    if variable.options:
        pending.sort(key=lambda option: -firing[verdicts.labels.index(option), 1].max())
        degrees = np.nan_to_num(bounds[:, 0]).min(axis=1).tolist()
        found = replace(found, degrees=dict(zip(variable.options, map(as_degree, degrees), strict=True)))
    else:
        found = replace(found, range=_range(firing[0], firing[0, 0, 0], variable.range is None))
    if isinstance(verdicts.stage.output, Support) and True in pending and fallback is None:
        pending = [True]  # no rule counts against it
    return left_open(found, pending, fallback if fallback in labels else None)


@np.errstate(all="ignore")
def _fired(verdicts: Verdicts, survey: Survey) -> Label:
    """The verdict with each rule at its lowest strength; None if a formula then reads an unknown input."""
    strengths, readers = verdicts.stage.strengths(survey.table)[:, 0], verdicts.stage.output.readers
    if any(survey.unsettled[source][0] and strengths[rules].any() for source, rules in readers.items()):
        return None
    return verdicts.of(verdicts.stage.value(survey.table))


def _bounded(variable: Variable, found: Finding, bounds: Floats) -> Finding:
    """The finding with its range, and the rivals of its option."""
    fires = ~np.isnan(bounds[0, 1])
    if not fires.all() and found.value is not None:
        found = replace(found, reason=Reason.RULES_MAY_NOT_FIRE)
    bounds = bounds[:, :, fires]
    if isinstance(found.value, float):
        return replace(found, range=_range(bounds[0], found.value, variable.range is None))
    if not isinstance(found.value, str):
        return found
    could_win = (bounds[:, 1] >= bounds[:, 0].max(axis=0)).any(axis=1)
    rivals = tuple(option for option in compress(variable.options, could_win) if option != found.value)
    own = bounds[variable.options.index(found.value)]
    return replace(found, rivals=rivals, range=_range(own, found.degrees[found.value], True))


def _range(bounds: Floats, value: float, is_degree: bool) -> tuple[float, float]:
    """The extremes of (2, boxes) and of the value, rounded outwards to three digits of their distance."""
    ends = min(bounds[0].min(), value), max(bounds[1].max(), value)
    low, high = map(as_degree if is_degree else significant, ends)
    if not 1e-200 < high - low < 1e50:  # a bound's open end is too far away to round
        return low, high
    step = 10.0 ** (math.floor(math.log10(high - low)) - 2)
    low, high = math.floor(significant(low / step)), math.ceil(significant(high / step))
    return significant(low * step), significant(high * step)
