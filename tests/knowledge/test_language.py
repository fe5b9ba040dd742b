import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import xshell
from tests.oracle import random_base, worlds
from xshell import KnowledgeError
from xshell.files import bundled
from xshell.knowledge.graph import Graph
from xshell.knowledge.outline import outline
from xshell.knowledge.spelling import quoted, spelled
from xshell.knowledge.writing import write_statement

EXAMPLE = """\
# Comments run to the end of the line.
format 1
title "Flying objects"

ask wings "Does it have wings?"
ask colour "What colour is it?" one of red, green, "dark blue"
ask mass "How heavy is it, in kg?" from 0 to 500  # on Earth
ask flaps "Do the wings flap?" if wings

conclude bird "It is a bird."
conclude kind "Kind of craft" one of kite, glider, jet

neuron bird
  -0.8 wings
  # Robins.
  +1.5 colour is red
  -0.7 mass > 10
  +0.4 bias

IF wings AND NOT bird THEN craft
IF craft AND mass > 100 AND colour is one of (red, green) THEN kind is jet (0.8)
OTHERWISE kind is kite
"""


def problems(text):
    with pytest.raises(KnowledgeError) as raised:
        xshell.read(text)
    return [(problem.line, problem.message) for problem in raised.value.problems]


def test_saving_keeps_comments_and_order():
    assert xshell.read(EXAMPLE).text == EXAMPLE


def test_names_are_sorted_into_inputs_conclusions_and_intermediates():
    kb = xshell.read(EXAMPLE)
    assert list(kb.inputs) == ["wings", "colour", "mass", "flaps"]
    assert list(kb.conclusions) == ["bird", "kind"]
    assert list(kb.intermediates) == ["craft"]


@pytest.mark.parametrize("name", bundled(".kb"))
def test_a_bundled_file_reads_back_the_same(name):
    kb = xshell.load(name)
    assert xshell.read(kb.text).text == kb.text
    assert kb.text.count("#") == bundled(".kb")[name].read_text(encoding="utf-8").count("#")


@pytest.mark.parametrize("seed", range(25))
def test_a_saved_file_gives_the_same_verdicts(seed):
    kb = random_base(seed, inputs=4)
    for before, after in zip(worlds(kb), worlds(xshell.read(kb.text)), strict=True):
        assert [before.value(name) for name in kb.conclusions] == [after.value(n) for n in kb.conclusions]


def test_all_errors_come_at_once_with_lines_and_hints():
    found = problems(
        "ask wings\nask colour one of red, green\nconclud bird\nconclude plane\n"
        "IF wigns THEN plane\nIF colour is gren THEN plane\nIF wings AND THEN plane"
    )
    assert [line for line, _ in found] == [3, 5, 6, 7]
    for (_, message), hint in zip(found, ["conclude", "wings", "green"], strict=False):
        assert f"Did you mean {hint}?" in message


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("format 3\nwhatever comes next", 1, "format 3"),
        ("ask a\nask A", 2, "already given on line 1"),
        ("ask a one of x, X", 1, "twice"),
        ("ask a from 5 to 5", 1, "empty"),
        ("ask a\nconclude b\nIF a THEN b\nneuron b\n1 a", 4, "both a neuron and rules"),
        ("ask a\nconclude b\nIF a AND c THEN b\nIF b THEN c", 3, "cycle"),
        ("ask a\n+1 a", 2, "must follow a `neuron`"),
        ("ask a\nconclude b\nneuron b\n1,5 a", 4, "point"),
        ('ask a "Never closed', 1, "quote"),
        ("ask a\nconclude b\nIF a > 3 THEN b", 3, "a is"),
        ("ask a\nask b\nIF a THEN b", 3, "b is"),
        (f"ask a\nconclude b\nIF {'(' * 5000}a{')' * 5000} THEN b", 3, "limit of 50"),
        ("ask a\nconclude b\nneuron b\n1e999 a", 4, "1e"),
    ],
)
def test_a_fault_is_named_with_its_line(text, line, cause):
    [(found, message)] = problems(text)
    assert found in (line, line + ("cycle" in cause))
    assert cause in message


def test_a_chain_past_the_limit_is_refused():
    rules = "\n".join(f"IF c{step} THEN c{step + 1}" for step in range(2600))
    [(_, message)] = problems(f"ask c0\nconclude c2600\n{rules}")
    assert "limit of 2,500" in message


def test_an_else_if_chain_with_too_many_conclusions_is_refused():
    branches = "\n".join(f"ELSE IF n > {step} THEN c{step}" for step in range(500))
    [(line, message)] = problems(f"ask n from 0 to 9\nIF n < 0 THEN low\n{branches}")
    assert line == 2 and "up to 500 names" in message


def test_the_graph_numbers_rules_as_show_does():
    kb = xshell.read("ask a\nask b\nconclude y\nIF a THEN y\nELSE IF b THEN NOT y\nIF a AND b THEN y")
    [rules] = [section for section in outline(kb) if section.heading == "Rules"]
    shown = {int(number): text for number, text in rules.rows if number}
    assert shown == {number: write_statement(Graph(kb).rules[number]) for number in (1, 2)}


def test_a_file_past_the_limit_is_refused(tmp_path):
    path = tmp_path / "large.kb"
    path.write_bytes(b"#" * (21 * 2**20))
    with pytest.raises(xshell.XshellError, match="limit of 20 MB"):
        xshell.load(path)


def test_a_text_of_too_many_lines_is_refused():
    [(_, message)] = problems("#\n" * 5_000_001)
    assert "limit of 5,000,000 lines" in message


def test_case_and_accents_match_however_they_are_typed():
    typed = unicodedata.normalize("NFD", "ASK Été\nConclude Chaud\nif ÉTÉ then chaud")
    assert xshell.read(typed).text.splitlines()[-1] == "IF Été THEN Chaud"


@pytest.mark.parametrize("name", ["orange", "android", "nothing", "p-36", "90-100", "5more", "पंख", "cost"])
def test_a_name_may_start_like_a_keyword_or_a_number(name):
    kb = xshell.read(f"ask {name}\nask x one of {name}, z\nconclude y\nIF {name} OR x is {name} THEN y")
    assert list(kb.inputs) == [name, "x"]


@given(st.text(st.characters(exclude_categories=["C", "Z", "M"], include_characters=" "), min_size=1))
def test_any_text_can_be_a_name_a_value_and_a_question(text):
    name = unicodedata.normalize("NFC", f"x{text}x")
    word = spelled(name)
    kb = xshell.read(f"ask {word} {quoted(name)} one of {word}, z\nconclude y\nIF {word} is {word} THEN y")
    [ask] = xshell.read(kb.text).inputs.values()
    assert (ask.name, ask.text, ask.options) == (name, name, (name, "z"))


@given(st.lists(st.sampled_from([*EXAMPLE.split(), "\n", "\n", "(", ")", '"', "set", "model"]), max_size=25))
def test_any_jumble_loads_or_is_refused_by_line(words):
    text = " ".join(words)
    try:
        kb = xshell.read(text)
    except KnowledgeError as error:
        assert all(1 <= problem.line <= text.count("\n") + 1 for problem in error.problems)
    else:
        assert xshell.read(kb.text).text == kb.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_opens_in_any_common_encoding(tmp_path, encoding):
    original = xshell.load("objets-volants")
    path = tmp_path / "copie.kb"
    path.write_bytes(original.text.replace("\n", "\r\n").encode(encoding))
    assert xshell.load(path).text == original.text


@pytest.mark.parametrize(
    ("line", "mend"),
    [
        ("IF c is red OR green THEN y", "`c is green`"),
        ("IF a && a THEN y", "AND or OR"),
        ("IF c != red THEN y", "`is not`"),
        ("IF a THEN y 0.8", "(0.8)"),
        ("ask d one of dark blue, red", "double quotes"),
    ],
)
def test_a_common_slip_is_told_its_mend(line, mend):
    with pytest.raises(xshell.XshellError) as raised:
        xshell.read(f"ask a\nask c one of red, green\n{line}")
    assert mend in str(raised.value)


def test_a_file_of_something_else_is_given_up_early():
    with pytest.raises(KnowledgeError) as raised:
        xshell.read("x,y\n" * 100_000)
    assert (len(raised.value.problems), raised.value.problems[-1].line) == (1001, 1001)
