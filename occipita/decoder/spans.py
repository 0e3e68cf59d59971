"""Sums over the last few steps, for several lengths at once."""

import numpy as np

from occipita.arrays import Floats, Ints
from occipita.decoder.signal import STEP_S

LENGTHS = (4, 7, 10, 14, 19, 25, 33, 44, 60, 80, 110)  # steps: 0.16 to 4.4 s
BLOCK = 25  # the most steps that a stage handles at once


def span_lengths(window_s: float) -> tuple[Ints, int]:
    """The lengths, in steps, over which evidence is summed, and which of them is the window."""
    window = round(window_s / STEP_S)
    lengths = sorted({*LENGTHS, window})
    return np.array(lengths), lengths.index(window)


class Spans:
    def __init__(self, lengths: Ints, width: int) -> None:
        self._lengths = lengths
        self._totals = np.zeros((lengths[-1] + BLOCK + 1, width))  # a ring of running totals
        self._steps = 0

    def feed(self, values: Floats) -> Floats:
        """Sums (steps, lengths, width) that end at each of up to BLOCK `values` (steps, width)."""
        size = len(self._totals)
        totals = self._totals[self._steps % size] + values.cumsum(axis=0)
        steps = np.arange(self._steps + 1, self._steps + 1 + len(values))
        self._totals[steps % size] = totals
        self._steps += len(values)
        return totals[:, None] - self._totals[(steps[:, None] - self._lengths) % size]
