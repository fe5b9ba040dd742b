"""Weka's ARFF format: declared attributes, then a case on each line."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from xshell.cases.cells import cited
from xshell.cases.delimited import LINE
from xshell.cases.header import Declared, Layout, Record
from xshell.errors import XshellError
from xshell.knowledge.statements import Kind
from xshell.text import counted

START = re.compile(r"(?:\s|%[^\r\n]*)*+@(?:relation|attribute)\s", re.IGNORECASE)
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|%.*|[{},]|[^\s{},%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def layout(text: str, path: Path) -> Layout:
    lines = _lines(text)
    names: list[str] = []
    kinds: list[Declared] = []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and names:
            body = ((row, _cells(tokens, kinds, f"{path}, row {row}")) for row, tokens in lines)
            return Layout(number, names, body, separator=",", declared=dict(enumerate(kinds)))
        if keyword.lower() == "@attribute":
            kinds.append(_declared(rest[1:], f"{path}, row {number}"))
            names.append(_unquoted(rest[0]))
    raise XshellError(f"{path} starts as an ARFF file, but lacks its @attribute lines or its @data line.")


def _lines(text: str) -> Iterator[Record]:
    for number, line in enumerate(LINE.finditer(text), 1):
        if tokens := [token for token in _TOKEN.findall(line[0]) if token[0] != "%"]:
            yield number, tokens


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[0] != token[-1]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _values(tokens: list[str]) -> list[str]:
    """The values between commas or, where there are none, between spaces."""
    if "," not in tokens:
        return list(map(_unquoted, tokens))
    commas = [-1, *(place for place, token in enumerate(tokens) if token == ","), len(tokens)]
    return [" ".join(map(_unquoted, tokens[left + 1 : right])) for left, right in pairwise(commas)]


def _declared(tokens: list[str], place: str) -> Declared:
    word = tokens[0].lower().partition("[")[0] if tokens else ""
    if word == "{" and tokens[-1] == "}":
        return Declared(Kind.CHOICE, tuple(_values(tokens[1:-1])))
    if word in ("numeric", "real", "integer"):
        return Declared(Kind.NUMBER)
    if word in ("string", "date"):
        return Declared()
    kinds = "numeric, string, date or a list in braces"
    raise XshellError(f"{place}: an attribute is {kinds}, not {cited(' '.join(tokens))}.")


def _cells(tokens: list[str], kinds: list[Declared], place: str) -> list[str]:
    if "{" in tokens[1:]:
        raise XshellError(f"{place}: a case has a weight in braces. Remove it, or repeat the case.")
    if tokens[0] == "{":
        return _sparse_cells([token for token in tokens[1:] if token not in (",", "}")], kinds, place)
    cells = _values(tokens)
    if len(cells) < len(kinds) or any(cells[len(kinds) :]):
        raise XshellError(f"{place}: {counted(len(cells), 'value')} for {counted(len(kinds), 'attribute')}.")
    return cells


def _sparse_cells(tokens: list[str], kinds: list[Declared], place: str) -> list[str]:
    """The cells of a sparse row, in which a value that is left out is zero, or the first option."""
    cells = {str(index): next(iter(kind.options), "0") for index, kind in enumerate(kinds)}
    if len(tokens) % 2 or not cells.keys() >= set(tokens[::2]):
        raise XshellError(f"{place}: braces hold pairs of an attribute's number, from 0, and its value.")
    return list((cells | dict(zip(tokens[::2], map(_unquoted, tokens[1::2]), strict=True))).values())
