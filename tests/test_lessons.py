"""Every bundled lesson runs to its end and shows what its prose says; and a lesson can do no harm."""

import math
import re

import pytest

from xshell import load
from xshell.i18n import speaking
from xshell.shell.command import commands
from xshell.shell.exercises import Exercise
from xshell.shell.lessons import bundled_lessons, read_lesson
from xshell.shell.results import Text

# What each lesson's prose relies on, in order.
SHOWN = {
    "known-unknown": [
        r"KNOWN 2\.8 .* UNKNOWN 4\.3",
        r"KNOWN 5\.0 .* TRUE",
        "NOT engine THEN bird",
        "bird is FALSE",
    ],
    "minimal-rules": [
        "IF feathers AND beak THEN",
        "IF feathers AND NOT engine",
        "IF beak THEN bird",
        "precision",
    ],
    "backpropagation": [r"cases wrong +\d of 4 +[12] of 4", r"\+0\.0000", r"cases wrong +\d of 4 +0 of 4"],
    "rules-to-network": ["0 of 32", "bird-1: strengthened", "bird-2: dropped", r"> rules\n(IF .*\n){4}\n"],
    "fuzzy-pruning": [
        r"0\.5 \(graded\)",
        "4 kept, 1 dropped",
        "4 kept, 4 dropped",
        r"> rules\n(IF .*\n){4}\n",
    ],
    "anfis": [
        "4 rules",
        "1 hybrid epoch",
        "4 rules",
        "100 hybrid",
        "9 rules",
        "1 hybrid epoch",
        "9 rules",
        "100 hybrid",
    ],
    "hybrids": ["fuzzy tree of", r"cases wrong +[1-4] of 4 +0 of 4", "1 dropped"],
    "digits": [r"Held-out accuracy of digit: 9", r"digit is seven\n", "proved"],
    "comparing": [r"expert system +96% +60% .*\n +neural network .*\n +fuzzy system .*\n +decision tree "],
}
# The exercises' answers, worked out by hand from the weights, the rules or the function.
ANSWERS = {
    "known-unknown": [-0.8 - 2.2 + 1.1, "TRUE"],
    "minimal-rules": ["open", 2.8 + 0.2],
    "backpropagation": [-0.46 - 0.9 * 0.5 + 0.82, "TRUE"],
    "rules-to-network": ["FALSE", "TRUE"],
    "fuzzy-pruning": [pytest.approx(0.7, abs=0.01), pytest.approx(0.5, abs=0.1)],
    "anfis": [pytest.approx(1.03 + 0.19 * 10 - 4.5 * 0.99, abs=0.3), pytest.approx(-1 / math.e, abs=0.1)],
    "hybrids": ["versicolor", "open"],
    "digits": [-2 + 3 + 2 + 1.5, "TRUE"],
    "comparing": ["open", "virginica"],
}
with speaking("fr"):
    FRENCH = bundled_lessons()


@pytest.mark.parametrize("name", bundled_lessons())
def test_a_lesson_runs_to_its_end_on_its_own_files(run, tmp_path, name):
    own = {"flying-objects.kb", "flying-objects.csv", "xor.csv", "iris.csv"}
    for file in own:
        (tmp_path / file).write_text("the student's")
    result = run(f"lesson {name}")
    assert (result.exit_code, result.stderr) == (0, "")
    assert re.search("(?s:.*?)".join([*SHOWN[name], "End of the lesson"]), result.stdout), result.stdout
    assert {path.name for path in tmp_path.iterdir()} == own
    keys = re.findall(r"The answer to step \d+: (.*)", result.stdout)
    assert [key if key.isalpha() else float(key) for key in keys] == pytest.approx(ANSWERS[name])
    if name == "rules-to-network":  # a handout is wrapped, plain and free of hints
        assert max(map(len, result.stdout.splitlines())) <= 80
        assert "\x1b" not in result.stdout and "`undo`" not in result.stdout
    if name == "anfis":
        few, few_longer, many, many_longer = map(float, re.findall(r"Training RMSE (\S+)", result.stdout))
        assert many_longer < few_longer < few and many_longer < many < few


@pytest.mark.parametrize("path", [*bundled_lessons().values(), *FRENCH.values()], ids=lambda path: path.stem)
def test_prose_holds_no_figures_and_suggests_only_real_commands(path):
    parts = [part for stage in read_lesson(path).stages for part in stage.parts]
    prose = " ".join(part.text for part in parts if isinstance(part, Text))
    assert not re.search(r"\d", re.sub("`.*?`", "", prose))
    assert set(re.findall(r"(?:[Tt]ry|[Ee]ssayez) `([\w-]+)", prose)) <= commands().keys()


@pytest.mark.parametrize("name", bundled_lessons())
def test_the_french_twin_has_the_same_commands_and_exercises(name):
    """Only names differ: those of the twin knowledge base, yes and no, titles and labels."""
    twins = zip(load("objets-volants").variables, load("flying-objects").variables, strict=True)
    words = {"objets-volants": "flying-objects", "oui": "yes", "non": "no", **dict(twins)}

    def script(path):
        steps = read_lesson(path).stages
        runs = ([*(p for p in step.parts if isinstance(p, list)), [step.exercise]] for step in steps)
        lines = [[line.text for run in step for line in run if line] for step in runs]
        quoted = re.findall(r"`(/classroom.*?)(?:/objets-volants)?`", path.read_text("utf-8"))
        return [[re.sub(r'^new .*|".*"', "", line) for line in step] for step in lines], quoted

    french, views = script(FRENCH[name])
    translated = [[re.sub(r"[\w-]+", lambda m: words.get(m[0], m[0]), t) for t in step] for step in french]
    assert (translated, views) == script(bundled_lessons()[name])
    assert "modèle de langage" in FRENCH[name].read_text("utf-8")


def test_a_lesson_in_french(run):
    shown = run("lesson known-unknown --lang fr").stdout
    assert "La première réponse" in shown and "A-t-il des plumes" in shown and ": -1.9\n" in shown
    assert "Un neurone, et" in run("lesson --lang fr").stdout


def test_a_later_step_stands_on_the_earlier_ones_unseen(run):
    whole, rest = run("lesson 1").stdout, run("lesson 1 --step 3").stdout
    assert "The first answer" not in rest and rest.partition("3/8")[2] == whole.partition("3/8")[2] != ""
    assert (
        "last step is 8" in run("lesson 1 --step 9").stderr and "Say which" in run("lesson --step 2").stderr
    )


@pytest.mark.parametrize(
    ("solution", "replies"),
    [
        (-1.9, {"-1.9": True, " −1,90": True, "-1.91": True, "1.9": False, "nan": None, "yes": None}),
        ("TRUE", {"true": True, "Yes.": True, "oui": True, "-1": False, "open": False, "2": None, "": None}),
    ],
)
def test_replies_as_students_type_them(solution, replies):
    options = ("TRUE", "FALSE", "open") if solution == "TRUE" else ()
    assert {reply: Exercise("", solution, options, 0.01, ()).check(reply) for reply in replies} == replies


@pytest.mark.parametrize(
    ("lines", "shown"),
    [
        ("> weight bird +9 tail\n> :exercise unknown bird --answer beak=no", "step 0: 13.7"),
        ("> :exercise question bird --answer feathers=yes", "step 0: beak"),
        ("> :exercise height bird", "line 3: Invalid value"),
        ("> :exercise known brid", "line 3: There is no conclusion named brid"),
        ("> :exercise known bird\nMore.", "line 3: An exercise ends its step"),
        ("> :tally alone", "line 3: Usage"),
        ("> new\n> ask exercise\n> conclude fit\n> exercise = yes", "exercise: yes"),
    ],
)
def test_a_teachers_exercises(run, tmp_path, lines, shown):
    (tmp_path / "my.lesson").write_text(f"# Mine\n> load flying-objects\n{lines}")
    result = run("lesson my.lesson")
    assert shown in result.stdout + result.stderr


def test_lessons_are_listed_and_taken_by_number(run):
    assert re.search(r"7 +hybrids +Three ways", run("lesson").stdout)
    assert run("lesson 1").stdout == run("lesson known-unknown").stdout
    assert "Did you mean anfis?" in run("lesson anfiz").stderr


def test_a_copy_plays_alike_and_replaces_nothing(run):
    assert run("lesson 1 -o mine").exit_code == 0
    assert run("lesson mine").stdout == run("lesson 1").stdout
    assert "exists" in run("lesson 4 -o mine.lesson").stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_teachers_lesson_finds_the_files_beside_it(run, tmp_path, encoding):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/and.kb").write_text("ask a\nask b\nconclude y\n")
    text = "\n# Leçon [b]\n## Un\n> load and\n> neuron y\n> +1 a\n> +1 b\n> -1 bias\n>\n> rules\n"
    (tmp_path / "class/et.lesson").write_text(text, encoding, newline="\r\n")
    shown = run("lesson class/et.lesson").stdout
    assert "Leçon [b]" in shown and "… -1 bias\n" in shown and "> rules\nIF a AND b THEN y" in shown


def test_a_lesson_leaves_unsaved_edits_and_answers_alone(run, tmp_path):
    result = run(
        "consult flying-objects", "weight bird +9 tail", "feathers = no", "lesson 1", "status", "save my.kb"
    )
    assert "1 of 5 questions answered" in result.stdout.partition("End of the lesson")[2]
    assert "+9 tail" in (tmp_path / "my.kb").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("save --force kept.kb", "writes no files"),
        ("save", "writes no files"),
        ("rules -o kept.kb --force", "writes no files"),
        ("train flying-objects -o kept.kb --force", "writes no files"),
        ("teach plane --append new.csv", "writes no files"),
        ("report new.md", "writes no files"),
        ("save-answers new.json", "writes no files"),
        ("export -o new.dot", "writes no files"),
        ("plot -o new.svg", "writes no files"),
        ("decide flying-objects -o new.csv", "writes no files"),
        (": EDIT", "may not run `edit`"),
        ("lesson my.lesson", "may not run `lesson`"),
        ("purple", "purple"),
        ("teach plane", "asks for more lines"),
    ],
)
def test_a_line_that_fails_or_would_write_stops_the_lesson(run, tmp_path, line, cause):
    kept = "ask feathers\nconclude plane\nIF feathers THEN plane\n"
    (tmp_path / "kept.kb").write_text(kept)
    (tmp_path / "my.lesson").write_text(f"# Mine\n> load kept.kb\n> {line}\n\nNever shown.")
    result = run("lesson my.lesson")
    assert result.exit_code == 1 and "my.lesson, line 3: " in result.stderr and cause in result.stderr
    assert "Never shown" not in result.stdout
    assert len(list(tmp_path.iterdir())) == 2 and (tmp_path / "kept.kb").read_text() == kept


@pytest.mark.parametrize("text", ["", "ask wings", "# A title and no command"])
def test_what_is_no_lesson_is_refused(run, tmp_path, text):
    (tmp_path / "my.lesson").write_text(text)
    assert "is not a lesson" in run("lesson my.lesson").stderr


def test_on_a_terminal_the_student_tries_things_between_steps(tmp_path):
    from tests.shell.test_pty import Shell

    shell = Shell(tmp_path, "lesson", "1")
    try:
        shell.type("weight bird -9 feathers\r", "Set.")
        assert "The first answer" not in shell.text
        shell.type("\r", "KNOWN 2.8")
        shell.wait_for("Try `why`")
        shell.type("no\r", "Does it have an engine?")
        shell.type("\r", "IF feathers AND beak THEN bird")
        shell.wait_for("Try `what-if")
        shell.type("back\r", "2/8  The first answer")
        shell.wait_for("Try `why`")
        assert shell.leaves("quit\r")
    finally:
        shell.process.close(force=True)


def test_on_a_terminal_a_long_step_pauses_and_an_exercise_is_checked(tmp_path):
    from tests.shell.test_pty import Shell

    lines = "".join(f"    line {number}\n" for number in range(200))
    exercise = "## Short\n> :exercise known bird --answer beak=yes"
    (tmp_path / "my.lesson").write_text(f"# Mine\n## Long\n> load flying-objects\n\n{lines}{exercise}")
    shell = Shell(tmp_path, "lesson", "my.lesson")
    try:
        shell.type("\r", "line 30")
        shell.wait_for("Enter shows more")
        shell.type("\r", "line 60")
        assert "line 199" not in shell.text
        shell.type("why\r", "lesson>")
        shell.type("\r", "answer>")
        shell.type("2\r", "Not quite")
        shell.type("2,2\r", "Right: the engine finds 2.2")
        assert shell.leaves("quit\r")
    finally:
        shell.process.close(force=True)
