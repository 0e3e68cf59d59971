"""What the presenter needs of a window system, and the choice of one for this platform."""

import sys
from typing import Any, Protocol

from occipita.core.arrays import Floats
from occipita.stimulus.window_systems.macos import MacOS
from occipita.stimulus.window_systems.win32 import Win32
from occipita.stimulus.window_systems.x11 import X11


class WindowSystem(Protocol):
    """Control of the presenter's native window, beyond what pyglet offers."""

    def hide(self) -> None:
        """Take the window off the screen, so that other programs can be seen and used."""

    def show(self, on_top: bool) -> None:
        """Bring a hidden window back: with the focus, or else above all others and without it."""

    def can_be_seen(self, squares: Floats) -> bool:
        """False while the screen is locked, or any part of a square is covered or off the desktop.

        `squares` (n, 4) are left, top, right and bottom, as shares of the window.
        """

    def escape_is_down(self) -> bool:
        """Whether Escape is held now, whichever program has the keyboard."""


def window_system(window: Any) -> WindowSystem:
    """This platform's `WindowSystem` for a pyglet window. Each thread needs its own."""
    systems: dict[str, Any] = {"win32": Win32, "darwin": MacOS}
    return systems.get(sys.platform, X11)(window)
