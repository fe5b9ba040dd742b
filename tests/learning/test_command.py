import json
import re
from pathlib import Path

import pytest

import xshell

FRUIT = "colour,firm,mass,fruit\n" + "".join(
    f"red,yes,{150 + n}.5,apple\nyellow,no,{151 + n}.5,banana\nred,no,{5 + n}.5,cherry\n" for n in range(10)
)


@pytest.fixture
def learn(run):
    def learn(text, options=""):
        Path("t.csv").write_text(text, encoding="utf-8")
        return run(f"learn t.csv -o t.kb --force {options}")

    return learn


def accuracy(run):
    return json.loads(run("test t.kb t.csv --json").stdout)["accuracy"]


def test_the_first_line_names_a_likelier_target(run, table):
    path = table(
        **{"class": ["edible", "poison"] * 10}, smell=["sweet", "foul"] * 10, habitat=["wood", "grass"] * 10
    )
    first = run(f"learn {path.name} -o a.kb").stdout.splitlines()[0]
    assert "to learn habitat" in first and '--target "class"' in first


def test_it_reports_what_it_read_and_how_it_did(run):
    result = run("learn vote -o mine")
    said = " ".join(result.stdout.split())
    assert (
        "party (target) choice: republican or democrat" in said and "physician-fee-freeze yes/no 11" in said
    )
    assert re.search(r"accuracy of party: 9\d\.\d% \(always guessing democrat: 61\.4%\)", said)
    caught, missed = map(int, re.search(r"republican 168 (\d+) (\d+)", said).groups())
    assert caught + missed == 168 and re.search(r"Dropped \d+ inputs?: water-project-cost-sharing", said)
    asked = json.loads(run("test mine.kb vote --json").stdout)["mean_questions"]
    assert f"Mean questions: {asked:.1f}," in said
    assert run("check mine.kb").exit_code == 0


def test_no_file_is_lost(run):
    Path("old.kb").write_text("mine")
    assert "--force" in run("learn iris -o old.kb").stderr and Path("old.kb").read_text() == "mine"
    Path("t.csv").write_text(FRUIT)
    assert run("learn t.csv -o t.csv --force").exit_code == 1 and Path("t.csv").read_text() == FRUIT
    assert run("learn iris").exit_code == 2


def test_at_the_prompt_it_is_loaded_but_never_saved_over_the_old_file(run):
    Path("old.kb").write_text("ask a\nconclude y\nIF a THEN y\n")
    result = run("consult old.kb", "learn iris", "save", "consult", "undo", "show")
    assert "Name a file" in result.stderr and "Petal" in result.stdout and "IF a THEN y" in result.stdout
    assert "species" not in Path("old.kb").read_text()


def test_columns_can_be_chosen_ignored_and_retyped(learn):
    assert learn(FRUIT, "--target Firm --ignore fruit --ignore mass --as firm=choice").exit_code == 0
    kb = xshell.load("t.kb")
    assert kb.conclusions["firm"].options == ("yes", "no") and set(kb.inputs) <= {"colour"}


def test_wording_survives_even_while_a_question_is_not_needed(learn):
    Path("old.kb").write_text(
        'title "Fruit"\nask colour "What colour?" one of yellow, red\n'
        'ask firm "Is it firm?"\nhelp firm "Press."\n'
        'conclude fruit "It is" one of apple, plum\nadvice fruit is apple "Wash it."\n'
        'advice fruit is plum "Stone it."\n'
        "IF firm THEN fruit is apple\n"
    )
    learn(FRUIT, "--like old.kb --ignore mass --cost firm=1000000")
    assert "firm" not in xshell.load("t.kb").inputs
    learn(FRUIT, "--like t.kb --ignore mass --cost firm=1")
    kb = xshell.load("t.kb")
    assert (kb.title, kb.inputs["firm"].text, kb.inputs["colour"].options) == (
        "Fruit",
        "Is it firm?",
        ("yellow", "red"),
    )
    assert "Press." in kb.text and "Wash it." in kb.text and "Stone it." not in kb.text


def test_names_and_values_stay_the_users_own(learn, run):
    rows = [
        ("2", "a [b]", "IF"),
        ("5more", "a [b]", "très bien"),
        ("2", "bias", "très bien"),
        ("5more", "bias", "IF"),
    ]
    result = learn("Doors (n),pattern-1,Rating %\n" + "".join(",".join(row) + "\n" for row in rows * 6))
    kb = xshell.load("t.kb")
    assert kb.inputs["Doors (n)"].options == ("2", "5more") and "a [b]" in result.stdout
    assert kb.conclusions["Rating %"].options == ("IF", "très bien") and accuracy(run) == 1


@pytest.mark.parametrize("method", ["classic", "genetic"])
def test_the_teaching_methods_start_from_random_weights(learn, run, method):
    result = learn(FRUIT, f"--method {method} --hidden 3 --epochs 60")
    assert "held out" in result.stdout and accuracy(run) == 1


@pytest.mark.parametrize(
    ("text", "said", "least"),
    [
        ("a,b,y\nyes,1.5,p\nno,2.5,q\nyes,0.5,r\n", "only 3 cases", 1),
        ("a,b,y\nyes,yes,no\nno,no,no\nyes,no,yes\nno,yes,yes\n", "only 4 cases", 1),
        (FRUIT + "green,yes,90.5,pear\n", "fruit is pear in one case only", 0.95),
        (FRUIT + "red,yes,150.5,cherry\n", "a different fruit, as in rows 2 and 32", 0.95),
        (FRUIT + "red,yes,150.5,\n", "Left out 1 case with no fruit", 1),
        ("k,e,a,y\n" + "k,,yes,p\nk,,no,q\n" * 9, "Set aside k: it is always k", 1),
        ("a,code,y\n" + "yes,P,p\nno,Q,q\nno,P,p\nyes,Q,q\n" * 9, "code alone gives y away", 1),
        ("a,y\n" + "yes,p\nno,p\nyes,q\nno,q\n" * 9, "No column predicted y", 0.5),
        ("a,y\n" + ("yes,p\nno,p\n" * 5 + "yes,q\nno,q\n") * 6, "No held-out case of q was caught", 0.8),
    ],
)
def test_an_awkward_table_gives_a_sensible_knowledge_base(learn, run, text, said, least):
    result = learn(text)
    assert result.exit_code == 0 and said in result.output and accuracy(run) >= least


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("a,y\nyes,p\nno,p\n", "", "it is always p"),
        ("a,a,y\nyes,no,p\nno,yes,q\n", "", "both named a"),
        (
            "a,name\n" + "".join(f"{n % 2},person {n}\n" for n in range(30)),
            "",
            "it holds names or identifiers",
        ),
        (FRUIT, "--target friut", "Did you mean fruit?"),
        (FRUIT, "--as mass=yesno", "no cell of mass is yes or no"),
        (FRUIT, "--weight aple=3", "Did you mean apple?"),
        (FRUIT, "--weight apple", "needs a name, = and a value"),
        (FRUIT, "--weight apple=nan", "must weigh"),
        (FRUIT, "--cost mas=3", "Did you mean mass?"),
        (FRUIT, "--hidden 8,0", "at least 1 unit"),
        (FRUIT, "--hidden many", "as in 8 or 8,4"),
        (FRUIT, "--brevity -1", "from 0 to 100"),
        (FRUIT, "--rate inf", "--rate must be above 0"),
        (FRUIT, "--method hybrid", "does not apply to the neural"),
        (FRUIT, "--sets 3", "only to --model"),
    ],
)
def test_bad_input_is_refused_with_its_cause(learn, text, options, said):
    result = learn(text, options)
    assert result.exit_code in (1, 2) and said in result.stderr and not Path("t.kb").exists()


@pytest.mark.parametrize("rate", ["0.000001", "10"])
def test_no_rate_gives_weights_that_are_not_numbers(learn, run, rate):
    assert learn(FRUIT, f"--rate {rate} --hidden 4,4 --epochs 50").exit_code == 0 and accuracy(run) > 0.3


def test_the_bundled_bases_are_learned_and_worded():
    for name in ("soybean", "zoo"):
        kb = xshell.load(name)
        assert (
            kb.frequencies and "CC BY 4.0" in kb.text and all(" " in ask.text for ask in kb.inputs.values())
        )
    score = xshell.test(xshell.load("soybean"), "soybean")
    assert score.accuracy > 0.94 and score.mean_questions < 7
