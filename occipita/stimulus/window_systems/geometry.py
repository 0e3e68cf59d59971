"""Where the squares are on the desktop, and where other windows overlap them."""

import numpy as np

from occipita.core.arrays import Floats

Rectangle = tuple[float, float, float, float]  # left, top, right and bottom, on the desktop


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
