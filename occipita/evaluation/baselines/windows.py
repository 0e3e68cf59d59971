"""Windows with their place in the flicker, and the classifiers that judge them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from occipita.core.arrays import Floats, Ints
from occipita.decoder.signal import RATE_HZ, STEP, Signal

UNKNOWN = -1
EARLIER = 200  # samples before a window that come with it, for filters to settle on


@dataclass(frozen=True)
class Windows:
    """Windows of EEG. `earlier` is None for those with no past, such as generated ones."""

    eeg: Floats  # (n, channels, samples)
    start: Ints  # (n,): samples from the flicker's onset to the window's, or UNKNOWN
    earlier: Floats | None = None  # (n, channels, EARLIER): 0 up to the last gap or other trial

    def __len__(self) -> int:
        return len(self.eeg)

    def __getitem__(self, rows: Any) -> Windows:
        earlier = None if self.earlier is None else self.earlier[rows]
        return Windows(self.eeg[rows], self.start[rows], earlier)

    def with_eeg(self, eeg: Floats) -> Windows:
        """Other samples at the same places in the flicker, with no past."""
        return Windows(eeg, self.start)


class Classifier(Protocol):
    """A fitted model that scores each window on its own."""

    def scores(self, windows: Windows) -> Floats:
        """Log-scores (n, targets + 1). Idle is last."""
        ...


def fill_dead_channels(signal: Signal) -> Signal:
    """Replace each NaN with the mean of the other electrodes at that sample."""
    dead = np.isnan(signal.eeg)
    live = (~dead).sum(axis=1, keepdims=True)
    mean = np.nansum(signal.eeg, axis=1, keepdims=True) / np.where(live, live, np.nan)
    return replace(signal, eeg=np.where(dead, mean, signal.eeg))


def cut(signal: Signal, ends: Ints, samples: int) -> Windows:
    """The windows of `signal` that end just before each of `ends`, with their earlier samples."""
    padded = np.pad(signal.eeg.astype(np.float32), ((EARLIER + samples, 0), (0, 0)))
    whole = sliding_window_view(padded, EARLIER + samples, axis=0)[ends]
    earlier, eeg = whole[..., :EARLIER], whole[..., EARLIER:]
    # EEG from before a gap does not join on to the window.
    earlier[np.logical_or.accumulate(np.isnan(earlier)[..., ::-1], axis=-1)[..., ::-1]] = 0
    start = np.round(signal.age_s[ends - 1] * RATE_HZ) - (samples - 1)
    return Windows(eeg, np.where(start >= 0, start, UNKNOWN).astype(int), earlier)


def join_windows(parts: Sequence[Windows]) -> Windows:
    """One after another. They keep their earlier samples only if all have them."""
    earlier = [part.earlier for part in parts if part.earlier is not None]
    return Windows(
        np.concatenate([part.eeg for part in parts]),
        np.concatenate([part.start for part in parts]),
        np.concatenate(earlier) if len(earlier) == len(parts) else None,
    )


class WindowScorer:
    """A classifier as a `Scorer`, which the pipeline can gate."""

    def __init__(self, classifier: Classifier, samples: int, classes: int) -> None:
        self._classifier, self._samples, self._classes = classifier, samples, classes
        self._past: Signal | None = None

    def feed(self, signal: Signal) -> Floats:
        """Log-scores (steps, classes) for whole steps of signal. A window with a gap gets zeros."""
        scores = np.zeros((len(signal) // STEP, self._classes))
        past = self._past or signal[:0]
        whole = Signal(
            np.concatenate([past.eeg, fill_dead_channels(signal).eeg]),
            np.concatenate([past.light, signal.light]),
            np.concatenate([past.age_s, signal.age_s]),
        )
        self._past = whole[-(EARLIER + self._samples) :]
        ends = len(past) + STEP * np.arange(1, len(scores) + 1)
        steps = np.flatnonzero(ends >= self._samples)
        windows = cut(whole, ends[steps], self._samples)
        valid = np.isfinite(windows.eeg).all(axis=(1, 2))
        if valid.any():
            scores[steps[valid]] = self._classifier.scores(windows[valid])
        return scores
