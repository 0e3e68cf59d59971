"""What the frame loop needs of a screen, and the screen that has no window."""

import time
from typing import Literal, Protocol

from pylsl import local_clock

from occipita.arrays import Floats
from occipita.stimulus.scene import Scene
from occipita.stimulus.status import Display

Key = Literal["enter", "escape"]

CATCH_UP_S = 1.0


class Screen(Protocol):
    """Times are on LSL's clock."""

    display: Display
    visible: bool  # whether anyone could see the last frame

    def next_flip_s(self) -> float:
        """When the frame that is drawn next will appear."""

    def draw(self, scene: Scene, luminance: Floats) -> None: ...

    def flip(self, due_s: float) -> tuple[float, int]:
        """Show the frame. Returns when it appeared, and how many frames were dropped before it."""

    def take_keys(self) -> list[Key]: ...

    def close(self) -> None: ...


class NoWindow:
    """A perfect screen that only a simulated participant sees.

    If the machine is busy, its frames are published late but keep their times.
    """

    def __init__(self, refresh_hz: float) -> None:
        self.display = Display(refresh_hz, self_paced=True)
        self.visible = True
        self._flip_s = local_clock()

    def next_flip_s(self) -> float:
        now_s = local_clock()
        last_s = self._flip_s if now_s - self._flip_s < CATCH_UP_S else now_s
        return last_s + 1 / self.display.refresh_hz

    def draw(self, scene: Scene, luminance: Floats) -> None:
        self.visible = not scene.hidden

    def flip(self, due_s: float) -> tuple[float, int]:
        sleep_until(due_s)
        frames = round((due_s - self._flip_s) * self.display.refresh_hz)
        self._flip_s = due_s
        return due_s, frames - 1

    def take_keys(self) -> list[Key]:
        return []

    def close(self) -> None:
        pass


def sleep_until(lsl_s: float) -> None:
    time.sleep(max(0.0, lsl_s - local_clock()))
