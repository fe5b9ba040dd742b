import random

import pytest

import xshell
from xshell import engines as backends
from xshell import files
from xshell.cases.guessing import guess_cases
from xshell.cases.matching import read_cases
from xshell.consultation import Consultation
from xshell.evaluation import checks
from xshell.evaluation.score import score
from xshell.findings import Status
from xshell.knowledge.answers import write_answer
from xshell.knowledge.reading import read
from xshell.knowledge.statements import Kind, Neuron

ADVISERS = ["car-start", "house-plant"]
TWINS = ["flying-objects", "objets-volants"]


def random_answer(ask, rng):
    if ask.kind is Kind.ANY_OF:
        return rng.sample(ask.options, 1)
    if ask.kind is Kind.NUMBER:
        return round(rng.uniform(*map(float, ask.range)), 0 if ask.is_whole else 3)
    return rng.choice(ask.options or [True, False])


def consulted(kb, answers):
    consultation = Consultation(kb)
    while consultation.question:
        consultation.answer(answers[consultation.question.name])
    return consultation


@pytest.mark.parametrize("name", files.bundled(".kb"))
def test_saving_changes_neither_text_nor_verdicts(name):
    kb = backends.load(name)
    again = read(kb.text)
    assert (again.text, again.statements) == (kb.text, kb.statements)
    rng = random.Random(0)
    for _ in range(3):
        answers = {ask.name: random_answer(ask, rng) for ask in kb.inputs.values()}
        assert consulted(again, answers).summary() == consulted(kb, answers).summary()


@pytest.mark.parametrize("suffix", [".kb", ".csv"])
def test_every_file_is_credited(suffix):
    credits = (files.BUNDLED / "README.md").read_text(encoding="utf-8")
    assert [path.name for path in files.bundled(suffix).values() if f"`{path.name}`" not in credits] == []


@pytest.mark.parametrize("name", [*TWINS, *ADVISERS])
def test_every_case_of_its_table_is_proved_right(name):
    kb = backends.load(name)
    cases = read_cases(kb, name)
    found = score(kb, cases)
    assert (cases.notices, found.misses, found.accuracy, found.share_proved) == ((), [], 1, 1)
    assert found.mean_questions <= (3 if name in TWINS else len(kb.inputs) / 3)


def test_the_french_twin_has_the_same_weights():
    english, french = (
        [[term.weight for term in neuron.terms] for neuron in backends.load(name).every(Neuron)]
        for name in TWINS
    )
    assert english == french


@pytest.mark.parametrize("name", ADVISERS)
def test_an_adviser_is_complete(name):
    kb = backends.load(name)
    (conclusion,) = kb.conclusions.values()
    (target,) = read_cases(kb, name).targets
    assert checks.check(kb) == []
    assert len(kb.inputs) >= 15 and kb.intermediates
    assert all(kb.words("advice", conclusion.name, option) for option in conclusion.options)
    assert set(map(target.answer, target.values)) == set(conclusion.options)


@pytest.mark.parametrize("name", ADVISERS)
def test_an_adviser_never_ends_in_a_tie(name):
    kb, rng = backends.load(name), random.Random(0)
    for _ in range(20):
        answers = {ask.name: random_answer(ask, rng) for ask in kb.inputs.values()}
        answers |= {"danger": False, "pests": "nothing"}  # either would end it at once
        assert [finding.status for finding in consulted(kb, answers).findings.values()] == [Status.PROVED]


def test_danger_is_ruled_out_before_any_advice_to_start_the_car():
    consultation = Consultation(backends.load("car-start"))
    consultation.answer("rapid-clicks", "sound")
    consultation.answer(True, "terminals")
    assert consultation.question.name == "danger"
    consultation.answer(True)
    assert consultation.findings["fault"].value == "unsafe"


@pytest.mark.parametrize(
    ("name", "rows", "inputs"), [("iris", 150, 4), ("soybean", 683, 35), ("vote", 435, 16)]
)
def test_the_public_tables_are_whole(name, rows, inputs):
    cases = guess_cases(name)
    assert (len(cases), len(cases.inputs), cases.notices) == (rows, inputs, ())


@pytest.mark.parametrize("style", ["--plain", "--expert --lang fr"])
@pytest.mark.parametrize("name", files.bundled(".kb"))
def test_every_explanation_works_midway_and_after_dont_knows(name, style, run):
    kb, rng = xshell.load(name), random.Random(0)
    consultation, lines = Consultation(kb), []
    while ask := consultation.question:
        answer = None if len(consultation.answers) % 3 == 1 else random_answer(ask, rng)
        consultation.answer(answer)
        lines.append(write_answer(consultation.answers[ask.name]))
    asking = [":why", ":how", ":status", ":report"]
    result = run(f"consult {name} {style}", lines[0], *asking, *lines[1:], *asking)
    assert (result.exit_code, result.stderr) == (0, "")
