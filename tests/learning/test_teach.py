"""Correcting one conclusion."""

import random

import pytest

import xshell
from tests.learning.kbann.made import cases_of, some_worlds
from tests.oracle import World, domain, random_base
from xshell.cases.matching import read_cases
from xshell.engines import engine_for
from xshell.findings import Status
from xshell.learning.teach.teach import teach
from xshell.neural.engine import NeuralEngine

FEATHERED_GLIDER = ["+1", "+1", "teach airplane", "yes", "yes", "no"]


def test_any_lesson_holds_in_the_saved_file():
    for seed in range(25):
        kb, rng = random_base(seed), random.Random(seed)
        case, *others = some_worlds(kb, seed, 8)
        name = rng.choice(list(kb.conclusions))
        value = rng.choice(domain(kb.conclusions[name]))
        table = cases_of(kb, others) if seed % 2 else None
        taught = teach(kb, {}, {name: value}, lambda ask, case=case: case.case[ask.name], table)
        assert World(xshell.read(taught.kb.text), case.case).value(name) == value


def test_it_asks_for_more_and_says_which_known_cases_changed(run):
    result = run("consult flying-objects", *FEATHERED_GLIDER, "test flying-objects")
    for words in ["Does it have wings?", "Learned: airplane and NOT bird.", "1 of 32 known cases changed"]:
        assert words in result.stdout
    assert "also fit 1 known case with another conclusion" in result.stdout
    assert "Right: 31 of 32" in result.stdout


def test_undo_takes_a_lesson_back(run, tmp_path):
    run("consult flying-objects", *FEATHERED_GLIDER, "undo", "save same.kb")
    assert (tmp_path / "same.kb").read_text() == xshell.load("flying-objects").text


def test_weights_move_where_that_spoils_no_known_case(run, tmp_path):
    (tmp_path / "my.kb").write_text("ask a\nask b\nconclude y\nneuron y\n+1 a\n+1 b\n-1 bias\n")
    (tmp_path / "known.csv").write_text("a,b,y\nyes,yes,yes\nno,no,no\nno,yes,no\n")
    result = run("consult my.kb --answer a=yes --answer b=no", "teach y --cases known.csv", "test known.csv")
    assert "None of the 3 known cases changed" in result.stdout and "Right: 3 of 3" in result.stdout
    assert "Moved 3 weights" in result.stdout and "Added" not in result.stdout


def test_an_exception_leaves_weights_likely_under_a_dont_know(tmp_path):
    kb = xshell.read("ask a\nask b\nconclude y\nneuron y\n+2 a\n+2 b\n+1 bias\n")
    (tmp_path / "known.csv").write_text("a,b,y\nyes,no,yes\nno,yes,yes\nno,no,no\n")
    known = read_cases(kb, tmp_path / "known.csv")
    taught = teach(kb, {"a": True, "b": True}, {"y": False}, lambda ask: None, known).kb
    assert "y-taught" in taught.text
    before, after = (engine_for(k).assess({"a": False, "b": None}, ["y"]).findings["y"] for k in (kb, taught))
    assert (before.status, before.value) == (after.status, after.value) == (Status.LIKELY, False)
    assert engine_for(taught).assess({"a": True, "b": None}, ["y"]).findings["y"].status is Status.LIKELY


def test_a_later_lesson_keeps_an_earlier_one():
    kb = xshell.read("ask a\nask b\nconclude y\nneuron y\n+1 a\n+1 b")
    lessons = [({"a": a, "b": b}, a != b) for a in (True, False) for b in (True, False)]
    earlier = ()
    for answers, value in lessons:
        kb, earlier, _ = teach(kb, answers, {"y": value}, pytest.fail, lessons=earlier)
    assert [World(kb, answers).value("y") for answers, _ in lessons] == [value for _, value in lessons]


def test_a_taught_case_is_known_until_undone_and_is_never_saved(run, tmp_path):
    (tmp_path / "my.kb").write_text(
        "ask age from 0 to 99\nconclude dose from 0 to 500\nneuron dose\n+2 age\n"
    )
    second = ["restart", "20", "teach dose is 70"]
    result = run("consult my.kb", "61.37", "teach dose is 99", "save", *second)
    assert "1 known case changed" in result.stdout
    assert "61.37" not in (tmp_path / "my.kb").read_text()
    assert "1 known case" not in run("consult my.kb", "61.37", "teach dose is 150", "undo", *second).stdout


def test_a_number_can_be_taught(run, tmp_path):
    (tmp_path / "my.kb").write_text("ask x from 0 to 10\nconclude y from 0 to 100\nneuron y\n+2 x\n")
    run("consult my.kb", "5", "teach y is 30", "save")
    assert float(World(xshell.load("my.kb"), {"x": 5.0}).value("y")) == pytest.approx(30, abs=0.1)


def test_a_taught_number_spares_the_known_cases_where_it_can(run, tmp_path):
    (tmp_path / "my.kb").write_text(
        'ask x from 0 to 10\nask rush\nconclude "net gain" from -50 to 50\nneuron "net gain"\n+2 x\n0 rush'
    )
    (tmp_path / "known.csv").write_text("x,rush,net gain\n1,no,2\n4,no,8\n9,no,18\n")
    for lesson, gain in [('"net gain" is 30', 30), ('"net gain"=-5', -5)]:
        run(
            "consult my.kb --answer x=5 --answer rush=yes",
            f"teach {lesson} --cases known.csv",
            "save --force new.kb",
        )
        new = xshell.load("new.kb")
        assert float(World(new, {"x": 5.0, "rush": True}).value("net gain")) == pytest.approx(gain, abs=0.1)
        assert xshell.test(new, "known.csv").rmse < 0.1


def test_a_taught_number_says_what_it_cost_the_known_cases(run, tmp_path):
    (tmp_path / "my.kb").write_text("ask x from 0 to 10\nconclude y from 0 to 100\nneuron y\n+2 x\n")
    (tmp_path / "known.csv").write_text("x,y\n4,8\n6,12\n")
    result = run("consult my.kb", "5", "teach y is 13 --cases known.csv")
    assert "Their RMSE of y went from 0 to 3" in result.stdout


def test_conclusions_are_parted_by_commas_outside_quotes(run, tmp_path):
    (tmp_path / "my.kb").write_text('ask a\nconclude "cold, wet"\nconclude "to do" one of "stay in", go')
    result = run("consult my.kb --answer a=yes", 'teach "cold, wet", "to do" is "stay in"')
    assert 'Learned: "cold, wet" and to do is stay in.' in result.stdout


def test_the_case_can_be_added_to_a_table_afterwards(run, tmp_path):
    old = "wings;tail;beak;feathers;engine;bird;plane;airplane\r\nno;no;no;no;no;no;no;no\r\n"
    (tmp_path / "seen.csv").write_bytes(old.encode())
    run("consult flying-objects", *FEATHERED_GLIDER, "teach airplane --append seen.csv")
    assert (tmp_path / "seen.csv").read_bytes().decode() == old + "yes;yes;yes;yes;no;no;;yes\r\n"


def test_a_table_that_cannot_take_the_case_stops_the_lesson(run, tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    result = run("consult flying-objects", "+1", "+1", "teach plane --append other.csv")
    assert "no column for" in result.stderr and "Learned" not in result.stdout
    assert (tmp_path / "other.csv").read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize(
    ("kb", "lines", "cause"),
    [
        ("flying-objects", ["teach plaen"], "Did you mean plane?"),
        ("flying-objects", ["teach plane", "perhaps so"], "Nothing was learned"),
        ("xor-5-rules", ["teach y is 1"], "does not apply to a mamdani"),
    ],
)
def test_what_cannot_be_taught_is_refused(run, kb, lines, cause):
    assert cause in run(f"consult {kb}", *lines).stderr


def test_a_case_is_taught_even_if_the_why_not_search_gives_up(monkeypatch):
    def give_up(*_):
        raise xshell.XshellError("The search found no answers.")

    monkeypatch.setattr(NeuralEngine, "route", give_up)
    kb = xshell.read("ask a\nask b\nconclude y\nIF a OR b THEN y")
    taught = teach(kb, {"a": True}, {"y": False}, lambda ask: False).kb
    assert NeuralEngine(taught).assess({"a": True, "b": False}, ["y"]).findings["y"].value is False


def test_an_any_of_answer_is_taught_with_no_known_cases():
    kb = xshell.read("ask pets any of cat, dog\nconclude y\nIF pets has cat THEN y")
    taught = xshell.teach(xshell.Consultation(kb), "y", {"pets": "dog"}).kb
    assert "IF NOT pets has cat AND pets has dog THEN y" in taught.text
