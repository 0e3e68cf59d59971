"""The few building blocks that every screen is made of. Text in them is always plain text."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from occipita.app.desktop.theme import Tone, color
from occipita.core.errors import UserError
from occipita.evaluation.wording import UNKNOWN

GAP = 12
STEPPING_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)

# A widget or a layout, alone or with its share of the spare room; None is empty room.
Item = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


def _fill[Box: QBoxLayout](box: Box, items: Iterable[Item], gap: int) -> Box:
    box.setContentsMargins(0, 0, 0, 0)
    box.setSpacing(gap)
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QWidget):
            box.addWidget(part, stretch)
        else:
            box.addLayout(part, stretch)
    return box


def row(*items: Item, gap: int = GAP) -> QHBoxLayout:
    """Items from left to right, `gap` pixels apart, with no margin."""
    return _fill(QHBoxLayout(), items, gap)


def column(*items: Item, gap: int = GAP) -> QVBoxLayout:
    """Items from top to bottom, `gap` pixels apart, with no margin."""
    return _fill(QVBoxLayout(), items, gap)


def panel(layout: QLayout) -> QWidget:
    """A layout as one widget, which can be hidden or stacked."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(*items: Item) -> QScrollArea:
    """A column that scrolls when it does not fit, and takes no keyboard focus."""
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(panel(column(*items, None, gap=8)))
    return area


def card(title: str, *items: Item) -> QFrame:
    """A framed column, under a heading unless `title` is empty."""
    frame = QFrame()
    frame.setObjectName("card")
    layout = column(*([Label(title, "heading")] if title else []), *items, gap=8)
    layout.setContentsMargins(16, 12, 16, 14)
    frame.setLayout(layout)
    return frame


def field(name: str, widget: QWidget, *beside: Item) -> QVBoxLayout:
    """An input under its name."""
    widget.setAccessibleName(name)
    return column(Label(name, "small"), row((widget, 1), *beside, gap=8), gap=3)


def set_tone(widget: QWidget, tone: Tone) -> None:
    """Set the property that the style sheet colours by, and restyle if it changed."""
    if widget.property("tone") != tone:
        widget.setProperty("tone", tone)
        widget.style().polish(widget)


def is_stray_input(widget: QObject, event: QEvent) -> bool:
    """Whether a wheel turn or a single key would change a number or a closed list.

    Settings take effect at once, so a number must be typed or clicked, and a list opened first.
    """
    if not isinstance(widget, QAbstractSpinBox | QComboBox):
        return False
    if event.type() == QEvent.Type.Wheel:
        return True
    if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
        return False
    if event.modifiers() & Qt.KeyboardModifier.AltModifier and isinstance(widget, QComboBox):
        return False  # Alt+Down opens it
    if isinstance(widget, QAbstractSpinBox) or widget.isEditable():
        return event.key() in STEPPING_KEYS
    jumps = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Home, Qt.Key.Key_End)
    searches = event.text().isprintable() and bool(event.text().strip())
    return event.key() in (*STEPPING_KEYS, *jumps) or searches


class Label(QLabel):
    """A plain-text label. `role` names a style in the style sheet."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.setProperty("role", role)

    def say(self, text: str, tone: Tone = "text") -> None:
        """Set the text and its colour together."""
        self.setText(text)
        set_tone(self, tone)


class Button(QPushButton):
    """Calls `action` with no arguments on a click, Space or Enter."""

    def __init__(self, text: str, action: Callable[[], object], role: str = "") -> None:
        super().__init__(text)
        self.setProperty("role", role)
        self.setAutoDefault(True)  # so that Enter presses it, as Space does
        self.clicked.connect(lambda: action())


class Choice(QComboBox):
    """A drop-down list of (text, value) that never widens its column."""

    def __init__(self, options: Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(7)
        self._values: list[Any] = []
        self.offer(options)

    def offer(self, options: Iterable[tuple[str, Any]]) -> None:
        """Replace the options, and keep the chosen one if it is among them."""
        had_options, chosen = self.count() > 0, self.value
        self.clear()
        self._values = []
        for text, value in options:
            self._values.append(value)
            self.addItem(text)
        if had_options:
            self.choose(chosen)

    def choose(self, value: Any, text: str | None = None) -> None:
        """Select `value`. One that is not on offer is added if it has a `text`."""
        if value not in self._values and text is not None:
            self._values.append(value)
            self.addItem(text)
        if value in self._values:
            self.setCurrentIndex(self._values.index(value))

    @property
    def value(self) -> Any:
        """The selected option's value, or None if there are no options."""
        return self._values[self.currentIndex()] if self.count() else None


class Segments(QWidget):
    """A few (text, value) side by side, of which one is chosen."""

    changed = Signal()

    def __init__(self, options: Iterable[tuple[str, Any]]) -> None:
        super().__init__()
        self.buttons = {value: Button(text, lambda: None, "segment") for text, value in options}
        for button in self.buttons.values():
            button.setCheckable(True)
            button.setAutoExclusive(True)
            button.toggled.connect(self._toggled)
        self.setLayout(row(*((button, 1) for button in self.buttons.values()), gap=8))
        self.choose(next(iter(self.buttons)))

    def choose(self, value: Any) -> None:
        """Press the button of `value`. This emits `changed` if it was not pressed."""
        self.buttons[value].setChecked(True)

    @property
    def value(self) -> Any:
        """The pressed button's value."""
        return next(value for value, button in self.buttons.items() if button.isChecked())

    def _toggled(self, checked: bool) -> None:
        if checked:
            self.changed.emit()


class Meter(QProgressBar):
    """A progress bar with no text."""

    def __init__(self) -> None:
        super().__init__(textVisible=False, maximum=1000, value=0)

    def fill(self, share: float) -> None:
        """Fill a share of the bar, from 0 to 1."""
        self.setValue(round(share * self.maximum()))


class Figure(QWidget):
    """A number above what it means."""

    def __init__(self, meaning: str, role: str = "figure") -> None:
        super().__init__()
        self.value = Label(UNKNOWN, role)
        self.say = self.value.say
        self.setLayout(column(self.value, Label(meaning, "small"), gap=1))


class TableView(QTreeWidget):
    """Rows of text. The column `wide` takes the spare room, and `empty` shows with no rows."""

    def __init__(self, *headings: str, wide: int = 0, empty: str = "") -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self._empty = empty
        self.setHeaderLabels(headings)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(wide, QHeaderView.ResizeMode.Stretch)
        self.header().setResizeContentsPrecision(50)

    def fill(self, rows: Iterable[Sequence[str]]) -> None:
        """Replace all the rows."""
        self.clear()
        self.addTopLevelItems([QTreeWidgetItem(list(cells)) for cells in rows])

    def prepend(self, cells: Sequence[str], limit: int = 500) -> None:
        """Add a row at the top, and keep at most `limit` rows."""
        self.insertTopLevelItem(0, QTreeWidgetItem(list(cells)))
        self.takeTopLevelItem(limit)

    @property
    def chosen(self) -> int | None:
        """The current row's index, or None."""
        index = self.currentIndex().row()
        return index if index >= 0 else None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Make Enter activate the current row on every platform."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.chosen is not None:
            self.activated.emit(self.currentIndex())  # macOS would start editing instead
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Write the placeholder text over a table with no rows."""
        super().paintEvent(event)
        if not self.topLevelItemCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(color("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect(), flags, self._empty)


def open_path(path: Path) -> None:
    """Show a report in the browser, or a folder in the file manager."""
    if not path.exists():
        raise UserError(f"{path} has been moved or deleted. Put it back, or choose another.")
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(path.resolve())):
        raise UserError(f"No program here opens {path}. Open it yourself.")
