"""Writing a fitted model as a whole knowledge base."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from xshell.cases.columns import Cases, Column
from xshell.cases.privacy import min_group
from xshell.cases.selections import member_columns, members_of, raised_condition, with_members
from xshell.errors import KnowledgeError, XshellError
from xshell.evaluation import metrics
from xshell.i18n import speaking
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.problems import reads
from xshell.knowledge.reading import assemble
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import (
    FORMAT,
    LEARNED,
    UNSURE,
    Ask,
    Chances,
    Note,
    Remark,
    Setting,
    Statement,
    Variable,
)
from xshell.learning.chances import learn_chances
from xshell.learning.frequencies import count_answers
from xshell.learning.like import (
    CHOICES,
    Additions,
    Wording,
    checksum_lines,
    commented_out,
    recorded,
    with_comments,
)
from xshell.learning.options import Options
from xshell.text import counted, did_you_mean, figure, numeral, printable


class LearnedFile:
    """The file for a table. What was added by hand to `options.like` is kept, or named in an error."""

    def __init__(self, cases: Cases, options: Options) -> None:
        self.cases, self.old = cases, options.like or KnowledgeBase()
        self.wording = Wording(self.old, _cost_notes(options.costs, cases))
        self.additions = Additions(self.old, cases)
        self.columns = {fold(column.name): column.variable for column in (*cases.inputs, *cases.targets)}
        self.members = members_of(self.columns.values())
        costs = {own.name: self.wording.cost(c.name) for c in cases.inputs for own in member_columns(c)}
        self.options = replace(options, costs=costs)  # as a learner takes them, with a cost for every input

    def written(
        self, definitions: Sequence[Statement], held_out: Sequence[Column], with_chances: bool = False
    ) -> KnowledgeBase:
        """A model's definitions, with a heading, declarations, held-out notes, frequencies and chances."""
        learned = assemble([*map(self.wording.worded, self.columns.values()), *definitions])
        chances = [*self._chances(learned, held_out)] if with_chances else []
        kb = self._with_additions([*definitions, *chances])
        self.additions.check_operators(kb)
        measured = learned if self.additions.changes_targets() else kb
        sections: list[Sequence[Statement]] = [
            [*self._heading(), *learned.every(Setting)],
            *self._declarations(kb),
            [statement for statement in definitions if not isinstance(statement, Setting)],
            checksum_lines(definitions),
            self.additions.statements,
            [note for name in kb.intermediates for note in self.wording.notes(name)],
            [note for note in measured.stamped(held_out_notes(self.cases, held_out)) if kb.fits(note)],
            *([table] for table in count_answers(self._with_additions(definitions), self.cases)),
            *([own] for own in chances if own.name in kb.chances),
        ]
        statements: list[Statement] = []
        for section in filter(None, sections):
            is_set_apart = not statements or (isinstance(section[0], Remark) and not section[0].comment)
            statements += section if is_set_apart else [Remark(), *section]
        return self._assembled(with_comments(self.old, statements))

    def _chances(self, learned: KnowledgeBase, held_out: Sequence[Column]) -> Iterator[Chances]:
        """The chances of each target that has classes, with the fingerprint of what was learned."""
        for own in learn_chances(learned.core, with_members(self.cases), held_out, self.options):
            rows = tuple(replace(r, condition=raised_condition(r.condition, self.members)) for r in own.rows)
            yield replace(own, rows=rows, fingerprint=learned.fingerprint(own.name))

    def _variable(self, key: str) -> Variable:
        """The declaration of a folded name: a column's, with its old wording and guard, or the old one."""
        if key not in self.columns:
            return self.wording.variables[key]
        old, new = self.wording.variables.get(key), self.wording.worded(self.columns[key])
        if isinstance(new, Ask) and isinstance(old, Ask):
            return replace(new, guard=old.guard, line=old.line)
        return new

    def _with_additions(self, definitions: Sequence[Statement]) -> KnowledgeBase:
        """What was learned and what was added, with the questions that either of them needs."""
        added = dict.fromkeys(fold(variable.name) for variable in self.additions.variables)
        old_asks = [key for key, variable in self.wording.variables.items() if isinstance(variable, Ask)]
        variables = {key: self._variable(key) for key in [*self.columns, *added, *old_asks]}
        rest = KnowledgeBase((*definitions, *self.additions.statements))
        waiting = [*added, *(target.name for target in self.cases.targets), *rest.sets]
        waiting += [name for names in rest.sources.values() for name in names]
        waiting += [row.name for table in rest.frequencies.values() for row in table.rows]
        waiting += [row.condition.name for chances in rest.every(Chances) for row in chances.rows]
        needed = set()
        for key in map(fold, waiting):  # grows with what the guards read
            if key in variables and key not in needed:
                needed.add(key)
                waiting += reads(variables[key])
        return self._assembled([*(v for key, v in variables.items() if key in needed), *rest.statements])

    def _assembled(self, statements: Iterable[Statement]) -> KnowledgeBase:
        try:
            return assemble(statements)
        except KnowledgeError as error:
            raise self.additions.refusal(error.problems) from error

    def _declarations(self, kb: KnowledgeBase) -> Iterator[list[Statement]]:
        """Three sections: the questions, any unused ones that were edited (as comments), the conclusions."""
        wording, used = self.wording, set(map(fold, kb.variables))

        def declared(variables: Iterable[Variable]) -> list[Statement]:
            return [line for v in variables for line in wording.declaration(v, fold(v.name) in self.columns)]

        def unused(key: str) -> list[Statement]:
            column, variable, notes = self.columns.get(key), self._variable(key), wording.notes(key)
            is_edited = notes or not column or replace(variable, range=column.range) != column
            return commented_out([variable, *notes]) if is_edited else []

        yield declared(kb.inputs.values())
        yield [line for key in self.columns | wording.variables if key not in used for line in unused(key)]
        # The advice for when nothing is concluded, and for an open verdict.
        advice = [*wording.notes(""), *(() if UNSURE in wording.variables else wording.notes(UNSURE))]
        yield [*declared(kb.conclusions.values()), *advice]

    def _heading(self) -> Iterator[Statement]:
        source, settings = printable(self.cases.source), self.old.every(Setting)
        yield Setting("format", str(FORMAT))
        if title := self.old.title or PurePath(source).stem:
            yield Setting("title", title)
        yield from (s for s in settings if s.key == "source" and not s.value.startswith(LEARNED))
        with speaking("en"):  # a saved file does not depend on the language
            count = counted(len(self.cases), "case")
        yield Setting("source", f"{LEARNED}{count}{source and f' in {source}'}.")
        yield from (s for s in settings if s.key in ("style", "language"))
        yield from (Remark(comment=CHOICES + choices) for choices in recorded(self.old, CHOICES))


def _cost_notes(costs: Mapping[str, float], cases: Cases) -> Iterator[Note]:
    names = {fold(column.name): column.name for column in cases.inputs}
    for name, cost in costs.items():
        if fold(name) not in names:
            raise XshellError(f"--cost: there is no input named {name}.{did_you_mean(name, names.values())}")
        if not 1e-6 <= cost <= 1e6:
            raise XshellError(f"--cost: {name} must cost from 0.000001 to 1000000. Other questions cost 1.")
        yield Note("cost", names[fold(name)], None, (numeral(cost),))


def held_out_notes(cases: Cases, held_out: Sequence[Column]) -> Iterator[Note]:
    """Each number's held-out RMSE, and for each class how many of its held-out predictions were right."""
    for target, column in zip(cases.targets, held_out, strict=True):
        if not metrics.is_number(target):
            _, caught, predicted = metrics.class_counts(target, column)
            for name, right, total in zip(target.class_names, caught, predicted, strict=True):
                if total >= min_group(len(cases)):
                    yield Note("held-out", target.name, name, (str(right), str(total)))
        elif (error := metrics.rmse(target, column)) is not None:
            yield Note("held-out", target.name, None, (figure(error, 3),))
