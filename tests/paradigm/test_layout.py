from itertools import combinations

import pytest

from occipita.paradigm import Paradigm, Square, Target, load_paradigm, preset_names
from occipita.paradigm.layout import layout


def paradigm_of(count, **first):
    targets = [Target(label=f"t{n}", hz=8 + 0.15 * n) for n in range(count)]
    return Paradigm(targets=(targets[0].model_copy(update=first), *targets[1:]))


def assert_apart_and_inside(places, aspect):
    for place in places:
        assert place.size > 0.03
        assert abs(place.x) + place.size / aspect <= 1 + 1e-9
        assert abs(place.y) + place.size <= 1 + 1e-9
    for a, b in combinations(places, 2):
        assert max(abs(a.x - b.x) * aspect, abs(a.y - b.y)) > a.size + b.size


@pytest.mark.parametrize("aspect", [9 / 16, 4 / 3, 16 / 9, 32 / 9])
def test_any_number_of_targets_fits_any_window(aspect):
    for count in range(2, 41):
        paradigm = paradigm_of(count)
        places = layout(paradigm, aspect)
        assert tuple(place.label for place in places) == paradigm.classes
        assert_apart_and_inside(places, aspect)


@pytest.mark.parametrize("aspect", [4 / 3, 16 / 9])
@pytest.mark.parametrize("name", preset_names())
def test_presets_fit(name, aspect):
    assert_apart_and_inside(layout(load_paradigm(name), aspect), aspect)


@pytest.mark.parametrize("count", [2, 6, 8, 11])
@pytest.mark.parametrize("position", [(0, 0), (0.6, 0.5), (0, -0.6)])
def test_the_grid_makes_way_for_a_placed_square(count, position):
    places = layout(paradigm_of(count, position=position))
    assert (places[0].x, places[0].y) == pytest.approx(position, abs=0.1)
    assert_apart_and_inside(places, 16 / 9)


def test_a_pause_square_is_small_and_captions_default_to_labels():
    paradigm = paradigm_of(3, action="pause").model_copy(update={"idle": Square(caption="Rest")})
    pause, other, _, idle = layout(paradigm)
    assert pause.size < other.size
    assert (other.caption, idle.caption) == ("t1", "Rest")
