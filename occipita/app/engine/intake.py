"""What comes in while the engine runs: samples and frames, recorded, with their health."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from occipita.acquisition.live import Acquisition, Batch
from occipita.app.engine.connect import Rig
from occipita.app.engine.front import TURN_S
from occipita.app.engine.messages import Health, Notice
from occipita.app.engine.stage import Stage
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.core.recording import Event
from occipita.paradigm import FLICKER, Paradigm
from occipita.stimulus.scene import Scene

STALLED = "The amplifier has stopped sending. Check its power and its link; it will reconnect."


@dataclass(frozen=True)
class Span:
    """A marked stretch of what was shown, between two LSL time stamps."""

    text: str
    start_s: float
    stop_s: float


class Intake:
    """One recording, whose time starts at 0. With no `path`, nothing is saved."""

    def __init__(
        self,
        rig: Rig,
        stage: Stage,
        paradigm: Paradigm,
        path: Path | None = None,
        decodes: bool = False,
        **settings: Any,
    ) -> None:
        self.session = Acquisition(rig.amplifier, paradigm, path, settings, skips=decodes)
        if stage.refresh_hz:
            self.session.note(refresh_hz=stage.refresh_hz)
        self.ended: list[Span] = []  # for the caller to clear
        self._front, self._amplifier, self._stage = rig.front, rig.amplifier, stage
        self._paradigm, self._decodes, self._told = paradigm, decodes, rig.told
        self._show_rate()
        self._opened_s: dict[str, float] = {}
        self._front.show(health=Health(refresh_hz=stage.refresh_hz, recording=path))

    @property
    def fault(self) -> str | None:
        """What keeps trials and commands from being trusted, until it passes."""
        if self.session.state == "waiting":
            return "Waiting for the amplifier's first samples."
        if self.session.state == "stalled":
            return self._amplifier.trouble or STALLED
        return self.session.wrong_rate or self._stage.fault

    def frames(self) -> Frames | None:
        """Record what the screen has shown, and return it on the time base."""
        frames, markers = self._stage.pull()
        for marker in markers:
            self.session.mark(marker.wire, marker.lsl_s)
            if marker.opens:
                self._opened_s[marker.text] = marker.lsl_s
            elif (start_s := self._opened_s.pop(marker.text, None)) is not None:
                self.ended.append(Span(marker.text, start_s, marker.lsl_s))
                if self._decodes and marker.text == FLICKER:  # a trial's is kept only if it is good
                    self.session.event(FLICKER, start_s, marker.lsl_s)
        return self.session.show(frames) if frames else None

    def samples(self) -> Batch:
        """Wait for samples. Returns as soon as there is one."""
        if self.session.wrong_rate and not (self.session.path or self._decodes):
            self.session.close()  # it was only being watched, so nothing rests on the old rate
            self.session = Acquisition(self._amplifier, self._paradigm, skips=False)
            self._show_rate()
        return self.session.pull(TURN_S)

    def account(self, batch: Batch) -> None:
        """Tell the front about a batch, once nothing urgent is left to do with it."""
        front, session, health = self._front, self.session, self._front.view.health
        if session.fault and not self._amplifier.trouble:  # which may pass
            raise UserError(session.fault)
        for text in batch.notices:
            if text not in self._told:
                front.tell(Notice(text))
            if text == session.stream.rate_note:
                self._told.add(text)
        front.show_samples(batch.samples)
        skipped_s = sum(control.value for control in batch.controls if control.kind == "skip")
        front.show_health(
            streaming=session.state == "streaming",
            gaps=session.gaps,
            lost_s=session.lost_s,
            skipped_s=health.skipped_s + skipped_s,
            dropped_frames=self._stage.dropped,
        )

    def _show_rate(self) -> None:
        if shown := self._front.view.amplifier:
            self._front.show(amplifier=replace(shown, rate_hz=self.session.stream.rate_hz))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stage.show(Scene(squares=False))  # saving may take a while
        self._front.show_health(recording=None)
        if self._decodes and FLICKER in self._opened_s:
            start_s = self.session.time_of(self._opened_s[FLICKER])
            self.session.add(Event(start_s, self.session.time_s - start_s, FLICKER))
        self.session.close()
