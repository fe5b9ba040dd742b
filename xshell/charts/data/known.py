"""KNOWN against UNKNOWN, answer by answer."""

import numpy as np

from xshell.charts.panels import Chart, Track
from xshell.charts.scene import Missing, NotApplicable, Scene
from xshell.charts.words import omission_note, value_text
from xshell.engines import engine_for
from xshell.findings import Finding, KnownUnknown, Status, answer_word, write_value
from xshell.i18n import _
from xshell.knowledge.answers import is_graded

MAX_TRACKS = 3
MAX_ANSWERS = 60


def select(scene: Scene) -> list[str]:
    """The conclusions that can be proved."""
    kb = scene.kb
    if kb.model != "neural":
        raise NotApplicable(_("a fuzzy system has no KNOWN and UNKNOWN"))
    if all(conclusion.range for conclusion in kb.conclusions.values()):
        raise NotApplicable(_("it has no yes/no or choice to prove"))
    if not scene.answers:
        raise Missing(_("answers: give some at the prompt, or --answer NAME=VALUE, or --cases CASES --row N"))
    for name, answer in scene.answers.items():
        if is_graded(kb.inputs[name], answer):
            raise Missing(_("crisp answers: that to {name} is graded", name=name))
    if not (goals := [name for name in scene.conclusions if not kb.variables[name].range]):
        raise Missing(_("another --goal: a number is never proved"))
    return goals


def chart(scene: Scene) -> Chart:
    goals, given, engine = select(scene), [*scene.answers.items()], engine_for(scene.kb)
    total, skipped = len(given), max(len(given) - MAX_ANSWERS, 0)
    counts = [0, *range(skipped + 1, total + 1)]
    history = [engine.assess(dict(given[:count]), goals).findings for count in counts]
    steps, last = [_("start"), *(f"{name}: {answer_word(a)}" for name, a in given[skipped:])], history[-1]
    tracks = [
        _track([findings[goal] for findings in history], option, steps, counts)
        for goal in sorted(goals, key=lambda goal: _rank(last[goal]))
        for option in scene.options(goal) or [_leader(last[goal]).option]
    ]
    shown = tracks[:MAX_TRACKS]
    notes = omission_note([track.title for track in tracks[MAX_TRACKS:]], "--goal")
    if skipped:
        note = _("Only the last {shown} of the {total:,} answers are shown.", shown=MAX_ANSWERS, total=total)
        notes.append(note)
    if any(scene.kb.variables[goal].options for goal in goals):
        notes.append(_("An option's sum is its lead over its strongest rival."))
    if any((np.array(t.verdicts, bool) & (np.abs(t.known) < t.unknown)).any() for t in shown):
        notes.append(_("A proof with KNOWN still within UNKNOWN was found by trying the unknown inputs."))
    return Chart(_("KNOWN against UNKNOWN"), shown, notes)


def _leader(finding: Finding) -> KnownUnknown:
    """The leading option's sum; zeros where a required rule or a search settles the finding."""
    option = finding.value if isinstance(finding.value, str) else None
    return finding.balances[0] if finding.balances else KnownUnknown(option, 0, 0)


def _rank(finding: Finding) -> tuple[bool, bool, float]:
    """A sort key: what holds comes first, and what is ruled out last."""
    known, unknown = _leader(finding)[1:]
    return not finding.is_positive, finding.value is False, -known / (unknown or 1e-9)


def _track(findings: list[Finding], option: str | None, steps: list[str], counts: list[int]) -> Track:
    sums = [next((b[1:] for b in f.balances if b.option == option), (np.nan, np.nan)) for f in findings]
    known, unknown = np.array(sums).T
    verdicts = [_verdict(finding, option) for finding in findings]
    return Track(value_text(findings[0].name, option), steps, known, unknown, verdicts, counts)


def _verdict(finding: Finding, option: str | None) -> str:
    if finding.balances and all(balance.option != option for balance in finding.balances):
        return _("ruled out")
    if finding.status is not Status.PROVED:
        return ""
    if option is None:
        return write_value(finding.value)
    return _("proved") if option == finding.value else _("ruled out")
