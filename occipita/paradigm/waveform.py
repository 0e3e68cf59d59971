"""How a target's light varies over time. A new kind of flicker is a new class here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from occipita.core.arrays import Floats

SAME_HZ = 0.05  # frequencies closer than this are one frequency
CLASHING_HARMONICS = (2, 3)  # those strong enough in the EEG to be taken for another target
EDGE_CYCLES = 1e-6  # keeps a square wave's edge that falls on a flip from depending on rounding


@dataclass(frozen=True)
class Periodic:
    """sin(2π·hz·t + phase), or its sign, with t in seconds from the flicker's onset."""

    hz: float
    phase_deg: float = 0.0
    shape: Literal["sine", "square"] = "sine"

    def __str__(self) -> str:
        """How to name it to a user, such as `8 Hz`."""
        return describe_waveforms([self])

    @property
    def period_s(self) -> float:
        """The time after which the level repeats."""
        return 1 / self.hz

    @property
    def cycles_per_s(self) -> float:
        """The fastest alternation of bright and dark, which a screen's refresh rate must follow."""
        return self.hz

    @property
    def is_binary(self) -> bool:
        """Whether the level is only ever -1 or 1."""
        return self.shape == "square"

    def level(self, time_s: Floats) -> Floats:
        """The level (n,), from -1 (dark) to 1 (bright), at `time_s` (n,) after the onset."""
        return levels([self], time_s)[:, 0]

    def matches(self, other: Waveform) -> bool:
        """Whether a calibration for one serves the other: equal frequencies, at any phase."""
        return self.hz == other.hz

    def can_be_shown(self, refresh_hz: float, phase_known: bool = True) -> bool:
        """Whether it is below half the refresh rate, or at half and able to alternate there.

        A sine sampled twice a cycle may be constant. With unknown phase, another program drew it.
        """
        may_reach_half = self.is_binary or not phase_known
        return self.hz < refresh_hz / 2 or (may_reach_half and self.hz == refresh_hz / 2)

    def is_lost_to_notch(self, notch_hz: float, clearance_hz: float) -> bool:
        """Whether a notch filter at `notch_hz` would remove the response's fundamental."""
        return abs(self.hz - notch_hz) < clearance_hz

    def clash(self, other: Waveform, allow_harmonics: bool = False) -> str | None:
        """Why a gaze at this could be taken for `other`, to follow the targets' names, or None."""
        if abs(self.hz - other.hz) < SAME_HZ - 1e-9:
            return f"both have `hz` = {self.hz:g}. Give each its own frequency."
        for harmonic in () if allow_harmonics else CLASHING_HARMONICS:
            if abs(harmonic * self.hz - other.hz) < SAME_HZ:
                return (
                    f"clash: `hz` = {other.hz:g} is a harmonic ({harmonic} times) of {self.hz:g}, "
                    "so a look at one evokes both. Move one by 0.5 Hz or more, or, for a "
                    "recording already made, put `allow_harmonics = true` under [stimulus]."
                )
        return None


type Waveform = Periodic  # every kind of waveform


def levels(waveforms: Sequence[Waveform], time_s: Floats) -> Floats:
    """The levels (n, waveforms), from -1 to 1, at `time_s` (n,) after the onset.

    It takes all the waveforms at once, since the presenter calls it for every frame.
    """
    phase_deg = np.array([each.phase_deg for each in waveforms])
    cycles = np.outer(time_s, [each.hz for each in waveforms]) + phase_deg / 360
    square = np.array([each.is_binary for each in waveforms])
    level: Floats = np.sin(2 * np.pi * cycles)
    level[:, square] = np.where((cycles[:, square] + EDGE_CYCLES) % 1 < 0.5, 1.0, -1.0)
    return level


def describe_waveforms(waveforms: Iterable[Waveform]) -> str:
    """How to name several to a user, such as `8, 9, 10 Hz`."""
    return ", ".join(f"{each.hz:g}" for each in waveforms) + " Hz"
