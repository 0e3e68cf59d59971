"""A labelled bar for each target: evidence building up, or the response's strength."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF

from occipita.app.desktop.theme import Tone
from occipita.app.desktop.widgets.canvas import LEFT, RIGHT, Canvas, Pen

ROW_HEIGHTS = (17, 54)


class Bar(NamedTuple):
    """One row: a name, a filled share, and a note at its right."""

    name: str
    share: float  # 0 to 1
    note: str
    tone: Tone = "accent"
    bold: bool = False


class Bars(Canvas):
    """Bars that do not fit in one column flow into more."""

    def __init__(self, name: str, note_width: int = 46) -> None:
        super().__init__(name, 200)
        self.bars: Sequence[Bar] = ()
        self._note_width = note_width

    def show_bars(self, bars: Sequence[Bar]) -> None:
        """Replace the bars, and repaint only if they differ."""
        if bars != self.bars:
            self.bars = bars
            self.update()

    def draw(self, pen: Pen, area: QRectF) -> None:
        """Paint the bars in as few columns as fit the height."""
        if not self.bars:
            return
        columns = math.ceil(len(self.bars) / max(1, area.height() // ROW_HEIGHTS[0]))
        rows = math.ceil(len(self.bars) / columns)
        height = min(area.height() / rows, ROW_HEIGHTS[1])
        width = (area.width() + 16) / columns
        widest = max(pen.fontMetrics().horizontalAdvance(bar.name) for bar in self.bars)
        name_width = min(widest * 1.1 + 16, width * 0.5)
        for index, bar in enumerate(self.bars):
            place = QRectF(index // rows * width, index % rows * height, width - 16, height)
            self._draw_bar(pen, bar, place, name_width)

    def _draw_bar(self, pen: Pen, bar: Bar, place: QRectF, name_width: float) -> None:
        name = QRectF(place.left(), place.top(), name_width - 6, place.height())
        pen.write(name, bar.name, "text", LEFT, 13, bar.bold)
        pen.write(place, bar.note, bar.tone if bar.bold else "muted", RIGHT)
        margin = max(place.height() * 0.27, place.height() / 2 - 11)
        track = place.adjusted(name_width, margin, -self._note_width, -margin)
        pen.box(track, "well", 4)
        track.setWidth(track.width() * min(bar.share, 1))
        if track.width() >= 1:
            pen.box(track, bar.tone, 4)
