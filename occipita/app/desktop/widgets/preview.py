"""A still picture of the participant's screen. It never flickers."""

from collections.abc import Mapping

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QResizeEvent

from occipita.app.desktop.theme import DARK
from occipita.app.desktop.widgets.canvas import Canvas, Pen
from occipita.paradigm import IDLE, Paradigm
from occipita.paradigm.layout import layout

SCREEN, SQUARE, IDLE_SQUARE, INK = map(QColor, ("#07090c", "#c9ced6", "#5a616b", "#e7ecf2"))
UNDER = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop


class Preview(Canvas):
    """The squares where the presenter would place them, with their captions."""

    clicked = Signal(str)  # a square's label

    def __init__(self) -> None:
        super().__init__("The participant's screen", 256, 144)
        self._paradigm = Paradigm()
        self._places = layout(self._paradigm)
        self._marked: str | None = None
        self._captions: Mapping[str, str] = {}
        self._evidence: Mapping[str, float] = {}

    def show_paradigm(
        self,
        paradigm: Paradigm,
        marked: str | None = None,
        captions: Mapping[str, str] | None = None,
        evidence: Mapping[str, float] | None = None,
    ) -> None:
        """`marked` is the cued label. `captions` and `evidence` (0 to 1) are by label."""
        captions, evidence = captions or {}, evidence or {}
        shown = self._paradigm, self._marked, self._captions, self._evidence
        if (paradigm, marked, captions, evidence) != shown:
            if paradigm != self._paradigm:
                self._paradigm, self._places = (
                    paradigm,
                    layout(paradigm, self.width() / self.height()),
                )
            self._marked, self._captions, self._evidence = marked, captions, evidence
            self.update()

    def squares(self) -> dict[str, QRectF]:
        """Each square's rectangle in this widget's pixels, by label."""
        screen = QRectF(self.rect())
        squares = {}
        for place in self._places:
            square = QRectF(0, 0, place.size * screen.height(), place.size * screen.height())
            offset = QPointF(place.x * screen.width(), -place.y * screen.height()) / 2
            square.moveCenter(screen.center() + offset)
            squares[place.label] = square
        return squares

    def draw(self, pen: Pen, area: QRectF) -> None:
        """Paint each square, filled from below by its evidence."""
        pen.box(area, SCREEN, 8)
        waveforms = dict(zip(self._paradigm.labels, self._paradigm.waveforms, strict=True))
        for place, square in zip(self._places, self.squares().values(), strict=True):
            if place.label == self._marked:
                pen.box(square.adjusted(-5, -5, 5, 5), QColor(DARK.accent), 6)
                pen.box(square.adjusted(-2, -2, 2, 2), SCREEN, 3)
            pen.box(square, IDLE_SQUARE if place.label == IDLE else SQUARE, 2)
            if share := self._evidence.get(place.label):
                filled = square.adjusted(0, square.height() * (1 - min(share, 1)), 0, 0)
                pen.box(filled, QColor(DARK.accent), 2)
            caption = self._captions.get(place.label, place.caption)
            inside = str(waveforms.get(place.label, IDLE))
            if square.width() > 40 and inside != caption:
                pen.write(square, inside, SCREEN if place.label in waveforms else INK, size=11)
            width = place.caption_width * area.height()
            size = round(min(max(square.width() / 4.5, 9), 15))
            under = QRectF(square.center().x() - width / 2, square.bottom() + 7, width, 2 * size)
            pen.write(under, caption, INK, UNDER, size)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Emit `clicked` if the pointer is on a square."""
        for label, square in self.squares().items():
            if square.contains(event.position()):
                self.clicked.emit(label)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Lay the squares out for the new aspect ratio."""
        self._places = layout(self._paradigm, self.width() / self.height())
