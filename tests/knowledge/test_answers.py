import pytest

import xshell
from xshell.knowledge.answers import DONT_KNOW, NO, YES, read_answer, spellings

KB = xshell.read("""\
ask wings
ask colour one of red, green, grey, "dark blue"
ask doors one of 4, 2, 5more
ask mass from 0 to 5000
synonyms colour is grey gray, silver
""")


def meant(name, text):
    return read_answer(KB, KB.inputs[name], text)


@pytest.mark.parametrize(
    ("name", "texts", "answer"),
    [
        ("wings", ["+1", "1", "y", "YES", "true", "oui", "vrai", True], True),
        ("wings", ["-1", "−1", "n", "No", "false", "non", "faux", False], False),
        ("wings", ["0", "?", "unknown", None], None),
        ("colour", ["red", " RED ", "r", "1"], "red"),
        ("colour", ["dark blue", '"dark blue"', "d", "4"], "dark blue"),
        ("colour", ["grey", "Gray", "silver"], "grey"),
        ("doors", ["2", "2.0"], "2"),
        ("mass", ["2.5", "2,5", 2.5], 2.5),
        ("mass", ["0"], 0.0),
        ("mass", ["?"], None),
    ],
)
def test_what_an_answer_means(name, texts, answer):
    assert [repr(meant(name, text)) for text in texts] == [repr(answer)] * len(texts)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("wings", "yess", "Did you mean yes"),
        ("wings", "2", "not “2”"),
        ("colour", "gre", "green or grey"),
        ("colour", "0", "type ?"),
        ("doors", "1", "not “1”"),
        ("doors", "6", "not “6”"),
        ("mass", "1,500", "1500 or 1.500"),
        ("mass", "nan", "takes a number"),
        ("mass", "inf", "takes a number"),
    ],
)
def test_a_doubtful_answer_is_never_guessed(name, text, cause):
    with pytest.raises(xshell.XshellError) as raised:
        meant(name, text)
    assert cause in str(raised.value)


def answered(declaration, text):
    consultation = xshell.Consultation(xshell.read(declaration))
    consultation.answer(text, "x")
    return consultation.answers["x"]


def test_a_whole_number_may_start_an_option():
    assert answered("ask x one of 2, 4, 5more, 50-60", "5") == "5more"
    assert answered("ask x one of 5more, 5", "5") == "5"
    with pytest.raises(xshell.XshellError, match="not “9”"):
        answered("ask x one of 0-10, 90-100", "9")


def test_a_number_is_never_taken_for_the_set_of_that_name():
    assert answered("model sugeno\nask x from 0 to 10\nset x is 2 triangle (5, 7, 9)", "2") == 2.0


@pytest.mark.parametrize("text", ["no", "n", "non", "y", "true"])
def test_a_word_for_yes_or_no_is_never_the_start_of_an_option(text):
    with pytest.raises(xshell.XshellError, match=f"not “{text}”"):
        answered("ask x one of nonstop, yellow, true-north", text)


def test_a_word_for_yes_or_no_finds_the_option_that_means_the_same():
    assert answered("ask x one of yes, no, normal", "n") == "no"
    assert answered('ask x one of Y, "no (blank)"', "no") == "no (blank)"


def test_options_that_differ_in_letter_case_are_answered_as_spelled():
    assert answered('ask x one of "RR (1)", "Rr (2)"', "Rr") == "Rr (2)"


INCOME = 'ask x "Income, in $?" from 21000 to 114000'


@pytest.mark.parametrize(
    ("declaration", "text", "number"),
    [
        *((INCOME, text, 85000) for text in ["$85,000", "85,000", "85 000", "85.000", "$ 85,000.00"]),
        (INCOME, "150,000", 150000),
        (INCOME, "1.234", 1.234),
        ("ask x from 0 to 500000", "$85,000", 85000),
        ("ask x from 0 to 5000", "1.500", 1.5),
        ("ask x from 0 to 10", "1,500", 1.5),
        ('ask x "Rate, in %?" from 0 to 20', "14%", 14),
        ("ask x from 0 to 1", "14%", 0.14),
        ('ask x "Mass, in kg?" from 0 to 200', "72,5 kg", 72.5),
    ],
)
def test_a_number_is_typed_as_a_table_would_hold_it(declaration, text, number):
    assert answered(declaration, text) == number


@pytest.mark.parametrize("text", ["€85,000", "85k", "85 lb"])
def test_another_unit_is_refused(text):
    with pytest.raises(xshell.XshellError, match="takes a number"):
        answered(INCOME, text)


CAR = 'ask x one of rapid-clicks, one-click, très-lent, not-sure\nlabel x is one-click "A single clunk"'
SYMPTOMS = 'ask x any of cough, fever, aches\nlabel x is aches "Aches, pains and chills"'
VOLTS, HEIGHT = "ask x from -50 to 150 unit V", 'ask x "Height, in cm?" from 0 to 250'


@pytest.mark.parametrize(
    ("declaration", "texts", "answer"),
    [
        ("ask x", ["Yes.", "yep!", "'yes'", "Bien sûr", "ouais"], True),
        ("ask x", ["nope", "No, thanks", "pas du tout"], False),
        ("ask x", ["not sure", "I don’t know.", "je sais pas", "maybe", "Peut-être", "??"], None),
        (CAR, ["rapid clicks", "Rapid_clicks.", "1)", "rapid c"], "rapid-clicks"),
        (CAR, ["a single clunk!", "one click", "a single"], "one-click"),
        (CAR, ["tres lent"], "très-lent"),
        (CAR, ["not sure"], "not-sure"),
        ('ask x one of "A+", "A-", A', ["a-", "A-."], "A-"),
        ("ask x one of 2, 4", ["four", "quatre"], "4"),
        (VOLTS, ["12 volts", "12V.", "twelve volts", "about 12", "~12 v", "environ douze", "12ish"], 12),
        (VOLTS, ["seventy-one", "soixante et onze"], 71),
        (VOLTS, ["minus five", "moins 5 volts", "-5!"], -5),
        (VOLTS, ["12,5 volts", "about 12.5."], 12.5),
        (VOLTS, [".5 V"], 0.5),
        (HEIGHT, ["170 centimetres"], 170),
        ("ask x from 0 to 45 unit °C", ["20°", "20 degrés", "20 C", "20°C"], 20),
        ("ask x from 0 to 5000 unit $", ["$1,200", "1200 dollars", "about $1,200", "1'200"], 1200),
        ("ask x from 0 to 100 unit %", ["95%", "95 per cent"], 95),
        (SYMPTOMS, ["fever and cough", "1, 2", "2 1", "cough, et fever."], ("cough", "fever")),
        (SYMPTOMS, ["aches, pains and chills and cough"], ("cough", "aches")),
        (SYMPTOMS, ["none", "None of these.", "aucun"], ()),
        (SYMPTOMS, ["no idea"], None),
    ],
)
def test_an_answer_as_people_type_it(declaration, texts, answer):
    assert [answered(declaration, text) for text in texts] == [answer] * len(texts)


@pytest.mark.parametrize(
    ("declaration", "text", "mend"),
    [
        *((VOLTS, text, "a number in V") for text in ["12 mV", "12 amps", "12%", "$12", "almost 12", "1 2"]),
        *((HEIGHT, text, "takes a number") for text in ["70 in", "2 m", "5'10", "6'", "70%"]),
        ('ask x "Mass, in kg and not lb?" from 0 to 200', "150 lb", "takes a number"),
        ("ask x from 0 to 45 unit °C", "70°F", "a number in °C"),
        (VOLTS, "none", "Did you mean 0"),
        (CAR, "rappid clicks", "Did you mean rapid clicks"),
        (CAR, "clunk", "Did you mean A single clunk"),
        ("ask x one of côte, coté", "cote", "could be côte or coté"),
        ("ask x one of now, maybe-later", "maybe", "maybe later or don't know"),
        (SYMPTOMS, "cough or fever", "Choose"),
        (SYMPTOMS, "cough and none", "not “none”"),
        ("ask x", "yes and no", "Answer yes, no or don't know"),
        ("ask x", "a bit", "between yes and no"),
    ],
)
def test_a_doubtful_typing_gets_its_mend(declaration, text, mend):
    with pytest.raises(xshell.XshellError, match=mend):
        answered(declaration, text)


def test_a_table_is_not_read_loosely():
    variable = xshell.read(CAR).inputs["x"]
    assert "rapid clicks" not in spellings(xshell.read(CAR), variable)
    assert not {"nope", "sure", "maybe"} & (YES | NO | DONT_KNOW)


@pytest.mark.parametrize("form", ["unit $", "whole"])
def test_the_question_settles_a_comma_before_three_digits(form):
    kb = xshell.read(f"ask amount from 0 to 20000 {form}")
    assert read_answer(kb, kb.inputs["amount"], "1,500") == 1500


def test_an_option_may_hold_any_number_of_commas():
    option = "a, b, c, d, e, f, g and h"
    kb = xshell.read(f'ask x any of "{option}", z')
    assert read_answer(kb, kb.inputs["x"], f"z, {option}") == (option, "z")
