"""That pictures can be read: nothing overlaps, and colours stay apart for the colour-blind."""

import importlib
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from xshell.cases.guessing import guess_cases
from xshell.charts import data
from xshell.charts.pictures import drawn, layout, picture, style
from xshell.learning.kbann.random_network import new_network

# Viénot, Brettel and Mollon's projections of linear RGB.
PROTAN = [[0.1124, 0.8876, 0], [0.1124, 0.8876, 0], [0.004, -0.004, 1]]
DEUTAN = [[0.2928, 0.7072, 0], [0.2928, 0.7072, 0], [-0.0223, 0.0223, 1]]


def plan_of(scene):
    graph = layout.trimmed(data.chart("network", scene).panels[0])
    return graph, layout.layered(graph)


def assert_clear(graph, plan):
    for a, b in combinations(plan.boxes.values(), 2):
        assert abs(a.y - b.y) >= layout.BOX or a.left + a.width < b.left or b.left + b.width < a.left
    for link in graph.links:
        x, y = plan.curves[link].T
        assert (np.diff(x) > -1e-9).all()
        for node, box in plan.boxes.items():
            is_under = (x > box.left) & (x < box.left + box.width) & (np.abs(y - box.y) < layout.BOX / 2)
            assert node in (link.source, link.target) or not is_under.any()


@pytest.mark.parametrize("name", ["flying-objects", "car-start", "house-plant", "bike-ride"])
def test_no_box_covers_another_or_a_link(scene, name):
    assert_clear(*plan_of(scene(name)))


def test_soybean_shows_every_input_and_class_with_a_link(scene):
    kb = new_network(guess_cases("soybean"), (8,), "sigmoid", 0)
    graph, plan = plan_of(scene(kb.text))
    assert_clear(graph, plan)
    linked = {node.label for link in graph.links for node in link[:2]}
    assert {*kb.inputs, *kb.conclusions["disease"].options} <= linked
    assert len(graph.links) <= layout.MAX_WEIGHTS and plan.height < 1200


def test_a_network_too_large_keeps_its_answers_and_says_that_it_is_cut(scene):
    asks = "".join(f"ask x{n}\n" for n in range(300))
    weights = "".join(f"  +{n + 1} x{n}\n" for n in range(300))
    large = scene(f"{asks}conclude c\nneuron c\n{weights}", {"x0": False})
    labels = {node.label for node in plan_of(large)[0].nodes}
    assert {"x0", "x299", "c"} <= labels and "x1" not in labels
    assert b"37 of 301 nodes" in picture(data.chart("network", large), "svg").content


def test_a_long_consultation_counts_the_answers_that_are_not_shown(scene):
    names = [f"q{place}" for place in range(130)]
    asks, weights = "".join(f"ask {n}\n" for n in names), "".join(f"  1 {n}\n" for n in names)
    long = scene(f"{asks}conclude c\nneuron c\n{weights}", dict.fromkeys(names[:66], True))
    assert b"TRUE after 66 answers" in picture(data.chart("known", long), "svg").content


def test_headings_too_wide_for_their_columns_slant(scene):
    [axes] = drawn(data.chart("weights", scene("zoo"))).axes
    assert {label.get_rotation() for label in axes.get_xticklabels()} == {style.SLANTED["rotation"]}


def test_letters_that_no_font_has_are_measured_in_silence(recwarn):
    importlib.reload(style)  # as pytest undoes the warning filters that an import sets
    assert style.text_width("体温\U00013000") > 0 and not recwarn


def test_the_users_matplotlib_settings_are_neither_used_nor_changed(scene):
    chart = data.chart("weights", scene("flying-objects"))
    plain = picture(chart, "svg").content
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert picture(chart, "svg").content == plain
        assert matplotlib.rcParams["text.usetex"]


@pytest.mark.parametrize("vision", [np.eye(3), PROTAN, DEUTAN], ids=["usual", "protan", "deutan"])
def test_colours_that_carry_meaning_stay_apart(vision):
    def distance(*colours):
        a, b = ((np.array(to_rgb(c)) ** 2.2 @ np.transpose(vision)).clip(0, 1) ** (1 / 2.2) for c in colours)
        return np.linalg.norm(a - b)

    assert min(distance(style.BLUE, style.ORANGE), distance(style.GOLD, style.PALE)) > 0.5
