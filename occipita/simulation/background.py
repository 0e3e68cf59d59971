"""A person's EEG with nothing to look at: 1/f noise, rhythms, muscle, blinks and mains."""

import numpy as np
from scipy import signal

from occipita.core.arrays import Floats
from occipita.simulation import scalp

CORTEX_UV = 1.7  # per √Hz, at 10 Hz
SENSOR_UV = 0.16  # per √Hz: skin, resting muscle and the amplifier
ALPHA_UV = 3.5  # each of several sources, with open eyes
BLINK_UV = 150.0
CLENCH_UV = 3.0  # per √Hz
BLINKS_HZ = 0.2
BLINK_RISE_S = 0.06  # from the start of a blink to its peak
RHYTHMS = ("POz", "PO3", "PO4", "Oz", "Pz", "POz")  # four of alpha, then two of beta


class Filter:
    """A filter down the columns of (samples, columns) that carries its state between calls."""

    def __init__(self, sections: Floats, columns: int) -> None:
        self._sections = np.atleast_2d(sections)
        self._state = np.zeros((len(self._sections), 2, columns))

    def __call__(self, values: Floats) -> Floats:
        values, self._state = signal.sosfilt(self._sections, values, axis=0, zi=self._state)
        return values


def smoother(time_constant_s: float, rate_hz: float, columns: int = 1) -> Filter:
    """A critically damped low-pass with unit gain."""
    pole = np.exp(-1 / (time_constant_s * rate_hz))
    return Filter(signal.zpk2sos([], [pole, pole], (1 - pole) ** 2), columns)


class Drift:
    """Slow random walks (samples, columns) that stay near 0, with unit variance."""

    def __init__(
        self, time_constant_s: float, rate_hz: float, columns: int, rng: np.random.Generator
    ) -> None:
        self._smooth = smoother(time_constant_s, rate_hz, columns)
        self._gain = 2 * np.sqrt(time_constant_s * rate_hz)
        self._columns, self._rng = columns, rng.spawn(1)[0]

    def __call__(self, count: int) -> Floats:
        return self._gain * self._smooth(self._rng.standard_normal((count, self._columns)))


class Background:
    """Ongoing EEG at `electrodes` (electrodes, 3), as unit vectors on the head.

    The generator `person` draws the lasting traits, and `day` the electrodes' contact and the
    noise.
    """

    def __init__(
        self,
        electrodes: Floats,
        rate_hz: float,
        mains_hz: float,
        person: np.random.Generator,
        day: np.random.Generator,
    ) -> None:
        count = len(electrodes)
        self._noise, self._blink_rng = day.spawn(2)
        self._rate_hz, self._count = rate_hz, count
        per_root_hz = np.sqrt(rate_hz / 2)

        self._colour = Filter(_one_over_f(person.uniform(1.2, 1.7), rate_hz), count)
        self._cortex = scalp.mixing(electrodes, person.uniform(1.3, 1.8)) * CORTEX_UV * per_root_hz
        self._cortex *= person.lognormal(0, 0.1) * day.lognormal(0, 0.05, count)
        self._sensor = SENSOR_UV * per_root_hz * day.lognormal(0, 0.2, count)

        alpha_hz, size_uv = person.uniform(9, 11.3), ALPHA_UV * person.lognormal(0, 0.35)
        peaks_hz = alpha_hz * np.array([1, 1, 1, 1, 2, 1.8]) * person.normal(1, 0.025, 6)
        widths_hz = np.array([0.8, 1.2, 1.2, 2, 3, 8]) * person.uniform(0.7, 1.4)
        self._rhythms = [_rhythm(*pair, rate_hz) for pair in zip(peaks_hz, widths_hz, strict=True)]
        self._rhythm_uv = np.array([scalp.dipole(electrodes, at, 0.15, person) for at in RHYTHMS])
        self._rhythm_uv *= size_uv * np.array([1, 0.8, 0.8, 0.6, 0.4, 0.4])[:, None]
        self._closed_gain = person.uniform(1.5, 3.5) * np.array([1, 1, 1, 1, 0.4, 0.1])
        self._modulation = Drift(0.8, rate_hz, len(RHYTHMS) + 1, day)
        self._eyelids = smoother(0.3, rate_hz)

        self._blink = smoother(BLINK_RISE_S, rate_hz)
        self._blink_uv = BLINK_UV * (scalp.patch(electrodes, scalp.place("Fpz"), 0.7) - 0.15)
        jaws = np.array([scalp.patch(electrodes, scalp.place(at), 1.0) for at in ("T7", "T8")])
        self._jaws_uv = CLENCH_UV * per_root_hz * jaws
        self._muscle = Filter(signal.butter(2, 20, "highpass", fs=rate_hz, output="sos"), 2)

        # An amplifier's own low-pass removes mains that its rate cannot hold.
        self._mains_hz = mains_hz if mains_hz < rate_hz / 2 else 0.0
        self._mains_uv = day.lognormal(1.5, 0.5, count) * np.exp(1j * day.normal(0, 0.3, count))
        self._offset_uv = day.normal(0, 3000, count)

    def sample(self, time_s: Floats, eyes_closed: bool, clenching: bool, blink: bool) -> Floats:
        """Microvolts (samples, electrodes) at the next times. `blink` starts one at once."""
        count = len(time_s)
        noise = self._noise.standard_normal((count, 2 * self._count + len(RHYTHMS) + 2))
        cortex, sensor = noise[:, : self._count], noise[:, self._count : 2 * self._count]
        rhythm, jaws = noise[:, 2 * self._count : -2], self._muscle(noise[:, -2:])
        modulation = np.exp(0.35 * self._modulation(count))

        eeg = self._colour(cortex) @ self._cortex + self._offset_uv
        eeg += sensor * (self._sensor * np.sqrt(modulation[:, -1:]))
        waves = np.hstack(
            [resonator(rhythm[:, i : i + 1]) for i, resonator in enumerate(self._rhythms)]
        )
        closed = self._eyelids(np.full((count, 1), float(eyes_closed)))
        eeg += (waves * modulation[:, :-1] * (1 + closed * self._closed_gain)) @ self._rhythm_uv

        starts = (self._blink_rng.random((count, 1)) < BLINKS_HZ / self._rate_hz) & (
            not eyes_closed
        )
        starts[0] |= blink
        eeg += self._blink(starts * np.e * BLINK_RISE_S * self._rate_hz) * self._blink_uv
        if clenching:
            eeg += jaws @ self._jaws_uv + sensor * self._jaws_uv.sum(axis=0)
        hum = 2 * np.pi * self._mains_hz * time_s[:, None]
        return eeg + np.cos(hum) * self._mains_uv.real + np.sin(hum) * self._mains_uv.imag


def _one_over_f(exponent: float, rate_hz: float) -> Floats:
    """Sections whose power falls as 1/f^exponent above 0.5 Hz, and is 1 at 10 Hz."""
    poles_hz = 0.5 * 5.0 ** np.arange(4)
    zeros_hz = poles_hz * 5.0 ** (exponent / 2)
    zeros, poles = (np.exp(-2 * np.pi * hz / rate_hz) for hz in (zeros_hz, poles_hz))
    gain = abs(signal.freqz_zpk(zeros, poles, 1.0, [10.0], fs=rate_hz)[1][0])
    return signal.zpk2sos(zeros, poles, 1 / gain)


def _rhythm(hz: float, width_hz: float, rate_hz: float) -> Filter:
    """A resonance that turns white noise into a rhythm with unit variance."""
    numerator, denominator = signal.iirpeak(hz, hz / width_hz, fs=rate_hz)
    return Filter(
        np.concatenate([numerator * np.sqrt(rate_hz / (np.pi * width_hz)), denominator]), 1
    )
