"""The alpha rhythm, which shares the targets' band and grows tenfold when the eyes close.

It is every target's rival: a rhythm of any phase, size and pattern, made likelier by a rise in
the band's power. Without a calibration neither the person's usual alpha nor their response is
known, and only a response that lasts can be told from a burst.
"""

import numpy as np
from scipy.signal import butter, lfilter

from occipita.core.arrays import Bools, Floats, Ints
from occipita.decoder.evidence.fourier import HARMONICS, nominal_lines_hz
from occipita.decoder.evidence.lines import evidence_of_power
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.spans import USUAL_LONGEST
from occipita.decoder.tuning import AlphaTuning

BAND_HZ = (7.0, 14.0)  # physiology, as are the flanking bands; profiles store its power
THETA_HZ, BETA_HZ = (3.0, 6.0), (16.0, 30.0)
_ALPHA, _THETA, _BETA = (
    butter(2, band_hz, "bandpass", fs=RATE_HZ) for band_hz in (BAND_HZ, THETA_HZ, BETA_HZ)
)


def alpha_power(eeg: Floats) -> Floats:
    """Each channel's typical power (channels,) in the band, in background EEG (n, channels)."""
    power = np.square(lfilter(*_ALPHA, eeg, axis=0))
    seconds = np.array_split(power, max(int(len(power) / RATE_HZ), 1))
    return np.median([second.mean(axis=0) for second in seconds], axis=0)


class AlphaRival:
    """Scores alpha in each target's place: Σ max(rhythm − penalty, 0) + c·ln(rise in power).

    The sum is over the harmonics that alpha can explain, and `rhythm` is `evidence_of_power` in
    all channels. The rise is over the calibration's power or, with none, the flanking bands'.
    """

    def __init__(self, model: EvidenceModel, lengths: Ints, tuning: AlphaTuning) -> None:
        baseline, channels = model.alpha_power, len(model.paradigm.channels)
        self._tuning = tuning
        if baseline is None:
            self._scale = None
            harmonics, penalty = tuning.uncalibrated_harmonics, tuning.uncalibrated_rhythm_nats
            self._nats_per_rise = tuning.uncalibrated_nats_per_rise
        else:
            self._scale = 1 / (baseline + 1e-9)
            harmonics, penalty = tuning.harmonics, tuning.rhythm_nats
            self._nats_per_rise = tuning.nats_per_rise
        lines_hz, margin_hz = nominal_lines_hz(model.paradigm), tuning.band_margin_hz
        line_in_band = (lines_hz > BAND_HZ[0] - margin_hz) & (lines_hz < BAND_HZ[1] + margin_hz)
        in_band = line_in_band[:, 0]
        favours_idle = baseline is not None and in_band.mean() > 0.5
        self._idle_per_rise = tuning.idle_nats_per_rise * favours_idle
        explained = np.outer(in_band, np.arange(HARMONICS) < harmonics) | line_in_band
        self._explained = explained.astype(float)  # (targets, harmonics)
        shortest = lengths.searchsorted(tuning.rise_steps)
        self._rise_spans = np.maximum(np.arange(len(lengths)), shortest)
        beyond_usual_s = np.maximum(lengths - USUAL_LONGEST, 0) * STEP / RATE_HZ
        self._penalty = penalty + tuning.steady_nats_per_s * beyond_usual_s[:, None, None]
        self._states = np.zeros((3, len(_ALPHA[1]) - 1, channels))

    def powers(self, eeg: Floats, good: Bools) -> tuple[Floats, Floats]:
        """Each step's power (steps,) in `eeg` (n, channels), and what it is measured against."""
        if self._scale is not None:
            power = self._power(0, eeg, self._scale * good)
            return power, np.full(len(power), STEP * np.count_nonzero(good))
        alpha, theta, beta = (self._power(band, eeg, good) for band in range(3))
        return alpha, theta + self._tuning.beta_weight * beta

    def score(self, powers: Floats, lines: Floats, samples: Floats, channels: int) -> Floats:
        """The log-likelihood ratio (steps, spans, targets) for alpha in each target's place.

        From `powers` (steps, spans, 2), each line's whitened power (steps, spans, targets,
        harmonics), and the samples (steps, spans, 1, 1), all summed over the spans.
        """
        tuning = self._tuning
        rhythm = evidence_of_power(lines, tuning.rhythm_snr * samples, channels) - self._penalty
        rise = _rise(powers.take(self._rise_spans, axis=1), tuning.usual_rise)
        eyes_closed = self._nats_per_rise * rise[..., None]
        return np.vecdot(np.maximum(rhythm, 0), self._explained) + eyes_closed

    def idle_score(self, powers: Floats) -> Floats:
        """In favour of idle (steps,), from a window's `powers` (steps, 2).

        Where most targets lie in the band, a burst is apt to match one of them by chance.
        """
        return self._idle_per_rise * _rise(powers)

    def _power(self, band: int, eeg: Floats, weights: Floats | Bools) -> Floats:
        b, a = (_ALPHA, _THETA, _BETA)[band]
        filtered, self._states[band] = lfilter(b, a, eeg, axis=0, zi=self._states[band])
        return (filtered * filtered @ weights).reshape(-1, STEP).sum(axis=1)


def _rise(powers: Floats, allowed: float = 1.0) -> Floats:
    """By how many e-folds the first of `powers` (..., 2) is over `allowed` times the second."""
    return np.log(np.maximum(powers[..., 0] / (allowed * powers[..., 1] + 1e-9), 1))
