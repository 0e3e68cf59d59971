"""One end of a pipe between two processes, on which neither can hold the other up."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

BACKLOG = 64
HUNG_S = 5.0  # of silence, after which either end takes the other to have hung
PING, CLOSE = "ping", "close"


class Link:
    """Calls `receive` from a thread with each message, and with None when the far end has gone."""

    def __init__(self, pipe: Connection, receive: Callable[[Any], None]) -> None:
        self._pipe = pipe
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="link out", daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=(receive,), name="link in", daemon=True).start()

    def send(self, message: object) -> None:
        self._outbox.put(message)

    def offer(self, message: object) -> None:
        """Send, unless the far end has fallen behind."""
        if self._outbox.qsize() < BACKLOG:
            self._outbox.put(message)

    def finish(self, timeout_s: float = 0.0) -> None:
        """Send nothing more, and give what is queued this long to leave."""
        self._outbox.put(None)
        self._writer.join(timeout_s)

    def _write(self) -> None:
        with suppress(OSError):
            while (message := self._outbox.get()) is not None:
                self._pipe.send(message)

    def _read(self, receive: Callable[[Any], None]) -> None:
        while True:
            try:
                message = self._pipe.recv()
            except EOFError, OSError:
                return receive(None)
            receive(message)
