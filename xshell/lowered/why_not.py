"""The fewest changed answers that would give a conclusion, in terms of the questions asked.

One answer may move several inputs of the core, through formulas or as the options of `any of`. So sets of
questions are tried from the smallest up, and their answers are bisected while the value stays possible.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import combinations, pairwise
from typing import TYPE_CHECKING

from xshell.errors import XshellError
from xshell.explanation import NO_ROUTE_FOUND, pruned, route_to
from xshell.findings import Route, verdict
from xshell.i18n import _
from xshell.knowledge.answers import Answer, Answers, Bound, Selection
from xshell.knowledge.lowering import member
from xshell.knowledge.statements import Ask
from xshell.lowered.requirements import is_certain
from xshell.neural.input_space import Box
from xshell.neural.proof import THOROUGH, Budget, Undecided, find
from xshell.text import decimal

if TYPE_CHECKING:
    from xshell.lowered.engine import LoweredEngine

MAX_STEPS = 1500  # of the search for any route, and again of the search for a shorter one
MAX_GRID = 4000  # values tried of a number that is computed with
Domains = dict[str, Sequence[Answer]]  # the answers left to try, for inputs of the core


def route(engine: "LoweredEngine", answers: Answers, name: str, value: bool | str) -> Route | None:
    search = _Search(engine, answers, name, value)
    if not engine.crisp and (search.is_indirect or name in engine.lowered.policies):
        raise XshellError(
            _("A fuzzy `why-not` does not search through formulas, `any of` or REQUIRE. Try `what-if`.")
        )
    own = engine.inner.route(engine.translator.translate(answers, [name]).answers, name, value)
    if own is None and not engine.translator.order(name):  # a formula can leave its range in the core
        return None
    if own and {*own.changes, *own.further} <= search.asks.keys():
        case = search.lifted(own.changes | own.further)
        if not search.is_indirect and (not engine.crisp or search.gives(case)):
            return route_to(case, answers, own.is_fewest)
        if search.gives(case):
            return search.shortest(case)
    found = search.witness(search.given)
    if found is None and not search.is_complete:
        raise XshellError(_(NO_ROUTE_FOUND))
    return None if found is None else search.shortest(found)


class _Search:
    def __init__(self, engine: "LoweredEngine", answers: Answers, name: str, value: bool | str) -> None:
        self.engine, self.kb, self.answers, self.name, self.value = engine, engine.kb, answers, name, value
        upstream, lowered, core = self.kb.upstream([name]), engine.lowered, self.kb.core
        self.given = [n for n in self.kb.inputs if n in upstream and answers.get(n) is not None]
        asked = (source for source in core.inputs if source not in lowered.computed)
        self.asks = {n: self.kb.inputs.get(n) or Ask(n) for n in asked if lowered.question_of(n) in upstream}
        # The inputs that a formula or a weight takes as numbers, or that those rest on.
        self.numeric = core.upstream(engine.operands) | {c.name for c in core.conditions() if core.is_bare(c)}
        self.is_indirect = bool(engine.translator.order(name)) or any(n in lowered.members for n in self.asks)
        self.known = engine.translator.translate(answers, []).answers
        self.steps, self.is_complete, self.domain = MAX_STEPS, True, cache(self._domain)

    def lifted(self, case: Answers) -> dict[str, Answer]:
        """Answers to the core's inputs as answers to the questions."""
        found: dict[str, Answer] = {}
        for source, answer in case.items():
            ask = self.kb.inputs[self.engine.lowered.question_of(source)]
            if ask.is_any_of:
                chosen = {**self.known, **case}
                answer = Selection(o for o in ask.options if chosen.get(member(ask.name, o)))
            elif ask.is_whole and isinstance(answer, float):
                likeness = self.engine.inner.likeness
                below = float(math.floor(answer))
                is_alike = likeness(source, below) == likeness(source, answer)
                answer = below if is_alike else float(math.ceil(answer))
            found[ask.name] = answer
        return found

    def gives(self, case: Answers) -> bool:
        finding = self.engine.assess({**self.answers, **case}, [self.name]).findings[self.name]
        return is_certain(finding) and verdict(finding.value) == self.value

    def route(self, case: Answers, is_fewest: bool) -> Route:
        return route_to(pruned(case, self.answers, self.gives), self.answers, is_fewest)

    def shortest(self, case: dict[str, Answer]) -> Route:
        """The route of the fewest changes, given a case that gives the value."""
        best = self.route(case, True)
        self.steps, self.is_complete = MAX_STEPS, True
        for size in range(len(best.changes)):
            is_fewest = self.is_complete
            for changed in combinations(self.given, size):
                if (found := self.witness(changed)) is not None:
                    return self.route(found, is_fewest)
                if self.steps < 0:
                    return best._replace(is_fewest=False)
        return best._replace(is_fewest=self.is_complete)

    def witness(self, changed: Collection[str]) -> dict[str, Answer] | None:
        """A case that gives the value, and keeps every answer given but to these questions."""
        kept = set(self.given).difference(changed)
        free = [source for source in self.asks if self.engine.lowered.question_of(source) not in kept]
        free.sort(key=lambda source: source not in self.numeric)  # then the core is exact
        waiting: list[Domains] = [{source: self.domain(source) for source in free}]
        while waiting:
            domains = waiting.pop()
            self.steps -= 1
            if self.steps < 0:
                self.is_complete = False
                return None
            if not self._is_possible(domains):
                continue
            if wide := [source for source, domain in domains.items() if len(domain) > 1]:
                first = [source for source in wide if source in self.numeric] or wide[:1]
                source = max(first, key=lambda source: len(domains[source]))
                waiting += [domains | {source: part} for part in self._parts(source, domains[source])][::-1]
            elif self.gives(case := self.lifted({source: domain[0] for source, domain in domains.items()})):
                return case
        return None

    def _is_continuous(self, source: str) -> bool:
        """Whether a number's values between those of its domain may matter."""
        ask = self.asks[source]
        is_listed = ask.is_whole and ask.range and ask.range[1] - ask.range[0] <= MAX_GRID
        return bool(ask.range) and source in self.numeric and not is_listed

    def _parts(self, source: str, domain: Sequence[Answer]) -> Iterator[Sequence[Answer]]:
        """A domain split up, the part nearest to the answer given first. Continuous halves overlap."""
        own = self.known.get(source)
        if not self.asks[source].range:
            return ([answer] for answer in sorted(domain, key=lambda answer: answer != own))
        overlaps, middle = self._is_continuous(source), len(domain) // 2
        if overlaps and len(domain) == 2:
            self.is_complete, overlaps = False, False
        halves = [domain[: middle + overlaps], domain[middle:]]
        is_above = isinstance(own, float) and own >= float(domain[middle])  # type: ignore[arg-type]
        return iter(halves[::-1] if is_above else halves)

    def _domain(self, source: str) -> Sequence[Answer]:
        """The answers to try for an input: for a number, its thresholds, points between, and a grid."""
        ask = self.asks[source]
        if not ask.range:
            return ask.values
        low, high = ask.range
        cuts = {c.threshold for c in self.kb.core.conditions() if c.name == ask.name and c.comparison}
        step = Decimal(10) ** ((high - low) / MAX_GRID).adjusted() * 10
        points = {low, high, *cuts, *((a + b) / 2 for a, b in pairwise(sorted({low, high, *cuts})))}
        if ask.is_whole:
            step = Decimal(1) if high - low <= MAX_GRID else step
        if ask.name in self.numeric:
            points |= {n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)}
            points |= {decimal(answer) for answer in self.answers.values() if isinstance(answer, float)}
        if ask.is_whole:
            points = {Decimal(end(point)) for point in points for end in (math.floor, math.ceil)}
        own = self.answers.get(ask.name)
        numbers = {float(point) for point in points if low <= point <= high}
        return sorted(numbers | {own} if isinstance(own, float) else numbers)

    def _is_possible(self, domains: Domains) -> bool:
        """False only where no answers within the domains give the value."""
        crisp, case = self.engine.crisp, dict(self.known)
        assert crisp
        for source, domain in domains.items():
            first, last = domain[0], domain[-1]
            is_span = isinstance(first, float) and isinstance(last, float)
            case[source] = first if len(domain) == 1 else Bound(">=", first, last) if is_span else None  # type: ignore[arg-type]
        answers = self.engine.translator.crisp_answers(self.engine.translator.translate(case, [self.name]))
        claim = crisp.claim(answers, self.name, self.value)
        box = Box(claim.network.space, claim.network.space.conjunction(answers))
        with suppress(Undecided):
            return find(claim, box, True, Budget(THOROUGH / 10)) is not None
        return True
