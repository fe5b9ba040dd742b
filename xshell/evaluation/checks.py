"""Faults that only inference can find."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from operator import and_
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Indices
from xshell.evaluation.written_checks import WrittenChecks, failed_examples
from xshell.findings import Fault, write_value
from xshell.fuzzy.checks import faults as fuzzy_faults
from xshell.i18n import _, ngettext
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.formulas import names_in
from xshell.knowledge.statements import Chances, RuleChain, Variable, conditions
from xshell.knowledge.writing import write_premise
from xshell.neural.compile import Firing, combined, constant
from xshell.neural.input_space import Box
from xshell.neural.known_unknown import UNCLEAR, Inference, are_relevant, verdicts
from xshell.neural.network import Network
from xshell.neural.prime_implicants import Cube, Cubes, Expansion, is_within
from xshell.neural.proof import Claim, Undecided, find
from xshell.text import listed, numeral

MAX_COMPLETIONS = 2**16  # up to which every case is tried
SAMPLES = 16  # random cases tried for each value, input or pair of opposed rules
MAX_SEARCHES = 200  # for such values of one name
MAX_WORK = 3_000_000  # for trying cases, or pairs of rules, for one name
PAIR_WORK = 10
MAX_CUBES = 64  # that one rule's premise is multiplied out to
MAX_RULES = 3000  # for one name, since each is compared with every other
MAX_CONFLICTS = 20  # reported for one name
MAX_DEPTH = 60  # of an intermediate conclusion that is checked: each takes a search of all that it rests on


class Expanded(NamedTuple):
    """A rule, with its premise as cubes unless they are too many."""

    firing: Firing
    cubes: list[Cube] | None

    def implies(self, other: "Expanded") -> bool:
        if self.firing.signal == other.firing.signal:
            return True
        return bool(self.cubes and other.cubes and all(is_within(cube, other.cubes) for cube in self.cubes))


def check(kb: KnowledgeBase) -> list[Fault]:
    if not kb.conclusions:
        return [Fault(0, _("nothing is concluded. Declare a conclusion with `conclude`."), is_error=True)]
    used = kb.upstream(kb.conclusions)
    faults = (
        [*_neural_faults(kb)] if kb.model == "neural" else [*fuzzy_faults(kb.core), *_irrelevant(kb, used)]
    )
    for name in kb.intermediates.keys() - used:
        message = _("no conclusion rests on {name}. Use it, or `conclude` it.", name=name)
        faults.append(Fault(kb.line_of(name), message))
    faults += WrittenChecks(kb).faults() if kb.needs_lowering else ()
    return sorted({*faults, *_thresholds_out_of_range(kb), *failed_examples(kb)})


def _thresholds_out_of_range(kb: KnowledgeBase) -> Iterator[Fault]:
    for line, condition in ((line, c) for line, premise in kb.premises() for c in conditions(premise)):
        ends = kb.inputs[condition.name].range if condition.name in kb.inputs else None
        upper = condition.upper if condition.comparison == "between" else condition.threshold
        is_outside = ends and (condition.threshold > ends[1] or upper < ends[0])
        if ends and condition.comparison and not condition.other and is_outside:
            span = " to ".join(map(numeral, ends))
            yield Fault(line, f"`{write_premise(condition)}` is the same all over its range, {span}.")


def _neural_faults(kb: KnowledgeBase) -> Iterator[Fault]:
    if deep := dict.fromkeys(name for name in kb.intermediates if kb.depths[name] > MAX_DEPTH):
        line = kb.line_of(next(iter(deep)))
        yield Fault(line, f"not checked, as they lie over {MAX_DEPTH} deep: {listed(deep, most=4)}.")
    for stale in (chances for chances in kb.every(Chances) if chances.name not in kb.chances):
        advice = "`learn --like` renews them."
        yield Fault(stale.line, f"the chances of {stale.name} are out of date and not used. {advice}")
    relevant = {row.condition.name for chances in kb.every(Chances) for row in chances.rows}
    relevant -= kb.upstream(kb.conclusions)  # the questions that only stand in for others
    for name, variable in [*kb.conclusions.items(), *kb.intermediates.items()]:
        if name in kb.lets and name in kb.conclusions:
            relevant |= kb.upstream([name])
        if name in deep or name in kb.lets:
            continue
        network, line = Network(kb.core, [name]), kb.line_of(name)
        if name in kb.conclusions:
            relevant |= _questions(kb, relevant_inputs(network, name))
        if name not in kb.core.neurons and name not in kb.core.rules:
            message = _("{name} has no neuron and no rule, so no answer can change it.", name=name)
            yield Fault(line, message, is_error=True)
        elif not variable.range and (kb.activation(name) == "step" or name in kb.conclusions):
            yield from _unreachable(kb, network, name, line)
        elif name in kb.neurons and not (kb.needs_lowering or kb.frequencies):  # a learned one extrapolates
            yield from _overflows(kb, variable, line)
        policy = kb.lowered.policies.get(name)
        base = policy.bases[frozenset()] if policy else name
        if base in kb.core.rules:
            yield from _rule_faults(kb, network if base == name else Network(kb.core, [base]), base)
    yield from _irrelevant(kb, relevant)


def _irrelevant(kb: KnowledgeBase, relevant: set[str]) -> Iterator[Fault]:
    """One warning for all the questions that are not `relevant`."""
    if irrelevant := [ask.name for ask in kb.inputs.values() if ask.name not in relevant]:
        names = listed(irrelevant, most=40)
        fault = ngettext("{names} can never matter", "{names} can never matter", len(irrelevant), names=names)
        qualified = _("{fault}, except where another answer is not known.", fault=fault)
        stands_in = kb.frequencies and relevant and kb.upstream(kb.conclusions).issuperset(irrelevant)
        yield Fault(kb.inputs[irrelevant[0]].line, qualified if stands_in else f"{fault}.")


def _questions(kb: KnowledgeBase, inputs: set[str]) -> set[str]:
    """The questions behind some inputs of the core."""
    computed = kb.lowered.computed
    read = (source for name in inputs & computed.keys() for source in names_in(computed[name].formula))
    return {*map(kb.lowered.question_of, inputs)} | kb.upstream(read)


def relevant_inputs(network: Network, goal: str) -> set[str]:
    """The inputs that can change a goal: exactly where its cases are few, else all that it reads."""
    space, inference = network.space, Inference(network, {}, lambda _: network)
    live, box = np.flatnonzero(inference.influence), inference.box
    is_few = 1 < math.prod(space.sizes[live].tolist()) <= min(MAX_COMPLETIONS, network.boxes_within(MAX_WORK))
    is_exact = not (space.bare or network.kb.variables[goal].range)
    if is_few and is_exact and not _all_shown_relevant(network, goal, live):
        seen = _verdicts(network, goal, box.enumeration(live))
        live = live if UNCLEAR in seen else live[are_relevant(seen, space.sizes[live])]
    return {space.names[place] for place in live}


def _all_shown_relevant(network: Network, goal: str, places: Indices) -> bool:
    """Whether each of some inputs changes the verdict of a sampled case, which spares trying every case."""
    cases = Box(network.space, {}).samples(SAMPLES)
    changed = np.tile(cases, (len(places), 1, 1))
    changed[range(len(places)), places] = cases[places, ::-1]
    seen = _verdicts(network, goal, np.hstack([cases, *changed])).reshape(len(places) + 1, -1)
    return bool((seen[1:] != seen[0]).any(axis=1).all())


def _verdicts(network: Network, goal: str, picks: Indices) -> Indices:
    batches = network.batches(Box(network.space, {}), picks)
    return np.concatenate([verdicts(network, goal, z) for z in batches])


def _unreachable(kb: KnowledgeBase, network: Network, name: str, line: int) -> Iterator[Fault]:
    """The values that no case gives. Those that a sample does not show are searched for."""
    box, possible = Box(network.space, {}), network.kb.variables[name].values
    count = int(np.clip(network.boxes_within(MAX_WORK), 1, SAMPLES * len(possible)))
    is_few = math.prod(box.counts.tolist()) <= count
    picks = box.enumeration(np.flatnonzero(box.counts > 1)) if is_few else box.samples(count)
    seen = set(_verdicts(network, name, picks).tolist())
    unseen = [value for place, value in enumerate(possible) if place not in seen]
    undecided = unseen[MAX_SEARCHES:]
    for value in unseen[:MAX_SEARCHES]:
        try:
            if find(Claim(network, name, value), box, True) is None:
                message = _("{name} can never be {value}.", name=name, value=write_value(value))
                yield Fault(line, message, name in kb.conclusions and value != kb.default(name))
        except Undecided:
            undecided.append(value)
    if shown := listed(map(write_value, undecided), "or", most=6):
        message = _(
            "the search found no answers that make {name} {shown}, though some may.", name=name, shown=shown
        )
        yield Fault(line, message)


def _overflows(kb: KnowledgeBase, variable: Variable, line: int) -> Iterator[Fault]:
    """A number whose sum can leave its declared range."""
    if not (ends := variable.range):
        return
    name, span = variable.name, " to ".join(map(numeral, ends))
    network = Network(kb, [name], _extreme_points(kb, name))
    compiled = network.compiled
    for side, sign, end in zip(("below", "above"), (-1, 1), ends, strict=True):
        excess = f"{name} {side}"  # a goal of its own, which is TRUE beyond that end
        compiled.sums[excess] = [combined((sign, compiled.number(name)), (-sign, constant(end)))]
        with suppress(Undecided):  # as where the sum just touches an end
            if find(Claim(network, excess, True), Box(network.space, {}), True) is not None:
                advice = "A condition adds its weight when true, and subtracts it when false."
                yield Fault(line, f"the sum for {name} can go {side} its range, {span}. {advice}", True)


def _extreme_points(kb: KnowledgeBase, goal: str) -> dict[str, set[float]]:
    """Where each number can make a sum extreme: at the ends of its range, and either side of a threshold."""
    points = {name: set(ask.limits) for name, ask in kb.inputs.items() if ask.range}
    for condition in (c for c in kb.conditions(kb.upstream([goal])) if c.comparison and c.name in points):
        at, (low, high) = float(condition.threshold), kb.inputs[condition.name].limits
        if low <= at <= high:
            points[condition.name] |= {math.nextafter(at, low), at, math.nextafter(at, high)}
    return points


def _rule_faults(kb: KnowledgeBase, network: Network, name: str) -> Iterator[Fault]:
    firings, rules = network.compiled.firings[name], []
    branches = {rule.line for chain in kb.every(RuleChain) for rule in chain.branches}  # checked as written
    if len(firings) > MAX_RULES:
        line = firings[MAX_RULES].rule.line
        yield Fault(line, f"only the first {MAX_RULES:,} rules for {name} are checked.")
    for rule in _expanded(network, firings[:MAX_RULES]):
        if rule.cubes != []:
            rules.append(rule)
        elif (line := rule.firing.rule.line) not in branches:
            yield Fault(line, _("this rule can never fire: its conditions contradict each other."), True)
    boxes = _BoundingBoxes(Cubes(network.space), [rule.cubes for rule in rules])
    signals = np.array([rule.firing.signal for rule in rules])
    for place, rule in enumerate(rules):
        for other in _later(boxes.nested(place) | (signals == signals[place]), place):
            yield from _repetitions(rule, rules[other])
    yield from islice(_conflicts(network, name, _opposed(rules, boxes)), MAX_CONFLICTS)


def _expanded(network: Network, firings: list[Firing]) -> Iterator[Expanded]:
    expansion = Expansion(network, MAX_CUBES) if Expansion.suits(network) else None
    for firing in firings:
        cubes = expansion.unit(firing.signal, True) if expansion else None
        if expansion and not expansion.is_whole:
            cubes, expansion = None, Expansion(network, MAX_CUBES)
        yield Expanded(firing, cubes)


def _later(flags: Flags, place: int) -> list[int]:
    return [*(np.flatnonzero(flags[place + 1 :]) + place + 1)]


class _BoundingBoxes:
    """The first and last cell that each premise allows of each input, to find the pairs worth comparing."""

    def __init__(self, cubes: Cubes, premises: list[list[Cube] | None]) -> None:
        self._is_expanded = np.array([premise is not None for premise in premises], bool)
        self._spans: list[dict[int, tuple[int, int]]] = []
        readers = defaultdict(list)
        for rule, premise in enumerate(premises):
            box = cubes.conjunction(reduce(and_, premise or [0]))
            spans = {place: ((mask & -mask).bit_length(), mask.bit_length()) for place, mask in box.items()}
            self._spans.append(spans)
            for place, span in spans.items():
                readers[place].append((rule, *span))
        self._readers = {place: np.array(rows).T for place, rows in readers.items()}
        self._lengths = np.array([len(spans) for spans in self._spans])

    def nested(self, rule: int) -> Flags:
        """[rules]: the premises that may imply this one, or follow from it."""
        wider, narrower = np.zeros((2, len(self._spans)), np.intp)
        for place, (first, last) in self._spans[rule].items():
            rules, firsts, lasts = self._readers[place]
            wider[rules] += (firsts <= first) & (lasts >= last)
            narrower[rules] += (firsts >= first) & (lasts <= last)
        is_nested = (wider == self._lengths) | (narrower == self._lengths[rule])
        return np.asarray(is_nested & self._is_expanded & self._is_expanded[rule])

    def overlapping(self, rule: int) -> Flags:
        """[rules]: the premises that may hold together with this one."""
        overlaps: Flags = self._is_expanded & self._is_expanded[rule]
        for place, (first, last) in self._spans[rule].items():
            rules, firsts, lasts = self._readers[place]
            overlaps[rules] &= (firsts <= last) & (lasts >= first)
        return overlaps


def _repetitions(earlier: Expanded, later: Expanded) -> Iterator[Fault]:
    """A later rule that repeats, contradicts, subsumes or is subsumed by an earlier one."""
    first, second = earlier.firing, later.firing
    is_narrower, is_wider = later.implies(earlier), earlier.implies(later)
    narrow, wide = (second, first) if is_narrower else (first, second)
    is_same_option = first.option == second.option
    do_agree = is_same_option and (first.strength > 0) == (second.strength > 0)
    line, other = second.rule.line, _("the rule on line {line}", line=first.rule.line)
    if is_narrower and is_wider:
        if do_agree:
            yield Fault(line, _("this rule is a duplicate of {other}.", other=other))
        elif is_same_option or min(first.strength, second.strength) > 0:
            message = _("this rule contradicts {other}: they have the same conditions.", other=other)
            yield Fault(line, message, abs(first.strength) == abs(second.strength))
    elif do_agree and (is_narrower or is_wider) and abs(narrow.strength) <= abs(wide.strength):
        message = _("this rule is subsumed by the rule on line {line}.", line=wide.rule.line)
        yield Fault(narrow.rule.line, message)


def _conflicts(network: Network, name: str, pairs: Iterable[tuple[Expanded, Expanded]]) -> Iterator[Fault]:
    """The pairs of opposed rules that can fire together and leave the sums tied."""
    cubes, work = Cubes(network.space), 0.0
    for earlier, later in pairs:
        line, other = later.firing.rule.line, earlier.firing.rule.line
        if work > MAX_WORK:
            yield Fault(other, "the search for rules that contradict each other stops here.")
            return
        work += PAIR_WORK
        overlaps = (one | two for one in earlier.cubes or [] for two in later.cubes or [])
        overlap = next((cube for cube in overlaps if not cubes.conflicts(cube)), None)
        if overlap is not None and not (earlier.implies(later) and later.implies(earlier)):
            work += network.work(SAMPLES)
            if _can_tie(network, name, Box(network.space, cubes.conjunction(overlap))):
                rule = _("the rule on line {line}", line=other)
                text = _(
                    "this rule can contradict {other}: both fire together, and neither wins.", other=rule
                )
                yield Fault(line, text)


def _opposed(rules: list[Expanded], boxes: _BoundingBoxes) -> Iterator[tuple[Expanded, Expanded]]:
    """The pairs of rules that may fire together, and are equally strong in opposite directions."""
    strengths = np.array([float(rule.firing.strength) for rule in rules])
    options = np.unique([rule.firing.option or "" for rule in rules], return_inverse=True)[1]
    for place, strength in enumerate(strengths):
        cancel, compete = (strengths == -strength) & (strength != 0), (strengths == strength) & (strength > 0)
        is_opposed = np.where(options == options[place], cancel, compete)
        for other in _later(is_opposed & boxes.overlapping(place), place):
            yield rules[place], rules[other]


def _can_tie(network: Network, name: str, box: Box) -> bool:
    """Whether the sums tie in one of a few cases from a box."""
    sums = network.bounds(box, box.samples(SAMPLES))[0, network.outputs[name]]
    return bool((sums == 0).any() if len(sums) == 1 else ((sums == sums.max(axis=0)).sum(axis=0) > 1).any())
