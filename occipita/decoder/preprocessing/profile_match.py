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
from occipita.decoder.tuning import MatchTuning


class ProfileMatch:
    """Rescales EEG to the calibration's gain, and reports lost electrodes and another montage.

    The level in each band is the running median of its amplitude over what `covariance`, the
    calibration's lagged covariance, predicts. `good` marks the calibrated ones among `channels`.
    """

    def __init__(
        self, covariance: Floats, good: Bools, channels: Sequence[str], tuning: MatchTuning
    ) -> None:
        self._tuning, self._filters = tuning, _band_filters(tuning.bands_hz)
        self.notices: list[SignalNotice] = []
        self._good, self._channels = good, channels
        lags = covariance.reshape(ORDER + 1, len(good), ORDER + 1, len(good))
        self._expected = np.einsum("ib,icjd,jb->bcd", self._filters, lags, self._filters)
        self._expected_power = self._expected.diagonal(axis1=1, axis2=2)
        self._history = np.zeros((ORDER, len(good)))  # the samples before the first one pending
        self._pending: list[Floats] = []
        self._steps = self._live_steps = 0
        self._levels = np.empty((0, len(tuning.bands_hz)))
        self._covariances: deque[Floats] = deque(maxlen=tuning.montage_memory_s)
        self._gain = self._unit = 1.0
        self._scaled_s, self._lost_s = 0, np.zeros(len(good), int)
        self._measured, self._mismatched = good, False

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
        alive = ~np.isnan(eeg.reshape(-1, STEP, len(self._good))).any(axis=1) & self._good
        whole = np.concatenate([self._history, np.nan_to_num(eeg)])
        self._history = whole[-ORDER:]
        live = alive.any(axis=1)
        if not live.any():
            return
        bands = self._filters.T @ lagged(whole, ORDER).reshape(len(eeg), ORDER + 1, -1)
        bands = bands.reshape(len(alive), STEP, *bands.shape[1:])[live]
        alive_share = alive[live].mean(axis=0)
        working = alive_share >= min(alive_share.max(), self._tuning.working_share)
        power = np.square(bands[..., working]).mean(axis=1) / self._expected_power[:, working]
        levels = np.concatenate([self._levels, np.sqrt(np.median(power, axis=2))])
        self._levels = levels[-self._tuning.gain_memory_s * BLOCK :]
        self._live_steps += len(power)
        self._update_gain()
        if len(alive) == BLOCK:
            self._check_gain()
            self._check_electrodes(alive.any(axis=0))
            self._check_montage(bands.reshape(-1, *bands.shape[2:]), working)

    def _update_gain(self) -> None:
        """A power of 1000 is a unit, and is undone exactly. What is left is undone if large."""
        tuning = self._tuning
        levels = np.median(self._levels, axis=0) / tuning.usual_level + 1e-300
        self._unit = 1000.0 ** -round(math.log(np.median(levels), 1000))
        low, excess, high = np.sort(np.log(levels * self._unit))
        shared = max(low, -high)  # by how much every band is larger, or every band smaller
        error = 1 + tuning.level_error_steps / len(self._levels)
        limits = np.log([tuning.kept_gain * error, tuning.undone_gain * error])
        share = np.interp(shared, limits, (0, 1))
        self._gain = self._unit * math.exp(-share * excess)

    def _check_gain(self) -> None:
        size = self._unit / self._gain
        scaled = max(size, 1 / size) > self._tuning.undone_gain
        self._scaled_s = self._scaled_s + 1 if scaled else 0
        if self._scaled_s == self._tuning.gain_memory_s:
            self._notify(
                f"The EEG is {size:.2g} times its size at calibration, and is scaled to match. If "
                "the amplifier's gain is the same, check the electrodes and the reference."
            )

    def _check_electrodes(self, alive: Bools) -> None:
        self._lost_s = np.where(self._good & ~alive, self._lost_s + 1, 0)
        if lost := list(compress(self._channels, self._lost_s == self._tuning.lost_s)):
            self._notify(
                f"Decoding goes on without {', '.join(lost)}: flat, railed or lost. Check it."
            )

    def _check_montage(self, bands: Floats, working: Bools) -> None:
        """Compare spatial covariances, from a second of `bands` (n, bands, channels).

        The distance is the standard deviation of their generalised log-eigenvalues, which no gain
        changes, in whichever band and ten seconds fit best.
        """
        tuning = self._tuning
        if (working != self._measured).any():
            self._measured = working
            self._covariances.clear()
        if working.sum() < 2:
            return
        picked = bands[..., working].transpose(1, 0, 2)
        self._covariances.append(_unit_power(picked.mT @ picked))
        if len(self._covariances) < tuning.montage_least_s:
            return
        floor = tuning.montage_loading * np.eye(working.sum())
        parts = np.array_split(self._covariances, len(self._covariances) // tuning.montage_part_s)
        recent = np.array([part.mean(axis=0) for part in parts]) + floor
        expected = _unit_power(self._expected[:, working][..., working]) + floor
        distance = np.log(eigvalsh(recent, expected)).std(axis=-1).min()
        if distance > tuning.mismatch and not self._mismatched:
            self._notify(
                "The EEG no longer fits the profile, so gazes may be missed. Check that the "
                "profile is this person's, that each electrode is in place with good contact, and "
                "that the reference is the same. If so, refresh the profile."
            )
        self._mismatched = distance > tuning.mismatch * (
            tuning.rematch_share if self._mismatched else 1
        )

    def _notify(self, text: str) -> None:
        self.notices.append(SignalNotice(self._steps * STEP_S, text))


def _band_filters(bands_hz: Sequence[float]) -> Floats:
    """Band-pass filters (lags, bands) short enough for a lagged covariance to predict."""
    lags = np.arange(ORDER + 1) - ORDER / 2
    taper = np.hanning(ORDER + 3)[1:-1, None]
    return taper * np.sin(2 * np.pi * np.outer(lags, bands_hz) / RATE_HZ)


def _unit_power(covariances: Floats) -> Floats:
    """Covariances (bands, channels, channels), scaled so that each one's mean diagonal is 1."""
    power = covariances.diagonal(axis1=1, axis2=2).mean(axis=1)
    return covariances / (power[:, None, None] + 1e-300)
