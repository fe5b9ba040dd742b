"""A question, the answers so far and the leading options, in plain words."""

from heapq import nlargest
from typing import NamedTuple

from xshell.consultation import Consultation, Effect
from xshell.findings import Finding, write_chance
from xshell.i18n import _
from xshell.knowledge.answers import is_numbered, label
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Ask, Condition, Kind
from xshell.plain import words
from xshell.plain.words import Passage, capitalised
from xshell.text import listed, numeral

MAX_LEADERS = 3
MIN_CHANCE = 0.005  # of an option that is listed among the leaders


class Option(NamedTuple):
    value: str  # a text that `Consultation.answer` reads
    label: str


class Question(NamedTuple):
    name: str
    text: str
    kind: Kind
    help: tuple[str, ...]
    hint: str  # what kind of answer is wanted, where the options do not show it
    unit: str
    options: list[Option]  # yes and no, or those of a choice; never "I don't know"
    grades: list[Option]  # words between yes and no, or a number's fuzzy sets
    is_numbered: bool  # whether an option may be typed by its place


class Said(NamedTuple):
    name: str
    question: str
    answer: str


def question(consultation: Consultation, ask: Ask) -> Question:
    kb, name = consultation.kb, ask.name
    options = [Option(option, capitalised(label(kb, name, option))) for option in ask.options]
    grades = [Option(s.label, capitalised(label(kb, name, s.label))) for s in kb.sets.get(name, [])]
    if ask.kind is Kind.YESNO:
        meanings = {"yes": True, "no": False}
        options = [Option(word, capitalised(words.answer_words(kb, name, a))) for word, a in meanings.items()]
        graded = words.GRADED_WORDS if consultation.engine.takes_grades else {}
        grades = [Option(word, capitalised(_(word))) for word in graded]
    is_listed = bool(ask.options) and is_numbered(kb, ask)
    text, hint, notes = asked(kb, ask), _hint(kb, ask), kb.words("help", name)
    return Question(name, text, ask.kind, notes, hint, ask.unit, options, grades, is_listed)


def asked(kb: KnowledgeBase, ask: Ask) -> str:
    """A question's text, or else its name as a question."""
    return ask.text or _("{subject}?", subject=words.subject(kb, ask.name).rstrip("?"))


def _hint(kb: KnowledgeBase, ask: Ask) -> str:
    if not ask.range:
        return _("Choose all that apply.") if ask.is_any_of else ""
    low, high = (words.local(numeral(end)) for end in ask.range)
    high = words.with_unit(kb, ask.name, high)
    if ask.is_whole:
        return _("A whole number from {low} to {high}.", low=low, high=high)
    return _("A number from {low} to {high}.", low=low, high=high)


def answers(consultation: Consultation) -> list[Said]:
    """Each answer as it was understood, in the order given."""
    kb = consultation.kb
    return [
        Said(name, asked(kb, kb.inputs[name]), capitalised(words.answer_words(kb, name, answer)))
        for name, answer in consultation.answers.items()
    ]


def alternatives(kb: KnowledgeBase, effects: list[Effect]) -> str:
    """Some answers in words, with neighbouring intervals as one."""
    bands: list[tuple[Condition, ...]] = []
    for band in (effect.band for effect in effects if effect.band):
        if bands and _meet(bands[-1][-1], band[0]):
            bands[-1] = bands[-1][:-1] + band[1:]
        else:
            bands.append(band)
    texts = [words.band(kb, band) or _("any number") for band in bands]
    for effect in () if bands else effects:
        text = words.answer_words(kb, effect.name, effect.answer)
        texts.append(text if isinstance(effect.answer, float) else words.quoted(text))
    return listed(texts, "or")


def _meet(upper: Condition, lower: Condition) -> bool:
    is_gapless = (upper.comparison, lower.comparison) in (("<", ">="), ("<=", ">"))
    return is_gapless and upper.threshold == lower.threshold


def leaders(consultation: Consultation) -> list[Passage]:
    """For each goal that has chances, its likeliest values so far."""
    kb, passages = consultation.kb, []
    for name, finding in consultation.findings.items():
        items = tuple(words.paired(capitalised(value), chance) for value, chance in likeliest(kb, finding))
        if items:
            passages.append(Passage(words.paired(words.subject(kb, name), _("the chances so far")), items))
    return passages


def likeliest(kb: KnowledgeBase, finding: Finding, but: str = "") -> list[tuple[str, str]]:
    """A finding's likeliest values, other than `but`, each in words and with its chance."""
    name, chances = finding.name, finding.chances
    keys = [key for key in chances if key != but and chances[key] >= MIN_CHANCE]
    best = nlargest(MAX_LEADERS, keys, key=chances.__getitem__)
    values = {key: key if kb.variables[name].options else key == "yes" for key in best}
    return [(words.answer_words(kb, name, values[key]), write_chance(chances[key])) for key in best]
