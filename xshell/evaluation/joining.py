"""The cores of several knowledge bases as one network, in which equal definitions are one name.

That is structural hashing, as in the equivalence checking of circuits. A formula's value is a free input
here, so what is proved holds, while answers that are found must still be tried on the real engines.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from graphlib import TopologicalSorter
from itertools import combinations, product

from xshell.arrays import Indices
from xshell.knowledge.answers import MAX_NUMBER, Answer, Selection
from xshell.knowledge.base import ANY_NUMBER, KnowledgeBase
from xshell.knowledge.fingerprints import canonical
from xshell.knowledge.formulas import names_in
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import (
    Ask,
    Conclude,
    Condition,
    Consequent,
    Formula,
    Neuron,
    Note,
    Operation,
    Premise,
    Rule,
    Statement,
    Variable,
    all_of,
    any_of,
    map_conditions,
    names_read,
    negation,
    premises_of,
)
from xshell.neural.input_space import UNBOUNDED, Box, Input, Space
from xshell.neural.network import Network
from xshell.neural.proof import THOROUGH, Budget, Claim, find

MAX_MONOMIALS = 400  # past which a product is not multiplied out
MAX_POWER = 8  # likewise
MAX_SAMPLED = 2**22  # answers, in all the random cases together
MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
NO_OPTION = "TIE"  # every real option is folded to lower case

Polynomial = dict[tuple[str, ...], Fraction]  # each product of atoms, with its coefficient


class Joined:
    """`names` maps the names of each core to those here. Options are folded."""

    def __init__(self, *kbs: KnowledgeBase) -> None:
        self.definitions: dict[str, list[Statement]] = {}  # each starts with its declaration
        self.questions: dict[str, tuple[Ask, str | None]] = {}  # as written, with the option of an `any of`
        self._wholes = {fold(ask.name) for kb in kbs for ask in kb.inputs.values() if ask.is_whole}
        self._known: dict[Hashable, str] = {}
        self._polynomials: dict[str, Polynomial] = {}  # of the names that are formulas
        self._relations: dict[str, Condition] = {}
        self.names = [self._add(kb) for kb in kbs]

    def _name(self, key: Hashable) -> str:
        return self._known.setdefault(key, f"n{len(self._known)}")

    def _add(self, kb: KnowledgeBase) -> dict[str, str]:
        core, computed = kb.core, kb.lowered.computed
        read = {name: [*core.sources[name], *names_in(own.formula)] for name, own in computed.items()}
        names: dict[str, str] = {}
        for name in TopologicalSorter(core.sources | read).static_order():
            if name in core.inputs:
                names[name] = self._input(kb, core.inputs[name], names)
                continue
            variable, statements = core.variables[name], list(self._defining(core, name, names))
            is_scaled = kb.model != "neural" or core.activation(name) != "step"
            scale = variable.range if is_scaled else bool(variable.range)
            options, parts = tuple(map(fold, variable.options)), _multiset(map(_meaning, statements))
            names[name] = own = self._name((frozenset(options), scale, parts, _fuzziness(core, name)))
            self.definitions[own] = [
                Conclude(own, "", options, variable.range),
                *(_of(own, s) for s in statements),
            ]
        return names

    def _input(self, kb: KnowledgeBase, ask: Ask, names: dict[str, str]) -> str:
        guard, options = ask.guard and self._premise(ask.guard, names), tuple(map(fold, ask.options))
        context = guard and canonical(guard), _fuzziness(kb.core, ask.name)
        if ask.name not in kb.lowered.computed:
            question, option = kb.lowered.members.get(ask.name, (ask.name, None))
            name = self._name(
                (fold(question), option and fold(option), ask.kind, frozenset(options), context)
            )
            self.questions.setdefault(name, (kb.inputs[question], option))
            self.definitions.setdefault(name, [Ask(name, "", options, ask.range, guard)])
            return name
        formula, comparison = kb.lowered.computed[ask.name]
        if comparison:  # `a > b` and `b = a` read one number, the difference
            pair = tuple(names_in(formula))
            first, second = sorted((pair[0], pair[-1]), key=names.__getitem__)
            formula = Operation("-", (first, second))
            comparison = comparison if first == pair[0] else MIRRORED[comparison]
        polynomial = self._polynomial(formula, names)
        name = self._name((frozenset(polynomial.items()), context))
        self._polynomials[name] = polynomial
        self.definitions[name] = [Ask(name, range=ANY_NUMBER, guard=guard)]
        if comparison:
            self._relations[relation := self._name((name, comparison))] = Condition(name, (), comparison)
            return relation
        return name

    def _polynomial(self, formula: Formula, names: dict[str, str]) -> Polynomial:
        """A formula multiplied out. A term that cancels stays, with 0, since it may have no value."""
        if isinstance(formula, Decimal):
            return {(): Fraction(formula)}
        if isinstance(formula, str):
            return self._polynomials.get(names[formula], {(names[formula],): Fraction(1)})
        operator, parts = formula.operator, [self._polynomial(part, names) for part in formula.operands]
        constant = parts[-1].get(()) if len(parts[-1]) == 1 else None
        if operator in ("+", "-", "negate"):
            total: Polynomial = defaultdict(Fraction, parts[0] if parts[1:] else {})
            for monomial, coefficient in parts[-1].items():
                total[monomial] += coefficient if operator == "+" else -coefficient
            return total
        if operator == "/":
            return self._product(parts[0], {(): 1 / constant} if constant else self._atom("1 /", parts[1:]))
        if operator == "^" and constant in range(1, MAX_POWER + 1):
            return reduce(self._product, [parts[0]] * int(constant or 1))
        return self._product(*parts) if operator == "*" else self._atom(operator, parts)

    def _product(self, one: Polynomial, other: Polynomial) -> Polynomial:
        if len(one) * len(other) > MAX_MONOMIALS or max(map(len, [*one, *other])) > MAX_POWER:
            return self._atom("*", [one, other])
        total: Polynomial = defaultdict(Fraction)
        for (left, a), (right, b) in product(one.items(), other.items()):
            total[tuple(sorted(left + right))] += a * b
        return total

    def _atom(self, operator: str, parts: list[Polynomial]) -> Polynomial:
        keys = tuple(frozenset(part.items()) for part in parts)
        return {
            (self._name((operator, frozenset(keys) if operator in ("min", "max") else keys)),): Fraction(1)
        }

    def _defining(
        self, core: KnowledgeBase, name: str, names: dict[str, str]
    ) -> Iterator[Neuron | Rule | Note]:
        """What defines a name, which is left blank in it."""
        for neuron in core.neurons.get(name, []):
            terms = (
                replace(t, condition=t.condition and self._condition(t.condition, names))
                for t in neuron.terms
            )
            yield Neuron("", tuple(terms), neuron.option and fold(neuron.option), neuron.activation)
        for rule in core.rules.get(name, []):
            for _, value, negated, formula, _ in (c for c in rule.consequents if c.name == name):
                formula = tuple((factor, source and names[source]) for factor, source in formula)
                said = Consequent("", value and fold(value), negated, formula)
                yield Rule(self._premise(rule.premise, names), (said,), rule.strength)
        if default := core.default(name):
            yield Note("otherwise", "", fold(default))

    def _premise(self, premise: Premise, names: dict[str, str]) -> Premise:
        return map_conditions(lambda condition: self._condition(condition, names), premise)

    def _condition(self, condition: Condition, names: dict[str, str]) -> Condition:
        name, comparison, at = names[condition.name], condition.comparison, condition.threshold
        if name in self._relations:
            return replace(self._relations[name], negated=condition.negated)
        if comparison and self._is_whole(name):
            at = Decimal(math.floor(at) + 1 if comparison in (">", "<=") else math.ceil(at))
            comparison = ">=" if ">" in comparison else "<"
        return Condition(name, tuple(map(fold, condition.values)), comparison, at, condition.negated)

    def _is_whole(self, name: str) -> bool:
        return name in self.questions and fold(self.questions[name][0].name) in self._wholes

    def variable(self, name: str) -> Variable:
        declaration = self.definitions[name][0]
        assert isinstance(declaration, Variable)
        return declaration

    def define(self, statement: Neuron | Rule) -> str:
        """Add a yes/no name by its rule, or a number by its neuron."""
        name = self._name(statement)
        declaration = Conclude(name, range=ANY_NUMBER if isinstance(statement, Neuron) else None)
        self.definitions[name] = [declaration, _of(name, statement)]
        return name

    def flag(self, premise: Premise) -> Condition:
        return Condition(self.define(Rule(premise, (Consequent(""),))))

    def cut_points(self) -> Iterator[str]:
        """The names that an input could stand for: all that are concluded, but graded neurons."""
        for name, (declaration, *rest) in self.definitions.items():
            is_graded = any(isinstance(s, Neuron) and s.activation != "step" for s in rest)
            if isinstance(declaration, Conclude) and not is_graded:
                yield name

    def network(self, goals: list[str], free: Collection[str] = (), in_range: bool = True) -> Network:
        """Names that are `free` become inputs. Without `in_range`, a number in a sum may be any at all."""
        kb = self._cone(goals, free)
        return Network(kb, goals, {} if in_range else dict.fromkeys(kb.inputs, UNBOUNDED))

    def _cone(self, goals: Iterable[str], free: Collection[str] = ()) -> KnowledgeBase:
        kept: dict[str, list[Statement]] = {}
        waiting = list(goals)
        while waiting:
            if (name := waiting.pop()) not in kept:
                kept[name] = [_asked(self.variable(name))] if name in free else self.definitions[name]
                waiting += (n for s in kept[name] for premise in premises_of(s) for n in names_read(premise))
        return KnowledgeBase(tuple(s for name in self.definitions for s in kept.get(name, ())))

    def consistent(self, flag: Condition) -> Condition:
        """The flag, where two versions of one question have the same answer whenever both apply."""
        kb, versions = self._cone([flag.name]), defaultdict(list)
        for name in (name for name in kb.inputs if name in self.questions):
            ask, option = self.questions[name]
            versions[fold(ask.name), option and fold(option), ask.kind].append(kb.inputs[name])
        clashes = []
        for one, other in (pair for asks in versions.values() for pair in combinations(asks, 2)):
            tests = [Condition("", (option,)) for option in one.options if option in other.options]
            tests += (c for c in kb.conditions() if c.comparison and c.name in (one.name, other.name))
            for test in tests if one.options or one.range else [Condition("")]:
                a, b = (replace(test, name=ask.name, negated=False) for ask in (one, other))
                clashes += [all_of(a, negation(b)), all_of(negation(a), b)]
        return self.flag(all_of(flag, negation(self.flag(any_of(*clashes))))) if clashes else flag

    def answers(self, network: Network, picks: Indices) -> dict[str, Answer]:
        """The answers, by folded name, that a box's picks stand for. What is left out may be anything."""
        space, picks = network.space, network.applicable(picks[:, None])[:, 0]
        answers: dict[str, Answer] = {}
        for input, pick, unknown in zip(space.inputs, picks.tolist(), space.anys, strict=True):
            if pick != unknown and input.ask.name in self.questions:
                (ask, option), answer = self.questions[input.ask.name], _example(input, pick - input.first)
                if isinstance(answer, float) and abs(answer) >= MAX_NUMBER:  # it only stands for "any"
                    continue
                if option:
                    chosen = answers.get(fold(ask.name))
                    others = chosen if isinstance(chosen, Selection) else ()
                    answer = Selection([*others, fold(option)] if answer else others)
                elif isinstance(answer, float) and self._is_whole(input.ask.name):
                    answer = float(math.floor(answer))
                answers[fold(ask.name)] = answer
        return answers


def satisfying(
    network: Network, goal: str, box: Box | None = None, work: float = THOROUGH, value: bool | str = True
) -> Indices | None:
    """Picks under which a goal has a value; None if there are none. Raises Undecided past the budget."""
    box = box or Box(network.space, {})
    return find(Claim(network, goal, value).within(box), box, True, Budget(work))


def true_in_samples(network: Network, count: int) -> set[str]:
    """The yes/no goals that hold in any of up to `count` random cases."""
    box, open_claims = Box(network.space, {}), [Claim(network, goal, True) for goal in network.goals]
    for bounds in network.batches(box, box.samples(min(count, MAX_SAMPLED // (len(box.counts) or 1)))):
        open_claims = [claim for claim in open_claims if not claim.margins(bounds).holds.any()]
    return set(network.goals) - {claim.goal for claim in open_claims}


def within_ranges(space: Space) -> Box:
    ends = {
        place: list(map(own.cell, own.ask.limits)) for place, own in enumerate(space.inputs) if own.ask.range
    }
    return Box(space, {place: (2 << high) - (1 << low) for place, (low, high) in ends.items()})


def _example(input: Input, cell: int) -> Answer:
    answer, (low, high) = input.example(cell), input.ask.limits
    if isinstance(answer, float) and input.cell(inside := min(max(answer, low), high)) == cell:
        return inside
    return answer


def _asked(variable: Variable) -> Ask:
    options = (*variable.options, NO_OPTION) if variable.options else ()
    return Ask(variable.name, "", options, variable.range and ANY_NUMBER)


def _of(name: str, statement: Neuron | Rule | Note) -> Statement:
    if isinstance(statement, Rule):
        return replace(statement, consequents=(statement.consequents[0]._replace(name=name),))
    return replace(statement, name=name)


def _meaning(statement: Statement) -> Hashable:
    match statement:
        case Neuron(_, terms, option, activation):
            return (
                option,
                activation,
                _multiset((t.weight, t.condition and canonical(t.condition)) for t in terms),
            )
        case Rule(premise, consequents, strength):
            return canonical(premise), consequents, strength
    return statement


def _multiset(parts: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(parts).items())


def _fuzziness(core: KnowledgeBase, name: str) -> Hashable:
    """What else a name's value depends on in a fuzzy system."""
    if core.model == "neural":
        return None
    sets = frozenset((fold(s.label), s.shape, s.parameters) for s in core.sets.get(name, []))
    return core.model, frozenset(operators(core).items()), sets, core.variables[name].range
