"""One end of a pipe between two processes, on which sending never blocks."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

OFFER_BACKLOG = 64  # queued messages, from which `offer` drops new ones
_END = object()  # in the queue, it ends the writer


class PipeEnd:
    """Sends from a thread. Messages are read by `receive`, or else passed to `on_message`.

    `on_message` is called from a thread, and last with None, once the other end has gone.
    With `max_queued`, the oldest unsent messages are dropped beyond that number.
    """

    def __init__(
        self,
        connection: Connection,
        on_message: Callable[[Any], None] | None = None,
        max_queued: int | None = None,
    ) -> None:
        self.connected = True  # until the other end's last message has been read
        self._connection = connection
        self._outbox: deque[object] = deque(maxlen=max_queued)
        self._queued = threading.Event()
        self._writer = threading.Thread(target=self._write, name="pipe out", daemon=True)
        self._writer.start()
        if on_message:
            threading.Thread(
                target=self._read, args=(on_message,), name="pipe in", daemon=True
            ).start()

    def send(self, message: object) -> None:
        """Queue a message, and return at once."""
        self._outbox.append(message)
        self._queued.set()

    def offer(self, message: object) -> None:
        """Queue a message that may be dropped, unless the other end has fallen behind."""
        if len(self._outbox) < OFFER_BACKLOG:
            self.send(message)

    def receive(self, timeout_s: float = 0.0) -> list[Any]:
        """The messages that have come, waiting up to `timeout_s` for the first."""
        messages: list[Any] = []
        try:
            while self._connection.poll(0 if messages else timeout_s):
                messages.append(self._connection.recv())
        except EOFError, OSError:
            self.connected = False
        return messages

    def finish(self, timeout_s: float | None = None) -> None:
        """Send nothing more, and wait up to `timeout_s` for what is queued to leave."""
        self.send(_END)
        self._writer.join(timeout_s)

    def close(self) -> None:
        """Release the pipe. Call it once the other process has ended, or it may block."""
        self.finish()
        self._connection.close()
        self.connected = False

    def _write(self) -> None:
        with suppress(OSError):
            while self._queued.wait():
                self._queued.clear()
                while self._outbox:
                    if (message := self._outbox.popleft()) is _END:
                        return
                    self._connection.send(message)

    def _read(self, on_message: Callable[[Any], None]) -> None:
        while True:
            try:
                message = self._connection.recv()
            except EOFError, OSError:
                self.connected = False
                return on_message(None)
            on_message(message)
