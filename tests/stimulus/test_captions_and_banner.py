"""In any window, words are on the screen, and nothing but a square's own caption is on it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occipita.paradigm import Paradigm, Target, load_paradigm, preset_names
from occipita.stimulus.guard import Guard, SceneRequest
from occipita.stimulus.picture import BANNER, Picture
from occipita.stimulus.placement import place_window
from occipita.stimulus.scene import Scene

SIZES = [
    place_window(kind, monitor)[2:]
    for kind in ("full", "windowed", "compact")
    for monitor in ((1366, 768), (1920, 1080), (1080, 1920), (3440, 1440))
]
HELP = "Help has been called"
COORDINATE = st.floats(-1, 1)


def grid(count):
    return Paradigm(targets=tuple(Target(label=f"t{n}", hz=8 + 0.15 * n) for n in range(count)))


def corners(text):
    return text.x - text.width // 2, text.top, text.x + text.width // 2, text.top + text.height


def covers(box, squares):
    low, high = np.maximum(squares[:, :2], box[:2]), np.minimum(squares[:, 2:], box[2:4])
    return (high > low).all(axis=1).any()


def check(paradigm, size, spaced):
    picture, captions = Picture(paradigm, size), dict.fromkeys(paradigm.labels, "More…")
    scene = Scene(flicker=True, captions=captions, banner=HELP, message="Water")
    texts = picture.texts(scene)
    assert [text.text for text in texts[:2]] == [HELP, "Water"]
    assert texts[2].text.startswith("To stop")
    assert len(texts) >= 3 + len(captions)
    for text in texts:
        left, top, right, bottom = corners(text)
        assert 0 <= left <= right <= size[0]
        assert 0 <= top <= bottom <= size[1]
        assert text.height >= text.font_px
        if spaced or text in texts[:3]:
            assert not covers(corners(text), picture.squares)
    dark, bright = (picture.boxes(scene, np.full(len(captions), level)) for level in (0.0, 1.0))
    banner = (dark[:, 4:] == BANNER).all(axis=1)
    assert (dark[banner] == bright[banner]).all()
    assert np.prod(dark[banner, 2:4] - dark[banner, :2], axis=1).sum() > 0.1 * np.prod(size)
    assert not any(covers(box, picture.squares) for box in dark[banner])


@pytest.mark.parametrize("name", preset_names())
def test_every_preset(name):
    for size in SIZES:
        check(load_paradigm(name), size, spaced=True)


def test_every_grid():
    for count in range(2, 41):
        for size in SIZES[::2]:
            check(grid(count), size, spaced=True)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.tuples(COORDINATE, COORDINATE), st.floats(0.05, 1)), min_size=2, max_size=6
    ),
    st.sampled_from(SIZES),
)
def test_any_positions_and_sizes(squares, size):
    paradigm = grid(len(squares))
    targets = tuple(
        target.model_copy(update={"position": position, "size": side})
        for target, (position, side) in zip(paradigm.targets, squares, strict=True)
    )
    check(paradigm.model_copy(update={"targets": targets}), size, spaced=False)


@pytest.mark.parametrize("squares", [True, False])
def test_a_banner_and_a_fault_are_both_shown(squares):
    scene = Scene(squares=squares, banner=HELP, fault="No signal")
    texts = Picture(grid(4), SIZES[0]).texts(scene)
    assert [text.text for text in texts[:2]] == [HELP, "No signal"]


def test_a_banner_outlasts_the_flicker():
    guard, scene = Guard(), Scene(flicker=True, banner=HELP)
    guard.receive(SceneRequest(scene, 1, 0), 0.0)
    guard.press_escape()
    assert (guard.scene(0.0).flickers, guard.scene(0.0).banner) == (False, HELP)
    assert guard.scene(5.0).banner == HELP  # and the engine's silence
    guard.receive(SceneRequest(replace(scene, banner=""), 1, 0), 5.0)
    assert not guard.scene(5.0).banner
