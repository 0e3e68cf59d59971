"""What EEG's values are in: its stated unit, unless no EEG could be that size.

Files, exports, the signal check and `inspect` all use `guess_scale`. The decoder has a running
estimate of its own, since it must be causal.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occipita.core.arrays import Floats

MICROVOLTS_IN = {"": 1e6, "m": 1e3, "milli": 1e3, "n": 1e-3, "nano": 1e-3}
UNIT_NAMES = {1e6: "volts", 1e3: "millivolts", 1e-3: "nanovolts"}
VOLTAGE = re.compile(r"(\w*?) ?v(olts?)?")
BAND_HZ = (5, 40)  # clear of drift and of mains
PLAUSIBLE_UV = (0.1, 1000.0)  # RMS in that band; outside this, the unit is wrong
USUAL_UV = (2.5, 25.0)  # outside this, the gain may be unknown
TYPICAL_UV = 8.0
LARGEST_UV = 5e6  # no input reaches 5 V
LARGEST_OFFSET = 8e4  # times the EEG's size: 240 mV under 3 µV
BENCH_UV = 0.05  # a converter's own noise
EEG_TILT = 2.0  # EEG's power falls at least this much from 5-13 Hz to 30-40 Hz; noise's does not
LOOK_S = 60  # from the start: all that is examined


@dataclass(frozen=True)
class Scale:
    """Microvolts in one of a signal's units."""

    unit_uv: float = 1.0  # the nearest power of 1000, which files are converted by
    gain_uv: float = 1.0  # the same, unless the gain is unknown: then it makes the EEG typical


def microvolts_in(unit: str) -> float:
    """1 for microvolts, however spelt, and for a unit that is not known."""
    found = _voltage(unit)
    return MICROVOLTS_IN.get(found[1], 1.0) if found else 1.0


def guess_scale(eeg: Floats, rate_hz: float, units: Sequence[str] = ()) -> Scale:
    """Judge `eeg` (n, channels) by its first minute, and by the `units` that it states.

    Whole numbers are a converter's counts, of any gain. So is clean EEG of an unusual size that
    states no voltage. A signal that is tiny beside its offset stays tiny.
    """
    size = round(rate_hz)
    if rate_hz < 4 * BAND_HZ[0] or len(eeg) < size:
        return Scale()
    count = min(len(eeg) // size, LOOK_S)
    seconds = eeg[: count * size].reshape(count, size, -1).transpose(0, 2, 1).reshape(-1, size)
    seconds = seconds[np.isfinite(seconds).all(axis=1)].astype(np.float64)
    seconds = seconds[np.ptp(seconds, axis=1) > 0]
    if not len(seconds):
        return Scale()
    window, offsets = np.hanning(size), seconds.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft((seconds - offsets) * window)) ** 2 * 2 / (size * window @ window)

    def level(low_hz: int, high_hz: int) -> float:
        return float(np.sqrt(np.median(power[:, low_hz:high_hz].sum(axis=1))))

    if not (rms := level(*BAND_HZ)):
        return Scale()
    unit_uv = 1.0
    if not PLAUSIBLE_UV[0] <= rms <= PLAUSIBLE_UV[1]:
        unit_uv = 1000.0 ** round(np.log10(TYPICAL_UV / rms) / 3)
    while unit_uv > 1 and unit_uv * np.abs(seconds).max() > LARGEST_UV:
        unit_uv /= 1000

    counts = bool((seconds % 1 == 0).all())
    if np.median(np.abs(offsets)) > LARGEST_OFFSET * rms or (counts and rms < 1):
        return Scale(unit_uv, BENCH_UV / max(rms, 1) if counts else min(unit_uv, BENCH_UV / rms))
    like_eeg = level(5, 13) ** 2 / 8 > EEG_TILT * level(30, 40) ** 2 / 10
    clean = max(level(48, 53), level(58, 63)) < rms
    stated = any(_voltage(unit) and microvolts_in(unit) == unit_uv for unit in units)
    usual = USUAL_UV[0] <= rms * unit_uv <= USUAL_UV[1]
    any_gain = counts or (like_eeg and clean and not (stated or usual))
    return Scale(unit_uv, TYPICAL_UV / rms if any_gain else unit_uv)


def correction(eeg: Floats, rate_hz: float) -> float:
    """The power of 1000 that makes `eeg` (n, channels) microvolts."""
    return guess_scale(eeg, rate_hz).unit_uv if rate_hz >= 2 * BAND_HZ[1] else 1.0


def describe(factor: float, stated: bool) -> str:
    """The note for a file whose values were multiplied by `factor`."""
    if not stated and factor in UNIT_NAMES:
        return f"It states no unit. Going by their size, its values are in {UNIT_NAMES[factor]}."
    size = f"{factor:g} times too small" if factor > 1 else f"{1 / factor:g} times too large"
    return f"Its unit seems wrong: the values are {size} for EEG, and have been rescaled."


def _voltage(unit: str) -> re.Match[str] | None:
    return VOLTAGE.fullmatch(unicodedata.normalize("NFKC", unit).strip("()[] ").lower())
