"""The visual cortex: from the light at the point of gaze to microvolts on the scalp."""

import numpy as np
from scipy import signal

from occipita.core.arrays import Floats
from occipita.simulation import scalp
from occipita.simulation.background import Drift

KERNEL_S = 0.4
SOURCES = ("Oz", "PO3", "PO4")
LATER_S = (0.0, 0.04, 0.04)  # the most by which each follows the primary cortex


def pathways(contrast: Floats) -> Floats:
    """Two nonlinearities (2, ...): saturation for odd harmonics, and rectification for even."""
    return np.stack([np.tanh(3 * contrast), np.abs(contrast)])


class Cortex:
    """A linear response to the two `pathways`, from a few dipole sources.

        eeg(t) = attention(t) · Σ_source gain_source · Σ_pathway (kernel ∗ drive)(t)

    Each gain is (electrodes,) in microvolts, and attention is a slow log-normal drift about 1.
    """

    def __init__(
        self,
        electrodes: Floats,
        rate_hz: float,
        size_uv: float,
        person: np.random.Generator,
        day: np.random.Generator,
    ) -> None:
        gains = np.array([scalp.dipole(electrodes, at, 0.1, person) for at in SOURCES])
        self._gains_uv = size_uv * np.array([1, 0.8, 0.8])[:, None] * gains
        even = person.uniform(0.7, 1.6)
        self._kernels = np.array(
            [
                [
                    _kernel(1.0, 10, later_s, rate_hz, person),
                    _kernel(even, 20, later_s, rate_hz, person),
                ]
                for later_s in LATER_S
            ]
        ).transpose(2, 0, 1)  # (taps, sources, pathways)
        self._past = np.zeros((len(self._kernels) - 1, 2))
        self._attention = Drift(1.5, rate_hz, 1, day)

    def respond(self, drive: Floats) -> Floats:
        """Microvolts (samples, electrodes) for the next stretch of `pathways` (samples, 2)."""
        joined = np.concatenate([self._past, drive])
        self._past = joined[len(drive) :]
        sources = signal.oaconvolve(joined[:, None], self._kernels, "valid", axes=0).sum(axis=2)
        return sources * np.exp(0.15 * self._attention(len(drive))) @ self._gains_uv


def _kernel(
    gain: float, near_hz: float, later_s: float, rate_hz: float, rng: np.random.Generator
) -> Floats:
    """An evoked potential: damped waves with no mean, and `gain` around `near_hz`."""
    time_s = np.arange(round(KERNEL_S * rate_hz)) / rate_hz - rng.uniform(0, later_s)
    kernel = np.zeros_like(time_s)
    # Each wave's frequency, rise and share. The first two give the peaks near 10 and 18 Hz.
    for hz, rise_s, share in ((10, 0.03, 1.0), (19, 0.016, near_hz / 28), (38, 0.008, 0.5)):
        age = np.maximum(time_s - 0.05 + rise_s * rng.uniform(1.3, 1.6), 0) / rise_s
        envelope = age**2 * np.exp(-age * 1.5)
        wave = np.cos(
            2 * np.pi * hz * rng.lognormal(0, 0.12) * (time_s - 0.05) + rng.normal(0, 0.6)
        )
        wave -= np.average(wave, weights=envelope)
        kernel += share * rng.lognormal(0, 0.25) * wave * envelope / envelope.sum()
    response = signal.freqz(kernel, worN=near_hz * np.linspace(0.8, 1.3, 6), fs=rate_hz)[1]
    return kernel * gain / np.sqrt(np.mean(np.abs(response) ** 2))
