"""What large knowledge bases use: sparse blocks, runs of cells, winner units and merged chains."""

import random

import pytest

from tests.neural import test_proofs
from tests.neural.test_proofs import seeds
from tests.oracle import random_answers, random_base
from xshell import Consultation, Status, XshellError
from xshell.knowledge.reading import read
from xshell.neural import bounds, compile, input_space
from xshell.neural.engine import NeuralEngine


def assessments(kb, seed):
    engine, rng = NeuralEngine(kb), random.Random(seed)
    found = (engine.assess(random_answers(kb, rng), list(kb.conclusions)) for _ in range(5))
    return [(a.question, [(f.status, f.value, f.balances[:1]) for f in a.findings.values()]) for a in found]


@seeds(30)
def test_sparse_and_dense_blocks_agree(seed, monkeypatch):
    kb = random_base(seed, graded=False, bare=False)
    dense = assessments(kb, seed)
    monkeypatch.setattr(bounds, "MAX_ZEROS_PER_WEIGHT", -(10**9) if seed % 3 else 10**9)
    monkeypatch.setattr(input_space, "MAX_SHORT", 1 + seed % 2)
    assert assessments(kb, seed) == dense


@seeds(30)
def test_the_forms_for_large_bases_give_no_false_proof_and_miss_none(seed, monkeypatch):
    monkeypatch.setattr(bounds, "MAX_ZEROS_PER_WEIGHT", -(10**9))
    monkeypatch.setattr(input_space, "MAX_SHORT", 1)
    monkeypatch.setattr(compile, "MAX_PAIRWISE", 1)
    monkeypatch.setattr(compile, "MAX_UNMERGED_DEPTH", 0)
    test_proofs.test_no_false_proof(seed)
    test_proofs.test_no_missed_proof(seed, {"bare": False})


@seeds(10)
def test_a_merged_chain_computes_what_its_links_do(seed):
    rng = random.Random(seed)
    forms = {
        "IF {h} AND {x} THEN {to}": lambda h, x: h and x,
        "IF {h} OR {x} THEN {to}": lambda h, x: h or x,
        "IF {h} THEN {to}\nIF NOT {x} THEN {to}": lambda h, x: h or not x,
        "IF NOT {h} AND {x} THEN {to}": lambda h, x: not h and x,
        "IF {h} THEN {to}": lambda h, x: h,
    }
    links = rng.choices(list(forms), k=50)
    rules = [form.format(h=f"h{i}", x=f"x{i}", to=f"h{i + 1}") for i, form in enumerate(links)]
    engine = NeuralEngine(
        read("\n".join(["ask h0", *(f"ask x{i}" for i in range(50)), "conclude h50", *rules]))
    )
    assert len(engine.network("h50").layers) < 100
    for _ in range(20):
        answers = {"h0": (value := rng.random() < 0.5)}
        for i, form in enumerate(links):
            answers[f"x{i}"] = ("AND" in form or "NOT" in form) == (rng.random() < 0.97)  # mostly passes h on
            value = forms[form](value, answers[f"x{i}"])
        finding = engine.assess(answers, ["h50"]).findings["h50"]
        assert (finding.status, finding.value) == (Status.PROVED, value)


def test_a_long_lookup_that_another_reads_takes_few_weights():
    lines = ["ask code one of " + ", ".join(f"v{i}" for i in range(300)), "conclude y"]
    lines += [f"IF code is v{i} THEN kind is k{i}" for i in range(300)]
    engine = NeuralEngine(read("\n".join(lines + [f"IF kind is k{i} THEN y" for i in range(0, 300, 2)])))
    assert sum(len(unit.sum) for unit in engine.network("y").compiled.units) < 3000
    assert engine.assess({}, ["y"]).question == "code"
    assert [engine.assess({"code": f"v{i}"}, ["y"]).findings["y"].value for i in (76, 77)] == [True, False]


@seeds(3)
def test_the_questions_named_ahead_are_those_that_are_asked(seed):
    rng = random.Random(seed)
    terms = [f"{rng.uniform(-1, 1):.3f} x{i}" for i in range(80)]
    kb = read("\n".join([*(f"ask x{i}" for i in range(80)), "conclude y", "neuron y", *terms]))
    (_, ahead), consultation = NeuralEngine(kb).assess_ahead({}, ["y"]), Consultation(kb)
    assert len(ahead) > 10
    for name in ahead:
        assert consultation.question.name == name
        consultation.answer(not terms[int(name[1:])].startswith("-"))  # the quickest way to a proof


def test_too_many_weights_are_refused(monkeypatch):
    monkeypatch.setattr(compile, "MAX_WEIGHTS", 3)
    with pytest.raises(XshellError, match="more than 3 weights"):
        NeuralEngine(read("ask a\nask b\nask c\nconclude y\nIF a AND b AND c THEN y")).assess({}, ["y"])


@pytest.mark.parametrize("reader", ["IF n > {i} THEN y", "IF h{i} THEN y\nneuron h{i}\n1 n"])
def test_a_sum_that_would_be_repeated_past_the_limit_is_refused_before_it_is_copied(reader, monkeypatch):
    lines = [*(f"ask x{i}" for i in range(2001)), "conclude n from -9 to 9", "conclude y", "neuron n"]
    lines += [*(f"1 x{i}" for i in range(2001)), *(reader.format(i=i) for i in range(1000))]
    monkeypatch.delattr(compile.Compiled, "number")  # through which every copy is made
    with pytest.raises(XshellError, match="more than 4,000,000 weights"):
        NeuralEngine(read("\n".join(lines))).assess({}, ["y"])


def test_a_choice_too_large_to_compare_in_pairs_is_still_read(monkeypatch):
    monkeypatch.setattr(compile, "MAX_WEIGHTS", 400)  # in pairs it would take 760
    neurons = (f"neuron k is o{i}\n{i} a\n{-i * i / 10} bias" for i in range(20))
    rules = (f"IF k is o{i} THEN {'' if i == 5 else 'NOT '}y" for i in range(20))
    engine = NeuralEngine(read("\n".join(["ask a", "conclude y", *neurons, *rules])))
    findings = [engine.assess({"a": a}, ["y"]).findings["y"] for a in (True, False)]
    assert [(f.status, f.value) for f in findings] == [(Status.PROVED, True), (Status.PROVED, False)]
