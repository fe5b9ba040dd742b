"""What `learn` says when it is done, whatever the model."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from xshell.cases.cells import in_rows
from xshell.cases.columns import Cases, Column
from xshell.cases.privacy import min_group
from xshell.evaluation import metrics
from xshell.evaluation.decide import sample_decisions
from xshell.findings import Section
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Kind, Neuron
from xshell.learning.validation import describe_copies, distinct_cases, equal_rows
from xshell.progress import Run
from xshell.text import counted, figure, fixed_percent, listed, numeral

MAX_CONSULTATIONS = 1000  # cases on which questions are counted
MAX_ANSWERS = 400  # in the distinct consultations among them
MAX_WORK = 400_000  # those answers × the network's weights, since each answer recomputes them all
MIN_ANSWERS = 50  # however large the network
MAX_COLUMNS = 60  # that are listed
MIN_CASES = 20  # below which the report warns
MAX_LEAK_ERROR = 0.02  # of the baseline's errors: a column that alone leaves no more is suspected of leakage

NOT_HELD_OUT = N_("No case was held out for {name}, so its accuracy on new cases is not known.")
RMSE = N_("Held-out RMSE of {name}: {measured} (always guessing the mean: {baseline})")
ACCURACY = N_("Held-out accuracy of {name}: {accuracy} (always guessing {guess}: {baseline})")
NEVER_CAUGHT = N_(
    "No held-out case of {lost} was caught, so do not rely on it being ruled out. Add "
    'columns that tell it apart, or say what a miss costs: --weight "{first}=20".'
)
FEW_CASES = N_("With only {distinct}, expect mistakes on new ones: add more if you can.")
LEAKAGE = N_(
    '{leaking} alone gives {name} away. If it is only known afterwards, learn again with --ignore "{first}".'
)
TINY_CLASS = N_(
    "{name} is {rare} in {cases} only: too few to learn from and test. Add cases, or mend the spelling."
)
CONTRADICTION = N_(
    "{count:,} cases have the same answers as another but a different {name}, as in "
    "{example}. No knowledge base can get them all right."
)


def closing_report(
    kb: KnowledgeBase, cases: Cases, held_out: Sequence[Column], found: Sequence[Section]
) -> tuple[Section, ...]:
    """The columns, warnings, the learner's own `found`, the held-out results and the mean questions."""
    report = [_columns(cases), *map(Section, _cautions(cases)), *found]
    for target, column in zip(cases.targets, held_out, strict=True):
        report += _results(target, column)
    with Run().stoppable():  # Ctrl-C loses only the count of questions
        report += map(Section, _questions(kb, cases))
    return tuple(report)


def sample_questions(kb: KnowledgeBase, cases: Cases, answers: int) -> list[list[str]]:
    """The questions asked of random cases, until distinct consultations have taken so many answers."""
    sample = cases.subset(np.random.default_rng(0).permutation(len(cases))[:MAX_CONSULTATIONS])
    return [decision.asked for decision in sample_decisions(kb, sample, answers)]


def _columns(cases: Cases) -> Section:
    columns = [*cases.targets, *cases.inputs]
    rows = []
    for column in columns[:MAX_COLUMNS]:
        name = _("{name} (target)", name=column.name) if column in cases.targets else column.name
        rows.append((name, _reading(column), str(np.sum(~column.known) or "")))
    if rest := [column.variable.kind for column in columns[MAX_COLUMNS:]]:
        kinds = (counted(rest.count(k), f"{k.replace('yesno', 'yes/no')} column") for k in Kind if k in rest)
        rows.append((_("{number:,} more", number=len(rest)), listed(kinds), ""))
    count, source = counted(len(cases), "case"), cases.source
    message = N_("Read {count} from {source}") if source else N_("Read {count}")
    heading = _(message, count=count, source=source)
    if likelier := cases.likelier_target:
        message = N_('{heading}, to learn {name}. To learn {likelier}, add --target "{likelier}".')
        heading = _(message, heading=heading, name=cases.targets[0].name, likelier=likelier)
    return Section(heading, (_("column"), _("read as"), _("blanks")), tuple(rows))


def _reading(column: Column) -> str:
    variable, known = column.variable, column.values[column.known]
    if variable.range:
        low, high = (float(known.min()), float(known.max())) if len(known) else variable.range
        return _("number, {low} to {high}", low=numeral(low), high=numeral(high))
    if variable.is_any_of:
        return _("any of {options}", options=listed(variable.options, most=5))
    if variable.options:
        return _("choice: {options}", options=listed(variable.options, "or", 5))
    return _("yes/no")


def _results(target: Column, held_out: Column) -> Iterator[Section]:
    name = target.name
    if (measured := metrics.measure(target, held_out)) is None:
        yield Section(_(NOT_HELD_OUT, name=name))
    elif metrics.is_number(target):
        baseline = figure(float(np.nanstd(target.values)), 3)
        yield Section(_(RMSE, name=name, measured=figure(measured, 3), baseline=baseline))
    else:
        names, (totals, caught, predicted) = target.class_names, metrics.class_counts(target, held_out)
        guess, baseline = names[totals.argmax()], fixed_percent(totals.max() / totals.sum())
        rows = zip(names, totals, caught, totals - caught, predicted - caught, strict=True)
        yield Section(
            _(ACCURACY, name=name, accuracy=fixed_percent(measured), guess=guess, baseline=baseline),
            (name, _("cases"), _("caught"), _("missed"), _("false alarms")),
            tuple((own, *(f"{count:,}" for count in counts)) for own, *counts in rows),
        )
        if lost := [names[place] for place in np.flatnonzero((caught == 0) & (totals >= 10))]:
            yield Section(_(NEVER_CAUGHT, lost=listed(lost, "or"), first=lost[0]))


def _questions(kb: KnowledgeBase, cases: Cases) -> Iterator[str]:
    neurons = kb.every(Neuron)
    answers = MAX_ANSWERS if all(neuron.activation == "step" for neuron in neurons) else MAX_ANSWERS // 3
    weights = sum(len(neuron.terms) for neuron in neurons)
    asked = sample_questions(kb, cases, min(answers, max(MAX_WORK // max(weights, 1), MIN_ANSWERS)))
    mean = _("Mean questions: {number:.1f}", number=fmean(map(len, asked)))
    if any(kb.cost(name) != 1 for name in kb.inputs):
        cost = figure(fmean(sum(map(kb.cost, names)) for names in asked), 3)
        mean = _("{mean}, costing {cost}", mean=mean, cost=cost)
    sampled = _(" (counted on {number:,} of the cases)", number=len(asked)) if len(asked) < len(cases) else ""
    stand_ins = {name for goal in kb.chances for name in kb.stand_ins(goal)} - kb.upstream(kb.conclusions)
    kept = counted(len(kb.inputs) - len(stand_ins), "input")
    yield _("{mean}, of {number} kept{sampled}", mean=mean, number=kept, sampled=sampled)
    if names := listed([name for name in kb.inputs if name in stand_ins], most=MAX_COLUMNS):
        yield _("Asked only after a don't-know: {names}", names=names)
    if dropped := [column.name for column in cases.inputs if column.name not in kb.inputs]:
        names = listed(dropped, most=MAX_COLUMNS)
        yield _("Dropped {number}: {dropped}", number=counted(len(dropped), "input"), dropped=names)


def _cautions(cases: Cases) -> Iterator[str]:
    """Warnings about the table: copies, too few cases, target leakage and contradictions."""
    yield from describe_copies(cases)
    if (distinct := distinct_cases(cases)) < MIN_CASES:
        yield _(FEW_CASES, distinct=counted(distinct, "case"))
    for target in cases.targets:
        if leaking := [column.name for column in cases.inputs if _leaks(column, target)]:
            yield _(LEAKAGE, leaking=listed(leaking, "or"), name=target.name, first=leaking[0])
        if not metrics.is_number(target):
            yield from _tiny_classes(target)
            yield from _contradictions(cases, target)


def _tiny_classes(target: Column) -> Iterator[str]:
    counts = np.bincount(target.classes[target.known])
    if len(few := np.flatnonzero((counts > 0) & (counts < max(min_group(counts.sum()), 2)))):
        rare = listed([target.class_names[place] for place in few], "or")
        cases = _("one case") if counts[few].max() == 1 else _("one or two cases")
        yield _(TINY_CLASS, name=target.name, rare=rare, cases=cases)


def _contradictions(cases: Cases, target: Column) -> Iterator[str]:
    known = target.known
    __, first, alike = np.unique(equal_rows(cases)[known], return_index=True, return_inverse=True)
    values = target.values[known]
    if (is_disputed := np.isin(alike, alike[values != values[first][alike]])).any():
        example = in_rows(cases.rows[known][alike == alike[is_disputed][0]])
        yield _(CONTRADICTION, count=is_disputed.sum(), name=target.name, example=example)


def _leaks(column: Column, target: Column) -> bool:
    """Whether one column alone predicts the target almost perfectly."""
    known = column.known & target.known
    values, right = column.values[known], target.values[known]
    if known.sum() < max(MIN_CASES / 2, len(known) / 2) or np.ptp(values) == 0 or np.ptp(right) == 0:
        return False
    levels, places = np.unique(values, return_inverse=True)
    outcomes, of_case = np.unique(right, return_inverse=True)
    is_coarse = 3 * len(levels) <= len(values)  # else any column would seem to leak
    if metrics.is_number(target):
        means = (np.bincount(places, right) / np.bincount(places))[places]
        pairs = [
            (values, right),
            (places, of_case),
            *([(means, right)] if is_coarse and np.ptp(means) else []),
        ]
        return any(1 - np.corrcoef(*pair)[0, 1] ** 2 < MAX_LEAK_ERROR / 10 for pair in pairs)
    if not is_coarse:
        if not column.variable.range:
            return False
        # A number's ranks are binned where each class begins, outliers aside.
        starts = [np.quantile(places[right == outcome], MAX_LEAK_ERROR / 4) for outcome in outcomes]
        places = np.digitize(places, np.sort(np.floor(starts)))
    counts = np.zeros((places.max() + 1, len(outcomes)))
    np.add.at(counts, (places, of_case), 1)
    baseline_errors, errors = len(values) - counts.sum(axis=0).max(), len(values) - counts.max(axis=1).sum()
    return bool(baseline_errors > 2 and errors <= MAX_LEAK_ERROR * baseline_errors)
