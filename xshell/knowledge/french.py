"""The French keywords of rules and conditions, and rules respelled with them."""

import re

from xshell.i18n import current_language
from xshell.knowledge.spelling import fold, quoted

# These count only where the grammar expects the English word, and no name could stand.
FRENCH = {
    "if": "si",
    "always": "toujours",
    "and": "et",
    "or": "ou",
    "then": "alors",
    "is": "est",
    "has": "contient",
    "between": "entre",
    "at": "au",
    "least": "moins",
    "of": "parmi",
}
# No name can start a line, so these are always keywords there.
OPENINGS = {FRENCH[word]: word for word in ("if", "always", "and", "or", "then")}
OPENINGS |= {"sinon": "otherwise", "exiger": "require"}
# What may follow a name, so that a `non` before it is a name.
_INFIXES = ("and", "or", "then", "is", "has", "between")
AFTER_NAME = {*_INFIXES, *(FRENCH[word] for word in _INFIXES), "n'est"}
_QUOTED = AFTER_NAME | {"si", "non"}  # as names in a French rule, where they could be read as keywords

_PHRASES = {
    "ELSE IF": "SINON SI",
    "REQUIRE IF": "EXIGER SI",
    "REQUIRE ALWAYS": "EXIGER TOUJOURS",
    "IF": "SI",
    "if": "si",
    "AND": "ET",
    "OR": "OU",
    "NOT": "NON",
    "THEN": "ALORS",
    "ALWAYS": "TOUJOURS",
    "OTHERWISE": "SINON",
    "is one of": "est parmi",
    "is not": "n'est pas",
    "is": "est",
}
_WORD = r'[^\s(),=<>"#*]'
_NAME = rf'(?:"(?:[^"\\]|\\.)*"|{_WORD}+)'
_KEYWORD = rf"(?:{'|'.join(_PHRASES)})(?!{_WORD})"
_PIECE = (
    rf"#.*|(?P<keyword>{_KEYWORD})|at least (?P<minimum>\d+) of"
    rf"|(?P<name>{_NAME})(?: between (?P<low>\S+) and| has (?!{_KEYWORD})(?P<member>{_NAME}))?"
)


def in_french(code: str) -> str:
    """A rule or a condition, as `writing` spells it, with French keywords. It reads back the same."""
    return re.sub(_PIECE, _respelled, code)


def _respelled(piece: re.Match[str]) -> str:
    if piece["keyword"]:
        return _PHRASES[piece["keyword"]]
    if piece["minimum"]:
        return f"au moins {piece['minimum']} parmi"
    if piece["low"]:
        return f"{_name(piece['name'])} entre {piece['low']} et"
    if piece["member"] and not re.fullmatch(r"ask|[-+]?[\d.]+", piece["name"]):  # else `has` is a name
        return f"{_name(piece['name'])} contient {_name(piece['member'])}"
    return _name(piece[0])


def _name(word: str) -> str:
    return quoted(word) if fold(word) in _QUOTED else word


def localised(code: str) -> str:
    """A rule or a condition as it is shown in the current language."""
    return in_french(code) if current_language.get() == "fr" else code
