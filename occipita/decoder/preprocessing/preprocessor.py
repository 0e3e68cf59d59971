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
from occipita.paradigm import MAINS_HZ, Paradigm
from occipita.paradigm.events import frames_of

HIGH_PASS_HZ = 2.0
MAINS_WIDTH_HZ = 1.0
TYPICAL_CHANGE_UV = 4.0  # from one sample to the next; real EEG is within 30 times this
UNIT_MEMORY_S = 10.0
UNIT_LEEWAY = 0.6  # of a power of 1000, after the first second: counts may lie halfway between two
LARGEST_UV = 1e4  # so that one corrupt sample cannot swamp the sums that follow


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
    ) -> None:
        self._columns = np.array(find_channels(channels, paradigm.channels))
        self._resampler = Resampler(rate_hz, len(self._columns))
        self.light = LightGrid(len(paradigm.targets))
        self._done = 0
        self._last = np.full((1, len(self._columns)), np.nan)
        self._b, self._a = _filter_of_changes()
        self._state = np.zeros((len(self._a) - 1, len(self._columns)))
        self._decades = self._weight = 0.0  # fading sums, for the mean size of the changes
        self._power, self._match = 0, match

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
        moving = np.abs(change) > 1e-11 * np.abs(eeg)  # false for NaN, flat and railed
        change[~moving] = 0
        filtered, self._state = lfilter(self._b, self._a, change, axis=0, zi=self._state)
        steps = filtered.reshape(-1, STEP, eeg.shape[1])  # without mains, which may be far larger
        if self._match:
            dead = ~moving.reshape(steps.shape).any(axis=1).repeat(STEP, axis=0)
            filtered = self._match.scale(np.where(dead, np.nan, filtered + 0 * eeg))
            return filtered.clip(-LARGEST_UV, LARGEST_UV)
        size = np.abs(steps[:, 1:] - steps[:, :-1]).sum(axis=1) / (STEP - 1)
        size *= moving.reshape(steps.shape).any(axis=1)
        to_uv = self._microvolts_per_unit(size).repeat(STEP, axis=0)
        return (filtered * to_uv + 0 * eeg).clip(-LARGEST_UV, LARGEST_UV)

    def _microvolts_per_unit(self, size: Floats) -> Floats:
        """The power of 1000 that makes the recent `size` (steps, channels) EEG's; NaN if dead."""
        kept, rows = 1 - STEP_S / UNIT_MEMORY_S, []
        for sizes in size.tolist():
            decades = [math.log10(each / TYPICAL_CHANGE_UV) for each in sizes if each > 0]
            self._decades = kept * self._decades + sum(decades)
            self._weight = kept * self._weight + len(decades) + 1e-12
            power, settled = self._decades / self._weight / 3, self._weight > len(sizes) / STEP_S
            if not settled or abs(power - self._power) > UNIT_LEEWAY:
                self._power = round(power)
            factor = 1000.0**-self._power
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


def prepare(recording: Recording, paradigm: Paradigm) -> Signal:
    """A whole recording as the live decoder would have had it."""
    front = Preprocessor(paradigm, recording.channels, recording.rate_hz)
    if (frames := frames_of(recording, paradigm)) is not None:
        front.light.add(frames)
    block = round(10 * recording.rate_hz)
    starts = range(0, max(len(recording.eeg), 1), block)
    parts = [front.feed(recording.eeg[start : start + block]) for start in starts]
    return Signal(
        np.concatenate([part.eeg for part in parts]),
        np.concatenate([part.light for part in parts]),
        np.concatenate([part.age_s for part in parts]),
    )
