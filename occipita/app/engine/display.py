"""The participant's screen as the engine sees it: scenes go out, frames and markers come back."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from time import monotonic

from pylsl import local_clock

from occipita.app.engine.connect import EngineContext
from occipita.app.engine.messages import Notice, Question
from occipita.app.engine.ui import Stopped
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.paradigm import Paradigm
from occipita.stimulus.presenter import TOO_SLOW, Presenter
from occipita.stimulus.scene import WARNING, Scene
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.status import Escaped, Failed
from occipita.stimulus.streams import Marker, StimulusReader, markers_between, open_reader, spans_of

OPEN_S = 90.0  # the longest wait for the presenter to start
FROZEN_S = 1.0  # with no frame


class StimulusDisplay:
    """The display with no presenter: there are no frames, and a cue starts when it is given."""

    refresh_hz: float | None = None
    dropped = 0

    def __init__(self) -> None:
        self._open: tuple[str, ...] = ()
        self._markers: list[Marker] = []

    @property
    def fault(self) -> str | None:
        """Why the participant cannot be seeing the flicker."""
        return None

    def show(self, scene: Scene) -> None:
        """Make the markers that a presenter would send for this scene, stamped now."""
        spans = spans_of(scene)
        self._markers += markers_between(self._open, spans, local_clock())
        self._open = spans

    def pull(self) -> tuple[Frames | None, list[Marker]]:
        """What has been shown since the last call."""
        markers, self._markers = self._markers, []
        return None, markers


class PresenterDisplay(StimulusDisplay):
    """The display with a presenter process, whose frames and markers are read from LSL."""

    def __init__(self, context: EngineContext, presenter: Presenter) -> None:
        self._ui, self._presenter = context.ui, presenter
        self._windowed = not context.settings.headless
        self._reader: StimulusReader | None = None
        self._scene = Scene(squares=False, title="Getting ready")
        self._escaped = self._frozen = False
        self._frame_s = monotonic()
        self._lock = threading.Lock()  # `stop_flicker` comes from the UI's thread

    @property
    def fault(self) -> str | None:
        """Why the flicker cannot be seen: a hidden window, a frozen presenter or a hung UI."""
        if not self._presenter.visible:
            return "The presenter's window is hidden or covered, or the screen is locked. Show it."
        if self._frozen:
            return "The presenter has frozen. Close other programs, or start the session again."
        if self._windowed and self._ui.hung:
            return "The app is not answering, so the flicker has stopped."
        return None

    def show(self, scene: Scene) -> None:
        """Send the scene to the presenter, without flicker while paused or closing."""
        with self._lock:
            if self._ui.paused or self._ui.closing:
                scene = replace(scene, flicker=False, hidden=self._escaped)
            self._scene = scene
            self._presenter.show(scene)

    def stop_flicker(self) -> None:
        """Show the current scene without flicker. Any thread may call it."""
        self.show(replace(self._scene, flicker=False))

    def pull(self) -> tuple[Frames | None, list[Marker]]:
        """The new frames and markers. It also sends the heartbeat that the presenter needs."""
        with self._lock:
            if self._escaped and not self._ui.paused:
                self._escaped = False
                self._presenter.allow_flicker()
            news = self._presenter.poll()
        for status in news:
            if isinstance(status, Failed):
                raise UserError(status.message)
            if isinstance(status, Escaped):
                self._escaped = self._ui.paused = True
                self._ui.emit(Notice("Escape stopped the flicker. Resume to go on.", "info"))
        self.dropped = self._presenter.dropped
        frames, markers = self._reader.pull() if self._reader else (None, [])
        if frames is None or len(frames):
            self._frame_s = monotonic()
        self._frozen = monotonic() - self._frame_s > FROZEN_S
        return frames, markers

    def open(self, context: EngineContext, stack: ExitStack) -> None:
        """Wait until the window is measured and everyone who needs its frames has them."""
        presenter, simulator, deadline_s = self._presenter, context.simulator, monotonic() + OPEN_S
        if simulator:
            simulator.follow(presenter.source_id)
        presenter.allow_flicker()
        self.stop_flicker()
        while self._reader is None or (simulator and simulator.following != presenter.source_id):
            if monotonic() > deadline_s:
                raise UserError(TOO_SLOW)
            self._ui.wait()
            self.pull()
            if presenter.display and self._reader is None:
                self.refresh_hz = presenter.display.refresh_hz
                if reader := open_reader(presenter.source_id, 0.6):
                    self._reader = reader
                    stack.callback(reader.close)


@contextmanager
def open_display(
    context: EngineContext, paradigm: Paradigm, pace_hz: float | None = None
) -> Iterator[StimulusDisplay]:
    """Give the seizure warning, and open the presenter. With no window, it runs at `pace_hz`."""
    settings, ui = context.settings, context.ui
    if not context.presents:
        yield StimulusDisplay()
        return
    if not settings.headless and not ui.ask(Question("flicker", WARNING)):
        raise Stopped
    where = PresenterSettings(settings.window, settings.screen, simulated=context.simulated)
    if settings.headless:
        where = replace(where, window="none", refresh_hz=pace_hz)
    with ExitStack() as stack:
        display = PresenterDisplay(context, stack.enter_context(Presenter(paradigm, where)))
        ui.on_pause = display.stop_flicker
        try:
            display.open(context, stack)
            ui.show_health(refresh_hz=display.refresh_hz)
            yield display
        finally:
            ui.on_pause = None
            display.stop_flicker()


def as_shown(context: EngineContext, paradigm: Paradigm) -> Paradigm:
    """With no presenter, the flicker's phase cannot be known."""
    if context.presents:
        return paradigm
    stimulus = paradigm.stimulus.model_copy(update={"phase": "unknown"})
    return paradigm.model_copy(update={"stimulus": stimulus})
