"""One recording gives the same commands however it was saved."""

from dataclasses import replace

import pytest
from scipy.signal import resample_poly

from occipita.app.replay import replay_file
from occipita.paradigm import parse_paradigm
from occipita.recording import Cue, Event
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
