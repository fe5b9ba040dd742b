"""The formulas of `let`: their grammar and their text. Nothing in one is ever run as code."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from xshell.knowledge.spelling import NUMBER, spelled
from xshell.knowledge.statements import Formula, Operation
from xshell.knowledge.tokens import ParseError, Tokens, check_depth
from xshell.text import did_you_mean, listed, numeral

MAX_TOKENS = 300
# Each function's fewest and most arguments.
FUNCTIONS = {"min": (2, MAX_TOKENS), "max": (2, MAX_TOKENS), "round": (1, 2)} | dict.fromkeys(
    ["abs", "sqrt", "ln", "exp", "floor"], (1, 1)
)
_BINARY = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 4}
_PRECEDENCE = _BINARY | {"negate": 3}
_SIGNS = str.maketrans("−×÷", "-*/")
_PIECE = re.compile(r"[0-9.]+[eE][-+][0-9]+|[-+*/^]|[0-9.]+(?=-[0-9.]+$)|[^+*/^]+")


def read_formula(tokens: Tokens) -> Formula:
    """The rest of a line. A `-` within a word belongs to the name; other operators need no spaces."""
    rest = (
        [token] if token[0] == '"' else _PIECE.findall(token.translate(_SIGNS))
        for token in tokens.tokens[tokens.place :]
    )
    tokens.tokens[tokens.place :] = [piece for pieces in rest for piece in pieces]
    if len(tokens.tokens) > MAX_TOKENS:
        raise ParseError(f"the formula is past the limit of {MAX_TOKENS} words and signs. Split it in two.")
    return _expression(tokens, 0)


def _expression(tokens: Tokens, depth: int, precedence: int = 1) -> Formula:
    """Parse by precedence climbing. Only `^` groups from right to left."""
    check_depth(depth)
    formula: Formula
    if tokens.accept("-"):
        formula = Operation("negate", (_expression(tokens, depth, _PRECEDENCE["negate"]),))
    else:
        tokens.accept("+")
        formula = _operand(tokens, depth)
    while (own := _BINARY.get(tokens.peek(), 0)) >= precedence:
        operator = tokens.take()
        formula = Operation(operator, (formula, _expression(tokens, depth, own + (operator != "^"))))
    return formula


def _operand(tokens: Tokens, depth: int) -> Formula:
    if tokens.accept("("):
        formula = _expression(tokens, depth + 1)
        tokens.expect(")")
        return formula
    if tokens.at_number():
        return tokens.number()
    if tokens.peek() in _BINARY:
        raise tokens.unexpected("a number or a name")
    word = tokens.word("a number or a name")
    return _call(word.lower(), tokens, depth) if tokens.peek() == "(" else word


def _call(function: str, tokens: Tokens, depth: int) -> Operation:
    if function not in FUNCTIONS:
        hint = did_you_mean(function, FUNCTIONS) or f" There are {listed(FUNCTIONS)}."
        raise ParseError(f"there is no function {function[:60]}.{hint}")
    operands = tokens.bracketed(lambda: _expression(tokens, depth + 1))
    fewest, most = FUNCTIONS[function]
    if not fewest <= len(operands) <= most:
        wanted = "two numbers or more" if fewest > 1 else "one number"
        raise ParseError(f"{function} takes {wanted}, as in {function}({'a, b' if fewest > 1 else 'a'}).")
    if function == "round" and operands[1:] and operands[1] not in range(16):
        raise ParseError("round takes a count of decimals from 0 to 15, as in round(a, 2).")
    return Operation(function, operands)


def names_in(formula: Formula) -> Iterator[str]:
    if isinstance(formula, str):
        yield formula
    elif isinstance(formula, Operation):
        for operand in formula.operands:
            yield from names_in(operand)


def renamed(formula: Formula, rename: Callable[[str], str]) -> Formula:
    if isinstance(formula, Operation):
        return formula._replace(operands=tuple(renamed(operand, rename) for operand in formula.operands))
    return rename(formula) if isinstance(formula, str) else formula


def _name(name: str) -> str:
    """In quotes where it would read as a number or a sign."""
    return f'"{name}"' if NUMBER.match(name) or (name[0] == "-" and spelled(name) == name) else spelled(name)


def write_formula(formula: Formula, write_name: Callable[[str], str] = _name) -> str:
    """With only the brackets that it needs. `write_name` may put a value in each name's place."""
    if isinstance(formula, Decimal):
        return numeral(formula)
    if isinstance(formula, str):
        return write_name(formula)
    operator, operands = formula
    if operator in FUNCTIONS:
        return f"{operator}({', '.join(write_formula(operand, write_name) for operand in operands)})"

    def part(operand: Formula, may_equal: bool) -> str:
        own = _PRECEDENCE.get(operand.operator, 5) if isinstance(operand, Operation) else 5
        text = write_formula(operand, write_name)
        return text if own + may_equal > _PRECEDENCE[operator] else f"({text})"

    if operator == "negate":
        return f"-{part(operands[0], True)}"
    return f"{part(operands[0], operator != '^')} {operator} {part(operands[1], operator == '^')}"
