"""Writing a fuzzy knowledge base as a MATLAB `.fis` file, or naming what that format cannot hold."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from decimal import Decimal

from xshell.errors import XshellError
from xshell.exchange.fis.adapting import FisSystem, refusal, separate_averages
from xshell.exchange.fis.centres import replace_centres
from xshell.exchange.fis.reading import METHODS, SHAPES
from xshell.exchange.fis.sets import make_sets_portable
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import (
    Consequent,
    Junction,
    Let,
    Premise,
    Rule,
    RuleChain,
    Variable,
    conditions,
    is_core,
    premises_of,
)
from xshell.knowledge.writing import write_premise
from xshell.text import listed, numeral, printable

FUNCTIONS = {shape: function for function, shape in SHAPES.items()}
# fuzzylite rebuilds each rule as a sentence, in which these are keywords, hedges and functions.
RESERVED = re.compile(
    r"|if|is|then|and|or|with|any|extremely|not|seldom|somewhat|very|f?abs|a?(?:cos|sin|tan)h?|atan2"
    r"|ceil|floor|round|exp|log|log10|log1p|pow|sqrt|fmod|min|max|[gl][te]|n?eq"
)


def write_fis(kb: KnowledgeBase, notify: Callable[[str], None] = lambda _note: None) -> str:
    """The file's text. `notify` is told how it states things differently from the knowledge base."""
    writer = _Writer(system := _restated(kb))
    for note in system.notes:
        notify(note)
    if renamed := [f"{name} as {spelling}" for name, spelling in writer.names.items() if name != spelling]:
        notify(f"So that fuzzylite reads every name, the file has {listed(renamed)}.")
    return "\n".join(writer.lines()) + "\n"


def _restated(kb: KnowledgeBase) -> FisSystem:
    if kb.model == "neural":
        raise XshellError(
            "A .fis file holds a fuzzy system, and this is a neural one. Export it as .clp or .dot."
        )
    if causes := list(_unwritable_statements(kb)):
        raise refusal(*causes)
    system = FisSystem(kb.core)
    faults = ((rule.line, what) for rule in system.rules if (what := _rule_fault(rule, system.inputs)))
    if causes := list(_unwritable_variables(system)) or list(faults):
        raise refusal(*causes)
    separate_averages(system)
    if system.operators["defuzzifier"] == "centres":
        replace_centres(system)
    make_sets_portable(system)
    return system


def _unwritable_statements(kb: KnowledgeBase) -> Iterator[tuple[int, str]]:
    for statement in kb.statements:
        match statement:
            case Let(name):
                yield statement.line, f"the formula `let {name}`"
            case RuleChain(_, is_required):
                yield statement.line, "`REQUIRE`" if is_required else "`ELSE IF`"
            case Variable(name, is_any_of=True):
                yield statement.line, f"the `any of` question {name}"
            case _ if premise := next((p for p in premises_of(statement) if not is_core(p)), None):
                yield statement.line, f"`{write_premise(premise)}`"


def _unwritable_variables(system: FisSystem) -> Iterator[tuple[int, str]]:
    if not system.inputs or not system.outputs:
        yield 0, "a system with no input or no conclusion"
    yield from ((ask.line, f"the guard on {name}") for name, ask in system.inputs.items() if ask.guard)
    for name, variable in (system.kb.intermediates | system.outputs).items():
        if not variable.range:
            yield variable.line, f"the {'choice' if variable.options else 'yes/no'} conclusion {name}"


def _rule_fault(rule: Rule, inputs: Collection[str]) -> str:
    """What keeps a rule from being one operator, and at most one set for each input and output."""
    junctions, seen = list(_junctions(rule.premise)), set()
    if any(junction.negated for junction in junctions):
        return "NOT before a bracket"
    if len({junction.operator for junction in junctions}) > 1:
        return "AND and OR in one rule. Give each side of the OR a rule of its own"
    for condition in conditions(rule.premise):
        if (name := condition.name) not in inputs:
            return f"a rule that reads the conclusion {name}"
        if condition.comparison:
            return f"the comparison on {name}, only its sets"
        if name in seen or len(condition.values) > 1:
            return f"two conditions on {name} in one rule. Give each a rule of its own"
        seen.add(name)
    counts = Counter(consequent.name for consequent in rule.consequents)
    return next((f"a rule that concludes {name} twice" for name in counts if counts[name] > 1), "")


def _junctions(premise: Premise) -> Iterator[Junction]:
    if isinstance(premise, Junction):
        yield premise
        yield from (junction for part in premise.parts for junction in _junctions(part))


class _Writer:
    def __init__(self, system: FisSystem) -> None:
        self.system, self.names = system, _portable_names(system.inputs | system.outputs)
        # Each variable's membership functions, by label or by a formula's factors: their numbers and texts.
        self.functions: dict[str, dict[object, tuple[int, str]]] = {name: {} for name in self.names}
        for name in self.names if system.model == "mamdani" else system.inputs:
            labels = _portable_names([s.label for s in system.sets[name]])
            for number, s in enumerate(system.sets[name], 1):
                self.functions[name][s.label] = number, _mf(labels[s.label], FUNCTIONS[s.shape], s.parameters)

    def lines(self) -> Iterator[str]:
        system = self.system
        rules = list(map(self._rule, system.rules))  # first, since they add the formulas to `functions`
        yield from ("[System]", f"Name='{_escaped(system.kb.title or 'untitled')}'", f"Type='{system.model}'")
        yield from ("Version=2.0", f"NumInputs={len(system.inputs)}", f"NumOutputs={len(system.outputs)}")
        yield f"NumRules={len(rules)}"
        for key, method in system.operators.items():
            yield f"{METHODS[key]}='{method.replace('product', 'prod')}'"
        for role, variables in (("Input", system.inputs), ("Output", system.outputs)):
            for number, (name, variable) in enumerate(variables.items(), 1):
                yield from ("", f"[{role}{number}]", f"Name='{self.names[name]}'")
                yield from (f"Range={_vector(variable.range or ())}", f"NumMFs={len(self.functions[name])}")
                yield from (f"MF{index}={text}" for index, text in self.functions[name].values())
        yield from ("", "[Rules]", *rules)

    def _rule(self, rule: Rule) -> str:
        numbers = {consequent.name: self._number(consequent) for consequent in rule.consequents}
        for condition in conditions(rule.premise):
            number, _ = self.functions[condition.name][condition.values[0] if condition.values else "yes"]
            numbers[condition.name] = -number if condition.negated else number
        inputs = " ".join(str(numbers.get(name, 0)) for name in self.system.inputs)
        outputs = " ".join(str(numbers.get(name, 0)) for name in self.system.outputs)
        is_or = isinstance(rule.premise, Junction) and rule.premise.operator == "OR"
        return f"{inputs}, {outputs} ({numeral(rule.strength)}) : {2 if is_or else 1}"

    def _number(self, consequent: Consequent) -> int:
        functions = self.functions[consequent.name]
        if not consequent.formula:
            return functions[consequent.value][0]
        factors: dict[str | None, Decimal] = dict.fromkeys([*self.system.inputs, None], Decimal(0))
        for factor, source in consequent.formula:
            factors[source] += factor
        key, number = tuple(factors.values()), len(functions) + 1
        kind, parameters = ("linear", key) if any(key[:-1]) else ("constant", key[-1:])
        return functions.setdefault(key, (number, _mf(f"mf{number}", kind, parameters)))[0]


def _mf(label: str, kind: str, parameters: Iterable[Decimal | float]) -> str:
    return f"'{label}':'{kind}',{_vector(parameters)}"


def _vector(numbers: Iterable[Decimal | float]) -> str:
    return f"[{' '.join(map(numeral, numbers))}]"


def _escaped(text: str) -> str:
    """Without quotes, after which MATLAB evaluates a string, or signs at which fuzzylite splits a line."""
    return re.sub(r"[=:#]|//", "_", printable(text).replace("'", "’"))


def _portable_names(names: Collection[str]) -> dict[str, str]:
    """Each name, numbered if it would be reserved or repeated once fuzzylite has dropped its signs."""
    spellings, taken = {}, set[str]()
    for name in sorted(names, key=lambda name: _as_read(name) != name):
        spelling, number = _escaped(name), len(taken)
        while _as_read(spelling) in taken or RESERVED.fullmatch(_as_read(spelling)):
            number += 1
            spelling = f"{_escaped(name)}_{number}"
        taken.add(_as_read(spelling))
        spellings[name] = spelling
    return spellings


def _as_read(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]", "", name)
