"""Causal resampling from any rate to the decoder's."""

import numpy as np

from occipita.core.arrays import Floats
from occipita.decoder.signal import RATE_HZ, STEP, STEP_S

# Design.
DELAY_S = 0.02  # the same at every rate, so that a profile's latency holds on another amplifier
CUTOFF_HZ = 90.0  # of the anti-aliasing low-pass
CORRUPT = 1e12  # no sample is this large, in any unit
PHASES = 512  # positions between two input samples at which the kernel is tabulated


class Resampler:
    """Windowed-sinc interpolation. Output sample i is the input at (i + 1) / RATE_HZ − DELAY_S."""

    def __init__(self, rate_hz: float, channels: int) -> None:
        self._rate_hz = rate_hz
        self._taps = np.arange(int(2 * DELAY_S * rate_hz) + 1)
        offset_s = (np.arange(1, PHASES + 1)[:, None] / PHASES + self._taps) / rate_hz - DELAY_S
        taper = np.cos(np.pi / 2 * np.clip(offset_s / DELAY_S, -1, 1)) ** 2
        kernel = taper * np.sinc(2 * min(CUTOFF_HZ, rate_hz / 2) * offset_s)
        self._kernel = (kernel / kernel.sum(axis=1, keepdims=True))[:, None, :]
        self._held = np.full((len(self._taps), channels), np.nan)
        self._received = 0
        self._steps = 0

    def feed(self, samples: Floats) -> Floats:
        """The whole steps (m, channels) that `samples` (n, channels) complete."""
        finite = np.where(np.abs(samples) < CORRUPT, samples, np.nan)
        held = np.concatenate([self._held, finite])
        self._received += len(samples)
        steps = int(self._received / self._rate_hz / STEP_S + 1e-9)
        # Counting from 1, output i is made of the inputs from before i / RATE_HZ.
        outputs = np.arange(self._steps * STEP, steps * STEP) + 1
        position = np.rint(outputs * (self._rate_hz * PHASES / RATE_HZ)).astype(np.int64)
        newest, phase = np.divmod(position - 1, PHASES)
        rows = (newest - self._received + len(held))[:, None] - self._taps
        self._steps = steps
        self._held = held[-(len(self._taps) + int(STEP_S * self._rate_hz) + 2) :]
        return (self._kernel.take(phase, axis=0) @ held.take(rows, axis=0))[:, 0]
