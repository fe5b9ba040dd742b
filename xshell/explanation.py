"""The parts of `how`, `because` and `why-not` that the engines share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats
from xshell.findings import Finding, Route, Section, Status, write_value
from xshell.i18n import N_, _, translated
from xshell.knowledge.answers import Answer, Answers, Bound, Selection
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.french import localised
from xshell.knowledge.grammar import parse
from xshell.knowledge.statements import Ask, Condition, Rule, names_read
from xshell.knowledge.writing import subject, write_statement
from xshell.text import decimal, figure, listed

MAX_ROWS = 12
MAX_CONDITIONS = 6  # of the reason for a learned sum or score
MAX_CONTRIBUTORS = 3  # answers that stand in place of a longer one
MAX_EXPLAINED = 24  # intermediate conclusions in one explanation
NO_ROUTE_FOUND = N_("The search found no answers that give it, but could not show that there are none.")
_STATES = {True: N_("fires"), None: N_("could fire"), False: N_("does not fire")}
Cell = Callable[[int], str]  # a column's text for the rule at an index


class Account(NamedTuple):
    """Tables that account for one name, and the names that they mention."""

    sections: list[Section]
    names: list[str]

    def with_rule(self, rule: str | None) -> "Account":
        """The account with a rule, if there is one, as its last line."""
        *others, last = self.sections
        lines = (*last.lines, localised(rule)) if rule else last.lines
        return Account([*others, replace(last, lines=lines)], self.names)


def explained(kb: KnowledgeBase, goal: str, account_for: Callable[[str], Account]) -> list[Section]:
    """The account of a goal, then those of the conclusions that it mentions, breadth first.

    A graded hidden unit is no conclusion: `how` explains one only when it is named.
    """
    sections, names = [], [goal]
    for name in islice(names, MAX_EXPLAINED):
        own, mentioned = account_for(name)
        sections += own
        new = (n for n in dict.fromkeys(mentioned) if n not in kb.inputs and n not in names)
        names += [n for n in new if n in kb.conclusions or kb.activation(n) == "step"]
    return sections + left_unexplained(names[MAX_EXPLAINED:])


def left_unexplained(names: Sequence[str]) -> list[Section]:
    """The note that ends an explanation which leaves these conclusions out, if there are any."""
    message = _("The explanation stops here. Ask `how` about {rest} for more.", rest=listed(names, "or", 4))
    return [Section(message)] if names else []


def heading(finding: Finding) -> str:
    name, value, status = finding.name, finding.value, translated(finding.status)
    if value is None:
        text = _("{name} is open: {note}", name=name, note=finding.note)
    else:
        text = _("{name} is {value} ({status})", name=name, value=write_value(value), status=status)
    if not finding.balances:
        return text
    option, known, unknown = finding.balances[0]
    balance = _("KNOWN {known}, UNKNOWN {unknown}", known=figure(known), unknown=figure(unknown))
    if option and option != value:
        balance = _("The lead of {option}: {balance}", option=option, balance=balance)
    if finding.status is Status.PROVED and abs(known) < unknown:
        balance = _("{balance}; proved by trying the unknown inputs", balance=balance)
    return f"{text}. {balance}"


def rule_table(kb: KnowledgeBase, finding: Finding, rules: list[tuple[Rule, bool | None, str]]) -> Account:
    """A table of rules, each given with whether it fires and any keyword before it, such as ELSE.

    If they are too many to list, those that fire come first.
    """
    name, default = finding.name, kb.default(finding.name)
    shown = sorted(rules, key=lambda row: [*_STATES].index(row[1]))[:MAX_ROWS] if rules[MAX_ROWS:] else rules
    rows = [(_(_STATES[fires]), localised(keyword + write_statement(rule))) for rule, fires, keyword in shown]
    if hidden := len(rules) - len(shown):
        rows.append(("", _("and {count} more", count=hidden)))
    has_fired = any(fires and name in concluded(rule) for rule, fires, __ in rules)
    if default and finding.value == default and not has_fired:
        rows.append((_("applies"), localised(f"OTHERWISE {subject(name, default)}")))
    names = [source for rule, *__ in shown for source in names_read(rule.premise)]
    return Account([Section(heading(finding), ("", _("rule")), tuple(rows))], names)


def strength_table(
    title: str, rules: Sequence[Rule], strengths: Floats, columns: Mapping[str, Cell]
) -> Section:
    """A table of the rules that have any strength, the strongest first."""
    firing = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
    columns = {**columns, _("rule"): lambda place: localised(write_statement(rules[place]))}
    rows = [[cell(place) for cell in columns.values()] for place in firing[: MAX_ROWS + 1]]
    return Section.table(title, [*columns] if rows else (), rows, MAX_ROWS)


def mostly(reasons: Iterable[str]) -> str:
    return _("mostly {reasons}", reasons=_("; ").join(reasons))


def computed_from(names: list[str]) -> str:
    return _("computed from {names}", names=listed(names)) if names else _("computed from its bias alone")


@lru_cache(maxsize=4096)
def names_in_rule(text: str) -> frozenset[str] | None:
    """The names that a rule's premise reads; None if the text is not a plain rule."""
    match parse(text)[0]:
        case [Rule(premise)]:
            return frozenset(names_read(premise))
    return None


def as_conditions(ask: Ask, answer: Answer) -> list[Condition]:
    """The conditions that state a known answer which is not graded."""
    name = ask.name
    match answer:
        case Selection():
            return [Condition(name, (o,), negated=o not in answer, is_membership=True) for o in ask.options]
        case Bound(comparison, number):
            return [Condition(name, (), comparison, decimal(number))]
        case float():
            return [Condition(name, (), "=", decimal(answer))]
    return [Condition(name, (answer,)) if isinstance(answer, str) else Condition(name, negated=not answer)]


def route_to(case: Answers, answers: Answers, is_fewest: bool) -> Route:
    """A case as a route: the answers that it changes, and those that it adds."""
    changes = {name: answer for name, answer in case.items() if answers.get(name) is not None}
    return Route(changes, {name: answer for name, answer in case.items() if name not in changes}, is_fewest)


def pruned(case: Answers, answers: Answers, suffices: Callable[[Answers], bool]) -> Answers:
    """A case without the answers that it can do without. Changed ones are dropped before added ones."""
    case = {name: answer for name, answer in case.items() if answer != answers.get(name)}
    for dropped in sorted(case, key=lambda name: answers.get(name) is None):
        if suffices(rest := {name: answer for name, answer in case.items() if name != dropped}):
            case = rest
    return case
