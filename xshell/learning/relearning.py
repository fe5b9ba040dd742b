"""Reading a table for `learn`, by the user's choices and those that the `--like` file records."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from xshell.cases.cells import loose
from xshell.cases.columns import Cases
from xshell.cases.guessing import guess_cases
from xshell.cases.matching import with_reading
from xshell.cases.reading import Reading
from xshell.cases.table import Source, Table, read_table
from xshell.errors import XshellError
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Conclude, Kind, Remark
from xshell.knowledge.writing import subject, write_statement
from xshell.learning.like import CHOICES, Additions, Wording, recorded
from xshell.learning.options import Options
from xshell.text import listed, numeral, printable


@dataclass(frozen=True)
class Choices:
    """`--target`, `--ignore`, `--as` and `--weight`."""

    targets: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        pairs = [("--target", name) for name in self.targets] + [("--ignore", name) for name in self.ignore]
        pairs += [("--as", f"{name}={kind}") for name, kind in self.kinds.items()]
        pairs += [("--weight", f"{name}={numeral(weight)}") for name, weight in self.weights.items()]
        return printable(shlex.join(word for pair in pairs for word in pair))

    def __or__(self, other: "Choices") -> "Choices":
        return Choices(
            self.targets + other.targets,
            self.ignore + other.ignore,
            {**self.kinds, **other.kinds},
            {**self.weights, **other.weights},
        )


def prepare(
    source: Source | Table,
    targets: Iterable[str],
    ignore: Iterable[str],
    kinds: Mapping[str, str],
    reading: Reading,
    options: Options,
) -> tuple[Cases, Options]:
    """The cases and the options to learn with. `like` gains a comment that records the choices in force."""
    old = options.like or KnowledgeBase()
    given, earlier = Choices(tuple(targets), tuple(ignore), kinds, options.weights), _recorded(old)
    both = earlier | given
    names = [*both.targets, *both.ignore, *both.kinds]
    table = source if isinstance(source, Table) else read_table(source, reading, names)
    kept = _applicable(earlier, given, table, old)
    wording = Wording(old)
    cases, kept = _as_declared(table, reading, kept, given, wording)
    choices = kept | given
    notices = [f"As in the older file: {kept}"] if str(kept) else []
    notices += _cautions(cases, wording, Additions(old, cases))
    rest = (s for s in old.statements if not (isinstance(s, Remark) and s.comment.startswith(CHOICES)))
    like = KnowledgeBase((Remark(comment=f"{CHOICES}{choices}"), *rest) if str(choices) else tuple(rest))
    options = replace(options, like=with_reading(like, table), weights=choices.weights)
    return replace(cases, notices=(*cases.notices, *notices)), options


def _recorded(old: KnowledgeBase) -> Choices:
    line = " ".join(recorded(old, CHOICES))
    with suppress(ValueError, KeyError):
        words = shlex.split(line, comments=True)
        flags: dict[str, list[str]] = {"--target": [], "--ignore": [], "--as": [], "--weight": []}
        for flag, word in zip(words[::2], words[1::2], strict=True):
            flags[flag].append(word)
        kinds, weights = ([word.rsplit("=", 1) for word in flags[flag]] for flag in ("--as", "--weight"))
        return Choices(
            tuple(flags["--target"]),
            tuple(flags["--ignore"]),
            {name: Kind(kind).value for name, kind in kinds},
            {name: float(weight) for name, weight in weights},
        )
    raise XshellError(f"--like: the line `{CHOICES}{line}` cannot be read. Mend or remove it.")


def _applicable(earlier: Choices, given: Choices, table: Table, old: KnowledgeBase) -> Choices:
    """The earlier choices whose columns are still there, and which no new choice overrules."""
    free = set(map(loose, table.header)) - set(map(loose, given.ignore))
    before = [name for name in earlier.targets or old.learned or old.conclusions if loose(name) in free]
    is_default = not earlier.targets and list(map(loose, before)) == [loose(table.header[-1])]
    has_same_targets = not given.targets or set(map(loose, given.targets)) == set(map(loose, before))
    weights = {name: n for name, n in earlier.weights.items() if fold(name) not in map(fold, given.weights)}
    free -= set(map(loose, given.kinds))
    return Choices(
        () if given.targets or is_default else tuple(before),
        tuple(name for name in earlier.ignore if loose(name) in free - set(map(loose, given.targets))),
        {name: kind for name, kind in earlier.kinds.items() if loose(name) in free},
        weights if has_same_targets else {},
    )


def _as_declared(
    table: Table, reading: Reading, kept: Choices, given: Choices, wording: Wording
) -> tuple[Cases, Choices]:
    """The cases, with `--as` added for each column whose guessed type differs from its old declaration."""
    choices = kept | given
    settled = set(map(loose, [*choices.ignore, *choices.kinds]))
    old = {name: wording.variables.get(fold(name)) for name in table.header if loose(name) not in settled}
    declared = {name: v for name, v in old.items() if v and v.kind is not Kind.YESNO}
    try:
        cases = guess_cases(table, choices.targets, choices.ignore, choices.kinds, reading)
    except XshellError as error:  # perhaps the target is usable only as declared
        kinds = {name: v.kind.value for name, v in declared.items() if isinstance(v, Conclude)}
        if not kinds:
            hint = f" (--like adds {kept}; the same option given anew overrules it.)" if str(kept) else ""
            raise XshellError(f"{error}{hint}") from error
    else:
        guessed = {column.name: column.variable.kind for column in (*cases.inputs, *cases.targets)}
        kinds = {name: v.kind.value for name, v in declared.items() if v.kind is not guessed.get(name)}
        if not kinds:
            return cases, kept
    return _as_declared(table, reading, kept | Choices(kinds=kinds), given, wording)


def _cautions(cases: Cases, wording: Wording, additions: Additions) -> Iterator[str]:
    old, variables = wording.old, [c.variable for c in (*cases.inputs, *cases.targets)]
    gone = []
    for variable in variables:
        offered = set(map(fold, wording.worded(variable).options))
        before = wording.variables.get(fold(variable.name), variable).options
        gone += [subject(variable.name, option) for option in before if fold(option) not in offered]
    if gone:
        yield f"No longer offered, as no case has them: {listed(gone)}."
    if stale := [f"`{write_statement(note)}`" for v in variables for note in wording.stale_notes(v)]:
        fate = "kept as comments" if old.learned else "left out"
        yield f"These no longer fit, and are {fate}: {listed(stale)}."
    intact = {note.name for note in old.notes("held-out") if old.fits(note)}
    if changed := sorted(additions.targets - intact):
        lost = "learned rules" if additions.checksums else "weights and rules"
        yield f"The older {lost} for {listed(changed)} are replaced, with any changes made to them by hand."
    if additions.changes_targets():
        yield "The accuracy is measured without the added guards and rules, so is not saved with them."
