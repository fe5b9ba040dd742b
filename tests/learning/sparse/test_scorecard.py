from decimal import Decimal

import numpy as np
import pytest

import xshell
from xshell.cases.guessing import guess_cases
from xshell.knowledge.reading import assemble
from xshell.knowledge.statements import COMPARISONS, Score, conditions
from xshell.knowledge.writing import write_statement
from xshell.learning.features import encode, even_cuts, input_features
from xshell.learning.sparse.boosting import Boosting
from xshell.learning.sparse.cross_validation import Classification
from xshell.learning.sparse.mlp import Layer, class_scores, forward
from xshell.learning.sparse.scorecard import Scorecard
from xshell.learning.sparse.to_statements import Output
from xshell.learning.targets import Target


def clinic(table, count=1200):
    """Cases drawn from a scorecard that is known."""
    generator = np.random.default_rng(0)
    age, pulse, idle = (generator.uniform(low, low + 100, count).round(1) for low in (0, 50, 0))
    smokes = generator.random(count) < 0.4
    points = 2 * (age > 60) + (pulse <= 60) + (pulse > 120) + smokes
    return table(age=age, pulse=pulse, idle=idle, smokes=smokes, ill=points >= 2)


def test_a_scorecard_is_found_again_with_its_round_bands(table):
    kb = xshell.read(xshell.learn(source := clinic(table), hidden=()).text)
    [score] = kb.every(Score)
    premises = {write_statement(line).split(maxsplit=1)[1] for line in score.lines}
    assert premises == {"age > 60", "pulse <= 60", "pulse > 120", "smokes", "bias"}
    assert all(line.points == int(line.points) and abs(line.points) < 10 for line in score.lines)
    assert xshell.test(kb, source).accuracy == 1


@pytest.mark.parametrize("options", [("p", "q"), ("p", "q", "r", "s")])
@pytest.mark.parametrize("seed", range(3))
def test_a_score_gives_its_layers_verdicts_in_bands_that_never_overlap_or_tie(table, options, seed):
    generator = np.random.default_rng(seed)
    a, b = generator.normal(50, 20, (2, 300)).round(1)
    colours = generator.choice(["red", "green", "blue", "grey"], 300)
    cases = guess_cases(table(a=a, b=b, c=colours, y=np.resize(options, 300)))
    features = input_features(cases.inputs, {c.name: even_cuts(c) for c in cases.inputs[:2]})
    outputs = [Output("y", option) for option in options[len(options) == 2 :]]
    layer = Layer(*(generator.normal(size=(1, len(outputs), n)) for n in (len(features), 1)))
    values = encode(features, cases.inputs)
    written = Scorecard(features, values, Target(cases.targets[0])).write(layer, outputs)
    kb = xshell.read(assemble([*(c.variable for c in (*cases.inputs, *cases.targets)), *written]).text)
    findings = [decision.findings["y"] for decision in xshell.decide(kb, cases)]
    wanted = np.array(options)[class_scores(forward([layer], values)[-1][0]).argmax(axis=0)]
    assert all(finding.status == "proved" for finding in findings)
    assert np.mean([finding.value for finding in findings] == wanted) > 0.9
    for score in kb.every(Score):
        bands = [list(conditions(line.premise)) for line in score.lines[:-1]]
        for value in [*a, *map(float, even_cuts(cases.inputs[0]))]:
            own = (band for band in bands if band[0].name == "a")
            assert sum(all(COMPARISONS[c.comparison](value, float(c.threshold)) for c in b) for b in own) <= 1


def test_cuts_are_round(table):
    [age, pulse, *_] = guess_cases(clinic(table)).inputs
    assert even_cuts(age) == [Decimal(n) for n in range(10, 100, 10)]
    assert even_cuts(pulse, 1) == [100]


def test_boosted_weights_give_the_sums_that_boosting_reached_and_never_see_their_fold(table):
    cases = guess_cases(clinic(table, 300))

    def boosted(values):
        validation = Classification(cases, Target(cases.targets[0]), 0)
        validation.targets[0, validation.folds == 0] = values
        boosting = Boosting(validation, dict.fromkeys((c.name for c in cases.inputs), 1), 0)
        features = boosting.patterns(20).features
        return boosting.sums, forward([boosting.layer(features)], encode(features, cases.inputs))[-1]

    (reached, sums), (other, _) = boosted(0), boosted(1)
    assert sums == pytest.approx(reached, abs=1e-3)
    assert other[0] == pytest.approx(reached[0]) and other[1] != pytest.approx(reached[1])


def test_of_inputs_that_repeat_each_other_tanh_units_keep_few(table):
    generator = np.random.default_rng(0)
    hidden = generator.normal(size=(2, 500))
    mixed = generator.normal(size=(8, 2)) @ hidden + generator.normal(0, 0.02, (8, 500))
    source = table(
        **dict(zip("abcdefgh", mixed.round(2), strict=True)), y=np.square(hidden).sum(axis=0) > 1.4
    )
    kb = xshell.learn(source, hidden=(6,))
    assert len(kb.upstream(["y"]) & kb.inputs.keys()) <= 3 and xshell.test(kb, source).accuracy > 0.93
