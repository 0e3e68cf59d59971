"""Lines, tremor and chewing are no gaze, and a hold needs evidence. All EEG here is simulated."""

from dataclasses import replace

import pytest

from benchmarks.interference import holds_in
from occipita.core.recording import Cue
from occipita.decoder.pipeline import replay
from occipita.evaluation.online import judge
from occipita.paradigm import parse_paradigm
from occipita.simulation.interference import with_chewing, with_line, with_tremor
from occipita.simulation.sessions import random_cues, simulate_recording


@pytest.fixture(scope="module")
def idle(paradigm):
    return simulate_recording(paradigm, [], 45, seed=1)


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("hz", [24, 30])
def test_a_steady_line_is_named_and_gives_no_command(paradigm, profile, idle, hz, calibrated):
    recording = replace(with_line(idle, hz, 5, seed=0), frames=None, events=())
    steps, _ = replay(recording, paradigm, profile if calibrated else None)
    assert not steps.commands
    assert [f"{hz}.0 Hz" in notice.text for notice in steps.notices].count(True) == 1


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize(
    "add",
    [
        lambda idle: with_line(idle, 13, 5, 0, switch_s=6),
        lambda idle: with_line(idle, 36, 2, 0, switch_s=6),
        lambda idle: with_line(idle, 16.7, 20, 0, switch_s=6, spread=0),
        lambda idle: with_tremor(idle, 8, 20, 0, switch_s=6),
        lambda idle: with_chewing(idle, 20, 0, switch_s=6),
    ],
    ids=["fundamental", "harmonic", "railway", "tremor", "chewing"],
)
def test_interference_that_switches_on_gives_no_command(paradigm, profile, idle, add, calibrated):
    assert not holds_in(add(idle), paradigm, profile if calibrated else None, timed=True)


def test_a_line_just_like_a_gaze_gives_one_short_hold_and_is_then_learned(idle):
    paradigm = parse_paradigm({"targets": [{"hz": 17}, {"hz": 21}]})
    line = replace(with_line(idle, 17, 5, seed=0), paradigm=paradigm)
    line.eeg[: 8 * 250] = idle.eeg[: 8 * 250]
    (hold,) = holds_in(line, paradigm, None, timed=False)
    assert hold.label == "17Hz" and hold.stop_s - hold.start_s <= 3
    steps, _ = replay(replace(line, frames=None, events=()), paradigm)
    assert any("17.0 Hz" in notice.text for notice in steps.notices)


def test_gazes_still_count_beside_a_line_at_their_own_harmonic(paradigm, profile):
    cues = random_cues(paradigm, 12, seed=0)
    recording = with_line(simulate_recording(paradigm, cues, cues[-1].stop_s + 1, 1), 20, 5, 0)
    result = judge(replay(recording, paradigm, profile)[0].commands, cues, 6)
    assert result.hits >= 11 and result.wrong + result.false_commands == 0


@pytest.mark.parametrize("timed", [True, False])
def test_a_true_hold_of_twenty_seconds_is_not_cut(paradigm, profile, timed):
    recording = simulate_recording(paradigm, [Cue(3, 23, "9Hz")], 26, seed=1)
    (hold,) = holds_in(recording, paradigm, profile, timed)
    assert hold.start_s < 6 and 23 < hold.stop_s < 25
