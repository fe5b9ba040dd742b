"""What is to be learned: a column of right answers, with its class weights and the costs of its misses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Column
from xshell.cases.privacy import is_too_few
from xshell.errors import XshellError
from xshell.knowledge.answers import NO, YES
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Kind
from xshell.text import did_you_mean, listed

MIN_SHARE = 0.35  # of an even share of the loss, which the default weights give to every class
RARE = 0.2  # of the commonest class's cases
MIN_RARE_CASES = 5  # for a rare class to be in every fold
MIN_RECALL = 0.4  # that is sought for a rare class


@dataclass(frozen=True, eq=False)
class Target:
    """The column may have blanks. `miss_costs` are the user's, by the place of the class."""

    column: Column
    miss_costs: Mapping[int, float] = field(default_factory=dict)

    @property
    def is_number(self) -> bool:
        return self.column.variable.kind is Kind.NUMBER

    @cached_property
    def known(self) -> Flags:
        return ~np.isnan(self.column.values)

    @cached_property
    def classes(self) -> Indices:
        """Each case's class, and -1 for a blank."""
        return self.column.classes

    @cached_property
    def counts(self) -> Indices:
        """The cases of each class."""
        return np.bincount(self.classes[self.known], minlength=len(self.column.class_names))

    @cached_property
    def members(self) -> Flags:
        """(classes, cases): one-hot."""
        return np.asarray(np.arange(len(self.counts))[:, None] == self.classes)

    @cached_property
    def is_rare(self) -> Flags:
        """Whether each class is far smaller than the commonest."""
        return np.asarray(self.counts < RARE * self.counts.max())

    @cached_property
    def rare(self) -> Indices:
        """The rare classes that have enough cases to be learned. A number has none."""
        return np.flatnonzero(self.is_rare & (self.counts >= MIN_RARE_CASES) & (not self.is_number))

    @cached_property
    def weights(self) -> Floats:
        """Each case's sample weight: 0 for a blank, and 1 on average over the others."""
        weights = self.known * (1.0 if self.column.weights is None else self.column.weights)
        if not weights.any():
            return weights
        if not self.is_number:
            weights = weights * self._class_weights()[self.classes]
        return np.asarray(weights / weights[self.known].mean())

    def _class_weights(self) -> Floats:
        """The miss costs, or else more for a small class, though never so much that a few cases dominate."""
        if self.miss_costs:
            weights = np.array([self.miss_costs.get(place, 1.0) for place in range(len(self.counts))])
        else:
            balancing = MIN_SHARE * self.counts.mean() / np.maximum(self.counts, 1)
            weights = np.maximum(np.minimum(balancing, self.counts / 2), 1)
        # What was learned of a class of too few cases would spell out their answers.
        is_private = is_too_few(self.counts, int(self.counts.sum()))
        return weights if is_private[self.counts > 0].all() else np.where(is_private, 0, weights)

    def subset(self, which: Flags | Indices) -> "Target":
        return replace(self, column=self.column.subset(which))


def weighted_targets(columns: Sequence[Column], weights: Mapping[str, float]) -> list[Target]:
    """A target for each column, with the miss costs that `weights` gives by the name of a class."""
    costs = _miss_costs(columns, weights)
    return [Target(column, costs.get(column.name, {})) for column in columns]


def _miss_costs(targets: Sequence[Column], weights: Mapping[str, float]) -> dict[str, dict[int, float]]:
    """For each target, `--weight` by the place of the class. A yes/no target's name stands for its yes."""
    costs: dict[str, dict[int, float]] = {t.name: {} for t in targets if t.variable.kind is not Kind.NUMBER}
    for word, cost in weights.items():
        if not 1e-6 <= cost <= 1e6:
            raise XshellError(f"--weight: {word} must weigh from 0.000001 to 1000000. Other classes weigh 1.")
        named = [(t.name, places[fold(word)]) for t in targets if fold(word) in (places := _places(t))]
        if not named:
            names = [label for target in targets if target.name in costs for label in target.class_names]
            hint = (
                did_you_mean(word, names) or f" There are {listed(names) or 'none: the target is a number'}."
            )
            raise XshellError(f"--weight: there is no class named {word}.{hint}")
        for name, place in named:
            costs[name][place] = cost
    return costs


def _places(target: Column) -> dict[str, int]:
    if target.variable.kind is Kind.YESNO:
        return dict.fromkeys([*NO, "0"], 0) | dict.fromkeys([*YES, fold(target.name)], 1)
    return {fold(option): place for place, option in enumerate(target.variable.options)}
