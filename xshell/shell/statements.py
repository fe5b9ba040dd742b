"""Statements of the language that are typed or pasted at the prompt, on one line or several."""

import re
from contextlib import suppress

from xshell.errors import XshellError
from xshell.i18n import _
from xshell.knowledge.editing import continued, tell
from xshell.knowledge.french import OPENINGS
from xshell.knowledge.grammar import CONTINUATIONS, STATEMENTS
from xshell.knowledge.spelling import fold
from xshell.knowledge.tokens import Tokens
from xshell.shell.command import named
from xshell.shell.results import Notice, Results, Text
from xshell.shell.session import Session

_ROW = re.compile(r"\s*[-+−]?\s*\.?\d[\d.eE+-]*\s+[^\s#]")


def is_statement(line: str) -> bool:
    """`help` starts a statement only where a text follows the name."""
    word, rest = [*fold(line).split(maxsplit=1), "", ""][:2]
    if word == "help":
        return bool(re.search(r'\S\s+"', rest))
    is_assigned = rest.startswith("=") and not rest.startswith("=>")
    return word in (*STATEMENTS, *CONTINUATIONS, *OPENINGS, "else") and bool(rest) and not is_assigned


def typed_statement(session: Session, line: str) -> Results:
    """Add the statement that starts on this line, after reading the rest of it."""
    has_rows = fold(line).split()[0] in ("neuron", "score", "frequencies")
    return _add_statements(session, [line, *(_rows if has_rows else _rest_of_rule)(session, line)])


def pasted_lines(session: Session, lines: list[str]) -> Results:
    """Statements are taken together, since one may use a name that a later one declares."""
    code = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    if all(_ROW.match(line) or is_statement(line) for line in code):
        yield from _add_statements(session, lines)
    else:
        for line in reversed(lines):
            session.frontend.unread(line)


def _add_statements(session: Session, lines: list[str]) -> Results:
    text = "\n".join(lines)
    if Tokens.of_line(text.lstrip().partition("\n")[0]).peek() in (*CONTINUATIONS, "else"):
        kb, number = continued(session.kb, (session.earlier or [session.version])[-1].kb, text)
        done = _("Added to rule {number}. `undo` takes it back.", number=number)
    else:
        kb, has_replaced = tell(session.kb, text)
        done = _("Replaced. `undo` takes it back.") if has_replaced else _("Added. `undo` takes it back.")
    session.revise(kb)
    yield Text(done, "hint")


def _rest_of_rule(session: Session, first: str) -> list[str]:
    """The lines that continue a rule, up to its THEN."""
    lines, words = list[str](), [*map(str.lower, Tokens.of_line(first).tokens)]
    is_rule = words[0] == "if" or (words[0] in ("else", "require") and words[1:2] in (["if"], ["si"]))
    with suppress(EOFError):
        while is_rule and {"then", "alors"}.isdisjoint(words):
            tokens = Tokens.of_line(line := session.frontend.ask("… "))
            if tokens.peek() not in CONTINUATIONS:
                session.frontend.unread(line)
                break
            lines.append(line)
            words += map(str.lower, tokens.tokens)
    return lines


def _rows(session: Session, head: str) -> list[str]:
    """The lines of a block, up to an empty one or a statement. In a script, any other kind ends it too."""
    frontend, rows = session.frontend, []
    if frontend.is_interactive:
        tell(session.kb, head)  # a wrong first line is refused before the rest is typed
        form = "One weight a line, as in `+2.8 feathers`"
        if fold(head).startswith("score"):
            form = "Points, then their condition, as in `2 age >= 65`"
        frontend.show(Text(f"{form} or `-1 bias`. An empty line ends it.", "faint"))
    with suppress(EOFError):
        while (line := frontend.ask("… ")).strip():
            is_row = _ROW.match(line) or line.lstrip().startswith("#")
            if not is_row and (not frontend.is_interactive or is_statement(line) or named(line.split()[0])):
                frontend.unread(line)
                break
            try:
                if not is_row:
                    raise XshellError("A line starts with its number.")
                if frontend.is_interactive:
                    tell(session.kb, f"{head}\n{line}")
                rows.append(line)
            except XshellError as error:
                frontend.show(Notice(f"{error} Type that line again.", is_error=True))
    if not any(map(_ROW.match, rows)):
        raise XshellError(f"Not changed: no line of numbers follows `{head}`.")
    return rows
