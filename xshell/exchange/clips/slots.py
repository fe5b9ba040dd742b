"""Names as the slots of one `case` fact, and premises as patterns and tests on those slots.

A slot is nil while its value is unknown. A premise's truth is 1, 0, or 0.5 while it is in doubt.
"""

import re
from collections.abc import Iterable
from decimal import Decimal
from textwrap import indent

from xshell.exchange import unique_name
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import quoted
from xshell.knowledge.statements import OPPOSITES, Condition, Kind, Premise, Variable, without_outer_not
from xshell.text import printable

MULTISLOTS = ("fired", "assumes")
RESERVED = ("id", "case", "value", *MULTISLOTS)  # the slots and variables of every file


def number(value: Decimal | float) -> str:
    """As a float, since a CLIPS integer overflows."""
    return repr(float(value))


def literal(value: bool | str) -> str:
    return str(value).upper() if isinstance(value, bool) else quoted(value)


def call(opening: str, arguments: Iterable[str]) -> str:
    """One argument a line, and the closing bracket."""
    return "\n".join([opening, *(indent(argument, "  ") for argument in arguments)]) + ")"


class Slots:
    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self._taken = set(RESERVED)
        valid_first = sorted(kb.variables, key=lambda name: _symbol(name) != name)
        self.of = {name: self._new(name) for name in valid_first}
        self.guards = {name: self._new(f"{name}-applies") for name, ask in kb.inputs.items() if ask.guard}
        self.levels = {  # what a tanh or sigmoid neuron passes on, beside its verdict
            name: self._new(f"{name}-level")
            for name, (neuron, *_) in kb.neurons.items()
            if neuron.activation != "step" and kb.variables[name].kind is Kind.YESNO
        }

    def _new(self, name: str) -> str:
        return unique_name(_symbol(name), self._taken)

    def values(self, variable: Variable) -> list[str]:
        """The values of a yes/no or choice slot, other than nil."""
        if not variable.options:
            return ["TRUE", "FALSE"]
        return [*map(literal, variable.options), *([] if variable.name in self.kb.inputs else ["tie"])]

    def holding(self, condition: Condition) -> list[str]:
        """The values that meet a condition. A NOT lists them too, so as never to match nil."""
        named = [*map(literal, condition.values)] or ["TRUE"]
        if not condition.negated:
            return named
        excluded = set(named)
        return [value for value in self.values(self.kb.variables[condition.name]) if value not in excluded]


def _symbol(name: str) -> str:
    """A name as a CLIPS variable: with no spaces, quotes or brackets, and starting with a letter."""
    symbol = re.sub(r"[^\w*.-]+", "_", name)
    return symbol if symbol[0].isalpha() else f"x{symbol}"


class Defrule:
    """One defrule that fills a slot while it is nil. Its patterns grow as its parts are written."""

    def __init__(self, slots: Slots, slot: str) -> None:
        self.slots, self.slot = slots, slot
        self.constraints = {slot: "nil"}
        self.bound: dict[str, None] = {}
        self.tests: list[str] = []

    def variable(self, slot: str) -> str:
        self.bound[slot] = None
        return f"?{slot}"

    def require(self, premise: Premise) -> None:
        """Add a premise: as slot constraints where it can be, and else as a test."""
        if isinstance(premise, Condition):
            slot = self.slots.of[premise.name]
            if slot not in self.constraints and (constraint := self._constraint(slot, premise)):
                self.constraints[slot] = constraint
                if guard := self.slots.guards.get(premise.name):
                    self.constraints[guard] = "TRUE"
                return
        elif (junction := without_outer_not(premise)).operator == "AND":
            for part in junction.parts:
                self.require(part)
            return
        self.tests.append(f"(= 1 {self.truth(premise)})")

    def _constraint(self, slot: str, condition: Condition) -> str:
        if condition.comparison:
            return f"~nil&:({_comparison(condition)} {self.variable(slot)} {number(condition.threshold)})"
        return "|".join(self.slots.holding(condition))

    def truth(self, premise: Premise) -> str:
        if isinstance(premise, Condition):
            guard = self.slots.guards.get(premise.name)
            own = self.unguarded(premise)
            return f"(min (is {self.variable(guard)} TRUE) {own})" if guard else own
        junction = without_outer_not(premise)
        parts = [self.truth(part) for part in junction.parts] or ["1" if junction.operator == "AND" else "0"]
        return f"({'min' if junction.operator == 'AND' else 'max'} {' '.join(parts)})"

    def unguarded(self, condition: Condition) -> str:
        variable = self.variable(self.slots.of[condition.name])
        if condition.comparison:
            return f"(compared {variable} {_comparison(condition)} {number(condition.threshold)})"
        return f"(is {' '.join([variable, *self.slots.holding(condition)])})"

    def text(self, suffix: str, comment: str, *actions: str, is_late: bool = False) -> str:
        """The whole defrule. A late one waits for the others, which only saves work."""
        salience = ["(declare (salience -1))"] if is_late else []
        case = call("?case <- (case", map(self._pattern, self.constraints | self.bound))
        body = [*salience, case, *(f"(test {test})" for test in self.tests), "=>", *actions]
        return call(f"(defrule {self.slot}{suffix} {quoted(printable(comment))}", body)

    def setting(self, value: str) -> str:
        return f"(modify ?case ({self.slot} {value}))"

    def _pattern(self, slot: str) -> str:
        variable = "" if slot not in self.bound else f"$?{slot}" if slot in MULTISLOTS else f"?{slot}"
        return f"({slot} {'&'.join(filter(None, [variable, self.constraints.get(slot)]))})"


def _comparison(condition: Condition) -> str:
    return OPPOSITES[condition.comparison] if condition.negated else condition.comparison
