"""Where each square is placed in a window."""

import math
from dataclasses import dataclass, replace
from itertools import combinations

from occipita.paradigm.model import IDLE, Paradigm, Square

Point = tuple[float, float]

# Shares of the window's height that no square takes.
HEADER = 0.1  # for instructions, a fault or a banner
FOOTER = 0.05  # for how to stop the flicker
EDGE = 0.015  # at each side, for a banner's frame

TOP, BOTTOM = 1 - 2 * HEADER, -0.92  # the grid's edges
FILL = 0.64  # the share of its cell that a square takes; the rest is for feedback and a caption
LARGEST = 0.26  # of a square with no size given, as a share of the height
SMALL = 0.7  # of a pause square and of the idle one, beside the others
LINE_SPACING = 1.4  # a line of text, over its font's height
SHRINK = 0.99  # each step, until the squares fit
TEXT_FILL = 0.94  # the share of the free space that text may take

# Up to eight targets surround the idle square, in these cells of a 3 × 3 grid.
RINGS = {
    1: (3,),
    2: (3, 5),
    3: (3, 1, 5),
    4: (0, 2, 6, 8),
    5: (0, 1, 2, 6, 8),
    6: (0, 1, 2, 6, 7, 8),
    7: (0, 1, 2, 3, 5, 6, 8),
    8: (0, 1, 2, 3, 5, 6, 7, 8),
}


@dataclass(frozen=True)
class Place:
    """A square's centre, from -1 to 1 rightwards and upwards. Lengths are shares of the height."""

    label: str
    caption: str
    x: float
    y: float
    size: float
    caption_width: float
    caption_height: float


def line_weight(size: float) -> float:
    """The thickness of a fine line round a square of this size, as a share of the height."""
    return min(size, 0.25) / 64


def caption_gap(size: float) -> float:
    """From a square's lower edge to its caption, past its bar of evidence."""
    return 12 * line_weight(size)


def caption_font(size: float) -> float:
    """The height of a caption's letters, before any shrinking to fit."""
    return min(0.2 * size, 0.04)


def layout(paradigm: Paradigm, aspect: float = 16 / 9) -> list[Place]:
    """A place for each of `paradigm.classes`, in a window `aspect` times as wide as it is high."""
    squares: list[Square] = [*paradigm.targets, paradigm.idle]
    centres = _centres(squares, aspect)
    pitch = min(_distance(a, b, aspect) for a, b in combinations(centres, 2))
    usual = min(LARGEST, FILL * pitch)
    small = {IDLE, *(target.label for target in paradigm.targets if target.action == "pause")}
    sizes = [
        min(square.size or usual * (SMALL if label in small else 1), aspect - 2 * EDGE)
        for label, square in zip(paradigm.classes, squares, strict=True)
    ]
    centres, sizes = _within_window(centres, sizes, aspect)
    places = []
    for label, square, (x, y), size in zip(paradigm.classes, squares, centres, sizes, strict=True):
        beside = [abs(x - u) * aspect / 2 for u, v in centres if abs(y - v) / 2 < 0.9 * pitch]
        room = min([aspect * (1 - abs(x)), *(gap for gap in beside if gap > size / 2)])
        caption = square.caption if square.caption is not None else "" if label == IDLE else label
        below = (1 + y - size) / 2 - caption_gap(size) - FOOTER
        places.append(Place(label, caption, x, y, size, TEXT_FILL * room, min(0.34 * size, below)))
    return [_clear_of_squares(place, places, aspect) for place in places]


def _clear_of_squares(place: Place, places: list[Place], aspect: float) -> Place:
    """Trim the caption's room where another square is in it, as far as it stays legible."""
    width, height = place.caption_width, place.caption_height
    top = (place.y - place.size) / 2 - caption_gap(place.size)
    for other in places:
        down, across = (
            top - (other.y + other.size) / 2,
            abs(place.x - other.x) * aspect - other.size,
        )
        if -other.size < down < height and across < width:
            if across >= place.size / 2:
                width = TEXT_FILL * across
            elif TEXT_FILL * down >= caption_font(place.size):
                height = TEXT_FILL * down
    return replace(place, caption_width=width, caption_height=height)


def _within_window(
    centres: list[Point], sizes: list[float], aspect: float
) -> tuple[list[Point], list[float]]:
    """Move all the squares together, so that each, with its caption, clears the header and footer.

    Where no move will do, they all shrink, and close up, in proportion.
    """
    while True:
        pairs = list(zip(centres, sizes, strict=True))
        least_drop = max(y + 1.2 * size for (_, y), size in pairs) - TOP
        lowest = min(
            y - size - 2 * (caption_gap(size) + LINE_SPACING * caption_font(size))
            for (_, y), size in pairs
        )
        most_drop = lowest + 1 - 2 * FOOTER
        if least_drop <= most_drop:
            break
        centres, sizes = [(x, y * SHRINK) for x, y in centres], [size * SHRINK for size in sizes]
    drop = min(max(0.0, least_drop), most_drop)
    return [(_clip(x, 1 - (size + 2 * EDGE) / aspect), y - drop) for (x, y), size in pairs], sizes


def _centres(squares: list[Square], aspect: float) -> list[Point]:
    """The positions given, and for the other squares the grid's cells that those leave free."""
    count = len(squares) - 1
    if count in RINGS:
        cells = _grid(3, 3)
        preferred = [cells[cell] for cell in (*RINGS[count], 4)]
    else:
        shapes = [(rows, math.ceil(len(squares) / rows)) for rows in range(1, len(squares))]
        rows, columns = max(shapes, key=lambda s: min((TOP - BOTTOM) / 2 / s[0], aspect / s[1]))
        cells = _grid(rows, columns)
        preferred = cells[: len(squares)]
    taken = [square.position for square in squares if square.position is not None]
    pitch = _distance(cells[0], cells[-1], aspect) / len(cells) ** 0.5

    def room(cell: Point) -> float:
        return min((_distance(cell, other, aspect) for other in taken), default=math.inf)

    centres = []
    for square, cell in zip(squares, preferred, strict=True):
        if square.position is None:
            taken.append(cell if room(cell) > 0.6 * min(pitch, 0.3) else max(cells, key=room))
        centres.append(square.position or taken[-1])
    return centres


def _grid(rows: int, columns: int) -> list[Point]:
    """The cells' centres, in reading order, raised a little to leave room for captions."""
    return [
        ((2 * column + 1) / columns - 1, TOP - (TOP - BOTTOM) * (row + 0.42) / rows)
        for row in range(rows)
        for column in range(columns)
    ]


def _distance(a: Point, b: Point, aspect: float) -> float:
    """The side of the largest equal squares that fit at both points."""
    return max(abs(a[0] - b[0]) * aspect, abs(a[1] - b[1])) / 2


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
