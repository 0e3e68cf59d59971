"""Evidence that needs no phase: power at each target's harmonics, in its spatial patterns."""

from typing import NamedTuple

import numpy as np

from occipita.core.arrays import Complexes, Floats, Ints
from occipita.decoder.evidence.noise import Noise
from occipita.decoder.evidence.whiten import Whitener
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.spans import Spans
from occipita.paradigm import MAINS_HZ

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


class LineScores(NamedTuple):
    """Each (steps, spans, targets, harmonics), over the spans that end at each step."""

    response: Floats  # the log-likelihood ratio for the target's response
    power: Floats  # whitened, summed over channels: background gives 1 for each
    interference: Floats  # the log-likelihood ratio for an unrelated line at or near it


class Lines:
    """A response is a mix, of random size and phase, of a few patterns; uncalibrated, of any."""

    def __init__(
        self, hz: Floats, patterns: Complexes | None, lengths: Ints, channels: int, rate_hz: float
    ) -> None:
        self._hz, self._patterns = hz, patterns
        clear = np.abs(hz[..., None] - MAINS_HZ).min(axis=-1) > 0.6
        self._usable = clear & (hz < min(HIGHEST_HZ, 0.45 * rate_hz))
        self._halves = np.abs(lengths[:, None] / 2 - lengths).argmin(axis=1)
        self.has_harmonic = self._usable[:, 1]
        self._demodulator = Demodulator(hz)
        self._spans = Spans(lengths, 2 * hz.size * channels)
        self.snr_per_s = RATE_HZ * (UNKNOWN_SNR * self._usable).sum(axis=1)  # (targets,)

    def aim(self, noise: Noise) -> None:
        """Find where the responses lie, and how strong they are, under the present whitener."""
        self._channels = int(noise.use.sum())
        if self._patterns is not None and noise.whitener is not None:
            gain = gain_at(noise.whitener, self._hz)
            white = self._patterns @ gain
            snr, mix = np.linalg.eigh(white @ white.conj().mT)
            snr = np.maximum(snr, 1e-12)
            directions = (white.conj().mT @ mix) / np.sqrt(snr)[..., None, :]
            common = gain.sum(axis=-2).conj()  # the pattern of interference in the reference
            common /= np.linalg.norm(common, axis=-1, keepdims=True) + 1e-30
            self._directions = np.concatenate([directions, common[..., None]], axis=-1)
            self._snr = snr * self._usable[..., None]
            self.snr_per_s = RATE_HZ * self._snr.sum(axis=(1, 2))

    def weigh(self, weighted: Floats, samples: Floats, step: int) -> LineScores:
        """Score each line over each span.

        `weighted` is whitened EEG (n, channels) from `step` on, and `samples` (steps, spans, 1, 1)
        the sum of its weights.
        """
        amplitudes = self._demodulator.amplitudes(weighted.reshape(len(samples), STEP, -1), step)
        flat = self._spans.feed(amplitudes.reshape(len(samples), -1).view(np.float64))
        sums = flat.view(np.complex128).reshape(*samples.shape[:2], *self._hz.shape, -1)
        power = np.vecdot(sums, sums).real / samples
        # A line a little off the frequency turns between a span's two halves.
        late = sums.take(self._halves, axis=1)
        overlap = np.vecdot(late, sums - late)
        detuned = 2 * (np.abs(overlap) - overlap.real) / samples
        anywhere = evidence_of_line(power + detuned, self._channels)
        if self._patterns is None:
            snr = UNKNOWN_SNR * self._usable * samples
            response = evidence_of_power(power, snr, self._channels)
            return LineScores(response, power, np.maximum(response + detuned, anywhere - 12))
        by_line = sums.reshape(-1, *sums.shape[2:]).transpose(1, 2, 0, 3)
        along = (by_line @ self._directions).transpose(2, 0, 1, 3).reshape(*power.shape, -1)
        aimed = np.square(np.abs(along)) / samples[..., None]
        response = evidence_of_power(aimed[..., :-1], self._snr * samples[..., None], 1).sum(axis=4)
        return LineScores(
            response, power, np.maximum(anywhere, evidence_of_line(aimed[..., -1], 1))
        )


def evidence_of_power(power: Floats, snr: Floats, directions: int) -> Floats:
    """The log-likelihood ratio for amplitudes of random phase, against noise of power 1 in each."""
    spread = 1 + snr
    return power * (snr / spread) - directions * np.log(spread)


def evidence_of_line(power: Floats, directions: int) -> Floats:
    """`evidence_of_power` at its most likely SNR: for a sinusoid of any size and any pattern."""
    excess = np.maximum(power / directions, 1)
    return directions * (excess - 1 - np.log(excess))


def sinusoids_in(eeg: Floats, lines_hz: Floats) -> Floats:
    """The least-squares fit to `eeg` (n, channels) of steady sinusoids at `lines_hz` (lines,)."""
    waves = carrier(lines_hz, np.arange(float(len(eeg)))).view(np.float64)
    gram = waves.T @ waves + 1e-6 * np.eye(waves.shape[1])
    return waves @ np.linalg.solve(gram, waves.T @ np.nan_to_num(eeg))
