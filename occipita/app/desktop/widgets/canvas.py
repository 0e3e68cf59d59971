"""The base of the pictures that are painted by hand."""

from typing import Self

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from occipita.app.desktop.theme import color

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter


class Pen(QPainter):
    """A painter that takes the theme's colours by name."""

    def __enter__(self) -> Self:
        self.setRenderHint(self.RenderHint.Antialiasing)
        return self

    def box(self, area: QRectF, fill: str | QColor, radius: float = 0) -> None:
        """Fill a rounded rectangle with a colour, or with a theme colour by its name."""
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(color(fill) if isinstance(fill, str) else fill)
        self.drawRoundedRect(area, radius, radius)

    def write(
        self,
        area: QRectF,
        text: str,
        tone: str | QColor = "text",
        align: Qt.AlignmentFlag = CENTRE,
        size: int = 12,
        bold: bool = False,
        wrap: bool = False,
    ) -> None:
        """Draw text, `size` pixels high. What does not fit is elided, unless it may wrap."""
        font = self.font()
        font.setPixelSize(size)
        font.setBold(bold)
        self.setFont(font)
        self.setPen(color(tone) if isinstance(tone, str) else tone)
        if wrap:
            self.drawText(area, align | Qt.TextFlag.TextWordWrap, text)
        else:
            fitted = self.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, int(area.width())
            )
            self.drawText(area, align, fitted)


class Canvas(QWidget):
    """A widget that paints itself in `draw`. `name` is what a screen reader calls it."""

    def __init__(self, name: str, min_width: int = 120, min_height: int = 90) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMinimumSize(min_width, min_height)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def draw(self, pen: Pen, area: QRectF) -> None:
        """Paint the whole widget, whose rectangle is `area`. Each subclass defines this."""
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        """Call `draw` with an antialiased pen."""
        with Pen(self) as pen:
            self.draw(pen, QRectF(self.rect()))
