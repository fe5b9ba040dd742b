"""What the network charts of all models share: the inputs, the concluded names and their lighting."""

from collections.abc import Sequence

from xshell.charts.panels import Graph, Level, Link, Node
from xshell.charts.scene import Scene
from xshell.charts.words import display, phrase, value_text
from xshell.consultation import STATUS_WORDS
from xshell.findings import Finding, Reason, Status, answer_word, write_value
from xshell.fuzzy.system import as_number
from xshell.i18n import N_, _
from xshell.knowledge import graph
from xshell.knowledge.statements import (
    Condition,
    Kind,
    Premise,
    conditions,
    names_read,
)
from xshell.text import degree, figure, write_span

NOT_APPLICABLE = N_("does not apply")

Units = dict[str | None, Node]  # of one name: a node for each option, or else one under None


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
