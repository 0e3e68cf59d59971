import numpy as np
import pytest

from occipita.paradigm import Paradigm, Stimulus
from occipita.stimulus.lettering import rasterise
from occipita.stimulus.picture import CHOSEN, CUE, WINNING, Picture, Text
from occipita.stimulus.scene import Scene

SIZE = (640, 360)
LUMINANCE = np.linspace(0, 1, 6)


def paint(picture, scene):
    image = np.zeros((*SIZE[::-1], 3))
    for box in picture.boxes(scene, LUMINANCE):
        left, top, right, bottom = box[:4].round().astype(int)
        image[top:bottom, left:right] = box[4:]
    return image


def nearest_square(picture, image, colour):
    """The square round which nearly all of a colour lies."""
    where = np.argwhere((image == colour).all(axis=2))[:, ::-1]
    centres = (picture.squares[:, :2] + picture.squares[:, 2:]) / 2
    return np.linalg.norm(centres - where.mean(axis=0), axis=1).argmin() if len(where) else None


@pytest.mark.parametrize("gamma", [1, 2.2, 2.6])
def test_a_screen_of_the_paradigms_gamma_gives_linear_light(gamma):
    picture = Picture(Paradigm(stimulus=Stimulus(gamma=gamma)), SIZE)
    left, top = picture.squares[:, :2].astype(int).T
    assert paint(picture, Scene())[top, left, 0] ** gamma == pytest.approx([*LUMINANCE, 0.5])


def test_feedback_marks_the_right_squares_and_covers_none():
    picture = Picture(Paradigm(), SIZE)
    plain = paint(picture, Scene())
    image = paint(picture, Scene(cue="idle", chosen="9Hz", evidence=(0, 0, 0, 0.2, 7, np.nan)))
    assert [nearest_square(picture, image, c) for c in (CUE, CHOSEN, WINNING)] == [6, 1, 4]
    for left, top, right, bottom in picture.squares.astype(int):
        assert (image[top:bottom, left:right] == plain[top:bottom, left:right]).all()


def test_weak_evidence_has_no_winner():
    picture = Picture(Paradigm(), SIZE)
    assert nearest_square(picture, paint(picture, Scene(evidence=(0.2,) * 6)), WINNING) is None


def test_captions_change_and_a_fault_takes_the_titles_place():
    picture = Picture(Paradigm(), SIZE)
    stop = "To stop: Esc, or click here"
    assert [text.text for text in picture.texts(Scene(title="Go"))][:3] == ["Go", stop, "8 Hz"]
    scene = Scene(title="Go", fault="Unplugged", captions={"8Hz": "口渴"})
    assert [text.text for text in picture.texts(scene)][:4] == ["Unplugged", stop, "口渴", "9 Hz"]


@pytest.mark.parametrize("words", ["Yes", "أنا أشعر بالألم", "<b>&amp;", "word " * 30, "W" * 9999])
def test_any_text_fits_its_box(qapp, words):
    ink = rasterise(Text(words, 0, 0, width=300, height=60, font_px=30))
    assert ink.any()
    assert ink.shape[0] <= 60
    assert ink.shape[1] <= 300


def test_markup_is_shown_as_typed(qapp):
    plain, marked = (rasterise(Text(words, 0, 0, 600, 60, 30)) for words in ("a", "<b>a</b>"))
    assert marked.shape[1] > 4 * plain.shape[1]
