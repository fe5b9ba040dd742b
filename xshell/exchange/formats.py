"""The formats that a knowledge base can be written in, by suffix."""

from collections.abc import Callable

from xshell.exchange.clips import write_clips
from xshell.exchange.fis import fis_notes, write_fis
from xshell.exchange.graphviz import write_dot
from xshell.knowledge.base import KnowledgeBase
from xshell.text import listed

WRITERS: dict[str, Callable[[KnowledgeBase], str]] = {
    ".clp": write_clips,
    ".dot": write_dot,
    ".fis": write_fis,
    ".kb": lambda kb: kb.text,
}


def cautions(kb: KnowledgeBase, suffix: str) -> list[str]:
    """How the written file differs from the knowledge base."""
    if suffix == ".clp" and (names := [note.name for note in kb.notes("incomplete")]):
        return [f"The rules for {listed(names)} are incomplete, so where none fires CLIPS concludes nothing."]
    return fis_notes(kb) if suffix == ".fis" else []
