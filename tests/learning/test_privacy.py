"""From 50 cases up, nothing in a learned file singles out fewer than three. Checked case by case."""

import csv
import operator
from collections import Counter

import numpy as np
import pytest

import xshell
from xshell.cases.guessing import guess_cases
from xshell.fuzzy.membership import membership
from xshell.knowledge.statements import Condition, Frequencies, FuzzySet, Neuron, Rule
from xshell.learning.learn import learn
from xshell.learning.options import MODELS, Options

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
FEW = (1, 2)


def degree(kb, premise, row):
    """How far a conjunction holds by a row's own answers."""
    if not isinstance(premise, Condition):
        return np.prod([degree(kb, part, row) for part in premise.parts])
    if not (cell := row[premise.name]):
        return 0
    if premise.comparison:
        holds = SIGNS[premise.comparison](float(cell), float(premise.threshold))
    elif premise.name in kb.sets:
        curves = [s for s in kb.every(FuzzySet) if s.name == premise.name and s.label in premise.values]
        holds = max(membership(curve, np.array([float(cell)]))[0] for curve in curves)
    else:
        holds = cell in (premise.values or ["yes"])
    return 1 - holds if premise.negated else holds


def count_leaks(kb, rows):
    for table in kb.every(Frequencies):
        yield from (row for row in table.rows if set(row.counts) & set(FEW))
        for name in {row.name for row in table.rows}:
            counted = np.sum([row.counts for row in table.rows if row.name == name], axis=0)
            if set((table.totals - counted)[counted > 0].tolist()) & set(FEW):
                yield f"{name} by subtraction"
        choices = (row for row in table.rows if not kb.inputs[row.name].range)
        yield from (row for row in choices if sum(r[row.name] == row.value for r in rows) in FEW)


def weight_leaks(kb, rows):
    for neuron in kb.every(Neuron):
        read = [
            t.condition for t in neuron.terms if t.weight and t.condition and t.condition.name in kb.inputs
        ]
        for name in {condition.name for condition in read}:
            own, known = [c for c in read if c.name == name], [row for row in rows if row[name]]
            if own[0].comparison:
                above = [sum(degree(kb, c, row) for row in known) for c in own if c.comparison]
                sizes = [*above, *(len(known) - count for count in above)]
            elif kb.inputs[name].range:
                sizes = [len(known) - max(Counter(row[name] for row in known).values())]
            else:  # the groups of cases that these weights tell apart
                sizes = Counter(tuple(degree(kb, c, row) for c in own) for row in known).values()
            if set(sizes) & set(FEW):
                yield neuron.name, name
        if (
            neuron.name.startswith("pattern")
            and sum(all(degree(kb, c, r) for c in read) for r in rows) in FEW
        ):
            yield neuron


def rule_leaks(kb, rows):
    for rule in kb.every(Rule):
        if sum(degree(kb, rule.premise, row) > 0.01 for row in rows) in FEW:
            yield rule


def number_leaks(kb, rows):
    """The table's extreme values, which have many digits, show nowhere."""
    for name in (name for name, variable in kb.variables.items() if variable.range and name in rows[0]):
        values = sorted(float(row[name]) for row in rows if row[name])
        shown = [
            *kb.variables[name].range,
            *(p for s in kb.every(FuzzySet) if s.name == name for p in s.parameters),
        ]
        shown += [row.value for table in kb.every(Frequencies) for row in table.rows if row.name == name]
        rare = {value for value in (*values[:2], *values[-2:]) if values.count(value) in FEW}
        yield from ((name, number) for number in shown if float(number) in rare)


def leaks(kb, path, checks=(count_leaks, weight_leaks, rule_leaks, number_leaks)):
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [leak for check in checks for leak in check(xshell.read(kb.text), rows)]


def clinic(table, seed, columns=("job", "twin", "salary", "age")):
    """The first case is the only mayor, the only twin and by far the best paid, and is ill."""
    generator, count = np.random.default_rng(seed), 90
    job = generator.choice(["driver", "clerk", "nurse", ""], count, p=[0.4, 0.3, 0.25, 0.05]).astype(object)
    salary, age = generator.normal(40_000, 8_000, count).round(2), generator.uniform(20, 70, count).round(3)
    ill = ((job == "driver") | (age > 60)) != (generator.random(count) < 0.05)
    job[0], salary[0], age[0], ill[0] = "mayor", 912_345.67, 30.001, True
    every = {"job": job, "twin": np.arange(count) == 0, "salary": salary, "age": age}
    return table(**{name: every[name] for name in columns}, ill=ill)


@pytest.mark.parametrize("columns", [("job", "twin", "salary", "age"), ("job", "twin")])
@pytest.mark.parametrize("model", MODELS)
def test_no_model_singles_a_case_out(table, model, columns):
    path = clinic(table, len(columns), columns)
    kb = xshell.learn(path, model=model)
    assert leaks(kb, path) == []
    assert xshell.test(kb, path).accuracy > 0.7


@pytest.mark.parametrize("options", [{"brevity": 0}, {"hidden": (3,)}, {"method": "classic", "epochs": 20}])
def test_no_option_singles_a_case_out(table, options):
    path = clinic(table, 0)
    assert leaks(xshell.learn(path, **options), path) == []


@pytest.mark.parametrize("classes", [["flu", "cold"], ["flu", "flu"]])
@pytest.mark.parametrize("model", MODELS)
def test_a_class_of_two_cases_does_not_describe_them(table, model, classes):
    a, b, c = np.random.default_rng(0).random((3, 60)) < 0.5
    age = np.linspace(20, 70, 60).round(1)
    for rare in (np.flatnonzero(a & b & c)[:2], np.flatnonzero(a & ~b & ~c)[-2:]):
        illness = np.where(a, *classes).astype(object)
        illness[rare] = "rabies"
        path = table(a=a, b=b, c=c, age=age, illness=illness)
        kb = learn(guess_cases(path), Options(model=model, is_scored=False)).kb
        rules = kb.every(Rule)
        read = [term.condition for neuron in kb.every(Neuron) for term in neuron.terms if term.condition]
        assert {condition.name for condition in read} <= {"a"}
        said = [s for rule in rules for s in rule.consequents if s.value == "rabies"]
        assert all(s.formula and all(abs(factor) < 0.01 for factor, _ in s.formula) for s in said)


ASKS = "ask job one of driver, clerk, nurse, mayor\nask twin\nask age from 0 to 100\nconclude ill\n"


def test_train_recruits_no_rare_answer(table):
    path = clinic(table, 0, ("job", "twin", "age"))
    kb = xshell.train(xshell.read(ASKS), path)
    assert kb.every(Neuron) and leaks(kb, path) == []


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ("neuron ill\n  -5 job is mayor\n  +0.1 job is clerk\n  -5 bias", "-5 job is mayor"),
        (
            "model mamdani\nIF job is driver THEN ill\nIF job is mayor THEN NOT ill",
            "\nIF job is mayor THEN NOT ill\n",
        ),
        ("model sugeno\nIF NOT twin THEN ill = 0.9\nIF twin THEN ill = 0.2", "IF twin THEN ill = 0.2\n"),
    ],
)
def test_train_leaves_what_was_written_of_one_case_alone(table, rules, kept):
    start = xshell.read(ASKS + rules)
    trained = xshell.train(start, clinic(table, 0, ("job", "twin", "age")))
    assert trained.text != start.text and kept in trained.text


def test_the_checker_finds_each_kind_of_leak(table):
    kb = xshell.read(
        "ask job one of driver, clerk, nurse, mayor\nask salary from 0 to 912345.67\nconclude ill\n"
        "neuron ill\n  +1 job is mayor\nIF salary > 900000 THEN rich\nfrequencies ill (50 no, 40 yes)\n"
        "  50 39 job is driver"
    )
    path = clinic(table, 0)
    assert all(leaks(kb, path, [check]) for check in (count_leaks, weight_leaks, rule_leaks, number_leaks))
