"""The places that messages can go. Any of them may block or fail: see `broadcast`."""

import os
import socket
import time
from typing import Protocol

import pylsl

from occipita.app.outputs.keyboard import open_keyboard
from occipita.app.outputs.message import Message
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from occipita.system.lsl import configure

COMMANDS_STREAM = "occipita-commands"
MESSAGES_STREAM = "occipita-messages"


class Sink(Protocol):
    """An output. A new one implements this, and is opened in `Dispatcher.use`."""

    def send(self, message: Message) -> None:
        """Deliver one message, on the sink's own thread. An exception is shown as its fault."""

    def close(self) -> None:
        """Release what it holds. It is called once, after the last message."""


class LslSink:
    """Two marker streams: bare labels for simple consumers, and every message as JSON."""

    def __init__(self) -> None:
        configure()
        host = socket.gethostname()
        self._outlets = {
            name: pylsl.StreamOutlet(
                pylsl.StreamInfo(
                    name, "Markers", 1, pylsl.IRREGULAR_RATE, "string", f"{name}@{host}"
                )
            )
            for name in (COMMANDS_STREAM, MESSAGES_STREAM)
        }

    def send(self, message: Message) -> None:
        """Push the JSON, and for a press or a repeat, the label too."""
        if message.acts:
            self._outlets[COMMANDS_STREAM].push_sample([message.label])
        self._outlets[MESSAGES_STREAM].push_sample([message.to_json()])

    def close(self) -> None:
        """Close both outlets, once the last message has had time to leave."""
        time.sleep(0.2)  # an outlet discards what it has not yet sent
        self._outlets.clear()


class JsonSink:
    """Lines on standard output. Unbuffered, so a blocked reader holds no lock at exit."""

    def send(self, message: Message) -> None:
        """Write one line. It blocks while the reader's pipe is full."""
        os.write(1, f"{message.to_json()}\n".encode())

    def close(self) -> None:
        """Leave standard output open."""
        pass


class UdpSink:
    """One datagram of JSON for each message."""

    def __init__(self, host: str, port: int) -> None:
        try:
            self._address = (socket.gethostbyname(host), port)
        except (OSError, UnicodeError) as error:
            raise UserError(f"The UDP host {host!r} is unknown. Check its spelling.") from error
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)

    def send(self, message: Message) -> None:
        """Send one datagram, whether or not anything listens."""
        self._socket.sendto(message.to_json().encode(), self._address)

    def close(self) -> None:
        """Close the socket. Nothing more is sent."""
        self._socket.close()


class KeySink:
    """Taps a target's `key` for each press and repeat. No key stays down if we are killed."""

    def __init__(self, paradigm: Paradigm) -> None:
        bound = {target.label: target.key for target in paradigm.targets if target.key}
        if not bound:
            raise UserError(
                'No target has a key to press. Add a line such as key = "up" to its [[targets]].'
            )
        self._keyboard = open_keyboard()
        self._chords = {label: self._keyboard.chord(text) for label, text in bound.items()}

    def send(self, message: Message) -> None:
        """Tap the target's key for a press or a repeat. Other messages do nothing."""
        if message.acts and message.label in self._chords:
            self._keyboard.tap(self._chords[message.label])

    def close(self) -> None:
        """Restore the keyboard's layout, if it was changed."""
        self._keyboard.close()
