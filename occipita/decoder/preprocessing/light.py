"""Resample the screen's frames to the decoder's rate."""

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.frames import Frames
from occipita.decoder.preprocessing.resample import DELAY_S
from occipita.decoder.signal import RATE_HZ, STEP_S

# Design.
LONGEST_FRAME_S = 0.1  # after this long with no new frame, the light is unknown
STILL_S = 0.26  # after this long with no change, the flicker has stopped
# The columns of a frame's times: from when it counts, its flip, the last change, and the onset.
COUNTS_FROM, FLIP, CHANGED, ONSET = range(4)


class LightGrid:
    """Holds frames until the samples that they lit have come."""

    def __init__(self, targets: int) -> None:
        self._luminance = np.full((2, targets), np.nan)
        self._times_s = np.full((2, 4), -np.inf)
        self._waiting: list[tuple[Frames, Floats]] = []

    def add(self, frames: Frames, fed_s: Floats | float = -np.inf) -> None:
        """Take frames in order. One that came after its samples counts only from then on."""
        if len(frames):
            # The last sample that had been decoded by then was decoded without it, even in a tie.
            undecoded_s = np.floor(fed_s / STEP_S + 1e-9) * STEP_S + 1e-9
            came_s = np.maximum(fed_s, undecoded_s) - DELAY_S
            self._waiting.append((frames, np.maximum(frames.time_s, came_s)))

    def sample(self, time_s: Floats) -> tuple[Floats, Floats]:
        """The luminance (n, targets) and the flicker's age (n,) at ever later times."""
        if not len(time_s):
            return self._luminance[:0], time_s
        if self._waiting:
            self._merge_waiting()
        # No more frames than could be due are searched, since a replay gives them all at once.
        reach = 64
        while reach < len(self._times_s) and self._times_s[reach, COUNTS_FROM] <= time_s[-1]:
            reach *= 4
        index = self._times_s[:reach, COUNTS_FROM].searchsorted(time_s, side="right") - 1
        from_s, flip_s, changed_s, onset_s = self._times_s.take(index, axis=0).T
        share = np.minimum((time_s - from_s) * RATE_HZ, 1)[:, None]
        now, before = self._luminance.take([index, index - 1], axis=0)
        light = now + np.where(np.isnan(before), 0, (1 - share) * (before - now))
        light[time_s - flip_s > LONGEST_FRAME_S] = np.nan
        flickering = (time_s - changed_s < STILL_S) & ~np.isnan(light[:, 0])
        spent = index[-1] - 1
        self._luminance, self._times_s = self._luminance[spent:], self._times_s[spent:]
        return light, np.where(flickering, time_s - onset_s, np.nan)

    def _merge_waiting(self) -> None:
        luminance = np.concatenate([self._luminance, *(f.luminance for f, _ in self._waiting)])
        flip_s = np.concatenate([frames.time_s for frames, _ in self._waiting])
        both = luminance[-len(flip_s) - 1 :]
        known = ~np.isnan(both[:, 0])
        changed = known[1:] & (both[1:] != both[:-1]).any(axis=1)
        times_s = np.empty((len(flip_s) + 1, 4))
        times_s[0] = self._times_s[-1]
        times_s[1:, COUNTS_FROM] = np.concatenate([from_s for _, from_s in self._waiting])
        times_s[1:, FLIP] = flip_s
        times_s[1:, CHANGED] = np.where(changed, flip_s, -np.inf)
        rested = flip_s - np.maximum.accumulate(times_s[:-1, CHANGED]) > STILL_S
        times_s[1:, ONSET] = np.where(changed & (rested | ~known[:-1]), flip_s, -np.inf)
        self._times_s = np.concatenate([self._times_s, np.maximum.accumulate(times_s)[1:]])
        self._luminance = luminance
        self._waiting = []
