"""Measure a screen's refresh rate, and predict its flips."""

import math

import numpy as np

from occipita.core.arrays import Bools, Floats
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from occipita.stimulus.status import Display

PLAUSIBLE_HZ = (45.0, 550.0)
USUAL_HZ = (60.0, 120.0, 240.0, 480.0)
CLOCK_GAIN = 0.1  # the share of a time stamp's error that the clock takes on
FRAMES_A_CYCLE = 2.1  # at two, a sine can be sampled at its zeros and vanish

NO_VSYNC = (
    "The screen's flips are not locked to its refresh (no vsync), so the flicker would be wrong. "
    "Turn vertical sync on and variable refresh (G-Sync, FreeSync) off in the graphics driver, "
    "close busy programs, and use a real monitor, not a remote or virtual desktop."
)


def measure_refresh(flip_s: Floats, delayed: Bools, size: tuple[int, int] = (0, 0)) -> Display:
    """The display that flipped at `flip_s` (n,), or a UserError if it is unfit.

    Before each `delayed` (n,) flip the caller idled for part of a frame. With vsync that changes
    nothing; without it, however steady the drawing, those intervals are longer.
    """
    interval_s, delayed = np.diff(flip_s), delayed[1:]
    rough_s = float(np.median(interval_s))
    stretch_s = np.median(interval_s[delayed]) - np.median(interval_s[~delayed])
    frames = interval_s / max(rough_s, 1e-9)
    whole = (frames > 0.5) & (np.abs(frames - np.round(frames)) < 0.25)
    if abs(stretch_s) > 0.12 * rough_s or np.mean(whole & (frames < 1.5)) < 0.75:
        raise UserError(NO_VSYNC)
    # A stamp that came late bends the intervals on both its sides, and would miscount frames.
    prompt_s = flip_s[1:-1][whole[:-1] & whole[1:]] - flip_s[0]
    frame = np.cumsum(np.round(np.diff(prompt_s, prepend=prompt_s[0]) / rough_s))
    period_s, start_s = np.polyfit(frame, prompt_s, 1).tolist()
    refresh_hz, error_s = 1 / period_s, prompt_s - start_s - frame * period_s
    if not PLAUSIBLE_HZ[0] <= refresh_hz <= PLAUSIBLE_HZ[1]:
        raise UserError(
            f"The screen flips {refresh_hz:.1f} times a second, which no suitable monitor does. "
            "Set it to 60 Hz or more in the system's display settings, and turn vertical sync on."
        )
    dropped_share = max(0.0, 1 - len(interval_s) / round(interval_s.sum() / period_s))
    return Display(refresh_hz, False, size, 1000 * float(np.std(error_s)), dropped_share)


def require_showable(paradigm: Paradigm, refresh_hz: float) -> None:
    """Refuse targets that are too fast for the screen."""
    fastest_hz = _fastest_hz(paradigm)
    if fastest_hz * FRAMES_A_CYCLE > refresh_hz:
        raise UserError(
            f"A screen at {refresh_hz:.2f} Hz cannot show flicker at {fastest_hz:g} Hz. Use a "
            f"monitor set to {math.ceil(fastest_hz * FRAMES_A_CYCLE)} Hz or more, or a paradigm "
            f"with no target above {math.floor(refresh_hz / FRAMES_A_CYCLE)} Hz."
        )


def self_paced_hz(paradigm: Paradigm) -> float:
    """The lowest usual refresh rate that shows the paradigm well."""
    return next((hz for hz in USUAL_HZ if hz >= 3 * _fastest_hz(paradigm)), USUAL_HZ[-1])


def _fastest_hz(paradigm: Paradigm) -> float:
    return max(waveform.cycles_per_s for waveform in paradigm.waveforms)


class FlipClock:
    """A first-order phase-locked loop on the screen's refreshes, in seconds.

        refresh ← refresh + n·period + CLOCK_GAIN · min(error, period / 4)

    n is the number of whole periods to a flip's time stamp, and error is what remains. The limit
    keeps a late stamp from pulling the phase.
    """

    def __init__(self, refresh_hz: float, flip_s: float) -> None:
        self.period_s = 1 / refresh_hz
        self._refresh_s = flip_s

    def next_flip_s(self, now_s: float) -> float:
        """When a frame that is begun at `now_s` will appear."""
        frames = math.floor((now_s - self._refresh_s) / self.period_s) + 1
        return self._refresh_s + max(1, frames) * self.period_s

    def flipped(self, flip_s: float) -> int:
        """Note a flip's time stamp, and return how many frames were dropped before it."""
        frames = math.floor((flip_s - self._refresh_s) / self.period_s + 0.25)
        self._refresh_s += frames * self.period_s
        error_s = flip_s - self._refresh_s
        self._refresh_s += CLOCK_GAIN * min(error_s, 0.25 * self.period_s)
        return max(0, frames - 1)
