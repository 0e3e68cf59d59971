"""Play a decoded recording."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QElapsedTimer, Qt, QTimer
from PySide6.QtWidgets import QStackedWidget

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.dialogs import pick_path
from occipita.app.desktop.pages.replay_options import ReplayOptions
from occipita.app.desktop.pages.test import Scores
from occipita.app.desktop.parts import (
    Button,
    Choice,
    Label,
    Meter,
    card,
    column,
    open_path,
    panel,
    row,
)
from occipita.app.desktop.state import FRAME_MS, name_of
from occipita.app.desktop.tasks import BackgroundTask
from occipita.app.desktop.widgets.evidence import EvidenceBars
from occipita.app.desktop.widgets.plots import TracesPlot
from occipita.app.desktop.widgets.timeline import Timeline
from occipita.app.participants import REPORT_FILE, Entry
from occipita.core.arrays import Floats
from occipita.decoder.signal import RATE_HZ
from occipita.evaluation.online import judge
from occipita.evaluation.wording import clock
from occipita.system.folders import dated_folder
from occipita.system.progress import Progress

if TYPE_CHECKING:
    from occipita.app.replay import Replay

SPEEDS = (0.25, 0.5, 1, 2, 4, 16)
KEY = "Bands are cues, dots are commands, crosses are wrong ones. Arrow keys seek."


class Player(QStackedWidget):
    """Decodes a recording in the background, and plays its evidence, EEG and commands."""

    def __init__(self, loading: BackgroundTask, exporting: BackgroundTask, banner: Banner) -> None:
        super().__init__()
        self.options_button = Button("Decode with…", self._edit_options)
        self.export_button = Button("Export…", self._pick_export)
        self.play_button = Button("Play", self.toggle, "primary")
        self.play_button.setMinimumWidth(84)
        self.cancel_button = Button("Cancel", self._cancel)
        self.speed = Choice((f"{speed:g} ×", speed) for speed in SPEEDS)
        self.speed.choose(1)
        self.speed.setAccessibleName("Speed")
        self.scores, self.timeline = Scores(), Timeline()
        self.evidence, self.traces = EvidenceBars("figure"), TracesPlot()
        self.position, self.status = Label(role="heading"), Label(role="lead", wrap=True)
        self.path: Path | None = None
        self.replay: Replay | None = None
        self.time_s = 0.0
        self._loading, self._exporting, self._banner = loading, exporting, banner
        self._options: dict[str, Any] = {}
        self._profiles: Sequence[Entry] = ()
        self._participant: str | None = None
        self._eeg: Floats = np.empty((0, 0))
        self._meter, self._settings = Meter(), Label(role="small")
        self._settings.setMinimumWidth(1)
        self.status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._timer, self._watch = QTimer(self, interval=FRAME_MS), QElapsedTimer()

        waiting = column(None, self.status, self._meter, row(None, self.cancel_button, None), None)
        self.addWidget(card("", row(None, (waiting, 2), None)))
        transport = row(self.play_button, self.speed, self.position, None, self._settings)
        self._scores_card = card("", self.scores)
        self.addWidget(
            panel(
                column(
                    self._scores_card,
                    (card("", transport, (self.timeline, 1), Label(KEY, "small")), 1),
                    (row((card("", self.evidence), 1), (card("", self.traces), 1)), 1),
                )
            )
        )
        self._timer.timeout.connect(self._advance)
        self.timeline.sought.connect(self.seek)
        self.timeline.toggled.connect(self.toggle)
        loading.progressed.connect(self._show_progress)
        loading.failed.connect(lambda _: self._show_waiting("It could not be played."))
        for task in (loading, exporting):
            task.busy_changed.connect(self._offer)

    def open_file(
        self, path: Path, profiles: Sequence[Entry], decoded: Replay | None, participant: str | None
    ) -> None:
        """Show the recording at `path`, and decode it unless `decoded` is given."""
        self.close_file()
        self._participant = participant
        self.path, self._profiles, self._options = path, profiles, {}
        if decoded:
            self._options = {
                "profile": decoded.profile_folder,
                "paradigm": decoded.paradigm,
                "decoder": decoded.decoder,
            }
        self._decode(self._options, decoded)

    def close_file(self) -> None:
        """Stop decoding and playing, and free the recording's memory."""
        self._loading.cancel()
        self._pause()
        self.replay, self._eeg = None, np.empty((0, 0))

    def toggle(self) -> None:
        """Play or pause. At the end, playing starts again from the beginning."""
        if self._timer.isActive():
            self._pause()
        elif self.replay:
            self.seek(0 if self.time_s >= self.replay.recording.duration_s else self.time_s)
            self.play_button.setText("Pause")
            self._watch.start()
            self._timer.start()

    def seek(self, time_s: float) -> None:
        """Show the moment `time_s` from the first sample, clipped to the recording."""
        if (replay := self.replay) is None:
            return
        steps, paradigm, duration_s = replay.steps, replay.paradigm, replay.recording.duration_s
        self.time_s = time_s = min(max(time_s, 0.0), duration_s)
        self.position.setText(f"{clock(time_s)} / {clock(duration_s)}")
        self.timeline.show_time(time_s)
        end = round(time_s * RATE_HZ)
        shown = self._eeg[max(0, end - round(self.traces.span_s * RATE_HZ)) : end]
        self.traces.show_eeg(shown, RATE_HZ, paradigm.channels)
        if (step := int(np.searchsorted(steps.time_s, time_s, "right")) - 1) < 0:
            self.evidence.show_nothing(paradigm, "Start")
            return
        sent = (c for c in reversed(steps.commands) if c.time_s <= time_s and c.kind != "release")
        probability, progress = steps.probability[step].tolist(), steps.progress[step].tolist()
        self.evidence.show_step(
            paradigm, time_s, probability, progress, steps.valid[step], next(sent, None)
        )

    def export(self, parent: Path) -> None:
        """Write the tables and the report in a new folder inside `parent`."""
        replay, folder = self.replay, dated_folder(parent, "replay")
        assert replay
        if self._participant:  # a calibration, or an older session, does not say whose it is
            replay = replace(replay, details=replay.details | {"participant": self._participant})

        def save(_: object) -> None:
            from occipita.app.replay import save_replay

            save_replay(replay, folder)

        offer = "Open the report", lambda: open_path(folder / REPORT_FILE)
        self._exporting.start(save, lambda _: self._banner.tell(f"Saved in {folder}.", offer=offer))

    def hideEvent(self, event: object) -> None:
        """Pause when another page is shown."""
        self._pause()

    def _pause(self) -> None:
        self._timer.stop()
        self.play_button.setText("Play")

    def _advance(self) -> None:
        self.seek(self.time_s + self.speed.value * self._watch.restart() / 1000)
        if self.replay is None or self.time_s >= self.replay.recording.duration_s:
            self._pause()

    def _decode(self, options: dict[str, Any], decoded: Replay | None = None) -> None:
        """`options` are keywords of `replay_file`."""
        path, self._options = self.path, options
        assert path

        def decode(progress: Progress) -> tuple[Replay, Floats]:
            from occipita.app.replay import replay_file
            from occipita.decoder.preprocessing.preprocessor import prepare

            replay = decoded or replay_file(path, progress=progress, **options)
            return replay, prepare(replay.recording, replay.paradigm).eeg

        self.close_file()
        self._banner.dismiss_error()
        self._show_waiting("Opening…")
        self._loading.start(decode, lambda result: self._show_replay(*result))

    def _show_waiting(self, text: str) -> None:
        self.status.setText(text)
        self._meter.fill(0)
        self.setCurrentIndex(0)

    def _show_progress(self, stage: str, done: float) -> None:
        if self._loading.busy:
            self.status.setText(f"{stage}…")
            self._meter.fill(done)

    def _cancel(self) -> None:
        self._loading.cancel()
        self._show_waiting("Cancelled.")

    def _offer(self) -> None:
        self.cancel_button.setVisible(self._loading.busy)
        self._meter.setVisible(self._loading.busy)
        self.export_button.setEnabled(self.replay is not None and not self._exporting.busy)

    def _show_replay(self, replay: Replay, eeg: Floats) -> None:
        self.replay, self._eeg, paradigm = replay, eeg, replay.paradigm
        presses = [command for command in replay.steps.commands if command.kind == "press"]
        result = judge(presses, replay.cues, len(paradigm.targets))
        wrong = {c for each in result.outcomes for c in each.commands if c.label != each.cue.label}
        names = {label: name_of(paradigm, label) for label in paradigm.classes}
        self.timeline.show_run(names, replay.recording.duration_s, replay.cues, presses, wrong)
        self.scores.show_performance(result)
        self._scores_card.setVisible(bool(replay.cues))
        budget = f", budget {self._options['budget']:g}" if self._options.get("budget") else ""
        profile = "with a profile" if replay.profile else "with no profile"
        self._settings.setText(f"{replay.decoder.capitalize()} decoder, {profile}{budget}")
        self.setCurrentIndex(1)
        self.seek(0)
        self._offer()
        self.play_button.setFocus()
        if replay.notes:
            self._banner.tell(" ".join(replay.notes), "warn")

    def _edit_options(self) -> None:
        ReplayOptions(self, self._options, self._profiles, self._decode)

    def _pick_export(self) -> None:
        pick_path(self, "Export to", None, self.export)
