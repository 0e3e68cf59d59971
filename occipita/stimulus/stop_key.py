"""Escape stops the flicker, whichever program has the keyboard."""

from occipita.paradigm import Paradigm

POLL_S = 0.015  # a quick tap on a key lasts three times as long
HOLD_S = 0.3  # ten times a key press that a command sends


def sends_escape(paradigm: Paradigm) -> bool:
    """Whether a target presses Escape, alone or in a chord."""
    chords = ((target.key or "").lower().split("+") for target in paradigm.targets)
    return any(key.strip() == "esc" for chord in chords for key in chord)


def how_to_stop(paradigm: Paradigm) -> str:
    """The instruction for stopping the flicker, shown under the squares."""
    return f"To stop: {'hold ' * sends_escape(paradigm)}Esc, or click here"


class StopKey:
    """Finds presses in the state of the Escape key.

    Where a target presses Escape itself, only a key that is held down counts, so that the
    participant's command does not end their control.
    """

    def __init__(self, paradigm: Paradigm) -> None:
        self._hold_s = HOLD_S if sends_escape(paradigm) else 0.0
        self._down_s: float | None = None
        self._polled_s = 0.0
        self._reported = False

    def pressed(self, down: bool, now_s: float) -> bool:
        """Take the key's state now. True once for each press."""
        polled_s, self._polled_s = self._polled_s, now_s
        if not down:
            self._down_s, self._reported = None, False
            return False
        if self._down_s is None or now_s - polled_s > HOLD_S / 2:  # it may have been up meanwhile
            self._down_s = now_s
        if self._reported or now_s - self._down_s < self._hold_s:
            return False
        self._reported = True
        return True
