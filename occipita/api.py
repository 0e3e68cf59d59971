"""Commands as they come, for your own Python program.

from occipita.api import listen

for command in listen():
    print(command.label)
"""

import json
import math
from collections.abc import Iterator

import pylsl
from pylsl.util import LostError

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
    while not (found := pylsl.resolve_byprop("name", MESSAGES_STREAM, timeout=0.6)):
        if pylsl.local_clock() > deadline_s:
            raise UserError("No decoder was found. Start `occipita live`, with its LSL output on.")
    if len(pylsl.resolve_byprop("name", MESSAGES_STREAM, minimum=2, timeout=0.5)) > 1:
        raise UserError("Several decoders are running. Stop all but the one to listen to.")
    inlet = pylsl.StreamInlet(found[0], recover=False, processing_flags=pylsl.proc_clocksync)
    inlet.open_stream(timeout=10)
    inlet.time_correction(timeout=10)
    return _commands(inlet, silence_s)


def _commands(inlet: pylsl.StreamInlet, silence_s: float) -> Iterator[Command]:
    held: Command | None = None  # as the caller knows it
    begun = False  # there is no heartbeat until control begins
    while True:
        try:
            sample, sent_at = inlet.pull_sample(timeout=silence_s)
            if not (begun := begun or bool(sample)):
                continue
        except LostError:
            sample = None
        message = Message(**json.loads(sample[0])) if sample else None
        if held and (message is None or message.held != held.label):
            yield Command(message.time_s if message else held.time_s, held.label, 0.0, "release")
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
