"""The network chart of a knowledge base with scores, formulas or chains."""

from xshell.charts.data.network.view import Units, View
from xshell.charts.panels import Level, Link, LinkKind, Node, complement, conjunction
from xshell.charts.scene import Scene
from xshell.charts.words import display, phrase
from xshell.engines import verdict_engine
from xshell.evaluation.probes import Probes
from xshell.knowledge import graph
from xshell.knowledge.formulas import write_formula
from xshell.knowledge.statements import (
    Condition,
    Consequent,
    Premise,
    RuleChain,
    conditions,
    negation,
)


class WrittenView(View):
    """For scores, formulas and chains: a node for each line's premise, as its author wrote it."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.levels = self._probed() if self.answers else {}
        written = {id(rule): place for place, rule in enumerate(self.kb.all_rules, 1)}
        self.places: dict[object, int] = {n: written[id(rule)] for n, rule in self.graph.rules.items()}
        self.firing: dict[int, Level] = {}  # by the id of a branch, which fires only where none above it does
        for chain in self.kb.every(RuleChain):
            reached: Level = 1
            for branch in chain.branches:
                self.firing[id(branch)] = conjunction(reached, self.level(branch.premise))
                reached = conjunction(reached, complement(self.level(branch.premise)))

    def _probed(self) -> dict[Premise, float]:
        """The levels that are settled. The engine assesses each premise as a conclusion of its own."""
        read = (premise for _, premise in self.kb.premises(self.names))
        written = [p for p in read if not (isinstance(p, Condition) and self.kb.is_bare(p))]
        written += [negation(premise) for premise in written if premise.negated]  # as a weight reads it
        probes = Probes(self.kb)
        probed = {probes.of(premise): premise for premise in dict.fromkeys(written)}
        engine = verdict_engine(probes.kb, self.scene.consultation.backend)
        findings = engine.assess(self.answers, [*probed]).findings.values() if probed else ()
        return {probed[f.name]: float(f.value) for f in findings if f.value is not None and not f.needs}

    def level(self, premise: Premise) -> Level:
        return self.levels.get(premise)

    def connect(self, name: str, units: Units) -> None:
        if let := self.kb.lets.get(name):
            units[None].label += f" = {write_formula(let.formula)}"
            units[None].is_formula = True
        for link in sorted(self.graph.into[name], key=lambda link: self.places.get(link.source, 0)):
            assert isinstance(link.target, graph.Name | Consequent)
            target = units.get(link.target[1]) or units[None]  # a fuzzy set's rule leads to its number
            source, weight = self._source(link), None if link.weight is None else float(link.weight)
            if link.kind == "required":
                weight = -1 if link.is_negated else 1
            kind: LinkKind = link.kind if link.kind in ("wire", "weight", "points") else "rule"
            self.links.append(Link(source, target, source.label, source.level, weight, kind))

    def _source(self, link: graph.Link) -> Node:
        match premise := link.source:
            case int():
                return self._rule(premise)
            case graph.Name(name) if not link.is_negated:
                return self.input(name) if name in self.kb.inputs else self.nodes[name, None]
            case graph.Name(name):
                premise = Condition(name)
        assert not isinstance(premise, Consequent)
        premise = negation(premise) if link.is_negated else premise
        return self.box(premise, ("line", premise))

    def _rule(self, number: int) -> Node:
        """A rule, or a branch of a chain with the keywords that open it."""
        rule, start = self.graph.rules[number], "ELSE " if number in self.graph.above else ""
        node = self.box(rule.premise, number)
        if start := f"REQUIRE {start}" if id(rule) in self.graph.required else start:
            start += "IF " if any(conditions(rule.premise)) else ""
            node.label = display(start) + phrase(rule.premise)
            node.level = self.firing[id(rule)]
        return node
