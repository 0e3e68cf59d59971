"""The alpha rhythm, which shares the targets' band and grows tenfold when the eyes close."""

import numpy as np
from scipy.signal import butter, lfilter

from occipita.arrays import Floats
from occipita.decoder.signal import RATE_HZ, STEP

BAND_HZ = (7.0, 14.0)
_FILTER = butter(2, BAND_HZ, "bandpass", fs=RATE_HZ)
USUAL_RISE = 1.5  # that open eyes show
WARINESS = 4.0  # evidence for closed eyes, for each e-fold rise beyond that
MEMORY = 0.1  # of a block, in the slow mean from which an uncalibrated baseline is taken


def alpha_power(eeg: Floats) -> Floats:
    """Each channel's typical power (channels,) in the band, in background EEG (n, channels)."""
    power = np.square(lfilter(*_FILTER, eeg, axis=0))
    seconds = np.array_split(power, max(int(len(power) / RATE_HZ), 1))
    return np.median([second.mean(axis=0) for second in seconds], axis=0)


class Alpha:
    """Measures alpha against the calibration's, or else against the least that has been seen."""

    def __init__(self, baseline: Floats | None, channels: int) -> None:
        self._calibrated = baseline is not None
        self._scale = np.zeros(channels) if baseline is None else 1 / (baseline + 1e-9)
        self._slow: Floats | None = None
        self._block = np.zeros(channels)
        self._state = np.zeros((len(_FILTER[1]) - 1, channels))

    def feed(self, eeg: Floats, use: Floats) -> Floats:
        """How many times its baseline the power is in each step (steps,) of `eeg` (n, channels)."""
        band, self._state = lfilter(*_FILTER, eeg, axis=0, zi=self._state)
        band *= band
        self._block += band.sum(axis=0)
        return (band @ (self._scale * use)).reshape(-1, STEP).sum(axis=1) / (STEP * use.sum())

    def learn(self, samples: int, whole: bool) -> None:
        """End a block of this many samples. Only a `whole` one can lower the baseline."""
        power, self._block = self._block / samples, np.zeros_like(self._block)
        if whole and not self._calibrated:
            self._slow = power if self._slow is None else self._slow + MEMORY * (power - self._slow)
            self._scale = np.maximum(0.999 * self._scale, 1 / (self._slow + 1e-9))


def eyes_closed(rise: Floats) -> Floats:
    """The evidence that a rise in alpha gives against every target."""
    return WARINESS * np.log(np.maximum(rise / USUAL_RISE, 1))
