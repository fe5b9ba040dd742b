"""What a model's `fit` returns to `learn`, and its `refine` to `train`."""

from collections.abc import Sequence
from typing import NamedTuple

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases, Column
from xshell.findings import Section
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Statement


class Fitted(NamedTuple):
    """A new model, before its questions, notes and frequencies are added."""

    definitions: Sequence[Statement]  # settings, sets, rules and neurons
    held_out: Sequence[Column]  # cross-validated predictions of each target; NaN where there are none
    report: Sequence[Section] = ()
    losses: tuple[float, ...] = ()
    start: Sequence[Statement] = ()  # the definitions before the first epoch
    rule_weights: tuple[tuple[float, ...], ...] = ()


class Refinement(NamedTuple):
    """A retrained knowledge base, before it is scored."""

    kb: KnowledgeBase
    cases: Cases  # with the targets that were trained
    changes: Sequence[Section] = ()
    losses: tuple[float, ...] = ()
    start: KnowledgeBase | None = None
    rule_weights: tuple[tuple[float, ...], ...] = ()
    preface: Sequence[Section] = ()  # reported before the figures, where `changes` follow them
    trials: Sequence[tuple[Flags, KnowledgeBase]] = ()  # held-out cases, and a base trained without them
    sample_weights: Sequence[Floats] | None = None  # by target; if given, `kb` must lower their error
