"""Several answers to one question, as a table holds them: in one cell, or in numbered columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, filterfalse, islice

from xshell.cases.cells import TRUTHS, folded, is_missing, loose
from xshell.cases.header import Declared
from xshell.cases.numerals import read_measure
from xshell.cases.table import Field, Table
from xshell.knowledge.statements import Kind

OTHER = "other"  # the option that stands for items too rare to name
EMPTY_LISTS = frozenset(["none", "nothing", "none of these", "none of the above", "aucun", "aucune", "[]"])
MIN_RECURRENCE = 3  # the mean number of times that an item occurs
MIN_EXCHANGEABLE = 0.6  # the share of a list's later items that also come first in some list
MIN_PAIRS = 20  # of rows with the same items, for their outcomes to say whether order matters
ORDER_EFFECT = 0.2  # the rise in their disagreement, from the same order to another, at which it does
SAMPLE_PER_SET = 40  # rows

_NUMBERED = re.compile(r"(.*?[^\W\d_])[\s_.#-]*(\d{1,3})")
_RANKED = re.compile(
    r"(?i)rank|choice|choix|pref|priorit|pos(?:ition)?$|step|stage|round|place|day|week|month|year|visit"
)


def items(cell: str, whole: Container[str] = ()) -> list[str] | None:
    """The items of a cell, or None for a don't-know. What is in `whole`, folded, is never split."""
    if folded(cell) in whole:
        return [cell]
    if is_missing(cell):
        return None
    parts = map(str.strip, cell.split(";"))
    found = chain(*([part] if folded(part) in whole else _between_commas(part, whole) for part in parts))
    return [item for item in found if item and (folded(item) in whole or folded(item) not in EMPTY_LISTS)]


def _between_commas(text: str, whole: Container[str]) -> Iterator[str]:
    """The items between commas. One in brackets or quotes, or within one of `whole`, separates nothing."""
    pieces = re.findall(r'(?:"[^"]*"|\([^()]*\)|[^,])+', text)
    while pieces:
        sizes = range(min(len(pieces), 5), 1, -1)
        size = next((n for n in sizes if folded(",".join(pieces[:n]).strip()) in whole), 1)
        yield ",".join(pieces[:size]).strip().strip('"')
        del pieces[:size]


def unsplit(cells: Collection[str]) -> set[str]:
    """The items that hold a comma, folded, if it is semicolons that separate a column's items."""
    if sum(";" in cell for cell in cells) <= sum("," in cell and ";" not in cell for cell in cells):
        return set()
    return {folded(part.strip()) for cell in cells if ";" in cell for part in cell.split(";") if "," in part}


def holds_lists(counts: Mapping[str, int]) -> bool:
    """Whether cells list items that recur, in lists of several lengths and in no fixed place.

    `Smith, John` and `Paris, France` are single values: what follows their comma never comes first.
    """
    if sum("," in cell or ";" in cell for cell in counts) < 2:
        return False
    whole = unsplit(counts)
    lists = [(list(map(folded, found)), n) for cell, n in counts.items() if (found := items(cell, whole))]
    firsts, later = {own[0] for own, _ in lists}, Counter[str]()
    for own, count in lists:
        later.update(dict.fromkeys(own[1:], count))
    vocabulary = firsts | later.keys()
    return (
        len({len(own) for own, _ in lists}) > 1
        and _are_words(vocabulary)
        and sum(len(own) * count for own, count in lists) >= MIN_RECURRENCE * len(vocabulary)
        and sum(later[item] for item in firsts) >= MIN_EXCHANGEABLE * later.total()
        and len(firsts & later.keys()) > (len(vocabulary) > 2)
    )


def _are_words(vocabulary: set[str]) -> bool:
    numbers = sum(read_measure(item) is not None for item in vocabulary)
    return 2 * numbers < len(vocabulary) and not vocabulary <= TRUTHS.keys()


def numbered_columns(fields: Iterable[Field]) -> dict[str, list[Field]]:
    """The columns with headings such as `Symptom_1` and `Symptom_2`, by their common stem."""
    groups: dict[str, list[Field]] = defaultdict(list)
    stems: dict[str, str] = {}
    for field in fields:
        if found := _NUMBERED.fullmatch(field.name):
            groups[stems.setdefault(loose(found[1]), found[1])].append(field)
    return groups


def joined(name: str, fields: Sequence[Field]) -> Field:
    """Columns of items as one column of lists. A row with no item, or a `?`, is don't-know."""
    rows = zip(*(field.cells for field in fields), strict=True)
    cells = ["?" if "?" in row else "; ".join(filterfalse(is_missing, row)) for row in rows]
    return Field(name, fields[0].place, cells, Declared(Kind.ANY_OF))


def with_lists_joined(table: Table, targets: Sequence[str], named: Iterable[str]) -> Table:
    """With each set of numbered columns that list items in any order as one, unless one is `named`."""
    target = next((field for name in targets for field in table.find(name)), table.fields[-1])
    apart = {target, *(field for name in [*named, *targets] for field in table.find(name))}
    fields, notices = set(table.fields), list(table.notices)
    for stem, own in numbered_columns(table.fields).items():
        is_free = len(own) > 1 and apart.isdisjoint(own) and not table.find(stem) and not _RANKED.search(stem)
        if is_free and own[0].as_floats() is None and _are_unordered(own, target):
            fields.difference_update(own)
            fields.add(joined(stem, own))
            notices.append(
                f"{own[0].name} to {own[-1].name} list items in any order, and are read as one question, "
                f'{stem}. If their order matters, add --as "{own[0].name}=choice".'
            )
    return replace(table, fields=sorted(fields, key=lambda field: field.place), notices=tuple(notices))


def _are_unordered(fields: Sequence[Field], target: Field) -> bool:
    """Whether columns share their items, hardly ever twice in a row, and their order has no effect."""
    cells = set[str]().union(*(field.cells for field in fields))
    forms = {cell: folded(cell) for cell in cells if not is_missing(cell) and folded(cell) not in EMPTY_LISTS}
    first, *others = ({forms[cell] for cell in forms.keys() & field.cells} for field in fields)
    later = set[str]().union(*others)
    if not later or not _are_words(first | later) or 3 * len(first & later) < min(len(first), len(later)):
        return False
    columns = (field.cells for field in fields)
    rows = [tuple(forms[cell] for cell in row if cell in forms) for row in zip(*columns, strict=True)]
    several = [row for row in rows if row[1:]]
    if 20 * sum(len(set(row)) < len(row) for row in several) > len(several):
        return False
    effect = _order_effect(rows, target.cells)
    return any(0 < len(row) < len(fields) for row in rows) if effect is None else effect < ORDER_EFFECT


def _order_effect(rows: Sequence[tuple[str, ...]], outcomes: Sequence[str]) -> float | None:
    """How much more often equal sets of items differ in outcome if their order differs, if known."""
    groups = defaultdict(list)
    for row, outcome in zip(rows, outcomes, strict=True):
        groups[frozenset(row)].append((row, outcome))
    differ: dict[bool, list[bool]] = {True: [], False: []}
    for group in (group for own, group in groups.items() if len(own) > 1):
        for (one, first), (other, second) in combinations(islice(group, SAMPLE_PER_SET), 2):
            differ[one == other].append(first != second)
    if min(map(len, differ.values())) < MIN_PAIRS:
        return None
    return sum(differ[False]) / len(differ[False]) - sum(differ[True]) / len(differ[True])
