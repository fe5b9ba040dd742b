"""A network or a tree as an indented outline."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.text import Text as Styled

from xshell.charts.panels import Branch, Graph, Level, Link, Node
from xshell.charts.words import short, wrapped
from xshell.i18n import _, ngettext
from xshell.knowledge.french import localised
from xshell.shell.results import Result, Text
from xshell.text import degree, figure, signed

MAX_LINES = 56
MAX_LINKS = 10  # into one neuron of a network that does not fit
OPENINGS = ("ALWAYS", "ELSE", "ELSE IF", "REQUIRE", "REQUIRE IF")  # of a rule that needs no IF put before it
BAR = 12  # on either side of zero


def _legend() -> Styled:
    return Styled(_("● holds, ◐ in part, × does not, ○ not known"), "dim")


def _to_degree(level: Level) -> str:
    return ", " + _("to degree {degree}", degree=degree(level)) if level and level < 1 else ""


def _marked(level: Level, text: str, is_lit: bool) -> Styled:
    if not is_lit:
        return Styled(text)
    mark = "○" if level is None else "×" if level <= 0 else "●" if level >= 1 else "◐"
    return Styled(f"{mark} {text}", {"○": "", "×": "dim"}.get(mark, "bold"))


def graph(network: Graph, width: int) -> Iterator[Result | Styled]:
    every = network.incoming()
    into = {node: [link for link in links if link.weight is not None] for node, links in every.items()}
    # A conclusion that only joins other nodes, as a Mamdani output does, is listed once it has a value.
    conclusions = {node for node in every if node.role == "conclusion" and (node.detail or not every[node])}
    nodes = [node for node in every if into[node] or node.bias or node.is_formula or node in conclusions]
    most = MAX_LINKS if sum(len(into[node]) + 1 for node in nodes) > MAX_LINES else MAX_LINES
    shown = _nodes_that_fit(nodes, {node: min(len(into[node]), most) + 2 for node in nodes})
    weighted = [link for node in shown for link in into[node] if link.is_weight]
    scale = max([0, *(link.size for link in weighted), *(abs(node.bias) for node in shown)])
    room = max(min(max([0, *(cell_len(_text(link)) for link in weighted)]), width - 2 * BAR - 15), 4)
    if network.layers:
        yield from _layers(network, width)
    for node in shown:
        heading = f"{node.label}: {node.detail}" if node.detail else node.label
        yield _marked(node.level, short(heading, width - 2), network.is_lit)
        rules = [link for link in into[node] if link.kind == "rule"]
        weights = sorted((k for k in into[node] if k.is_weight), key=lambda k: (k.level is None, -k.size))
        rows = [_rule(link, network.is_lit, width) for link in rules[:most]]
        rows += [[_weight(link, network, room, scale)] for link in weights[:most]]
        if node.bias:
            label = _marked(1, _("bias").ljust(room), network.is_lit)
            rows.append([Styled.assemble(label, _bar(node.bias, scale))])
        if into[node][most:]:
            rows.append([Styled(_("and {count} more", count=len(into[node]) - most), "dim")])
        yield from _as_branches(rows)
    if network.is_merged:
        yield Text(_("Each bar is what an input adds; ± is how far its answer could move the sum."), "faint")
    if network.is_lit:
        yield _legend()
    if hidden := len(nodes) - len(shown):
        note = ngettext(
            "Not shown: {count:,} more neuron. --goal picks any, and -o FILE draws more.",
            "Not shown: {count:,} more neurons. --goal picks any, and -o FILE draws more.",
            hidden,
        )
        yield Text(note, "faint")


def _layers(network: Graph, width: int) -> Iterator[Styled]:
    """Each named layer's neurons, with their values."""
    depths, room = network.depths(), max(map(cell_len, network.layers)) + 4
    for depth, name in enumerate(network.layers):
        nodes = [n for n in network.nodes if depths[n] == depth and (n.level != 0 or not depth)]
        lines = wrapped(", ".join(f"{n.label} {n.detail}".strip() for n in nodes), width - room, 3)
        for place, line in enumerate(lines or [""]):
            yield Styled.assemble((set_cell_size("" if place else f"{depth + 1} {name}", room), "dim"), line)
    yield Styled("")


def _nodes_that_fit(nodes: list[Node], sizes: dict[Node, int]) -> list[Node]:
    """As many as there is room for, conclusions that hold or may hold first; in their own order."""
    if sum(sizes.values()) - len(nodes) <= MAX_LINES:
        return nodes
    kept, room = set[Node](), MAX_LINES
    ranked = sorted(nodes, key=lambda n: (n.level == 0, n.role != "conclusion", -(n.level or 0), -n.margin))
    for node in ranked:
        if (room := room - sizes[node]) < 0 and kept:
            break
        kept.add(node)
    return [node for node in nodes if node in kept]


def _as_branches(rows: list[list[Styled]]) -> Iterator[Styled]:
    """Rows, each of one line or more, as the branches of the line above."""
    for place, row in enumerate(rows, 1):
        first, rest = ("└─ ", "   ") if place == len(rows) else ("├─ ", "│  ")
        for index, line in enumerate(row):
            yield Styled.assemble((rest if index else first, "dim"), line)


def _text(link: Link) -> str:
    source = link.source
    return f"{link.text}: {source.detail}" if source.detail and link.text == source.label else link.text


def _rule(link: Link, is_lit: bool, width: int) -> list[Styled]:
    firing = _to_degree(link.level)
    weight = "" if link.weight == 1 else f" ({figure(link.weight or 0, 3)})"
    openings = tuple(f"{localised(words)} " for words in OPENINGS)
    start = "" if f"{link.text} ".startswith(openings) else f"{localised('IF')} "
    first, *rest = wrapped(f"{start}{link.text}{weight}{firing}", width - 8, 4)
    marked = _marked(link.level, first, is_lit)
    return [marked, *(Styled(f"{'  ' if is_lit else ''}   {line}", marked.style) for line in rest)]


def _weight(link: Link, network: Graph, room: int, scale: float) -> Styled:
    level = link.source.level if network.is_merged else link.level
    label = _marked(level, set_cell_size(short(_text(link), room), room), network.is_lit)
    is_faint = network.is_lit and (not link.level if link.kind == "points" else link.level is None)
    return Styled.assemble(label, _bar(link.weight or 0, scale, is_faint, link.kind == "spread"))


def _bar(weight: float, scale: float, is_faint: bool = False, is_spread: bool = False) -> Styled:
    length = max(round(BAR * abs(weight) / scale), 1) if weight else 0
    bar = ("░" if is_faint or is_spread else "█") * length
    left, right = (bar if weight < 0 or is_spread else ""), (bar if weight > 0 else "")
    colour = "" if is_spread else "blue" if weight > 0 else "yellow"
    text = f"±{figure(weight, 3)}" if is_spread else signed(weight)
    return Styled.assemble(f" {text:>7} ", (left.rjust(BAR), colour), ("│", "dim"), (right, colour))


def tree(root: Branch, width: int) -> Iterator[Result | Styled]:
    is_lit = root.level is not None
    yield Styled(short(root.label, width))
    yield from _branches(root, is_lit, width)
    if root.verdict:
        yield Text(f"→ {root.verdict}", "heading")
    if is_lit:
        yield _legend()


def _branches(parent: Branch, is_lit: bool, width: int) -> Iterator[Styled]:
    rows = []
    for branch in parent.branches:
        firing = _to_degree(branch.level)
        outcome = f" → {branch.outcome}" if branch.outcome else ""
        line = _marked(branch.level, short(f"{branch.label}{firing}{outcome}", max(width - 5, 20)), is_lit)
        rows.append([line, *_branches(branch, is_lit, width - 3)])
    return _as_branches(rows)
