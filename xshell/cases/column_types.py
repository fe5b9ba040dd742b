"""Reading a column for learning: as yes/no, a choice, a number or lists, or setting it aside."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.cells import BLANKS, MISSING_MARK, cited, cited_few, folded, one_line
from xshell.cases.columns import Column
from xshell.cases.lists import OTHER, holds_lists, items, unsplit
from xshell.cases.meanings import Label, has_crosses, settle_zeros, zero_is_unknown
from xshell.cases.options import in_order, spellings_of, typos
from xshell.cases.privacy import min_group
from xshell.cases.profiling import MAX_OPTIONS, Profile
from xshell.cases.table import Field, Table
from xshell.errors import XshellError
from xshell.knowledge.answers import BLANK_OPTION, Selection
from xshell.knowledge.spelling import NUMBER
from xshell.knowledge.statements import Ask, Conclude, Kind
from xshell.text import counted, decimal, numeral

MAX_FORCED_OPTIONS = 2000


class TypedColumn(Profile):
    """A column read as the user says, else as its file declares, else as its cells suggest."""

    def __init__(
        self, table: Table, field: Field, forced: Kind | None, is_target: bool, is_alone: bool
    ) -> None:
        super().__init__(table, field, is_target, is_alone)
        self.forced, self.unit = forced, ""
        self.rejection = ""  # why it is set aside, whatever its values
        self.labels: Mapping[str, Label] = {}  # by cell
        self.merged: list[list[str]] = []  # the cells of each option that has several spellings
        if forced:
            self._read_as(forced)
        else:
            self._infer()
        if self.kind is Kind.NUMBER and not forced:
            hint = self.override("If it is a measurement", "number")
            self.store(self.kind, self.without_sentinels(self.values, (), f" {hint}"))
        for statistic in ("counts", "numbers", "levels", "distinct"):  # each can be larger than the cells
            vars(self).pop(statistic, None)

    def override(self, condition: str, kind: str) -> str:
        """A sentence that tells how to read the column as another kind."""
        return f'{condition}, add --as "{self.name}={kind}".'

    def store(self, kind: Kind, values: Floats, options: Sequence[str] = ()) -> None:
        self.kind, self.values, self.options = kind, values, tuple(options)
        self.defect = self.rejection or self._constancy()  # why nothing can be learned from it, if so

    def _constancy(self) -> str:
        """How the column is empty or constant, if it is."""
        known = self.values[~np.isnan(self.values)]
        if not len(known) or known.min() < known.max():
            return "" if len(known) else "is empty"
        value = float(known[0])
        if self.kind is Kind.ANY_OF:
            label = "the same"
        elif self.kind is Kind.YESNO:
            label = "yes" if value > 0 else "no"
        else:
            label = self.options[int(value)] if self.options else numeral(value)
        blanks = " (an empty cell is don't know)" if len(known) < len(self.values) else ""
        return f"is always {label}{blanks}"

    def _infer(self) -> None:
        kind, _, role = self.declared
        if role == "ignored" and not self.is_target:
            self._set_aside("is marked in the file as no input")
        elif kind is Kind.CHOICE and self.holds_truths() and len(self.levels) < 3:
            self._read_truths()
        elif kind:
            self._read_as(kind)
        elif (plain := self.field.as_floats()) is not None and np.any(plain % 1 > 0) and not self.is_dated:
            self.store(Kind.NUMBER, plain)  # fractions settle the matter, with no need to count the cells
        else:
            self._guess()

    def _guess(self) -> None:
        """Read the column as the first type that fits."""
        if not self.is_ticked and self.holds_yes_or_blank():
            self.read_yes_or_blank()
        elif self.is_ticked or self.holds_truths():
            self._read_truths()
        elif self.holds_dates():
            self._set_aside("holds dates or times")
        elif self.holds_classes():
            self.read_choice("classes")
        elif self.holds_row_numbers():
            self._set_aside("holds row numbers")
        elif self.holds_identifiers():
            self._set_aside("holds identifiers")
        elif self.is_numeric and not self.holds_codes():
            self._read_numbers()
        elif not self.is_target and holds_lists(self.counts):
            self._read_lists()
        elif (is_names := self.holds_names()) or len(self.distinct) > MAX_OPTIONS:
            reason = "holds names or identifiers" if is_names else f"has over {MAX_OPTIONS} different values"
            self._set_aside("holds free text" if self.is_wordy else reason)
        else:
            self.read_choice("codes" if self.holds_codes() else "")

    def _set_aside(self, reason: str) -> None:
        """Reject the column, keeping the kind that it would most likely be forced to."""
        is_number = self.is_numeric and not (self.words or self.numbers.unit or self.holds_codes())
        self.rejection = reason
        self.store(Kind.NUMBER if is_number else Kind.CHOICE, np.full(len(self.table), np.nan))

    def _read_as(self, kind: Kind) -> None:
        readers = {"yesno": self._read_truths, "number": self._read_numbers, "any-of": self._read_lists}
        readers.get(kind, self.read_choice)()

    def _read_truths(self) -> None:
        truths = self.as_ticks() if self.is_ticked else self.as_truths()
        self.truths = {cell: value for cell, value in truths.items() if value in (-1, 0, 1)}
        self.store(Kind.YESNO, self._checked(self.truths, "yes or no"))

    def _read_numbers(self) -> None:
        if (values := self.field.as_floats()) is None:
            numbers, self.unit, self.notices, self.labels = self.numbers
            values = self._checked(numbers, "a number")
        self.store(Kind.NUMBER, values)

    def _checked(self, values: Mapping[str, float], wanted: str) -> Floats:
        """Each case's value. Cells with none are noted, and a column with none at all is refused."""
        if self.filled and not values:
            held = cited_few(self.words or self.numbers.values)
            raise XshellError(f"{self.table.path}: no cell of {self.name} is {wanted}. It holds {held}.")
        self.report_unread(values, f"not {wanted}")
        return self.encoded(values)

    def read_choice(self, taken_as: str = "") -> None:
        """Read the cells as options. `taken_as` says what they are, if they could be quantities."""
        counts, declared = self.counts, self.declared.options
        values = counts if self.forced is Kind.CHOICE else declared  # which are never marks of a missing one
        marks = set(filter(MISSING_MARK.fullmatch, counts)).difference(values)
        spellings = spellings_of(self, BLANKS | marks)
        if (count := len(spellings)) > MAX_FORCED_OPTIONS:
            limit = f"the limit of a choice is {MAX_FORCED_OPTIONS:,}"
            raise XshellError(f"{self.name} has {count:,} values; {limit}.")
        options = in_order(list(spellings), declared)
        places = {cell: place for place, option in enumerate(options) for cell in spellings[option]}
        self.store(Kind.CHOICE, self.encoded(places), options)
        self.merged = [own for option, own in spellings.items() if own[1:] and not NUMBER.fullmatch(option)]
        self.notices = []
        self.report_unread(counts.keys() - marks, "")
        self.notices = [f"{notice} {self.override('If it is a value', 'choice')}" for notice in self.notices]
        tally = Counter({option: sum(counts[cell] for cell in cells) for option, cells in spellings.items()})
        for typo, meant in typos(tally):
            place = self.where(spellings[typo])
            self.notices.append(f"{place}: {cited(typo)} is a value of its own. Did you mean {cited(meant)}?")
        if taken_as:
            hint = self.override("For a quantity", "number")
            self.notices.append(f"{self.name} is taken as {taken_as}. {hint}")

    def read_yes_or_blank(self) -> None:
        """Read the cells as a choice, since `decide` takes a blank under a yes/no question as don't know."""
        self.read_choice()
        values = np.where([not cell for cell in self.field.cells], len(self.options), self.values)
        self.store(Kind.CHOICE, values, [*self.options, BLANK_OPTION])
        self.notices, self.merged = [f"{self.name}: an empty cell is taken as no."], []

    def _read_lists(self) -> None:
        """Read lists of items. Those that too few cases have become `other`, so that no file names them."""
        if self.is_target:
            raise XshellError(
                f"{self.name} cannot be both a target and `any of`. Give each item a column of its own."
            )
        whole, tally, spelled = unsplit(self.counts), Counter[str](), dict[str, str]()
        lists = {cell: found for cell in self.counts if (found := items(cell, whole)) is not None}
        for cell, found in lists.items():
            tally.update({folded(item): self.counts[cell] for item in found})
            spelled |= {folded(item): one_line(item) for item in found if folded(item) not in spelled}
        common = [key for key, count in tally.most_common(MAX_OPTIONS) if count >= min_group(len(self.table))]
        if not common:
            return self._set_aside("lists no item that recurs")
        names = dict.fromkeys(tally, spelled.get(OTHER, OTHER)) | {key: spelled[key] for key in common}
        options = sorted(set(names.values()), key=lambda option: (folded(option) == OTHER, folded(option)))
        chosen = {cell: {names[folded(item)] for item in found} for cell, found in lists.items()}
        self.labels = {cell: Selection(o for o in options if o in own) for cell, own in chosen.items()}
        codes = {selection: code for code, selection in enumerate(dict.fromkeys(self.labels.values()))}
        self.store(Kind.ANY_OF, self.encoded({c: codes[own] for c, own in self.labels.items()}), options)
        if not self.field.declared:
            hint = self.override("If each cell is one value", "choice")
            self.notices.append(f"{self.name} holds lists. {hint}")
        if rare := len(tally) - len(common):
            self.notices.append(f"{self.name}: `{OTHER}` stands for {counted(rare, 'rare item')}.")

    def keep(self, rows: Flags) -> None:
        """Drop the other cases, and the options that only they have."""
        values, options = self.values[rows], self.options
        if self.kind is Kind.CHOICE:
            known = ~np.isnan(values)
            kept, values[known] = np.unique(values[known], return_inverse=True)
            options = tuple(options[int(place)] for place in kept)
        self.store(self.kind, values, options)

    def as_column(self, kept: Flags) -> Column:
        """The column with its question or conclusion, which is worded from its heading."""
        words = " ".join(self.name.replace("_", " ").split()) or self.name
        if all(part.isalpha() for part in words.split("-")):  # gill-size, but not p-36
            words = words.replace("-", " ")
        if words.split()[0].islower() and len(words.split()[0]) > 1:  # but not pH or x
            words = words[0].upper() + words[1:]
        if self.unit:
            words = f"{words.rstrip(' ?')}, in {self.unit}"
        span = None
        if self.kind is Kind.NUMBER:
            span = decimal(np.nanmin(self.values)), decimal(np.nanmax(self.values))
        if self.is_target:
            return Column(Conclude(self.name, words, self.options, span), self.values)
        text = words if words.endswith("?") else f"{words}?"
        ask = Ask(self.name, text, self.options, span, is_any_of=self.kind is Kind.ANY_OF)
        return Column(ask, self.values, self.by_case(self.labels, kept))


def settle_truths(table: Table, columns: Sequence[TypedColumn]) -> list[str]:
    """Give the zeros and blanks of the yes/no columns their meaning, in place, and return notices."""
    columns = [column for column in columns if column.kind is Kind.YESNO]
    is_unknown, is_crossed = zero_is_unknown(table, columns), has_crosses(columns)
    for column in columns:
        # As yes/no, a column of 0 and 1 alone would lose every 0 to "don't know".
        if is_unknown and set(column.truths.values()) == {0, 1} and not column.forced:
            column.read_choice()
        elif is_crossed and column.is_ticked and "" in column.truths:
            column.read_yes_or_blank()
    columns = [column for column in columns if column.kind is Kind.YESNO]
    notices = settle_zeros(columns, is_unknown, (c for c in columns if c.is_ticked and not c.defect))
    for column in columns:
        column.store(Kind.YESNO, column.encoded(column.truths))
    return notices
