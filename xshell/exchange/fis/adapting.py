"""Restating a fuzzy system as MATLAB needs it: only numbers for variables, and every output in each rule."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from itertools import product, zip_longest
from math import prod

from xshell.errors import KnowledgeError, Problem
from xshell.exchange import unique_name
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Ask, Condition, Consequent, FuzzySet, Premise, Rule, Variable, all_of
from xshell.text import listed, numeral

MAX_SPLITS = 64  # rules that one rule on several options may become


def refusal(*causes: tuple[int, str]) -> KnowledgeError:
    """The error for what these lines hold."""
    return KnowledgeError(Problem(line, f"a .fis file cannot hold {what}.") for line, what in causes)


class FisSystem:
    """The parts of a `.fis` file. Each step of an export restates some in place, with the same results."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb, self.model, self.operators = kb, kb.model, operators(kb)
        self.notes: list[str] = []  # for the user, on what is restated
        self.sets = defaultdict(list, {name: list(sets) for name, sets in kb.sets.items()})
        self.inputs = {name: ask if ask.range else self._as_number(ask) for name, ask in kb.inputs.items()}
        self.outputs: dict[str, Variable] = {}
        self._degrees: dict[str, dict[str | None, str]] = {}  # the output for each option of a conclusion
        taken = set(map(fold, kb.variables))
        for name, variable in kb.conclusions.items():
            if kb.model == "mamdani" or variable.range or kb.default(name):
                self.outputs[name] = variable
                continue
            own = {o: unique_name(f"{name}-{o}", taken) if o else name for o in variable.options_or_none}
            self._degrees[name] = own
            self.outputs |= {new: Variable(new, range=(Decimal(0), Decimal(1))) for new in own.values()}
            self.notes.append(f"{name} is written as a degree from 0 to 1, in {listed(own.values())}.")
        self.rules = [
            replace(rule, premise=premise, consequents=tuple(self._consequents(rule.consequents)))
            for rule in kb.every(Rule)
            for premise in self._split(rule.premise)
        ]

    def _as_number(self, ask: Ask) -> Ask:
        """A yes/no or choice question as a number, with a set for yes or for each option."""
        name, options = ask.name, list(enumerate(ask.options, 1))
        if not options:
            self.notes.append(f"{name} is written as a number, from -1 for no to 1 for yes.")
            self.sets[name] = [FuzzySet(name, "yes", "triangle", (-1, 1, 1))]
            return replace(ask, range=(Decimal(-1), Decimal(1)))
        self.notes.append(f"{name} is written as a number: {listed(f'{n} for {o}' for n, o in options)}.")
        self.sets[name] = [FuzzySet(name, o, "triangle", (n - 1, n, n + 1)) for n, o in options]
        return replace(ask, options=(), range=(Decimal(1), Decimal(max(len(options), 2))))

    def _consequents(self, consequents: tuple[Consequent, ...]) -> Iterator[Consequent]:
        """A rule's consequents on the new outputs. It gives 0 to the options that it does not name."""
        yield from (c for c in consequents if c.name not in self._degrees)
        for name in dict.fromkeys(c.name for c in consequents if c.name in self._degrees):
            for option, output in self._degrees[name].items():
                own = [c for c in consequents if (c.name, c.value) == (name, option)]
                terms = [term for c in own for term in c.formula or [(Decimal(not c.negated), None)]]
                yield Consequent(output, formula=tuple(terms) or ((Decimal(0), None),))

    def _split(self, premise: Premise) -> list[Premise]:
        """One premise for each combination of the options that it allows. Options exclude each other."""
        allowed: dict[str, list[str]] = {}
        rest = []
        for part in _conjuncts(premise):
            if isinstance(part, Condition) and (ask := self.kb.inputs.get(part.name)) and ask.options:
                options = allowed.get(ask.name, ask.options if part.negated else part.values)
                allowed[ask.name] = [o for o in dict.fromkeys(options) if (o in part.values) != part.negated]
            else:
                rest.append(part)
        alternatives = [_alternatives(self.kb.inputs[name], options) for name, options in allowed.items()]
        if prod(map(len, alternatives)) > MAX_SPLITS:
            return [premise]
        return [all_of(*chosen, *rest) for chosen in product(*alternatives)]

    def substitute(self, pieces: Mapping[Consequent, list[FuzzySet]]) -> None:
        """Put one or more new sets in place of some consequents, and repeat each rule for each of its own."""
        taken = {name: {fold(s.label) for s in self.sets[name]} for name in self.outputs}
        labels: dict[Consequent, list[Consequent]] = {}
        for old, sets in pieces.items():
            named = [replace(s, label=unique_name(s.label, taken[old.name])) for s in sets]
            self.sets[old.name] += named
            labels[old] = [Consequent(old.name, s.label) for s in named]
        self.rules = [
            new
            for rule in self.rules
            for new in _repeated(rule, [labels.get(c, [c]) for c in rule.consequents])
        ]


def _repeated(rule: Rule, by_output: Iterable[list[Consequent]]) -> list[Rule]:
    """Copies of a rule that conclude the first consequent of each list, then the second, and so on."""
    return [replace(rule, consequents=tuple(filter(None, row))) for row in zip_longest(*by_output)]


def _conjuncts(premise: Premise) -> tuple[Premise, ...]:
    if isinstance(premise, Condition) or premise.operator == "OR" or premise.negated:
        return (premise,)
    return premise.parts


def _alternatives(ask: Ask, options: list[str]) -> list[Condition]:
    """A condition for each option, or a single NOT where they are all but one."""
    if len(options) == len(ask.options) - 1 > 1:
        return [Condition(ask.name, tuple(set(ask.options) - set(options)), negated=True)]
    return [Condition(ask.name, (option,)) for option in options]


def separate_averages(system: FisSystem) -> None:
    """Make each Sugeno output average only the rules that conclude it. MATLAB counts the others as 0."""
    if system.operators["defuzzifier"] != "wtaver" or not (partial := _partial(system, system.rules)):
        return
    if not _partial(system, joined := _joined(system.rules)):
        system.rules = joined
    elif any(source for rule in system.rules for c in rule.consequents for _, source in c.formula):
        line, name = partial
        cause = f"a rule that leaves out {name}, beside linear formulas: MATLAB would count it as {name} = 0"
        raise refusal((line, f"{cause}. Give every rule every output, or each output a file of its own"))
    else:
        _convert_to_centres(system)


def _partial(system: FisSystem, rules: list[Rule]) -> tuple[int, str] | None:
    """The line of the first rule that leaves out an output, and that output."""
    for rule in rules:
        concluded = {consequent.name for consequent in rule.consequents}
        if name := next((name for name in system.outputs if name not in concluded), None):
            return rule.line, name
    return None


def _joined(rules: list[Rule]) -> list[Rule]:
    """Rules with the same premise and strength, joined across their outputs."""
    groups: dict[Rule, dict[str, list[Consequent]]] = defaultdict(dict)
    for rule in rules:
        for consequent in rule.consequents:
            groups[replace(rule, consequents=())].setdefault(consequent.name, []).append(consequent)
    return [new for rule, by_output in groups.items() for new in _repeated(rule, by_output.values())]


def _convert_to_centres(system: FisSystem) -> None:
    """Make it a Mamdani system, whose rules may leave outputs out, with a one-point set for each constant."""
    constants: dict[str, dict[str, Decimal]] = defaultdict(dict)

    def as_set(consequent: Consequent) -> Consequent:
        value = sum((factor for factor, _ in consequent.formula), Decimal(0))
        constants[consequent.name][numeral(value)] = value
        return Consequent(consequent.name, numeral(value))

    system.model, system.operators["defuzzifier"] = "mamdani", "centres"
    system.rules = [replace(rule, consequents=tuple(map(as_set, rule.consequents))) for rule in system.rules]
    for name, output in system.outputs.items():
        ends = [*(output.range or ()), *constants[name].values()]  # a constant may lie outside the range
        system.outputs[name] = replace(output, range=(min(ends), max(ends)))
        system.sets[name] = [
            FuzzySet(name, n, "triangle", (float(v),) * 3) for n, v in constants[name].items()
        ]
