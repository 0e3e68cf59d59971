"""The engine's inputs, EEG and frames: recorded, put on the time base, and checked for faults."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from occipita.acquisition.live import Acquisition, Batch
from occipita.app.engine.connect import EngineContext
from occipita.app.engine.display import StimulusDisplay
from occipita.app.engine.messages import Health, Notice
from occipita.app.engine.ui import POLL_S
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.core.recording import Event
from occipita.paradigm import FLICKER, Paradigm
from occipita.stimulus.scene import Scene

STALLED = "The amplifier has stopped sending. Check its power and its link; it will reconnect."


@dataclass(frozen=True)
class MarkedSpan:
    """A marked stretch of what was shown, between two LSL time stamps."""

    text: str
    start_s: float
    stop_s: float


class LiveInputs:
    """One recording's EEG and frames, from time 0. With no `path`, nothing is saved."""

    def __init__(
        self,
        context: EngineContext,
        display: StimulusDisplay,
        paradigm: Paradigm,
        path: Path | None = None,
        decodes: bool = False,
        **settings: Any,
    ) -> None:
        self.acquisition = Acquisition(context.amplifier, paradigm, path, settings, skips=decodes)
        if display.refresh_hz:
            self.acquisition.note(refresh_hz=display.refresh_hz)
        self.ended: list[MarkedSpan] = []  # for the caller to clear
        self._ui, self._amplifier, self._display = context.ui, context.amplifier, display
        self._paradigm, self._decodes, self._given_notices = (
            paradigm,
            decodes,
            context.given_notices,
        )
        self._show_rate()
        self._opened_s: dict[str, float] = {}
        self._ui.show(health=Health(refresh_hz=display.refresh_hz, recording=path))

    @property
    def fault(self) -> str | None:
        """What keeps trials and commands from being trusted, until it passes."""
        if self.acquisition.state == "waiting":
            return "Waiting for the amplifier's first samples."
        if self.acquisition.state == "stalled":
            return self._amplifier.trouble or STALLED
        return self.acquisition.wrong_rate or self._display.fault

    def frames(self) -> Frames | None:
        """Record what the screen has shown, and return it on the time base."""
        frames, markers = self._display.pull()
        for marker in markers:
            self.acquisition.mark(marker.wire, marker.lsl_s)
            if marker.opens:
                self._opened_s[marker.text] = marker.lsl_s
            elif (start_s := self._opened_s.pop(marker.text, None)) is not None:
                self.ended.append(MarkedSpan(marker.text, start_s, marker.lsl_s))
                if self._decodes and marker.text == FLICKER:  # a trial's is kept only if it is good
                    self.acquisition.event(FLICKER, start_s, marker.lsl_s)
        return self.acquisition.show(frames) if frames else None

    def samples(self) -> Batch:
        """Wait for samples. Returns as soon as there is one."""
        if self.acquisition.wrong_rate and not (self.acquisition.path or self._decodes):
            self.acquisition.close()  # nothing was saved or decoded at the old rate
            self.acquisition = Acquisition(self._amplifier, self._paradigm, skips=False)
            self._show_rate()
        return self.acquisition.pull(POLL_S)

    def report(self, batch: Batch) -> None:
        """Send the UI a batch's samples, notices and losses. UserError if recording has failed."""
        ui, acquisition, health = self._ui, self.acquisition, self._ui.view.health
        if acquisition.fault and not self._amplifier.trouble:  # which may pass
            raise UserError(acquisition.fault)
        for text in batch.notices:
            if text not in self._given_notices:
                ui.emit(Notice(text))
            if text == acquisition.stream.rate_note:
                self._given_notices.add(text)
        ui.show_samples(batch.samples)
        skipped_s = sum(control.value for control in batch.controls if control.kind == "skip")
        ui.show_health(
            streaming=acquisition.state == "streaming",
            gaps=acquisition.gaps,
            lost_s=acquisition.lost_s,
            skipped_s=health.skipped_s + skipped_s,
            dropped_frames=self._display.dropped,
        )

    def _show_rate(self) -> None:
        if shown := self._ui.view.amplifier:
            self._ui.show(amplifier=replace(shown, rate_hz=self.acquisition.stream.rate_hz))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._display.show(Scene(squares=False))  # saving may take a while
        self._ui.show_health(recording=None)
        if self._decodes and FLICKER in self._opened_s:
            start_s = self.acquisition.time_of(self._opened_s[FLICKER])
            self.acquisition.add(Event(start_s, self.acquisition.time_s - start_s, FLICKER))
        self.acquisition.close()
