"""How graded answers gave a neural conclusion its degree."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import accumulate
from operator import add

import numpy as np

from xshell.explanation import MAX_ROWS, Account, explained, strength_table
from xshell.findings import Finding, Section, Status, answer_word
from xshell.graded.degrees import GradedInference
from xshell.i18n import N_, _
from xshell.knowledge.french import localised
from xshell.knowledge.statements import Condition, Kind, Neuron, Term
from xshell.knowledge.writing import subject, write_premise
from xshell.text import figure, numeral, precise_degree, write_span


def sections(inference: GradedInference, finding: Finding) -> list[Section]:
    def account_for(name: str) -> Account:
        own = account(inference, name, finding if name == finding.name else Finding(name, Status.GRADED))
        return Account([*own], [s for s in inference.kb.sources[name] if s not in inference.network.smooth])

    found = explained(inference.kb, finding.name, account_for)
    if finding.value is None:  # the tables give expected degrees, which are no verdict
        found.insert(0, Section(_("{name} is open: {note}", name=finding.name, note=finding.note)))
    return found


def account(inference: GradedInference, name: str, finding: Finding) -> Iterator[Section]:
    """The tables for one name. The finding's name, degrees and range are shown, where it has them."""
    kb, variable, rival = inference.kb, inference.kb.variables[name], None
    if variable.range:
        heading = _("{name} is {value}", name=finding.name, value=figure(inference.numbers[name][1]))
    elif variable.options:
        own = finding.degrees or dict(
            zip(variable.options, (d[1] for d in inference.truths[name]), strict=True)
        )
        ranked = sorted(own, key=lambda option: -own[option])
        rows = [(o, precise_degree(own[o])) for o in ranked[:MAX_ROWS] if own[o] or o in ranked[:2]]
        title = _("How far each option of {name} leads the others", name=finding.name)
        yield Section(title, (_("option"), _("degree")), tuple(rows))
        option, rival, *__ = [*ranked, None]
        leader = localised(subject(finding.name, option))
        heading = _("{name} to degree {degree}", name=leader, degree=rows[0][1])
    else:
        level = finding.value if isinstance(finding.value, float) else inference.truths[name][0][1]
        heading = _(
            "{name} holds to degree {degree}", name=subject(finding.name), degree=precise_degree(level)
        )
    if finding.range:
        low, high = map(figure, finding.range)
        heading = _("{heading} (it could be {low} to {high})", heading=heading, low=low, high=high)
    if name not in kb.neurons:
        yield _rules(inference, name, heading)
    elif not variable.range and not inference.network.smooth.isdisjoint(kb.sources[name]):
        yield _certainties(inference, name, heading)
    elif rival:
        heading = _("{heading}, against {rival}", heading=heading, rival=rival)
        yield _weights(inference, _lead(kb.neurons[name], option, rival), heading)
    else:
        yield _weights(inference, kb.neurons[name][0], heading)


def _rules(inference: GradedInference, name: str, heading: str) -> Section:
    rules = inference.kb.rules.get(name, [])
    levels = np.array([inference.holds(rule.premise)[1] for rule in rules])
    title = _(
        N_("{heading}, by its rules") if levels.any() else N_("{heading}: no rule fires"), heading=heading
    )
    return strength_table(title, rules, levels, {_("fires"): lambda place: precise_degree(levels[place])})


def _lead(neurons: list[Neuron], option: str | None, rival: str) -> Neuron:
    """One option's weights less its rival's."""
    weights: dict[Condition | None, Decimal] = defaultdict(Decimal)
    for neuron in neurons:
        for term in neuron.terms:
            weights[term.condition] += term.weight * ((neuron.option == option) - (neuron.option == rival))
    return replace(neurons[0], terms=tuple(Term(weight, condition) for condition, weight in weights.items()))


def _certainties(inference: GradedInference, name: str, heading: str) -> Section:
    """The answers by how sure they are, for tanh or sigmoid units, whose single weights explain nothing."""
    answers, used = inference.answers, inference.known & inference.network.upstream(name)
    levels = {other: (1 + abs(inference.grades.get(other, 1))) / 2 for other in answers if other in used}
    ranked = sorted(levels, key=lambda other: -levels[other])
    rows = tuple((other, answer_word(answers[other]), precise_degree(levels[other])) for other in ranked)
    heading += ". " + _("A verdict is as sure as the least sure answer that its proof needs")
    return Section(heading, (_("input"), _("answer"), _("how sure")), rows)


def _weights(inference: GradedInference, neuron: Neuron, heading: str) -> Section:
    """A neuron's conditions, negated where the weight is negative, by falling degree."""
    kb = inference.kb
    helpful = [
        (replace(t.condition, negated=t.condition.negated ^ (t.weight < 0)), abs(t.weight))
        for t in neuron.terms
        if t.condition and t.weight
    ]
    helpful.sort(key=lambda pair: (-_level(inference, pair[0]), -pair[1]))
    rows = [(localised(write_premise(c)), numeral(weight), _shown(inference, c)) for c, weight in helpful]
    columns, names = (_("what helps"), _("weight"), _("degree")), {c.name for c, __ in helpful}
    is_plain = len(names) == len(helpful) and names.isdisjoint(inference.guards)
    kinds = {(kb.variables[name].kind, kb.activation(name)) for name in [neuron.name, *names]}
    if not is_plain or kinds != {(Kind.YESNO, "step")}:
        return Section(heading, columns, tuple(rows))
    bias = sum((term.weight for term in neuron.terms if not term.condition), Decimal(0))
    totals = list(accumulate(weight for __, weight in helpful))
    balances = ((numeral(bias + total), numeral(totals[-1] - total)) for total in totals)
    heading += ". " + _("Taking the surest first, that is the degree at which KNOWN passes UNKNOWN")
    return Section(heading, (*columns, _("KNOWN"), _("UNKNOWN")), tuple(map(add, rows, balances)))


def _level(inference: GradedInference, condition: Condition) -> float:
    """A condition's degree for sorting; one half if it is unknown."""
    if inference.kb.is_bare(condition):
        return 1
    low, value, high = inference.holds(condition)
    return value if low == high else min(max(0.5, low), high)


def _shown(inference: GradedInference, condition: Condition) -> str:
    name = condition.name
    if inference.kb.is_bare(condition):
        number = inference.numbers[name][1] if name in inference.numbers else inference.answers.get(name)
        if isinstance(number, float):
            return _("{name} is {value}", name=name, value=figure(number, 3))
        return _("unknown")
    low, __, high = inference.holds(condition)
    return _("unknown") if high - low == 1 else write_span(precise_degree(low), precise_degree(high))
