"""Teaching one case: ask for missing answers, make the least change, and report its effects."""

from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from xshell.cases.columns import Cases, Column, encode
from xshell.cases.selections import selection_column
from xshell.engines import engine_for
from xshell.errors import XshellError
from xshell.evaluation.metrics import losses, rmse
from xshell.evaluation.prediction import predict
from xshell.findings import Assessment, Section, Status, Value
from xshell.i18n import N_, _
from xshell.knowledge.answers import Answer, Answers, Selection, write_answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import without_stale_figures
from xshell.knowledge.french import localised
from xshell.knowledge.statements import Ask, Kind, Rule, Variable
from xshell.knowledge.writing import write_statement
from xshell.learning.kbann.changes import moved_weights
from xshell.learning.required import check_unchanged, locked, probe, quoted_rule
from xshell.learning.teach.corrections import reweighted, with_exception
from xshell.learning.teach.questions import consistent, counterexamples, distinguishing_question
from xshell.learning.train_report import dropped_chances
from xshell.learning.working_copy import frozen_names
from xshell.readable import readable
from xshell.text import counted, figure, numeral

MAX_ROWS = 20
TOLERANCE = 0.001  # of a number's range
KINDS = {bool: Kind.YESNO, str: Kind.CHOICE, Real: Kind.NUMBER, Selection: Kind.ANY_OF}  # a bool is Real too
NO_VALUE = N_("Say what {name} should be, as in `teach {name} is {variable}`.")
NO_CHANGE = N_("No change to {name} alone makes it {value} on these answers.")
RMSE = N_("Their RMSE of {name} went from {first} to {second}.")
AMBIGUOUS = N_(
    "{answers} also fit {count} with another conclusion. If both are right, a new question "
    "(`ask`) is needed to tell them apart."
)


class Lesson(NamedTuple):
    """A taught case. It holds somebody's answers, so it is never written to the knowledge base."""

    answers: Answers
    verdicts: Answers


@readable
class Taught(NamedTuple):
    kb: KnowledgeBase
    lessons: tuple[Lesson, ...]  # those still in force; the last is this one, with any further answers
    report: tuple[Section, ...]


def teach(
    kb: KnowledgeBase,
    answers: Answers,
    verdicts: Answers,
    ask: Callable[[Ask], Answer],
    table: Cases | None = None,
    lessons: Sequence[Lesson] = (),
) -> Taught:
    """`verdicts` are the right conclusions, and `ask` gives any further answer.

    The known cases, which should stay right, are the `table`'s and the earlier `lessons`.
    """
    answers, names = dict(answers), sorted(verdicts, key=lambda name: kb.depths.get(name, 0))
    _check(kb, Lesson(answers, verdicts))
    known, engine = _known_cases(kb, table, lessons), engine_for(kb)
    for name in names:
        value = verdicts[name]
        _refuse_forbidden(kb, answers, name, value, ask)
        _consult(kb, answers, name, ask)
        start = len(answers)
        while not _gives(kb, engine.assess(answers, [name]), name, value) and (
            extra := distinguishing_question(kb, answers, name, value, known, len(answers) - start)
        ):
            answers[extra.name] = ask(extra)
    while True:  # new weights may call for answers that the old ones did not
        same = [old for old in lessons if old.answers == answers]
        before = {n: v for old in same for n, v in old.verdicts.items() if n in kb.conclusions}
        held = {n: v for n, v in before.items() if _gives(kb, engine.assess(answers, [n]), n, v)}
        lesson = Lesson(dict(answers), held | dict(verdicts))
        _check(kb, lesson)
        replaced = [old for old in same if lesson.verdicts.keys() & old.verdicts]
        earlier = [old for old in lessons if old not in replaced]
        new, cases = kb, _known_cases(kb, table, [*earlier, lesson])
        for name in names:
            new = _corrected(new, answers, name, verdicts[name], cases)
        if (question := engine_for(new).assess(answers, names).question) is None:
            break
        answers[question] = ask(kb.inputs[question])
    check_unchanged(kb, new)
    known = cases.subset(np.arange(len(cases) - 1))
    report = (*_changes(kb, new, known), *_contradictions(lesson, known), *dropped_chances(kb, new))
    return Taught(without_stale_figures(kb, new), (*earlier, lesson), report)


def _consult(kb: KnowledgeBase, answers: dict[str, Answer], name: str, ask: Callable[[Ask], Answer]) -> Value:
    """Add the answers that a name needs, and return its value."""
    engine = engine_for(kb)
    while question := (found := engine.assess(answers, [name])).question:
        answers[question] = ask(kb.inputs[question])
    return found.findings[name].value


def _refuse_forbidden(
    kb: KnowledgeBase, answers: dict[str, Answer], name: str, value: Answer, ask: Callable[[Ask], Answer]
) -> None:
    """Ask what the required rules against a value need, and refuse the case unless none can fire."""
    probed, requirements = probe(kb)
    for rival in requirements:
        is_against = rival.consequent.name == name and value not in rival.allowed(kb.conclusions[name])
        if is_against and (fires := _consult(probed, answers, rival.flag, ask)) is not False:
            claim = "contradicts" if fires else "may contradict, for all that is known of it,"
            raise XshellError(
                f"Nothing was learned: this case {claim} {quoted_rule(rival.chain)}. "
                "Only editing that rule can change it."
            )


def _gives(kb: KnowledgeBase, assessment: Assessment, name: str, value: Answer) -> bool:
    """Whether a conclusion has this value or, if it is a number, nearly so."""
    found, (low, high) = assessment.findings[name].value, kb.conclusions[name].limits
    if isinstance(found, float) and isinstance(value, float | int):
        return abs(found - value) <= TOLERANCE * (high - low)
    return found == value


def _corrected(kb: KnowledgeBase, answers: Answers, name: str, value: Answer, cases: Cases) -> KnowledgeBase:
    """With new weights or an exception rule, whichever makes fewer known cases wrong. Weights win a tie."""
    if _gives(kb, engine_for(kb).assess(answers, [name]), name, value):
        return kb
    if name in kb.lets or name in locked(kb):
        raise XshellError(f"Nothing was learned: {name} {frozen_names(kb, {name})[name]}.")
    is_number, known = kb.conclusions[name].kind is Kind.NUMBER, cases.subset(np.arange(len(cases) - 1))
    found = []
    for new in reweighted(kb, name, cases) if is_number or name in kb.neurons or name in kb.scores else ():
        if (
            _gives(kb, assessment := engine_for(new).assess(answers, [name]), name, value)
            or assessment.question
        ):
            found.append(new)
            break
    if not is_number and (not found or _regressions(kb, found[0], known)):
        if all(answer is None for answer in answers.values()):
            raise XshellError(_("Nothing is known of this case, so there is nothing to learn from it."))
        for new in with_exception(kb, answers, name, value, known):
            finding = engine_for(new).assess(answers, [name]).findings[name]
            if finding.value == value and finding.status is Status.PROVED:
                found.append(new)
                break
    if not found:
        raise XshellError(_(NO_CHANGE, name=name, value=write_answer(value)))
    return min(found, key=lambda new: _regressions(kb, new, known)) if found[1:] else found[0]


def _compared(old: KnowledgeBase, new: KnowledgeBase, known: Cases) -> list[tuple[Column, Column, Column]]:
    """For each conclusion: what it should be, what it was, and what it is now."""
    was, now = (predict(kb, known, max_answers=0).columns for kb in (old, new))
    return list(zip(known.targets, was, now, strict=True))


def _regressions(old: KnowledgeBase, new: KnowledgeBase, known: Cases) -> int:
    """How many verdicts on known cases were right and are not now."""
    columns = _compared(old, new, known) if len(known) else ()
    return sum(int(np.sum(losses(target, now) > losses(target, was))) for target, was, now in columns)


def _changes(old: KnowledgeBase, new: KnowledgeBase, known: Cases) -> Iterator[Section]:
    if new is old:
        yield Section(_("These answers give that already, so nothing changes."))
        return
    before = set(old.every(Rule))
    if rules := tuple(localised(write_statement(rule)) for rule in new.every(Rule) if rule not in before):
        yield Section(_("Added {number}", number=counted(len(rules), "rule")), lines=rules)
    yield from moved_weights(old, new)
    if len(known):
        yield from _changed_cases(known, _compared(old, new, known))
    else:
        yield Section(_("There is no known case to check this against. `teach --cases TABLE` gives it some."))


def _changed_cases(known: Cases, columns: list[tuple[Column, Column, Column]]) -> Iterator[Section]:
    rows, count = [], counted(len(known), "known case")
    for case, row in enumerate(known.rows.tolist()):
        for target, was, now in columns:
            if _shown(was, case) != _shown(now, case):
                label = _("row {row}", row=row) if row > 0 else _("taught {value}", value=-row)
                rows.append((label, target.name, *(_shown(column, case) for column in (was, now, target))))
    if not rows:
        yield Section(_("None of the {number} changed.", number=count))
        return
    heading = _("{number:,} of {cases} changed", number=len({row[0] for row in rows}), cases=count)
    names = known.source or _("case"), _("conclusion"), _("was"), _("now"), _("should be")
    yield Section.table(heading, names, rows, MAX_ROWS)
    for target, was, now in columns:
        if target.variable.range and (both := target.known & was.known & now.known).any():
            first, second = (figure(rmse(target.subset(both), c.subset(both)) or 0, 3) for c in (was, now))
            yield Section(_(RMSE, name=target.name, first=first, second=second))


def _contradictions(lesson: Lesson, known: Cases) -> Iterator[Section]:
    differ = np.any([counterexamples(known, name, value) for name, value in lesson.verdicts.items()], axis=0)
    if count := int(np.sum(differ & consistent(known, lesson.answers))):
        has_numbers = any(isinstance(answer, float) for answer in lesson.answers.values())
        answers = _("These answers, or numbers near them,") if has_numbers else _("These answers")
        yield Section(_(AMBIGUOUS, answers=answers, count=counted(count, "known case")))


def _shown(column: Column, case: int) -> str:
    answer = column.answer(column.values[case])
    return "?" if answer is None else figure(answer, 4) if isinstance(answer, float) else write_answer(answer)


def _known_cases(kb: KnowledgeBase, table: Cases | None, taught: Sequence[Lesson]) -> Cases:
    """A column for every input and conclusion. Lessons follow the table's rows, numbered -1, -2 and so on."""
    given = {column.name: column for column in (*table.inputs, *table.targets)} if table else {}
    rows = table.rows if table else np.zeros(0, np.int64)

    def column(variable: Variable) -> Column:
        old = given.get(variable.name) or Column.unknown(variable, len(rows))
        cells = [{**answers, **verdicts}.get(variable.name) for answers, verdicts in taught]
        if variable.is_any_of:
            return selection_column(variable, [*old.answers(), *cells])
        return Column(variable, np.append(old.values, [_encoded(variable, cell) for cell in cells]))

    inputs, targets = (tuple(map(column, group.values())) for group in (kb.inputs, kb.conclusions))
    return Cases(inputs, targets, np.append(rows, -1 - np.arange(len(taught))), table.source if table else "")


def _encoded(variable: Variable, answer: Answer) -> float:
    """An answer as a column holds it; NaN if it is a grade or a bound, or its question has changed kind."""
    kind = next((kind for own, kind in KINDS.items() if isinstance(answer, own)), None)
    return encode(variable, answer) if kind is variable.kind else np.nan


def _check(kb: KnowledgeBase, lesson: Lesson) -> None:
    if kb.model != "neural":
        raise XshellError(
            f"`teach` does not apply to a {kb.model} model. Add the case to a table and `train`."
        )
    for name, value in lesson.verdicts.items():
        if (variable := kb.conclusions.get(name)) is None:
            raise XshellError(f"{name} is not declared with `conclude`. Teach a conclusion that rests on it.")
        number, (low, high) = _encoded(variable, value), variable.limits
        if np.isnan(number):
            example = (variable.options or variable.range or ("yes",))[0]
            raise XshellError(_(NO_VALUE, name=name, variable=example))
        if variable.range and not low <= number <= high:
            raise XshellError(f"{name} runs from {numeral(low)} to {numeral(high)}. Widen that first.")
    for name, answer in lesson.answers.items():
        if answer is not None and np.isnan(_encoded(kb.inputs[name], answer)):
            raise XshellError(f"`teach` needs plain answers, and {name} is {answer}. Answer it again.")
