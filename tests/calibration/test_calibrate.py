"""Calibration tells the truth. All EEG here is simulated."""

from dataclasses import replace

import numpy as np
import pytest

from occipita.calibration.calibrate import calibrate
from occipita.calibration.heldout import folds_of
from occipita.calibration.trials import trials_of
from occipita.core.errors import UserError
from occipita.decoder.pipeline import replay
from occipita.evaluation.online import judge
from occipita.paradigm import load_paradigm, parse_paradigm
from occipita.simulation.sessions import (
    Faults,
    random_cues,
    simulate_calibration,
    simulate_recording,
)

PARADIGM = load_paradigm()


def fit(recording, **options):
    return calibrate([recording], PARADIGM, decoder="evidence", **options)


def later(profile, seed, responder="typical", **options):
    cues = random_cues(PARADIGM, 18, seed=0, gaze_s=4)
    recording = simulate_recording(PARADIGM, cues, cues[-1].stop_s, seed, responder, **options)
    return judge(replay(recording, PARADIGM, profile)[0].commands, cues, 6)


@pytest.mark.parametrize("trials_per_class", [1, 3])
@pytest.mark.parametrize("responder", ["strong", "weak"])
def test_the_verdict_foretells_the_speed(responder, trials_per_class):
    profile = fit(simulate_calibration(PARADIGM, 4, responder, trials_per_class=trials_per_class))
    result = later(profile, 4, responder)
    assert profile.verdict.response_s == pytest.approx(result.response_s, rel=0.4)
    assert profile.verdict.hit_rate <= result.hit_rate + 0.15
    assert profile.verdict.phase_locked and 0.08 < profile.verdict.latency_s < 0.2


@pytest.mark.parametrize("seed", [0, 1])
def test_no_response_is_refused(seed):
    with pytest.raises(UserError, match="No response to the flicker"):
        fit(simulate_calibration(PARADIGM, seed, "none"))


@pytest.mark.parametrize("seed", [0, 1])
def test_shuffled_labels_are_refused(seed):
    recording = simulate_calibration(PARADIGM, seed)
    cues = [event for event in recording.events if event.text != "flicker"]
    texts = np.random.default_rng(seed).permutation([cue.text for cue in cues]).tolist()
    shuffled = [replace(cue, text=text) for cue, text in zip(cues, texts, strict=True)]
    flickers = [event for event in recording.events if event.text == "flicker"]
    with pytest.raises(UserError, match="No profile was made"):
        fit(replace(recording, events=(*shuffled, *flickers)))


def test_a_flat_recording_and_a_missing_target_are_refused():
    recording = simulate_calibration(PARADIGM, 1, trials_per_class=1)
    with pytest.raises(UserError, match="flat, railed or lost"):
        fit(replace(recording, eeg=np.zeros_like(recording.eeg)))
    with pytest.raises(UserError, match="no usable trial of 9Hz"):
        fit(replace(recording, events=tuple(e for e in recording.events if e.text != "9Hz")))


def test_a_dead_electrode_and_a_weak_target_are_named():
    faults = Faults(flat=[("O2", (0, 999))])
    recording = simulate_calibration(PARADIGM, 1, faults=faults)
    idle = simulate_calibration(PARADIGM, 1, "none", faults=faults)
    for cue in (event for event in recording.events if event.text == "11Hz"):
        span = slice(round(cue.onset_s * 250), round((cue.onset_s + cue.duration_s + 0.5) * 250))
        recording.eeg[span] = idle.eeg[span]
    profile = fit(recording)
    assert [target.label for target in profile.verdict.targets if target.weak] == ["11Hz"]
    assert "O2" in profile.verdict.advice[0] and "11Hz" in profile.verdict.advice[1]
    assert later(profile, 1).hits >= 14


def test_a_slow_screen_is_found():
    faults = Faults(clock_error=0.003, no_frames=True)
    assert fit(simulate_calibration(PARADIGM, 1, faults=faults)).evidence.drift == pytest.approx(
        0.003, abs=0.0005
    )


def test_a_refresh_takes_todays_latency_and_is_refused_on_todays_evidence():
    yesterday, late = simulate_calibration(PARADIGM, 1), Faults(latency_step=(0, 0.04))
    today = simulate_calibration(PARADIGM, 1, day=2, trials_per_class=1, faults=late)
    profile = fit(today, earlier=[yesterday])
    assert profile.verdict.latency_s - fit(yesterday).verdict.latency_s == pytest.approx(
        0.04, abs=0.01
    )
    assert later(profile, 1, faults=late).hits >= 17
    with pytest.raises(UserError, match="No response"):
        fit(simulate_calibration(PARADIGM, 1, "none", trials_per_class=1), earlier=[yesterday])


@pytest.mark.parametrize("trials_per_class", [1, 2, 3])
def test_no_sample_is_both_trained_and_tested_on(trials_per_class):
    recording = simulate_calibration(PARADIGM, 1, trials_per_class=trials_per_class)
    for fold in folds_of(trials_of(recording, PARADIGM)):
        seen, unseen = (np.concatenate([t.signal.eeg[:, 0] for t in part]) for part in fold)
        assert not np.intersect1d(seen, unseen).size
        assert {trial.label for trial in fold[0]} == set(range(7))


def test_trials_longer_than_the_usual_spans_calibrate():
    paradigm = parse_paradigm(
        {
            "targets": [{"hz": 12}, {"hz": 15}],
            "calibration": {"flicker_s": 8, "trials_per_class": 2},
        }
    )
    profile = calibrate([simulate_calibration(paradigm, 1, "strong")], paradigm, decoder="evidence")
    assert profile.verdict.hit_rate == 1
