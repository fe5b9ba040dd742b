"""CSV and TSV text: finding its separator, and splitting it into rows."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from xshell.cases.cells import loose
from xshell.cases.header import MIN_CASES, Declared, Expected, Layout, Record, find_header, until_fault
from xshell.errors import XshellError

SEPARATORS = "\t;|,"  # the rarer a mark is inside a cell, the sooner it is chosen
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_HINT = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_INDEX_HEADINGS = ("id", "no", "nr", "n", "row", "case", "index", "number")


def layout(text: str, path: Path, expected: Expected, has_header: bool) -> Layout:
    """The layout under the separator that finds most expected headings, then splits most rows alike."""
    if not text.strip(f" \r\n{SEPARATORS}"):
        raise XshellError(f"{path} is empty.")
    scores = {}
    for separator in hint[1] if (hint := _HINT.match(text)) else f"{SEPARATORS} ":
        tried = find_header(until_fault(_records(text, separator, path)), expected, has_header)
        width = len(tried.names)
        if (width > 1 or tried.matches) and (separator != " " or _is_spaced(tried)):
            widths = map(len, [tried.names, *tried.rows] if width > 1 else [])
            scores[separator] = tried.matches, sum((own > 1) + (own == width) for own in widths)
    best = max(scores, key=scores.__getitem__, default="")
    separator = best if best and scores[best][1] else ";"  # one column, in which a comma belongs to its cell
    found = find_header(_records(text, separator, path), expected, has_header)
    found.separator = separator
    if _has_row_names(found, is_like_r=text.startswith('"') or separator in " \t"):
        found.names, found.declared = ["", *found.names], {0: Declared(role="ignored")}
        found.notices.append("The header is one cell short, so the first column is read as row names.")
    return found


def _records(text: str, separator: str, path: Path) -> Iterator[Record]:
    hint = _HINT.match(text)
    taken: list[str] = []  # the lines of the record being read

    def lines() -> Iterator[str]:
        # The last, empty line shows up a quote left open on the line before it.
        for line in chain((found[0] for found in LINE.finditer(text, hint.end() if hint else 0)), ["\n"]):
            if separator == " ":  # any run of blanks, and none at the ends
                line = line.replace("\t", " ").strip() + "\n"
            taken.append(line)
            yield line

    row = 1
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(taken) > 1:  # a line break in a cell, or a stray quote that swallows rows
                list(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            taken.clear()
            yield row, cells
            row += 1
    except csv.Error as error:
        if len(taken) > 1:
            cause = "a double quote is never closed. Close it or remove it."
        else:
            cause = f"a cell is longer than the limit of {csv.field_size_limit():,} characters."
        raise XshellError(f"{path}, row {row}: {cause}") from error


def _is_spaced(found: Layout) -> bool:
    """Whether spaces split nearly all rows alike, with no sign that another separator is meant."""
    if any(mark in name for name in found.names for mark in ";|,"):
        return False
    if any(cell.endswith((";", "|", ",")) for cells in found.rows for cell in cells):
        return False
    extras = [len(cells) - len(found.names) for cells in found.rows]
    return max(extras.count(0), extras.count(1)) > 0.9 * len(extras)


def _has_row_names(found: Layout, is_like_r: bool) -> bool:
    """Whether each row starts with a name that has no heading, as R writes them."""
    rows, firsts = found.rows, [cells[0] for cells in found.rows]
    if set(map(len, rows)) != {len(found.names) + 1} or not any(cells[-1] for cells in rows):
        return False
    count_up = len(rows) >= MIN_CASES and firsts == [str(n + 1) for n in range(len(rows))]
    is_numbered = count_up and loose(found.names[0]) not in _INDEX_HEADINGS
    return len(set(firsts)) == len(rows) and (is_like_r or is_numbered)
