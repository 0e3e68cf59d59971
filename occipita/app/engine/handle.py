"""The engine as a UI sees it. Nothing here waits for the engine, unless asked to."""

import atexit
import queue
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing.connection import Connection
from time import monotonic
from typing import TYPE_CHECKING, Self

import numpy as np

from occipita.app.engine.messages import (
    CLOSE,
    HUNG_S,
    PING,
    Closed,
    EngineEvent,
    Notice,
    Request,
    Samples,
    Settings,
    Snapshot,
)
from occipita.app.outputs.alarm import sound_alarm
from occipita.core.arrays import Floats
from occipita.core.channels import find_channels
from occipita.system.child import Child
from occipita.system.log import log_file

if TYPE_CHECKING:
    from occipita.acquisition.quality import Quality

KEPT_S = 12.0  # of raw EEG, for the traces
PING_EVERY_S = 0.25
CLOSE_TIMEOUT_S = 60.0  # for a long session's report


@dataclass(frozen=True)
class Traces:
    """Recent EEG, band-pass filtered for plotting, in the amplifier's unit."""

    eeg: Floats  # (n, channels): 2 to 40 Hz; NaN where lost
    channels: tuple[str, ...]
    rate_hz: float


class Engine:
    """Starts the engine's process, which ends with `close` or with this one."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._snapshot = Snapshot(paradigm=settings.paradigm)
        self._events: queue.SimpleQueue[EngineEvent] = queue.SimpleQueue()
        self._chunks: deque[Floats] = deque()
        self._kept = 0
        self._closed: Closed | None = None
        self._ended = threading.Event()
        self._heard_s = self._pinged_s = monotonic()
        self._hung = False
        self._child = Child(engine, settings, on_message=self._receive, independent=True)
        self.pid = self._child.pid
        atexit.register(self.close)

    def send(self, request: Request) -> None:
        """Queue a request, and return at once. Its results come from `events` and `snapshot`."""
        self._child.send(request)

    def snapshot(self) -> Snapshot:
        """The latest state. Asking is also the UI's heartbeat, without which flicker stops."""
        now_s = monotonic()
        if now_s - self._pinged_s > PING_EVERY_S:
            self._pinged_s = now_s
            self._child.offer(PING)
            if self._snapshot.decoding and now_s - self._heard_s > HUNG_S and not self._hung:
                self._hung = True
                sound_alarm()
                self._events.put(Notice("The decoder is not answering. Start it again.", "alarm"))
        return self._snapshot

    def events(self, timeout_s: float = 0.0) -> list[EngineEvent]:
        """What has happened since the last call, waiting up to `timeout_s` for something."""
        events: list[EngineEvent] = []
        with suppress(queue.Empty):
            events.append(self._events.get(timeout=timeout_s))
            while True:
                events.append(self._events.get_nowait())
        return events

    def raw(self, seconds: float = 4.0) -> Floats | None:
        """The latest samples (n, every column), as the amplifier sent them."""
        amplifier, chunks = self._snapshot.amplifier, self._chunks.copy()
        if amplifier is None or not chunks:
            return None
        return np.concatenate(chunks)[-round(seconds * amplifier.rate_hz) :]

    def traces(self, seconds: float = 5.0, all_channels: bool = False) -> Traces | None:
        """The latest EEG, band-pass filtered for plotting. None before the first sample."""
        from scipy.signal import sosfilt

        view, raw = self._snapshot, self.raw(seconds + 1)
        if raw is None or view.amplifier is None or view.paradigm is None:
            return None
        names = view.amplifier.eeg_channels if all_channels else view.paradigm.channels
        rate_hz = view.amplifier.rate_hz
        eeg = raw[:, find_channels(view.amplifier.channels, names)]
        lost = ~np.isfinite(eeg)
        # Filtering the differences keeps offsets, and their jumps across gaps, from ringing.
        slope = np.nan_to_num(np.diff(eeg, axis=0, prepend=eeg[:1]), posinf=0, neginf=0)
        shown = sosfilt(_display_filter(rate_hz), np.cumsum(slope, axis=0), axis=0)
        shown[lost] = np.nan
        return Traces(shown[-round(seconds * rate_hz) :], names, rate_hz)

    def quality(self) -> list[Quality] | None:
        """Each electrode's state over the last few seconds."""
        from occipita.acquisition.quality import assess

        amplifier, ohms, raw = self._snapshot.amplifier, self._snapshot.impedance_ohm, self.raw()
        if raw is None or amplifier is None or len(raw) < 2 * amplifier.rate_hz:
            return None
        names = amplifier.eeg_channels
        columns = [amplifier.channels.index(name) for name in names]
        measured = {n: ohms[c] for n, c in zip(names, columns, strict=True)} if ohms else None
        units = [amplifier.units[column] for column in columns] if amplifier.units else []
        return assess(raw[:, columns], amplifier.rate_hz, names, measured, units)

    def close(self, wait: bool = True) -> None:
        """Stop the current job, save it, and end every process. A Closed event follows."""
        self._child.send(CLOSE)
        if wait:
            if not self._ended.wait(CLOSE_TIMEOUT_S):
                self._child.kill()
                self._ended.wait(CLOSE_TIMEOUT_S)
            atexit.unregister(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _receive(self, message: Snapshot | Samples | EngineEvent | None) -> None:
        self._heard_s, self._hung = monotonic(), False
        match message:
            case Snapshot():
                self._snapshot = message
            case Samples(eeg):
                self._keep(eeg)
            case Closed():
                self._closed = message  # passed on once the process has gone
            case None:
                self._end()
            case _:
                self._events.put(message)

    def _keep(self, eeg: Floats) -> None:
        if amplifier := self._snapshot.amplifier:
            self._chunks.append(eeg)
            self._kept += len(eeg)
            while self._kept - len(self._chunks[0]) > KEPT_S * amplifier.rate_hz:
                self._kept -= len(self._chunks.popleft())

    def _end(self) -> None:
        closed = self._closed or Closed(
            f"The decoder ended unexpectedly. What it recorded is safe. See {log_file()}."
        )
        if self._closed is None and self._snapshot.phase == "control":
            sound_alarm()
        self._child.join()
        self._snapshot = replace(
            self._snapshot,
            phase="closed",
            status=closed.error or "Closed.",
            question=None,
            decoding=None,
        )
        self._events.put(closed)
        self._ended.set()


@cache
def _display_filter(rate_hz: float) -> Floats:
    from scipy.signal import butter, cheby2

    stop_hz = min(48.0, 0.45 * rate_hz)  # below both mains frequencies
    high = butter(2, 2.0, "highpass", fs=rate_hz, output="sos")
    return np.vstack([high, cheby2(8, 40, stop_hz, fs=rate_hz, output="sos")])


def engine(pipe: Connection, settings: Settings) -> None:
    """The engine process's entry point, which keeps its heavy imports out of the UI."""
    from occipita.app.engine.serve import serve

    serve(pipe, settings)
