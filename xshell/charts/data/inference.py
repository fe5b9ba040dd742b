"""The rule viewer: each rule's memberships, strength and output, then the aggregate and its value."""

import numpy as np

from xshell.arrays import Floats
from xshell.charts.panels import Cell, Chart, Firing, Inference
from xshell.charts.scene import Missing, NotApplicable, Scene
from xshell.charts.words import display, omission_note, phrase, rule_text
from xshell.consultation import stated
from xshell.findings import answer_word
from xshell.fuzzy import explanation
from xshell.fuzzy.circuit import JOINS, plain_conditions
from xshell.fuzzy.defuzzify import Area, Centres, Formulas, Mamdani
from xshell.fuzzy.membership import membership
from xshell.fuzzy.questions import needs, survey_of
from xshell.fuzzy.system import as_case
from xshell.i18n import N_, _
from xshell.knowledge.statements import Condition, Premise, Rule, conditions, unnegated
from xshell.knowledge.writing import write_consequent
from xshell.text import figure, listed

MAX_RULES = 10
MAX_COLUMNS = 4  # conditions of one rule
MAX_OPTIONS = 4
POINTS = 101


def concluded(scene: Scene) -> list[str]:
    """The conclusions that have rules, numbers first."""
    names = [name for name in scene.conclusions if name in scene.kb.rules]
    return sorted(names, key=lambda name: not scene.kb.variables[name].range)


def select(scene: Scene) -> list[str]:
    """The same, once the first of them has every answer that can move it."""
    kb = scene.kb
    if kb.model == "neural" or not kb.rules.keys() & kb.conclusions:
        raise NotApplicable(_("it has no fuzzy rules"))
    if kb.needs_lowering:
        raise NotApplicable(_("it has more than plain fuzzy rules"))
    if not (goals := concluded(scene)):
        raise Missing(_("another --goal: no rule concludes this one"))
    if names := listed(needs(survey_of(scene.system, scene.answers), goals[:1])[goals[0]], most=6):
        raise Missing(_("answers: --answer NAME=VALUE for {inputs}, or --cases CASES --row N", inputs=names))
    return goals


@np.errstate(all="ignore")
def chart(scene: Scene) -> Chart:
    goal, *others = select(scene)
    viewer, notes = RuleViewer(scene, goal), omission_note(others, "--goal")
    panel, total = viewer.panel(), len(viewer.strengths)
    if total > MAX_RULES:
        note = N_("Rules shown: the strongest {shown} of {total}. The result counts all.")
        notes.insert(0, _(note, shown=len(panel.rows), total=total))
    return Chart(_("how the rules give {name}", name=goal), [panel], notes)


class RuleViewer:
    """Reads every figure from one run of the engine's own system."""

    def __init__(self, scene: Scene, goal: str) -> None:
        self.kb, self.goal, self.answers, self.system = scene.kb, goal, scene.answers, scene.system
        self.finding, self.case = scene.findings([goal])[goal], as_case(scene.kb, scene.answers)
        self.run, self.stage = self.system.run(self.case), self.system.inferences[goal]
        self.output, self.variable = self.stage.output, self.stage.variable
        self.strengths = self.stage.strengths(self.run.table).ravel()
        self.results = np.zeros((1, len(self.strengths)))  # of a Sugeno system: (options, rules)
        if isinstance(self.output, Formulas):
            self.results = self.output.results(self.run.table)[..., 0, 0]

    def panel(self) -> Inference:
        numbers = {id(rule): number for number, rule in enumerate(self.kb.every(Rule), 1)}
        rows = sorted((numbers[id(rule)], place) for place, rule in enumerate(self.output.rules))
        if len(rows) > MAX_RULES:
            firing = np.clip(np.count_nonzero(self.strengths), 1, MAX_RULES)
            rows = sorted(sorted(rows, key=lambda row: -self.strengths[row[1]])[:firing])
        columns = self._columns()
        return Inference(
            [f"{n} = {answer_word(self.answers[n])}" if n in self.answers else n for n in columns],
            self.goal,
            [self._firing(number, place, columns) for number, place in rows],
            self._result(),
            stated(self.finding),
            explanation.working(self.stage, self.run) if self.strengths.any() else [],
        )

    def _columns(self) -> list[str]:
        """The names that get a column each; none unless every rule fits that grid."""
        read = [_names(rule.premise) for rule in self.output.rules]
        names = {name for row in read for name in row}
        fits = "" not in names and len(names) <= MAX_COLUMNS and all(len(set(r)) == len(r) for r in read)
        return [name for name in self.kb.variables if name in names] if fits else []

    def _firing(self, number: int, place: int, columns: list[str]) -> Firing:
        rule, strength = self.output.rules[place], float(self.strengths[place])
        parts, operator = _parts(rule.premise), getattr(rule.premise, "operator", "AND")
        cells: list[Cell | None] = [self._membership(part, is_named=not columns) for part in parts]
        if columns:
            cells = [*map(dict(zip(_names(rule.premise), cells, strict=True)).get, columns)]
        elif cells[MAX_COLUMNS:]:
            rest = np.array([self._level(part) for part in parts[MAX_COLUMNS - 1 :]])
            level = float(JOINS[self.system.circuit.operators[operator.lower()]](rest))
            cells[MAX_COLUMNS - 1 :] = [Cell(_("{count} more", count=len(rest)), level)]
        is_averaged = isinstance(self.output, Formulas) and self.output.averaged
        share = strength / (float(self.strengths.sum()) or 1) if is_averaged else None
        weight, output = float(rule.strength), self._consequent(place)
        return Firing(number, rule_text(rule), display(operator), cells, weight, strength, share, output)

    def _level(self, premise: Premise) -> float:
        return float(self.run.table[self.system.circuit.node(premise)].item())

    def _membership(self, premise: Premise, is_named: bool) -> Cell:
        level = self._level(premise)
        is_unknown = any(np.isnan(self.case.get(c.name, 0)) for c in conditions(premise))
        cell = Cell(phrase(premise), None if is_unknown else level)
        if not isinstance(premise, Condition):
            return cell
        if premise.values and not is_named:
            cell = cell._replace(label=_negated(", ".join(premise.values), premise.negated))
        if not (variable := self.kb.variables[premise.name]).range:
            return cell
        x = np.linspace(*variable.limits, POINTS)
        curve, value = self._curve(premise, x), (self.case | self.run.values)[premise.name].item()
        if np.isnan(value):
            return cell._replace(x=x, curve=curve)
        return Cell(cell.label, level, x, curve, np.minimum(curve, level), mark=value)

    def _curve(self, condition: Condition, x: Floats) -> Floats:
        fuzzifier = self.system.stages[condition.name].fuzzifier
        rows = dict(zip(fuzzifier.sets, fuzzifier.memberships(x[None]), strict=True))
        plain = [rows[part] for part in plain_conditions(self.kb, unnegated(condition))]
        curve: Floats = JOINS[self.system.circuit.operators["or"]](np.array(plain))
        return 1 - curve if condition.negated else curve

    def _consequent(self, place: int) -> Cell:
        """A Mamdani set, clipped or scaled by the rule's strength; or a Sugeno result, as high as that."""
        output, strength = self.output, float(self.strengths[place])
        if not isinstance(output, Mamdani):
            option = int(self.results[:, place].argmax())
            value = float(self.results[option, place])
            if self.variable.range:
                return Cell(f"= {figure(value)}", strength, self._axis(), stems=[(value, strength)])
            return Cell(" ".join([*self.variable.options[option : option + 1], figure(value, 4)]), strength)
        consequent = output.consequents[np.cumsum(output.sizes).searchsorted(place, "right")]
        fuzzy_set, is_negated = consequent.value, consequent.negated
        label = _negated(fuzzy_set, is_negated) if fuzzy_set else display(write_consequent(consequent))
        if not self.variable.range:
            return Cell(label, strength)
        x = np.linspace(*self.variable.limits, POINTS)
        curve = membership(output.sets[str(fuzzy_set)], x)
        curve = 1 - curve if is_negated else curve
        imply = np.minimum if output.operators["implication"] == "min" else np.multiply
        return Cell(label, strength, x, curve, imply(curve, strength))

    def _axis(self) -> Floats:
        """The conclusion's range, widened to hold the results of the Sugeno rules that fire."""
        value = self.finding.value if isinstance(self.finding.value, float) else self.variable.limits[0]
        reached = [*self.variable.limits, value]
        if isinstance(self.output, Formulas):
            reached += self.results[0, self.strengths > 0].tolist()
        return np.array([min(reached), max(reached)], float)

    def _result(self) -> list[Cell]:
        output, value = self.output, self.finding.value
        if self.variable.options:
            degrees = self.finding.degrees
            best = sorted(degrees, key=lambda option: -degrees[option])[:MAX_OPTIONS]
            return [Cell(option, degree) for option, degree in degrees.items() if option in best]
        mark = value if isinstance(value, float) else None
        if not self.variable.range:
            return [Cell(self.goal, mark)]
        if isinstance(output, Area):
            heights = output.aggregate(self.strengths[:, None])[:, 0]
            return [Cell(self.goal, None, output.grid, None, heights, mark=mark)]
        values, heights = self.results[0], self.strengths
        if isinstance(output, Centres):
            values, heights = output.centres[0], output.joined(heights)
        stems = list(zip(values.tolist(), heights.tolist(), strict=True))
        return [Cell(self.goal, None, self._axis(), stems=stems, mark=mark)]


def _negated(label: str, is_negated: bool) -> str:
    return f"{display('NOT')} {label}" if is_negated else label


def _parts(premise: Premise) -> tuple[Premise, ...]:
    return (premise,) if isinstance(premise, Condition) or premise.negated else premise.parts


def _names(premise: Premise) -> list[str]:
    """The name that each part of a premise reads; empty for a part that is no single condition."""
    return [part.name if isinstance(part, Condition) else "" for part in _parts(premise)]
