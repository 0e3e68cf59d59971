"""Raw samples and frames in, a `Signal` out: channels, rate, filters and units."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.signal import butter, iirnotch, lfilter

from occipita.core.arrays import Floats
from occipita.core.channels import find_channels
from occipita.core.recording import Recording
from occipita.decoder.preprocessing.light import LightGrid
from occipita.decoder.preprocessing.profile_match import ProfileMatch
from occipita.decoder.preprocessing.resample import DELAY_S, Resampler
from occipita.decoder.signal import RATE_HZ, STEP, STEP_S, Signal
from occipita.decoder.tuning import DEFAULT_TUNING, UnitTuning
from occipita.paradigm import MAINS_HZ, Paradigm
from occipita.paradigm.events import frames_of

# Design: stored profiles describe EEG that was filtered like this.
HIGH_PASS_HZ = 2.0
MAINS_WIDTH_HZ = 1.0
LARGEST_UV = 1e4  # so that one corrupt sample cannot swamp the sums that follow
FLAT = 1e-11  # a relative change that is only rounding
PREPARE_BLOCK_S = 10  # fed at a time; it changes no result


class Preprocessor:
    """Causal. EEG and light both come out `DELAY_S` late, in whole steps.

    With a `match`, the EEG is scaled to the calibration's. With none, it is scaled by the power of
    1000 that makes it most like microvolts.
    """

    def __init__(
        self,
        paradigm: Paradigm,
        channels: Sequence[str],
        rate_hz: float,
        match: ProfileMatch | None = None,
        tuning: UnitTuning = DEFAULT_TUNING.units,
    ) -> None:
        self._tuning = tuning
        self._columns = np.array(find_channels(channels, paradigm.channels))
        self._resampler = Resampler(rate_hz, len(self._columns))
        self.light = LightGrid(len(paradigm.targets))
        self._done = 0
        self._last = np.full((1, len(self._columns)), np.nan)
        self._b, self._a = _filter_of_changes()
        self._state = np.zeros((len(self._a) - 1, len(self._columns)))
        self._decades_sum = self._count = 0.0  # fading sums, for the mean size of the changes
        self._exponent, self._match = 0, match

    def feed(self, samples: Floats) -> Signal:
        """The steps that `samples` (n, all channels) complete. A dead channel is NaN."""
        eeg = self._resampler.feed(samples.take(self._columns, axis=1))
        time_s = (self._done + 1 + np.arange(len(eeg))) / RATE_HZ - DELAY_S
        self._done += len(eeg)
        return Signal(self._filter(eeg) if len(eeg) else eeg, *self.light.sample(time_s))

    def _filter(self, eeg: Floats) -> Floats:
        # Filtering changes, not values, means that no offset rings at the start or after a gap.
        change = eeg - np.concatenate([self._last, eeg[:-1]])
        self._last = eeg[-1:]
        moving = np.abs(change) > FLAT * np.abs(eeg)  # false for NaN, flat and railed
        change[~moving] = 0
        filtered, self._state = lfilter(self._b, self._a, change, axis=0, zi=self._state)
        steps = filtered.reshape(-1, STEP, eeg.shape[1])  # without mains, which may be far larger
        gaps = 0 * eeg  # NaN where a sample is, and otherwise 0
        if self._match:
            dead = ~moving.reshape(steps.shape).any(axis=1).repeat(STEP, axis=0)
            filtered = self._match.scale(np.where(dead, np.nan, filtered + gaps))
            return filtered.clip(-LARGEST_UV, LARGEST_UV)
        size = np.abs(steps[:, 1:] - steps[:, :-1]).sum(axis=1) / (STEP - 1)
        size *= moving.reshape(steps.shape).any(axis=1)
        to_uv = self._microvolts_per_unit(size).repeat(STEP, axis=0)
        return (filtered * to_uv + gaps).clip(-LARGEST_UV, LARGEST_UV)

    def _microvolts_per_unit(self, size: Floats) -> Floats:
        """The power of 1000 that makes the recent `size` (steps, channels) EEG's; NaN if dead."""
        tuning = self._tuning
        kept, rows = 1 - STEP_S / tuning.memory_s, []
        for sizes in size.tolist():
            decades = [math.log10(each / tuning.typical_change_uv) for each in sizes if each > 0]
            self._decades_sum = kept * self._decades_sum + sum(decades)
            self._count = kept * self._count + len(decades) + 1e-12
            exponent = self._decades_sum / self._count / 3
            settled = self._count > len(sizes) / STEP_S
            if not settled or abs(exponent - self._exponent) > tuning.hysteresis:
                self._exponent = round(exponent)
            factor = 1000.0**-self._exponent
            rows.append([factor if each > 0 else math.nan for each in sizes])
        return np.array(rows)


def _filter_of_changes() -> tuple[Floats, Floats]:
    """The high-pass and the notches, less the zero that taking changes has already supplied."""
    b, a = butter(2, HIGH_PASS_HZ, "highpass", fs=RATE_HZ)
    b = b[0] * np.array([1.0, -1.0])
    for hz in MAINS_HZ:
        notch_b, notch_a = iirnotch(hz, hz / MAINS_WIDTH_HZ, fs=RATE_HZ)
        b, a = np.convolve(b, notch_b), np.convolve(a, notch_a)
    return b, a


def prepare(
    recording: Recording, paradigm: Paradigm, tuning: UnitTuning = DEFAULT_TUNING.units
) -> Signal:
    """A whole recording as a live decoder with no profile would have had it."""
    preprocessor = Preprocessor(paradigm, recording.channels, recording.rate_hz, tuning=tuning)
    if (frames := frames_of(recording, paradigm)) is not None:
        preprocessor.light.add(frames)
    block = round(PREPARE_BLOCK_S * recording.rate_hz)
    starts = range(0, max(len(recording.eeg), 1), block)
    parts = [preprocessor.feed(recording.eeg[start : start + block]) for start in starts]
    return Signal(
        np.concatenate([part.eeg for part in parts]),
        np.concatenate([part.light for part in parts]),
        np.concatenate([part.age_s for part in parts]),
    )
