"""What the frame loop needs of a screen, and the screens that pace themselves."""

import time
from typing import Literal, Protocol

from pylsl import local_clock

from occipita.core.arrays import Floats
from occipita.stimulus.scene import Scene
from occipita.stimulus.status import Display

Key = Literal["enter", "escape"]

CATCH_UP_S = 1.0  # further behind than this, frames are dropped instead of published late
LONGEST_REST_S = 0.2  # between two of a preview's frames


class Screen(Protocol):
    """A surface that shows one frame at a time. Times are on LSL's clock."""

    display: Display
    visible: bool  # whether anyone could see the last frame

    def next_flip_s(self) -> float:
        """When the frame that is drawn next will appear."""

    def draw(self, scene: Scene, luminance: Floats) -> None:
        """Prepare the next frame, with each target at its linear `luminance` (targets,)."""

    def flip(self, due_s: float) -> tuple[float, int]:
        """Show the frame. Returns when it appeared, and how many frames were dropped before it."""

    def take_keys(self) -> list[Key]:
        """The keys pressed since the last call. A click counts as Escape."""

    def close(self) -> None:
        """Release the window, if there is one, and end its threads."""


class NoWindow:
    """A perfect screen that only a simulated participant sees.

    If the machine is busy, its frames are published late but keep their times.
    """

    def __init__(self, refresh_hz: float) -> None:
        self.display = Display(refresh_hz, self_paced=True)
        self.visible = True
        self._flip_s = local_clock()

    def next_flip_s(self) -> float:
        """One period after the last flip, or about now if that is far behind."""
        behind_s, refresh_hz = local_clock() - self._flip_s, self.display.refresh_hz
        frames = 1 if behind_s < CATCH_UP_S else round(behind_s * refresh_hz)
        return self._flip_s + frames / refresh_hz

    def draw(self, scene: Scene, luminance: Floats) -> None:
        """Draw nothing, and note whether the scene is hidden."""
        self.visible = not scene.hidden

    def flip(self, due_s: float) -> tuple[float, int]:
        """Sleep until `due_s`, and return it with the number of frames skipped."""
        sleep_until(due_s)
        frames = round((due_s - self._flip_s) * self.display.refresh_hz)
        self._flip_s = due_s
        return due_s, frames - 1

    def take_keys(self) -> list[Key]:
        """Always empty, since there is no keyboard."""
        return []

    def close(self) -> None:
        """Do nothing, since nothing was opened."""


class ScreenPreview(NoWindow):
    """A `NoWindow` whose frames are also shown, as far as possible, in a window without vsync.

    After drawing, the window rests for as long again, so software rendering leaves time to decode.
    """

    def __init__(self, window: Screen) -> None:
        super().__init__(window.display.refresh_hz)
        self.display = window.display
        self._window = window
        self._state = (False, False)
        self._drawing = False
        self._rested_s = 0.0

    def draw(self, scene: Scene, luminance: Floats) -> None:
        """Draw if the window has rested, or if the flicker or the hiding has changed."""
        state = (scene.flickers, scene.hidden)
        self._drawing = state != self._state or self.next_flip_s() >= self._rested_s
        self._state = state
        if self._drawing:
            self._window.draw(scene, luminance)

    def flip(self, due_s: float) -> tuple[float, int]:
        """Keep the ideal screen's times, and flip the window if it drew this frame."""
        flipped = super().flip(due_s)
        if self._drawing:
            started_s = local_clock()
            ended_s, _ = self._window.flip(due_s)
            self._rested_s = ended_s + min(ended_s - started_s, LONGEST_REST_S)
            self.visible = self._window.visible
        return flipped

    def take_keys(self) -> list[Key]:
        """The keys pressed in the window since the last call."""
        return self._window.take_keys()

    def close(self) -> None:
        """Close the window that shows the preview."""
        self._window.close()


def sleep_until(lsl_s: float) -> None:
    """Sleep until a time on LSL's clock, or not at all if it has passed."""
    time.sleep(max(0.0, lsl_s - local_clock()))
