"""Commands as they come, for your own Python program.

from occipita.api import listen

for command in listen():
    print(command.label)
"""

import json
import math
import queue
import threading
from collections.abc import Iterator
from contextlib import closing, suppress

import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeout

from occipita.app.outputs.message import STALE_S, Message
from occipita.app.outputs.sinks import MESSAGES_STREAM
from occipita.decoder.steps import Command
from occipita.errors import UserError
from occipita.lsl import configure

__all__ = ["Command", "ControlLost", "listen"]


class ControlLost(ConnectionError):
    """The decoder died, hung or went out of reach. Halt whatever it was steering."""


def listen(wait_s: float = math.inf, silence_s: float = 1.0) -> Iterator[Command]:
    """Connect to the running decoder, waiting up to `wait_s` for one, and iterate its commands.

    The iterator ends when control ends, and raises ControlLost after `silence_s` with no
    heartbeat. Either way, a held target is released first. Presses and repeats that your loop
    was too slow to take in time are dropped.
    """
    configure()
    deadline_s = pylsl.local_clock() + wait_s
    while (inlet := _connect()) is None:
        if pylsl.local_clock() > deadline_s:
            raise UserError("No decoder was found. Start `occipita live`, with its LSL output on.")
    return _commands(_Inbox(inlet, silence_s))


def _connect() -> pylsl.StreamInlet | None:
    if not pylsl.resolve_byprop("name", MESSAGES_STREAM, timeout=0.6):
        return None
    found = pylsl.resolve_byprop("name", MESSAGES_STREAM, minimum=2, timeout=0.5)
    inlets = [inlet for inlet in map(_open, found) if inlet]
    if len(inlets) > 1:
        raise UserError("Several decoders are running. Stop all but the one to listen to.")
    return inlets[0] if inlets else None


def _open(info: pylsl.StreamInfo) -> pylsl.StreamInlet | None:
    """None if its session has just ended."""
    inlet = pylsl.StreamInlet(info, recover=False, processing_flags=pylsl.proc_clocksync)
    with suppress(LostError, LslTimeout):
        inlet.open_stream(timeout=10)
        inlet.time_correction(timeout=10)
        return inlet
    return None


class _Inbox:
    """Reads on while the caller is busy, since LSL discards what is unread when a stream closes."""

    def __init__(self, inlet: pylsl.StreamInlet, silence_s: float) -> None:
        self._queue: queue.SimpleQueue[tuple[Message | None, float]] = queue.SimpleQueue()
        self._closed = False
        threading.Thread(target=self._read, args=(inlet, silence_s), daemon=True).start()

    def take(self) -> tuple[Message | None, float]:
        """The next message and when it was sent. None: the heartbeat has stopped."""
        while True:
            with suppress(queue.Empty):  # on Windows, an endless wait is deaf to Ctrl+C
                return self._queue.get(timeout=0.2)

    def close(self) -> None:
        self._closed = True

    def _read(self, inlet: pylsl.StreamInlet, silence_s: float) -> None:
        begun = False  # there is no heartbeat until control begins
        try:
            while not self._closed:
                sample, sent_at = inlet.pull_sample(timeout=silence_s)
                if sample:
                    begun = True
                    self._queue.put((Message(**json.loads(sample[0])), sent_at))
                elif begun:
                    return
        except LostError:
            return
        finally:
            self._queue.put((None, 0.0))


def _commands(inbox: _Inbox) -> Iterator[Command]:
    held: Command | None = None  # as the caller knows it
    with closing(inbox):
        while True:
            message, sent_at = inbox.take()
            if held and (message is None or message.held != held.label):
                yield Command(
                    message.time_s if message else held.time_s, held.label, 0.0, "release"
                )
                held = None
            if message is None:
                raise ControlLost("The decoder's heartbeat has stopped.")
            if message.kind == "end":
                return
            if message.acts and pylsl.local_clock() - sent_at <= STALE_S:
                command = Command(
                    message.time_s,
                    str(message.label),
                    message.confidence or 0.0,
                    "repeat" if held else "press",
                )
                held = command if message.held else None
                yield command
