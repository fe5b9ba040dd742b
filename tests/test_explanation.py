"""What the engines' explanations share, and the cases that cross from one engine to another."""

import pytest

from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.i18n import speaking
from xshell.knowledge.reading import read


def answered(text, backend=None, **answers):
    return Consultation(read(text), backend).supposing(answers)


@pytest.mark.parametrize("backend", ["neural", "fuzzy"])
def test_a_score_for_a_single_option_is_explained(backend):
    text = "ask a\nconclude y\nscore k is p\n  2 a\nIF k is p THEN y"
    points = answered(text, backend, a=True).how("y")[-1]
    assert (points.heading, points.rows[-1][:2]) == ("The points for p", ("total", "2 points"))


CHOICE = """\
ask a
ask b
ask n from 0 to 9
let m = n + 1
conclude y one of p, q
conclude z
IF b THEN z
neuron y is p
  2 a
  1 m > 3
"""


@pytest.mark.parametrize("required", ["", "REQUIRE IF n > 8 THEN y is q"])
@pytest.mark.parametrize("answers", [{"a": 0.5, "b": True}, {"a": True, "b": 0.5}])
def test_a_grade_does_not_hide_the_weights_of_a_choice_that_reads_a_formula(required, answers):
    sections = answered(CHOICE + required, "fuzzy", n=5, **answers).how("y")
    assert ("a", "2") in [row[:2] for section in sections for row in section.rows]
    assert not any("before REQUIRE" in section.heading for section in sections)


def test_a_graded_explanation_first_says_that_the_conclusion_is_open():
    first, *_ = answered("ask a\nask b\nconclude y\nIF a AND b THEN y", "fuzzy", a=0.5, b=None).how("y")
    assert first.heading == "y is open: cannot rule out y; b would settle it"


def test_a_degree_short_of_certainty_is_not_shown_as_1():
    first, *_ = answered("ask a\nconclude y\nIF a THEN y", "fuzzy", a=0.995).how("y")
    assert first.rows == (("0.9975", "IF a THEN y"),)


@pytest.mark.parametrize("model", ["neural", "mamdani"])
def test_a_table_of_strengths_says_when_it_leaves_rules_out(model):
    rules = "".join(f"IF a AND n > {number} THEN y\n" for number in range(13))
    text = f"model {model}\nask a\nask n from 0 to 20\nconclude y\n{rules}"
    [table] = [s for s in answered(text, "fuzzy", a=0.5, n=20).how("y") if "rule" in s.columns]
    assert table.heading.endswith("(the first 12 are listed)") and len(table.rows) == 12


def test_a_fuzzy_branch_that_fails_is_not_called_open():
    text = "model sugeno\nask a\nask b\nconclude y one of p, q\nIF a THEN y is p\nELSE IF b THEN y is q"
    headings = [section.heading for section in answered(text, a=False, b=True).how("y")]
    assert headings[-1].startswith("y is q") and not any("open" in heading for heading in headings)


def test_a_fuzzy_search_that_fails_says_so_in_french():
    consultation = answered("model mamdani\nask a\nconclude y one of p, q\nIF a THEN y is p", a=True)
    with speaking("fr"), pytest.raises(XshellError, match="recherche"):
        consultation.why_not("y", "q")


@pytest.mark.parametrize("model", ["", "model sugeno"])
def test_a_long_explanation_says_where_it_stops(model):
    links = "".join(f"IF h{link} THEN h{link + 1}\n" for link in range(30))
    sections = answered(f"{model}\nask h0\nconclude h30\n{links}", h0=True).how("h30")
    assert sections[-1].heading.startswith("The explanation stops here. Ask `how` about h")
