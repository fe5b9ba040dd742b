"""The neuro-fuzzy decision tree: Kohonen sets, a fuzzy tree over them, and a perceptron over its leaves.

A case goes down every branch to a degree. Cross-validation chooses the sets and the size.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress, islice
from operator import itemgetter
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.privacy import min_group
from xshell.findings import Section
from xshell.fuzzy.findings import leaders
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.fuzzy_checks import CORNERS
from xshell.knowledge.statements import Condition, Consequent, FuzzySet, Premise, Rule, all_of
from xshell.learning.neurofuzzy.partitions import partitions, with_joined_sets
from xshell.learning.neurofuzzy.premise_layers import normalised_strengths, truth
from xshell.learning.neurofuzzy.sample import (
    PATIENCE,
    EncodedTarget,
    Fitter,
    Fold,
    Sample,
    Trial,
    draft,
    shares,
    while_improving,
    without_unread_sets,
)
from xshell.learning.options import Options
from xshell.learning.rounding import fewest_digits, rounded
from xshell.progress import Progress, Run, Trained
from xshell.text import counted, decimal

SET_COUNTS = 2, 3, 4, 5, 7, 9
FEW_SETS = 5  # past so many, more are tried only while the loss falls
SIZES = 1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128  # in splits
LEAF_PENALTY = 0.004  # the share of the held-out loss that one more rule must save
EPOCHS = 20  # of the perceptron
SMOOTHING = 0.5  # in cases: shrinks a split's gain, and holds a leaf's weight near its start
MIN_DEGREE = 0.25  # that counts as a whole case, in a branch which no case reaches more strongly
MIN_CASES = 0.5  # that a split must send outside its fullest branch


class Splits:
    """Every way to split: a number into its sets, a yes/no in two, a choice into one option and the rest."""

    def __init__(self, sample: Sample, sets: list[FuzzySet], costs: Mapping[str, float]) -> None:
        self.sets, self.has_corners = sets, all(fuzzy_set.shape in CORNERS for fuzzy_set in sets)
        self.branches: list[list[Condition]] = []
        for name, column in sample.columns.items():
            options = column.variable.options
            if column.variable.range:
                self.branches += filter(None, [[Condition(name, (s.label,)) for s in sets if s.name == name]])
                continue
            singles: list[tuple[str, ...]] = [(option,) for option in options]
            for values in singles[: 1 if len(options) == 2 else None] or [()]:
                self.branches.append([Condition(name, values), Condition(name, values, negated=True)])
        widths = np.array([len(branches) for branches in self.branches], dtype=np.intp)
        self.starts = np.cumsum(widths) - widths
        # More branches gain more by chance alone, and a costly question must gain more.
        self.penalties = np.log2(widths) * [costs.get(branches[0].name, 1) for branches in self.branches]

    def degrees(self, sample: Sample) -> Floats:
        """(cases, all branches): how far each case takes each branch. One split's degrees sum to 1."""
        splits = (np.array([truth(c, sample.columns[c.name], self.sets) for c in s]) for s in self.branches)
        return np.vstack([np.empty((0, len(sample))), *map(shares, splits)]).T.copy()

    def of(self, split: int) -> slice:
        return slice(self.starts[split], self.starts[split] + len(self.branches[split]))


@dataclass(eq=False)
class Node:
    path: tuple[Condition, ...]
    cases: Indices
    degrees: Floats  # how far each of `cases` reaches this node
    split: int = -1
    gain: float = -1.0  # what its best split would take off the loss, divided by its penalty
    children: list["Node"] = field(default_factory=list)
    joins: Floats = field(default_factory=lambda: np.eye(0))  # (children, branches), one-hot


class Tree:
    """A fuzzy decision tree, grown best split first so that it can be scored at every size."""

    def __init__(self, sample: Sample, splits: Splits) -> None:
        self.sample, self.splits, self.branching = sample, splits, splits.degrees(sample)
        self.weights = np.mean([target.weights for target in sample.targets], axis=0) * len(sample)
        self.y = np.vstack([(target.y - target.mean) / target.scale for target in sample.targets]).T
        self.has_number = any(target.variable.range for target in sample.targets)
        self.is_known = np.transpose([sample.columns[c.name].known for c in chain(*splits.branches)]).copy()
        self.root = self._node((), np.arange(len(sample)), np.ones(len(sample)))
        self.forks: list[Node] = []
        self.leaves = [self.root]  # from left to right

    def grow(self, forks: int) -> Self:
        """Grow to `forks` splits in all, or until no leaf can be split."""
        while len(self.forks) < forks and (best := max(self.leaves, key=lambda leaf: leaf.gain)).gain >= 0:
            self._split(best)
            place = self.leaves.index(best)
            self.leaves[place : place + 1] = best.children
        return self

    def prune(self) -> None:
        """Undo each split whose children are leaves that all predict the same classes."""
        if self.has_number:
            return
        for node in self.forks[:0:-1]:  # the root stays, so that there is something to ask
            is_last = not any(child.children for child in node.children)
            verdicts = [m.argmax(axis=0) if len(m) > 1 else m[0] > 0.5 for m in self._means(node.children)]
            if is_last and all(len(set(own)) == 1 for own in verdicts):
                place = self.leaves.index(node.children[0])
                self.leaves[place : place + len(node.children)] = [node]
                node.children.clear()
                self.forks.remove(node)

    def _split(self, node: Node) -> None:
        own, branches = self.splits.of(node.split), self.splits.branches[node.split]
        large = np.flatnonzero(self._is_large(node, own))  # a smaller branch joins the nearest of these
        nearest = np.abs(large[:, None] - np.arange(len(branches))).argmin(axis=0)
        node.joins = 1.0 * (nearest == np.arange(len(large))[:, None])
        degrees = node.joins @ self.branching[node.cases, own].T * node.degrees
        for place, joined, own_degrees in zip(large, node.joins, degrees, strict=True):
            values = tuple(value for branch in compress(branches, joined) for value in branch.values)
            # Curves overlap, so the large branch's own set covers those that joined it.
            branch = replace(branches[place], values=values) if self.splits.has_corners else branches[place]
            live = own_degrees > 1e-4
            node.children.append(self._node((*node.path, branch), node.cases[live], own_degrees[live]))
        self.forks.append(node)

    def _node(self, path: tuple[Condition, ...], cases: Indices, degrees: Floats) -> Node:
        node, mass, y = Node(path, cases, degrees), self.weights[cases] * degrees, self.y[cases]
        errors = y - shares(mass) @ y
        if self.splits.branches and mass @ (errors**2).sum(axis=1) > 1e-9:
            gains = self._gains(node, mass, errors)
            node.split = int(gains.argmax())
            node.gain = gains[node.split]
        return node

    def _gains(self, node: Node, mass: Floats, errors: Floats) -> Floats:
        """The fall in squared error, which for classes is Gini's impurity; -1 for an impossible split."""
        splits = self.splits
        totals = self.branching[node.cases].T @ np.column_stack([node.degrees, mass, errors * mass[:, None]])
        counts, explained = totals[:, 0], (totals[:, 2:] ** 2).sum(axis=1) / (totals[:, 1] + SMOOTHING)
        outside = np.add.reduceat(counts, splits.starts) - np.maximum.reduceat(counts, splits.starts)
        is_large = self._is_large(node)
        possible = (outside >= MIN_CASES) & (np.add.reduceat(1 * is_large, splits.starts) > 1)
        gains = np.add.reduceat(explained * is_large, splits.starts) / splits.penalties
        return np.where(possible & ~self._is_used(node.path), gains, -1)

    def _is_large(self, node: Node, branches: slice = slice(None)) -> Flags:
        """Whether each branch is private: no one case, blanks aside, supplies over a third of its degrees.

        For crisp answers that means three cases.
        """
        columns, least = self.sample.columns, min_group(len(self.sample))
        blanks = sum(np.isnan(columns[condition.name].values[node.cases]) for condition in node.path)
        cells = node.cases, branches
        degrees = (self.branching[cells] * self.is_known[cells]).T * (node.degrees * (blanks == 0))
        # Weakly reached leaves help to interpolate a number. Elsewhere they overfit, so whole cases count.
        whole = degrees.max(axis=1, initial=MIN_DEGREE) if self.splits.has_corners and self.has_number else 1
        return np.asarray(((degrees.sum(axis=1) / whole).round(2) >= least) | (least == 1))

    def _is_used(self, path: tuple[Condition, ...]) -> Flags:
        """Which splits a path has used up. A choice may be split again while two options are left."""
        left = {condition.name: self._options_left(condition.name, path) for condition in path}
        firsts = (branches[0] for branches in self.splits.branches)
        return np.array(
            [c.name in left and (len(left[c.name]) < 2 or c.values[0] not in left[c.name]) for c in firsts]
        )

    def _options_left(self, name: str, path: Sequence[Condition]) -> tuple[str, ...]:
        options = self.sample.columns[name].variable.options
        return tuple(o for o in options if all((o in c.values) != c.negated for c in path if c.name == name))

    def degrees(self, branching: Floats) -> Floats:
        """(leaves, cases): how far each case reaches each leaf, from how far it takes each branch."""
        reached = {self.root: np.ones(len(branching))}
        for node in self.forks:
            degrees = node.joins @ branching[:, self.splits.of(node.split)].T * reached.pop(node)
            reached.update(zip(node.children, degrees, strict=True))
        return np.array([reached[leaf] for leaf in self.leaves])

    def premises(self) -> list[Premise]:
        """Each leaf's path, as one condition for each input, root first."""
        paths = ((leaf.path, {c.name: c for c in leaf.path}.values()) for leaf in self.leaves)
        return [all_of(*(self._merged(condition, path) for condition in lasts)) for path, lasts in paths]

    def _merged(self, last: Condition, path: Sequence[Condition]) -> Condition:
        """One condition in place of all of a path's on a choice."""
        options, left = self.sample.columns[last.name].variable.options, self._options_left(last.name, path)
        if not options:
            return last
        out = tuple(option for option in options if option not in left)
        return Condition(last.name, out, negated=True) if len(out) < len(left) else Condition(last.name, left)

    def _means(self, nodes: Sequence[Node]) -> Iterator[Floats]:
        """Yield each target's averages in these nodes: (outputs, nodes)."""
        for t in self.sample.targets:
            yield np.transpose([t.y[:, n.cases] @ shares(t.weights[n.cases] * n.degrees) for n in nodes])

    def inputs(self) -> list[str]:
        """The inputs that are split on, by their total gain."""
        gains: dict[str, float] = defaultdict(float)
        for node in self.forks:
            gains[self.splits.branches[node.split][0].name] += node.gain
        return sorted(gains, key=lambda name: -gains[name])


def perceptron(degrees: Floats, target: EncodedTarget, rate: float) -> Iterator[Floats]:
    """Yield the weights (outputs, leaves): the leaves' averages, then after each epoch of the delta rule.

    Each weight gains rate × error × its leaf's degree, summed over the cases and divided by the leaf's mass.
    A case's `degrees` (leaves, cases) sum to 1, so any rate below 2 converges. Weights decay to their start.
    """
    weighted, decay = degrees * target.weights, SMOOTHING / len(target.weights)
    # These two sums over the cases are the same in every epoch.
    gram, correlations = weighted @ degrees.T, (target.y - target.mean) @ weighted.T
    masses = weighted.sum(axis=1) + decay
    weights = start = target.mean + (target.y - target.mean) @ shares(weighted.T)
    while True:
        yield weights
        errors = correlations - (weights - target.mean) @ gram
        weights = weights + rate * (errors - decay * (weights - start)) / masses
        weights = weights if target.variable.range else _as_degrees(weights)


def _as_degrees(weights: Floats) -> Floats:
    """Project each leaf's weights onto the simplex, or a single weight onto 0 to 1."""
    if len(weights) == 1:
        return weights.clip(0, 1)
    largest = np.sort(weights, axis=0)[::-1].cumsum(axis=0)
    excess = ((largest - 1) / np.arange(1, len(weights) + 1)[:, None]).max(axis=0)
    return np.asarray(np.maximum(weights - excess, 0))


class TreeSettings(NamedTuple):
    """The hyperparameters of a tree and of its perceptron."""

    sets: int = 3
    shape: str = "trapezoid"
    fuzzifier: str | None = None
    costs: Mapping[str, float] = {}
    forks: int = 4
    epochs: int = EPOCHS
    rate: float = 1.0

    def tree(self, sample: Sample) -> Tree:
        sets = partitions(sample, self.sets, self.shape, self.fuzzifier)
        return Tree(sample, Splits(sample, sets, self.costs)).grow(self.forks)


def by_size(
    settings: TreeSettings, folds: Sequence[Fold], sizes: Iterable[int]
) -> Iterator[Trial[TreeSettings]]:
    """Yield the held-out loss of ever larger trees, penalised for each leaf."""
    trees = [settings._replace(forks=0).tree(fold.train) for fold in folds]
    tests = [tree.splits.degrees(fold.test) for fold, tree in zip(folds, trees, strict=True)]
    for size in sizes:
        losses = []
        for tree, branching, (train, test) in zip(trees, tests, folds, strict=True):
            seen, held_out = tree.grow(size).degrees(tree.branching), tree.degrees(branching)
            layers = (
                islice(perceptron(seen, t, settings.rate), settings.epochs, None) for t in train.targets
            )
            losses.append(test.loss([next(weights) @ held_out for weights in layers]))
        leaves = fmean(len(tree.leaves) for tree in trees)
        yield Trial(settings._replace(forks=size), fmean(losses) + 1e-9, 1 + LEAF_PENALTY * leaves)
        if all(len(tree.forks) < size for tree in trees):
            return


def best_settings(settings: TreeSettings, folds: Sequence[Fold], sets: int | None, run: Run) -> TreeSettings:
    """Choose the size and, unless it is given, the number of sets."""
    counts = [sets] if sets else SET_COUNTS if folds[0].train.numbers else [2]
    best = Trial(settings._replace(sets=sets or settings.sets), np.inf)
    with run.stoppable():
        for done, count in enumerate(counts):
            for trial in while_improving(by_size(settings._replace(sets=count), folds, SIZES), PATIENCE):
                best = trial if trial.score < best.score else best
                loss = folds[0].train.rmse(best.loss)
                run.watch(Progress(_("choosing the sets and the size"), done, len(counts), loss))
            if count >= FEW_SETS and best.settings.sets < count:
                break
    return best.settings


def choose_tree(folds: Sequence[Fold], options: Options, run: Run) -> Fitter:
    given = TreeSettings(
        fuzzifier=options.fuzzifier or "kohonen",
        costs=options.costs,
        epochs=options.epochs or EPOCHS,
        rate=options.rate or 1,
    )
    return partial(_learn, best_settings(given, folds, options.sets, run))


def _learn(settings: TreeSettings, sample: Sample, run: Run) -> Trained:
    tree = settings.tree(sample)
    tree.prune()
    paths, sets = with_joined_sets(tree.premises(), tree.splits.sets)
    degrees = normalised_strengths(paths, sets, sample)

    def knowledge(weights: Sequence[Floats]) -> KnowledgeBase:
        written = [_consequents(table, degrees, t) for table, t in zip(weights, sample.targets, strict=True)]
        rules = [Rule(path, sum(consequents, ())) for path, *consequents in zip(paths, *written, strict=True)]
        return without_unread_sets(draft(sample, sets, rules))

    epochs = zip(*(perceptron(degrees, target, settings.rate) for target in sample.targets), strict=True)
    steps = (
        (sample.rmse(sample.loss([table @ degrees for table in weights])), weights) for weights in epochs
    )
    losses, history = zip(
        *run.follow(_("training the perceptron"), steps, settings.epochs + 1, itemgetter(0)), strict=True
    )
    kb = knowledge(history[-1])
    most = max((sum(s.name == name for s in tree.splits.sets) for name in kb.sets), default=0)
    found = _(
        "A fuzzy tree of {number}, {depth} deep{sizes}; its perceptron trained for {passes}",
        number=counted(len(paths), "path"),
        depth=max(len(leaf.path) for leaf in tree.leaves),
        sizes=_(", over up to {most} sets a number", most=most) if most else "",
        passes=counted(len(history) - 1, "epoch"),
    )
    return Trained(kb, (Section(found),), losses[1:], knowledge(history[0]))


def _consequents(weights: Floats, degrees: Floats, target: EncodedTarget) -> Iterator[tuple[Consequent, ...]]:
    """Yield each leaf's weights, largest first, in the fewest digits that keep the fit and tie no classes."""

    def loss(short: Floats) -> float:
        return np.inf if leaders(short).sum() > leaders(weights).sum() else target.loss(short @ degrees)

    unit = target.scale / 2  # so that a degree has two decimals at least
    for leaf in fewest_digits(partial(rounded, weights, unit), loss, loss(weights)).T:
        order = np.argsort(-leaf, kind="stable")[: np.count_nonzero(leaf) or 1]
        yield tuple(
            Consequent(target.variable.name, target.options[p], formula=((decimal(leaf[p]), None),))
            for p in order
        )
