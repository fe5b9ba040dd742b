"""What the charts show, against figures worked by hand and against the engines."""

import itertools
import random

import numpy as np
import pytest

from xshell import engines as backends
from xshell.cases.matching import read_cases
from xshell.charts import data
from xshell.charts.scene import Scene
from xshell.consultation import Consultation
from xshell.evaluation.score import score
from xshell.knowledge.reading import read
from xshell.knowledge.statements import COMPARISONS
from xshell.learning.options import Options
from xshell.learning.train import train


def panel(kind, scene):
    return data.chart(kind, scene).panels[0]


def levels(graph):
    return {node.label: node.level for node in graph.nodes}


def test_the_network_has_the_files_weights_and_lights_the_answers(scene):
    graph = panel(
        "network", scene("flying-objects", {"feathers": True, "beak": True, "tail": None, "engine": False})
    )
    into_bird = {link.source.label: link.weight for link in graph.links if link.target.label == "bird"}
    assert into_bird == {"wings": -0.8, "tail": -0.2, "beak": 2.2, "feathers": 2.8, "engine": -1.1}
    assert [node.bias for node in graph.nodes[-3:]] == [0, -3.5, -3.5]
    inputs = {"wings": None, "tail": None, "beak": 1, "feathers": 1, "engine": 0}
    assert levels(graph) == inputs | {"bird": 1, "plane": 0, "airplane": 0}


def test_a_not_turns_a_weight_round(scene):
    graph = panel("network", scene("ask a\nconclude c\nneuron c\n  +2 NOT a\n"))
    assert [(link.source.label, link.weight) for link in graph.links] == [("a", -2)]


def test_a_comparison_of_a_conclusion_is_a_node_of_its_own(scene):
    text = "ask x from 0 to 9\nconclude y from 0 to 18\nneuron y\n  +2 x\nconclude c\nneuron c\n  -1 y > 7\n"
    graph = panel("network", scene(text, {"x": 4}))
    assert list(levels(graph).items()) == [("x", 1), ("y", 1), ("y > 7", 1), ("c", 0)]
    assert [link.weight for link in graph.links] == [2, None, -1]


LAYERED = """
ask a
ask b
ask c one of x, y, z
ask d if a
conclude out
conclude kind one of p, q, r
neuron h
  +1 a
  -0.6 b
  +0.7 c is x
  +0.5 d
IF h AND NOT (b OR c is z) THEN out
IF NOT d OR c is one of (y, z) THEN kind is p (2)
IF out THEN kind is q
OTHERWISE kind is r
"""


def test_no_node_is_lit_or_dark_unless_every_further_answer_agrees(scene):
    takes = {"a": [True, False], "b": [True, False], "c": ["x", "y", "z"], "d": [True, False]}
    cases = [dict(zip(takes, answers, strict=True)) for answers in itertools.product(*takes.values())]

    def states(answers):
        return [node.level for node in panel("network", scene(LAYERED, answers)).nodes]

    whole, generator, settled = [states(case) for case in cases], random.Random(0), 0
    assert all(None not in state for state in whole)
    for _ in range(40):
        some = dict(generator.sample(list(generator.choice(cases).items()), generator.randint(1, 3)))
        endings = [state for case, state in zip(cases, whole, strict=True) if some.items() <= case.items()]
        for place, level in enumerate(states(some)):
            settled += level is not None
            assert level is None or {ending[place] for ending in endings} == {level}
    assert settled > 200


def test_a_likely_verdict_is_not_lit(scene):
    graph = panel(
        "network",
        scene("flying-objects", dict.fromkeys(["wings", "tail", "beak", "engine"]) | {"feathers": True}),
    )
    assert [(node.level, node.detail) for node in graph.nodes if node.label == "bird"] == [
        (None, "likely TRUE")
    ]


def test_a_fuzzy_option_is_not_ruled_out_for_want_of_answers(scene):
    found = levels(panel("network", scene("bike-ride", {"hilly": True})))
    assert found["slow"] == 1
    assert [found[f"clothes is {option}"] for option in ("a-jacket", "rain-gear")] == [None, None]


def test_a_chains_branches_stay_together_among_other_rules(scene):
    text = "ask a\nask b\nask c\nconclude y\nIF a THEN y\nELSE IF b THEN y\nREQUIRE IF c THEN NOT y\n"
    links = panel("network", scene(text)).links
    assert [link.text for link in links] == ["a", "ELSE IF b", "REQUIRE IF c"]


def test_an_option_that_a_required_rule_bars_is_dark_under_graded_answers():
    scores = "".join(
        f"score k is {option}\n  {points} b\n" for option, points in zip("pqr", (3, 2, 1), strict=True)
    )
    kb = read(f"ask a\nask b\nconclude k one of p, q, r\n{scores}REQUIRE IF a THEN NOT k is p\n")
    consultation = Consultation(kb, "fuzzy").supposing({"a": True, "b": True})
    found = levels(panel("network", Scene("", consultation)))
    assert [found[option] for option in "pqr"] == [0, 1, 0]


def test_merged_links_add_up_to_known_and_unknown(scene):
    cuts = "".join(f"  {(-1) ** cut * cut / 10:+} x > {cut}\n" for cut in range(1, 30))
    asks = "ask x from 0 to 30\nask a\nask k one of p, q\n"
    text = f"{asks}conclude c\nneuron c\n{cuts}  +2 a\n  -1 k is p\n  +0.5 bias\n"
    for answers in ({"a": False}, {"x": 7.5, "k": "q"}):
        lit = scene(text, answers)
        graph, (balance,) = panel("network", lit), lit.consultation.findings["c"].balances
        assert graph.is_merged and len(graph.links) == 3
        assert sum(link.weight for link in graph.links if link.kind == "spread") == pytest.approx(
            balance.unknown
        )
    assert sum(link.weight for link in graph.links if link.kind == "weight") + 0.5 == pytest.approx(
        balance.known
    )


def test_a_merged_link_totals_the_weights_on_a_number(scene):
    rng = random.Random(0)
    terms = [(rng.randint(-9, 9), rng.choice([*COMPARISONS]), rng.randint(1, 19)) for _ in range(60)]
    lines = "".join(f"  {weight} x {comparison} {cut}\n" for weight, comparison, cut in terms)
    text = f"ask x from 0 to 20\nconclude c\nneuron c\n{lines}"
    totals = {
        x: sum(weight if COMPARISONS[comparison](x, cut) else -weight for weight, comparison, cut in terms)
        for x in np.arange(0, 20.5, 0.5).tolist()
    }
    assert panel("network", scene(text)).links[0].weight == np.ptp([*totals.values()]) / 2
    assert {x: panel("network", scene(text, {"x": x})).links[0].weight for x in totals} == totals


def test_a_long_consultation_shows_its_start_and_its_last_answers(scene):
    names = [f"q{place}" for place in range(70)]
    text = (
        "".join(f"ask {n}\n" for n in names) + "conclude c\nneuron c\n" + "".join(f"  1 {n}\n" for n in names)
    )
    track = panel("known", scene(text, dict.fromkeys(names, True)))
    assert (track.steps[:2], track.known.tolist()) == (["start", "q10: yes"], [0, *range(11, 71)])


def test_the_fuzzy_network_has_five_layers_of_degrees(scene):
    found = levels(panel("network", scene("xor-5-rules", {"x1": 0.9, "x2": 0.3})))
    assert found["x1 is small"] == pytest.approx(1 - 0.9 / 1.2)
    assert found["R3"] == pytest.approx((0.9 + 0.2) / 1.2 * (1 - 0.3 / 1.2))
    assert {"x1", "y is large", "y"} <= found.keys()


def test_a_goal_keeps_only_what_it_rests_on(scene):
    graph = panel("network", scene("car-start", goals=(("fault", "flooded"),)))
    assert levels(graph).keys() == {
        "petrol-smell",
        "short-run",
        "many-tries",
        "too-much-petrol",
        "ELSE IF too-much-petrol",
        "flooded",
    }


def test_the_weights_table(scene):
    table = panel("weights", scene("flying-objects"))
    assert table.neurons == ["bird", "plane", "airplane"]
    assert table.values[table.conditions.index("engine")].tolist() == [-1.1, 1.9, -1.9]
    np.testing.assert_array_equal(table.values[-1], [np.nan, -3.5, -3.5])


def test_known_and_unknown_follow_the_textbook(scene):
    bird, plane, _ = data.chart("known", scene("flying-objects", {"feathers": True, "beak": True})).panels
    assert bird.steps == ["start", "feathers: yes", "beak: yes"]
    assert (bird.known.tolist(), bird.unknown.tolist()) == ([0, 2.8, 5.0], [7.1, 4.3, 2.1])
    assert (bird.verdicts, plane.verdicts) == (["", "", "TRUE"], ["", "FALSE", "FALSE"])


def test_a_beaten_option_leaves_the_track(scene):
    track = panel("known", scene("car-start", {"danger": True}, goals=(("fault", "starter"),)))
    assert track.verdicts == ["", "ruled out"]
    assert np.isnan(track.known).tolist() == [False, True]


def test_training_shows_the_wrong_rule_dropped_and_the_sets_moved(scene):
    kb = backends.load("xor-5-rules")
    trained = train(kb, read_cases(kb, "xor", graded=True), Options())
    after = scene(trained.kb.text, trained=trained)
    labels, weights, dropped = panel("rules", after)
    assert [*itertools.compress(labels, dropped)] == ["IF x1 is large AND x2 is small THEN y is small"]
    assert weights.shape == (5, len(trained.losses) + 1) and (weights[:, 0] == 1).all()
    assert panel("learning", after).series[0].y.tolist() == list(trained.losses)
    small = {s.style: s for s in panel("sets", after).series if s.label == "small"}
    np.testing.assert_allclose(small["reference"].y, 1 - small["reference"].x / 1.2)
    assert not np.allclose(small["reference"].y, small["line"].y)


def test_a_narrow_set_keeps_its_peak(scene):
    text = "model mamdani\nask x from 0 to 1000\nset x is a triangle (1, 1.1, 1.2)\n"
    (series,) = panel("sets", scene(text)).series
    assert (series.y.max(), series.peak) == (1, 1.1)


def test_the_fit_agrees_with_test(scene, tmp_path):
    table = tmp_path / "cases.csv"
    table.write_text("a,k\nyes,p\nyes,q\nyes,q\nno,q\n,p\nno,\n")
    text = "ask a\nconclude k one of p, q\nIF a THEN k is p\nIF NOT a THEN k is q\n"
    kb = scene(text).kb
    cases = read_cases(kb, table)
    confusion = panel("fit", scene(text, cases=cases))
    assert (confusion.found, confusion.counts.tolist()) == (["p", "q", "open"], [[1, 0, 1], [2, 1, 0]])
    assert np.trace(confusion.counts) == score(kb, cases).right


def test_the_fit_of_a_number(scene, tmp_path):
    (table := tmp_path / "cases.csv").write_text("x,y\n1,2\n2,7\n3,2\n")
    text = "ask x from 0 to 9\nconclude y from 0 to 20\nneuron y\n  +2 x\n"
    curves = panel("fit", scene(text, cases=read_cases(scene(text).kb, table)))
    assert curves.title == "y: RMSE 2.887 over 3 cases"  # errors of 0, 3 and 4
    assert (curves.series[1].x.tolist(), curves.series[1].y.tolist()) == ([2, 7, 2], [2, 4, 6])


def test_a_surface_holds_the_other_inputs_at_their_answers(scene):
    text = "ask x from 0 to 1\nask y from 0 to 10\nask a\nconclude z from 0 to 99\n"
    text += "neuron z\n  +3 x\n  +2 y\n  +5 a\n"
    surface = panel("surface", scene(text, {"a": True, "x": 0.5}))
    np.testing.assert_allclose(surface.values, 3 * surface.x.points + 2 * surface.y.points[:, None] + 5)


def test_a_fuzzy_surface_is_what_consultations_give(scene):
    answers = {"hilly": False, "tired": True}
    surface = panel("surface", scene("bike-ride", answers, inputs=("distance", "wind")))
    for row, column in [(0, 7), (33, 60), (80, 21)]:
        point = {"distance": surface.x.points[column], "wind": surface.y.points[row]}
        expected = scene("bike-ride", answers | point).consultation.finding("minutes").value
        assert surface.values[row, column] == pytest.approx(expected)


def test_a_surface_is_open_where_no_rule_fires(scene):
    text = "ask a\nask b\nconclude k one of p, q\nIF a AND b THEN k is q\nIF a AND NOT b THEN k is p\n"
    np.testing.assert_array_equal(panel("surface", scene(text)).values, [[np.nan, 0], [np.nan, 1]])


def outline(branch):
    return [(b.label, b.level, b.outcome or outline(b)) for b in branch.branches]


def test_the_tree_is_found_again_in_its_rules(scene, tree_text):
    root = panel("tree", scene(tree_text, {"colour": "red", "size": 5}))
    large = [("colour is red", 0.75, "apple (1)"), ("colour is green", 0, "lime (0.9)")]
    sizes = [("size is large", 0.75, large), ("size is small", 0.25, "cherry (1)")]
    assert outline(root) == [("colour is not blue", 1, sizes), ("colour is blue", 0, "plum (1)")]


def test_rules_that_overlap_are_no_tree(scene, tree_text):
    assert "no fuzzy tree" in str(
        data.why_unavailable("tree", scene(f"{tree_text}IF size is large THEN fruit is plum = 1\n"))
    )


def test_a_large_tree_unfolds_along_the_answers(scene):
    names = "abcdefg"
    paths = itertools.product(*[(name, f"NOT {name}") for name in names])
    rules = "".join(f"IF {' AND '.join(path)} THEN y = {place}\n" for place, path in enumerate(paths))
    text = "model sugeno\nconclude y from 0 to 127\n" + "".join(f"ask {name}\n" for name in names) + rules
    chart = data.chart("tree", scene(text, dict.fromkeys(names, False)))
    branch = chart.panels[0]
    while branch.branches:
        branch = next(b for b in branch.branches if b.level)
    assert branch.outcome == "y = 127"
    assert "folded" in chart.notes[0]
