"""What the screen showed: all that the simulator and the decoder know of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occipita.core.arrays import Floats

GREY = 0.5  # the linear luminance of a still target, and the mean of a flickering one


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
    """Concatenate frames of the same targets, given in order of time."""
    return Frames(
        np.concatenate([part.time_s for part in parts]),
        np.concatenate([part.luminance for part in parts]),
    )
