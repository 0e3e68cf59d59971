"""Whether windows can be shown."""

import os
import sys


def has_screen() -> bool:
    """Always true on Windows and macOS. Elsewhere, whether an X11 or Wayland display is set."""
    if sys.platform in ("win32", "darwin"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
