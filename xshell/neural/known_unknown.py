"""KNOWN against UNKNOWN: which goals a set of answers proves, and which inputs can still matter."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.knowledge.answers import Answers, Bound, is_answered
from xshell.knowledge.frequencies import is_unknown
from xshell.knowledge.statements import Kind
from xshell.neural.compile import Firing
from xshell.neural.input_space import Box
from xshell.neural.network import Network
from xshell.neural.proof import EXHAUSTIVE, SAMPLES, Budget, Claim, Undecided, find, proves

SEARCH_WORK = 12_000  # for all the searches between two questions
ENUMERATION_WORK = 6_000
MIN_SAMPLES = 4
RIVAL_WORK = 10_000
FIRES = 2  # a rule's state is the sum of its two bounds
UNCLEAR, TIE = -1, -2  # verdicts, beside the place of a value


class Lead(NamedTuple):
    """The option ahead, and the bounds [2, rivals] of its lead over each of the others."""

    option: str
    rivals: tuple[str, ...]
    bounds: Floats


def verdicts(network: Network, goal: str, z: Floats) -> Indices:
    """[n]: the place of the goal's value in each box, where bounds on single sums show it."""
    low, high = z[:, network.outputs[goal]]
    if len(low) == 1:
        above, below = (0, TIE) if network.kb.variables[goal].options else (1, 0)
        return np.where(low[0] > 0, above, np.where(high[0] <= 0, below, UNCLEAR))
    contenders = (high >= low.max(axis=0)).sum(axis=0)
    return np.where(contenders == 1, low.argmax(axis=0), np.where((low == high).all(axis=0), TIE, UNCLEAR))


def are_relevant(seen: Indices, counts: Indices) -> Flags:
    """Which inputs can change the verdict, from the verdicts of an enumeration of so many cells of each."""
    grid = seen.reshape(counts)
    return np.array([np.diff(grid, axis=axis).any() for axis in range(len(counts))], dtype=bool)


class Inference:
    """What some answers prove. `network_of` gives one goal's own network, in which a search is cheapest."""

    def __init__(self, network: Network, answers: Answers, network_of: Callable[[str], Network]) -> None:
        self.answers, self._network_of = answers, network_of
        self.kb, self.space = network.kb, network.space
        self.box = Box.answered(self.space, answers)
        self.network = network = network.within(self.box)
        self.z = network.bounds(self.box, self.box.picks)
        self.is_unknown: Flags = self.box.counts > 1
        for place, (low, high) in self.box.numbers.items():
            self.is_unknown[place] |= low < high
        self.is_askable: Flags = self.is_unknown & network.applies(self.z[0, :, 0])
        places, inexact = self.space.place, (n for n, a in answers.items() if a is None or type(a) is Bound)
        self.is_askable[[places[n] for n in inexact if n in places and is_answered(answers, n)]] = False
        self.leads = {goal: self._lead(goal) for goal in network.goals if self.kb.variables[goal].options}
        self.proved = {
            goal: value for goal in network.goals if (value := self._proved_by_bounds(goal)) is not None
        }
        self.relevant: dict[str, Flags] = {}  # for a goal, exactly the inputs that can change it, if known
        self.influence = self.influence_on([self.open])[:, 0]
        self._try_completions()

    @property
    def open(self) -> list[str]:
        return [goal for goal in self.network.goals if goal not in self.proved]

    @cached_property
    def average(self) -> Floats:
        return self.network.average(self.box, self.z)

    def bounds(self, goal: str) -> tuple[float, float]:
        """The bounds of a yes/no goal's sum, or of a number."""
        signal = self.network.outputs[goal][0]
        return self.z.item(0, signal, 0), self.z.item(1, signal, 0)

    def knows_any(self, goal: str) -> bool:
        """Whether an answer says anything of an input that the goal rests on."""
        return bool((self.box.counts < self.space.sizes)[self.network.reads[goal]].any())

    def outscored(self, goal: str) -> set[str]:
        """The options whose sum is at best below another's worst."""
        low, high = self.z[:, self.network.outputs[goal], 0]
        return set(compress(self.kb.variables[goal].options, (high < low.max()).tolist()))

    def could_win(self, goal: str, option: bool | str) -> bool:
        """False only where a short search shows that no answers would make this option win."""
        try:
            return find(Claim(self.network, goal, option), self.box, True, Budget(RIVAL_WORK)) is not None
        except Undecided:
            return True

    def assumed(self, goal: str) -> tuple[str, ...]:
        """The bare numbers, not known exactly, whose ranges the proof of a goal assumes."""
        names = self.space.names
        inexact = [p for p in self.space.bare if is_unknown(self.answers.get(names[p]))]
        if not (inexact := [place for place in inexact if place in self.network.reads[goal]]):
            return ()
        box = Box.answered(self.space, self.answers, in_range=False)
        claim, z = Claim(self.network, goal, self.proved[goal]), self.network.bounds(box, box.picks)
        margins = claim.margins(z)
        influence = claim.influence(z, margins)[:, 0] * ~margins.holds
        return tuple(names[place] for place in inexact if influence[place])

    def firings(self, name: str) -> list[tuple[Firing, int]]:
        """A name's rules, each with its state: 0 if it does not fire, 1 if it still could, and FIRES."""
        firings = self.network.compiled.firings.get(name, [])
        states = self.z[:, [firing.signal for firing in firings], 0].sum(axis=0).astype(int)
        return list(zip(firings, states.tolist(), strict=True))

    def _lead(self, goal: str, leader: int | None = None) -> Lead:
        options = self.kb.variables[goal].options
        if leader is None:
            leader = int(self.average[self.network.outputs[goal]].argmax())
        rivals = options[:leader] + options[leader + 1 :]
        bounds = self.network.leads(goal, options[leader]).bounds(self.z)[:, :, 0]
        if rivals and bounds[1].min() < 0:  # a rival is surely ahead, which the average case did not show
            return self._lead(goal, options.index(rivals[bounds[1].argmin()]))
        return Lead(options[leader], rivals, bounds)

    def _proved_by_bounds(self, goal: str) -> bool | str | None:
        """The value that the bounds alone prove."""
        if lead := self.leads.get(goal):
            return lead.option if lead.bounds[0].min() > 0 else None
        low, high = self.bounds(goal)
        return None if self.kb.variables[goal].range or low <= 0 < high else low > 0

    def influence_on(self, groups: Sequence[Sequence[str]]) -> Floats:
        """[inputs, groups]: how much each input could still change each group of goals; 0 if it cannot."""
        network, widths = self.network, self.network.widths(self.z)
        influence = np.zeros((network.size, len(groups)))
        for column, goals in enumerate(groups):
            for goal in goals:
                if lead := self.leads.get(goal):
                    threats = _chance_above_zero(-lead.bounds[1], -lead.bounds[0]) * (lead.bounds[0] <= 0)
                    block, into = network.leads(goal, lead.option), influence[:, column : column + 1]
                    block.distribute(threats[:, None] / max(threats.sum(), 1e-9), widths, into)
                else:  # a goal that is near a TRUE counts for more
                    low, high = self.bounds(goal)
                    chance = max(high / (high - low), 1e-3) if low <= 0 < high else 1
                    influence[network.outputs[goal][0], column] = chance
        return network.influence(widths, influence) * self.is_unknown[:, None]

    def _try_completions(self) -> None:
        """Try completions, and search for a proof of each goal on which they all agree."""
        goals = [goal for goal in self.open if self.kb.variables[goal].kind is not Kind.NUMBER]
        live = np.flatnonzero(self.influence)
        if not goals or not len(live) or (self.network.is_tight and self.is_askable[live].all()):
            return
        count = math.prod(self.box.counts[live].tolist())
        is_enumerated = count <= EXHAUSTIVE and self.network.work(count) <= ENUMERATION_WORK
        samples = int(np.clip(self.network.boxes_within(SEARCH_WORK), MIN_SAMPLES, SAMPLES))
        picks = self.box.enumeration(live) if is_enumerated else self.box.samples(samples)
        z = self.network.bounds(self.box, picks)
        seen = {goal: verdicts(self.network, goal, z) for goal in goals}
        if is_enumerated:
            self.relevant = {goal: self._relevant(seen[goal], live) for goal in goals}
        is_last = count <= EXHAUSTIVE or not self.is_askable[live].any()
        if not self.network.is_tight and self._search(seen, None if is_last else Budget(SEARCH_WORK)):
            self.influence = self.influence_on([self.open])[:, 0]
        for goal in self.relevant.keys() & self.kb.neurons.keys() - self.proved.keys():
            if not (self.relevant[goal] & self.is_askable).any():
                self.relevant[goal] |= self._can_change_guess(goal)
        if is_enumerated and self.open and all(goal in self.relevant for goal in self.open):
            self.influence *= np.any([self.relevant[goal] for goal in self.open], axis=0)

    def _relevant(self, seen: Indices, live: Indices) -> Flags:
        is_relevant = np.zeros_like(self.is_unknown)
        is_unclear = (seen == UNCLEAR).any() or (seen == TIE).all()
        is_relevant[live] = True if is_unclear else are_relevant(seen, self.box.counts[live])
        return is_relevant

    def _can_change_guess(self, goal: str) -> Flags:
        """[inputs]: the questions left, if together they can change an unprovable goal's likely value."""
        is_live, read = np.zeros_like(self.is_askable), self.network.reads[goal]
        is_live[read] = self.is_askable[read] & (self.influence[read] > 0)
        inputs = list(compress(self.space.inputs, is_live))
        if not inputs or math.prod(input.size for input in inputs) > SAMPLES or not self.knows_any(goal):
            return is_live
        cases = product(*([(i.ask.name, i.example(cell)) for cell in range(i.size)] for i in inputs))
        guesses = {self._guess(goal, {**self.answers, **dict(case)}) for case in [(), *cases]}
        return is_live & (len(guesses) > 1)

    def _guess(self, goal: str, answers: Answers) -> int:
        box = Box.answered(self.space, answers)
        signals = self.network.average(box, self.network.bounds(box, box.picks))
        sums = signals[self.network.outputs[goal]]
        return int(sums.argmax() if len(sums) > 1 else sums[0] > 0)

    def _search(self, seen: dict[str, Indices], budget: Budget | None) -> bool:
        """Search for proofs, from the goal with the fewest unknown inputs. Return whether any was found."""
        before = len(self.proved)
        agreed = {goal: value for goal in seen if (value := self._agreed(goal, seen[goal])) is not None}
        for goal in sorted(agreed, key=lambda goal: self.is_unknown[self.network.reads[goal]].sum()):
            if budget and budget.work <= 0:
                break
            network = self._network_of(goal)
            if budget:
                budget.work -= 5 * network.work(1)  # for setting the search up
            box = self.box if network.space is self.space else Box.answered(network.space, self.answers)
            if proves(Claim(network, goal, agreed[goal]), box, budget):
                self.proved[goal] = agreed[goal]
        return len(self.proved) > before

    def _agreed(self, goal: str, seen: Indices) -> bool | str | None:
        """The value on which the completions agree, if there is one."""
        clear = seen[seen != UNCLEAR]
        if not len(clear):
            return self.leads[goal].option if goal in self.leads else None
        is_agreed = clear[0] >= 0 and (clear == clear[0]).all()
        return self.kb.variables[goal].values[clear[0]] if is_agreed else None


def _chance_above_zero(low: Floats, high: Floats) -> Floats:
    spread = np.maximum(np.maximum(high - low, np.abs(high)), 1e-300)
    return np.asarray(np.maximum(high / spread, 1e-3))
