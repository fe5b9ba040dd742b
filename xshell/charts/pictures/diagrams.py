"""Networks and trees as sketches of boxes and links, for a picture or a page."""

import numpy as np

from xshell.arrays import Floats
from xshell.charts.panels import Branch, Graph, Level, Link, Node
from xshell.charts.pictures import layout, style
from xshell.charts.pictures.layout import BOX, Box, Plan
from xshell.charts.pictures.sketch import Label, Pen, Sketch
from xshell.charts.pictures.style import BLUE, FAINT, GOLD, INK, ORANGE, SIZE, SLATE, text_width
from xshell.i18n import N_, _
from xshell.text import degree, figure, listed, signed

MAX_FIGURES = 24  # weights that are all written out
MAX_LIT_FIGURES = 10  # that are written where there are more
MAX_STRENGTHS = 40  # of rules, that are written out
MAX_TREE_WIDTH = 1300  # points, in columns
LINE = 21  # the height of a line of the legend
# The legend's entries, in order. Lit boxes differ in their outlines as well as in their colours.
PENS = {
    N_("holds"): Pen(INK, 2, GOLD),
    N_("answered, or holds"): Pen(INK, 2, GOLD),
    N_("holds in part"): Pen(INK, 1.5, style.tinted(GOLD, 0.5)),
    N_("does not hold"): Pen("#9A9A9A", 1, style.PALE),
    N_("not known"): Pen(style.GREY, 1, "white", (4, 2)),
    N_("positive weight"): Pen(BLUE, 2.5),
    N_("negative weight"): Pen(ORANGE, 2.5, dashes=(10, 4)),
    N_("counts for"): Pen(BLUE, 2.5),
    N_("counts against"): Pen(ORANGE, 2.5, dashes=(10, 4)),
    N_("depends on the answer"): Pen("#5C6B78", 2.5),
    N_("NOT"): Pen(ORANGE, 2.5, dashes=(2.5, 2.5)),
}
TRIMMED = N_("The {parts} that matter most. --goal narrows it.")
UNLIT = Pen(SLATE, 1.3, "#F4F7FA")
# A little over one turn of a unit circle, whose quarters move apart to become the corners of a box.
ANGLES = np.pi / 2 * (np.arange(4)[:, None] + np.linspace(0.001, 0.999, 5)).take(range(22), mode="wrap")
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def network(whole: Graph, if_trimmed: str = TRIMMED) -> Sketch:
    shown = layout.trimmed(whole)
    sketch = Diagram(shown, layout.layered(shown)).annotated()
    cuts = []
    if len(shown.nodes) < len(whole.nodes):
        cuts.append(_("{shown:,} of {total:,} nodes", shown=len(shown.nodes), total=len(whole.nodes)))
    if len(shown.links) < len(whole.links):
        cuts.append(_("{shown:,} of {total:,} links", shown=len(shown.links), total=len(whole.links)))
    if cuts:
        remark = _(if_trimmed, parts=listed(cuts))
        sketch.write((0, sketch.height + LINE / 2), remark, SIZE - 1, FAINT)
        sketch.width, sketch.height = max(sketch.width, text_width(remark)), sketch.height + LINE
    return sketch


def compact_network(whole: Graph) -> Sketch:
    """For a view with little room: no weights are written, and there is no legend."""
    shown = layout.trimmed(whole)
    return Diagram(shown, layout.layered(shown, max_gap=165)).sketch


def tree(root: Branch) -> Sketch:
    shown = Graph([], [], root.level is not None)

    def grow(branch: Branch, parent: Node | None) -> None:
        detail = degree(branch.level) if branch.level and branch.level < 1 else ""
        shown.nodes.append(node := Node(branch.label, "condition", branch.level, detail))
        if parent:
            shown.links.append(Link(parent, node, level=node.level))
        if branch.outcome:
            shown.nodes.append(leaf := Node(branch.outcome, "conclusion", branch.level))
            shown.links.append(Link(node, leaf, level=node.level))
        for child in branch.branches:
            grow(child, node)

    grow(root, None)
    if (plan := layout.tree(shown)).width > MAX_TREE_WIDTH:
        plan = layout.outline(shown)
    reached = {plan.boxes[node]: node for node in shown.nodes if node.role == "conclusion" and node.level}
    if root.verdict and reached:  # a last box, which those leaves lead to
        end = Node(root.verdict, "conclusion", 1)
        y = np.average([box.y for box in reached], weights=[leaf.level or 0 for leaf in reached.values()])
        plan.boxes[end] = Box(plan.width + 70, layout.box_width(end), float(y))
        for box, leaf in reached.items():
            link = Link(leaf, end, level=leaf.level)
            plan.curves[link] = layout.curve(link, [box, plan.boxes[end]])
    return Diagram(shown, plan).annotated()


def _rounded(middle: tuple[float, float], width: float, height: float, radius: float) -> Floats:
    return np.asarray(middle + radius * CIRCLE + np.sign(CIRCLE) * (width / 2 - radius, height / 2 - radius))


class Diagram:
    def __init__(self, graph: Graph, plan: Plan) -> None:
        self.graph, self.plan, self.sketch = graph, plan, Sketch(plan.width, plan.height)
        weights = sorted((link for link in graph.links if link.is_weight), key=lambda link: link.size)
        self.max_weights = {plan.boxes[link.target].left: link.size for link in weights}  # of each column
        self.is_dense = len(weights) > MAX_FIGURES
        values = {node.detail for node in graph.nodes if node.role == "input" and node.level == 1}
        self.lit_key = "answered, or holds" if values - {_("yes")} else "holds"
        self.keys: set[str] = set()  # of the pens that are used
        for link in sorted(plan.curves, key=self._is_active):
            self._link(link)
        for node, box in plan.boxes.items():
            self._box(node, box)

    def annotated(self) -> Sketch:
        """The sketch with its weights written out, its layers' names and a legend."""
        for link in self._labelled_links():
            self._label_weight(link)
        middles = sorted({round(box.middle[0]) for box in self.plan.boxes.values()})
        if len(middles) == len(self.graph.layers):
            for number, (x, name) in enumerate(zip(middles, self.graph.layers, strict=True), 1):
                self.sketch.write((x, 12), _("Layer {number}", number=number), SIZE, SLATE, "middle", True)
                self.sketch.write((x, 32), name, SIZE - 1, SLATE, "middle")
        if self.keys:
            self._legend()
        return self.sketch

    def _box(self, node: Node, box: Box) -> None:
        (left, width, y), (label, detail), write = box, layout.texts(node), self.sketch.write
        key = self._box_key(node.level)
        pen, ink = self._pen(key, UNLIT), FAINT if node.level == 0 else INK
        if node.level and key == "holds in part":
            pen = pen._replace(fill=style.tinted(GOLD, 0.15 + 0.85 * node.level))
        self.sketch.add(_rounded(box.middle, width, BOX, BOX / 2 if node.role == "gate" else 6), pen)
        write((left + 10, y), label, SIZE, ink, is_bold=layout.is_bold(node), key=key)
        write((left + width - 10, y), detail, SIZE - 1, ink, "end")
        if node.bias and self.plan.has_captions:
            caption = f"{_('bias')} {signed(node.bias)}"
            write((box.middle[0], y + BOX / 2 + 10), caption, SIZE - 2, FAINT, "middle")

    def _box_key(self, level: Level) -> str:
        if level is None:
            return "not known" if self.graph.is_lit else ""
        return self.lit_key if level >= 1 else "holds in part" if level > 0 else "does not hold"

    def _link_pen(self, link: Link) -> Pen:
        is_plain_weight = link.kind == "weight" and not self.graph.is_merged
        if link.negated:
            key = "NOT"
        elif link.kind == "spread":
            key = "depends on the answer"
        elif (link.weight or 0) < 0:
            key = "negative weight" if is_plain_weight else "counts against"
        else:
            key = "positive weight" if is_plain_weight else "counts for" if link.is_weight else ""
        return self._pen(key, Pen(BLUE if link.kind == "rule" else SLATE))

    def _pen(self, key: str, default: Pen) -> Pen:
        """The pen of a legend's entry, which the legend then shows."""
        if key:
            self.keys.add(key)
        return PENS.get(key, default)

    def _link(self, link: Link) -> None:
        is_active = self._is_active(link)
        is_lit = is_active and self.graph.is_lit
        width, opacity = 2.8 if is_lit else 1.8, 1 if is_active else 0.38
        if link.is_weight:
            share = link.size / (self.max_weights[self.plan.boxes[link.target].left] or 1)
            width = 0.8 + 6 * share
            if self.is_dense:  # the weak fade, so that the strong can be followed
                opacity *= 0.7 + 0.3 * share if is_lit else 0.3 + 0.7 * share
        points = np.delete(self.plan.curves[link], np.s_[2:-2:2], axis=0)  # half are enough to look smooth
        self.sketch.add(points, self._link_pen(link)._replace(width=width, opacity=opacity))

    def _is_active(self, link: Link) -> bool:
        if not self.graph.is_lit:
            return True
        if not link.is_weight or link.kind == "points":
            return bool(link.level)
        is_beaten = self.is_dense and link.target.level == 0 and link.target.role == "conclusion"
        return link.level is not None and not is_beaten

    def _labelled_links(self) -> list[Link]:
        """The links whose weights are written: in a dense network, only the heaviest that are lit."""
        links = sorted(self.graph.links, key=lambda link: (not self._is_active(link), -link.size))
        weights = [link for link in links if link.is_weight]
        if self.is_dense:
            weights = [*filter(self._is_active, weights)][: MAX_LIT_FIGURES if self.graph.is_lit else 0]
        return weights + [link for link in links if link.kind == "rule" and link.weight != 1][:MAX_STRENGTHS]

    def _label_weight(self, link: Link) -> None:
        """Write a weight on its link's last stretch, clear of other figures and far from other links."""
        weight, is_active, curves = link.weight or 0, self._is_active(link), self.plan.curves
        text = {"rule": figure(weight, 3), "spread": f"±{figure(weight, 2)}"}.get(link.kind) or signed(weight)
        room = np.array([text_width(text, SIZE - 2) + 12, SIZE + 2])
        stretch = curves[link][-1 - len(layout.STEPS) : -1]
        is_inside = np.minimum(stretch[:, 0] - stretch[0, 0], stretch[-1, 0] - stretch[:, 0]) > room[0] / 2
        taken = np.reshape([label[:2] for label in self.sketch.labels if label.has_halo], (-1, 2))
        if not len(points := stretch[is_inside & (np.abs(stretch[:, None] - taken) >= room).any(2).all(1)]):
            return
        others = np.concatenate([[[np.inf, 0]], *(c for other, c in curves.items() if other is not link)])
        across, down = (points[:, :1] - others[:, 0]) * (room[1] / room[0]), points[:, 1:] - others[:, 1]
        clearance = np.sqrt((across**2 + down**2).min(axis=1)).clip(max=14)
        x, y = points[np.argmax(clearance + points[:, 0] * (-0.01 if link.is_weight else 0.01))]
        colour, is_bold = self._link_pen(link).stroke if is_active else FAINT, is_active and self.graph.is_lit
        self.sketch.labels.append(Label(x, y, text, SIZE - 2, colour, "middle", is_bold, has_halo=True))

    def _legend(self) -> None:
        """Add the pens that are used under the diagram, in as many lines as they need."""
        sketch, x, y = self.sketch, 0.0, self.sketch.height + 24
        for key in filter(self.keys.__contains__, PENS):
            pen, width = PENS[key], text_width(_(key), SIZE - 2) + 48
            if x + width > max(self.plan.width, 400):
                x, y = 0, y + LINE
            sketch.add(_rounded((x + 12, y), 24, 11, 2) if pen.fill != "none" else [(x, y), (x + 24, y)], pen)
            sketch.write((x + 30, y), _(key), SIZE - 2)
            x += width
            sketch.width, sketch.height = max(sketch.width, x), y + LINE / 2
