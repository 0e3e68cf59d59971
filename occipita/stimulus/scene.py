"""What the presenter is asked to show."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.frames import GREY
from occipita.paradigm import Paradigm, flicker

WARNING = (
    "Flickering light can cause seizures, even in people who have never had one. "
    "Do not go on if anyone who can see this screen has epilepsy, has had a seizure, or has a "
    "close relative with photosensitive epilepsy. Stop at once if you feel dizzy, sick or "
    "confused, or notice twitching or changed vision. To stop the flicker, click on its window, "
    "or press Escape in any program (hold it down if a target presses Escape). "
    "This is research software, not a medical device."
)


@dataclass(frozen=True)
class Scene:
    """A whole picture. The flicker's time starts at the first frame in which `flicker` is on."""

    squares: bool = True
    flicker: bool = False
    cue: str | None = None  # the label, or idle, of the square to look at
    only: tuple[str, ...] | None = None  # while paused, the targets that still flicker
    evidence: tuple[float, ...] = ()  # for each target; a command fires at 1
    chosen: str | None = None
    captions: Mapping[str, str] = field(default_factory=dict)  # by label, over the paradigm's
    title: str = ""
    message: str = ""
    fault: str = ""
    banner: str = ""  # such as a call for help: large, and shown whatever else the scene holds
    done: float | None = None  # a progress bar, from 0 to 1
    hidden: bool = False

    @property
    def flickers(self) -> bool:
        """Whether flicker is asked for and its squares are on the screen."""
        return self.flicker and self.squares and not self.hidden


def luminance_of(scene: Scene, paradigm: Paradigm, time_s: float, onset_s: float) -> Floats:
    """Each target's linear luminance (targets,) in a frame that will appear at `time_s`."""
    if not scene.flickers:
        return np.full(len(paradigm.targets), GREY)
    luminance = flicker(paradigm, np.array([time_s]), onset_s).luminance[0]
    if scene.only is not None:
        luminance[[label not in scene.only for label in paradigm.labels]] = GREY
    return luminance
