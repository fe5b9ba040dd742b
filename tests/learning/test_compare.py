"""`compare`: its figures against plain cross-validation, its pick, and the command that it prints."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

import xshell
from tests.learning.neurofuzzy.tables import write_table
from xshell.cases.guessing import guess_cases
from xshell.evaluation.score import score
from xshell.learning.compare import Comparison, Entry, compare
from xshell.learning.learn import learn
from xshell.learning.options import Options
from xshell.learning.peers import PEERS
from xshell.learning.validation import assign_folds

U, V, W = np.random.default_rng(0).random((3, 50)).round(3)
SIZE = np.where(U + W / 3 > 0.6, "big", "small")
ANSWERS = {f"q{n}": row for n, row in enumerate(np.random.default_rng(0).choice(["yes", "no"], (6, 50)))}


def test_the_python_function_gives_what_the_command_prints(run, tmp_path):
    table = write_table(tmp_path / "t.csv", size=SIZE, **ANSWERS)
    printed = json.loads(run("compare t.csv --target size --model fuzzy-tree --seed 1 --json").stdout)
    found = xshell.compare(table, target="size", models="fuzzy-tree", seed=1)
    assert found["models"]["fuzzy-tree"]["targets"] == printed["models"]["fuzzy-tree"]["targets"]
    with pytest.raises(xshell.XshellError, match="no model named forest"):
        xshell.compare(table, models=["forest"])


def test_the_figures_are_those_of_learn_and_test(tmp_path):
    table = write_table(tmp_path / "t.csv", u=U, v=V, size=SIZE, n=np.where(W > 0.9, np.nan, U + V))
    cases = guess_cases(table, ["size", "n"])
    found = compare(cases, ["fuzzy-tree"]).summary()["models"]["fuzzy-tree"]
    folds = assign_folds(cases, 0)
    bases = [
        learn(cases.subset(folds != fold), Options(model="fuzzy-tree", is_scored=False)).kb
        for fold in range(5)
    ]
    scores = [score(kb, cases.subset(folds == fold)) for fold, kb in enumerate(bases)]
    size, n = found["targets"].values()
    assert size["accuracy"] == pytest.approx(sum(s.right for s in scores) / len(cases))
    assert n["rmse"] == pytest.approx(np.sqrt(np.mean([e**2 for s in scores for e in s.errors["n"]])))
    assert found["mean_questions"] == pytest.approx(sum(s.questions for s in scores) / len(cases))
    assert n["rmse"] < n["rmse_noisy"] < n["rmse_missing"] and size["accuracy_missing"] <= size["accuracy"]


def consulted(kb, row):
    """The class and the number of questions of one plain consultation."""
    consultation = xshell.Consultation(kb)
    asked = 0
    while question := consultation.question:
        consultation.answer(row[question.name])
        asked += 1
    return consultation.findings["size"].value, asked


def test_the_table_holds_the_figures_of_a_plain_cross_validation(run, tmp_path, monkeypatch):
    learned = {}

    def learn_once(cases, options, *watch):
        if (key := (cases.rows.tobytes(), repr(options))) not in learned:
            learned[key] = learn(cases, options, *watch)
        return learned[key]

    monkeypatch.setattr("xshell.learning.compare.learn", learn_once)
    noisy = np.where(U + V / 2 > 0.7, "big", "small")  # v is withheld, so that every model errs
    cases = guess_cases(write_table(tmp_path / "t.csv", u=U, size=noisy))
    lines = run("compare t.csv").stdout.splitlines()
    models, folds = lines[1].split(), assign_folds(cases, 0)
    assert models == ["neural", "fuzzy-tree", "mamdani", "anfis", "tree", "forest"]
    labels = ["accuracy of size", "a quarter", "noisy", "questions", "explanation", "terms", "seconds"]
    for label, line in zip(labels, lines[2:9], strict=True):
        assert line.strip().startswith(label) and len(line) <= 80
    for model, accuracy, questions in zip(
        models[:4], lines[2].split()[-6:-2], lines[5].split()[-6:-2], strict=True
    ):
        options = Options(model=model, is_scored=False)
        bases = [learn_once(cases.subset(folds != fold), options).kb for fold in range(5)]
        found, asked = zip(
            *(consulted(bases[f], {"u": u}) for f, u in zip(folds, U.tolist(), strict=True)), strict=True
        )
        assert accuracy == f"{np.mean(noisy == found):.1%}" != "100.0%"
        assert questions == f"{np.mean(asked):.1f}"
    assert (
        f"Always guessing the commonest size: {max(np.mean(noisy == 'big'), np.mean(noisy == 'small')):.1%}"
        in lines
    )
    assert lines[-2].startswith(f"Pick {lines[-1].split()[-1]}: ")


def test_a_model_that_does_not_fit_is_skipped_with_the_reason(run, tmp_path):
    write_table(tmp_path / "t.csv", **ANSWERS, y=ANSWERS["q2"])
    shown = run("compare t.csv --model anfis --model fuzzy-tree").stdout
    assert "Skipped anfis: ANFIS needs number inputs" in shown and "noisy" not in shown
    assert "Pick fuzzy-tree" in shown
    refused = run("compare t.csv --model anfis")
    assert refused.exit_code == 1 and "No model fits" in refused.stderr


def test_the_printed_command_builds_the_pick(run, tmp_path):
    name, target = "-it's $my (cases).csv", "how big; `really`"
    write_table(tmp_path / name, **{target: SIZE, "u": U, "a $b": V, "w": (W * 3).astype(int)})
    options = [
        "--target",
        target,
        "--ignore",
        "a $b",
        "--as",
        "w=choice",
        "--weight",
        "big=2.5",
        "--seed",
        "3",
    ]
    found = json.loads(
        run(shlex.join(["compare", "--model", "fuzzy-tree", "--json", *options, "--", name])).stdout
    )
    words = shlex.split(found["command"])
    assert words[:3] == ["xshell", "learn", f"./{name}"] and words[-len(options) :] == options
    assert run(shlex.join(words[1:])).exit_code == 0
    assert "model sugeno" in (tmp_path / name).with_suffix(".kb").read_text()


def test_at_the_prompt_it_prints_what_the_prompt_reads(run, tmp_path):
    write_table(tmp_path / "my cases.csv", u=U, size=SIZE)
    line = 'learn "my cases.csv" -o "my cases.kb" --model fuzzy-tree'
    shown = run("consult flying-objects", 'compare "my cases.csv" --model fuzzy-tree', line).stdout
    assert f"\n  {line}\n" in shown and "Saved my cases.kb" in shown


def test_it_owns_up_when_there_is_nothing_to_learn(run, tmp_path):
    write_table(tmp_path / "t.csv", u=U, y=W)
    assert "No model does clearly better than guessing" in run("compare t.csv --model anfis").stdout


@pytest.mark.parametrize(
    "columns, option, cause",
    [
        ({"u": U[:9], "y": V[:9]}, "", "has 9 cases"),
        ({"u": U, "y": ["a"] * 49 + ["b"]}, "", "only one value"),
        ({"u": U, "y": SIZE}, "--weight bgi=3", "no class named bgi"),
    ],
)
def test_refusals_name_the_cause(run, tmp_path, columns, option, cause):
    write_table(tmp_path / "t.csv", **columns)
    refused = run(f"compare t.csv {option}")
    assert refused.exit_code == 1 and cause in refused.stderr


def test_progress_only_rises_and_ctrl_c_keeps_the_models_that_are_done(tmp_path):
    seen = []

    def watch(progress):
        seen.append(progress.done / progress.total)
        if progress.stage == "anfis, fold 2 of 5" and progress.loss:
            raise KeyboardInterrupt

    cases = guess_cases(write_table(tmp_path / "t.csv", u=U, size=SIZE))
    found = compare(cases, ["fuzzy-tree", "anfis", "neural"], watch=watch)
    assert [entry.model for entry in found.entries] == ["fuzzy-tree"]
    assert found.skipped == dict.fromkeys(["anfis", "neural"], "Stopped by Ctrl-C.")
    assert seen == sorted(seen) and seen[-1] == 6 / 15


IRIS = guess_cases("iris")


def entry(model, wrong, questions):
    right = IRIS.targets[0].values
    predictions = np.where(np.isin(np.arange(150), wrong), (right + 1) % 3, right)[None]
    return Entry(model, predictions, predictions, None, questions, 0, 0, 0)


def test_the_pick_trades_only_chance_for_brevity():
    best, near = entry("anfis", range(10), 4), entry("fuzzy-tree", range(5, 16), 2)
    guesses, weights = entry("", range(100), 0).intact, np.ones((1, 150))
    entries = best, near, entry("mamdani", range(30), 1)
    found = Comparison(IRIS, entries, {}, guesses, weights, np.arange(150), ())
    assert found.pick.entry is near and found.pick.best is best and found.pick.beats_guessing
    assert replace(found, entries=(best, near, entry("neural", range(10), 2.3))).pick.entry.model == "neural"
    lucky, short = entry("anfis", range(98), 4), entry("neural", range(105), 0)
    assert replace(found, entries=(lucky, short)).pick.entry is short  # neither beats guessing
    weights[0, 10:16] = 50
    assert found.pick.entry is best


def test_the_pick_weighs_missing_answers():
    brittle = entry("anfis", range(10), 1)._replace(missing=entry("", range(60), 0).intact)
    steady, forest = entry("mamdani", range(12), 4), entry("forest", [], 0)
    guesses, weights = entry("", range(100), 0).intact, np.ones((1, 150))
    found = Comparison(IRIS, (brittle, steady), {}, guesses, weights, np.arange(150), (), (forest,))
    assert found.pick.entry is steady


def test_the_peers_meet_the_same_folds_and_are_left_out_without_scikit_learn(tmp_path, monkeypatch):
    noisy = np.where(U + W / 2 > 0.7, "big", "small")
    cases = guess_cases(write_table(tmp_path / "t.csv", u=U, v=V, size=noisy))
    features, folds = np.c_[U, V], PredefinedSplit(assign_folds(cases, 0))
    said = cross_val_predict(
        DecisionTreeClassifier(random_state=0), features, cases.targets[0].values, cv=folds
    )
    monkeypatch.setattr("xshell.learning.compare.MODELS", ["fuzzy-tree"])
    monkeypatch.delitem(PEERS, "forest")
    tree = compare(cases, ["fuzzy-tree"]).summary()["peers"]["tree"]
    assert tree["targets"]["size"]["accuracy"] == np.mean(said == cases.targets[0].values) < 1
    assert 1 <= tree["mean_questions"] <= 2
    monkeypatch.setattr("xshell.learning.compare.find_spec", lambda name: None)
    assert compare(cases, ["fuzzy-tree"]).peers == ()
