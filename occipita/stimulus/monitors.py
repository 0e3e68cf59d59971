"""The monitors, as the presenter numbers them. Call these only in a process meant for OpenGL."""

import ctypes
import os
import sys
from dataclasses import dataclass

from occipita.core.errors import UserError

NO_SCREEN = (
    "The flicker's window cannot open: there is no screen, or it has no OpenGL ({cause}). Run "
    "this on a computer's own desktop, with its graphics driver installed."
)


@dataclass(frozen=True)
class Monitor:
    """One monitor's size and position on the desktop, in pixels."""

    number: int  # from 1, in pyglet's order, which is not always Qt's or the system's
    width: int
    height: int
    x: int = 0  # of its top left corner, on the desktop
    y: int = 0


def find_monitors() -> list[Monitor]:
    """List the monitors, and prepare the process for PsychoPy: call it before that import."""
    os.environ["PSYCHOPYNOPACKAGES"] = "1"  # or it puts its own folders on the import path
    sys.stdout = sys.stderr  # it logs to standard output, which may be carrying commands
    if sys.platform == "win32":  # or a scaled desktop misreports its pixels, and stretches ours
        ctypes.windll.shcore.SetProcessDpiAwareness(2)
    import pyglet

    pyglet.options["debug_gl"] = False  # a check after every OpenGL call
    try:
        screens = pyglet.canvas.get_display().get_screens()
    except Exception as error:  # each system's has its own class
        raise UserError(NO_SCREEN.format(cause=error)) from error
    return [
        Monitor(n, each.width, each.height, each.x, each.y) for n, each in enumerate(screens, 1)
    ]


def choose_monitor(monitors: list[Monitor], number: int) -> Monitor:
    """The monitor of this number, or a UserError. PsychoPy would silently use the first."""
    if not 1 <= number <= len(monitors):
        choices = ", ".join(f"{m.number} ({m.width}×{m.height})" for m in monitors)
        raise UserError(f"There is no monitor {number}. Plug it in, or choose from: {choices}.")
    return monitors[number - 1]
