from collections import Counter
from itertools import groupby, pairwise

import pytest

from occipita.calibration.schedule import calibration_order
from occipita.paradigm import load_paradigm


@pytest.mark.parametrize("seed", range(20))
def test_a_random_order_has_every_class_in_every_round_and_none_twice_running(seed):
    paradigm = load_paradigm()
    order = calibration_order(paradigm, seed)
    assert len(order) == 21
    assert all(set(order[start : start + 7]) == set(paradigm.classes) for start in (0, 7, 14))
    assert all(first != second for first, second in pairwise(order))


def test_the_papers_order_is_seven_blocks_of_sixteen():
    order = calibration_order(load_paradigm("paper"), 0)
    assert [len(list(block)) for _, block in groupby(order)] == [16] * 7


@pytest.mark.parametrize("name", ["default", "paper"])
@pytest.mark.parametrize("cut", [0, 1, 9, 20])
def test_going_on_from_any_trial_completes_the_set(name, cut):
    paradigm = load_paradigm(name)
    whole = calibration_order(paradigm, 1)
    rest = calibration_order(paradigm, 2, done=whole[:cut])
    assert Counter(whole[:cut] + rest) == Counter(whole)
    if name == "paper" and cut:
        assert rest[0] == whole[cut - 1]
