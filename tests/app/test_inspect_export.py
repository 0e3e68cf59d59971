import json
import tomllib
from dataclasses import replace

import mne
import numpy as np
import pytest
from pylsl import local_clock

from occipita.acquisition.files.read import read_contents, read_recording
from occipita.acquisition.live import Acquisition
from occipita.app.cli.main import main
from occipita.app.export import export_contents
from occipita.core.recording import Command, Cue, Event
from occipita.paradigm import Paradigm, parse_paradigm
from occipita.paradigm.events import cues_of
from tests.acquisition.files import writers
from tests.acquisition.files.writers import noise
from tests.acquisition.rig import LABELS, Collector, Scripted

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
def test_an_export_keeps_the_eeg_the_gaps_and_the_cues(tmp_path, name):
    frame = writers.as_frame(noise(duration_s=8.3)).drop(index=range(600, 650))
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    contents, paradigm = read_contents(path), parse_paradigm(tomllib.loads(PARADIGM))
    written = export_contents(contents, tmp_path / name, paradigm)

    found = read_recording(tmp_path / name)
    np.testing.assert_allclose(found.eeg[:2075], contents.recording.eeg, atol=0.01)
    assert np.isnan(found.eeg[2075:]).all()
    assert cues_of(found, parse_paradigm({})) == cues_of(contents.recording, paradigm)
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


@pytest.mark.parametrize("name", ["out.fif", "bids"])
def test_an_export_under_a_file_is_refused(tmp_path, capsys, name):
    path = writers.write_fif(noise(), tmp_path / "a")
    assert main(["export", str(path), "--out", str(path / name)]) == 2
    assert "is not a folder" in capsys.readouterr().err


def test_edf_is_refused_where_it_would_bury_the_signal(tmp_path, capsys):
    drifting = replace(noise(), eeg=noise().eeg + np.linspace(0, 1e5, 2000)[:, None])
    path = writers.write_fif(drifting, tmp_path / "a")
    assert main(["export", str(path), "--out", str(tmp_path / "out.edf")]) == 2
    assert ".bdf or .fif" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["out.fif", "out.edf", "bids"])
def test_a_session_exports_with_what_it_sent(tmp_path, capsys, name):
    amplifier, start_s = Scripted(), local_clock() + 300
    volts = np.random.default_rng(0).normal(0, 15e-6, (2000, len(LABELS)))
    volts[:, -1] = 0
    with Acquisition(amplifier, Paradigm(), tmp_path / "run" / "session.xdf") as live:
        amplifier.put(start_s + np.arange(2000) / 500, volts)
        Collector(live).until(lambda got: len(got.samples) == 2000)
        live.event("9Hz", start_s + 1, start_s + 3)
        live.sent(Command(2.0, "左", 0.99))
    facts = inspect(capsys, tmp_path / "run")
    assert (facts["channels"], facts["not_eeg"]) == (list(LABELS[:-1]), ["Trigger Box"])

    assert main(["export", str(tmp_path / "run"), "--out", str(tmp_path / name)]) == 0
    found = read_recording(tmp_path / name)
    np.testing.assert_allclose(found.eeg, volts[:, :-1] * 1e6, atol=0.01)
    events = [(round(e.onset_s, 3), round(e.duration_s, 3), e.text) for e in found.events]
    assert (events, found.notes) == ([(1, 2, "9Hz"), (2, 0, "command: 左")], ())


def test_a_folder_of_calibration_trials_is_read(tmp_path, capsys):
    def record(name, *labels):
        amplifier, start_s = Scripted(), local_clock() + 300
        with Acquisition(amplifier, Paradigm(), tmp_path / name) as live:
            volts = np.random.default_rng(0).normal(0, 15e-6, (2000, len(LABELS)))
            amplifier.put(start_s + np.arange(2000) / 500, volts)
            Collector(live).until(lambda got: len(got.samples) == 2000)
            for label in labels:
                live.event(label, start_s + 1, start_s + 3)

    record("calibration.xdf")  # cancelled before its first trial
    record("calibration-2.xdf", "9Hz")
    assert inspect(capsys, tmp_path)["event_counts"]["9Hz"] == 1
    record("calibration-3.xdf", "8Hz")
    assert main(["inspect", str(tmp_path)]) == 2
    assert "calibration-2.xdf, calibration-3.xdf" in capsys.readouterr().err
