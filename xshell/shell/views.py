"""A consultation as results, in either style: its question, KNOWN against UNKNOWN, and its answers."""

from collections.abc import Iterable, Iterator

from xshell.consultation import Consultation
from xshell.findings import Finding, KnownUnknown, Section, Status, answer_word, write_value
from xshell.i18n import _, ngettext
from xshell.knowledge.answers import Answer, is_numbered, write_answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.statements import Ask, Kind
from xshell.knowledge.writing import subject
from xshell.plain import questions, words
from xshell.shell.results import Gauge, Gauges, Grid, Item, Results, Text, Tone, texts
from xshell.text import figure, listed, numeral, tenths, write_span

MAX_TRACED = 5  # lines of the trace
MAX_OPTIONS = 40  # that the plain style lists, one a line
Row = tuple[str, tuple[Gauge, ...], str]


def question(consultation: Consultation, ask: Ask, is_plain: bool) -> Results:
    number = len(consultation.answers) + 1
    if not is_plain:
        text = ask.text or _("{subject}?", subject=consultation.kb.label(ask.name))
        yield Text(f"{number}. {text}", "heading")
        yield Text(ask.name + _(": ") + choices(consultation, ask), "faint", indent=3)
        return
    asked = questions.question(consultation, ask)
    yield Text(f"{number}. {asked.text}", "heading")
    yield from texts(asked.help, "faint", indent=3)
    for place, option in enumerate(asked.options[:MAX_OPTIONS] if ask.options else (), 1):
        yield Item(option.label, f"{place})" if asked.is_numbered else "-", indent=3)
    if len(ask.options) > MAX_OPTIONS:
        yield Text(_("There are {count} in all. Tab lists them.", count=len(ask.options)), "faint", indent=3)
    yield Text(" ".join(_instructions(asked)).strip(), "faint", indent=3)


def _instructions(asked: questions.Question) -> Iterator[str]:
    yield asked.hint
    if asked.kind is Kind.YESNO:
        yield _("{yes}, {no} or Don't know.", yes=asked.options[0].label, no=asked.options[1].label)
    if grades := [words.quoted(grade.label) for grade in asked.grades]:
        yield _("You can also say {words}.", words=listed(grades, "or"))
    match asked.kind:
        case Kind.ANY_OF:
            yield _("Type them with commas between, or “none”, or “don't know”.")
        case Kind.CHOICE if asked.is_numbered:
            yield _("Type the number or the words, or “don't know”.")
        case Kind.CHOICE:
            yield _("Type one, or “don't know”.")
        case Kind.NUMBER:
            yield _("If you don't know, say so.")


def choices(consultation: Consultation, ask: Ask) -> str:
    """What a question may be answered with, in the expert style."""
    kb = consultation.kb
    if ask.kind is Kind.YESNO:
        if consultation.engine.takes_grades:
            return _("+1 yes, -1 no, 0 don't know; or in between, as in 0.5, probably, hardly")
        return _("+1 yes, -1 no, 0 don't know")
    options = [kb.label(ask.name, value) for value in words.values(kb, ask.name)]
    if ask.range:
        low, high = numeral(ask.range[0]), words.with_unit(kb, ask.name, numeral(ask.range[1]))
        if ask.is_whole:
            options.insert(0, _("a whole number from {low} to {high}", low=low, high=high))
        else:
            options.insert(0, _("a number from {low} to {high}", low=low, high=high))
    elif is_numbered(kb, ask):
        options = [f"{place}) {option}" for place, option in enumerate(options, 1)]
    if ask.is_any_of:
        return _("any of {options}; or none, ? don't know", options=", ".join(options))
    return _("{options}, ? don't know", options=", ".join(options))


def answer_text(kb: KnowledgeBase, name: str, answer: Answer) -> str:
    """An answer as the language writes it, with its unit, and yes, no and don't know translated."""
    text = answer_word(answer)
    return text if answer is None or isinstance(answer, bool | str) else words.with_unit(kb, name, text)


def claim(name: str, value: Answer) -> str:
    """A conclusion with a value, as a rule would write it."""
    if isinstance(value, bool):
        return localised(subject(name) if value else f"NOT {subject(name)}")
    return localised(f"{name} is {write_answer(value)}")


def answers(consultation: Consultation, is_plain: bool) -> Grid:
    if is_plain:
        return Grid((_("question"), _("answer")), [said[1:] for said in questions.answers(consultation)])
    kb = consultation.kb
    rows = [(n, kb.inputs[n].text, answer_text(kb, n, a)) for n, a in consultation.answers.items()]
    return Grid((_("input"), _("question"), _("answer")), rows)


def tally(consultation: Consultation) -> str:
    return ngettext(
        "{answered} of {count} question answered",
        "{answered} of {count} questions answered",
        len(consultation.kb.inputs),
        answered=len(consultation.answers),
    )


def backend(consultation: Consultation) -> str:
    return _("fuzzy") if consultation.engine.takes_grades else _("neural")


def passages(shown: Iterable[words.Passage | None], tone: Tone = "plain", indent: int = 0) -> Results:
    for passage in filter(None, shown):
        yield Text(passage.text, tone, indent)
        yield from (Item(item, indent=indent + 2) for item in passage.items)


def reasoning(consultation: Consultation, names: Iterable[str]) -> list[Section]:
    """The explanations of some conclusions, with each shared section given once."""
    return list(dict.fromkeys(step for name in names for step in consultation.how(name)))


def trace(consultation: Consultation, most: int = MAX_TRACED) -> Results:
    """KNOWN against UNKNOWN for the conclusions in play, the nearest to a proof first."""
    kb, rows = consultation.kb, list(_score_rows(consultation))
    findings = [f for f in consultation.findings.values() if not _is_points(kb, f.name)]
    if rows:  # scores say more than the rules that read them
        findings = [f for f in findings if f.name in kb.neurons or f.name in kb.scores]
    pairs = [(f, b) for f in findings for b in f.balances if _is_in_play(f, b)]
    if len(pairs) > most:
        pairs = [(f, b) for f, b in pairs if f.value is not False] or pairs
        pairs.sort(key=lambda pair: -pair[1].known / (pair[1].unknown or 1e-9))
    scale = max((max(abs(b.known), b.unknown) for __, b in pairs[:most]), default=0) or 1
    rows += [_balance_row(finding, balance, scale) for finding, balance in pairs]
    rows += [row for finding in findings if not finding.balances for row in _degree_rows(kb, finding)]
    if rows:
        yield Gauges(tuple(rows[:most]))
    if more := len(rows[most:]):
        yield Text(_("and {count} more in play; `status` shows them all", count=more), "faint", indent=2)


def _is_points(kb: KnowledgeBase, name: str) -> bool:
    return name in kb.scores and kb.variables[name].range is not None


def _is_in_play(finding: Finding, balance: KnownUnknown) -> bool:
    """Of a proved choice, only the winning option is."""
    return finding.status is not Status.PROVED or balance.option in (None, finding.value)


def _interval(finding: Finding) -> tuple[float, float] | None:
    """The least and the most that a number or a degree can still be."""
    return finding.range or ((finding.value, finding.value) if isinstance(finding.value, float) else None)


def _score_rows(consultation: Consultation) -> Iterator[Row]:
    """For each score behind a goal, the points that are certain against those that could still come."""
    kb = consultation.kb
    pursued = kb.upstream(consultation.goals) if kb.scores else set()
    for name in kb.scores:
        if name in pursued and _is_points(kb, name) and (ends := _interval(consultation.finding(name))):
            low, high = ends
            scale = max(abs(low), high - low, abs(high)) or 1
            known = Gauge(_("KNOWN"), figure(low), low / scale)
            unknown = Gauge(_("UNKNOWN"), figure(high - low), (high - low) / scale)
            yield name, (known, unknown), _("{points} points", points=words.span(kb, name, ends))


def _balance_row(finding: Finding, balance: KnownUnknown, scale: float) -> Row:
    known = Gauge(_("KNOWN"), tenths(balance.known), balance.known / scale)
    unknown = Gauge(_("UNKNOWN"), tenths(balance.unknown), balance.unknown / scale)
    settled = _("proved") if balance.option else write_value(finding.value)
    remark = settled if finding.status is Status.PROVED else ""
    return balance.option or finding.name, (known, unknown), remark


def _degree_rows(kb: KnowledgeBase, finding: Finding) -> Iterator[Row]:
    """Gauges for each option's degree, or for the interval in which a number or degree may still fall."""
    for option, degree in sorted(finding.degrees.items(), key=lambda pair: -pair[1]):
        if degree or option in finding.rivals:
            yield option, (Gauge(_("degree"), figure(degree, 3), degree),), ""
    if finding.degrees or not (ends := _interval(finding)):
        return
    low, high = ends
    text = write_span(figure(low, 3), figure(high, 3))
    if kb.variables[finding.name].range:
        least, most = kb.variables[finding.name].limits
        gauge = Gauge(_("value"), text, (high - least) / (most - least), (low - least) / (most - least))
    else:
        gauge = Gauge(_("degree"), text, high, 0 if low == high else low)
    yield finding.name, (gauge,), ""
