"""The figures that `train` reports: before, after, and on held-out cases."""

from collections.abc import Iterator

import numpy as np

from xshell.cases.columns import Cases, Column
from xshell.evaluation import metrics
from xshell.evaluation.prediction import PredictedTargets
from xshell.findings import Section
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.text import counted, figure, fixed_percent, listed

MAX_CLASSES = 40  # that are listed for one target
TRADE_OFF = N_(
    "{name} is wrong more often, but a rare class is missed less. "
    "Such a miss costs more, and --weight says how much."
)
CHANCES_DROPPED = N_("The chances of {names} no longer fit, and were dropped. `learn --like` renews them.")


def figures(
    cases: Cases, before: PredictedTargets, after: PredictedTargets, held_out: PredictedTargets | None
) -> Iterator[Section]:
    named = {_("before"): before, _("after"): after, **({_("held out"): held_out} if held_out else {})}
    columns = [dict(_cells(cases, predictions)) for predictions in named.values()]
    message = N_("On the {count} of {source}") if cases.source else N_("On the {count}")
    heading = _(message, count=counted(len(cases), "training case"), source=cases.source)
    yield Section.table(
        heading, ("", *named), ((name, *(own[name] for own in columns)) for name in columns[0])
    )
    if held_out:
        yield Section(_("`after` is on cases that it trained on. `held out` is what to expect of new ones."))
    elif after is not before:
        yield Section(_("`after` is on cases that it trained on, so expect less of new ones."))


def trade_offs(cases: Cases, before: PredictedTargets, after: PredictedTargets) -> Iterator[Section]:
    """A remark on each target whose accuracy fell while its balanced accuracy rose."""
    for target, was, now in zip(cases.targets, before.columns, after.columns, strict=True):
        if not metrics.is_number(target):
            old, new = metrics.class_counts(target, was), metrics.class_counts(target, now)
            gains = new.caught - old.caught
            if gains.sum() < 0 < (gains / np.maximum(old.cases, 1)).sum():
                yield Section(_(TRADE_OFF, name=target.name))


def dropped_chances(old: KnowledgeBase, new: KnowledgeBase) -> Iterator[Section]:
    if names := listed(name for name in old.chances if name not in new.chances):
        yield Section(_(CHANCES_DROPPED, names=names))


def _cells(cases: Cases, found: PredictedTargets) -> Iterator[tuple[str, str]]:
    """Each figure's name and text. A case is right when all of its classes are."""
    targets, columns = found.on_covered(cases)
    classified = sum(not metrics.is_number(target) for target in targets)
    if classified:
        right = metrics.exact_matches(targets, columns)
        yield _("accuracy"), fixed_percent(right.mean()) if len(right) else ""
        yield _("cases wrong"), _("{part:,} of {whole:,}", part=np.sum(~right), whole=len(right))
    for whole, target, column in zip(cases.targets, targets, columns, strict=True):
        if metrics.is_number(target):
            yield _("RMSE of {name}", name=target.name), _rmse(target, column)
            continue
        totals, caught, __ = metrics.class_counts(target, column)
        for place, label in _labels(whole, is_alone=classified == 1):
            share = _("{part:,} of {whole:,}", part=caught[place], whole=totals[place])
            yield _("caught: {label}", label=label), share
    mean, is_sampled = f"{np.nanmean(found.questions):.1f}", np.isnan(found.questions[found.covered]).any()
    yield _("mean questions"), _("about {mean}", mean=mean) if is_sampled else mean


def _rmse(target: Column, predicted: Column) -> str:
    parts = [] if (error := metrics.rmse(target, predicted)) is None else [figure(error, 3)]
    if left_open := np.sum(target.known & ~predicted.known):
        parts.append(_("{left_open:,} open", left_open=left_open))
    return ", ".join(parts)


def _labels(target: Column, is_alone: bool) -> Iterator[tuple[int, str]]:
    """The place and label of each class to list. Among several targets, a yes/no lists only its yes."""
    for place in np.unique(target.classes[target.known])[:MAX_CLASSES].tolist():
        if target.variable.options:
            option = target.variable.options[place]
            yield place, option if is_alone else _("{name} is {value}", name=target.name, value=option)
        elif place or is_alone:
            yield place, target.name if place else localised(f"NOT {target.name}")
