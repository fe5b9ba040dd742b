"""Judged as a user would: by consulting the saved text on cases that it never saw."""

import numpy as np
import pytest

import xshell
from xshell.cases.guessing import guess_cases
from xshell.evaluation.checks import check
from xshell.evaluation.rule_extraction import agreement
from xshell.knowledge.statements import COMPARISONS, Neuron, Rule, conditions
from xshell.learning.learn import learn
from xshell.learning.options import Options
from xshell.learning.sparse import learner as learning


def normal(columns, count, seed=0):
    return np.random.default_rng(seed).normal(size=(columns, count)).round(2)


def halves(source):
    cases = guess_cases(source)
    is_new = np.random.default_rng(0).permutation(len(cases)) % 3 == 0
    return cases.subset(~is_new), cases.subset(is_new)


def tried(source, **options):
    seen, new = halves(source)
    kb = xshell.read(xshell.learn(seen, **options).text)
    return kb, xshell.test(kb, new)


def headings(trained):
    return "\n".join(step.heading for step in trained.report)


@pytest.mark.parametrize(("number", "least"), [(1, 1), (2, 1), (3, 0.97)])
def test_the_monks_problems(shared, number, least):
    kb = xshell.learn(shared / f"data/monks-{number}-train.csv")
    assert xshell.test(kb, shared / f"data/monks-{number}-test.csv").accuracy >= least


@pytest.mark.filterwarnings("ignore:Set aside veil-type")
def test_mushrooms_give_a_few_rules_with_no_error(shared):
    table = shared / "data/mushroom.csv"
    rules = xshell.rules(xshell.learn(table), cases=table)
    assert sum(rule.consequents[0].value == "poisonous" for rule in rules.every(Rule)) <= 7
    assert xshell.test(rules, table).accuracy == 1


def test_shortening_the_proofs_saves_questions_and_keeps_the_accuracy():
    _, thorough = tried("soybean", hidden=(), brevity=0)
    _, usual = tried("soybean", hidden=())
    _, hasty = tried("soybean", hidden=(), brevity=10)
    assert hasty.mean_questions < usual.mean_questions < min(0.7 * thorough.mean_questions, 8)
    assert usual.accuracy > max(thorough.accuracy - 0.025, 0.9)


def test_hidden_units_come_only_where_they_pay_and_noise_is_dropped(table):
    a, b, c, d, noise = normal(5, 600)
    kb, score = tried(table(a=a, b=b, c=c, d=d, y=a - b + noise / 2 > 0))
    assert not kb.core.intermediates and score.accuracy > 0.85
    kb, score = tried(table(a=a, b=b, c=c, d=d, y=a * b > 0))
    assert kb.core.intermediates and set(kb.inputs) == {"a", "b"} and score.accuracy > 0.93


def test_many_clusters_get_a_wide_layer(table):
    generator = np.random.default_rng(0)
    centres, which = generator.normal(size=(48, 6)), generator.integers(48, size=900)
    points = (centres[which] + generator.normal(0, 0.3, (900, 6))).round(2)
    seen, _ = halves(table(**dict(zip("abcdef", points.T, strict=True)), y=[f"k{k % 8}" for k in which]))
    assert len(xshell.learn(seen).intermediates) > 16


def test_chosen_layers_are_kept():
    kb, score = tried("iris", hidden=(5, 3))
    assert [kb.depths[name] for name in kb.intermediates] == [1] * 5 + [2] * 3 and score.accuracy > 0.9


def test_numbers_are_learned_straight_or_curved(table):
    a, b, c = normal(3, 300)
    kb, score = tried(table(a=a, b=b, c=c, y=(300 * a + 4 * b + 1000).round(2)))
    assert list(kb.inputs) == ["a", "b"] and score.rmse < 0.2
    assert tried(table(a=a, b=b, c=c, y=(np.sin(2 * a) + np.tanh(b * c)).round(3)))[1].rmse < 0.35


def test_a_number_that_jumps_is_learned_by_patterns(table):
    a, b, c, noise = normal(4, 450)
    idle = dict(zip("def", normal(3, 450, seed=1), strict=True))
    y = (10 * (a > 0.3) * (b < 0.5) + 2 * c + noise / 4).round(2)
    kb, score = tried(table(a=a, b=b, c=c, **idle, y=y))
    assert score.rmse < 1.3 and list(kb.inputs) == ["a", "b", "c"]


def test_long_tails_and_stray_codes_do_not_drown_a_number(table):
    a, b, c, chance = normal(4, 330)
    columns = {"a": np.exp(2 * a), "b": np.exp(2 * b), "c": np.where(chance > 2, 999, c)}
    assert tried(table(**columns, y=a - b + c > 0))[1].accuracy > 0.92


def test_an_input_that_can_never_matter_is_dropped(table):
    trained = learn(guess_cases(table(a=[True, True, False, False] * 3, y=["p", "q", "p", "p"] * 3)))
    assert not trained.kb.inputs and "No column predicted y" in headings(trained)
    assert "accuracy of y: 75.0%" in headings(trained)
    assert not list(check(xshell.learn("vote")))


def test_each_target_learns_from_all_the_cases_that_have_it(table):
    a, b = normal(2, 80)
    first = np.arange(80) < 40
    source = table(
        a=a, b=b, p=np.where(first, np.where(a > 0, "yes", "no"), ""), q=np.where(first, "", 3 * b)
    )
    kb = xshell.learn(source, target=["p", "q"])
    score = xshell.test(kb, source)
    assert kb.frequencies["p"].totals[1] == np.sum(a[first] > 0) and score.accuracy > 0.95 > 10 * score.rmse


def test_several_targets_share_one_knowledge_base():
    kb = xshell.learn("flying-objects", target=["bird", "plane", "airplane"])
    assert len(kb.conclusions) == 3 and xshell.test(kb, "flying-objects").accuracy == 1


def triage(table, noise, seed=0):
    a, b, c, chance = normal(4, 2000, seed)
    risk = a + b + noise * chance
    return table(a=a, b=b, c=c, y=np.where(risk >= np.sort(risk)[-90], "urgent", "routine"))


def caught(score):
    counts = score.confusion["y"]
    return counts["urgent", "urgent"] / (counts["urgent", "urgent"] + counts["urgent", "routine"])


@pytest.mark.filterwarnings("ignore:.*are outside")
@pytest.mark.parametrize(("noise", "least"), [(1, 0.5), (3, 0.25)])
def test_a_rare_class_is_never_learned_away(table, noise, least):
    score = xshell.test(xshell.learn(triage(table, noise)), triage(table, noise, seed=1))
    assert caught(score) > least and score.accuracy > 0.8


def test_a_handful_of_clear_cases_is_caught(table):
    a, b, chance = normal(3, 2000, seed=3)
    risk = a + 0.3 * chance
    source = table(a=a, b=b, y=np.where(risk >= np.sort(risk)[-8], "urgent", "routine"))
    assert caught(xshell.test(xshell.learn(source, hidden=()), source)) > 0.3


def test_a_faint_rare_class_keeps_its_input_beside_clear_common_ones(table):
    a, b, chance = normal(3, 2000)
    risk = a + 2 * chance
    source = table(
        a=a, b=b, y=np.where(risk >= np.sort(risk)[-90], "urgent", np.where(b > 0, "soon", "routine"))
    )
    assert xshell.test(xshell.learn(source), source).confusion["y"]["urgent", "urgent"] >= 9


def test_a_minority_is_caught_without_flooding_the_alarms(table):
    a, chance = normal(2, 1500)
    source = table(a=a, y=np.where(a + 2 * chance > 2.4, "urgent", "routine"))
    score = xshell.test(xshell.learn(source, hidden=()), source)
    assert caught(score) > 0.1 and score.accuracy > np.mean(a + 2 * chance <= 2.4) - 0.03


def test_many_faint_rare_classes_do_not_ruin_the_common_ones(table):
    a, b, chance, faint = normal(4, 1500)
    rare = [f"rare{place}" for place in np.digitize(b + faint, [-1.2, -0.4, 0.4, 1.2])]
    y = np.where(chance > 0.7, rare, np.where(a > 0, "left", "right"))
    source = table(a=a, b=b, y=y)
    assert xshell.test(xshell.learn(source, hidden=()), source).accuracy > np.mean(chance <= 0.7) - 0.03


def test_a_dear_miss_is_avoided(table):
    cheap, dear = (tried(triage(table, 1), weights={"urgent": cost})[1] for cost in (1, 50))
    assert caught(cheap) < 0.6 and caught(dear) > 0.8 and cheap.accuracy > dear.accuracy


def test_a_cost_steers_both_learning_and_asking(table):
    truth, *chances = normal(3, 600)
    lab, glance = (truth + 0.1 * chances[0]).round(2), (truth + 0.3 * chances[1]).round(2)
    source = table(lab=lab, glance=glance, y=truth > 0)
    assert xshell.Consultation(xshell.learn(source)).question.name == "lab"
    assert xshell.Consultation(xshell.learn(source, costs={"lab": 20})).question.name == "glance"
    assert list(xshell.learn(source, costs={"lab": 10_000}).inputs) == ["glance"]
    older = xshell.read(xshell.learn(source).text + "cost lab 10000")
    assert list(xshell.learn(source, like=older).inputs) == ["glance"]


def test_no_brevity_settles_for_a_blind_guess(table):
    a, b, c = normal(3, 300)
    assert tried(table(a=a, b=b, c=c, y=a * b > 0), brevity=100)[1].accuracy > 0.7


def test_stored_frequencies_choose_between_equal_weights():
    text = "ask a\nask b\nconclude y\nneuron y\n+1 a\n+1 b\n+1 bias\nfrequencies y (10 no, 90 yes)\n"
    for first, other in ("ab", "ba"):
        counts = f"10 2 {first} is no\n0 88 {first} is yes\n10 80 {other} is no\n0 10 {other} is yes\n"
        assert xshell.Consultation(xshell.read(text + counts)).question.name == first


def test_a_blank_in_the_best_column_leaves_other_questions():
    score = xshell.test(xshell.learn("vote"), "vote")
    assert score.accuracy > 0.95 and sum(miss.found is None for miss in score.misses) <= 4


def test_a_column_that_is_often_blank_still_beats_a_blind_guess(table):
    a, gaps = normal(2, 200) > 0
    assert list(xshell.learn(table(a=np.where(gaps, "", np.where(a, "yes", "no")), y=a)).inputs) == ["a"]


def test_the_held_out_figure_is_not_the_training_one(table):
    *columns, chance = normal(41, 90)
    named = {f"x{place}": column for place, column in enumerate(columns)}
    cases = guess_cases(table(**named, y=columns[0] + 1.5 * chance > 0))
    kb = xshell.learn(cases, hidden=(8,), brevity=0)
    right = sum(int(kb.note("held-out", "y", value).words[0]) for value in ("yes", "no"))
    assert right / len(cases) < 0.8


def test_the_luckiest_of_many_candidates_is_not_taken_at_its_word(table):
    shares = []
    for seed in range(8):
        columns = {f"x{place}": column for place, column in enumerate(normal(6, 60, seed))}
        kb = xshell.learn(table(**columns, y=np.arange(60) % 2 == 1))
        notes = filter(None, (kb.note("held-out", "y", value) for value in ("yes", "no")))
        shares.append(sum(int(note.words[0]) for note in notes) / 60)
    assert np.mean(shares) < 0.5  # on these tables of noise the winners score 0.52


def test_a_seed_gives_one_file():
    first, again, other = (xshell.learn("iris", hidden=(3,), seed=seed).text for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("stage", ["one layer", "pattern units", "tanh units", "shortening the proofs"])
def test_an_interruption_keeps_the_best_so_far(stage):
    def watch(progress):
        assert np.isfinite(progress.loss) and progress.done <= progress.total
        if progress.stage == stage:
            raise KeyboardInterrupt

    trained = learn(guess_cases("vote"), Options(), watch)
    assert trained.interrupted and xshell.test(trained.kb, "vote").accuracy > 0.93


def test_an_interruption_leaves_no_target_without_weights():
    calls = []

    def watch(progress):
        calls.append(progress)
        raise KeyboardInterrupt

    trained = learn(guess_cases("flying-objects", ["bird", "plane"]), Options(), watch)
    assert len(calls) == 1 and xshell.test(trained.kb, "flying-objects").accuracy > 0.9


def test_too_large_a_table_is_sampled_class_by_class(table, monkeypatch):
    monkeypatch.setattr(learning, "MAX_CELLS", 0)
    cases = guess_cases(triage(table, 1))
    trained = learn(cases, Options(hidden=()))
    assert "learned from 500 of the 2,000 cases" in headings(trained)
    sample = cases.targets[0].subset(learning._sample(cases, 500, 0))
    assert sorted(np.bincount(sample.classes)) in ([22, 478], [23, 477])
    assert trained.held_out["y"] == pytest.approx(xshell.test(trained.kb, cases).accuracy, abs=0.02)


@pytest.mark.parametrize("hidden", [(), (3,)])
def test_rules_on_bare_numbers_cover_the_cases_and_hold_all_over_their_boxes(table, hidden):
    a, b = normal(2, 150)
    cases = guess_cases(table(a=a, b=b, y=a + b > 0))
    kb = xshell.learn(cases, hidden=hidden, brevity=None if hidden else 0)
    assert any(not t.condition.comparison for n in kb.every(Neuron) for t in n.terms if t.condition)
    rules = xshell.rules(kb, cases=cases)
    assert len(rules.every(Rule)) < 20 and agreement(kb, rules, cases, ["y"]) > 0.95
    points = dict(zip("ab", normal(2, 300, seed=1), strict=True))
    said = np.array(
        [d.findings["y"].value for d in xshell.decide(kb, guess_cases(table(**points, y=points["a"] > 0)))]
    )
    for rule in rules.every(Rule):
        holds = [
            COMPARISONS[c.comparison](points[c.name], float(c.threshold)) for c in conditions(rule.premise)
        ]
        assert said[np.all(holds, axis=0)].all()
