"""One live session: the reading thread, the clock and the recorder, behind one object."""

import logging
import math
import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pylsl import local_clock

from occipita.acquisition import session
from occipita.acquisition.amplifier import Amplifier, Chunk, StreamDescription
from occipita.acquisition.losses import Losses
from occipita.acquisition.notices import StreamNotices
from occipita.core.arrays import Bools, Floats, Ints
from occipita.core.channels import find_channels
from occipita.core.clock import MAX_GAP_S, Clock, spread
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.core.recording import Command, Control, Event
from occipita.paradigm import Paradigm
from occipita.system.lsl import configure

OLDEST_DECODED_S = 1.0  # older samples are recorded but not decoded
STALL_S = 1.5  # with no sample
OFFSET_EVERY_S = 5.0
GAP_PIECE_S = 5.0  # of a long gap, handed over at once; more would hold up the heartbeat

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    """What to give the pipeline, in this order, and what to tell the user."""

    controls: tuple[Control, ...]
    samples: Floats  # (n, columns); a lost sample is a row of NaN
    notices: tuple[str, ...]


class Acquisition:
    """Serves one pipeline, and journals all that it hands over, so that replay equals live.

    Reading and recording go on however slowly `pull` is called. Without `path`, nothing is saved.
    """

    def __init__(
        self,
        amplifier: Amplifier,
        paradigm: Paradigm,
        path: Path | None = None,
        settings: Mapping[str, Any] | None = None,
        skips: bool = True,  # to the present; pointless where nothing is being decoded
    ) -> None:
        configure()
        self.stream, self.path = amplifier.stream, path
        columns = _electrodes(self.stream, paradigm)
        self.losses = Losses(self.stream.rate_hz, self.stream.channels, columns)
        self._amplifier, self._skips = amplifier, skips
        self._recorder = path and session.start_recorder(
            path, self.stream, paradigm, settings or {}, local_clock()
        )
        self._clock = Clock(self.stream.rate_hz)
        self._held = np.empty((0, len(self.stream.channels)), self.stream.dtype)
        self._ready: deque[Floats] = deque()
        self._nothing = spread(self._held, np.empty(0, int))
        piece = (round(GAP_PIECE_S * self.stream.rate_hz), len(self.stream.channels))
        self._blank = np.broadcast_to(np.array(np.nan, self._nothing.dtype), piece)
        self._stalled = False  # until what came after a silence has been placed and handed over
        self._placed = self._handed = 0
        self._arrival = threading.Condition()  # guards the clock, and what is held or ready
        self._heard: float | None = None
        self._offset: tuple[float, float] = (-math.inf, math.nan)  # when it was last saved, and it
        self._restarted = False
        self._crash: str | None = None
        self._last_frame_s = -math.inf
        self._notices = StreamNotices(self.stream, self.losses)
        self._closing = threading.Event()
        amplifier.discard()
        self._thread = threading.Thread(target=self._read, name="acquisition", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def time_s(self) -> float:
        """How much `pull` has handed over."""
        return self._handed / self.stream.rate_hz

    @property
    def lost_s(self) -> float:
        """How much of that was lost, on some or all of the paradigm's electrodes."""
        return self.losses.lost_s

    @property
    def gaps(self) -> int:
        """How many separate stretches of EEG have been lost."""
        return self.losses.gaps

    @property
    def wrong_rate(self) -> str | None:
        """Set while the amplifier's measured rate is not the one that this session began at."""
        if (rate_hz := self._amplifier.stream.rate_hz) == self.stream.rate_hz:
            return None
        return (
            f"{self.stream.name} sends {rate_hz:g} Hz, but this session began at "
            f"{self.stream.rate_hz:g} Hz, so every frequency would be misread. Stop and start "
            "again, and the measured rate will be used."
        )

    @property
    def age_s(self) -> float:
        """How long ago the newest sample that was handed over was measured."""
        return self.time_of(local_clock()) - self.time_s if self._handed else math.inf

    @property
    def state(self) -> Literal["waiting", "streaming", "stalled"]:
        """Waiting until the first sample, and stalled after `STALL_S` without one."""
        if self._heard is None:
            return "waiting"
        return "stalled" if self._stalled or local_clock() - self._heard > STALL_S else "streaming"

    @property
    def fault(self) -> str | None:
        """What needs the user, if anything does."""
        unsaved = self._recorder.error if self._recorder else None
        return self._crash or unsaved or self._amplifier.trouble

    def time_of(self, stamp: float) -> float:
        """An LSL time of this machine on the time base. NaN until the first sample."""
        with self._arrival:
            return float(self._clock.time_of(stamp))

    def pull(self, timeout_s: float = 0.05) -> Batch:
        """What is ready, as soon as anything is. A long gap comes a piece at a time."""
        with self._arrival:
            self._arrival.wait_for(lambda: self._ready, timeout_s)
            ready = [self._nothing]
            while self._ready and ready[-1] is not self._blank:
                ready.append(self._ready.popleft())
            still = len(ready) == 1 and self.state == "stalled"
            self._stalled = still or ready[-1] is self._blank
            restarted = self._restarted and len(ready) > 1
            self._restarted &= not restarted
        samples = np.concatenate(ready)
        valid: Bools = np.asarray(~np.isnan(samples).all(axis=1))
        controls = [self.control("reconnect")] if restarted else []
        skipped_s = 0.0
        if self._skips and valid.any():
            oldest_s = (self._handed + int(valid.argmax())) / self.stream.rate_hz
            if self.time_of(local_clock()) - oldest_s > OLDEST_DECODED_S:
                skipped_s = len(samples) / self.stream.rate_hz
                controls.append(self.control("skip", skipped_s))
        self._handed += len(samples)
        self.losses.add(samples)
        notices = self._notices.update(self.state == "stalled", self.fault, restarted, skipped_s)
        return Batch(tuple(controls), samples, notices)

    def show(self, frames: Frames) -> Frames:
        """Record frames that have LSL stamps, and give them back on the time base."""
        with self._arrival:
            time_s = self._clock.time_of(frames.time_s)
        time_s[time_s > self.time_s + MAX_GAP_S] = np.nan  # beyond what the clock will count
        latest_s = np.fmax.accumulate(np.concatenate([[self._last_frame_s], time_s]))
        fed = time_s > latest_s[:-1]
        self._last_frame_s = latest_s[-1]
        if self._recorder:
            rows = np.column_stack([frames.luminance, time_s, np.where(fed, self.time_s, np.nan)])
            self._recorder.add_numbers(session.FRAMES, frames.time_s, rows)
        return Frames(time_s[fed], frames.luminance[fed].astype(np.float64))

    def control(self, kind: Any, value: float = 0.0) -> Control:
        """Journal a control that the pipeline is about to be given."""
        control = Control(self.time_s, kind, value)
        self.journal("control", asdict(control))
        return control

    def sent(self, command: Command) -> None:
        """Journal a command of the decoder's."""
        self.journal("command", asdict(command))

    def mark(self, text: str, stamp: float) -> None:
        """Record a raw marker. It never becomes a cue."""
        if self._recorder:
            self._recorder.add_text(session.MARKERS, stamp, text)

    def event(self, text: str, start_stamp: float, stop_stamp: float) -> Event:
        """Journal a span given in LSL time: a cue only once its trial is whole and good."""
        start_s, stop_s = self.time_of(start_stamp), self.time_of(stop_stamp)
        return self.add(Event(start_s, stop_s - start_s, text))

    def add(self, event: Event) -> Event:
        """Journal an event that is already on the time base."""
        if math.isfinite(event.onset_s + event.duration_s):
            self.journal("event", asdict(event))
        return event

    def retract(self, event: Event) -> None:
        """Journal that an event is withdrawn, so that readers leave it out."""
        self.journal("retract", asdict(event))

    def note(self, **settings: Any) -> None:
        """Journal settings that were not known at the start, such as `refresh_hz`."""
        self.journal("settings", settings)

    def sync(self) -> None:
        """Wait until all that has been recorded is on the disk."""
        if self._recorder:
            self._recorder.sync()

    def close(self) -> None:
        """Finish the file. The amplifier stays open."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._thread.join()
        self.control("disarm")  # live never decoded what was recorded after the last pull
        with self._arrival:
            self._release(self._clock.flush())
        if self._recorder:
            self._recorder.close()

    def _read(self) -> None:
        try:
            while not self._closing.is_set():
                if chunk := self._amplifier.pull(0.1):
                    self._receive(chunk)
        except Exception as error:
            log.exception("Reading %s failed", self.stream.name)
            self._crash = f"Reading {self.stream.name} failed ({error}). Start a new session."

    def _receive(self, chunk: Chunk) -> None:
        self._heard = now = local_clock()
        self._record(chunk, now)
        lost = np.zeros(len(chunk.stamps), np.int64) if chunk.lost is None else chunk.lost.copy()
        with self._arrival:
            if chunk.restarted and self._clock.started:
                self._release(self._clock.flush())
                lost[0] = max(lost[0], 1)  # never a join, whatever the stamps say
                self._restarted = True
            self._held = np.concatenate([self._held, chunk.samples])
            self._release(self._clock.feed(chunk.stamps + chunk.offset_s, lost))

    def _record(self, chunk: Chunk, now: float) -> None:
        if not self._recorder:
            return
        self._recorder.add_numbers(session.EEG, chunk.stamps, chunk.samples)
        if chunk.offset_s != self._offset[1] or now - self._offset[0] > OFFSET_EVERY_S:
            self._recorder.add_offset(session.EEG, now - chunk.offset_s, chunk.offset_s)
            if chunk.offset_s != self._offset[1]:
                index = self._placed + len(self._held)
                self.journal("offset", {"index": index, "offset_s": chunk.offset_s})
            self._offset = (now, chunk.offset_s)

    def _release(self, lost: Ints) -> None:
        if not len(lost):
            return
        start = 0
        for at in np.flatnonzero(lost):
            self.journal("gap", {"index": self._placed + at, "lost": lost[at]})
            blanks, rest = divmod(int(lost[at]), len(self._blank))
            if blanks:
                before = spread(self._held[start:at], lost[start:at])
                self._ready += [before, self._blank[:rest], *[self._blank] * blanks]
                start, lost[at] = int(at), 0
        self._ready.append(spread(self._held[start : len(lost)], lost[start:]))
        self._held = self._held[len(lost) :]
        self._placed += len(lost)
        self._arrival.notify()

    def journal(self, kind: str, fields: Mapping[str, Any]) -> None:
        """Add an entry to the journal, if the session is being saved."""
        if self._recorder:
            self._recorder.add_text(session.JOURNAL, local_clock(), session.entry(kind, fields))


def _electrodes(stream: StreamDescription, paradigm: Paradigm) -> list[int]:
    """The columns whose losses count: the paradigm's or, if some are not there, all the EEG."""
    try:
        return find_channels(stream.channels, paradigm.channels)
    except UserError:
        return [column for column, eeg in enumerate(stream.is_eeg) if eeg]
