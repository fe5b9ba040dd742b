"""What `check` finds in a fuzzy knowledge base: gaps, unused sets and repeated rules.

A gap is a region in which no rule fires. Whether a rule fires changes only at the corners of sets, so each
input is cut into cells there. A box of cells is covered when one rule fires all over it; any other is
bisected on the input that most live rules read.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import decode
from xshell.findings import Fault
from xshell.fuzzy.membership import membership, turning_points
from xshell.fuzzy.system import System, bisected
from xshell.i18n import _
from xshell.knowledge.answers import write_answer
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.fingerprints import canonical
from xshell.knowledge.fuzzy_checks import CORNERS
from xshell.knowledge.statements import (
    COMPARISONS,
    Ask,
    Conclude,
    Consequent,
    FuzzySet,
    Kind,
    Rule,
    Statement,
    conditions,
)
from xshell.knowledge.writing import subject, write_consequent
from xshell.text import figure, listed

MAX_GAPS = 3
MAX_WORK = 20_000_000  # nodes times boxes
EVEN_CUTS = 11  # for inputs whose corners are hidden by a smooth set or an intermediate conclusion

Region = dict[str, list[float]]  # the answers in a gap, for the inputs that bound it


def faults(kb: KnowledgeBase) -> list[Fault]:
    return sorted([*_uncovered(kb), *_unused_sets(kb), *_repeated(kb)], key=lambda fault: fault.line)


def _uncovered(kb: KnowledgeBase) -> Iterator[Fault]:
    system = System(kb)
    for name, conclusion in kb.conclusions.items():
        line = conclusion.line
        if kb.default(name):
            continue
        if name not in kb.rules:
            yield Fault(line, _("no rule concludes {name}, so it never has a value.", name=name), True)
            continue
        if (relaxed := _with_conclusions_asked(kb, name)) and find_gaps(System(relaxed), name) == ([], True):
            continue
        regions, is_complete = find_gaps(system, name)
        for region in regions:
            yield Fault(line, f"a gap: no rule fires for {name}{_where(kb, region)}.", not region)
        if not is_complete and not regions:
            yield Fault(line, f"no gap was found for {name}, but there are too many cases to try all.")


def _with_conclusions_asked(kb: KnowledgeBase, goal: str) -> KnowledgeBase | None:
    """The system in which the yes/no conclusions that the goal reads are questions; None if it reads none.

    Rules that cover every such answer leave no gap, so the rules beneath need not be searched.
    """
    names = {n for n in kb.sources[goal] if n not in kb.inputs and kb.variables[n].kind is Kind.YESNO}
    kept: list[Statement | None] = [Ask(name) for name in sorted(names)]
    for statement in kb.statements:
        if isinstance(statement, Rule):
            kept.append(statement.concluding(c for c in statement.consequents if c.name not in names))
        elif not (isinstance(statement, Conclude) and statement.name in names):
            kept.append(statement)
    return KnowledgeBase(tuple(filter(None, kept))) if names else None


def _where(kb: KnowledgeBase, region: Region) -> str:
    def span(ask: Ask, points: list[float]) -> str:
        if ask.range:
            return " to ".join(dict.fromkeys([figure(points[0]), figure(points[-1])]))
        return listed((write_answer(decode(ask, point)) for point in points), "or")

    parts = [f"{name} is {span(kb.inputs[name], points)}" for name, points in region.items()]
    return f" where {listed(parts, most=30)}" if parts else ", whatever the answers"


def _unused_sets(kb: KnowledgeBase) -> Iterator[Fault]:
    read = kb.upstream(kb.conclusions)
    used = {(c.name, value) for c in kb.conditions() for value in c.values}
    used |= {(c.name, str(c.value)) for rule in kb.every(Rule) for c in rule.consequents}
    for fuzzy_set in kb.every(FuzzySet):
        name, line = fuzzy_set.name, fuzzy_set.line
        about, ends = subject(name, fuzzy_set.label), kb.variables[name].limits
        if name in read and (name, fuzzy_set.label) not in used:
            yield Fault(line, _("no rule uses the set `{about}`.", about=about))
        elif not membership(fuzzy_set, np.clip([*ends, *turning_points(fuzzy_set)], *ends)).any():
            yield Fault(
                line, _("the set `{about}` lies outside the range of {name}.", about=about, name=name)
            )


def _repeated(kb: KnowledgeBase) -> Iterator[Fault]:
    first: dict[tuple[str, str], tuple[Rule, set[Consequent]]] = {}
    for rule in kb.every(Rule):
        if rule.strength == 0:
            yield Fault(rule.line, _("this rule has a certainty of 0, so it never fires."))
            continue
        for name in concluded(rule):
            consequents = {consequent for consequent in rule.consequents if consequent.name == name}
            other, earlier = first.setdefault((canonical(rule.premise), name), (rule, consequents))
            if other is rule:
                continue
            if consequents == earlier:
                message = _(
                    "this rule duplicates the one on line {line}, for {name}.", line=other.line, name=name
                )
                yield Fault(rule.line, message)
            elif not (kb.model == "sugeno" and kb.variables[name].options):
                message = _(
                    "this rule contradicts line {line}, where the same premise gives `{opposed}`.",
                    line=other.line,
                    opposed=listed(sorted(map(write_consequent, earlier))),
                )
                yield Fault(rule.line, message)


def find_gaps(system: System, goal: str) -> tuple[list[Region], bool]:
    """Up to MAX_GAPS gaps, and whether the search was exhaustive."""
    space = _Space(system, goal)
    gaps: list[Indices] = []
    waiting, work = space.whole[:, :, None], 0
    while waiting.shape[2] and len(gaps) < MAX_GAPS and work < MAX_WORK:
        waiting, boxes = waiting[:, :, : -system.chunk], waiting[:, :, -system.chunk :]
        work += (boxes.shape[2] + 50) * (system.size + 10 * len(system.stages))
        table, strengths = space.enclosed(boxes)
        is_open = ~strengths[:, 0].any(axis=0) & ~_within(boxes, gaps)
        is_empty = is_open & ~strengths[:, 1].any(axis=0)
        while is_empty.any() and len(gaps) < MAX_GAPS:
            gaps.append(space.widened(boxes[:, :, is_empty.argmax()]))
            is_empty &= ~_touching(boxes, gaps[-1])
        is_open &= strengths[:, 1].any(axis=0) & (boxes[:, 0] < boxes[:, 1]).any(axis=0)
        if is_open.any():
            halves = space.halves(boxes[:, :, is_open], table[:, :, is_open], strengths[:, 1, is_open] > 0)
            waiting = np.concatenate([waiting, halves], axis=2)
    return [space.region(gap) for gap in gaps], not waiting.shape[2]


def _within(boxes: Indices, gaps: list[Indices]) -> Flags:
    inside = [((boxes[:, 0] >= gap[:, :1]) & (boxes[:, 1] <= gap[:, 1:])).all(axis=0) for gap in gaps]
    return np.asarray(np.any([np.zeros(boxes.shape[2], bool), *inside], axis=0))


def _touching(boxes: Indices, gap: Indices) -> Flags:
    return np.asarray(((boxes[:, 1] >= gap[:, :1]) & (boxes[:, 0] <= gap[:, 1:])).all(axis=0))


class _Space:
    """Boxes are (inputs, 2, boxes): the places of their first and last cells."""

    def __init__(self, system: System, goal: str) -> None:
        self.system, self.stage, kb = system, system.inferences[goal], system.kb
        self.is_direct = kb.upstream([goal]) - kb.inputs.keys() == {goal}
        self.cells = {name: self._cells(name) for name in kb.inputs}
        self.whole = np.array([[0, len(cells) - 1] for cells in self.cells.values()], np.intp).reshape(-1, 2)
        read = [kb.upstream(c.name for c in conditions(rule.premise)) for rule in self.stage.output.rules]
        self.readers = np.array([[name in names for names in read] for name in kb.inputs], float)

    @np.errstate(all="ignore")
    def _cells(self, name: str) -> Floats:
        """(cells, 2): the ends of stretches in which the same conditions hold to some degree."""
        stage, cuts = self.system.stages[name], self._cuts(name)
        heights = stage.fuzzifier.memberships(cuts[None])
        holding = np.concatenate([heights > 0, heights < 1]) if stage.negations else heights > 0
        changes = np.diff(holding).any(axis=0) | (not self.is_direct or not stage.variable.range)
        return np.stack([cuts[np.append(True, changes)], cuts[np.append(changes, True)]], axis=1)

    def _cuts(self, name: str) -> Floats:
        ask, sets = self.system.kb.inputs[name], self.system.stages[name].fuzzifier.sets.values()
        low, high = ask.limits
        if not ask.range:
            return np.arange(high + 1.0) if ask.options else np.array([low, high], float)
        corners = {p for s in sets if s.shape in CORNERS or s.shape in COMPARISONS for p in s.parameters}
        even = (float(f"{cut:.12g}") for cut in np.linspace(low, high, EVEN_CUTS))
        cuts = sorted({low, high} | {cut for cut in [*corners, *even] if low < cut < high})
        return np.array(sorted(cuts + [(left + right) / 2 for left, right in pairwise(cuts)]))

    def enclosed(self, boxes: Indices) -> tuple[Floats, Floats]:
        """The bounds of every node, and of the goal's rules."""
        ends = (cells[box, [[0], [1]]] for cells, box in zip(self.cells.values(), boxes, strict=True))
        table, _ = self.system.enclose(dict(zip(self.cells, ends, strict=True)), goals=())
        return table, self.stage.strengths(table)

    def halves(self, boxes: Indices, table: Floats, live: Flags) -> Indices:
        votes = (self.readers @ live + 1e-3) * (boxes[:, 0] < boxes[:, 1])
        for place, name in enumerate(self.cells if self.is_direct else ()):
            stage = self.system.stages[name]
            own = np.concatenate([table[nodes] for nodes in stage.conditions])
            votes[place] *= 1e-6 + ((own[:, 0] == 0) & (own[:, 1] > 0)).any(axis=0)
        chosen = votes.argmax(axis=0)
        middles = boxes[chosen, :, np.arange(len(chosen))].sum(axis=1) // 2
        return bisected(boxes, chosen, middles, middles + 1)

    def widened(self, gap: Indices) -> Indices:
        """The gap, stretched along each input as far as it stays one."""
        gap = gap.copy()
        for place, (__, last) in enumerate(self.whole):
            for end, reaches in enumerate([np.arange(gap[place, 0]), np.arange(last, gap[place, 1], -1)]):
                trials = gap[:, :, None].repeat(len(reaches), axis=2)
                trials[place, end] = reaches
                if len(reaches) and (is_empty := ~self.enclosed(trials)[1][:, 1].any(axis=0)).any():
                    gap[place, end] = reaches[is_empty.argmax()]
        return gap

    def region(self, gap: Indices) -> Region:
        """The answers in a gap, for each input whose whole range it does not span."""
        return {
            name: np.unique(cells[first : last + 1]).tolist()
            for (name, cells), (first, last) in zip(self.cells.items(), gap, strict=True)
            if last + 1 - first < len(cells)
        }
