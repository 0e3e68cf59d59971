import numpy as np
import pytest

from occipita.core.recording import Command, Cue
from occipita.evaluation.online import itr, judge, window_confusion

CUES = [Cue(10, 14, "a"), Cue(14, 18, "b"), Cue(19, 23, "a"), Cue(23, 53, "idle")]


def presses(*pairs):
    return [Command(time_s, label, 1.0) for time_s, label in pairs]


def test_a_trial_is_judged_by_its_first_command():
    found = judge(presses((11, "a"), (12, "b"), (15, "a"), (16, "b"), (40, "b")), CUES, 2)
    assert [outcome.result for outcome in found.outcomes] == ["hit", "wrong", "miss", "false"]
    assert (found.hits, found.wrong, found.missed, found.extra) == (1, 1, 1, 2)
    assert (found.response_s, found.false_per_min) == (1, 2)


@pytest.mark.parametrize(
    ("command", "results"),
    [
        ((14.4, "a"), ["hit", "miss", "miss", "quiet"]),
        ((14.6, "a"), ["miss", "wrong", "miss", "quiet"]),
        ((23.4, "a"), ["miss", "miss", "hit", "quiet"]),
        ((18.8, "a"), ["miss", "miss", "hit", "quiet"]),
        ((18.8, "b"), ["miss", "miss", "wrong", "quiet"]),
        ((2, "a"), ["miss", "miss", "miss", "quiet"]),
    ],
)
def test_commands_at_the_edges_of_cues(command, results):
    assert [outcome.result for outcome in judge(presses(command), CUES, 2).outcomes] == results


def test_repeats_and_releases_are_not_choices():
    held = [Command(11 + n, "a", 1, kind) for n, kind in enumerate(["press", "repeat", "release"])]
    assert judge(held, CUES, 2).extra == 0


def test_every_press_is_counted_once():
    rng = np.random.default_rng(0)
    commands = presses(*zip(rng.uniform(0, 70, 200), rng.choice(["a", "b"], 200), strict=True))
    found = judge(commands, CUES, 2)
    assert found.hits + found.wrong + found.extra + found.false_commands + found.uncued == 200


def test_no_cues_give_no_figures():
    found = judge(presses((1, "a")), [], 2)
    assert (found.uncued, found.hit_rate, found.false_per_min) == (1, None, None)


def test_itr():
    assert itr(1, 4, 2) == 60
    assert itr(0.9, 2, 1) == pytest.approx(60 * 0.531, abs=0.01)
    assert itr(0.1, 4, 1) == itr(1, 1, 1) == 0


def test_only_windows_wholly_inside_a_cue_count():
    time_s = np.arange(1, 101) * 0.04
    counts = window_confusion(time_s, np.ones(100, int), [Cue(1, 2, "a")], ["a", "idle"], 0.4)
    assert counts.tolist() == [[0, 16], [0, 0]]
