"""The text of cells: cleaning it, comparing it, and citing it in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from xshell.arrays import Indices
from xshell.i18n import _, ngettext
from xshell.knowledge.answers import DONT_KNOW, NO, YES
from xshell.knowledge.spelling import fold
from xshell.text import listed, printable

BLANKS = frozenset(["", "?"])
# How other programs write a missing value. `Na` and `none` are values.
MISSING_MARK = re.compile(r"NA|(?i:n/a|n\.a\.|<na>|null|nan|#[a-z/0]+[!?]|#n/a)|\\N|-9{3,}(?:\.0)?")
TICKS = frozenset("x×✓✔√☑☒✅•●")  # each is a yes in a column that holds no word for no
# A spreadsheet saves TRUE and FALSE in its user's language.
TRUTHS = {
    **dict.fromkeys([*YES, "wahr", "verdadero", "verdadeiro", "vero", "waar", *"✓✔☑✅"], 1.0),
    **dict.fromkeys([*NO, "falsch", "falso", "onwaar", *"✗✘☐❌"], -1.0),
}
MAX_NOTICES = 20

_FORMULA = re.compile(r"""(?:^|(?<=;))(?=['" ]*[-+=@＝＋－＠].)""")
_ESCAPE = re.compile(r"""(?:^|(?<=;))'(?=['" ]*[-+=@＝＋－＠].)""")
_WIDTH_FORMS = re.compile("[\uff01-\uffee]+")
_INVISIBLE = "\x00\x1a\u200b\u2060\ufeff"
STRIPPABLE = re.compile(f"[\\s'{_INVISIBLE}]")  # text with none of these needs no `stripped`


def stripped(cell: str) -> str:
    """A cell without the space around it, or the apostrophe that `escaped` adds."""
    cell = cell.strip().strip(_INVISIBLE).strip()
    return _ESCAPE.sub("", cell) if "'" in cell else cell


def escaped(cell: str) -> str:
    """A cell with an apostrophe wherever a formula could start, even if it is split at semicolons."""
    return _FORMULA.sub("'", cell)


def one_line(cell: str) -> str:
    """A cell as a name or a value: one printable line."""
    return unicodedata.normalize("NFC", " ".join(printable(cell).split()))


def cased(cell: str) -> str:
    """The form under which two spellings of a value match if letter case counts.

    Only fullwidth and halfwidth letters are put in NFKC, which elsewhere would turn 10² into 102.
    """
    plain = _WIDTH_FORMS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), cell)
    return one_line(plain).removesuffix("\ufe0f")  # an emoji's style


@lru_cache(maxsize=2**16)
def folded(cell: str) -> str:
    """The form under which two spellings of a value match."""
    return fold(cased(cell))


def without_period(word: str) -> str:
    """`high.` as `high`."""
    return word.removesuffix(".") or word


def loose(name: str) -> str:
    """The form under which a heading matches a name: `Sepal Length`, `sepal_length`, `SepalLength?`."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).casefold())
    spaced = re.sub(r"[\s_.\-\u2010-\u2015]+", " ", bare.replace("’", "'")).strip(" ?:#")
    return re.sub(r" (?!\d)", "", spaced) or name  # p-1 is not p1


def means_unknown(cell: str) -> bool:
    """Whether a cell is blank, or says "don't know" in words."""
    return cell in BLANKS or folded(cell) in DONT_KNOW


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers, or among yes and no, marks a missing value."""
    return means_unknown(cell) or bool(MISSING_MARK.fullmatch(cell)) or cell in ("-", "--", "–", "—", ".")


def cited(cell: str) -> str:
    """A cell in quotes, cut short when long."""
    text = one_line(cell[:200])
    return f'"{text[:37]}..."' if len(text) > 40 else f'"{text}"'


def cited_few(cells: Iterable[str]) -> str:
    """The first few cells, in quotes."""
    cells = list(cells)
    return listed([*map(cited, cells[:4]), *cells[4:]], most=4)


def in_rows(rows: Sequence[int] | Indices) -> str:
    """`row 4`, or `rows 4, 9 and 12`, cut short when long."""
    more = [_("{number:,} more", number=len(rows) - 5)] if len(rows) > 5 else []
    return ngettext("row {rows}", "rows {rows}", len(rows), rows=listed([*map(str, rows[:5]), *more]))


def capped(notices: Sequence[str]) -> tuple[str, ...]:
    """The first notices, and a count of the rest."""
    rest = len(notices) - MAX_NOTICES
    return (*notices[:MAX_NOTICES], f"There are {rest:,} more such notices.") if rest > 1 else tuple(notices)
