"""The spatial patterns of each target's harmonics, for decoding without the phase."""

from collections.abc import Sequence

import numpy as np

from occipita.calibration.evidence.white_trials import WhiteTrial
from occipita.core.arrays import Complexes, Floats
from occipita.decoder.evidence.lines import gain_at
from occipita.decoder.evidence.whiten import Whitener
from occipita.decoder.signal import STEP

RANK = 4  # patterns for each harmonic
STEADY_STEPS = 30  # over which a response is taken to keep its phase
POOLING = 0.5  # how much of a harmonic's patterns comes from the other harmonics and targets
CHANCE_SNR = 0.5 / (STEP * STEADY_STEPS)  # what noise alone shows in its luckiest direction
LEAST_SNR = 2e-4
LEAST_SHARE = 0.25  # of a target's strongest harmonic: the others may just have been missed


def fit_patterns(trials: Sequence[WhiteTrial], lines_hz: Floats, whitener: Whitener) -> Complexes:
    """(targets, harmonics, rank, channels), in microvolts: where each line has more than noise."""
    excess = _excess(trials, lines_hz, np.diag(whitener.taps[-1].any(axis=0)))
    channels = excess.shape[-1]
    gain = gain_at(whitener, lines_hz)
    undo = np.linalg.pinv(gain)
    strongest = _leading(excess - CHANCE_SNR * np.eye(channels), 2)
    strength, raw = _power(strongest), strongest @ undo
    least = LEAST_SHARE * np.linalg.eigvalsh(excess)[..., -1].max(axis=1)
    for line in np.ndindex(lines_hz.shape):
        # A person's responses come from the same few sources, the more so at near frequencies.
        others = raw @ gain[line]
        share = strength / _power(others) * np.exp(-(np.log(lines_hz / lines_hz[line]) ** 2))
        share[line] = 0
        rows = (others * np.sqrt(share)[..., None, None]).reshape(-1, channels)
        pooled = 0.9 * rows.T @ rows.conj() / _power(rows) + 0.1 * np.eye(channels) / channels
        size = max(np.vdot(pooled, excess[line]).real / _power(pooled), LEAST_SNR)
        excess[line] += POOLING * (size * pooled - excess[line])
        shortfall = least[line[0]] - np.linalg.eigvalsh(excess[line])[-1]
        excess[line] += max(shortfall, 0) * pooled
    return _leading(excess, RANK) @ undo


def _excess(trials: Sequence[WhiteTrial], lines_hz: Floats, noise: Floats) -> Complexes:
    """Each line's covariance (targets, harmonics, channels, channels), less the noise's."""
    scatter = np.zeros((*lines_hz.shape, *noise.shape), complex)
    counts = np.full(len(lines_hz), 1e-9)
    for trial in trials:
        sums = trial.amplitudes(lines_hz[trial.label])
        length = min(STEADY_STEPS, len(sums))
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
