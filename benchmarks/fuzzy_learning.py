"""The fuzzy learners on public tables, beside scikit-learn's tree and anfis-toolbox.

    python benchmarks/fuzzy_learning.py DATA_FOLDER [xor|trajectory|mackey-glass|folds|growth ...]

Every error is that of the written knowledge base, read back and consulted case by case.
"""

import os
import random
import resource
import sys
import time
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import numpy as np
from anfis_toolbox import ANFISRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from xshell import load
from xshell.cases.guessing import guess_cases
from xshell.cases.matching import read_cases
from xshell.evaluation.score import score
from xshell.knowledge.reading import read
from xshell.knowledge.statements import Rule
from xshell.learning.learn import learn
from xshell.learning.options import Options
from xshell.learning.train import train

MODELS = ["fuzzy-tree", "mamdani", "anfis"]


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def learned(cases, **options):
    return read(learn(cases, Options(**options)).kb.text)


def xor(_folder):
    right = {("small", "small", "small"), ("small", "large", "large")}
    right |= {("large", "small", "large"), ("large", "large", "small")}
    for name in ["xor-5-rules", "xor-8-rules"]:
        start = load(name)
        cases = read_cases(start, "xor", graded=True)
        found, worst = 0, 0
        for seed in range(20):
            kb = read(train(start, cases, Options(seed=seed)).kb.text)
            rules = [
                (*(c.values[0] for c in r.premise.parts), r.consequents[0].value) for r in kb.every(Rule)
            ]
            found += sorted(rules) == sorted(right) and kb.sets != start.sets
            worst = max(worst, score(kb, cases).rmse)
        print(f"{name}: the four right rules, sets moved, for {found} seeds of 20; RMSE at most {worst:.2g}")


def trajectory(_folder):
    cases = guess_cases("trajectory")
    for sets in (2, 3):
        first, last = (
            score(learned(cases, model="anfis", sets=sets, method="hybrid", epochs=epochs), cases).rmse
            for epochs in (1, 100)
        )
        print(f"trajectory, {sets**2} rules: RMSE {first:.3g} after 1 hybrid epoch, {last:.3g} after 100")


def matrix(cases):
    """Inputs for a peer: a choice is one-hot, and a blank stays NaN."""
    columns = [
        column.values[:, None] == np.arange(len(column.variable.options))
        if column.variable.options
        else column.values[:, None]
        for column in cases.inputs
    ]
    return np.hstack(columns).astype(float)


def rmse(found, wanted):
    return np.sqrt(np.mean((np.ravel(found) - wanted) ** 2))


def mackey_glass(folder):
    seen, unseen = (guess_cases(folder / f"mackey-glass-{part}.csv") for part in ("train", "test"))
    kb, seconds = timed(lambda: learned(seen, model="anfis", sets=2))
    print(f"Mackey-Glass, xshell: test RMSE {score(kb, unseen).rmse:.5f} in {seconds:.2f} s")
    for label, options in {"its defaults": {}, "2 bells": {"n_mfs": 2, "mf_type": "bell"}}.items():
        peer = ANFISRegressor(random_state=0, **options)
        _, theirs = timed(peer.fit, matrix(seen), seen.targets[0].values)
        error = rmse(peer.predict(matrix(unseen)), unseen.targets[0].values)
        print(
            f"  anfis-toolbox, {label}: {error:.5f} in {theirs:.2f} s, {theirs / seconds:.0f} times as long"
        )


def splits(cases):
    order = list(range(len(cases)))
    random.Random(0).shuffle(order)
    for fold in range(5):
        is_tested = np.isin(np.arange(len(cases)), order[fold::5])
        yield cases.subset(~is_tested), cases.subset(is_tested)


def crisp_tree(cases):
    is_number = cases.targets[0].variable.range is not None
    tree = (DecisionTreeRegressor if is_number else DecisionTreeClassifier)(random_state=0)
    found, wanted = [], []
    for seen, unseen in splits(cases):
        found += list(tree.fit(matrix(seen), seen.targets[0].values).predict(matrix(unseen)))
        wanted += list(unseen.targets[0].values)
    return f"RMSE {rmse(found, wanted):.2f}" if is_number else f"{np.mean(np.equal(found, wanted)):.1%}"


def cross_validated(cases, model):
    bases = [(learned(seen, model=model), unseen) for seen, unseen in splits(cases)]
    scores = [score(kb, unseen) for kb, unseen in bases]
    if errors := [error for s in scores for own in s.errors.values() for error in own]:
        assert len(errors) == len(cases), "some case was left open"
        result = f"RMSE {rmse(errors, 0):.2f}"
    else:
        result = f"{sum(s.right for s in scores) / len(cases):.1%}"
    rules = np.mean([len(kb.every(Rule)) for kb, _ in bases])
    return f"{result:>9}, {sum(s.questions for s in scores) / len(cases):4.1f} questions, {rules:3.0f} rules"


def folds(folder):
    for name in ["iris", "breast-cancer-wisconsin", "heart-cleveland", "auto-mpg"]:
        cases = guess_cases(folder / f"{name}.csv")
        print(f"{name}\n  crisp tree {crisp_tree(cases):>9}")
        for model in MODELS:
            result, seconds = timed(cross_validated, cases, model)
            print(f"  {model:10} {result}, {seconds / 5:.1f} s a fold", flush=True)


def growth(folder):
    """auto-mpg's rows drawn again and again, with a little noise."""
    cases, generator = guess_cases(folder / "auto-mpg.csv"), np.random.default_rng(0)
    for rows in (10_000, 100_000):
        many = cases.subset(generator.integers(len(cases), size=rows))
        for column in (*many.inputs, *many.targets):
            if column.variable.range:
                column.values[:] += generator.normal(0, 0.1 * np.nanstd(column.values), rows)
        times = (f"{model} {timed(learn, many, Options(model=model))[1]:.1f} s" for model in MODELS)
        print(f"{rows:,} rows: {', '.join(times)}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Peak memory {peak:.0f} MB")


PARTS = {part.__name__.replace("_", "-"): part for part in [xor, trajectory, mackey_glass, folds, growth]}

if __name__ == "__main__":
    if not sys.argv[1:] or set(sys.argv[2:]) - set(PARTS):
        sys.exit(__doc__)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
