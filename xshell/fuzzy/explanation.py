"""How a fuzzy conclusion came about, and how much each rule is used over a table of cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases
from xshell.explanation import Cell, strength_table
from xshell.findings import Finding, Reason, Section, answer_word
from xshell.fuzzy.defuzzify import Area, Formulas, Mamdani
from xshell.fuzzy.membership import centre
from xshell.fuzzy.questions import survey_of
from xshell.fuzzy.ranges import needs_certainty
from xshell.fuzzy.system import Inference, Run, System, as_case, as_columns, as_number
from xshell.i18n import N_, _, ngettext
from xshell.knowledge.answers import Answers, Bound
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.spelling import Phrase
from xshell.knowledge.statements import Condition, Consequent, Rule, conditions
from xshell.knowledge.writing import write_consequent, write_premise
from xshell.text import figure, precise_degree, write_span

METHODS = {
    "centroid": N_("the centre of gravity of these sets"),
    "bisector": N_("the point that halves the area of these sets"),
    "mom": N_("the middle of the highest part of these sets"),
    "som": N_("the value nearest to zero at which these sets are highest"),
    "lom": N_("the value farthest from zero at which these sets are highest"),
    "centres": N_("the average of these sets' centres, weighted by strength"),
    "wtaver": N_("the average of what the rules give, weighted by strength"),
    "wtsum": N_("the sum of what the rules give, each times its strength"),
}
Target = tuple[str, bool | str | None]  # a conclusion, and the value or set meant, if any


def sections(system: System, answers: Answers, findings: list[Finding]) -> list[Section]:
    """The explanation of the last finding, after those of the others, on which it rests."""
    run = system.run(as_case(system.kb, answers))
    read = system.kb.upstream([findings[-1].name]) & {*answers, *_names_used(system, run, findings)}
    rows = tuple(_memberships(system, run, answers, name) for name in system.kb.inputs if name in read)
    heading = _("How far the answers belong to each set")
    found = [Section(heading, (_("input"), _("answer"), _("memberships")), rows)] if rows else []
    bounds = cache(lambda: survey_of(system, answers).table)
    for finding in findings:
        is_premise = isinstance(finding.name, Phrase) and finding is not findings[-1]
        if is_premise and finding.reason is Reason.NO_RULE_FIRES:
            continue  # a premise that fails is not an open conclusion
        stage = system.inferences[finding.name]
        is_waiting = finding.value is None and finding.needs and needs_certainty(system.kb, finding.name)
        rules = _undecided(stage, bounds()) if is_waiting else _firing(stage, run)
        found += [rules, _result(stage, run, finding)]
    return found


def _names_used(system: System, run: Run, findings: list[Finding]) -> Iterator[str]:
    """The names that firing rules read, and the unknown inputs that matter."""
    for finding in findings:
        stage = system.inferences[finding.name]
        for place in np.flatnonzero(stage.strengths(run.table)):
            yield from (condition.name for condition in conditions(stage.output.rules[place].premise))
        yield from finding.needs


def _memberships(system: System, run: Run, answers: Answers, name: str) -> tuple[str, ...]:
    stage, answer, guard = system.stages[name], answers.get(name), system.circuit.guards[name]
    if run.table[guard].item() == 0:
        return name, _("does not apply"), ""
    given = answer_word(answer) if name in answers else _("not asked")
    if isinstance(answer, str | Bound) and stage.variable.range:
        given = _(
            "{answer} (taken as {value})", answer=given, value=figure(as_number(system.kb, name, answer))
        )
    levels = zip(stage.fuzzifier.sets, run.table[stage.nodes].ravel(), strict=True)
    degrees = [
        f"{_set_name(c)} {precise_degree(level)}"
        for c, level in sorted(levels, key=lambda pair: -pair[1])
        if level > 0 or not (c.values or c.comparison)
    ]
    if answer is None and degrees:
        return name, given, _("on average: {memberships}", memberships=", ".join(degrees))
    return name, given, ", ".join(degrees) or (_("none") if stage.fuzzifier.sets else "")


def _set_name(condition: Condition) -> str:
    if condition.comparison:
        return write_premise(condition)
    return condition.values[0] if condition.values else _("yes")


def _firing(stage: Inference, run: Run) -> Section:
    output, strengths = stage.output, stage.strengths(run.table).ravel()
    columns: dict[str, Cell] = {_("strength"): lambda place: precise_degree(strengths[place])}
    if isinstance(output, Formulas) and output.averaged:
        columns[_("normalised")] = lambda place: precise_degree(strengths[place] / strengths.sum())
    if isinstance(output, Formulas) and output.readers and not stage.variable.options:
        results = output.results(run.table).ravel()
        columns[_("gives")] = lambda place: figure(results[place])
    heading = _("Rules for {name} that fire: {firing} of {total}", **_counts(stage, strengths))
    return strength_table(heading, output.rules, strengths, columns)


def _undecided(stage: Inference, table: Floats) -> Section:
    """The rules that could still fire, with their ranges of strength, for a conclusion that is open."""
    low, high = stage.strengths(table)[:, :, 0].T
    heading = _("Rules for {name} that fire, or still could: {firing} of {total}", **_counts(stage, high))
    columns = {
        _("strength"): lambda place: write_span(precise_degree(low[place]), precise_degree(high[place]))
    }
    return strength_table(heading, stage.output.rules, high, columns)


def _counts(stage: Inference, strengths: Floats) -> dict[str, str]:
    firing = np.count_nonzero(strengths)
    return {"name": stage.variable.name, "firing": f"{firing:,}", "total": f"{len(strengths):,}"}


def working(stage: Inference, run: Run) -> list[str]:
    """How a number is defuzzified: in words, and as the quotient of two sums where it is one."""
    output, method = stage.output, stage.output.defuzzifier
    strengths, value = stage.strengths(run.table)[:, 0], run.values[stage.variable.name][0, 0]
    if not stage.variable.range or np.isnan(value):
        return []
    if isinstance(output, Area):
        sums, total = "Σ x·μ(x) / Σ μ(x)", output.aggregate(strengths).sum()
    elif isinstance(output, Mamdani):
        sums, total = _("Σ strength × centre / Σ strength"), output.joined(strengths).sum()
    else:
        sums, total = _("Σ strength × result / Σ strength"), strengths.sum()
    if method not in ("centroid", "centres", "wtaver"):
        return [_(METHODS[method])]
    return [_(METHODS[method]), f"{sums} = {figure(value * total)} / {figure(total)}"]


def _result(stage: Inference, run: Run, finding: Finding) -> Section:
    name, value, output, variable = finding.name, finding.value, stage.output, stage.variable
    heading = _("{name} is open: {note}", name=name, note=finding.note)
    if finding.degrees:
        if value:
            heading = _("{name} is {value}, which has the largest degree", name=name, value=value)
        ranked = sorted(finding.degrees.items(), key=lambda pair: -pair[1])
        rows = [(option, precise_degree(degree)) for option, degree in ranked]
        return Section.table(heading + _range(finding), (_("option"), _("degree")), rows)
    if not isinstance(value, float):
        return Section(heading)
    if variable.range:
        heading = _("{name} is {value}", name=name, value=figure(value))
    else:
        heading = _("{name} holds to degree {degree}", name=name, degree=precise_degree(value))
    if not isinstance(output, Mamdani) or variable.range:
        heading = _("{result}: {method}", result=heading, method=_(METHODS[output.defuzzifier]))
    elif len(output.consequents) > 1:
        heading = _("{result}: the strength for it, as a share of that for and against", result=heading)
    heading += _range(finding)
    sums = () if finding.needs else tuple(working(stage, run)[1:])
    if not isinstance(output, Mamdani) or (len(output.consequents) == 1 and not variable.range):
        return Section(heading, lines=sums)
    columns = (_("conclusion"), _("strength"), _("centre"))[: 3 if variable.range else 2]
    return Section(heading, columns, tuple(row[: len(columns)] for row in _sets(stage, output, run)), sums)


def _sets(stage: Inference, output: Mamdani, run: Run) -> Iterator[tuple[str, ...]]:
    """Yield each consequent that has any strength, with that strength and its set's centre."""
    levels = output.joined(stage.strengths(run.table)).ravel()
    for consequent, level in zip(output.consequents, levels, strict=True):
        if level > 0:
            fuzzy_set = None if consequent.negated else output.sets.get(consequent.value or "")
            middle = figure(centre(fuzzy_set, *stage.variable.limits)) if fuzzy_set else ""
            yield localised(write_consequent(consequent)), precise_degree(level), middle


def _range(finding: Finding) -> str:
    """A sentence on how far unknown inputs could move the finding, if they could."""
    if not finding.range:
        return ""
    low, high = map(figure, finding.range)
    return ". " + ngettext(
        "With {count} input unknown, that could be {low} to {high}",
        "With {count} inputs unknown, that could be {low} to {high}",
        len(finding.needs),
        low=low,
        high=high,
    )


def rules_for(kb: KnowledgeBase, targets: Sequence[Target]) -> list[Rule]:
    """The rules that conclude any of the targets; with no target, every rule."""
    rules = kb.every(Rule)
    return [r for r in rules if not targets or any(_concludes(c, t) for c in r.consequents for t in targets)]


def _concludes(consequent: Consequent, target: Target) -> bool:
    name, value = target
    return consequent.name == name and value in (None, consequent.value or not consequent.negated)


def with_usage(kb: KnowledgeBase, rules: list[Rule], cases: Cases) -> list[Rule]:
    """The rules sorted by mean strength over the cases, each with that figure as its comment."""
    system = System(kb)
    nodes = [system.circuit.node(rule.premise) for rule in rules]
    certainties = np.array([float(rule.strength) for rule in rules])[:, None]
    totals, counts = np.zeros(len(rules)), np.zeros(len(rules), int)
    for __, run in system.runs(as_columns(kb, cases), len(cases)):
        strengths = run.table[nodes, 0] * certainties
        totals += strengths.sum(axis=1) / max(len(cases), 1)
        counts += np.count_nonzero(strengths, axis=1)
    comment = "# mean strength {:.2g}; fires for {:,} of {:,}".format
    order = np.argsort(-totals, kind="stable")
    return [replace(rules[p], comment=comment(totals[p], counts[p], len(cases))) for p in order]
