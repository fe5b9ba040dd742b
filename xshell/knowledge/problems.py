"""Semantic checks on a knowledge base whose lines parse and whose names are resolved."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from graphlib import CycleError
from itertools import combinations

from xshell.errors import Problem, XshellError
from xshell.knowledge.answers import example_answers
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.formulas import names_in
from xshell.knowledge.fuzzy_checks import fuzzy_problems
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import (
    Chances,
    Conclude,
    Condition,
    Example,
    Frequencies,
    FuzzySet,
    Kind,
    Let,
    Neuron,
    Note,
    Premise,
    RuleChain,
    Score,
    Setting,
    Statement,
    Variable,
    conditions,
    names_read,
)
from xshell.knowledge.writing import subject

MAX_CHAIN = 2500
MAX_CHAIN_NAMES = 500  # concluded by one `ELSE IF` chain: each reads every branch above its own
MAX_INPUTS = 20_000
MAX_EXCLUDED = 3  # options of one conclusion that required rules may rule out: each doubles its size
MAX_COMBINATIONS = 500  # of conditions that meet one `at least`, in a fuzzy system


def validate(kb: KnowledgeBase, problems: list[Problem]) -> list[Problem]:
    """The problems found so far, and those of the knowledge base as a whole."""
    problems = [*problems, *_repeats(kb), *_bad_declarations(kb), *_bad_definitions(kb), *_bad_graph(kb)]
    if not problems:  # these checks need every name to be declared, and no cycle
        problems = [*_bad_formulas(kb), *_bad_fuzzy_premises(kb), *_bad_requirements(kb), *_bad_examples(kb)]
    return [*problems, *fuzzy_problems(kb if problems or kb.model == "neural" else kb.core)]


def identity(statement: Statement) -> Hashable | None:
    """The key that no two statements may share; None for a statement that may be repeated."""
    match statement:
        case Variable(name):
            return "declaration", fold(name)
        case Neuron(name, _, option) | Score(name, _, option):
            return "neuron", fold(name), option and fold(option)
        case Let(name) | Chances(name) | Frequencies(name) | Note("otherwise", name):
            return type(statement).__name__, fold(name)
        case Note(keyword, name, value):
            return keyword, fold(name), value and fold(value)
        case Setting(key) if key != "source":
            return key
        case FuzzySet(name, label):
            return "set", fold(name), fold(label)
    return None


def _repeats(kb: KnowledgeBase) -> Iterator[Problem]:
    first: dict[Hashable, Statement] = {}
    for statement in kb.statements:
        about = identity(statement)
        if about in first:
            name = statement.key if isinstance(statement, Setting) else getattr(statement, "name", "")
            where = f"on line {first[about].line}" if first[about].line else "earlier"
            yield Problem(statement.line, f"{name or 'this'} is already given {where}. Keep one of the two.")
        elif about is not None:
            first[about] = statement


def _bad_declarations(kb: KnowledgeBase) -> Iterator[Problem]:
    for ask in [*kb.inputs.values()][MAX_INPUTS:][:1]:
        yield Problem(ask.line, f"{ask.name} is past the limit of {MAX_INPUTS:,} questions.")
    for variable in kb.every(Variable):
        for option, times in Counter(map(fold, variable.options)).items():
            if times > 1:
                yield Problem(variable.line, f"{variable.name} lists {option} twice.")
        if variable.range and not float(variable.range[0]) < float(variable.range[1]):
            yield Problem(variable.line, f"the range of {variable.name} is empty. Put the lower end first.")
        elif variable.range and variable.is_whole and math.ceil(variable.range[0]) > variable.range[1]:
            yield Problem(variable.line, f"the range of {variable.name} holds no whole number. Widen it.")
        if isinstance(variable, Conclude) and variable.is_any_of:
            yield Problem(variable.line, "only a question is `any of`. Conclude each option by its own name.")
        if isinstance(variable, Conclude) and len(variable.options) == 1:
            yield Problem(variable.line, f"{variable.name} needs at least two options to choose from.")


def _bad_definitions(kb: KnowledgeBase) -> Iterator[Problem]:
    chains = {name: [c for c in found if not c.is_required] for name, found in kb.chains.items()}
    forms: dict[str, Mapping[str, Sequence[Statement]]] = {
        "a neuron": kb.neurons,
        "a score": kb.scores,
        "a formula": {name: [let] for name, let in kb.lets.items()},
        "rules": {name: found for name, found in chains.items() if found} | kb.rules,
    }
    for (one, some), (other, more) in combinations(forms.items(), 2):
        for name in some.keys() & more.keys():
            line = max(some[name][0].line, more[name][0].line)
            yield Problem(line, f"{name} has both {one} and {other}. Keep one or the other.")
    for name in [*kb.neurons, *kb.scores]:
        if default := kb.note("otherwise", name):
            form = "neurons" if name in kb.neurons else "scores"
            yield Problem(default.line, f"OTHERWISE goes with rules, and {name} has {form}.")
    for name, neurons in kb.neurons.items():
        if len({neuron.activation for neuron in neurons}) > 1 and kb.variables[name].kind is Kind.CHOICE:
            odd = next(neuron for neuron in neurons if neuron.activation != neurons[0].activation)
            yield Problem(odd.line, f"{subject(name, odd.option)} must have the activation of its rivals.")


def _bad_graph(kb: KnowledgeBase) -> Iterator[Problem]:
    """Cycles, and dependencies past their limits."""
    for wide in (chain for chain in kb.every(RuleChain) if len(concluded(chain)) > MAX_CHAIN_NAMES):
        yield Problem(wide.line, f"one `ELSE IF` chain may conclude up to {MAX_CHAIN_NAMES} names. Split it.")
        return
    try:
        deepest = max(kb.depths, key=kb.depths.__getitem__, default="")
    except CycleError as error:
        cycle = error.args[1][::-1]
        chain = " needs ".join(cycle if len(cycle) < 12 else [*cycle[:9], "…", cycle[-1]])
        yield Problem(_line_of(kb, cycle[0], cycle[1]), f"there is a cycle: {chain}. Break one of its links.")
        return
    if deepest and kb.depths[deepest] > MAX_CHAIN:
        message = f"{deepest} ends a chain of conclusions longer than the limit of {MAX_CHAIN:,}."
        yield Problem(_line_of(kb, deepest, kb.sources[deepest][0]), message)


def _line_of(kb: KnowledgeBase, name: str, source: str) -> int:
    """Where `name` reads `source`."""
    lines = (line for line, premise in kb.premises([name]) if source in names_read(premise))
    return next(lines, [*kb.rules.get(name, []), kb.lets.get(name) or kb.variables[name]][0].line)


def reads(statement: Statement) -> set[str]:
    """The names that a statement's premises and formulas read."""
    return {source for sources in KnowledgeBase((statement,)).sources.values() for source in sources}


def _bad_formulas(kb: KnowledgeBase) -> Iterator[Problem]:
    """Formulas that have no value whatever the answers."""
    if not kb.lets:
        return
    from xshell.knowledge.intervals import EVERYTHING, NoValue, evaluate  # not needed without formulas

    values = dict.fromkeys(kb.variables, EVERYTHING)
    for let in (kb.lets[name] for name in kb.depths if name in kb.lets):
        try:
            values[let.name] = evaluate(let.formula, values)
        except NoValue as failure:
            if failure.is_certain:
                yield Problem(let.line, f"the formula for {let.name} always {failure.cause}. Correct it.")


def _bad_fuzzy_premises(kb: KnowledgeBase) -> Iterator[Problem]:
    """Formulas, comparisons and counts that a fuzzy system cannot compute."""
    if kb.model == "neural":
        return
    read = [(let.line, name) for let in kb.lets.values() for name in names_in(let.formula)]
    for line, premise in kb.premises():
        read += ((line, name) for c in conditions(premise) if c.other for name in names_read(c))
        if _combination_count(premise) > MAX_COMBINATIONS:
            limit = f"a fuzzy `at least` may be met in up to {MAX_COMBINATIONS} ways"
            yield Problem(line, f"{limit}. List fewer conditions.")
    for line, name in read:
        if name not in kb.lets and (name not in kb.inputs or kb.inputs[name].guard):
            message = f"a fuzzy system computes only with numbers that are always asked, not {name}."
            yield Problem(line, message)


def _combination_count(premise: Premise) -> int:
    if isinstance(premise, Condition):
        return 1
    return max([math.comb(len(premise.parts), premise.minimum), *map(_combination_count, premise.parts)])


def _bad_requirements(kb: KnowledgeBase) -> Iterator[Problem]:
    excluded: dict[str, set[str]] = {}
    read = {source for sources in kb.sources.values() for source in sources} if kb.chains else set()
    for rule in (rule for chain in kb.every(RuleChain) if chain.is_required for rule in chain.branches):
        if rule.strength != 1 or rule.consequents[0].strength is not None:
            yield Problem(rule.line, "a required rule beats every strength, so it takes none. Delete it.")
        for name, option, is_negated, *_ in rule.consequents:
            if kb.variables[name].range:
                yield Problem(rule.line, f"REQUIRE gives yes, no or an option, and {name} is a number.")
            elif kb.model != "neural" and name in read:
                yield Problem(rule.line, "in a fuzzy system, REQUIRE is for a conclusion that no rule reads.")
            elif option and is_negated:
                excluded.setdefault(name, set()).add(option)
                if len(excluded[name]) > MAX_EXCLUDED:
                    limit = f"REQUIRE may rule out up to {MAX_EXCLUDED} options of {name}"
                    yield Problem(rule.line, f"{limit}. Name the option that it requires instead.")


def _bad_examples(kb: KnowledgeBase) -> Iterator[Problem]:
    for example in kb.every(Example):
        try:
            example_answers(kb, example)
        except XshellError as error:
            yield Problem(example.line, str(error))
