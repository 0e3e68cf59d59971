"""Phase-locked evidence: how well the EEG matches the response that the frames should cause."""

import numpy as np

from occipita.core.arrays import Floats
from occipita.decoder.signal import RATE_HZ, STEP

SUMS = 4  # for each target
GAIN_SD = 0.25  # of a response's size, from gaze to gaze
JITTER_S = 0.002  # and of its latency
_VARIANCE = np.square([GAIN_SD, JITTER_S * RATE_HZ])[:, None]


def match_sums(white: Floats, weight: Floats) -> Floats:
    """Each step's products (steps, SUMS · targets) that `evidence_of_match` needs summed.

    `white` (targets + 1, 2 + n, channels) holds each response and, last, the weighted EEG.
    """
    shape = (len(white), len(weight), -1)
    now, before, earlier = (
        white[:, at : at + len(weight) * STEP].reshape(shape) for at in (2, 1, 0)
    )
    sums = np.empty((SUMS, len(white) - 1, len(weight)))
    sums[2] = np.vecdot(now[:-1], now[:-1]) * weight
    sums[0] = np.vecdot(now[:-1], now[-1]) - sums[2]
    # The same two for the response's slope. Summed by parts, they need no later sample.
    sums[1] = (np.vecdot(now[:-1], before[-1]) - np.vecdot(before[:-1], now[-1])) / 2
    sums[3] = (sums[2] - np.vecdot(now[:-1], earlier[:-1]) * weight) / 2
    return sums.reshape(-1, len(weight)).T


def evidence_of_match(sums: Floats) -> Floats:
    """The log-likelihood ratio (..., targets), allowing for small errors of size and latency."""
    sums = sums.reshape(*sums.shape[:-1], SUMS, -1)
    miss, energy = sums[..., :2, :], sums[..., 2:, :]
    spread = 1 + _VARIANCE * np.abs(energy)
    allowance = (_VARIANCE * miss * miss / spread - np.log(spread)).sum(axis=-2)
    return miss[..., 0, :] + (energy[..., 0, :] + allowance) / 2
