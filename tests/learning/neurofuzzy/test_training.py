"""`train` on fuzzy rules that somebody wrote."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from tests.fuzzy.plain import TIPPER, random_system
from tests.learning.neurofuzzy.tables import random_cases, write_table
from xshell.cases.columns import Column
from xshell.cases.matching import read_cases
from xshell.engines import load
from xshell.errors import XshellError
from xshell.evaluation.score import score
from xshell.knowledge.reading import read
from xshell.knowledge.statements import Rule
from xshell.knowledge.writing import write_statement
from xshell.learning.neurofuzzy.learners import verdicts
from xshell.learning.options import Options
from xshell.learning.train import train

XOR = [
    "IF x1 is small AND x2 is small THEN y is small",
    "IF x1 is small AND x2 is large THEN y is large",
    "IF x1 is large AND x2 is small THEN y is large",
    "IF x1 is large AND x2 is large THEN y is small",
]
LINES = """
model sugeno
ask x from 0 to 10  # metres
conclude y from -50 to 50
set x is near falling (2, 8)
set x is far rising (2, 8)
IF x is near THEN y = 1
IF x is far THEN y = 2
"""


def trained(kb, table, **options):
    cases = read_cases(kb, table, graded=True)
    return train(kb, cases, Options(**options)), cases


def rules(kb):
    return [write_statement(rule).split(" (")[0] for rule in kb.every(Rule)]


def fates(result):
    return [row[0] for step in result.report if step.columns[:1] == ("fate",) for row in step.rows]


def labelled_by(kb, goal, count):
    cases = random_cases(kb, [goal], count)
    return replace(cases, targets=(Column(kb.conclusions[goal], verdicts(kb, cases)[0]),))


@pytest.mark.parametrize("name", ["xor-5-rules", "xor-8-rules"])
def test_xor_trains_down_to_the_four_right_rules(name):
    start = load(name)
    for seed in range(20):
        result, cases = trained(start, "xor", seed=seed)
        kb = read(result.kb.text)
        assert rules(kb) == XOR
        assert all(kb.sets[name] != start.sets[name] for name in ["x1", "x2", "y"])
        assert score(kb, cases).rmse < 0.01


def test_the_history_follows_each_rule_and_a_dropped_one_stays_as_a_comment():
    result, _ = trained(load("xor-5-rules"), "xor")
    assert fates(result) == ["kept", "kept", "dropped", "kept", "kept"]
    assert "# dropped in training: IF x1 is large AND x2 is small THEN y is small" in result.kb.text
    assert len(result.start.every(Rule)) == 5
    assert np.shape(result.rule_weights) == (len(result.losses), 5)
    assert result.rule_weights[0][2] > 0.8 and result.rule_weights[-1][2] == 0


def test_a_rule_that_no_case_touches_is_untested_and_keeps_its_weight(tmp_path):
    table = write_table(tmp_path / "three.csv", x1=[0, 0, 1], x2=[0, 1, 0], y=[0, 1, 1])
    result, _ = trained(load("xor-8-rules"), table)
    assert fates(result) == ["kept", "dropped", "dropped", "kept", "dropped", "kept", "untested", "untested"]
    assert result.kb.text.count("IF x1 is large AND x2 is large THEN y is large (0.5)") == 1


def test_a_wrong_rule_is_pruned_through_a_centroid():
    cases = labelled_by(read(TIPPER), "tip", 150)
    result = train(read(TIPPER + "IF service is poor THEN tip is generous"), cases, Options())
    assert fates(result) == ["kept", "kept", "kept", "dropped"]
    assert score(result.kb, cases).rmse < 0.3


def test_a_right_base_is_left_no_worse():
    kb = read(TIPPER.replace("(1.5, 5)", "(1.51234, 5.0123)").replace("average\n", "average (0.777)\n"))
    cases = labelled_by(kb, "tip", 60)
    assert score(train(kb, cases, Options(epochs=5)).kb, cases).rmse < 1e-8


def test_sugeno_formulas_are_solved_and_comments_stay(tmp_path):
    x = np.linspace(0, 10, 41)
    table = write_table(tmp_path / "line.csv", x=x, y=3 * x - 7)
    constant, cases = trained(read(LINES), table)
    linear, _ = trained(read(LINES), table, order=1)
    assert score(linear.kb, cases).rmse < 1e-6 and score(constant.kb, cases).rmse < 1e-6
    assert "* x" not in constant.kb.text and constant.kb.sets != read(LINES).sets
    assert "IF x is far THEN y = -7 + 3 * x" in linear.kb.text and "# metres" in linear.kb.text


def test_the_command_takes_an_order_and_reports_what_test_finds(run, tmp_path):
    (tmp_path / "my.kb").write_text(LINES)
    write_table(tmp_path / "t.csv", x=[0, 1, 4, 6, "far", 9, 10], y=[0, 2, 15, 30, 40, 41, 50])
    report = run("train my.kb t.csv --order 1 -o new.kb").stdout
    assert "* x" in (tmp_path / "new.kb").read_text()
    after = float(re.search(r"RMSE of y +\S+ +(\S+)", report)[1])
    assert after == pytest.approx(json.loads(run("test new.kb t.csv --json").stdout)["rmse"], rel=0.005)


@pytest.mark.parametrize("seed", range(24))
def test_any_base_trains_to_one_that_loads_and_keeps_its_other_conclusions(seed):
    kb, goal = random_system(seed), "ymtk"[seed % 4]
    if kb.settings["defuzzifier"] in ("bisector", "mom", "som", "lom") and goal in "ym":
        with pytest.raises(XshellError, match="use defuzzifier centroid"):
            train(kb, random_cases(kb, [goal], 30), Options())
        return
    cases = random_cases(kb, [goal], 30)
    new = read(train(kb, cases, Options(epochs=4)).kb.text)
    others = random_cases(kb, [name for name in "mtky" if goal not in kb.upstream([name])], 30)
    np.testing.assert_allclose(verdicts(new, others), verdicts(kb, others), atol=1e-9)
    assert np.isnan(verdicts(new, cases)).sum() <= np.isnan(verdicts(kb, cases)).sum()


def test_ctrl_c_keeps_the_best_so_far():
    def watch(progress):
        if progress.done == 20:
            raise KeyboardInterrupt

    kb = load("xor-8-rules")
    cases = read_cases(kb, "xor", graded=True)
    result = train(kb, cases, Options(), watch)
    assert result.interrupted and len(result.losses) == 19
    assert score(result.kb, cases).rmse < score(kb, cases).rmse / 2


@pytest.mark.parametrize(
    "columns, options, cause",
    [
        ({"x1": [0, 1], "x2": [0, 1]}, {}, "needs a column named y"),
        ({"x1": [0, 1], "y": [0, 1]}, {}, "no value for x2"),
        ({"x1": [0, 1], "x2": [0, 1], "y": [0, 1]}, {"method": "genetic"}, "--method backprop"),
        ({"x1": [0, 1], "x2": [0, 1], "y": [0, 1]}, {"rate": float("nan")}, "--rate"),
    ],
)
def test_refusals_name_the_cause(tmp_path, columns, options, cause):
    with pytest.raises(XshellError, match=cause):
        trained(load("xor-5-rules"), write_table(tmp_path / "t.csv", **columns), **options)
