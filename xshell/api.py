"""The commands as functions. Each imports what it needs when it is called.

A function that reads a table takes the fields of `Reading` as keywords. `notify` gets each notice, by default
as a warning, and `watch` gets the progress of long work.
"""

import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from xshell import engines
from xshell.cases.columns import Cases, DataFrame
from xshell.cases.reading import Reading
from xshell.charts import KINDS
from xshell.checking import checked
from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.files import as_kb_file, locate, write_file
from xshell.findings import Fault, Faults, Section, Sections
from xshell.knowledge import reading as language
from xshell.knowledge.answers import Answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.phrases import wanted
from xshell.knowledge.statements import LANGUAGES, Ask
from xshell.progress import Trained, Watcher, unwatched
from xshell.saving import read_answers, write_answers
from xshell.text import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from xshell.cases.table import Table as Cells
    from xshell.evaluation.coverage import Coverage
    from xshell.evaluation.decide import Decision
    from xshell.evaluation.diff import Diff
    from xshell.evaluation.prediction import Prediction
    from xshell.evaluation.rule_extraction import RuleSet
    from xshell.evaluation.score import Score
    from xshell.learning.compare import Comparison
    from xshell.learning.teach.teach import Taught

File = str | os.PathLike[str]
Table = File | Cases | DataFrame | Iterable[Mapping[Any, object]]
Names = str | Iterable[str]
Kinds = Mapping[str, Literal["yesno", "choice", "number", "any-of"]] | None
Notify = Callable[[str], None]


class AnswerNeeded(XshellError):
    """`teach` cannot go on until `question` is answered."""

    def __init__(self, question: Ask) -> None:
        super().__init__(question)
        self.question = question

    def __str__(self) -> str:
        return f"`teach` needs an answer to {self.question.name}. Give it in `further`."


def warn(notice: str) -> None:
    """Issue a warning that points at the caller's line, outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "xshell":
        frame, level = frame.f_back, level + 1
    warnings.warn(notice, stacklevel=level)


@checked
def load(name: File, encoding: str | None = None) -> KnowledgeBase:
    """The knowledge base at a path, or the bundled one of that name."""
    return engines.load(name, encoding)


@checked
def read(text: str, source: str = "") -> KnowledgeBase:
    """The knowledge base that a text describes. `source` names it in messages."""
    return language.read(text, source)


@checked
def save(kb: KnowledgeBase, path: File, force: bool = False) -> None:
    """Write a knowledge base. An existing file is replaced only with `force`."""
    write_file(as_kb_file(_writable(path, force)), kb.text)


@checked
def save_answers(consultation: Consultation, path: File, force: bool = False) -> None:
    """Write a consultation's answers and settings, for `resume`."""
    write_file(_writable(path, force), write_answers(consultation, None))


@checked
def resume(path: File, kb: KnowledgeBase | None = None, *, notify: Notify = warn) -> Consultation:
    """The consultation of a file of saved answers, on `kb` or else on the knowledge base that it names."""
    saved = read_answers(locate(path, ".json"))
    if kb is None:
        if (origin := saved.origin()) is None:
            raise XshellError(f"The knowledge base of {path} cannot be found. Pass it as `kb`.")
        kb = load(origin)
    return saved.resumed(Consultation(kb), notify)


@checked
def show(kb: KnowledgeBase, name: str | None = None) -> list[Section]:
    """Tables of the questions, conclusions, weights, sets and rules; with a name, of what that rests on."""
    from xshell.knowledge.outline import outline

    return Sections(outline(kb, name))


@checked
def check(kb: KnowledgeBase) -> list[Fault]:
    """Idle inputs, unreachable conclusions and faulty rules."""
    from xshell.evaluation import checks

    return Faults(checks.check(kb))


@checked
def export(kb: KnowledgeBase, suffix: str, *, notify: Notify = warn) -> str:
    """The text of a .clp, .dot, .fis or .kb file. Notices say how it differs from the knowledge base."""
    from xshell.exchange.formats import WRITERS, write

    if (known := f".{suffix.lower().removeprefix('.')}") not in WRITERS:
        raise XshellError(f"`suffix` must be {listed(WRITERS, 'or')}, not {suffix}.")
    return write(kb, known, notify)


@checked
def decide(
    kb: KnowledgeBase, cases: Table, backend: str | None = None, *, notify: Notify = warn, **reading: Any
) -> "list[Decision] | Any":
    """One decision for each row of a table; for a data frame, a frame of them."""
    from xshell.evaluation import decide as evaluation

    decisions = evaluation.Decisions(
        evaluation.decide(kb, matched(kb, cases, reading, notify, backend), backend)
    )
    if not isinstance(cases, DataFrame):
        return decisions
    from xshell.cases.frames import frame_like

    return frame_like(cases, evaluation.typed_columns(decisions))


@checked
def predict(
    kb: KnowledgeBase, cases: Table, backend: str | None = None, *, notify: Notify = warn, **reading: Any
) -> "dict[str, Prediction]":
    """Each conclusion's verdicts and chances for all the rows of a table, with no dialogue and no reasons."""
    from xshell.evaluation.prediction import Predictor

    return Predictor(kb, backend).predictions(matched(kb, cases, reading, notify, backend))


@checked
def test(
    kb: KnowledgeBase, cases: Table, backend: str | None = None, *, notify: Notify = warn, **reading: Any
) -> "Score":
    """How the decisions compare with the table's right answers."""
    from xshell.evaluation.score import score

    return score(kb, matched(kb, cases, reading, notify, backend), backend)


@checked
def coverage(
    kb: KnowledgeBase, cases: Table, backend: str | None = None, *, notify: Notify = warn, **reading: Any
) -> "Coverage":
    """The rules, branches and lines of scores that never fire for a table's cases, or never decide one."""
    from xshell.evaluation.coverage import coverage

    return coverage(kb, matched(kb, cases, reading, notify, backend), backend)


@checked
def diff(
    old: KnowledgeBase,
    new: KnowledgeBase,
    cases: Table | None = None,
    *,
    notify: Notify = warn,
    **reading: Any,
) -> "Diff":
    """What changed, with a proof that no verdict did or answers on which one does; and the rows that flip."""
    from xshell.evaluation.diff import diff

    _reading(reading)
    if cases is None:
        return diff(old, new)
    table, notices = list(cases) if isinstance(cases, Iterator) else cases, list[str]()
    tables = [matched(kb, table, reading, notices.append) for kb in (old, new)]
    for notice in dict.fromkeys(notices):
        notify(notice)
    return diff(old, new, tables)


@checked
def rules(
    kb: KnowledgeBase, goal: Names | None = None, cases: Table | None = None, **keywords: Any
) -> KnowledgeBase:
    """The knowledge base of `rules_result`."""
    return rules_result(kb, goal, cases, **keywords).kb


@checked
def rules_result(
    kb: KnowledgeBase,
    goal: Names | None = None,
    cases: Table | None = None,
    *,
    limit: int | None = None,
    watch: Watcher = unwatched,
    notify: Notify = warn,
    **reading: Any,
) -> "RuleSet":
    """The minimal rules, up to `limit` for each value; given cases, a few rules that cover them."""
    from xshell.evaluation.rule_extraction import LIMIT, extract_rules

    _reading(reading)
    goals = [wanted(kb, text) for text in _names(goal or ())]
    table = None if cases is None else matched(kb, cases, reading, notify)
    return extract_rules(kb, goals, table, LIMIT if limit is None else limit, watch)


@checked
def learn(
    cases: Table, target: Names = (), ignore: Names = (), kinds: Kinds = None, **options: Any
) -> KnowledgeBase:
    """The knowledge base of `learn_result`."""
    return learn_result(cases, target, ignore, kinds, **options).kb


@checked
def learn_result(
    cases: Table,
    target: Names = (),
    ignore: Names = (),
    kinds: Kinds = None,
    *,
    watch: Watcher = unwatched,
    notify: Notify = warn,
    **options: Any,
) -> Trained:
    """Learn a knowledge base from a table. `options` are those of `xshell.learning.options`."""
    from xshell.learning.learn import learn as learn_from
    from xshell.learning.options import make_options
    from xshell.learning.relearning import prepare

    reading, chosen = _reading(_take_reading(options)), make_options(**options)
    if not isinstance(cases, Cases):
        source = _source(cases, reading)
        cases, chosen = prepare(source, _names(target), _names(ignore), kinds or {}, reading, chosen)
        _report(cases, notify)
    return learn_from(cases, chosen, watch)


@checked
def train(kb: KnowledgeBase, cases: Table, **options: Any) -> KnowledgeBase:
    """The knowledge base of `train_result`."""
    return train_result(kb, cases, **options).kb


@checked
def train_result(
    kb: KnowledgeBase, cases: Table, *, watch: Watcher = unwatched, notify: Notify = warn, **options: Any
) -> Trained:
    """Refine a knowledge base on a table. `options` are those of `xshell.learning.options`."""
    from xshell.learning.options import make_options
    from xshell.learning.train import train as refine

    reading, chosen = _take_reading(options), make_options(**options)
    return refine(kb, matched(kb, cases, reading, notify), chosen, watch)


@checked
def compare(
    cases: Table,
    target: Names = (),
    ignore: Names = (),
    kinds: Kinds = None,
    models: Names = (),
    weights: Mapping[str, float] | None = None,
    seed: int = 0,
    **keywords: Any,
) -> dict[str, object]:
    """The summary of `compare_result`, as `compare --json` prints it."""
    from xshell.learning.compare import Summary

    return Summary(compare_result(cases, target, ignore, kinds, models, weights, seed, **keywords))


@checked
def compare_result(
    cases: Table,
    target: Names = (),
    ignore: Names = (),
    kinds: Kinds = None,
    models: Names = (),
    weights: Mapping[str, float] | None = None,
    seed: int | None = None,
    *,
    watch: Watcher = unwatched,
    notify: Notify = warn,
    **reading: Any,
) -> "Comparison":
    """Cross-validate these models, or all, and pick one."""
    from xshell.learning.compare import compare as compare_on
    from xshell.learning.options import MODELS, make_options

    options = make_options(weights=weights, seed=seed)
    typed = _guessed(cases, target, ignore, kinds, reading, notify)
    return compare_on(typed, _names(models) or MODELS, options, watch)


@checked
def network(
    cases: Table,
    target: Names = (),
    ignore: Names = (),
    kinds: Kinds = None,
    *,
    notify: Notify = warn,
    **options: Any,
) -> Trained:
    """An untrained network that fits a table. `options` are `hidden`, `activation` and `seed`."""
    from xshell.learning.kbann.random_network import described, new_network
    from xshell.learning.options import check, make_options

    reading, chosen = _take_reading(options), make_options(**options)
    check(chosen, "network")
    typed = _guessed(cases, target, ignore, kinds, reading, notify)
    kb = new_network(typed, chosen.hidden, chosen.activation or "sigmoid", chosen.seed)
    return Trained(kb, described(kb), notices=typed.notices)


@checked
def step(
    kb: KnowledgeBase,
    cases: Table,
    row: int | None = None,
    rate: float | None = None,
    *,
    notify: Notify = warn,
    **reading: Any,
) -> Trained:
    """One update of a network, a Mamdani system or ANFIS, on a row of the table; by default on the first."""
    from xshell.learning.kbann.classic import step as update

    return update(kb, matched(kb, cases, reading, notify), row, rate)


@checked
def plot(
    subject: KnowledgeBase | Consultation | Trained,
    kind: str | None = None,
    *,
    goal: Names = (),
    inputs: Names = (),
    answers: Mapping[str, object] | None = None,
    cases: Table | None = None,
    row: int | None = None,
    before: KnowledgeBase | None = None,
    train: Table | None = None,
    backend: str | None = None,
    lang: str | None = None,
    watch: Watcher = unwatched,
    notify: Notify = warn,
    **options: Any,
) -> "Figure":
    """A chart of a knowledge base, a consultation or a training, as the `plot` command draws it.

    With `train` a copy is trained first, by the `options`. No window is opened.
    """
    from xshell.charts.pictures import drawn
    from xshell.charts.plotting import plotted, scene_of
    from xshell.learning.options import make_options

    for name, value, known in (("kind", kind, KINDS), ("lang", lang, LANGUAGES)):
        if value is not None and value not in known:
            raise XshellError(f"`{name}` must be {listed(known, 'or')}, not {value}.")
    reading, trained = _reading(_take_reading(options)), subject if isinstance(subject, Trained) else None
    make_options(**options)
    if not isinstance(subject, Consultation):
        subject = Consultation(subject.kb if isinstance(subject, Trained) else subject)
    scene = scene_of("the knowledge base", subject, trained, _names(goal), _names(inputs), before, backend)
    chart, _ = plotted(scene, kind, answers or {}, cases, row, train, options, reading, lang, watch, notify)
    return drawn(chart)


@checked
def teach(
    consultation: Consultation,
    conclusion: Names,
    further: Mapping[str, object] | Callable[[Ask], object] | None = None,
    cases: Table | None = None,
    *,
    lessons: Iterable[Any] = (),
    notify: Notify = warn,
    **reading: Any,
) -> "Taught":
    """Change a knowledge base so that a consultation's answers give the right conclusion, such as `not bird`.

    `further` answers any more questions: a function that is called for each, or answers by name. If one is
    missing there, AnswerNeeded is raised. The known `cases`, and the `lessons` of an earlier result, are
    kept right where that is possible.
    """
    from xshell.learning.teach.teach import Lesson
    from xshell.learning.teach.teach import teach as learn_case

    kb, lessons = consultation.kb, tuple(lessons)
    if not all(isinstance(lesson, Lesson) for lesson in lessons):
        raise XshellError("`lessons` must be those of an earlier result of `teach`.")
    _reading(reading)
    verdicts = consultation.corrections(conclusion)
    table = None if cases is None else matched(kb, cases, reading, notify)
    return learn_case(
        kb, consultation.answers, verdicts, partial(_further, consultation, further or {}), table, lessons
    )


def _further(
    consultation: Consultation, further: Mapping[str, object] | Callable[[Ask], object], ask: Ask
) -> Answer:
    if callable(further):
        return consultation.read(ask, further(ask))
    given = {consultation.input(name).name: answer for name, answer in further.items()}
    if ask.name not in given:
        raise AnswerNeeded(ask)
    return consultation.read(ask, given[ask.name])


def _writable(path: File, force: bool) -> Path:
    if os.path.exists(path) and not force:
        raise XshellError(f"{path} exists. Pass force=True to replace it.")
    return Path(path)


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _take_reading(keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the keywords that say how to read a table."""
    return {field.name: keywords.pop(field.name) for field in fields(Reading) if field.name in keywords}


def _reading(keywords: Mapping[str, Any]) -> Reading:
    return checked(Reading)(**keywords)


def _source(cases: File | DataFrame | Iterable[Mapping[Any, object]], reading: Reading) -> "File | Cells":
    from xshell.cases import frames, table

    if isinstance(cases, DataFrame):
        return frames.frame_table(cases, reading)
    return cases if isinstance(cases, str | os.PathLike) else table.table_of(cases, reading)


def matched(
    kb: KnowledgeBase, cases: Table, keywords: Mapping[str, Any], notify: Notify, backend: str | None = None
) -> Cases:
    """A table's cases, with its columns matched to a knowledge base."""
    from xshell.cases.matching import read_cases

    reading = _reading(keywords)
    if isinstance(cases, Cases):
        return cases
    return _report(read_cases(kb, _source(cases, reading), reading, engines.is_fuzzy(kb, backend)), notify)


def _guessed(
    cases: Table, target: Names, ignore: Names, kinds: Kinds, keywords: Mapping[str, Any], notify: Notify
) -> Cases:
    """A table's cases, with the kinds of its columns inferred."""
    from xshell.cases.guessing import guess_cases

    reading = _reading(keywords)
    if isinstance(cases, Cases):
        return cases
    source = _source(cases, reading)
    return _report(guess_cases(source, _names(target), _names(ignore), kinds or {}, reading), notify)


def _report(cases: Cases, notify: Notify) -> Cases:
    for notice in cases.notices:
        notify(notice)
    return cases
