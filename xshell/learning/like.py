"""What `learn --like` keeps of an older knowledge base: added statements, wording and comments."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from xshell.cases.columns import Cases
from xshell.errors import Problem, XshellError
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.fingerprints import canonical, checksum
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.grammar import parse
from xshell.knowledge.problems import identity, reads
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import (
    Ask,
    Chances,
    Example,
    Frequencies,
    FuzzySet,
    Goal,
    Kind,
    Let,
    Neuron,
    Note,
    Remark,
    Rule,
    RuleChain,
    Score,
    Statement,
    Variable,
    rows_of,
)
from xshell.knowledge.writing import write_statement
from xshell.learning.required import locked, locked_sets, required_rules

CHOICES = "# learned with: "  # before the options that `--like` repeats
CHECKSUMS = "# learned rules and sets: "
UNUSED = "# unused: "  # before wording that is not needed now, but may be next time
KEPT_NOTES = ("help", "synonyms", "cost", "advice", "label")
MAX_NAMED = 20  # statements in a refusal
_HIDDEN_UNIT = re.compile(r"(h|pattern-)\d+(-\d+)*")
_OWN_COMMENTS = (CHOICES, CHECKSUMS, UNUSED, "# TRUE when all of these hold")


def recorded(kb: KnowledgeBase, start: str) -> list[str]:
    """The rest of each comment line that begins with `start`."""
    return [r.comment.removeprefix(start) for r in kb.every(Remark) if r.comment.startswith(start)]


def checksum_lines(definitions: Iterable[Statement]) -> list[Statement]:
    """Comments that list a checksum for each learned rule and set, to tell them later from added ones."""
    checksums = " ".join(filter(None, map(_checksum, definitions)))
    return [Remark(comment=CHECKSUMS + line) for line in textwrap.wrap(checksums, 84)]


def _checksum(statement: Statement) -> str:
    """A checksum of the part of a rule or set that training leaves alone."""
    match statement:
        case Rule(premise):
            return checksum(canonical(premise))[:6]
        case FuzzySet(name, label):
            return checksum(fold(f"{name} is {label}"))[:6]
    return ""


class Additions:
    """The parts of `old` that learning from `cases` does not replace. Any that cannot stay are refused."""

    def __init__(self, old: KnowledgeBase, cases: Cases) -> None:
        self.old, self.locked_sets = old, locked_sets(old)
        self.inputs = {fold(column.name) for column in cases.inputs}
        targets = {fold(column.name) for column in cases.targets}
        self.columns = self.inputs | targets
        relearned = {*targets, *map(fold, old.learned)} if old.learned else self.columns
        self.targets = {name for name in old.variables.keys() - old.inputs if fold(name) in relearned}
        self.checksums = Counter(" ".join(recorded(old, CHECKSUMS)).split())
        self.replaced = self.targets | self._hidden()
        stand_ins = {r.condition.name for c in old.every(Chances) if c.name in self.replaced for r in c.rows}
        self.old_columns = stand_ins | {row.name for table in old.frequencies.values() for row in table.rows}
        learned = KnowledgeBase(tuple(filter(self._is_replaced, old.statements)))
        read = stand_ins.union(learned.sets, *learned.sources.values())
        read -= {name for example in old.every(Example) for name, _ in example.answers}
        self.variables = [v for v in old.every(Variable) if not (v.name in self.replaced or v.name in read)]
        self.statements = list(filter(self._is_added, old.statements))  # other than declarations
        if problems := list(self._conflicts()):
            raise self.refusal(problems)

    def _hidden(self) -> set[str]:
        """The intermediates that only the targets' old definitions use."""
        old = self.old
        names = old.upstream(self.targets) & old.intermediates.keys()
        if old.learned:
            return {name for name in names if name not in old.rules and _HIDDEN_UNIT.fullmatch(name)}
        others = KnowledgeBase(tuple(s for s in old.statements if not _defined(s) & self.targets))
        return names - others.upstream({*old.conclusions, *old.inputs} - self.targets) - locked(old)

    def _is_replaced(self, statement: Statement) -> bool:
        match statement:
            case FuzzySet() if statement in self.locked_sets:
                return False
            case RuleChain() | Let() if self.old.learned:
                return False
            case Rule() | FuzzySet() if self.checksums:
                return _checksum(statement) in self.checksums and _defined(statement) <= self.targets
            case FuzzySet(name):
                return fold(name) in self.columns or name in self.old.upstream(self.targets)
            case Rule() if self.old.learned and self._reads_added(statement):
                return False
        return bool(_defined(statement)) and _defined(statement) <= self.replaced

    def _is_added(self, statement: Statement) -> bool:
        match statement:
            case Frequencies(name) | Chances(name) | Note("held-out", name):
                return bool(name) and name not in self.replaced
            case Goal() | Example() | RuleChain(is_required=True):
                return True
            case FuzzySet():
                return not self._is_replaced(statement)
        return bool(_defined(statement)) and not self._is_replaced(statement)

    def _reads_added(self, statement: Statement) -> set[str]:
        """The names that a statement reads and that are columns of neither the old table nor the new."""
        return {n for n in reads(statement) - self.replaced - self.old_columns if fold(n) not in self.columns}

    def changes_targets(self) -> bool:
        """Whether added rules or guards, other than required rules, change the learned part's verdicts."""
        guarded = any(ask.guard for name, ask in self.old.inputs.items() if fold(name) in self.inputs)
        return guarded or any(_defined(statement) & self.targets for statement in self.statements)

    def check_operators(self, new: KnowledgeBase) -> None:
        """Raise XshellError where the new model would give a required rule's fuzzy premise another degree."""
        old, fuzzy = self.old, {own.name for own in self.locked_sets}
        if fuzzy and (
            old.model != new.model or any(operators(old)[key] != operators(new)[key] for key in ("and", "or"))
        ):
            cause = f"it reads fuzzy sets, which this model would not weigh as the older {old.model} one did."
            raise self.refusal(Problem(c.line, cause) for c in required_rules(old) if fuzzy & locked(old, c))

    def _conflicts(self) -> Iterator[Problem]:
        old, units = self.old, self.replaced - self.targets
        seen = Counter((_checksum(rule), name) for name, rules in old.rules.items() for rule in rules)
        for chain in required_rules(old):
            for name in locked(old, chain) & self.targets | units.intersection(concluded(chain)):
                yield Problem(chain.line, f"it rests on {name}, which learning replaces.")
        for statement in (*self.variables, *self.statements):
            for name in reads(statement) & units:
                yield Problem(statement.line, f"{name} is a hidden unit, which learning replaces.")
        for statement in filter(self._is_replaced, old.statements if old.learned else ()):
            key = _checksum(statement)
            for name in self._reads_added(statement) if isinstance(statement, Neuron | Score) else ():
                yield Problem(statement.line, f"it reads {name}, which is not a column to learn from.")
            if any(0 < self.checksums[key] < seen[key, name] for name in _defined(statement)):
                yield Problem(statement.line, "an added rule has the premise of a learned one.")

    def refusal(self, problems: Iterable[Problem]) -> XshellError:
        """An error that lists the older statements which no longer fit."""
        lines = {s.line: f"line {s.line}, `{write_statement(s)}`: " for s in self.old.statements if s.line}
        named = [lines.get(problem.line, "") + problem.message for problem in sorted(problems)]
        more = [f"and {len(named) - MAX_NAMED} more."] if named[MAX_NAMED:] else []
        start = "--like: nothing is saved, as these no longer fit. Change or remove them in the older file:"
        return XshellError("\n  ".join([start, *named[:MAX_NAMED], *more]))


def _defined(statement: Statement) -> set[str]:
    match statement:
        case Rule() | RuleChain(is_required=False):
            return set(concluded(statement))
        case Neuron(name) | Score(name) | Let(name) | Note("otherwise" | "incomplete", name):
            return {name}
    return set()


def with_comments(old: KnowledgeBase, statements: Sequence[Statement]) -> Iterator[Statement]:
    """The statements, with the comments of `old`. If its statement is gone, a comment moves to the next."""
    successors = {identity(s) or s for s in statements if not isinstance(s, Remark)}
    kept, waiting = set(map(id, statements)), list[str]()
    comments: dict[Hashable, tuple[list[str], str]] = {}  # above a statement, and beside it
    for statement in old.statements:
        for row in () if id(statement) in kept else rows_of(statement):
            beside = row.comment and f"{row.comment}  (was at: {write_statement(row).strip()})"
            waiting += [*row.above, beside]
        if (key := identity(statement) or statement) in successors:
            comments[key], waiting = (waiting, statement.comment), []
        else:
            waiting.append(statement.comment)
    for statement in statements:
        above, beside = comments.pop(identity(statement) or statement, ([], ""))
        yield from _remarks(above)
        yield replace(statement, comment=beside) if _remarks([beside]) else statement
    if last := _remarks(waiting):
        yield from [Remark(), *last]


def _remarks(comments: Iterable[str]) -> list[Remark]:
    return [Remark(comment=text) for text in comments if text and not text.startswith(_OWN_COMMENTS)]


class Wording:
    """The texts and notes of an older base, by folded name. The `given` notes override its own."""

    def __init__(self, old: KnowledgeBase, given: Iterable[Note] = ()) -> None:
        unused = [replace(statement, line=0) for statement in parse("\n".join(recorded(old, UNUSED)))[0]]
        self.old, both = old, KnowledgeBase((*unused, *old.statements, *given))
        self.variables = {fold(variable.name): variable for variable in both.every(Variable)}
        self.locked = set(map(fold, locked(old)))
        self._notes: dict[str, dict[tuple[str, str], Note]] = defaultdict(dict)
        for note in both.every(Note):
            if note.keyword in KEPT_NOTES:
                self._notes[fold(note.name)][note.keyword, fold(note.value or "")] = note

    def notes(self, name: str) -> list[Note]:
        return list(self._notes[fold(name)].values())

    def cost(self, name: str) -> float:
        return next((float(note.words[0]) for note in self.notes(name) if note.keyword == "cost"), 1.0)

    def worded(self, variable: Variable) -> Variable:
        """A column's declaration with its old text and order of options. A range can only widen."""
        old = self.variables.get(fold(variable.name), variable)
        places = {fold(option): place for place, option in enumerate(old.options)}
        options = sorted(variable.options, key=lambda option: places.get(fold(option), len(places)))
        if fold(variable.name) in self.locked and old.kind is variable.kind:  # a required rule may read any
            options += [option for option in old.options if fold(option) not in map(fold, variable.options)]
        new = replace(variable, text=old.text or variable.text, options=tuple(options))
        if not (new.range and old.range):
            return new
        if isinstance(new, Ask):
            ends = *new.range, *old.range
            new = replace(new, range=(min(ends), max(ends)), is_whole=old.is_whole)
        return replace(new, unit=old.unit or new.unit)

    def stale_notes(self, variable: Variable) -> list[Note]:
        """The notes on a value that the variable no longer has, an input's advice or a conclusion's cost."""
        values = {"", *map(fold, () if variable.kind is Kind.NUMBER else variable.class_names)}
        keyword = "advice" if isinstance(variable, Ask) else "cost"
        notes = self.notes(variable.name)
        return [note for note in notes if note.keyword == keyword or fold(note.value or "") not in values]

    def declaration(self, variable: Variable, is_column: bool) -> list[Statement]:
        """A declaration and its notes. In a learned file, a column's stale notes become comments."""
        stale = self.stale_notes(variable) if is_column else []
        current = [note for note in self.notes(variable.name) if note not in stale]
        return [variable, *current, *commented_out(stale if self.old.learned else ())]


def commented_out(statements: Iterable[Statement]) -> list[Statement]:
    return [Remark(comment=UNUSED + write_statement(statement)) for statement in statements]
