import pytest

import xshell
from xshell import Consultation, XshellError
from xshell.engines import engine_for
from xshell.knowledge.answers import Bound
from xshell.neural.network import Network

TRIAGE = """\
ask fever
ask confusion
conclude urgent
conclude care one of home, clinic
IF fever AND confusion THEN urgent
IF urgent THEN care is clinic
OTHERWISE care is home
"""


def consulted(kb, **answers):
    consultation = Consultation(xshell.read(kb) if "\n" in kb else xshell.load(kb), settle_all=True)
    for name, answer in answers.items():
        consultation.answer(answer, name)
    return consultation


def standing(consultation, name):
    finding = consultation.finding(name)
    return finding.status, finding.value


def test_the_textbook_consultation():
    consultation, seen = Consultation(xshell.load("flying-objects")), []
    while question := consultation.question:
        consultation.answer("+1")
        seen.append((question.name, *consultation.findings["bird"].balances[0][1:]))
    assert seen == [("feathers", 2.8, 4.3), ("beak", 5.0, 2.1)]
    assert consultation.because("bird") == "IF feathers AND beak THEN bird"


def test_a_dont_know_stays_in_unknown():
    consultation = consulted("flying-objects", wings=1, tail=0, beak=1, feathers=1, engine=-1)
    assert consultation.findings["bird"].balances[0][1:] == (5.3, 0.2)
    assert [finding.value for finding in consultation.findings.values()] == [True, False, False]


@pytest.mark.parametrize(("bias", "value"), [("0", False), ("1e-40", True), ("-1e-40", False)])
def test_weights_are_exact_decimals(bias, value):
    kb = f"ask a\nask b\nask c\nconclude y\nneuron y\n0.1 a\n0.2 b\n-0.3 c\n{bias} bias"
    assert standing(consulted(kb, a=1, b=1, c=1), "y") == ("proved", value)


def test_no_proof_within_the_rounding_of_tanh():
    kb = "ask a\nconclude y\nneuron h tanh\n40 a\nneuron y\n-1 h\n1 bias"  # truly a hair above zero
    assert standing(consulted(kb, a=1), "y")[0] != "proved"


def test_a_comparison_takes_an_unknown_number_as_unbounded():
    consultation = consulted("ask mass from 0 to 10\nconclude heavy\nIF mass > 20 THEN heavy")
    assert consultation.question.name == "mass"
    consultation.answer(25)
    assert standing(consultation, "heavy") == ("proved", True)


def test_a_bare_number_is_used_as_given():
    kb = "ask x from 0 to 10\nconclude y from 0 to 100\nneuron y\n2 x\n1 bias"
    assert standing(consulted(kb, x=50), "y") == ("graded", 101)


def test_a_number_far_outside_its_range_is_still_summed_exactly():
    kb = "ask a from 0 to 1\nask b from 0 to 1\nconclude y\nneuron y\n0.1 a\n-0.3 b\n1e-9 bias"
    for b in range(1, 40):
        assert standing(consulted(kb, a=3e13 * b, b=1e13 * b), "y") == ("proved", True)


def test_a_proof_names_the_ranges_that_it_leans_on():
    kb = "ask hr from 30 to 200\nask sbp from 60 to 200\nconclude shock\nneuron shock\n1 hr\n-1 sbp"
    assert consulted(kb, hr=40).summary()["conclusions"]["shock"]["assumes"] == ["sbp"]
    assert consulted(kb, hr=40, sbp=70).finding("shock").assumes == ()
    assert standing(consulted(kb, hr=58, sbp=50), "shock") == ("proved", True)


@pytest.mark.parametrize(
    ("definition", "low", "high"),
    [
        ("neuron y\n1 x\n-100 x > 50\n-145 bias", 45, 50),
        ("conclude t from 0 to 300\nneuron t\n3 x\nIF t > 100 AND t < 100.1 THEN y", 33.33, 33.37),
        ("conclude t from 0 to 300\nneuron t\n2 x\nIF t >= 86 AND t <= 86 THEN y", 42.99, 43),
    ],
)
def test_why_not_finds_a_narrow_stretch_of_a_number(definition, low, high):
    route = consulted(f"ask x from 0 to 100\nconclude y\n{definition}", x=4).why_not("y")
    assert low < route.changes["x"] <= high


@pytest.mark.parametrize("value", [True, "high"])
def test_why_not_refuses_a_number_that_has_no_sets(value):
    consultation = consulted("ask x from 0 to 9\nconclude t from 0 to 9\nneuron t\n1 x", x=4)
    with pytest.raises(XshellError, match="t is a number"):
        consultation.why_not("t", value)


@pytest.mark.parametrize("default", ["ALWAYS plan is home (0.1)", "OTHERWISE plan is home"])
def test_no_default_is_given_while_a_rule_could_overturn_it(default):
    kb = "ask fever\nask rash\nconclude plan one of hospital, home\n"
    kb += f"IF fever AND rash THEN plan is hospital\n{default}"
    consultation = consulted(f'{kb}\nadvice plan is home "Stay at home."', fever=1, rash=0)
    finding = consultation.finding("plan")
    assert (finding.value, finding.pending, finding.fallback) == (None, ("hospital",), "home")
    assert "advice" not in consultation.summary()["conclusions"]["plan"]
    assert (
        consultation.supposing({"rash": False}).summary()["conclusions"]["plan"]["advice"] == "Stay at home."
    )


def test_dont_knows_leave_a_likely_value_and_what_would_settle_it():
    consultation = consulted("flying-objects", feathers=1, beak=0, engine=0, wings=0, tail=0)
    assert consultation.question is None
    assert standing(consultation, "bird") == ("likely", True)
    assert consultation.finding("bird").needs[0] == "beak"


def test_nothing_known_is_open():
    consultation = consulted("flying-objects", feathers=0, beak=0, engine=0, wings=0, tail=0)
    assert standing(consultation, "plane") == ("open", None)


def test_a_rule_that_could_still_fire_is_never_waved_away():
    consultation = consulted(TRIAGE, fever=1, confusion=0)
    assert standing(consultation, "urgent") == standing(consultation, "care") == ("open", None)
    assert consultation.finding("urgent").note == "cannot rule out urgent; confusion would settle it"


def test_a_tie_is_open_and_names_the_options():
    finding = consulted("ask a\nconclude y one of p, q, r\nIF a THEN y is p AND y is q", a=1).finding("y")
    assert (finding.status, finding.tied) == ("open", ("p", "q"))


def test_an_incomplete_rule_base_never_proves_its_default():
    kb = "ask a\nconclude y\nIF a THEN y\nincomplete y"
    assert standing(consulted(kb, a=1), "y") == ("proved", True)
    assert standing(consulted(kb, a=-1), "y") == ("likely", False)


def test_a_guarded_question_waits_for_its_guard():
    kb = "ask flaps if wings\nask wings\nconclude glider\nIF NOT flaps THEN glider"
    assert consulted(kb).question.name == "wings"
    assert consulted(kb, wings=1).question.name == "flaps"
    assert standing(consulted(kb, wings=-1), "glider") == ("proved", False)


def test_it_settles_every_goal_unless_told_to_end_at_the_first():
    kb = xshell.read("ask a\nask b\nconclude x\nconclude y\nIF a THEN x\nIF b THEN y")
    assert Consultation(kb).supposing({"a": True}).question.name == "b"
    consultation = Consultation(kb, settle_all=False)
    consultation.answer("yes")
    assert consultation.question is None
    consultation.go_on()
    assert consultation.question is not None


def test_a_costly_question_comes_later():
    kb = "ask test\nask glance\nconclude ill\nIF test OR glance THEN ill"
    assert consulted(kb).question.name == "test"
    assert consulted(f"{kb}\ncost test 10").question.name == "glance"


def test_back_undoes_a_change_and_then_an_answer():
    consultation = consulted("flying-objects", feathers=1)
    consultation.answer(-1, "feathers")
    consultation.back()
    assert consultation.answers == {"feathers": True}
    consultation.back()
    with pytest.raises(XshellError, match="no answer to take back"):
        consultation.back()


def test_consultations_share_a_knowledge_base_and_nothing_else():
    kb = xshell.load("flying-objects")
    first, second = Consultation(kb), Consultation(kb)
    first.answer("yes")
    assert first.supposing({"beak": True}).findings["bird"].value is True
    assert (first.answers, second.answers) == ({"feathers": True}, {})


def test_a_long_chain_is_followed_to_its_end():
    rules = "\n".join(f"IF c{step} THEN c{step + 1}" for step in range(1200))
    consultation = consulted(f"ask c0\nconclude c1200\n{rules}", c0=1)
    assert consultation.because("c1200") == "IF c0 THEN c1200"


def test_the_published_mushroom_rules_prove_every_case(shared):
    score = xshell.test(xshell.load(shared / "data/mushroom.kb"), shared / "data/mushroom.csv")
    assert score.right == score.proved == 8124


def test_the_promoter_theory_rejects_every_case_in_a_few_questions(shared):
    decisions = xshell.decide(xshell.load(shared / "data/promoters.kb"), shared / "data/promoters.csv")
    assert {(f.status, f.value) for d in decisions for f in d.findings.values()} == {
        ("proved", "non-promoter")
    }
    assert sum(len(decision.asked) for decision in decisions) <= 3 * len(decisions)


@pytest.mark.parametrize(("bias", "question"), [(0, "light"), (2, None)])
def test_after_a_weighty_dont_know_it_asks_what_can_tip_the_likely_value(bias, question):
    kb = f"ask heavy\nask light\nask a\nconclude y\nneuron y\n5 heavy\n1 light\n1 a\n{bias - 1} bias"
    assert consulted(kb, a=1, heavy=1).question is None
    assert getattr(consulted(kb, a=1, heavy=0).question, "name", None) == question
    assert standing(consulted(kb, a=1, heavy=0, light=1), "y") == ("likely", True)


def test_choosing_a_question_does_not_try_every_one_of_many_thresholds(monkeypatch):
    rules = (f"IF a > {step} AND b < {step} THEN y" for step in range(600))
    kb = "\n".join(["ask a from 0 to 600", "ask b from 0 to 600", "conclude y", *rules])
    tried, bounds = [], Network.bounds
    monkeypatch.setattr(Network, "bounds", lambda *call: tried.append(call[2].shape[1]) or bounds(*call))
    assert consulted(kb).question is not None
    assert 0 < max(tried) < 600


def test_a_bound_beyond_the_range_leaves_a_sum_unsettled():
    kb = xshell.read("ask x from 0 to 10\nconclude y from 0 to 100\nneuron y\n2 x")
    finding = engine_for(kb).assess({"x": Bound(">", 20.0)}, ["y"]).findings["y"]
    assert finding.needs == ("x",)
    assert finding.range[0] == pytest.approx(40) and finding.range[1] > 1e6
