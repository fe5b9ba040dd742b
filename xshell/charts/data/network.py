"""The graph of a knowledge base, cut down to what a chart shows, with the answers lit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Literal

import numpy as np

from xshell.arrays import Floats
from xshell.charts.panels import Chart, Graph, Level, Link, LinkKind, Node, as_level, complement, conjunction
from xshell.charts.scene import Scene
from xshell.charts.words import display, phrase, value_text
from xshell.consultation import STATUS_WORDS
from xshell.engines import verdict_engine
from xshell.evaluation.probes import Probes
from xshell.findings import Finding, Reason, Status, answer_word, write_value
from xshell.fuzzy.circuit import JOINS, plain_conditions
from xshell.fuzzy.system import as_number
from xshell.graded.degrees import GradedInference
from xshell.graded.network import GradedNetwork
from xshell.i18n import N_, _
from xshell.knowledge import graph
from xshell.knowledge.formulas import write_formula
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.statements import (
    Ask,
    Condition,
    Consequent,
    Kind,
    Premise,
    RuleChain,
    conditions,
    names_read,
    negation,
    unnegated,
    without_outer_not,
)
from xshell.knowledge.writing import write_consequent
from xshell.text import degree, figure, write_span

NOT_APPLICABLE = N_("does not apply")
MAX_TESTS = 36  # that rules make; beyond this, a premise on inputs alone is one node
MAX_CONDITIONS = 24  # that weights read; beyond this, an input is one node
MAX_NORMALISED = 16  # Sugeno rules whose layers 4 and 5 are drawn
MAX_MESHED = 5  # rules that are each linked to every normalisation
MODELS = {  # the title, and the names of the layers after the rules
    "neural": (N_("the network"),),
    "mamdani": (N_("the Mamdani network"), N_("output sets"), N_("output")),
    "sugeno": (N_("the Sugeno network"), N_("normalised"), N_("weighted results"), N_("sum")),
}

Units = dict[str | None, Node]  # of one name: a node for each option, or else one under None


def chart(scene: Scene) -> Chart:
    scene.require_conclusions()
    title, (first, *others) = _(MODELS[scene.kb.model][0]), scene.kb.conclusions.values()
    if first.options and not others:
        title = _("{network} for {name}", network=title, name=first.name)
    return Chart(title, [panel(scene)])


def panel(scene: Scene) -> Graph:
    view = WrittenView if scene.kb.needs_lowering else NeuralView if scene.kb.model == "neural" else FuzzyView
    return view(scene).panel()


class View:
    """Builds the nodes and links. A node is made once, and is stored after all the nodes that it reads."""

    is_merged = False

    def __init__(self, scene: Scene) -> None:
        self.scene, self.kb, self.answers = scene, scene.kb, scene.answers
        self.goals, self.names = set(scene.conclusions), self.kb.upstream(scene.conclusions)
        concluded = (name for name in self.kb.variables if name in self.names and name not in self.kb.inputs)
        self.concluded = sorted(concluded, key=self.kb.depths.__getitem__)
        self.graph = graph.Graph(self.kb)
        self.nodes: dict[object, Node] = {}
        self.links: list[Link] = []

    def level(self, premise: Premise) -> Level:
        """How far a premise holds. None before the first answer, and while the answers leave it open."""
        raise NotImplementedError

    def connect(self, name: str, units: Units) -> None:
        """Add the links into a concluded name's units, and the nodes that those links come from."""
        raise NotImplementedError

    def assessed(self) -> list[str]:
        """The names that are lit by their findings."""
        return self.concluded

    def panel(self) -> Graph:
        findings = self.scene.findings(self.assessed()) if self.answers else {}
        for name in self.concluded:
            options: tuple[str | None, ...] = self.kb.variables[name].options_or_none
            units = {option: self._unit(name, option, findings.get(name)) for option in options}
            self.connect(name, units)
            self.nodes |= {(name, option): unit for option, unit in units.items()}
        kept = {node for name in self.goals for node in self.units(name, self.scene.options(name))}
        for link in reversed(self.links):
            if link.target in kept:
                kept.add(link.source)
        places = {name: place for place, name in enumerate(self.kb.inputs)}  # inputs come first, as declared
        keys = sorted(self.nodes, key=lambda key: places.get(getattr(key, "name", ""), len(places)))
        nodes = [self.nodes[key] for key in keys if self.nodes[key] in kept]
        links = [link for link in self.links if link.target in kept]
        return Graph(nodes, links, bool(self.answers), self.is_merged)

    def _unit(self, name: str, option: str | None, finding: Finding | None) -> Node:
        is_only_conclusion = len(self.kb.conclusions) == 1 and name in self.kb.conclusions
        label = option if option and is_only_conclusion else value_text(name, option)
        if option and option == self.kb.default(name):
            label += f" ({display('OTHERWISE').lower()})"
        bias = float(self.graph.biases.get(graph.Name(name, option), 0))
        node = Node(label, "conclusion" if name in self.goals else "unit", bias=bias)
        if finding:
            _light(node, finding, option, is_number=self.kb.variables[name].range is not None)
        return node

    def applies(self, name: str) -> Level:
        guard = self.kb.inputs[name].guard
        return self.level(guard) if guard else 1

    def input(self, name: str) -> Node:
        node, answer = Node(name, "input"), self.answers.get(name)
        if self.applies(name) == 0:
            node.level, node.detail = 0, _(NOT_APPLICABLE)
        elif name in self.answers:
            node.detail = answer_word(answer)
            if answer is not None:
                is_yesno = self.kb.inputs[name].kind is Kind.YESNO
                node.level = (as_number(self.kb, name, answer) + 1) / 2 if is_yesno else 1
            if node.level and self.applies(name) is None:  # a volunteered answer that may yet not count
                node.level = None
        return self.nodes.setdefault(Condition(name), node)

    def units(self, name: str, values: Sequence[str | None]) -> list[Node]:
        """A concluded name's nodes: those of these options, or else all."""
        options = self.kb.variables[name].options
        return [self.nodes[name, option] for option in (options and (values or options)) or [None]]

    def box(self, premise: Premise, key: object = None) -> Node:
        """One node for a whole premise, linked from the conclusions, but not the inputs, that it reads."""
        if (key := key or premise) not in self.nodes:
            inputs = self.kb.inputs
            read = {(n, c.values) for c in conditions(premise) for n in names_read(c) if n not in inputs}
            node = self.nodes[key] = Node(phrase(premise), "condition", self.level(premise))
            for source in dict.fromkeys(unit for pair in sorted(read) for unit in self.units(*pair)):
                self.wire(source, node)
        return self.nodes[key]

    def wire(self, source: Node, target: Node) -> None:
        self.links.append(Link(source, target, level=source.level))


def _light(node: Node, finding: Finding, option: str | None, is_number: bool) -> None:
    """Set a unit's level and detail from its finding."""
    value, balance = finding.value, next((b for b in finding.balances if b.option == option), None)
    if balance:
        node.margin = balance.known / (balance.unknown or 1e-9)
    is_open = value is None or bool(finding.needs) or finding.status is Status.LIKELY
    if finding.reason is Reason.NO_RULE_FIRES and not finding.needs:
        node.level, node.detail = 0, "" if option else _("no rule fires")
    elif option and finding.degrees:
        node.margin = finding.degrees.get(option, 0)
        if not is_open:
            node.level, node.detail = node.margin, degree(node.margin)
        if value == option:
            node.detail = _("{degree}, leads", degree=degree(node.margin))
    elif option:
        is_in_play = (balance or not finding.balances) and finding.status is not Status.PROVED
        node.level = None if is_in_play else float(value == option)
        node.detail = _(STATUS_WORDS[finding.status]) if value == option else ""
    elif isinstance(value, bool):
        node.level = None if is_open else float(value)
        node.detail = _("likely {value}", value=write_value(value)) if is_open else write_value(value)
    elif isinstance(value, float) or finding.range:
        node.level = None if is_open else 1 if is_number else float(value or 0)
        node.detail = write_span(*(figure(end, 3) for end in finding.range or [float(value or 0)] * 2))


class NeuralView(View):
    """Conditions, gates and neurons. A rule is a link, with its strength."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        kb = self.kb
        if self.answers:
            sources = {source for name in self.names for source in kb.sources[name]}
            self.degrees = GradedInference(GradedNetwork(kb), self.answers, sources)
        self.weights = {name: self.graph.weights(name) for name in self.concluded}
        weighted = {c for own in self.weights.values() for n in own if n in kb.inputs for c in own[n]}
        self.is_merged = len(weighted) > max(MAX_CONDITIONS, len({condition.name for condition in weighted}))
        rules = [rule for name in self.concluded for rule in kb.rules.get(name, [])]
        tests = {unnegated(c) for rule in rules for c in conditions(rule.premise)}
        self.is_crowded = sum(test.name in kb.inputs for test in tests) > MAX_TESTS

    def level(self, premise: Premise) -> Level:
        return as_level(self.degrees.holds(premise)) if self.answers else None

    def assessed(self) -> list[str]:
        return self.scene.conclusions

    def connect(self, name: str, units: Units) -> None:
        for option, unit in units.items():
            if self.answers and name not in self.goals:
                self._light_hidden(unit, name, option)
        for rule, option, strength in self.kb.votes(name):
            self._link(rule.premise, units[option], float(strength), "rule")
        for source, table in self.weights[name].items():
            by_unit: dict[Node, dict[Condition, float]] = defaultdict(dict)
            for condition, row in table.items():
                for option in filter(row.get, row):
                    by_unit[units[option]][condition] = row[option]
            for unit, weights in by_unit.items():
                self._link_weights(source, weights, unit)

    def _light_hidden(self, unit: Node, name: str, option: str | None) -> None:
        if (bounds := self.degrees.numbers.get(name)) is None:
            unit.level = self.level(Condition(name, (option,) if option else ()))
        elif (number := as_level(bounds)) is None:
            unit.detail = write_span(f"{bounds[0]:.2f}", f"{bounds[-1]:.2f}")
        else:
            is_signed = self.kb.activation(name) == "tanh"
            unit.level = 1 if self.kb.variables[name].range else (number + 1) / 2 if is_signed else number
            unit.detail = figure(number, 2)

    def _source(self, premise: Premise) -> Node:
        """The node that stands for a premise. A condition's NOT is left to the link."""
        if isinstance(premise, Condition):
            name, values, is_input = premise.name, premise.values, premise.name in self.kb.inputs
            if premise.comparison or values[0 if is_input else 1 :]:
                return self.box(unnegated(premise))
            return self.input(name) if is_input else self.units(name, values)[0]
        if self.is_crowded and all(c.name in self.kb.inputs for c in conditions(premise)):
            return self.box(premise)
        if premise not in self.nodes:
            junction = without_outer_not(premise)
            operator = junction.operator if junction.parts else "ALWAYS"
            gate = Node(display(operator), "gate", self.level(premise))
            for part in junction.parts:
                self._link(part, gate, None, "wire")
            self.nodes[premise] = gate
        return self.nodes[premise]

    def _link(self, premise: Premise, target: Node, weight: float | None, kind: LinkKind) -> None:
        source, level = self._source(premise), self.level(premise)
        is_negated = isinstance(premise, Condition) and premise.negated
        if kind == "weight" and source.detail == _(NOT_APPLICABLE):
            level = None
        elif kind == "weight" and isinstance(premise, Condition) and self.kb.is_bare(premise):
            level = source.level
        self.links.append(Link(source, target, phrase(premise), level, weight, kind, is_negated))

    def _link_weights(self, name: str, weights: dict[Condition, float], unit: Node) -> None:
        """A link for each weight on a name. A merged link has what an input adds, or half its spread."""
        if not self.is_merged or name not in self.kb.inputs:
            for condition, weight in weights.items():
                self._link(condition, unit, weight, "weight")
            return
        source, applies, answer = self.input(name), self.applies(name), self.answers.get(name)
        is_known = answer is not None and applies is not None
        added = _totals(self.kb.inputs[name], weights, as_number(self.kb, name, answer) if is_known else None)
        if applies == 0 or is_known:
            self.links.append(Link(source, unit, name, 1, float(added[0]) * (applies or 0), "weight"))
        else:
            self.links.append(Link(source, unit, name, None, float(np.ptp(added)) / 2, "spread"))


def _totals(ask: Ask, weights: dict[Condition, float], value: float | None) -> Floats:
    """What an input's weights add up to: at its value, or else at every value where the total changes."""
    if ask.options:
        gains: dict[str, float] = defaultdict(float)
        for condition, weight in weights.items():
            gains |= {option: gains[option] + 2 * weight for option in condition.values}
        every = [*gains.values(), 0][: len(ask.options)]  # 0 is for the options that no weight names
        total = sum(weights.values())
        reached = every if value is None else [gains[ask.options[int(value)]]]
        return np.array([round(gain - total, 12) for gain in reached])
    cuts = np.array([float(condition.threshold) for condition in weights if condition.comparison])
    around = np.r_[ask.limits, cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)]
    points = np.unique(around if value is None else value)
    steps = np.zeros(len(points) + 1)  # the change in the total at each point
    for condition, weight in weights.items():
        if comparison := condition.comparison:
            rise = weight if comparison[0] == ">" else -weight
            side: Literal["left", "right"] = "right" if comparison in (">", "<=") else "left"
            steps[0] -= rise
            steps[points.searchsorted(float(condition.threshold), side)] += 2 * rise
    return np.asarray(steps[:-1].cumsum().round(12) + points * weights.get(Condition(ask.name), 0))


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


class FuzzyView(View):
    """Inputs, their sets and the rules; then Mamdani's output sets, or ANFIS's normalised results."""

    def level(self, premise: Premise) -> Level:
        return self.scene.membership(premise)

    def panel(self) -> Graph:
        """With its layers named, where one set of rules leads from the inputs to numbers."""
        is_layered = all(
            self.kb.variables[name].range
            and name in self.kb.rules
            and set(self.kb.sources[name]) <= self.kb.inputs.keys()
            and all(any(conditions(rule.premise)) for rule in self.kb.rules[name])
            and (self.kb.model == "mamdani" or self._is_anfis(name))
            for name in self.concluded
        )
        layers = [_("inputs"), _("input sets"), _("rules"), *map(_, MODELS[self.kb.model][1:])]
        return super().panel()._replace(layers=layers if is_layered else ())

    def _is_anfis(self, name: str) -> bool:
        is_average = operators(self.kb)["defuzzifier"] == "wtaver" and bool(self.kb.variables[name].range)
        return is_average and 0 < len(self.kb.rules.get(name, [])) <= MAX_NORMALISED

    def connect(self, name: str, units: Units) -> None:
        votes = list(self.graph.votes(name))
        gates = {number: self._rule(number) for number, *_rest in votes}
        if self._is_anfis(name):
            return self._normalise(name, gates, units[None])
        sets = {s.label: Node(value_text(name, s.label), "unit") for s in self.kb.sets.get(name, [])}
        strengths: dict[str | None, list[Level]] = defaultdict(list)
        for number, consequent, weight in votes:
            gate, text = gates[number], phrase(self.graph.rules[number].premise)
            strengths[consequent.value].append(gate.level and gate.level * abs(weight))
            if any(source for _, source in consequent.formula):
                text += f": {display(write_consequent(consequent))}"
            elif consequent.formula:
                weight *= float(sum(factor for factor, _ in consequent.formula))
            target = units.get(consequent.value) or sets[str(consequent.value)]
            self.links.append(Link(gate, target, text, gate.level, weight, "rule"))
        for label in filter(strengths.get, sets):
            node = self.nodes[name, label] = sets[label]
            if None not in strengths[label]:
                node.level = float(JOINS[operators(self.kb)["aggregation"]](np.array(strengths[label])))
                node.detail = _nonzero(node.level)
            self.wire(node, units[None])

    def _normalise(self, name: str, gates: dict[int, Node], total: Node) -> None:
        """Layers 4 to 6: each strength over the sum of all, times the rule's result, summed."""
        rules = [self.graph.rules[number] for number in gates]
        strengths = np.array([gate.level for gate in gates.values()], float)
        strengths *= [float(rule.strength) for rule in rules]
        shares = (strengths / (strengths.sum() or 1)).tolist()  # NaN while any is not known
        for (number, own), rule, share in zip(gates.items(), rules, shares, strict=True):
            level = None if np.isnan(share) else share
            consequents = [c for c in rule.consequents if c.name == name]
            result = sum(self._term(*term) for c in consequents for term in c.formula)
            normal = self.nodes[name, "N", number] = Node(f"N{number}", "gate", level, _nonzero(level))
            term = self.nodes[name, "f", number] = Node(f"f{number}", "gate", level)
            if level and not np.isnan(result):
                term.label, term.detail = f"× {figure(result, 4)}", f"= {figure(level * result, 4)}"
            if rule.strength != 1:
                normal.label += f" (× {figure(float(rule.strength), 3)})"
            for gate in gates.values() if len(gates) <= MAX_MESHED else [own]:
                self.links.append(Link(gate, normal, level=gate.level if gate is own else 0))
            text = f"{phrase(rule.premise)}: {display(', '.join(map(write_consequent, consequents)))}"
            self.links += [Link(normal, term, level=level), Link(term, total, text, level, 1, "rule")]

    def _term(self, factor: Decimal, name: str | None) -> float:
        """The value of a term of a Sugeno formula; NaN if it is not known."""
        factors = [as_number(self.kb, name, self.answers.get(name)), self.applies(name)] if name else []
        return float(np.array([factor, *factors], float).prod())

    def _rule(self, number: int) -> Node:
        if number not in self.nodes:
            premise = self.graph.rules[number].premise
            gate = Node(f"R{number}", "gate", level := self.level(premise), _nonzero(level))
            for condition in _literals(premise):
                for source in map(self._set, plain_conditions(self.kb, unnegated(condition))):
                    level = complement(source.level) if condition.negated else source.level
                    self.links.append(Link(source, gate, level=level, negated=condition.negated))
            self.nodes[number] = gate
        return self.nodes[number]

    def _set(self, condition: Condition) -> Node:
        name = condition.name
        if name not in self.kb.inputs and not self.kb.variables[name].range:
            return self.units(name, condition.values)[0]
        whole = self.input(name) if name in self.kb.inputs else self.nodes[name, None]
        if condition not in self.nodes:  # as a yes/no input now is, for it is its own set
            level = self.level(condition)
            self.nodes[condition] = Node(phrase(condition), "condition", level, _nonzero(level))
            self.wire(whole, self.nodes[condition])
        return self.nodes[condition]


def _nonzero(level: Level) -> str:
    return figure(level, 3) if level else ""


def _literals(premise: Premise) -> Iterator[Condition]:
    """A premise's conditions, with every NOT pushed down to them."""
    if isinstance(premise, Condition):
        yield premise
    else:
        for part in without_outer_not(premise).parts:
            yield from _literals(part)
