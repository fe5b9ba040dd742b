import itertools
import random
import subprocess
import sys

import numpy as np
import pytest

from xshell.consultation import Consultation, GradedAnswer
from xshell.engines import engine_for, load
from xshell.findings import Status
from xshell.knowledge.reading import read

GRADES = [-0.9, -0.6, -0.2, 0.3, 0.5, 0.8]
NAMES = "abcde"


def graded(kb, answers, goal):
    return engine_for(kb, "fuzzy").assess(answers, [goal]).findings[goal]


def terms(rng, conditions, signs=(1, -1)):
    chosen = rng.sample(conditions, rng.randint(2, min(5, len(conditions))))
    weights = [f"{rng.choice(signs) * rng.randint(1, 9) / 10} {condition}" for condition in chosen]
    return "\n".join([*weights, f"{rng.randint(-5, 5) / 10} bias"])


def random_network(seed, signs=(1, -1)):
    """With `signs` (1,), every yes/no input helps `t`."""
    rng, is_mixed = random.Random(seed), -1 in signs
    lines = [
        "ask a",
        "ask b",
        "ask c",
        "ask d if a" if is_mixed else "ask d",
        "ask e",
        "ask colour one of p, q, r",
    ]
    lines += ["ask x from 0 to 10", "conclude t", "conclude k one of u, v, w", "conclude o one of u, v, w"]
    lines += ["conclude n from 0 to 5", "OTHERWISE o is w"]
    conditions = [*NAMES, "colour is p", "colour is not q", "x > 4", "x <= 7"]
    for name in ("h", "i"):
        lines.append(
            f"neuron {name} {rng.choice(['', 'tanh', 'sigmoid'])}\n{terms(rng, [*conditions, 'x'], signs)}"
        )
        conditions.append(name)

    def rule(consequent):
        first, second, third = (
            ("NOT " if is_mixed and rng.random() < 0.3 else "") + c for c in rng.sample(conditions, 3)
        )
        strength = rng.choice([1, 0.5, 0.5 * signs[-1]])
        return f"IF {first} AND ({second} OR {third}) THEN {consequent} ({strength})"

    lines += [rule("r") for _ in range(3)] + [rule(f"o is {rng.choice('uvw')}") for _ in range(4)]
    lines += [f"neuron n {rng.choice(['', 'sigmoid'])}\n{terms(rng, conditions, signs)}"]
    conditions += ["r", "n > 1", *["o is u"] * is_mixed]
    lines += [f"neuron {name}\n{terms(rng, conditions, signs)}" for name in ("t", "k is u", "k is v")]
    return read("\n".join(lines))


def random_answers(rng, choices):
    return {name: rng.choice(choices) for name in NAMES} | {
        "colour": rng.choice("pqr"),
        "x": rng.choice([1.0, 4.0, 7.0, 9.0]),
    }


def test_flying_objects_gives_the_neural_verdicts_for_all_crisp_cases():
    kb = load("flying-objects")
    neural, fuzzy, goals = engine_for(kb), engine_for(kb, "fuzzy"), list(kb.conclusions)
    for values in itertools.product([True, False], repeat=5):
        answers = dict(zip(kb.inputs, values, strict=True))
        verdicts, degrees = (engine.assess(answers, goals).findings for engine in (neural, fuzzy))
        assert [degrees[goal].value for goal in goals] == [float(verdicts[goal].value) for goal in goals]


def test_the_degree_of_bird_never_falls_as_feathers_rise():
    kb, rng = load("flying-objects"), random.Random(0)
    engine, sweep = engine_for(kb, "fuzzy"), [False, *(step / 5 or None for step in range(-4, 5)), True]
    for _ in range(25):
        others = {name: rng.choice([True, False, None, *GRADES]) for name in kb.inputs}
        degrees = [engine.assess(others | {"feathers": x}, ["bird"]).findings["bird"].value for x in sweep]
        assert degrees == sorted(degrees)


@pytest.mark.parametrize("seed", range(25))
def test_a_neurons_degree_is_max_min_over_the_rules_that_prove_it(seed):
    rng = random.Random(seed)
    weights, bias = {name: rng.choice([-1, 1]) * rng.randint(1, 9) for name in NAMES}, rng.randint(-6, 6)
    lines = [*(f"ask {name}" for name in NAMES), "conclude t", "neuron t", f"{bias / 10} bias"]
    kb = read("\n".join(lines + [f"{weight / 10} {name}" for name, weight in weights.items()]))
    answers = {name: rng.choice(GRADES) for name in NAMES}
    helpful = {name: (np.sign(weights[name]) * answers[name] + 1) / 2 for name in NAMES}
    subsets = (some for size in range(6) for some in itertools.combinations(NAMES, size))
    proving = [
        s for s in subsets if bias + sum(abs(w) if n in s else -abs(w) for n, w in weights.items()) > 0
    ]
    expected = max((min((helpful[name] for name in some), default=1) for some in proving), default=0)
    assert graded(kb, answers, "t").value == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(12))
def test_nearly_crisp_answers_give_the_neural_verdicts(seed):
    kb, rng = random_network(seed), random.Random(seed)
    neural, fuzzy, goals = engine_for(kb), engine_for(kb, "fuzzy"), list(kb.conclusions)
    for _ in range(4):
        crisp = random_answers(rng, [True, False])
        near = crisp | {name: 1 - 1e-7 if crisp[name] else 1e-7 - 1 for name in NAMES}
        expected = {goal: f.value for goal, f in neural.assess(crisp, goals).findings.items()}
        for answers in (crisp, near):
            found = fuzzy.assess(answers, goals).findings
            assert found["n"].value == pytest.approx(expected["n"], abs=1e-5)
            if abs(expected["n"] - 1) > 1e-5:  # else `n > 1` hangs on the last digits
                assert found["t"].value == pytest.approx(float(expected["t"]), abs=1e-5)
                for goal in ("k", "o"):
                    degrees = {option: float(option == expected[goal]) for option in "uvw"}
                    assert found[goal].degrees == pytest.approx(degrees, abs=1e-5)
            assert all(fuzzy.explain(answers, f) and fuzzy.because(answers, f) for f in found.values())


@pytest.mark.parametrize("seed", range(15))
def test_the_degree_is_monotone_in_a_helpful_input(seed):
    engine, rng = engine_for(random_network(seed, signs=(1,)), "fuzzy"), random.Random(seed)
    answers, name = random_answers(rng, [True, False, *GRADES]), rng.choice(NAMES)
    degrees = [engine.assess(answers | {name: x}, ["t"]).findings["t"].value for x in [False, *GRADES, True]]
    assert degrees == sorted(degrees)


@pytest.mark.parametrize("seed", range(15))
def test_what_was_not_asked_or_not_known_keeps_the_degree_in_its_range(seed):
    kb, rng = random_network(seed), random.Random(seed)
    whole = random_answers(rng, [True, False, *GRADES]) | {rng.choice(NAMES): None}
    consultation = Consultation(kb, "fuzzy", ["t"])
    while question := consultation.question:
        consultation.answer(whole[question.name])
    known = {name: answer for name, answer in consultation.answers.items() if answer is not None}
    finding = consultation.findings["t"]
    low, high = finding.range or ((0, 1) if finding.value is None else (finding.value, finding.value))
    for _ in range(8):
        value = (
            consultation.engine.assess(random_answers(rng, [True, False, *GRADES]) | known, ["t"])
            .findings["t"]
            .value
        )
        assert low - 1e-9 <= value <= high + 1e-9


def test_it_stops_when_no_question_can_change_a_degree():
    consultation = Consultation(load("flying-objects"), "fuzzy", ["bird"])
    consultation.answer("probably")
    consultation.answer("probably")
    assert (consultation.question is None) == (consultation.findings["bird"].range is None)
    consultation.answer("yes", "wings")
    consultation.answer("yes", "engine")
    assert consultation.question is None
    assert "tail" not in consultation.answers
    assert consultation.findings["bird"].value == 0.8
    assert consultation.because("bird") == "IF feathers AND beak THEN bird"


def test_written_rules_use_the_product_and_probabilistic_or():
    kb = read("ask a\nask b\nask c\nconclude t\nIF a AND b THEN t\nIF c THEN t")
    assert graded(kb, {"a": 0.6, "b": 0.2, "c": -0.5}, "t").value == pytest.approx(0.48 + 0.25 - 0.48 * 0.25)


def test_a_stronger_rule_against_lowers_the_degree_and_a_weaker_does_not():
    text = "ask a\nask b\nconclude t\nIF a THEN t (0.8)\nIF b THEN NOT t ({})"
    assert graded(read(text.format(0.9)), {"a": 0.6, "b": -0.5}, "t").value == pytest.approx(0.8 * 0.75)
    assert graded(read(text.format(0.5)), {"a": 0.6, "b": -0.5}, "t").value == pytest.approx(0.8)


@pytest.mark.parametrize("seed", range(10))
def test_an_options_degree_is_the_probability_that_its_rules_win(seed):
    rng = random.Random(seed)
    votes = {name: (rng.choice("uvw"), rng.choice([1, 1, 2, -1])) for name in NAMES}
    rules = [f"IF {name} THEN o is {option} ({strength})" for name, (option, strength) in votes.items()]
    kb = read("\n".join([*(f"ask {name}" for name in NAMES), "conclude o one of u, v, w", *rules]))
    answers, expected = {name: rng.choice(GRADES[2:4]) for name in NAMES}, dict.fromkeys("uvw", 0.0)
    for signs in itertools.product([1, -1], repeat=len(NAMES)):
        fired = [votes[name] for name, sign in zip(NAMES, signs, strict=True) if sign > 0]
        sums = sorted((sum(strength for own, strength in fired if own == o), o) for o in "uvw")
        if sums[-1][0] > sums[-2][0]:
            expected[sums[-1][1]] += np.prod((1 + np.multiply(signs, [*answers.values()])) / 2)
    assert graded(kb, answers, "o").degrees == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_options_compared_one_at_a_time_get_the_same_degrees(seed, monkeypatch):
    kb, answers = random_network(seed), random_answers(random.Random(seed), [None, *GRADES])
    together = graded(kb, answers, "k")
    monkeypatch.setattr("xshell.graded.degrees.MAX_BLOCK_CELLS", 1)
    assert graded(kb, answers, "k") == together


def test_a_rule_that_could_still_fire_is_not_ruled_out():
    finding = graded(
        read("ask a\nask b\nconclude urgent\nIF a AND b THEN urgent"), {"a": 0.6, "b": None}, "urgent"
    )
    assert (finding.status, finding.value, finding.range) == (Status.OPEN, None, (0, 0.8))
    assert finding.note == "cannot rule out urgent; b would settle it"


def test_how_weighs_an_option_against_its_rival_and_names_the_rule():
    kb = read("ask a\nask b\nconclude k one of p, q\nneuron k is q\n2 a\n-1 b")
    consultation = Consultation(kb, "fuzzy")
    consultation.answer("hardly")
    _, lead, rule = consultation.how("k")
    assert lead.heading.startswith("k is p to degree 0.90, against q")
    assert [row[:3] for row in lead.rows] == [("NOT a", "2", "0.90"), ("b", "1", "unknown")]
    assert rule.lines == ("IF NOT a THEN k is p",)


def test_why_not_reaches_the_conclusion():
    consultation = Consultation(read("ask a\nask b\nconclude t\nIF a AND b THEN t"), "fuzzy")
    consultation.answer(0.2)
    consultation.answer(0.3)
    route = consultation.why_not("t")
    assert len(route.changes) == 1
    assert consultation.supposing(route.changes).findings["t"].value > 0.5


def test_the_neural_backend_never_rounds_a_grade():
    with pytest.raises(GradedAnswer):
        Consultation(load("flying-objects")).answer("probably")


def test_a_sum_of_decimals_is_compared_as_on_paper():
    kb = read(
        "ask g\nask m from 0 to 1\nconclude s from 0 to 2\nconclude y\n"
        "neuron s\n1 m\n0.2 bias\nIF s <= 0.3 AND g THEN y"
    )
    assert graded(kb, {"m": 0.1, "g": 0.8}, "y").value == 0.9


def test_graded_answers_load_no_fuzzy_system():
    code = "import sys, xshell.graded.engine; sys.exit('xshell.fuzzy.system' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_neuron_reads_several_options_of_rules_at_their_total_degree():
    kb = read(
        "ask a\nask b\nconclude o one of u, v, w, z\nconclude t\nOTHERWISE o is w\nIF a THEN o is u (3)\n"
        "IF b THEN o is v (2)\nIF NOT b THEN o is z\nneuron t\n1 o is one of (u, v)"
    )
    assert graded(kb, {"a": 0.2, "b": 0.4}, "t").value == pytest.approx(0.6 + 0.4 * 0.7)


def test_a_large_weight_on_a_tiny_number_is_not_taken_for_rounding():
    kb = read("ask a\nask x from 0 to 1e-14\nconclude t\nneuron t\n1e14 x\n1 a")
    assert graded(kb, {"a": 0.6, "x": 5e-15}, "t").value == 0.8


def test_weights_that_cancel_on_paper_give_zero():
    kb = read(
        "ask a\nask g\nconclude s from -1 to 1\nconclude y\n"
        "neuron s\n0.1 bias\n0.2 a\n-0.6 g\nIF s > 0 THEN y"
    )
    assert [graded(kb, {"a": True, "g": 0.5}, goal).value for goal in "sy"] == [0, 0]


def test_a_range_allows_for_a_proof_that_one_of_two_options_leads():
    kb = read(
        "ask g\nask u\nconclude h one of p, q, r\nconclude t\n"
        "neuron h is p\n1 g\nneuron h is q\n-1 g\nneuron h is r\n-2 u\nIF h is one of (p, q) THEN t"
    )
    assert graded(kb, {"g": 0.5, "u": True}, "t").value == 1
    assert graded(kb, {"g": 0.5, "u": None}, "t").range == (0, 1)


def test_a_required_rule_that_could_raise_a_degree_is_asked_about_and_in_its_range():
    kb = read("ask a\nask b\nconclude t\nneuron t\n1 a\nREQUIRE IF b THEN t")
    assert engine_for(kb, "fuzzy").assess({"a": 0.3}, ["t"]).question == "b"
    finding = graded(kb, {"a": 0.3, "b": None}, "t")
    assert (finding.value, finding.range, finding.needs) == (0.65, (0.65, 1), ("b",))


def test_a_required_rule_that_could_exclude_a_rival_is_in_the_range_of_a_choice():
    neurons = "neuron y is p\n2 a\nneuron y is q\n1 b\nneuron y is r\n-5 bias"
    kb = read(f"ask a\nask b\nask z\nconclude y one of p, q, r\n{neurons}\nREQUIRE IF z THEN y is not q")
    unsure, *sure = (graded(kb, {"a": 0.4, "b": 0.9, "z": z}, "y") for z in (None, False, True))
    assert (unsure.value, unsure.needs) == ("p", ("z",))
    assert unsure.range == tuple(finding.degrees["p"] for finding in sure) == (0.7, 1)


def test_how_shows_a_line_of_a_score_that_can_never_hold():
    kb = read(
        "ask a\nask m from 0 to 9\nlet d = 2 * m\nconclude s from 0 to 9\nscore s\n1 a\n1 d > 3 AND d < 1"
    )
    engine, answers = engine_for(kb), {"a": True, "m": 2.0}
    assert engine.explain(answers, engine.assess(answers, ["s"]).findings["s"])


def test_a_proof_through_a_required_rule_has_degree_one_whatever_the_grades():
    kb = read("ask a\nconclude t\nIF NOT a THEN t\nREQUIRE IF a THEN t")
    assert [graded(kb, {"a": grade}, "t").value for grade in (-0.2, 0.2)] == [1, 1]
