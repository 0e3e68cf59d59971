"""A running check that the EEG still fits the profile: its gain, its electrodes and its montage."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.linalg import eigvalsh

from occipita.core.arrays import Bools, Floats
from occipita.decoder.evidence.whiten import ORDER, lagged
from occipita.decoder.signal import RATE_HZ, STEP, STEP_S
from occipita.decoder.spans import BLOCK
from occipita.decoder.steps import SignalNotice

BANDS_HZ = (4.0, 28.0, 42.0)  # alpha and muscle each raise some of these, and a gain all alike
_LAGS = np.arange(ORDER + 1) - ORDER / 2
# Band-pass filters (lags, bands) short enough for the profile's lagged covariance to predict.
FILTERS = np.hanning(ORDER + 3)[1:-1, None] * np.sin(
    2 * np.pi * np.outer(_LAGS, BANDS_HZ) / RATE_HZ
)
GAIN_MEMORY_S = 10
USUAL_LEVEL = 0.92  # a band's median, over the calibration's root mean square
SAME_GAIN = (1.45, 1.8)  # a level within the first factor is left, and one past the second undone
MONTAGE_MEMORY_S = (12, 30)  # the least and the most EEG that the montage is judged on
MISMATCH = 0.55  # the spread of the log-eigenvalues that sittings of one person stay under
LOST_S = 5  # before an electrode is called lost


class ProfileMatch:
    """Undoes another gain than the calibration's, and says what else no longer fits.

    `covariance` is the calibration's lagged covariance, of the electrodes `channels`.
    """

    def __init__(self, covariance: Floats, use: Bools, channels: Sequence[str]) -> None:
        self.notices: list[SignalNotice] = []
        self._use, self._channels = use, channels
        lags = covariance.reshape(ORDER + 1, len(use), ORDER + 1, len(use))
        self._expected = np.einsum("ib,icjd,jb->bcd", FILTERS, lags, FILTERS)
        self._expected_power = self._expected.diagonal(axis1=1, axis2=2)
        self._history = np.zeros((ORDER, len(use)))  # the samples before the first one pending
        self._pending: list[Floats] = []
        self._steps = self._live_steps = 0
        self._levels = np.empty((0, len(BANDS_HZ)))
        self._covariances: deque[Floats] = deque(maxlen=MONTAGE_MEMORY_S[1])
        self._gain = self._unit = 1.0
        self._scaled_s, self._lost_s = 0, np.zeros(len(use), int)
        self._measured, self._mismatched = use, False

    def scale(self, eeg: Floats) -> Floats:
        """`eeg` (whole steps, channels), in any unit, at the calibration's size. NaN is dead."""
        scaled, start = np.empty_like(eeg), 0
        while start < len(eeg):
            # It is measured at every step until a second has been seen, and then once a second.
            starting = self._live_steps < BLOCK
            stop = min(start + STEP * (1 if starting else BLOCK - self._steps % BLOCK), len(eeg))
            self._pending.append(eeg[start:stop])
            self._steps += (stop - start) // STEP
            gain = self._gain
            if starting or self._steps % BLOCK == 0:
                self._measure(np.concatenate(self._pending))
                self._pending = []
            scaled[start:stop] = eeg[start:stop] * (self._gain if starting else gain)
            start = stop
        return scaled

    def _measure(self, eeg: Floats) -> None:
        """Update from the samples (n, channels) since the last time."""
        alive = ~np.isnan(eeg.reshape(-1, STEP, len(self._use))).any(axis=1) & self._use
        whole = np.concatenate([self._history, np.nan_to_num(eeg)])
        self._history = whole[-ORDER:]
        live = alive.any(axis=1)
        if not live.any():
            return
        bands = FILTERS.T @ lagged(whole, ORDER).reshape(len(eeg), ORDER + 1, -1)
        bands = bands.reshape(len(alive), STEP, *bands.shape[1:])[live]
        working = alive[live].mean(axis=0) >= min(alive[live].mean(axis=0).max(), 0.9)
        power = np.square(bands[..., working]).mean(axis=1) / self._expected_power[:, working]
        levels = np.concatenate([self._levels, np.sqrt(np.median(power, axis=2))])
        self._levels = levels[-GAIN_MEMORY_S * BLOCK :]
        self._live_steps += len(power)
        self._update_gain()
        if len(alive) == BLOCK:
            self._check_gain()
            self._check_electrodes(alive.any(axis=0))
            self._check_montage(bands.reshape(-1, *bands.shape[2:]), working)

    def _update_gain(self) -> None:
        """A power of 1000 is a unit, and is undone exactly. What is left is undone if large."""
        levels = np.median(self._levels, axis=0) / USUAL_LEVEL + 1e-300
        self._unit = 1000.0 ** -round(math.log(np.median(levels), 1000))
        low, excess, high = np.sort(np.log(levels * self._unit))
        shared = max(low, -high)  # by how much every band is larger, or every band smaller
        roughness = 1 + 3 / len(self._levels)  # of a level from so few steps
        share = np.interp(shared, np.log(np.multiply(SAME_GAIN, roughness)), (0, 1))
        self._gain = self._unit * math.exp(-share * excess)

    def _check_gain(self) -> None:
        size = self._unit / self._gain
        self._scaled_s = self._scaled_s + 1 if max(size, 1 / size) > SAME_GAIN[1] else 0
        if self._scaled_s == GAIN_MEMORY_S:
            self._say(
                f"The EEG is {size:.2g} times its size at calibration, and is scaled to match. If "
                "the amplifier's gain is the same, check the electrodes and the reference."
            )

    def _check_electrodes(self, alive: Bools) -> None:
        self._lost_s = np.where(self._use & ~alive, self._lost_s + 1, 0)
        if lost := list(compress(self._channels, self._lost_s == LOST_S)):
            self._say(
                f"Decoding goes on without {', '.join(lost)}: flat, railed or lost. Check it."
            )

    def _check_montage(self, bands: Floats, working: Bools) -> None:
        """Compare spatial covariances, from a second of `bands` (n, bands, channels).

        The distance is the standard deviation of their generalised log-eigenvalues, which no gain
        changes, in whichever band and ten seconds fit best.
        """
        if (working != self._measured).any():
            self._measured = working
            self._covariances.clear()
        if working.sum() < 2:
            return
        picked = bands[..., working].transpose(1, 0, 2)
        self._covariances.append(_unit_power(picked.mT @ picked))
        if len(self._covariances) < MONTAGE_MEMORY_S[0]:
            return
        floor = 0.003 * np.eye(working.sum())
        parts = np.array_split(self._covariances, len(self._covariances) // 10)
        recent = np.array([part.mean(axis=0) for part in parts]) + floor
        expected = _unit_power(self._expected[:, working][..., working]) + floor
        distance = np.log(eigvalsh(recent, expected)).std(axis=-1).min()
        if distance > MISMATCH and not self._mismatched:
            self._say(
                "The EEG no longer fits the profile, so gazes may be missed. Check that the "
                "profile is this person's, that each electrode is in place with good contact, and "
                "that the reference is the same. If so, refresh the profile."
            )
        self._mismatched = distance > MISMATCH * (0.75 if self._mismatched else 1)

    def _say(self, text: str) -> None:
        self.notices.append(SignalNotice(self._steps * STEP_S, text))


def _unit_power(covariances: Floats) -> Floats:
    """Covariances (bands, channels, channels), scaled so that each one's mean diagonal is 1."""
    power = covariances.diagonal(axis1=1, axis2=2).mean(axis=1)
    return covariances / (power[:, None, None] + 1e-300)
