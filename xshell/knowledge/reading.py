"""Making a knowledge base from text or statements, with all of its problems reported at once."""

from collections.abc import Iterable
from dataclasses import replace

from xshell.errors import KnowledgeError, Problem
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.grammar import parse
from xshell.knowledge.names import Resolver
from xshell.knowledge.problems import validate
from xshell.knowledge.statements import Setting, Statement

MAX_FILE_MB = 20


def read(text: str, source: str = "") -> KnowledgeBase:
    statements, problems, doubtful = parse(text)
    return assemble(statements, source, problems, doubtful)


def assemble(
    statements: Iterable[Statement],
    source: str = "",
    problems: Iterable[Problem] = (),
    doubtful: Iterable[str] = (),
) -> KnowledgeBase:
    """A checked knowledge base. `problems` and `doubtful` are what `parse` found."""
    draft = KnowledgeBase(tuple(statements))
    resolver = Resolver(draft, doubtful)
    kb = KnowledgeBase(tuple(map(resolver.resolve, draft.statements)))
    if problems := validate(kb, [*problems, *resolver.problems]):
        raise KnowledgeError(problems, source)
    return _versioned(kb)


def _versioned(kb: KnowledgeBase) -> KnowledgeBase:
    """With its `format` line, if it has one, giving the oldest version that can read it."""
    if "format" not in kb.settings or kb.settings["format"] == str(kb.format):
        return kb
    [old] = [setting for setting in kb.every(Setting) if setting.key == "format"]
    return KnowledgeBase(tuple(replace(old, value=str(kb.format)) if s is old else s for s in kb.statements))
