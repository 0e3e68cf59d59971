"""Phase-unknown scores: power at each target's harmonics, in its spatial patterns."""

from typing import NamedTuple

import numpy as np

from occipita.core.arrays import Floats, Ints
from occipita.decoder.evidence.fourier import Demodulator, gain_at
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.evidence.noise import NoiseModel
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.spans import SpanSums
from occipita.decoder.tuning import LinesTuning
from occipita.paradigm import MAINS_HZ


class LineScores(NamedTuple):
    """Each (steps, spans, targets, harmonics), over the spans that end at each step."""

    response: Floats  # the log-likelihood ratio for the target's response
    power: Floats  # whitened, summed over channels: background gives 1 for each
    interference: Floats  # the log-likelihood ratio for an unrelated line at or near it


class PhaseUnknownScorer:
    """Scores each harmonic as a Gaussian mix, of random size and phase, of a few patterns.

    Over a span of N weighted samples, z is the whitened EEG's Fourier sum at the harmonic. With
    uᵢ the whitened patterns' orthonormal directions and sᵢ their SNRs for one sample, the score is
    Σᵢ `evidence_of_power`(|uᵢᴴz|² / N, N·sᵢ). With no calibration, all directions share one SNR.
    """

    def __init__(
        self, model: EvidenceModel, lengths: Ints, rate_hz: float, tuning: LinesTuning
    ) -> None:
        hz, channels = model.lines_hz, len(model.paradigm.channels)
        self._hz, self._patterns, self._tuning = hz, model.patterns, tuning
        off_mains = np.abs(hz[..., None] - MAINS_HZ).min(axis=-1) > tuning.mains_clearance_hz
        self._usable = off_mains & (
            hz < min(tuning.highest_hz, tuning.highest_share_of_rate * rate_hz)
        )
        self._halves = np.abs(lengths[:, None] / 2 - lengths).argmin(axis=1)
        self.has_harmonic = self._usable[:, 1]  # (targets,): the second harmonic can be seen
        self._demodulator = Demodulator(hz)
        self._spans = SpanSums(lengths, 2 * hz.size * channels)
        self._assumed_snr = np.array(tuning.uncalibrated_snr) * self._usable
        self.snr_per_s = RATE_HZ * self._assumed_snr.sum(axis=1)  # (targets,)

    def project(self, noise: NoiseModel) -> None:
        """Find where the responses lie, and how strong they are, under the present whitener."""
        self._channels = noise.channels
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

    def score(self, weighted: Floats, samples: Floats, step: int) -> LineScores:
        """Score each line over each span.

        `weighted` is whitened EEG (n, channels) from `step` on, and `samples` (steps, spans, 1, 1)
        the sum of its weights.
        """
        amplitudes = self._demodulator.amplitudes(weighted.reshape(len(samples), STEP, -1), step)
        flat = self._spans.feed(amplitudes.reshape(len(samples), -1).view(np.float64))
        sums = flat.view(np.complex128).reshape(*samples.shape[:2], *self._hz.shape, -1)
        power = np.vecdot(sums, sums).real / samples
        # A line a little off the frequency changes phase between a span's two halves.
        late = sums.take(self._halves, axis=1)
        overlap = np.vecdot(late, sums - late)
        detuned = 2 * (np.abs(overlap) - overlap.real) / samples
        any_line = evidence_of_line(power + detuned, self._channels)
        if self._patterns is None:
            snr = self._assumed_snr * samples
            response = evidence_of_power(power, snr, self._channels)
            any_line -= self._tuning.any_size_nats
            return LineScores(response, power, np.maximum(response + detuned, any_line))
        by_line = sums.reshape(-1, *sums.shape[2:]).transpose(1, 2, 0, 3)
        along = (by_line @ self._directions).transpose(2, 0, 1, 3).reshape(*power.shape, -1)
        projected = np.square(np.abs(along)) / samples[..., None]
        response = evidence_of_power(projected[..., :-1], self._snr * samples[..., None], 1).sum(
            axis=4
        )
        return LineScores(
            response, power, np.maximum(any_line, evidence_of_line(projected[..., -1], 1))
        )


def evidence_of_power(power: Floats, snr: Floats, directions: int) -> Floats:
    """The log-likelihood ratio P·s / (1 + s) − d·ln(1 + s), in nats.

    It is that of d complex Gaussian amplitudes with total power P, for variance 1 + s against 1.
    """
    spread = 1 + snr
    return power * (snr / spread) - directions * np.log(spread)


def evidence_of_line(power: Floats, directions: int) -> Floats:
    """`evidence_of_power` at its maximum-likelihood SNR: a sinusoid of any size and pattern."""
    excess = np.maximum(power / directions, 1)
    return directions * (excess - 1 - np.log(excess))
