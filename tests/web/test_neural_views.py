"""The classroom's neural views, worked in a browser and compared with the Python API."""

import json
import re
from html import unescape

import httpx
import numpy as np
import pytest

import xshell
from xshell.files import bundled
from xshell.knowledge.editing import reweigh
from xshell.knowledge.statements import Rule
from xshell.knowledge.writing import write_statement
from xshell.learning import digits
from xshell.web import app
from xshell.web.classroom import backpropagation
from xshell.web.classroom.digits import reader

XOR = [{"x1": x1, "x2": x2, "y": "yes" if y else "no"} for x1, x2, y in backpropagation.XOR]


def settled(page, selector):
    page.wait_for_selector("form:not([aria-busy])")
    assert page.inner_text("#problem") == ""
    assert page.evaluate("document.documentElement.scrollHeight") == 720
    return page.locator(selector).all_text_contents()


@pytest.fixture(scope="module")
def post(site):
    with httpx.Client(base_url=f"{site}classroom/", trust_env=False, timeout=60) as client:
        yield lambda view, **state: client.post(view, json=state)


def hidden(response):
    pairs = re.findall(r'type="hidden"[^>]* name="(\w+)" value="([^"]*)"', response.text)
    return {name: unescape(value) for name, value in pairs}


def test_bars_and_rules_follow_the_inputs_and_a_weight(visit):
    page = visit("classroom/known", 1280)
    page.check('[name="in:feathers"][value=yes]')
    page.check('[name="in:engine"][value=no]')
    page.fill('[name="w:2"]', "0.5")
    kb = reweigh(xshell.load("flying-objects"), "bird", "0.5 beak")
    consultation = xshell.Consultation(kb).supposing({"feathers": True, "engine": False})
    sums = [figure for finding in consultation.findings.values() for figure in finding.balances[0][1:]]
    assert list(map(float, settled(page, "#gauges b"))) == pytest.approx(sums)
    assert settled(page, "#rules .rule") == list(map(write_statement, xshell.rules(kb, "bird").every(Rule)))
    assert settled(page, "#proofs .rule") == list(map(consultation.because, consultation.findings))
    assert settled(page, "[data-figure=holds]") == ["feathers", "bird"]
    page.click("[data-act=reset]")
    assert settled(page, "#w-2") == ["+2.2"]


def test_a_step_is_the_classic_trainers_and_playing_learns(visit):
    page = visit("classroom/backpropagation", 1280)
    kb = xshell.network(XOR, kinds={"x1": "number", "x2": "number"}, hidden=(3, 2)).kb
    for row in (1, 2):
        step = xshell.step(kb, XOR, row, 0.5)
        errors = [float(cells[-1]) for cells in step.report[2].rows[::-1]]
        assert [float(text[2:]) for text in settled(page, ".delta")] == pytest.approx(errors, abs=7e-5)
        page.click("[data-act=step]")
        kb = step.kb
    page.select_option("[name=rate]", "2")
    page.check("[name=play]")
    page.wait_for_selector("#right:text-is('4/4')")
    page.uncheck("[name=play]")
    page.select_option("[name=problem]", "own")
    assert settled(page, "#plane .one") == []
    page.mouse.click(1160, 265)
    settled(page, "#plane")
    [(x, y, wanted)] = json.loads(page.input_value("[name=points]"))
    assert (x, y, wanted) == pytest.approx((0.62, 0.62, 1), abs=0.05)
    page.fill("[name=layers]", "{2, 1}")
    page.keyboard.press("Enter")
    assert len(settled(page, ".delta")) == 3


def test_a_drawn_digit_is_proved_and_corrected_for_one_visitor(visit, post):
    page = visit("classroom/digits", 1280)
    page.mouse.move(60, 200)
    page.mouse.down()
    for x, y in (90, 160), (140, 155), (165, 200), (130, 260), (60, 330), (180, 335):
        page.mouse.move(x, y)
    page.mouse.up()
    assert settled(page, "#digit") == ["2"]
    picture = page.input_value("[name=picture]")
    marked = page.eval_on_selector_all(".proves", "all => all.map(pixel => pixel.id)")
    answers = {name: bit == "1" for name, bit in zip(digits.PIXELS, picture, strict=True) if name in marked}

    def is_proved(given):
        finding = xshell.Consultation(reader().engine.kb).supposing(given).finding("digit")
        return (finding.status, finding.value) == ("proved", "two")

    assert is_proved(answers)
    assert not any(is_proved({n: a for n, a in answers.items() if n != dropped}) for dropped in marked)
    page.click('[data-act="teach:seven"]')
    assert settled(page, "#digit") == ["7"]
    assert '"digit">2<' in post("digits", picture=picture).text


def test_the_reader_gets_95_percent_of_new_digits():
    rows = list(digits.rows(1000, seed=1))
    right = np.mean(
        xshell.predict(reader().engine.kb, rows)["digit"].values == [row["digit"] for row in rows]
    )
    assert right >= 0.95
    assert reader().accuracy == pytest.approx(right, abs=0.005)  # a tie counts as a miss


def test_the_bundled_digits_are_the_generators():
    lines = bundled(".csv")["digits"].read_text().splitlines()[1:51]
    assert lines == [",".join(map(str, row.values())) for row in digits.rows(50, seed=0)]


def test_a_digits_place_and_size_do_not_count():
    strokes = digits.written(5, np.random.default_rng(0))
    assert (digits.pixels(strokes) == digits.pixels(3 * strokes + (40, -7))).all()
    assert digits.pixels(np.ones((1, 2, 2))).sum() == 1


def test_frames_give_the_weights_of_as_many_steps(post):
    stepped = framed = hidden(post("backpropagation", act="problem", problem="ring"))
    framed = hidden(post("backpropagation", **framed, act="frame"))
    for _ in range(2):
        stepped = hidden(post("backpropagation", **stepped, act="step"))
        stepped = hidden(post("backpropagation", **stepped, act="epoch"))
    assert (stepped["updates"], stepped["weights"]) == ("80", framed["weights"])


@pytest.mark.parametrize("name", ["zoo", "news2", "car-start"])
def test_other_bases_are_shown_and_reweighed(post, name):
    assert 'id="gauges"' in post(f"known/{name}").text
    if name != "car-start":
        assert post(f"known/{name}", act="w:0", **{"w:0": "0"}).text != post(f"known/{name}", act="x").text


def test_names_stay_text(tmp_path):
    from fastapi.testclient import TestClient

    path = tmp_path / "odd.kb"
    path.write_text('ask "<i>a" "<i>?"\nconclude "<i>b"\nneuron "<i>b"\n  1 "<i>a"\n')
    text = TestClient(app(path, classroom=True)).get("/classroom/known/odd").text
    assert "&lt;i&gt;b" in text and "<i>" not in text


@pytest.mark.parametrize(
    ("view", "state"),
    [
        *(
            ("backpropagation", {"act": "layers", "layers": text})
            for text in ("7,1", "2,2,2,2,1", "3", "", "²,1")
        ),
        ("backpropagation", {"points": json.dumps([[0, 0, 1]] * 81)}),
        ("backpropagation", {"points": json.dumps([[0, 0, 1]] * 80), "act": "point", "at": "0.5,0.5"}),
        ("backpropagation", {"points": "[]", "act": "frame"}),
        ("backpropagation", {"weights": "[NaN]"}),
        ("backpropagation", {"rate": "1e9"}),
        ("backpropagation", {"weights": json.dumps([0] * 20), "updates": 10**6, "act": "step"}),
        ("digits", {"picture": "1" * 46}),
        ("digits", {"act": "draw", "at": "here"}),
        ("digits", {"corrections": json.dumps([["1" * 45, 1]] * 21)}),
        ("known", {"act": "w:0", "w:0": "nan"}),
        ("known", {"changes": '{"99": 1}'}),
        ("known", {"in:wings": "perhaps so"}),
        ("known", {"version": "older"}),
        ("known/bike-ride", {}),
    ],
)
def test_what_is_past_a_limit_is_refused(post, view, state):
    assert post(view, **state).status_code == 422
