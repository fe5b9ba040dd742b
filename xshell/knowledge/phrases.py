"""Names and values as users type them: `wings = yes`, `NOT bird`, `kind is jet`."""

import re

from xshell.errors import XshellError
from xshell.i18n import _
from xshell.knowledge.answers import Answer, named_value, read_answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.everyday import loose
from xshell.knowledge.spelling import fold, unquoted
from xshell.knowledge.statements import Ask, Kind
from xshell.text import did_you_mean, listed

_NAME_THEN_VALUE = re.compile(r'\s*("(?:[^"\\]|\\.)*"|[^\s=]+)\s*(?:=|\b(?:is|est)\s)?\s*(.*)', re.I | re.S)


def name_and_value(text: str) -> tuple[str, str]:
    """Split `wings yes`, `wings=yes` or `colour is "dark blue"`. A name with spaces needs quotes or `=`."""
    if re.match(r'[^"=]*(?<![<>])=', text):  # the `=` in a value such as <=50K is no separator
        name, _, value = text.partition("=")
    elif found := _NAME_THEN_VALUE.fullmatch(text):
        name, value = found.groups()
    else:
        return "", ""
    return unquoted(name.strip()), unquoted(value.strip())


def input_named(kb: KnowledgeBase, text: str) -> str | None:
    """The question that a text names, by its name or else loosely by its label."""
    word = unquoted(text.strip())
    names = [name for name in kb.inputs if fold(name) == fold(word)]
    names = names or [name for name in kb.inputs if loose(word) in (loose(name), loose(kb.label(name)))]
    return names[0] if word and len(names) == 1 else None


def wanted(kb: KnowledgeBase, text: str) -> tuple[str, bool | str | None]:
    """A conclusion and the value meant, if any: `bird`, `NOT bird`, `kind is jet`, or just `jet`."""
    whole = fold(unquoted(text.strip()))
    concluded = {**kb.intermediates, **kb.conclusions}
    if name := next((name for name in concluded if fold(name) == whole), None):
        return name, None
    values: list[tuple[str, str | None]] = [(n, option) for n, v in concluded.items() for option in v.options]
    values += [(name, fuzzy_set.label) for name in concluded for fuzzy_set in kb.sets.get(name, [])]
    owners = [(name, value) for name, value in values if fold(value or name) == whole]
    if whole and not owners:
        values = [*((name, None) for name in concluded), *values]
        owners = [(n, v) for n, v in values if loose(whole) in (loose(v or n), loose(kb.label(n, v)))]
    if len(owners) == 1:
        return owners[0]
    if owners:
        options = listed((f"{name} is {option}" if option else name for name, option in owners), "or")
        raise XshellError(_("Say which: {options}.", options=options))
    word, value = name_and_value(text)
    is_negated = fold(word) == "not" or (fold(word) == "non" and "non" not in map(fold, concluded))
    word, value = (unquoted(value), "no") if is_negated else (word, value)
    candidates = [*concluded, *(option for v in concluded.values() for option in v.options)]
    if not value and (hint := did_you_mean(word, candidates)):
        raise XshellError(_("There is no conclusion named {word}.", word=word) + hint)
    variable = kb.find(word, concluded, "conclusion")
    meant = named_value(kb, variable, value) if value else None
    if value and meant is None:
        hint = did_you_mean(value, variable.options)
        raise XshellError(_("{name} is never {value}.", name=variable.name, value=value) + hint)
    return variable.name, meant


def asserted(kb: KnowledgeBase, text: str) -> tuple[str, Answer]:
    """As `wanted`, but a bare yes/no conclusion is TRUE, and a number may be given: `margin=-5`."""
    word, value = name_and_value(text)
    for number in (v for v in kb.conclusions.values() if v.range and fold(v.name) == fold(word) and value):
        return number.name, read_answer(kb, Ask(number.name, range=number.range), value)
    name, meant = wanted(kb, text)
    return name, True if meant is None and kb.variables[name].kind is Kind.YESNO else meant
