"""Large type, and colours after Okabe and Ito, which colour-blind readers can tell apart."""

import warnings
from functools import lru_cache
from typing import Any

from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.textpath import text_to_path

BLUE, ORANGE, GOLD = "#0072B2", "#D55E00", "#FFD95A"
INK, FAINT, GREY, PALE = "#1A1A1A", "#555555", "#767676", "#E4E4E4"
SLATE = "#44515C"
LINES = (BLUE, ORANGE, "#009E73", "#AA4499", INK, "#B07800", "#3B97CC")
AREAS = ("#56B4E9", "#E69F00", "#F0E442", "#009E73", "#CC79A7", BLUE, ORANGE, "#BBBBBB")
MARKERS = "os^DvPX*"
SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "white", BLUE])
SIZE = 15  # points
HALO = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.9}
CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}
SLANTED: dict[str, Any] = {"rotation": 38, "ha": "right", "rotation_mode": "anchor"}
# For scripts that matplotlib's own font lacks, where the system has them.
FALLBACKS = ("Noto Sans CJK JP", "Noto Sans", "Arial Unicode MS", "Microsoft YaHei", "Nirmala UI")

# A text is also measured for a page, which the browser shows in fonts of its own.
warnings.filterwarnings("ignore", "Glyph", module=__name__)


def settings() -> dict[str, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(font for font in FALLBACKS if font in installed), "sans-serif"],
        "font.size": SIZE,
        "text.color": INK,
        "text.parse_math": False,  # a $ in a name is a dollar
        "axes.titlesize": SIZE + 1,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "lines.linewidth": 3,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "xshell",  # one chart always gives one file
    }


def line_colour(place: int) -> str:
    return LINES[place % len(LINES)]


def tinted(colour: str, share: float) -> str:
    """A colour mixed with white."""
    red, green, blue = (1 - share * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


@lru_cache(10_000)
def text_width(text: str, size: float = SIZE, is_bold: bool = False) -> float:
    """The width of a text in points."""
    font = font_manager.FontProperties(size=size, weight="bold" if is_bold else "normal")
    return float(text_to_path.get_text_width_height_descent(text, font, False)[0]) if text else 0
