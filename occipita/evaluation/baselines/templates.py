"""Each target's mean response, by time since the flicker began."""

from collections.abc import Iterator, Sequence

import numpy as np

from occipita.core.arrays import Floats, Ints
from occipita.decoder.signal import RATE_HZ
from occipita.evaluation.baselines.bands import centre, references
from occipita.evaluation.baselines.windows import UNKNOWN, Windows

PHASES = 1000  # in a cycle: windows that start nearer than this in every target share templates


class Templates:
    """The mean of the trials, rebuilt from their windows, so that any stretch can be cut.

    Under a flicker that runs on from trial to trial, no two trials share a time since its onset.
    The mean is then taken over the target's cycles, as a Fourier series.
    """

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
        self._series: list[Floats] = []  # for each target, (channels, sines and cosines)
        if not count.all(axis=0).any():
            for line_hz, mean, seen in zip(hz, self._mean, count[:, 0] > 0, strict=True):
                waves = references(line_hz, len(seen))[:, seen]
                self._series.append(np.linalg.lstsq(waves.T, mean[:, seen].T)[0].T)

    def by_start(self, windows: Windows) -> Iterator[tuple[Ints, Floats]]:
        """The rows that share their templates, with those (targets, channels, samples)."""
        known = np.flatnonzero(windows.start != UNKNOWN)
        keys = windows.start[known, None]
        if self._series:
            keys = np.round(keys * self._hz / RATE_HZ * PHASES).astype(int) % PHASES
        _, firsts, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        for index, start in enumerate(windows.start[known[firsts]].tolist()):
            yield known[group == index], centre(self._at(start))

    def _at(self, start: int) -> Floats:
        if self._series:
            waves = [references(line_hz, self._samples, start) for line_hz in self._hz]
            return np.array(list(map(np.matmul, self._series, waves, strict=True)), np.float32)
        start = self._in_phase_with(start)
        return self._mean[..., start : start + self._samples]

    def _in_phase_with(self, start: int) -> int:
        """`start`, or past the trials' end, the start at which the flicker looks most alike."""
        if start <= self._last:
            return start
        starts = np.arange(self._last, self._first - 1, -1)
        likeness = np.cos(2 * np.pi * np.outer(start - starts, self._hz) / RATE_HZ).sum(axis=1)
        return int(starts[np.argmax(likeness.round(6))])
