"""Results as a Markdown page, in which users' text stays text."""

import re
from collections.abc import Mapping

from xshell.findings import Section
from xshell.shell.results import Code, Grid, Item, Result, Results, Text, parts
from xshell.text import printable

_SPECIAL = re.compile(
    r"[\\`*\[\]<>&|#~$!@{}]"  # markup anywhere
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore that is not inside a word
    r"|^[-+](?![\d.]+$)|(?<=\d)[.)](?= |$)"  # the start of a list
    r"|:(?=//)|(?<=(?i:www))\."  # what a viewer would turn into a link
)
_EMAIL = re.compile(r"((?<![\w.+:@-])@*[\w.+:-]+@[\w.+:@-]+)")


def escaped(text: str) -> str:
    """An email address goes in a code span: GitHub makes a link of it even when it is escaped."""
    pieces = _EMAIL.split(printable(text).strip())
    return "".join(
        f"`{piece}`" if place % 2 else _SPECIAL.sub(r"\\\g<0>", piece) for place, piece in enumerate(pieces)
    )


def page(title: str, sections: Mapping[str, Results]) -> str:
    blocks = [f"# {escaped(title)}"]
    for heading, results in sections.items():
        blocks += [f"## {escaped(heading)}", *filter(None, map(_block, results))]
    return "\n\n".join(blocks) + "\n"


def _block(result: Result) -> str:
    match result:
        case Text(text, "heading" | "good" | "doubt") if text.strip():
            return f"**{escaped(text)}**"
        case Text(text):
            return escaped(text)
        case Item(text):
            return f"- {escaped(text)}"
        case Code(lines):
            fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
            return "\n".join([fence, *map(printable, lines), fence])
        case Grid(columns, rows):
            cells = [map(escaped, columns), ["---"] * len(columns), *(map(escaped, row) for row in rows)]
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
        case Section():
            return "\n\n".join(map(_block, parts(result)))
    return ""
