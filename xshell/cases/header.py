"""Finding a table's header among its first rows, and the rows under it that describe the columns."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal, NamedTuple

from xshell.cases.cells import folded, in_rows, is_missing, loose, stripped
from xshell.cases.numerals import read_measure, read_number
from xshell.errors import XshellError
from xshell.knowledge.statements import Kind

SAMPLE_ROWS = 200
MAX_HEADER_DEPTH = 50
MIN_CASES = 4  # to tell that a row is unlike the cases

Record = tuple[int, list[str]]  # a row's number, as a spreadsheet counts, and its cells
Expected = Mapping[str, Set[str]]  # loose headings, each with the folded words that its cells may hold

_RESPONSES = ("Response", "Open-Ended Response")  # SurveyMonkey's second row
_ORANGE_KINDS = {
    **dict.fromkeys(["d", "discrete"], Kind.CHOICE),
    **dict.fromkeys(["c", "continuous"], Kind.NUMBER),
    **dict.fromkeys(["s", "string", "text", "t", "time"]),
}
_ORANGE_FLAGS = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|\S+=\S+)(?: +|$))*")


class Declared(NamedTuple):
    """What a file says of one of its columns, as ARFF and Orange files do."""

    kind: Kind | None = None  # a number or a choice; the cells may show a choice to be yes/no
    options: tuple[str, ...] = ()  # of a choice, in their order, if they are listed
    role: Literal["", "target", "ignored"] = ""


@dataclass
class Layout:
    """One way to read a file: as one of its sheets, or with one separator."""

    row: int  # the header's number, or 0
    names: list[str]  # none if the file is empty
    body: Iterator[Record]  # every row under the header, as it was saved
    sample: list[Record] = field(default_factory=list)  # the first of them that hold anything, stripped
    matches: int = 0  # how many of its headings were expected
    separator: str = ""
    declared: dict[int, Declared] = field(default_factory=dict)  # by column
    notices: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[list[str]]:
        return [cells for _, cells in self.sample]

    def skip(self, count: int) -> None:
        rows = in_rows([row for row, _ in self.sample[:count]])
        self.notices.append(f"Skipped {rows}: part of the header.")
        self.body = islice(self.body, count, None)


def until_fault(records: Iterator[Record]) -> Iterator[Record]:
    """The records before any fault, for a separator or a sheet that is only being tried."""
    with suppress(XshellError):
        yield from records


def find_header(records: Iterator[Record], expected: Expected, has_header: bool) -> Layout:
    """The layout whose header is the row with most expected headings, or else the one that looks it."""
    first = list(islice((row for row in records if stripped("".join(row[1]))), SAMPLE_ROWS))
    sample = [(number, list(map(stripped, cells))) for number, cells in first]
    rows = [cells for _, cells in sample]
    if not (has_header and rows):
        width = max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]
        return Layout(0, [f"column-{place + 1}" for place in range(width)], chain(first, records), sample)
    top = rows[:MAX_HEADER_DEPTH] if expected else []
    matches = [len(expected.keys() & {loose(cell) for cell in cells if cell}) for cells in top]
    most, likely = max(matches, default=0), _header_by_shape(rows)
    place = matches.index(most) if most and matches[likely] < most else likely
    if place and _is_survey(rows[place - 1], rows[place], rows[place + 1 :]):
        place -= 1
    notices = [f"The header is on row {sample[place][0]}; what stands above it is skipped."] if place else []
    body = chain(first[place + 1 :], records)
    return Layout(*sample[place], body, sample[place + 1 :], most, notices=notices)


def skip_subheaders(layout: Layout, expected: Expected) -> None:
    """Skip the rows that describe the columns: their types, units or questions."""
    names, blank = layout.names, [""] * len(layout.names)
    rows = [(cells + blank)[: len(names)] for cells in layout.rows]
    if not layout.row or not rows:
        return
    has_flags = len(rows) > 1 and layout.sample[1][0] != layout.row + 3  # or else their row was empty
    flags = rows[1] if has_flags else blank
    are_imports = [any(cell.startswith('{"ImportId"') for cell in cells) for cells in rows[:2]]
    if len(rows) > 1 and _is_orange(rows[0], flags, rows[2:]):
        layout.declared = dict(enumerate(map(_orange_column, rows[0], flags)))
        layout.skip(2 if has_flags else 1)
    elif _is_survey(names, rows[0], rows[1:]):
        layout.names = _survey_names(names, rows[0])
        layout.skip(1)
    elif any(are_imports):  # the last of Qualtrics' three rows
        layout.skip(are_imports.index(True) + 1)
    elif _describes(names, rows[0], rows[1:], expected):
        layout.skip(1)


def _header_by_shape(rows: list[list[str]]) -> int:
    """The first well-filled row, unless a fuller row of names lies under titles and group headings."""
    filled = [sum(map(bool, cells)) - cells[0].startswith("# ") / 2 for cells in rows]  # a comment loses ties
    widest = max(filled, default=0)
    top = range(min(len(rows), MAX_HEADER_DEPTH))
    first = next((place for place in top if 2 * filled[place] > widest), 0)
    last_seen = {cell: place for place, cells in enumerate(rows) for cell in enumerate(cells)}

    def is_names(place: int) -> bool:
        cells = (cell for cell in enumerate(rows[place]) if cell[1])
        return all(last_seen[cell] == place and read_number(cell[1]) is None for cell in cells)

    fuller = (place for place in top[first:-1] if filled[place] > max(filled[first:place], default=widest))
    return next(filter(is_names, fuller), first)


def _is_number(cell: str) -> bool:
    return read_measure(cell) is not None


def _is_orange(types: list[str], flags: list[str], cases: list[list[str]]) -> bool:
    """Whether two rows are Orange's types and flags. Cases spelled in single letters can look like both."""
    if not all(word in _ORANGE_KINDS or " " in word or not word for word in types):
        return False
    recurs = any(cells[place] == word for cells in cases for place, word in enumerate(types) if word)
    is_typed = any(word in _ORANGE_KINDS for word in types) and "" in flags and not recurs
    is_marked = "class" in flags or (is_typed and len(cases) >= MIN_CASES)
    return is_marked and all(map(_ORANGE_FLAGS.fullmatch, flags))


def _orange_column(word: str, flags: str) -> Declared:
    options = tuple(option.replace("\\ ", " ") for option in re.split(r"(?<!\\) +", word) if " " in word)
    kind = Kind.CHOICE if options else _ORANGE_KINDS.get(word)
    letters = {flag[0] for flag in flags.split() if "=" not in flag}
    return Declared(kind, options, "target" if "c" in letters else "ignored" if letters else "")


def _is_survey(questions: list[str], parts: list[str], cases: list[list[str]]) -> bool:
    """Whether two rows are SurveyMonkey's: questions, then `Response` or the name of each part of one."""
    if questions[0] == "Respondent ID" and not parts[0] and not any(map(_is_number, parts[:2])):
        return True
    places = [place for place, part in enumerate(parts) if part in _RESPONSES]
    recurs = any(cells[place] in _RESPONSES for cells in cases for place in places if place < len(cells))
    is_marked = len(places) > 1 or (bool(places) and len(cases) >= MIN_CASES and not parts[0])
    return is_marked and not recurs


def _survey_names(questions: list[str], parts: list[str]) -> list[str]:
    names, question = [], ""
    for heading, part in zip(questions, parts, strict=True):
        question = heading or question
        names.append(heading if part in ("", *_RESPONSES) else f"{question} - {part}")
    return names


def _describes(names: list[str], row: list[str], cases: list[list[str]], expected: Expected) -> bool:
    """Whether a row is no case, but a ruled line, or the columns' units or questions."""
    if all(re.fullmatch("[-:=+]{3,}|-?", cell) for cell in row):
        return True
    filled = {place: cell for place, cell in enumerate(row) if cell not in ("", "-")}
    for place, cell in filled.items():
        is_value = any(cells[place] == cell for cells in cases) or is_missing(cell) or _is_number(cell)
        if is_value or folded(cell) in expected.get(loose(names[place]), ()) or len(cases) < MIN_CASES:
            return False
    below = {place: [cells[place] for cells in cases if not is_missing(cells[place])] for place in filled}
    restated = {p for p, cell in filled.items() if loose(cell) == loose(names[p]) or cell.endswith("?")}
    unlike = {p for p, cell in filled.items() if _is_unlike(cell, below[p])}
    has_numbers = any(below[p] and all(map(_is_number, below[p])) for p in unlike)
    return len(restated) > 1 or (has_numbers and len(unlike | restated) == len(filled))


def _is_unlike(cell: str, column: list[str]) -> bool:
    """Whether a word stands out: among figures or a few values, but not among names or remarks."""
    if re.match(r"\W*\d", cell):
        return False
    return 2 * len(set(column)) <= len(column) or all(re.match(r"\w{0,2}\W*\d", other) for other in column)
