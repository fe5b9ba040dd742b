"""A neural knowledge base as a CLIPS program, with a defrule for each rule and one for each sum.

Each fills a slot of the case only once its value is sure. So the order of firing never matters, and an
unknown answer is never taken for a no.
"""

from collections.abc import Iterator
from decimal import Decimal
from textwrap import indent

from xshell.errors import KnowledgeError, Problem, XshellError
from xshell.exchange.clips.functions import functions_for
from xshell.exchange.clips.slots import Defrule, Slots, call, literal, number
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.formulas import names_in
from xshell.knowledge.spelling import spelled
from xshell.knowledge.statements import Condition, Let, Premise, Rule, Term, Variable, all_of
from xshell.knowledge.writing import write_premise, write_statement
from xshell.text import printable

UNBOUNDED = Decimal("1e150")
LEVELS = {"tanh": (-1, 1), "sigmoid": (0, 1)}
USAGE = """\
; Written by xshell. Assert a `case` with the answers, (run), and read the conclusions from the same fact.
; Yes and no are TRUE and FALSE, and an option is a string. An answer left out is nil: don't know.
; A conclusion stays nil unless the answers prove it. A sum takes a number as given, and one that is
; left out to lie in its range; the slot `assumes` then names it."""

Sums = dict[str | None, list[str]]  # the terms of each option's sum, or of the only sum


def write_clips(kb: KnowledgeBase) -> str:
    if kb.model != "neural":
        raise XshellError("CLIPS has no fuzzy sets, and this is a fuzzy system. Export it as .fis or .dot.")
    if kb.lets:
        why = "CLIPS computes with floats, so its verdict could differ at a threshold."
        raise KnowledgeError(
            Problem(let.line, f"`let {spelled(let.name)}` is not exported: {why}") for let in kb.every(Let)
        )
    writer, core = _Writer(kb), kb.core
    rules = "\n\n".join(rule for name in core.depths for rule in writer.defrules(name))
    heading = f"; {printable(kb.title)}\n{USAGE}" if kb.title else USAGE
    return "\n\n".join([heading, writer.template(), *functions_for(rules), rules]) + "\n"


class _Writer:
    def __init__(self, original: KnowledgeBase) -> None:
        self.kb = kb = original.lowered.core
        self.lowered, self.slots = original.lowered, Slots(kb)
        self.incomplete = {note.name for note in kb.notes("incomplete")}
        self.numbers = {id(rule): number for number, rule in enumerate(kb.every(Rule), 1)}  # as in `show`

    def template(self) -> str:
        kb, slots = self.kb, self.slots
        lines = ["(slot id (default-dynamic (gensym*)))  ; keeps cases with the same answers apart"]
        asked = {name: ask for name, ask in kb.inputs.items() if name not in self.lowered.computed}
        for heading, group in (("Questions", asked), ("Conclusions", kb.conclusions)):
            lines += [f"; {heading}", *map(self._slot, group.values())]
        working = [
            *(self._slot(kb.variables[name]) for name in [*kb.intermediates, *self.lowered.computed]),
            *(f"(slot {slot})" for slot in [*slots.guards.values(), *slots.levels.values()]),
        ]
        if any(map(self._is_contested, kb.rules)):
            working.append("(multislot fired)")
        if any(map(self._numbers, kb.neurons)):
            working.append("(multislot assumes)")
        lines += ["; Worked out on the way", *working] if working else []
        return "\n".join(["(deftemplate case", indent("\n".join(lines), "  "), ")"])

    def _slot(self, variable: Variable) -> str:
        slot = self.slots.of[variable.name]
        allowed = (
            "(type SYMBOL NUMBER) (allowed-symbols nil)"
            if variable.range
            else f"(allowed-values nil {' '.join(self.slots.values(variable))})"
        )
        about = [spelled(variable.name) if slot != variable.name else "", variable.text]
        comment = printable(": ".join(filter(None, about)))
        return f"(slot {slot} {allowed} (default nil)){comment and '  ; '}{comment}"

    def defrules(self, name: str) -> Iterator[str]:
        """The defrules that work out one name, or whether its question applies."""
        if name in self.lowered.computed:
            yield self._comparing(name)
        if name in self.kb.inputs:
            if guard := self.kb.inputs[name].guard:
                defrule = self._on(slot := self.slots.guards[name], guard)
                comment = f"{spelled(name)} applies if {write_premise(guard)}"
                yield defrule.text("", comment, defrule.setting("TRUE"))
                yield self._otherwise(slot, [guard], False)
        elif name in self.kb.rules and not self._is_contested(name):
            yield from self._direct(name)
        else:
            yield from self._summed(self.kb.variables[name])

    def _on(self, slot: str, premise: Premise) -> Defrule:
        defrule = Defrule(self.slots, slot)
        defrule.require(premise)
        return defrule

    def _comparing(self, name: str) -> str:
        """The defrule that compares one number with another."""
        difference, comparison = self.lowered.computed[name]
        defrule = Defrule(self.slots, self.slots.of[name])
        pair = [defrule.variable(self.slots.of[source]) for source in names_in(difference)]
        defrule.tests += [f"(numberp {variable})" for variable in pair]
        return defrule.text("/compare", name, defrule.setting(f"({comparison} {pair[0]} {pair[-1]})"))

    def _is_contested(self, name: str) -> bool:
        """Whether it takes more than one rule that fires, or none, to know the value."""
        votes = self.kb.votes(name)
        needs_default = bool(self.kb.variables[name].options) and not self.kb.default(name)
        return needs_default or len({v.option for v in votes}) > 1 or any(v.strength <= 0 for v in votes)

    def _direct(self, name: str) -> Iterator[str]:
        """A defrule for each rule, which sets the value at once, and one for when none can fire."""
        slot, rules = self.slots.of[name], self.kb.rules[name]
        value = literal(self.kb.votes(name)[0].option or True)
        for rule in rules:
            defrule = self._on(slot, rule.premise)
            yield defrule.text(f"/{self.numbers[id(rule)]}", write_statement(rule), defrule.setting(value))
        premises = [rule.premise for rule in rules]
        if name in self.lowered.policies and len(required := self.lowered.policies[name].required) > 1:
            premises.append(all_of(*map(Condition, required.values())))  # both yes and no leaves no verdict
        if name not in self.incomplete:
            yield self._otherwise(slot, premises, self.kb.default(name) or False)

    def _otherwise(self, slot: str, premises: list[Premise], value: bool | str) -> str:
        defrule = Defrule(self.slots, slot)
        defrule.tests.append(f"(= 0 {call('(max', map(defrule.truth, premises))})")
        action = defrule.setting(literal(value))
        return defrule.text("/otherwise", "Where no rule for it can fire.", action, is_late=True)

    def _summed(self, variable: Variable) -> Iterator[str]:
        """A defrule for each rule, which records that it fired, and one that adds up votes and weights."""
        name, slot = variable.name, self.slots.of[variable.name]
        for rule in self.kb.rules.get(name, []):
            defrule, place = self._on(slot, rule.premise), self.numbers[id(rule)]
            defrule.tests.append(f"(not (member$ {place} {defrule.variable('fired')}))")
            yield defrule.text(f"/{place}", write_statement(rule), f"(modify ?case (fired ?fired {place}))")
        activation = self.kb.activation(name)
        low, high = variable.range if variable.range and activation == "sigmoid" else (0, 1)
        amount = f"amount {activation} {number(low)} {number(high)}"
        decision = "leader" if variable.options else "verdict"
        yield self._sum(variable, slot, amount if variable.range else decision)
        if level := self.slots.levels.get(name):
            yield self._sum(variable, level, amount)

    def _sum(self, variable: Variable, slot: str, function: str) -> str:
        name, defrule = variable.name, Defrule(self.slots, slot)
        sums: Sums = {option: [] for option in variable.options_or_none}
        for neuron in self.kb.neurons.get(name, []):
            sums[neuron.option] += [self._term(defrule, term) for term in neuron.terms]
        self._add_votes(defrule, name, sums)
        totals = (f"{f'{literal(o)} ' if o else ''}{call('(total', terms)}" for o, terms in sums.items())
        if name in self.incomplete:  # its rules prove what they list, but not their default
            fired = " ".join(f"(member$ {self.numbers[id(v.rule)]} ?fired)" for v in self.kb.votes(name))
            defrule.tests.append(f"(or FALSE {fired})" if fired else "(eq 0 1)")
        return defrule.text(
            "/sum",
            "The sum of its weights." if name in self.kb.neurons else "The sum of its rules' strengths.",
            f"(bind ?value {call('(' + function, totals)})",
            f"(if (neq ?value nil) then (modify ?case ({slot} ?value){self._assuming(defrule, name)}))",
            is_late=True,
        )

    def _numbers(self, name: str) -> list[str]:
        """The questions whose numbers the neurons of a name add up."""
        read = (t.condition for neuron in self.kb.neurons.get(name, []) for t in neuron.terms if t.weight)
        bare = dict.fromkeys(c.name for c in read if c and not c.comparison)
        return [source for source in bare if source in self.kb.inputs and self.kb.inputs[source].range]

    def _assuming(self, defrule: Defrule, name: str) -> str:
        """The change to the slot `assumes`. A question that does not apply is not assumed."""
        pairs = []
        for source in self._numbers(name):
            slot, guard = self.slots.of[source], self.slots.guards.get(source)
            value = f"(if (eq ?{guard} FALSE) then 0 else ?{slot})" if guard else f"?{slot}"
            pairs.append(f"{slot} {value}")
        return (
            f" (assumes {defrule.variable('assumes')} (unknown ?assumes {' '.join(pairs)}))" if pairs else ""
        )

    def _add_votes(self, defrule: Defrule, name: str, sums: Sums) -> None:
        default, rivals = self.kb.default(name), ["0"]
        for rule, option, strength in self.kb.votes(name):
            place = self.numbers[id(rule)]
            truth = f"(has-fired {place} {defrule.variable('fired')} {defrule.truth(rule.premise)})"
            sums[option].append(f"(vote {number(strength)} {truth})")
            if option != default or strength <= 0:
                rivals.append(truth)
        if default:
            sums[default].append(f"(vote 1.0 (- 1 {call('(max', rivals)}))")

    def _term(self, defrule: Defrule, term: Term) -> str:
        condition = term.condition
        if condition is None:
            return f"(weigh {number(term.weight)} 1)"
        name = condition.name
        if limits := None if condition.comparison else self._limits(name):
            source = defrule.variable(self.slots.levels.get(name, self.slots.of[name]))
            weight = -term.weight if condition.negated else term.weight
            bounds = f"(scale {number(weight)} {source} {' '.join(map(number, limits))})"
        else:
            bounds = f"(weigh {number(term.weight)} {defrule.unguarded(condition)})"
        guard = self.slots.guards.get(name)
        return f"(where {defrule.variable(guard)} {bounds})" if guard else bounds

    def _limits(self, name: str) -> tuple[Decimal | int, Decimal | int] | None:
        """The bounds of a number while it is unknown; None for a yes/no or choice name."""
        if name in self.slots.levels:
            return LEVELS[self.kb.activation(name)]
        limits = self.kb.variables[name].range
        return limits if limits is None or name in self.kb.inputs else (-UNBOUNDED, UNBOUNDED)
