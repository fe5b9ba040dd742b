"""Results as HTML, for a page or a notebook. Users' text stays text."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import NamedTuple

from xshell.findings import Section
from xshell.shell.results import Code, Data, Grid, Item, Notice, Result, Text, parts
from xshell.text import printable


class Html(NamedTuple):
    prose: Callable[[str], str] = escape  # turns a sentence into HTML
    styles: Mapping[str, str] | None = None  # by tag or class, to write inline where there is no style sheet

    def element(self, result: Result) -> str:
        """Empty for gauges and charts, which a page draws in its own way."""
        match result:
            case Text(text, tone, indent) if text:
                return self._tag("p", self.prose(printable(text)), tone, f"indent-{indent}")
            case Item(text, mark, indent):
                return self.element(Text(f"{mark} {text}", indent=indent))
            case Notice(text):
                return self.element(Text(text, "doubt"))
            case Code(lines) if lines:
                return self._tag("pre", escape("\n".join(map(printable, lines))))
            case Data(text):
                return self.element(Code(text.splitlines()))
            case Grid(columns, rows):
                return self.table(columns, rows)
            case Section():
                return "".join(map(self.element, parts(result)))
        return ""

    def table(self, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        kinds = ["figure" if is_numeric else "text" for is_numeric in Grid(columns, rows).are_numeric]

        def line(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(map(escape, map(printable, cells)), kinds, strict=True)
            return f"<tr>{''.join(self._tag(tag if cell else 'td', cell, kind) for cell, kind in pairs)}</tr>"

        head = f"<thead>{line('th', columns)}</thead>" if any(columns) else ""
        return self._tag("table", f"{head}<tbody>{''.join(line('td', row) for row in rows)}</tbody>")

    def _tag(self, name: str, content: str, *classes: str) -> str:
        attribute = f'class="{" ".join(classes)}"'
        if self.styles:
            attribute = f'style="{";".join(filter(None, map(self.styles.get, (name, *classes))))}"'
        return f"<{name} {attribute}>{content}</{name}>"
