"""From statements back to the text of the language."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from xshell.knowledge.formulas import write_formula
from xshell.knowledge.french import in_french
from xshell.knowledge.spelling import NUMBER, is_plain, quoted, spelled
from xshell.knowledge.statements import (
    OPERATORS,
    Ask,
    Chances,
    Condition,
    Consequent,
    Count,
    Example,
    Frequencies,
    FuzzySet,
    Goal,
    Junction,
    Let,
    Likelihood,
    Neuron,
    Note,
    Points,
    Premise,
    Rule,
    RuleChain,
    Score,
    Setting,
    Statement,
    Term,
    Variable,
    all_of,
    negation,
    rows_of,
)
from xshell.text import numeral


def write_statements(statements: Iterable[Statement]) -> str:
    """A file's text, comments included."""
    return "".join(f"{line}\n" for statement in statements for line in _lines(statement))


def _lines(statement: Statement, indent: str = "", prefix: str = "") -> Iterator[str]:
    """A statement's lines, with its comments and rows."""
    yield from ((indent + comment).rstrip() for comment in statement.above)
    is_long = isinstance(statement, Rule | RuleChain) and statement.branches[0].is_long
    code = prefix + write_statement(statement, "\n  " if is_long else " ")
    first, *rest = (in_french(code) if statement.is_french else code).split("\n")
    fingerprint = getattr(statement, "fingerprint", "")
    comments = [fingerprint and f"# fingerprint {fingerprint}", statement.comment]
    yield indent + "  ".join(filter(None, [first, *comments]))
    yield from rest
    is_chain = isinstance(statement, RuleChain)
    for row in rows_of(statement)[1 if is_chain else 0 :]:
        yield from _lines(row, prefix="ELSE ") if is_chain else _lines(row, "  ")


def write_statement(statement: Statement, gap: str = " ") -> str:
    """A statement without its comment or rows. In a rule, `gap` precedes THEN and each outer AND or OR."""
    match statement:
        case Term(weight, condition):
            sign = "" if weight.is_signed() else "+"
            return f"{sign}{numeral(weight)} {write_premise(condition) if condition else 'bias'}"
        case Rule(tested):
            start = "ALWAYS" if tested == all_of() else f"IF {write_premise(tested, gap)}{gap}THEN"
            return f"{start} {_consequents(statement)}"
        case RuleChain(branches, is_required):
            return f"{'REQUIRE ' if is_required else ''}{write_statement(branches[0], gap)}"
        case Points(points, premise):
            return f"{numeral(points)} {write_premise(premise) if premise else 'bias'}"
        case Score(name, _, option):
            return f"score {subject(name, option)}"
        case Let(name, formula):
            return f"let {spelled(name)} = {write_formula(formula)}"
        case Goal(names):
            return f"goal {_words(names)}"
        case Example():
            return _example(statement)
        case Variable():
            return _variable(statement)
        case Neuron(name, _, option, activation):
            return f"neuron {subject(name, option)}{'' if activation == 'step' else f' {activation}'}"
        case Setting(key, value) if key in OPERATORS:
            return f"use {key} {spelled(value)}"
        case Setting(key, value):
            return f"{key} {quoted(value) if key in ('title', 'source') else value}"
        case Note():
            return _note(statement)
        case Frequencies("", _, totals):
            return f"frequencies ({totals[0]})"
        case Frequencies(name, classes, totals):
            return f"frequencies {spelled(name)} ({_pairs(zip(totals, classes, strict=True))})"
        case Count(counts, name, value, member):
            asked = f"{spelled(name)} has {spelled(member)}" if member else spelled(name)
            answer = value if NUMBER.fullmatch(value) else spelled(value)
            return f"{' '.join(f'{count:3}' for count in counts)}  {asked} is {answer}"
        case Chances(name, profiles, calibration, costs):
            numbers, misses = _numbers(calibration), f" misses ({_pairs(costs)})" if costs else ""
            return f"chances {spelled(name)} ({_pairs(profiles)}) calibration ({numbers}){misses}"
        case Likelihood(surprisals, condition):
            return f"{' '.join(f'{surprisal:2}' for surprisal in surprisals)}  {write_premise(condition)}"
        case FuzzySet(name, label, shape, parameters):
            return f"set {subject(name, label)} {shape} ({_numbers(parameters)})"
    return ""


def subject(name: str, value: str | None = None) -> str:
    return spelled(name) if value is None else f"{spelled(name)} is {spelled(value)}"


def write_premise(premise: Premise, gap: str = " ") -> str:
    if isinstance(premise, Condition):
        return _condition(premise)
    if premise.negated:
        return f"NOT {_part(negation(premise))}"
    if premise.minimum:
        return f"at least {premise.minimum} of ({', '.join(map(write_premise, premise.parts))})"
    return f"{gap}{premise.operator} ".join(map(_part, premise.parts))


def _part(premise: Premise) -> str:
    text = write_premise(premise)
    return f"({text})" if isinstance(premise, Junction) and not (premise.negated or premise.minimum) else text


def _condition(condition: Condition) -> str:
    name = spelled(condition.name)
    if len(condition.values) == 1 and not condition.is_membership:
        return f"{name} is {'not ' if condition.negated else ''}{spelled(condition.values[0])}"
    if condition.is_membership:
        name += f" has {spelled(condition.values[0])}"
    elif condition.other:
        name += f" {condition.comparison} {write_formula(condition.other)}"
    elif condition.comparison == "between":
        name += f" between {numeral(condition.threshold)} and {numeral(condition.upper)}"
    elif condition.values:
        name += f" is one of ({_words(condition.values)})"
    elif condition.comparison:
        name += f" {condition.comparison} {numeral(condition.threshold)}"
    return f"NOT {name}" if condition.negated else name


def _consequents(rule: Rule) -> str:
    def with_strength(text: str, strength: Decimal | None) -> str:
        return text if strength is None else f"{text} ({numeral(strength)})"

    parts = (with_strength(write_consequent(c), c.strength) for c in rule.consequents)
    return with_strength(" AND ".join(parts), None if rule.strength == 1 else rule.strength)


def _example(example: Example) -> str:
    def answer(words: tuple[str, ...]) -> str:
        if words[1:]:
            return f"({_words(words)})"
        return words[0] if words[0] == "?" or NUMBER.fullmatch(words[0]) else spelled(words[0])

    given = ", ".join(f"{spelled(name)}={answer(words)}" for name, words in example.answers)
    return " ".join(filter(None, ["example", given, "=>", ", ".join(map(_condition, example.expected))]))


def write_consequent(consequent: Consequent) -> str:
    text = f"{'NOT ' if consequent.negated else ''}{subject(consequent.name, consequent.value)}"
    summands = [
        f"{'-' if factor < 0 else '+'} {numeral(factor.copy_abs())}{f' * {spelled(name)}' if name else ''}"
        for factor, name in consequent.formula
    ]
    if not summands:
        return text
    formula = " ".join(summands)
    return f"{text} = {'-' if formula[0] == '-' else ''}{formula[2:]}"


def _variable(variable: Variable) -> str:
    parts = ["ask" if isinstance(variable, Ask) else "conclude", spelled(variable.name)]
    if variable.text:
        parts.append(quoted(variable.text))
    if variable.options:
        parts.append(f"{'any' if variable.is_any_of else 'one'} of {_words(variable.options)}")
    if variable.range:
        parts.append(f"from {numeral(variable.range[0])} to {numeral(variable.range[1])}")
    if variable.is_whole:
        parts.append("whole")
    if variable.unit:
        is_sign = not is_plain(variable.unit) and not re.search(r'[\s(),=<>"#*]', variable.unit)
        parts.append(f"unit {variable.unit if is_sign else spelled(variable.unit)}")
    if isinstance(variable, Ask) and variable.guard:
        parts.append(f"if {write_premise(variable.guard)}")
    return " ".join(parts)


def _note(note: Note) -> str:
    about = subject(note.name, note.value) if note.name else "OTHERWISE"
    match note.keyword, note.words:
        case "otherwise", _:
            return f"OTHERWISE {about}"
        case "help" | "advice" | "label", [text]:
            return f"{note.keyword} {about} {quoted(text)}"
        case "synonyms", words:
            return f"synonyms {about} {', '.join(map(quoted, words))}"
        case "held-out", [right, total]:
            return f"held-out {about} right {right} of {total}"
        case "held-out", [error]:
            return f"held-out {about} rmse {error}"
    return " ".join([note.keyword, about, *note.words])


def _words(words: Iterable[str]) -> str:
    return ", ".join(map(spelled, words))


def _numbers(numbers: Iterable[Decimal | float]) -> str:
    return ", ".join(map(numeral, numbers))


def _pairs(pairs: Iterable[tuple[Decimal | int, str]]) -> str:
    return ", ".join(f"{numeral(Decimal(number))} {spelled(value)}" for number, value in pairs)
