"""Interference to add to any EEG: lines from other equipment, tremor and chewing."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, sosfilt

from occipita.core.arrays import Floats
from occipita.core.recording import Recording

CHEWS_HZ = 1.4


def with_line(
    recording: Recording,
    hz: float,
    amplitude_uv: float,
    seed: int,
    *,
    switch_s: float | None = None,
    spread: float = 0.3,
) -> Recording:
    """Add a sinusoid: steady, or off and on in turn for about `switch_s` each.

    Its size differs between electrodes by the share `spread`. With 0, it is in the reference.
    """
    rng = np.random.default_rng(seed)
    wave = np.sin(2 * np.pi * (hz * _time_s(recording) + rng.random()))
    return _added(
        recording, amplitude_uv * wave * _switching(recording, switch_s, rng), spread, rng
    )


def with_tremor(
    recording: Recording, hz: float, amplitude_uv: float, seed: int, switch_s: float | None = 15.0
) -> Recording:
    """Add episodes of an oscillation whose frequency wanders by 0.3 Hz, and its size by a third."""
    rng = np.random.default_rng(seed)
    drift = gaussian_filter1d(rng.normal(size=(2, len(recording.eeg))), 0.5 * recording.rate_hz)
    drift /= drift.std(axis=1, keepdims=True)
    cycles = np.cumsum(hz + 0.3 * drift[0]) / recording.rate_hz
    wave = amplitude_uv * np.exp(0.3 * drift[1]) * np.sin(2 * np.pi * cycles)
    return _added(recording, wave * _switching(recording, switch_s, rng), 0.3, rng)


def with_chewing(
    recording: Recording, amplitude_uv: float, seed: int, switch_s: float | None = 15.0
) -> Recording:
    """Add episodes of chewing: a burst of muscle and an electrode movement at each bite."""
    rng = np.random.default_rng(seed)
    bite = np.maximum(np.sin(2 * np.pi * CHEWS_HZ * _time_s(recording)), 0) ** 2
    bite *= amplitude_uv * _switching(recording, switch_s, rng)
    high_pass = butter(2, 15, "highpass", fs=recording.rate_hz, output="sos")
    for _ in ("left", "right"):
        muscle = sosfilt(high_pass, rng.normal(size=len(bite)))
        recording = _added(recording, bite * (muscle + 1), 0.5, rng)
    return recording


def _time_s(recording: Recording) -> Floats:
    return np.arange(len(recording.eeg)) / recording.rate_hz


def _switching(recording: Recording, switch_s: float | None, rng: np.random.Generator) -> Floats:
    """1 while the interference is on, and 0 while it is off (samples,)."""
    if switch_s is None:
        return np.ones(len(recording.eeg))
    durations_s = switch_s * rng.uniform(0.5, 1.5, int(2 * recording.duration_s / switch_s) + 1)
    return np.searchsorted(np.cumsum(durations_s), _time_s(recording)) % 2.0


def _added(
    recording: Recording, wave: Floats, spread: float, rng: np.random.Generator
) -> Recording:
    gains = rng.lognormal(0, spread, len(recording.channels))
    return replace(recording, eeg=recording.eeg + np.outer(wave, gains))
