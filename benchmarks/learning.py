"""`learn` on its defaults beside scikit-learn on its own: accuracy, questions, rules and speed.

    python benchmarks/learning.py FOLDER [PART]... [FIELD=VALUE]...

FOLDER holds the UCI tables as CSV, each with its target last. The parts are ten, puzzles, numbers, made,
rare, rules, epoch and scale. xshell is judged by consulting the saved file, and an open verdict is wrong.
FIELD=VALUE varies the learner's `Tuning`, as in `stages=9`.
"""

import ast
import csv
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import numpy as np
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import xshell
from xshell.cases.guessing import guess_cases
from xshell.evaluation.score import Score
from xshell.knowledge.statements import Rule
from xshell.learning.learn import learn
from xshell.learning.sparse.mlp import Batch, cross_entropy, loss_and_gradient, random_layers
from xshell.learning.sparse.pruning_path import GroupLasso, Groups, Penalty
from xshell.learning.sparse.tuning import TUNING

TEN = [
    *["mushroom", "zoo", "vote", "soybean", "promoters", "tic-tac-toe"],
    *["breast-cancer-wisconsin", "dermatology", "car", "heart-cleveland"],
]
EPOCHS, BATCH = 40, 200
Split = tuple[list[int], list[int]]  # the rows to learn from, and those to test


class Table(NamedTuple):
    name: str
    header: list[str]
    rows: list[list[str]]
    splits: list[Split]
    is_number: bool = False


def folds(count: int) -> list[Split]:
    order = list(range(count))
    random.Random(0).shuffle(order)
    return [(sorted(set(order) - set(order[fold::5])), order[fold::5]) for fold in range(5)]


def read(folder: Path, name: str, is_number: bool = False) -> Table:
    with (folder / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return Table(name, header, rows, folds(len(rows)), is_number)


def monks(folder: Path, number: int) -> Table:
    seen, unseen = (read(folder, f"monks-{number}-{part}") for part in ("train", "test"))
    places = list(range(len(seen.rows) + len(unseen.rows)))
    split = places[: len(seen.rows)], places[len(seen.rows) :]
    return Table(f"monks-{number}", seen.header, seen.rows + unseen.rows, [split])


def from_arrays(name: str, inputs: np.ndarray, target: np.ndarray, is_number: bool = False) -> Table:
    labels = [f"{value:.6g}" if is_number else f"c{value:d}" for value in target.tolist()]
    rows = [[*(f"{x:.6g}" for x in row), label] for row, label in zip(inputs.tolist(), labels, strict=True)]
    header = [*(f"x{place}" for place in range(inputs.shape[1])), "y"]
    return Table(name, header, rows, folds(len(rows)), is_number)


def made() -> Iterator[Table]:
    """Numbers with a known truth, and columns of noise beside them."""
    generator = np.random.default_rng(0)
    x, noise = generator.normal(size=(2000, 12)).round(2), generator.normal(size=2000)
    risk = x[:, 0] + x[:, 1] * 0.8 + (x[:, 2] > 1) + noise * 0.8
    yield from_arrays("90 rare in 2,000", x, risk >= np.sort(risk)[-90])
    yield from_arrays("product's sign", x[:800], (x[:, 0] * x[:, 1] + noise * 0.1 > 0)[:800])
    yield from_arrays("ring", x[:800], (np.square(x[:, :3]).sum(axis=1) + noise * 0.3 > 2.4)[:800])
    boxes = np.where(x[:, 0] > 0.3, x[:, 1] > -0.5, 2 * ((x[:, 2] > 0) & (x[:, 3] < 0.7)))
    yield from_arrays("boxes", x[:1000], np.where(noise > 1.7, 0, boxes)[:1000])
    yield from_arrays("skewed", np.exp(2 * x[:600]), (x[:, :3].sum(axis=1) + noise * 0.5 > 0)[:600])
    clusters = datasets.make_classification(1000, 30, n_informative=6, n_classes=3, random_state=0)
    yield from_arrays("clusters", *clusters)
    yield from_arrays("friedman", *datasets.make_friedman1(600, noise=1, random_state=0), is_number=True)


def encoded(table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the peers: numbers standardised and all else one-hot, each feature's column, and the target."""
    *columns, target = map(np.array, zip(*table.rows, strict=True))
    parts = []
    for cells in columns:
        try:
            numbers = np.array([float(cell or "nan") for cell in cells])
            numbers = (numbers - np.nanmean(numbers)) / (np.nanstd(numbers) or 1)
            parts.append(np.nan_to_num(numbers)[:, None])
        except ValueError:
            parts.append(cells[:, None] == np.unique(cells))
    owners = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    return np.hstack(parts).astype(float), owners, target.astype(float) if table.is_number else target


def write(path: Path, table: Table, places: list[int]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([table.header, *(table.rows[place] for place in places)])
    return path


def timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def pooled(table: Table, said: list) -> float:
    """Accuracy in percent, or RMSE."""
    wanted = [table.rows[place][-1] for _, unseen in table.splits for place in unseen]
    if table.is_number:
        return float(np.sqrt(np.mean(np.square(np.array(said, float) - np.array(wanted, float)))))
    return 100 * float(np.mean(np.array(said) == np.array(wanted)))


def scores(table: Table, scratch: Path) -> Iterator[Score]:
    for seen, unseen in table.splits:
        xshell.save(xshell.learn(write(scratch / "seen.csv", table, seen)), scratch / "a.kb", force=True)
        yield xshell.test(xshell.load(scratch / "a.kb"), write(scratch / "new.csv", table, unseen))


def consulted(table: Table, scratch: Path) -> tuple[float, float]:
    """xshell's accuracy or RMSE, and its mean questions."""
    each = list(scores(table, scratch))
    cases = sum(score.cases for score in each)
    questions = sum(score.questions for score in each) / cases
    if table.is_number:
        return (sum(score.rmse**2 * score.cases for score in each) / cases) ** 0.5, questions
    return 100 * sum(score.right for score in each) / cases, questions


def peers(table: Table) -> tuple[float, float, float, float]:
    """The forest's and the tree's accuracy or RMSE, the tree's questions, and the MLP's seconds."""
    features, owners, target = encoded(table)
    kinds = (
        (RandomForestRegressor, DecisionTreeRegressor, MLPRegressor)
        if table.is_number
        else (RandomForestClassifier, DecisionTreeClassifier, MLPClassifier)
    )
    by_forest, by_tree, questions = [], [], []
    for seen, unseen in table.splits:
        forest, tree = (kind(random_state=0).fit(features[seen], target[seen]) for kind in kinds[:2])
        by_forest.extend(forest.predict(features[unseen]))
        by_tree.extend(tree.predict(features[unseen]))
        for path in tree.decision_path(features[unseen]):
            questions.append(len(set(owners[tree.tree_.feature[np.sort(path.indices)[:-1]]])))
    seconds = sum(timed(kinds[2](random_state=0).fit, features[s], target[s]) for s, _ in folds(len(target)))
    return pooled(table, by_forest), pooled(table, by_tree), float(np.mean(questions)), seconds


def show(name: str, figures: list[float]) -> None:
    print(f"{name:24}{''.join(f'{figure:8.2f}' for figure in figures)}", flush=True)


def compare(tables: Iterator[Table], scratch: Path, with_mean: bool = False) -> None:
    print(f"{'':24}{'xshell':>8}{'forest':>8}{'tree':>8}{'Q':>8}{'tree Q':>8}{'learn s':>8}{'MLP s':>8}")
    lines = []

    for table in tables:
        (own, asked), (forest, tree, tree_asked, mlp) = consulted(table, scratch), peers(table)
        whole = write(scratch / "whole.csv", table, list(range(len(table.rows))))
        lines.append(
            [own, forest, tree, asked, tree_asked, timed(lambda path: learn(guess_cases(path)), whole), mlp]
        )
        show(table.name + " (RMSE)" * table.is_number, lines[-1])
    if with_mean:
        show("mean", np.mean(lines, axis=0).tolist())


def ten(folder: Path, scratch: Path) -> None:
    compare((read(folder, name) for name in TEN), scratch, with_mean=True)


def puzzles(folder: Path, scratch: Path) -> None:
    compare((monks(folder, number) for number in (1, 2, 3)), scratch)


def numbers(folder: Path, scratch: Path) -> None:
    tables = [read(folder, "auto-mpg", is_number=True), read(folder, "iris")]
    for name in ("wine", "breast_cancer", "digits", "diabetes"):
        arrays = getattr(datasets, f"load_{name}")(return_X_y=True)
        tables.append(from_arrays(name.replace("_", " "), *arrays, is_number=name == "diabetes"))
    compare(iter(tables), scratch)


def rare(folder: Path, scratch: Path) -> None:
    table = next(made())
    features, _, target = encoded(table)
    counts = np.zeros((2, 2), int)
    for (seen, unseen), score in zip(table.splits, scores(table, scratch), strict=True):
        said = (
            RandomForestClassifier(random_state=0).fit(features[seen], target[seen]).predict(features[unseen])
        )
        counts[0] += [score.confusion["y"][truth, "c1"] for truth in ("c1", "c0")]
        counts[1] += [np.sum((said == "c1") & (target[unseen] == truth)) for truth in ("c1", "c0")]
    for name, (caught, alarms) in zip(("xshell", "forest"), counts, strict=True):
        print(f"{table.name}: {name} catches {caught}, with {alarms} false alarms")


def rules(folder: Path, scratch: Path) -> None:
    table = folder / "mushroom.csv"
    found = xshell.rules(xshell.learn(table), cases=table)
    poisonous = [rule for rule in found.every(Rule) if rule.consequents[0].value == "poisonous"]
    score = xshell.test(found, table)
    print(f"mushroom: {len(poisonous)} rules for poisonous, {score.cases - score.right} errors")


def descend(
    features: np.ndarray, owners: np.ndarray, target: np.ndarray, hidden: tuple, networks: int
) -> None:
    labels = np.unique(target)
    wanted = (labels[len(labels) == 2 :, None] == target).astype(np.float32)
    cases = Batch(features, wanted, np.full((networks, len(target)), 1 / len(target), np.float32))
    generator = np.random.default_rng(0)
    layers = random_layers(networks, [len(owners), *hidden, len(wanted)], generator)
    groups = [
        Groups(own, np.ones((networks, len(own)), np.float32)) for own in [owners, *map(np.arange, hidden)]
    ]
    descent, parts = GroupLasso(layers, groups), cases.split(BATCH, generator)
    for _ in range(EPOCHS * -(-len(target) // BATCH)):
        descent.step(
            loss_and_gradient(layers, next(parts), cross_entropy)[1], 0.01, Penalty(1e-5, 1e-6, 1e-5)
        )


def epoch(folder: Path, scratch: Path) -> None:
    """Adam, tanh units, cross-entropy and single precision on both sides. `learn` trains six at a time."""
    print(f"{'an epoch, in ms':24}{'alone':>8}{'of six':>8}{'MLP':>8}")
    for name, hidden in [("mushroom", (16,)), ("mushroom", (100,)), ("soybean", (16,)), ("car", (8, 4))]:
        features, owners, labels = encoded(read(folder, name))
        features, target = features.astype(np.float32), np.unique(labels, return_inverse=True)[1]
        peer = MLPClassifier(hidden, "tanh", batch_size=BATCH, max_iter=EPOCHS, n_iter_no_change=EPOCHS)
        own = [timed(descend, features, owners, target, hidden, count) / count for count in (1, 6)]
        show(f"{name} {hidden}", [1000 * t / EPOCHS for t in (*own, timed(peer.fit, features, target))])


def scale(folder: Path, scratch: Path) -> None:
    """The whole command. The longer table's rows are crossed within each class, so that they differ."""
    table, generator = read(folder, "mushroom"), random.Random(0)
    kin = {row[-1]: [other for other in table.rows if other[-1] == row[-1]] for row in table.rows[:2]}
    crossed = [[*generator.choice(kin[row[-1]])[:3], *row[3:]] for row in table.rows * 10]
    for rows in (table.rows, crossed):
        path = write(scratch / "long.csv", table._replace(rows=rows), list(range(len(rows))))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "xshell", "learn", path, "-o", scratch / "a.kb", "--force"]
        subprocess.run(command, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"learn on {len(rows):,} rows: {seconds:.1f} s, {after.ru_maxrss / 1024:.0f} MB")


PARTS = {
    "ten": ten,
    "puzzles": puzzles,
    "numbers": numbers,
    "made": lambda folder, scratch: compare(made(), scratch),
    "rare": rare,
    "rules": rules,
    "epoch": epoch,
    "scale": scale,
}

if __name__ == "__main__":
    parts = [word for word in sys.argv[2:] if "=" not in word]
    varied = dict(word.split("=", 1) for word in sys.argv[2:] if "=" in word)
    if len(sys.argv) < 2 or not set(parts) <= set(PARTS) or not set(varied) <= set(vars(TUNING)):
        sys.exit(__doc__)
    vars(TUNING).update({field: ast.literal_eval(value) for field, value in varied.items()})
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or PARTS:
            PARTS[part](Path(sys.argv[1]), Path(scratch))
