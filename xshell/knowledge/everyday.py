"""Everyday words and numbers in answers, in English and French. Tables are never read this loosely."""

import re
import unicodedata
from decimal import Decimal
from functools import cache

from xshell.knowledge.spelling import NUMBER, unquoted
from xshell.knowledge.statements import Variable

JOINER = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])")  # between letters, so that a sign is kept
_STRAY = " \t\u00a0\u202f,;:!?…\"'«»“”‘’`*"


def trimmed(text: str) -> str:
    """Without stray punctuation at its ends. A leading point may be a number's."""
    return text.lstrip(_STRAY).rstrip(_STRAY + ".")


def loose(text: str) -> str:
    """The form under which typings match: no case, accents, apostrophes, hyphens or stray punctuation."""
    letters = unicodedata.normalize("NFD", trimmed(text).casefold())
    letters = re.sub("[\u0300-\u036f'’]", "", letters)
    return " ".join(re.sub(r",(?!\d)", " ", JOINER.sub(" ", letters)).split())


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split(", "))


# All in their loose form.
YES = _words(
    "+1, 1, y, yes, true, yeah, yea, yep, yup, aye, sure, ok, okay, correct, of course, definitely, "
    "certainly, absolutely, yes please, it is, it does, i do, i am, i have, yes it is, yes it does, "
    "yes i do, oui, vrai, ouais, si, bien sur, tout a fait, absolument, exact"
)
NO = _words(
    "-1, −1, n, no, false, nope, nah, never, not at all, no way, definitely not, certainly not, "
    "of course not, absolutely not, no thanks, it isnt, it doesnt, i dont, no it isnt, no it doesnt, "
    "no i dont, non, faux, pas du tout, jamais, non merci, absolument pas"
)
DONT_KNOW = _words(
    "unknown, dont know, i dont know, do not know, i do not know, dunno, i dunno, idk, not sure, "
    "im not sure, i am not sure, unsure, not certain, no idea, i have no idea, no clue, cant tell, "
    "i cant tell, cant say, cannot tell, cant remember, i cant remember, dont remember, i dont remember, "
    "skip, maybe, perhaps, possibly, je ne sais pas, je sais pas, ne sais pas, sais pas, chais pas, jsp, "
    "nsp, aucune idee, pas sur, pas sure, je ne suis pas sur, je ne suis pas sure, inconnu, peut etre"
)
NOTHING = _words(
    "none, nothing, neither, none of these, none of them, none of the above, aucun, aucune, rien"
)
EVERYTHING = _words("all, all of them, all of these, all of the above, tous, toutes, tout")
GRADES = {
    word: grade
    for grade, words in {
        0.9: "presque certainement",
        0.8: "a lot, very much, tres, beaucoup",
        0.6: "i think so, likely, quite, probablement, plutot, sans doute, je pense, je crois",
        0.3: "a bit, a little, a little bit, kind of, kinda, partly, un peu, en partie",
        -0.3: "legerement",
        -0.6: "not really, unlikely, i dont think so, dont think so, probablement pas, plutot pas, "
        "pas vraiment, je ne pense pas, je ne crois pas",
        -0.8: "barely, a peine",
    }.items()
    for word in words.split(", ")
}
SEPARATOR = re.compile(r"([,;]\s*(?:(?:and|et)\s)?|\s(?:and|et|&|\+)\s)", re.IGNORECASE)
# Not `nearly` or `almost`, which tell on which side of the number the answer lies.
_ABOUT = re.compile(
    r"^(?:(?:about|around|roughly|approx\.?|approximately|environ|a peu pres|vers) |~ ?)"
    r"|(?: or so| ?-?ish| environ| a peu pres)$"
)
_PERIODS = {"year", "month", "week", "day", "hour"}

# Each unit's names. Those after `|` are understood too, but other units share them.
_UNITS = """\
kg, kgs, kilo, kilos, kilogram, kilograms, kilogramme, kilogrammes
g, gram, grams, gramme, grammes
mg, milligram, milligrams, milligramme, milligrammes
lb, lbs | pound, pounds, livre, livres
km, kms, kilometre, kilometres, kilometer, kilometers
m, metre, metres, meter, meters
cm, centimetre, centimetres, centimeter, centimeters
mm, millimetre, millimetres, millimeter, millimeters
mi, mile, miles
ft, foot, feet, pied, pieds
inch, inches, pouce, pouces | in
l, litre, litres, liter, liters
ml, millilitre, millilitres, milliliter, milliliters
km/h, kph, kmh, km an hour, km per hour, kilometres an hour, kilometres per hour, km par heure
mph, miles an hour, miles per hour
mm/h, mm an hour, mm per hour, mm par heure | mm
v, volt, volts
w, watt, watts
amp, amps, ampere, amperes | a
°c, celsius, centigrade, degrees c, degrees celsius, degres celsius | c, °, degree, degrees, degre, degres
°f, fahrenheit, degrees f, degrees fahrenheit, degres fahrenheit | f, °, degree, degrees, degre, degres
%, percent, per cent, pour cent
year, years, yr, yrs, years old, ans, annee, annees | an, y
month, months, mois
week, weeks, semaine, semaines
day, days, jour, jours
h, hr, hrs, hour, hours, heure, heures
min, mins, minute, minutes
sec, secs, seconds, seconde, secondes | s, second
bpm, beats a minute, beats per minute | /min
mmhg, mm hg
$, usd, dollar, dollars
€, eur, euro, euros
£, gbp | pound, pounds, livre, livres"""


def numbers_meant(ask: Variable, text: str) -> list[Decimal]:
    """The numbers that a typed answer can mean: none, one, or two if its comma is ambiguous."""
    digits = text if NUMBER.fullmatch(text) else _digits(ask, text)
    if NUMBER.fullmatch(digits) and not re.search(r"\.\d\d0$", digits):  # 85.000 may be thousands
        return [Decimal(digits.replace("−", "-"))]
    return _readings(ask, digits)


def _digits(ask: Variable, text: str) -> str:
    """A typed number without `about`, stray punctuation or the question's own unit, and not in words."""
    typed = rest = _ABOUT.sub("", loose(re.sub(r"(?<=\d)['’](?=\d{3}(?!\d))", " ", text)))
    for unit in sorted(_own_units(ask) - set("%$£"), key=len, reverse=True):  # signs guide `_readings`
        if found := re.fullmatch(rf"(.*[0-9 ]){re.escape(unit)}", typed):
            rest = _ABOUT.sub("", found[1].strip())
            break
    rest = re.sub(r"^(?:minus|moins) ", "-", rest)
    if (number := number_words().get(rest.removeprefix("-"))) is not None:
        return str(-number if rest.startswith("-") else number)
    # Feet and inches are written with the marks that are otherwise stray.
    is_marked = re.search(r"""\d(?:['’"″′](?!\d{3}))""", unquoted(text))
    return text if is_marked else trimmed(text) if rest == loose(text) else rest


def _readings(ask: Variable, text: str) -> list[Decimal]:
    """What a number with a comma, grouped digits or a unit can mean, narrowed by the question's range."""
    from xshell.cases import numerals

    assert ask.range
    low, high = ask.range
    bare, unit = numerals.split_unit(text)
    about = f"{ask.name} {ask.text} {ask.unit}"
    if unit and not _is_own_unit(ask, unit):
        return []
    scale = -2 if unit == "%" and "%" not in about and high <= 1 else 0
    marks = "." if (unit or ask.unit) in numerals.POINT_CURRENCIES else ".,"
    spellings = filter(None, (numerals.plain_numeral(bare, mark) for mark in marks))
    readings = sorted({Decimal(f"{d}e{scale}" if scale else d) for d in spellings}, reverse=True)
    if len(readings) < 2:
        return readings
    whole, fraction = readings
    if ask.is_whole and fraction % 1:
        return [whole]
    if max(-low, high) < 1000 or ("." in bare and low <= fraction <= high):
        return [fraction]
    if not low <= fraction <= high and (low <= whole <= high or low >= 1000):
        return [whole]
    return [fraction] if "." in bare else readings


def _is_own_unit(ask: Variable, unit: str) -> bool:
    """Without a declared unit, a word of the question counts, and so does a sign if it mentions no unit."""
    from xshell.cases import numerals

    about = f"{ask.name} {ask.text}"
    if ask.unit or loose(unit) in _own_units(ask):
        return loose(unit) in _own_units(ask)
    if unit in numerals.SIGNS:  # a period is no unit here, as for an income `in a month`
        signs = numerals.SIGNS & set(about)
        return unit in signs or (not signs and all(names & _PERIODS for names in _units_in(about)))
    return numerals.is_named(unit, about) and not any(loose(unit) in names for _, names in _units())


def _own_units(ask: Variable) -> frozenset[str]:
    """The names of a question's unit: the one declared, else the only one that it mentions."""
    if unit := loose(ask.unit):
        known = [names for unique, names in _units() if unit in unique]
        known = known or [names for _, names in _units() if unit in names]
    else:
        known = _units_in(f"{ask.name} {ask.text}")
    return known[0] if len(known) == 1 else frozenset([unit] if unit else [])


def _units_in(text: str) -> list[frozenset[str]]:
    """The names of each listed unit that a question mentions."""
    words = set(re.findall(r"[%$€£]|[^\s_,()\[\]?%$€£]+", loose(text)))
    return [names for unique, names in _units() if unique & words]


@cache
def _units() -> list[tuple[frozenset[str], frozenset[str]]]:
    """For each unit, the names that only it has, and all its names."""
    return [(_words(line.split(" | ")[0]), _words(line.replace(" |", ","))) for line in _UNITS.splitlines()]


@cache
def number_words() -> dict[str, int]:
    """The numbers up to a hundred."""
    english = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    french = "zero un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize"
    en = [*english.split(), "sixteen", "seventeen", "eighteen", "nineteen"]
    fr = [*french.split(), "dix sept", "dix huit", "dix neuf"]
    words = {"une": 1, "hundred": 100, "a hundred": 100, "one hundred": 100, "cent": 100, "quatre vingts": 80}
    words |= {word: number for small in (en, fr) for number, word in enumerate(small)}
    tens = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
    for word, start in zip(tens, range(20, 100, 10), strict=True):
        words |= {word: start} | {f"{word} {en[n]}": start + n for n in range(1, 10)}
    tens_in_french = {"vingt": 20, "trente": 30, "quarante": 40, "cinquante": 50, "soixante": 60}
    for word, start in (tens_in_french | {"quatre vingt": 80}).items():
        units = range(1, 20 if start >= 60 else 10)
        words |= {word: start} | {f"{word}{link}{fr[n]}": start + n for n in units for link in (" ", " et ")}
    return words
