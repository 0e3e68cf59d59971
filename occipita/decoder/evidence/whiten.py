"""Whitening by a multichannel autoregression, which does the work of a filter bank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from occipita.core.arrays import Bools, Floats
from occipita.decoder.tuning import DEFAULT_TUNING

ORDER = 16  # design: the autoregression's order, which fixes the shape of stored covariances


@dataclass(frozen=True)
class Whitener:
    """`taps` (order + 1, channels, channels): out[t] = Σ eeg[t − order + i] @ taps[i]."""

    taps: Floats

    @property
    def order(self) -> int:
        """How many past samples each output needs."""
        return len(self.taps) - 1

    def apply(self, eeg: Floats) -> Floats:
        """Whiten (..., n, channels). The first `order` samples are only history, and dropped."""
        rows, outputs = lagged(eeg, self.order), self.taps.shape[-1]
        white = rows.reshape(-1, rows.shape[-1]) @ self.taps.reshape(-1, outputs)  # in one product
        return white.reshape(*rows.shape[:-1], outputs)


def lagged(eeg: Floats, order: int) -> Floats:
    """Each sample of (..., n, channels) after its past: (..., n − order, (order + 1)·channels)."""
    eeg = np.ascontiguousarray(eeg)
    *batch, count, channels = eeg.shape
    strides = (*eeg.strides[:-2], channels * eeg.itemsize, eeg.itemsize)
    shape = (*batch, max(count - order, 0), (order + 1) * channels)
    # Overlapping rows of one buffer; NumPy's own helper for that costs more than a whole filter.
    return np.ndarray(shape, eeg.dtype, eeg, 0, strides).copy()


def lagged_covariance(stretches: Sequence[Floats], order: int = ORDER) -> Floats:
    """The covariance of `lagged` over the valid samples of (n, channels) stretches."""
    rows = np.concatenate([lagged(eeg, order) for eeg in stretches if len(eeg) > order])
    rows = rows[~np.isnan(rows).any(axis=1)]
    return rows.T @ rows / len(rows)


def whitener_of(
    covariance: Floats, good: Bools, loading: float, nulled: Floats | None = None
) -> Whitener:
    """The filter that turns EEG with this lagged covariance into unit-variance innovations.

    It reads only the channels in `good` (channels,). `loading` adds white noise, as a share of the
    power of a first difference. `nulled` is the lagged covariance of interference to remove too.
    """
    channels, count = len(good), int(good.sum())
    kept = np.flatnonzero(np.tile(good, len(covariance) // channels))
    joint = covariance.take(kept, axis=0).take(kept, axis=1)
    change = np.sort(2 * (joint.diagonal()[:count] - joint.diagonal(count)[:count]))
    joint.flat[:: len(joint) + 1] += loading * change[count // 2]
    if nulled is not None:
        joint += nulled.take(kept, axis=0).take(kept, axis=1)
    # The inverse Cholesky factor's last rows give the innovations. Rotating them to be symmetric
    # keeps each output near its own channel, so that it moves little when the covariance does.
    factor = cholesky(joint, check_finite=False)
    last = solve_triangular(
        factor, np.eye(len(joint), count, count - len(joint)), check_finite=False
    )
    left, _, right = np.linalg.svd(last[-count:])
    taps = np.zeros((len(covariance), channels))
    taps[kept] = last @ (left @ right).T @ np.eye(channels)[good]
    return Whitener(taps.reshape(-1, channels, channels))


def fit_whitener(stretches: Sequence[Floats], order: int = ORDER) -> Whitener:
    """The whitener of some (n, channels) stretches of EEG, with the default loading."""
    every = np.ones(stretches[0].shape[1], dtype=bool)
    return whitener_of(lagged_covariance(stretches, order), every, DEFAULT_TUNING.noise.loading)
