"""The sub-bands and sine references that the classical decoders share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import signal

from occipita.core.arrays import Floats
from occipita.decoder.signal import RATE_HZ
from occipita.evaluation.baselines.windows import Windows

HARMONICS = 5
PASS_TOP_HZ = 90.0
STOP_TOP_HZ = 100.0


@dataclass(frozen=True)
class Band:
    """A sub-band from `low_hz` up, and its weight in the sum over bands."""

    low_hz: float
    weight: float

    def filter(self, windows: Windows) -> Windows:
        """The windows in this band, each centred. No sample after a window's end is read."""
        samples = windows.eeg.shape[-1]
        if windows.earlier is None:
            return windows.with_eeg(apply_matrix(windows.eeg, _inside_window(self.low_hz, samples)))
        whole = np.concatenate([windows.earlier, windows.eeg], axis=-1)
        matrix = _continuous(self.low_hz, whole.shape[-1], samples)
        return windows.with_eeg(apply_matrix(whole, matrix))


def sub_bands(hz: Sequence[float], count: int) -> list[Band]:
    """Up to `count` bands. Band m starts at m times the lowest target (Chen and others, 2015)."""
    lowest_hz = max(np.floor(min(hz)), 1.0)
    return [
        Band(band * lowest_hz, band**-1.25 + 0.25)
        for band in range(1, count + 1)
        if band == 1 or band * lowest_hz < PASS_TOP_HZ - 10
    ]


@lru_cache(maxsize=64)
def _continuous(low_hz: float, read: int, samples: int) -> Floats:
    """The matrix (read, samples) of a causal filter that was running before the window began.

    The papers' steep filter, run one way, would delay a response past a trial's first window.
    """
    sos = signal.butter(4, [low_hz, PASS_TOP_HZ], "bandpass", fs=RATE_HZ, output="sos")
    return centre(signal.sosfilt(sos, np.eye(read))[:, -samples:]).astype(np.float32)


@lru_cache(maxsize=64)
def _inside_window(low_hz: float, samples: int) -> Floats:
    """The matrix (samples, samples) of the papers' zero-phase filter, for a window with no past."""
    stop_hz = max(low_hz - 2, low_hz / 2)
    order, edges = signal.cheb1ord([low_hz, PASS_TOP_HZ], [stop_hz, STOP_TOP_HZ], 3, 40, fs=RATE_HZ)
    sos = signal.cheby1(order, 0.5, edges, "bandpass", fs=RATE_HZ, output="sos")
    matrix = signal.sosfiltfilt(sos, np.eye(samples), padlen=min(6 * order, samples - 1))
    return centre(matrix).astype(np.float32)


def apply_matrix(eeg: Floats, matrix: Floats) -> Floats:
    """`eeg @ matrix` as one product, which is much faster than a stack of small ones."""
    return (eeg.reshape(-1, eeg.shape[-1]) @ matrix).reshape(*eeg.shape[:-1], -1)


def centre(eeg: Floats) -> Floats:
    """Subtract the mean over the last axis, which is time."""
    return eeg - eeg.mean(axis=-1, keepdims=True)


def references(hz: float, samples: int, start: int = 0) -> Floats:
    """Sines and cosines (rows, samples) at the harmonics of `hz` that the rate can hold."""
    lines_hz = hz * np.arange(1, HARMONICS + 1)
    time_s = (start + np.arange(samples)) / RATE_HZ
    phase = 2 * np.pi * np.outer(lines_hz[lines_hz < RATE_HZ / 2], time_s)
    return np.concatenate([np.sin(phase), np.cos(phase)])


def orthonormal(rows: Floats) -> Floats:
    """A basis of the span of `rows` (..., rows, samples). A flat or repeated row adds nothing."""
    rows = rows.astype(float)
    return np.linalg.solve(np.linalg.cholesky(ridge(rows @ rows.mT)), rows)


def ridge(scatter: Floats, share: float = 1e-8) -> Floats:
    """`scatter` (..., n, n), with `share` of its mean variance added to each."""
    size = scatter.shape[-1]
    level = np.trace(scatter, axis1=-2, axis2=-1)[..., None, None] / size
    return scatter + (share * level + 1e-30) * np.eye(size)
