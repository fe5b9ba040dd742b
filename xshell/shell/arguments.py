"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from xshell.cases.reading import CHOICES, DEFAULT_READING, Reading
from xshell.engines import BACKENDS
from xshell.knowledge.statements import LANGUAGES, Kind
from xshell.shell.command import Handler

Decorator = Callable[[Handler], Handler]


def one_of(*words: str) -> "click.Choice[str]":
    return click.Choice(words, case_sensitive=False)


def _stacked(*options: Decorator) -> Decorator:
    """Several options as one decorator."""
    return lambda handler: reduce(lambda inner, add: add(inner), reversed(options), handler)


def _pairs(values: "click.ParamType[Any]", example: str) -> dict[str, Any]:
    """click's settings for a repeated `NAME=VALUE`, which arrives as a dictionary. A name may hold `=`."""

    def pair(text: str) -> tuple[str, object]:
        name, _, value = text.rpartition("=")
        if not name.strip():
            raise click.BadParameter(f"{text} needs a name, = and a value, as in {example}.")
        return name.strip(), values(value.strip().replace(",", "."))

    return {"multiple": True, "callback": lambda _context, _param, texts: dict(map(pair, texts))}


def _layers(text: str) -> tuple[int, ...]:
    try:
        return () if text.strip().lower() in ("0", "none") else tuple(map(int, text.split(",")))
    except ValueError:
        raise click.BadParameter("give the units of each layer, as in 8 or 8,4, or 0 for none.") from None


def learning_options(command: str) -> Decorator:
    """A command's entries in the table of learning options, which also checks their values."""
    from xshell.learning.options import Option, options_of

    def declared(option: Option) -> Decorator:
        types = {"int": int, "float": float, "choice": one_of(*option.choices), "layers": _layers}
        pairs = _pairs(click.FLOAT, str(option.metavar))
        settings: dict[str, Any] = pairs if option.kind == "pairs" else {"type": types.get(option.kind)}
        return click.option(option.flag, option.name, metavar=option.metavar, help=option.help, **settings)

    return _stacked(*map(declared, options_of(command)))


def output_option(help: str, required: bool = False) -> Decorator:
    """`-o FILE` and `--force`."""
    return _stacked(
        click.option("-o", "--output", metavar="FILE", required=required, help=help), force_option
    )


def lang_option(help: str) -> Decorator:
    return click.option("--lang", type=one_of(*LANGUAGES), help=help)


def reading_of(options: dict[str, Any]) -> Reading:
    """What `reading_options` gave, among a command's other options."""
    return Reading(**{name: options[name] for name in vars(DEFAULT_READING)})


# How to read a table that no knowledge base describes yet.
column_options = _stacked(
    click.option(
        "--target", multiple=True, metavar="COL", help="The column to conclude; by default the last."
    ),
    click.option("--ignore", multiple=True, metavar="COL", help="A column not to learn from."),
    click.option(
        "--as",
        "kinds",
        metavar="COL=KIND",
        help="Read as yesno, choice, number or any-of, as in doors=choice.",
        **_pairs(one_of(*(kind.value for kind in Kind)), "doors=choice"),
    ),
)
# The fields of `Reading`, which the API takes as keywords.
reading_options = _stacked(
    click.option("--encoding", metavar="NAME", help="The table's encoding, if it is misread."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet to read."),
    click.option(
        "--no-header",
        "has_header",
        is_flag=True,
        callback=lambda _context, _param, is_given: not is_given,
        help="The first row is a case. Columns are column-1 and so on.",
    ),
    click.option("--zero", type=one_of(*CHOICES["zero"]), help="What 0 means in a yes/no column."),
    click.option(
        "--case", type=one_of(*CHOICES["case"]), help="Keep or merge values that differ only in letter case."
    ),
    click.option(
        "--decimal", type=one_of(*CHOICES["decimal"]), help="The decimal mark in numbers such as 1.200."
    ),
)
force_option = click.option("--force", is_flag=True, help="Replace an existing file without asking.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The file's encoding, if not UTF-8, UTF-16 or cp1252."
)
backend_option = click.option(
    "--backend", type=one_of(*BACKENDS), help="With fuzzy, answers and conclusions may be graded."
)
