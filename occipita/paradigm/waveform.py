"""Each target's luminance over time."""

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.frames import GREY, Frames
from occipita.paradigm import Paradigm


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
