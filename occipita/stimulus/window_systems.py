"""What PsychoPy does not offer: staying on top, and knowing whether a window can be seen.

Each class takes a pyglet window, whose native handle pyglet has no public name for.
"""

import os
import sys
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol


class WindowSystem(Protocol):
    def hide(self) -> None:
        """Give the screen back."""

    def show(self, on_top: bool) -> None:
        """Bring a hidden window back: with the focus, or else above all others and without it."""

    def can_be_seen(self) -> bool:
        """False while the screen is locked, or another window covers this one's centre."""


def window_system(window: Any) -> WindowSystem:
    """Use each one from a single thread."""
    systems: dict[str, Any] = {"win32": Windows, "darwin": MacOS}
    return systems.get(sys.platform, X11)(window)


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

    def can_be_seen(self) -> bool:
        from Xlib.error import BadWindow

        if self._logind.locked():
            return False
        top, centre = self._root, (self._pyglet.width // 2, self._pyglet.height // 2)
        with suppress(BadWindow):  # another program's window closed under our hands
            while top and top.id != self._window.id:
                top = top.translate_coords(self._window, *centre).child
            return bool(top)
        return False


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


class Windows:
    def __init__(self, window: Any) -> None:
        self._pyglet, self._hwnd = window, window._hwnd

    def hide(self) -> None:
        self._pyglet.set_visible(False)

    def show(self, on_top: bool) -> None:
        import win32con as con
        import win32gui

        if not on_top:
            self._pyglet.set_visible(True)
            return
        style = win32gui.GetWindowLong(self._hwnd, con.GWL_EXSTYLE)
        style |= con.WS_EX_NOACTIVATE | con.WS_EX_TOOLWINDOW
        win32gui.SetWindowLong(self._hwnd, con.GWL_EXSTYLE, style)
        in_place = con.SWP_NOMOVE | con.SWP_NOSIZE | con.SWP_NOACTIVATE | con.SWP_SHOWWINDOW
        win32gui.SetWindowPos(self._hwnd, con.HWND_TOPMOST, 0, 0, 0, 0, in_place)
        self._pyglet.dispatch_event("on_show")  # after the `on_hide` that it may still have queued

    def can_be_seen(self) -> bool:
        import pywintypes
        import win32con as con
        import win32gui
        import win32service

        try:
            win32service.OpenInputDesktop(0, False, con.DESKTOP_SWITCHDESKTOP).CloseDesktop()
            left, top, right, bottom = win32gui.GetWindowRect(self._hwnd)
            found = win32gui.WindowFromPoint(((left + right) // 2, (top + bottom) // 2))
        except pywintypes.error:  # the lock screen's desktop is closed to us
            return False
        return found == self._hwnd or bool(win32gui.IsChild(self._hwnd, found))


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

    def can_be_seen(self) -> bool:
        import AppKit
        import Quartz

        locked = (Quartz.CGSessionCopyCurrentDictionary() or {}).get("CGSSessionScreenIsLocked")
        uncovered = self._window.occlusionState() & AppKit.NSWindowOcclusionStateVisible
        return bool(uncovered) and not locked
