"""A new, untrained network with chosen layers, shaped to a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import sqrt
from pathlib import PurePath

import numpy as np

from xshell.cases.columns import Cases, Column
from xshell.cases.privacy import with_round_ranges
from xshell.cases.selections import members_of, raised, with_members
from xshell.findings import Section
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.reading import assemble
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import FORMAT, Condition, Kind, Neuron, Remark, Setting, Term, Variable
from xshell.learning.features import input_conditions
from xshell.learning.rounding import numbered_name
from xshell.text import counted, decimal, listed, printable

HIDDEN = (4,)
# The bound on a random weight, over the root of its neuron's fan-in. Small weights in the first layer
# avoid local minima; larger ones above it keep gradients from vanishing.
FIRST_SPREAD = 0.7
LATER_SPREAD = 2.5

# What a neuron reads: a condition, the middle of its values, and half of their range.
Source = tuple[Condition, float, float]


def new_network(
    cases: Cases, hidden: Sequence[int] | None = None, activation: str = "sigmoid", seed: int = 0
) -> KnowledgeBase:
    """A fully connected network with small random weights."""
    cases, generator = with_round_ranges(cases), np.random.default_rng(seed)
    taken = {fold(column.name) for column in (*cases.inputs, *cases.targets)}
    sources = [source for column in with_members(cases).inputs for source in _sources(column)]
    neurons, spread = [], FIRST_SPREAD
    for layer, size in enumerate(HIDDEN if hidden is None else hidden, 1):
        names = [numbered_name(f"h{layer}-", taken) for _ in range(size)]
        neurons += [Neuron(name, _terms(sources, spread, generator), None, activation) for name in names]
        middle = 0.5 if activation == "sigmoid" else 0
        sources, spread = [(Condition(name), middle, 1 - middle) for name in names], LATER_SPREAD
    conclusions = [_widened(target.variable) for target in cases.targets]
    for conclusion in conclusions:
        squash = "step" if activation == "step" and conclusion.kind is not Kind.NUMBER else "sigmoid"
        for option in conclusion.options_or_none:
            neurons.append(Neuron(conclusion.name, _terms(sources, spread, generator), option, squash))
    title = f"A network for {printable(PurePath(cases.source).stem) or 'a table'}"
    heading = Setting("format", str(FORMAT)), Setting("title", title)
    asks = [column.variable for column in cases.inputs]
    lines = (line for neuron in neurons for line in (Remark(), raised(neuron, members_of(asks))))
    return assemble([*heading, Remark(), *asks, Remark(), *conclusions, *lines])


def described(kb: KnowledgeBase) -> tuple[Section, ...]:
    neurons = kb.every(Neuron)
    layers = Counter(kb.depths[neuron.name] for neuron in neurons)
    weights = counted(sum(len(neuron.terms) for neuron in neurons), "random weight")
    shape = listed([counted(len(kb.inputs), "input"), counted(len(layers), "layer")])
    sizes = ", ".join(map(str, layers.values()))
    method = "genetic" if neurons[0].activation == "step" else "classic"
    made = _(
        "A network of {shape} of neurons ({sizes}), with {weights}.",
        shape=shape,
        sizes=sizes,
        weights=weights,
    )
    advice = _("It knows nothing until it is trained, as by `train` with --method {method}.", method=method)
    return Section(made), Section(advice)


def _sources(column: Column) -> Iterator[Source]:
    for condition in input_conditions(column, ()):
        low, high = column.variable.limits if column.variable.range else (-1, 1)
        yield condition, (low + high) / 2, (high - low) / 2


def _terms(sources: list[Source], spread: float, generator: np.random.Generator) -> tuple[Term, ...]:
    """Random terms whose sum starts near zero, where a sigmoid learns fastest."""
    bias, *draws = generator.uniform(-1, 1, 1 + len(sources)) * spread / sqrt(len(sources))
    terms = []
    for draw, (condition, middle, reach) in zip(draws, sources, strict=True):
        terms.append(Term(decimal(round(draw, 2) / reach, 2), condition))
        bias -= float(terms[-1].weight) * middle
    return (*terms, Term(decimal(round(bias, 2))))


def _widened(conclusion: Variable) -> Variable:
    """A number with its range widened a little, since a sigmoid never reaches its ends."""
    if conclusion.range is None:
        return conclusion
    low, high = conclusion.range
    margin = decimal(float(high - low) / 10, 1)
    return replace(conclusion, range=(low - margin, high + margin))
