"""The language of messages, by gettext. It is set for each context, so one server can speak both."""

import gettext
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

LOCALES = Path(__file__).with_name("locales")
current_language = ContextVar("language", default="en")


@cache
def _catalogue(language: str) -> gettext.NullTranslations:
    return gettext.translation("xshell", LOCALES, [language], fallback=True)


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Set the language of messages within a block."""
    token = current_language.set(language)
    try:
        yield
    finally:
        current_language.reset(token)


def translated(text: str) -> str:
    """A text's translation, or else the text. For those that are not marked in place, such as help."""
    return text and _catalogue(current_language.get()).gettext(text)


def _(message: str, **values: object) -> str:
    """A whole sentence in the current language, with `{name}` filled from the values."""
    return translated(message).format(**values)


def ngettext(singular: str, plural: str, count: int, **values: object) -> str:
    """The same for a sentence that depends on a number, which fills `{count}`."""
    message = _catalogue(current_language.get()).ngettext(singular, plural, count)
    return message.format(count=count, **values)


def N_(message: str) -> str:
    """Mark a message for extraction, where `_` translates it only later."""
    return message
