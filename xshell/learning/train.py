"""One run of `train`, for every model: check the options, refine, score, and keep what is better."""

from dataclasses import replace

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases
from xshell.errors import XshellError
from xshell.evaluation import metrics
from xshell.evaluation.prediction import PredictedTargets
from xshell.findings import Section
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import swapped, without_stale_figures
from xshell.learning.learned_file import held_out_notes
from xshell.learning.models import Refinement
from xshell.learning.options import DEFAULTS, Options, check
from xshell.learning.required import check_unchanged
from xshell.learning.train_report import dropped_chances, figures, trade_offs
from xshell.learning.validation import describe_copies, predict_all, predict_trials
from xshell.progress import Progress, Run, Trained, Watcher, unwatched
from xshell.text import listed

MIN_HELD_OUT = 50  # cases, for their error to overrule the training error
UNMEASURED = N_("Nothing was measured. `test` will say how good these weights are.")
SEEN_BEFORE = N_(
    "No case counts as held out, for the knowledge base has learned from cases, which may "
    "be among these. `test` it on new ones."
)


def train(
    kb: KnowledgeBase, cases: Cases, options: Options = DEFAULTS, watch: Watcher = unwatched
) -> Trained:
    """Refine a knowledge base on cases that are matched to it, as by `read_cases`."""
    check(options, "train", kb.model)
    if kb.model == "neural":
        from xshell.learning.kbann.trainer import refine
    else:
        from xshell.learning.neurofuzzy.learners import refine

    run = Run(watch)
    found = refine(kb, labelled(kb, cases), options, run)
    check_unchanged(kb, found.kb)
    new, report, held_out = found.kb, [*found.preface, *found.changes, Section(_(UNMEASURED))], None
    if not run.interrupted:
        with run.stoppable():
            new, report, held_out = _scored(kb, found, options, watch)
    if new is not kb:
        new = _with_notes(kb, new, found.cases, held_out)
    return Trained(
        new,
        (*report, *dropped_chances(kb, new)),
        found.losses,
        found.start,
        found.rule_weights,
        run.interrupted,
        metrics.measures(*held_out.on_covered(found.cases)) if held_out else {},
        cases.notices,
    )


def labelled(kb: KnowledgeBase, cases: Cases) -> Cases:
    """The cases and targets that have a right answer."""
    targets = tuple(target for target in cases.targets if target.known.any())
    if not targets:
        wanted = listed(kb.conclusions, "or")
        mend = f"It needs a column named {wanted}." if wanted else "First declare one with `conclude`."
        raise XshellError(f"{cases.source or 'The table'} gives no conclusion to train for. {mend}")
    return replace(cases, targets=targets).subset(np.any([t.known for t in targets], axis=0))


def _scored(
    old: KnowledgeBase, found: Refinement, options: Options, watch: Watcher
) -> tuple[KnowledgeBase, list[Section], PredictedTargets | None]:
    """The base to keep, the report and any held-out predictions, all from consulting what is saved."""
    new, cases, changes = found.kb, found.cases, [*found.changes]
    loss = found.losses[-1] if found.losses else None
    watch(Progress(_("consulting, before"), 0, 3, loss))
    before = predict_all(old, cases)
    watch(Progress(_("consulting, after"), 1, 3, loss))
    after = before if new is old else predict_all(new, cases)
    watch(Progress(_("consulting, held out"), 2, 3, loss))
    held_out = predict_trials(cases, found.trials) if found.trials else None
    if objection := _objection(found, options, before, after, held_out):
        new, after, held_out = old, before, None
        changes = [Section(_("Nothing was changed: {objection}.", objection=objection))]
    if options.method != "classic":
        changes[:0] = trade_offs(cases, before, after)
    if old.frequencies and held_out:
        held_out = None
        changes.append(Section(_(SEEN_BEFORE)))
    if found.trials:
        changes += map(Section, describe_copies(cases))
    return new, [*found.preface, *figures(cases, before, after, held_out), *changes], held_out


def _objection(
    found: Refinement,
    options: Options,
    before: PredictedTargets,
    after: PredictedTargets,
    held_out: PredictedTargets | None,
) -> str:
    """Why the knowledge base is better left as it was; empty if the new one is to be kept."""
    if (weights := found.sample_weights) is None:
        return ""

    def costs(predictions: PredictedTargets) -> Floats:
        losses = list(map(metrics.losses, found.cases.targets, predictions.columns))
        return np.asarray(np.multiply(losses, weights).sum(axis=0))

    old = costs(before)
    gain = (old - costs(after)).sum()
    is_shorter = options.method == "genetic" and np.nansum(after.questions - before.questions) < 0
    if gain < -1e-9 or (gain < 1e-9 and not is_shorter):
        return _("training found nothing better") if old.any() else _("every case is right already")
    if held_out and held_out.covered.sum() >= MIN_HELD_OUT:
        losses = (costs(held_out) - old)[held_out.covered]
        if losses.sum() > np.linalg.norm(losses):  # by more than a standard error
            return _("what fitted these cases better did worse on cases held out")
    return ""


def _with_notes(
    old: KnowledgeBase, new: KnowledgeBase, cases: Cases, held_out: PredictedTargets | None
) -> KnowledgeBase:
    """With fresh held-out notes for the targets, and none for the conclusions that rest on them."""
    targets = {target.name for target in cases.targets}
    stale = [note for note in new.notes("held-out") if targets & new.upstream([note.name])]
    fresh = new.stamped(held_out_notes(cases, held_out.columns)) if held_out else []
    return without_stale_figures(old, swapped(new, stale, fresh))
