"""Phase-locked evidence: how well the EEG matches the response that the frames should cause."""

import numpy as np

from occipita.core.arrays import Floats
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.tuning import LockedTuning

# Design. The sums for each target: the residual's product with the response and with its slope,
# and the energies of those two.
SUMS = 4
RESIDUAL, SLOPE_RESIDUAL, ENERGY, SLOPE_ENERGY = range(SUMS)
HISTORY = 2  # earlier samples that the slope needs


def match_sums(white: Floats, weight: Floats) -> Floats:
    """Each step's products (steps, SUMS · targets) that `LockedScorer` needs summed.

    `white` (targets + 1, HISTORY + n, channels) holds each response and, last, the weighted EEG.
    """
    shape = (len(white), len(weight), -1)
    now, before, earlier = (
        white[:, at : at + len(weight) * STEP].reshape(shape) for at in (2, 1, 0)
    )
    sums = np.empty((SUMS, len(white) - 1, len(weight)))
    sums[ENERGY] = np.vecdot(now[:-1], now[:-1]) * weight
    sums[RESIDUAL] = np.vecdot(now[:-1], now[-1]) - sums[ENERGY]
    # The same two for the response's slope. Summed by parts, they need no later sample.
    crossed = np.vecdot(now[:-1], before[-1]) - np.vecdot(before[:-1], now[-1])
    sums[SLOPE_RESIDUAL] = crossed / 2
    sums[SLOPE_ENERGY] = (sums[ENERGY] - np.vecdot(now[:-1], earlier[:-1]) * weight) / 2
    return sums.reshape(-1, len(weight)).T


class LockedScorer:
    """A matched filter that allows for small Gaussian errors in a response's size and latency.

    For whitened EEG e and response m, L = Σ (e·m − m²/2) + Σⱼ (vⱼ·rⱼ² / sⱼ − ln sⱼ) / 2. Here j
    is m or its slope, vⱼ the variance of its coefficient, rⱼ its product with the residual e − m,
    and sⱼ = 1 + vⱼ · its energy.
    """

    def __init__(self, tuning: LockedTuning) -> None:
        self._variance = np.square([tuning.gain_sd, tuning.jitter_s * RATE_HZ])[:, None]
        self._exponent = tuning.unlocked_exponent

    def score(self, sums: Floats) -> Floats:
        """L (..., targets), in nats, from `match_sums` totalled over spans."""
        sums = sums.reshape(*sums.shape[:-1], SUMS, -1)
        residual, energy = sums[..., :ENERGY, :], sums[..., ENERGY:, :]
        spread = 1 + self._variance * np.abs(energy)
        allowance = (self._variance * residual * residual / spread - np.log(spread)).sum(axis=-2)
        return sums[..., RESIDUAL, :] + (sums[..., ENERGY, :] + allowance) / 2

    def mixture(self, sums: Floats, unlocked: Floats, lock: float) -> Floats:
        """ln(lock · exp(L) + (1 − lock)² · exp(`unlocked`)), with the default exponent.

        `unlocked` is the phase-unknown evidence less alpha's. The gate takes alpha's off again,
        since a rhythm out of phase is far likelier to be alpha than a jump in latency.
        """
        locked = self.score(sums) + np.log(lock + 1e-300)
        return np.logaddexp(locked, unlocked + self._exponent * np.log1p(-lock))
