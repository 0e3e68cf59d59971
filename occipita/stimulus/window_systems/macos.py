"""The window system on macOS."""

from typing import Any

from occipita.core.arrays import Floats
from occipita.stimulus.window_systems.geometry import Rectangle, on_desktop, overlaps

ESCAPE_KEY_CODE = 53  # kVK_Escape
DOCK_LEVEL = 20  # kCGDockWindowLevel


class MacOS:
    """A `WindowSystem` over AppKit and Quartz."""

    def __init__(self, window: Any) -> None:
        import objc

        self._pyglet, self._window = window, objc.objc_object(c_void_p=window._nswindow.ptr)

    def hide(self) -> None:
        """Hide the window, and release the display if it was full screen."""
        self._pyglet.set_visible(False)
        if self._pyglet.fullscreen:  # or the display stays black, and closed to other programs
            self._pyglet.screen.release_display()

    def show(self, on_top: bool) -> None:
        """Show the window with the focus or, with `on_top`, floating and inactive."""
        import AppKit

        if not on_top:
            if self._pyglet.fullscreen:
                self._pyglet.screen.capture_display()
            self._pyglet.set_visible(True)
            self._pyglet.activate()  # or Escape goes to the program that had the keyboard
            return
        self._window.setLevel_(AppKit.NSFloatingWindowLevel)
        self._window.orderFrontRegardless()
        AppKit.NSApp().deactivate()

    def can_be_seen(self, squares: Floats) -> bool:
        """Whether the session is unlocked, and no window below the Dock overlaps a square."""
        import AppKit
        import Quartz

        locked = (Quartz.CGSessionCopyCurrentDictionary() or {}).get("CGSSessionScreenIsLocked")
        uncovered = self._window.occlusionState() & AppKit.NSWindowOcclusionStateVisible
        if locked or not uncovered:
            return False
        number = self._window.windowNumber()
        above = Quartz.kCGWindowListOptionOnScreenAboveWindow
        ours = Quartz.CGWindowListCopyWindowInfo(Quartz.kCGWindowListOptionIncludingWindow, number)
        if not ours:  # a captured display's, which nothing can cover
            return True
        left, _, right, bottom = _bounds(ours[0])
        window = left, bottom - self._pyglet.height, right, bottom  # without its title bar
        covers = [
            _bounds(other)
            for other in Quartz.CGWindowListCopyWindowInfo(above, number) or ()
            # The Dock and the menu bar keep clear windows as large as the screen, further up.
            if other["kCGWindowAlpha"] and other["kCGWindowLayer"] < DOCK_LEVEL
        ]
        return not overlaps(on_desktop(squares, window), covers)

    def escape_is_down(self) -> bool:
        """Read the login session's key state, which needs no focus."""
        import Quartz

        session = Quartz.kCGEventSourceStateCombinedSessionState
        return bool(Quartz.CGEventSourceKeyState(session, ESCAPE_KEY_CODE))


def _bounds(window: Any) -> Rectangle:
    """The rectangle of an entry in Quartz's list of windows."""
    at = window["kCGWindowBounds"]
    return at["X"], at["Y"], at["X"] + at["Width"], at["Y"] + at["Height"]
