"""Light and dark colours. Good, warn and bad come from the Okabe-Ito colour-blind set."""

from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template
from typing import Literal

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from occipita.system.folders import data_folder

Tone = Literal["text", "muted", "accent", "good", "warn", "bad"]

STYLE_FOLDER = Path(__file__).parent / "style"


@dataclass(frozen=True)
class Colors:
    """One theme's colours, as #rrggbb. The style sheet refers to them by these names."""

    window: str
    card: str
    well: str  # a hollow in a card, such as a bar's track
    line: str
    edge: str  # of something that can be clicked
    text: str
    muted: str
    faint: str
    accent: str
    accent_soft: str
    solid: str  # the accent under white text
    good: str
    warn: str
    warn_soft: str
    bad: str
    bad_soft: str


LIGHT = Colors(
    window="#f3f5f8",
    card="#ffffff",
    well="#edf0f4",
    line="#dde2e9",
    edge="#b4bdc9",
    text="#19212b",
    muted="#586474",
    faint="#9aa4b1",
    accent="#0b68b3",
    accent_soft="#e2effa",
    solid="#0b68b3",
    good="#007a63",
    warn="#8f6400",
    warn_soft="#fdf4da",
    bad="#bd3a0a",
    bad_soft="#fde9e1",
)
DARK = Colors(
    window="#11151b",
    card="#1a2029",
    well="#242c37",
    line="#2d3643",
    edge="#485465",
    text="#e7ecf2",
    muted="#9ba8b8",
    faint="#5f6c7d",
    accent="#62b6f0",
    accent_soft="#1b3449",
    solid="#1672bd",
    good="#35c6a5",
    warn="#f0ce4e",
    warn_soft="#383116",
    bad="#ff8559",
    bad_soft="#40231a",
)


def colors() -> Colors:
    """The colours in force."""
    return DARK if QGuiApplication.palette().window().color() == QColor(DARK.window) else LIGHT


def color(name: str, alpha: float = 1.0) -> QColor:
    """One of the colours in force, by its name."""
    value = QColor(getattr(colors(), name))
    value.setAlphaF(alpha)
    return value


def apply_theme(window: QWidget) -> None:
    """Use the preferred colours. Qt restyles one window far faster than the application."""
    theme = preferences().value("theme", "system")
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    system_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    chosen = DARK if theme == "dark" or (theme == "system" and system_dark) else LIGHT
    if not window.styleSheet():
        font = app.font()
        font.setPixelSize(13)
        app.setFont(font)
        app.setStyle("Fusion")
    elif chosen == colors():
        return
    app.setPalette(_palette(chosen))
    template = Template((STYLE_FOLDER / "theme.qss").read_text(encoding="utf-8"))
    window.setStyleSheet(template.substitute(asdict(chosen), folder=STYLE_FOLDER.as_posix()))


def preferences() -> QSettings:
    """The app's own settings, in app.ini in the data folder."""
    return QSettings(str(data_folder() / "app.ini"), QSettings.Format.IniFormat)


def _palette(chosen: Colors) -> QPalette:
    palette = QPalette(QColor(chosen.card), QColor(chosen.window))
    role = QPalette.ColorRole
    for text in (role.WindowText, role.Text, role.ButtonText, role.ToolTipText):
        palette.setColor(text, QColor(chosen.text))
        palette.setColor(QPalette.ColorGroup.Disabled, text, QColor(chosen.faint))
    palette.setColor(role.Base, QColor(chosen.card))
    palette.setColor(role.Highlight, QColor(chosen.solid))
    palette.setColor(role.HighlightedText, QColor("white"))
    palette.setColor(role.PlaceholderText, QColor(chosen.muted))
    return palette
