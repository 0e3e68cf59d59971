"""Sinusoids at the targets' harmonics: their frequencies, Fourier sums and least-squares fits."""

import numpy as np

from occipita.core.arrays import Complexes, Floats
from occipita.decoder.evidence.whiten import Whitener
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.paradigm import Paradigm

HARMONICS = 3  # design: stored profiles have patterns for this many


def nominal_lines_hz(paradigm: Paradigm) -> Floats:
    """The harmonics (targets, HARMONICS) of the frequencies that the paradigm states."""
    return harmonics_hz(np.array(paradigm.hz))


def harmonics_hz(hz: Floats) -> Floats:
    """The first multiples (targets, HARMONICS) of `hz` (targets,). Each is called a line."""
    return np.outer(hz, np.arange(1, HARMONICS + 1))


def carrier(lines_hz: Floats, samples: Floats) -> Complexes:
    """exp(−2πi·hz·t), shaped (*samples.shape, *lines_hz.shape)."""
    return np.exp(np.multiply.outer(samples, lines_hz * (-2j * np.pi / RATE_HZ)))


def gain_at(whitener: Whitener, lines_hz: Floats) -> Complexes:
    """The whitener's response (..., channels in, channels out) at each frequency."""
    delays = carrier(lines_hz.ravel(), np.arange(whitener.order, -1.0, -1)).T
    gain = delays @ whitener.taps.reshape(len(whitener.taps), -1)
    return gain.reshape(*lines_hz.shape, *whitener.taps.shape[1:])


class Demodulator:
    """Takes Σ x(t)·exp(−2πi·hz·t) over each step, with one origin of time, so steps add up."""

    def __init__(self, lines_hz: Floats) -> None:
        self._lines_hz = lines_hz.ravel()
        self._within = carrier(self._lines_hz, np.arange(float(STEP))).T

    def amplitudes(self, white: Floats, first_step: int) -> Complexes:
        """Each step's Fourier sums (steps, lines, channels) of (steps, STEP, channels)."""
        starts = np.arange(first_step, first_step + len(white)) * float(STEP)
        return (self._within @ white) * carrier(self._lines_hz, starts)[..., None]


def sinusoids_in(eeg: Floats, lines_hz: Floats) -> Floats:
    """The least-squares fit to `eeg` (n, channels) of steady sinusoids at `lines_hz` (lines,)."""
    waves = carrier(lines_hz, np.arange(float(len(eeg)))).view(np.float64)
    gram = waves.T @ waves + 1e-6 * np.eye(waves.shape[1])
    return waves @ np.linalg.solve(gram, waves.T @ np.nan_to_num(eeg))
