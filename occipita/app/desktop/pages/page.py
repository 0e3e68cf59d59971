"""What all screens have in common."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.parts import Button, Choice, Item, Label, column, row
from occipita.app.desktop.state import AppState
from occipita.app.desktop.tasks import BackgroundTask
from occipita.app.desktop.widgets.plots import TracesPlot


class AppPage(QWidget):
    """A title, a line of guidance, the screen's actions at the top right, and its body."""

    title = ""
    needs_engine = True
    go = Signal(str)  # to the page with this title

    def __init__(self, state: AppState, banner: Banner) -> None:
        super().__init__()
        self.state, self.banner = state, banner
        self.hint = Label(role="muted", wrap=True)
        self._actions: tuple[Button, ...] = ()
        state.ticked.connect(self._refresh_if_shown)
        state.changed.connect(self._update_if_shown)

    def arrange(self, actions: tuple[Button, ...], *body: Item) -> None:
        """Lay the page out. The keyboard focus starts on the last usable one of `actions`."""
        self._actions = actions
        heading = column(Label(self.title, "title"), self.hint, gap=0)
        header = row((heading, 1), *actions, gap=8)
        for action in actions:  # so that guidance that wraps moves no button
            header.setAlignment(action, Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(header, *body))

    def new_task(self) -> BackgroundTask:
        """A background task whose errors are shown in the banner."""
        task = BackgroundTask(self)
        task.failed.connect(self.banner.fail)
        return task

    def show_start_hint(self, text: str) -> None:
        """Say what starting here does or, if nothing can start, why not."""
        state = self.state
        if state.activity:
            text = f"Stop the {state.activity} first."
        elif state.snapshot.phase != "ready":
            text = state.snapshot.status
        self.hint.setText(text)

    def take_focus(self) -> None:
        """Focus the last action that is visible and enabled, or else the page."""
        usable = [each for each in self._actions if each.isVisible() and each.isEnabled()]
        (usable[-1] if usable else self).setFocus()

    def reload(self) -> None:
        """Called on being shown, and when the participant, the activity or the set-up changes."""

    def refresh(self) -> None:
        """Called for each snapshot, while shown."""

    def showEvent(self, event: QShowEvent) -> None:
        """Catch up, since a hidden page is not updated."""
        self.reload()
        self.refresh()

    def draw_traces(self, traces: TracesPlot) -> None:
        """Plot the engine's latest EEG, or nothing if no samples are arriving."""
        engine, view = self.state.engine, self.state.snapshot
        if not (engine and view.health.streaming) or view.phase == "connecting":
            traces.show_nothing()  # old traces would pass for live ones
        elif latest := engine.traces(traces.span_s):
            traces.show_eeg(latest.eeg, latest.rate_hz, latest.channels)

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()

    def _update_if_shown(self) -> None:
        if self.isVisible():
            self.reload()
            self.refresh()


class ProfileChoice(Choice):
    """The participant's profiles. Choosing one saves it in the set-up."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.activated.connect(lambda: state.adjust(profile=self.value))
        state.changed.connect(self._reload)

    def _reload(self) -> None:
        state, participant = self._state, self._state.participant
        profiles = participant.profiles() if participant else []
        none = "None (slower)" if participant else "As on the command line"
        self.offer(
            [
                *((f"{each.day_and_time} · {each.kind}", each.folder.name) for each in profiles),
                (none, None),
            ]
        )
        self.choose(state.profile.name if state.profile else None)
        self.setEnabled(participant is not None and state.activity is None)
