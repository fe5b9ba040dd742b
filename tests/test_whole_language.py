"""`rules`, `export` and `plot` on every statement of the language."""

import random

import pytest

from tests import oracle
from tests.exchange.test_clips import Clips
from tests.random_language import random_aid
from xshell import api
from xshell.charts import data
from xshell.charts.scene import Scene
from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.knowledge.answers import write_answer
from xshell.knowledge.lowering import member
from xshell.knowledge.reading import read

AID = """\
goal risk
ask age from 0 to 120 whole
ask weight from 2 to 300 unit kg
ask height from 0.4 to 2.5 unit m
ask signs any of cough, fever
let bmi = weight / height ^ 2
conclude points from 0 to 4
score points
  1 age >= 65
  2 signs has fever
  1 bmi between 30 and 40
conclude risk one of low, moderate, high
IF points >= 3 THEN risk is high
ELSE IF points = 2 THEN risk is moderate
OTHERWISE risk is low
REQUIRE IF age > 100 THEN risk is high
label risk is high "High risk"
advice risk is high "The score is {points}."
advice unsure "Ask a doctor."
"""
FUZZY = """\
model mamdani
ask x from 0 to 10
ask s any of u, v
let half = x / 2
set x is low triangle (0, 0, 10)
conclude y from 0 to 1
set y is small triangle (0, 0, 1)
set y is big triangle (0, 1, 1)
IF x is low AND s has u THEN y is small
ELSE IF half >= 0 THEN y is big
"""


def rows_of(worlds):
    return [{name: write_answer(answer) for name, answer in world.case.items()} for world in worlds]


@oracle.seeds(3)
def test_a_rule_base_reads_back_and_gives_the_same_verdicts(seed):
    kb, rng = random_aid(seed), random.Random(seed)
    found, worlds = api.rules_result(kb), rng.sample(oracle.worlds(kb), 30)
    rules, covering = read(found.kb.text), api.rules_result(kb, cases=rows_of(worlds), notify=id)
    for extraction in found.extractions:
        for world in worlds if extraction.is_complete else ():
            assert oracle.World(rules, world.case).value(extraction.name) == world.value(extraction.name)
    for extraction in [*found.extractions, *covering.extractions]:
        for rule, world in ((rule, world) for rule in extraction.rules for world in worlds):
            if world.holds(rule.premise):
                assert world.value(extraction.name) == (rule.consequents[0].value or True)
    assert read(covering.kb.text).conclusions


def test_a_rule_base_keeps_what_its_rules_and_advice_need():
    text = api.rules(read(AID)).text
    assert "IF age > 100 THEN risk is high" in text and "ELSE" not in text
    for line in AID.splitlines():
        assert line in text or line.startswith(("IF", "ELSE", "OTHERWISE"))


@oracle.seeds(12)
def test_clips_gives_the_same_verdicts_or_names_the_formula(seed, tmp_path):
    kb = random_aid(seed)
    if kb.lets:
        with pytest.raises(XshellError, match=f"`let {next(iter(kb.lets))}` is not exported"):
            api.export(kb, "clp")
        return
    run = Clips(kb, tmp_path)
    for world in random.Random(seed).sample(oracle.worlds(kb), 25):
        answers = dict(world.case)
        chosen = answers.pop("s")
        found = run(answers | {member("s", option): option in chosen for option in "uv"})
        for name, value in found.items():
            expected = world.value(name)
            assert value == (
                () if expected is None else float(expected) if kb.variables[name].range else expected
            )


def test_clips_gives_no_verdict_where_required_rules_conflict(tmp_path):
    run = Clips(read("ask a\nask b\nconclude y\nREQUIRE IF a THEN y\nREQUIRE IF b THEN NOT y"), tmp_path)
    assert [run({"a": a, "b": True})["y"] for a in (True, False)] == [None, False]


def test_fis_names_each_statement_that_it_cannot_hold():
    with pytest.raises(XshellError) as error:
        api.export(read(FUZZY), "fis")
    assert all(words in str(error.value) for words in ("`any of` question s", "`let half`", "`ELSE IF`"))


def test_graphviz_keeps_the_authors_terms():
    text = api.export(read(AID), "dot")
    for words in (
        "= weight / height ^ 2",
        "signs has fever",
        "bmi between 30 and 40",
        "2 pt",
        "ELSE",
        "REQUIRE",
    ):
        assert words in text


def scene_of(kb, answers):
    return Scene("aid", Consultation(kb).supposing(answers))


def test_the_network_lights_only_the_branch_that_fires():
    answers = {"age": 70, "signs": "fever", "weight": 70, "height": 2}
    [graph] = data.chart("network", scene_of(read(AID.replace("points = 2", "points >= 2")), answers)).panels
    levels = {node.label: node.level for node in graph.nodes}
    assert (levels["points >= 3"], levels["ELSE IF points >= 2"], levels["REQUIRE IF age > 100"]) == (1, 0, 0)
    assert {link.text: link.weight for link in graph.links}["signs has fever"] == 2


def test_a_score_is_tabled_in_points():
    [table] = data.chart("weights", scene_of(read(AID), {})).panels
    assert dict(zip(table.conditions[:3], table.values[:, 0], strict=False)) == {
        "age >= 65": 1,
        "signs has fever": 2,
        "bmi between 30 and 40": 1,
    }


@oracle.seeds(6)
def test_every_chart_that_is_offered_can_be_made(seed):
    kb = random_aid(seed) if seed else read(FUZZY)
    scene = scene_of(kb, oracle.random_answers(kb, random.Random(seed)) if seed else {"x": 3, "s": "u"})
    drawn = []
    for kind in data.CHARTS:
        try:
            assert data.chart(kind, scene).panels
            drawn.append(kind)
        except XshellError as error:
            assert str(error).startswith((f"`plot {kind}` needs", f"`plot {kind}` does not apply"))
    assert "network" in drawn
