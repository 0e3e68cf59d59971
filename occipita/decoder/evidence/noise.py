"""The background EEG's covariance and whitener, adapted as the EEG comes."""

import numpy as np

from occipita.core.arrays import Bools, Floats
from occipita.decoder.evidence.whiten import ORDER, Whitener, lagged, whitener_of
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.tuning import NoiseTuning


def step_weights(power: Floats, channels: int, tuning: NoiseTuning) -> Floats:
    """Inverse-variance weights for steps whose whitened power is `power` times the usual.

    Few channels give a rough variance, which is shrunk towards 1.
    """
    share = min(channels / tuning.enough_channels, 1)
    return 1 / np.maximum(share * power + (1 - share), tuning.least_variance)


class NoiseModel:
    """The lagged covariance C = (n₀·C₀ + S) / (n₀ + n), in µV², and its whitener.

    C₀ is the calibration's `covariance`, which counts as n₀ samples. S is the exponentially
    forgotten scatter of n recent samples. With no C₀, `whitener` is None until the warm-up ends.
    It reads the channels marked in `good`, and `channels` is their number.
    """

    def __init__(self, covariance: Floats | None, good: Bools, tuning: NoiseTuning) -> None:
        self.good, self._tuning = good, tuning
        self.whitener: Whitener | None = None
        self._calibrated = covariance
        self._sum = np.zeros(((ORDER + 1) * len(good),) * 2)
        self._count = 0.0
        self._usual_power = 1.0
        self.nulled: Floats | None = None  # the lagged covariance of known interference
        self.refit()

    def relative_power(self, white: Floats) -> Floats:
        """Each step's power (steps,) in whitened EEG (n, channels), where 1 is the usual."""
        return np.square(white).reshape(len(white) // STEP, -1).sum(axis=1) / self._usual_power

    def update(self, background: Floats, weight: Floats) -> None:
        """Take in (ORDER + n, channels) of EEG less its response, with each step's weight.

        It counts from the next `refit`.
        """
        rows = lagged(background, ORDER) * np.repeat(np.sqrt(weight), STEP)[:, None]
        count = STEP * np.count_nonzero(weight)
        kept = np.exp(-count / RATE_HZ / self._tuning.memory_s)
        self._sum = kept * self._sum + rows.T @ rows
        self._count = kept * self._count + count

    def set_channels(self, good: Bools) -> None:
        """Read other channels. Nothing recent is known of one that has come back."""
        if (good & ~self.good).any():
            self._sum, self._count = np.zeros_like(self._sum), 0.0
        self.good = good
        self.refit()

    def refit(self) -> None:
        """Compute the whitener from the covariance so far, with a null for each known line."""
        tuning = self._tuning
        self.channels = int(self.good.sum())
        if self._calibrated is not None:
            prior = tuning.calibration_weight_s * RATE_HZ
            covariance = (prior * self._calibrated + self._sum) / (prior + self._count)
        elif self._count >= tuning.warm_up_s * RATE_HZ:
            covariance = self._sum / self._count
            # Few samples overfit, so the terms between channels are shrunk.
            same_channel = np.tile(np.eye(len(self.good)), (ORDER + 1, ORDER + 1))
            share = len(covariance) / (len(covariance) + self._count)
            covariance *= 1 - tuning.shrinkage * share * (1 - same_channel)
        else:
            self.whitener = None
            return
        self.whitener = whitener_of(covariance, self.good, tuning.loading, self.nulled)
        taps = self.whitener.taps.reshape(len(covariance), -1)
        self._usual_power = STEP * float(np.vdot(taps, covariance @ taps))
