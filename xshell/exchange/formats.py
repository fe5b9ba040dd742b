"""The formats that a knowledge base can be written in, by suffix."""

from collections.abc import Callable

from xshell.exchange.clips import write_clips
from xshell.exchange.fis import write_fis
from xshell.exchange.graphviz import write_dot
from xshell.knowledge.base import KnowledgeBase
from xshell.text import listed

WRITERS: dict[str, Callable[[KnowledgeBase], str]] = {
    ".clp": write_clips,
    ".dot": write_dot,
    ".fis": write_fis,
    ".kb": lambda kb: kb.text,
}


def write(kb: KnowledgeBase, suffix: str, notify: Callable[[str], None]) -> str:
    """The text of a file. `notify` is told how it differs from the knowledge base."""
    text = write_fis(kb, notify) if suffix == ".fis" else WRITERS[suffix](kb)
    if suffix == ".clp" and (names := listed(note.name for note in kb.notes("incomplete"))):
        notify(f"The rules for {names} are incomplete, so where none fires CLIPS concludes nothing.")
    return text
