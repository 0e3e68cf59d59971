"""The confusion matrix of commands."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor

from occipita.app.desktop.theme import color
from occipita.app.desktop.widgets.canvas import RIGHT, Canvas, Pen

NAME_WIDTH = 58
NAME_HEIGHT = 20
LINE = 14


class Confusion(Canvas):
    """A grid of counts, with a row for each cued target."""

    def __init__(self) -> None:
        super().__init__("Confusion matrix", 240, 170)
        self._names: Sequence[str] = ()
        self.counts: Sequence[Sequence[int]] = ()

    def show_counts(self, names: Sequence[str], counts: Sequence[Sequence[int]]) -> None:
        """`counts` are gazes [cued][first command], with a last column for no command."""
        self._names, self.counts = names, counts
        self.update()

    def draw(self, pen: Pen, area: QRectF) -> None:
        """Shade each cell by its share of its row, and write what text has room."""
        if not self.counts:
            return
        width = (area.width() - NAME_WIDTH) / (len(self._names) + 1)
        height = (area.height() - NAME_HEIGHT) / len(self._names)
        roomy = width >= 16 and height >= 15
        for index, name in enumerate([*self._names, "–"] if width >= 26 else ()):
            heading = QRectF(NAME_WIDTH + index * width, 0, width, NAME_HEIGHT - 2)
            pen.write(heading, name, "muted", size=11)
        for cued, (name, counts) in enumerate(zip(self._names, self.counts, strict=True)):
            top = NAME_HEIGHT + cued * height
            if cued % math.ceil(LINE / height) == 0:
                beside = QRectF(0, top + (height - LINE) / 2, NAME_WIDTH - 8, LINE)
                pen.write(beside, name, "muted", RIGHT, 11)
            for decoded, count in enumerate(counts):
                share = count / max(1, sum(counts))
                cell = QRectF(NAME_WIDTH + decoded * width, top, width - 1.5, height - 1.5)
                pen.box(cell, "well", 3)
                pen.box(cell, color("solid", share), 3)
                if roomy and count:
                    ink = QColor("white") if share > 0.65 else "text"
                    pen.write(cell, str(count), ink)
