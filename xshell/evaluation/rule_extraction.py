"""The minimal rules of a neural knowledge base, as a rule base of their own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xshell.cases.columns import Cases, Column, encode
from xshell.engines import verdict_engine
from xshell.errors import XshellError
from xshell.evaluation.decide import decide
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.formulas import names_in
from xshell.knowledge.reading import assemble
from xshell.knowledge.spelling import fold, unquoted
from xshell.knowledge.statements import (
    AT_LEAST,
    OPPOSITES,
    UNSURE,
    Ask,
    Conclude,
    Condition,
    Goal,
    Junction,
    Let,
    Neuron,
    Note,
    Premise,
    Remark,
    Rule,
    RuleChain,
    Score,
    Setting,
    Statement,
    all_of,
    conditions,
    names_read,
    needs_lowering,
    premises_of,
)
from xshell.knowledge.writing import write_statement
from xshell.lowered.engine import LoweredEngine
from xshell.neural.minimal_rules import covered, covering_rules, minimal_rules
from xshell.neural.network import Network
from xshell.neural.proof import Claim
from xshell.neural.reasons import BRIEF, Generaliser
from xshell.progress import Progress, Watcher, unwatched
from xshell.readable import readable
from xshell.text import counted, percent

LIMIT = 200  # rules for each value of a conclusion
MAX_THRESHOLDS = 40  # values of a bare number at which a rule may bound it
MIN_AGREEMENT = 0.9  # below which the rules come with a warning

Wanted = tuple[str, bool | str | None]  # a conclusion, and the value meant, if any


@dataclass(frozen=True)
class Extraction:
    """The rules for one conclusion. Found over cases, each has its coverage and precision as a comment."""

    name: str
    rules: Sequence[Rule | RuleChain]
    default: str | None
    is_complete: bool  # whether the conclusion is FALSE, or its default, wherever no rule fires
    is_cut: bool = False  # whether it has more minimal rules than these

    @property
    def statements(self) -> list[Statement]:
        return [*self.rules, *([Note("otherwise", self.name, self.default)] if self.default else [])]


@readable
@dataclass(frozen=True)
class RuleSet:
    """All that `rules` finds."""

    source: KnowledgeBase
    extractions: list[Extraction]
    cases: Cases | None = None
    has_goals: bool = False  # whether only some conclusions or values were asked for

    @property
    def statements(self) -> list[Statement]:
        return [statement for extraction in self.extractions for statement in extraction.statements]

    @cached_property
    def kb(self) -> KnowledgeBase:
        """The rules as a knowledge base. A fuzzy system stays whole, since its rules need their sets."""
        return rule_base(self.source, self.extractions) if self.source.model == "neural" else self.source

    @cached_property
    def agreement(self) -> float | None:
        """The share of the cases on which the rules and the network agree."""
        if self.cases is None or self.source.model != "neural":
            return None
        return agreement(self.source, self.kb, self.cases, [e.name for e in self.extractions])

    @property
    def summary(self) -> str:
        """The agreement, as a comment to follow the rules."""
        if self.cases is None or self.agreement is None:
            return ""
        rules = counted(sum(len(extraction.rules) for extraction in self.extractions), "rule")
        words = {"rules": rules, "share": percent(self.agreement), "cases": counted(len(self.cases), "case")}
        return "# " + _("{rules}; they agree with the network on {share} of {cases}.", **words)

    @property
    def notices(self) -> list[str]:
        if self.source.model != "neural":
            return [] if self.statements else [_("It has no such rules.")]
        notices = [notice for extraction in self.extractions if (notice := self._notice(extraction))]
        if not self.has_goals and self.agreement is not None and self.agreement < MIN_AGREEMENT:
            notice = _(
                "These rules are no substitute for the network. Where many inputs are weighed together, a "
                "rule that can be proved holds for few cases. `learn --brevity 10` keeps fewer inputs."
            )
            notices.append(notice)
        return notices

    def _notice(self, extraction: Extraction) -> str:
        name = extraction.name
        if extraction.is_cut:
            return _(
                "The list for {name} is cut: these are the shortest found. Try --cases or --limit.", name=name
            )
        if extraction.rules:
            return ""
        if self.cases is None:
            return _("No rule proves {name}.", name=name)
        return _("No rule proves {name} for these cases.", name=name)


def extract_rules(
    kb: KnowledgeBase,
    goals: Sequence[Wanted] = (),
    cases: Cases | None = None,
    limit: int = LIMIT,
    watch: Watcher = unwatched,
) -> RuleSet:
    """The minimal rules for some goals, by default for every conclusion; given cases, a few that cover them.

    A fuzzy system gives its own rules, and given cases puts the strongest first.
    """
    if limit < 1:
        raise XshellError(f"The limit must be at least 1, not {limit}.")
    if kb.model != "neural":
        from xshell.fuzzy.explanation import rules_for, with_usage

        if cases is not None and kb.needs_lowering:
            line = next(s for s in kb.statements if needs_lowering(s))
            raise XshellError(
                f"--cases does not rank the rules of a fuzzy system that has `{write_statement(line)}`. "
                "`test --coverage` lists those that never fire."
            )
        rules = rules_for(kb, goals)
        rules = rules if cases is None else with_usage(kb, rules, cases)
        chains = [c for c in kb.every(RuleChain) if not goals or dict(goals).keys() & concluded(c)]
        return RuleSet(kb, [Extraction("", [*rules, *chains], None, is_complete=True)], cases, bool(goals))
    if not kb.conclusions and not goals:
        raise XshellError("The knowledge base concludes nothing. Declare a conclusion with `conclude`.")
    names = [name for name, conclusion in kb.conclusions.items() if not conclusion.range] or [*kb.conclusions]
    wanted = dict.fromkeys(goals or [(name, None) for name in names])
    return RuleSet(kb, [extract(kb, *goal, cases, limit, watch) for goal in wanted], cases, bool(goals))


def extract(
    kb: KnowledgeBase,
    name: str,
    value: bool | str | None = None,
    cases: Cases | None = None,
    limit: int = LIMIT,
    watch: Watcher = unwatched,
) -> Extraction:
    """The rules for one value of a conclusion, by default for TRUE or for each option."""
    variable = kb.variables[name]
    if variable.range:
        message = _(
            "{name} is a number, and rules conclude yes, no or an option. `show` has its weights.", name=name
        )
        raise XshellError(message)
    columns = () if cases is None else _core_columns(kb, name, cases)
    network = Network(kb.core, [name], _thresholds(columns))
    values: Sequence[bool | str] = [value] if value is not None else variable.options or [True]
    if cases is not None:
        return _covering(kb, network, values, cases, columns, limit, watch)
    default = _sole_alternative(kb.core, name)
    default = None if value == default else default
    rules: list[Rule] = []
    is_cut = False
    share = max(limit // len(values), min(limit, 10))  # for each option, once the list cannot be complete
    is_complete = not any(kb.note("incomplete", other) for other in kb.upstream([name]))
    is_complete &= value is None or value is True or default is not None
    for claim in _claims(network, name, [value for value in values if value != default], watch):
        generaliser = Generaliser.of(claim)
        found = minimal_rules(generaliser, share if is_cut else limit)
        is_cut |= not found.is_complete
        kept = found.conjunctions if found.is_complete else found.conjunctions[:share]
        rules += sorted((_as_written(kb, generaliser.rule(conjunction)) for conjunction in kept), key=_length)
    return Extraction(name, rules, default, is_complete and not is_cut, is_cut)


def _claims(network: Network, name: str, values: Sequence[bool | str], watch: Watcher) -> Iterator[Claim]:
    for done, value in enumerate(values):
        watch(Progress(_("rules for {name}", name=name), done, len(values)))
        yield Claim(network, name, value)


def _core_columns(kb: KnowledgeBase, name: str, cases: Cases) -> Sequence[Column]:
    """The cases' answers to the core's inputs: with each option of an `any of`, and each formula's value."""
    lowered = kb.lowered
    columns = [column for column in cases.inputs if column.name in kb.core.inputs]
    made = [kb.core.inputs[input] for input in [*lowered.members, *lowered.computed]]
    if made and isinstance(engine := verdict_engine(kb), LoweredEngine):
        rows = [engine.translator.translate(cases.answers(row), [name]).answers for row in range(len(cases))]
        columns += [Column(ask, np.array([encode(ask, row.get(ask.name)) for row in rows])) for ask in made]
    return columns


def _as_written(kb: KnowledgeBase, rule: Rule) -> Rule:
    """A rule on the core's inputs, with the conditions that those stand for."""

    def written(condition: Condition) -> Condition:
        if member := kb.lowered.members.get(condition.name):
            return replace(condition, name=member[0], values=member[1:], is_membership=True)
        if (computed := kb.lowered.computed.get(condition.name)) and computed.comparison:
            pair = list(names_in(computed.formula))
            comparison = OPPOSITES[computed.comparison] if condition.negated else computed.comparison
            return Condition(pair[0], comparison=comparison, other=pair[-1])
        return condition

    return replace(rule, premise=all_of(*map(written, conditions(rule.premise))))


def _thresholds(columns: Sequence[Column]) -> dict[str, list[float]]:
    """Where a rule may bound a number that is read bare: at its values or, if they are many, at quantiles."""
    thresholds = {}
    for column in columns:
        values = column.values[~np.isnan(column.values)]
        if column.variable.range and len(values):
            if len(set(values)) > MAX_THRESHOLDS:
                values = np.quantile(values, np.linspace(0, 1, MAX_THRESHOLDS), method="nearest")
            thresholds[column.name] = np.unique(values).tolist()
    return thresholds


def _length(rule: Rule) -> int:
    return len(list(conditions(rule.premise)))


def _sole_alternative(kb: KnowledgeBase, name: str) -> str | None:
    """The default of a choice whose rules all conclude one other option, so that nothing can tie."""
    votes = kb.votes(name)
    is_sole = len({vote.option for vote in votes}) == 1 and all(vote.strength > 0 for vote in votes)
    return kb.default(name) if is_sole else None


def _covering(
    kb: KnowledgeBase,
    network: Network,
    values: Sequence[bool | str],
    cases: Cases,
    columns: Sequence[Column],
    limit: int,
    watch: Watcher,
) -> Extraction:
    """A few rules that cover the cases, each with its coverage and precision as a comment."""
    [name], space = network.goals, network.space
    picks = np.repeat(space.anys[:, None], len(cases), axis=1)
    for column in columns:
        if (place := space.place.get(column.name)) is not None:
            picks[place] = space.inputs[place].picks(column.values)
    picks = network.applicable(picks)
    found = np.array([d.findings[name].value for d in decide(kb, cases, goals=[name])], dtype=object)
    target = next((column for column in cases.targets if column.name == name), None)
    expected = np.array([*map(target.answer, target.values)] if target else [None] * len(cases), object)
    rules = []
    for claim in _claims(network, name, values, watch):
        value = claim.value
        generaliser = Generaliser.of(replace(claim, max_work=BRIEF) if space.bare else claim)
        for conjunction in covering_rules(generaliser, picks[:, found == value], limit):
            reached = covered(space, conjunction, picks)
            comment = "# " + _("covers {cases}", cases=counted(reached.sum(), "case"))
            if judged := [label == value for label in expected[reached] if label is not None]:
                comment += ", " + _("precision {share}", share=percent(sum(judged) / len(judged)))
            rules.append(replace(_as_written(kb, generaliser.rule(conjunction)), comment=comment))
    options = network.kb.variables[name].options
    rest = [option for option in options if option not in values] or options
    return Extraction(name, rules, max(rest, key=lambda o: (found == o).sum(), default=None), False)


def rule_base(kb: KnowledgeBase, extractions: Sequence[Extraction]) -> KnowledgeBase:
    """The questions and advice of `kb`, with these rules as its definitions. Required rules stay."""
    names = {extraction.name for extraction in extractions}
    rules = [rule for extraction in extractions for rule in extraction.rules]
    required = [chain for name in names for chain in kb.chains.get(name, []) if chain.is_required]
    parts = (part for chain in required if (part := _concluding(chain, names)))
    read = {name for rule in [*rules, *parts] for p in premises_of(rule) for name in names_read(p)}
    needed = kb.upstream(read | (_shown_in_advice(kb, names) - names))  # guards and formulas rest on more
    statements: list[Statement] = [*kb.every(Setting), Remark(), *_kept(kb, needed, names)]
    for extraction in extractions:
        name, options = extraction.name, kb.variables[extraction.name].options
        statements.append(Remark())
        if name not in kb.conclusions:
            statements.append(Conclude(name, options=options if options[1:] else ()))
        if name not in needed:  # else a guard reads it, so it keeps its own definition
            complete = Remark(comment=f"# The rules for {name} are complete.")
            statements += extraction.statements
            statements.append(complete if extraction.is_complete else Note("incomplete", name))
    for table in kb.frequencies.values():
        if table.name in names or not table.name:
            rows = tuple(row for row in table.rows if row.name in needed)
            statements += [Remark(), replace(table, rows=rows)]
    return assemble(statements)


def _shown_in_advice(kb: KnowledgeBase, names: set[str]) -> set[str]:
    advice = (n.words[0] for n in kb.every(Note) if n.keyword == "advice" and n.name in {*names, "", UNSURE})
    shown = {fold(unquoted(name)) for text in advice for name in re.findall(r"\{([^{}]+)\}", text)}
    return {name for name in kb.variables if fold(name) in shown}


def _concluding(chain: RuleChain, names: set[str]) -> RuleChain | None:
    """A chain's say on some names. A branch that has none becomes a condition of those below it."""
    branches: list[Rule] = []
    unmet: list[Premise] = []
    for rule in chain.branches:
        if kept := tuple(c for c in rule.consequents if c.name in names):
            branches.append(replace(rule, premise=all_of(rule.premise, *unmet), consequents=kept))
        else:  # unlike a plain NOT, this holds where a question does not apply
            unmet.append(Junction(AT_LEAST, (rule.premise,), negated=True, minimum=1))
    return replace(chain, branches=tuple(branches)) if branches else None


def _kept(kb: KnowledgeBase, needed: set[str], extracted: set[str]) -> Iterator[Statement]:
    declared = needed | extracted
    for statement in kb.statements:
        match statement:
            case Ask(name) | Neuron(name) | Score(name) | Let(name) if name in needed:
                yield statement
            case Note("otherwise" | "incomplete", name) if name in needed:
                yield statement
            case Conclude(name) | Note("help" | "advice" | "synonyms" | "cost" | "label", name) if (
                name in declared
            ):
                yield statement
            case Note("advice", name) if name not in kb.variables:  # for no conclusion, or when unsure
                yield statement
            case Goal(names) if goals := tuple(name for name in names if name in extracted):
                yield replace(statement, names=goals)
            case RuleChain(_, required) if part := _concluding(statement, declared if required else needed):
                yield part
            case Rule(_, consequents) if kept := tuple(c for c in consequents if c.name in needed):
                yield replace(statement, consequents=kept)


def agreement(kb: KnowledgeBase, rules: KnowledgeBase, cases: Cases, names: Sequence[str]) -> float:
    """The share of the cases on which both reach the same values."""
    pairs = zip(decide(kb, cases, goals=names), decide(rules, cases, goals=names), strict=True)
    return float(np.mean([all(a.findings[n].value == b.findings[n].value for n in names) for a, b in pairs]))
