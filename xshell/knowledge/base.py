"""A knowledge base: its statements in order, and ways to look them up."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from xshell.errors import XshellError
from xshell.i18n import _, translated
from xshell.knowledge.fingerprints import fingerprint
from xshell.knowledge.formulas import names_in
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import (
    LEARNED,
    UNSURE,
    Ask,
    Chances,
    Conclude,
    Condition,
    Frequencies,
    FuzzySet,
    Goal,
    Let,
    Neuron,
    Note,
    Premise,
    Remark,
    Rule,
    RuleChain,
    Score,
    Setting,
    Statement,
    Variable,
    conditions,
    names_read,
    needs_format_2,
    needs_lowering,
    premise_of,
    premises_of,
    rows_of,
)
from xshell.knowledge.writing import write_statements
from xshell.readable import readable
from xshell.text import did_you_mean

if TYPE_CHECKING:
    from xshell.knowledge.lowering import Lowered

ANY_NUMBER = Decimal("-1e100"), Decimal("1e100")  # the range of a number that declares none
S = TypeVar("S", bound=Statement)
V = TypeVar("V", bound=Variable)


class Vote(NamedTuple):
    """A rule's signed strength for a name, or for one option of a choice."""

    rule: Rule
    option: str | None
    strength: Decimal


@readable
@dataclass(frozen=True, repr=False)
class KnowledgeBase:
    """Made by `reading.assemble`, which resolves the names and validates the statements."""

    statements: tuple[Statement, ...] = ()

    def __repr__(self) -> str:
        return (
            f"<KnowledgeBase {self.title!r}: {len(self.inputs)} inputs, {len(self.conclusions)} conclusions>"
        )

    @property
    def text(self) -> str:
        """The file's text, without held-out figures and chances whose fingerprints no longer match."""
        return write_statements(self.without(lambda note: bool(note.fingerprint) and not self.fits(note)))

    def without(self, is_stale: Callable[[Note], bool]) -> list[Statement]:
        """The statements, with each stale held-out figure or `chances` reduced to its comment."""
        stale = {id(note) for note in self.notes("held-out") if is_stale(note)}
        stale |= {id(c) for c in self.every(Chances) if c.fingerprint and c.name not in self.chances}
        kept = (s for s in self.statements if id(s) not in stale or s.comment)
        return [Remark(comment=s.comment) if id(s) in stale else s for s in kept]

    def every(self, kind: type[S]) -> list[S]:
        return [statement for statement in self.statements if isinstance(statement, kind)]

    def notes(self, keyword: str) -> list[Note]:
        return [note for note in self.every(Note) if note.keyword == keyword]

    @cached_property
    def settings(self) -> dict[str, str]:
        return {setting.key: setting.value for setting in self.every(Setting)}

    @property
    def title(self) -> str:
        return self.settings.get("title", "")

    @property
    def model(self) -> str:
        return self.settings.get("model", "neural")

    @cached_property
    def inputs(self) -> dict[str, Ask]:
        return {ask.name: ask for ask in self.every(Ask)}

    @cached_property
    def conclusions(self) -> dict[str, Conclude]:
        return {conclusion.name: conclusion for conclusion in self.every(Conclude)}

    @cached_property
    def intermediates(self) -> dict[str, Variable]:
        """Names that are defined but not declared. One that is given values is a choice among them."""
        defined: list[tuple[str, str | None]] = [(n.name, n.option) for n in self.every(Neuron)]
        defined += [(score.name, score.option) for score in self.every(Score)]
        defined += [(let.name, None) for let in self.every(Let)]
        defined += [(c.name, c.value) for rule in self.all_rules for c in rule.consequents]
        defined += [(note.name, note.value) for note in self.notes("otherwise")]
        lowered = {s.name: s for s in self.statements if type(s) is Variable}
        declared = {fold(name) for name in [*self.inputs, *self.conclusions, *lowered]}
        found: dict[str, tuple[str, dict[str, str]]] = {}
        for name, value in defined:
            if fold(name) not in declared:
                _, options = found.setdefault(fold(name), (name, {}))
                if value is not None:
                    options.setdefault(fold(value), value)
        ranges = dict.fromkeys(self._undeclared_numbers(), ANY_NUMBER)
        return lowered | {
            name: Variable(name, "", tuple(options.values()), None if options else ranges.get(key))
            for key, (name, options) in found.items()
        }

    def _undeclared_numbers(self) -> set[str]:
        """The folded names of every `let`, and of each score that a comparison or a formula reads."""
        lets = self.every(Let)
        scores = {fold(score.name) for score in self.every(Score)}
        used = [name for let in lets for name in names_in(let.formula)]
        for premise in (p for s in self.statements for p in premises_of(s)) if scores else ():
            used += (name for c in conditions(premise) if c.comparison for name in (c.name, c.other))
        return {fold(let.name) for let in lets} | scores.intersection(map(fold, used))

    @cached_property
    def lowered(self) -> "Lowered":
        from xshell.knowledge.lowering import lower  # which builds on this module

        return lower(self)

    @property
    def core(self) -> "KnowledgeBase":
        """The same knowledge in only the statements that the engines know; itself, if it has no others."""
        return self.lowered.core if self.needs_lowering else self

    @cached_property
    def needs_lowering(self) -> bool:
        return any(map(needs_lowering, self.statements))

    @cached_property
    def goals(self) -> tuple[str, ...]:
        """What a consultation pursues by default."""
        named = (name for goal in self.every(Goal) for name in goal.names)
        return tuple(dict.fromkeys(named)) or tuple(self.conclusions)

    @cached_property
    def lets(self) -> dict[str, Let]:
        return {let.name: let for let in self.every(Let)}

    @cached_property
    def scores(self) -> dict[str, list[Score]]:
        """By name: one score, or one for each option of a choice."""
        return _grouped((score.name, score) for score in self.every(Score))

    @cached_property
    def chains(self) -> dict[str, list[RuleChain]]:
        """The `ELSE IF` chains and required rules, by each name that they conclude."""
        return _grouped((name, chain) for chain in self.every(RuleChain) for name in concluded(chain))

    @property
    def numbered_rules(self) -> list[Rule | RuleChain]:
        """The rules as `show` and `remove rule N` count them: a whole chain is one."""
        return [statement for statement in self.statements if isinstance(statement, Rule | RuleChain)]

    @property
    def all_rules(self) -> list[Rule]:
        """Plain rules, and the branches of chains and of required rules."""
        return [branch for rule in self.numbered_rules for branch in rule.branches]

    @cached_property
    def format(self) -> int:
        """The oldest version of the language that has all of its statements."""
        has_unsure = UNSURE not in map(fold, self.variables) and self.note("advice", UNSURE)
        is_french = any(line.is_french for s in self.statements for line in (s, *rows_of(s)))
        return 2 if has_unsure or is_french or any(map(needs_format_2, self.statements)) else 1

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {**self.inputs, **self.intermediates, **self.conclusions}

    @cached_property
    def neurons(self) -> dict[str, list[Neuron]]:
        """By name: one neuron, or one for each option of a choice."""
        return _grouped((neuron.name, neuron) for neuron in self.every(Neuron))

    @cached_property
    def rules(self) -> dict[str, list[Rule]]:
        """By each name that they conclude."""
        return _grouped((name, rule) for rule in self.every(Rule) for name in concluded(rule))

    @cached_property
    def sets(self) -> dict[str, list[FuzzySet]]:
        return _grouped((fuzzy_set.name, fuzzy_set) for fuzzy_set in self.every(FuzzySet))

    @cached_property
    def frequencies(self) -> dict[str, Frequencies]:
        return {table.name: table for table in self.every(Frequencies)}

    @cached_property
    def chances(self) -> dict[str, Chances]:
        """The `chances` whose fingerprints match, ignoring guards and required rules."""
        blocks = self.every(Chances)
        return {c.name: c for c in blocks if c.fingerprint == self.unconstrained.fingerprint(c.name)}

    @cached_property
    def unconstrained(self) -> "KnowledgeBase":
        """The knowledge base without its required rules and its guards."""
        kept = (s for s in self.statements if not (isinstance(s, RuleChain) and s.is_required))
        return KnowledgeBase(tuple(replace(s, guard=None) if isinstance(s, Ask) else s for s in kept))

    def stand_ins(self, name: str) -> set[str]:
        """The questions that only a conclusion's chances read."""
        rows = self.chances[name].rows if name in self.chances else ()
        return {row.condition.name for row in rows} - self.upstream([name])

    @cached_property
    def _notes(self) -> dict[tuple[str, str, str | None], Note]:
        notes = self.every(Note)
        return {(n.keyword, n.name, None if n.keyword == "otherwise" else n.value): n for n in notes}

    def note(self, keyword: str, name: str, value: str | None = None) -> Note | None:
        """The note on a name or a value. A stale held-out figure counts as absent."""
        note = self._notes.get((keyword, name, value))
        return None if note and keyword == "held-out" and not self.fits(note) else note

    def fits(self, figure: Note) -> bool:
        """Whether a held-out figure's fingerprint matches the present weights and rules."""
        return figure.fingerprint == self.fingerprint(figure.name)

    def stamped(self, figures: Iterable[Note]) -> list[Note]:
        """Held-out figures that were just measured on this knowledge base, with its fingerprints."""
        return [replace(figure, fingerprint=self.fingerprint(figure.name)) for figure in figures]

    def fingerprint(self, name: str) -> str:
        if name not in self._fingerprints:
            self._fingerprints[name] = fingerprint(self, name)
        return self._fingerprints[name]

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        return {}

    def words(self, keyword: str, name: str, value: str | None = None) -> tuple[str, ...]:
        note = self.note(keyword, name, value)
        return note.words if note else ()

    def label(self, name: str, value: str | None = None) -> str:
        """The words that a person sees for a name, or for one of its values."""
        return next(iter(self.words("label", name, value)), value or name)

    def set_labels(self, name: str) -> list[str]:
        return [fuzzy_set.label for fuzzy_set in self.sets.get(name, [])]

    def default(self, name: str) -> str | None:
        """The option that OTHERWISE names."""
        note = self.note("otherwise", name)
        return note.value if note else None

    def votes(self, name: str) -> list[Vote]:
        return [
            Vote(rule, c.value, rule.strength.copy_negate() if c.negated else rule.strength)
            for rule in self.rules.get(name, [])
            for c in rule.consequents
            if c.name == name
        ]

    def definitions(self, name: str) -> list[Statement]:
        """The neurons, rules, scores and chains that define a name."""
        kinds = (self.neurons, self.rules, self.scores, self.chains)
        return [statement for kind in kinds for statement in kind.get(name, ())]

    def line_of(self, name: str) -> int:
        """The line that declares a name, or else the first that defines it."""
        statements = [self.variables[name], *self.definitions(name), self.lets.get(name)]
        return next((statement.line for statement in statements if statement and statement.line), 0)

    def _lines(self, name: str) -> Iterator[Statement]:
        """The lines that a name's value depends on. In a chain, these end at its last branch."""
        for statement in [self.inputs[name]] if name in self.inputs else self.definitions(name):
            lines = [*rows_of(statement)] or [statement]
            while isinstance(statement, RuleChain) and name not in concluded(lines[-1]):
                lines.pop()
            yield from lines

    def premises(self, names: Iterable[str] | None = None) -> Iterator[tuple[int, Premise]]:
        """The line number and premise of each guard, term and rule that these names, or all, read."""
        lines = (line for name in (self.variables if names is None else names) for line in self._lines(name))
        return ((line.line, premise) for line in lines if (premise := premise_of(line)))

    def conditions(self, names: Iterable[str] | None = None) -> Iterator[Condition]:
        """Every condition that these names, or all, read directly."""
        return (condition for _, premise in self.premises(names) for condition in conditions(premise))

    def activation(self, name: str) -> str:
        return self.neurons[name][0].activation if name in self.neurons else "step"

    def is_bare(self, condition: Condition) -> bool:
        """Whether a weight on this condition multiplies a number, not ±1."""
        is_graded = self.variables[condition.name].range or self.activation(condition.name) != "step"
        return bool(is_graded) and not condition.values and not condition.comparison

    def is_written(self, name: str) -> bool:
        """Whether a name is made of rules that a person wrote, which never guess at a don't-know."""
        return name in self.rules and (self.model == "neural" or name not in self.learned)

    @cached_property
    def learned(self) -> list[str]:
        """The conclusions that `learn` made: those with frequencies or held-out figures, else the first."""
        if not any(s.key == "source" and s.value.startswith(LEARNED) for s in self.every(Setting)):
            return []
        measured = {note.name for note in self.notes("held-out")}.union(self.frequencies)
        return [name for name in self.conclusions if name in measured] or [*self.conclusions][:1]

    def cost(self, name: str) -> float:
        return float(next(iter(self.words("cost", name)), 1))

    @cached_property
    def sources(self) -> dict[str, list[str]]:
        """For each name, those that it reads directly: through weights, rules or its guard."""
        return {name: list(dict.fromkeys(self._sources(name))) for name in self.variables}

    def _sources(self, name: str) -> Iterator[str]:
        lines = list(self._lines(name))
        for line in lines:
            yield from names_read(premise_of(line))
        for consequent in (c for line in lines if isinstance(line, Rule) for c in line.consequents):
            yield from (source for _, source in consequent.formula if source and consequent.name == name)
        if name in self.lets:
            yield from names_in(self.lets[name].formula)

    @cached_property
    def depths(self) -> dict[str, int]:
        """The names in topological order, each with the length of the longest path that leads to it."""
        depths: dict[str, int] = {}
        for name in TopologicalSorter(self.sources).static_order():
            depths[name] = 1 + max((depths[source] for source in self.sources.get(name, ())), default=-1)
        return depths

    def upstream(self, names: Iterable[str]) -> set[str]:
        """These names and all that they rest on."""
        return reachable(self.sources, names)

    def find(self, word: str, among: dict[str, V], role: str) -> V:
        """The variable that a user means by this word, in any letter case or by a synonym."""
        if word in among:
            return among[word]
        spellings = {fold(other): name for name in among for other in self.words("synonyms", name)}
        spellings |= {fold(name): name for name in among}
        if fold(word) not in spellings:
            other = next((name for name in self.variables if fold(name) == fold(word)), None)
            kind = _("It is asked.") if other in self.inputs else _("It is concluded.")
            hint = f" {kind}" if other else did_you_mean(word, among)
            raise XshellError(_("There is no {role} named {word}.", role=translated(role), word=word) + hint)
        return among[spellings[fold(word)]]


def concluded(statement: Rule | RuleChain) -> list[str]:
    return list(dict.fromkeys(c.name for rule in statement.branches for c in rule.consequents))


def reachable(edges: Mapping[str, Iterable[str]], starts: Iterable[str]) -> set[str]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        new = set(edges[waiting.pop()]) - found
        found |= new
        waiting += new
    return found


def fresh_name(stem: str, taken: Iterable[str]) -> str:
    """The stem, or else the stem with the lowest number, that is not taken in any letter case."""
    folded = set(map(fold, taken))
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if fold(name) not in folded)


def _grouped(pairs: Iterable[tuple[str, S]]) -> dict[str, list[S]]:
    groups = defaultdict(list)
    for name, statement in pairs:
        groups[name].append(statement)
    return dict(groups)
