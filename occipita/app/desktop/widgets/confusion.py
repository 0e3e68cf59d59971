"""The confusion matrix."""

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
    def __init__(self) -> None:
        super().__init__("Confusion matrix", 240, 170)
        self._names: Sequence[str] = ()
        self._shares: Sequence[Sequence[float]] = ()

    def show_matrix(self, names: Sequence[str], shares: Sequence[Sequence[float]]) -> None:
        """`shares` is [cued][decoded], from 0 to 1."""
        self._names, self._shares = names, shares
        self.update()

    def draw(self, pen: Pen, area: QRectF) -> None:
        if not self._names:
            return
        width = (area.width() - NAME_WIDTH) / len(self._names)
        height = (area.height() - NAME_HEIGHT) / len(self._names)
        roomy = width >= 26 and height >= 15
        for cued, (name, shares) in enumerate(zip(self._names, self._shares, strict=True)):
            top = NAME_HEIGHT + cued * height
            if cued % math.ceil(LINE / height) == 0:
                beside = QRectF(0, top + (height - LINE) / 2, NAME_WIDTH - 8, LINE)
                pen.write(beside, name, "muted", RIGHT, 11)
            if roomy:
                heading = QRectF(NAME_WIDTH + cued * width, 0, width, NAME_HEIGHT - 2)
                pen.write(heading, name, "muted", size=11)
            for decoded, share in enumerate(shares):
                cell = QRectF(NAME_WIDTH + decoded * width, top, width - 1.5, height - 1.5)
                pen.box(cell, "well", 3)
                pen.box(cell, color("solid", min(share, 1)), 3)
                if roomy and share >= 0.005:
                    ink = QColor("white") if share > 0.65 else "text"
                    pen.write(cell, f"{share * 100:.0f}", ink)
