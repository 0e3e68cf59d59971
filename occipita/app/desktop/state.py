"""What the screens share: the participant, the engine, and its latest snapshot."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import (
    Adjust,
    Calibrate,
    Closed,
    CuedTest,
    Finished,
    Live,
    Request,
    Simulated,
    Snapshot,
)
from occipita.app.participants import ParticipantFolder, Setup
from occipita.paradigm import IDLE, Paradigm

FRAME_MS = 30

Activity = Literal["calibration", "control", "test"]


class AppState(QObject):
    """Polls the engine every `FRAME_MS`, and passes on what it reports as Qt signals.

    With no participant, the engine is the command line's, and the screens start nothing.
    """

    ticked = Signal()  # there is a new snapshot
    connected = Signal()  # to a new engine
    began = Signal(str)  # an Activity
    reported = Signal(object)  # an EngineEvent; `activity` is still set when it is Finished
    changed = Signal()  # the participant, the engine, the activity or the set-up

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.engine: Engine | None = None
        self.participant: ParticipantFolder | None = None
        self.setup = Setup()
        self.snapshot = Snapshot(phase="closed")
        self.activity: Activity | None = None
        self.trains_network = True  # in the current calibration
        self._after_close: Callable[[], object] | None = None
        self._timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    @property
    def paradigm(self) -> Paradigm:
        """The engine's paradigm, or the default one while there is no engine."""
        return self.snapshot.paradigm or Paradigm()

    @property
    def profile(self) -> Path | None:
        """The folder of the set-up's profile, or None if it has none or it was deleted."""
        return self.participant.profile(self.setup.profile) if self.participant else None

    @property
    def simulated(self) -> bool:
        """Whether the engine's EEG comes from the built-in simulator."""
        return self.engine is not None and isinstance(self.engine.settings.amplifier, Simulated)

    @property
    def can_start(self) -> bool:
        """Whether a participant is connected, and the engine is ready and has no work."""
        free = self.snapshot.phase == "ready" and not (self.activity or self._after_close)
        return free and self.participant is not None

    def open(self, participant: ParticipantFolder, setup: Setup) -> None:
        """Save the set-up and start an engine for it, once any earlier engine has closed."""
        settings = setup.settings()
        participant.save_setup(setup)

        def start() -> None:
            self.participant, self.setup = participant, setup
            self.watch(Engine(settings))

        self.close(then=start)

    def watch(self, engine: Engine) -> None:
        """Start polling `engine`, and emit `connected`."""
        self.engine, self.snapshot = engine, engine.snapshot()
        self._timer.start()
        self.connected.emit()
        self.changed.emit()

    def close(self, then: Callable[[], object]) -> None:
        """Save the current session and end the engine in a thread. `then` is called after."""
        if self.engine is None:
            then()
        else:
            self._after_close = then
            threading.Thread(target=self.engine.close, name="closing").start()

    def send(self, request: Request) -> None:
        """Pass a request to the engine, if there is one, and note any activity that it starts."""
        if self.engine is None:
            return
        self.engine.send(request)
        if isinstance(request, Calibrate):
            self.trains_network = request.decoder != "evidence"
            self._begin("calibration")
        elif isinstance(request, Live):
            shown = {"budget_per_min", "repeat_s", "outputs"} if not request.test else ()
            self.setup = self.setup.model_copy(update={key: getattr(request, key) for key in shown})
            self._begin("test" if request.test else "control")

    def stop_flicker(self) -> None:
        """Pause the running trials or control. It does nothing in training or at a question."""
        if self.activity and self.snapshot.phase != "training" and not self.snapshot.question:
            self.send("pause")

    def calibrate(self, refresh: bool = False, unfinished: Path | None = None) -> None:
        """Make a new profile. Earlier ones are always kept."""
        assert self.participant
        folder = unfinished or self.participant.new_session("refresh" if refresh else "calibration")
        profile = self.participant.new_profile(self.setup.paradigm)
        self.send(Calibrate(folder, profile, refresh=self.profile if refresh else None))

    def go_live(self, test: CuedTest | None = None) -> None:
        """Start control, or a cued test, with the set-up's settings and a new session folder."""
        assert self.participant
        setup = self.setup
        self.send(
            Live(
                self.participant.new_session("test" if test else "control"),
                self.profile,
                budget_per_min=setup.budget_per_min,
                repeat_s=0.0 if test else setup.repeat_s,
                outputs=setup.outputs,
                test=test,
                participant=self.participant.name,
                paradigm_name=setup.paradigm,
            )
        )

    def adjust(self, **changes: Any) -> None:
        """Change fields of the set-up, save it, and apply them to running control."""
        self.setup = self.setup.model_copy(update=changes)
        if self.activity == "control" and "profile" not in changes:
            self.send(Adjust(**changes))
        if self.participant:
            self.participant.save_setup(self.setup)
        self.changed.emit()

    def _begin(self, activity: Activity) -> None:
        self.activity = activity
        self.began.emit(activity)
        self.changed.emit()

    def _tick(self) -> None:
        assert self.engine
        self.snapshot = self.engine.snapshot()
        for event in self.engine.events():
            if isinstance(event, Finished) and event.verdict and event.profile:
                self.adjust(profile=event.profile.name)
            self.reported.emit(event)
            if isinstance(event, Finished):
                self.activity = None
                self.changed.emit()
            elif isinstance(event, Closed):
                self._closed()
        self.ticked.emit()

    def _closed(self) -> None:
        self._timer.stop()
        self.engine, self.activity, self.snapshot = None, None, Snapshot(phase="closed")
        then, self._after_close = self._after_close, None
        if then:
            then()
        self.changed.emit()


def name_of(paradigm: Paradigm, label: str) -> str:
    """What the operator should call a class: its caption, if that is a word."""
    caption = next((each.caption for each in paradigm.targets if each.label == label), None)
    if caption and any(letter.isalnum() for letter in caption):
        return caption
    return "Idle" if label == IDLE else label
