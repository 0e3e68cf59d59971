"""Evidence that needs no phase: power at each target's harmonics, in its spatial patterns."""

import numpy as np

from occipita.arrays import Bools, Complexes, Floats
from occipita.decoder.frontend import MAINS_HZ
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.whiten import Whitener

HARMONICS = 3
HIGHEST_HZ = 80.0
# With no calibration: each harmonic's power for a sample, over the noise, in every direction.
UNKNOWN_SNR = np.array([0.006, 0.004, 0.0015])


def line_hz(hz: Floats) -> Floats:
    """Each target's harmonics (targets, HARMONICS)."""
    return np.outer(hz, np.arange(1, HARMONICS + 1))


def usable(lines_hz: Floats, rate_hz: float = RATE_HZ) -> Bools:
    """Which lines were sampled fast enough, and are clear of the mains."""
    clear = np.abs(lines_hz[..., None] - MAINS_HZ).min(axis=-1) > 0.6
    return clear & (lines_hz < min(HIGHEST_HZ, 0.45 * rate_hz))


def carrier(lines_hz: Floats, samples: Floats) -> Complexes:
    """exp(−2πi·hz·t), shaped (*samples.shape, *lines_hz.shape)."""
    return np.exp(np.multiply.outer(samples, lines_hz * (-2j * np.pi / RATE_HZ)))


def gain_at(whitener: Whitener, lines_hz: Floats) -> Complexes:
    """The whitener's response (..., channels in, channels out) at each frequency."""
    delays = carrier(lines_hz.ravel(), np.arange(whitener.order, -1.0, -1)).T
    gain = delays @ whitener.taps.reshape(len(whitener.taps), -1)
    return gain.reshape(*lines_hz.shape, *whitener.taps.shape[1:])


class Demodulator:
    def __init__(self, lines_hz: Floats) -> None:
        self._lines_hz = lines_hz.ravel()
        self._within = carrier(self._lines_hz, np.arange(float(STEP))).T

    def amplitudes(self, white: Floats, first_step: int) -> Complexes:
        """Each step's Fourier sums (steps, lines, channels) of (steps, STEP, channels)."""
        starts = np.arange(first_step, first_step + len(white)) * float(STEP)
        return (self._within @ white) * carrier(self._lines_hz, starts)[..., None]


def directions_of(patterns: Complexes, gain: Complexes) -> tuple[Complexes, Floats]:
    """Where whitened responses lie (..., channels, rank), and their power there (..., rank).

    A response is a mix, of random size and phase, of `patterns` (..., rank, channels).
    """
    white = patterns @ gain
    snr, mix = np.linalg.eigh(white @ white.conj().mT)
    snr = np.maximum(snr, 1e-12)
    return (white.conj().mT @ mix) / np.sqrt(snr)[..., None, :], snr


def evidence_of_power(power: Floats, snr: Floats) -> Floats:
    """The log-likelihood ratio for a complex amplitude of random phase, against noise of power 1."""
    return power * (snr / (1 + snr)) - np.log1p(snr)


def sinusoids_in(eeg: Floats, lines_hz: Floats) -> Floats:
    """The least-squares fit to `eeg` (n, channels) of steady sinusoids at `lines_hz` (lines,)."""
    waves = carrier(lines_hz, np.arange(float(len(eeg)))).view(np.float64)
    gram = waves.T @ waves + 1e-6 * np.eye(waves.shape[1])
    return waves @ np.linalg.solve(gram, waves.T @ np.nan_to_num(eeg))
