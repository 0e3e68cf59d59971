"""Each electrode's signal quality, and advice on how to improve it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, nan
from typing import Literal

import numpy as np
from scipy.signal import periodogram

from occipita.acquisition.units import guess_scale
from occipita.core.arrays import Floats
from occipita.paradigm import MAINS_HZ

State = Literal["good", "flat", "railed", "mains", "noisy", "impedance", "unknown"]

BAND_HZ = (3.0, 45.0)  # above blinks and drift, below mains
FLAT_UV = 1.0
NOISY_UV = 50.0
MAINS_UV = 50.0
RAILED_SHARE = 0.1  # of the samples, at the smallest or the largest value
RAIL_UV = 50_000.0  # a constant beyond this is a converter's limit, not a dead input
HIGH_OHM = 50_000.0

ADVICE: dict[State, str] = {
    "good": "",
    "unknown": "There is not enough signal yet. If this lasts, check the amplifier's link.",
    "flat": "No signal. Check that its lead is plugged in and that the channel is switched on.",
    "railed": "Off the scale, so not touching the skin. Part the hair, add gel, and press it down.",
    "mains": "Mains hum, which means poor contact. Add gel, and keep its lead away from cables.",
    "noisy": "Noisy. Relax the jaw and neck; if it stays noisy, reseat it and fix its lead still.",
    "impedance": "High impedance. Part the hair, rub the skin gently, and add gel.",
}
SHARED_ADVICE: dict[State, str] = {
    "unknown": ADVICE["unknown"],
    "flat": "Most electrodes are flat. Check that the cap is plugged into the amplifier, and that "
    "the amplifier is not sending a test signal.",
    "railed": "Most electrodes are off the scale. Check the reference and ground electrodes first.",
    "mains": "Most electrodes have mains hum. Check the reference and ground electrodes, unplug "
    "the laptop's charger, and move away from power cables.",
    "noisy": "Most electrodes are noisy. Sit still with a loose jaw, and check the reference.",
    "impedance": "Most impedances are high. Check the reference and ground first, then add gel.",
}


@dataclass(frozen=True)
class Quality:
    """One electrode's state, with the remedy and the measurements behind it."""

    label: str
    state: State
    advice: str
    rms_uv: float  # in BAND_HZ
    mains_uv: float
    impedance_ohm: float | None = None


def assess(
    eeg: Floats,
    rate_hz: float,
    channels: Sequence[str],
    impedance_ohm: Mapping[str, float] | None = None,
    units: Sequence[str] = (),
) -> list[Quality]:
    """Judge the last few seconds (n, channels), in any unit. `units` are the stated ones."""
    hz, power, to_uv = _spectrum(eeg, rate_hz, units)
    rms_uv = _rms(hz, power, *BAND_HZ)
    mains_uv = np.maximum(*(_rms(hz, power, mains - 2, mains + 2) for mains in MAINS_HZ))
    qualities = []
    for column, label in enumerate(channels):
        ohm = (impedance_ohm or {}).get(label)
        rms, mains = float(rms_uv[column]), float(mains_uv[column])
        state = _state(eeg[:, column] * to_uv, rms, mains, ohm)
        qualities.append(Quality(label, state, ADVICE[state], rms, mains, ohm))
    return qualities


def overall_advice(qualities: Sequence[Quality]) -> str:
    """One sentence on where to start. A fault that most electrodes share has a shared cause."""
    poor = [quality for quality in qualities if quality.state != "good"]
    for state, advice in SHARED_ADVICE.items():
        if len(qualities) > 1 and 2 * sum(q.state == state for q in poor) > len(qualities):
            return advice
    if not poor:
        return "Every electrode looks good."
    return f"Attend to {', '.join(q.label for q in poor)}. {poor[0].label}: {poor[0].advice}"


def spectrum(eeg: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """Frequencies (bins,), and power (bins, channels) in µV²/Hz; NaN without a whole second."""
    return _spectrum(eeg, rate_hz)[:2]


def _spectrum(
    eeg: Floats, rate_hz: float, units: Sequence[str] = ()
) -> tuple[Floats, Floats, float]:
    """Also µV per unit. Only quiet seconds count, so that one blink fails no electrode."""
    size = max(round(rate_hz), 2)
    hz = np.fft.rfftfreq(size, 1 / rate_hz)
    power = np.full((len(hz), eeg.shape[1]), nan)
    starts = range(len(eeg) - size, -1, -max(size // 2, 1))
    seconds = np.array([eeg[start : start + size] for start in starts], dtype=np.float64)
    for column in range(eeg.shape[1] if len(seconds) else 0):
        whole = seconds[np.isfinite(seconds[:, :, column]).all(axis=1), :, column]
        if len(whole):
            _, each = periodogram(whole - whole[:, :1], rate_hz, "hann", detrend="linear")
            power[:, column] = each[np.argsort(each.sum(axis=1))[: len(each) // 2 + 1]].mean(axis=0)
    to_uv = guess_scale(eeg, rate_hz, units).gain_uv
    return hz, power * to_uv**2, to_uv


def _rms(hz: Floats, power: Floats, low_hz: float, high_hz: float) -> Floats:
    return np.sqrt(power[(hz >= low_hz) & (hz <= high_hz)].sum(axis=0) * hz[1])


def _state(uv: Floats, rms_uv: float, mains_uv: float, ohm: float | None) -> State:
    if not isfinite(rms_uv):
        return "unknown"
    uv = uv[np.isfinite(uv)]
    at_limit = np.mean((uv == uv.min()) | (uv == uv.max())) > RAILED_SHARE
    if at_limit and (rms_uv > NOISY_UV or np.abs(uv).max() > RAIL_UV):
        return "railed"
    if rms_uv < FLAT_UV:
        return "flat"
    if ohm is not None and ohm > HIGH_OHM:
        return "impedance"
    if mains_uv > max(MAINS_UV, rms_uv):
        return "mains"
    return "noisy" if rms_uv > NOISY_UV else "good"
