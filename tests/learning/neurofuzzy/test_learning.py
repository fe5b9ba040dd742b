"""`learn` with the three fuzzy models, judged by consulting the written file."""

import re
from functools import cache

import numpy as np
import pytest

from tests.learning.neurofuzzy.tables import write_table
from xshell.cases.guessing import guess_cases
from xshell.cases.matching import read_cases
from xshell.errors import XshellError
from xshell.evaluation.decide import decide
from xshell.evaluation.score import score
from xshell.fuzzy.membership import centre, membership
from xshell.knowledge.reading import read
from xshell.knowledge.statements import Rule, conditions
from xshell.learning.learn import learn
from xshell.learning.neurofuzzy import learners
from xshell.learning.neurofuzzy.kohonen import cores, filtered, kohonen_map
from xshell.learning.neurofuzzy.learners import verdicts
from xshell.learning.neurofuzzy.partitions import labels, partition
from xshell.learning.neurofuzzy.sample import inner_folds
from xshell.learning.options import Options

MODELS = ["mamdani", "anfis", "fuzzy-tree"]
U, V, W = np.random.default_rng(0).random((3, 60)).round(4)


@cache
def learned(table, model, is_scored=False, **options):
    result = learn(guess_cases(table), Options(model=model, is_scored=is_scored, **options))
    return read(result.kb.text), result


def scored(kb, table):
    return score(kb, read_cases(kb, table, graded=True))


@pytest.mark.parametrize("sets, first, last", [(2, 0.22, 0.005), (3, 0.019, 0.0005)])
def test_the_textbooks_trajectory(sets, first, last):
    kb, result = learned("trajectory", "anfis", sets=sets, method="hybrid", epochs=100)
    assert len(kb.every(Rule)) == sets**2 and len(result.losses) == 100
    assert result.losses[0] == pytest.approx(first, rel=0.05)
    assert scored(kb, "trajectory").rmse <= last
    assert [s.parameters[-1] for s in result.start.sets["x1"]] == list(np.linspace(0, 10, sets))


@pytest.mark.parametrize("order", [0, 1])
def test_one_hybrid_epoch_is_least_squares_on_even_sets(order):
    kb, _ = learned("trajectory", "anfis", sets=2, method="hybrid", epochs=1, order=order, shape="gaussian")
    cases = guess_cases("trajectory")
    x1, x2, y = (column.values for column in (*cases.inputs, *cases.targets))
    strengths = np.array(
        [membership(a, x1) * membership(b, x2) for a in kb.sets["x1"] for b in kb.sets["x2"]]
    )
    design = np.vstack([strengths / strengths.sum(axis=0) * term for term in [1, x1, x2][: 1 + 2 * order]]).T
    least = np.sqrt(np.linalg.lstsq(design, y)[1][0] / len(y))
    assert {s.shape for s in kb.sets["x1"]} == {"gaussian"}
    assert scored(kb, "trajectory").rmse == pytest.approx(least, rel=0.005)


def test_mackey_glass(shared):
    kb, _ = learned(shared / "data/mackey-glass-train.csv", "anfis", sets=2)
    assert len(kb.every(Rule)) == 16
    assert scored(kb, shared / "data/mackey-glass-test.csv").rmse <= 0.0014


@pytest.mark.parametrize("model, most", [("anfis", 3.1), ("fuzzy-tree", 3.3)])
def test_noisy_data_is_not_overfitted(shared, model, most):
    cases = guess_cases(shared / "data/auto-mpg.csv")
    is_tested = np.arange(len(cases)) % 4 == 0
    kb = learn(cases.subset(~is_tested), Options(model=model, is_scored=False)).kb
    assert score(kb, cases.subset(is_tested)).rmse <= most


@pytest.mark.parametrize("model", MODELS)
def test_iris(model):
    kb, result = learned("iris", model, is_scored=True)
    held_out = re.search(
        r"Held-out accuracy of species: ([\d.]+)%", "".join(s.heading for s in result.report)
    )
    assert scored(kb, "iris").accuracy >= 0.95 and float(held_out[1]) >= 92
    assert result.losses and result.start.model == kb.model


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("table", ["iris", "trajectory"])
def test_trained_sets_keep_their_order_and_names(table, model):
    kb, _ = learned(table, model)
    for name, every in kb.sets.items():
        sets = [s for s in every if "-to-" not in s.label]  # which joins two of the others
        centres = [centre(s, *map(float, kb.variables[name].range)) for s in sets]
        assert [s.label for s in sets] == labels(len(sets)) and centres == sorted(set(centres))


@pytest.mark.parametrize("model", MODELS)
def test_one_seed_gives_one_file(model):
    assert learned.__wrapped__("trajectory", model)[0].text == learned("trajectory", model)[0].text


@pytest.mark.parametrize("model", MODELS)
def test_the_outer_sets_hold_beyond_the_range(tmp_path, model):
    x = np.linspace(0, 10, 120).round(2)
    y = np.where(x < 3, "small", np.where(x < 7, "middling", "big"))
    kb, _ = learned(write_table(tmp_path / "t.csv", x=x, y=y), model, order=0 if model == "anfis" else None)
    far = write_table(tmp_path / "far.csv", x=[-1e6, -50, -5, 15, 60, 1e6], y=["small"] * 3 + ["big"] * 3)
    assert scored(kb, far).accuracy == 1


def test_a_saved_tree_with_joined_branches_is_the_fitted_model(tmp_path):
    u, v = np.random.default_rng(0).normal(size=(2, 150)).round(3)
    table = write_table(tmp_path / "t.csv", u=u, v=u + v / 2, y=u * v)
    kb, result = learned(table, "fuzzy-tree", sets=5)
    assert any("-to-" in s.label for sets in kb.sets.values() for s in sets)
    assert scored(kb, table).rmse == pytest.approx(result.losses[-1], rel=0.003)  # which rounding may add
    columns = {column.name: column.values for column in guess_cases(table).inputs}
    sets = {(s.name, s.label): membership(s, columns[s.name]) for own in kb.sets.values() for s in own}
    paths = np.array(
        [np.prod([sets[c.name, *c.values] for c in conditions(r.premise)], axis=0) for r in kb.every(Rule)]
    )
    np.testing.assert_allclose(paths.sum(axis=0), 1)
    assert (paths.sum(axis=1) >= 2.99 * paths.max(axis=1)).all()  # no case is over a third of a leaf


def test_a_tree_asks_only_along_live_branches(tmp_path):
    table = write_table(tmp_path / "t.csv", v=V, w=W, u=(U > 0.5) * 7 + U, y=np.where(U > 0.5, 5 + V, W))
    kb, _ = learned(table, "fuzzy-tree", sets=2)
    decisions = list(decide(kb, read_cases(kb, table)))
    assert decisions[U.argmax()].asked == ["u", "v"] and decisions[U.argmin()].asked == ["u", "w"]
    assert decisions[U.argmax()].reasons["y"].startswith("IF u is high AND v is ")


def test_a_tree_does_not_ask_what_cannot_change_the_class(tmp_path):
    a, b = np.where(np.array([U, V]) > 0.5, "yes", "no")
    y = np.where((U > 0.5) & ((V > 0.5) | (W > 0.3)), "big", "small")
    kb, _ = learned(write_table(tmp_path / "t.csv", a=a, b=b, y=y), "fuzzy-tree")
    assert list(kb.inputs) == ["a"]


def test_the_perceptron_improves_on_the_leaves_averages():
    kb, result = learned("trajectory", "fuzzy-tree")
    assert scored(kb, "trajectory").rmse < 0.8 * scored(result.start, "trajectory").rmse
    assert scored(kb, "trajectory").rmse == pytest.approx(result.losses[-1], rel=0.01)


def test_a_leafs_weights_are_degrees():
    for rule in learned("iris", "fuzzy-tree")[0].every(Rule):
        weights = [float(said.formula[0][0]) for said in rule.consequents]
        assert min(weights) > 0 and sum(weights) == pytest.approx(1, abs=0.02)


def test_the_kohonen_map_finds_the_categories():
    values = np.random.default_rng(0).normal([0, 3, 20], 0.4, (200, 3)).ravel()
    np.testing.assert_allclose(kohonen_map(values, 3), [0, 3, 20], atol=0.1)
    assert all(low < middle < high for (low, high), middle in zip(cores(values, 3), [0, 3, 20], strict=True))
    sets = partition("x", values, 3, "trapezoid", "kohonen")
    np.testing.assert_allclose(sum(membership(s, np.linspace(-9, 30, 99)) for s in sets), 1)


def test_the_filter_fills_a_hole_and_removes_a_spike():
    ragged = np.array([0, 0, 0, 9, 0, 0, 0, 5, 5, 0, 5, 5, 0, 0, 0], float)
    assert filtered(ragged).tolist() == [0] * 7 + [5] * 5 + [0] * 3


@pytest.mark.parametrize("model", ["mamdani", "anfis"])
def test_the_fuzzifier_gives_other_models_their_first_sets(tmp_path, model):
    table = write_table(
        tmp_path / "t.csv", x=np.repeat([1, 3, 20], 20) + U / 9, y=np.repeat([1, 9, 2], 20) + V
    )
    _, result = learned(table, model, fuzzifier="kohonen", shape="bell", sets=3, epochs=2)
    np.testing.assert_allclose([s.parameters[-1] for s in result.start.sets["x"]], [1, 3, 20], atol=0.2)


AWKWARD = {
    "scales far apart": {"u": U * 1e6, "v": V * 1e-6, "y": U + V},
    "a constant and a twin": {"u": U, "twin": U, "same": 0 * U + 3, "y": U},
    "blanks": {"u": np.where(W < 0.1, np.nan, U), "v": V, "y": np.where(W > 0.9, np.nan, U + 3 * V)},
    "a column nearly empty": {"u": U, "v": np.append(V[:2], np.full(58, np.nan)), "y": U},
    "choices": {"u": U, "c": np.where(V < 0.5, "red", "blue"), "y": U + (V < 0.5)},
    "three rows": {"u": [1.5, 2.5, 4], "v": [2, 3.5, 1], "y": [1.5, 2.5, 7]},
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables(tmp_path, name, model):
    table = write_table(tmp_path / "t.csv", **AWKWARD[name])
    result = scored(learned(table, model, sets=3, epochs=8)[0], table)
    assert not result.misses and result.rmse < 0.4 * np.nanstd(AWKWARD[name]["y"])


@pytest.mark.parametrize("model", MODELS)
def test_several_targets_of_every_kind(tmp_path, model):
    columns = {"n": U + V, "yes": np.where(U > 0.5, "yes", "no"), "kind": np.where(V > 0.5, "tall", "short")}
    cases = guess_cases(write_table(tmp_path / "t.csv", u=U, v=V, **columns), columns)
    result = score(
        read(learn(cases, Options(model=model, sets=4, epochs=20, is_scored=False)).kb.text), cases
    )
    assert result.accuracy >= 0.85 and result.rmse < 0.15


@pytest.mark.parametrize("model", MODELS)
def test_a_rare_class_is_not_learned_away(tmp_path, model):
    u, v, noise = np.random.default_rng(0).normal(size=(3, 1000)).round(3)
    is_urgent = u + v + noise > 3
    table = write_table(tmp_path / "t.csv", u=u, v=v, y=np.where(is_urgent, "urgent", "routine"))
    caught = scored(learned(table, model, sets=3)[0], table).confusion["y"]["urgent", "urgent"]
    assert caught >= 0.4 * is_urgent.sum()


def test_anfis_does_not_extrapolate_along_a_long_tail(tmp_path):
    generator = np.random.default_rng(1)
    a, c = generator.pareto(0.8, 200).round(3) + 1, generator.random(200).round(3)
    y = (np.log(a) + 2 * c + generator.normal(0, 0.3, 200)).round(3)
    cases = guess_cases(write_table(tmp_path / "t.csv", a=a, c=c, y=y))
    kb = learn(cases.subset(a < a.max()), Options(model="anfis", is_scored=False)).kb
    assert abs(verdicts(kb, cases)[0] - y).max() < y.max() / 2


def test_anfis_clusters_where_a_grid_would_explode(tmp_path):
    inputs = np.random.default_rng(0).random((12, 200)).round(3)
    columns = {f"x{place}": values for place, values in enumerate(inputs)}
    table = write_table(tmp_path / "t.csv", **columns, y=np.abs(inputs[7] - 0.5) + inputs[2] / 3)
    kb, _ = learned(table, "anfis")
    assert len(kb.every(Rule)) <= 7 and {"x2", "x7"} <= set(kb.inputs) and len(kb.inputs) < 12
    assert scored(kb, table).rmse < 0.05


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("stage", ["choosing", "training", "scoring"])
def test_ctrl_c_still_gives_a_knowledge_base(model, stage):
    def watch(progress):
        if progress.stage.startswith(stage):
            raise KeyboardInterrupt

    result = learn(guess_cases("iris"), Options(model=model, sets=3, epochs=8), watch)
    assert result.interrupted and "held-out" not in result.kb.text
    assert scored(read(result.kb.text), "iris").accuracy > 0.8


@pytest.mark.parametrize(
    "table, options, cause",
    [
        ("vote", {}, "needs number inputs"),
        ("soybean", {}, "19 classes"),
        ("iris", {"sets": 1}, "--sets goes from 2"),
        ("iris", {"method": "classic"}, "--method hybrid"),
        ("iris", {"rate": 0.1}, "only to --method hybrid"),
    ],
)
def test_anfis_refusals_name_the_cause(table, options, cause):
    with pytest.raises(XshellError, match=cause):
        learned(table, "anfis", **options)


def test_anfis_clusters_split_on_a_choice_that_decides_the_class(tmp_path):
    c = np.tile(["red", "green", "blue", "grey"], 15)
    y = np.where(c == "red", "odd", np.where(U > 0.5, "big", "small"))
    table = write_table(tmp_path / "t.csv", u=U, v=V, w=W, c=c, y=y)
    assert scored(learned(table, "anfis")[0], table).confusion["y"]["odd", "odd"] == 15


@pytest.mark.parametrize("model", MODELS)
def test_a_held_out_case_has_no_say_in_the_choices_that_are_scored_on_it(monkeypatch, tmp_path, model):
    chosen_on, scored_on = [], []
    monkeypatch.setattr(
        learners,
        "inner_folds",
        lambda cases, *rest: chosen_on.append(cases.rows) or inner_folds(cases, *rest),
    )
    monkeypatch.setattr(
        learners, "verdicts", lambda kb, cases: scored_on.append(cases.rows) or verdicts(kb, cases)
    )
    learned(write_table(tmp_path / "t.csv", u=U, y=U + V), model, is_scored=True, sets=2, epochs=2)
    assert sum(map(len, scored_on)) == len(U)
    assert all(set(seen).isdisjoint(unseen) for seen, unseen in zip(chosen_on[1:], scored_on, strict=True))
