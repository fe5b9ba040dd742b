"""Searching for answers under which something happens, by trying them on the real engines.

Where two samples give different outcomes, bisection finds the boundary between them. A changed threshold
or a narrow band lies at such a boundary.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Generic, TypeVar

from xshell.knowledge.answers import MAX_NUMBER, Answer, Answers, Selection
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Ask
from xshell.text import decimal

MAX_TRIALS = 500
MAX_WORK = 40_000  # trials times questions
MAX_HALVINGS = 20

T = TypeVar("T", bound=Hashable)


def respelled(kb: KnowledgeBase, answers: Answers) -> dict[str, Answer]:
    """Answers under folded names and options, as a knowledge base spells them. The rest are don't-know."""
    return {name: _respelled(ask, answers.get(fold(name))) for name, ask in kb.inputs.items()}


def _respelled(ask: Ask, answer: Answer) -> Answer:
    if isinstance(answer, Selection):
        return Selection(option for option in ask.options if fold(option) in answer)
    return next((o for o in ask.options if fold(o) == answer), None) if isinstance(answer, str) else answer


class Search(Generic[T]):
    """Over the answers to some questions, by folded name. The same search always tries the same answers."""

    def __init__(
        self,
        asks: Iterable[Ask],
        kbs: Iterable[KnowledgeBase],
        observe: Callable[[Answers], T],
        in_range: bool = True,
    ) -> None:
        self.asks, self.in_range = {fold(ask.name): ask for ask in asks}, in_range
        self.rng, self.trials = random.Random(0), 0
        self._observe = cache(lambda values: observe(dict(zip(self.asks, values, strict=True))))
        self.marks: dict[str, list[float]] = defaultdict(list)
        for kb in kbs:
            for condition in (c for c in kb.core.conditions() if c.comparison):
                self.marks[fold(condition.name)].append(float(condition.threshold))

    def outcome(self, answers: Answers) -> T:
        self.trials += 1
        return self._observe(tuple(answers[name] for name in self.asks))

    def completed(self, start: Answers, is_plain: bool = False) -> dict[str, Answer]:
        """The answers that are drawn come first, which is the order in which `fewest` drops them."""
        drawn = {name: self._drawn(name, is_plain) for name in self.asks if name not in start}
        return drawn | {name: answer for name, answer in start.items() if name in self.asks}

    def find(self, is_wanted: Callable[[T], object], starts: Iterable[Answers] = ()) -> Answers | None:
        """Each start holds the answers that are thought to help."""
        tried = self._tried([*starts], min(MAX_TRIALS, MAX_WORK // (len(self.asks) or 1)) + self.trials)
        return next((answers for answers in tried if is_wanted(self.outcome(answers))), None)

    def _tried(self, starts: list[Answers], limit: int) -> Iterator[Answers]:
        yield from (self.completed(start, is_plain=True) for start in starts)
        last = self.completed({})
        while self.trials < limit:
            start = self.rng.choice([{}, *starts, *starts])
            is_loose = self.rng.random() < 0.5  # a number in a formula must move with the others
            answers = self.completed(
                {n: a for n, a in start.items() if not (is_loose and isinstance(a, float))}
            )
            if not self.in_range and limit - self.trials < MAX_TRIALS / 4:
                answers = self._strayed(answers)
            yield answers
            if self._at(answers) != self._at(last) and self.rng.random() < 0.3:
                yield from self._between(last, answers)
            last = answers

    def _at(self, answers: Answers) -> T:
        self.trials -= 1  # it is known already
        return self.outcome(answers)

    def _drawn(self, name: str, is_plain: bool) -> Answer:
        ask, rng = self.asks[name], self.rng
        if ask.is_any_of:
            return Selection(fold(option) for option in ask.options if not is_plain and rng.random() < 0.5)
        if not ask.range:
            return fold(rng.choice(ask.options)) if ask.options else rng.random() < 0.5
        low, high = ask.limits
        if not is_plain and rng.random() < 0.5:
            number = rng.choice([low, high, low, high, 0, 1, *rng.choices(self.marks[name] or [low], k=4)])
        else:
            number = _shortest(*sorted([rng.uniform(low, high), rng.uniform(low, high)])) or low
        if ask.is_whole:
            number, low, high = round(number), math.ceil(low), math.floor(high)
        return float(min(max(number, low), high))

    def _strayed(self, answers: dict[str, Answer]) -> dict[str, Answer]:
        """With one number outside its range."""
        with suppress(IndexError):  # where there is no number
            name, ask = self.rng.choice([pair for pair in self.asks.items() if pair[1].range])
            (low, high), reach = ask.limits, self.rng.choice([0, 0, 1, 100])
            number = self.rng.choice([low - 1 - reach * (high - low), high + 1 + reach * (high - low)])
            answers[name] = float(round(min(max(number, -MAX_NUMBER), MAX_NUMBER)))
        return answers

    def _between(self, one: Answers, other: Answers) -> Iterator[Answers]:
        """Answers ever nearer to a boundary: first by the questions that differ, then along one number."""
        for _ in range(len(self.asks).bit_length() + MAX_HALVINGS):
            names = [name for name in self.asks if one[name] != other[name]]
            a, b, ask = one[names[0]], other[names[0]], self.asks[names[0]]
            if names[1:]:
                middle = {**one, **{name: other[name] for name in self.rng.sample(names, len(names) // 2)}}
            elif isinstance(a, float) and isinstance(b, float) and ask.range:
                number = _shortest(min(a, b), max(a, b))
                if number is None or (ask.is_whole and not number.is_integer()):
                    return
                middle = {**one, names[0]: number}
            else:
                return
            yield middle
            one, other = (middle, other) if self._at(middle) == self._at(one) else (one, middle)


def _shortest(low: float, high: float) -> float | None:
    """A number of few digits strictly between two others, near their middle."""
    numbers = (float(decimal((low + high) / 2, digits)) for digits in range(1, 16))
    return (
        0.0
        if low < 0 < high and -low < 3 * high < -9 * low
        else next((n for n in numbers if low < n < high), None)
    )


def fewest(answers: Answers, suffice: Callable[[Answers], bool]) -> dict[str, Answer]:
    """Some of the answers that still suffice, by delta debugging within MAX_WORK."""
    kept, waiting = dict(answers), [list(answers)]
    for _ in range(MAX_WORK // (len(answers) or 1)):
        if not waiting:
            break
        names = waiting.pop()
        if suffice(rest := {name: answer for name, answer in kept.items() if name not in names}):
            kept = rest
        elif names[1:]:
            waiting += [names[len(names) // 2 :], names[: len(names) // 2]]
    return kept
