"""Results that print readably, and as HTML in a notebook. `xshell.notebook` draws them."""

from importlib import import_module
from typing import Any, TypeVar

C = TypeVar("C", bound=type)


def readable(cls: C) -> C:
    """Give a class `str` and IPython's display methods. A base class would not serve a named tuple."""
    for name, method in (("__str__", _text), ("_repr_html_", _html), ("_repr_pretty_", _pretty)):
        setattr(cls, name, method)
    return cls


def _text(value: object) -> str:
    return str(import_module("xshell.notebook").text(value))  # loaded late, since it imports every result


def _html(value: object) -> str:
    return str(import_module("xshell.notebook").html(value))


def _pretty(value: object, printer: Any, is_cycle: bool) -> None:
    printer.text(_text(value))
