"""Sums over the last few steps, for several lengths at once."""

import numpy as np

from occipita.core.arrays import Floats, Ints
from occipita.decoder.signal import STEP_S

# Design: a span is the last so many steps, and the model adapts after each block.
LENGTHS = (4, 7, 10, 14, 19, 25, 33, 44, 60, 80, 110, 150, 190)  # steps: 0.16 to 7.6 s
USUAL_LONGEST = 110  # steps; only a response too weak to show in that time uses longer spans
BLOCK = 25  # steps in one second, and the most that a stage handles at once
_RUNNING = np.tri(BLOCK)  # a cumulative sum, which NumPy's own takes column by column


def span_lengths(window_s: float) -> tuple[Ints, int]:
    """The lengths, in steps, over which evidence is summed, and which of them is the window."""
    window = round(window_s / STEP_S)
    lengths = sorted({*LENGTHS, window})
    return np.array(lengths), lengths.index(window)


class SpanSums:
    """Moving sums of `width` columns over each of `lengths` steps, with zeros before the start."""

    def __init__(self, lengths: Ints, width: int) -> None:
        size = lengths[-1] + BLOCK + 1
        self._totals = np.zeros((size, width))  # a ring of running totals
        self._at = 0
        # For each place in the ring, the next row, and the rows at which its spans begin.
        self._next = np.arange(1, size + BLOCK + 1) % size
        self._starts = (self._next[:, None] - lengths) % size

    def feed(self, values: Floats) -> Floats:
        """Sums (steps, lengths, width) that end at each of up to BLOCK `values` (steps, width)."""
        count, at = len(values), self._at
        totals = self._totals[at] + _RUNNING[:count, :count] @ values
        self._totals[self._next[at : at + count]] = totals
        self._at = (at + count) % len(self._totals)
        return totals[:, None] - self._totals.take(self._starts[at : at + count], axis=0)
