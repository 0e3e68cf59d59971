"""The steps of a session, who is connected, and the button that stops the flicker."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QFrame

from occipita.app.desktop.pages.page import AppPage
from occipita.app.desktop.parts import Button, Choice, Label, column
from occipita.app.desktop.state import AppState
from occipita.app.desktop.theme import apply_theme, preferences

THEMES = (("System colours", "system"), ("Light", "light"), ("Dark", "dark"))


class Sidebar(QFrame):
    """A button for each page, above the connection's state and the choice of theme."""

    def __init__(self, state: AppState, pages: Sequence[AppPage]) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.setFixedWidth(190)
        self._state, self._pages = state, pages
        self.steps = {page.title: self._step(number, page) for number, page in enumerate(pages, 1)}
        self.who, self.connection = Label(role="heading", wrap=True), Label(role="small", wrap=True)
        self.stop_button = Button("Stop flicker (Esc)", state.stop_flicker, "danger")
        self.theme = Choice(THEMES)
        self.theme.setAccessibleName("Colours")

        brand = column(Label("Occipita", "brand"), Label("SSVEP interface", "small"), gap=0)
        brand.setContentsMargins(12, 2, 0, 8)
        status = column(self.who, self.connection, gap=2)
        status.setContentsMargins(4, 0, 0, 4)
        steps = column(*self.steps.values(), gap=2)
        layout = column(brand, steps, None, status, self.stop_button, self.theme, gap=8)
        layout.setContentsMargins(10, 14, 10, 14)
        self.setLayout(layout)

        self.theme.choose(preferences().value("theme"))
        self.theme.currentIndexChanged.connect(self._save_theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        state.ticked.connect(self.refresh)
        state.changed.connect(self.refresh)
        self.refresh()

    def mark(self, title: str) -> None:
        """Highlight the button of the page `title`."""
        for name, step in self.steps.items():
            step.setChecked(name == title)

    def refresh(self) -> None:
        """Enable the pages that can be used, and show the connection's state."""
        state, view = self._state, self._state.snapshot
        for page in self._pages:
            self.steps[page.title].setEnabled(state.engine is not None or not page.needs_engine)
        self.stop_button.setVisible(state.activity is not None)
        self.stop_button.setEnabled(not view.paused and view.phase != "training")
        self.who.setText(state.participant.name if state.participant and state.engine else "")
        if state.engine is None:
            self.connection.say("○ Not connected", "muted")
        elif view.amplifier is None:
            self.connection.say("○ Connecting…", "warn")
        elif not view.health.streaming:
            self.connection.say("✗ No signal", "bad")
        else:
            amplifier = view.amplifier
            doing = "Recording" if view.health.recording else "Connected"
            details = f"{len(amplifier.eeg_channels)} channels, {amplifier.rate_hz:g} Hz"
            self.connection.say(f"● {doing}\n{details}", "good")

    def _step(self, number: int, page: AppPage) -> Button:
        step = Button(f"{number}   {page.title}", lambda: page.go.emit(page.title), "step")
        step.setCheckable(True)
        step.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        step.setShortcut(QKeySequence(f"Ctrl+{number}"))
        step.setToolTip(step.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        return step

    def _apply_theme(self) -> None:
        apply_theme(self.window())

    def _save_theme(self) -> None:
        preferences().setValue("theme", self.theme.value)
        self._apply_theme()
