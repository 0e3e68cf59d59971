"""Commands as they come, for your own Python program.

from occipita.api import listen

for command in listen():
    print(command.label)
"""

import math
import queue
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from time import monotonic, sleep

from occipita.app.outputs.local import Subscription
from occipita.app.outputs.message import LONGEST_QUEUED_S, Message
from occipita.app.outputs.rendezvous import running_endpoints
from occipita.core.errors import UserError
from occipita.core.recording import Command

__all__ = ["Command", "ControlLost", "listen"]

SEARCH_S = 0.1  # between looks for a decoder


class ControlLost(ConnectionError):
    """The decoder died or hung. Halt whatever it was steering."""


def listen(wait_s: float = math.inf, silence_s: float = 1.0) -> Iterator[Command]:
    """Connect to the running decoder, waiting up to `wait_s` for one, and iterate its commands.

    Only a decoder that this account runs on this machine is found.

    The iterator ends when control ends, and raises ControlLost after `silence_s` with no
    heartbeat. Either way, a held target is released first. Presses and repeats that your loop
    was too slow to take in time are dropped.
    """
    deadline_s = monotonic() + wait_s
    while (subscription := _connect()) is None:
        if monotonic() >= deadline_s:
            raise UserError(
                "No decoder was found. Start `occipita live`, or control in the app, on this "
                "machine, from this account, and with the same OCCIPITA_HOME if that is set."
            )
        sleep(SEARCH_S)
    return _commands(_Inbox(subscription, silence_s))


def _connect() -> Subscription | None:
    try:
        endpoints = running_endpoints()
    except OSError as error:
        raise UserError(f"No decoder can be looked for: {error}.") from error
    found = [each for each in map(Subscription.open, endpoints) if each]
    if len(found) > 1:
        for each in found:
            each.close()
        raise UserError("Several decoders are running. Stop all but the one to listen to.")
    return found[0] if found else None


class _Inbox:
    """Reads on while the caller is busy, since the decoder cuts off a listener that does not."""

    def __init__(self, subscription: Subscription, silence_s: float) -> None:
        self._queue: queue.SimpleQueue[tuple[Message | None, float]] = queue.SimpleQueue()
        self._closed = False
        threading.Thread(target=self._read, args=(subscription, silence_s), daemon=True).start()

    def take(self) -> tuple[Message | None, float]:
        """The next message and when it was sent. None: the heartbeat has stopped."""
        while True:
            with suppress(queue.Empty):  # on Windows, an endless wait ignores Ctrl+C
                return self._queue.get(timeout=0.2)

    def close(self) -> None:
        self._closed = True

    def _read(self, subscription: Subscription, silence_s: float) -> None:
        heard_s = math.inf  # there is no heartbeat until control begins
        try:
            with closing(subscription), suppress(OSError):
                while not self._closed:
                    left_s = heard_s + silence_s - monotonic()
                    received = subscription.receive(left_s)
                    for stamped in received:
                        heard_s = monotonic()
                        self._queue.put(stamped)
                    if left_s <= 0 and not received:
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
            if message.acts and monotonic() - sent_at <= LONGEST_QUEUED_S:
                command = Command(
                    message.time_s,
                    str(message.label),
                    message.confidence or 0.0,
                    "repeat" if held else "press",
                )
                held = command if message.held else None
                yield command
