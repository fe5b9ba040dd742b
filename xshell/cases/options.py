"""The options of a choice: the cells that spell each, and their order, by scale or band if they have one."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence

from xshell.cases.cells import cased, folded, loose, one_line, without_period
from xshell.cases.numerals import read_number, split_bound
from xshell.cases.profiling import Profile
from xshell.knowledge.spelling import NUMBER
from xshell.text import numeral

PERIOD_RATIO = 3  # a value with a final period is a typo if it is so many times rarer than without

# Each scale runs from low to high, with `/` between equals. Its middle step is neutral.
_NEUTRAL = "neutral/neither/undecided/not sure/unsure"
_MEDIUM = "med/medium/mid/middle/moderate/normal/average"
_SCALES = [
    f"disagree, {_NEUTRAL}, agree",
    f"dissatisfied/unsatisfied/unhappy, {_NEUTRAL}, satisfied/happy",
    f"unlikely, {_NEUTRAL}, likely",
    f"unimportant/not important, {_NEUTRAL}, important",
    f"difficult/hard, {_NEUTRAL}/{_MEDIUM}, easy",
    f"negative, {_NEUTRAL}, positive",
    "worse, same/no change/unchanged/about the same, better",
    f"terrible/awful, poor/bad, below average, fair/ok/okay/{_MEDIUM}/{_NEUTRAL}, "
    "above average, good, excellent",
    "never, rarely/seldom, occasionally, sometimes, often/frequently, usually, always",
    "never, yearly, monthly, weekly, daily",
    "not at all, slightly/a little, moderately/somewhat, very/quite a bit/a lot, extremely",
    f"none/absent, minimal, low/mild/slight/minor, {_MEDIUM}, high/severe/major, vhigh, critical/extreme",
    f"tiny, small/short/light, {_MEDIUM}, large/big/long/tall/heavy, huge",
    "cold, cool, mild/normal, warm, hot",
    "xxs, xs, s, m, l, xl, xxl",
    "monday/mon, tuesday/tue, wednesday/wed, thursday/thu, friday/fri, saturday/sat, sunday/sun",
    "january/jan, february/feb, march/mar, april/apr, may, june/jun, july/jul, august/aug, september/sep, "
    "october/oct, november/nov, december/dec",
]
# How far an adverb moves a step away from the middle.
_ADVERBS = {
    **dict.fromkeys(["extremely", "completely", "totally"], 0.4),
    **dict.fromkeys(["very", "strongly", "highly", "much", "extra"], 0.3),
    **dict.fromkeys(["somewhat", "fairly", "moderately", "mostly"], -0.2),
    "slightly": -0.3,
}
_BAND = re.compile(r"[\[($€£\s]*([-−]?\d[\d,.]*)(k?)", re.IGNORECASE)


def spellings_of(column: Profile, skipped: Container[str]) -> dict[str, list[str]]:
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


def typos(tally: Counter[str]) -> list[tuple[str, str]]:
    """Each rare value that differs from a common one only in accents, punctuation or spaces."""
    commonest: dict[str, str] = {}
    pairs = ((word, commonest.setdefault(loose(word), word)) for word, _ in tally.most_common())
    return [(a, b) for a, b in pairs if 5 * tally[a] <= tally[b] and tally[a] < 3 and read_number(a) is None]


def _ranks(scale: str) -> dict[str, float]:
    steps = scale.split(", ")
    return {word: at - len(steps) // 2 for at, step in enumerate(steps) for word in step.split("/")}


def _on_scale(ranks: dict[str, float], words: str) -> float | None:
    first, _, rest = words.partition(" ")
    if first in _ADVERBS and rest in ranks:
        return ranks[rest] + (_ADVERBS[first] if ranks[rest] > 0 else -_ADVERBS[first])
    return ranks.get(first if first == "neither" else words)


def _band_start(option: str) -> float | None:
    """Where a band such as `18-64`, `<18` or `65+` begins."""
    comparison, rest = split_bound(option)
    found = _BAND.match(rest)
    number = read_number(found[1].rstrip(",.")) if found else None
    if found is None or number is None:
        return None
    nudge = {"<": -1e-6, "<=": -1e-6, ">": 1e-6}.get(comparison, 0)
    return number * (1000 if found[2] else 1) + nudge


_RANKS = list(map(_ranks, _SCALES))


def _rankings(options: Sequence[str]) -> Iterator[list[float | None]]:
    """The options' places as bands, then on each scale that holds one of them."""
    if any(map(str.isdigit, "".join(options))):
        yield list(map(_band_start, options))
    phrases = [folded(option).replace("-", " ").replace("_", " ") for option in options]
    steps = {*phrases, *(phrase.partition(" ")[2] for phrase in phrases)}
    for ranks in _RANKS:
        if not steps.isdisjoint(ranks):
            yield [_on_scale(ranks, phrase) for phrase in phrases]


def in_order(options: Sequence[str], declared: Sequence[str] = ()) -> list[str]:
    """Options sorted as declared; else by a ranking that fits three in four, the rest last; else as given."""
    if declared:
        places = {folded(option): at for at, option in enumerate(declared)}
        return sorted(options, key=lambda option: places.get(folded(option), len(places)))
    for ranking in _rankings(options) if len(options) > 2 else ():
        ranks = {option: rank for option, rank in zip(options, ranking, strict=True) if rank is not None}
        if 4 * len(ranks) >= 3 * len(options):
            return sorted(options, key=lambda option: ranks.get(option, float("inf")))
    return list(options)
