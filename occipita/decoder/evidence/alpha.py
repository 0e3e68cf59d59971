"""The alpha rhythm, which shares the targets' band and grows tenfold when the eyes close.

It is every target's rival: a rhythm of any phase, size and pattern, made likelier by a rise in
the band's power. Without a calibration neither the person's usual alpha nor their response is
known, and only a response that lasts can be told from a burst.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import butter, lfilter

from occipita.core.arrays import Bools, Floats, Ints
from occipita.decoder.evidence.lines import evidence_of_power, line_hz
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.spans import USUAL_LONGEST

BAND_HZ = (7.0, 14.0)
RHYTHM_SNR = 0.01  # for a sample, in every direction
LEAST_SPAN = 25  # steps over which a rise is judged
IDLE_PER_RISE = 0.8  # in a window's score, for each e-fold by which its own power is above usual
COST_PER_S = 3.0  # against a rhythm that keeps its phase beyond the usual spans
_ALPHA, _THETA, _BETA = (
    butter(2, band_hz, "bandpass", fs=RATE_HZ) for band_hz in (BAND_HZ, (3, 6), (16, 30))
)


@dataclass(frozen=True)
class Wariness:
    harmonics: tuple[float, ...]  # which of a target's the rhythm can explain
    rhythm_cost: float  # the evidence that a rhythm needs before it is believed
    usual_rise: float  # that open eyes show
    per_rise: float  # evidence against every target, for each e-fold rise beyond that


CALIBRATED = Wariness((1, 1, 0), rhythm_cost=3, usual_rise=1.5, per_rise=4)
UNCALIBRATED = Wariness((1, 0, 0), 8, usual_rise=1.5, per_rise=20)


def alpha_power(eeg: Floats) -> Floats:
    """Each channel's typical power (channels,) in the band, in background EEG (n, channels)."""
    power = np.square(lfilter(*_ALPHA, eeg, axis=0))
    seconds = np.array_split(power, max(int(len(power) / RATE_HZ), 1))
    return np.median([second.mean(axis=0) for second in seconds], axis=0)


class Alpha:
    """`baseline` is the calibration's `alpha_power`. With none, the flanking bands stand in."""

    def __init__(self, baseline: Floats | None, hz: Floats, lengths: Ints, channels: int) -> None:
        self._scale = None if baseline is None else 1 / (baseline + 1e-9)
        self._wariness = wariness = UNCALIBRATED if baseline is None else CALIBRATED
        lines_hz = line_hz(hz)
        line_in_band = (lines_hz > BAND_HZ[0] - 0.5) & (lines_hz < BAND_HZ[1] + 0.5)
        in_band = line_in_band[:, 0]
        self._idle_per_rise = IDLE_PER_RISE * (baseline is not None and in_band.mean() > 0.5)
        self._rivalled = np.maximum(np.outer(in_band, wariness.harmonics), line_in_band)
        self._spans = np.maximum(np.arange(len(lengths)), lengths.searchsorted(LEAST_SPAN))
        outlasting_s = np.maximum(lengths - USUAL_LONGEST, 0) * STEP / RATE_HZ
        self._cost = wariness.rhythm_cost + COST_PER_S * outlasting_s[:, None, None]
        self._states = np.zeros((3, len(_ALPHA[1]) - 1, channels))

    def powers(self, eeg: Floats, use: Bools) -> tuple[Floats, Floats]:
        """Each step's power (steps,) in `eeg` (n, channels), and what it is measured against."""
        if self._scale is not None:
            power = self._power(0, eeg, self._scale * use)
            return power, np.full(len(power), STEP * np.count_nonzero(use))
        alpha, theta, beta = (self._power(band, eeg, use) for band in range(3))
        return alpha, theta + 0.4 * beta

    def evidence(self, powers: Floats, lines: Floats, samples: Floats, channels: int) -> Floats:
        """For alpha in each target's place (steps, spans, targets).

        From `powers` (steps, spans, 2), each line's whitened power (steps, spans, targets,
        harmonics), and the samples (steps, spans, 1, 1), all summed over the spans.
        """
        wariness = self._wariness
        rhythm = evidence_of_power(lines, RHYTHM_SNR * samples, channels) - self._cost
        closed = wariness.per_rise * _rise(powers.take(self._spans, axis=1), wariness.usual_rise)
        return np.vecdot(np.maximum(rhythm, 0), self._rivalled) + closed[..., None]

    def idleness(self, powers: Floats) -> Floats:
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
