"""One dialogue's state: the answers so far, the next question and the findings. No I/O."""

from collections.abc import Iterable, Mapping
from copy import copy
from numbers import Number
from typing import Any, NamedTuple, Self

import numpy as np

from xshell.checking import checked
from xshell.engines import engine_for
from xshell.errors import XshellError
from xshell.findings import (
    Assessment,
    Finding,
    Findings,
    Reason,
    Route,
    Section,
    Sections,
    Status,
    write_value,
)
from xshell.i18n import N_, _, speaking
from xshell.knowledge.answers import (
    Answer,
    Answers,
    BadAnswer,
    Selection,
    exact_value,
    is_graded,
    read_answer,
    write_answer,
)
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.phrases import asserted, input_named
from xshell.knowledge.spelling import fold, unquoted
from xshell.knowledge.statements import Ask, Condition, Variable, all_of
from xshell.knowledge.writing import write_premise
from xshell.plain.advice import Adviser
from xshell.readable import readable
from xshell.representatives import representative_answers
from xshell.text import did_you_mean, figure, listed

MAX_TRIED = 40  # questions that `what_if` tries when none is named
STATUS_WORDS = {
    Status.PROVED: N_("proved"),
    Status.LIKELY: N_("likely"),
    Status.GRADED: N_("graded"),
    Status.OPEN: N_("open"),
}


class GradedAnswer(BadAnswer):
    """An answer between yes and no, given to an engine that would have to round it."""

    def __str__(self) -> str:
        way = _("A graded answer needs the fuzzy backend: `backend fuzzy` at the prompt, or --backend fuzzy.")
        return f"{super().__str__()} {way}"


class Effect(NamedTuple):
    """What one answer would do."""

    name: str
    answer: Answer
    label: str  # the answer in words, or the interval of numbers that it stands for
    changes: tuple[tuple[Finding, Finding], ...]  # each goal that would change: before and after
    question: Ask | None  # what would be asked next
    band: tuple[Condition, ...] = ()  # the ends of that interval


@readable
class Effects(list[Effect]):
    """What each of several answers would do."""


@readable
class Purpose(NamedTuple):
    """Why a question is asked."""

    question: Ask
    help: tuple[str, ...]
    conclusions: list[str]  # the unproved goals that depend on it
    through: list[str]  # the intermediate conclusions that read it
    effects: list[Effect]
    is_stand_in: bool  # whether it only helps to estimate what is not known


class _Edit(NamedTuple):
    """One step that `back` undoes."""

    given: Answers
    retracted: str | None = None


@readable
class Consultation:
    """Pursues `goals`, by default those of the knowledge base, until no question can change any of them.

    Without `settle_all` it ends at the first that is proved to hold, and `go_on` takes it further.
    """

    @checked
    def __init__(
        self,
        kb: KnowledgeBase,
        backend: str | None = None,
        goals: str | Iterable[str] = (),
        settle_all: bool = True,
    ) -> None:
        self.kb, self.backend, self.settle_all = kb, backend, settle_all
        self.engine = engine_for(kb, backend)
        self._settles_at_first = settle_all
        self._concluded = {**kb.intermediates, **kb.conclusions}
        names = [self.conclusion(goal).name for goal in ([goals] if isinstance(goals, str) else goals)]
        self.goals = tuple(dict.fromkeys(names or kb.goals))
        self._goals_at_first = self.goals
        self._answers: dict[str, Answer] = {}
        self._history: list[_Edit] = []
        self._assessment: Assessment | None = None

    def __getstate__(self) -> dict[str, Any]:
        """An engine holds caches and closures, so it is left out and made again."""
        return {**vars(self), "engine": None, "_assessment": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, engine=engine_for(state["kb"], state["backend"]))

    def __copy__(self) -> Self:
        """A separate consultation that shares the engine."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _answers=self.answers, _history=[*self._history])
        return other

    def __repr__(self) -> str:
        question = self.question
        return f"<Consultation {self.answers}: {f'asks {question.name}' if question else 'finished'}>"

    @property
    def answers(self) -> dict[str, Answer]:
        """In the order given; None is "don't know"."""
        return dict(self._answers)

    @property
    def chosen_goals(self) -> tuple[str, ...]:
        """The goals, or none if they are simply those of the knowledge base."""
        return () if self.goals == self.kb.goals else self.goals

    @property
    def assessment(self) -> Assessment:
        if self._assessment is None:
            found = self.engine.assess(self.answers, self.goals)
            self._assessment = Assessment(Findings(found.findings), found.question)
        return self._assessment

    @property
    def findings(self) -> dict[str, Finding]:
        return self.assessment.findings

    @property
    def adviser(self) -> Adviser:
        return Adviser(self.kb, self.engine, self.answers)

    @property
    def can_go_on(self) -> bool:
        """Whether `go_on` would ask a question, or take up the conclusions that `goal` leaves out."""
        return bool(self.assessment.question or self._further_goals)

    @property
    def _further_goals(self) -> tuple[str, ...]:
        return (
            () if self.chosen_goals else tuple(name for name in self.kb.conclusions if name not in self.goals)
        )

    @property
    def question(self) -> Ask | None:
        """What to ask next, or None when the consultation has ended."""
        is_concluded = any(f.status is Status.PROVED and f.is_positive for f in self.findings.values())
        name = self.assessment.question
        return None if name is None or (is_concluded and not self.settle_all) else self.kb.inputs[name]

    @checked
    def input(self, word: str) -> Ask:
        try:
            return self.kb.find(word, self.kb.inputs, "question")
        except XshellError:
            if name := input_named(self.kb, word):
                return self.kb.inputs[name]
            raise

    @checked
    def conclusion(self, word: str) -> Variable:
        return self.kb.find(word, self._concluded, "conclusion")

    @checked
    def read(self, ask: Ask, given: object) -> Answer:
        """What an answer means, without giving it."""
        if not isinstance(given, str | Number | tuple | list | set | np.generic | None):
            raise XshellError(
                f"An answer is text, a number, True, False or None, not {type(given).__name__}."
            )
        answer = read_answer(self.kb, ask, given)
        if is_graded(ask, answer) and not self.engine.takes_grades:
            mend = _("“{text}” lies between yes and no. Answer yes, no or don't know.", text=given)
            raise GradedAnswer(ask.name, mend)
        return answer

    @checked
    def answer(self, value: object, name: str | None = None) -> None:
        """Answer the current question or, by name, volunteer or change any answer."""
        ask = self._named(name)
        self._record(_Edit({ask.name: self.read(ask, value)}))

    def _named(self, name: str | None) -> Ask:
        ask = self.question if name is None else self.input(name)
        if ask is None:
            raise XshellError(_("No question is waiting for an answer."))
        return ask

    @checked
    def retract(self, name: str) -> None:
        name = self.input(name).name
        if name not in self._answers:
            raise XshellError(_("{name} has no answer to take back.", name=name))
        self._record(_Edit({}, retracted=name))

    @checked
    def back(self) -> None:
        """Undo the last answer, change or retraction."""
        if not self._history:
            raise XshellError(_("There is no answer to take back."))
        self._replay(self._history[:-1])

    @checked
    def restart(self) -> None:
        self.settle_all, self.goals = self._settles_at_first, self._goals_at_first
        self._replay([])

    @checked
    def go_on(self) -> None:
        """Settle every goal and, unless goals were chosen, every other conclusion."""
        self.settle_all, self.goals, self._assessment = True, self.goals + self._further_goals, None

    def _replay(self, history: list[_Edit]) -> None:
        self._answers, self._history, self._assessment = {}, [], None
        for edit in history:
            self._record(edit)

    def _record(self, edit: _Edit) -> None:
        self._answers.update(edit.given)
        if edit.retracted is not None:
            del self._answers[edit.retracted]
        self._history.append(edit)
        self._assessment = None

    @checked
    def supposing(self, changes: Mapping[str, object]) -> Self:
        """A separate consultation in which these answers are given too."""
        other = copy(self)
        given = ((self.input(name), answer) for name, answer in changes.items())
        other._record(_Edit({ask.name: self.read(ask, answer) for ask, answer in given}))
        return other

    @checked
    def carried_to(self, kb: KnowledgeBase, backend: str | None) -> "Consultation":
        """The consultation on another knowledge base or backend, with the answers that still fit."""
        goals = [goal for goal in self.chosen_goals if goal in kb.conclusions or goal in kb.intermediates]
        other = Consultation(kb, backend, goals, self._settles_at_first)
        other.settle_all = self.settle_all
        other.restore(self._answers, exactly=True)
        return other

    @checked
    def restore(self, answers: Mapping[str, object], exactly: bool = False) -> list[str]:
        """Give earlier answers, as values or as text. Returns the names of those that do not fit.

        The options may have changed since, so none is matched by its first letters or its place.
        With `exactly` no text is interpreted: "yes" is then an option, and no answer to a yes/no question.
        """
        lost = []
        for name, given in answers.items():
            try:
                ask = self.input(name)
                if self._fits(ask, given, answer := self.read(ask, given), exactly):
                    self._record(_Edit({ask.name: answer}))
                else:
                    lost.append(name)
            except XshellError:
                lost.append(name)
        return lost

    def _fits(self, ask: Ask, given: object, answer: Answer, exactly: bool) -> bool:
        if isinstance(answer, Selection) and isinstance(given, list | tuple):
            return {fold(str(word)) for word in given} == set(map(fold, answer))
        if not isinstance(given, str):
            return answer == given and isinstance(answer, bool) == isinstance(given, bool)
        if not isinstance(answer, str):
            return not exactly
        if fold(answer) == fold(given):
            return True
        return not exactly and exact_value(self.kb, ask, unquoted(given.strip())) == answer

    @checked
    def finding(self, name: str) -> Finding:
        """The finding for any conclusion, even one that is not a goal."""
        name = self.conclusion(name).name
        return self.findings.get(name) or self.engine.assess(self.answers, [name]).findings[name]

    @checked
    def because(self, name: str) -> str:
        return self.engine.because(self.answers, self.finding(name))

    @checked
    def how(self, name: str) -> list[Section]:
        return Sections(self.engine.explain(self.answers, self.finding(name)))

    @checked
    def why(self, name: str | None = None) -> Purpose:
        """What the current question, or the named one, bears on, and what each answer to it would do."""
        ask, kb = self._named(name), self.kb
        dependent = _downstream(kb, [ask.name])
        unproved = [name for name, finding in self.findings.items() if finding.status is not Status.PROVED]
        goals = [goal for goal in unproved if goal in dependent or ask.name in kb.stand_ins(goal)]
        through = [other for other in kb.intermediates if ask.name in kb.sources[other]]
        effects = [
            self._effect(ask, *example)
            for example in representative_answers(self.kb, ask, self._answers.get(ask.name))
        ]
        return Purpose(
            ask,
            kb.words("help", ask.name),
            goals,
            through,
            effects,
            bool(goals) and dependent.isdisjoint(goals),
        )

    @checked
    def what_if(self, name: str | None = None, *values: object) -> list[Effect]:
        """The effect of each of these answers to a question, by default of each other answer to it.

        With no name, the last MAX_TRIED questions that were answered are each tried.
        """
        if values:
            ask = self._named(name)
            answers = [self.read(ask, value) for value in values]
            return Effects(self._effect(ask, answer) for answer in answers)
        if name is None and not self._answers:
            raise XshellError(_("No answer is given yet. Name one, as in `what-if wings yes`."))
        return Effects(
            self._effect(ask, answer, band)
            for ask in map(self.input, [*self._answers][-MAX_TRIED:] if name is None else [name])
            for answer, band in representative_answers(self.kb, ask, self._answers.get(ask.name))
            if answer != self._answers.get(ask.name)
        )

    def _effect(self, ask: Ask, answer: Answer, band: tuple[Condition, ...] = ()) -> Effect:
        supposed = self.supposing({ask.name: answer})
        pairs = ((self.findings[name], after) for name, after in supposed.findings.items())
        changes = tuple((before, after) for before, after in pairs if before != after)
        label = write_premise(all_of(*band)) if band else write_answer(answer)
        return Effect(ask.name, answer, label, changes, supposed.question, band)

    @checked
    def why_not(self, name: str, value: bool | str = True) -> Route | None:
        """The fewest changed answers that would give a conclusion this value; None if none would."""
        variable = self.conclusion(name)
        if isinstance(value, str) and (meant := exact_value(self.kb, variable, value)) is not None:
            value = meant
        name = variable.name
        if not variable.range and value not in variable.values:
            options = listed(variable.options or (_("yes"), _("no")), "or")
            message = _("{name} is {options}, not {value}.", name=name, options=options, value=value)
            raise XshellError(message + did_you_mean(str(value), variable.options))
        labels = [] if self.kb.model == "neural" else self.kb.set_labels(name)
        if variable.range and not labels:
            raise XshellError(_("{name} is a number. `what-if` shows what an answer does to it.", name=name))
        if variable.range and value not in labels:
            sets = listed(labels, "or")
            raise XshellError(_("{name} is a number. Name one of its sets: {sets}.", name=name, sets=sets))
        return self.engine.route(self.answers, variable.name, value)

    @checked
    def corrections(self, conclusion: str | Iterable[str]) -> dict[str, Answer]:
        """The values to teach: those stated, and FALSE for each conclusion that a TRUE one replaces."""
        kb = self.kb
        values = dict(
            asserted(kb, text) for text in ([conclusion] if isinstance(conclusion, str) else conclusion)
        )
        if not values:
            raise XshellError(_("Name the right conclusion."))
        if not any(value is True for value in values.values()):
            return values
        related = kb.upstream(values) | _downstream(kb, values)
        reached = (name for name, finding in self.findings.items() if finding.value is True)
        return values | {name: False for name in reached if name in kb.conclusions and name not in related}

    @checked
    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        with speaking("en"):
            conclusions = {n: summarised(self.adviser, f, self.because(n)) for n, f in self.findings.items()}
        return {"asked": list(self.answers), "answers": self.answers, "conclusions": conclusions}


def _downstream(kb: KnowledgeBase, names: Iterable[str]) -> set[str]:
    """These names and all that rest on them."""
    found = set(names)
    for name in kb.depths:  # each comes after those that it reads
        if not found.isdisjoint(kb.sources[name]):
            found.add(name)
    return found


def stated(finding: Finding) -> str:
    """A finding in a phrase, such as `bird is TRUE (proved)`."""
    value, status = write_value(finding.value), finding.status
    remark = _(STATUS_WORDS[status]) if status in (Status.PROVED, Status.LIKELY) else ""
    if isinstance(finding.value, float) and finding.range and finding.range[0] < finding.range[1]:
        remark = _("{low} to {high}", low=figure(finding.range[0], 3), high=figure(finding.range[1], 3))
    text = _("{name} is {value}", name=finding.name, value=value)
    return f"{text} ({remark})" if remark else text


def summarised(adviser: Adviser, finding: Finding, because: str) -> dict[str, object]:
    """A conclusion as `--json` prints it."""
    is_open = finding.value is None and finding.reason is not Reason.UNSETTLED
    with speaking("en"):
        advice = adviser.unsure() if is_open else adviser.on(finding.name, finding.value)
    extras = {
        "chances": dict(finding.chances),
        "advice": " ".join(advice),
        "assumes": list(finding.assumes),
        "rivals": list(finding.rivals),
        "tied": list(finding.tied),
        "needs": list(finding.needs),
        "range": list(finding.range or ()),
        "degrees": dict(finding.degrees),
    }
    essentials = {"value": finding.value, "status": str(finding.status), "because": because}
    fallback = {} if finding.fallback is None else {"fallback": finding.fallback}
    return essentials | fallback | {key: extra for key, extra in extras.items() if extra}
