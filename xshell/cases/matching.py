"""A table's columns matched to the inputs and conclusions of a knowledge base."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress, islice, product
from typing import Any

import numpy as np

from xshell.cases.cells import (
    TRUTHS,
    capped,
    cased,
    cited,
    folded,
    is_missing,
    loose,
    one_line,
    without_period,
)
from xshell.cases.columns import Cases, Column
from xshell.cases.lists import OTHER, items, joined, numbered_columns
from xshell.cases.meanings import TextColumn, has_crosses, settle_zeros, zero_is_unknown
from xshell.cases.numerals import read_number
from xshell.cases.reading import CHOICES, DEFAULT_READING, Reading
from xshell.cases.selections import selection_column
from xshell.cases.table import Field, Source, Table, read_table
from xshell.errors import XshellError
from xshell.knowledge.answers import BLANK_OPTION, GRADES, Bound, Selection, spellings, stem
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import NUMBER, fold
from xshell.knowledge.statements import Ask, Kind, Setting, Variable
from xshell.text import did_you_mean, listed, numeral, printable

MAX_HINTS = 5


def read_cases(
    kb: KnowledgeBase, source: Source | Table, reading: Reading = DEFAULT_READING, graded: bool = False
) -> Cases:
    """The cases of a table. With `graded`, a yes/no cell may hold a grade between -1 and +1."""
    table = source if isinstance(source, Table) else read_table(source, reading, headings(kb))
    table = _as_learned(kb, table)
    fields = _match_columns(kb, table)
    spare = set(table.fields).difference(fields.values())
    notices = [*table.notices, *_join_any_of(kb, table, fields, spare)]
    if kb.inputs and not fields.keys() & kb.inputs.keys():
        raise XshellError(
            f"{table.path}: no column is named after an input. It has {listed(table.header, most=6)}; "
            f"the inputs are {listed(kb.inputs, most=6)}. Put their names in the header."
        )
    missing = [name for name in kb.inputs if name not in fields]
    notices += _absent(missing, [f.name for f in table.fields if f in spare])
    variables = [v for name, v in (kb.inputs | kb.conclusions).items() if name in fields]
    yes_no = {v.name: _Matched(table, fields[v.name], kb, v) for v in variables if v.kind is Kind.YESNO}
    notices += _read_truths(table, list(yes_no.values()), graded)
    columns = []
    for variable in variables:  # one at a time, since each holds a count of its cells
        matched = yes_no.get(variable.name) or _Matched(table, fields[variable.name], kb, variable)
        columns.append(matched.column())
        notices += matched.notices
    inputs = tuple(column for column in columns if isinstance(column.variable, Ask))
    return Cases(inputs, tuple(columns[len(inputs) :]), table.rows, table.path.name, capped(notices))


def _join_any_of(kb: KnowledgeBase, table: Table, fields: dict[str, Field], spare: set[Field]) -> list[str]:
    """Join each `any of` question's numbered or yes/no columns, moving them from `spare` to `fields`."""
    in_order, notices = [field for field in table.fields if field in spare], []
    by_heading = {loose(field.name): field for field in in_order}
    by_stem: dict[str, list[Field]] = defaultdict(list)
    for word, own in numbered_columns(in_order).items():
        by_stem[loose(word).removesuffix("s")] += own
    for ask in (ask for ask in kb.inputs.values() if ask.is_any_of and ask.name not in fields):
        names = [ask.name, *_aliases(kb, ask)]
        forms = product(("{1}", "{0} {1}", "{0} has {1}", "{0} [{1}]"), names, spellings(kb, ask).items())
        found = ((str(o), by_heading.get(loose(form.format(name, word)))) for form, name, (word, o) in forms)
        ticks = {option: field for option, field in found if field and field in spare}
        if parts := [field for name in names for field in by_stem.pop(loose(name).removesuffix("s"), [])]:
            fields[ask.name] = joined(ask.name, parts)
        elif len(ticks) == len(ask.options):
            columns = [_Matched(table, field, kb, Ask(option)) for option, field in ticks.items()]
            notices += _read_truths(table, columns, graded=False) + [n for c in columns for n in c.notices]
            rows = np.transpose([column.column().values for column in columns])
            cells = ["?" if np.isnan(r).any() else "; ".join(compress(ticks, r > 0)) or "[]" for r in rows]
            fields[ask.name], parts = Field(ask.name, 0, cells), list(ticks.values())
        spare.difference_update(parts)
    return notices


def with_reading(kb: KnowledgeBase, table: Table) -> KnowledgeBase:
    """With `source` lines that record the --zero and --decimal under which it was learned from a table."""
    records = _records(table)
    chosen = [record for record, (name, value) in records.items() if getattr(table.reading, name) == value]
    others = (s for s in kb.statements if not (isinstance(s, Setting) and s in records))
    return KnowledgeBase((*others, *chosen))


def _as_learned(kb: KnowledgeBase, table: Table) -> Table:
    """A table with the --zero and --decimal recorded for its name, unless the user chose others."""
    for record, (name, value) in _records(table).items():
        if record in kb.every(Setting) and not getattr(table.reading, name):
            notices = (*table.notices, f"Read with --{name} {value}, as it was for `learn`.")
            table = replace(table, reading=replace(table.reading, **{name: value}), notices=notices)
    return table


def _records(table: Table) -> dict[Setting, tuple[str, Any]]:
    source = printable(table.path.name)
    choices = ((name, value) for name in ("zero", "decimal") for value in CHOICES[name])
    return {Setting("source", f"Read {source} with --{n} {v}."): (n, v) for n, v in choices}


def headings(kb: KnowledgeBase) -> dict[str, tuple[str, ...]]:
    """Every heading that could stand for an input or a conclusion, with the words that its cells may hold."""
    expected: dict[str, tuple[str, ...]] = {}
    for variable in (kb.inputs | kb.conclusions).values():
        words = () if variable.kind is Kind.YESNO else tuple(spellings(kb, variable))
        expected |= dict.fromkeys([variable.name, *_aliases(kb, variable)], words)
    return expected


def _aliases(kb: KnowledgeBase, variable: Variable) -> list[str]:
    words = [*kb.words("synonyms", variable.name), *kb.words("label", variable.name)]
    with_unit = (f"{word} ({variable.unit})" for word in (variable.name, *words) if variable.unit)
    return [*words, *with_unit, *filter(None, [variable.text])]


def _match_columns(kb: KnowledgeBase, table: Table) -> dict[str, Field]:
    """The column of each input and conclusion that has one. Closer spellings are served first."""
    variables = (kb.inputs | kb.conclusions).values()
    names = [(variable.name, variable.name) for variable in variables]
    aliases = [(alias, variable.name) for variable in variables for alias in _aliases(kb, variable)]
    fields: dict[str, Field] = {}
    forms: list[Callable[[str], str]] = [folded, loose]
    for form, words in product(forms, (names, aliases)):
        owners, settled, taken = _owners(words, form), set(fields), set(fields.values())
        for field in table.fields:
            name = owners.get(form(field.name))
            if name is None or name in settled or field in taken:
                continue
            if (first := fields.setdefault(name, field)) is not field and first.cells != field.cells:
                raise XshellError(
                    f"{table.path}: columns {first.place + 1} and {field.place + 1} both "
                    f"stand for {name}, and they differ. Rename or remove one."
                )
    return fields


def _owners(words: Iterable[tuple[str, str]], form: Callable[[str], str]) -> dict[str, str]:
    """The name that each form of a word stands for, where it stands for only one."""
    owners = defaultdict(set)
    for word, name in words:
        owners[form(word)].add(name)
    return {key: names.pop() for key, names in owners.items() if len(names) == 1}


def _absent(missing: list[str], spare: list[str]) -> list[str]:
    """Notices of the inputs with no column, with the nearest spare heading for the first few."""
    tried = ((name, hint) for name in missing[: 4 * MAX_HINTS] if (hint := did_you_mean(name, spare)))
    hints = dict(islice(tried, MAX_HINTS))
    groups = [*hints.items(), (listed(name for name in missing if name not in hints), "")]
    return [f"No column for {names}: taken as don't know.{hint}" for names, hint in groups if names]


class _Matched(TextColumn):
    """A column and the input or conclusion that it stands for."""

    def __init__(self, table: Table, field: Field, kb: KnowledgeBase, variable: Variable) -> None:
        super().__init__(table, field)
        self.variable, self.words = variable, spellings(kb, variable)

    def column(self) -> Column:
        if self.variable.kind is Kind.NUMBER:
            return self._numbers()
        if self.variable.is_any_of:
            return self._selections()
        return Column(self.variable, self.encoded(self._options() if self.variable.options else self.truths))

    def read_truths(self, graded: bool) -> None:
        words = {folded(word): 1.0 if yes else -1.0 for word, yes in self.words.items()}
        values = self.as_truths(GRADES | TRUTHS | words)
        self.report_unread(values, "not yes or no")
        self.truths = {cell: value for cell, value in values.items() if graded or value in (-1, 0, 1)}
        others = self.counts.keys() - (values.keys() - self.truths.keys())
        self.report_unread(others, "between yes and no", " For graded answers, use --backend fuzzy.")

    def _options(self) -> dict[str, int]:
        """Each cell's place among the options. Closer spellings are tried first."""
        options, words = self.variable.options, [(word, str(option)) for word, option in self.words.items()]
        found: dict[str, str] = {}
        for pairs, form in (
            (words, lambda word: fold(one_line(word))),
            (words, folded),
            ([(stem(option), option) for option in options], cased),  # `Rr` is `Rr (2)`
            (words, lambda word: without_period(folded(word))),
        ):
            if rest := [cell for cell in self.counts if cell not in found]:
                owners = _owners(pairs, form)
                found |= {cell: owners[form(cell)] for cell in rest if form(cell) in owners}
        if BLANK_OPTION in options:
            meanings = {1.0: next(o for o in options if o != BLANK_OPTION), -1.0: BLANK_OPTION}
            truths = self.as_truths() | {"": -1}
            found = {cell: meanings[truth] for cell, truth in truths.items() if truth in meanings} | found
        numerals = [(word, option) for word, option in words if NUMBER.fullmatch(word)]
        if owners := _owners(numerals, lambda word: str(read_number(word))):  # a spreadsheet's 4.0 is 4
            mark, _ = self.decimal_mark({cell: cell for cell in self.counts if cell not in found})
            found = {c: owners[n] for c in self.counts if (n := str(read_number(c, mark))) in owners} | found
        stray = next((cell for cell in self.counts if cell not in found and not is_missing(cell)), "")
        hint = did_you_mean(stray, options) or f" It may be {listed(options, 'or', most=6)}."
        self.report_unread(found, "not among its values", hint)
        places = {option: place for place, option in enumerate(options)}
        return {cell: places[option] for cell, option in found.items()}

    def _selections(self) -> Column:
        """Each cell's options. An unknown item is `other` if that is one, or else its cell is don't-know."""
        options, words = self.variable.options, {folded(word): option for word, option in self.words.items()}
        found, strays = {}, {}
        for cell in self.counts:
            if (own := items(cell, words)) is not None:
                if unknown := [item for item in own if folded(item) not in words]:
                    strays[cell] = unknown[0]
                chosen = {words.get(folded(item), words.get(OTHER)) for item in own}
                found[cell] = None if None in chosen else Selection(o for o in options if o in chosen)
        if strays:
            stray, fate = next(iter(strays.values())), f"`{OTHER}`" if OTHER in words else "don't know"
            self.notices.append(
                f"{self.where(strays)}: {cited(stray)} is not among its options; taken as {fate}."
                f"{did_you_mean(stray, options)}"
            )
        return selection_column(self.variable, list(map(found.get, self.field.cells)))

    def _numbers(self) -> Column:
        variable, plain = self.variable, self.field.as_floats()
        found = self._spelled() if plain is None else Column(variable, plain)
        values = self.without_sentinels(found.values, variable.limits)
        is_checked = np.full(len(values), isinstance(variable, Ask))
        is_checked[list(found.labels)] = False
        if variable.is_whole and (is_fraction := is_checked & (values % 1 > 0)).any():
            place, first = self.at(is_fraction), numeral(float(values[is_fraction][0]))
            self.notices.append(f"{place}: {first} is not a whole number; taken as don't know.")
            values = np.where(is_fraction, np.nan, values)
        is_outside = is_checked & ((values < variable.limits[0]) | (values > variable.limits[1]))
        if len(outside := values[is_outside]):
            first, span = numeral(float(outside[0])), " to ".join(map(numeral, variable.range or ()))
            subject = f"{first} is" if len(outside) == 1 else f"numbers such as {first} are"
            self.notices.append(f"{self.at(is_outside)}: {subject} outside {span}; used all the same.")
        return replace(found, values=values)

    def _spelled(self) -> Column:
        """Numbers that may hold units, bounds or the names of sets."""
        about = f"{self.variable.name} {self.variable.text} {self.name}"
        values, unit, notices, bounds = self.as_numbers(about, self.variable.unit)
        if unit == "%" and "%" not in about and self.variable.limits[1] <= 1:
            values |= {c: _fraction(n) for c, n in values.items() if "%" in c}
            bounds |= {c: Bound(b.comparison, _fraction(b.number)) for c, b in bounds.items() if "%" in c}
            notices = [f"{self.name}: percentages are read as fractions of 1."]
        self.notices += notices
        sets = {folded(word): str(label) for word, label in self.words.items()}
        named = {c: sets[folded(c)] for c in self.counts if c not in values and folded(c) in sets}
        wanted = f"a number in {self.variable.unit}" if self.variable.unit else "a number"
        self.report_unread(values.keys() | named, f"not {wanted} or a set" if sets else f"not {wanted}")
        labels = self.by_case({**named, **bounds} if isinstance(self.variable, Ask) else named)
        return Column(self.variable, self.encoded(values), labels)


def _read_truths(table: Table, columns: list[_Matched], graded: bool) -> list[str]:
    """Read the yes/no columns together, since each may show what a 0 or a blank means. Returns notices."""
    for column in columns:
        column.read_truths(graded)
    ticked = [] if has_crosses(columns) else [column for column in columns if column.is_ticked]
    others = [column for column in columns if not column.is_ticked and isinstance(column.variable, Ask)]
    if ticked and not any(column.truths for column in others):  # then nobody ticked an empty column
        ticked += [column for column in others if list(column.counts) == [""]]
    for column in ticked:
        column.truths, column.notices = column.as_ticks(), []
        column.report_unread(column.truths, "no tick")
    return settle_zeros(columns, zero_is_unknown(table, columns), ticked)


def _fraction(percentage: float) -> float:
    return float(f"{percentage / 100:.15g}")
