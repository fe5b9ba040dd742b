"""The whole language against brute force."""

import random
import re
from functools import cache
from itertools import chain

import pytest

from tests.oracle import agreeing, random_answers, seeds, worlds
from tests.random_language import random_aid, random_fuzzy_aid
from xshell import Consultation, Status, read
from xshell.engines import engine_for
from xshell.findings import verdict
from xshell.knowledge.answers import Bound
from xshell.knowledge.grammar import parse

BACKENDS = pytest.mark.parametrize("backend", ["neural", "fuzzy"])


@cache
def aid(seed):
    """A base and its worlds, which remember their values. For an even seed, every input has few answers."""
    kb = random_aid(seed, whole=seed % 2 == 0)
    return kb, worlds(kb)


def verdict_goals(kb):
    return [name for name, conclusion in kb.conclusions.items() if not conclusion.range]


def with_bounds(answers, rng):
    bound = Bound(rng.choice([">", ">=", "<", "<="]), 2.0)
    return answers | {rng.choice("mn"): bound} if rng.random() < 0.3 else answers


def values(cases, name):
    return {world.value(name) for world in cases}


@seeds(16)
def test_no_false_proof_and_every_reason_is_sound(seed):
    (kb, cases), rng = aid(seed), random.Random(seed)
    engine, in_range = engine_for(kb), agreeing(cases, {}, kb.inputs)
    for _ in range(6):
        answers = with_bounds(random_answers(kb, rng), rng)
        for name, finding in engine.assess(answers, verdict_goals(kb)).findings.items():
            if finding.status is Status.PROVED:
                assert values(agreeing(cases, answers, finding.assumes), name) <= {finding.value}
                [rule], _, _ = parse(engine.because(answers, finding))
                against = [world for world in in_range if world.value(name) != finding.value]
                assert not any(world.holds(rule.premise, guarded=False) for world in against)


@seeds(8)
def test_no_missed_proof_where_completions_are_few(seed):
    (kb, cases), rng = aid(2 * seed), random.Random(seed)
    engine = engine_for(kb)
    # An unknown number may lie below its range, where no world has n, as it is a divisor.
    is_cut_low = any(c.name == "n" and c.comparison and c.threshold <= 1 for c in kb.core.conditions())
    for _ in range(8):
        answers = random_answers(kb, rng) | ({"n": rng.choice([1.0, 2.0])} if is_cut_low else {})
        for name, finding in engine.assess(answers, verdict_goals(kb)).findings.items():
            possible = values(agreeing(cases, answers), name)
            assert finding.status is Status.PROVED or len(possible) > 1 or None in possible


@BACKENDS
@seeds(8)
def test_a_consultation_reaches_the_true_value(seed, backend):
    (kb, cases), rng = aid(seed), random.Random(seed)
    for world in rng.sample(agreeing(cases, {}, kb.inputs), 3):
        consultation = Consultation(kb, backend)
        while ask := consultation.question:
            assert world.applies(ask.name) and ask.name not in consultation.answers
            consultation.answer(world.case[ask.name])
        for name, finding in consultation.findings.items():
            if kb.variables[name].range:
                assert finding.value == pytest.approx(float(world.value(name)))
            else:
                assert verdict(finding.value) == world.value(name)


@BACKENDS
@seeds(8)
def test_with_dont_knows_nothing_goes_against_a_rule_or_outside_a_range(seed, backend):
    (kb, cases), rng = aid(seed), random.Random(seed)
    engine = engine_for(kb, backend)
    for _ in range(3):
        answers = dict.fromkeys(kb.inputs) | random_answers(kb, rng)
        possible = agreeing(cases, answers, kb.inputs)
        for name, finding in engine.assess(answers, list(kb.conclusions)).findings.items():
            if kb.variables[name].range:
                low, high = finding.range or [finding.value] * 2
                assert all(low - 1e-9 <= world.value(name) <= high + 1e-9 for world in possible)
            elif (value := verdict(finding.value)) is not None:
                assert all(value in world.allowed(name) for world in possible)
                is_summed = name in kb.neurons or name in kb.scores
                assert is_summed or values(possible, name) == {value}


@BACKENDS
@seeds(10)
def test_an_explanation_has_no_hidden_name_and_its_points_are_true(seed, backend):
    (kb, cases), rng = aid(seed), random.Random(seed)
    engine = engine_for(kb, backend)
    for _ in range(2):
        answers = with_bounds(random_answers(kb, rng), rng)
        answers |= {"a": 0.5} if backend == "fuzzy" and rng.random() < 0.3 else {}
        for finding in engine.assess(answers, list(kb.conclusions)).findings.values():
            text = repr(engine.explain(answers, finding)) + engine.because(answers, finding)
            assert not re.search("before REQUIRE|earlier branches", text)
        possible = agreeing(cases, answers, kb.inputs)
        for score in (score for scores in kb.scores.values() for score in scores):
            groups = engine.explainer(answers, score.name).points(score.name, score.option)
            for line, holds in chain(*groups.values()):
                if line.premise and holds is not None:
                    assert all(world.holds(line.premise) == holds for world in possible)


@seeds(8)
def test_why_not_gives_the_value_by_the_fewest_changes(seed):
    (kb, cases), rng = aid(seed), random.Random(seed)
    engine, in_range = engine_for(kb), agreeing(cases, {}, kb.inputs)
    name = verdict_goals(kb)[-1]
    answers = {ask: answer for ask, answer in rng.choice(in_range).case.items() if rng.random() < 0.85}
    for value in kb.variables[name].options or [True, False]:
        ways = [world.case for world in in_range if world.value(name) == value]
        if (route := engine.route(answers, name, value)) is None:
            assert not ways
            continue
        after = answers | route.changes | route.further
        finding = engine.assess(after, [name]).findings[name]
        assert (finding.status, finding.value) == (Status.PROVED, value)
        assert values(agreeing(in_range, after), name) <= {value}
        assert all(after[ask].is_integer() for ask in after if kb.inputs[ask].is_whole)
        fewest = min((sum(case[ask] != answers[ask] for ask in answers) for case in ways), default=9)
        assert len(route.changes) <= fewest


@seeds(6)
def test_a_fuzzy_system_reaches_the_true_value_and_never_guesses(seed):
    kb, rng = random_fuzzy_aid(seed), random.Random(seed)
    cases = agreeing(worlds(kb), {}, kb.inputs)
    for world in rng.sample(cases, 4):
        consultation, doubt = Consultation(kb), rng.choice([0, 0.3])
        while ask := consultation.question:
            consultation.answer(None if rng.random() < doubt else world.case[ask.name])
        answers, finding = consultation.answers, consultation.findings["y"]
        assert consultation.engine.explain(answers, finding)
        if finding.value is not None or None not in answers.values():
            assert values(agreeing(cases, answers), "y") == {finding.value}


@seeds(40)
def test_a_file_is_saved_and_read_again_unchanged(seed):
    kb = random_aid(seed)
    assert read(kb.text).statements == kb.statements
