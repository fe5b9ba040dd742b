"""Chances and stand-in questions, against brute force and against worlds whose probabilities are known."""

import math
from itertools import product

import numpy as np
import pytest

import xshell
from xshell.cases.columns import Cases, Column
from xshell.chances.mixture import mixtures
from xshell.engines import engine_for, verdict_engine
from xshell.errors import KnowledgeError
from xshell.findings import Status
from xshell.knowledge.answers import Bound, Selection
from xshell.knowledge.editing import retract, tell
from xshell.knowledge.statements import Ask, Conclude
from xshell.learning import chances as training
from xshell.learning.learn import learn
from xshell.learning.options import Options
from xshell.learning.targets import Target
from xshell.neural.activations import softmax

WRITTEN = """
ask fever
ask colour one of red, green, blue
ask age from 0 to 100
ask signs any of cough, rash
conclude ill
neuron ill
  +2 fever
  +1 colour is red
"""
BLOCK = """
chances ill (30 no, 20 no, 40 yes) calibration (1, 1, 4){misses}  # fingerprint {fingerprint}
   1  3 20  NOT fever
  24 14  1  fever
  20 11  5  colour is red
   5 11 14  colour is green
  13 11 19  colour is blue
   2 20 12  age <= 40
  20  3 12  age > 40
  30 25  9  age > 70
   1  2 16  NOT signs has rash
  25 18  2  signs has rash
"""
ANSWERS = {
    "fever": [False, True],
    "colour": ["red", "green", "blue"],
    "age": [10.0, 50.0, 80.0],
    "signs": [Selection(), Selection(["rash"])],
}


def written(more="", misses=""):
    return xshell.read(
        WRITTEN + more + BLOCK.format(misses=misses, fingerprint=xshell.read(WRITTEN).fingerprint("ill"))
    )


def joint(answers):
    """P(answers, class), by enumerating every complete case of the block above."""
    rows = iter([math.exp(-int(word) / 10) for word in line.split()[:3]] for line in BLOCK.splitlines()[2:])
    tables = {name: np.array([next(rows) for _ in options]) for name, options in ANSWERS.items()}
    total = np.zeros(3)
    for case in product(*ANSWERS.values()):
        case = dict(zip(ANSWERS, case, strict=True))
        if all(answer is None or case[name] == answer for name, answer in answers.items()):
            total += math.prod(t[ANSWERS[n].index(case[n])] / t.sum(axis=0) for n, t in tables.items())
    total *= np.array([30, 20, 40]) / 90
    return np.array([total[0] + total[1], total[2]])


def partial_answers():
    return [
        dict(zip(ANSWERS, case, strict=True)) for case in product(*([*a, None] for a in ANSWERS.values()))
    ]


def consult(kb, case):
    consultation = xshell.Consultation(kb)
    while consultation.question:
        consultation.answer(case.get(consultation.question.name))
    return consultation


def cases_of(target, **inputs):
    def column(kind, name, values):
        values = np.asarray(values)
        if values.dtype == bool:
            return Column(kind(name), 2.0 * values - 1)
        if values.dtype == float:
            return Column(kind(name, range=(training.decimal(-9), training.decimal(9))), values.round(2))
        options, places = np.unique(values, return_inverse=True)
        return Column(kind(name, options=tuple(options.tolist())), places.astype(float))

    columns = tuple(column(Ask, name, values) for name, values in inputs.items())
    return Cases(columns, (column(Conclude, "y", target),), np.arange(len(target)) + 2)


def world(count, seed):
    """`lab` is right 19 times in 20, `glance` echoes it, `hunch` echoes `glance`, and `coin` is noise."""
    draws = np.random.default_rng(seed).random((5, count))
    y = draws[0] < 0.5
    lab = y ^ (draws[1] < 0.05)
    glance = lab ^ (draws[2] < 0.1)
    return cases_of(y, lab=lab, glance=glance, hunch=glance ^ (draws[3] < 0.1), coin=draws[4] < 0.5)


@pytest.fixture(scope="module")
def learned():
    return learn(world(1500, 0), Options(hidden=())).kb


def test_chances_and_gains_match_enumeration():
    mixture = mixtures(written())["ill"]
    for answers in partial_answers():
        belief, now = mixture.belief(answers), joint(answers)
        assert belief @ mixture.members == pytest.approx(now / now.sum())
        for name in (name for name in ANSWERS if answers[name] is None):
            after = [joint({**answers, name: answer}) for answer in ANSWERS[name]]
            purity = sum(own @ own / own.sum() for own in after) / now.sum()
            assert mixture.gains(belief)[name] == pytest.approx(
                purity - now @ now / now.sum() ** 2, abs=1e-12
            )


@pytest.mark.parametrize(
    "more", ["", "REQUIRE IF age > 60 THEN NOT ill\n", "REQUIRE IF signs has cough THEN ill\n"]
)
def test_proofs_and_required_rules_are_untouched(more):
    kb = written(more)
    engine, plain = engine_for(kb), verdict_engine(kb)
    for answers in partial_answers():
        own, other = (e.assess(answers, ["ill"]).findings["ill"] for e in (engine, plain))
        assert sum(own.chances.values()) == pytest.approx(1) and min(own.chances.values()) > 0
        assert (own.status is Status.PROVED) == (other.status is Status.PROVED)
        if other.status is Status.PROVED or other.pending:
            assert own.value == other.value
        if "age" in more and answers["age"] is None:
            assert own.value is not True
        assert not own.overruled or ("required" in own.overruled and more)


def test_a_dear_miss_moves_the_likely_verdict_and_says_so():
    answers = {"fever": None, "colour": "green", "age": None, "signs": None}
    even, dear = (consult(written(misses=m), answers).findings["ill"] for m in ("", " misses (9 yes)"))
    assert (even.value, dear.value) == (False, True) and dear.chance < 0.5
    assert not even.overruled and "cost" in dear.overruled


def test_a_bound_counts_only_within_one_bin_and_absurd_numbers_count_as_the_ends():
    mixture = mixtures(written())["ill"]
    for given, like in [(Bound(">", 75), 80.0), (Bound(">", 50), None), (1e99, 80.0), (-1e99, 10.0)]:
        assert mixture.belief({"age": given}) == pytest.approx(mixture.belief({"age": like}))


def test_whole_columns_give_the_chances_of_single_rows(learned):
    cases, generator = world(40, 1), np.random.default_rng(0)
    for column in cases.inputs:
        column.values[generator.random(40) < 0.5] = np.nan
    rows = [engine_for(learned).assess(cases.answers(row), ["y"]).findings["y"] for row in range(40)]
    proved = np.array([int(f.value) if f.status is Status.PROVED else -1 for f in rows])
    chances, verdicts = mixtures(learned)["y"].predict(cases.inputs, proved)
    assert chances[:, 1] == pytest.approx([f.chances["yes"] for f in rows], abs=1e-5)
    assert verdicts.tolist() == [-1 if f.value is None else f.value for f in rows]


def test_a_stand_in_is_asked_only_after_a_dont_know_and_only_while_it_is_worth_it(learned):
    assert learned.stand_ins("y") == {"glance", "hunch"}
    proved = consult(learned, {"lab": True})
    assert list(proved.answers) == ["lab"] and proved.findings["y"].chance == pytest.approx(0.95, abs=0.03)
    likely = consult(learned, {"glance": False, "hunch": False})
    finding = likely.findings["y"]
    assert list(likely.answers) == ["lab", "glance"]
    assert (finding.status, finding.value, finding.stand_ins) == (Status.LIKELY, False, ("glance",))
    assert finding.chance == pytest.approx(0.95 * 0.9 + 0.05 * 0.1, abs=0.04)
    assert likely.how("y")[0].rows[0][:3] == ("glance", "no", "lab")
    assert consult(learned, {"hunch": True}).findings["y"].chance == pytest.approx(0.788, abs=0.05)
    blank = consult(learned, {}).findings["y"]
    assert blank.status is Status.OPEN and blank.chances["yes"] == pytest.approx(0.5, abs=0.05)


def test_a_table_is_decided_as_its_rows_are_consulted(learned):
    cases = world(60, 2)
    cases.inputs[0].values[::2] = cases.inputs[1].values[::3] = np.nan
    for row, outcome in enumerate(engine_for(learned).decide_all(cases, ["y"], True)):
        alone = consult(learned, cases.answers(row))
        assert (outcome.answers, outcome.findings) == (alone.answers, alone.findings)


def test_a_dear_or_guarded_stand_in_is_passed_over(learned):
    for edit in ("cost glance 1000", "ask glance if hunch"):
        asked = consult(tell(learned, edit)[0], {"glance": True, "hunch": False}).answers
        assert list(asked) == ["lab", "hunch"]


def test_an_edit_of_the_weights_drops_the_chances_and_others_keep_them(learned):
    assert xshell.read(learned.text).chances == learned.chances and "format 2" in learned.text
    for edit in ('ask lab "Positive?"', "REQUIRE IF hunch THEN y"):
        assert xshell.read(tell(learned, edit)[0].text).chances == learned.chances
    assert retract(learned, "hunch").stand_ins("y") == {"glance"}
    edited = tell(learned, "neuron y\n-1 lab")[0]
    assert not consult(edited, {"lab": True}).findings["y"].chances and "\nchances" not in edited.text


@pytest.mark.parametrize("model", ["fuzzy-tree", "mamdani", "anfis"])
def test_fuzzy_models_have_chances_that_agree_with_their_verdicts(model):
    x, noise = np.random.default_rng(0).normal(size=(2, 120))
    kb = learn(cases_of(x + noise / 2 > 0, x=x), Options(model=model, epochs=None)).kb
    findings = [consult(kb, {"x": x}).findings["y"] for x in (-2.0, -0.1, 0.1, 2.0)]
    assert findings[0].chances["no"] > 0.85 and findings[-1].chances["yes"] > 0.85
    assert all(finding.chance > 0.5 for finding in findings)


@pytest.mark.parametrize(
    "labels", ["ab" * 2, "ab" * 30 + "c", "a" * 49 + "b", [f"c{n // 2}" for n in range(60)]]
)
def test_chances_are_finite_however_small_the_classes(labels):
    x = np.unique(list(labels), return_inverse=True)[1] / 4
    kb = learn(cases_of(list(labels), x=x), Options(hidden=())).kb
    for case in ({}, {"x": 1e90}, {"x": 0.0}):
        chances = consult(xshell.read(kb.text), case).findings["y"].chances
        assert chances.keys() == set(labels) and min(chances.values()) > 0
        assert sum(chances.values()) == pytest.approx(1)


def test_nothing_rests_on_one_or_two_cases():
    """Which class holds the two odd answers must leave no mark, and nor must a class of two."""

    def block(odd):
        y = np.array(["a", "b"] * 24 + ["c"] * 2)
        sign = np.where(y == "a", "p", "q")
        sign[[1, 3, 5, 7]] = "r"
        sign[odd], sign[-2:] = "r", "z"
        kb = xshell.read("ask sign one of p, q, r, z\nconclude y one of a, b, c\nneuron y is a\n+1 sign is p")
        cases = cases_of(y, sign=sign)
        [chances] = training.learn_chances(kb, cases, cases.targets, Options(costs={"sign": 1}))
        return chances

    chances = block([0, 2])
    assert {value for _, value in chances.profiles} == {"a", "b"}
    assert [row.condition.values[0] for row in chances.rows] == ["p", "q", "r"]
    own = [place for place, (_, value) in enumerate(chances.profiles) if value == "a"]
    assert all(chances.rows[2].surprisals[place] > 35 for place in own)  # 2 of 24 would give 25


def test_the_gradient_matches_central_differences():
    generator = np.random.default_rng(0)
    x = generator.normal(size=90)
    cases = cases_of(x + generator.normal(size=90) > 0, x=x, c=generator.choice(list("pqr"), 90))
    target = Target(cases.targets[0])
    network = training.Network([training._binned(c, target, set(), 3) for c in cases.inputs], target, 3, 0)
    answers = network.hidden(network.answers).astype(float)
    parameters = [generator.normal(size=(*s, len(network.classes))) for s in ([len(network.owners)], [])]

    def loss():
        joints = np.exp(answers @ np.log(network.likelihoods(parameters[0]))) * softmax(parameters[1])
        own, every = (joints * (target.classes[:, None] == network.classes)).sum(axis=1), joints.sum(axis=1)
        return -np.mean(np.log(own / every) + training.TUNING.generative * np.log(every))

    for array, gradient in zip(
        parameters, network.gradients(*parameters, answers, target.classes), strict=True
    ):
        for place in np.ndindex(array.shape):
            losses = []
            for step in (1e-5, -2e-5, 1e-5):
                array[place] += step
                losses.append(loss())
            assert gradient[place] == pytest.approx((losses[0] - losses[1]) / 2e-5, abs=1e-7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(1, 1, 4)", "(1, 1)", "three numbers"),
        ("30 no", "0 no", "above zero"),
        ("40 yes", "40 maybe", "maybe"),
        ("24 14  1  fever", "24 14  1  ill", "not asked"),
        ("24 14  1  fever", "24 14  fever", "whole number"),
        ("age > 70", "age between 1 and 2", "constant"),
        ("age > 70", "age", "age"),
    ],
)
def test_a_damaged_statement_is_refused(old, new, message):
    with pytest.raises(KnowledgeError, match=message):
        xshell.read(written().text.replace(old, new))
