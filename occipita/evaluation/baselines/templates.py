"""Each target's mean response, by time since the flicker began."""

from collections.abc import Iterator, Sequence

import numpy as np

from occipita.arrays import Floats, Ints
from occipita.decoder.signal import RATE_HZ
from occipita.evaluation.baselines.bands import centre
from occipita.evaluation.baselines.windows import UNKNOWN, Windows


class Templates:
    """The mean of the trials, rebuilt from their windows, so that any stretch can be cut."""

    def __init__(self, windows: Windows, labels: Ints, hz: Sequence[float]) -> None:
        _, channels, self._samples = windows.eeg.shape
        self._hz = np.array(hz)
        self._first, self._last = int(windows.start.min()), int(windows.start.max())
        total = np.zeros((len(hz), channels, self._last + self._samples))
        count = np.zeros((len(hz), 1, self._last + self._samples))
        for eeg, start, label in zip(windows.eeg, windows.start, labels, strict=True):
            total[label, :, start : start + self._samples] += eeg
            count[label, :, start : start + self._samples] += 1
        self._mean = (total / np.maximum(count, 1)).astype(np.float32)

    def by_start(self, windows: Windows) -> Iterator[tuple[Ints, Floats]]:
        """The rows that share a start, with their templates (targets, channels, samples)."""
        for start in np.unique(windows.start[windows.start != UNKNOWN]):
            at = self._in_phase_with(int(start))
            rows = np.flatnonzero(windows.start == start)
            yield rows, centre(self._mean[..., at : at + self._samples])

    def _in_phase_with(self, start: int) -> int:
        """`start`, or past the trials' end, the start at which the flicker looks most alike."""
        if start <= self._last:
            return start
        starts = np.arange(self._last, self._first - 1, -1)
        likeness = np.cos(2 * np.pi * np.outer(start - starts, self._hz) / RATE_HZ).sum(axis=1)
        return int(starts[np.argmax(likeness.round(6))])
