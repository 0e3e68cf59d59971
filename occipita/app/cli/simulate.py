"""`occipita simulate`: a simulated participant on LSL, directed from the keyboard."""

import math
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from occipita.app.cli.console import say, warn
from occipita.core.errors import UserError

if TYPE_CHECKING:
    from occipita.app.simulator.amplifier import SimulatedAmplifier

DIRECTIONS = """\
Type a line to direct the participant:
  LABEL or idle    look at that target, or at none
  cues             look at whatever is cued
  close, open      close or open the eyes
  blink, clench S  blink, or clench the jaw for S seconds
  stall S          hold samples back for S seconds
  lose S           lose S seconds of samples
  restart S        close the stream for S seconds
  latency S        respond S seconds later from now on
  quit             or Ctrl-C"""
LONGEST_S = {"stall": 60, "lose": 3600, "restart": 3600, "clench": 3600, "latency": 0.5}


def simulate(
    seed: Annotated[int, typer.Option(min=0, help="Which person.")] = 0,
    responder: Annotated[
        Literal["typical", "strong", "weak", "none"], typer.Option(help="The response's strength.")
    ] = "typical",
    day: Annotated[int, typer.Option(min=0, help="Another day has other noise.")] = 0,
    name: Annotated[str, typer.Option(help="The stream's name.")] = "occipita-simulated",
    look: Annotated[
        str | None, typer.Option(help="A target to look at throughout, instead of the cued one.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
) -> None:
    """Put a simulated participant on LSL, who watches the presenter and follows its cues."""
    from occipita.app.simulator.amplifier import SimulatedAmplifier

    if not name.strip():
        raise UserError("The stream needs a name. Give one with --name, or leave that out.")
    with SimulatedAmplifier(seed, responder, name, day) as person, suppress(KeyboardInterrupt):
        person.wait_ready()
        if look is not None:
            person.look(look)
        say(f'Simulated EEG is on LSL as "{name}". Run `occipita calibrate` or `occipita live`.')
        say(DIRECTIONS)
        lines, following = _typed_lines(), None
        end_s = time.monotonic() + (math.inf if seconds is None else seconds)
        while time.monotonic() < end_s:
            if not person.alive:
                raise UserError("The simulated participant's process has ended. Start it again.")
            if person.following != following and (following := person.following):
                say(f"Watching a presenter with the targets {', '.join(person.labels)}.")
                if look not in (None, "idle", *person.labels):
                    warn(f'None of them is "{look}", so the participant is idle.')
            try:
                if (line := lines.get(timeout=0.2)) == "quit":
                    break
                direct(person, line)
            except UserError as error:
                warn(str(error))
            except queue.Empty:
                pass


def direct(person: SimulatedAmplifier, line: str) -> None:
    """Carry out one typed line. A target's label wins over a direction of the same name."""
    word, _, amount = line.partition(" ")
    plain = {
        "idle": lambda: person.look(None),
        "cues": person.follow_cues,
        "close": lambda: person.close_eyes(True),
        "open": lambda: person.close_eyes(False),
        "blink": lambda: person.artefact("blink"),
    }
    timed = {
        "stall": person.stall,
        "lose": person.lose,
        "restart": person.restart,
        "latency": person.shift_latency,
        "clench": lambda seconds: person.artefact("clench", seconds),
    }
    labels = {label.casefold(): label for label in person.labels}
    if line.casefold() in labels:
        person.look(line if line in person.labels else labels[line.casefold()])
    elif line in plain:
        plain[line]()
    elif word in timed:
        timed[word](_seconds(amount, word))
    elif line:
        targets = ", ".join(person.labels) or "none, until a presenter opens"
        raise UserError(f'"{line}" is neither a direction nor a target. The targets: {targets}.')


def _seconds(text: str, direction: str) -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(text)) <= LONGEST_S[direction]:
            return seconds
    raise UserError(f"Give seconds, up to {LONGEST_S[direction]}, as in `{direction} 0.05`.")


def _typed_lines() -> queue.SimpleQueue[str]:
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read() -> None:
        # Unbuffered, since Python cannot exit while a thread holds standard input's buffer.
        with suppress(OSError), open(sys.stdin.fileno(), "rb", 0, closefd=False) as keyboard:
            for line in keyboard:
                lines.put(line.decode(sys.stdin.encoding, "replace").strip())

    if sys.platform != "win32":
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # or `occipita simulate &` would be stopped
    if sys.stdin:
        threading.Thread(target=read, daemon=True).start()
    return lines
