"""Where the boxes and links of a diagram lie.

Nodes are put in columns after Sugiyama: long links get dummy vertices, and columns are sorted to reduce
crossings. A `Plan` then gives lengths in points, with y growing downwards.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats
from xshell.charts.panels import Graph, Link, Node
from xshell.charts.pictures.style import SIZE, text_width
from xshell.charts.words import short
from xshell.knowledge.french import localised

MAX_ROWS = 36
MAX_COLUMNS = 12
MAX_WEIGHTS = 80
SWEEPS = 6
DUMMY_SIZE = 0.3  # of a row

BOX = 25  # its height
ROW = BOX + 5
CAPTION = 17  # under a box
INDENT = 30
HEADING = 60  # above the columns, for the names of layers
STEPS = np.linspace(0, 1, 41)
EASED = STEPS * STEPS * (3 - 2 * STEPS)


@dataclass(eq=False)
class Vertex:
    """A node's place, or a dummy vertex where its links pass through a later column."""

    node: Node | None
    column: int
    y: float = 0  # in rows, downwards
    before: list["Vertex"] = field(default_factory=list)
    after: list["Vertex"] = field(default_factory=list)

    @property
    def size(self) -> float:
        return 1 if self.node else DUMMY_SIZE


class Box(NamedTuple):
    left: float
    width: float
    y: float  # of its middle

    @property
    def middle(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.y


class Plan(NamedTuple):
    boxes: dict[Node, Box]
    curves: dict[Link, Floats]  # (points, 2); boxes cover their ends
    has_captions: bool = False  # whether there is room under each box for its bias

    @property
    def width(self) -> float:
        return max(box.left + box.width for box in self.boxes.values())

    @property
    def height(self) -> float:
        caption = CAPTION if self.has_captions else 0
        boxes = (box.y + BOX / 2 + (caption if node.bias else 0) for node, box in self.boxes.items())
        return max([*boxes, *(line[:, 1].max() for line in self.curves.values())])


Columns = list[list[Vertex]]
Routes = dict[Link, list[Vertex]]


def _depths(graph: Graph) -> dict[Node, int]:
    """Each node's column: inputs first, final conclusions last, the rest where their links are shortest."""
    depth, into, readers = graph.depths(), graph.incoming(), defaultdict[Node, list[int]](list)
    last = max(depth.values(), default=0)
    for node in reversed([] if graph.layers else graph.nodes):
        if not readers[node]:
            depth[node] = last
        elif node.role not in ("input", "condition") and len(into[node]) <= len(readers[node]):
            depth[node] = min(readers[node]) - 1
        for link in into[node]:
            readers[link.source].append(depth[node])
    return depth


def trimmed(graph: Graph) -> Graph:
    """What fits on a page, from the conclusions back: what is lit or in play, and then what weighs most."""
    depth, into, kept, flow = _depths(graph), graph.incoming(), set[Node](), Counter[Node]()
    ends = set(graph.nodes).difference(link.source for link in graph.links)
    for column in sorted(set(depth.values()), reverse=True)[:MAX_COLUMNS]:
        nodes = [n for n in graph.nodes if depth[n] == column and (n in flow or n in ends)]
        nodes.sort(key=lambda n: (n.level == 0 and n.role != "input", n.level is None, -n.margin, -flow[n]))
        for node in nodes[:MAX_ROWS]:
            kept.add(node)
            for link in into[node]:
                flow[link.source] += 1 + round(1000 * link.size)
    links = [link for link in graph.links if link.source in kept and link.target in kept]
    # An unlit conclusion whose sources are all cut would seem to rest on nothing.
    kept -= {node for node in ends if into[node] and not node.level} - {link.target for link in links}
    return graph._replace(nodes=[node for node in graph.nodes if node in kept], links=_strongest(links))


def _strongest(links: list[Link]) -> list[Link]:
    """Every node keeps its strongest weight in and out. Then come those of conclusions in play, by size."""
    weights = sorted((link for link in links if link.is_weight), key=lambda link: link.size)
    kept = set({link.source: link for link in weights}.values())
    kept.update({link.target: link for link in weights}.values())
    weights.sort(key=lambda link: link.target.level != 0 or link.target.role != "conclusion")
    while weights and len(kept) < MAX_WEIGHTS:
        kept.add(weights.pop())
    return [link for link in links if link in kept or not link.is_weight]


def layered(graph: Graph, max_gap: float = np.inf) -> Plan:
    """A network's plan. Named layers keep the order of the file, as a textbook has them."""
    columns, routes = _route(graph, _depths(graph))
    columns = columns if graph.layers else _reduce_crossings(columns)
    _assign_rows(columns)
    return _plan(columns, routes, graph.layers, max_gap)


def tree(graph: Graph) -> Plan:
    """The leaves in the last column, a row apart; each fork midway between its branches."""
    depth = graph.depths()
    last = max(depth.values())
    columns, routes = _route(graph, depth | {node: last for node in depth if node.role == "conclusion"})
    for row, leaf in enumerate(columns[-1]):
        leaf.y = row
    for vertex in (vertex for column in reversed(columns[:-1]) for vertex in column):
        vertex.y = (min(other.y for other in vertex.after) + max(other.y for other in vertex.after)) / 2
    return _plan(columns, routes)


def _route(graph: Graph, depth: dict[Node, int]) -> tuple[Columns, Routes]:
    """The vertices, and those that each link passes. Like links from one node share their dummies."""
    vertices: dict[object, Vertex] = {node: Vertex(node, depth[node]) for node in graph.nodes}
    routes = {}
    for link in graph.links:
        passed = range(depth[link.source] + 1, depth[link.target])
        dummies = [vertices.setdefault((link.source, link.negated, c), Vertex(None, c)) for c in passed]
        routes[link] = [vertices[link.source], *dummies, vertices[link.target]]
        for left, right in pairwise(routes[link]):
            if right not in left.after:
                left.after.append(right)
                right.before.append(left)
    columns = [[s for s in vertices.values() if s.column == c] for c in range(max(depth.values()) + 1)]
    for column in columns:
        _spread(column)
    return columns, routes


def _reduce_crossings(columns: Columns) -> Columns:
    """The columns sorted by the barycentre heuristic, if that leaves far fewer crossings."""
    best, fewest = [[*column] for column in columns], 0.7 * _crossings(columns)
    for step in (1, -1) * SWEEPS:
        for column in columns[::step]:
            column.sort(key=lambda vertex: _barycentre(vertex, vertex.before if step > 0 else vertex.after))
            _spread(column)
        if (crossings := _crossings(columns)) < fewest:
            best, fewest = [[*column] for column in columns], crossings
    for column in best:
        _spread(column)
    return best


def _spread(column: list[Vertex]) -> None:
    for place, vertex in enumerate(column):
        vertex.y = (place + 0.5) / len(column)


def _barycentre(vertex: Vertex, neighbours: list[Vertex]) -> float:
    return sum(other.y for other in neighbours) / len(neighbours) if neighbours else vertex.y


def _crossings(columns: Columns) -> int:
    total = 0
    for column in columns[:-1]:
        edges = [(vertex.y, other.y) for vertex in column for other in vertex.after]
        left, right = np.reshape(edges, (-1, 2)).T
        total += int(((left[:, None] < left) & (right[:, None] > right)).sum())
    return total


def _assign_rows(columns: Columns) -> None:
    """Move each vertex towards its neighbours, as far as the order and the spacing of its column allow."""
    tallest = max(sum(vertex.size for vertex in column) for column in columns)
    for vertex in (vertex for column in columns for vertex in column):
        vertex.y *= tallest
    for column in filter(None, [*columns, *reversed(columns)] * SWEEPS):
        sizes = np.array([vertex.size for vertex in column], float)
        sizes *= min(max(0.85 * tallest / sizes.sum(), 1), 2.2)
        offsets = sizes.cumsum() - sizes / 2
        wanted = [_barycentre(vertex, vertex.before + vertex.after) for vertex in column] - offsets
        # Isotonic regression in the maximum norm: the nearest shifts that never decrease.
        shifts = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
        for vertex, y in zip(column, shifts.clip(0, max(tallest - sizes.sum(), 0)) + offsets, strict=True):
            vertex.y = float(y)


def is_bold(node: Node) -> bool:
    return node.role == "conclusion" and node.level != 0


def texts(node: Node) -> tuple[str, str]:
    is_crossed = node.level == 0 and node.role != "gate" and not node.detail
    label = short(node.label, 72 if f" {localised('AND')} " in node.label else 40)
    return f"{'✗ ' if is_crossed else ''}{label}", short(node.detail, 20)


def box_width(node: Node) -> float:
    label, detail = texts(node)
    width = text_width(label, SIZE, is_bold(node)) + (text_width(detail, SIZE - 1) + 14 if detail else 0) + 20
    return max(width, 84 if node.bias else 0)


def _plan(columns: Columns, routes: Routes, headings: Sequence[str] = (), max_gap: float = np.inf) -> Plan:
    ys = [vertex.y for column in columns for vertex in column]
    rows = max(ys) - min(ys) + 1
    row = min(max(380 / rows, ROW), 84)
    top = BOX / 2 - min(ys) * row + (HEADING if headings else 0)
    weights_gap = max(max(420, 0.9 * rows * row) / max(len(columns) - 1, 1), 190)
    lanes: dict[Vertex, Box] = {}  # each as wide as its column
    left = 0.0
    for column, heading in zip(columns, chain(headings, repeat("")), strict=False):
        links = [link for link, route in routes.items() if route[-1] in column]
        gap = weights_gap if any(link.is_weight for link in links) else _gap(column, links, row)
        left += min(gap, max_gap) if lanes else 0
        widths = [box_width(vertex.node) for vertex in column if vertex.node]
        width = max([0, *widths, text_width(heading) - 20])  # a heading may reach into the gaps
        lanes |= {vertex: Box(left, width, top + vertex.y * row) for vertex in column}
        left += width
    boxes = {vertex.node: _fitted(vertex.node, lane) for vertex, lane in lanes.items() if vertex.node}
    curves = {link: curve(link, [lanes[vertex] for vertex in route]) for link, route in routes.items()}
    return Plan(boxes, curves, row > BOX + CAPTION)


def _gap(column: list[Vertex], links: list[Link], row: float) -> float:
    """The room before a column with no weights: more where its links are steep or have strengths."""
    steepest = max((abs(vertex.y - other.y) for vertex in column for other in vertex.before), default=0) * row
    return min(44 + steepest / 4, 130) + (30 if any(link.weight not in (None, 1) for link in links) else 0)


def _fitted(node: Node, lane: Box) -> Box:
    width = box_width(node) if node.role == "gate" else lane.width
    return Box(lane.left + (lane.width - width) / 2, width, lane.y)


def curve(link: Link, lanes: list[Box]) -> Floats:
    """A link's points through these boxes. Weights run straight, so that they diverge sooner."""
    rise = STEPS if link.is_weight and len(lanes) == 2 else EASED
    pieces = [
        np.column_stack([a.left + a.width + STEPS * (b.left - a.left - a.width), a.y + rise * (b.y - a.y)])
        for a, b in pairwise(lanes)
    ]
    return np.concatenate([[lanes[0].middle], *pieces, [lanes[-1].middle]])


def outline(tree: Graph) -> Plan:
    """For a tree too deep for columns: a row for each branch, indented, with the outcomes on the right."""
    depth, branches = tree.depths(), [node for node in tree.nodes if node.role != "conclusion"]
    boxes = {n: Box(INDENT * depth[n], box_width(n), row * ROW + BOX / 2) for row, n in enumerate(branches)}
    right = max(box.left + box.width for box in boxes.values()) + INDENT
    width = max(box_width(node) for node in tree.nodes if node.role == "conclusion")
    curves = {}
    for link in tree.links:
        start = boxes[link.source]
        end = boxes.setdefault(link.target, Box(right, width, start.y))
        x = start.left + INDENT / 2
        curves[link] = np.array([(x, start.y), (x, end.y), end.middle])
    return Plan(boxes, curves)
