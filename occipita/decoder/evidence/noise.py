"""The background EEG as it is now: the calibration's, moved towards the last seconds'."""

import numpy as np

from occipita.core.arrays import Bools, Floats
from occipita.decoder.evidence.whiten import ORDER, Whitener, lagged, whitener_of
from occipita.decoder.signal import RATE_HZ, STEP

MEMORY_S = 20.0
CALIBRATION_WEIGHT_S = 10.0
QUIETEST = 0.9  # a step's power may be low only where there is no response to be seen
ENOUGH_CHANNELS = 8  # for one step to give its own variance
WARM_UP_S = 1.8  # of EEG before anything can be judged without a calibration


def trust(power: Floats, channels: int) -> Floats:
    """The weight of a step whose whitened power is `power` times the usual: 1 over its variance.

    Few channels give a rough variance, which is shrunk towards the usual.
    """
    share = min(channels / ENOUGH_CHANNELS, 1)
    return 1 / np.maximum(share * power + (1 - share), QUIETEST)


class Noise:
    """Owns the whitener, and remakes it as the background or the working channels change."""

    def __init__(self, covariance: Floats | None, use: Bools) -> None:
        self.use = use
        self.whitener: Whitener | None = None
        self._calibrated = covariance
        self._sum = np.zeros(((ORDER + 1) * len(use),) * 2)
        self._count = 0.0
        self._usual_power = 1.0
        self.nulled: Floats | None = None  # the lagged covariance of known interference
        self.remake()

    def power(self, white: Floats) -> Floats:
        """Each step's power (steps,) in whitened EEG (n, channels), where 1 is the usual."""
        return np.square(white).reshape(len(white) // STEP, -1).sum(axis=1) / self._usual_power

    def learn(self, background: Floats, weight: Floats) -> None:
        """Take in (ORDER + n, channels) of EEG less its response, with each step's weight.

        It counts from the next `remake`.
        """
        rows = lagged(background, ORDER) * np.repeat(np.sqrt(weight), STEP)[:, None]
        count = STEP * np.count_nonzero(weight)
        kept = np.exp(-count / RATE_HZ / MEMORY_S)
        self._sum = kept * self._sum + rows.T @ rows
        self._count = kept * self._count + count

    def switch(self, use: Bools) -> None:
        """Read other channels. Nothing recent is known of one that has come back."""
        if (use & ~self.use).any():
            self._sum, self._count = np.zeros_like(self._sum), 0.0
        self.use = use
        self.remake()

    def remake(self) -> None:
        if self._calibrated is not None:
            prior = CALIBRATION_WEIGHT_S * RATE_HZ
            covariance = (prior * self._calibrated + self._sum) / (prior + self._count)
        elif self._count >= WARM_UP_S * RATE_HZ:
            covariance = self._sum / self._count
            # Few samples fit themselves too well, unless the channels' overlap is played down.
            own = np.tile(np.eye(len(self.use)), (ORDER + 1, ORDER + 1))
            share = len(covariance) / (len(covariance) + self._count)
            covariance *= 1 - 0.1 * share * (1 - own)
        else:
            self.whitener = None
            return
        self.whitener = whitener_of(covariance, self.use, self.nulled)
        taps = self.whitener.taps.reshape(len(covariance), -1)
        self._usual_power = STEP * float(np.vdot(taps, covariance @ taps))
