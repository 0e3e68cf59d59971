"""Where the presenter's window stands on its monitor, and what it leaves for the app."""

from occipita.stimulus.settings import WindowKind

WIDTH_SHARE = 1 / 3  # of the monitor: the column at its right edge
HEIGHT_SHARE = {"windowed": 0.42, "compact": 0.4}
EDGE_PX = 6  # between the window and the column's sides, for a window manager's frame
TASK_BAR_PX = 56


def place_window(
    kind: WindowKind, monitor_size: tuple[int, int], size: tuple[int, int] | None = None
) -> tuple[int, int, int, int]:
    """Left, top, width and height, in pixels from the monitor's top left corner."""
    across, down = monitor_size
    if kind == "full":
        return 0, 0, across, down
    width, height = size or (
        int(across * WIDTH_SHARE) - 2 * EDGE_PX,
        int(down * HEIGHT_SHARE[kind]),
    )
    width, height = min(width, across), min(height, down)
    return max(0, across - width - EDGE_PX), max(0, down - height - TASK_BAR_PX), width, height
