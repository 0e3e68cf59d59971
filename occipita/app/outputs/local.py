"""The private channel from a decoder to `listen`, both ends.

It is TCP on the loopback address, which is alike on every system. Each end first sends a token
that only this account can read (see `rendezvous`). Then the decoder sends one line for each
message: the monotonic clock, which all processes share, and the message's JSON.
"""

import json
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from hmac import compare_digest
from time import monotonic
from typing import Self

from occipita.app.outputs.message import Message
from occipita.app.outputs.rendezvous import Endpoint, published

LOOPBACK = "127.0.0.1"
HANDSHAKE_S = 5.0
MAX_HANDSHAKES = 32  # at once, so that idle connections cannot use up the decoder's threads
POLL_S = 0.2


class LocalSink:
    """Sends every message to each listener. One that stops reading is cut off, never waited for."""

    def __init__(self) -> None:
        self._listeners: list[socket.socket] = []
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._handshakes = threading.Semaphore(MAX_HANDSHAKES)
        with ExitStack() as stack:
            self._server = stack.enter_context(socket.socket())
            if sys.platform == "win32":
                self._server.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
            self._server.bind((LOOPBACK, 0))
            self._server.listen()
            self._server.settimeout(POLL_S)
            self._endpoint = Endpoint(self._server.getsockname()[1])
            stack.enter_context(published(self._endpoint))
            self._resources = stack.pop_all()
        threading.Thread(target=self._accept, name="listeners", daemon=True).start()

    def send(self, message: Message) -> None:
        """Send one line to each listener, and drop those that have gone or fallen behind."""
        line = f"{monotonic()} {message.to_json()}\n".encode()
        with self._lock:
            if message.kind == "end":
                self._ended.set()  # a later listener would take the closing for a crash
            self._listeners = [each for each in self._listeners if _send_or_close(each, line)]

    def close(self) -> None:
        """Disconnect the listeners, close the port, and remove its endpoint file."""
        with self._lock:
            self._ended.set()
            while self._listeners:
                self._listeners.pop().close()
        self._resources.close()

    def _accept(self) -> None:
        while not self._ended.is_set():
            try:
                peer, _ = self._server.accept()
            except TimeoutError:
                continue
            except OSError:
                self._ended.wait(POLL_S)
                continue
            if self._handshakes.acquire(blocking=False):
                threading.Thread(target=self._admit, args=(peer,), daemon=True).start()
            else:
                peer.close()

    def _admit(self, peer: socket.socket) -> None:
        known = _sends_token(peer, self._endpoint.listener_token)
        self._handshakes.release()
        with self._lock:  # so that it misses nothing that is sent after our answer
            if not known or self._ended.is_set():
                peer.close()
            elif _send_or_close(peer, self._endpoint.decoder_token.encode()):
                self._listeners.append(peer)


class Subscription:
    """A listener's connection to one decoder."""

    def __init__(self, peer: socket.socket) -> None:
        self._peer = peer
        self._unfinished = b""

    @classmethod
    def open(cls, endpoint: Endpoint) -> Self | None:
        """None if the decoder has just ended, or if something else answers at its port."""
        peer = socket.socket()
        with suppress(OSError):
            peer.settimeout(HANDSHAKE_S)
            peer.connect((LOOPBACK, endpoint.port))
            peer.sendall(endpoint.listener_token.encode())
            if _sends_token(peer, endpoint.decoder_token):
                return cls(peer)
        peer.close()
        return None

    def receive(self, timeout_s: float) -> list[tuple[Message, float]]:
        """Any messages that come soon, each with when it was sent. OSError: the decoder is gone."""
        self._peer.settimeout(min(max(timeout_s, 0), POLL_S))
        try:
            data = self._peer.recv(65536)
        except TimeoutError, BlockingIOError:
            return []
        if not data:
            raise ConnectionResetError
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        pairs = (line.split(b" ", 1) for line in lines)
        return [(Message(**json.loads(text)), float(sent_s)) for sent_s, text in pairs]

    def close(self) -> None:
        """Disconnect. The decoder goes on without this listener."""
        self._peer.close()


def _sends_token(peer: socket.socket, token: str) -> bool:
    """Whether the peer's first bytes are `token`. It is left non-blocking, and unbuffered."""
    received, deadline_s = b"", monotonic() + HANDSHAKE_S
    try:
        while len(received) < len(token):
            peer.settimeout(max(deadline_s - monotonic(), 0))
            if not (part := peer.recv(len(token) - len(received))):
                return False
            received += part
        peer.setblocking(False)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except OSError:
        return False
    return compare_digest(received, token.encode())


def _send_or_close(peer: socket.socket, data: bytes) -> bool:
    try:
        peer.sendall(data)
    except OSError:  # it has gone, or its buffer is full
        peer.close()
        return False
    return True
