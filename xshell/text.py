"""Numbers and lists in words, for any message, report or chart."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal

from xshell.i18n import _, ngettext

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text on one line, with its control characters replaced."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def decimal(number: float, digits: int | None = None) -> Decimal:
    """The shortest decimal that reads back as this float, or the float to so many significant digits."""
    return Decimal(f"{number + 0.0:.{digits}g}" if digits else repr(float(number) + 0.0).removesuffix(".0"))


def numeral(number: Decimal | float) -> str:
    """A number with all its digits, and an exponent only when it is very large or small."""
    exact = number if isinstance(number, Decimal) else decimal(number)
    return f"{exact:f}" if -9 < exact.adjusted() < 16 else f"{exact:e}"


def figure(number: float, digits: int = 5) -> str:
    """A number rounded for display, its whole part kept."""
    whole = len(f"{abs(number):.0f}")
    return numeral(decimal(number, max(digits, whole) if whole < 16 else digits))


def tenths(number: float) -> str:
    """A figure with at least one decimal place."""
    text = figure(number, 4)
    return f"{text}.0" if text.lstrip("-").isdigit() else text


def percent(share: float) -> str:
    """A percentage that is never rounded up to 100% or down to 0%."""
    number = 100 * share if share in (0, 1) else min(max(round(100 * share, 1), 0.1), 99.9)
    return _("{number}%", number=format(number, "g"))


def fixed_percent(share: float) -> str:
    """A percentage with one decimal place, so that a column lines up."""
    return _("{number}%", number=format(100 * share, ".1f"))


def signed(number: float, digits: int = 3) -> str:
    return f"{'+' if number > 0 else ''}{figure(number, digits)}"


def degree(level: float) -> str:
    """A degree for a chart: two decimals, never rounded down to 0."""
    return "<0.01" if 0 < level < 0.005 else f"{level:.2f}" if level % 1 else f"{level:.0f}"


def precise_degree(level: float) -> str:
    """A degree for a table: two decimals if that is exact, else five digits, so that sums can be redone."""
    return f"{level:.2f}" if abs(level - round(level, 2)) <= 1e-9 * abs(level) else f"{level:.5g}"


def write_span(low: str, high: str) -> str:
    """An interval, or one number if its ends are written alike."""
    return low if low == high else _("{low} to {high}", low=low, high=high)


def listed(words: Iterable[str], last: str = "", most: int = 12) -> str:
    """`a, b and c`, cut short when long."""
    words, last = list(words), _("or") if last == "or" else last or _("and")
    if len(words) > most:
        return _(
            "{words} {last} {count} more", words=", ".join(words[:most]), last=last, count=len(words) - most
        )
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def in_points(points: Decimal, write: Callable[[str], str] = str) -> str:
    """A number of points, whose digits `write` may respell. 0.8 takes the plural of 0, and 1.5 that of 2."""
    count = 0 if abs(points) < 1 else math.ceil(abs(points))
    return ngettext("{points} point", "{points} points", count, points=write(numeral(points)))


def counted(number: int, noun: str) -> str:
    """A number and its noun. The catalogue finds the noun only if the call spells it out."""
    return ngettext(*plural_forms(noun), number)


def plural_forms(noun: str) -> tuple[str, str]:
    return f"{{count:,}} {noun}", f"{{count:,}} {noun}s"


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    """A sentence, with its leading space, that names the nearest candidate; empty if none is near."""
    from difflib import get_close_matches

    spellings = {candidate.casefold(): candidate for candidate in candidates}
    nearest = get_close_matches(word.casefold()[:100], spellings, n=1)
    return " " + _("Did you mean {word}?", word=spellings[nearest[0]]) if nearest else ""
