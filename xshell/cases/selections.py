"""Columns of `any of` answers, and the yes/no column for each option that learners see in their place."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from xshell.cases.columns import Cases, Column
from xshell.knowledge.answers import Selection
from xshell.knowledge.lowering import member
from xshell.knowledge.statements import (
    Ask,
    Condition,
    Count,
    Points,
    Rule,
    Statement,
    Term,
    Variable,
    map_conditions,
    rows_of,
    with_rows,
)

Members = Mapping[str, tuple[str, str]]  # by a yes/no input's name, its question and option


def selection_column(variable: Variable, answers: Sequence[object]) -> Column:
    """A column whose labels are the selections, and whose values are codes, equal where those are."""
    labels = {case: answer for case, answer in enumerate(answers) if isinstance(answer, Selection)}
    codes = {selection: code for code, selection in enumerate(dict.fromkeys(labels.values()))}
    values = np.full(len(answers), np.nan)
    values[list(labels)] = [codes[selection] for selection in labels.values()]
    return Column(variable, values, labels)


def with_members(cases: Cases) -> Cases:
    """The cases with a yes/no column for each option in place of each `any of` column."""
    return replace(cases, inputs=tuple(part for column in cases.inputs for part in member_columns(column)))


def member_columns(column: Column) -> Iterator[Column]:
    if not column.variable.is_any_of:
        yield column
        return
    for option in column.variable.options:
        values = np.where(column.known, -1.0, np.nan)
        values[[case for case, chosen in column.labels.items() if option in chosen]] = 1
        yield Column(Ask(member(column.name, option)), values)


def members_of(variables: Iterable[Variable]) -> Members:
    return {member(v.name, o): (v.name, o) for v in variables if v.is_any_of for o in v.options}


def raised_condition(condition: Condition, members: Members) -> Condition:
    if condition.name not in members:
        return condition
    name, option = members[condition.name]
    return Condition(name, (option,), negated=condition.negated, is_membership=True)


def raised_count(row: Count, members: Members) -> Count:
    name, option = members.get(row.name, (row.name, row.member))
    return replace(row, name=name, member=option)


def raised(statement: Statement, members: Members) -> Statement:
    """The statement with `has` wherever it reads the yes/no input of an option."""
    match statement:
        case Rule(premise=premise) | Points(premise=premise) if premise:
            return replace(statement, premise=map_conditions(lambda c: raised_condition(c, members), premise))
        case Term(condition=condition) if condition:
            return replace(statement, condition=raised_condition(condition, members))
        case Count():
            return raised_count(statement, members)
    return with_rows(statement, (raised(row, members) for row in rows_of(statement)))
