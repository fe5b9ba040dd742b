"""The fuzzy models' side of `learn` and `train`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases, Column
from xshell.errors import XshellError
from xshell.findings import Section
from xshell.fuzzy.system import System
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.reading import assemble
from xshell.knowledge.spelling import Phrase
from xshell.knowledge.statements import (
    Frequencies,
    FuzzySet,
    Kind,
    Remark,
    Rule,
    Setting,
    Statement,
    Variable,
)
from xshell.knowledge.writing import subject
from xshell.learning.frequencies import count_answers
from xshell.learning.models import Fitted, Refinement
from xshell.learning.neurofuzzy.anfis_selection import choose_anfis, train_sugeno
from xshell.learning.neurofuzzy.mamdani_rules import MAX_LISTED, choose_mamdani, train_mamdani
from xshell.learning.neurofuzzy.sample import (
    MAX_CASES,
    TRIAL_CASES,
    Fitter,
    Fold,
    Sample,
    inner_folds,
    sample_of,
)
from xshell.learning.neurofuzzy.tree import choose_tree
from xshell.learning.options import Options
from xshell.learning.validation import FOLDS, blank_targets, cross_val_predict, distinct_cases
from xshell.learning.working_copy import WorkingCopy
from xshell.progress import Progress, Run
from xshell.text import counted, listed, numeral

INNER_FOLDS = 3


def fit(cases: Cases, options: Options, run: Run) -> Fitted:
    fitter = _select(cases, options, run)
    trained = fitter(sample_of(cases, options), run)
    held_out, report = _held_out(fitter, cases, options, run), list(trained.report)
    if len(cases) > MAX_CASES:
        number = counted(len(cases), "case")
        drawn = _(
            "Trained on about {cases:,} of the {number}, drawn at random", cases=MAX_CASES, number=number
        )
        report.insert(0, Section(drawn))
    last, first = _definitions(trained.kb), _definitions(trained.start) if trained.start else ()
    return Fitted(last, held_out, report, trained.losses, first, trained.rule_weights)


def _select(cases: Cases, options: Options, run: Run, count: int = FOLDS) -> Fitter:
    """Choose whatever the options leave open, by cross-validation in `count` folds."""
    folds = inner_folds(cases, options, count)
    if options.model == "anfis":
        return choose_anfis(folds, min(len(cases), TRIAL_CASES), options, run)
    return (choose_mamdani if options.model == "mamdani" else choose_tree)(folds, options, run)


def _definitions(kb: KnowledgeBase) -> list[Statement]:
    return [statement for statement in kb.statements if not isinstance(statement, Variable)]


def _held_out(fitter: Fitter, cases: Cases, options: Options, run: Run) -> list[Column]:
    """Each case's prediction by a model that was selected and trained without it (nested cross-validation).

    On a large table the selection cannot overfit, so the `fitter` selected on all the cases is reused.
    """
    is_large = distinct_cases(cases) >= TRIAL_CASES

    def predict_fold(fold: int, train: Cases, test: Cases) -> list[Floats]:
        quiet = Run()
        own = fitter if is_large else _select(train, options, quiet, INNER_FOLDS)
        trained = own(sample_of(train, options, 2 * TRIAL_CASES), quiet)
        quiet.stop_if_interrupted()
        found = verdicts(KnowledgeBase((*trained.kb.statements, *count_answers(trained.kb, train))), test)
        run.watch(Progress(_("scoring on held-out cases"), fold + 1, FOLDS, (0.0, *trained.losses)[-1]))
        return found

    if options.is_scored and not run.interrupted:
        with run.stoppable():
            return cross_val_predict(cases, options.seed, predict_fold)
    return blank_targets(cases)


def verdicts(kb: KnowledgeBase, cases: Cases) -> list[Floats]:
    """What the engine says of each target, as its column would hold it; NaN where it is open."""
    values = System(kb).evaluate({column.name: column.values for column in cases.inputs})
    return [
        2 * values[target.name] - 1 if target.variable.kind is Kind.YESNO else values[target.name]
        for target in cases.targets
    ]


def refine(kb: KnowledgeBase, cases: Cases, options: Options, run: Run) -> Refinement:
    """The same rules, with their weights, sets and formulas fitted to the cases."""
    copy, given = WorkingCopy(kb, cases), cases
    kb, (start, cases, sample) = copy.kb, prepared(copy.kb, copy.cases, options)
    trained_names = {target.name for target in cases.targets}
    if kb.model == "mamdani":
        trained = train_mamdani(start, sample, options, run)
    else:
        folds = [
            Fold(*(with_fixed_parts(start, part) for part in fold)) for fold in inner_folds(cases, options)
        ]
        trained = train_sugeno(start, sample, folds, options, run)
    new = assemble(trained.kb.statements)
    preface = [
        *copy.report(),
        *map(Section, _notices(kb, start, sample)),
        *trained.report,
        *_moved_sets(kb, new),
    ]
    if kb is not copy.written:
        cases = replace(given, targets=tuple(t for t in given.targets if t.name in trained_names))
    first = trained.start and copy.restored(trained.start)
    return Refinement(copy.restored(new), cases, (), trained.losses, first, trained.rule_weights, preface)


def prepared(kb: KnowledgeBase, cases: Cases, options: Options) -> tuple[KnowledgeBase, Cases, Sample]:
    """The base as training starts from it, the cases that it can train on, and their sample."""
    cases = _training_cases(kb, cases)
    trained_names = {target.name for target in cases.targets}
    start = _differentiable(_with_frequencies(_split_rules(kb, trained_names), cases), trained_names)
    return start, cases, with_fixed_parts(start, sample_of(cases, options))


def _training_cases(kb: KnowledgeBase, cases: Cases) -> Cases:
    """The labelled cases, with a column for every input. A target that feeds another is left out."""
    source = cases.source or "The table"
    given = {t.name: t for t in cases.targets if t.name in kb.rules and t.known.any()}
    if not given:
        wanted = listed((name for name in kb.conclusions if name in kb.rules), "or")
        mend = f"It needs a column named {wanted}." if wanted else "The knowledge base needs rules to train."
        raise XshellError(f"{source} gives no right answer to train towards. {mend}")
    feeding = kb.upstream(source for name in given for source in kb.sources[name])
    targets = tuple(target for name, target in given.items() if name not in feeding)
    known = {column.name: column for column in cases.inputs if column.known.any()}
    read = {source for target in targets for source in kb.sources[target.name]}
    if missing := [name for name in kb.inputs if name in read and name not in known]:
        raise XshellError(
            f"{source} gives no value for {listed(missing)}, which the rules read. Add what is missing."
        )
    inputs = tuple(known.get(name, Column.unknown(ask, len(cases))) for name, ask in kb.inputs.items())
    labelled = np.any([target.known for target in targets], axis=0)
    return replace(cases, inputs=inputs, targets=targets).subset(labelled)


def _split_rules(kb: KnowledgeBase, trained_names: set[str]) -> KnowledgeBase:
    """Split each Mamdani rule that also concludes something untrained, since a rule has one weight."""
    statements: list[Statement] = []
    for statement in kb.statements:
        if kb.model == "mamdani" and isinstance(statement, Rule):
            others = tuple(c for c in statement.consequents if c.name not in trained_names)
            if own := others and tuple(c for c in statement.consequents if c.name in trained_names):
                statements.append(replace(statement, consequents=own))
                statement = replace(statement, consequents=others, comment="")
        statements.append(statement)
    return KnowledgeBase(tuple(statements))


def _with_frequencies(kb: KnowledgeBase, cases: Cases) -> KnowledgeBase:
    """Store the frequencies if there are blanks, so that consultations average them as training did."""
    read = {source for target in cases.targets for source in kb.sources[target.name]}
    if all(column.known.all() for column in cases.inputs if column.name in read):
        return kb
    statements = [statement for statement in kb.statements if not isinstance(statement, Frequencies)]
    gap = [] if kb.frequencies else [Remark()]
    return KnowledgeBase((*statements, *gap, *count_answers(kb, cases)))


def _differentiable(kb: KnowledgeBase, trained_names: set[str]) -> KnowledgeBase:
    """Replace a bisector or maximum defuzzifier, which has no gradient, by the centroid."""
    old = next((s for s in kb.every(Setting) if s.key == "defuzzifier"), None)
    numbers = {name for name in kb.rules if kb.variables[name].kind is Kind.NUMBER}
    if old is None or old.value not in ("bisector", "mom", "som", "lom") or not numbers & trained_names:
        return kb
    if numbers - trained_names:
        raise XshellError(
            f"The {old.value} defuzzifier has no gradient to train by, and changing it would also change "
            f"{listed(sorted(numbers - trained_names))}. Write `use defuzzifier centroid` first."
        )
    return KnowledgeBase(tuple(replace(old, value="centroid") if s is old else s for s in kb.statements))


def with_fixed_parts(kb: KnowledgeBase, sample: Sample) -> Sample:
    """Add to the sample what guards and untrained rules compute, and freeze the sets that they read."""
    trained_names = {target.variable.name for target in sample.targets}
    guarded = [name for name, ask in kb.inputs.items() if ask.guard]
    if not (untrained := [*guarded, *kb.rules.keys() - trained_names]):
        return sample
    system, columns = System(kb), {name: column.values for name, column in sample.columns.items()}
    nodes = {c: node for c, node in system.circuit.conditions.items() if c.name not in kb.inputs}
    rows = [*nodes.values(), *(system.circuit.guards[name] for name in guarded)]
    table = np.hstack([run.table[rows, 0] for __, run in system.runs(columns, len(sample))])
    return replace(
        sample,
        fixed=dict(zip(nodes, table[: len(nodes)], strict=True)),
        guards=dict(zip(guarded, table[len(nodes) :], strict=True)),
        frozen=frozenset(c.name for c in kb.conditions(untrained) if c.values and c.name in kb.sets),
    )


def _notices(kb: KnowledgeBase, start: KnowledgeBase, sample: Sample) -> Iterator[str]:
    if (old := operators(kb)["defuzzifier"]) != operators(start)["defuzzifier"]:
        yield _(
            "The {old} defuzzifier has no gradient to train by, so the base now uses the centroid.", old=old
        )
    trained_names = {target.variable.name for target in sample.targets}
    if others := listed(
        name for name in kb.rules if name not in trained_names and not isinstance(name, Phrase)
    ):
        yield _("The rules for {others} were not trained.", others=others)
    if read := listed(name for name in kb.inputs if name in sample.frozen):
        yield _(
            "The sets of {read} stay as they are, since a guard or an untrained rule reads them.", read=read
        )


def _moved_sets(old: KnowledgeBase, new: KnowledgeBase) -> Iterator[Section]:
    rows = [
        [
            localised(subject(pair[0].name, pair[0].label)),
            *(", ".join(map(numeral, s.parameters)) for s in pair),
        ]
        for pair in zip(old.every(FuzzySet), new.every(FuzzySet), strict=True)
        if pair[0] != pair[1]
    ]
    if rows:
        heading = _("{number} moved", number=counted(len(rows), "set"))
        yield Section.table(heading, (_("set"), _("was"), _("now")), rows, most=MAX_LISTED)
