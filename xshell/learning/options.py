"""The options of the learning commands: their types, limits and help, and which methods take them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from xshell.errors import OptionError
from xshell.knowledge.base import KnowledgeBase
from xshell.text import did_you_mean, listed

MODELS = ("neural", "fuzzy-tree", "mamdani", "anfis")
METHOD_NAMES = ("backprop", "classic", "genetic", "hybrid")
MAX_LAYERS = 8
MAX_UNITS = 500  # in all the hidden layers together


@dataclass(frozen=True)
class Options:
    """Values for the entries of `OPTIONS`. None leaves a choice to the learner."""

    model: str = "neural"
    hidden: tuple[int, ...] | None = None  # () for no hidden layer
    activation: str | None = None
    sets: int | None = None
    order: int | None = None
    shape: str | None = None
    fuzzifier: str | None = None
    method: str | None = None
    epochs: int | None = None
    rate: float | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    costs: Mapping[str, float] = field(default_factory=dict)
    brevity: float | None = None
    seed: int = 0
    like: KnowledgeBase | None = None
    is_scored: bool = True  # whether to cross-validate a fuzzy model, which is most of its time

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            value = getattr(self, name)
            object.__setattr__(self, name, option.default if value is None else option.checked(value))


class Option(NamedTuple):
    name: str
    kind: Literal["int", "float", "choice", "layers", "pairs", "kb"]
    help: str
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    low: float | None = 0
    high: float | None = None
    default: Any = None

    @property
    def flag(self) -> str:
        return f"--{self.name.removesuffix('s') if self.kind == 'pairs' else self.name}"

    def error(self, complaint: str) -> OptionError:
        return OptionError(self.name, complaint, self.flag)

    def checked(self, value: object) -> object:
        """The value in its standard type. Raises OptionError if it is of another kind, or past a limit."""
        match self.kind, value:
            case "choice", str(word) if word.lower() in self.choices:
                return word.lower()
            case "choice", _:
                raise self.error(f"is {listed(self.choices, 'or')}, not {value}.")
            case "int" | "float", _:
                return self._number(value)
            case "layers", _:
                return self._layers(value)
            case "pairs", Mapping() as pairs if all(isinstance(n, Real) for n in pairs.values()):
                return {str(name): float(number) for name, number in pairs.items()}
            case "pairs", _:
                raise self.error(f"takes a dictionary from names to numbers, not {value!r}.")
        if not isinstance(value, KnowledgeBase):
            raise self.error(f"takes a knowledge base, as `load` returns, not {value!r}.")
        return value

    def _number(self, value: Any) -> float:
        is_valid = isinstance(value, Integral if self.kind == "int" else Real) and not isinstance(value, bool)
        if not is_valid:
            raise self.error(f"takes a {'whole number' if self.kind == 'int' else 'number'}, not {value!r}.")
        number = int(value) if self.kind == "int" else float(value)
        if self.low is None:
            return number
        if self.high is None and not number >= self.low:
            raise self.error(f"is at least {self.low:g}, not {value}.")
        if self.high is not None and not self.low <= number <= self.high:
            raise self.error(f"goes from {self.low:g} to {self.high:,}, not {value}.")
        return number

    def _layers(self, value: Any) -> tuple[int, ...]:
        if isinstance(value, Integral):
            value = [value] if value else []
        if not isinstance(value, list | tuple) or not all(isinstance(units, Integral) for units in value):
            raise self.error(f"takes the units of each layer, as in (8, 4), not {value!r}.")
        if min(value, default=1) < 1 or sum(value) > MAX_UNITS or len(value) > MAX_LAYERS:
            raise self.error(
                f"takes up to {MAX_LAYERS} layers of at least 1 unit, and {MAX_UNITS} units in all."
            )
        return tuple(map(int, value))


_OPTIONS = [
    Option("like", "kb", "Keep what was added to it by hand, and the options it was learned with.", "OLD.kb"),
    Option(
        "brevity", "float", "0 is most accurate, 1 the default; more asks fewer questions.", "B", high=100
    ),
    Option("costs", "pairs", "What a question costs, others being 1, as in biopsy=50.", "COL=N", default={}),
    Option("hidden", "layers", "Units in each hidden layer; 0 for none.", "8,4"),
    Option("activation", "choice", "Sigmoid by default.", choices=("sigmoid", "tanh", "step")),
    Option("model", "choice", "All but neural, the default, are fuzzy.", choices=MODELS, default="neural"),
    Option("sets", "int", "Fuzzy sets for each number.", "N", low=2, high=25),
    Option("order", "int", "ANFIS and Sugeno rules: constant or linear consequents.", "0|1", high=1),
    Option("shape", "choice", "Of the fuzzy sets.", choices=("gaussian", "bell")),
    Option("fuzzifier", "choice", "Where the first fuzzy sets come from.", choices=("even", "kohonen")),
    Option("method", "choice", "How the weights are trained.", choices=METHOD_NAMES),
    Option("epochs", "int", "Passes over the cases.", "N", low=1, high=1_000_000),
    Option("rate", "float", "The learning rate.", "R", low=None),  # each method has its own limit
    Option("weights", "pairs", "What a miss costs, as in urgent=20.", "CLASS=N", default={}),
    Option("seed", "int", "One seed always gives one result.", "N", default=0),
]
OPTIONS = {option.name: option for option in _OPTIONS}
DEFAULTS = Options()


class Method(NamedTuple):
    """One way for a command to fit a model. The first that is listed for a model is its default."""

    command: str
    model: str
    name: str | None
    takes: str  # the names of its options
    max_rate: float = 1000


_NEURAL = "model like costs hidden method epochs rate seed"
_FUZZY = "model like costs sets fuzzifier method epochs weights seed"
METHODS = (
    Method("learn", "neural", "backprop", f"{_NEURAL} weights brevity", 10),
    Method("learn", "neural", "classic", _NEURAL),
    Method("learn", "neural", "genetic", f"{_NEURAL} weights"),
    Method("learn", "fuzzy-tree", "backprop", f"{_FUZZY} rate", 2),
    Method("learn", "mamdani", "backprop", f"{_FUZZY} shape rate", 2),
    Method("learn", "anfis", None, f"{_FUZZY} shape order"),  # Levenberg-Marquardt finds its own steps
    Method("learn", "anfis", "hybrid", f"{_FUZZY} shape order rate", 2),
    Method("train", "neural", "backprop", "method epochs rate weights seed"),
    Method("train", "neural", "classic", "method epochs rate seed"),
    Method("train", "neural", "genetic", "method epochs rate weights seed"),
    Method("train", "mamdani", "backprop", "method epochs rate weights seed", 2),
    Method("train", "sugeno", None, "order method epochs weights seed"),
    Method("train", "sugeno", "hybrid", "order method epochs rate weights seed", 2),
    Method("step", "neural", "classic", "rate"),
    Method("network", "neural", None, "hidden activation seed"),
    Method("compare", "neural", None, "weights seed"),
)


def options_of(command: str) -> list[Option]:
    """The options that any method of a command takes."""
    taken = {name for method in METHODS if method.command == command for name in method.takes.split()}
    return [option for option in _OPTIONS if option.name in taken]


def make_options(**keywords: Any) -> Options:
    """`Options` from a caller's keywords, with an OptionError for one that does not exist."""
    for name in sorted(keywords.keys() - {known.name for known in fields(Options)}):
        raise OptionError(name, f"is not an option.{did_you_mean(name, OPTIONS)}")
    return Options(**keywords)


def check(options: Options, command: str, model: str = "neural") -> None:
    """Raise OptionError unless the command's method for this model takes every option that is given."""
    methods = [method for method in METHODS if (method.command, method.model) == (command, model)]
    chosen = next((method for method in methods if options.method in (None, method.name)), None)
    if chosen is None:
        names = listed((method.name for method in methods if method.name), "or")
        mend = f" Give --method {names}, or none for the default." if names else ""
        raise OPTIONS["method"].error(f"{options.method} does not apply to the {model} model.{mend}")
    for name, option in OPTIONS.items():
        if getattr(options, name) != option.default and name not in chosen.takes.split():
            raise option.error(_where_it_applies(name, chosen))
    if options.rate is not None and not 0 < options.rate <= chosen.max_rate:
        raise OPTIONS["rate"].error(f"must be above 0 and at most {chosen.max_rate:g}, not {options.rate:g}.")


def _where_it_applies(name: str, chosen: Method) -> str:
    """Say which methods, models or commands take an option that the chosen method does not."""
    takers = [method for method in METHODS if name in method.takes.split()]
    alike = [method for method in takers if method.command == chosen.command]
    if methods := [str(method.name) for method in alike if method.model == chosen.model]:
        method = f"--method {chosen.name}" if chosen.name else "the default method"
        return f"does not apply to {method}, only to --method {listed(methods, 'or')}."
    if models := listed(dict.fromkeys(method.model for method in alike), "or"):
        where = f"--model {models}" if chosen.command == "learn" else f"a {models} base"
        return f"does not apply to the {chosen.model} model, only to {where}."
    commands = dict.fromkeys(f"`{method.command}`" for method in takers)
    return f"does not apply to `{chosen.command}`, only to {listed(commands)}."
