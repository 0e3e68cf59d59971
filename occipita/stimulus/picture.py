"""Turn a scene into boxes and texts, in pixels from the window's top left corner."""

from dataclasses import dataclass

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.frames import GREY
from occipita.paradigm import Paradigm
from occipita.paradigm.layout import (
    EDGE,
    FOOTER,
    HEADER,
    TEXT_FILL,
    caption_font,
    caption_gap,
    layout,
    line_weight,
)
from occipita.stimulus.scene import Scene
from occipita.stimulus.stop_key import how_to_stop

Colour = tuple[float, float, float]
Box = tuple[float, ...]  # left, top, right, bottom, red, green, blue

# The marks differ in weight as well as in hue, and their hues suit the colour-blind.
CUE: Colour = (1.0, 0.69, 0.0)
WINNING: Colour = (0.34, 0.71, 0.91)
CHOSEN: Colour = (0.25, 0.9, 0.65)
FAULT: Colour = (0.55, 0.1, 0.08)
BANNER: Colour = (1.0, 0.92, 0.2)
BANNER_INK: Colour = (0.0, 0.0, 0.0)
INK: Colour = (0.93, 0.94, 0.95)
FAINT: Colour = (0.62, 0.65, 0.69)
BAR: Colour = (0.42, 0.47, 0.53)
TRACK: Colour = (0.13, 0.14, 0.16)
FIXATION: Colour = (0.1, 0.36, 0.75)  # shows on black, on grey and on white

LEADING = 0.35  # the evidence from which a target is shown as winning
MAX_INSIDE_CHARACTERS = 2  # if no caption is longer, they are drawn on their squares


@dataclass(frozen=True)
class Text:
    """Plain text, centred at the top of its box (or in its middle), and shrunk to fit."""

    text: str
    x: int  # of the box's centre
    top: int
    width: int
    height: int
    font_px: int
    colour: Colour = INK
    bold: bool = False
    middle: bool = False


def encode(luminance: Floats, gamma: float) -> Floats:
    """The pixel values, from 0 to 1, at which a screen of this gamma gives a linear luminance."""
    return luminance ** (1 / gamma)


class Picture:
    """A paradigm's layout at one window size, from which each frame's boxes and texts come."""

    def __init__(self, paradigm: Paradigm, size: tuple[int, int]) -> None:
        self._width, self._height = width, height = size
        self._gamma = paradigm.stimulus.gamma
        self._places = layout(paradigm, width / height)
        self._rows = {place.label: row for row, place in enumerate(self._places)}
        x, y, side = np.array([(place.x, place.y, place.size) for place in self._places]).T
        x, y, self._side = (1 + x) * width / 2, (1 - y) * height / 2, np.round(side * height)
        left, top = np.round(x - self._side / 2), np.round(y - self._side / 2)
        self.squares = np.column_stack([left, top, left + self._side, top + self._side])
        weight = np.array([line_weight(place.size) for place in self._places]) * height
        self._unit = np.maximum(1, np.round(weight))  # the weight of a fine line
        self._tracks = self.squares[:, [0, 3, 2, 3]] + np.ceil(np.outer(weight, [0, 7, 0, 10]))
        centres = np.round(np.column_stack([x, y, x, y]))
        self._dots = _painted(centres + np.outer(self._unit, [-2, -2, 2, 2]), FIXATION)
        self._resting = _painted(self.squares, encode(np.full(3, GREY), self._gamma))
        self._scene: Scene | None = None
        self._boxes = self._resting
        self._captions: tuple[object, list[Text], Floats] | None = None
        self._how_to_stop = how_to_stop(paradigm)
        self._stop_alone = self._footnote(self._how_to_stop, 0, 1, FAINT)

    def boxes(self, scene: Scene, luminance: Floats) -> Floats:
        """Rows (n, 7) of left, top, right, bottom, red, green and blue, to be drawn in order."""
        if scene != self._scene:
            self._scene, self._boxes = scene, self._compose(scene)
        boxes = self._boxes.copy()
        if scene.squares:
            boxes[: len(luminance), 4:] = encode(luminance, self._gamma)[:, None]
        return boxes

    def texts(self, scene: Scene) -> list[Text]:
        """The scene's texts, the most important first, since a frame may rasterise only one."""
        if scene.banner:  # it takes the header, whose text moves to the footer
            displaced = " · ".join(filter(None, (scene.title, scene.message))) * scene.squares
            displaced = scene.fault or displaced
            texts = [
                self._line(scene.banner, 0, HEADER, 0.07, BANNER_INK, bold=True, middle=True),
                self._footnote(displaced, 0.02, 0.58, INK),
            ]
            stop = self._footnote(self._how_to_stop, 0.58, 0.98, FAINT)
        else:
            texts = [self._line(scene.fault, 0, HEADER, 0.036, INK, bold=True, middle=True)]
            stop = self._stop_alone
        if not scene.squares:
            top = 0.2 if len(scene.message) > 200 else 0.38
            texts.append(self._line(scene.title, top, 0.11, 0.06, INK, bold=True, middle=True))
            texts.append(self._line(scene.message, top + 0.13, 0.75 - top, 0.036, FAINT, 1.25))
        elif not (scene.fault or scene.banner):
            texts.append(self._line(scene.title, 0.006, 0.054, 0.038, INK, bold=True, middle=True))
            texts.append(self._line(scene.message, 0.06, 0.04, 0.026, FAINT))
        texts = [text for text in texts if text.text]
        return [*texts, stop, *self._captions_and_dots(scene)[0]] if scene.squares else texts

    def _compose(self, scene: Scene) -> Floats:
        """The boxes, with every square at rest. The squares come first."""
        backdrops = np.reshape(self._backdrops(scene), (-1, 7))
        if not scene.squares:
            return backdrops
        leader, dots = _leader(scene.evidence), self._captions_and_dots(scene)[1]
        marks = np.reshape(self._marks(scene, leader), (-1, 7))
        return np.concatenate([self._resting, dots, self._bars(scene, leader), marks, backdrops])

    def _line(
        self,
        text: str,
        top: float,
        height: float,
        font: float,
        colour: Colour,
        width: float = np.inf,
        **style: bool,
    ) -> Text:
        """Text across the window. Lengths are shares of its height."""
        top_px, height_px, font_px = (round(share * self._height) for share in (top, height, font))
        width_px = round(min(TEXT_FILL * self._width, width * self._height))
        return Text(text, self._width // 2, top_px, width_px, height_px, font_px, colour, **style)

    def _footnote(self, text: str, left: float, right: float, colour: Colour) -> Text:
        """Text under all the squares, between two shares of the window's width."""
        x, width = round((left + right) / 2 * self._width), round((right - left) * self._width)
        height = int(FOOTER * self._height)
        font_px = min(round(0.75 * height), max(12, round(0.024 * self._height)))
        return Text(text, x, self._height - height, width, height, font_px, colour, middle=True)

    def _captions_and_dots(self, scene: Scene) -> tuple[list[Text], Floats]:
        """The captions, and a dot to fixate for each square that carries none."""
        key = (dict(scene.captions), scene.only)
        if self._captions is None or self._captions[0] != key:
            captions = [scene.captions.get(place.label, place.caption) for place in self._places]
            inside = max(map(len, captions)) <= MAX_INSIDE_CHARACTERS
            texts = [
                self._caption(row, caption, inside, scene.only is None or label in scene.only)
                for (label, row), caption in zip(self._rows.items(), captions, strict=True)
                if caption
            ]
            dotted = [not (inside and caption) for caption in captions]
            self._captions = key, texts, self._dots[dotted]
        return self._captions[1:]

    def _caption(self, row: int, caption: str, inside: bool, flickering: bool) -> Text:
        left, top, right, _ = self.squares[row].tolist()
        x, side = round((left + right) / 2), round(right - left)
        if inside:
            colour = FIXATION if flickering else FAINT
            return Text(caption, x, round(top), side, side, side // 3, colour, True, middle=True)
        place = self._places[row]
        shares = caption_gap(place.size), place.caption_width, place.caption_height
        gap, width, height = (round(share * self._height) for share in shares)
        font_px = round(caption_font(place.size) * self._height)
        colour = INK if flickering else BAR
        return Text(caption, x, round(top) + side + gap, width, height, font_px, colour)

    def _bars(self, scene: Scene, leader: int | None) -> Floats:
        if len(scene.evidence) != len(self._places) - 1:
            return np.empty((0, 7))
        tracks = _painted(self._tracks[:-1], TRACK)
        bars = _painted(self._tracks[:-1], BAR)
        filled = np.fmin(np.fmax(scene.evidence, 0), 1)
        if leader is not None:
            bars[leader, 4:] = WINNING
        if (chosen := self._rows.get(scene.chosen or "", len(bars))) < len(bars):
            filled[chosen], bars[chosen, 4:] = 1, CHOSEN
        bars[:, 2] = bars[:, 0] + filled * self._side[:-1]
        return np.concatenate([tracks, bars])

    def _marks(self, scene: Scene, leader: int | None) -> list[Box]:
        marks = []
        if leader is not None and leader < len(self._places):
            marks += self._outline(leader, 2, 3, WINNING)
        if scene.cue in self._rows:
            row = self._rows[scene.cue]
            marks += self._outline(row, 3, 5, CUE) + self._pointers(row)
        if scene.chosen in self._rows:
            marks += self._outline(self._rows[scene.chosen], 1, 5, CHOSEN)
        return marks

    def _outline(self, row: int, inner: int, outer: int, colour: Colour) -> list[Box]:
        """A frame round a square, between two distances from it in fine lines."""
        left, top, right, bottom = self.squares[row].tolist()
        near, far = inner * float(self._unit[row]), outer * float(self._unit[row])
        return [
            (left - far, top - far, right + far, top - near, *colour),
            (left - far, bottom + near, right + far, bottom + far, *colour),
            (left - far, top - far, left - near, bottom + far, *colour),
            (right + near, top - far, right + far, bottom + far, *colour),
        ]

    def _pointers(self, row: int) -> list[Box]:
        """A tab on each side, which tells a cue from feedback by its shape."""
        left, top, right, bottom = self.squares[row].tolist()
        unit, y = float(self._unit[row]), round((top + bottom) / 2)
        return [
            (left - 15 * unit, y - 2 * unit, left - 5 * unit, y + 2 * unit, *CUE),
            (right + 5 * unit, y - 2 * unit, right + 15 * unit, y + 2 * unit, *CUE),
        ]

    def _backdrops(self, scene: Scene) -> list[Box]:
        """The boxes of a banner, a fault and the progress bar."""
        width, height = self._width, self._height
        boxes: list[Box] = []
        head, edge = int(HEADER * height), int(EDGE * height) - 1
        if scene.banner:  # a band, and a frame that can be seen from across a room
            boxes.append((0, 0, width, head, *BANNER))
            boxes.append((0, 0, edge, height, *BANNER))
            boxes.append((width - edge, 0, width, height, *BANNER))
            if scene.fault:
                boxes.append((0, height - int(FOOTER * height), width, height, *FAULT))
        elif scene.fault:
            boxes.append((0, 0, width, head, *FAULT))
        if scene.done is not None:
            top = height - max(3, round(0.007 * height))
            boxes.append((0, top, width, height, *TRACK))
            boxes.append((0, top, width * min(max(scene.done, 0), 1), height, *WINNING))
        return boxes


def _painted(corners: Floats, colour: Colour | Floats) -> Floats:
    boxes = np.empty((len(corners), 7))
    boxes[:, :4], boxes[:, 4:] = corners, colour
    return boxes


def _leader(evidence: tuple[float, ...]) -> int | None:
    best = max(evidence, default=0.0)
    return evidence.index(best) if best >= LEADING else None
