"""Why a question is asked, how a conclusion came about and what would change it, in plain words."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby, islice

from xshell.consultation import Consultation, Effect
from xshell.engines import lowered
from xshell.findings import Finding, verdict
from xshell.i18n import N_, _, ngettext
from xshell.knowledge.answers import label
from xshell.knowledge.base import KnowledgeBase
from xshell.plain import outcome, words
from xshell.plain.questions import alternatives, asked, likeliest
from xshell.plain.words import Passage
from xshell.text import in_points, listed

MAX_CHANGES = 8  # that are listed under "what would change this"
MAX_RESULTS = 3  # that are named for one answer
MAX_STEPS = 12


def why(consultation: Consultation, name: str | None = None) -> list[Passage]:
    """What the current question, or the named one, helps to decide, and where each answer would lead."""
    kb, purpose = consultation.kb, consultation.why(name)
    if not purpose.conclusions:
        return [Passage(_("This answer cannot change the result now."))]
    topics = listed((words.quoted(_topic(kb, goal)) for goal in purpose.conclusions), most=4)
    effects = purpose.effects
    moves_results = any(_changed(kb, e) or any(after.chances for __, after in e.changes) for e in effects)
    is_informative = moves_results or len({effect.question for effect in effects}) > 1
    items = _consequences(consultation, effects) if is_informative else ()
    aim = Passage(_("Your answer helps to decide {topics}.", topics=topics), items)
    stand_in = Passage(_("This question stands in for one that you could not answer."))
    return [stand_in, aim] if purpose.is_stand_in else [aim]


def _topic(kb: KnowledgeBase, name: str) -> str:
    topic = words.subject(kb, name)
    return label(kb, name).rstrip(".!") if topic.endswith((".", "!")) else topic


def _consequences(consultation: Consultation, effects: list[Effect]) -> tuple[str, ...]:
    """A line for each result, with the answers to one question that lead to it."""
    groups: dict[str, list[Effect]] = {}
    for effect in effects:
        groups.setdefault(_result(consultation, effect), []).append(effect)
    return tuple(
        _("If {answers} – {result}", answers=alternatives(consultation.kb, alike), result=result)
        for result, alike in groups.items()
    )


def _result(consultation: Consultation, effect: Effect) -> str:
    """The conclusions that an answer would give, else the next question."""
    kb = consultation.kb
    found = sorted(_changed(kb, effect), key=lambda finding: not finding.is_positive)
    if settled := [words.headline(kb, finding).rstrip(".") for finding in found if finding.value is not None]:
        return f"{'; '.join(settled[:MAX_RESULTS])}{'; …' if settled[MAX_RESULTS:] else '.'}"
    if leaders := [pair for __, after in effect.changes for pair in likeliest(kb, after)]:
        return _("the likeliest would be “{value}” ({chance}).", value=leaders[0][0], chance=leaders[0][1])
    if effect.question:
        return _("the next question would be “{question}”", question=asked(kb, effect.question))
    if found or all(finding.value is None for finding in consultation.findings.values()):
        return _("the result would not be settled.")
    return _("the result would stay the same.")


def _changed(kb: KnowledgeBase, effect: Effect) -> list[Finding]:
    """The findings whose values would read differently."""
    return [
        after
        for before, after in effect.changes
        if words.value_words(kb, after.name, before.value) != words.value_words(kb, after.name, after.value)
    ]


def what_if(consultation: Consultation, effects: list[Effect]) -> list[Passage]:
    """For each question that was tried, where its other answers would lead."""
    kb = consultation.kb
    return [
        Passage(asked(kb, kb.inputs[name]), _consequences(consultation, list(own)))
        for name, own in groupby(effects, lambda effect: effect.name)
    ]


def what_would_change(consultation: Consultation) -> list[Passage]:
    """The single changes of answer that would alter the result, by question. Empty if there are none."""
    effects = consultation.what_if() if consultation.answers else []
    return what_if(consultation, [e for e in effects if _changed(consultation.kb, e)])[:MAX_CHANGES]


def how(consultation: Consultation, name: str) -> list[Passage]:
    """A conclusion, the answers that decided it, the steps between them, and its doubts."""
    kb, given, finding = consultation.kb, consultation.answers, consultation.finding(name)
    shown = outcome.verdict(consultation, finding)
    so_far = () if shown.reason else outcome.grounds(consultation, finding)
    said = tuple(words.said(kb, other, given[other]) for other in so_far)
    steps = tuple(islice(_steps(consultation, finding), MAX_STEPS))
    passages = [
        Passage(shown.headline),
        Passage(_("So far you have said:"), said) if said else shown.reason,
        *_scores(consultation, finding.name),
        Passage(_("From your answers it follows that:"), steps) if steps else None,
        *map(Passage, shown.notes),
        shown.find_out,
    ]
    return [passage for passage in passages if passage]


def _steps(consultation: Consultation, finding: Finding) -> Iterator[str]:
    """What holds on the way to a conclusion. An intermediate name counts only if it has a label."""
    kb = consultation.kb
    between = kb.upstream([finding.name]) - {finding.name, *kb.inputs, *kb.scores}
    names = [n for n in kb.depths if n in between and (n in kb.conclusions or kb.words("label", n))]
    for step in consultation.engine.assess(consultation.answers, names).findings.values() if names else ():
        if step.value is not None and (kb.variables[step.name].range or verdict(step.value)):
            yield words.subject(kb, step.name) if step.value is True else words.headline(kb, step)


def _scores(consultation: Consultation, name: str) -> Iterator[Passage]:
    """Each score on the way to a conclusion, with the points that the answers gave it."""
    kb = consultation.kb
    behind = kb.upstream([name])
    for score in (other for other in kb.depths if other in kb.scores and other in behind):
        finding = consultation.finding(score)
        option = finding.value if isinstance(finding.value, str) else None
        groups = lowered(consultation.engine).explainer(consultation.answers, score).points(score, option)
        items = tuple(
            _points(consultation, names, Decimal(total))
            for names, lines in groups.items()
            if (total := sum(line.points for line, holds in lines if holds))
        )
        if score != name:
            yield Passage(words.headline(kb, finding), items)
        elif items:
            yield Passage(_("The points come from:"), items)


def _points(consultation: Consultation, names: tuple[str, ...], total: Decimal) -> str:
    kb, given = consultation.kb, consultation.answers
    sources = (
        words.said(kb, name, given[name]) if name in given else words.headline(kb, consultation.finding(name))
        for name in names
        if given.get(name) is not None or name not in kb.inputs
    )
    source = _("; ").join(sources) or _("To start with")
    return f"{source} – {in_points(total, words.local)}"


def why_not(consultation: Consultation, name: str, value: bool | str) -> list[Passage]:
    """The fewest changed answers that would give a conclusion this value."""
    kb, given, route = consultation.kb, consultation.answers, consultation.why_not(name, value)
    target = words.statement(kb, name, value).rstrip(".")
    if route is None:
        return [Passage(_("No answers at all would give “{verdict}”.", verdict=target))]
    change = N_("{answer}, where you said “{old}”")
    changes = tuple(
        _(change, answer=words.said(kb, n, a), old=words.answer_words(kb, n, given[n]))
        for n, a in route.changes.items()
    )
    further = tuple(words.said(kb, *pair) for pair in route.further.items())
    if not changes and not further:
        return [Passage(_("“{verdict}” is already the result.", verdict=target))]
    if not changes:
        return [Passage(_("“{verdict}” is still possible, with these answers:", verdict=target), further)]
    opening = ngettext(
        "For “{verdict}”, {count} answer would have to be different:",
        "For “{verdict}”, {count} answers would have to be different:",
        len(changes),
        verdict=target,
    )
    passages = [Passage(opening, changes), *([Passage(_("It would also take:"), further)] if further else [])]
    return passages if route.is_fewest else [*passages, Passage(_("There may be a shorter way."))]
