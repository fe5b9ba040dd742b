"""`learn --like` keeps what a person added, or names what no longer fits."""

import numpy as np
import pytest

import xshell
from xshell.cases.reading import Reading
from xshell.learning.learn import learn
from xshell.learning.options import Options
from xshell.learning.relearning import prepare

ADDED = """\
# Checked with the nurse.
ask smoker "Do you smoke?"  # not in the table
help smoker "Pipes count."
conclude refer "See a doctor."
advice refer "Go today."
IF ill AND smoker THEN risky
IF risky OR size > 9 THEN refer  # her rule
synonyms risky "at risk"
"""


@pytest.fixture
def cases(table):
    random = np.random.default_rng(0)
    size, fever = random.uniform(0, 10, 60).round(1), random.random(60) < 0.5
    ward = random.integers(1, 13, 60)
    return table(size=size, fever=fever, ward=ward, ill=(size + 4 * fever > 7).tolist())


def learned(path, like=None, targets=(), ignore=(), kinds=None, **options):
    options = Options(like=like and xshell.read(like), **options)
    cases, options = prepare(path, targets, ignore, kinds or {}, Reading(), options)
    return learn(cases, options).kb.text, " ".join(cases.notices)


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": (2,), "epochs": 30},
        {"method": "classic", "epochs": 3},
        {"model": "mamdani", "sets": 2, "epochs": 2},
        {"model": "anfis", "sets": 2, "epochs": 2},
        {"model": "fuzzy-tree", "sets": 2, "epochs": 2},
    ],
)
def test_additions_stay_through_every_relearning(cases, options):
    first, _ = learned(cases, **options)
    second, _ = learned(cases, first + ADDED, **options)
    assert set(ADDED.splitlines()) <= set(second.splitlines())
    assert learned(cases, second, **options)[0] == second
    assert xshell.read(second).note("held-out", "ill", "yes")
    (decision,) = xshell.decide(
        xshell.read(second), [{"size": 9.9, "fever": "yes", "ward": 1, "smoker": "yes"}]
    )
    assert decision.findings["refer"].is_positive


def test_an_added_rule_is_told_from_the_learned_rules_beside_it(cases):
    rule = "IF size > 9.5 AND NOT fever THEN ill"
    first, _ = learned(cases, model="mamdani", sets=2, epochs=2)
    fresh, _ = learned(cases, model="mamdani", sets=3, epochs=2)
    second, notices = learned(cases, f"{first}{rule}\n", model="mamdani", sets=3, epochs=2)
    rules = [{line for line in text.splitlines() if line.startswith("IF")} for text in (fresh, second)]
    assert rules[1] == rules[0] | {rule}
    assert "held-out" not in second and "measured without" in notices


def test_a_premise_may_be_shared_with_a_learned_rule_only_for_another_conclusion(cases):
    options = {"model": "fuzzy-tree", "sets": 2, "epochs": 2}
    first, _ = learned(cases, **options)
    start = next(line for line in first.splitlines() if line.startswith("IF")).partition("THEN")[0]
    assert f"{start}THEN x" in learned(cases, f"{first}conclude x\n{start}THEN x = 1\n", **options)[0]
    with pytest.raises(xshell.XshellError, match="premise of a learned one"):
        learned(cases, f"{first}{start}THEN ill = 1\n", **options)


def test_a_guard_and_the_comments_in_a_neuron_stay(cases):
    first, _ = learned(cases, hidden=())
    old = first.replace('"Fever?"', '"Fever?" if awake\nask awake').replace(" bias", " bias  # too low?")
    second, _ = learned(cases, old.replace("score ill", "# Reviewed.\nscore ill  # by Ann"), hidden=())
    assert '"Fever?" if awake' in second and "\nask awake" in second and "held-out" not in second
    assert "# Reviewed.\n# too low?" in second and "score ill  # by Ann" in second


@pytest.mark.parametrize(
    ("addition", "named"),
    [
        ("ask smoker\nneuron ill\n  +2 smoker", "smoker, which is not a column"),
        ("conclude x\nIF h1 THEN x\nneuron ill", "IF h1 THEN x`: h1 is a hidden unit"),
        ("conclude x\nIF ward > 3 THEN x\nneuron ill", "IF ward > 3 THEN x`: ward is not a number"),
    ],
)
def test_what_cannot_stay_is_named(cases, addition, named):
    first, _ = learned(cases, hidden=(1,), epochs=30, ignore=["ward"])
    old = first.replace("neuron ill", addition) + "ask ward from 1 to 12\n"
    with pytest.raises(xshell.XshellError, match=named):
        learned(cases, old, kinds={"ward": "choice"}, hidden=())


def test_earlier_options_are_repeated_until_they_are_overruled(cases):
    given = {"targets": ["Fever"], "ignore": ["size"], "kinds": {"ward": "choice"}, "weights": {"yes": 3}}
    first, _ = learned(cases, hidden=(), **given)
    second, notices = learned(cases, first, hidden=())
    assert second == first and "--target Fever --ignore size --as ward=choice --weight yes=3" in notices
    third, _ = learned(cases, first, targets=["ill"], kinds={"size": "number"}, hidden=())
    kb = xshell.read(third)
    assert list(kb.conclusions) == ["ill"] and "size" in kb.inputs and "--weight" not in third


def test_a_file_that_records_no_options_still_gives_its_kinds_and_target(table):
    path = table(ill=[n % 12 in (2, 7) for n in range(96)], ward=[n % 12 + 1 for n in range(96)])
    first, _ = learned(path, targets=["ill"], kinds={"ward": "choice"}, hidden=())
    old = "".join(line for line in first.splitlines(keepends=True) if not line.startswith("#"))
    assert learned(path, old, hidden=())[0] == first


def test_advice_for_a_class_that_is_gone_waits_for_its_return(table):
    both = table("all.csv", a=["p", "q", "r"] * 8, y=["x", "w", "z"] * 8)
    fewer = table(a=["p", "q"] * 8, y=["x", "w"] * 8)
    advice = 'advice y is z "Rest."'
    second, notices = learned(fewer, f"{learned(both)[0]}{advice}\n")
    assert advice in notices and f"\n{advice}" in learned(both, second)[0]


def test_an_added_conclusion_is_not_lost_to_a_new_column_of_its_name(table, cases):
    old = learned(cases, hidden=())[0] + ADDED
    wider = table("wider.csv", size=[1.5, 9.5, 4] * 8, refer=["yes", "no"] * 12, ill=["no", "yes", "no"] * 8)
    with pytest.raises(xshell.XshellError, match="refer is asked"):
        learned(wider, old, hidden=())
    assert "THEN refer" in learned(wider, old, ignore=["refer"], hidden=())[0]


def test_a_written_file_keeps_its_conclusions_and_what_its_guards_read(table):
    old = "ask a\nask b if quiet\nconclude x\nconclude y\nIF NOT a THEN quiet\nIF quiet AND b THEN x AND y\n"
    a, b = [True, False] * 12, [True, True, False, False] * 6
    text, _ = learned(table(a=a, b=b, x=a, y=b), old, hidden=())
    assert list(xshell.read(text).conclusions) == ["x", "y"]
    assert 'ask b "b?" if quiet' in text and "IF NOT a THEN quiet" in text and "THEN x" not in text


def test_only_the_rules_that_were_learned_may_guess(table):
    path = table(x=np.arange(40) / 4, y=np.arange(40) % 20 / 3)
    text, _ = learned(path, model="anfis", sets=2, epochs=2)
    kb = xshell.read(f"{text}conclude z from 0 to 9\nIF x > 3 THEN z = 5\n")
    assert [kb.is_written("y"), kb.is_written("z")] == [False, True]
    trained = xshell.read("model mamdani\nask a\nconclude y\nIF a THEN y\nfrequencies y (3 yes, 4 no)")
    assert trained.is_written("y")


def test_the_command_repeats_the_earlier_options(run, cases):
    run(f"learn '{cases}' -o a.kb --hidden 0 --ignore size --as ward=choice")
    result = run(f"learn '{cases}' -o b.kb --hidden 0 --like a.kb")
    assert "--ignore size --as ward=choice" in result.stderr
    assert xshell.load("b.kb").text == xshell.load("a.kb").text


def test_the_comments_in_an_added_neuron_are_not_repeated(cases):
    old = f"{learned(cases, hidden=())[0]}conclude x\nneuron x\n  +1 ill  # a guess\n"
    assert learned(cases, old, hidden=())[0].count("# a guess") == 1
