"""pandas and polars frames in and out."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import xshell

KB = xshell.read("""
ask dose "Dose?" from 0 to 1
ask fever "Fever?"
ask region "Region?" one of NA, EU
ask signs "Signs?" any of cough, rash
conclude high "High"
conclude hot "Hot"
conclude home "Home"
conclude spotted "Spotted"
IF dose > 0.3 THEN high
IF fever THEN hot
IF region is NA THEN home
IF signs has rash THEN spotted
""")
COLUMNS = {
    "dose": [0.1 + 0.2, 0.3, None],
    "fever": [True, False, None],
    "region": ["NA", "EU", None],
    "signs": [["cough", "rash"], [], None],
}
FRAMES = {
    "pandas": pd.DataFrame(COLUMNS),
    "nullable": pd.DataFrame(COLUMNS).astype({"dose": "Float64", "fever": "boolean", "region": "category"}),
    "objects": pd.DataFrame(COLUMNS, dtype=object),
    "polars": pl.DataFrame(COLUMNS),
    "enum": pl.DataFrame(COLUMNS, schema_overrides={"region": pl.Enum(["EU", "NA"])}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_every_type_is_read_exactly_with_its_missing_values(frame):
    found = xshell.predict(KB, frame)
    assert {name: list(own.values) for name, own in found.items()} == {
        name: [True, False, None] for name in KB.conclusions
    }


@pytest.mark.parametrize("library", [pd, pl])
def test_a_single_precision_number_on_a_threshold_is_not_past_it(library):
    frame = library.DataFrame({"dose": np.array([0.3, 0.30000004, 0, np.nan], np.float32)})
    assert list(xshell.predict(KB, frame, notify=lambda _: None)["high"].values) == [False, True, False, None]


def test_decide_returns_a_frame_of_the_same_library():
    decided = xshell.decide(KB, FRAMES["pandas"].set_axis([7, 7, 2]))
    assert list(decided.index) == [7, 7, 2] and decided["high"].dtype == "boolean"
    assert list(decided["high status"]) == ["proved", "proved", "open"]
    assert decided["high because"].iloc[0] == "IF dose > 0.3 THEN high"
    other = xshell.decide(KB, FRAMES["polars"])
    assert other["high"].to_list() == [True, False, None] and other.columns == list(decided.columns)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_learns_what_its_file_does(library, tmp_path):
    u, v = np.random.default_rng(0).random((2, 60)).round(3)
    frame = library.DataFrame({"id": range(60), "u": u, "tall": v > 0.5, "class": (u + v > 1).astype(int)})
    pd.DataFrame({name: list(frame[name]) for name in frame.columns}).to_csv(tmp_path / "t.csv", index=False)
    notices = []
    learned, wanted = (xshell.learn(table, notify=notices.append) for table in (frame, tmp_path / "t.csv"))
    assert (learned.variables, learned.core.neurons) == (wanted.variables, wanted.core.neurons)
    assert notices[: len(notices) // 2] == notices[len(notices) // 2 :] and "Set aside id" in notices[0]


@pytest.mark.parametrize("library", [pd, pl])
def test_an_any_of_question_may_have_several_columns(library):
    numbered = {"sign 1": ["cough", "cough"], "sign 2": ["rash", "none"]}
    for columns in ({"cough": [True, True], "rash": [True, False]}, numbered):
        found = xshell.predict(KB, library.DataFrame(columns), notify=lambda _: None)
        assert list(found["spotted"].values) == [True, False]


def test_a_code_for_a_missing_number_is_not_learned_as_a_measurement():
    frame = pd.DataFrame({"heat": [-999, *np.linspace(36, 41, 29)], "y": ["a"] * 15 + ["b"] * 15})
    assert xshell.learn(frame, notify=lambda _: None).inputs["heat"].range == (36, 41)


def test_categories_of_numbers_are_a_choice_in_their_order():
    grade = pd.Categorical([30, 10, 20] * 10, categories=[30, 20, 10])
    kb = xshell.learn(pd.DataFrame({"grade": grade, "y": ["a", "b", "b"] * 10}))
    assert kb.inputs["grade"].options == ("30", "20", "10")


@pytest.mark.parametrize(
    "frame, cause",
    [
        (pd.DataFrame({"dose": []}), "No cases"),
        (pl.DataFrame({"dose": [0.5, np.inf]}), "dose, row 2: inf"),
        (pd.DataFrame([[0.1, 0.2]], columns=["dose", "Dose"]), "named dose"),
        (pd.DataFrame([[0.1]]), "no column is named after an input"),
        (pl.LazyFrame(COLUMNS), "a DataFrame"),
    ],
)
def test_refusals_name_the_cause(frame, cause):
    with pytest.raises(xshell.XshellError, match=cause):
        xshell.predict(KB, frame)


def test_no_optional_library_is_imported_unless_it_is_given():
    code = (
        "import sys, xshell; xshell.predict(xshell.load('flying-objects'), [{'wings': True}]);"
        "sys.exit(bool({'pandas', 'polars', 'sklearn'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
