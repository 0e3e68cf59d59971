"""Draw text with Qt, which shapes any script and finds a font for each character."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFont, QFontMetrics, QGuiApplication, QImage, QPainter

from occipita.stimulus.picture import Text

FAMILIES = ["Segoe UI", "Helvetica Neue", "Noto Sans", "DejaVu Sans"]
SMALLEST_PX = 8
LONGEST = 1000  # characters; more could not be read, and would cost frames
FLAGS = int(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap)


def rasterise(text: Text) -> NDArray[np.uint8]:
    """The ink's coverage (rows, columns), no larger than the text's box."""
    words = text.text[:LONGEST]
    box = QRect(0, 0, max(1, text.width), max(1, text.height))
    font_px = max(SMALLEST_PX, text.font_px)
    while True:
        font, metrics = _font(font_px, text.bold)
        bounds = metrics.boundingRect(box, FLAGS, words)
        excess = max(bounds.width() / box.width(), (bounds.height() / box.height()) ** 0.5)
        if excess <= 1 or font_px == SMALLEST_PX:
            break
        font_px = max(SMALLEST_PX, int(font_px / max(excess, 1.08)))
    width, height = min(bounds.width() + 4, box.width()), min(bounds.height(), box.height())
    image = QImage(width, max(1, height), QImage.Format.Format_Alpha8)
    image.fill(0)
    painter = QPainter(image)
    painter.setFont(font)
    painter.drawText(box.translated((width - box.width()) // 2, 0), FLAGS, words)
    painter.end()
    rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    return rows[:, :width].copy()


@cache
def _font(font_px: int, bold: bool) -> tuple[QFont, QFontMetrics]:
    _application()
    font = QFont(FAMILIES)
    font.setBold(bold)
    font.setPixelSize(font_px)
    return font, QFontMetrics(font)


@cache
def _application() -> object:
    """Qt's fonts without its windows or its event loop, which would compete with PsychoPy's."""
    return QGuiApplication.instance() or QGuiApplication(
        ["occipita", "-platform", "minimal:enable_fonts"]
    )
