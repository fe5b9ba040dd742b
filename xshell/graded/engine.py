"""Graded answers for a neural knowledge base. What the crisp answers alone prove has degree 1 or 0."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, islice, product

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases
from xshell.explanation import computed_from
from xshell.findings import Assessment, Engine, Finding, Outcome, Reason, Route, Section, Status, verdict
from xshell.fuzzy.findings import left_open, significant, withheld
from xshell.graded import explanation
from xshell.graded.degrees import TIE_BREAK, GradedInference, grades_in
from xshell.graded.network import GradedNetwork
from xshell.i18n import _
from xshell.knowledge.answers import Answer, Answers, is_graded
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.statements import Consequent
from xshell.knowledge.writing import write_statement
from xshell.neural.batch import consult_rows

MAX_ROUNDINGS = 8  # tried for one conclusion; with fewer, a range is wider than it need be


class GradedEngine:
    takes_grades = True

    def __init__(self, kb: KnowledgeBase, crisp: Engine) -> None:
        self.kb, self.crisp, self.network = kb, crisp, GradedNetwork(kb)
        self._costs = np.array([kb.cost(name) for name in self.network.places])

    def grades(self, answers: Answers, *goals: str) -> dict[str, float]:
        """The graded answers that some goals rest on."""
        read = self.network.upstream(*goals)
        return {name: grade for name, grade in grades_in(self.kb, answers).items() if name in read}

    def assess(self, answers: Answers, goals: Sequence[str]) -> Assessment:
        grades, names = self.grades(answers, *goals), self.network.names
        crisp = self.crisp.assess({**answers, **dict.fromkeys(grades)}, goals)
        findings = {
            goal: self._proved(finding, bool(grades)) if finding.status is Status.PROVED else finding
            for goal, finding in crisp.findings.items()
        }
        unproved = [goal for goal in goals if crisp.findings[goal].status is not Status.PROVED]
        # Without grades, a number is the same as under the neural engine.
        unproved = [goal for goal in unproved if grades or not self.kb.variables[goal].range]
        inference, priority = GradedInference(self.network, answers, unproved), np.zeros(len(names))
        for goal in unproved:
            neural = crisp.findings[goal] if self.network.upstream(goal).isdisjoint(grades) else None
            truths, influence = self._with_proofs(inference, goal), inference.influence(goal)
            if not influence.any() and (truths[:, 0] < truths[:, 2]).any():
                influence = self._unknown(inference, goal).astype(float)
            ranked = names[np.argsort(-influence, kind="stable")[: np.count_nonzero(influence)]]
            blank = Finding(goal, Status.GRADED, needs=tuple(ranked.tolist()))
            findings[goal] = _finding(inference, blank, truths, neural)
            if neural.reason is Reason.UNSETTLED if neural else influence[inference.is_askable].any():
                findings[goal] = withheld(findings[goal])
                priority += influence * inference.is_askable / self._costs
        if not grades or (crisp.question and priority[self.network.places[crisp.question]]):
            return Assessment(findings, crisp.question)
        return Assessment(findings, names[priority.argmax()] if priority.any() else None)

    def assess_ahead(self, answers: Answers, goals: Sequence[str]) -> tuple[dict[str, Finding], list[str]]:
        """The findings and the next question. Any grade can change the one after, so no more are given."""
        assessment = self.assess(answers, goals)
        return assessment.findings, [assessment.question] if assessment.question else []

    def _proved(self, crisp: Finding, has_grades: bool) -> Finding:
        """A proved finding as degrees of 1 and 0. With any grade, KNOWN and UNKNOWN are left out."""
        degrees = {option: float(option == crisp.value) for option in self.kb.variables[crisp.name].options}
        value = float(crisp.value) if isinstance(crisp.value, bool) else crisp.value
        balances = () if has_grades else crisp.balances
        return replace(crisp, status=Status.GRADED, value=value, balances=balances, degrees=degrees)

    def _unknown(self, inference: GradedInference, goal: str) -> Flags:
        """[names]: the unknown inputs that a goal rests on."""
        return np.asarray(inference.is_unknown & (self.network.paths(goal) > 0))

    def _with_proofs(self, inference: GradedInference, goal: str) -> Floats:
        """[options, 3]: a goal's degrees, widened to 0 or 1 where more answers could prove it for any grades.

        Degrees miss such a proof only where it reads a graded answer twice, and it holds for every rounding.
        """
        truths, network = np.reshape(inference.truths.get(goal, []), (-1, 3)), self.network
        to_zero, to_one = truths[:, 0] > 0, truths[:, 2] < 1
        if not (inference.grades and (to_zero | to_one).any() and self._unknown(inference, goal).any()):
            return truths
        shared = [name for name in network.names[network.paths(goal) > 1][::-1] if name in inference.grades]
        if not shared:
            return truths
        for rounding in islice(product([True, False], repeat=len(shared)), MAX_ROUNDINGS):
            answers = {**inference.answers, **dict(zip(shared, rounding, strict=True))}
            low, _, high = np.transpose(GradedInference(network, answers, [goal]).truths[goal])
            to_zero, to_one = to_zero & (low == 0), to_one & (high == 1)
            if not (to_zero | to_one).any():
                break
        truths[to_zero, 0], truths[to_one, 2] = 0, 1
        return truths

    def decide_all(self, cases: Cases, goals: Sequence[str], with_ranges: bool) -> Iterator[Outcome]:
        return consult_rows(self, cases, goals)

    def because(self, answers: Answers, finding: Finding) -> str:
        read = sorted(self.network.upstream(finding.name), key=self.network.places.__getitem__, reverse=True)
        used = [name for name in read if answers.get(name) is not None]
        return localised(self.rule(answers, finding) or "") or finding.note or computed_from(used)

    def rule(self, answers: Answers, finding: Finding) -> str | None:
        """The minimal rule of the answers that are at least as sure as the verdict, or its strongest rule."""
        name, wanted = finding.name, verdict(finding.value)
        if wanted is None or self.kb.variables[name].range:
            return None
        degree = finding.degrees[wanted] if isinstance(wanted, str) else float(finding.value or 0)
        grades, min_grade = self.grades(answers, name), abs(2 * degree - 1) - 1e-9
        rounded = {**answers, **{n: g > 0 if abs(g) >= min_grade else None for n, g in grades.items()}}
        crisp = self.crisp.assess(rounded, [name]).findings[name]
        if crisp.status is Status.PROVED and crisp.value == wanted:
            return self.crisp.rule(rounded, crisp)
        inference = GradedInference(self.network, answers, [name])
        option = wanted if isinstance(wanted, str) else None
        rules = [r for r in self.kb.rules.get(name, []) if Consequent(name, option) in r.consequents]
        firing = {rule: level for rule in rules if (level := inference.holds(rule.premise)[1])}
        return write_statement(max(firing, key=firing.__getitem__)) if firing else None

    def explain(self, answers: Answers, finding: Finding) -> list[Section]:
        name = finding.name
        if not self.grades(answers, name):
            return self.crisp.explain(answers, self.crisp.assess(answers, [name]).findings[name])
        sections = explanation.sections(GradedInference(self.network, answers, [name]), finding)
        if rule := self.rule(answers, finding):
            sections.append(Section(_("The rule behind it"), lines=(localised(rule),)))
        return sections

    def account(self, answers: Answers, name: str, shown_as: str) -> list[Section]:
        """The tables for one name alone, under another name."""
        finding = replace(self.assess(answers, [name]).findings[name], name=shown_as)
        return [*explanation.account(GradedInference(self.network, answers, [name]), name, finding)]

    def route(self, answers: Answers, name: str, value: bool | str) -> Route | None:
        """The neural route from the rounded grades, plus as many of those roundings as it needs."""
        grades = self.grades(answers, name)
        rounded: dict[str, Answer] = {other: grade > 0 for other, grade in grades.items()}
        route = self.crisp.route({**answers, **rounded}, name, value)
        if route is None:
            return None
        changes = dict(route.changes)
        for other in sorted(rounded, key=lambda other: (abs(grades[other]), -self.network.places[other])):
            finding = self.assess({**answers, **changes, **route.further}, [name]).findings[name]
            if verdict(finding.value) == value:
                break
            changes.setdefault(other, rounded[other])
        return Route(changes, route.further, route.is_fewest and changes == route.changes)

    def likeness(self, name: str, answer: Answer) -> Hashable:
        return answer if is_graded(self.kb.inputs[name], answer) else self.crisp.likeness(name, answer)


def _finding(inference: GradedInference, finding: Finding, truths: Floats, crisp: Finding | None) -> Finding:
    """An unproved goal's finding, from its degrees. `crisp` is its neural one, if it rests on no grade."""
    goal, needs = finding.name, finding.needs
    variable, is_written = inference.kb.variables[goal], inference.kb.is_written(goal)
    if crisp:
        finding = replace(finding, reason=Reason.NONE if needs else crisp.reason, balances=crisp.balances)
        if crisp.value is None and len(truths) and (is_written or crisp.reason is not Reason.UNSETTLED):
            if variable.options:
                return replace(crisp, degrees=_by_option(variable.options, truths[:, 0]))
            return replace(crisp, range=(significant(truths[0, 0]), significant(truths[0, 2])))
    if needs and inference.network.upstream(goal).isdisjoint(inference.known):
        return replace(finding, status=Status.OPEN, reason=Reason.NOTHING_KNOWN)
    if variable.range:
        return _valued(finding, inference.numbers[goal])
    if crisp and crisp.value is not None:  # the degrees lean the way of the likely verdict
        is_favoured = [value == crisp.value for value in variable.options or [True]]
        low, value, high = truths.T
        leaning = np.where(is_favoured, value.clip(min=0.5 + TIE_BREAK), value.clip(max=0.5 - TIE_BREAK))
        truths[:, 1] = leaning.clip(low, high)
    options = variable.options
    finding = _choice(finding, options, truths, crisp) if options else _valued(finding, truths[0])
    return _verdict_or_open(inference, finding, truths) if is_written and needs and not crisp else finding


def _by_option(options: Sequence[str], degrees: Floats) -> dict[str, float]:
    return dict(zip(options, map(cache(significant), degrees.tolist()), strict=True))


def _valued(finding: Finding, ends: Floats) -> Finding:
    low, value, high = map(significant, ends)
    return replace(finding, value=value, range=(low, high) if finding.needs else None)


def _choice(finding: Finding, options: Sequence[str], truths: Floats, crisp: Finding | None) -> Finding:
    """The finding with the option of the highest degree, or open if there is no one such."""
    low, values, high = truths.T
    finding, best = replace(finding, degrees=_by_option(options, values)), values.argmax()
    tied = tuple(compress(options, values == values[best])) if values.any() else ()
    if len(tied) != 1:
        if crisp:
            return replace(crisp, degrees=finding.degrees)
        reason = Reason.TIE if tied else Reason.NO_LEADER
        return replace(finding, status=Status.OPEN, reason=reason, tied=tied)
    rivals = compress(options, high >= low[best]) if finding.needs else ()
    finding = replace(finding, rivals=tuple(rival for rival in rivals if rival != options[best]))
    return replace(_valued(finding, truths[best]), value=options[best])


def _verdict_or_open(inference: GradedInference, finding: Finding, truths: Floats) -> Finding:
    """The verdict of written rules if every completion gives it, or else an open finding."""
    options, (low, _, high) = inference.kb.variables[finding.name].options, truths.T
    fired = np.array(inference.by_rules(finding.name, fired_only=True))[:, 1]
    if not options:
        return left_open(finding, [True, False], bool(fired[0] > 0.5)) if low[0] <= 0.5 < high[0] else finding
    count = np.count_nonzero((high >= low.max()) & (high > 0))
    possible = [options[place] for place in np.argsort(-high, kind="stable")[:count]]
    if not possible or (len(possible) == 1 and low.any()):
        return finding
    best = list(compress(options, (fired == fired.max()) & (fired > 0)))
    fallback = best[0] if len(best) == 1 and best[0] in possible else None
    return left_open(replace(finding, degrees=_by_option(options, low)), possible, fallback)
