"""Numbers as tables spell them: with either decimal mark, grouped thousands, a unit, a bound."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal

import numpy as np

from xshell.arrays import Floats
from xshell.knowledge.answers import MAX_NUMBER, Bound
from xshell.text import decimal

_PLAIN = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?:(?P<gap>[.,'’ ])[0-9]{3}(?:(?P=gap)[0-9]{3})*|(?:,[0-9]{2})+,[0-9]{3})"
    r"(?:(?!(?P=gap))(?P<mark>[.,])[0-9]+)?"
)
_ACCOUNTING = re.compile(r"\(([0-9][^()]*)\)|([0-9].*)-")  # an accountant's negative
_WITH_UNIT = re.compile(
    r"([-+−]?)((?:US|R|A|C)?\$|[€£¥₹]|USD|EUR|GBP|CHF|)\s?"
    r"([-+−]?\.?[0-9](?:[0-9.,'’\s]{0,30}[0-9])?)\s?([^\s0-9.,+-]\S{0,7})?"
)
AMBIGUOUS = re.compile(r"[-+−(]?[1-9][0-9]{0,2}([.,])[0-9]{3}[-)]?")  # 1,234: a thousand, or about one?
SIGNS = frozenset("%$€£¥₹")
POINT_CURRENCIES = frozenset("$£¥₹")  # their commas group thousands

_BEFORE = {
    **dict.fromkeys([">=", "=>", "≥", "⩾", "at least"], ">="),
    **dict.fromkeys(["<=", "=<", "≤", "⩽", "at most", "up to"], "<="),
    **dict.fromkeys([">", "＞", "over", "above", "more than", "greater than"], ">"),
    **dict.fromkeys(["<", "＜", "under", "below", "less than", "fewer than"], "<"),
}
_AFTER = {
    **dict.fromkeys(
        ["+", "plus", "or more", "or over", "or older", "or above", "and over", "and above"], ">="
    ),
    **dict.fromkeys(["or less", "or fewer", "or under", "or younger", "or below", "and under"], "<="),
}
_BOUND = re.compile(
    rf"({'|'.join(_BEFORE)})\s*(.*[0-9].*)|(.*?[0-9].*?)\s*({'|'.join(map(re.escape, _AFTER))})(\s\S+)?",
    re.IGNORECASE | re.ASCII,
)
# Runs such as -999 and 9998, with which surveys and instruments mark a missing number.
_RUNS = [
    int(digit * length + last) for digit, last in ("99", "98", "97", "88", "77") for length in range(1, 9)
]
_SENTINELS = [sign * run for sign in (1, -1) for run in (*_RUNS, 999.9, 9999.9)] + [-99.9, -99.99, -999.25]
_SMALL_SENTINELS = [-1.0, -9.0]


def plain_numeral(cell: str, mark: str = ".") -> str | None:
    """A cell's number in bare digits with a point. The decimal `mark` counts only where there is a doubt."""
    if len(cell) > 100 or cell.isalpha():
        return None
    if not _PLAIN.fullmatch(cell):
        cell = _respelled(cell)
        if grouped := _GROUPED.fullmatch(cell):
            cell = cell if AMBIGUOUS.fullmatch(cell) else cell.replace(grouped["gap"] or ",", "")
        if not _PLAIN.fullmatch(cell):
            return None
    if (other := "," if mark == "." else ".") in cell and AMBIGUOUS.fullmatch(cell):
        cell = cell.replace(other, "")
    return cell.replace(",", ".")


def read_number(cell: str, mark: str = ".") -> float | None:
    """The number in a cell, if any."""
    if cell.isdecimal() and cell.isascii() and len(cell) < 100:
        return float(cell)
    digits = plain_numeral(cell, mark)
    if digits is None or abs(number := float(digits)) > MAX_NUMBER:
        return None
    return number if abs(number) * MAX_NUMBER >= 1 else 0.0


def read_plain(cells: list[str]) -> Floats | None:
    """A whole column at once, blanks as NaN, if it holds only bare numbers whose one mark is beyond doubt.

    It gives what `read_number` would, several times faster.
    """
    marks = decimal_marks(cells[:: 1 + len(cells) // 100])
    if len(marks) != 1 or not re.fullmatch(f"[-+0-9eE{(mark := marks.pop())}]*", "".join(cells)):
        return None
    try:
        is_ready = mark == "." and all(cells)
        texts = cells if is_ready else (cell.replace(mark, ".") or "nan" for cell in cells)
        values = np.fromiter(map(float, texts), np.float64, len(cells))
    except ValueError:
        return None
    sizes = np.abs(values[values != 0])
    return None if np.any((sizes > MAX_NUMBER) | (sizes < 1 / MAX_NUMBER)) else values


def _respelled(cell: str) -> str:
    """A number with ASCII digits and spaces, and a leading minus for any other way to write a negative."""
    cell = re.sub(r"[０-９．，－＋\s]", lambda found: unicodedata.normalize("NFKC", found[0]), cell)
    negative = _ACCOUNTING.fullmatch(cell)
    return f"-{negative[1] or negative[2]}" if negative else cell.replace("−", "-").replace("–", "-")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells show beyond doubt."""
    marks: set[str] = set()
    for cell in cells:
        written = {mark for mark in ".," if mark in cell}
        if not written or AMBIGUOUS.fullmatch(cell) or read_number(cell) is None:
            continue
        last = max(written, key=cell.rfind)
        marks |= {last} if cell.count(last) == 1 else {".", ","} - {last}
    return marks


def split_unit(cell: str) -> tuple[str, str]:
    """`12 kg` or `$12` as its number and its unit; any other cell as it is, with none."""
    found = _WITH_UNIT.fullmatch(re.sub(r"^\(([$€£¥₹].*)\)$", r"-\1", cell) if "(" in cell else cell)
    if found and bool(found[2]) != bool(found[4]) and read_number(cell) is None:
        return found[1] + found[3], found[2] or found[4]
    return cell, ""


def read_measure(cell: str, mark: str = ".") -> float | None:
    """The number in a cell, with or without a unit."""
    return read_number(split_unit(cell)[0], mark)


def is_named(unit: str, text: str) -> bool:
    """Whether a unit is a word of a heading or a question."""
    return unit.casefold() in re.findall(r"[^\s_,()\[\]?]+", text.casefold())


def split_bound(cell: str) -> tuple[str, str]:
    """`>200` or `90+` as its comparison and the rest; any other cell as it is, with none."""
    found = _BOUND.fullmatch(cell) if len(cell) <= 100 else None
    if found is None:
        return "", cell
    if found[1]:
        return _BEFORE[found[1].lower()], found[2]
    return _AFTER[found[4].lower()], found[3] + (found[5] or "")


def value_within(bound: Bound) -> float:
    """A number that meets a bound: its end, or if that is excluded, half a last digit beyond it."""
    if bound.comparison.endswith("="):
        return bound.number
    number = decimal(bound.number)
    step = Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
    return float(number + step if bound.comparison == ">" else number - step)


def sentinels(values: Floats, span: Collection[float] = ()) -> list[float]:
    """The codes for a missing number here: those far from the other values, and from a declared `span`."""
    suspect = np.isin(values, _SENTINELS + _SMALL_SENTINELS)
    if not suspect.any():
        return []
    others = np.append(values[~suspect & ~np.isnan(values)], list(span))
    if len(others) < (2 if span else 5) or (low := others.min()) == (high := others.max()):
        return []
    if np.all(others % 10 == 9):  # prices such as 19, 29 and 99
        return []
    found = []
    for code, count in zip(*np.unique(values[suspect], return_counts=True), strict=True):
        distance = max(low - code, code - high) / (high - low)
        if code in _SMALL_SENTINELS:  # plausible measurements, so they must recur below positive numbers
            is_sentinel = low > 0 and count >= 3 and distance > 0.15 and low - code > 10
        else:
            is_sentinel = code < 0 <= low or distance > (3 if count > 1 else 10)
        if is_sentinel:
            found.append(float(code))
    return found


def as_cell(value: object) -> str:
    """A value from a workbook or a program, as text that reads back as that value."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Fifteen digits are what a spreadsheet shows. The added zero keeps 1.234 from reading as 1234.
        text = f"{value:.15g}"
        return f"{text}0" if AMBIGUOUS.fullmatch(text) else text
    return str(value)
