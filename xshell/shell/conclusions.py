"""The end of a consultation as results, in either style."""

from collections.abc import Iterator

from xshell.consultation import STATUS_WORDS, Consultation, stated
from xshell.findings import Finding, Status, verdict, write_value
from xshell.i18n import N_, _
from xshell.knowledge.answers import Answers
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.plain import outcome, words
from xshell.plain.outcome import MAX_PENDING
from xshell.shell.results import BLANK, Code, Results, Text, Tone, texts
from xshell.shell.views import answer_text, passages
from xshell.text import figure, listed, numeral, percent

MAX_ASSUMPTIONS = 5  # that each get a sentence


def ending(consultation: Consultation, is_plain: bool) -> Results:
    return _plain(consultation) if is_plain else _expert(consultation)


def _plain(consultation: Consultation) -> Results:
    end = outcome.outcome(consultation)
    for place, each in enumerate(end.verdicts):
        if place:
            yield BLANK
        yield Text(each.headline, "doubt" if each.finding.status in (Status.LIKELY, Status.OPEN) else "good")
        advice, notes = map(words.Passage, each.advice), map(words.Passage, each.notes)
        yield from passages([*advice, each.reason, *notes, each.find_out, *each.suppositions], indent=2)
    yield from texts(end.others, "faint")
    yield from texts(end.advice)


def _expert(consultation: Consultation) -> Results:
    """What holds, best first, with its reason and advice; then what does not, and what is left open."""
    groups = outcome.grouped(consultation)
    for finding in groups.holding:
        yield from _conclusion(consultation, finding)
    is_whole = consultation.kb.conclusions.keys() <= set(consultation.goals)
    if is_whole and len(groups.denied) == len(consultation.findings) > 1:
        if any(map(outcome.is_uncertain, groups.denied)):
            yield Text(_("No conclusion is likely."), "doubt")
        else:
            yield Text(_("No conclusion holds."), "good")
    for finding in groups.denied:
        advice = texts(consultation.adviser.on(finding.name, finding.value), indent=2)
        if groups.explains_denials or advice:
            yield Text(words.with_chance(finding, stated(finding)))
            yield from _support(consultation, finding) if groups.explains_denials else ()
            yield from advice
    yield from texts(outcome.others([] if groups.explains_denials else groups.denied), "faint")
    for finding in groups.open:
        yield from _open(consultation, finding)
    yield from texts(outcome.others(groups.unasked), "faint")
    yield from texts(outcome.closing_advice(consultation, groups))


def _conclusion(consultation: Consultation, finding: Finding) -> Results:
    kb, name, value = consultation.kb, finding.name, finding.value
    variable = kb.variables[name]
    is_degree = isinstance(value, float) and not variable.range
    is_weak = is_degree and not verdict(value)
    if value is True:
        headline = f"{variable.text}  {stated(finding)}".strip()
    elif is_degree:
        degree = _("{name} to degree {degree}", name=name, degree=figure(float(value or 0), 3))
        headline = degree if is_weak else f"{degree}  {variable.text}"
    else:
        topic = variable.text.rstrip(":") or kb.label(name)
        shown = (
            kb.label(name, value) if isinstance(value, str) else words.with_unit(kb, name, write_value(value))
        )
        status = _(STATUS_WORDS[finding.status])
        if isinstance(value, str) and value in finding.degrees:
            status = _("degree {degree}", degree=figure(finding.degrees[value], 3))
        headline = f"{topic}{'  ' if topic[-1] in '.?!' else _(': ')}{shown} ({status})"
    tone: Tone = "plain" if is_weak else "doubt" if finding.status is Status.LIKELY else "good"
    yield Text(words.with_chance(finding, headline), tone)
    yield from _support(consultation, finding)
    yield from texts(consultation.adviser.on(name, value), indent=2)


def _open(consultation: Consultation, finding: Finding) -> Results:
    """Why a conclusion is open, what to find out, and its value in either case."""
    kb, name = consultation.kb, finding.name
    yield Text(_("{name} is open: {note}.", name=name, note=finding.note), "doubt")
    if finding.range and kb.variables[name].range:
        yield Text(_interval(kb, name, finding.range), indent=2)
    for option in finding.tied:
        yield Text(_(": ").join([option, *consultation.adviser.texts(name, option)]), indent=2)
    if not finding.pending:
        return
    given = consultation.answers
    for need in [need for need in finding.needs if need in given][:MAX_PENDING]:
        yield Text(_("Find out: {question}", question=kb.inputs[need].text or need), indent=2)
    for value in finding.pending if len(finding.pending) <= MAX_PENDING else ():
        further = outcome.answers_giving(consultation, name, value)
        yield Text(_supposition(kb, further, name, write_value(value)), indent=2)
        yield from texts(consultation.supposing(further).adviser.on(name, value), indent=4)
    if finding.fallback is not None:
        yield Text(_("If not, {name} is {value}.", name=name, value=write_value(finding.fallback)), indent=2)
        yield from texts(consultation.adviser.on(name, finding.fallback), indent=4)


def _supposition(kb: KnowledgeBase, further: Answers, name: str, value: str) -> str:
    answers = listed(_("{name} is {value}", name=n, value=answer_text(kb, n, a)) for n, a in further.items())
    if answers:
        return _("If {answers}, {name} is {value}.", answers=answers, name=name, value=value)
    return _("It may turn out that {name} is {value}.", name=name, value=value)


def _interval(kb: KnowledgeBase, name: str, ends: tuple[float, float]) -> str:
    low, high = (figure(end, 4) for end in ends)
    if kb.variables[name].range:
        return _("It could be from {low} to {high}.", low=low, high=high)
    return _("Its degree could be from {low} to {high}.", low=low, high=high)


def _support(consultation: Consultation, finding: Finding) -> Results:
    """The rule behind a finding, its assumptions and its remaining uncertainty."""
    kb = consultation.kb
    if finding.status is Status.PROVED:
        yield Code((consultation.because(finding.name),), indent=2)
    elif finding.status is Status.GRADED and not kb.variables[finding.name].range and verdict(finding.value):
        rule = consultation.engine.rule(consultation.answers, finding)
        if rule:
            yield Code([localised(rule)], indent=2)
    yield from texts(_doubts(kb, finding), indent=2)
    is_estimate = finding.chances and finding.status is Status.LIKELY  # the record is of fully known cases
    if not is_estimate and (record := _held_out(kb, finding)):
        yield Text(record, "faint", indent=2)


def _doubts(kb: KnowledgeBase, finding: Finding) -> Iterator[str]:
    for name in finding.assumes[:MAX_ASSUMPTIONS]:
        low, high = map(numeral, kb.inputs[name].range or ())
        yield _("This assumes that {name} lies in its range, {low} to {high}.", name=name, low=low, high=high)
    if more := finding.assumes[MAX_ASSUMPTIONS:]:
        yield _("It assumes the same of {names}.", names=listed(more))
    if finding.chances:
        yield from outcome.chance_notes(kb, finding)
    elif finding.rivals:
        yield _("Still possible: {options}.", options=listed(finding.rivals, most=6))
    if finding.range and finding.range[0] != finding.range[1]:
        yield _interval(kb, finding.name, finding.range)
    if finding.note:
        yield _("Note: {note}.", note=finding.note)


def _held_out(kb: KnowledgeBase, finding: Finding) -> str:
    """The conclusion's accuracy or RMSE on held-out cases, if the knowledge base records it."""
    match outcome.held_out(kb, finding):
        case [_right, "0"]:
            return _("No held-out case reached this conclusion, so it is untested.")
        case [right, total]:
            share = percent(int(right) / int(total))
            sentence = N_("Right in {right} of {total} held-out cases that reached it ({share}).")
            return _(sentence, right=right, total=total, share=share)
        case [error]:
            return _("On held-out cases it was typically off by {error} (RMSE).", error=error)
    return ""
