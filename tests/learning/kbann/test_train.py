"""`train` by backpropagation and by evolution."""

import random
import re

import numpy as np
import pytest

import xshell
from tests.learning.kbann.made import cases_of, some_worlds
from tests.oracle import random_base
from xshell.cases.guessing import guess_cases
from xshell.cases.matching import read_cases
from xshell.evaluation.prediction import _final_findings
from xshell.learning.kbann.random_network import new_network
from xshell.learning.options import Options
from xshell.learning.train import train

METHODS = ["backprop", "classic", "genetic"]
EXPERT = """\
# The expert is right about feathers and wrong about tails.
ask wings "Does it have wings?"
ask tail
ask beak
ask feathers
ask engine
conclude bird "It is a bird."
advice bird "Leave it in peace."
IF feathers AND beak THEN avian  # never in doubt
IF avian THEN bird
IF tail AND engine THEN bird
"""


def zeroed(kb):
    return xshell.read(re.sub(r"(?m)^  [-+][\d.]+", "  0", kb.text))


def write_cases(path, kb, truth):
    """Every yes/no case, with the verdict of `truth`."""
    cases = np.indices([2] * len(kb.inputs)).reshape(len(kb.inputs), -1).T
    rows = [[*case, truth(*case)] for case in cases]
    lines = [[*kb.inputs, *kb.conclusions], *(["yes" if cell else "no" for cell in row] for row in rows)]
    path.write_text("".join(",".join(line) + "\n" for line in lines))
    return path


@pytest.mark.parametrize("method", METHODS)
def test_flying_objects_is_recovered_from_zero_weights(method):
    blank = zeroed(xshell.load("flying-objects"))
    assert xshell.test(blank, "flying-objects").right < 16
    assert xshell.test(xshell.train(blank, "flying-objects", method=method), "flying-objects").right == 32


def test_hidden_neurons_learn_from_zero_weights():
    blank = zeroed(new_network(guess_cases("xor"), [3], "step"))
    assert xshell.test(xshell.train(blank, "xor"), "xor").right == 4


def test_the_promoter_rules_are_refined_to_four_errors_or_fewer(shared):
    kb = xshell.load(shared / "data/promoters.kb")
    cases, order = read_cases(kb, shared / "data/promoters.csv"), list(range(106))
    random.Random(0).shuffle(order)
    held_out = [np.isin(np.arange(106), order[fold::5]) for fold in range(5)]
    assert (
        sum(xshell.test(xshell.train(kb, cases.subset(~out)), cases.subset(out)).right for out in held_out)
        >= 102
    )


def test_a_wrong_rule_is_dropped_and_all_else_is_kept(run, tmp_path):
    (tmp_path / "expert.kb").write_text(EXPERT)
    write_cases(
        tmp_path / "seen.csv", xshell.read(EXPERT), lambda wings, tail, beak, feathers, _: beak and feathers
    )
    result = run("train expert.kb seen.csv -o better.kb")
    assert re.search(r"accuracy +81.2% +100.0%", result.stdout)
    assert "dropped (it fired in 8 cases)\n  IF tail AND engine THEN bird" in result.stdout
    assert "Kept 2 rules as written" in result.stdout
    assert (tmp_path / "better.kb").read_text().startswith(EXPERT.replace("IF tail", "# dropped: IF tail"))
    assert (tmp_path / "expert.kb").read_text() == EXPERT


def test_rules_are_strengthened_and_weakened(tmp_path):
    kb = xshell.read("ask a\nask b\nask c\nask d\nask e\nconclude y\nIF a AND b AND c THEN y\nIF d THEN y")
    table = write_cases(tmp_path / "t.csv", kb, lambda a, b, c, d, e: a + b + c >= 2 or (d and e))
    trained = train(kb, read_cases(kb, table))
    fates = {step.lines[0]: step.heading for step in trained.report if step.lines}
    assert "strengthened; it fires in 16 cases (was 4)" in fates["IF a AND b AND c THEN y"]
    assert "weakened" in fates["IF d THEN y"]
    assert xshell.test(trained.kb, table).right == 32


def test_what_is_right_already_is_left_alone():
    kb = xshell.load("car-start")
    trained = train(kb, read_cases(kb, "car-start"), Options(epochs=20))
    assert trained.kb.text == kb.text
    assert "every case is right already" in trained.report[-1].heading


def test_a_rare_class_is_not_learned_away_and_a_weight_favours_it(tmp_path):
    generator = np.random.default_rng(0)
    urgent = np.arange(2000) < 90
    signs = generator.random((2000, 4)) < np.where(urgent[:, None], 0.6, 0.25)
    rows = np.where(np.column_stack([signs, urgent]), "yes", "no")
    (table := tmp_path / "t.csv").write_text("a,b,c,d,urgent\n" + "\n".join(map(",".join, rows)))
    kb = xshell.read("ask a\nask b\nask c\nask d\nconclude urgent")
    plain, weighted = (
        xshell.test(xshell.train(kb, table, weights=weights), table).confusion["urgent"][True, True]
        for weights in ({}, {"urgent": 50})
    )
    assert 30 <= plain < weighted


def test_answers_given_at_once_end_as_the_consultation_does():
    for seed in range(40):
        kb, generator = random_base(seed), np.random.default_rng(seed)
        cases = cases_of(kb, some_worlds(kb, seed, 12))
        for column in cases.inputs:
            column.values[generator.random(len(cases)) < 0.15] = np.nan
        for findings, decision in zip(_final_findings(kb, cases), xshell.decide(kb, cases), strict=True):
            assert all(findings[name].value == found.value for name, found in decision.findings.items())


def test_more_mistakes_for_the_sake_of_a_rare_class_are_explained(run, tmp_path):
    (tmp_path / "my.kb").write_text("ask a\nconclude urgent")
    (tmp_path / "t.csv").write_text("a,urgent\n" + "yes,yes\n" * 8 + "yes,no\n" * 12 + "no,no\n" * 180)
    report = run("train my.kb t.csv -o new.kb").stdout
    assert re.search(r"accuracy +96.0% +94.0%", report) and "a rare class is missed less" in report


def test_a_number_is_fitted(tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "x,y\n" + "".join(f"{x},{3 * x + 200}\n" for x in range(0, 1000, 25))
    )
    kb = xshell.read("ask x from 0 to 1000\nconclude y from 0 to 4000\nneuron y\n+1 x")
    assert xshell.test(xshell.train(kb, table), table).rmse < 10


@pytest.fixture
def uncounted(monkeypatch):
    """Evolution without its slow part, the counting of questions."""
    monkeypatch.setattr("xshell.learning.kbann.genetic.MAX_COUNTED", 0)


def test_evolution_finds_xor_with_step_neurons(uncounted):
    cases = guess_cases("xor")
    evolved = [
        xshell.train(new_network(cases, [2], "step", s), cases, method="genetic", seed=s) for s in range(20)
    ]
    assert sum(xshell.test(xshell.read(kb.text), cases).right == 4 for kb in evolved) >= 19


def test_evolution_finds_xor_with_sigmoid_neurons_too(uncounted):
    cases = guess_cases("xor")
    for seed in range(5):
        evolved = xshell.train(new_network(cases, [2], seed=seed), cases, method="genetic")
        assert xshell.test(evolved, cases).right == 4


def test_evolution_never_returns_a_less_fit_network():
    def fitness(kb, cases):
        score = xshell.test(kb, cases)
        return -len(score.misses), -score.mean_questions

    for seed in range(6):
        kb = random_base(seed)
        cases = cases_of(kb, some_worlds(kb, seed, 8))
        cases.targets[0].values[:3] = cases.targets[0].values[-1]
        evolved = xshell.train(kb, cases, method="genetic", epochs=3, rate=5, seed=seed)
        assert fitness(evolved, cases) >= fitness(kb, cases)


def test_evolution_leaves_alone_the_rules_that_are_right(tmp_path):
    kb = xshell.read(EXPERT)
    table = write_cases(tmp_path / "t.csv", kb, lambda wings, tail, beak, feathers, _: beak and feathers)
    for seed in range(3):
        evolved = xshell.train(kb, table, method="genetic", epochs=30, seed=seed)
        assert xshell.test(evolved, table).right == 32 and "\nIF feathers AND beak THEN avian" in evolved.text


def test_evolution_spares_questions_where_it_can(tmp_path):
    kb = xshell.read("ask a\nask b\nask c\nconclude y\nneuron y\n+1 a\n+1 b\n+1 c")
    (table := tmp_path / "t.csv").write_text(
        "a,b,c,y\nyes,yes,no,yes\nno,no,yes,no\nyes,no,yes,yes\nno,yes,no,no\n"
    )
    before, after = xshell.test(kb, table), xshell.test(xshell.train(kb, table, method="genetic"), table)
    assert (before.right, after.right, after.mean_questions) == (4, 4, 1)
    assert before.mean_questions > 2


@pytest.mark.parametrize("method", METHODS)
def test_ctrl_c_keeps_the_best_weights_so_far(method):
    def watch(progress):
        if progress.done == 30:
            raise KeyboardInterrupt

    blank = zeroed(xshell.load("flying-objects"))
    trained = train(blank, read_cases(blank, "flying-objects"), Options(method=method), watch)
    assert trained.interrupted and len(trained.losses) == 30
    assert xshell.test(trained.kb, "flying-objects").right >= 26


def test_ctrl_c_leaves_the_right_rules_as_written_and_says_what_changed(tmp_path):
    def watch(progress):
        if progress.done == 100:
            raise KeyboardInterrupt

    kb = xshell.read(EXPERT)
    table = write_cases(tmp_path / "t.csv", kb, lambda wings, tail, beak, feathers, _: beak and feathers)
    trained = train(kb, read_cases(kb, table), watch=watch)
    assert trained.interrupted and "\nIF feathers AND beak THEN avian" in trained.kb.text
    assert trained.report[0].lines == ("IF tail AND engine THEN bird",)


@pytest.mark.parametrize("method", METHODS)
def test_one_seed_gives_one_file(method):
    blank = zeroed(xshell.load("flying-objects"))
    first, second = (xshell.train(blank, "flying-objects", method=method, epochs=10, seed=3) for _ in "12")
    assert first.text == second.text != blank.text


def test_cases_that_it_came_from_do_not_count_as_held_out():
    blank = zeroed(xshell.load("flying-objects"))
    cases = read_cases(blank, "flying-objects")
    first = train(blank, cases, Options(epochs=5))
    second = train(first.kb, cases, Options(method="classic", epochs=1))
    assert "held out" in first.report[0].columns and "held out" not in second.report[0].columns
    assert "held-out" not in second.kb.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("flying-objects flying-objects --method hybrid", "does not apply to the neural"),
        ("flying-objects flying-objects --rate 0", "--rate must be above 0"),
        ("flying-objects flying-objects --rate nan", "--rate must be above 0"),
        ("flying-objects flying-objects --weight fish=2", "no class named fish"),
        ("flying-objects unlabelled.csv", "needs a column named bird"),
        ("car-start car-start --method classic", "needs sigmoid or tanh hidden neurons"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_the_cause(run, tmp_path, arguments, cause):
    (tmp_path / "unlabelled.csv").write_text("wings,tail,beak,feathers,engine\nyes,no,yes,no,no\n")
    result = run(f"train {arguments} -o new.kb")
    assert result.exit_code == 1 and cause in result.stderr
    assert not (tmp_path / "new.kb").exists()


@pytest.mark.parametrize("method", ["backprop", "genetic"])
def test_a_base_with_no_free_weight_is_left_alone(method):
    kb = xshell.read("ask a\nask b if s\nconclude y\nIF a THEN s\nIF s THEN y\nELSE IF b THEN y")
    cases = [{"a": True, "b": False, "y": False}, {"a": False, "b": False, "y": True}]
    assert xshell.train(kb, cases, method=method, epochs=2).text == kb.text
