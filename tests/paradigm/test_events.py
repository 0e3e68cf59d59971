from dataclasses import replace

import numpy as np
import pytest

from occipita.core.errors import UserError
from occipita.core.recording import Event, Recording
from occipita.paradigm import Paradigm, flicker, parse_paradigm
from occipita.paradigm.events import cues_of, frames_of

TARGETS = [{"label": "a", "hz": 10}, {"label": "b", "hz": 12}]
LABELS = {"1": "a", "2": "b", "9": "idle"}


def recording(*events):
    marks = tuple(Event(onset_s, sum(length_s), text) for onset_s, text, *length_s in events)
    return Recording(np.zeros((3000, 1)), 100.0, ("Oz",), marks)


def paradigm(phase="unknown", **events):
    return parse_paradigm({"targets": TARGETS, "stimulus": {"phase": phase}, "events": events})


def cues(found, **events):
    return [(cue.start_s, cue.stop_s, cue.label) for cue in cues_of(found, paradigm(**events))]


def test_onsets_with_a_length_end_by_the_next_trial_and_the_recording():
    found = recording((1, "1.0"), (6, "Stimulus/ 2"), (8, "9"), (9, "other"), (28, "1"))
    expected = [(1.5, 4.5, "a"), (6.5, 8.5, "b"), (8.5, 11.5, "idle"), (28.5, 30, "a")]
    assert cues(found, labels=LABELS, offset_s=0.5, duration_s=3) == expected


def test_announced_trials_need_their_start_and_their_stop():
    found = recording(
        *[(1, "1"), (2, "go"), (7, "end")],
        *[(8, "2"), (10, "9"), (11, "go")],
        *[(15, "go"), (15, "2"), (19, "end")],
    )
    rules = {"labels": LABELS, "start": "go", "stop": "end", "offset_s": 1}
    assert cues(found, **rules) == [(3, 7, "a"), (16, 19, "b")]


def test_start_and_stop_pairs():
    found = recording((1, "L on"), (2, "L on"), (4, "L off"), (4, "L on"), (6, "L off"))
    assert cues(found, labels={"L on": "a"}, stop="* off") == [(1, 4, "a"), (4, 6, "a")]


def test_repeated_markers():
    found = recording(*[(t, f"{t},1,x") for t in (1, 1.5, 2, 5, 5.5)], (6, "6,2,x"), (6.5, "7,2,x"))
    rules = {"labels": {"*,1,x": "a", "*,2,x": "b"}, "gap_s": 0.7}
    assert cues(found, **rules) == [(1, 2, "a"), (5, 5.5, "a"), (6, 6.5, "b")]


def test_our_own_words_need_no_rules_and_ignore_those_for_other_files():
    found = recording((0, "a", 2), (2, "a", 2), (5, "IDLE", 1), (7, "b start"), (9, "b stop"))
    expected = [(0, 2, "a"), (2, 4, "a"), (5, 6, "idle"), (7, 9, "b")]
    assert cues(found) == cues(found, labels=LABELS, offset_s=1, start="go") == expected


def test_instants_with_no_length_get_a_message():
    with pytest.raises(UserError, match="`duration_s`, `stop` or `gap_s`"):
        cues(recording((1, "1")), labels=LABELS)


def test_foreign_markers_give_the_phase_only_when_told_to():
    found, rules = recording((1, "1")), {"labels": LABELS, "offset_s": 0.5, "duration_s": 2}
    assert frames_of(found, paradigm(**rules)) is None
    assert frames_of(found, paradigm("known")) is None
    frames = frames_of(found, paradigm("known", **rules))
    assert frames.time_s[[0, -1]] == pytest.approx([1, 3.498])
    assert frames.luminance[0] == pytest.approx([0.5, 0.5])


def test_a_sessions_frames_follow_the_targets_waveforms():
    shown = Paradigm()
    frames = flicker(shown, np.arange(60) / 60, 0)
    session = replace(recording(), paradigm=shown, frames=frames)
    assert (frames_of(session, paradigm("known")).luminance == frames.luminance[:, [2, 4]]).all()
    with pytest.raises(UserError, match="no target at 15 Hz"):
        frames_of(session, parse_paradigm({"targets": [{"hz": 15}]}))


def test_a_trigger_marked_on_every_sample_is_one_onset():
    found = recording(*[(1 + n / 500, "1") for n in range(20)])
    assert cues(found, labels=LABELS, offset_s=0.5, duration_s=2) == [(1.5, 3.5, "a")]
