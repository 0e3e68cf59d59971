"""The UI as the engine sees it: requests come in; snapshots and events go out."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any

import numpy as np

from occipita.app.engine.messages import (
    CLOSE,
    HUNG_S,
    PING,
    Adjust,
    Answer,
    Calibrate,
    Captions,
    EngineEvent,
    Finished,
    Impedance,
    Live,
    Look,
    NeedsBoard,
    Notice,
    Question,
    Request,
    Samples,
    Settings,
    Snapshot,
    Unplug,
)
from occipita.app.outputs.alarm import sound_alarm
from occipita.core.arrays import Floats
from occipita.system.pipe import PipeEnd

SNAPSHOT_S = 1 / 30
POLL_S = 0.02  # the longest that the engine waits for anything before it polls the UI again

Job = Calibrate | Live | Impedance


class Stopped(Exception):
    """The UI has asked for the current job to end, or has gone."""


class UiConnection:
    """The engine's end of the pipe. It queues the UI's requests, and holds the snapshot, `view`."""

    def __init__(self, pipe: Connection, settings: Settings) -> None:
        self.view = Snapshot(paradigm=settings.paradigm)
        self.jobs: deque[Job] = deque()  # run one after another
        self.adjustments: deque[Adjust | NeedsBoard] = deque()
        self.to_simulator: Callable[[Look | Unplug], None] = lambda request: None
        self.captions = Captions({})
        self.paused = False
        self.on_pause: Callable[[], None] | None = None  # called at once, from another thread
        self.closing = False
        self.disconnected = False
        self._accepted = set(settings.accepted)
        self._inbox: deque[Request] = deque()
        self._samples: list[Floats] = []
        self._heard_s, self._published_s = monotonic(), -math.inf
        self._pipe = PipeEnd(pipe, self._receive)

    @property
    def hung(self) -> bool:
        """Whether the UI has sent nothing, not even a ping, for `HUNG_S`."""
        return monotonic() - self._heard_s > HUNG_S

    @property
    def has_jobs(self) -> bool:
        """Whether a calibration or a live session is waiting to run."""
        return any(isinstance(job, Calibrate | Live) for job in (*self.jobs, *self._inbox.copy()))

    def poll(self) -> list[Request]:
        """Publish a snapshot if one is due, and take the requests that have come.

        Returns those that mean something only at this moment: answers and orders.
        """
        if monotonic() - self._published_s >= SNAPSHOT_S:
            self.publish()
        if self.closing:
            raise Stopped
        requests: list[Request] = []
        while self._inbox:
            match request := self._inbox.popleft():
                case "stop" if self.view.phase in ("connecting", "ready"):
                    self.drop_jobs(Finished("cancelled", "Cancelled."))
                case "stop":
                    raise Stopped
                case Calibrate() | Live() | Impedance():
                    self.jobs.append(request)
                case Captions():
                    self.captions = request
                case NeedsBoard() if self.view.phase in ("connecting", "ready") and not self.jobs:
                    pass  # its control has ended, and the next was not meant
                case Adjust() | NeedsBoard():
                    self.adjustments.append(request)
                case Look() | Unplug():
                    self.to_simulator(request)
                case _:
                    requests.append(request)
        return requests

    def wait(self) -> list[Request]:
        """Sleep for `POLL_S` and then `poll`, for a loop that has no samples to wait on."""
        time.sleep(POLL_S)
        return self.poll()

    def ask(self, question: Question) -> str | None:
        """Wait for the answer. None declines."""
        if question.kind in self._accepted and question.options == ("yes",):
            return "yes"
        self.show(question=question)
        try:
            answers: list[Answer] = []
            while not answers:
                answers = [request for request in self.wait() if isinstance(request, Answer)]
        finally:
            self.show(question=None)
            self.publish()
        choice = answers[0].choice if answers[0].choice in question.options else None
        if choice and question.kind == "flicker":
            self._accepted.add(question.kind)
        return choice

    def drop_jobs(self, outcome: Finished) -> None:
        """Empty the queue, answering each calibration and live session with `outcome`."""
        while self.jobs:
            if not isinstance(self.jobs.popleft(), Impedance):
                self.emit(outcome)

    def show(self, **changes: Any) -> None:
        """Change fields of the snapshot."""
        self.view = replace(self.view, **changes)

    def show_health(self, **changes: Any) -> None:
        """Change fields of the snapshot's `health`."""
        self.show(health=replace(self.view.health, **changes))

    def show_samples(self, samples: Floats) -> None:
        """Keep raw samples (n, columns) to send with the next snapshot."""
        if len(samples):
            self._samples.append(samples)

    def publish(self) -> None:
        """Send the snapshot and the kept samples now, unless the UI has fallen behind."""
        self._published_s = monotonic()
        self._pipe.offer(replace(self.view, paused=self.paused or self.view.paused))
        if self._samples:
            self._pipe.offer(Samples(np.concatenate(self._samples)))
            self._samples.clear()

    def emit(self, event: EngineEvent) -> None:
        """Send an event, which is never dropped. A notice is logged, and an alarm is sounded."""
        if isinstance(event, Notice):
            logging.getLogger(__name__).info(event.text)
            if event.level == "alarm":
                sound_alarm()
        self._pipe.send(event)

    def disconnect(self) -> None:
        """End as if the UI had died: with a release, an alarm and a whole file."""
        self._receive(None)

    def finish(self) -> None:
        """Send nothing more, and give the queued events a few seconds to leave."""
        self._pipe.finish(timeout_s=5.0)

    def _receive(self, message: Any) -> None:
        self._heard_s = monotonic()
        if message is None or message == CLOSE:
            self.disconnected |= message is None and not self.closing
            self.closing = True
        elif message != PING:
            idle = self.view.phase in ("connecting", "ready")
            if message in ("pause", "resume") or (idle and isinstance(message, Calibrate | Live)):
                self.paused = message == "pause"
            self._inbox.append(message)
        if (self.paused or self.closing) and (on_pause := self.on_pause):
            on_pause()
