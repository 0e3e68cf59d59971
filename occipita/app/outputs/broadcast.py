"""Send commands to every output, each on its own thread, so that none can stall decoding."""

import logging
import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from time import perf_counter

from occipita.app.outputs.local import LocalSink
from occipita.app.outputs.message import HEARTBEAT_S, LONGEST_QUEUED_S, Message, State
from occipita.app.outputs.sinks import Sink
from occipita.core.recording import Command

LOCAL = "listen()"  # the output that is always on
MAX_QUEUED = 256  # messages for one output; the oldest go first


class SinkThread:
    """One sink and its thread. What has waited too long is dropped, unless it stops something."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._queue: queue.Queue[tuple[float, Message | None]] = queue.Queue(maxsize=MAX_QUEUED)
        self._error: str | None = None
        self._busy_since: float | None = None
        self.thread = threading.Thread(target=self._run, name="output", daemon=True)
        self.thread.start()

    @property
    def fault(self) -> str | None:
        """Why the sink is blocked or its last send failed, or None."""
        busy_since = self._busy_since
        if busy_since is not None and perf_counter() - busy_since > LONGEST_QUEUED_S:
            return "it is not being read, so its commands are dropped"
        return self._error

    def put(self, message: Message | None) -> None:
        """Queue a message, or None to close the sink."""
        if message and message.kind == "heartbeat" and not self._queue.empty():
            return
        if self._queue.full():
            with suppress(queue.Empty):
                self._queue.get_nowait()
        self._queue.put_nowait((perf_counter(), message))

    def _run(self) -> None:
        while True:
            queued, message = self._queue.get()
            if message is None:
                return self._sink.close()
            if perf_counter() - queued > LONGEST_QUEUED_S and message.kind not in (
                "release",
                "end",
            ):
                continue
            self._busy_since = perf_counter()
            try:
                self._sink.send(message)
                self._error = None
            except Exception as error:
                if self._error is None:
                    logging.getLogger(__name__).exception("An output failed")
                self._error = str(error)
            self._busy_since = None


class Broadcast:
    """Owns the state of a hold, so that every hold ends with exactly one release.

    The private channel to `listen` is always open, whatever else is in use.
    """

    def __init__(self) -> None:
        self._threads: dict[str, SinkThread] = {}
        self._last = Message("heartbeat", state="suspended")
        self._heartbeat_s = 0.0
        self._unopened: dict[str, str] = {}
        try:
            self._threads[LOCAL] = SinkThread(LocalSink())
        except OSError as error:  # the person can still use the board and the other outputs
            self._unopened[LOCAL] = str(error)

    @property
    def held(self) -> str | None:
        """The label of the target that is held with hold-to-repeat, or None."""
        return self._last.held

    @property
    def faults(self) -> tuple[str, ...]:
        """A sentence for each output that is failing or could not be opened."""
        faults = self._unopened | {name: output.fault for name, output in self._threads.items()}
        return tuple(
            f"The {name} output is failing: {fault}." for name, fault in faults.items() if fault
        )

    def use(self, sinks: Mapping[str, Callable[[], Sink]]) -> None:
        """Open the sinks that are new by name, and end those that are left out."""
        for name in self._threads.keys() - sinks.keys() - {LOCAL}:
            self._end(self._threads.pop(name))
        for name, open_sink in sinks.items():
            if name not in self._threads:
                self._threads[name] = SinkThread(open_sink())

    def send(self, command: Command, hold: bool) -> None:
        """Queue a command for every output. With `hold`, a press or a repeat holds its target."""
        held = command.label if hold and command.kind != "release" else None
        state = "active" if command.kind != "release" else self._last.state
        self._put(
            Message(command.kind, command.label, command.confidence, command.time_s, state, held)
        )

    def heartbeat(self, time_s: float, state: State) -> None:
        """Call from the decoding loop itself, so that the heartbeat stops if that hangs."""
        if state != self._last.state or perf_counter() - self._heartbeat_s >= HEARTBEAT_S:
            self._heartbeat_s = perf_counter()
            self._put(Message("heartbeat", time_s=time_s, state=state, held=self.held))

    def close(self) -> None:
        """Release any hold, send `end`, and wait up to a second for the outputs to close."""
        outputs = list(self._threads.values())
        self._threads.clear()
        for output in outputs:
            self._end(output)
        deadline = perf_counter() + 1
        for output in outputs:
            output.thread.join(max(deadline - perf_counter(), 0))

    def _put(self, message: Message) -> None:
        self._last = message
        for output in self._threads.values():
            output.put(message)

    def _end(self, output: SinkThread) -> None:
        end = Message("end", time_s=self._last.time_s, state="suspended")
        if self.held is not None:
            output.put(replace(end, kind="release", label=self.held, confidence=0.0))
        output.put(end)
        output.put(None)
