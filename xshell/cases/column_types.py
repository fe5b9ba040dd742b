"""Reading a column for learning: as yes/no, a choice or a number, or setting it aside."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.cells import (
    BLANKS,
    MISSING_MARK,
    cased,
    cited,
    cited_few,
    folded,
    loose,
    one_line,
    without_period,
)
from xshell.cases.lists import OTHER, holds_lists, items, unsplit
from xshell.cases.meanings import has_crosses, settle_zeros, zero_is_unknown
from xshell.cases.numerals import read_number
from xshell.cases.privacy import min_group
from xshell.cases.profiling import MAX_OPTIONS, Profile
from xshell.cases.scales import in_order
from xshell.cases.table import Field, Table
from xshell.errors import XshellError
from xshell.knowledge.answers import BLANK_OPTION, Bound, Selection
from xshell.knowledge.spelling import NUMBER
from xshell.knowledge.statements import Kind
from xshell.text import counted, numeral

MAX_FORCED_OPTIONS = 2000
PERIOD_RATIO = 3  # a value with a final period is a typo if it is so many times rarer than without


@dataclass(frozen=True, eq=False)
class Typed:
    """A column as read for learning."""

    kind: Kind
    values: Floats
    options: tuple[str, ...] = ()
    notices: list[str] = field(default_factory=list)
    unit: str = ""
    rejection: str = ""  # why it is set aside, whatever its values
    yes_no: Profile | None = None  # the cells of a yes/no column, whose zeros are settled later
    labels: Mapping[str, Bound | Selection] = field(default_factory=dict)  # by cell
    merged: tuple[list[str], ...] = ()  # the cells of each option that has several spellings

    @cached_property
    def defect(self) -> str:
        """Why nothing can be learned from the column, if so."""
        known = self.values[~np.isnan(self.values)]
        if self.rejection or not len(known):
            return self.rejection or "is empty"
        if known.min() < known.max():
            return ""
        value = float(known[0])
        if self.kind is Kind.ANY_OF:
            label = "the same"
        elif self.kind is Kind.YESNO:
            label = "yes" if value > 0 else "no"
        else:
            label = self.options[int(value)] if self.options else numeral(value)
        blanks = " (an empty cell is don't know)" if len(known) < len(self.values) else ""
        return f"is always {label}{blanks}"

    def subset(self, which: Flags) -> Self:
        """These cases alone, without the options that none of them has."""
        values = self.values[which]
        if self.kind is not Kind.CHOICE:
            return replace(self, values=values)
        known = ~np.isnan(values)
        kept, values[known] = np.unique(values[known], return_inverse=True)
        return replace(self, values=values, options=tuple(self.options[int(at)] for at in kept))


def infer_type(column: Profile, forced: Kind | None) -> Typed:
    """A column read as the user says, else as its file declares, else as its cells suggest."""
    if forced is Kind.CHOICE:
        return _choice(column, is_forced=True)
    if forced:
        return {Kind.ANY_OF: _any_of, Kind.YESNO: _yes_no, Kind.NUMBER: _numbers}[forced](column)
    found = _inferred(column)
    if found.kind is not Kind.NUMBER:
        return found
    hint = f' If it is a measurement, add --as "{column.name}=number".'
    return replace(found, values=column.without_sentinels(found.values, (), hint), notices=column.notices)


def _inferred(column: Profile) -> Typed:
    kind, _, role = column.declared
    if role == "ignored" and not column.is_target:
        return _set_aside(column, "is marked in the file as no input")
    if kind is Kind.ANY_OF:
        return _any_of(column)
    if kind is Kind.CHOICE:
        return _yes_no(column) if column.holds_truths() and len(column.levels) < 3 else _choice(column)
    values = column.field.as_floats()  # fractions settle the matter, with no need to count the cells
    if values is not None and np.any(values % 1 > 0) and not column.names_a_date:
        return Typed(Kind.NUMBER, values)
    return _numbers(column) if kind else _guessed(column)


def _guessed(column: Profile) -> Typed:
    """The first type of column that fits."""
    if column.is_ticked:
        return _yes_no(column)
    if column.holds_yes_or_blank():
        return _yes_or_blank(column)
    if column.holds_truths():
        return _yes_no(column)
    if column.holds_dates():
        return _set_aside(column, "holds dates or times")
    if column.holds_classes():
        return _labels(column, "classes")
    if column.holds_row_numbers():
        return _set_aside(column, "holds row numbers")
    if column.holds_identifiers():
        return _set_aside(column, "holds identifiers")
    if column.is_numeric and not column.holds_codes():
        return _numbers(column)
    if not column.is_target and holds_lists(column.counts):
        return _any_of(column)
    if (is_names := column.holds_names()) or len(column.values) > MAX_OPTIONS:
        defect = "holds names or identifiers" if is_names else f"has over {MAX_OPTIONS} different values"
        return _set_aside(column, "holds free text" if column.is_wordy else defect)
    return _labels(column, "codes") if column.holds_codes() else _choice(column)


def _yes_no(column: Profile) -> Typed:
    truths = column.as_ticks() if column.is_ticked else column.as_truths()
    column.truths = {cell: value for cell, value in truths.items() if value in (-1, 0, 1)}
    return replace(_read(column, Kind.YESNO, column.truths, "yes or no"), yes_no=column)


def _yes_or_blank(column: Profile) -> Typed:
    """A choice of yes and blank. Under a yes/no question, `decide` would take a blank as don't know."""
    yes = _choice(column)
    values = np.where([not cell for cell in column.field.cells], len(yes.options), yes.values)
    notice = f"{column.name}: an empty cell is taken as no."
    return Typed(Kind.CHOICE, values, (*yes.options, BLANK_OPTION), [notice])


def _numbers(column: Profile) -> Typed:
    if (plain := column.field.as_floats()) is not None:
        return Typed(Kind.NUMBER, plain)
    values, unit, notices, bounds = column.numbers
    column.notices += notices
    return replace(_read(column, Kind.NUMBER, values, "a number"), unit=unit, labels=bounds)


def _read(column: Profile, kind: Kind, values: Mapping[str, float], wanted: str) -> Typed:
    if column.filled and not values:
        held = cited_few(column.words or column.numbers.values)
        raise XshellError(f"{column.table.path}: no cell of {column.name} is {wanted}. It holds {held}.")
    column.report_unread(values, f"not {wanted}")
    return Typed(kind, column.encoded(values), notices=column.notices)


def _any_of(column: Profile) -> Typed:
    """Lists of items. Those that too few cases have become `other`, so that no file names them."""
    if column.is_target:
        raise XshellError(
            f"{column.name} cannot be both a target and `any of`. Give each item a column of its own."
        )
    whole = unsplit(column.counts)
    lists = {cell: found for cell in column.counts if (found := items(cell, whole)) is not None}
    tally, spelled = Counter[str](), dict[str, str]()
    for cell, found in lists.items():
        tally.update({folded(item): column.counts[cell] for item in found})
        spelled |= {folded(item): one_line(item) for item in found if folded(item) not in spelled}
    common = [key for key, count in tally.most_common(MAX_OPTIONS) if count >= min_group(len(column.table))]
    if not common:
        return _set_aside(column, "lists no item that recurs")
    names = dict.fromkeys(tally, spelled.get(OTHER, OTHER)) | {key: spelled[key] for key in common}
    options = tuple(sorted(set(names.values()), key=lambda option: (folded(option) == OTHER, folded(option))))
    chosen = {cell: {names[folded(item)] for item in found} for cell, found in lists.items()}
    selections = {cell: Selection(o for o in options if o in own) for cell, own in chosen.items()}
    codes = {selection: code for code, selection in enumerate(dict.fromkeys(selections.values()))}
    guess = f'{column.name} holds lists. If each cell is one value, add --as "{column.name}=choice".'
    notices = [] if column.field.declared else [guess]
    if rare := len(tally) - len(common):
        notices.append(f"{column.name}: `{OTHER}` stands for {counted(rare, 'rare item')}.")
    values = column.encoded({cell: codes[selection] for cell, selection in selections.items()})
    return Typed(Kind.ANY_OF, values, options, notices, labels=selections)


def _labels(column: Profile, noun: str) -> Typed:
    """Numbers read as a choice."""
    found, name = _choice(column), column.name
    found.notices.append(f'{name} is taken as {noun}. For a quantity, add --as "{name}=number".')
    return found


def _set_aside(column: Profile, defect: str) -> Typed:
    is_number = column.is_numeric and not (column.words or column.numbers.unit or column.holds_codes())
    blanks = np.full(len(column.table), np.nan)
    return Typed(Kind.NUMBER if is_number else Kind.CHOICE, blanks, rejection=defect)


def _choice(column: Profile, is_forced: bool = False) -> Typed:
    name, counts, declared = column.name, column.counts, column.declared.options
    marks = set() if is_forced else set(filter(MISSING_MARK.fullmatch, counts)).difference(declared)
    spellings = _spellings(column, BLANKS | marks)
    if (count := len(spellings)) > MAX_FORCED_OPTIONS:
        raise XshellError(f"{name} has {count:,} values; the limit of a choice is {MAX_FORCED_OPTIONS:,}.")
    options = tuple(in_order(list(spellings), declared))
    values = column.encoded({cell: at for at, option in enumerate(options) for cell in spellings[option]})
    column.report_unread(counts.keys() - marks, "")
    notices = [f'{notice} If it is a value, add --as "{name}=choice".' for notice in column.notices]
    tally = Counter({option: sum(counts[cell] for cell in cells) for option, cells in spellings.items()})
    for typo, meant in _typos(tally):
        place = column.where(spellings[typo])
        notices.append(f"{place}: {cited(typo)} is a value of its own. Did you mean {cited(meant)}?")
    merged = tuple(cells for option, cells in spellings.items() if cells[1:] and not NUMBER.fullmatch(option))
    return Typed(Kind.CHOICE, values, options, notices, merged=merged)


def _spellings(column: Profile, skipped: Container[str]) -> dict[str, list[str]]:
    """Each option with the cells that spell it: numbers first, then words in the order first seen."""
    numbers, counts = column.numbers, column.counts
    form = cased if column.table.reading.case == "keep" else folded
    by_number: dict[float, list[str]] = defaultdict(list)
    words, tally = {}, Counter[str]()
    for cell in (cell for cell in counts if cell not in skipped):
        is_code = cell[0] == "0" and cell[1:2].isdigit()  # 4.0 is 4, but the code 04 is not
        if cell in numbers.values and cell not in numbers.bounds and not (is_code or numbers.unit):
            by_number[numbers.values[cell]].append(cell)
        else:
            words[cell] = form(cell)
            tally[words[cell]] += counts[cell]
    by_word = defaultdict(list)
    for cell, word in words.items():  # a rare `high.` beside `high` is that value
        bare = without_period(word)
        by_word[bare if PERIOD_RATIO * tally[word] <= tally[bare] else word].append(cell)
    return _numbered(
        {_numeral(number, by_number[number]): by_number[number] for number in sorted(by_number)}
        | {one_line(max(cells, key=counts.__getitem__)): cells for cells in by_word.values()}
    )


def _numeral(number: float, cells: list[str]) -> str:
    """The shortest of a number's spellings that a knowledge base reads as that number."""
    plain = [cell for cell in cells if NUMBER.fullmatch(cell) and not cell.endswith(".0")]
    return min(plain, key=len) if plain and float(plain[0].replace("−", "-")) == number else numeral(number)


def _numbered(spellings: dict[str, list[str]]) -> dict[str, list[str]]:
    """Number the options that differ only in letter case, which a knowledge base would take for one."""
    alike: dict[str, list[str]] = defaultdict(list)
    for option in sorted(spellings):
        alike[folded(option)].append(option)
    tags = {o: f" ({at})" for group in alike.values() if group[1:] for at, o in enumerate(group, 1)}
    return {option + tags.get(option, ""): cells for option, cells in spellings.items()}


def _typos(tally: Counter[str]) -> list[tuple[str, str]]:
    """Each rare value that differs from a common one only in accents, punctuation or spaces."""
    commonest: dict[str, str] = {}
    pairs = ((word, commonest.setdefault(loose(word), word)) for word, _ in tally.most_common())
    return [(a, b) for a, b in pairs if 5 * tally[a] <= tally[b] and tally[a] < 3 and read_number(a) is None]


def settle_truths(table: Table, types: dict[Field, Typed], forced: Container[Field]) -> list[str]:
    """Give the zeros and blanks of the yes/no columns their meaning, in place, and return notices."""
    columns = [found.yes_no for found in types.values() if found.yes_no]
    is_unknown, is_crossed = zero_is_unknown(table, columns), has_crosses(columns)
    for column in columns:
        # As yes/no, a column of 0 and 1 alone would lose every 0 to "don't know".
        if is_unknown and set(column.truths.values()) == {0, 1} and column.field not in forced:
            types[column.field] = _choice(Profile(table, column.field))
        elif is_crossed and column.is_ticked and "" in column.truths:
            types[column.field] = _yes_or_blank(column)
    columns = [column for column in columns if types[column.field].yes_no]
    ticked = [column for column in columns if column.is_ticked and not types[column.field].defect]
    notices = settle_zeros(columns, is_unknown, ticked)
    for column in columns:
        types[column.field] = replace(types[column.field], values=column.encoded(column.truths))
    return notices
