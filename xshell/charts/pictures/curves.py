"""Lines, dots and bands."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter

from xshell.charts.panels import Curves, Series, Track
from xshell.charts.pictures import style
from xshell.charts.pictures.style import BLUE, GREY, INK, ORANGE, SIZE, line_colour, text_width
from xshell.charts.words import short
from xshell.i18n import _, ngettext
from xshell.text import tenths


def curves(part: SubFigure, panel: Curves, count: int) -> tuple[float, float]:
    axes = part.subplots()
    axes.set(xlabel=short(panel.x_label, 40), ylabel=short(panel.y_label, 40))
    axes.set_title(short(panel.title, 46), loc="left")
    lines = [_line(axes, series) for series in panel.series]
    width = 11 if count == 1 else 6.4
    if panel.scale == "degree":
        _name_peaks(axes, panel, width)
        return width, 5 if count == 1 else 4.2 if count < 4 else 3.3
    axes.grid(color=style.PALE)
    axes.set_axisbelow(True)
    if panel.scale == "log":
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    if all((series.x % 1 == 0).all() for series in panel.series):
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if len(lines) > 1 and panel.series[0].label:
        part.legend(lines, [series.label for series in panel.series], loc="outside lower center", ncols=2)
    return width, 6 if count < 4 else 4.2


def _line(axes: Axes, series: Series) -> Line2D:
    colour, x, y = line_colour(series.colour), series.x, series.y
    if series.style == "dots":
        size = 9 if len(x) < 50 else 6 if len(x) < 300 else 4
        return axes.plot(x, y, "o", color=colour, markersize=size, alpha=0.75, markeredgewidth=0)[0]
    if series.style == "area":
        axes.fill_between(x, y, color=colour, alpha=0.35, linewidth=0)
    if series.style == "reference":
        return axes.plot(x, y, "--", color=colour, linewidth=1.8, zorder=3)[0]
    return axes.plot(x, y, color=colour)[0]


def _name_peaks(axes: Axes, panel: Curves, width: float) -> None:
    """Write each set's name above its peak, on the lowest line where it meets no other."""
    low, high = panel.series[0].x[[0, -1]]
    ends: list[float] = []
    for series in panel.lines:
        label, colour = short(series.label, 20), line_colour(series.colour)
        half = (text_width(label, SIZE - 1) + 8) / 2 / (72 * (width - 1.2)) * (high - low)
        x = min(max(series.peak, low + half), high - half)
        line = next((place for place, end in enumerate(ends) if end <= x - half), len(ends))
        ends[line : line + 1] = [x + half]
        axes.text(x, 1.04 + 0.14 * line, label, color=colour, size=SIZE - 1, ha="center", va="bottom")
        axes.fill_between(series.x, series.y, color=colour, alpha=0.07, linewidth=0)
    axes.set(xlim=(low, high), ylim=(-0.015, 1.06 + 0.14 * len(ends)), yticks=[0, 0.5, 1])
    if panel.mark is not None:
        axes.plot([panel.mark] * 2, [0, 1], color=INK, linewidth=2, linestyle=":")
    if panel.has_reference:
        keys = [Line2D([], [], color=GREY, linestyle="--", linewidth=1.8), Line2D([], [], color=GREY)]
        axes.legend(
            keys, [_("before"), _("after")], loc="lower right", bbox_to_anchor=(1, 1), ncols=2,
            fontsize=SIZE - 3, borderpad=0, borderaxespad=0.4, columnspacing=1, handletextpad=0.4,
        )  # fmt: skip


def track(part: SubFigure, panel: Track, count: int) -> tuple[float, float]:
    """KNOWN is a line and ±UNKNOWN a funnel about zero: there is a proof once the line is outside it."""
    axes, x, unknown = part.subplots(), np.arange(len(panel.steps)), panel.unknown
    funnel = axes.fill_between(x, -unknown, unknown, facecolor="#FBE3CF", edgecolor=ORANGE, linewidth=2)
    axes.axhline(0, color=GREY, linewidth=1)
    (line,) = axes.plot(x, panel.known, "o-", color=BLUE, markersize=10)
    width = min(max(11 if count == 1 else 5.6, 0.42 * len(x)), 16)
    if width / len(x) > 0.7:
        _figures(axes, panel)
    title = short(panel.title, 40 if count == 1 else 22)
    if (step := next((step for step, verdict in enumerate(panel.verdicts) if verdict), None)) is not None:
        title = ngettext(
            "{name}: {verdict} after {count} answer",
            "{name}: {verdict} after {count} answers",
            panel.counts[step],
            name=title,
            verdict=panel.verdicts[step],
        )
        axes.plot(step, panel.known[step], "*", markersize=24, mfc=style.GOLD, mec=INK)
    axes.set_title(title, loc="left")
    axes.margins(x=0.4 / max(len(x) - 1, 1), y=0.14)
    labels, every = [short(step, 28) for step in panel.steps], len(x) // 36 + 1
    widest = max(text_width(half) for label in labels for half in label.split(": ", 1))
    if is_horizontal := widest + 10 < 72 * (width - 1) / len(x):
        axes.set_xticks(x, [label.replace(": ", "\n", 1) for label in labels])
    else:
        axes.set_xticks(x[::every], labels[::every], **style.SLANTED)
    part.legend([line, funnel], [_("KNOWN"), f"± {_('UNKNOWN')}"], loc="outside lower center", ncols=2)
    return width, 6 if is_horizontal else 7


def _figures(axes: Axes, panel: Track) -> None:
    """KNOWN's figures lie on its own side of zero, and UNKNOWN's along the other edge of the funnel."""
    side = -1 if np.nansum(panel.known) < 0 else 1
    for step in np.flatnonzero(~np.isnan(panel.known)):
        known, unknown = panel.known[step], panel.unknown[step]
        for sign, number, y, away, colour in (
            ("", known, known, side, BLUE),
            ("±", unknown, -side * unknown, -side, ORANGE),
        ):
            text = sign + tenths(round(number, 2) or number)
            look = {"color": colour, "size": SIZE - 1, "bbox": style.HALO, **style.CENTRED}
            axes.annotate(text, (step, y), (0, 22 * away), textcoords="offset points", **look)
