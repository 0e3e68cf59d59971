"""Which process owns the window that key presses would go to."""

import sys
from typing import Any


def x11_focus_pids(display: Any) -> set[int]:
    """The owner by the server's account, and by the window's own, which differ in a container."""
    from Xlib import X
    from Xlib.ext import res

    root, window = display.screen().root, display.get_input_focus().focus
    if window == X.NONE:
        return set()
    if window in (X.PointerRoot, root):  # keys go to the window under the pointer
        window = root
        while child := window.query_pointer().child:
            window = child
    pids: set[int] = set()
    if display.has_extension(res.extname):
        found = display.res_query_client_ids([(window.id, res.LocalClientPIDMask)])
        pids.update(pid for each in found.ids for pid in each.value)
    while window and window != root:
        if stated := window.get_full_property(display.get_atom("_NET_WM_PID"), X.AnyPropertyType):
            return pids | set(stated.value[:1])
        window = window.query_tree().parent
    return pids


def foreground_pids() -> set[int]:
    """The same on Windows and macOS. Empty if no window has the focus."""
    if sys.platform == "win32":
        import win32gui
        import win32process

        window = win32gui.GetForegroundWindow()
        return {win32process.GetWindowThreadProcessId(window)[1]} if window else set()

    import AppKit

    # The workspace learns of a change only through the main run loop, which the engine does not
    # run. `activeApplication` asks the system afresh, where `frontmostApplication` would not.
    with_focus = AppKit.NSWorkspace.sharedWorkspace().activeApplication()
    return {int(with_focus["NSApplicationProcessIdentifier"])} if with_focus else set()
