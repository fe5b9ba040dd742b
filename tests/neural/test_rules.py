"""Minimal rules against brute force."""

import random
from itertools import product

import pytest

import xshell
from tests.neural.test_proofs import seeds
from tests.oracle import World, agreeing, random_answers, random_base, worlds
from xshell import Consultation, Status
from xshell.cases.matching import read_cases
from xshell.evaluation.rule_extraction import agreement, extract, extract_rules, rule_base
from xshell.knowledge.answers import Bound
from xshell.knowledge.statements import conditions
from xshell.knowledge.writing import write_premise, write_statement
from xshell.neural.explanation import Explainer


def unguarded(kb):
    """A rule's conditions speak of answers, whether or not their questions apply."""
    return xshell.read("\n".join(line.partition(" if ")[0] for line in kb.text.splitlines()))


def assert_sound_and_minimal(kb, cases, rule):
    plain, [consequent] = unguarded(kb), rule.consequents
    wanted = consequent.value or not consequent.negated

    def is_sound(parts):
        meeting = (w for w in cases if all(World(plain, w.case).holds(part) for part in parts))
        return all(world.value(consequent.name) == wanted for world in meeting)

    parts = list(conditions(rule.premise))
    assert is_sound(parts)
    assert not any(is_sound(parts[:dropped] + parts[dropped + 1 :]) for dropped in range(len(parts)))


@seeds(60)
def test_the_reason_for_a_proof_is_sound_and_minimal(seed):
    kb, rng = random_base(seed, bare=False, graded=False), random.Random(seed)
    cases, consultation = worlds(kb), Consultation(kb)
    for _ in range(3):
        supposed = consultation.supposing(random_answers(kb, rng))
        for finding in supposed.findings.values():
            rule = Explainer(supposed.engine).minimal_rule(supposed.answers, finding)
            assert (rule is not None) == (finding.status is Status.PROVED)
            if rule:
                assert_sound_and_minimal(kb, cases, rule)
                assert all(
                    World(unguarded(kb), w.case).holds(rule.premise)
                    for w in agreeing(cases, supposed.answers)
                )


@seeds(50)
def test_listed_rules_are_sound_minimal_and_as_a_file_mean_the_same(seed):
    kb = random_base(seed, inputs=4, bare=False, graded=False)
    cases, extraction = worlds(kb), extract(kb, "y0")
    for rule in extraction.rules[:12]:
        assert_sound_and_minimal(kb, cases, rule)
    rules = xshell.read(rule_base(kb, [extraction]).text)
    assert (extraction.is_complete, extraction.is_cut) == (True, False)
    assert all(World(rules, world.case).value("y0") == world.value("y0") for world in cases)


@seeds(50)
def test_rules_through_graded_units_and_bare_numbers_are_sound(seed):
    kb = random_base(seed, inputs=4)
    rules = rule_base(kb, [extraction := extract(kb, "y0", limit=20)])
    for world in worlds(kb):
        fired = World(rules, world.case).fired("y0")
        assert all(world.value("y0") == (consequent.value or True) for consequent, _ in fired)
        assert not extraction.is_complete or World(rules, world.case).value("y0") == world.value("y0")
    assert extraction.is_cut != extraction.is_complete


@seeds(20)
def test_the_rules_of_graded_units_on_a_few_inputs_are_all_found(seed):
    rng = random.Random(seed)

    def neuron(head, names):
        return f"neuron {head}\n" + "".join(f"{rng.uniform(-2, 2):.3f} {name}\n" for name in [*names, "bias"])

    asks = "".join(f"ask {name}\n" for name in "abcd")
    hidden = neuron("g tanh", "abcd") + neuron("h sigmoid", "abcd")
    kb = xshell.read(f"{asks}conclude y\n{hidden}{neuron('y', 'gh')}")
    cases, found = worlds(kb), extract_rules(kb)
    assert not found.extractions[0].is_cut
    for rule in found.extractions[0].rules:
        assert_sound_and_minimal(kb, cases, rule)
    assert all(World(found.kb, world.case).value("y") == world.value("y") for world in cases)


def one_layer(rng):
    conditions = ["a", "NOT b", "k is p", "k is one of (q, r)", "m > 1", "m <= 3", "m >= 2", "bias"]
    heads = rng.choice([["y"], ["y is p", "y is q", "y is r"]])
    lines = ["ask a", "ask b", "ask k one of p, q, r", "ask m from 0 to 4"]
    lines.append("conclude y one of p, q, r" if heads[1:] else "conclude y")
    for head in heads:
        lines += [f"neuron {head}", *(f"{rng.randint(-3, 3) / 10} {c}" for c in rng.sample(conditions, 6))]
    return xshell.read("\n".join(lines))


@seeds(25)
def test_the_reason_in_one_layer_is_sound_and_minimal(seed):
    rng = random.Random(seed)
    kb = one_layer(rng)
    cases, consultation = worlds(kb), Consultation(kb)
    decided = [world for world in cases if world.value("y") is not None]
    for world in rng.sample(decided, 4):
        finding = consultation.supposing(world.case).findings["y"]
        rule = Explainer(consultation.engine).minimal_rule(world.case, finding)
        assert world.holds(rule.premise)
        assert_sound_and_minimal(kb, cases, rule)


@pytest.mark.parametrize("last", ["conclude y\nneuron y", "conclude y\nIF h THEN y\nneuron h"])
def test_a_reason_states_the_end_of_a_range_though_a_threshold_lies_beyond_it(last):
    kb = xshell.read(f"ask x from 0 to 4\n{last}\n-1 x\n-50 x > 9\n-45 bias")  # TRUE below 5
    assert Consultation(kb).supposing({"x": 1.0}).because("y") == "IF x <= 9 AND x <= 4 THEN y"


def test_a_reason_keeps_the_heaviest_of_many_inputs():
    kb = wide_neuron(300)
    weights = [1 + number / 100 for number in range(300)]
    kept = next(count for count in range(300) if sum(weights[::-1][:count]) > sum(weights) / 2)
    reason = Consultation(kb).supposing(dict.fromkeys(kb.inputs, True)).because("y")
    assert reason == f"IF {' AND '.join(f'x{299 - number}' for number in range(kept))} THEN y"


def test_why_not_changes_the_heaviest_of_many_inputs():
    kb = wide_neuron(120)
    consultation = Consultation(kb).supposing(dict.fromkeys(kb.inputs, False))
    route = consultation.why_not("y")
    assert not route.is_fewest
    assert route.changes == dict.fromkeys(list(kb.inputs)[-len(route.changes) :], True)
    assert consultation.supposing(route.changes).findings["y"].value is True
    assert (
        consultation.supposing(route.changes | {list(kb.inputs)[-len(route.changes)]: False})
        .findings["y"]
        .value
        is False
    )


def test_a_reason_spans_all_the_neighbouring_bands_that_prove_it():
    bands = "".join(f"IF x >= {n} AND x < {n + 1} THEN y\n" for n in range(300) if n not in (20, 250))
    kb = xshell.read(f"ask x from 0 to 300\nconclude y\n{bands}")
    assert Consultation(kb).supposing({"x": 100.5}).because("y") == "IF x >= 21 AND x < 250 THEN y"


@seeds(4)
def test_the_rules_of_many_bands_are_the_widest_intervals(seed):
    rng = random.Random(seed)
    always, with_a = (set(rng.sample(range(100), 40)) for _ in range(2))
    lines = [f"IF x >= {n} AND x < {n + 1} THEN y" for n in always]
    lines += [f"IF a AND x >= {n} AND x < {n + 1} THEN y" for n in with_a]
    kb = xshell.read("\n".join(["ask a", "ask x from -1 to 101", "conclude y", *lines]))

    def runs(bands):
        starts, stops = (sorted(n for n in bands if n + step not in bands) for step in (-1, 1))
        return {(start, last + 1) for start, last in zip(starts, stops, strict=True)}

    expected = {frozenset([f"x >= {low}", f"x < {high}"]) for low, high in runs(always)}
    expected |= {
        frozenset(["a", f"x >= {low}", f"x < {high}"]) for low, high in runs(always | with_a) - runs(always)
    }
    extraction = extract(kb, "y")
    found = {frozenset(map(write_premise, conditions(rule.premise))) for rule in extraction.rules}
    assert (found, extraction.is_cut) == (expected, False)


def test_a_list_whose_searches_run_out_of_work_is_cut_sooner_and_stays_minimal(monkeypatch):
    rng, names = random.Random(0), "abcdefgh"
    lines = [*(f"ask {name}" for name in names), "conclude y", "neuron y", "1 u", "1 v"]
    for unit in "uv":
        lines += [f"neuron {unit} tanh", *(f"{rng.uniform(-1, 1):.2f} {name}" for name in names)]
    kb = xshell.read("\n".join(lines))
    monkeypatch.setattr("xshell.neural.minimal_rules.MAX_COMPLETIONS", 1)
    more = extract(kb, "y")
    monkeypatch.setattr("xshell.neural.minimal_rules.MAX_WORK_PER_RULE", 10)
    fewer, cases = extract(kb, "y"), worlds(kb)
    assert fewer.is_cut
    assert 0 < len(fewer.rules) < len(more.rules)
    for rule in fewer.rules:
        assert_sound_and_minimal(kb, cases, rule)


def test_the_rules_of_a_long_lookup_are_all_found():
    codes, options = (
        ", ".join(f"{letter}{n}" for n in range(count)) for letter, count in [("v", 140), ("o", 70)]
    )
    rules = "".join(f"IF code is v{n} THEN y is o{n % 70}\n" for n in range(140))
    tie = "IF code is v69 AND a THEN y is o5\n"
    kb = xshell.read(f"ask code one of {codes}\nask a\nconclude y one of {options}\n{rules}{tie}")
    found = extract_rules(kb)
    assert found.notices == []
    assert all(World(found.kb, world.case).value("y") == world.value("y") for world in worlds(kb))
    reason = Consultation(kb).supposing({"code": "v3"}).because("y")
    assert reason == "IF code is one of (v3, v73) THEN y is o3"


def test_why_not_finds_one_code_among_very_many(monkeypatch):
    monkeypatch.setattr("xshell.neural.why_not.BATCH", 8)
    codes = ", ".join(f"v{n}" for n in range(100))
    kb = xshell.read(f"ask code one of {codes}\nconclude y\nIF code is v77 THEN y")
    assert Consultation(kb).supposing({"code": "v3"}).why_not("y").changes == {"code": "v77"}


def test_a_long_explanation_says_where_to_go_on():
    links = "".join(f"IF c{n} THEN c{n + 1}\n" for n in range(1, 30))
    consultation = Consultation(xshell.read(f"ask a\nconclude c30\nIF a THEN c1\n{links}")).supposing(
        {"a": True}
    )
    *steps, last = consultation.engine.explain(consultation.answers, consultation.findings["c30"])
    assert [step.lines for step in steps] == [(f"IF a THEN c{n}",) for n in range(30, 6, -1)]
    assert last.heading == "The explanation stops here. Ask `how` about c6 for more."


def test_one_function_gives_all_that_the_command_shows():
    kb = xshell.load("flying-objects")
    cases = read_cases(kb, "flying-objects")
    found = extract_rules(kb, [("bird", None)], cases)
    assert (found.agreement, found.notices, list(found.kb.conclusions)) == (1, [], ["bird"])
    assert found.summary == "# 4 rules; they agree with the network on 100% of 32 cases."
    cut = extract_rules(kb, [("bird", True)], limit=1)
    assert [len(list(conditions(rule.premise))) for rule in cut.statements] == [2]
    assert cut.notices[0].startswith("The list for bird is cut")


@seeds(40)
def test_no_minimal_rule_is_left_out(seed):
    kb = random_base(seed, inputs=5, yes_no_only=True)
    cases, value = worlds(kb), "p" if kb.conclusions["y0"].options else True
    partial = (
        {n: a for n, a in zip(kb.inputs, c, strict=True) if a is not None}
        for c in product([None, True, False], repeat=5)
    )
    sound = [
        set(answers.items())
        for answers in partial
        if all(w.value("y0") == value for w in agreeing(cases, answers))
    ]
    minimal = {frozenset(rule) for rule in sound if not any(other < rule for other in sound)}
    extraction = extract(kb, "y0", value)
    found = [
        frozenset((c.name, not c.negated) for c in conditions(rule.premise)) for rule in extraction.rules
    ]
    assert (set(found), extraction.is_cut) == (minimal, False)
    assert list(map(len, found)) == sorted(map(len, found))


@seeds(50)
def test_a_reason_through_bare_numbers_holds_beyond_the_ranges_that_it_does_not_assume(seed):
    kb, rng = random_base(seed, inputs=4), random.Random(seed)
    cases, plain = worlds(kb), unguarded(kb)
    for _ in range(3):
        supposed = Consultation(kb).supposing(random_answers(kb, rng))
        for finding in supposed.findings.values():
            if rule := Explainer(supposed.engine).minimal_rule(supposed.answers, finding):
                possible = agreeing(cases, {}, finding.assumes)
                meeting = (w for w in possible if World(plain, w.case).holds(rule.premise))
                assert {world.value(finding.name) for world in meeting} == {finding.value}


def wide_neuron(inputs):
    asks = "".join(f"ask x{number}\n" for number in range(inputs))
    weights = "".join(f"{1 + number / 100} x{number}\n" for number in range(inputs))
    return xshell.read(f"{asks}conclude y\nneuron y\n{weights}")


def test_too_many_rules_are_cut_at_the_shortest_and_never_prove_the_default():
    kb = wide_neuron(30)
    extraction = extract(kb, "y", limit=5)
    assert extraction.is_cut
    assert [len(list(conditions(rule.premise))) for rule in extraction.rules] == [15] * 5
    consultation = Consultation(xshell.read(rule_base(kb, [extraction]).text))
    while consultation.question:
        consultation.answer(False)
    assert (consultation.findings["y"].value, consultation.findings["y"].status) == (False, Status.LIKELY)


def test_a_bare_number_gets_a_threshold_that_proves_the_case():
    kb = xshell.read("ask t from 0 to 100\nconclude hot\nneuron hot\n1 t\n-30 bias")
    consultation = Consultation(kb)
    consultation.answer(31)
    assert consultation.because("hot") == "IF t >= 31 THEN hot"


@pytest.mark.parametrize(
    ("answer", "reason"),
    [(Bound(">", 30.5), "IF t >= 30.5 THEN hot"), (Bound("<", 29.0), "IF t <= 29 THEN NOT hot")],
)
def test_a_bound_on_a_bare_number_is_the_reason(answer, reason):
    consultation = Consultation(xshell.read("ask t from 0 to 100\nconclude hot\nneuron hot\n1 t\n-30 bias"))
    assert consultation.supposing({"t": answer}).because("hot") == reason


@pytest.mark.parametrize("name", ["flying-objects", "car-start", "house-plant"])
def test_covering_rules_agree_with_the_network_on_its_cases(name):
    kb = xshell.load(name)
    cases, goal = read_cases(kb, name), next(iter(kb.conclusions))
    rules = rule_base(kb, [extract(kb, goal, cases=cases)])
    pairs = [
        (a.findings[goal], b.findings[goal])
        for a, b in zip(xshell.decide(kb, cases), xshell.decide(rules, cases), strict=True)
    ]
    assert all(ours.value == theirs.value for theirs, ours in pairs if theirs.status is Status.PROVED)
    assert agreement(kb, rules, cases, [goal]) == sum(a.value == b.value for a, b in pairs) / len(cases)


def test_four_rules_cover_the_poisonous_mushrooms(shared):
    kb = xshell.load(shared / "data/mushroom.kb")
    rules = extract(kb, "class", "poisonous", read_cases(kb, shared / "data/mushroom.csv")).rules
    assert len(rules) == 4
    assert write_statement(rules[0]) == "IF NOT odor is one of (almond, anise, none) THEN class is poisonous"
    assert rules[0].comment == "# covers 3,796 cases, precision 100%"


def test_a_reason_never_rests_on_an_answer_that_does_not_apply():
    kb = xshell.read("ask wings\nask flaps if wings\nconclude odd\nneuron odd\n-1 wings\n3 flaps")
    consultation = Consultation(kb)
    consultation.answer("yes", "flaps")
    consultation.answer("no", "wings")
    assert consultation.because("odd") == "IF NOT wings THEN odd"
