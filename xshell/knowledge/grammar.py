"""A recursive-descent parser. It reads a line at a time, so that every bad line is reported."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial

from xshell.errors import Problem
from xshell.knowledge.formulas import read_formula
from xshell.knowledge.spelling import is_plain
from xshell.knowledge.statements import (
    AT_LEAST,
    COMPARISONS,
    FORMAT,
    LANGUAGES,
    MODELS,
    OPERATORS,
    STYLES,
    Ask,
    Chances,
    Conclude,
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
    Remark,
    Rule,
    RuleChain,
    Score,
    Setting,
    Statement,
    Term,
    all_of,
    any_of,
    is_core,
    negation,
    with_rows,
)
from xshell.knowledge.tokens import ParseError, Tokens, check_depth
from xshell.text import did_you_mean

MAX_LINES = 5_000_000  # more than a file within the size limit can fill with weights
MAX_PROBLEMS = 1000
CONTINUATIONS = ("and", "or", "then")
_DECLARING = ("one of", "any of", "from", "whole", "unit")
KEYWORDS = ("else", "else if", *_DECLARING, "has", "between", "at least", "bias")  # that start no statement
_HINTS = dict.fromkeys(CONTINUATIONS, " It continues a rule, and none stands above it.")
_HINTS["bias"] = " The weight comes first, as in `-1 bias`."


class NewerFormat(ParseError):
    """The file's format is too new, so its other lines are not parsed."""


def parse(text: str) -> tuple[list[Statement], list[Problem], set[str]]:
    """The statements, the problems, and the words on bad lines, which may have declared a name."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        return [], [Problem(0, f"the file is past the limit of {MAX_LINES:,} lines.")], set()
    blocks: list[list[Statement]] = []  # each statement, followed by its rows or `ELSE IF` branches
    problems: list[Problem] = []
    doubtful: set[str] = set()
    head: Statement | None = None  # the last statement that is not a row or a remark
    for number, tokens in _lines(text):
        if len(problems) == MAX_PROBLEMS:
            return [], [*problems, Problem(number, "too many errors to read on. Is this a .kb file?")], set()
        is_row = tokens.at_number() or tokens.peek() in ("+", "-", "else")
        if is_row and head is None and problems:
            continue  # its block's first line is already reported
        try:
            line = _row(tokens, head) if is_row else _statement(tokens, head)
        except NewerFormat as error:
            return [], [Problem(number, str(error))], set()
        except ParseError as error:
            problems.append(Problem(number, str(error)))
            if not is_row:
                doubtful.update(token.strip('"') for token in tokens.tokens)
                head = None
            continue
        line = replace(line, line=number, comment=tokens.comment, is_french=tokens.is_french)
        if is_row:
            _add_row(blocks, line)
        else:
            blocks.append([line])
            head = head if isinstance(line, Remark) else line
    return [_joined(*block) for block in blocks], problems, doubtful


def _lines(text: str) -> Iterator[tuple[int, Tokens]]:
    """Each numbered line, joined with those below it that start with AND, OR or THEN."""
    pending: list[tuple[int, Tokens]] = []  # the last line of code, and the remarks below it
    text = unicodedata.normalize("NFC", text).lstrip("\ufeff").rstrip()
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text) if text else [], 1):
        tokens = Tokens.of_line(line)
        if tokens.peek() in CONTINUATIONS and pending and (code := pending[0][1]).tokens:
            for _, more in [*pending[1:], (number, tokens)]:
                code.extend(more)
            del pending[1:]
            continue
        if tokens.tokens:
            yield from pending
            pending = []
        pending.append((number, tokens))
    yield from pending


def _add_row(blocks: list[list[Statement]], row: Statement) -> None:
    """Add a row, with the comments above it, to the last block."""
    above: list[str] = []
    while isinstance(blocks[-1][0], Remark):
        above.append(blocks.pop()[0].comment)
    blocks[-1].append(replace(row, above=tuple(reversed(above))) if above else row)


def _joined(head: Statement, *rows: Statement) -> Statement:
    if isinstance(head, RuleChain):
        return with_rows(head, (replace(head.branches[0], line=head.line), *rows))
    if isinstance(head, Rule) and rows:
        chain = RuleChain((), line=head.line, comment=head.comment, is_french=head.is_french)
        return with_rows(chain, (replace(head, comment=""), *rows))
    return with_rows(head, rows)


def _statement(tokens: Tokens, head: Statement | None) -> Statement:
    if not tokens.peek():
        return Remark()
    if tokens.peek() not in STATEMENTS:
        word = tokens.take()[:60]
        hint = _HINTS.get(word.lower()) or did_you_mean(word, STATEMENTS)
        usual = " One starts with ask, conclude, neuron or IF."
        if isinstance(head, Neuron | Score):
            usual += f" A line of {head.name} starts with a number, as in `1 {word} …`."
        raise ParseError(f"`{word}` does not start a statement.{hint or usual}")
    statement = STATEMENTS[tokens.take().lower()](tokens)
    tokens.finish("one", "any", "from", "whole", "unit", "if", "is", "AND", "OR", "tanh", "sigmoid")
    return statement


def _row(tokens: Tokens, head: Statement | None) -> Statement:
    row: Statement
    if tokens.accept("else"):
        row = _else(tokens, head)
    elif isinstance(head, Neuron | Score):
        weight = _signed(tokens)
        if tokens.peek() == ",":
            raise tokens.unexpected("a condition")
        if isinstance(head, Score):
            row = Points(weight, None if tokens.accept("bias") else _premise(tokens))
        else:
            row = Term(weight, None if tokens.accept("bias") else _condition(tokens))
    elif isinstance(head, Chances):
        row = Likelihood(tuple(tokens.count() for _ in head.profiles), _condition(tokens))
        if not (is_core(row.condition) or row.condition.is_membership):
            raise ParseError("under `chances`, compare a number with a constant, by >, >=, < or <=.")
    elif isinstance(head, Frequencies):
        counts, name = tuple(tokens.count() for _ in head.totals), tokens.word()
        member = tokens.value() if tokens.accept("has") else ""
        row = Count(counts, name, _value(tokens), member)
    else:
        raise ParseError("a weight must follow a `neuron` line, and points a `score` line.")
    tokens.finish("is")
    return row


def _else(tokens: Tokens, head: Statement | None) -> Rule:
    if not tokens.accept("if"):
        raise ParseError("`ELSE` goes with `IF`. A choice's default is written `OTHERWISE kind is kite`.")
    if not isinstance(head, RuleChain) and not (isinstance(head, Rule) and head.premise != all_of()):
        raise ParseError("`ELSE IF` continues the `IF` just above it, and there is none. Write `IF`.")
    return _if(tokens)


def _signed(tokens: Tokens) -> Decimal:
    """A number whose sign may stand apart."""
    if tokens.accept("-"):
        return tokens.number().copy_negate()
    tokens.accept("+")
    return tokens.number()


def _value(tokens: Tokens) -> str:
    tokens.expect("is")
    return tokens.value()


def _optional_value(tokens: Tokens) -> str | None:
    return _value(tokens) if tokens.peek() == "is" else None


def _premise(tokens: Tokens, depth: int = 0) -> Premise:
    """AND binds more tightly than OR."""
    check_depth(depth)
    factor = partial(_factor, tokens, depth)
    return any_of(*tokens.several(lambda: all_of(*tokens.several(factor, "and")), "or"))


def _factor(tokens: Tokens, depth: int) -> Premise:
    negated = tokens.negation()
    factor: Premise
    if tokens.accept("("):
        factor = _premise(tokens, depth + 1)
        tokens.expect(")", "AND", "OR")
    elif tokens.accept("at", "least"):
        factor = _at_least(tokens, depth)
    else:
        factor = _condition(tokens)
    return negation(factor) if negated else factor


def _at_least(tokens: Tokens, depth: int) -> Junction:
    minimum = tokens.count()
    tokens.expect("of")
    parts = tokens.bracketed(partial(_premise, tokens, depth + 1))
    if not 1 <= minimum <= len(parts):
        raise ParseError(f"`at least` takes a number from 1 to {len(parts)} here, not {minimum}.")
    return Junction(AT_LEAST, parts, minimum=minimum)


def _condition(tokens: Tokens) -> Condition:
    negated = tokens.negation()
    name = tokens.word()
    if tokens.peek() in (*COMPARISONS, "="):
        comparison = tokens.take()
        if tokens.at_number():
            return Condition(name, (), comparison, tokens.number(), negated)
        return Condition(name, (), comparison, negated=negated, other=tokens.word("a number or a name"))
    if tokens.accept("between"):
        low = tokens.number()
        tokens.expect("and")
        if (high := tokens.number()) < low:
            raise ParseError(f"nothing lies between {low} and {high}. Put the lower end first.")
        return Condition(name, (), "between", low, negated, high)
    if tokens.accept("has"):
        return Condition(name, (tokens.value(),), negated=negated, is_membership=True)
    if (is_not := tokens.verb()) is None:
        return Condition(name, negated=negated)
    is_list = tokens.accept("one", "of") or (tokens.peek(1) == "(" and tokens.accept_french("parmi"))
    values = tokens.values() if is_list else (tokens.value(),)
    return Condition(name, values, negated=negated ^ is_not)


def _conclude(tokens: Tokens) -> Conclude:
    name = tokens.word()
    variable = Conclude(name, tokens.text() if tokens.at_text() else "")
    if tokens.peek() in ("one", "any"):
        is_any_of = tokens.take().lower() == "any"
        tokens.expect("of")
        return replace(variable, options=tokens.values(), is_any_of=is_any_of)
    if not tokens.accept("from"):
        return variable
    low = tokens.number()
    tokens.expect("to")
    ends, is_whole = (low, tokens.number()), tokens.accept("whole")
    unit = _unit(tokens) if tokens.accept("unit") else ""
    return replace(variable, range=ends, is_whole=tokens.accept("whole") or is_whole, unit=unit)


def _unit(tokens: Tokens) -> str:
    """Signs need no quotes here, as in `°C`, `%` or `mmol/L`."""
    is_sign = tokens.peek() and not tokens.at_text() and not is_plain(tokens.peek())
    return tokens.take() if is_sign and tokens.peek()[0] not in '(),=<>"*' else tokens.word("a unit")


def _ask(tokens: Tokens) -> Ask:
    variable = _conclude(tokens)
    return Ask(**vars(variable), guard=_premise(tokens) if tokens.accept("if") else None)


def _let(tokens: Tokens) -> Let:
    name = tokens.word()
    tokens.expect("=")
    return Let(name, read_formula(tokens))


def _require(tokens: Tokens) -> RuleChain:
    rule = _if(tokens) if tokens.expect("IF", "ALWAYS") == "if" else _rule(all_of(), tokens)
    return RuleChain((rule,), is_required=True)


def _example(tokens: Tokens) -> Example:
    answers = []
    while not tokens.accept("=", ">"):
        name = tokens.word("a name or `=>`")
        tokens.expect("=", "is")
        answers.append((name, _given(tokens)))
        tokens.accept(",")
    expected = [_condition(tokens)]
    while tokens.accept(",") or tokens.accept("and"):
        expected.append(_condition(tokens))
    return Example(tuple(answers), tuple(expected))


def _given(tokens: Tokens) -> tuple[str, ...]:
    """The words of one answer in an example, up to the next name."""
    if tokens.peek() == "(":
        return tokens.values()
    words = [tokens.take() if tokens.peek() == "?" else tokens.word("an answer")]
    while tokens.peek() == "," and (tokens.peek(2) not in ("=", "is") or tokens.peek(3) == ">"):
        tokens.take()
        words.append(tokens.word("an answer"))
    return tuple(words)


def _neuron(tokens: Tokens) -> Neuron:
    name, option = tokens.word(), _optional_value(tokens)
    activation = tokens.take().lower() if tokens.peek() in ("tanh", "sigmoid") else "step"
    return Neuron(name, (), option, activation)


def _if(tokens: Tokens) -> Rule:
    premise = _premise(tokens)
    tokens.expect("THEN", "AND", "OR")
    return _rule(premise, tokens)


def _rule(premise: Premise, tokens: Tokens) -> Rule:
    """Parse what follows THEN. A strength that follows only the last consequent applies to all."""
    *others, last = tokens.several(partial(_consequent, tokens), "and")
    is_long = tokens.is_continued and premise != all_of()
    if all(consequent.strength is None for consequent in others):
        strength = Decimal(1) if last.strength is None else last.strength
        return Rule(premise, (*others, last._replace(strength=None)), strength, is_long)
    consequents = (c._replace(strength=Decimal(1)) if c.strength is None else c for c in (*others, last))
    return Rule(premise, tuple(consequents), is_long=is_long)


def _consequent(tokens: Tokens) -> Consequent:
    negated, name, value = tokens.negation(), tokens.word(), None
    if (is_not := tokens.verb()) is not None:
        negated ^= is_not
        value = tokens.value()
    formula: list[tuple[Decimal, str | None]] = []
    if tokens.accept("="):
        while not formula or tokens.peek()[:1] in ("+", "-", "−"):
            formula.append(_summand(tokens))
    strength = None
    if tokens.accept("("):
        strength = tokens.number()
        tokens.expect(")")
    return Consequent(name, value, negated, tuple(formula), strength)


def _summand(tokens: Tokens) -> tuple[Decimal, str | None]:
    has_sign = tokens.peek() in ("+", "-", "−")
    if (coming := tokens.peek(has_sign))[:1].isalpha() or coming[:1] == '"':  # `+ x` is `+ 1 * x`
        return Decimal(-1 if has_sign and tokens.take() != "+" else 1), tokens.word()
    coefficient = _signed(tokens)
    ends = tokens.peek() in ("", "and", "(") or tokens.peek()[0] in "+-−"
    if tokens.peek() == "et" and tokens.peek(1) != "and":  # a name, unless another conclusion follows
        ends = tokens.peek(1)[:1] not in "(+-−"
    return coefficient, tokens.word() if tokens.accept("*") or not ends else None


def _format(tokens: Tokens) -> Setting:
    version = tokens.count()
    if version > FORMAT:
        raise NewerFormat(
            f"this is format {version}; this xshell reads up to format {FORMAT}. Upgrade xshell."
        )
    if version < 1:
        raise ParseError(f"there is no format {version}. Write `format 1`.")
    return Setting("format", str(version))


def _advice(tokens: Tokens) -> Note:
    if tokens.accept("otherwise"):
        return Note("advice", "", None, (tokens.text(),))
    return Note("advice", tokens.word(), _optional_value(tokens), (tokens.text(),))


def _cost(tokens: Tokens) -> Note:
    name, cost = tokens.word(), tokens.number()
    if cost <= 0:
        raise ParseError("a cost must be above zero. A question with no cost counts as 1.")
    return Note("cost", name, None, (str(cost),))


def _held_out(tokens: Tokens) -> Note:
    name, value, fingerprint = tokens.word(), _optional_value(tokens), _fingerprint(tokens)
    if tokens.expect("right", "rmse") == "rmse":
        return Note("held-out", name, value, (str(tokens.number()),), fingerprint)
    right = tokens.count()
    tokens.expect("of")
    return Note("held-out", name, value, (str(right), str(tokens.count())), fingerprint)


def _fingerprint(tokens: Tokens) -> str:
    """Take the fingerprint out of the line's comment, where readers of format 1 ignore it."""
    found = re.fullmatch(r"(.*?)# *fingerprint ([0-9a-f]{8})\b[ #]*(.*)", tokens.comment)
    if not found:
        return ""
    tokens.comment = (found[1] + (found[3] and f"# {found[3]}")).rstrip()
    return found[2]


def _frequencies(tokens: Tokens) -> Frequencies:
    if tokens.peek() == "(":
        return Frequencies("", (), tokens.bracketed(tokens.count)[:1])
    name = tokens.word()
    totals, classes = zip(*tokens.bracketed(lambda: (tokens.count(), tokens.value())), strict=True)
    return Frequencies(name, classes, totals)


def _chances(tokens: Tokens) -> Chances:
    def positive() -> Decimal:
        if (number := tokens.number()) <= 0:
            raise ParseError("the numbers on a `chances` line must be above zero.")
        return number

    name, profiles = tokens.word(), tokens.bracketed(lambda: (positive(), tokens.value()))
    tokens.expect("calibration")
    if len(calibration := tokens.bracketed(positive)) != 3:
        raise ParseError("`calibration` takes three numbers, as in (1, 1, 1).")
    costs = tokens.bracketed(lambda: (positive(), tokens.value())) if tokens.accept("misses") else ()
    return Chances(name, profiles, calibration, costs, fingerprint=_fingerprint(tokens))


def _set(tokens: Tokens) -> FuzzySet:
    name, label, shape = tokens.word(), _value(tokens), tokens.word("a shape").lower()
    return FuzzySet(name, label, shape, tuple(map(float, tokens.bracketed(tokens.number))))


STATEMENTS: dict[str, Callable[[Tokens], Statement]] = {
    "format": _format,
    "title": lambda tokens: Setting("title", tokens.text()),
    "source": lambda tokens: Setting("source", tokens.text()),
    "model": lambda tokens: Setting("model", tokens.expect(*MODELS)),
    "use": lambda tokens: Setting(tokens.expect(*OPERATORS), tokens.word("an operator").lower()),
    "ask": _ask,
    "conclude": _conclude,
    "style": lambda tokens: Setting("style", tokens.expect(*STYLES)),
    "language": lambda tokens: Setting("language", tokens.expect(*LANGUAGES)),
    "goal": lambda tokens: Goal(tokens.several(tokens.word)),
    "let": _let,
    "score": lambda tokens: Score(tokens.word(), (), _optional_value(tokens)),
    "require": _require,
    "label": lambda tokens: Note("label", tokens.word(), _optional_value(tokens), (tokens.text(),)),
    "example": _example,
    "neuron": _neuron,
    "if": _if,
    "always": lambda tokens: _rule(all_of(), tokens),
    "otherwise": lambda tokens: Note("otherwise", tokens.word(), _value(tokens)),
    "incomplete": lambda tokens: Note("incomplete", tokens.word()),
    "help": lambda tokens: Note("help", tokens.word(), None, (tokens.text(),)),
    "advice": _advice,
    "synonyms": lambda tokens: Note("synonyms", tokens.word(), _optional_value(tokens), tokens.values()),
    "cost": _cost,
    "held-out": _held_out,
    "frequencies": _frequencies,
    "chances": _chances,
    "set": _set,
}
