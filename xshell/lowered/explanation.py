"""How a finding came about, in the author's terms: points, formulas with their numbers, and written rules."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import chain

from xshell.explanation import (
    MAX_CONDITIONS,
    MAX_CONTRIBUTORS,
    Account,
    as_conditions,
    computed_from,
    explained,
    heading,
    mostly,
    names_in_rule,
    rule_table,
)
from xshell.findings import Finding, Section, Status, answer_word, verdict, write_value
from xshell.graded.engine import GradedEngine
from xshell.i18n import N_, _, ngettext
from xshell.knowledge.answers import is_graded
from xshell.knowledge.formulas import names_in, write_formula
from xshell.knowledge.french import localised
from xshell.knowledge.spelling import spelled
from xshell.knowledge.statements import Consequent, Points, Rule, RuleChain, all_of
from xshell.knowledge.writing import write_premise, write_statement
from xshell.lowered.truths import Truth, Truths
from xshell.neural import explanation as neural
from xshell.neural.known_unknown import Inference
from xshell.text import figure, in_points, numeral

MAX_LINES = 30  # of a score, up to which those that gave no points are listed too
MAX_SEARCHED = 12  # answers to a learned score, up to which a short rule is looked for


class Explainer(Truths):
    """The rule, the one-line reason and the full explanation of findings, for one set of answers."""

    def rule(self, finding: Finding) -> str | None:
        name, inner = finding.name, self.engine.inner
        if finding.value is None or self.kb.variables[name].range:
            return None
        if self.engine.is_direct([name]):
            return inner.rule(self.answers, finding)
        core = inner.assess(self.translation.answers, [name]).findings[name]
        if (core.status, core.value) == (finding.status, finding.value):
            return inner.rule(self.translation.answers, core)
        if not self.engine.crisp:
            return next((f"REQUIRE {write_statement(rule)}" for rule in self._fired_requirements(name)), None)
        return write_statement(self._rule_of_answers(finding)) if finding.status is Status.PROVED else None

    def _rule_of_answers(self, finding: Finding) -> Rule:
        """The rule that repeats the answers, for a proof that was found by trying the unknown inputs."""
        used = ((self.kb.inputs[name], self.answers[name]) for name in self._used(finding.name))
        parts = (part for ask, answer in used for part in as_conditions(ask, answer))
        option = finding.value if isinstance(finding.value, str) else None
        return Rule(all_of(*parts), (Consequent(finding.name, option, finding.value is False),))

    def _used(self, name: str) -> list[str]:
        upstream = self.engine.upstream(name)
        return [ask for ask, answer in self.answers.items() if ask in upstream and answer is not None]

    def because(self, finding: Finding) -> str:
        """The finding's rule or, for a learned score with a long rule, the answers that count most."""
        kb, name = self.kb, finding.name
        if finding.value is not None and name in kb.lets:
            return write_statement(kb.lets[name])
        if name in kb.neurons and self.engine.is_direct([name]):
            return self.engine.inner.because(self.answers, finding)
        used = self._used(name)
        is_learned = name in kb.scores and name in kb.learned and name not in kb.chains and not finding.needs
        is_skipped = is_learned and len(used) > MAX_SEARCHED
        rule = None if is_skipped else self.rule(finding)
        is_long = is_skipped or (is_learned and rule and len(names_in_rule(rule) or ()) > MAX_CONDITIONS)
        if is_long and finding.value is not None and (main := self.main_contributions(finding)):
            return mostly(f"{self._answered(names)} ({in_points(points)})" for names, points in main.items())
        return localised(rule) if rule else finding.note or computed_from(used)

    def main_contributions(self, finding: Finding) -> dict[tuple[str, ...], Decimal]:
        """The names whose lines of a score most support a finding, with the points that they gave it.

        A line counts for its points where it holds, and against them where it fails.
        """
        variable = self.kb.variables[finding.name]
        signs: dict[str | None, int] = {None: -1 if not variable.range and not verdict(finding.value) else 1}
        if variable.options:
            signs = dict(zip(self._leader_and_rival(finding), (1, -1), strict=False))
        support = defaultdict[tuple[str, ...], Decimal](Decimal)
        for option, sign in signs.items():
            for names, lines in self.points(finding.name, option).items():
                for line, holds in lines if names else ():
                    support[names] += 0 if holds is None else sign * (line.points if holds else -line.points)
        own = self.points(finding.name, next(iter(signs)))
        best = sorted((names for names in support if support[names] > 0), key=lambda names: -support[names])
        return {names: _total(own.get(names, [])) for names in best[:MAX_CONTRIBUTORS]}

    def _leader_and_rival(self, finding: Finding) -> list[str]:
        """The option that a choice's scores give or that leads so far, and its closest rival if any."""

        def rank(option: str) -> tuple[bool, Decimal]:
            lines = chain(*self.points(finding.name, option).values())
            expected = (line.points / (1 if holds else 2) for line, holds in lines if holds is not False)
            return option == finding.value, sum(expected, Decimal(0))

        return sorted(self.kb.variables[finding.name].options, key=rank, reverse=True)[:2]

    def _answered(self, names: tuple[str, ...]) -> str:
        """Names with their answers or values, as in `breaths 26`."""
        return ", ".join(f"{spelled(name)} {self._value(name)}" for name in names)

    def _value(self, name: str) -> str:
        if name not in self.kb.inputs:
            return "?" if (value := self.finding(name).value) is None else write_value(value)
        if self.applies(name) is False:
            return "–"
        return "?" if (answer := self.answers.get(name)) is None else answer_word(answer)

    def explain(self, finding: Finding) -> list[Section]:
        def account_for(name: str) -> Account:
            own = finding if name == finding.name else self.finding(name)
            rule = self.engine.rule(self.answers, own) if self.engine.crisp else None
            return self._account(own).with_rule(rule)

        return explained(self.kb, finding.name, account_for)

    def _account(self, finding: Finding) -> Account:
        kb, name = self.kb, finding.name
        if name in kb.lets:
            return self._formula(finding)
        chains = kb.chains.get(name, [])
        required: list[Rule | RuleChain] = [own for own in chains if own.is_required]
        if self.engine.crisp and name not in kb.neurons and name not in kb.scores:
            others = (own for own in chains if not own.is_required)
            return self._rules(finding, [*required, *kb.rules.get(name, []), *others])
        own = self._scores if name in kb.scores else self._core_account
        if not required:
            return own(finding)
        rules, read = self._rules(finding, required)
        fired = (c for rule in self._fired_requirements(name) for c in rule.consequents)
        if any(c.name == name and not (c.value and c.negated) for c in fired):
            return Account(rules, read)
        sections, names = own(finding)
        sections[0] = replace(sections[0], heading=_("Where no required rule decides:"))
        return Account(rules + sections, read + names)

    def _fired_requirements(self, name: str) -> list[Rule]:
        required = (own for own in self.kb.chains.get(name, []) if own.is_required)
        return [rule for own in required for rule, fires in self._branches(own) if fires]

    def _title(self, finding: Finding) -> str:
        variable = self.kb.variables[finding.name]
        if variable.range and finding.value is not None and not finding.needs:
            value = f"{write_value(finding.value)} {variable.unit}".strip()
            return _("{name} is {value}", name=finding.name, value=value)
        return heading(replace(finding, balances=()) if variable.range else finding)

    def _formula(self, finding: Finding) -> Account:
        let = self.kb.lets[finding.name]

        def number(name: str) -> str:
            known = self.translation.numbers[name]
            if known.needs or not known.interval:
                return spelled(name)
            value = figure(float(known.interval.low), 8)
            return f"({value})" if value[0] == "-" else value

        steps = [write_formula(let.formula), write_formula(let.formula, number)]
        if finding.value is not None:
            steps.append(write_value(finding.value))
        elif finding.range:
            low, high = map(figure, finding.range)
            steps.append(_("from {low} to {high}", low=low, high=high))
        line = " = ".join([spelled(let.name), *dict.fromkeys(steps)])
        return Account([Section(self._title(finding), lines=(line,))], list(names_in(let.formula)))

    def _scores(self, finding: Finding) -> Account:
        name, title = finding.name, self._title(finding)
        if not self.kb.variables[name].options:
            return Account([self._score(name, None, title)], [*chain(*self.points(name, None))])
        options = self._leader_and_rival(finding)
        titles = N_("The points for {option}"), N_("The points for {option}, its closest rival")
        tables = (self._score(name, o, _(own, option=o)) for o, own in zip(options, titles, strict=False))
        return Account([Section(title), *tables], [n for o in options for n in chain(*self.points(name, o))])

    def _score(self, name: str, option: str | None, title: str) -> Section:
        """A row for the lines that read the same names, as a printed chart has; then the total."""
        groups, rows = self.points(name, option), []
        for names, lines in groups.items():
            given, met = self._answered(names) or _("always"), [line for line, holds in lines if holds]
            if waiting := {line.points for line, holds in lines if holds is None}:
                rows.append((given, self._undecided_points(_total(lines), waiting, names), ""))
            elif met or len(groups) <= MAX_LINES:
                reasons = _("; ").join(localised(write_premise(line.premise)) for line in met if line.premise)
                rows.append((given, in_points(_total(lines)), reasons))
        if hidden := len(groups) - len(rows):
            rows.append((ngettext("{count} other", "{count} others", hidden), in_points(Decimal(0)), ""))
        lines = [*chain(*groups.values())]
        is_open = any(holds is None for _line, holds in lines)
        reach = self._final_range(name) if is_open and not option else ""
        rows.append((_("total so far") if is_open else _("total"), in_points(_total(lines)), reach))
        return Section(title, (_("answer"), _("points"), _("because")), tuple(rows))

    def _undecided_points(self, points: Decimal, waiting: set[Decimal], names: tuple[str, ...]) -> str:
        offers, inputs = " / ".join(map(numeral, sorted(waiting))), self.kb.inputs
        if any(name in inputs and is_graded(inputs[name], self.answers.get(name)) for name in names):
            offers = _("part of {points}", points=offers)
        else:
            offers = _("may add {points}", points=offers)
        return f"{in_points(points)}, {offers}" if points else offers

    def _final_range(self, name: str) -> str:
        if not (balances := self.finding(name).balances):
            return ""
        _option, known, unknown = balances[0]
        low, high = (figure(round(end, 9)) for end in (known - unknown, known + unknown))
        return _("it will end between {low} and {high}", low=low, high=high)

    def _core_account(self, finding: Finding) -> Account:
        """The inner engine's account of neurons or of a fuzzy system, under the written name."""
        kb, name, answers = self.kb, finding.name, self.translation.answers
        inner, crisp, policy = self.engine.inner, self.engine.crisp, kb.lowered.policies.get(name)
        base = policy.bases[frozenset()] if policy else name
        if not crisp:
            sections = inner.explain(answers, inner.assess(answers, [base]).findings[base])
            return Account(sections, [let for let in kb.lets if let in self.engine.upstream(name)])
        if isinstance(inner, GradedEngine) and inner.grades(answers, base):
            first, *rest = inner.account(answers, base, name)
        else:
            inference = Inference(crisp.network(base), answers, crisp.network)
            first, *rest = neural.account(inference, crisp.findings(inference)[base]).sections
        return Account([replace(first, heading=heading(finding)), *rest], kb.sources[name])

    def _branches(self, statement: Rule | RuleChain) -> Iterator[tuple[Rule, Truth]]:
        """Each branch with whether it fires, down to the first whose premise holds."""
        is_reached = True
        for rule in statement.branches:
            holds = self.holds(rule.premise)
            yield rule, None if holds and not is_reached else holds
            if holds:
                return
            is_reached &= holds is False

    def _rules(self, finding: Finding, statements: list[Rule | RuleChain]) -> Account:
        rows = []
        for statement in statements:
            keyword = "REQUIRE " if isinstance(statement, RuleChain) and statement.is_required else ""
            rows += [(*pair, "ELSE " if n else keyword) for n, pair in enumerate(self._branches(statement))]
        return rule_table(self.kb, replace(finding, balances=()), rows)


def _total(lines: list[tuple[Points, Truth]]) -> Decimal:
    return sum((line.points for line, holds in lines if holds), Decimal(0))
