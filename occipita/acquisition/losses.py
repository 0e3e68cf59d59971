"""Counts the EEG that is missing, whether from every column or only from some electrodes."""

from collections.abc import Mapping, Sequence

import numpy as np

from occipita.core.arrays import Bools, Floats

DEAD_S = 2.0  # an electrode that is missing for longer has no lost packets: it is off
BLOCK = 2**14  # samples counted at once, to bound the memory


class Losses:
    """A sample is lost if it lacks one of the electrodes in `columns`, unless that one is off."""

    def __init__(self, rate_hz: float, channels: Sequence[str], columns: Sequence[int]) -> None:
        self.gaps = 0
        self._rate_hz, self._columns = rate_hz, list(columns)
        self._labels = np.array([channels[column] for column in columns], dtype=object)
        self._lost = 0
        self._in_gap = False
        self._run = np.zeros(len(columns), np.int64)  # missing since each one's last value
        self._partial = np.zeros(len(columns), np.int64)

    @property
    def lost_s(self) -> float:
        """The total duration of the lost samples, at the stream's rate."""
        return self._lost / self._rate_hz

    @property
    def partial(self) -> dict[str, int]:
        """How many values each electrode has lacked in samples that did come, if any."""
        counts = zip(self._labels, self._partial.tolist(), strict=True)
        return {label: count for label, count in counts if count}

    @property
    def off(self) -> tuple[str, ...]:
        """The electrodes that have had no value for a while, though samples come."""
        return tuple(self._labels[self._run > DEAD_S * self._rate_hz])

    def add(self, samples: Floats) -> None:
        """Count the next samples (n, every column). How they are cut into calls changes nothing."""
        if not len(samples):
            return
        absent: Bools = np.asarray(np.isnan(samples).all(axis=1))
        missing = ~np.isfinite(samples[:, self._columns])
        if not (missing.any() or absent.any()):
            self._in_gap, self._run[:] = False, 0
            return
        total = self._run + np.cumsum(missing & ~absent[:, None], axis=0)
        run = total - np.maximum.accumulate(np.where(missing, 0, total), axis=0)
        self._partial += total[-1] - self._run
        self._run = run[-1]
        lost = absent | (missing & (run <= DEAD_S * self._rate_hz)).any(axis=1)
        if self._columns:
            lost |= missing.all(axis=1)
        self._lost += int(lost.sum())
        self.gaps += int((lost & ~np.append(self._in_gap, lost[:-1])).sum())
        self._in_gap = bool(lost[-1])


def describe_missing(counts: Mapping[str, int]) -> tuple[str, ...]:
    """A note on how many values each electrode lacked, if any did."""
    listed = [f"{label} ({count})" for label, count in counts.items()][:12]
    return (f"Missing values count as gaps, in {', '.join(listed)}.",) if listed else ()


def count_losses(
    eeg: Floats, rate_hz: float, channels: Sequence[str], columns: Sequence[int]
) -> Losses:
    """The losses in a whole recording (n, every column)."""
    losses = Losses(rate_hz, channels, columns)
    for start in range(0, len(eeg), BLOCK):
        losses.add(eeg[start : start + BLOCK])
    return losses
