"""The decoder corrects for EEG that no longer fits the profile, or says so. It is all simulated."""

from dataclasses import replace

import numpy as np
import pytest

from occipita.calibration.calibrate import calibrate
from occipita.core.recording import Event, Recording
from occipita.decoder.pipeline import replay
from occipita.evaluation.online import judge
from occipita.paradigm import parse_paradigm
from occipita.simulation.sessions import Faults, random_cues, simulate_recording


@pytest.fixture(scope="module")
def session(paradigm):
    cues = random_cues(paradigm, 6, seed=0)
    return cues, simulate_recording(paradigm, cues, cues[-1].stop_s + 1, seed=1)


def decode(paradigm, profile, recording, eeg):
    steps, _ = replay(replace(recording, eeg=eeg), paradigm, profile)
    return steps.commands, " ".join(notice.text for notice in steps.notices)


@pytest.mark.parametrize("gain", [1, 1e-6, 0.1, 0.4, 3, 45])
def test_another_gain_gives_the_same_commands(paradigm, profile, session, gain):
    cues, recording = session
    commands, said = decode(paradigm, profile, recording, gain * recording.eeg)
    assert [c.label for c in commands] == [cue.label for cue in cues if cue.label != "idle"]
    assert ("scaled to match" in said) == (gain not in (1, 1e-6))
    assert "no longer fits" not in said


def test_a_gain_that_changes_during_a_session_is_followed(paradigm, profile, session):
    cues, recording = session
    gain = np.where(np.arange(len(recording.eeg)) < 7 * 250, 1, 8)[:, None]
    commands, _ = decode(paradigm, profile, recording, gain * (recording.eeg - recording.eeg[0]))
    result = judge(commands, cues, 6)
    assert result.hits >= 4 and result.wrong + result.false_commands == 0


@pytest.mark.parametrize(
    "rewire",
    [lambda eeg: eeg[:, [6, 1, 2, 3, 4, 5, 0, 7]], lambda eeg: eeg - eeg.mean(1, keepdims=True)],
    ids=["swapped", "re-referenced"],
)
def test_another_montage_is_named_once(paradigm, profile, session, rewire):
    _, said = decode(paradigm, profile, session[1], rewire(session[1].eeg))
    assert said.count("no longer fits the profile") == 1


def test_a_lost_electrode_is_named(paradigm, profile):
    recording = simulate_recording(paradigm, [], 15, 1, faults=Faults(flat=[("O1", (3, 15))]))
    assert "without O1" in decode(paradigm, profile, recording, recording.eeg)[1]


def test_one_electrode_with_a_weak_steady_response_gives_commands():
    """Over 8 s, the response's peak is about 20 times its neighbours."""
    paradigm = parse_paradigm(
        {"channels": ["Oz"], "stimulus": {"phase": "unknown"}, "targets": [{"hz": 6}, {"hz": 7.4}]}
    )

    def sitting(seed):
        rng, labels = np.random.default_rng(seed), paradigm.classes * 6
        hz = np.repeat([*paradigm.hz, 0] * 6, 2000)
        eeg = 5 * (
            rng.normal(size=len(hz)) + 0.2 * np.sin(2 * np.pi * np.cumsum(hz) / 250) * (hz > 0)
        )
        events = tuple(Event(8.0 * index, 8.0, label) for index, label in enumerate(labels))
        return Recording(eeg[:, None], 250.0, ("Oz",), events)

    profile = calibrate([sitting(0)], paradigm, decoder="evidence")
    commands = replay(sitting(1), paradigm, profile)[0].commands
    assert len(commands) >= 10
    assert all(c.label == paradigm.classes[int((c.time_s - 1) // 8) % 3] for c in commands)


@pytest.mark.parametrize("calibrated", [True, False])
def test_packets_lost_on_some_electrodes_cost_no_more_than_on_all(paradigm, profile, calibrated):
    cues = random_cues(paradigm, 6, seed=0, gaze_s=5)
    recording = simulate_recording(paradigm, cues, cues[-1].stop_s + 1, seed=1)
    lost, hits = np.arange(len(recording.eeg)) % 700 >= 688, []
    for electrodes in (8, 3):
        eeg = recording.eeg.copy()
        eeg[lost, :electrodes] = np.nan
        commands, _ = decode(paradigm, profile if calibrated else None, recording, eeg)
        hits.append(judge(commands, cues, 6).hits)
    assert hits[1] >= hits[0] >= 3
