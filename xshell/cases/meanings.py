"""What the cells of one column mean as numbers or as yes and no, alike for learning and for matching."""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress, filterfalse
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.cells import (
    TICKS,
    TRUTHS,
    cited_few,
    folded,
    in_rows,
    is_missing,
    means_unknown,
    without_period,
)
from xshell.cases.numerals import (
    AMBIGUOUS,
    POINT_CURRENCIES,
    SIGNS,
    decimal_marks,
    is_named,
    read_number,
    sentinels,
    split_bound,
    split_unit,
    value_within,
)
from xshell.cases.table import Field, Table
from xshell.errors import XshellError
from xshell.knowledge.answers import Bound, Selection
from xshell.text import listed, numeral

MIN_CELLS_PER_STRAY = 6  # a sign is a stray among at least so many times as many cells without one
_DIGIT = re.compile("[0-9]")

Label = str | Bound | Selection


class Numbers(NamedTuple):
    """The number in each cell that holds one."""

    values: dict[str, float]
    unit: str
    notices: list[str]
    bounds: dict[str, Bound]  # the cells whose value only lies within one


class TextColumn:
    """One column of a table, the ways to read its cells, and the notices that reading them has raised."""

    def __init__(self, table: Table, field: Field) -> None:
        self.table, self.field, self.name = table, field, field.name
        self.notices: list[str] = []
        self.truths: dict[str, float] = {}  # by cell, if it is read as yes/no

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.field.cells)

    def at(self, rows: Flags) -> str:
        """The column's name and these rows, for a message."""
        return f"{self.name}, {in_rows(self.table.rows[rows])}"

    def where(self, cells: Iterable[str]) -> str:
        """The column's name, and the rows in which it holds these cells."""
        return self.at(np.fromiter(map(set(cells).__contains__, self.field.cells), np.bool_))

    def encoded(self, values: Mapping[str, float]) -> Floats:
        """Each cell's value, NaN where it has none."""
        return np.array(list(map(values.get, self.field.cells)), dtype=np.float64)

    def by_case(self, labels: Mapping[str, Label], kept: Flags | None = None) -> dict[int, Label]:
        """The label of each case, among those `kept`, whose cell has one."""
        if not labels:
            return {}
        cells = self.field.cells if kept is None else compress(self.field.cells, kept)
        return {case: labels[cell] for case, cell in enumerate(cells) if cell in labels}

    def report_unread(self, read: Container[str], cause: str, hint: str = "") -> None:
        """Note the cells that were not `read` and do not say "don't know"."""
        strays = [cell for cell in self.counts if cell not in read and not means_unknown(cell)]
        if gaps := list(filter(is_missing, strays)):
            self.notices.append(f"{self.where(gaps)}: {cited_few(gaps)} taken as don't know.")
        if words := list(filterfalse(is_missing, strays)):
            claim = f"{cited_few(words)} {'are' if words[1:] else 'is'} {cause}"
            self.notices.append(f"{self.where(words)}: {claim}; taken as don't know.{hint}")

    def as_numbers(self, about: str | None = None, declared: str = "") -> Numbers:
        """The numbers and bounds. A sole unit is dropped if it is a sign or in `about`, the question.

        With no question yet, any unit will do that the heading names or that every number has.
        Where a unit is `declared`, a cell with any other is not read.
        """
        values = {cell: number for cell in self.counts if (number := read_number(cell)) is not None}
        if len(values) == len(self.counts) and not any(mark in "".join(values) for mark in ".,"):
            return Numbers(values, "", [], {})
        numerals = {cell: cell for cell in values}
        comparisons: dict[str, str] = {}
        measures: dict[str, tuple[str, str]] = {}
        for cell in (cell for cell in self.counts if cell not in values and _DIGIT.search(cell)):
            comparisons[cell], rest = split_bound(cell)
            if comparisons[cell] and read_number(rest) is not None:
                numerals[cell] = rest
            elif declared:
                if (bare := _without_unit(rest, declared)) != rest:
                    numerals[cell] = bare
            elif (parts := split_unit(rest))[1]:
                measures[cell] = parts
        units = {unit for _, unit in measures.values()}
        unit = units.pop() if len(units) == 1 else ""
        is_throughout = unit and about is None and not any(values.values())
        if unit in SIGNS or is_named(unit, about or self.name) or is_throughout:
            numerals |= {cell: text for cell, (text, _) in measures.items()}
        else:
            unit = ""
        mark, notices = self.decimal_mark(numerals, unit)
        pending = numerals if mark == "," else [cell for cell in numerals if cell not in values]
        values |= {cell: n for cell in pending if (n := read_number(numerals[cell], mark)) is not None}
        bounds = {c: Bound(sign, values[c]) for c, sign in comparisons.items() if sign and c in values}
        values |= {cell: value_within(bound) for cell, bound in bounds.items()}
        if unit:
            notices.append(f"{self.name}: the numbers are read without {cited_few([unit])}.")
        return Numbers(values, unit, notices, bounds)

    def decimal_mark(self, numerals: Mapping[str, str], unit: str = "") -> tuple[str, list[str]]:
        """The mark that settles cells like `1,234`, given their numerals, and a notice if it is presumed."""
        doubtful = {cell: found for cell, text in numerals.items() if (found := AMBIGUOUS.fullmatch(text))}
        if not doubtful:
            return ".", []
        table, marks = self.table, decimal_marks(numerals.values())
        if table.reading.decimal and len(marks) != 1:
            return "," if table.reading.decimal == "comma" else ".", []
        cell, (text, written) = next((cell, found.group(0, 1)) for cell, found in doubtful.items())
        if not marks and written == "," and unit in POINT_CURRENCIES:
            return ".", []
        # A workbook's true numbers all have a point, which says nothing of those typed as text.
        marks = marks or (table.marks if table.separator else table.marks - {"."})
        if len(marks) == 1:
            return min(marks), []
        place, whole = self.where([cell]), text.replace(written, "")
        mark = {",": ".", ";": ","}.get(table.separator, "" if written == "," else ".")
        is_grouped = written == mark and (unit == "€" or _look_grouped(numerals.values()))
        if marks or not mark or (written, mark) == (".", ",") or is_grouped:
            first, second = ("comma", "point") if written == "." else ("point", "comma")
            raise XshellError(
                f"{table.path}, column {place}: {text} could be {whole} or a number with three decimals. "
                f"Add --decimal {first} for the first, or --decimal {second} for the second."
            )
        reading = text.replace(",", ".") if written == mark else whole
        notice = f"{place}: {text} is read as {reading}, and similar numbers likewise."
        return mark, [notice] if written == "," else []

    def without_sentinels(self, values: Floats, span: Collection[float] = (), hint: str = "") -> Floats:
        """The column's numbers with NaN for codes such as -999, which are noted."""
        if not (codes := sentinels(values, span)):
            return values
        coded = np.isin(values, codes)
        self.notices.append(
            f"{self.at(coded)}: {listed(map(numeral, codes))} taken as a code for don't know, "
            f"being far from any other value.{hint}"
        )
        return np.where(coded, np.nan, values)

    @cached_property
    def is_ticked(self) -> bool:
        """Whether it holds ticks such as `x`, and no other value."""
        filled = filterfalse(is_missing, self.counts)
        return folded(next(filled, "")) in TICKS and all(folded(cell) in TICKS for cell in filled)

    def as_ticks(self) -> dict[str, float]:
        """Each cell's truth, where a tick is yes, and an empty cell or a dash is no."""
        blanks = {cell: -1.0 for cell in self.counts if not cell.strip("-–—")}
        return blanks | {cell: 1.0 for cell in self.counts if folded(cell) in TICKS}

    def as_truths(self, words: Mapping[str, float] = TRUTHS) -> dict[str, float]:
        return {cell: value for cell in self.counts if (value := read_truth(cell, words)) is not None}

    @property
    def zeros(self) -> list[str]:
        return [cell for cell, value in self.truths.items() if value == 0]

    @property
    def signed(self) -> list[str]:
        """The cells that are negative numbers or `+1`, beside which a 0 is not plainly a no."""
        numbers = {cell: read_number(cell.replace(",", ".")) or 0 for cell in self.truths}
        return [cell for cell, number in numbers.items() if number < 0 or (number == 1 and cell[0] in "+＋")]


def _without_unit(text: str, unit: str) -> str:
    pattern = re.escape(unit)
    return re.sub(rf"(?i)^{pattern}\s*|\s*{pattern}$", "", text, count=1)


def _look_grouped(numerals: Iterable[str]) -> bool:
    """Whether numbers with three decimals look like thousands, as `1.200` does beside `950`."""
    texts = [text.lstrip("-+−") for text in numerals]
    wholes = [int(text) for text in texts if text.isdecimal() and int(text)]
    doubtful = [text for text in texts if AMBIGUOUS.fullmatch(text)]
    least = min(abs(read_number(text.replace(",", ".")) or 0) for text in doubtful)
    padded = any(text.endswith("0") for text in doubtful)  # a fixed three decimals would pad 950 too
    return bool(wholes) and (padded or max(wholes) >= 10 * least)


def read_truth(cell: str, words: Mapping[str, float] = TRUTHS) -> float | None:
    """A cell's truth, from -1 to +1, if it has one. A 0 stays 0: its meaning depends on the table."""
    number = read_number(cell, "," if "," in cell else ".")
    value = words.get(folded(cell), words.get(without_period(folded(cell)), number))
    return value if value is not None and abs(value) <= 1 else None


def has_crosses(columns: Iterable[TextColumn]) -> bool:
    """Whether some column has both ticks and a mark for no, so that an empty cell is neither."""
    return any(
        any(folded(cell) in TICKS for cell in column.truths)
        and any(value == -1 and not is_missing(cell) for cell, value in column.truths.items())
        for column in columns
    )


def zero_is_unknown(table: Table, columns: Sequence[TextColumn]) -> bool:
    """Whether a 0 in a table's yes/no columns is don't know: as `--zero` says, or else beside -1 or +1."""
    if table.reading.zero:
        return table.reading.zero == "unknown"
    signed = [column for column in columns if column.signed]
    signs = sum(column.counts[cell] for column in signed for cell in column.signed)
    unsigned = sum(column.counts[cell] for column in signed for cell in column.truths) - signs
    zeros = sum(column.counts[cell] for column in columns for cell in column.zeros)
    are_ones_bare = sum(column.counts["1"] - column.counts["+1"] for column in signed) >= 0
    if unsigned >= max(10, MIN_CELLS_PER_STRAY * signs) and zeros >= 3 * signs and are_ones_bare:
        cells = signed[0].signed
        raise XshellError(
            f"{table.path}, column {signed[0].where(cells)}: {cells[0]} stands among many 0 and 1, so a "
            "0 could be no or don't know. Correct the cell, or add --zero no or --zero unknown."
        )
    return bool(signed)


def settle_zeros(columns: Sequence[TextColumn], is_unknown: bool, ticked: Iterable[TextColumn]) -> list[str]:
    """Make each 0 a no or a don't-know, in place. Returns notices of what is presumed for zeros and ticks."""
    notices = []
    first = next((column for column in columns if column.zeros), None)
    if first and is_unknown and not first.table.reading.zero:
        notices.append(
            f"Yes/no columns hold -1 or +1, so a 0 in them is don't know (as in {first.where(first.zeros)}). "
            "If it is no, add --zero no."
        )
    for column in columns:
        column.truths |= dict.fromkeys(column.zeros, np.nan if is_unknown else -1.0)
    if names := listed((column.name for column in ticked), most=6):
        notices.append(f"In {names}, a tick is yes and an empty cell is no.")
    return notices
