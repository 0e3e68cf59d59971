"""The part of Connect that chooses the amplifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from occipita.app.desktop.dialogs import ChannelDialog
from occipita.app.desktop.parts import Button, Choice, Label, Segments, column, field, panel, row
from occipita.app.desktop.tasks import BackgroundTask
from occipita.app.participants import Setup
from occipita.core.channels import normalise
from occipita.system.child import call_in_child

KINDS = (
    ("LSL stream\nAny amplifier", "stream"),
    ("iRecorder W32\nOver Wi-Fi", "irecorder"),
    ("Simulator\nNo hardware", "simulated"),
)
NOTES = {
    "irecorder": "Switch it on and keep it near. You are asked before it takes over the Wi-Fi.",
    "simulated": "A model of a person, who watches the screen and follows every cue. "
    "Use it to learn the app, or to try a paradigm.",
}
ANY_STREAM = ("Whichever appears", None)


class Found(NamedTuple):
    """An EEG stream that a search found, with its text in the list."""

    address: str
    text: str
    channels: tuple[str, ...]


def search(lab_network: bool) -> list[Found]:
    """The EEG streams. It takes a process, since LSL can be told only once where to look."""
    return call_in_child(_search_here, lab_network)


def _search_here(lab_network: bool) -> list[Found]:
    from occipita.system.lsl import reach_network

    if lab_network:
        reach_network()
    from occipita.acquisition.inlet import find_streams

    streams = find_streams()
    names = [stream.name for stream in streams]
    found = []
    for stream in streams:
        address = stream.name if names.count(stream.name) == 1 else stream.address
        text = f"{address} ({len(stream.eeg_channels)} channels, {stream.rate_hz:g} Hz)"
        found.append(Found(address, text, stream.channels))
    return found


class AmplifierForm(QWidget):
    """Chooses the kind of amplifier and, for LSL, the stream and its channels' names."""

    def __init__(self, task: BackgroundTask) -> None:
        super().__init__()
        self.kind, self.stream = Segments(KINDS), Choice([ANY_STREAM])
        self.lab_network = QCheckBox("Search the lab's network too")
        self.search_button = Button("Search", self.search)
        self.map_button = Button("Map channels…", self._map)
        self.note = Label(role="muted", wrap=True)
        self._task = task
        self._found: dict[str, Found] | None = None
        self._names: dict[str | None, tuple[str, ...]] = {}  # the user's, for each stream
        self._wanted: Sequence[str] = ()
        streams = field("Stream", self.stream, self.search_button)
        self._details = panel(column(streams, row(self.lab_network, None, self.map_button), gap=8))
        self.setLayout(column(self.kind, self._details, self.note))
        self.kind.changed.connect(self._show_state)
        self.kind.changed.connect(self._search_if_shown)
        self.stream.activated.connect(self._show_state)
        self.lab_network.clicked.connect(self.search)
        task.busy_changed.connect(self._show_state)

    def choices(self) -> dict[str, Any]:
        """The amplifier's fields of a `Setup`, as chosen now."""
        streamed = self.kind.value == "stream"
        return {
            "amplifier": self.kind.value,
            "stream": self.stream.value if streamed else None,
            "channels": self._names.get(self.stream.value) if streamed else None,
            "lab_network": streamed and self.lab_network.isChecked(),
        }

    def restore(self, setup: Setup) -> None:
        """Fill the form from a saved set-up, even if its stream is not running."""
        self.kind.choose(setup.amplifier)
        self.stream.choose(setup.stream, setup.stream)
        self.lab_network.setChecked(setup.lab_network)
        self._names = {setup.stream: setup.channels} if setup.channels else {}
        self._show_state()

    def want(self, electrodes: Sequence[str]) -> None:
        """Set the paradigm's electrodes, which the chosen stream is checked for."""
        self._wanted = electrodes
        self._show_state()

    def search(self) -> None:
        """Look for streams in the background, and then list them."""
        lab_network = self.lab_network.isChecked()
        self._task.start(lambda _: search(lab_network), self._list)

    def showEvent(self, event: QShowEvent) -> None:
        """Search again each time that the page is opened."""
        if not event.spontaneous():
            QTimer.singleShot(100, self, self._search_if_shown)

    def _search_if_shown(self) -> None:
        if self.isVisible() and self.kind.value == "stream" and not self._task.busy:
            self.search()

    def _list(self, found: list[Found]) -> None:
        chosen = self.stream.value
        self._found = {each.address: each for each in found}
        self.stream.offer([*((each.text, each.address) for each in found), ANY_STREAM])
        if chosen is None and len(found) == 1:
            chosen = found[0].address
        self.stream.choose(chosen, f"{chosen} (not running)")
        self._show_state()

    def _labels(self) -> tuple[str, ...]:
        """The chosen stream's, if it is running."""
        stream = (self._found or {}).get(self.stream.value)
        return self._names.get(stream.address, stream.channels) if stream else ()

    def _show_state(self) -> None:
        self._details.setVisible(self.kind.value == "stream")
        labels = self._labels()
        self.map_button.setEnabled(bool(labels))
        present = set(map(normalise, labels))
        missing = [name for name in self._wanted if normalise(name) not in present]
        if self.kind.value in NOTES:
            self.note.say(NOTES[self.kind.value], "muted")
        elif self._task.busy or self._found is None:
            self.note.say("Searching…", "muted")
        elif labels and missing:
            self.note.say(
                f"It has no {', '.join(missing)}. If its labels are wrong, map the channels.",
                "warn",
            )
        elif labels:
            self.note.say("It has all the paradigm's electrodes.", "good")
        elif self._found:
            self.note.say("Choose one of the streams that were found.", "muted")
        else:
            self.note.say(
                "No EEG stream is running. Start the amplifier's program, before or after you "
                "connect. With no hardware, choose the simulator.",
                "muted",
            )

    def _map(self) -> None:
        def keep(names: tuple[str, ...]) -> None:
            self._names[self.stream.value] = names
            self._show_state()

        ChannelDialog(self, self._labels(), self._wanted, keep)
