import json
import tomllib
from dataclasses import replace

import mne
import numpy as np
import pytest

from occipita.acquisition.files.read import read_contents, read_recording
from occipita.app.cli.main import main
from occipita.app.export import export_contents
from occipita.decoder.steps import Command
from occipita.events import cues_of
from occipita.paradigm import parse_paradigm
from occipita.recording import Cue, Event
from tests.acquisition.files import writers
from tests.acquisition.files.writers import noise

PARADIGM = 'channels = ["Oz"]\n[events]\nduration_s = 1.5\n[events.labels]\n1 = "8Hz"\n2 = "idle"\n'


def inspect(capsys, *arguments):
    assert main(["inspect", "--json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_inspect_says_what_a_file_holds(tmp_path, capsys):
    recording = noise()
    recording.eeg[:, 1:] = 0, -187_500
    path = writers.write_csv(recording, tmp_path / "a")
    facts = inspect(capsys, path)
    assert (facts["rate_hz"], facts["duration_s"]) == (250, 8)
    assert (facts["channels"], facts["flat"], facts["railed"]) == (
        ["Oz", "O1", "O2"],
        ["O1"],
        ["O2"],
    )
    assert facts["events"][1] == {"onset_s": 3, "duration_s": 0, "text": "2"}
    (tmp_path / "p.toml").write_text(PARADIGM)
    assert main(["inspect", str(path), "--paradigm", str(tmp_path / "p.toml")]) == 0
    assert '2    1.00 s    1.50 s  "8Hz"' in capsys.readouterr().out


def test_the_starter_paradigm_finds_trials_named_by_frequency(tmp_path, capsys):
    events = (Event(1, 2, "look 9.5 Hz"), Event(4, 1, "Rest"), Event(6, 1, 'a "b"\x1b\x7f'))
    path = writers.write_edf(replace(noise(), events=events), tmp_path / "a")
    paradigm = parse_paradigm(tomllib.loads(inspect(capsys, path)["paradigm"]))
    assert cues_of(read_recording(path), paradigm) == [Cue(1, 3, "9.5Hz"), Cue(4, 5, "idle")]
    assert paradigm.stimulus.phase == "unknown"


def test_the_irecorders_bench_signal_is_flat(shared_data, capsys):
    facts = inspect(capsys, shared_data / "files/recordings/irecorder-w16.bdf")
    assert len(facts["flat"]) == 16


@pytest.mark.parametrize("name", ["out.fif", "out.edf", "out.bdf", "bids"])
def test_an_export_keeps_the_eeg_the_gaps_the_cues_and_the_commands(tmp_path, name):
    frame = writers.as_frame(noise(duration_s=8.3)).drop(index=range(600, 650))
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    contents, paradigm = read_contents(path), parse_paradigm(tomllib.loads(PARADIGM))
    written = export_contents(contents, tmp_path / name, paradigm, commands=[Command(2, "左", 1)])

    found = read_recording(tmp_path / name)
    np.testing.assert_allclose(found.eeg[:2075], contents.recording.eeg, atol=0.01)
    assert np.isnan(found.eeg[2075:]).all()
    assert cues_of(found, parse_paradigm({})) == cues_of(contents.recording, paradigm)
    assert Event(2, 0, "command: 左") in found.events
    assert np.isfinite(mne.io.read_raw(written, verbose="error").get_data()).all()


def test_an_export_overwrites_nothing_unasked(tmp_path, capsys):
    path, out = writers.write_fif(noise(), tmp_path / "a"), tmp_path / "out.edf"
    out.write_text("precious")
    for target, *flags in [(out,), (path, "--overwrite"), (tmp_path,)]:
        assert main(["export", str(path), "--out", str(target), *flags]) == 2
    assert out.read_text() == "precious"
    assert sorted(tmp_path.iterdir()) == [path, out]
    for _ in range(2):
        assert main(["export", str(path), "--out", str(tmp_path / "bids")]) == 0
    assert "run-2" in capsys.readouterr().out.replace("run-0", "run-")


def test_edf_is_refused_where_it_would_bury_the_signal(tmp_path, capsys):
    drifting = replace(noise(), eeg=noise().eeg + np.linspace(0, 1e5, 2000)[:, None])
    path = writers.write_fif(drifting, tmp_path / "a")
    assert main(["export", str(path), "--out", str(tmp_path / "out.edf")]) == 2
    assert ".bdf or .fif" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]
