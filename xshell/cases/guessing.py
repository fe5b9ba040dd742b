"""A raw table as cases for learning: which columns are targets, which inputs, and which are set aside."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import compress, pairwise

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.cells import by_case, capped, cased, cited_few, folded, in_rows, without_period
from xshell.cases.column_types import Typed, infer_type, settle_truths
from xshell.cases.columns import Cases, Column
from xshell.cases.lists import with_lists_joined
from xshell.cases.meanings import TextColumn
from xshell.cases.numerals import read_number
from xshell.cases.profiling import Profile, names_a_target
from xshell.cases.reading import DEFAULT_READING, Reading
from xshell.cases.table import Field, Source, Table, read_table
from xshell.errors import XshellError
from xshell.knowledge.statements import Ask, Conclude, Kind, Variable
from xshell.text import counted, decimal, did_you_mean, listed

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

    Unless `targets` or the file names cited_few, the target is the last column that can be one.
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
    def read(field: Field, is_target: bool) -> Typed:
        return infer_type(Profile(table, field, is_target, is_alone), forced.get(field))

    wanted = named or [_default_target(used, lambda field: read(field, True).defect, notices)]
    columns = {field: read(field, field in wanted) for field in used}
    notices += settle_truths(table, columns, forced)
    if not table.reading.case:
        _refuse_doubtful_merges(table, columns, wanted)
    for field in wanted:
        _refuse_bad_target(table, field, columns)
    cases = _cases(table, columns, wanted, notices)
    if named or names_a_target(wanted[0].name):
        return cases
    likelier = filter(names_a_target, (column.name for column in cases.inputs))
    return replace(cases, likelier_target=min(likelier, key=len, default=""))


def _cases(table: Table, columns: dict[Field, Typed], targets: list[Field], notices: list[str]) -> Cases:
    """The rows that have a target, in the columns that something can be learned from."""
    labelled = np.any([~np.isnan(columns[field].values) for field in targets], axis=0)
    if not labelled.all():
        names, dropped = listed((field.name for field in targets), "or"), table.rows[~labelled]
        notices.append(f"Left out {counted(len(dropped), 'case')} with no {names}: {in_rows(dropped)}.")
        columns = {field: found.subset(labelled) for field, found in columns.items()}
    inputs = [field for field, found in columns.items() if field not in targets and not found.defect]
    aside = list(_set_aside(columns))
    if not inputs:
        raise XshellError(" ".join([f"{table.path} has no column to learn from.", *aside]))
    notices += [*aside, *(notice for field in [*targets, *inputs] for notice in columns[field].notices)]
    return Cases(
        tuple(_input(field, columns[field], labelled) for field in inputs),
        tuple(Column(_variable(Conclude, f.name, columns[f]), columns[f].values) for f in targets),
        table.rows[labelled],
        table.path.name,
        capped(notices),
    )


def _default_target(used: list[Field], defect: Callable[[Field], str], notices: list[str]) -> Field:
    """The last column that can be a target. One with a heading such as `class` is never passed over."""
    fields = [field for field in used if not (field.declared and field.declared.role)] or used
    last = fields[-1]
    target = next(
        (field for field in reversed(fields) if names_a_target(field.name) or not defect(field)), last
    )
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
    if (
        table.reading.has_header
        and not any(field.declared for field in table.fields)
        and _lacks_header(table)
    ):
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


def _lacks_header(table: Table) -> bool:
    """Whether most headings look like cells of their columns. Even steps, such as years, are names."""
    numbers = [number for number in map(read_number, table.header) if number is not None]
    steps = {after - before for before, after in pairwise(numbers)}
    if len(numbers) > 2 and len(steps) == 1 and steps != {0}:
        return False
    recurring = sum(read_number(f.name) is not None or f.name in f.cells[:1000] for f in table.fields)
    return 2 * recurring > len(table.header)


def _find(table: Table, name: str) -> list[Field]:
    if fields := table.find(name):
        return fields
    hint = did_you_mean(name, table.header) or f" It has {listed(table.header)}."
    raise XshellError(f"{table.path} has no column named {name}.{hint}")


def _refuse_bad_target(table: Table, target: Field, columns: Mapping[Field, Typed]) -> None:
    if not (found := columns[target]).defect:
        return
    others = [field for field in reversed(list(columns)) if not columns[field].defect]
    others.sort(key=lambda field: columns[field].kind is Kind.NUMBER)
    better = listed((field.name for field in others), "or", most=6)
    hint = f" Name another with --target: {better}." if others else ""
    if found.rejection:
        hint += f' To learn it all the same, add --as "{target.name}={found.kind}".'
    elif not np.isnan(found.values).all():
        hint = f" Learning needs cases of at least two outcomes.{hint}"
    raise XshellError(f"{table.path}: {target.name} cannot be the target: it {found.defect}.{hint}")


def _set_aside(columns: Mapping[Field, Typed]) -> Iterator[str]:
    """A notice for each reason why columns are not used."""
    by_defect: dict[tuple[str, str], list[str]] = defaultdict(list)
    for field, found in columns.items():
        if found.defect:
            by_defect[found.defect, found.kind if found.rejection else ""].append(field.name)
    for (defect, kind), names in by_defect.items():
        hint = f' If that is wrong, add --as "{names[0]}={kind}".' if kind and len(names) == 1 else ""
        yield f"Set aside {listed(names)}: {'it' if len(names) == 1 else 'each'} {defect}.{hint}"


def _input(field: Field, found: Typed, kept: Flags) -> Column:
    labels = by_case(compress(field.cells, kept), found.labels) if found.labels else {}
    return Column(_variable(Ask, field.name, found), found.values, labels)


def _variable(role: type[Variable], name: str, found: Typed) -> Variable:
    """A column's question or conclusion, worded from its heading."""
    words = " ".join(name.replace("_", " ").split()) or name
    if all(part.isalpha() for part in words.split("-")):  # gill-size, but not p-36
        words = words.replace("-", " ")
    if words.split()[0].islower() and len(words.split()[0]) > 1:  # but not pH or x
        words = words[0].upper() + words[1:]
    if found.unit:
        words = f"{words.rstrip(' ?')}, in {found.unit}"
    text = words if role is Conclude or words.endswith("?") else f"{words}?"
    span = None
    if found.kind is Kind.NUMBER:
        span = decimal(np.nanmin(found.values)), decimal(np.nanmax(found.values))
    return role(name, text, found.options, span, is_any_of=found.kind is Kind.ANY_OF)


def _refuse_doubtful_merges(table: Table, columns: Mapping[Field, Typed], targets: list[Field]) -> None:
    """Stop where spellings such as `RR` and `Rr` differ in outcome or, those of a target, in some input."""
    inputs = [field for field, found in columns.items() if field not in targets and not found.defect]
    tests = []
    for field, found in columns.items():
        column = TextColumn(table, field)
        for cells in found.merged:
            spellings, groups = _common_spellings(column, cells)
            for other in () if len(spellings) < 2 else inputs if field in targets else targets:
                tests.append((_p_value(groups, _classes(columns[other])), field.name, other.name, spellings))
    if tests and min(tests)[0] < SIGNIFICANCE / len(tests):  # Bonferroni's correction
        _, name, other_name, spellings = min(tests, key=lambda test: test[0])
        raise XshellError(
            f"{table.path}, column {name}: {cited_few(spellings)} differ only in letter case, yet "
            f"their cases differ in {other_name}. Add --case keep or --case merge."
        )


def _common_spellings(column: TextColumn, cells: list[str]) -> tuple[list[str], Floats]:
    """The spellings among these cells that are too common to be typos, and each case's place among them."""
    forms, tally = {cell: without_period(cased(cell)) for cell in cells}, Counter[str]()
    for cell, form in forms.items():
        tally[form] += column.counts[cell]
    common = [form for form, count in tally.items() if count >= max(MIN_SPELLED, tally.total() / 50)]
    return common, column.encoded({c: common.index(form) for c, form in forms.items() if form in common})


def _classes(found: Typed) -> Floats:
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
