"""Each electrode's state, on a head seen from above."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPen

from occipita.app.desktop.theme import Tone, color
from occipita.app.desktop.widgets.canvas import LEFT, Canvas, Pen
from occipita.core.channels import normalise

# The 10-10 system's rows, in tenths of the way from the nose to the back of the head.
ROWS = {"fp": 1, "af": 2, "f": 3, "fc": 4, "ft": 4, "c": 5, "t": 5}
ROWS |= {"cp": 6, "tp": 6, "p": 7, "po": 8, "o": 9, "i": 10}
RINGS = {1: 1.09, 9: 1.09, 10: 1.36}  # rows that lie on a ring; pushed out, to make room
MARKS = {"warn": "!", "bad": "×"}  # so that colour is never the only sign
LEGEND: tuple[tuple[Tone, str], ...] = (("good", "Good"), ("warn", "Fair"), ("bad", "Fix it"))
LEGEND_HEIGHT = 26
SPARE_PITCH = 34


class Electrode(NamedTuple):
    """One disc on the map. It is grey unless the paradigm uses it."""

    label: str
    tone: Tone
    used: bool = True


def place_of(label: str) -> tuple[float, float] | None:
    """A 10-10 label's (rightwards, forwards) position, with T7 and T8 at 1; or None."""
    match = re.fullmatch(r"([a-z]+?)(z|[1-9]|10)", normalise(label))
    if not match or match[1] not in ROWS:
        return None
    line, digit = ROWS[match[1]], 0 if match[2] == "z" else int(match[2])
    side = -1 if digit % 2 else 1
    outwards = math.ceil(digit / 2) / 4
    if line in RINGS:
        outwards = min(digit, 1)
    angle = math.radians(18 * min(line, 9))
    ring = RINGS.get(line, 1.0)
    middle = math.copysign(ring, 5 - line) if line in RINGS else (5 - line) / 4
    return (
        side * outwards * ring * math.sin(angle),
        middle + outwards**2 * (ring * math.cos(angle) - middle),
    )


class HeadMap(Canvas):
    """Electrodes with no known place stand in rows under the head."""

    def __init__(self) -> None:
        super().__init__("Electrodes on the head", 240, 240)
        self.electrodes: Sequence[Electrode] = ()

    def show_electrodes(self, electrodes: Sequence[Electrode]) -> None:
        """Replace the electrodes, and repaint only if they differ."""
        if electrodes != self.electrodes:
            self.electrodes = electrodes
            self.update()

    def draw(self, pen: Pen, area: QRectF) -> None:
        """Paint the head with its nose up, the electrodes, and the legend."""
        spare = [each for each in self.electrodes if each.used and not place_of(each.label)]
        across = int(area.width() // SPARE_PITCH)
        height = area.height() - LEGEND_HEIGHT - math.ceil(len(spare) / across) * SPARE_PITCH
        unit = min(area.width(), height) / 2.85
        centre = QPointF(area.center().x(), height / 2 + unit * 0.04)
        self._draw_head(pen, centre, unit * 1.28)
        for electrode in sorted(self.electrodes, key=lambda each: each.used):
            if place := place_of(electrode.label):
                point = centre + QPointF(place[0], -place[1]) * unit
                self._draw_electrode(pen, electrode, point, unit * 0.128)
        for index, electrode in enumerate(spare):
            point = QPointF(index % across + 0.5, index // across + 0.5) * SPARE_PITCH
            self._draw_electrode(pen, electrode, point + QPointF(0, height), 15)
        for index, (tone, word) in enumerate(LEGEND):
            left = area.center().x() - 104 + index * 76
            self._draw_mark(pen, tone, QPointF(left, area.bottom() - 9))
            pen.write(QRectF(left + 12, area.bottom() - 18, 56, 18), word, "muted", LEFT)

    def _draw_head(self, pen: Pen, centre: QPointF, radius: float) -> None:
        pen.setPen(QPen(color("edge"), 1.5))
        pen.setBrush(color("window"))
        for side in (-1, 1):
            pen.drawEllipse(centre + QPointF(side * radius, 0), radius * 0.08, radius * 0.2)
            base = centre + QPointF(side * 0.13, -0.98) * radius
            pen.drawLine(QLineF(base, centre + QPointF(0, -1.13) * radius))
        pen.drawEllipse(centre, radius, radius)

    def _draw_electrode(self, pen: Pen, electrode: Electrode, at: QPointF, radius: float) -> None:
        disc = QRectF(at.x() - radius, at.y() - radius, 2 * radius, 2 * radius)
        name = disc.adjusted(-4, 0, 4, 0)
        size = round(min(radius * 0.62, 13))
        if electrode.used:
            pen.box(disc, electrode.tone, radius)
            pen.write(name, electrode.label, "card", size=size, bold=True)
        else:
            pen.box(disc.adjusted(2, 2, -2, -2), "line", radius)
            pen.write(name, electrode.label, "muted", size=size - 1)
        if electrode.used and electrode.tone in MARKS:
            self._draw_mark(pen, electrode.tone, at + QPointF(0.8, -0.8) * radius)

    def _draw_mark(self, pen: Pen, tone: Tone, at: QPointF) -> None:
        mark = QRectF(at.x() - 7, at.y() - 7, 14, 14)
        pen.box(mark.adjusted(-1, -1, 1, 1), "card", 8)
        pen.box(mark, tone, 7)
        pen.write(mark, MARKS.get(tone, ""), "card", size=11, bold=True)
