"""A knowledge base as a directed graph, from the questions to the conclusions. Charts and DOT draw it."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import Literal, NamedTuple

from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.formulas import names_in
from xshell.knowledge.statements import (
    Condition,
    Consequent,
    Neuron,
    Points,
    Premise,
    Rule,
    RuleChain,
    Score,
    Term,
    names_read,
    rows_of,
    unnegated,
)


class Name(NamedTuple):
    """A variable, or one of the options or fuzzy sets that may be concluded for it."""

    name: str
    option: str | None = None


# A premise is never negated here: its NOT is on the links that leave it. A rule is its number in `show`,
# and `ELSE IF` branches come after the last. A consequent is a node only if it has a Sugeno formula.
Node = Name | Premise | int | Consequent
ByOption = dict[str | None, float]


class Link(NamedTuple):
    source: Node
    target: Node
    kind: Literal["wire", "guard", "weight", "points", "vote", "required", "else"] = "wire"
    weight: Decimal | None = None  # a weight or a vote has any NOT folded into its sign; points do not
    is_negated: bool = False


class Graph:
    def __init__(self, kb: KnowledgeBase) -> None:
        branches = [rule.branches for rule in kb.numbered_rules]
        rules = [own[0] for own in branches] + [rule for own in branches for rule in own[1:]]
        self.rules = dict(enumerate(rules, 1))
        self.required = {id(r) for chain in kb.every(RuleChain) if chain.is_required for r in chain.branches}
        self.nodes: dict[Node, int] = {Name(name): place for place, name in enumerate(kb.variables)}
        self.links: list[Link] = []
        self.biases: dict[Name, Decimal] = defaultdict(Decimal)
        self.into: dict[str, list[Link]] = defaultdict(list)  # the weights, points and votes for each
        for name, ask in kb.inputs.items():
            if ask.guard:
                self._link(Link(self._premise(ask.guard), Name(name), "guard", None, ask.guard.negated))
        sums: list[Neuron | Score] = [*kb.every(Neuron), *kb.every(Score)]
        for block in sums:
            self._sum(block)
        for name, let in kb.lets.items():
            for source in dict.fromkeys(names_in(let.formula)):
                self._link(Link(Name(source), Name(name)), name)
        for number, rule in self.rules.items():
            self._rule(number, rule)
        numbers = {id(rule): number for number, rule in self.rules.items()}
        pairs = (pair for own in branches for pair in pairwise(own))
        self.above = {numbers[id(below)]: numbers[id(above)] for above, below in pairs}  # in a chain
        self.links += [Link(above, below, "else") for below, above in self.above.items()]
        for name in kb.variables:
            self._concluded(name, kb.default(name))

    def weights(self, name: str) -> dict[str, dict[Condition, ByOption]]:
        """The total weight of each condition in each option's sum, grouped by the name that it reads."""
        totals: dict[str, dict[Condition, ByOption]] = {}
        for source, target, kind, weight, _ in self.into[name]:
            if kind == "weight":
                assert isinstance(source, Name | Condition) and isinstance(target, Name)
                condition = Condition(source.name) if isinstance(source, Name) else source
                row = totals.setdefault(source.name, {}).setdefault(condition, {})
                row[target.option] = row.get(target.option, 0) + float(weight or 0)
        return totals

    def votes(self, name: str) -> Iterator[tuple[int, Consequent, float]]:
        """Each rule that concludes a name: its number, what it concludes, and its signed strength."""
        for source, target, _, weight, _ in self.into[name]:
            if isinstance(source, int) and isinstance(target, Name | Consequent):
                yield source, Consequent(*target) if isinstance(target, Name) else target, float(weight or 0)

    def _is_added(self, node: Node) -> bool:
        """Add a node, and say whether it is new."""
        count = len(self.nodes)
        return self.nodes.setdefault(node, count) == count

    def _link(self, link: Link, name: str | None = None) -> None:
        self.links.append(link)
        if name:
            self.into[name].append(link)

    def _concluded(self, name: str, option: str | None) -> Name:
        if self._is_added(node := Name(name, option)):
            self._link(Link(node, Name(name)))
        return node

    def _premise(self, premise: Premise) -> Node:
        plain = unnegated(premise)
        if not isinstance(plain, Condition):
            if self._is_added(plain):
                self._join(plain.parts, plain)
        elif not plain.values and not plain.comparison:
            return Name(plain.name)
        elif self._is_added(plain):
            self.links += [Link(Name(name), plain) for name in names_read(plain)]
        return plain

    def _join(self, parts: tuple[Premise, ...], target: Node) -> None:
        for part in parts:
            self._link(Link(self._premise(part), target, is_negated=part.negated))

    def _sum(self, block: Neuron | Score) -> None:
        target = self._concluded(block.name, block.option)
        for row in rows_of(block):
            match row:
                case Term(weight, condition) if condition:
                    weight = weight.copy_negate() if condition.negated else weight
                    self._link(Link(self._premise(condition), target, "weight", weight), block.name)
                case Points(points, premise) if premise:
                    link = Link(self._premise(premise), target, "points", points, premise.negated)
                    self._link(link, block.name)
                case Term(bias) | Points(bias):
                    self.biases[target] += bias

    def _rule(self, number: int, rule: Rule) -> None:
        self._is_added(number)
        self._join(gate(rule)[1], number)
        for consequent in rule.consequents:
            strength, target = rule.strength_of(consequent), self._consequent(consequent)
            if id(rule) in self.required:
                self._link(Link(number, target, "required", None, consequent.negated), consequent.name)
            else:
                strength = strength.copy_negate() if consequent.negated else strength
                self._link(Link(number, target, "vote", strength), consequent.name)

    def _consequent(self, consequent: Consequent) -> Node:
        if not consequent.formula:
            return self._concluded(consequent.name, consequent.value)
        if self._is_added(consequent):
            self._link(Link(consequent, self._concluded(consequent.name, consequent.value)))
        return consequent


def gate(rule: Rule) -> tuple[str, tuple[Premise, ...]]:
    """The operator of a rule's node, if it has one, and the premises that lead into it."""
    premise = rule.premise
    if isinstance(premise, Condition) or premise.negated or premise.minimum:
        return "", (premise,)
    return premise.operator if premise.parts else "ALWAYS", premise.parts
