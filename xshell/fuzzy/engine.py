"""The fuzzy engine. One consultation is a table of one case, so both give the same findings."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache, cached_property
from itertools import compress

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases, encode
from xshell.explanation import MAX_EXPLAINED, left_unexplained
from xshell.findings import Assessment, Finding, Outcome, Reason, Route, Section, Status
from xshell.fuzzy import explanation, ranges, why_not
from xshell.fuzzy.findings import finding, significant, verdicts, withheld
from xshell.fuzzy.questions import NONE, Survey, column_limits, interview, survey_of
from xshell.fuzzy.system import Run, System, as_case, as_columns
from xshell.i18n import _, speaking
from xshell.knowledge.answers import Answer, Answers, write_answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.spelling import Phrase
from xshell.knowledge.writing import write_statement
from xshell.text import figure, listed, numeral


class FuzzyEngine:
    takes_grades = True

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb, self.system = kb, System(kb)
        self.inputs = list(kb.inputs)
        self.upstream = cache(lambda goal: kb.upstream([goal]))
        self._rule_text = cache(
            lambda goal, place: write_statement(self.system.inferences[goal].output.rules[place])
        )

    def assess(self, answers: Answers, goals: Sequence[str]) -> Assessment:
        survey = survey_of(self.system, answers)
        question = survey.question(goals).item()
        findings = _Results(self, survey, goals, with_ranges=True).findings(0, answers)
        for goal in (goal for goal in goals if survey.questions[goal] != NONE):
            findings[goal] = withheld(findings[goal])
        return Assessment(findings, None if question == NONE else self.inputs[question])

    def decide_all(self, cases: Cases, goals: Sequence[str], with_ranges: bool) -> Iterator[Outcome]:
        return (row for batch in self.batches(cases, goals, with_ranges) for row in batch.rows())

    def batches(self, cases: Cases, goals: Sequence[str], with_ranges: bool) -> Iterator["Batch"]:
        """Consult for every row, a chunk at a time. Ranges cost a search, so they may be left out."""
        columns, limits = as_columns(self.kb, cases), column_limits(self.kb, cases)
        first = survey_of(self.system, {}).question(goals).item()  # the same for every row
        is_later = np.arange(len(columns))[:, None] != first
        for chunk in self.system.chunks(len(cases)) if len(cases) else ():
            some, ends = ({n: own[..., chunk] for n, own in table.items()} for table in (columns, limits))
            unasked = is_later.repeat(len(cases.rows[chunk]), axis=1)
            survey = Survey(self.system, some, unasked, ends)
            yield Batch(self, survey, goals, with_ranges, cases, chunk.start)

    def _strongest(self, goal: str, run: Run) -> tuple[list[int], list[float], list[int]]:
        """For each case: the rule that most supports its value, that rule's strength, and how many fire."""
        stage = self.system.inferences[goal]
        strengths = stage.strengths(run.table)[:, 0]
        if not len(strengths):
            strengths = np.zeros((1, strengths.shape[1]))
        is_choice = stage.variable.options and strengths.any()
        best = (strengths * stage.output.support(run.values[goal]) if is_choice else strengths).argmax(axis=0)
        levels = strengths[best, np.arange(len(best))]
        return best.tolist(), levels.tolist(), (strengths != 0).sum(axis=0, dtype=np.int32).tolist()

    def strongest_rules(self, goal: str, run: Run) -> list[str]:
        """For each case, the strongest rule as text, with its strength as a comment."""
        rules, levels, counts = self._strongest(goal, run)
        default = self.kb.note("otherwise", goal)
        otherwise = localised(write_statement(default)) + "  # " + _("no rule fires") if default else ""
        texts = {rule: localised(self._rule_text(goal, rule)) for rule in set(compress(rules, counts))}
        others = {
            count: ", " + _("and {count} more", count=count - 1) if count > 1 else "" for count in set(counts)
        }
        strength = _("strength")
        return [
            f"{texts[rule]}  # {strength} {level:.2g}{others[count]}" if count else otherwise
            for rule, level, count in zip(rules, levels, counts, strict=True)
        ]

    def because(self, answers: Answers, finding: Finding) -> str:
        if finding.value is None:
            return finding.note
        return _with_range(finding, self.strongest_rules(finding.name, self._run_for(answers, finding))[0])

    def rule(self, answers: Answers, finding: Finding) -> str | None:
        if finding.value is None:
            return None
        goal, default = finding.name, self.kb.note("otherwise", finding.name)
        place, _, count = (column[0] for column in self._strongest(goal, self._run_for(answers, finding)))
        if count:
            return self._rule_text(goal, place)
        return write_statement(default) if default else None

    def _run_for(self, answers: Answers, finding: Finding) -> Run:
        run = self.system.run(as_case(self.kb, answers))
        if finding.degrees:  # the average case may favour an option that no completion gives
            run.values[finding.name] = np.array([[o == finding.value] for o in finding.degrees], float)
        return run

    def explain(self, answers: Answers, finding: Finding) -> list[Section]:
        *earlier, _ = (name for name in self.system.inferences if name in self.upstream(finding.name))
        findings = self.assess(answers, earlier[-MAX_EXPLAINED:]).findings
        rest = [name for name in reversed(earlier[:-MAX_EXPLAINED]) if not isinstance(name, Phrase)]
        return explanation.sections(self.system, answers, [*findings.values(), finding]) + left_unexplained(
            rest
        )

    def route(self, answers: Answers, name: str, value: bool | str) -> Route | None:
        return why_not.route(self.system, answers, name, value)

    def likeness(self, name: str, answer: Answer) -> Hashable:
        return answer


class _Results:
    """The goals' values for the cases of a survey, from which any one case's findings are made."""

    def __init__(self, engine: FuzzyEngine, survey: Survey, goals: Sequence[str], with_ranges: bool) -> None:
        self.engine, self.survey, self.goals = engine, survey, goals
        self.run = engine.system.run(survey.columns, survey.cases)
        self.searched = {goal for goal in goals if with_ranges or ranges.needs_certainty(engine.kb, goal)}
        self.is_provisional = {goal: self._is_provisional(goal) for goal in goals}

    def _is_provisional(self, goal: str) -> Flags:
        """The cases that are left to OTHERWISE while a rule could still fire."""
        stage = self.engine.system.inferences[goal]
        is_default = stage.default is not None and stage.none_may_fire(self.run.table)
        return np.asarray(self.survey.unsettled[goal] & is_default)

    def findings(self, case: int, answers: Answers) -> dict[str, Finding]:
        found = {goal: self._average_finding(goal, case, answers) for goal in self.goals}
        unsettled = [found[g] for g in self.goals if g in self.searched and self.survey.unsettled[g][case]]
        if not unsettled:
            return found
        survey = self.survey if self.survey.cases == 1 else survey_of(self.engine.system, answers)
        return found | ranges.with_ranges(survey, unsettled)

    def _average_finding(self, goal: str, case: int, answers: Answers) -> Finding:
        """The finding with each unknown input at its average."""
        upstream = self.engine.upstream(goal)
        known = {name: answer for name, answer in answers.items() if answer is not None and name in upstream}
        if self.is_provisional[goal][case] and known:
            return Finding(goal, Status.OPEN, reason=Reason.RULES_MAY_NOT_FIRE)
        values = self.run.values[goal][:, case].tolist()
        return finding(self.engine.kb.variables[goal], values, known, self.survey.unsettled[goal][case])


class Batch(_Results):
    """The consultations of consecutive rows, as columns. Only a row that needs a search gets findings."""

    def __init__(
        self,
        engine: FuzzyEngine,
        survey: Survey,
        goals: Sequence[str],
        ranged: bool,
        cases: Cases,
        start: int,
    ) -> None:
        answered = np.flatnonzero(~survey.unasked[:, 0])[:, None].repeat(survey.cases, axis=1)
        self._turns = np.concatenate([answered, interview(survey, goals)])
        super().__init__(engine, survey, goals, ranged)
        self.questions = (self._turns != NONE).sum(axis=0)
        self._columns, self._start = {column.name: column for column in cases.inputs}, start
        self._outcomes: dict[Hashable, Outcome] = {}  # by the answers, which many rows may share

    def values(self, goal: str) -> Floats:
        """Each row's number, degree of yes, or option's place; NaN where it is open."""
        variable, is_unsettled = self.engine.kb.variables[goal], self.survey.unsettled[goal]
        values = np.array([*map(significant, verdicts(variable, self.run.values[goal]).tolist())])
        if not is_unsettled.any():
            return values
        inputs = self.engine.upstream(goal) & self.survey.columns.keys()
        is_blank = np.isnan([self.survey.columns[name] for name in inputs]).all(axis=0)
        # The rows whose average value may not stand, and which need findings of their own.
        is_left = is_unsettled & (is_blank | self.is_provisional[goal])
        if ranges.needs_certainty(self.engine.kb, goal):
            is_sure, is_open = ranges.screen(self.survey, goal, self.run.values[goal])
            values[is_open], is_left = np.nan, (is_left | is_unsettled & ~is_sure) & ~is_open
        elif goal in self.searched:
            is_left = is_unsettled
        for case in np.flatnonzero(is_left).tolist():
            values[case] = encode(variable, self._row(case).findings[goal].value)
        return values

    def cells(self, goal: str) -> list[list[str]]:
        """Three columns of text: each row's value, status and reason."""
        variable = self.engine.kb.variables[goal]
        values = verdicts(variable, self.run.values[goal])
        numbers = (np.nan_to_num(values) + 0.0).tolist()
        texts = [variable.options[int(n)] for n in numbers] if variable.options else _numerals(numbers)
        statuses, reasons = [Status.GRADED.value] * len(texts), self._rules[goal].copy()
        for case in np.flatnonzero(np.isnan(values) | self.survey.unsettled[goal]).tolist():
            outcome = self._row(case)
            found = outcome.findings[goal]
            texts[case] = "" if found.value is None else write_answer(found.value)
            statuses[case], reasons[case] = found.status.value, (outcome.reasons or {})[goal]
        return [texts, statuses, reasons]

    def rows(self) -> Iterator[Outcome]:
        return map(self._row, range(self.survey.cases))

    @cached_property
    def _rules(self) -> dict[str, list[str]]:
        with speaking("en"):  # files and JSON do not depend on the language
            return {goal: self.engine.strongest_rules(goal, self.run) for goal in self.goals}

    def _row(self, case: int) -> Outcome:
        asked = (self.engine.inputs[place] for place in self._turns[:, case].tolist() if place != NONE)
        answers = {name: self._answer(name, self._start + case) for name in asked}
        key = tuple(answers.items())
        if key not in self._outcomes:
            findings = self.findings(case, answers)
            reasons = {goal: self._reason(found, case, answers) for goal, found in findings.items()}
            self._outcomes[key] = Outcome(answers, findings, reasons)
        return self._outcomes[key]

    def _answer(self, name: str, row: int) -> Answer:
        column = self._columns.get(name)
        return (column.labels.get(row) or column.answer(column.values.item(row))) if column else None

    @speaking("en")
    def _reason(self, found: Finding, case: int, answers: Answers) -> str:
        if found.value is None or (found.needs and found.degrees):
            return self.engine.because(answers, found)
        return _with_range(found, self._rules[found.name][case])


def _numerals(numbers: list[float]) -> list[str]:
    """`numeral(significant(number))` for each, formatted at once; only exponents need respelling."""
    line = "%.10g " * len(numbers) % tuple(numbers)
    texts = line.split()
    return [numeral(float(text)) if "e" in text else text for text in texts] if "e" in line else texts


def _with_range(finding: Finding, rule: str) -> str:
    """A rule's text, followed by the rival options or the range that unknown inputs leave."""
    if finding.rivals:
        return _("{rule}; could be {values}", rule=rule, values=listed(finding.rivals, "or"))
    if isinstance(finding.value, float) and finding.range and finding.range[0] < finding.range[1]:
        low, high = map(figure, finding.range)
        return _("{rule}; could be {low} to {high}", rule=rule, low=low, high=high)
    return rule
