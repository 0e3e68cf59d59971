"""One recording gives the same commands however it was saved."""

from dataclasses import replace

import pytest
from scipy.signal import resample_poly

from occipita.acquisition.files.read import read_recording
from occipita.app.replay import replay_file
from occipita.core.recording import Cue, Event
from occipita.paradigm import Events, load_paradigm, parse_paradigm
from occipita.paradigm.events import cues_of
from occipita.simulation.sessions import simulate_recording
from tests.acquisition.files.writers import WRITERS

PARADIGM = parse_paradigm({"stimulus": {"phase": "unknown"}})
CUES = [Cue(5, 10, "12Hz"), Cue(13, 18, "8Hz"), Cue(21, 26, "13Hz")]
SAVED = [(250, 1), (256, 1e-3), (500, 1e3), (1000, 1e-6), (160, 1)]


@pytest.fixture(scope="module")
def original():
    recording = simulate_recording(PARADIGM, CUES, 28, 1, "strong", rate_hz=1000)
    return replace(recording, events=(Event(1, 0, "1"), Event(2, 0, "2")))


def commands(name, recording, stem, scale=1):
    options = {"channels": recording.channels} if name == "brainflow" else {}
    path = WRITERS[name](recording, stem, scale)
    return replay_file(path, paradigm=PARADIGM, file_options=options).steps.commands


@pytest.fixture(scope="module")
def expected(original, tmp_path_factory):
    found = commands("fif", original, tmp_path_factory.mktemp("first") / "a")
    assert [command.label for command in found] == [cue.label for cue in CUES]
    return found


@pytest.mark.parametrize("name", WRITERS)
def test_format_rate_and_unit_change_no_command(original, expected, name, tmp_path):
    rate_hz, scale = SAVED[list(WRITERS).index(name) % len(SAVED)]
    eeg = resample_poly(original.eeg, rate_hz, 1000, padtype="line")
    found = commands(name, replace(original, eeg=eeg, rate_hz=rate_hz), tmp_path / "a", scale)
    assert [command.label for command in found] == [command.label for command in expected]
    assert [c.time_s for c in found] == pytest.approx([c.time_s for c in expected], abs=0.21)


def test_a_muse_file_decodes_without_calibration(shared_data):
    paradigm = parse_paradigm(
        {
            "channels": ["Right AUX", "TP9", "TP10"],
            "targets": [{"hz": 30}, {"hz": 20}],
            "events": {"duration_s": 3, "labels": {"1": "30Hz", "2": "20Hz"}},
        }
    )
    replay = replay_file(shared_data / "files/recordings/muse.csv", paradigm=paradigm)
    time_s, right = replay.steps.time_s, 0
    for cue in replay.cues:
        inside = (time_s >= cue.start_s + paradigm.window_s) & (time_s <= cue.stop_s)
        right += (
            paradigm.labels[replay.steps.probability[inside, :-1].mean(0).argmax()] == cue.label
        )
    assert len(replay.cues) == 32 and right >= 29


def test_an_openvibe_file_gives_the_trials_of_its_edf_copy(shared_data):
    plain = load_paradigm(shared_data / "exoskeleton/paradigm.toml")
    labels = {"33024": "idle", "33025": "13Hz", "33026": "21Hz", "33027": "17Hz"}
    events = Events(labels=labels, start="32779", stop="32780", offset_s=1.5)
    gdf = read_recording(shared_data / "files/recordings/openvibe.gdf")
    edf = read_recording(shared_data / "exoskeleton/p01/calibration.edf")
    found, expected = cues_of(gdf, plain.model_copy(update={"events": events})), cues_of(edf, plain)
    assert [cue.label for cue in found] == [cue.label for cue in expected]
    for one, other in zip(found, expected, strict=True):
        mine = gdf.eeg[round(one.start_s * 256) : round(one.stop_s * 256)]
        theirs = edf.eeg[round(other.start_s * 256) : round(other.stop_s * 256)]
        assert mine[1:] == pytest.approx(theirs[:-1], abs=0.01)  # its cues are a sample later
