"""Whether two knowledge bases give the same verdicts: a proof that they do, or answers on which they differ.

Both are joined in one network, with a unit that is on where a conclusion differs (a miter). Branch and bound
then shows that it never is, or finds where. Every example is tried on both engines before it is reported.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import islice, permutations
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from xshell.arrays import Indices
from xshell.cases.columns import Cases
from xshell.engines import verdict_engine
from xshell.evaluation.changes import WORDING, Change, changes
from xshell.evaluation.decide import decide
from xshell.evaluation.joining import Joined, satisfying, within_ranges
from xshell.evaluation.witnesses import Search, fewest, respelled
from xshell.findings import Engine, Finding, Value, write_value
from xshell.knowledge.answers import Answer, Answers, Selection
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Ask, Condition, Neuron, Premise, Term, all_of, any_of, negation
from xshell.neural.input_space import Box
from xshell.neural.minimal_rules import minimal_rules
from xshell.neural.network import Network
from xshell.neural.proof import EXHAUSTIVE, THOROUGH, Claim, Undecided
from xshell.neural.reasons import Generaliser
from xshell.readable import readable
from xshell.text import listed, numeral

PROOF_WORK = 20 * THOROUGH  # for one conclusion
MAX_EXAMPLES = 3  # for one conclusion
MAX_CANDIDATES = 8  # from which those are chosen
MAX_ANCHORS = 6  # values of a conclusion between whose cases samples are drawn
MIXTURES = 4096
ABSENT, REFUSED = "absent", "refused"  # statuses of a version that has no such conclusion, or no such answer


class Verdict(NamedTuple):
    value: Value
    status: str

    def __str__(self) -> str:
        if self.status in (ABSENT, REFUSED):
            return "not concluded" if self.status == ABSENT else "these answers are refused"
        text = numeral(self.value) if isinstance(self.value, float) else write_value(self.value)
        return f"{text} (likely)" if self.status == "likely" else text

    @property
    def key(self) -> Hashable:
        """What is compared: the value, whatever its spelling and its rounding errors."""
        if isinstance(self.value, float):
            return f"{self.value + 0:.11g}", float
        return fold(self.value) if isinstance(self.value, str) else self.value


class Difference(NamedTuple):
    """Answers on which two versions differ. Those left out are don't-know."""

    answers: dict[str, Answer]
    conclusion: str
    old: Verdict
    new: Verdict
    row: int | None = None  # of a table

    def summary(self) -> dict[str, object]:
        own = {**self._asdict(), "old": self.old._asdict(), "new": self.new._asdict()}
        return {key: part for key, part in own.items() if part is not None}


@readable
@dataclass(frozen=True)
class Diff:
    same: bool | None  # None where there is neither a proof nor a difference
    changes: list[Change]
    examples: list[Difference]
    undecided: list[str]  # the conclusions of which that is so
    notes: list[str]
    flips: list[Difference] | None = None  # if cases were given

    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        return {
            "same": self.same,
            "changes": [change._asdict() for change in self.changes],
            "examples": [example.summary() for example in self.examples],
            "undecided": self.undecided,
            "notes": self.notes,
            **({} if self.flips is None else {"flips": [flip.summary() for flip in self.flips]}),
        }


def diff(old: KnowledgeBase, new: KnowledgeBase, cases: Sequence[Cases] = ()) -> Diff:
    """`cases` holds one table, as each version reads it."""
    joined, edits = Joined(old, new), changes(old, new)
    examples, undecided = [], []
    for name in {fold(name): name for name in [*old.conclusions, *new.conclusions]}.values():
        comparison = _Comparison(old, new, joined, name)
        found = comparison.differences()
        examples += found or comparison.refusals()
        undecided += [name] if found is None else []
    examples.sort(
        key=lambda example: (REFUSED in (example.old.status, example.new.status), len(example.answers))
    )
    flips = list(_flips(old, new, *cases)) if cases else None
    examples = examples or (flips or [])[:1]
    same = False if examples else None if undecided else True
    return Diff(same, edits, examples, undecided, list(_caveats(old, new, edits)) if same else [], flips)


def _caveats(old: KnowledgeBase, new: KnowledgeBase, edits: list[Change]) -> Iterator[str]:
    """What a proof over complete answers leaves out."""
    words = {change.keyword for change in edits} - WORDING
    if "incomplete" in words:
        yield "`incomplete` has changed, so a verdict may be `proved` in one and `likely` in the other."
    if words and any(kb.neurons or kb.scores or kb.frequencies or kb.model != "neural" for kb in (old, new)):
        yield "Where an answer is not known, `likely` verdicts and chances may differ. --cases tries a table."
    wholes = [{fold(name) for name, ask in kb.inputs.items() if ask.is_whole} for kb in (old, new)]
    if narrowed := [name for name in new.inputs if fold(name) in wholes[0] ^ wholes[1]]:
        yield f"Only whole numbers were compared for {listed(narrowed)}, as one version takes no others."


def _flips(old: KnowledgeBase, new: KnowledgeBase, before: Cases, after: Cases) -> Iterator[Difference]:
    spellings = {fold(name): name for name in old.conclusions}
    names = {name: spellings[fold(name)] for name in new.conclusions if fold(name) in spellings}
    pairs = zip(decide(old, before, with_ranges=False), decide(new, after, with_ranges=False), strict=True)
    for case, (one, other) in enumerate(pairs):
        for name, earlier in names.items():
            was, now = _verdict(one.findings[earlier]), _verdict(other.findings[name])
            if was.key != now.key:
                given = before.answers(case) | after.answers(case)
                asked = {n: given[n] for n in [*one.answers, *other.answers] if given.get(n) is not None}
                yield Difference(asked, name, was, now, other.row)


def _verdict(finding: Finding) -> Verdict:
    return Verdict(finding.value, str(finding.status))


class _Version:
    """One conclusion of one knowledge base. Answers come under folded names."""

    def __init__(self, kb: KnowledgeBase, names: dict[str, str], conclusion: str) -> None:
        self.kb, self.names = kb, names
        self.name = next((name for name in kb.conclusions if fold(name) == fold(conclusion)), "")
        read = kb.upstream([self.name] if self.name else [])
        self.asks = {fold(name): ask for name, ask in kb.inputs.items() if name in read}
        self.policy = kb.lowered.policies.get(self.name)

    @cached_property
    def engine(self) -> Engine:
        return verdict_engine(self.kb)

    @property
    def identity(self) -> Hashable:
        """Equal for two versions whose definitions are, down to the questions."""
        groups = (self.policy.required, self.policy.excluded) if self.policy else ()
        flags = (frozenset((fold(str(v)), self.names[flag]) for v, flag in g.items()) for g in groups)
        return self.names.get(self.name), *flags

    @property
    def conflict(self) -> Premise:
        """Where required rules say both yes and no: the core then says no, and the engine nothing."""
        flags = self.policy.required if self.policy else {}
        if True in flags and False in flags:
            return all_of(*(Condition(self.names[flag]) for flag in flags.values()))
        return any_of()

    def consult(self, answers: Answers) -> tuple[Verdict, bool]:
        """The verdict, and whether no further answer could change it."""
        if not self.name or not all(_takes(self.asks[n], a) for n, a in answers.items() if n in self.asks):
            return Verdict(None, REFUSED if self.name else ABSENT), True
        finding = self.engine.assess(respelled(self.kb, answers), [self.name]).findings[self.name]
        return _verdict(finding), not finding.needs and not finding.assumes


def _takes(ask: Ask, answer: Answer) -> bool:
    options = set(map(fold, ask.options))
    if isinstance(answer, Selection):
        return ask.is_any_of and options.issuperset(answer)
    if isinstance(answer, str):
        return not ask.is_any_of and answer in options
    return not options and isinstance(answer, float) == bool(ask.range)


def _common(one: Ask, other: Ask) -> Ask:
    """A question that takes the answers which both versions do, if there are any."""
    options = tuple(option for option in one.options if fold(option) in map(fold, other.options))
    return replace(one, options=options or one.options, is_whole=one.is_whole or other.is_whole)


class _Comparison:
    """Of one conclusion."""

    def __init__(self, old: KnowledgeBase, new: KnowledgeBase, joined: Joined, name: str) -> None:
        self.joined, self.name = joined, name
        self.old, self.new = _Version(old, joined.names[0], name), _Version(new, joined.names[1], name)

    @cached_property
    def search(self) -> Search[tuple[bool, Hashable]]:
        asks = self.old.asks | self.new.asks
        common = (_common(ask, self.old.asks.get(name, ask)) for name, ask in asks.items())
        return Search(common, [self.old.kb, self.new.kb], self._outcome, in_range=False)

    def _outcome(self, answers: Answers) -> tuple[bool, Hashable]:
        """Whether the verdicts differ; and the old one, unless it is a number, to find its boundaries."""
        was, now = self.old.consult(answers)[0], self.new.consult(answers)[0]
        differs = was.key != now.key and REFUSED not in (was.status, now.status)
        return differs, None if isinstance(was.value, float) else was.key

    def differences(self) -> list[Difference] | None:
        """None where it is not known whether there are any."""
        if self.old.identity == self.new.identity:
            return []
        starts = self._suspects() if self._is_joinable() else []
        if starts is None:
            return []
        completed = (self.search.completed(start, is_plain=True) for start in starts)
        found = [answers for answers in completed if self.search.outcome(answers)[0]]
        if not found and (answers := self.search.find(itemgetter(0), starts)) is not None:
            found = [dict(answers)]
        if not found and not (self.old.name and self.new.name):
            found = [{}]
        shortest: dict[Hashable, Difference] = {}
        for example in sorted(map(self._simplified, found), key=lambda example: len(example.answers)):
            shortest.setdefault((example.old.key, example.new.key), example)
        return [*shortest.values()][:MAX_EXAMPLES] or None

    def refusals(self) -> list[Difference]:
        """An answer that only one version takes, as where an option was added."""
        for name in (name for name in self.old.asks if name in self.new.asks):
            pair = self.old.asks[name], self.new.asks[name]
            for answer in (answer for ask in pair for answer in _typical(ask)):
                if not all(_takes(ask, answer) for ask in pair):
                    return [self._difference({name: answer})]
        return []

    def _is_joinable(self) -> bool:
        if not all(version.name and version.kb.model == "neural" for version in (self.old, self.new)):
            return False
        return self.old.kb.variables[self.old.name].kind is self.new.kb.variables[self.new.name].kind

    def _miter(self) -> Premise:
        one, other = (self.joined.variable(version.names[version.name]) for version in (self.old, self.new))
        if one.range:
            terms = Term(Decimal(1), Condition(one.name)), Term(Decimal(-1), Condition(other.name))
            gap = self.joined.define(Neuron("", terms))
            return any_of(Condition(gap, (), ">"), Condition(gap, (), "<"))
        pairs: list[Sequence[Premise]] = [
            [Condition(own.name, (option,)) if option in own.options else any_of() for own in (one, other)]
            for option in dict.fromkeys(one.options + other.options)
        ] or [(Condition(one.name), Condition(other.name)), (self.old.conflict, self.new.conflict)]
        return any_of(*(all_of(a, negation(b)) for pair in pairs for a, b in permutations(pair)))

    def _suspects(self) -> list[Answers] | None:
        """Answers on which the joined network finds a difference; None where it proves that there is none."""
        joined, miter = self.joined, self.joined.flag(self._miter())
        shared = set(self.old.names.values()).intersection(self.new.names.values(), joined.cut_points())
        with suppress(Undecided):  # with what both share taken as given, the proof is small
            if satisfying(joined.network([miter.name], shared, in_range=False), miter.name) is None:
                return None
        goal = joined.consistent(miter).name
        network = joined.network([goal])
        picks = islice(_witnesses(network, goal, self.old.names[self.old.name]), MAX_CANDIDATES)
        suspects: list[Answers] = [joined.answers(network, own) for own in picks]
        if not suspects:  # in range, so there may be a proof
            network = joined.network([goal], in_range=False)
            with suppress(Undecided):
                if (outside := satisfying(network, goal, work=PROOF_WORK)) is None:
                    return None
                suspects.append(joined.answers(network, outside))
        return suspects

    def _simplified(self, answers: Answers) -> Difference:
        """The fewest of these answers that settle both verdicts as they are."""
        versions = self.old, self.new
        full = [version.consult(answers)[0] for version in versions]

        def suffice(some: Answers) -> bool:
            return all(v.consult(some) == (own, True) for v, own in zip(versions, full, strict=True))

        return self._difference(fewest(answers, suffice))

    def _difference(self, answers: Answers) -> Difference:
        written: dict[str, tuple[str, Answer]] = {}
        for version in (self.old, self.new):
            for name, answer in respelled(version.kb, answers).items():
                if fold(name) in answers and _takes(version.kb.inputs[name], answers[fold(name)]):
                    written[fold(name)] = name, answer
        return Difference(
            dict(written.values()), self.name, self.old.consult(answers)[0], self.new.consult(answers)[0]
        )


def _typical(ask: Ask) -> list[Answer]:
    options = list(map(fold, ask.options))
    if ask.is_any_of:
        return [Selection([option]) for option in options]
    return [*options] or [ask.limits[0] if ask.range else True]


def _witnesses(network: Network, goal: str, conclusion: str) -> Iterator[Indices]:
    """Picks under which the miter is on: the shortest, where the cases are few enough to list them all."""
    space, claim, box = network.space, Claim(network, goal, True), within_ranges(network.space)
    with suppress(Undecided):
        if (picks := satisfying(network, goal, box)) is not None:
            yield picks
    if math.prod(space.sizes.tolist()) <= EXHAUSTIVE and not space.bare:
        for conjunction in minimal_rules(Generaliser.of(claim), 10 * MAX_CANDIDATES).conjunctions:
            allowed = np.logical_and(Box(space, conjunction).allowed, box.allowed)
            cells = [np.flatnonzero(allowed[own.first :][: own.size]) + own.first for own in space.inputs]
            if all(map(len, cells)):
                yield np.array(
                    [c[0] if p in conjunction else space.anys[p] for p, c in enumerate(cells)], np.intp
                )
    else:
        mixtures = _mixtures(network, conclusion, box)
        yield from mixtures[:, claim.at(box, mixtures).holds].T[:2]


def _mixtures(network: Network, conclusion: str, box: Box) -> Indices:
    """[inputs, n]: cases between those that give different verdicts, since changes show near boundaries."""
    variable, rng = network.kb.variables[conclusion], np.random.default_rng(0)
    count = int(np.clip(network.boxes_within(PROOF_WORK / 4), 2, MIXTURES))
    anchors = [
        box.completions(np.zeros((len(box.counts), 1), np.intp)),
        box.completions(box.counts[:, None] - 1),
    ]
    for value in () if variable.range else variable.options[:MAX_ANCHORS] or (True, False):
        with suppress(Undecided):
            if (picks := satisfying(network, conclusion, box, value=value)) is not None:
                anchors.append(picks[:, None])
    samples = box.samples(count)
    ends = (np.hstack(anchors)[:, rng.integers(len(anchors), size=count)] for _ in range(2))
    mixed = np.where(rng.random(samples.shape) < rng.random(count), *ends)
    is_drawn = (mixed == box.space.anys[:, None]) | (rng.random(samples.shape) < rng.random(count) ** 2)
    return np.where(is_drawn, samples, mixed)
