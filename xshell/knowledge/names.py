"""Name resolution: spelling every name and value as declared, and checking that each suits its place."""

from collections.abc import Iterable
from dataclasses import replace

from xshell.errors import Problem
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.formulas import renamed
from xshell.knowledge.spelling import NUMBER, fold, spelled
from xshell.knowledge.statements import (
    OPEN,
    UNSURE,
    Ask,
    Chances,
    Condition,
    Consequent,
    Count,
    Example,
    Frequencies,
    FuzzySet,
    Goal,
    Kind,
    Let,
    Likelihood,
    Neuron,
    Note,
    Points,
    Premise,
    Rule,
    Score,
    Statement,
    Term,
    Variable,
    map_conditions,
    rows_of,
    with_rows,
)
from xshell.knowledge.writing import subject
from xshell.text import did_you_mean, listed, numeral

MAX_HINTS = 100  # each one compares a word with every name


class Resolver:
    """Resolves statements against a draft's declarations, and collects the `problems`."""

    def __init__(self, draft: KnowledgeBase, doubtful: Iterable[str]) -> None:
        """`doubtful` words stood on lines that did not parse, so are not reported again."""
        self.is_fuzzy = draft.model != "neural"
        self.variables = {fold(name): variable for name, variable in draft.variables.items()}
        self.values = {key: {fold(o): o for o in v.options} for key, v in self.variables.items()}
        for fuzzy_set in draft.every(FuzzySet):
            self.values.get(fold(fuzzy_set.name), {})[fold(fuzzy_set.label)] = fuzzy_set.label
        self.doubtful = set(map(fold, doubtful))
        self.problems: list[Problem] = []
        self.line = 0

    def resolve(self, statement: Statement) -> Statement:
        self.line = statement.line
        return with_rows(self._own_line(statement), map(self.resolve, rows_of(statement)))

    def _own_line(self, line: Statement) -> Statement:
        match line:
            case Term(_, condition) if condition:
                resolved = self._condition(condition, is_weighted=True)
                return line if resolved is condition else replace(line, condition=resolved)
            case Points(_, premise) if premise:
                return replace(line, premise=self._premise(premise))
            case Rule(tested, consequents):
                consequents = tuple(map(self._consequent, consequents))
                return replace(line, premise=self._premise(tested), consequents=consequents)
            case Ask(guard=guard) if guard:
                return replace(line, guard=self._premise(guard))
            case Neuron() | Score():
                return self._sum(line)
            case Let(name, formula):
                return replace(line, name=self._computed(name), formula=renamed(formula, self._operand))
            case Goal(names):
                return replace(line, names=tuple(self._conclusion(name, "goal") for name in names))
            case Example(answers, expected):
                answers = tuple((self._name(name), words) for name, words in answers)
                return replace(line, answers=answers, expected=tuple(map(self._expected, expected)))
            case Note("advice", name, None) if fold(name) == UNSURE and UNSURE not in self.variables:
                return replace(line, name=UNSURE)
            case Note(name=name) if name and (variable := self._variable(name)):
                return self._note(line, variable)
            case Chances():
                return self._chances(line)
            case Likelihood(_, condition):
                condition = self._condition(condition)
                if not isinstance(self.variables.get(fold(condition.name)), Ask | None):
                    self._report(f"chances rest on answers, and {condition.name} is not asked.")
                return line if condition is line.condition else replace(line, condition=condition)
            case Frequencies(name, classes) if name and (variable := self._variable(name)):
                classes = tuple(self._value(variable, label) for label in classes)
                return replace(line, name=variable.name, classes=classes)
            case Count(_, name) if variable := self._variable(name):
                return self._count(line, variable)
            case FuzzySet(name):
                return replace(line, name=self._name(name))
        return line

    def _report(self, message: str) -> None:
        self.problems.append(Problem(self.line, message))

    def _variable(self, word: str) -> Variable | None:
        variable = self.variables.get(fold(word))
        if variable is None and fold(word) not in self.doubtful:
            hint = self._hint(word) or " " + _("Declare it with `ask {name}`.", name=spelled(word))
            self._report(_("nothing is named {name}.{hint}", name=word, hint=hint))
        return variable

    def _hint(self, word: str) -> str:
        """The nearest name or, for `colour is red OR green`, the choice that has this value."""
        if len(self.problems) >= MAX_HINTS:
            return ""
        for key in (key for key, values in self.values.items() if fold(word) in values):
            return f" Did you mean `{subject(self.variables[key].name, word)}`?"
        return did_you_mean(word, (variable.name for variable in self.variables.values()))

    def _name(self, word: str) -> str:
        return variable.name if (variable := self._variable(word)) else word

    def _number(self, word: str, complaint: str) -> str:
        if (variable := self._variable(word)) and not variable.range:
            self._report(f"{variable.name} is not a number{complaint}")
        return variable.name if variable else word

    def _conclusion(self, word: str, keyword: str) -> str:
        if isinstance(variable := self._variable(word), Ask):
            self._report(f"`{keyword}` names a conclusion, and {variable.name} is asked.")
        return variable.name if variable else word

    def _value(self, variable: Variable, word: str) -> str:
        values = self.values[fold(variable.name)]
        if not values and variable.kind is Kind.YESNO:
            values = {"yes": "yes", "no": "no"}
        if fold(word) in values:
            return values[fold(word)]
        if not values and self.is_fuzzy:
            self._report(f"{variable.name} has no set {word}. Declare it with `set`.")
        elif not values:
            self._report(f"{variable.name} is a number: it takes =, >, >=, < or <=, not `is {word}`.")
        elif fold(word) not in self.doubtful:
            hint = did_you_mean(word, values.values()) if len(self.problems) < MAX_HINTS else ""
            hint = hint or f" It has {listed(values.values())}."
            self._report(f"{variable.name} has no {'set' if variable.range else 'value'} {word}.{hint}")
        return word

    def _computed(self, word: str) -> str:
        variable = self.variables[fold(word)]
        if isinstance(variable, Ask):
            self._report(f"{variable.name} is asked, so no formula may give it.")
        elif not variable.range:
            self._report(f"a formula gives a number. Declare {variable.name} with `from … to …`.")
        return variable.name

    def _operand(self, word: str) -> str:
        if fold(word) not in self.variables and any(fold(part) in self.variables for part in word.split("-")):
            self._report(f"nothing is named {word}. A minus needs spaces: `{word.replace('-', ' - ')}`.")
            return word
        return self._number(word, ". To compute with it, give it points in a `score`.")

    def _expected(self, condition: Condition) -> Condition:
        name = self._conclusion(condition.name, "=>")
        is_open = [*map(fold, condition.values)] == [OPEN] and OPEN not in self.values.get(fold(name), {})
        if is_open or fold(name) not in self.variables:
            return replace(condition, name=name, values=(OPEN,))
        return self._condition(condition)

    def _premise(self, premise: Premise) -> Premise:
        return map_conditions(self._condition, premise)

    def _condition(self, condition: Condition, is_weighted: bool = False) -> Condition:
        if (variable := self._variable(condition.name)) is None:
            return condition
        name, kind = variable.name, variable.kind
        if condition.comparison == "=" and kind is not Kind.NUMBER:  # `colour = red` is `colour is red`
            value = condition.other or numeral(condition.threshold)
            condition = Condition(name, (value,), negated=condition.negated)
        other = condition.other and self._number(condition.other, ", so nothing can be compared with it.")
        values = tuple(dict.fromkeys(self._value(variable, value) for value in condition.values))
        if condition.comparison and kind is not Kind.NUMBER:
            self._report(f"{name} is not a number, so it cannot be compared with {condition.comparison}.")
        elif variable.is_any_of != condition.is_membership:
            value = spelled([*values, *variable.options, "yes"][0])
            answers, verb = ("several answers", "has") if variable.is_any_of else ("one answer", "is")
            self._report(f"{name} takes {answers}. Write `{spelled(name)} {verb} {value}`.")
        elif kind is Kind.CHOICE and not values:
            message = N_("{name} is a choice. Say which value, as in `{name} is {options}`.")
            self._report(_(message, name=name, options=variable.options[0]))
        elif kind is Kind.NUMBER and not (values or condition.comparison or is_weighted):
            self._report(_("{name} is a number. Compare it, as in `{name} > 0`.", name=name))
        elif kind is Kind.YESNO and len(values) > 1:
            self._report(_("{name} is yes or no. Write `{name}` or `NOT {name}`.", name=name))
        elif kind is Kind.YESNO and values:
            return Condition(name, negated=condition.negated ^ (values == ("no",)))
        is_same = (name, values, other) == (condition.name, condition.values, condition.other)
        return condition if is_same else replace(condition, name=name, values=values, other=other)

    def _defined(self, word: str, value: str | None) -> tuple[Variable, str | None]:
        """The variable and the option that a rule, a neuron or a score concludes."""
        variable = self.variables[fold(word)]
        if isinstance(variable, Ask):
            self._report(_("{name} is asked, so no rule or neuron may conclude it.", name=variable.name))
        elif value is None and variable.options:
            message = N_("{name} is a choice. Say which option, as in `{name} is {options}`.")
            self._report(_(message, name=word, options=variable.options[0]))
        return variable, value and self._value(variable, value)

    def _sum(self, block: Neuron | Score) -> Statement:
        variable, option = self._defined(block.name, block.option)
        name, keyword = variable.name, type(block).__name__.lower()
        if option and variable.kind is Kind.YESNO:
            self._report(f"{name} is yes or no, so it has one {keyword}: `{keyword} {spelled(name)}`.")
        return replace(block, name=name, option=option)

    def _consequent(self, consequent: Consequent) -> Consequent:
        variable, value = self._defined(consequent.name, consequent.value)
        name, negated = variable.name, consequent.negated
        if not self.is_fuzzy and (consequent.formula or (variable.range and value is None)):
            remedy = "Use `let`, a score or a neuron."
            self._report(f"a rule gives {name} a number only under a fuzzy `model`. {remedy}")
        if value in ("yes", "no") and variable.kind is Kind.YESNO:
            negated, value = negated ^ (value == "no"), None
        formula = tuple((factor, source and self._name(source)) for factor, source in consequent.formula)
        return Consequent(name, value, negated, formula, consequent.strength)

    def _note(self, note: Note, variable: Variable) -> Note:
        is_asked = isinstance(variable, Ask)
        if note.keyword == "cost" and not is_asked:
            self._report(f"only a question has a cost, and {variable.name} is not asked.")
        elif note.keyword in ("advice", "held-out", "incomplete", "otherwise") and is_asked:
            self._report(f"`{note.keyword}` is for a conclusion, and {variable.name} is asked.")
        elif note.keyword == "otherwise" and variable.kind is not Kind.CHOICE:
            self._report(f"OTHERWISE is for a choice, and {variable.name} is not one.")
            return note
        return replace(note, name=variable.name, value=note.value and self._value(variable, note.value))

    def _chances(self, chances: Chances) -> Chances:
        name = self._conclusion(chances.name, "chances")
        if (variable := self.variables.get(fold(name))) is None:
            return chances
        if variable.range:
            self._report(f"`chances` is for a yes/no or a choice, and {name} is a number.")
            return chances
        profiles, costs = (
            tuple((number, self._value(variable, value)) for number, value in pairs)
            for pairs in (chances.profiles, chances.miss_costs)
        )
        return replace(chances, name=name, profiles=profiles, miss_costs=costs)

    def _count(self, row: Count, variable: Variable) -> Count:
        name, member, value = variable.name, row.member, row.value
        if not isinstance(variable, Ask):
            self._report(f"frequencies count answers, and {name} is not asked.")
        elif variable.is_any_of != bool(member):
            self._report("`has` counts the options of an `any of` question, and only those.")
        elif member:
            member, value = self._value(variable, member), fold(value)
            if value not in ("yes", "no"):
                self._report(f"`{name} has {member}` is yes or no, not {row.value}.")
        elif not variable.range:
            value = self._value(variable, value)
        elif not NUMBER.fullmatch(value := value.replace("−", "-")):
            self._report(f"{name} is a number, and {row.value} is not.")
        return replace(row, name=name, member=member, value=value)
