"""Names, answers and values as a person would say them, in the current language."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from xshell.findings import Finding, Status, Value, write_chance
from xshell.i18n import N_, _, current_language
from xshell.knowledge.answers import Answer, Bound, Selection, label
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Condition
from xshell.text import decimal, figure, listed, numeral, write_span

# The words offered for a graded answer, from most to least. The reader of answers knows each, in French too.
GRADED_WORDS = {N_("probably"): 0.6, N_("a bit"): 0.3, N_("probably not"): -0.6, N_("hardly"): -0.8}
_COMPARISONS = {
    ">": N_("more than {number}"),
    ">=": N_("{number} or more"),
    "<": N_("less than {number}"),
    "<=": N_("{number} or less"),
}


class Passage(NamedTuple):
    """A sentence, and the list that it introduces, if any."""

    text: str
    items: tuple[str, ...] = ()


def capitalised(text: str) -> str:
    """With a capital first, unless its first word has one elsewhere, as `pH` does."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def quoted(text: str) -> str:
    return _("“{text}”", text=text)


def values(kb: KnowledgeBase, name: str) -> Sequence[str]:
    """A choice's options, or the labels of a number's fuzzy sets."""
    return kb.variables[name].options or kb.set_labels(name)


def subject(kb: KnowledgeBase, name: str) -> str:
    """What a name is called: its label, else its question or text, else the name in words."""
    words = kb.words("label", name)
    return capitalised(words[0] if words else kb.variables[name].text.rstrip(": ") or label(kb, name))


def paired(topic: str, value: str) -> str:
    """A topic and its value, with a colon between them unless the topic is a sentence."""
    return f"{topic} {capitalised(value)}" if topic.endswith(("?", ".", "!")) else topic + _(": ") + value


def local(digits: str) -> str:
    """A numeral with the language's decimal mark and, from five digits, its thousands grouped."""
    digits = re.sub(r"(?<![\d.])\d{5,}", lambda whole: f"{int(whole[0]):,}", digits)
    return digits.replace(",", "\u202f").replace(".", ",") if current_language.get() == "fr" else digits


def rounded(kb: KnowledgeBase, name: str, number: float) -> str:
    """A computed number to three digits, or more where that would put it on or across a threshold."""
    readers = [other for other, sources in kb.sources.items() if name in sources]
    edges = {float(e) for c in kb.conditions(readers) if c.name == name for e in (c.threshold, c.upper)}
    for digits in range(3, 18):
        text = figure(number, digits)
        low, high = sorted((number, float(text)))
        if low == high or not any(low <= edge <= high for edge in edges):
            break
    return local(text)


def span(kb: KnowledgeBase, name: str, ends: Iterable[float]) -> str:
    """A computed interval, or one number if its ends round alike."""
    return write_span(*(rounded(kb, name, end) for end in ends))


def with_unit(kb: KnowledgeBase, name: str, number: str) -> str:
    unit = kb.variables[name].unit
    if unit in ("$", "£", "€", "%") and current_language.get() == "en":
        return f"{number}%" if unit == "%" else re.sub(r"\d[\d.,]*", lambda found: unit + found[0], number)
    return f"{number} {unit}".strip()


def answer_words(kb: KnowledgeBase, name: str, answer: Answer, has_unit: bool = True) -> str:
    """An answer as it was understood."""
    if answer is None:
        return _("don't know")
    if isinstance(answer, bool):
        own = kb.words("label", name, "yes" if answer else "no")
        return own[0] if own else _("yes") if answer else _("no")
    if isinstance(answer, Selection):
        return listed((label(kb, name, option) for option in answer), most=len(answer)) or _("none of these")
    if isinstance(answer, str):
        return label(kb, name, answer)
    if isinstance(answer, Bound):
        return band(kb, [Condition(name, (), answer.comparison, decimal(answer.number))])
    number = local(numeral(answer))
    if not kb.variables[name].range:
        word = next((word for word, grade in GRADED_WORDS.items() if grade == answer), None)
        return _(word) if word else _("partly yes") if answer > 0 else _("partly no")
    return with_unit(kb, name, number) if has_unit else number


def band(kb: KnowledgeBase, ends: Sequence[Condition]) -> str:
    """The numbers that meet some comparisons, as in `12.2 V or more but less than 12.5 V`."""
    ends = [_inclusive(end) if kb.variables[end.name].is_whole else end for end in ends]
    numbers = [with_unit(kb, end.name, local(numeral(end.threshold))) for end in ends]
    if [end.comparison for end in ends] == [">=", "<="]:
        low, high = numbers
        return high if low == high else write_span(local(numeral(ends[0].threshold)), high)
    bounds = [_(_COMPARISONS[end.comparison], number=n) for end, n in zip(ends, numbers, strict=True)]
    return _("{low} but {high}", low=bounds[0], high=bounds[1]) if bounds[1:] else "".join(bounds)


def _inclusive(end: Condition) -> Condition:
    """A bound on a whole number, restated with `>=` or `<=`."""
    below, above = math.floor(end.threshold), math.ceil(end.threshold)
    last = {">": below + 1, ">=": above, "<": above - 1, "<=": below}[end.comparison]
    return replace(end, comparison=f"{end.comparison[0]}=", threshold=Decimal(last))


def said(kb: KnowledgeBase, name: str, answer: Answer) -> str:
    """A question with its answer, as in `Is it dark? Yes` or `Weight: 70 kg`."""
    return paired(subject(kb, name), answer_words(kb, name, answer))


def value_words(kb: KnowledgeBase, name: str, value: Value) -> str:
    """A conclusion's value, without its unit."""
    if value is None:
        return _("not settled")
    if not isinstance(value, float):
        return answer_words(kb, name, value)
    if kb.variables[name].range:
        return rounded(kb, name, value)
    if value in (0, 1):
        return answer_words(kb, name, value == 1)
    return _("mostly") if value > 0.65 else _("partly") if value >= 0.35 else _("only slightly")


def statement(kb: KnowledgeBase, name: str, value: Value) -> str:
    """A conclusion with a value, as in `Risk: high` or `It is a bird.`"""
    variable, topic = kb.variables[name], subject(kb, name)
    if isinstance(value, float) and not variable.range and value in (0, 1):
        value = value == 1
    if isinstance(value, bool) and (own := kb.words("label", name, "yes" if value else "no")):
        return capitalised(own[0])
    if re.search(r"[.!]$", topic) and not (variable.options or variable.range):  # a sentence that affirms it
        if value is True:
            return topic
        topic = capitalised(label(kb, name)).rstrip(".!")
    words = value_words(kb, name, value)
    return paired(topic, with_unit(kb, name, words) if isinstance(value, float) else words)


def headline(kb: KnowledgeBase, finding: Finding) -> str:
    """A finding with how sure it is. A learned one leads with its chance."""
    name, value = finding.name, finding.value
    if value is None and finding.range and kb.variables[name].range:
        return paired(subject(kb, name), with_unit(kb, name, span(kb, name, finding.range)))
    text = statement(kb, name, value)
    if finding.status is Status.LIKELY and not finding.chances:
        return _("{verdict} (likely, but not certain)", verdict=text.rstrip("."))
    return with_chance(finding, text)


def with_chance(finding: Finding, verdict: str) -> str:
    """A verdict led by its chance, if it has one."""
    if finding.chance is None:
        return verdict
    return capitalised(_("{chance} chance – {verdict}", chance=write_chance(finding.chance), verdict=verdict))
