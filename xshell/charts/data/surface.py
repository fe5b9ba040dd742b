"""One conclusion over two inputs, with the others at their answers or else unknown."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import decode
from xshell.charts.panels import Axis, Chart, Surface
from xshell.charts.scene import Missing, NotApplicable, Scene
from xshell.findings import answer_word
from xshell.fuzzy.system import as_case, as_columns
from xshell.i18n import N_, _
from xshell.knowledge.answers import Answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Kind, Variable, conditions
from xshell.text import listed

POINTS = 81
COSTLY_POINTS = 25  # where each needs an assessment of its own
MAX_ASSESSMENTS = 1000
MAX_OPTIONS = 20
MAX_DOTS = 1000


def select(scene: Scene) -> Variable:
    """The first conclusion that rests on two inputs, the picked ones among them. Numbers come first."""
    kb = scene.kb
    if not any(len(_candidates(kb, name)) > 1 for name in kb.conclusions):
        raise NotApplicable(_("no conclusion rests on two inputs"))
    if len(scene.inputs) > 2 or len(scene.goals) > 1:
        raise Missing(_("one --goal and two --input: no more fit on a surface"))
    if lists := [name for name in scene.inputs if kb.inputs[name].is_any_of]:
        reason = _("another --input: {name} is `any of`, whose answers do not lie on an axis", name=lists[0])
        raise Missing(reason)
    for goal in sorted(scene.conclusions, key=lambda goal: not kb.variables[goal].range):
        if len(read := _candidates(kb, goal)) > 1 and read.issuperset(scene.inputs):
            return kb.variables[goal]
    raise Missing(_("another --goal or --input: the conclusion must rest on both inputs"))


def _candidates(kb: KnowledgeBase, goal: str) -> set[str]:
    """The inputs that a goal rests on, and that can be an axis."""
    return {name for name in kb.upstream([goal]) if name in kb.inputs and not kb.inputs[name].is_any_of}


def chart(scene: Scene) -> Chart:
    goal = select(scene)
    names, sums = _inputs(scene, goal.name), None
    x, y = (_axis(scene, name, POINTS) for name in names)
    if scene.kb.model != "neural" and not scene.kb.needs_lowering:
        case = as_case(scene.kb, scene.answers) | {x.name: x.points}
        values = np.array([scene.system.evaluate(case | {y.name: at})[goal.name] for at in y.points])
    else:
        if len(_distinct(scene, x)[0]) * len(_distinct(scene, y)[0]) > MAX_ASSESSMENTS:
            x, y = (_axis(scene, name, COSTLY_POINTS) for name in names)
        values, sums = _assessed(scene, goal, x, y)
    is_graded = goal.range or scene.consultation.engine.takes_grades
    classes = goal.options or (() if is_graded else (_("FALSE"), _("TRUE")))
    panel = Surface(goal.name, x, y, values, classes, _dots(scene, goal, x, y), sums)
    title = _("{name} by {x} and {y}", name=goal.name, x=x.name, y=y.name)
    return Chart(title, [panel], _notes(scene, panel))


def _notes(scene: Scene, panel: Surface) -> list[str]:
    kb, axes = scene.kb, (panel.x.name, panel.y.name)
    read = kb.upstream([panel.name]).difference(axes)
    others = {name: scene.answers.get(name) for name in kb.inputs if name in read}
    held = [_("{name} at {value}", name=n, value=answer_word(a)) for n, a in others.items() if a is not None]
    notes = [_("With {answers}.", answers=listed(held, most=6))] if held else []
    if unknown := [name for name, answer in others.items() if answer is None]:
        note = N_("Unknown, so taken as average: {names}. --answer sets any.")
        if kb.needs_lowering and not kb.frequencies:
            note = N_("Unknown: {names}. --answer sets any.")
        notes.append(_(note, names=listed(unknown, most=4)))
    if len(np.unique(panel.values.round(12))) == 1:
        notes.append(_("Here these two make no difference. --input picks others."))
    if cut := [name for name in axes if kb.inputs[name].options[MAX_OPTIONS:]]:
        notes.append(_("Only the first {shown} options of {names}.", shown=MAX_OPTIONS, names=listed(cut)))
    return notes


def _dots(scene: Scene, goal: Variable, x: Axis, y: Axis) -> Floats | None:
    if not (cases := scene.cases) or x.labels or y.labels:
        return None
    columns = as_columns(scene.kb, cases)
    truths = next((t.values for t in cases.targets if t.name == goal.name), np.full(len(cases), np.nan))
    truths = (np.sign(truths) + 1) / 2 if goal.kind is Kind.YESNO else truths
    dots = np.array([columns[x.name], columns[y.name], truths])[:, :: len(cases) // MAX_DOTS + 1]
    for row, axis in enumerate((x, y)):
        dots = dots[:, (axis.points[0] <= dots[row]) & (dots[row] <= axis.points[-1])]
    return dots


def _inputs(scene: Scene, goal: str) -> list[str]:
    """The two axes: those picked, else unguarded before guarded, numbers first, and then by weight."""
    kb, uses = scene.kb.core, defaultdict[str, float](float)
    for name in kb.upstream([goal]):
        for condition in (c for rule in kb.rules.get(name, []) for c in conditions(rule.premise)):
            uses[condition.name] += 1
        for term in (term for neuron in kb.neurons.get(name, []) for term in neuron.terms):
            if term.condition:
                read = kb.variables[term.condition.name]
                scale = np.ptp(read.limits) / 2 if read.range and kb.is_bare(term.condition) else 1
                uses[read.name] += abs(float(term.weight)) * scale
    free = _candidates(scene.kb, goal).difference(scene.inputs)
    asks = [kb.inputs[name] for name in scene.kb.inputs if name in free]
    best = sorted(asks, key=lambda ask: (ask.guard is not None, not ask.range, -round(uses[ask.name], 9)))
    return [*scene.inputs, *(ask.name for ask in asks if ask in best[: 2 - len(scene.inputs)])]


def _axis(scene: Scene, name: str, points: int) -> Axis:
    ask = scene.kb.inputs[name]
    if options := ask.options[:MAX_OPTIONS]:
        return Axis(name, np.arange(float(len(options))), options)
    if ask.kind is Kind.YESNO and not scene.consultation.engine.takes_grades:
        return Axis(name, np.array([-1.0, 1.0]), (_("no"), _("yes")))
    # An even number of points keeps a grade off 0, which would mean "don't know".
    grid = np.linspace(*ask.limits, points - (ask.kind is Kind.YESNO))
    rounded = grid.round() if ask.is_whole else np.array([f"{point:.12g}" for point in grid], float)
    return Axis(name, np.unique(rounded))


def _distinct(scene: Scene, axis: Axis) -> tuple[dict[Hashable, Answer], list[Hashable]]:
    """One answer for each class of points that the engine cannot tell apart, and each point's class."""
    answers = [decode(scene.kb.inputs[axis.name], point) for point in axis.points.tolist()]
    classes = [scene.consultation.engine.likeness(axis.name, answer) for answer in answers]
    return dict(zip(classes, answers, strict=True)), classes


def _assessed(scene: Scene, goal: Variable, x: Axis, y: Axis) -> tuple[Floats, Floats | None]:
    """The engine's verdict at each point; and a yes/no neuron's sums, where they give a smooth boundary."""
    others = dict.fromkeys(scene.kb.inputs) | dict(scene.answers)

    def assess(at_x: Answer, at_y: Answer) -> tuple[float | None, float | None]:
        answers = others | {x.name: at_x, y.name: at_y}
        finding = scene.consultation.engine.assess(answers, [goal.name]).findings[goal.name]
        value = goal.options.index(finding.value) if isinstance(finding.value, str) else finding.value
        return value, finding.balances[0].known if finding.balances else None

    (xs, across), (ys, down) = _distinct(scene, x), _distinct(scene, y)
    found = {(a, b): assess(xs[a], ys[b]) for a in xs for b in ys}
    values, sums = np.array([[found[a, b] for a in across] for b in down], float).transpose(2, 0, 1)
    is_smooth = goal.kind is Kind.YESNO and goal.name in scene.kb.neurons and len(found) == values.size
    agrees = np.isfinite(sums).all() and np.array_equal(sums > 0, values)
    return values, sums if is_smooth and agrees and not (x.labels or y.labels) else None
