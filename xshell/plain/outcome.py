"""The end of a consultation in plain words: what holds and why, what is open, and what does not hold."""

from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from xshell.consultation import Consultation
from xshell.engines import lowered
from xshell.errors import XshellError
from xshell.explanation import MAX_CONDITIONS, names_in_rule
from xshell.findings import Finding, Reason, Status
from xshell.i18n import N_, _, translated
from xshell.knowledge.answers import Answers, label
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Kind
from xshell.plain import words
from xshell.plain.questions import alternatives, asked, likeliest
from xshell.plain.words import Passage
from xshell.text import listed

MAX_PENDING = 3  # questions and values that are spelled out for an open conclusion
MAX_IN_FULL = 5  # rejected conclusions that each get their reason, where none holds
_CAUSES = {
    Reason.NOTHING_KNOWN: N_("Too little is known to say."),
    Reason.NO_LEADER: N_("It is too close to call."),
    Reason.ROUNDING: N_("It is too close to call."),
    Reason.NO_RULE_FIRES: N_("This adviser does not cover your case."),
    Reason.INCOMPLETE: N_("This adviser does not cover your case."),
    Reason.RULES_MAY_NOT_FIRE: N_("This adviser may not cover your case."),
    Reason.ESTIMATED: N_("This is an estimate, since some answers are not known."),
    Reason.CONFLICT: N_("This adviser's rules contradict each other in your case."),
}


class Verdict(NamedTuple):
    """One conclusion. Its parts are shown in this order, and any but the headline may be empty."""

    finding: Finding
    headline: str  # which leads with the chance, if there is one
    advice: tuple[str, ...]
    reason: Passage | None  # what the person said that decided it
    notes: tuple[str, ...]  # doubts, assumptions and its record on held-out cases
    find_out: Passage | None  # the questions that would settle it
    suppositions: tuple[Passage, ...]  # what each of their answers would mean, then "If not", with advice


class Ending(NamedTuple):
    verdicts: tuple[Verdict, ...]  # those that hold, best first; then those that are open
    others: tuple[str, ...]  # a line each for those ruled out, unlikely or not settled yet
    advice: tuple[str, ...]  # `advice unsure`, or the advice for when nothing holds
    is_settled: bool


class Groups(NamedTuple):
    """The goals' findings, by their outcome."""

    holding: list[Finding]  # best first
    denied: list[Finding]
    open: list[Finding]
    unasked: list[Finding]

    @property
    def explains_denials(self) -> bool:
        """Whether each denied conclusion is shown with its reason."""
        return not self.holding and len(self.denied) <= MAX_IN_FULL


def grouped(consultation: Consultation) -> Groups:
    kb, groups = consultation.kb, Groups([], [], [], [])
    for finding in consultation.findings.values():
        if finding.value is None:
            (groups.unasked if finding.reason is Reason.UNSETTLED else groups.open).append(finding)
        else:
            is_nil = finding.value == 0 and not kb.variables[finding.name].range
            (groups.denied if is_nil else groups.holding).append(finding)
    # Only yes/no conclusions compete. A choice or a number keeps its place among them.
    rivals = [f for f in groups.holding if kb.variables[f.name].kind is Kind.YESNO]
    ranked = dict(zip((f.name for f in rivals), sorted(rivals, key=_rank), strict=True))
    return groups._replace(holding=[ranked.get(f.name, f) for f in groups.holding])


def _rank(finding: Finding) -> tuple[float, bool]:
    return -finding.chances.get("yes", float(finding.value or 0)), finding.status is Status.LIKELY


def closing_advice(consultation: Consultation, groups: Groups) -> tuple[str, ...]:
    """The advice for when nothing holds, if that is certain; else `advice unsure`, if anything is open."""
    is_whole = set(consultation.kb.goals) <= set(consultation.goals)
    is_doubtful = any(finding.needs or finding.tied for finding in groups.open)
    is_empty = is_whole and not (groups.holding or groups.unasked or is_doubtful)
    adviser = consultation.adviser
    return (adviser.texts("") if is_empty else ()) + (adviser.unsure() if groups.open else ())


def outcome(consultation: Consultation) -> Ending:
    groups, adviser = grouped(consultation), consultation.adviser
    in_full, brief = [*groups.holding, *groups.open], [*groups.unasked]
    for finding in groups.denied:
        is_in_full = groups.explains_denials or adviser.on(finding.name, finding.value)
        (in_full if is_in_full else brief).append(finding)
    verdicts = tuple(verdict(consultation, finding) for finding in in_full)
    lines = others(brief, lambda name: label(consultation.kb, name).rstrip("."))
    return Ending(verdicts, lines, closing_advice(consultation, groups), not (groups.open or groups.unasked))


def others(findings: list[Finding], named: Callable[[str], str] = str) -> tuple[str, ...]:
    """One line for the conclusions that are ruled out, one for the unlikely, one for those not reached."""
    out, unlikely, unasked = list[str](), list[str](), list[str]()
    for f in findings:
        (unasked if f.value is None else unlikely if is_uncertain(f) else out).append(named(f.name))
    lines = {
        N_("Ruled out: {names}."): out,
        N_("Unlikely, but not ruled out: {names}."): unlikely,
        N_("Not settled yet: {names}."): unasked,
    }
    return tuple(_(line, names=listed(names)) for line, names in lines.items() if names)


def is_uncertain(finding: Finding) -> bool:
    return finding.status is Status.LIKELY or bool(finding.chances)


def verdict(consultation: Consultation, finding: Finding) -> Verdict:
    kb, given = consultation.kb, consultation.answers
    needs = ([name for name in finding.needs if name in given] or [*finding.needs])[:MAX_PENDING]
    questions = tuple(asked(kb, kb.inputs[name]) for name in needs)
    opening = _("To settle it, find out:") if finding.value is None else _("To be surer, find out:")
    return Verdict(
        finding,
        words.headline(kb, finding),
        consultation.adviser.on(finding.name, finding.value),
        None if finding.value is None else _reason(consultation, finding),
        tuple(filter(None, _notes(kb, finding))),
        Passage(opening, questions) if questions else None,
        tuple(_suppositions(consultation, finding)),
    )


def _reason(consultation: Consultation, finding: Finding) -> Passage | None:
    kb, given = consultation.kb, consultation.answers
    names, opening = grounds(consultation, finding), _("This is because you said:")
    is_scorecard = finding.name in kb.learned and finding.name in kb.scores
    if names[MAX_CONDITIONS:] and is_scorecard and finding.reason is not Reason.ESTIMATED:
        main = lowered(consultation.engine).explainer(given, finding.name).main_contributions(finding)
        if chief := [name for name in dict.fromkeys(chain(*main)) if name in names]:
            names, opening = chief, _("This is mostly because you said:")
    return Passage(opening, tuple(words.said(kb, name, given[name]) for name in names)) if names else None


def grounds(consultation: Consultation, finding: Finding) -> list[str]:
    """The answered questions that a finding's rule reads; without a rule, all that it rests on."""
    kb, given = consultation.kb, consultation.answers
    text = None if kb.variables[finding.name].range else consultation.engine.rule(given, finding)
    read: Set[str] | None = names_in_rule(text or "")
    if read is None or not read <= kb.variables.keys():
        read = {finding.name}
    used = read | kb.upstream(read - kb.inputs.keys()) | set(finding.stand_ins)
    return [name for name, answer in given.items() if name in used and answer is not None]


def _notes(kb: KnowledgeBase, finding: Finding) -> Iterator[str]:
    name, has_value = finding.name, finding.value is not None
    yield _cause(kb, finding)
    if has_value and finding.chances:
        yield from chance_notes(kb, finding)
    elif has_value and finding.rivals:
        yield _still_possible(kb, name, finding.rivals, most=4)
    if has_value and finding.range and kb.variables[name].range:
        low, high = (words.rounded(kb, name, end) for end in finding.range)
        if low != high:
            yield _("It could be from {low} to {high}.", low=low, high=words.with_unit(kb, name, high))
    if ranges := listed(_usual_range(kb, number) for number in finding.assumes):
        yield _("This assumes that what you did not give lies in the usual range: {numbers}.", numbers=ranges)
    if has_value and not finding.chances:
        yield from _record(kb, finding)


def _usual_range(kb: KnowledgeBase, name: str) -> str:
    ends = words.span(kb, name, kb.inputs[name].limits)
    return f"{words.subject(kb, name)} ({words.with_unit(kb, name, ends)})"


def _still_possible(kb: KnowledgeBase, name: str, values: Iterable[bool | str], most: int) -> str:
    options = (words.quoted(words.value_words(kb, name, value)) for value in values)
    return _("It could still be {options}.", options=listed(options, "or", most))


def _cause(kb: KnowledgeBase, finding: Finding) -> str:
    """Why a finding is open or unproved; empty if it only lacks answers."""
    match finding.reason:
        case Reason.TIE:
            options = listed(label(kb, finding.name, option) for option in finding.tied)
            return _("Your answers fit {options} equally well.", options=options)
        case Reason.NO_VALUE:
            names = listed(label(kb, name) for name in finding.about)
            return _("Your answers give no value for {names}. Check the numbers that you gave.", names=names)
        case Reason.ESTIMATED if finding.stand_ins:
            names = listed(words.quoted(words.subject(kb, name)) for name in finding.stand_ins)
            return _("This is an estimate, in which {names} stood in for what is not known.", names=names)
    return translated(_CAUSES.get(finding.reason, ""))


def chance_notes(kb: KnowledgeBase, finding: Finding) -> Iterator[str]:
    """The runners-up with their chances, and why the verdict is not the likeliest value, where it is not."""
    if finding.overruled:
        yield finding.overruled
    rivals = [f"{value} ({chance})" for value, chance in likeliest(kb, finding, but=finding.label)]
    if rivals and kb.variables[finding.name].options:
        yield _("It could also be {options}.", options=listed(rivals, "or"))


def held_out(kb: KnowledgeBase, finding: Finding) -> tuple[str, ...]:
    """The right and total counts, or the RMSE, that the knowledge base records for a finding's value."""
    key = None if kb.variables[finding.name].range else finding.label
    return kb.words("held-out", finding.name, key)


def _record(kb: KnowledgeBase, finding: Finding) -> Iterator[str]:
    match held_out(kb, finding):
        case [_right, "0"]:
            yield _("This result has not been tested on past cases.")
        case [right, total]:
            yield _("In tests, this result was right in {right} of {total} cases.", right=right, total=total)
        case [error]:
            error = words.with_unit(kb, finding.name, words.local(error))
            yield _("In tests, it was typically off by {error}.", error=error)


def _suppositions(consultation: Consultation, finding: Finding) -> Iterator[Passage]:
    kb, name, adviser = consultation.kb, finding.name, consultation.adviser
    for option in finding.tied:
        if advice := adviser.texts(name, option):
            yield Passage(words.statement(kb, name, option), advice)
    if finding.pending[MAX_PENDING:]:
        yield Passage(_still_possible(kb, name, finding.pending, most=6))
    else:
        for value in finding.pending:
            text, supposed = _supposition(consultation, finding, value)
            yield Passage(text, consultation.supposing(supposed).adviser.on(name, value))
    if finding.pending and finding.fallback is not None:
        text = _("If not – {verdict}", verdict=words.statement(kb, name, finding.fallback))
        yield Passage(text, adviser.on(name, finding.fallback))


def _supposition(consultation: Consultation, finding: Finding, value: bool | str) -> tuple[str, Answers]:
    """A sentence on what would give an open conclusion this value, and any exact answers that it names."""
    kb, name = consultation.kb, finding.name
    result = words.statement(kb, name, value)
    effects = consultation.what_if(finding.needs[0]) if len(finding.needs) == 1 else []
    if giving := [e for e in effects if any((f.name, f.value) == (name, value) for _before, f in e.changes)]:
        text = _("If the answer is {answers} – {verdict}", answers=alternatives(kb, giving), verdict=result)
        is_one = len(giving) == 1 and not kb.inputs[giving[0].name].range
        return text, {giving[0].name: giving[0].answer} if is_one else {}
    if further := answers_giving(consultation, name, value):
        answers = listed(words.quoted(words.said(kb, *pair)) for pair in further.items())
        return _("If you find, for example, {answers} – {verdict}", answers=answers, verdict=result), further
    return _("It may turn out so – {verdict}", verdict=result), {}


def answers_giving(consultation: Consultation, name: str, value: bool | str) -> Answers:
    """Further answers that would give a value with no answer changed; empty if none are found."""
    with suppress(XshellError):
        if (route := consultation.why_not(name, value)) and not route.changes:
            return route.further
    return {}
