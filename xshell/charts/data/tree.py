"""A fuzzy tree, rebuilt from its rules: each rule is a path from the root."""

import heapq
from itertools import count
from operator import mul
from typing import NamedTuple

from xshell.charts.panels import Branch, Chart, Level, conjunction
from xshell.charts.scene import NotApplicable, Scene
from xshell.charts.words import phrase, value_text
from xshell.consultation import stated
from xshell.findings import Finding
from xshell.i18n import N_, _, ngettext
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Condition, Junction, Rule, conditions
from xshell.text import figure

MAX_BRANCHES = 32
MAX_ROOT_BRANCHES = 100
MAX_DEPTH = 100
NO_TREE = N_("it is no fuzzy tree, such as `learn --model fuzzy-tree` makes")

Test = frozenset[str | Condition]  # the options that pass it; or, for an input that is no choice, itself


class Path(NamedTuple):
    rule: Rule
    tests: dict[str, Test]  # by input, those still to be passed


def select(scene: Scene) -> Branch:
    """The whole tree. ANFIS also writes constant rules, but over Gaussian or bell sets."""
    kb, rules = scene.kb, scene.kb.every(Rule)
    is_anfis = any(s.shape in ("gaussian", "bell") for sets in kb.sets.values() for s in sets)
    has_formulas = any(source for rule in rules for c in rule.consequents for _, source in c.formula)
    if kb.model != "sugeno" or is_anfis or has_formulas or len(rules) < 2 or kb.needs_lowering:
        raise NotApplicable(_(NO_TREE))
    level = 1 if scene.answers else None
    return Branch(", ".join(kb.conclusions), level, _branches(scene, [_path(kb, r) for r in rules], level))


def chart(scene: Scene) -> Chart:
    root, notes = select(scene), []
    title = _("a fuzzy tree of {paths}", paths=_paths(root))
    if scene.answers:
        findings = scene.findings(scene.conclusions).values()
        root.verdict = ", ".join(_verdict(finding) for finding in findings if finding.value is not None)
    if _fold(root):
        notes.append(_("Branches that do not fit are folded; answers unfold those that they reach."))
    if any(conclusion.options for conclusion in scene.kb.conclusions.values()):
        notes.append(_("A leaf names the option it favours most, with the perceptron's weight for it."))
    return Chart(title, [root], notes)


def _verdict(finding: Finding) -> str:
    degree = finding.degrees.get(str(finding.value))
    return stated(finding) if degree is None else f"{stated(finding)} ({figure(degree, 2)})"


def _path(kb: KnowledgeBase, rule: Rule) -> Path:
    parts = tuple(conditions(rule.premise))
    is_chain = isinstance(rule.premise, Condition) or rule.premise == Junction("AND", parts)
    if not is_chain or not len({part.name for part in parts} & kb.inputs.keys()) == len(parts) <= MAX_DEPTH:
        raise NotApplicable(_(NO_TREE))
    return Path(rule, {part.name: _test(kb, part) for part in parts})


def _test(kb: KnowledgeBase, condition: Condition) -> Test:
    named = frozenset(condition.values)
    if options := kb.inputs[condition.name].options:
        return frozenset(options) - named if condition.negated else named
    return frozenset([condition])


def _branches(scene: Scene, paths: list[Path], level: Level) -> list[Branch]:
    """Split the paths on an input that all of them test, and recurse. `level` is that of the way here.

    A path that tests one choice twice is saved with one condition, which then serves two forks.
    """
    name, sides = _fork(paths)
    branches = []
    for test, followers in sides.items():
        branch = Branch(phrase(_condition(scene.kb, name, test)), _level(scene, name, test, level))
        rest = [Path(r, {n: t for n, t in own.items() if (n, t) != (name, test)}) for r, own in followers]
        if rest[1:] or rest[0].tests:
            branch.branches = _branches(scene, rest, branch.level)
        else:
            branch.outcome = _outcome(scene.kb, rest[0].rule)
        branches.append(branch)
    return branches


def _fork(paths: list[Path]) -> tuple[str, dict[Test, list[Path]]]:
    """The first input that all the paths test, and that either parts them or is tested alike by all."""
    for name in paths[0].tests:
        if all(name in path.tests for path in paths):
            sides = _sides(paths, name)
            if len(sides) > 1 or all(path.tests[name] in sides for path in paths):
                return name, sides
    raise NotApplicable(_(NO_TREE))


def _sides(paths: list[Path], name: str) -> dict[Test, list[Path]]:
    """The paths in groups whose tests of an input overlap, by the union of each group's tests."""
    unions: dict[str | Condition, Test] = {}  # by member, in the order in which they were last joined
    for test in dict.fromkeys(path.tests[name] for path in paths):
        union = test.union(*{unions[member] for member in test if member in unions})
        for member in union:
            unions.pop(member, None)
            unions[member] = union
    sides: dict[Test, list[Path]] = {union: [] for union in unions.values()}
    for path in paths:
        sides[unions[next(iter(path.tests[name]))]].append(path)
    return sides


def _condition(kb: KnowledgeBase, name: str, test: Test) -> Condition:
    """The shortest condition that stands for a test."""
    if isinstance(whole := next(iter(test)), Condition):
        return whole
    options = kb.inputs[name].options
    is_negated = 0 < len(options) - len(test) < len(test)
    return Condition(name, tuple(o for o in options if (o in test) != is_negated), negated=is_negated)


def _level(scene: Scene, name: str, test: Test, above: Level) -> Level:
    """How far the path holds after one more test."""
    own, answer = None, scene.answers.get(name)
    if isinstance(whole := next(iter(test)), Condition):
        own = scene.membership(whole)
    elif isinstance(answer, str):
        own = scene.membership(Condition(name, (answer,))) if answer in test else 0
    return conjunction(own, above, mul if scene.system.circuit.operators["and"] == "product" else min)


def _outcome(kb: KnowledgeBase, rule: Rule) -> str:
    """For each conclusion, the leaf's number, or the option that it favours most."""
    by_name: dict[str, dict[str | None, float]] = {}
    for c in rule.consequents:
        constant = sum(factor for factor, _ in c.formula) if c.formula else not c.negated
        by_name.setdefault(c.name, {})[c.value] = float(constant)
    parts = []
    for name, weights in by_name.items():
        if option := max(weights, key=weights.__getitem__):
            label = value_text(name, option) if len(kb.conclusions) > 1 else option
            parts.append(f"{label} ({figure(weights[option], 2)})")
        else:
            parts.append(f"{name} = {figure(weights[None], 3)}")
    return ", ".join(parts)


def _fold(root: Branch) -> bool:
    """Keep the lit and then the shallow branches while there is room. Returns whether any were folded."""
    order, room, is_cut = count(), MAX_BRANCHES, len(root.branches) > MAX_ROOT_BRANCHES
    if is_cut:
        ranked = sorted(root.branches, key=lambda branch: branch.level == 0)
        rest = Branch(_("others"), outcome=f"… {_paths(*ranked[MAX_ROOT_BRANCHES:])}")
        root.branches = [*ranked[:MAX_ROOT_BRANCHES], rest]
    waiting = [(0.0, next(order), root)]
    while waiting:
        branch = heapq.heappop(waiting)[-1]
        if branch.branches and len(branch.branches) > room and branch is not root:
            branch.outcome, branch.branches, is_cut = f"… {_paths(branch)}", [], True
        room -= len(branch.branches)
        for child in branch.branches:
            heapq.heappush(waiting, (-1e-9 if child.level is None else -child.level, next(order), child))
    return is_cut


def _paths(*branches: Branch) -> str:
    return ngettext("{count:,} path", "{count:,} paths", sum(map(_leaves, branches)))


def _leaves(branch: Branch) -> int:
    return sum(map(_leaves, branch.branches)) or 1
