"""A raw table as cases for learning: which columns are targets, which inputs, and which are set aside."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from xshell.arrays import Floats
from xshell.cases.cells import capped, cased, cited_few, folded, in_rows, without_period
from xshell.cases.column_types import TypedColumn, settle_truths
from xshell.cases.columns import Cases
from xshell.cases.lists import with_lists_joined
from xshell.cases.numerals import read_number
from xshell.cases.profiling import names_a_target
from xshell.cases.reading import DEFAULT_READING, Reading
from xshell.cases.table import Field, Source, Table, read_table
from xshell.errors import XshellError
from xshell.knowledge.statements import Kind
from xshell.text import counted, did_you_mean, listed

MIN_SPELLED = 3  # cases of a spelling that is no typo
SIGNIFICANCE = 0.01  # of the tests on letter case, for the whole table


def guess_cases(
    source: Source | Table,
    targets: Iterable[str] = (),
    ignore: Iterable[str] = (),
    kinds: Mapping[str, str] | None = None,
    reading: Reading = DEFAULT_READING,
) -> Cases:
    """The cases of a table, for learning. `kinds` overrides what is guessed.

    Unless `targets` or the file names some, the target is the last column that can be one.
    """
    targets, ignore, kinds = list(targets), list(ignore), kinds or {}
    table = source if isinstance(source, Table) else read_table(source, reading, [*targets, *ignore, *kinds])
    table = with_lists_joined(table, targets, [*ignore, *kinds])
    _refuse_bad_header(table)
    notices = list(table.notices)
    ignored = {field for name in ignore for field in _find(table, name)}
    used = _distinct(table, ignored, notices)
    declared = [field for field in used if field.declared and field.declared.role == "target"]
    named = list(dict.fromkeys(_find(table, name)[0] for name in targets)) or declared
    if clash := [field.name for field in named if field in ignored]:
        raise XshellError(f"{clash[0]} is both a target and ignored. Choose one.")
    if not used:
        raise XshellError(f"{table.path}: every column is ignored.")
    forced = {field: Kind(kind) for name, kind in kinds.items() for field in _find(table, name)}
    is_alone = len(used) - max(len(named), 1) == 1

    @cache
    def read(field: Field, is_target: bool) -> TypedColumn:
        return TypedColumn(table, field, forced.get(field), is_target, is_alone)

    wanted = named or [_default_target(used, lambda field: read(field, True).defect, notices)]
    columns = [read(field, field in wanted) for field in used]
    notices += settle_truths(table, columns)
    cases = _cases(table, columns, [read(field, True) for field in wanted], notices)
    if named or names_a_target(wanted[0].name):
        return cases
    likelier = filter(names_a_target, (column.name for column in cases.inputs))
    return replace(cases, likelier_target=min(likelier, key=len, default=""))


def _cases(table: Table, columns: list[TypedColumn], targets: list[TypedColumn], notices: list[str]) -> Cases:
    """The rows that have a target, in the columns that something can be learned from."""
    if not table.reading.case:
        _refuse_doubtful_merges(columns, targets)
    for target in targets:
        _refuse_bad_target(target, columns)
    kept = np.any([~np.isnan(target.values) for target in targets], axis=0)
    if len(dropped := table.rows[~kept]):
        names = listed((target.name for target in targets), "or")
        notices.append(f"Left out {counted(len(dropped), 'case')} with no {names}: {in_rows(dropped)}.")
        for column in columns:
            column.keep(kept)
    inputs, aside = [c for c in columns if not (c.is_target or c.defect)], list(_set_aside(columns))
    if not inputs:
        raise XshellError(" ".join([f"{table.path} has no column to learn from.", *aside]))
    notices += [*aside, *(notice for column in [*targets, *inputs] for notice in column.notices)]
    asked, concluded = (tuple(column.as_column(kept) for column in group) for group in (inputs, targets))
    return Cases(asked, concluded, table.rows[kept], table.path.name, capped(notices))


def _default_target(used: list[Field], defect: Callable[[Field], str], notices: list[str]) -> Field:
    """The last column that can be a target. One with a heading such as `class` is never passed over."""
    fields = [field for field in used if not (field.declared and field.declared.role)] or used
    last = fields[-1]
    target = next((f for f in reversed(fields) if names_a_target(f.name) or not defect(f)), last)
    if target is not last and not defect(target):
        cause = f"the last column, {last.name}, {defect(last)}"
        notices.append(f"The target is {target.name}, since {cause}. --target names another.")
    return target


def _refuse_bad_header(table: Table) -> None:
    if len(table.fields) < 2:
        raise XshellError(
            f"{table.path} has only one column. Learning needs inputs and a target, separated by commas, "
            "semicolons, tabs or spaces."
        )
    if table.reading.has_header and _is_case(table.fields):
        raise XshellError(
            f"{table.path} seems to have no header: {listed(table.header, most=5)} look like a case. "
            "Add --no-header, or a first row that names the columns."
        )


def _distinct(table: Table, ignored: set[Field], notices: list[str]) -> list[Field]:
    """The columns that are not ignored. One that is repeated is taken once."""
    firsts: dict[str, Field] = {}
    for field in table.fields:
        if field not in ignored and (first := firsts.setdefault(folded(field.name), field)) is not field:
            both = f"{first.place + 1} and {field.place + 1}"
            if first.cells != field.cells:
                raise XshellError(f"{table.path}: columns {both} are both named {field.name}. Rename one.")
            notices.append(f"Columns {both} are the same ({field.name}); one is used.")
    return list(firsts.values())


def _is_case(fields: Sequence[Field]) -> bool:
    """Whether most headings look like cells of their columns. Even steps, such as years, are names."""
    numbers = [number for field in fields if (number := read_number(field.name)) is not None]
    steps = {after - before for before, after in pairwise(numbers)}
    if any(field.declared for field in fields) or (len(numbers) > 2 and len(steps) == 1 and steps != {0}):
        return False
    return 2 * sum(read_number(f.name) is not None or f.name in f.cells[:1000] for f in fields) > len(fields)


def _find(table: Table, name: str) -> list[Field]:
    if fields := table.find(name):
        return fields
    hint = did_you_mean(name, table.header) or f" It has {listed(table.header)}."
    raise XshellError(f"{table.path} has no column named {name}.{hint}")


def _refuse_bad_target(target: TypedColumn, columns: list[TypedColumn]) -> None:
    if not target.defect:
        return
    others = sorted((c for c in reversed(columns) if not c.defect), key=lambda c: c.kind is Kind.NUMBER)
    better = listed((column.name for column in others), "or", most=6)
    hint = f" Name another with --target: {better}." if others else ""
    if target.rejection:
        hint += f" {target.override('To learn it all the same', target.kind)}"
    elif not np.isnan(target.values).all():
        hint = f" Learning needs cases of at least two outcomes.{hint}"
    raise XshellError(f"{target.table.path}: {target.name} cannot be the target: it {target.defect}.{hint}")


def _set_aside(columns: list[TypedColumn]) -> Iterator[str]:
    """A notice for each reason why columns are not used."""
    groups = defaultdict(list)
    for column in (column for column in columns if column.defect):
        groups[column.defect, column.rejection and column.kind].append(column)
    for (defect, kind), own in groups.items():
        hint = f" {own[0].override('If that is wrong', kind)}" if kind and len(own) == 1 else ""
        yield f"Set aside {listed(c.name for c in own)}: {'it' if len(own) == 1 else 'each'} {defect}.{hint}"


def _refuse_doubtful_merges(columns: list[TypedColumn], targets: list[TypedColumn]) -> None:
    """Stop where spellings such as `RR` and `Rr` differ in outcome or, those of a target, in some input."""
    inputs = [column for column in columns if not (column.is_target or column.defect)]
    tests = [
        (_p_value(groups, _classes(other)), column, other, spellings)
        for column in columns
        for spellings, groups in _common_spellings(column)
        for other in (inputs if column.is_target else targets)
    ]
    if not tests:
        return
    p_value, column, other, spellings = min(tests, key=lambda test: test[0])
    if p_value < SIGNIFICANCE / len(tests):  # Bonferroni's correction
        raise XshellError(
            f"{column.table.path}, column {column.name}: {cited_few(spellings)} differ only in letter case, "
            f"yet their cases differ in {other.name}. Add --case keep or --case merge."
        )


def _common_spellings(column: TypedColumn) -> Iterator[tuple[list[str], Floats]]:
    """For each option with several spellings too common to be typos: those, and each case's among them."""
    for cells in column.merged:
        forms, tally = {cell: without_period(cased(cell)) for cell in cells}, Counter[str]()
        for cell, form in forms.items():
            tally[form] += column.counts[cell]
        common = [form for form, count in tally.items() if count >= max(MIN_SPELLED, tally.total() / 50)]
        if len(common) > 1:
            yield common, column.encoded({c: common.index(forms[c]) for c in cells if forms[c] in common})


def _classes(found: TypedColumn) -> Floats:
    """A column's values, numbers being cut into thirds."""
    known = ~np.isnan(found.values)
    if found.kind is not Kind.NUMBER or not known.any():
        return found.values
    tertiles = np.quantile(found.values[known], [1 / 3, 2 / 3])
    return np.where(known, np.digitize(found.values, tertiles), np.nan)


def _p_value(first: Floats, second: Floats) -> float:
    """The p-value of Pearson's chi-squared test of independence, by the Wilson-Hilferty approximation."""
    known = ~np.isnan(first + second)
    (rows, row), (columns, column) = (np.unique(v[known], return_inverse=True) for v in (first, second))
    if len(rows) < 2 or len(columns) < 2:
        return 1.0
    observed = np.zeros((len(rows), len(columns)))
    np.add.at(observed, (row, column), 1)
    expected = np.outer(observed.sum(1), observed.sum(0)) / observed.sum()
    freedom = (len(rows) - 1) * (len(columns) - 1)
    variance = 2 / (9 * freedom)
    root = (((observed - expected) ** 2 / expected).sum() / freedom) ** (1 / 3)
    return math.erfc((root - 1 + variance) / math.sqrt(2 * variance)) / 2
