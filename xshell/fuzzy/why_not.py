"""Few changed answers that would give a fuzzy conclusion a wanted value."""

from collections.abc import Iterator

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import decode
from xshell.errors import XshellError
from xshell.explanation import NO_ROUTE_FOUND, pruned, route_to
from xshell.findings import Route
from xshell.fuzzy.circuit import plain_conditions
from xshell.fuzzy.membership import centre
from xshell.fuzzy.ranges import Verdicts, needs_certainty
from xshell.fuzzy.system import Columns, System, as_number
from xshell.i18n import _
from xshell.knowledge.answers import Answers
from xshell.knowledge.frequencies import interval, is_unknown
from xshell.knowledge.statements import Condition, conditions, unnegated

DRAWS = 2000
STEPS = (11, 101, 1001)  # numbers tried along an input's range; more only if fewer find no single change
MAX_CELLS = 2**22  # of the trials, times the inputs


def route(system: System, answers: Answers, name: str, value: bool | str) -> Route | None:
    """A small set of changed answers that gives the value.

    It tries every single change, each rule's premise and random draws, then undoes each needless change.
    """
    kb, upstream = system.kb, system.kb.upstream([name])
    names, verdicts = [other for other in kb.inputs if other in upstream], Verdicts(system, name)
    if not names:
        return Route({}, {}) if verdicts.of(system.run({}).values[name]) == value else None

    def encoded(case: Answers) -> Floats:
        return np.array([as_number(kb, other, case.get(other, answers.get(other))) for other in names], float)

    def gives(trials: Floats) -> Flags:
        chunks = (dict(zip(names, trials[chunk].T, strict=True)) for chunk in system.chunks(len(trials)))
        return np.concatenate([_gives(system, answers, columns, verdicts, value) for columns in chunks])

    start, found = encoded({}), np.empty((0, len(names)))
    is_known = ~np.isnan(start)
    for steps in (steps for steps in STEPS if steps == STEPS[0] or steps * len(names) ** 2 <= MAX_CELLS):
        trials = _trials(system, names, start, name, steps)
        found = np.concatenate([found, trials[gives(trials)]])
        if ((found != start)[:, is_known].sum(axis=1) < 2).any():
            break
    if not len(found):  # the search is not exhaustive, so this is no proof that there is no way
        raise XshellError(_(NO_ROUTE_FOUND))
    moved = (found != start) & ~np.isnan(found)
    distances = np.nansum(np.abs(found - start) / [np.ptp(kb.inputs[n].limits) or 1 for n in names], axis=1)
    best = np.lexsort([distances, moved.sum(axis=1), moved[:, is_known].sum(axis=1)])[0]
    changed = {names[p]: decode(kb.inputs[names[p]], found[best, p]) for p in np.flatnonzero(moved[best])}
    way = route_to(pruned(changed, answers, lambda case: gives(encoded(case)[None])[0]), answers, True)
    return way._replace(is_fewest=len(way.changes) < 2)


def _gives(
    system: System, answers: Answers, columns: Columns, verdicts: Verdicts, value: bool | str
) -> Flags:
    """Which trials give the value. Written rules must give it for every completion of the trial."""
    kb, name = system.kb, verdicts.stage.variable.name
    reached = verdicts.within(system.run(columns).values[name][:, None])
    gives: Flags = reached[verdicts.labels.index(value)] & (reached.sum(axis=0) == 1)
    unknown = [other for other in columns if is_unknown(answers.get(other))]
    if not unknown or not gives.any() or not needs_certainty(kb, name):
        return gives
    boxes = {other: np.tile(columns.get(other, np.zeros(len(gives))), (2, 1)) for other in kb.inputs}
    is_whole = np.ones_like(gives)
    for other in unknown:
        is_left = np.isnan(columns[other]) | (columns[other] == as_number(kb, other, answers.get(other)))
        boxes[other][:, is_left] = np.array(interval(kb.inputs[other], answers.get(other)))[:, None]
        is_whole &= ~is_left
    table, bounds = system.enclose(boxes, [name])
    return np.asarray(gives & (is_whole | (verdicts.possible(bounds[name], table).sum(axis=0) == 1)))


def _trials(system: System, names: list[str], start: Floats, goal: str, steps: int) -> Floats:
    """The sets of answers to try: (trials, inputs)."""
    choices = [_choices(system, name, steps) for name in names]
    places = {name: place for place, name in enumerate(names)}
    edits: list[dict[int, float]] = [{}, *({p: c} for p, some in enumerate(choices) for c in some)]
    degrees = dict(pair for name, p in places.items() for pair in _degrees(system, name, choices[p]))
    for rule in system.kb.rules.get(goal, []):
        met: dict[int, Floats] = {}  # how well each choice meets all the rule's conditions on its input
        for condition in (c for c in conditions(rule.premise) if c.name in places):
            parts = plain_conditions(system.kb, unnegated(condition))
            place, degree = places[condition.name], np.max([degrees[part] for part in parts], axis=0)
            met[place] = met.get(place, 0) + (1 - degree if condition.negated else degree)
        edits.append({place: choices[place][total.argmax()] for place, total in met.items()})
    trials = np.tile(start, (len(edits) + DRAWS, 1))
    for trial, edit in zip(trials, edits, strict=False):
        trial[list(edit)] = list(edit.values())
    generator = np.random.default_rng(0)
    shares = generator.random(DRAWS)
    for place, some in enumerate(choices):
        is_drawn = (generator.random(DRAWS) < shares) | np.isnan(start[place])
        trials[-DRAWS:, place] = np.where(is_drawn, generator.choice(some, DRAWS), start[place])
    return trials


def _choices(system: System, name: str, steps: int) -> list[float]:
    """The centres of a number's sets, even steps along its range, and both sides of its thresholds."""
    ask = system.kb.inputs[name]
    if not ask.range:
        return list(range(len(ask.options))) or [-1, 1]
    centres = [centre(fuzzy_set, *ask.limits) for fuzzy_set in system.kb.sets.get(name, [])]
    cuts = sorted({float(c.threshold) for c in system.stages[name].fuzzifier.sets if c.comparison})
    # A round number, smaller than a step and than the way to the next threshold.
    nudge = 10.0 ** np.floor(np.log10(np.min(np.diff(cuts), initial=np.ptp(ask.limits) / (steps - 1)) / 2))
    beside = [float(f"{cut + side * nudge:.15g}") for cut in cuts for side in (0, -1, 1)]
    return [float(f"{number:.6g}") for number in (*centres, *np.linspace(*ask.limits, steps))] + beside


@np.errstate(all="ignore")
def _degrees(system: System, name: str, choices: list[float]) -> Iterator[tuple[Condition, Floats]]:
    """How far each of these answers meets each condition on an input."""
    fuzzifier = system.stages[name].fuzzifier
    return zip(fuzzifier.sets, fuzzifier.memberships(np.array([choices], float)), strict=True)
