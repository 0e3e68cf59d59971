"""Bring EEG to microvolts, by its stated unit unless no EEG could be that size."""

import re
import unicodedata

import numpy as np

from occipita.arrays import Floats

MICROVOLTS_IN = {"": 1e6, "m": 1e3, "milli": 1e3, "n": 1e-3, "nano": 1e-3}
UNIT_NAMES = {1e6: "volts", 1e3: "millivolts", 1e-3: "nanovolts"}
BAND_HZ = (5.0, 40.0)  # clear of drift and of mains
PLAUSIBLE_UV = (0.1, 1000.0)
TYPICAL_UV = 10.0
LARGEST_UV = 2e6  # no amplifier's offset is larger
LOOK_S = 60


def microvolts_in(unit: str) -> float:
    """1 for microvolts, however spelt, and for a unit that is not known."""
    name = unicodedata.normalize("NFKC", unit).strip("()[] ").lower()
    found = re.fullmatch(r"(\w*?) ?v(olts?)?", name)
    return MICROVOLTS_IN.get(found[1], 1.0) if found else 1.0


def correction(eeg: Floats, rate_hz: float) -> float:
    """The power of 1000 that makes `eeg` (n, channels) microvolts, going by its first minute."""
    size = round(rate_hz)
    if rate_hz < 2 * BAND_HZ[1] or len(eeg) < size:
        return 1.0
    count = min(len(eeg) // size, LOOK_S)
    seconds = eeg[: count * size].reshape(count, size, -1).astype(np.float64)
    window = np.hanning(size)[:, None]
    spectra = np.fft.rfft((seconds - seconds.mean(axis=1, keepdims=True)) * window, axis=1)
    power = (np.abs(spectra[:, round(BAND_HZ[0]) : round(BAND_HZ[1])]) ** 2).sum(axis=1)
    levels = np.sqrt(2 * power / (size * (window**2).sum()))
    levels = levels[levels > 0]
    if not len(levels) or PLAUSIBLE_UV[0] <= (level := np.median(levels)) <= PLAUSIBLE_UV[1]:
        return 1.0
    factor = 1000.0 ** round(np.log10(TYPICAL_UV / level) / 3)
    return 1.0 if factor > 1 and factor * np.nanmax(np.abs(seconds)) > LARGEST_UV else factor


def describe(factor: float, stated: bool) -> str:
    if not stated and factor in UNIT_NAMES:
        return f"It states no unit. Going by their size, its values are in {UNIT_NAMES[factor]}."
    size = f"{factor:g} times too small" if factor > 1 else f"{1 / factor:g} times too large"
    return f"Its unit seems wrong: the values are {size} for EEG, and have been rescaled."
