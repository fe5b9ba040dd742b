"""Checksums of what statements mean, whatever their wording, comments, order and spelling of numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING
from zlib import crc32

from xshell.knowledge.formulas import write_formula
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import OPERATORS, Ask, Condition, Junction, Premise, Rule

if TYPE_CHECKING:
    from xshell.knowledge.base import KnowledgeBase


def fingerprint(kb: KnowledgeBase, name: str) -> str:
    """The checksum of all that decides a name's value from the answers.

    Saved files hold it, so a statement that exists must keep the form that it is given here.
    """
    operators = [f"use {key} {kb.settings[key]}" for key in OPERATORS if key in kb.settings]
    definitions = [f"{fold(other)}: {_unordered(_definition(kb, other))}" for other in kb.upstream([name])]
    return checksum(_unordered([kb.model, *operators, *definitions]))


def checksum(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"


def _definition(kb: KnowledgeBase, name: str) -> Iterator[str]:
    variable = kb.variables[name]
    yield f"takes {_unordered(map(fold, variable.options))} {_numbers(variable.range or ())}"
    if variable.is_whole or variable.is_any_of:
        yield "whole" if variable.is_whole else "any of"
    if let := kb.lets.get(name):
        yield f"let {fold(write_formula(let.formula))}"
    for score in kb.scores.get(name, []):
        lines = (f"{_numbers([n.points])} {n.premise and canonical(n.premise)}" for n in score.lines)
        yield f"score {fold(score.option or '')} {_unordered(lines)}"
    for chain in kb.chains.get(name, []):
        branches = (canonical(rule.premise) + _unordered(_rule(rule, name)) for rule in chain.branches)
        yield f"chain {chain.is_required} {' else '.join(branches)}"
    if isinstance(variable, Ask) and variable.guard:
        yield f"if {canonical(variable.guard)}"
    for neuron in kb.neurons.get(name, []):
        terms = (f"{_numbers([t.weight])} {t.condition and canonical(t.condition)}" for t in neuron.terms)
        yield f"neuron {fold(neuron.option or '')} {neuron.activation} {_unordered(terms)}"
    for rule in kb.rules.get(name, []):
        yield from _rule(rule, name)
    yield from (f"set {fold(s.label)} {s.shape} {_numbers(s.parameters)}" for s in kb.sets.get(name, []))
    if default := kb.default(name):
        yield f"otherwise {fold(default)}"
    if kb.note("incomplete", name):
        yield "incomplete"


def _rule(rule: Rule, name: str) -> Iterator[str]:
    for c in (consequent for consequent in rule.consequents if consequent.name == name):
        summands = _unordered(f"{_numbers([factor])} {fold(source or '')}" for factor, source in c.formula)
        consequent = f"{c.negated} {fold(c.value or '')} {summands}"
        yield f"rule {_numbers([rule.strength_of(c)])} {canonical(rule.premise)} {consequent}"


def canonical(premise: Premise) -> str:
    """One text for a premise, in whatever order its parts and values are written."""
    if isinstance(premise, Condition):
        test = f"{premise.comparison} {_numbers([premise.threshold])}" if premise.comparison else ""
        test += f" {_numbers([premise.upper])}" if premise.comparison == "between" else fold(premise.other)
        text = f"{fold(premise.name)} {_unordered(map(fold, premise.values))}{test}"
    elif premise.minimum:
        text = f"{premise.minimum} of {_unordered(map(canonical, premise.parts))}"
    elif len(premise.parts) == 1:
        text = canonical(premise.parts[0])
    else:
        text = premise.operator + _unordered(map(canonical, _operands(premise)))
    return f"NOT {text}" if premise.negated else text


def _operands(junction: Junction) -> Iterator[Premise]:
    """A junction's parts, with nested junctions of the same operator flattened."""
    for part in junction.parts:
        if isinstance(part, Junction) and part.operator == junction.operator and not part.negated:
            yield from _operands(part)
        else:
            yield part


def _numbers(numbers: Iterable[Decimal | float]) -> str:
    return " ".join("{}/{}".format(*number.as_integer_ratio()) for number in numbers)


def _unordered(texts: Iterable[str]) -> str:
    return f"({', '.join(sorted(texts))})"
