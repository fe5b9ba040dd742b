"""A knowledge base as a Graphviz network, from the questions on the left to the conclusions on the right."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import count
from textwrap import wrap

from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.formulas import write_formula
from xshell.knowledge.graph import Graph, Link, Name, Node, gate
from xshell.knowledge.statements import Condition, Consequent, Junction, is_core
from xshell.knowledge.writing import write_consequent, write_premise, write_statement
from xshell.text import figure, numeral, printable

MAX_LABELS = 60  # with more weights than this, their figures would hide the lines; they stay as tooltips
MAX_LINES = 100  # of a label, since `dot` cannot route around a huge node; the tooltip has the whole text
MAX_STRING = 1000  # characters between quotes: `dot` reads 16 kB at most, and an escape takes up to 5 bytes
FOR, AGAINST = "#0072B2", "#D55E00"  # told apart with any colour vision, and by dashes in print
ESCAPES = str.maketrans(  # the last two are not allowed in SVG
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\ufffe": "\ufffd", "\uffff": "\ufffd"}
)
STRAIGHT = (
    "graph [splines=line, outputorder=edgesfirst, ranksep=3.5, nodesep={}]; "
    "edge [tailport=e, headport=w, labelangle=0];"
)
ON_THE_LINE = (
    'taillabel=<<table border="0" cellpadding="0" bgcolor="white"><tr><td>{}</td></tr></table>>, '
    "labeldistance={}"
)
STYLES = {
    "question": 'shape=box, fillcolor="#E8E8E8"',
    "condition": 'shape=box, style="rounded,filled", fillcolor=white, color=gray50',
    "rule": "shape=circle, fillcolor=white, fontsize=10, margin=0.02, width=0.4",
    "neuron": 'shape=ellipse, fillcolor="#D6EAF8"',
    "conclusion": 'shape=box, peripheries=2, fillcolor="#FCF3CF"',
}


def write_dot(kb: KnowledgeBase) -> str:
    graph = Graph(kb)
    weights = [abs(weight) for weight in map(_weight, graph.links) if weight is not None]
    max_weight, is_labelled = max(weights, default=0) or 1, len(weights) <= MAX_LABELS
    unguarded = " ".join(f"n{graph.nodes[Name(name)]}" for name, ask in kb.inputs.items() if not ask.guard)
    # Curves find their way round the nodes of a rule base, but tangle where every input meets every neuron.
    is_network = bool(kb.neurons or kb.scores) and not graph.rules
    caption = 'tooltip="{}"' if not is_labelled else ON_THE_LINE if is_network else 'label="{}"'
    counters: dict[Node, Iterator[int]] = defaultdict(count)
    lines = [
        f"graph [rankdir=LR, ranksep=0.4, fontname=Helvetica, labelloc=t, label={_label(kb.title)}];",
        "node [style=filled, fontname=Helvetica, fontsize=12];",
        "edge [fontname=Helvetica, fontsize=11, arrowsize=0.6, color=gray40];",
        *([STRAIGHT.format(0.7 if is_labelled else 0.15)] if is_network else []),
        *(_node(kb, graph, node) for node in graph.nodes),
        f"{{rank=source; {unguarded}}}",
        *(_edge(graph, link, max_weight, caption, next(counters[link.source])) for link in graph.links),
    ]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _node(kb: KnowledgeBase, graph: Graph, node: Node) -> str:
    """A node's line. It is identified by number, so that users' names are only ever labels."""
    style, label, tooltip = _described(kb, graph, node)
    if len(_wrapped(label)) > MAX_LINES:
        tooltip = " ".join([*label, tooltip]).strip()
    hint = f", tooltip={_tooltip(tooltip)}" if tooltip else ""
    return f"n{graph.nodes[node]} [label={_label(*label)}, {STYLES[style]}{hint}];"


def _described(kb: KnowledgeBase, graph: Graph, node: Node) -> tuple[str, list[str], str]:
    """A node's style, the lines of its label, and its tooltip."""
    match node:
        case Name(name, None):
            style = "question" if name in kb.inputs else "conclusion" if name in kb.conclusions else "neuron"
            return style, [name, _remark(kb, graph, node)], kb.variables[name].text
        case Name():
            return "neuron", [node.option or "", _remark(kb, graph, node)], ""
        case Condition() if not is_core(node):
            return "condition", [write_premise(node)], ""
        case Condition(values=()):
            return "condition", [f"{node.name} {node.comparison} {numeral(node.threshold)}"], ""
        case Condition():
            return "condition", [f"{node.name} is {', '.join(node.values)}"], ""
        case Junction():
            return "rule", [f"at least {node.minimum}" if node.minimum else node.operator], ""
        case Consequent():
            rounded = tuple((Decimal(_figure(factor)), name) for factor, name in node.formula)
            text = write_consequent(Consequent("y", formula=rounded)).removeprefix("y ")
            return "condition", [text], write_consequent(node)
        case int():
            return "rule", [str(node), gate(graph.rules[node])[0]], write_statement(graph.rules[node])


def _remark(kb: KnowledgeBase, graph: Graph, node: Name) -> str:
    if node.option and node.option == kb.default(node.name):
        return "OTHERWISE"
    if let := kb.lets.get(node.name):
        return f"= {write_formula(let.formula)}"
    activation, bias = kb.activation(node.name), graph.biases.get(node)
    parts = ["" if activation == "step" else activation, f"bias {_figure(bias)}" if bias else ""]
    return ", ".join(filter(None, parts))


def _weight(link: Link) -> Decimal | None:
    """The weight to show. A rule's usual strength of 1 is left out."""
    return None if link.kind == "vote" and link.weight == 1 else link.weight


def _edge(graph: Graph, link: Link, max_weight: Decimal | int, caption: str, index: int) -> str:
    """A link's line. `index` is its place among those from its node, so that their labels are staggered."""
    styles = []
    if (weight := _weight(link)) is not None:
        styles += [f'color="{FOR if weight > 0 else AGAINST}"', *(["style=dashed"] if weight < 0 else [])]
        styles += [f"penwidth={0.5 + 3 * float(abs(weight) / max_weight):.1f}"]
        shown = f"{_figure(weight)} pt" if link.kind == "points" else _figure(weight)
        styles += [caption.format(shown, 3 + 2.5 * (index % 3))]
    if link.is_negated:
        styles += [f'color="{AGAINST}"', "arrowhead=odot", "arrowsize=1"]
    if link.kind == "guard":
        styles += ["style=dotted", 'label="asked if not"' if link.is_negated else 'label="asked if"']
    if link.kind == "else":
        styles += ["style=dotted", "label=ELSE", "constraint=false"]
    if link.kind == "required":
        styles += ["penwidth=3", "label=REQUIRE"]
    ends = f"n{graph.nodes[link.source]} -> n{graph.nodes[link.target]}"
    return f"{ends} [{', '.join(styles)}];" if styles else f"{ends};"


def _figure(weight: Decimal | int) -> str:
    return figure(float(weight), 3)


def _wrapped(lines: Iterable[str]) -> list[str]:
    return [part for line in lines for part in wrap(printable(line), 40, break_on_hyphens=False)]


def _label(*lines: str) -> str:
    parts = _wrapped(lines)
    return _string("\n".join(parts if len(parts) <= MAX_LINES else [*parts[:MAX_LINES], "…"]))


def _tooltip(text: str) -> str:
    """A tooltip's string, in which Graphviz undoes backslash escapes twice."""
    return _string(printable(text).replace("\\", "\\\\"))


def _string(text: str) -> str:
    """Quoted pieces that Graphviz joins. It obeys backslashes and HTML entities even in plain strings."""
    pieces = (text[start : start + MAX_STRING] for start in range(0, len(text) or 1, MAX_STRING))
    return " + ".join(f'"{piece.translate(ESCAPES)}"' for piece in pieces)
