import numpy as np
import pytest

from occipita.paradigm import Paradigm, Target
from occipita.stimulus.scene import WARNING
from occipita.stimulus.stop_key import POLL_S, StopKey, how_to_stop


def bound_to(key):
    return Paradigm(targets=(Target(label="a", hz=8, key=key), Target(label="b", hz=9)))


def presses(paradigm, is_down, times_s=None):
    key = StopKey(paradigm)
    times_s = np.arange(0, 3, POLL_S) if times_s is None else times_s
    return sum(key.pressed(is_down(time_s), time_s) for time_s in times_s)


def test_each_tap_counts_once():
    assert presses(bound_to("e"), lambda time_s: time_s % 1 < 0.05) == 3


@pytest.mark.parametrize("key", ["esc", "Ctrl + Esc"])
def test_a_targets_own_escape_does_not_stop_the_flicker_but_a_held_one_does(key):
    paradigm = bound_to(key)
    assert presses(paradigm, lambda time_s: time_s % 0.25 < 0.05) == 0
    assert presses(paradigm, lambda time_s: True, times_s=[1.0, 1.5]) == 0  # two taps, and a stall
    assert presses(paradigm, lambda time_s: 1 < time_s < 1.5) == 1
    assert "hold Esc" in how_to_stop(paradigm)


def test_the_warning_names_both_ways_to_stop():
    assert "click" in WARNING
    assert "Escape in any program" in WARNING
