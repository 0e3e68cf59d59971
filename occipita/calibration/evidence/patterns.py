"""The spatial patterns of each target's harmonics, for decoding without the phase."""

from collections.abc import Sequence

import numpy as np

from occipita.calibration.evidence.white_trials import WhiteTrial
from occipita.core.arrays import Complexes, Floats
from occipita.decoder.evidence.fourier import gain_at
from occipita.decoder.evidence.whiten import Whitener
from occipita.decoder.signal import STEP
from occipita.decoder.tuning import FitTuning


def fit_patterns(
    trials: Sequence[WhiteTrial], lines_hz: Floats, whitener: Whitener, tuning: FitTuning
) -> Complexes:
    """The patterns (targets, harmonics, rank, channels), in microvolts, of each line.

    They are the leading eigenvectors of the line's whitened cross-spectrum less the noise's, after
    shrinkage towards the other lines' patterns.
    """
    excess = _excess(trials, lines_hz, np.diag(whitener.taps[-1].any(axis=0)), tuning.steady_steps)
    channels = excess.shape[-1]
    gain = gain_at(whitener, lines_hz)
    unwhiten = np.linalg.pinv(gain)
    chance_snr = tuning.chance_power / (STEP * tuning.steady_steps)
    strongest = _leading(excess - chance_snr * np.eye(channels), tuning.pooled_rank)
    strength, raw = _power(strongest), strongest @ unwhiten
    least = tuning.least_harmonic_share * np.linalg.eigvalsh(excess)[..., -1].max(axis=1)
    for line in np.ndindex(lines_hz.shape):
        # A person's responses come from the same few sources, the more so at near frequencies.
        others = raw @ gain[line]
        share = strength / _power(others) * np.exp(-(np.log(lines_hz / lines_hz[line]) ** 2))
        share[line] = 0
        rows = (others * np.sqrt(share)[..., None, None]).reshape(-1, channels)
        pooled = (1 - tuning.isotropic_share) * rows.T @ rows.conj() / _power(rows)
        pooled += tuning.isotropic_share * np.eye(channels) / channels
        size = max(np.vdot(pooled, excess[line]).real / _power(pooled), tuning.least_snr)
        excess[line] += tuning.pooling * (size * pooled - excess[line])
        shortfall = least[line[0]] - np.linalg.eigvalsh(excess[line])[-1]
        excess[line] += max(shortfall, 0) * pooled
    return _leading(excess, tuning.rank) @ unwhiten


def _excess(
    trials: Sequence[WhiteTrial], lines_hz: Floats, noise: Floats, steady_steps: int
) -> Complexes:
    """Each line's covariance (targets, harmonics, channels, channels), less the noise's."""
    scatter = np.zeros((*lines_hz.shape, *noise.shape), complex)
    counts = np.full(len(lines_hz), 1e-9)
    for trial in trials:
        sums = trial.amplitudes(lines_hz[trial.label])
        length = min(steady_steps, len(sums))
        for start in np.linspace(0, len(sums) - length, 2 * len(sums) // length - 1).astype(int):
            samples = STEP * trial.weight[start : start + length].sum()
            total = sums[start : start + length].sum(axis=0)
            scatter[trial.label] += total[:, :, None] * total[:, None].conj() - samples * noise
            counts[trial.label] += samples**2
    return scatter / counts[:, None, None, None]


def _leading(covariance: Complexes, rank: int) -> Complexes:
    """The leading eigenvectors as rows (..., rank, channels), each as long as its amplitude."""
    power, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(np.maximum(power, 1e-9))[..., None, :]).mT[..., -rank:, :]


def _power(matrices: Complexes) -> Floats:
    return np.square(np.abs(matrices)).sum(axis=(-2, -1)) + 1e-30
