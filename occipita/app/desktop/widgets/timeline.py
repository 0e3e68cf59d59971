"""Cues against commands, with a playhead that the mouse and the keys move."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPen, QPixmap

from occipita.app.desktop.theme import color
from occipita.app.desktop.widgets.canvas import LEFT, Canvas, Pen
from occipita.core.recording import Command, Cue
from occipita.evaluation.wording import clock

NAME_WIDTH = 64
AXIS_HEIGHT = 18
TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200)
KEY_STEPS_S: dict[int, float] = {
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_PageUp: -10,
    Qt.Key.Key_PageDown: 10,
    Qt.Key.Key_Home: -1e9,
    Qt.Key.Key_End: 1e9,
}


class Timeline(Canvas):
    """A lane for each class. A cue is a band, a command a dot, and a wrong one a cross."""

    sought = Signal(float)
    toggled = Signal()

    def __init__(self) -> None:
        super().__init__("Timeline of cues and commands", 300, 120)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.show_run({}, 1.0, (), (), set())

    def show_run(
        self,
        names: Mapping[str, str],
        duration_s: float,
        cues: Sequence[Cue],
        commands: Sequence[Command],
        wrong: set[Command],
    ) -> None:
        """`names` gives each class's label and its name on screen."""
        self._names, self._duration_s = names, duration_s
        self._cues, self._commands, self._wrong = cues, commands, wrong
        self._lanes: QPixmap | None = None  # drawn once, since an hour holds thousands of marks
        self.show_time(0.0)

    def show_time(self, time_s: float) -> None:
        """Move the playhead, without emitting `sought`."""
        self._time_s = time_s
        self.update()

    def draw(self, pen: Pen, area: QRectF) -> None:
        """Paint the playhead over a cached picture of the lanes."""
        if not self._names:
            return
        ratio = self.devicePixelRatioF()
        if self._lanes is None or self._lanes.size() != self.size() * ratio:
            self._lanes = QPixmap(self.size() * ratio)
            self._lanes.setDevicePixelRatio(ratio)
            self._lanes.fill(color("card"))
            with Pen(self._lanes) as lanes:
                self._draw_lanes(lanes, area)
        pen.drawPixmap(0, 0, self._lanes)
        x = self._x(self._time_s)
        pen.setPen(QPen(color("accent"), 3) if self.hasFocus() else QPen(color("text"), 1.5))
        pen.drawLine(QLineF(x, 0, x, area.height() - AXIS_HEIGHT))

    def _draw_lanes(self, pen: Pen, area: QRectF) -> None:
        height = (area.height() - AXIS_HEIGHT) / len(self._names)
        top = {label: index * height for index, label in enumerate(self._names)}

        def band(label: str, start_s: float, stop_s: float) -> QRectF:
            left = self._x(start_s)
            return QRectF(left, top[label] + 1, max(self._x(stop_s) - left, 1), height - 2)

        for label, name in self._names.items():
            pen.box(band(label, 0, self._duration_s), color("well", 0.7), 3)
            if height >= 11:
                pen.write(QRectF(0, top[label], NAME_WIDTH - 6, height), name, "muted", LEFT, 11)
        for cue in self._cues:
            pen.box(band(cue.label, cue.start_s, cue.stop_s), color("accent", 0.28), 3)
        for command in self._commands:
            at = QPointF(self._x(command.time_s), top[command.label] + height / 2)
            if command in self._wrong:
                pen.setPen(QPen(color("bad"), 2.2))
                pen.drawLine(at + QPointF(-4, -4), at + QPointF(4, 4))
                pen.drawLine(at + QPointF(-4, 4), at + QPointF(4, -4))
            else:
                pen.box(QRectF(at.x() - 4, at.y() - 4, 8, 8), "accent", 4)
        tick_s = next((tick for tick in TICKS_S if self._duration_s / tick <= 10), TICKS_S[-1])
        for time_s in range(0, int(self._duration_s * 0.98) + 1, tick_s):
            under = QRectF(self._x(time_s) - 30, area.height() - AXIS_HEIGHT + 2, 60, AXIS_HEIGHT)
            pen.write(under, clock(time_s), "muted", size=11)

    def _x(self, time_s: float) -> float:
        return NAME_WIDTH + time_s / self._duration_s * (self.width() - NAME_WIDTH - 6)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Emit `sought` with the time under the pointer, in seconds."""
        share = (event.position().x() - NAME_WIDTH) / (self._x(self._duration_s) - NAME_WIDTH)
        self.sought.emit(share * self._duration_s)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Seek while the pointer is dragged."""
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Seek by `KEY_STEPS_S`, or play and pause on Space."""
        if event.key() in KEY_STEPS_S:
            self.sought.emit(self._time_s + KEY_STEPS_S[event.key()])
        elif event.key() == Qt.Key.Key_Space:
            self.toggled.emit()
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        """Drop the cached lanes, since the theme may have changed."""
        self._lanes = None
        super().changeEvent(event)
