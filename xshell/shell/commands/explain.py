"""Why a question is asked, how a conclusion came about, and what would change it."""

from datetime import date
from pathlib import Path

import click

from xshell.consultation import MAX_TRIED, Effect, Purpose, stated
from xshell.errors import XshellError
from xshell.files import write_file
from xshell.findings import Finding, Route, write_chance
from xshell.i18n import N_, _
from xshell.knowledge.answers import label
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.phrases import input_named, name_and_value, wanted
from xshell.knowledge.spelling import fold, unquoted
from xshell.plain import explaining, words
from xshell.plain.outcome import grouped
from xshell.representatives import MAX_ANSWERS
from xshell.shell import markdown, views
from xshell.shell.arguments import force_option
from xshell.shell.command import command
from xshell.shell.dialogue import outcome
from xshell.shell.results import BLANK, Data, Grid, Results, Text, headed, texts
from xshell.shell.session import Session
from xshell.text import counted, figure, listed, tenths

MIN_CHANGES, MAX_CHANGES = 3, 6  # that are listed for one answer


@command("Explaining", "why", "why engine", rest="[NAME]", completes="inputs")
def why(session: Session, text: str) -> Results:
    """Show what each answer to this question could decide."""
    consultation = session.consultation
    if fold(text).startswith(("not ", "pas ")):
        return why_not(session, text[4:])
    if not (_is_input(session.kb, text) if text else consultation.question):
        return how(session, text)
    if session.is_plain:
        return views.passages(explaining.why(consultation, unquoted(text) or None))
    return purpose_results(consultation.why(unquoted(text) or None), session.kb)


def purpose_results(purpose: Purpose, kb: KnowledgeBase | None = None) -> Results:
    name = purpose.question.name
    goals, steps = listed(purpose.conclusions, most=6), listed(purpose.through, most=4)
    if purpose.is_stand_in:
        heading = _("{name} stands in for an answer that is not known.", name=name)
    elif not goals:
        heading = _("{name} bears on nothing that is still open.", name=name)
    elif steps:
        heading = _("{name} bears on {goals}, through {steps}.", name=name, goals=goals, steps=steps)
    else:
        heading = _("{name} bears on {goals}.", name=name, goals=goals)
    yield from texts(purpose.help)
    yield Text(heading, "heading")
    yield Grid((_("if"), _("then")), [row[1:] for row in effect_grid(purpose.effects, kb).rows])
    if len(purpose.effects) == MAX_ANSWERS:
        limit = N_("At most {count} answers are tried. `what-if NAME VALUE` tries any other.")
        yield Text(_(limit, count=MAX_ANSWERS), "faint")


def _is_input(kb: KnowledgeBase, text: str) -> bool:
    return input_named(kb, text) is not None and not _is_concluded(kb, text)


def _is_concluded(kb: KnowledgeBase, word: str) -> bool:
    return fold(word) in ["not", *map(fold, [*kb.conclusions, *kb.intermediates])]


def effect_grid(effects: list[Effect], kb: KnowledgeBase | None = None) -> Grid:
    """Given the knowledge base, answers are translated and have their units."""
    rows = []
    for effect in effects:
        answer = views.answer_text(kb, effect.name, effect.answer) if kb else effect.label
        rows.append((effect.name, localised(effect.label) if effect.band else answer, _effect(effect)))
    return Grid((_("if"), _("were"), _("then")), rows)


def _effect(effect: Effect) -> str:
    """The new values, then lesser changes if those are few, then the next question."""
    settled, moved = list[str](), list[str]()
    for before, after in effect.changes:
        if (before.value, before.status) != (after.value, after.status):
            settled.append(words.with_chance(after, stated(after)))
        elif len(moved) < MIN_CHANGES and (change := _change(before, after)):
            moved.append(change)
    phrases = settled[:MAX_CHANGES] + moved[: max(MIN_CHANGES - len(settled), 0)] or [_("no change")]
    if len(settled) > MAX_CHANGES:
        phrases.append(_("{count} more", count=len(settled) - MAX_CHANGES))
    if effect.question:
        phrases.append(_("next: {name}", name=effect.question.name))
    return _("; ").join(phrases)


def _change(before: Finding, after: Finding) -> str | None:
    """What changed in a finding whose value and status stayed the same."""
    if isinstance(after.value, float) and after.range != before.range:
        return stated(after)
    if after.degrees and after.degrees != before.degrees and not after.balances:
        leader = max(after.degrees, key=after.degrees.__getitem__)
        phrase = N_("{option} at {degree}") if after.value else N_("{option} leads at {degree}")
        return _(phrase, option=leader, degree=figure(after.degrees[leader], 2))
    if after.chances and after.chances != before.chances:
        leader = max(after.chances, key=after.chances.__getitem__)
        return f"{after.name} {leader} {write_chance(after.chances[leader])}"
    if after.value is not None:
        return None
    in_play = {balance.option for balance in after.balances}
    if out := [b.option for b in before.balances if b.option and b.option not in in_play]:
        return _("{options} out of play", options=listed(out, most=4))
    if after.balances and after.balances != before.balances:
        option, known, unknown = after.balances[0]
        phrase = N_("{name} KNOWN {known}, UNKNOWN {unknown}")
        return _(phrase, name=option or after.name, known=tenths(known), unknown=tenths(unknown))
    if after.range and after.range != before.range:
        low, high = (figure(end, 3) for end in after.range)
        return _("{name} from {low} to {high}", name=after.name, low=low, high=high)
    return None


@command("Explaining", "how", "how plane", rest="[CONCLUSION]", completes="conclusions")
def how(session: Session, text: str) -> Results:
    """Show how a conclusion came about, or where it stands.

    Lists weight × answer in order of contribution, or the rules that fire, then the minimal rule,
    down through intermediate conclusions.
    """
    consultation = session.consultation
    findings = list(consultation.findings.values())
    leading = grouped(consultation).holding or [f for f in findings if f.value is None] or findings
    names = [wanted(consultation.kb, text)[0]] if text else [finding.name for finding in leading[:3]]
    if not names:
        raise XshellError(_("Nothing is concluded yet."))
    yield from _reasoning(session, names)


def _reasoning(session: Session, names: list[str]) -> Results:
    """Sentences in the plain style, and tables of figures in the expert style or with the trace on."""
    for name in names if session.is_plain else ():
        headline, *rest = explaining.how(session.consultation, name)
        yield from headed(headline.text, *views.passages(rest, indent=2))
    if session.is_tracing or not session.is_plain:
        for step in views.reasoning(session.consultation, names):
            yield from (BLANK, step)


@command("Explaining", "why-not plane", "why-not NOT bird", rest="CONCLUSION", completes="conclusions")
def why_not(session: Session, text: str) -> Results:
    """Find the fewest changed answers that would give a conclusion."""
    consultation, kb = session.consultation, session.kb
    if not text:
        goals = map(kb.label, consultation.goals) if session.is_plain else consultation.goals
        raise XshellError(_("Name a conclusion: {names}.", names=listed(goals, "or")))
    name, meant = wanted(kb, text)
    if meant is None and kb.variables[name].options:
        options = listed(
            (label(kb, name, o) if session.is_plain else o for o in kb.variables[name].options), "or"
        )
        raise XshellError(_("Name an option of {name}: {options}.", name=kb.label(name), options=options))
    value = True if meant is None else meant
    if session.is_plain:
        yield from views.passages(explaining.why_not(consultation, name, value))
        return
    route, given = consultation.why_not(name, value), consultation.answers
    yield Text(_route_heading(views.claim(name, value), route), "heading")
    if route and (needed := route.changes | route.further):
        now = {n: views.answer_text(kb, n, given[n]) if n in given else _("not asked") for n in needed}
        rows = [(n, now[n], views.answer_text(kb, n, answer)) for n, answer in needed.items()]
        yield Grid((_("input"), _("now"), _("needed")), rows)


def _route_heading(target: str, route: Route | None) -> str:
    if route is None:
        return _("No answers at all would give {target}.", target=target)
    changes, more = len(route.changes), len(route.further)
    if not changes and not more:
        return _("{target} already holds. `how` shows why.", target=target)
    needs = _("{target} is still possible, with these answers", target=target)
    if changes:
        needs = _("{target} needs {changes}", target=target, changes=counted(changes, "changed answer"))
        needs = _("{needs} and {more} more", needs=needs, more=more) if more else needs
    return _(N_("{needs}:") if route.is_fewest else N_("{needs} (there may be a shorter way):"), needs=needs)


@command("Explaining", "what-if beak no", "what-if", rest="[NAME VALUE]", completes="names")
def what_if(session: Session, text: str) -> Results:
    """Show the effect of changing one answer, without changing it.

    With no name it tries the answers given so far, up to the last 40.
    With a conclusion it works as `why-not`.
    """
    consultation = session.consultation
    name, value = (text, "") if _is_input(session.kb, text) else name_and_value(text)
    is_goal = _is_concluded(session.kb, name) if value else text and not _is_input(session.kb, name)
    if is_goal:
        yield from why_not(session, text)
    elif session.is_plain and not text and consultation.answers:
        changes = explaining.what_would_change(consultation)
        unchanged = _("None of the other answers that were tried changes this.")
        yield Text(_("What would change this") if changes else unchanged, "heading")
        yield from views.passages(changes, indent=2)
    else:
        effects = consultation.what_if(unquoted(name) or None, *([value] if value else []))
        yield from _effects(session, effects, is_given=bool(value))
    if not text and len(consultation.answers) > MAX_TRIED:
        yield Text(
            _("These are the last {count} answers. `what-if NAME` tries any other.", count=MAX_TRIED), "faint"
        )


def _effects(session: Session, effects: list[Effect], is_given: bool) -> Results:
    consultation = session.consultation
    if session.is_plain:
        yield from views.passages(explaining.what_if(consultation, effects))
    elif is_given:
        [(name, answer, result)] = effect_grid(effects, session.kb).rows
        yield Text(
            _("If {name} were {answer}: {result}.", name=name, answer=answer, result=result), "heading"
        )
    else:
        yield effect_grid(effects, session.kb)
    if is_given and (session.is_tracing or not session.is_plain):
        yield from views.trace(consultation.supposing({effects[0].name: effects[0].answer}))


@command("Explaining", "report", "report visit.md", prompt_only=True, completes="files")
@click.argument("file", required=False)
@force_option
def report(session: Session, file: str | None, force: bool) -> Results:
    """Write the conclusions, answers and reasoning as Markdown."""
    consultation = session.consultation
    explained = grouped(consultation).holding or list(consultation.findings.values())[: views.MAX_TRACED]
    tally = _("{tally} on {date}.", tally=views.tally(consultation), date=date.today())
    sections: dict[str, Results] = {
        _("Conclusions"): outcome(session),
        _("Answers"): [Text(tally), views.answers(consultation, session.is_plain)],
        _("Reasoning"): _reasoning(session, [finding.name for finding in explained]),
    }
    page = markdown.page(session.kb.title or Path(session.name).stem, sections)
    if file is None:
        yield Data(page)
    else:
        path = session.writable(file, force, ".md", ".markdown")
        write_file(path, page)
        yield Text(_("Wrote the report to {path}.", path=path))
