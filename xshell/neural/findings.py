"""Turning an inference into findings: each goal's status and value, and what keeps it from a proof."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import compress

import numpy as np

from xshell.arrays import Floats
from xshell.findings import Finding, KnownUnknown, Reason, Status
from xshell.neural.compile import exactly
from xshell.neural.known_unknown import FIRES, Inference, Lead

MAX_WINNERS = 6  # as many as a note names
MAX_SEARCHED = 24  # options of one goal for which a way to win is sought; the rest are taken to have one


def findings_of(inference: Inference) -> dict[str, Finding]:
    network = inference.network
    useful = (inference.influence > 0) & inference.is_askable
    final = [g for g in inference.open if not useful[inference.relevant.get(g, network.reads[g])].any()]
    needs = dict(zip(final, _needs(inference, final), strict=True)) if final else {}
    return {goal: _finding(inference, goal, needs.get(goal)) for goal in network.goals}


def _needs(inference: Inference, goals: list[str]) -> list[tuple[str, ...]]:
    """For each goal, the unknown inputs that can change it, by influence, with guarded ones last."""
    needs, applies, batch = [], inference.network.applies(inference.z[0, :, 0]), inference.network.batch
    for start in range(0, len(goals), batch):
        some = goals[start : start + batch]
        for goal, influence in zip(some, inference.influence_on([[goal] for goal in some]).T, strict=True):
            influence *= inference.relevant.get(goal, True)
            places = np.argsort(-influence, kind="stable")[: np.count_nonzero(influence)]
            places = places[np.argsort(~applies[places], kind="stable")]
            needs.append(tuple(inference.space.names[place] for place in places))
    return needs


def _finding(inference: Inference, goal: str, needs: tuple[str, ...] | None) -> Finding:
    """`needs` is None while a question can still change the goal."""
    lead = inference.leads.get(goal)
    is_number = inference.kb.variables[goal].range is not None
    if lead:
        balances = _balances(lead, inference.outscored(goal))
    else:
        balances = () if is_number else (_balance(None, *inference.bounds(goal)),)
    if goal in inference.proved:
        assumes = inference.assumed(goal)
        return Finding(goal, Status.PROVED, inference.proved[goal], balances=balances, assumes=assumes)
    rivals = tuple(b.option for b in balances[1:] if b.option)
    if needs is None:
        limits = inference.bounds(goal) if is_number else None
        return Finding(goal, Status.OPEN, None, Reason.UNSETTLED, balances, rivals, range=limits)
    is_blank = bool(needs) and not inference.knows_any(goal)
    if goal in inference.kb.rules:
        return _by_rules(inference, Finding(goal, Status.OPEN, balances=balances, needs=needs), is_blank)
    if is_blank:
        return Finding(goal, Status.OPEN, None, Reason.NOTHING_KNOWN, balances, needs=needs)
    sums = inference.average[inference.network.outputs[goal]]
    if is_number:
        value, limits = float(f"{sums[0]:.13g}"), inference.bounds(goal) if needs else None
        return Finding(goal, Status.GRADED, value, needs=needs, range=limits)
    return _likely(inference, Finding(goal, Status.OPEN, balances=balances, needs=needs), sums)


def _likely(inference: Inference, finding: Finding, sums: Floats) -> Finding:
    """The verdict of weights that no question can settle, from their sums in the average case."""
    goal, options = finding.name, inference.kb.variables[finding.name].options
    possible = dict.fromkeys(b.option for b in finding.balances if b.option)
    is_highest = sums.max() - sums <= 1e-12 * abs(sums.max())
    best = tuple(option for option in compress(options, is_highest) if option in possible)
    value = bool(sums[0] > 0) if not options else best[0] if len(best) == 1 and len(options) > 1 else None
    if value is None and goal not in inference.kb.neurons:
        return replace(finding, reason=Reason.NO_RULE_FIRES, needs=())
    if value is None:
        return replace(finding, reason=Reason.TIE, tied=best or tuple(possible))
    reason = Reason.NONE if finding.needs else Reason.ROUNDING
    rivals = tuple(option for option in possible if option != value and inference.could_win(goal, option))
    return replace(finding, status=Status.LIKELY, value=value, reason=reason, rivals=rivals)


def _by_rules(inference: Inference, finding: Finding, is_blank: bool) -> Finding:
    """Rules never guess: a goal that they do not prove is open, with what could still overturn them."""
    goal, options = finding.name, inference.kb.variables[finding.name].options
    best = _by_fired_rules(inference, goal)
    fallback = best[0] if len(best) == 1 else None
    if not (pending := _pending(inference, finding, fallback)):
        tied = tuple(value for value in best if isinstance(value, str) and len(best) > 1)
        return replace(finding, reason=Reason.TIE if tied else Reason.NO_RULE_FIRES, tied=tied)
    return replace(
        finding,
        reason=Reason.NOTHING_KNOWN if is_blank else Reason.NONE if finding.needs else Reason.ROUNDING,
        rivals=tuple(map(str, pending)) if options else (),
        pending=pending,
        fallback=fallback if fallback is not None and inference.could_win(goal, fallback) else None,
    )


def _by_fired_rules(inference: Inference, goal: str) -> Sequence[bool | str]:
    """The value that the rules which have fired give: several in a tie, and none where none has fired."""
    options, default = inference.kb.variables[goal].options, inference.kb.default(goal)
    fired = [firing for firing, state in inference.firings(goal) if state == FIRES]
    sums: dict[str | None, Decimal] = defaultdict(Decimal)
    with exactly():
        for firing in fired:
            sums[firing.option] += firing.strength
    if not options:
        return [sums[None] > 0]
    if not fired:
        return [default] if default else []
    best = max(sums[option] for option in options)
    return [option for option in options if sums[option] == best and (len(options) > 1 or best > 0)]


def _pending(inference: Inference, finding: Finding, fallback: bool | str | None) -> tuple[bool | str, ...]:
    """The other values that undecided rules could still give, that of the strongest rule first."""
    goal = finding.name
    undecided = [firing for firing, state in inference.firings(goal) if 0 < state < FIRES]
    if not inference.kb.variables[goal].options:
        return (not fallback,)
    in_play = dict.fromkeys(b.option for b in finding.balances if b.option and undecided)
    strongest = (f.option for f in sorted(undecided, key=lambda f: -f.strength) if f.option in in_play)
    others = [option for option in dict.fromkeys([*strongest, *in_play]) if option and option != fallback]
    winners: list[str] = []
    for place, option in enumerate(others):
        if len(winners) == MAX_WINNERS or place == MAX_SEARCHED:
            return (*winners, *others[place:])
        if inference.could_win(goal, option):
            winners.append(option)
    return tuple(winners or others)  # else those that can only tie


def _balances(lead: Lead, outscored: set[str]) -> tuple[KnownUnknown, ...]:
    """The leader against its closest rival, then each rival that is not yet beaten against the leader."""
    (low, high), closest = lead.bounds.tolist(), lead.bounds[0].argmin()
    order = np.argsort(lead.bounds[0] + lead.bounds[1], kind="stable").tolist()
    in_play = [r for r in order if lead.rivals and low[r] <= 0 and lead.rivals[r] not in outscored]
    rivals = [_balance(lead.rivals[r], -high[r], -low[r]) for r in in_play]
    return (_balance(lead.option, low[closest], high[closest]), *rivals)


def _balance(option: str | None, low: float, high: float) -> KnownUnknown:
    return KnownUnknown(option, round(float(low + high) / 2, 10) + 0.0, round(float(high - low) / 2, 10))
