"""What PsychoPy does not offer: staying on top, whether a window can be seen, and a key's state.

Each class takes a pyglet window, whose native handle pyglet has no public name for.
"""

import os
import sys
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import Any, Protocol

import numpy as np

from occipita.core.arrays import Floats

Rectangle = tuple[float, float, float, float]  # left, top, right and bottom, on the desktop
MAC_ESCAPE = 53  # kVK_Escape
MAC_DOCK_LEVEL = 20  # kCGDockWindowLevel


class WindowSystem(Protocol):
    def hide(self) -> None:
        """Give the screen back."""

    def show(self, on_top: bool) -> None:
        """Bring a hidden window back: with the focus, or else above all others and without it."""

    def can_be_seen(self, squares: Floats) -> bool:
        """False while the screen is locked, or any part of a square is covered or off the desktop.

        `squares` (n, 4) are left, top, right and bottom, as shares of the window.
        """

    def escape_is_down(self) -> bool:
        """Whichever program has the keyboard."""


def window_system(window: Any) -> WindowSystem:
    """Use each one from a single thread."""
    systems: dict[str, Any] = {"win32": Win32, "darwin": MacOS}
    return systems.get(sys.platform, X11)(window)


def on_desktop(squares: Floats, window: Rectangle) -> Floats:
    """The squares' rectangles (n, 4), from their shares of this window."""
    left, top, right, bottom = window
    return np.tile([left, top], 2) + squares * np.tile([right - left, bottom - top], 2)


def overlaps(squares: Floats, covers: list[Rectangle]) -> list[tuple[int, int]]:
    """A point in each overlap of a square with a cover."""
    points = []
    for cover in covers:
        low, high = np.maximum(squares[:, :2], cover[:2]), np.minimum(squares[:, 2:], cover[2:])
        points += [(int(x), int(y)) for x, y in ((low + high) / 2)[(high - low >= 1).all(axis=1)]]
    return points


def points_to_try(squares: Floats, covers: list[Rectangle]) -> list[tuple[int, int]]:
    """If the window is uppermost at each of these, its squares are all in sight.

    A rectangle alone proves nothing: a shadow or an overlay may be clear where it overlaps.
    """
    (left, top), (right, bottom) = squares[:, :2].T, squares[:, 2:].T - 1
    outermost = [
        (left[left.argmin()], top[left.argmin()]),
        (left[top.argmin()], top[top.argmin()]),
        (right[right.argmax()], bottom[right.argmax()]),
        (right[bottom.argmax()], bottom[bottom.argmax()]),
    ]
    return [(int(x), int(y)) for x, y in outermost] + overlaps(squares, covers)


class X11:
    def __init__(self, window: Any) -> None:
        from Xlib.display import Display

        self._display = Display()
        self._root = self._display.screen().root
        self._pyglet = window
        self._window = self._display.create_resource_object("window", window._window)

    @cached_property
    def _logind(self) -> Logind:
        return Logind()

    def hide(self) -> None:
        self._pyglet.set_visible(False)

    def show(self, on_top: bool) -> None:
        from Xlib import X, Xutil
        from Xlib.protocol.event import ClientMessage

        self._window.set_wm_hints(flags=Xutil.InputHint, input=int(not on_top))
        self._display.sync()
        self._pyglet.set_visible(True)
        # A window manager forgets the states of a window that was hidden, full screen too.
        states = ["ABOVE", "SKIP_TASKBAR"] if on_top else ["FULLSCREEN"] * self._pyglet.fullscreen
        atom = self._display.intern_atom
        for state in states:
            add = (32, [1, atom(f"_NET_WM_STATE_{state}"), 0, 1, 0])
            self._root.send_event(
                ClientMessage(window=self._window, client_type=atom("_NET_WM_STATE"), data=add),
                event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask,
            )
        self._display.sync()
        if not on_top:
            self._pyglet.activate()

    def can_be_seen(self, squares: Floats) -> bool:
        from Xlib.error import XError

        if self._logind.locked():
            return False
        with suppress(XError):  # the window manager is giving the window a new frame
            frame = self._window
            while (parent := frame.query_tree().parent) != self._root:
                frame = parent
            corner, size = (
                self._root.translate_coords(self._window, 0, 0),
                self._window.get_geometry(),
            )
            window = corner.x, corner.y, corner.x + size.width, corner.y + size.height
            desktop = self._root.get_geometry()
            return all(
                0 <= x < desktop.width
                and 0 <= y < desktop.height
                and self._root.translate_coords(self._root, x, y).child == frame
                for x, y in points_to_try(on_desktop(squares, window), self._above(frame))
            )
        return False

    def escape_is_down(self) -> bool:
        from Xlib import XK

        keys = self._display.query_keymap()
        codes = self._display.keysym_to_keycodes(XK.XK_Escape)
        return any(keys[code // 8] >> code % 8 & 1 for code, level in codes if level == 0)

    def _above(self, frame: Any) -> list[Rectangle]:
        from Xlib import X
        from Xlib.error import XError

        stack, covers = self._root.query_tree().children, []
        for other in takewhile(lambda window: window != frame, reversed(stack)):
            with suppress(XError):  # it has just closed
                if other.get_attributes().map_state == X.IsViewable:
                    at = other.get_geometry()
                    covers.append((at.x, at.y, at.x + at.width, at.y + at.height))
        return covers


class Logind:
    """GNOME's lock screen is not a window, so the login manager is asked too, if there is one."""

    def __init__(self) -> None:
        from jeepney.io.blocking import open_dbus_connection

        self._bus = None
        if "XDG_SESSION_TYPE" in os.environ:
            with suppress(OSError):
                self._bus = open_dbus_connection("SYSTEM")

    def locked(self) -> bool:
        from jeepney import DBusAddress, Properties

        if self._bus is None:
            return False
        login = "org.freedesktop.login1"
        session = DBusAddress("/org/freedesktop/login1/session/auto", login, f"{login}.Session")
        with suppress(OSError):
            reply = self._bus.send_and_get_reply(Properties(session).get("LockedHint"), timeout=1)
            return reply.body == (("b", True),)
        return False


class Win32:
    def __init__(self, window: Any) -> None:
        self._pyglet, self._hwnd = window, window._hwnd

    def hide(self) -> None:
        self._pyglet.set_visible(False)

    def show(self, on_top: bool) -> None:
        import win32con as con
        import win32gui

        in_place = con.SWP_NOMOVE | con.SWP_NOSIZE | con.SWP_NOACTIVATE | con.SWP_SHOWWINDOW
        if not on_top:
            self._pyglet.set_visible(True)
            if self._pyglet.fullscreen:  # Windows may refuse it the focus, and with that the front
                win32gui.SetWindowPos(self._hwnd, con.HWND_TOPMOST, 0, 0, 0, 0, in_place)
            return
        style = win32gui.GetWindowLong(self._hwnd, con.GWL_EXSTYLE)
        style |= con.WS_EX_NOACTIVATE | con.WS_EX_TOOLWINDOW
        win32gui.SetWindowLong(self._hwnd, con.GWL_EXSTYLE, style)
        win32gui.SetWindowPos(self._hwnd, con.HWND_TOPMOST, 0, 0, 0, 0, in_place)
        self._pyglet.dispatch_event("on_show")  # after the `on_hide` that it may still have queued

    def can_be_seen(self, squares: Floats) -> bool:
        import pywintypes
        import win32api
        import win32con as con
        import win32gui
        import win32service

        def is_ours(point: tuple[int, int]) -> bool:
            found = win32gui.WindowFromPoint(point)
            ours = found == self._hwnd or win32gui.IsChild(self._hwnd, found)
            return bool(ours and win32api.MonitorFromPoint(point, con.MONITOR_DEFAULTTONULL))

        try:
            win32service.OpenInputDesktop(0, False, con.DESKTOP_SWITCHDESKTOP).CloseDesktop()
            size = win32gui.GetClientRect(self._hwnd)[2:]
            corners = [win32gui.ClientToScreen(self._hwnd, corner) for corner in ((0, 0), size)]
            window = (*corners[0], *corners[1])
            return all(map(is_ours, points_to_try(on_desktop(squares, window), self._above())))
        except pywintypes.error:  # the lock screen's desktop is closed to us
            return False

    def escape_is_down(self) -> bool:
        import win32api
        import win32con as con

        return bool(win32api.GetAsyncKeyState(con.VK_ESCAPE) & 0x8000)

    def _above(self) -> list[Rectangle]:
        import pywintypes
        import win32con as con
        import win32gui

        covers, other = [], self._hwnd
        with suppress(pywintypes.error):  # one has just closed
            while other := win32gui.GetWindow(other, con.GW_HWNDPREV):
                if win32gui.IsWindowVisible(other):
                    covers.append(win32gui.GetWindowRect(other))
        return covers


class MacOS:
    def __init__(self, window: Any) -> None:
        import objc

        self._pyglet, self._window = window, objc.objc_object(c_void_p=window._nswindow.ptr)

    def hide(self) -> None:
        self._pyglet.set_visible(False)
        if self._pyglet.fullscreen:  # or the display stays black, and closed to other programs
            self._pyglet.screen.release_display()

    def show(self, on_top: bool) -> None:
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
            if other["kCGWindowAlpha"] and other["kCGWindowLayer"] < MAC_DOCK_LEVEL
        ]
        return not overlaps(on_desktop(squares, window), covers)

    def escape_is_down(self) -> bool:
        import Quartz

        session = Quartz.kCGEventSourceStateCombinedSessionState
        return bool(Quartz.CGEventSourceKeyState(session, MAC_ESCAPE))


def _bounds(window: Any) -> Rectangle:
    """The rectangle of an entry in Quartz's list of windows."""
    at = window["kCGWindowBounds"]
    return at["X"], at["Y"], at["X"] + at["Width"], at["Y"] + at["Height"]
