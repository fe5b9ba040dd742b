"""The answers to a question that `why` and `what-if` try."""

import math
from collections.abc import Iterator
from itertools import islice

from xshell.knowledge.answers import (
    Answer,
    Selection,
)
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.formulas import names_in
from xshell.knowledge.statements import COMPARISONS, Ask, Condition
from xshell.neural.input_space import Space
from xshell.text import decimal, figure

MAX_ANSWERS = 12  # for one question


def representative_answers(
    kb: KnowledgeBase, ask: Ask, given: Answer
) -> list[tuple[Answer, tuple[Condition, ...]]]:
    """An answer for each option, fuzzy set or interval, with the interval's ends."""
    answers: list[Answer] = [*(kb.set_labels(ask.name) or ask.options)]
    if ask.is_any_of:  # none, then each option added to or taken from those chosen
        chosen = set(given) if isinstance(given, Selection) else set()
        toggled = (Selection(o for o in ask.options if o in chosen ^ {one}) for one in ask.options)
        answers = list(dict.fromkeys([Selection(), *toggled]))
    elif ask.range and not answers:
        return list(islice(_numbers(kb, ask), MAX_ANSWERS))
    return [(answer, ()) for answer in answers[:MAX_ANSWERS] or (True, False)]


def _numbers(kb: KnowledgeBase, ask: Ask) -> Iterator[tuple[Answer, tuple[Condition, ...]]]:
    """A number from each interval between thresholds; the ends and middle, for one in a sum or formula."""
    space = Space(kb.core, kb.core.variables, {})
    place, formulas = space.place.get(ask.name), kb.lowered.computed.values() if kb.needs_lowering else ()
    is_computed_with = any(ask.name in names_in(computed.formula) for computed in formulas)
    if place is None or place in space.bare or is_computed_with or not space.inputs[place].cuts:
        low, high = ask.limits
        numbers = [float(figure(number)) for number in (low, (low + high) / 2, high)]
        wholes = [math.ceil(low), round((low + high) / 2), math.floor(high)]
        yield from ((float(number), ()) for number in dict.fromkeys(wholes if ask.is_whole else numbers))
        return
    input = space.inputs[place]
    for cell in range(input.size):
        band, example = tuple(input.conditions(1 << cell)), input.example(cell)
        if ask.is_whole and isinstance(example, float):
            near = map(float, (math.floor(example), math.ceil(example)))
            within = (
                n for n in near if all(COMPARISONS[c.comparison](decimal(n), c.threshold) for c in band)
            )
            example = next(within, None)
        if example is not None:
            yield example, band
