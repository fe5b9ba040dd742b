"""How a finding came about: weight × answer for a neuron, and the rules that count for rules."""

from functools import lru_cache

import numpy as np

from xshell.explanation import (
    MAX_CONDITIONS,
    MAX_CONTRIBUTORS,
    MAX_ROWS,
    Account,
    computed_from,
    explained,
    heading,
    mostly,
    rule_table,
)
from xshell.findings import Finding, Section, Status, answer_word
from xshell.i18n import _
from xshell.knowledge.answers import Answers, Bound
from xshell.knowledge.french import localised
from xshell.knowledge.spelling import spelled
from xshell.knowledge.statements import Neuron, Rule, Term
from xshell.knowledge.writing import write_premise, write_statement
from xshell.neural.engine import NeuralEngine
from xshell.neural.known_unknown import Inference
from xshell.neural.proof import BATCH
from xshell.neural.reasons import AnyNetwork, Generaliser, OneLayer
from xshell.text import figure, numeral, signed, write_span


class Explainer:
    """The reason for a finding on one line, and its full explanation."""

    def __init__(self, engine: NeuralEngine) -> None:
        self.engine, self.kb = engine, engine.kb
        room = 64 + len(self.kb.conclusions)  # a report explains them all
        self._generaliser = lru_cache(room)(lambda *claim: Generaliser.of(engine.claim({}, *claim)))
        self._shared_rule = lru_cache(maxsize=4096)(_generalised)

    def _around(self, answers: Answers, name: str, value: bool | str) -> Generaliser:
        """A generaliser in which each bare number's answer has a cell of its own."""
        generaliser = self._generaliser(name, value)
        if not generaliser.space.bare:
            return generaliser
        if isinstance(generaliser, OneLayer):
            return generaliser.around(answers)
        return AnyNetwork(self.engine.claim(answers, name, value))

    def minimal_rule(self, answers: Answers, finding: Finding) -> Rule | None:
        if finding.status is not Status.PROVED or not isinstance(finding.value, bool | str):
            return None
        generaliser = self._around(answers, finding.name, finding.value)
        generalised = _generalised if generaliser.space.bare else self._shared_rule
        return generalised(generaliser, tuple(generaliser.conjunction(answers).items()), finding.assumes)

    def because(self, answers: Answers, finding: Finding) -> str:
        if names := self._main_contributors(answers, finding):
            return mostly(f"{spelled(name)} {answer_word(answers[name])}" for name in names)
        if rule := self.minimal_rule(answers, finding):
            return localised(write_statement(rule))
        read = self.engine.network(finding.name).space.names
        return finding.note or computed_from([name for name in read if answers.get(name) is not None])

    def _main_contributors(self, answers: Answers, finding: Finding) -> list[str]:
        """For a learned sum of many bare numbers, whose rule repeats them all: those that count most."""
        name, value = finding.name, finding.value
        if name not in self.kb.learned or finding.status is not Status.PROVED:
            return []
        space = self.engine.network(name).space
        count = sum(answers.get(space.names[place]) is not None for place in space.bare)
        if count <= MAX_CONDITIONS or not isinstance(value, bool | str):
            return []
        generaliser = self._generaliser(name, value)
        if isinstance(generaliser, AnyNetwork) and not any(isinstance(a, Bound) for a in answers.values()):
            generaliser = generaliser.at(answers)  # far cheaper than compiling a network around them
        else:
            generaliser = self._around(answers, name, value)
        places = generaliser.ranked(generaliser.conjunction(answers))[:MAX_CONTRIBUTORS]
        return [space.names[place] for place in places]

    def explain(self, answers: Answers, finding: Finding) -> list[Section]:
        def account_for(name: str) -> Account:
            inference = Inference(self.engine.network(name), answers, self.engine.network)
            own = finding if name == finding.name else self.engine.findings(inference)[name]
            return account(inference, own).with_rule(self.engine.rule(answers, own))

        return explained(self.kb, finding.name, account_for)


def _generalised(
    generaliser: Generaliser, used: tuple[tuple[int, int], ...], assumes: tuple[str, ...]
) -> Rule:
    return generaliser.rule(generaliser.generalised(dict(used)), assumes)


def account(inference: Inference, finding: Finding) -> Account:
    if finding.name not in inference.kb.neurons:
        return _rules(inference, finding)
    neurons = {neuron.option: neuron for neuron in inference.kb.neurons[finding.name]}
    lead = inference.leads.get(finding.name)
    if lead is None:
        return _neuron(inference, neurons[None], heading(finding), -1 if finding.value is False else 1)
    titles = {lead.option: _("The sum for {option}", option=lead.option)}
    if lead.rivals:
        rival = lead.rivals[lead.bounds[0].argmin()]
        titles[rival] = _("The sum for {option}, its closest rival", option=rival)
    sections, names = [Section(heading(finding))], list[str]()
    for option, title in titles.items():
        if option in neurons:
            own, mentioned = _neuron(inference, neurons[option], title, 1)
            sections, names = sections + own, names + mentioned
        else:
            sections.append(Section(_("{title}: 0, as it has no neuron", title=title)))
    return Account(sections, names)


def _neuron(inference: Inference, neuron: Neuron, title: str, sign: int) -> Account:
    network = inference.network
    values = [network.compiled.value_of(term.condition) for term in neuron.terms]
    batches = (values[start : start + BATCH] for start in range(0, len(values) or 1, BATCH))
    bounds = [network.block(batch).bounds(inference.z) for batch in batches]
    lows, highs = np.hstack(bounds)[:, :, 0].round(9).tolist()
    known = [(term, low) for term, low, high in zip(neuron.terms, lows, highs, strict=True) if low == high]
    known.sort(key=lambda pair: -sign * float(pair[0].weight) * pair[1])
    unknown = [row for row in zip(neuron.terms, lows, highs, strict=True) if row[1] != row[2]]
    unknown.sort(key=lambda row: -abs(float(row[0].weight)) * (row[2] - row[1]))
    rows = [_row(term, value, value) for term, value in known] + [_row(*row) for row in unknown[:MAX_ROWS]]
    if len(unknown) > MAX_ROWS:
        rows.append((_("{number} more that are unknown", number=len(unknown) - MAX_ROWS), "", "", ""))
    table = Section(title, (_("condition"), _("weight"), _("× answer"), _("= contribution")), tuple(rows))
    terms = [term for term, *__ in [*known, *unknown[:MAX_ROWS]]]
    return Account([table], [term.condition.name for term in terms if term.condition])


def _row(term: Term, low: float, high: float) -> tuple[str, ...]:
    condition = localised(write_premise(term.condition)) if term.condition else _("bias")
    least, most = sorted([float(term.weight) * low, float(term.weight) * high])
    if low == high:
        return condition, numeral(term.weight), signed(low, 4), signed(least, 4)
    answer = "?" if (low, high) == (-1, 1) else write_span(figure(low, 3), figure(high, 3))
    contribution = f"±{figure(most)}" if least == -most else write_span(figure(least, 3), figure(most, 3))
    return condition, numeral(term.weight), answer, contribution


def _rules(inference: Inference, finding: Finding) -> Account:
    """The rules that fire; with none, those that still could; with none, those that do not."""
    firings = sorted(inference.firings(finding.name), key=lambda pair: -pair[1])
    highest = firings[0][1] if firings else 0
    lowest = highest if finding.status is Status.PROVED else min(highest, 1)
    shown = [(firing.rule, (False, None, True)[state], "") for firing, state in firings if state >= lowest]
    return rule_table(inference.kb, finding, shown)
