"""Interval arithmetic on fractions: the least and the most that a formula can be.

Sums, products, quotients and whole powers are exact, so 0.1 + 0.2 is 0.3. Other results are enclosed.
"""

import math
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

from xshell.i18n import N_
from xshell.knowledge.statements import COMPARISONS, Formula

LIMIT = Fraction(10**100)  # of any number's size
MAX_EXPONENT = 1000
MAX_BITS = 2000  # of an exact denominator
_DIGITS = Context(prec=50)
_MARGIN = Fraction(1, 10**45)


class Interval(NamedTuple):
    low: Fraction
    high: Fraction

    @classmethod
    def of(cls, *numbers: Fraction | Decimal | int) -> "Interval":
        return cls(Fraction(min(numbers)), Fraction(max(numbers)))


Ends = tuple[Fraction | Decimal, Fraction | Decimal]
EVERYTHING = Interval(-LIMIT, LIMIT)


class NoValue(Exception):
    """A formula has no value: for all of its arguments' values if `is_certain`, else perhaps for some."""

    def __init__(self, cause: str, is_certain: bool) -> None:
        self.cause, self.is_certain = cause, is_certain


def evaluate(formula: Formula, values: Mapping[str, Interval]) -> Interval:
    if isinstance(formula, Decimal):
        return Interval.of(formula)
    if isinstance(formula, str):
        return values[formula]
    operands = (evaluate(operand, values) for operand in formula.operands)
    return _limited(_OPERATIONS[formula.operator](*operands))


def compare(x: Ends, comparison: str, y: Ends) -> bool | None:
    """The result of comparing two intervals; None if it depends on where the numbers lie in them."""
    least, most = COMPARISONS[comparison](x[0], y[1]), COMPARISONS[comparison](x[1], y[0])
    return least if least == most else None


def _limited(x: Interval) -> Interval:
    """Clipped to the limit, and rounded outwards if its fractions have grown too long."""
    if x.low > LIMIT or x.high < -LIMIT:
        raise NoValue(N_("is too large"), True)
    low, high = max(x.low, -LIMIT), min(x.high, LIMIT)
    if max(low.denominator, high.denominator).bit_length() <= MAX_BITS:
        return Interval(low, high)
    scale = 2 ** (MAX_BITS // 2)
    return Interval(Fraction(math.floor(low * scale), scale), Fraction(math.ceil(high * scale), scale))


def _multiply(x: Interval, y: Interval) -> Interval:
    return Interval.of(*(a * b for a in x for b in y))


def _divide(x: Interval, y: Interval) -> Interval:
    if y.low <= 0 <= y.high:
        raise NoValue(N_("divides by zero"), y.low == y.high)
    return Interval.of(*(a / b for a in x for b in y))


def _abs(x: Interval) -> Interval:
    return Interval.of(abs(x.low), abs(x.high), *([0] if x.low < 0 < x.high else []))


def _power(x: Interval, y: Interval) -> Interval:
    if max(map(abs, y)) > MAX_EXPONENT:
        raise NoValue(f"has a power past the limit of {MAX_EXPONENT:,}", _abs(y).low > MAX_EXPONENT)
    if y.low == y.high and y.low.denominator == 1:
        exponent = abs(y.low.numerator)
        ends = (_whole_power(end, exponent) for end in (x if exponent % 2 else _abs(x)))
        power = Interval.of(*(number for end in ends for number in end))
        return power if y.low >= 0 else _divide(Interval.of(1), power)
    if x.low < 0:
        raise NoValue(N_("takes a root of a negative number"), x.high < 0 and y.low == y.high)
    if y == Interval.of(Fraction(1, 2)):
        return _sqrt(x)
    if x.low == 0 and y.low <= 0:
        raise NoValue(N_("divides by zero"), x.high == 0 and y.high < 0)
    corners = [_positive_power(base, exponent) for base in x for exponent in y]
    return Interval.of(*(end for corner in corners for end in corner))


def _whole_power(base: Fraction, exponent: int) -> Interval:
    """Exact, unless that would take more digits than are kept."""
    if max(abs(base.numerator), base.denominator).bit_length() * exponent <= 10 * MAX_BITS:
        return Interval.of(base**exponent)
    size = _exp(_multiply(_ln(Interval.of(abs(base))), Interval.of(exponent)))
    return size if base > 0 else Interval(-size.high, -size.low)


def _positive_power(base: Fraction, exponent: Fraction) -> Interval:
    if not base:
        return Interval.of(0)
    power = _exp(_multiply(_ln(Interval.of(base)), Interval.of(exponent)))
    simple = power.low.limit_denominator(10**15)  # 8 ^ (1 / 3) is exactly 2
    is_small = max(abs(exponent.numerator), exponent.denominator) <= MAX_EXPONENT // 10
    is_exact = is_small and simple**exponent.denominator == base**exponent.numerator
    return Interval.of(simple) if is_exact else power


def _enclosed(function: Callable[[Decimal], Decimal], number: Fraction) -> Interval:
    """An interval around a function's value, wide enough for the rounding of both."""
    value = Fraction(function(_DIGITS.divide(number.numerator, number.denominator)))
    return Interval(value - abs(value) * _MARGIN, value + abs(value) * _MARGIN)


def _sqrt(x: Interval) -> Interval:
    if x.low < 0:
        raise NoValue(N_("takes a root of a negative number"), x.high < 0)

    def root(number: Fraction) -> Interval:
        exact = Fraction(math.isqrt(number.numerator), math.isqrt(number.denominator))
        return Interval.of(exact) if exact**2 == number else _enclosed(_DIGITS.sqrt, number)

    return Interval(root(x.low).low, root(x.high).high)


def _ln(x: Interval) -> Interval:
    if x.low <= 0:
        raise NoValue(N_("takes the logarithm of a number that is not above zero"), x.high <= 0)
    low, high = (_enclosed(_DIGITS.ln, end) for end in x)
    return Interval(low.low - (0 if x.low == 1 else _MARGIN), high.high + (0 if x.high == 1 else _MARGIN))


def _exp(x: Interval) -> Interval:
    def power(number: Fraction) -> Interval:
        if number < -MAX_EXPONENT:
            return Interval(Fraction(0), LIMIT**-4)
        return _enclosed(_DIGITS.exp, min(number, Fraction(MAX_EXPONENT))) if number else Interval.of(1)

    return Interval(power(x.low).low, power(x.high).high)


def _round(x: Interval, decimals: Interval = Interval.of(0)) -> Interval:  # noqa: B008
    """Halves go away from zero, as on paper."""
    scale = 10 ** int(decimals.low)
    sizes = (Fraction(math.floor(abs(end) * scale + Fraction(1, 2)), scale) for end in x)
    return Interval(*(size if end >= 0 else -size for size, end in zip(sizes, x, strict=True)))


_OPERATIONS: dict[str, Callable[..., Interval]] = {
    "+": lambda x, y: Interval(x.low + y.low, x.high + y.high),
    "-": lambda x, y: Interval(x.low - y.high, x.high - y.low),
    "negate": lambda x: Interval(-x.high, -x.low),
    "*": _multiply,
    "/": _divide,
    "^": _power,
    "min": lambda *xs: Interval(*map(min, *xs)),
    "max": lambda *xs: Interval(*map(max, *xs)),
    "abs": _abs,
    "sqrt": _sqrt,
    "ln": _ln,
    "exp": _exp,
    "round": _round,
    "floor": lambda x: Interval.of(math.floor(x.low), math.floor(x.high)),
}
