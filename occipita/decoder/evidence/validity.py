"""Track what can be scored: which channels work, which targets flicker, which EEG is usable."""

import numpy as np

from occipita.core.arrays import Bools, Floats, Ints
from occipita.decoder.spans import BLOCK
from occipita.decoder.tuning import ScoringTuning

SETTLING_STEPS = 2  # design: after a gap, until the whitener's 16 samples of history are whole
BRIEF_STEPS = 4  # design: a channel that is dead for no more of a block has only lost packets


class ChannelDropout:
    """Drops a channel that stays dead, and takes it back after a whole block of valid samples.

    `good` (channels,) marks those that may be used. With over half of them dead, a step is a gap.
    """

    def __init__(self, good: Bools) -> None:
        self.in_use = good
        self.settled_at = SETTLING_STEPS  # the first step whose whitened EEG can be used
        self.gap_steps = 0  # the length of the present gap so far
        self.started = False  # a block has been scored whole; missing EEG before that is no gap
        self._good = good
        self._dead_until = np.full(len(good), -BLOCK)  # the step after each one's last dead step
        self._dead_steps = np.zeros(len(good), int)  # in the present block

    def update(self, dead: Bools, first: int, stop: int) -> int:
        """Take the steps from `first` to `stop`, in which the channels `dead` (channels,) are so.

        Gives the length in steps of a gap that has just ended, or 0. `in_use` is replaced only
        when it changes.
        """
        if 2 * np.count_nonzero(dead & self._good) > np.count_nonzero(self._good):
            self.settled_at = stop + SETTLING_STEPS
            self.gap_steps += (stop - first) * self.started
            return 0
        ended, self.gap_steps = self.gap_steps, 0
        self._dead_until[dead] = stop
        in_use = self.in_use if self.started else self.in_use & ~dead
        if first % BLOCK == 0:
            lasting, self._dead_steps[:] = self._dead_steps > BRIEF_STEPS, 0
            in_use = in_use & ~lasting | self._good & (first - self._dead_until >= BLOCK)
        self._dead_steps[dead] += stop - first
        if (dead & in_use).any() or not in_use.any():
            self.settled_at = stop + SETTLING_STEPS
        if in_use.any() and (in_use != self.in_use).any():
            self.in_use, self.settled_at = in_use, max(self.settled_at, first + SETTLING_STEPS)
        return ended


class FlickerDetector:
    """A target flickers if its luminance has changed lately, or is unknown."""

    def __init__(self, targets: int, tuning: ScoringTuning) -> None:
        self._still_steps = tuning.still_steps
        self._changed_at = np.zeros((1, targets), int)  # the step of each one's last change

    def feed(self, light: Floats, step: Ints) -> Bools:
        """Which flicker (steps, targets), from `light` (steps, STEP, targets) at these steps."""
        changed = (light != light[:, :1]).any(axis=1)
        changed_at = np.concatenate([self._changed_at, changed * step[:, None]])
        changed_at = np.maximum.accumulate(changed_at)[1:]
        self._changed_at = changed_at[-1:]
        return step[:, None] - changed_at < self._still_steps


class UndecodableDetector:
    """Notices when, for several seconds on end, samples come and almost none can be used."""

    def __init__(self, tuning: ScoringTuning) -> None:
        self.valid_steps = 0  # in the present block; the scorer adds to it
        self._tuning = tuning
        self._undecodable_s = 0

    def end_block(self, in_gap: bool) -> list[str]:
        """The notice for the operator, once for each undecodable stretch."""
        undecodable = self.valid_steps < self._tuning.least_valid_share * BLOCK and not in_gap
        self._undecodable_s = self._undecodable_s + 1 if undecodable else 0
        self.valid_steps = 0
        if self._undecodable_s != self._tuning.undecodable_s:
            return []
        return [
            f"For {self._undecodable_s} s the EEG has been too flat or too noisy to decode. Check "
            "the electrodes, the reference and the ground."
        ]
