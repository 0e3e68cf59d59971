"""The engine's pure parts. Its processes are tested in tests/faults."""

import numpy as np
import pytest

from occipita.acquisition import session
from occipita.acquisition.amplifier import StreamDescription
from occipita.app.engine.cued_test import CueSchedule
from occipita.app.engine.latency import RECENT_STEPS, LatencyStats
from occipita.app.engine.messages import CuedTest
from occipita.app.engine.trial_loop import rejection_reason
from occipita.app.engine.watchdog import LATE, DecodingWatchdog
from occipita.app.trial_folder import check_apart, check_same_setup, recordings_in
from occipita.communication.pause import CONFIRM_S, GazePause
from occipita.core.errors import UserError
from occipita.paradigm import IDLE, load_paradigm
from occipita.simulation.participant import Participant

HANDS_FREE = load_paradigm("hands-free")
PAUSE = next(target.label for target in HANDS_FREE.targets if target.action == "pause")
FIRST, SECOND, *_ = (label for label in HANDS_FREE.labels if label != PAUSE)


def passed(gaze, *presses):
    return [label for time_s, label in presses if gaze.passes(label, time_s)]


def test_resuming_takes_the_pause_target_and_then_a_confirmation():
    gaze = GazePause(HANDS_FREE)
    assert passed(gaze, (1, SECOND), (2, PAUSE), (3, FIRST)) == [SECOND]
    assert gaze.lit == (PAUSE,)
    assert passed(gaze, (4, PAUSE), (5, SECOND), (5.5, PAUSE)) == []
    assert gaze.lit == (FIRST,)
    assert passed(gaze, (6, FIRST), (7, SECOND)) == [SECOND]


def test_a_confirmation_that_comes_late_leaves_it_paused():
    gaze = GazePause(HANDS_FREE)
    assert passed(gaze, (1, PAUSE), (2, PAUSE), (3 + CONFIRM_S, FIRST), (20, SECOND)) == []
    assert gaze.state == "paused"


def run_test(answers, running=lambda now_s: True):
    schedule = CueSchedule(CuedTest(rounds=2, seed=0), load_paradigm("yes-no"))
    for now_s in np.arange(0, 200, 0.1):
        schedule.advance(now_s, running(now_s), now_s if answers else 0.0)
        if schedule.finished:
            return schedule, now_s
    raise AssertionError("the test never ended")


def test_a_command_ends_a_targets_cue_but_not_an_idle_one():
    (quick, quick_s), (slow, slow_s) = run_test(answers=True), run_test(answers=False)
    assert list(quick.completed) == list(slow.completed)
    assert quick.completed.count(IDLE) == 2
    assert slow_s - quick_s == pytest.approx(4 * CuedTest().limit_s, abs=0.8)


def test_a_cue_cut_short_by_a_fault_is_given_again():
    schedule, _ = run_test(answers=False, running=lambda now_s: not 4 < now_s < 6)
    assert (len(schedule.completed), schedule.progress.repeated) == (6, 1)


@pytest.mark.parametrize("unit", [1.0, 1e-6])
def test_why_a_trial_is_rejected(unit):
    eeg = unit * Participant(0, channels=load_paradigm().channels).sample(2000)
    assert rejection_reason(eeg, 0.02) is None
    assert "frames" in rejection_reason(eeg, 0.2)
    assert "lost" in rejection_reason(eeg[:0], 0)

    def changed(where, value):
        copy = eeg.copy()
        copy[where] = value
        return rejection_reason(copy, 0)

    assert changed(np.s_[:, 0], np.nan) is None
    assert changed(np.s_[:, 0], 0) is None
    assert "lost" in changed(np.s_[500:700], np.nan)
    assert "flat" in changed(np.s_[500:1000], 0)
    burst = np.random.default_rng(0).normal(0, 500 * unit, (200, 8))
    assert "movement" in changed(np.s_[600:800], eeg[600:800] + burst)


def test_a_recording_is_not_saved_inside_a_profile(tmp_path):
    check_apart(tmp_path, tmp_path / "me")
    check_apart(tmp_path / "me-trials", tmp_path / "me")
    with pytest.raises(UserError, match="inside the profile"):
        check_apart(tmp_path / "me" / "run", tmp_path / "me")


def test_a_resumed_calibration_takes_its_own_amplifiers_files_oldest_first(tmp_path):
    names = ["calibration.xdf", "calibration-2.xdf", "calibration-10.xdf"]
    trial = session.entry("event", {"onset_s": 0.0, "duration_s": 1.0, "text": FIRST})
    for name in names:
        stream = StreamDescription("amplifier", 250.0, ("Oz",))
        recorder = session.start_recorder(tmp_path / name, stream, HANDS_FREE, {}, 0.0)
        recorder.add_text(session.JOURNAL, 1.0, trial)
        recorder.close()
    assert [path.name for path in recordings_in(tmp_path, HANDS_FREE)] == names

    check_same_setup(tmp_path, HANDS_FREE, "amplifier")
    with pytest.raises(UserError, match="from the amplifier amplifier, and this is another"):
        check_same_setup(tmp_path, HANDS_FREE, "another")
    unlit = HANDS_FREE.stimulus.model_copy(update={"phase": "unknown"})
    with pytest.raises(UserError, match="phase was known"):
        check_same_setup(tmp_path, HANDS_FREE.model_copy(update={"stimulus": unlit}), "amplifier")


def test_eeg_that_is_always_too_old_is_a_fault_until_a_second_of_it_is_decoded():
    watchdog = DecodingWatchdog()
    for now_s in range(30):
        watchdog.update(now_s, 0, late=True, other_fault=now_s < 19)
        assert watchdog.fault == (LATE if now_s > 28 else None)
    for step in range(25):
        assert watchdog.fault
        watchdog.update(30 + step / 25, 1, late=False, other_fault=False)
    assert watchdog.fault is None


def test_delays_give_the_whole_sessions_percentile_and_the_recent_one():
    delays, delays_s = LatencyStats(), np.random.default_rng(0).lognormal(-6, 1, 20_000)
    assert delays.p99_ms is None and delays.recent_p99_ms is None
    delays_s[-RECENT_STEPS:] = 0.001
    for delay_s in delays_s:
        delays.add(delay_s)
    assert delays.p99_ms == pytest.approx(1000 * np.percentile(delays_s, 99), rel=0.01)
    assert delays.recent_p99_ms == pytest.approx(1)
