"""What the screen showed: all that the simulator and the decoder know of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occipita.arrays import Floats
from occipita.paradigm import Paradigm

GREY = 0.5


@dataclass(frozen=True)
class Frames:
    """Flip times (n,), and each target's linear luminance (n, targets), from 0 to 1.

    A frame lasts until the next. A still target keeps one luminance, and NaN is unknown.
    """

    time_s: Floats
    luminance: Floats

    def __len__(self) -> int:
        return len(self.time_s)


def join_frames(parts: Sequence[Frames]) -> Frames:
    return Frames(
        np.concatenate([part.time_s for part in parts]),
        np.concatenate([part.luminance for part in parts]),
    )


def flicker(paradigm: Paradigm, time_s: Floats, onset_s: float) -> Frames:
    """The frames shown at `time_s` (n,) by a flicker that began at `onset_s`."""
    phase_deg = np.array([target.phase_deg for target in paradigm.targets])
    cycles = np.outer(time_s - onset_s, paradigm.hz) + phase_deg / 360
    if paradigm.stimulus.waveform == "square":
        # The nudge keeps an edge that falls exactly on a flip from depending on rounding.
        wave = np.where((cycles + 1e-6) % 1 < 0.5, 1.0, -1.0)
    else:
        wave = np.sin(2 * np.pi * cycles)
    return Frames(time_s, GREY * (1 + paradigm.stimulus.contrast * wave))
