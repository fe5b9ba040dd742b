"""A knowledge base as tables: its questions, conclusions, layers, and all that defines them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal

from xshell.findings import Section
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.french import localised
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.statements import Ask, Example, Goal, Neuron, Premise, Score, Variable
from xshell.knowledge.writing import subject, write_premise, write_statement
from xshell.text import figure, listed, numeral, write_span

MAX_WEIGHTS = 3000  # in one table


def outline(kb: KnowledgeBase, name: str | None = None) -> Iterator[Section]:
    """The tables for the whole knowledge base, or for all that one name rests on."""
    names = set(kb.variables)
    if name:
        names = kb.upstream([kb.find(name, kb.variables, N_("input or conclusion")).name])
    for heading, variables in ((_("Questions"), kb.inputs), (_("Conclusions"), kb.conclusions)):
        yield from _table(heading, ((n, _domain(v), v.text) for n, v in variables.items() if n in names))
    yield from _layers(kb, names) if kb.model == "neural" else _sets(kb, names)
    yield from _table(_("Formulas"), ((write_statement(let),) for n, let in kb.lets.items() if n in names))
    for score in (score for score in kb.every(Score) if score.name in names):
        heading = _("Points for {name}", name=localised(subject(score.name, score.option)))
        rows = ((numeral(line.points), _shown(line.premise)) for line in score.lines)
        yield Section.table(heading, ("", ""), rows, MAX_WEIGHTS)
    yield from _table(_("Rules"), _rules(kb, names))
    for heading, kind in () if name else ((_("Goal"), Goal), (_("Examples"), Example)):
        yield from _table(heading, ((write_statement(statement),) for statement in kb.every(kind)))


def _table(heading: str, rows: Iterable[tuple[str, ...]]) -> Iterator[Section]:
    if rows := tuple(rows):
        yield Section(heading, ("",) * len(rows[0]), rows)


def _shown(premise: Premise | None) -> str:
    return localised(write_premise(premise)) if premise else _("bias")


def _rules(kb: KnowledgeBase, names: set[str]) -> Iterator[tuple[str, ...]]:
    for number, rule in enumerate(kb.numbered_rules, 1):
        if names.intersection(concluded(rule)):
            yield str(number), localised(write_statement(rule))
            yield from (("", localised(f"ELSE {write_statement(branch)}")) for branch in rule.branches[1:])
    yield from (("", localised(write_statement(n))) for n in kb.notes("otherwise") if n.name in names)


def _domain(variable: Variable) -> str:
    if variable.range:
        values = f"{write_span(*map(numeral, variable.range))} {variable.unit}".strip()
        values = _("{values}, whole", values=values) if variable.is_whole else values
    else:
        values = ", ".join(variable.options) or _("yes, no")
        values = _("any of {values}", values=values) if variable.is_any_of else values
    guard = variable.guard if isinstance(variable, Ask) else None
    return _("{values}; if {guard}", values=values, guard=_shown(guard)) if guard else values


def _sets(kb: KnowledgeBase, names: set[str]) -> Iterator[Section]:
    yield from _table(_("A {model} system", model=kb.model.title()), operators(kb).items())
    rows = (
        (name if place == 0 else "", s.label, f"{s.shape} ({', '.join(map(figure, s.parameters))})")
        for name, sets in kb.sets.items()
        for place, s in enumerate(sets)
        if name in names
    )
    yield from _table(_("Sets"), rows)


def _layers(kb: KnowledgeBase, names: set[str]) -> Iterator[Section]:
    layers: dict[int, list[str]] = defaultdict(list)
    for name in (name for name in kb.variables if name in names):
        layers[0 if name in kb.inputs else max(kb.depths[name], 1)].append(name)
    numbered = list(enumerate((layers[depth] for depth in sorted(layers)), 0 if 0 in layers else 1))
    rows = (
        (_("↓ layer {number}", number=n) if n else _("inputs"), str(len(layer)), listed(layer, most=20))
        for n, layer in numbered
    )
    yield from _table(_("Layers"), rows)
    for number, layer in numbered:
        if neurons := [neuron for name in layer for neuron in kb.neurons.get(name, [])]:
            yield _weights(_("Weights into layer {number}", number=number), neurons)


def _weights(heading: str, neurons: list[Neuron]) -> Section:
    table: dict[str, dict[int, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for column, neuron in enumerate(neurons):
        for term in neuron.terms:
            table[_shown(term.condition)][column] += term.weight
    if len(table) * len(neurons) > MAX_WEIGHTS and len(neurons) > 1:
        message = N_("{heading}: too many for one table. See `show --name NAME` or `show --source`.")
        return Section(_(message, heading=heading))
    rows = [
        (label, *(numeral(table[label][c]) if c in table[label] else "·" for c in range(len(neurons))))
        for label in sorted(table, key=_("bias").__eq__)
    ]
    headings = (
        f"{n.option or n.name}{'' if n.activation == 'step' else f' {n.activation}'}" for n in neurons
    )
    return Section(heading, ("", *headings), tuple(rows))
