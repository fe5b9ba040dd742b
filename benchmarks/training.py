"""`train` on its defaults: an expert's rules refined, verdicts recovered from zero, and XOR.

    python benchmarks/training.py FOLDER [MODULE.CONSTANT=VALUE]...

FOLDER holds promoters.kb, promoters.csv, mushroom.kb and mushroom.csv. Every figure comes from consulting
the text that would be saved. A constant of `learning/kbann` can be varied, as in `backpropagation.STEPS=200`.
"""

import ast
import os
import random
import re
import resource
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import numpy as np
from sklearn.neural_network import MLPClassifier

import xshell
from xshell.cases.guessing import guess_cases
from xshell.cases.matching import read_cases
from xshell.knowledge.statements import Rule
from xshell.learning.kbann.random_network import new_network


def trained(kb, cases, **options):
    return xshell.read(xshell.train(kb, cases, **options).text)


def errors(kb, cases):
    return len(cases) - xshell.test(kb, cases).right


def held_out(count, seed):
    order = list(range(count))
    random.Random(seed).shuffle(order)
    return [np.isin(np.arange(count), order[fold::5]) for fold in range(5)]


def promoters(folder):
    kb = xshell.load(folder / "promoters.kb")
    cases = read_cases(kb, folder / "promoters.csv")
    no_rules = xshell.read(
        "\n".join(line for line in kb.text.splitlines() if line.startswith(("ask", "conclude")))
    )
    one_hot = np.hstack([column.values[:, None] == np.arange(4) for column in cases.inputs])
    wanted = cases.targets[0].values

    def mlp(out):
        with warnings.catch_warnings(action="ignore"):
            model = MLPClassifier(random_state=0).fit(one_hot[~out], wanted[~out])
        return np.sum(model.predict(one_hot[out]) != wanted[out])

    ways = {
        "the rules as written": lambda out: errors(kb, cases.subset(out)),
        "train": lambda out: errors(trained(kb, cases.subset(~out)), cases.subset(out)),
        "train, without the rules": lambda out: errors(
            trained(no_rules, cases.subset(~out)), cases.subset(out)
        ),
        "scikit-learn's MLP": mlp,
    }
    print(f"Promoters: errors of {len(cases)} in five folds, for shuffles 0 to 4")
    for name, way in ways.items():
        start = time.process_time()
        counts = [int(sum(map(way, held_out(len(cases), seed)))) for seed in range(5)]
        print(f"  {name:26}{counts}  {(time.process_time() - start) / 25:.2f} s a fold", flush=True)


def flying_objects():
    blank = xshell.read(re.sub(r"(?m)^  [-+][\d.]+", "  0", xshell.load("flying-objects").text))
    cases = read_cases(blank, "flying-objects")
    print(
        f"flying-objects from zero weights: errors of {len(cases)}\n  {'untrained':26}{errors(blank, cases)}"
    )
    for method in ("backprop", "classic", "genetic"):
        print(f"  {method:26}{errors(trained(blank, cases, method=method), cases)}")


def xor(seeds=100):
    cases = guess_cases("xor")
    print(f"XOR with two hidden neurons: seeds of {seeds} that get all four cases right")
    for method, activation in [("untrained", "step"), ("genetic", "step"), ("classic", "sigmoid")]:
        networks = (new_network(cases, [2], activation, seed) for seed in range(seeds))
        found = (
            trained(kb, cases, method=method, seed=s) if method != "untrained" else kb
            for s, kb in enumerate(networks)
        )
        print(f"  {method + ', ' + activation:26}{sum(not errors(kb, cases) for kb in found)}")


def mushroom(folder):
    whole = xshell.load(folder / "mushroom.kb")
    rules = whole.every(Rule)[1:]
    kb = xshell.KnowledgeBase(tuple(s for s in whole.statements if s not in rules))
    cases = read_cases(kb, folder / "mushroom.csv")
    print(f"Mushroom from the first of its four rules, which makes {errors(kb, cases)} errors")
    for times in (1, 10):
        rows, start = cases.subset(np.tile(np.arange(len(cases)), times)), time.process_time()
        found = trained(kb, rows)
        took = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
            2**20 if sys.platform == "darwin" else 2**10
        )
        print(f"  {len(rows):6,} rows: {errors(found, cases)} errors, {took:.1f} s, {peak:.0f} MB")


def many_rules(count=200, wrong=10):
    """Random rules for 10 conclusions over 60 questions, and 500 cases that all but the last few explain."""
    generator = np.random.default_rng(0)
    lines = [f"ask q{n}" for n in range(60)] + [f"conclude c{n}" for n in range(10)]
    for rule in range(count):
        read = (f"{generator.choice(['', 'NOT '])}q{n}" for n in generator.choice(60, 4, replace=False))
        lines.append(f"IF {' AND '.join(read)} THEN c{rule % 10}")
    kb, truth = xshell.read("\n".join(lines)), xshell.read("\n".join(lines[:-wrong]))
    rows = [dict(zip(kb.inputs, row, strict=True)) for row in generator.random((500, 60)) < 0.5]
    for row, decision in zip(rows, xshell.decide(truth, rows), strict=True):
        row |= {name: finding.value for name, finding in decision.findings.items()}
    start = time.process_time()
    found = trained(kb, rows)
    took = time.process_time() - start
    print(f"{count} rules, {wrong} of them wrong: {took:.1f} s; the right ones and no other remain:", end=" ")
    print(found.every(Rule) == truth.every(Rule))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for word in sys.argv[2:]:
        name, constant, value = re.split("[.=]", word, maxsplit=2)
        module = import_module(f"xshell.learning.kbann.{name}")
        if not hasattr(module, constant):
            sys.exit(__doc__)
        setattr(module, constant, ast.literal_eval(value))
    promoters(Path(sys.argv[1]))
    flying_objects()
    xor()
    mushroom(Path(sys.argv[1]))
    many_rules()
