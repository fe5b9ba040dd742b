"""Reading a MATLAB `.fis` file as a knowledge base. Its numbers are parsed, never evaluated as code."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import NamedTuple

from xshell.errors import KnowledgeError, Problem
from xshell.exchange import unique_name
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.fuzzy_checks import CHOICES, PARAMETERS
from xshell.knowledge.reading import assemble
from xshell.knowledge.statements import (
    FORMAT,
    Ask,
    Conclude,
    Condition,
    Consequent,
    FuzzySet,
    Remark,
    Rule,
    Setting,
    Statement,
    all_of,
    any_of,
)
from xshell.knowledge.tokens import MAX_EXPONENT
from xshell.text import counted, decimal, listed, printable

FAR = 1e30  # a trapezoid that ends here stands for a ramp, which only MATLAB R2022a and later has
SHAPES = {
    "trimf": "triangle",
    "trapmf": "trapezoid",
    "gaussmf": "gaussian",
    "gauss2mf": "gaussian-pair",
    "gbellmf": "bell",
    "sigmf": "sigmoid",
    "dsigmf": "sigmoid-difference",
    "psigmf": "sigmoid-product",
    "smf": "s-curve",
    "zmf": "z-curve",
    "pimf": "pi-curve",
    "linsmf": "rising",
    "linzmf": "falling",
}
METHODS = {
    "and": "AndMethod",
    "or": "OrMethod",
    "implication": "ImpMethod",
    "aggregation": "AggMethod",
    "defuzzifier": "DefuzzMethod",
}

_HEADER = re.compile(r"\[\s*(system|rules|(?:in|out)put\s*\d{1,9})\s*\]\s*(?:[%#].*)?", re.IGNORECASE)
_SET = re.compile(r"'(.*)'\s*:\s*'([^']*)'\s*,?\s*\[([^\]]*)\]\s*;?\s*(?:[%#].*)?")
_RULE = re.compile(r"([^()]*)\(([^()]*)\)\s*:\s*([12])(?:\.0*)?\s*(?:[%#].*)?")
_FACTOR = r"(?:pi|(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,4})?)"
_PRODUCT = re.compile(rf"[-+]?{_FACTOR}(?:[*/]-?{_FACTOR}){{0,9}}", re.ASCII)
# Settings that only fuzzylite has, each with the value at which it means what MATLAB does.
_FUZZYLITE = {"lockrange": "0", "lockprevious": "0", "lockvalid": "0", "enabled": "1", "default": "nan"}

Meanings = dict[str, dict[int, Consequent]]  # by variable: what the number of each membership function means


class BadLine(Exception):
    """A line that cannot be read, or whose meaning xshell does not have."""


class Section(NamedTuple):
    title: str
    line: int
    entries: dict[str, tuple[int, str]]  # each line and value, by key in lower case

    def word(self, key: str) -> tuple[int, str]:
        """A key's line, and its value without quotes; empty if it is absent."""
        line, text = self.entries.get(key.lower(), (self.line, ""))
        quoted = re.fullmatch(r"'(.*)'\s*;?\s*(?:[%#].*)?", text)
        return line, (quoted[1] if quoted else re.split("[%#;]", text)[0]).strip()


def read_fis(text: str, source: str = "") -> KnowledgeBase:
    reader = _Reader(unicodedata.normalize("NFC", text))
    if "system" not in reader.sections:
        message = "this is not a text .fis file: it has no [System]. Save it with writeFIS."
        raise KnowledgeError([Problem(0, message)], source)
    statements = list(reader.statements(reader.sections["system"]))
    if reader.problems:
        raise KnowledgeError(reader.problems, source)
    return assemble(statements, source)


class _Reader:
    def __init__(self, text: str) -> None:
        self.problems: list[Problem] = []
        self.sections: dict[str, Section] = {}
        self.rules: list[tuple[int, str]] = []
        self.meanings: dict[str, Meanings] = {"input": {}, "output": {}}
        self.names: set[str] = set()
        self.model = ""
        section = None  # what stands above the first one describes the file
        for line, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
            entry = printable(raw).strip()
            if header := _HEADER.fullmatch(entry):
                key = "".join(header[1].lower().split())
                section = self.sections.setdefault(key, Section(header[1], line, {}))
                if section.line != line:
                    self.report(line, f"there is a second [{header[1]}]. Keep one.")
            elif section and entry and entry[0] not in "%#":
                self._add(section, line, entry)

    def report(self, line: int, message: str) -> None:
        self.problems.append(Problem(line, message))

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        try:
            yield
        except BadLine as error:
            self.report(line, str(error))

    def _add(self, section: Section, line: int, text: str) -> None:
        key, equals, value = map(str.strip, text.partition("="))
        if section.title.lower() == "rules":
            self.rules.append((line, text))
        elif not equals:
            self.report(line, f"expected `Key=value` or a section such as [Input1], but found `{text[:60]}`.")
        elif section.entries.setdefault(key.lower(), (line, value))[0] != line:
            self.report(line, f"[{section.title}] gives {key[:60]} twice. Keep one.")

    def statements(self, system: Section) -> Iterator[Statement]:
        line, kind = system.word("Type")
        self.model = kind.lower()
        if self.model not in CHOICES:
            self.report(line, f"the Type must be 'mamdani' or 'sugeno', not '{kind[:60]}'.")
            return
        yield Setting("format", str(FORMAT))
        if title := system.word("Name")[1]:
            yield Setting("title", title)
        yield Setting("model", self.model, line=line)
        yield from self._operators(system)
        for role in self.meanings:
            for section in self._numbered(system, role):
                yield from (Remark(), *self._variable(role, section))
        yield Remark()
        for line, text in () if self.problems else self.rules:
            with self.at(line):
                yield from self._rule(line, text)

    def _operators(self, system: Section) -> Iterator[Setting]:
        line, reduction = system.word("TypeReductionMethod")
        if reduction:
            self.report(line, "this is a type-2 system. xshell reads type-1 systems.")
        for key, choices in CHOICES[self.model].items():
            line, method = system.word(METHODS[key])
            if not method or len(choices) == 1:  # MATLAB's Sugeno systems always multiply and add
                continue
            if (operator := "product" if method.lower() == "prod" else method.lower()) not in choices:
                known = listed((c.replace("product", "prod") for c in choices if c != "centres"), "or")
                given = f"{METHODS[key]} '{method[:60]}'"
                self.report(line, f"{given} is not one of MATLAB's for this Type: use {known}.")
            yield Setting(key, operator, line=line)

    def _numbered(self, system: Section, role: str) -> list[Section]:
        """The sections of the inputs or of the outputs, in the order of their numbers."""
        sections = {int(t.removeprefix(role)): s for t, s in self.sections.items() if t.startswith(role)}
        missing = next(number for number in range(1, len(sections) + 2) if number not in sections)
        line, stated = system.word(f"Num{role}s")
        if not sections or missing <= len(sections) or (stated.isdecimal() and Decimal(stated) >= missing):
            self.report(line, f"the section [{role.title()}{missing}] is missing.")
        return [sections[number] for number in sorted(sections)]

    def _variable(self, role: str, section: Section) -> Iterator[Statement]:
        name = unique_name(section.word("Name")[1] or section.title.lower(), self.names)  # names may repeat
        meanings, labels = self.meanings[role].setdefault(name, {}), set[str]()
        is_formula = role == "output" and self.model == "sugeno"
        for key, usual in _FUZZYLITE.items():
            line, value = section.word(key)
            if value.lower() not in ("", usual):
                self.report(line, f"`{key}={value[:20]}` is fuzzylite's, not MATLAB's. Remove it.")
        line, text = section.word("Range")
        with self.at(line):
            if len(ends := _numbers(text.strip("[]"))) != 2:
                raise BadLine(f"{name} needs a range of two numbers, as in Range=[0 10].")
            low, high = ends
            margin = abs(low) + 1 if is_formula and low == high else 0  # such a range plays no part
            declare = Ask if role == "input" else Conclude
            yield declare(name, range=(decimal(low - margin), decimal(high + margin)), line=line)
        inputs = self.meanings["input"]
        for key, (line, text) in section.entries.items():
            if number := re.fullmatch(r"mf\s*(\d{1,9})", key):
                with self.at(line):
                    label, kind, numbers = _function(text, role, is_formula, len(inputs))
                    if is_formula:
                        *slopes, constant = map(decimal, numbers)
                        terms = [term for term in zip(slopes, inputs, strict=False) if term[0]]
                        meanings[int(number[1])] = Consequent(name, formula=((constant, None), *terms))
                    else:
                        label = unique_name(label or "mf", labels)
                        meanings[int(number[1])] = Consequent(name, label)
                        yield FuzzySet(name, label, *_shape(kind, tuple(numbers)), line=line)

    def _rule(self, line: int, text: str) -> Iterator[Rule]:
        parts, inputs, outputs = _RULE.fullmatch(text), self.meanings["input"], self.meanings["output"]
        if not parts or len(weight := _numbers(parts[2])) != 1:
            raise BadLine(f"expected a rule such as `1 2, 1 (1) : 1`, but found `{text[:60]}`.")
        indices = _numbers(parts[1])
        before = len(_numbers(parts[1].split(",")[0])) if parts[1].count(",") == 1 else len(inputs)
        if (before, len(indices) - before) != (len(inputs), len(outputs)):
            wanted = f"{counted(len(inputs), 'input')}, then for each of {counted(len(outputs), 'output')}"
            raise BadLine(f"a rule needs a number for each of {wanted}.")
        read = _chosen(inputs, indices[:before]).values()
        premise = [Condition(c.name, (str(c.value),), negated=c.negated) for c in read]
        concluded = _chosen(outputs, indices[before:])
        if self.model == "sugeno":  # MATLAB takes an output's 0 as the value 0, and still weighs the rule
            concluded = {y: Consequent(y, formula=((Decimal(0), None),)) for y in outputs} | concluded
        if concluded and (premise or parts[3] == "1"):  # or else it says nothing, or never fires
            join = all_of if parts[3] == "1" else any_of
            yield Rule(join(*premise), tuple(concluded.values()), decimal(weight[0]), line=line)


def _function(text: str, role: str, is_formula: bool, input_count: int) -> tuple[str, str, list[float]]:
    """A membership function's label, type and parameters."""
    if not (parts := _SET.fullmatch(text)):
        raise BadLine(f"expected a set such as 'low':'trimf',[0 1 2], but found `{text[:60]}`.")
    kind, formulas = parts[2].strip().lower(), {"constant": 1, "linear": input_count + 1}
    if kind not in (known := formulas if is_formula else SHAPES):
        raise BadLine(
            f"'{kind[:60]}' is not one of MATLAB's membership functions for this {role}: "
            f"use {listed(known, 'or', most=20)}."
        )
    numbers, wanted = _numbers(parts[3]), formulas.get(kind) or len(PARAMETERS[SHAPES[kind]])
    if len(numbers) < wanted or (kind == "linear" and len(numbers) > wanted):
        raise BadLine(f"'{kind}' takes {counted(wanted, 'number')} here, and this has {len(numbers)}.")
    return parts[1].strip(), kind, numbers[:wanted]


def _shape(function: str, numbers: tuple[float, ...]) -> tuple[str, tuple[float, ...]]:
    """A function's shape and parameters. A trapezoid with one side at `FAR` is a ramp."""
    if function == "trapmf" and numbers[2:] == (FAR, FAR) and numbers[0] > -FAR:
        return "rising", numbers[:2]
    if function == "trapmf" and numbers[:2] == (-FAR, -FAR) and numbers[2] < numbers[3]:
        return "falling", numbers[2:]
    return SHAPES[function], numbers


def _chosen(variables: Meanings, indices: list[float]) -> dict[str, Consequent]:
    """What a rule's numbers say of each variable. 0 says nothing, and a negative number is NOT."""
    chosen = {}
    for (name, meanings), index in zip(variables.items(), indices, strict=True):
        if not index.is_integer():
            raise BadLine(f"{index:g} is a hedge, which MATLAB's rules do not have. Use a whole number.")
        if index and abs(index) not in meanings:
            raise BadLine(f"this rule names set {abs(index):g} of {name}, which has no MF{abs(index):g}.")
        if index:
            chosen[name] = meanings[int(abs(index))]._replace(negated=index < 0)
    return chosen


def _numbers(text: str) -> list[float]:
    joined = re.sub(r" ?([*/]) ?", r"\1", " ".join(text.lower().replace("−", "-").split()))
    return [_number(word) for word in re.split("[ ,;]+", joined) if word]


def _number(word: str) -> float:
    """A number, or a product such as `-3*pi/4`."""
    if not _PRODUCT.fullmatch(word):
        raise BadLine(f"`{word[:60]}` is not a finite number or a product such as 3*pi/4. Write its value.")
    value = 1.0
    for operator, factor in re.findall(r"([*/]?)([^*/]+)", word):
        number = float(factor.replace("pi", repr(math.pi)))
        value = value * number if operator != "/" else value / number if number else math.inf
    if not abs(value) < 10.0**MAX_EXPONENT:
        raise BadLine(f"`{word[:60]}` is past the limit of 1e{MAX_EXPONENT}.")
    return value if abs(value) >= 10.0**-MAX_EXPONENT else 0.0
