"""The rule viewer's layout: a row for each rule, and the aggregate under the rules' outputs."""

import numpy as np

from xshell.charts.panels import Cell, Firing, Inference
from xshell.charts.pictures.sketch import Frame, Sketch
from xshell.charts.pictures.style import BLUE, FAINT, GOLD, GREY, INK, ORANGE, PALE, tinted
from xshell.i18n import _
from xshell.text import figure

WIDTH, ROWS_HEIGHT = 980, 440
HEADING, RESULT = 34, 140  # heights
TALLEST_ROW = 150
NUMBER, OPERATOR, FIGURE, OUTPUT, OUTPUT_LABEL = 46, 60, 112, 300, 104  # widths
NARROWEST_CELL, SET_LABEL = 210, 80


class RuleViewer:
    def __init__(self, panel: Inference) -> None:
        count = max(len(row.cells) for row in panel.rows) or 1
        self.has_shares = panel.rows[0].share is not None
        fixed = NUMBER - OPERATOR + FIGURE * (1 + self.has_shares) + OUTPUT + 16
        self.column = max((WIDTH - fixed) / count, NARROWEST_CELL)
        self.row = min(ROWS_HEIGHT / len(panel.rows), TALLEST_ROW)
        bottom = HEADING + ROWS_HEIGHT  # fixed, so that the result stays put as rules come and go
        self.sketch = Sketch(fixed + self.column * count, bottom + RESULT)
        self.output = self.sketch.width - OUTPUT
        self.strength = self.output - FIGURE * (self.has_shares + 0.5) - 6
        self._headings(panel)
        for place, row in enumerate(panel.rows):
            self._rule(row, HEADING + place * self.row)
        self._result(panel, bottom)

    def _headings(self, panel: Inference) -> None:
        write, room = self.sketch.write, self.column - OPERATOR + 20
        for place, name in enumerate(panel.columns or [_("memberships")]):
            write((NUMBER + place * self.column, 15), name, is_bold=True, room=room)
        for place, name in enumerate([_("strength"), _("normalised")][: 1 + self.has_shares]):
            write((self.strength + place * FIGURE, 15), name, 18, FAINT, "middle", room=FIGURE - 6)
        write((self.output + 6, 15), panel.name, is_bold=True, room=OUTPUT - 12)

    def _rule(self, row: Firing, top: float) -> None:
        sketch, middle, fires = self.sketch, top + self.row / 2, row.strength > 0
        ink, height = INK if fires else GREY, self.row - 14
        if fires:
            sketch.area(Frame(0, top, sketch.width, self.row).outline, tinted(GOLD, 0.2))
        sketch.line([(0, top), (sketch.width, top)], PALE, 1.5)
        sketch.write((4, middle), f"R{row.number}", 18, ink, is_bold=fires, room=NUMBER - 10)
        cells = [(NUMBER + place * self.column, cell) for place, cell in enumerate(row.cells) if cell]
        for place, (left, cell) in enumerate(cells):
            if place:
                sketch.write((left - OPERATOR / 2, middle), row.operator, 15, FAINT, "middle")
            self._membership(cell, Frame(left, top + 7, self.column - OPERATOR, height), ink)
        is_weighted = row.weight != 1
        if is_weighted:
            sketch.write((self.strength, middle - 11), f"× {figure(row.weight, 3)} =", 16, FAINT, "middle")
        at = self.strength, middle + 11 * is_weighted
        sketch.write(at, _degree(row.strength), 24, ink, "middle", fires, key=f"strength-{row.number}")
        if row.share is not None:
            at = self.strength + FIGURE, middle
            sketch.write(at, _degree(row.share), 24, ink, "middle", key=f"share-{row.number}")
        frame = Frame(self.output + OUTPUT_LABEL, top + 7, OUTPUT - OUTPUT_LABEL - 10, height)
        if row.output.x is None:
            sketch.write((self.output + 6, middle - 10), row.output.label, 20, ink, room=OUTPUT - 12)
            self._bar(row.strength, Frame(self.output + 6, middle + 5, OUTPUT - 16, 12), ORANGE)
        else:
            sketch.write((self.output + 6, middle), row.output.label, 20, ink, room=OUTPUT_LABEL - 10)
            self._plot(row.output, frame, ORANGE)

    def _membership(self, cell: Cell, frame: Frame, ink: str) -> None:
        """Beside its plot where the label is a set's name, and else above it."""
        left, top, width, height = frame[:4]
        middle, write = top + height / 2, self.sketch.write
        if cell.x is not None and len(cell.label) * 8 < SET_LABEL:
            write((left, middle - 11), cell.label, 20, ink, room=SET_LABEL - 4)
            write((left, middle + 11), _degree(cell.level), 20, ink, is_bold=True)
            self._plot(cell, Frame(left + SET_LABEL, top, width - SET_LABEL, height), BLUE)
            return
        write((left, middle - 11 if cell.x is None else top + 6), cell.label, 18, ink, room=width)
        write((left, middle + 10), _degree(cell.level), 20, ink, is_bold=True)
        if cell.x is None:
            self._bar(cell.level or 0, Frame(left + SET_LABEL, middle + 4, width - SET_LABEL, 12), BLUE)
        else:
            self._plot(cell, Frame(left + SET_LABEL, top + 19, width - SET_LABEL, height - 16), BLUE)

    def _bar(self, level: float, frame: Frame, colour: str) -> None:
        self.sketch.area(frame.outline, PALE)
        self.sketch.area(frame.under([0, level], 1), colour)

    def _plot(self, cell: Cell, frame: Frame, colour: str) -> Frame:
        assert cell.x is not None
        sketch, ends = self.sketch, cell.x[[0, -1]].tolist()
        frame = frame._replace(across=ends, up=(0, 1 if cell.shaded is None else max(cell.shaded.max(), 1)))
        if cell.shaded is not None and cell.shaded.any():
            sketch.area(frame.under(cell.x, cell.shaded), tinted(colour, 0.6))
        sketch.line(frame.at(ends, 0), GREY, 1)
        if cell.curve is not None:
            sketch.line(frame.at(cell.x, cell.curve), colour if cell.level else GREY, 2.5)
        for x, height in cell.stems:
            if height > 0:
                sketch.line(frame.at(x, [0, max(height, 0.04)]), colour, 7)
        if cell.mark is not None:
            sketch.line(frame.at(cell.mark, frame.up), INK, 2.5, is_dashed=bool(cell.stems))
        return frame

    def _result(self, panel: Inference, top: float) -> None:
        sketch, room = self.sketch, self.output - 16
        sketch.line([(0, top), (sketch.width, top)], INK, 2)
        sketch.write((4, top + 34), panel.verdict, 34, is_bold=True, room=room - 80, key="verdict")
        for place, line in enumerate(panel.working):
            sketch.write((4, top + 78 + 30 * place), line, 20, FAINT, room=room)
        for place, cell in enumerate(panel.result):
            if cell.x is None:
                y = top + 20 + 32 * place
                sketch.write((self.output + 6, y), cell.label, 20, room=134)
                sketch.write((sketch.width - 8, y), _degree(cell.level), 20, anchor="end", is_bold=True)
                self._bar(cell.level or 0, Frame(self.output + 148, y - 7, 66, 14), ORANGE)
            else:
                self._aggregate(cell, top)

    def _aggregate(self, cell: Cell, top: float) -> None:
        sketch, width = self.sketch, OUTPUT - OUTPUT_LABEL - 10
        frame = self._plot(cell, Frame(self.output + OUTPUT_LABEL, top + 12, width, 94), ORANGE)
        sketch.write((frame.left - 12, top + 34), _("all rules"), 20, FAINT, "end")
        sketch.write((frame.left, frame.bottom + 22), figure(frame.across[0], 3), 18, FAINT)
        sketch.write((frame.left + width, frame.bottom + 22), figure(frame.across[1], 3), 18, FAINT, "end")
        if cell.mark is not None:  # the point on which the shape balances
            sketch.area(frame.at(cell.mark, 0) + np.array([(0, 0), (9, 13), (-9, 13)]), INK)


def _degree(level: float | None) -> str:
    return "?" if level is None else "0" if level == 0 else f"{level:.3f}"
