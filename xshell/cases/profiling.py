"""The evidence for a column's type: what its heading says, and what its cells look like."""

import re
from functools import cached_property
from itertools import filterfalse, islice

from xshell.cases.cells import BLANKS, MISSING_MARK, TRUTHS, folded, is_missing
from xshell.cases.header import Declared
from xshell.cases.meanings import Numbers, TextColumn, read_truth
from xshell.cases.numerals import SIGNS, read_number
from xshell.cases.table import Field, Table

FEW = 10  # distinct values that could as well be labels
MAX_OPTIONS = 200
SAMPLE = 500  # distinct cells, where all need not be examined

_MONTH = (
    r"(?:jan(?:uary|v(?:ier)?|uar)?|feb(?:ruary?)?|f[ée]vr?(?:ier)?|mar(?:ch|s)?|märz|apr(?:il)?|avr(?:il)?"
    r"|ma[iy]|jun[ei]?|juin|jul[iy]?|juil(?:let)?|aug(?:ust)?|ao[uû]t|sep(?:t(?:ember|embre)?)?"
    r"|o[ck]t(?:ober|obre)?|nov(?:ember|embre)?|d[eé][cz](?:ember|embre)?)\.?"
)
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:1[6-9]|2[01])\d\d"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?(?: ?(?:z|utc|gmt|[-+]\d\d:?\d\d))?"
_DATE = re.compile(
    rf"(?:[a-zé]{{3,9}}\.?,? )?"  # a weekday
    rf"(?:{_YEAR}[-/.年]\d\d?[-/.月]{_DAY}日?|{_DAY}[-/.] ?{_DAY}[-/.] ?(?:\d\d|{_YEAR})"
    rf"|{_YEAR}[-/](?:0\d|1[0-2])|(?:0?\d|1[0-2])/{_YEAR}|{_DAY}/0[1-9]|0[1-9]/{_DAY}"
    rf"|{_DAY}(?:st|nd|rd|th|er|\.)?[-/ ]?(?:of )?{_MONTH}(?:,?[-/ ]?(?:\d\d|{_YEAR}))?"
    rf"|{_MONTH}[-/ ](?:{_DAY}(?:st|nd|rd|th)?(?:,? {_YEAR})?|\d\d|{_YEAR})|{_YEAR}[-/ ]{_MONTH}[-/ ]{_DAY})"
    rf"(?:(?:t|,? (?:at )?){_TIME})?|{_TIME}",
    re.IGNORECASE,
)
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_LETTERED_NUMBER = re.compile(r"[A-Z][A-Z0-9./ -]*\d{3}")  # PC 17599
_UNNAMED = re.compile(r"unnamed: ?0(?:\.\d+)?|column 1|\.\.\.1|level_0|_c0|__index_level_0__")

_DATE_WORDS = frozenset(["date", "datum", "fecha", "timestamp", "datetime", "dob"])
_ID_WORDS = frozenset(["id", "identifier", "identifiant", "uuid", "matricule", "mrn", "ssn", "phone"])
_ID_ENDINGS = frozenset(["no", "nr", "n°", "#", "number", "numéro", "key", "ref", "serial", "name", "nom"])
_ID_NAMES = frozenset(["index", "idx", "row", "case", "record", "obs", "ticket"])
_CODE_ENDINGS = frozenset(["code", "zip", "zipcode", "postcode", "postal", "plz", "fips", "sku"])
_CLASS_ENDINGS = frozenset(["class", "classe", "klasse", "label", "category", "type", "status", "digit"])
_TARGET_ENDINGS = frozenset(
    ["class", "classe", "klasse", "label", "target", "outcome", "diagnosis", "result"]
)
_TARGET_NAMES = frozenset(
    ["y", "survived", "churn", "response", "decision", "species", "diagnostic", "cible"]
)
_MEASURES = frozenset(
    ["x", "t", "time", "age", "year", "month", "week", "day", "hour", "minute", "dose", "temperature"]
)


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+°?|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()) or [""]


def names_a_target(heading: str) -> bool:
    words = _words(heading)
    return words[-1] in _TARGET_ENDINGS or " ".join(words) in _TARGET_NAMES


class Profile(TextColumn):
    """Statistics of a column's cells, computed on demand, and the tests for each type of column."""

    def __init__(self, table: Table, field: Field, is_target: bool, is_alone: bool) -> None:
        super().__init__(table, field)
        self.declared = field.declared or Declared()
        self.is_target, self.is_alone = is_target, is_alone  # alone as the table's only input
        self.heading = _words(self.name)
        self.is_dated = not _DATE_WORDS.isdisjoint(self.heading)  # by its heading
        self.names_a_code = self.heading[-1] in _CODE_ENDINGS and "of" not in self.heading  # `lines of code`

    @cached_property
    def numbers(self) -> Numbers:
        return self.as_numbers()

    @cached_property
    def others(self) -> list[str]:
        """The distinct cells that are no numbers."""
        return list(filterfalse(self.numbers.values.__contains__, self.counts))

    @cached_property
    def words(self) -> list[str]:
        """The distinct cells that are neither numbers nor gaps."""
        return [cell for cell in self.others if not is_missing(cell)]

    @cached_property
    def filled(self) -> int:
        """How many cells hold a number or a word."""
        return self.numbered + sum(map(self.counts.__getitem__, self.words))

    @cached_property
    def numbered(self) -> int:
        """How many cells hold a number."""
        return len(self.table) - sum(map(self.counts.__getitem__, self.others))

    @cached_property
    def levels(self) -> set[float]:
        """The distinct numbers, bounds aside."""
        values, bounds = self.numbers.values, self.numbers.bounds
        return {n for cell, n in values.items() if cell not in bounds} if bounds else set(values.values())

    @cached_property
    def distinct(self) -> set[str]:
        """The distinct values, were the column a choice."""
        return set(map(folded, filterfalse(MISSING_MARK.fullmatch, self.counts.keys() - BLANKS)))

    @cached_property
    def is_whole(self) -> bool:
        """Whether there are numbers, all of them whole, with no unit and no bound."""
        plain = not (self.numbers.unit or self.numbers.bounds)
        return plain and bool(self.levels) and all(map(float.is_integer, self.levels))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the cells are numbers, perhaps with stray words, rather than the levels of a choice."""
        levels, bounds, unit = self.levels, self.numbers.bounds, self.numbers.unit
        strays = self.filled - self.numbered
        if len(levels) > FEW:
            return 2 * strays < self.filled
        if self.words and not (strays <= max(1, self.filled // 50) and self.filled >= 5 and len(levels) > 2):
            return False
        if self.words or bounds:  # `4+` or `5more` after 1, 2 and 3 is a level; one `broken` is a stray
            if not all(level.is_integer() for level in levels):
                return True
            if bounds:
                return len(levels) > 1 and max(levels) - min(levels) > 2 * len(levels) + FEW
            return not (self.is_target or any(word[0].isdigit() for word in self.words))
        return not (unit and unit not in SIGNS and self.filled >= 2 * len(levels))  # 2wd, 4wd

    @property
    def names_an_identifier(self) -> bool:
        words = self.heading
        named = bool(_ID_WORDS & set(words)) or words[-1] in _ID_ENDINGS or " ".join(words) in _ID_NAMES
        return named or self.names_a_code

    @cached_property
    def is_wordy(self) -> bool:
        sample = list(islice(self.counts, SAMPLE))
        return sum(len(cell.split()) for cell in sample) >= 4 * len(set(sample) - BLANKS)

    def holds_yes_or_blank(self) -> bool:
        if self.is_target or "" not in self.counts or len(self.counts) > FEW:
            return False
        return {TRUTHS.get(value, read_number(value)) for value in self.distinct} == {1}

    def holds_truths(self) -> bool:
        truths = (read_truth(cell) in (-1, 0, 1) for cell in filterfalse(is_missing, self.counts))
        return next(truths, False) and all(truths) and not (self.is_target and len(self.levels) == 3)

    def holds_dates(self) -> bool:
        sample = list(islice(self.counts, SAMPLE))
        dates = sum(not cell.isalpha() and bool(_DATE.fullmatch(cell)) for cell in sample)
        if dates and dates >= 0.8 * sum(not is_missing(cell) for cell in sample):
            return True
        if not self.levels or not self.is_numeric or self.numbers.unit:
            return False
        is_serial = self.is_dated and min(self.levels) > 10_000  # counted in days or seconds
        return is_serial or all(map(_COMPACT_DATE.fullmatch, self.numbers.values))

    def holds_classes(self) -> bool:
        """Whether a target's whole numbers are classes: they are few, or its heading says so."""
        if not self.is_target or not self.is_whole or self.words:
            return False
        distinct, low, high = len(self.levels), min(self.levels), max(self.levels)
        recur = self.filled >= 2 * distinct
        if self.names_a_code or self.heading[-1] in _CLASS_ENDINGS:
            return distinct <= (MAX_OPTIONS if recur else 4 * FEW)
        if distinct > FEW:
            return False
        if max(-low, high) > 2 * FEW:  # 101, 205 and 404, but not amounts such as 50, 100 and 200
            return self.filled >= 4 * distinct and any(level % 5 for level in self.levels)
        are_digits = distinct >= 6 and low in (0, 1) and high - low + 1 == distinct
        return distinct == 2 or recur or (are_digits and not self.names_an_identifier and not self.is_alone)

    def holds_row_numbers(self) -> bool:
        if not self.is_whole or not self.is_numeric:
            return False
        distinct, low, high = len(self.levels), min(self.levels), max(self.levels)
        if _UNNAMED.fullmatch(self.name.casefold()) and not self.is_alone:  # an index, perhaps shuffled
            return low >= 0 and (distinct == self.filled or distinct > max(FEW, self.filled / 5))
        from_start = low in (0, 1) or (low >= 100 and not 1800 < low < high < 2100)
        is_consecutive = from_start and high - low + 1 == distinct
        return is_consecutive and self._may_be_serial and not self.names_an_identifier

    @property
    def _may_be_serial(self) -> bool:
        all_differ = len(self.levels) == self.numbered >= 6
        return all_differ and not self.is_alone and not _MEASURES & set(self.heading)

    def holds_identifiers(self) -> bool:
        """Whether whole numbers seldom recur, and a heading, leading zeros or letters make them labels."""
        if not self.is_whole or not self.is_numeric:
            return False
        distinct = len(self.levels) + len(self.words)
        seldom_recur = distinct > max(2 * FEW, self.filled / 2)
        if self.names_an_identifier and (seldom_recur or distinct == self.filled > 2):
            return True
        if self.heading[-1] in _ID_WORDS and distinct > 2 * FEW:  # a patient, seen several times
            return True
        lettered = sum(bool(_LETTERED_NUMBER.match(word)) for word in self.words)
        if lettered >= max(3, distinct / 20) and 2 * distinct > self.filled and max(self.levels) >= 1000:
            return True
        cells = self.numbers.values
        is_serial = self._may_be_serial and len(set(map(len, cells))) == 1
        if is_serial and (min(self.levels) >= 1e9 or any(cell.startswith("0") for cell in cells)):
            return True
        return self._is_padded and seldom_recur

    @cached_property
    def _is_padded(self) -> bool:
        """Whether numbers have leading zeros, other than hours, days or quantities of a fixed width."""
        padded = (cell for cell in self.numbers.values if cell[0] == "0" and cell.isdecimal())
        if (width := max(map(len, padded), default=0)) < 2 or _MEASURES & set(self.heading):
            return False
        magnitudes = {len(cell.lstrip("0")) for cell in self.numbers.values}
        return len(self.levels) <= FEW or (width > 2 and (len(magnitudes) < 3 or min(magnitudes) > 2))

    def holds_codes(self) -> bool:
        """Whether whole numbers name things, as postal codes do."""
        return self.is_whole and (self.names_a_code or self.heading[-1] in _ID_WORDS or self._is_padded)

    def holds_names(self) -> bool:
        if self.is_numeric or 2 * len(self.counts) <= self.filled:
            return False
        distinct, filled = len(self.distinct), self.filled
        least = 3 if self.names_an_identifier or self.is_wordy else 6 if distinct >= 0.9 * filled else 21
        return 2 * distinct > filled and distinct >= least
