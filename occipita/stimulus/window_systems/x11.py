"""The window system on Linux: X11, with logind for the lock screen."""

import os
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import Any

from occipita.core.arrays import Floats
from occipita.stimulus.window_systems.geometry import Rectangle, on_desktop, points_to_try


class X11:
    """A `WindowSystem` over its own Xlib connection, which must stay in one thread."""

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
        """Unmap the window."""
        self._pyglet.set_visible(False)

    def show(self, on_top: bool) -> None:
        """Map the window, and ask the window manager to keep it above others or full screen."""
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
        """Whether the session is unlocked, and the window is uppermost over its squares."""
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
        """Read the server's keymap, which needs no focus."""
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
        """The session's `LockedHint`. False if logind cannot be asked."""
        from jeepney import DBusAddress, Properties

        if self._bus is None:
            return False
        login = "org.freedesktop.login1"
        session = DBusAddress("/org/freedesktop/login1/session/auto", login, f"{login}.Session")
        with suppress(OSError):
            reply = self._bus.send_and_get_reply(Properties(session).get("LockedHint"), timeout=1)
            return reply.body == (("b", True),)
        return False
