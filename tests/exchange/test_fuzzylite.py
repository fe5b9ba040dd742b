"""Exported `.fis` files, evaluated by fuzzylite and read back with MATLAB's meaning."""

import random
import shutil
import subprocess

import numpy as np
import pytest

from tests.fuzzy.plain import TIPPER
from xshell.cases.guessing import guess_cases
from xshell.engines import load
from xshell.errors import XshellError
from xshell.exchange.fis import read_fis, write_fis
from xshell.fuzzy.system import System
from xshell.knowledge.fuzzy_checks import CHOICES, PARAMETERS
from xshell.knowledge.reading import read
from xshell.knowledge.spelling import quoted
from xshell.learning.learn import learn
from xshell.learning.options import Options

pytestmark = pytest.mark.skipif(not shutil.which("fuzzylite"), reason="fuzzylite is not installed")

EXACT = 1e-5  # fuzzylite drops a rule whose strength is under 1e-6
SAMPLED = 0.02  # the two engines sample an output at different points
SHAPES = [
    *(f"{shape} ({', '.join(map(str, [2, 4, 6, 8][: len(PARAMETERS[shape])]))})" for shape in PARAMETERS),
    *(f"{shape} (4, 4)" for shape in ("rising", "falling", "s-curve", "z-curve")),
    *(f"{shape} (2, 2, 6, 6)" for shape in ("trapezoid", "pi-curve")),
    "triangle (2, 2, 6)",
    "triangle (2, 6, 6)",
    "gaussian-pair (1, 6, 2, 4)",
    "sigmoid-difference (1, 7, 3, 2)",
]


def in_fuzzylite(text, rows, folder):
    (folder / "system.fis").write_text(text, encoding="utf-8")
    np.savetxt(folder / "rows.fld", rows.T)
    options = "-i system.fis -if fis -of fld -d rows.fld -decimals 12 -dheader false -dinputs false"
    done = subprocess.run(["fuzzylite", *options.split()], cwd=folder, capture_output=True, check=True)
    return np.loadtxt(done.stdout.decode().splitlines(), ndmin=2).T


def random_rows(kb):
    generator = np.random.default_rng(0)
    return np.array(
        [
            generator.integers(len(ask.options), size=60)
            if ask.options
            else generator.uniform(*ask.limits, 60)
            for ask in kb.inputs.values()
        ],
        float,
    )


@pytest.fixture
def check(tmp_path):
    """Both readers must give xshell's outputs, within shares of each output's range."""

    def check(kb, rows=None, there=EXACT, back=1e-9):
        rows, text = random_rows(kb) if rows is None else np.array(rows, float), write_fis(kb)
        values = System(kb).run(dict(zip(kb.inputs, rows, strict=True))).values
        expected = np.concatenate([values[name] for name in kb.conclusions])
        widths = [
            [np.ptp(c.limits) if c.range else 1] for c in kb.conclusions.values() for _ in values[c.name]
        ]
        numbered = rows + np.array([[bool(ask.options)] for ask in kb.inputs.values()])
        copy = read_fis(text)
        again = list(System(copy).evaluate(dict(zip(copy.inputs, numbered, strict=True))).values())
        assert "linsmf" not in text and "linzmf" not in text and np.isfinite(expected).any()
        for found, margin in ((again, back), (in_fuzzylite(text, numbered, tmp_path), there)):
            np.testing.assert_allclose(np.divide(found, widths), expected / widths, rtol=0, atol=margin)

    return check


@pytest.mark.parametrize("name", ["xor-5-rules", "xor-8-rules"])
def test_the_bundled_systems(check, name):
    check(load(name))


@pytest.mark.parametrize("shape", SHAPES)
def test_every_input_shape_on_its_corners_and_outside_its_range(check, shape):
    head = f"model sugeno\nask x from 0 to 10\nconclude y from 0 to 1\nset x is s {shape}\n"
    check(
        read(f"{head}IF x is s THEN y = 1\nIF x is not s THEN y = 0"), [[-1e6, *np.arange(-2, 13, 0.5), 1e6]]
    )


@pytest.mark.parametrize("negation", ["", "not"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_output_shape_and_its_complement(check, shape, negation):
    kb = read(
        f"model mamdani\nask x\nconclude y from 0 to 10\nset y is s {shape}\nset y is t triangle (0, 1, 3)\n"
        f"IF x THEN y is {negation} s\nALWAYS y is t (0.3)"
    )
    if negation and shape.startswith(("gaussian", "bell", "sigmoid-")):
        with pytest.raises(XshellError, match=r"line 6: .* NOT before the .* `y is s`"):
            write_fis(kb)
    else:
        check(kb, there=SAMPLED)


@pytest.mark.parametrize("seed", range(40))
def test_every_operator_and_rule_form(check, seed):
    rng = random.Random(seed)
    model = "sugeno" if seed % 4 == 0 else "mamdani"
    chosen = {key: rng.choice(choices) for key, choices in CHOICES[model].items()}
    lines = [f"model {model}", *(f"use {key} {value}" for key, value in chosen.items())]
    lines += ["ask a", "ask c one of p, q, r, s", "ask x from 0 to 10", "set x is lo falling (1, 9)"]
    lines += ["conclude y from 0 to 10", "conclude z from 0 to 10"]
    lines += [f"set {n} is s{k} triangle ({k - 2}, {k}, {k + 2})" for n in "yz" for k in (2, 5, 8)]
    premises = [
        "a AND x is lo",
        "NOT a OR x is not lo",
        "c is one of (p, q) AND a",
        "c is not r",
        "c is p OR a",
    ]
    for number, start in enumerate(["ALWAYS", *(f"IF {premise} THEN" for premise in premises)]):
        names = rng.choice(["y", "z", "yz"]) if number else "yz"
        said = [f"{n} {'= ' if model == 'sugeno' else 'is s'}{rng.choice([2, 5, 8])}" for n in names]
        lines.append(f"{start} {' AND '.join(said)} ({rng.uniform(0.1, 1):.3f})")
    is_exact = chosen["defuzzifier"] in ("centres", "wtaver", "wtsum")
    check(read("\n".join(lines)), there=EXACT if is_exact else SAMPLED)


@pytest.mark.parametrize("aggregation", ["max", "sum", "probor"])
@pytest.mark.parametrize("tops", [(0, 15, 30), (4.87, 13.331, 29.9), (5, 5.01, 22.2), (7, 7, 7)])
def test_centres_are_exact_or_within_the_stated_error(check, aggregation, tops):
    text = f"{TIPPER}IF food is delicious THEN tip is cheap\nuse defuzzifier centres\n"
    for old, top in zip(["(0, 5, 10)", "(10, 15, 20)", "(20, 25, 30)"], tops, strict=True):
        text = text.replace(old, f"({top - 1}, {top}, {top + 2})")
    kb = read(f"{text}use aggregation {aggregation}")
    notes = []
    write_fis(kb, notes.append)
    last = notes[0].rstrip(".").split()[-1]
    error = 0 if last == "same" else float(last) * 1.05 / 30
    assert error <= (0.002 if aggregation == "probor" else 0)
    check(kb, there=error + 10 * EXACT, back=error + 1e-9)


TWO_OUTPUTS = """model sugeno
ask x from 0 to 10
conclude a from 0 to 100
conclude b from 0 to 100
set x is low gaussian (3, 0)
set x is high gaussian (3, 10)
IF x is low THEN a = 80
IF x is high THEN b = 50
"""


@pytest.mark.parametrize(
    "more",
    [
        "",
        "IF x is high THEN a = -333.3 (0.5)",
        "IF x is high THEN a = 2 * x\nIF x is low THEN b = 1 - x",
        "IF x is high THEN a = 2 * x\nuse defuzzifier wtsum",
    ],
)
def test_a_sugeno_rule_that_leaves_an_output_out_does_not_count_for_it(check, more):
    check(read(TWO_OUTPUTS + more))


@pytest.mark.parametrize(
    "names",
    [
        ("température", "temp rature", "temprature", "x"),
        ("温度", "湿度", "低", "高"),
        ("max", "sin", "very", "any"),
        ("and", "then", "not", "is"),
        ("a=b", "a#b", "a:b", "a//b"),
        ("it's", "a, [b]", "-1", "1"),
        ("%", "(x)", "<5", ">5"),
    ],
)
def test_any_name(check, names):
    for one, other, low, high in (map(quoted, names), map(quoted, names[::-1])):
        lines = [
            "model sugeno",
            f"title {one}",
            f"ask {one} from 0 to 1",
            f"ask {other} one of {low}, {high}",
        ]
        lines += [f"conclude {low} from 0 to 1", f"set {one} is {low} falling (0, 1)"]
        lines += [f"set {one} is {high} rising (0, 1)"]
        lines += [f"IF {one} is {low} AND {other} is {high} THEN {low} = 1"]
        check(read("\n".join([*lines, f"IF {one} is {high} OR {other} is {low} THEN {low} = 0"])))


@pytest.mark.parametrize(
    ("model", "target", "margin"),
    [
        ("anfis", "petal_width", 100 * EXACT),
        ("fuzzy-tree", "species", EXACT),
        ("mamdani", "petal_width", 0.005),
    ],
)
def test_learned_models(check, model, target, margin):
    learned = learn(guess_cases("iris", [target]), Options(model=model, is_scored=False))
    check(read(learned.kb.text), there=margin, back=margin)
