"""The learning curve, and the weight of each Mamdani rule over the epochs."""

import numpy as np

from xshell.arrays import Floats
from xshell.charts.panels import Chart, Curves, Series, Strips
from xshell.charts.scene import Missing, NotApplicable, Scene
from xshell.charts.words import rule_text
from xshell.i18n import N_, _, ngettext
from xshell.knowledge.statements import Rule
from xshell.progress import Trained
from xshell.text import figure

TRAINING = N_("training: `learn` or `train` at the prompt, or --train CASES")
LOG_RATIO = 30  # a ratio of losses that calls for a logarithmic scale
MAX_RULES = 16


def select_losses(scene: Scene) -> Trained:
    scene.require_conclusions()
    if not (scene.trained and np.isfinite(scene.trained.losses).any()):
        raise Missing(_(TRAINING))
    return scene.trained


def losses_chart(scene: Scene) -> Chart:
    trained, model = select_losses(scene), scene.kb.model
    epochs = np.flatnonzero(np.isfinite(trained.losses)) + 1
    losses = np.array(trained.losses)[epochs - 1]
    title = ngettext(
        "From {first} to {last} in {count:,} epoch",
        "From {first} to {last} in {count:,} epochs",
        len(losses),
        first=figure(losses[0], 3),
        last=figure(losses[-1], 3),
    )
    measure = _("training loss") if model == "neural" else _("training RMSE")
    series = Series("", epochs.astype(float), losses, "line" if len(losses) > 1 else "dots")
    is_steep, has_risen = losses.max() > LOG_RATIO * losses.min() > 0, losses[-1] > 1.1 * losses.min()
    notes = [_("The training was stopped by Ctrl-C.")] if trained.interrupted else []
    if trained.start == scene.kb:
        notes.append(_("Training kept none of its changes; `train` says why."))
    if has_risen and model == "neural" and trained.start is None:
        notes.append(_("The loss rises where `learn` gives up weights for the sake of fewer questions."))
    if has_risen and model == "sugeno":
        best = epochs[losses.argmin()]
        notes.append(_("The sets that are kept are those of the best epoch, {epoch}.", epoch=best))
    curves = Curves(title, _("epoch"), measure, [series], "log" if is_steep else "linear")
    return Chart(_("learning"), [curves], notes)


def select_rules(scene: Scene) -> tuple[list[Rule], Floats]:
    """The rules that training started with, and their weights: (rules, epochs + 1)."""
    if scene.kb.model != "mamdani" or not scene.kb.rules:
        raise NotApplicable(_("only a Mamdani system's rules have weights to follow"))
    if not (scene.trained and scene.trained.start and scene.trained.rule_weights):
        raise Missing(_(TRAINING))
    rules = scene.trained.start.every(Rule)
    return rules, np.array([[float(rule.strength) for rule in rules], *scene.trained.rule_weights]).T


def rules_chart(scene: Scene) -> Chart:
    (rules, weights), notes = select_rules(scene), []
    moved = np.sort(np.argsort(-np.ptp(weights, axis=1), kind="stable")[:MAX_RULES])
    kept = {(rule.premise, c) for rule in scene.kb.every(Rule) for c in rule.consequents}
    dropped = [all((rules[n].premise, c) not in kept for c in rules[n].consequents) for n in moved]
    panel = Strips([rule_text(rules[n]) for n in moved], weights[moved], dropped)
    if rules[MAX_RULES:]:
        notes.append(_("The {shown} of {total:,} rules that moved most.", shown=MAX_RULES, total=len(rules)))
    if weights[:, 0].max() < weights[:, 1].max() == 1:
        notes.append(_("Even wrong rules rise in epoch 1: all weights are scaled up until the largest is 1."))
    return Chart(_("rule weights over the epochs"), [panel], notes)
