"""The text of labels, notes and axis ticks."""

import math
import re
import unicodedata
from textwrap import wrap

from xshell.i18n import _
from xshell.knowledge.french import localised
from xshell.knowledge.spelling import unquoted
from xshell.knowledge.statements import Premise, Rule
from xshell.knowledge.writing import write_consequent, write_premise
from xshell.text import listed, printable


def phrase(premise: Premise) -> str:
    return display(write_premise(premise) or "ALWAYS")


def rule_text(rule: Rule) -> str:
    consequents = " AND ".join(map(write_consequent, rule.consequents))
    return display(f"IF {write_premise(rule.premise) or 'ALWAYS'} THEN {consequents}")


def value_text(name: str, option: str | None) -> str:
    return _("{name} is {value}", name=name, value=option) if option else name


def display(text: str) -> str:
    """Code with the current language's keywords, and without the quotes around its names."""
    return re.sub(r'"(?:\\.|[^"\\])*"', lambda found: unquoted(found[0]), localised(text))


def omission_note(names: list[str], flag: str) -> list[str]:
    """A note on the names that a chart has no room for, if there are any."""
    note = _("Not shown: {names}. {flag} picks any.", names=listed(names, most=4), flag=flag)
    return [note] if names else []


def _cells(text: str) -> int:
    """Width in a terminal: an East Asian letter takes two cells, and a combining mark none."""
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def short(text: str, width: int) -> str:
    """One printable line of at most `width` cells. The middle is cut, as names often differ at their ends."""
    cut = text = printable(text)
    kept = min(len(text), width)
    while _cells(cut) > width and kept > 0:
        kept -= 1
        cut = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
    return cut


def wrapped(text: str, width: int, most: int) -> list[str]:
    """Text wrapped into at most `most` printable lines."""
    return wrap(printable(text), width, max_lines=most, placeholder=" …", break_on_hyphens=False)


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `least`."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)


def ticks(low: float, high: float, most: int, min_step: float = 0) -> list[float]:
    """At most `most` evenly spaced round numbers from `low` to `high`."""
    step = max(round_step(1.001 * (high - low) / most), min_step)
    return [step * place for place in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
