"""The window system on Windows."""

from contextlib import suppress
from typing import Any

from occipita.core.arrays import Floats
from occipita.stimulus.window_systems.geometry import Rectangle, on_desktop, points_to_try

KEY_DOWN = 0x8000  # the bit of GetAsyncKeyState's result


class Win32:
    """A `WindowSystem` over pywin32."""

    def __init__(self, window: Any) -> None:
        self._pyglet, self._hwnd = window, window._hwnd

    def hide(self) -> None:
        """Remove the window from the screen and the task bar."""
        self._pyglet.set_visible(False)

    def show(self, on_top: bool) -> None:
        """Show the window. With `on_top`, it is a topmost tool window that never takes focus."""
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
        """Whether the desktop is unlocked, and the window is uppermost over its squares."""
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
        """Read the key's asynchronous state, which needs no focus."""
        import win32api
        import win32con as con

        return bool(win32api.GetAsyncKeyState(con.VK_ESCAPE) & KEY_DOWN)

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
