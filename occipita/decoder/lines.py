"""Evidence that needs no phase: power at each target's harmonics, in its spatial patterns."""

import numpy as np

from occipita.arrays import Complexes, Floats, Ints
from occipita.decoder.frontend import MAINS_HZ
from occipita.decoder.noise import Noise
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.spans import Spans
from occipita.decoder.whiten import Whitener

HARMONICS = 3
HIGHEST_HZ = 80.0
# With no calibration: each harmonic's power for a sample, over the noise, in every direction.
UNKNOWN_SNR = np.array([0.006, 0.004, 0.0015])


def line_hz(hz: Floats) -> Floats:
    """Each target's harmonics (targets, HARMONICS)."""
    return np.outer(hz, np.arange(1, HARMONICS + 1))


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


class Lines:
    """A response is a mix, of random size and phase, of a few patterns; uncalibrated, of any."""

    def __init__(
        self, hz: Floats, patterns: Complexes | None, lengths: Ints, channels: int, rate_hz: float
    ) -> None:
        self._hz, self._patterns = hz, patterns
        clear = np.abs(hz[..., None] - MAINS_HZ).min(axis=-1) > 0.6
        self._usable = clear & (hz < min(HIGHEST_HZ, 0.45 * rate_hz))
        self._demodulator = Demodulator(hz)
        self._spans = Spans(lengths, 2 * hz.size * channels)

    def aim(self, noise: Noise) -> None:
        """Find where the responses lie, and how strong they are, under the present whitener."""
        self._channels = int(noise.use.sum())
        if self._patterns is not None and noise.whitener is not None:
            white = self._patterns @ gain_at(noise.whitener, self._hz)
            snr, mix = np.linalg.eigh(white @ white.conj().mT)
            snr = np.maximum(snr, 1e-12)
            self._directions = (white.conj().mT @ mix) / np.sqrt(snr)[..., None, :]
            self._snr = snr * self._usable[..., None]

    def weigh(self, weighted: Floats, samples: Floats, step: int) -> tuple[Floats, Floats]:
        """The evidence (steps, spans, targets) for each target, and each line's power.

        `weighted` is whitened EEG (n, channels) from `step` on, and `samples` (steps, spans, 1, 1)
        the sum of its weights.
        """
        amplitudes = self._demodulator.amplitudes(weighted.reshape(len(samples), STEP, -1), step)
        sums = self._spans.feed(amplitudes.reshape(len(samples), -1).view(np.float64))
        sums = sums.reshape(*samples.shape[:2], *self._hz.shape, -1)
        power = np.vecdot(sums, sums) / samples
        if self._patterns is None:
            snr = UNKNOWN_SNR * self._usable * samples
            return evidence_of_power(power, snr, self._channels).sum(axis=3), power
        by_line = sums.view(np.complex128).reshape(-1, *self._directions.shape[:3])
        along = (by_line.transpose(1, 2, 0, 3) @ self._directions).transpose(2, 0, 1, 3)
        aimed = np.square(np.abs(along)).reshape(*samples.shape[:2], len(self._hz), -1) / samples
        snr = self._snr.reshape(len(self._hz), -1) * samples
        return evidence_of_power(aimed, snr, 1).sum(axis=3), power


def evidence_of_power(power: Floats, snr: Floats, directions: int) -> Floats:
    """The log-likelihood ratio for amplitudes of random phase, against noise of power 1 in each."""
    spread = 1 + snr
    return power * (snr / spread) - directions * np.log(spread)


def sinusoids_in(eeg: Floats, lines_hz: Floats) -> Floats:
    """The least-squares fit to `eeg` (n, channels) of steady sinusoids at `lines_hz` (lines,)."""
    waves = carrier(lines_hz, np.arange(float(len(eeg)))).view(np.float64)
    gram = waves.T @ waves + 1e-6 * np.eye(waves.shape[1])
    return waves @ np.linalg.solve(gram, waves.T @ np.nan_to_num(eeg))
