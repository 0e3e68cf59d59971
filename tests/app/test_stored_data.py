"""What is stored: who can read it, how it grows, and that text stays text."""

import csv
import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from occipita import paradigm
from occipita.acquisition import session
from occipita.acquisition.amplifier import StreamDescription
from occipita.acquisition.files.read import read_recording, trial_files
from occipita.acquisition.files.write import write_bids, write_file
from occipita.app import profiles
from occipita.app.cli.main import main
from occipita.app.trial_folder import recordings_in
from occipita.calibration.store.folder import load_profile, load_recordings, save_profile
from occipita.core.errors import UserError
from occipita.core.recording import Event
from occipita.core.text import is_formula
from occipita.decoder.preprocessing import preprocessor as frontend
from occipita.evaluation.study.runner import run_study
from occipita.evaluation.study.spec import load_study
from occipita.paradigm import Paradigm, Target, parse_paradigm
from occipita.system import folders
from tests.acquisition.files.writers import noise

PROFILE = Path(__file__).parents[1] / "formats/0.1.0/profile"
TEXTS = (
    "n/a",
    "'n/a",
    "boundary",
    "BAD_gap",
    "=1+1",
    "'=1+1",
    '"=A1"',
    '"a',
    "-1",
    "&#8364;",
    "'a",
)


def record(path, paradigm, *texts):
    file = session.start_recorder(path, StreamDescription("amp", 250.0, ("Oz",)), paradigm, {}, 0.0)
    for text in texts:
        event = {"onset_s": 0, "duration_s": 1, "text": text}
        file.add_text(session.JOURNAL, 0.0, session.entry("event", event))
    file.close()


@pytest.mark.parametrize("name", ["bids", "a.fif", "a.edf"])
def test_any_text_survives_an_export(tmp_path, name):
    events = tuple(Event(1 + at / 2, 0.4, text) for at, text in enumerate(TEXTS))
    recording = noise()
    recording = replace(recording, events=events, channels=("=A1", *recording.channels[1:]))
    found = read_recording((write_file if "." in name else write_bids)(recording, tmp_path / name))
    assert tuple(event.text for event in found.events) == TEXTS
    assert (found.channels[0], found.notes) == ("=A1", ())
    for table in tmp_path.rglob("*.tsv"):
        rows = csv.reader(table.read_text("utf-8-sig").splitlines(), delimiter="\t")
        assert not [cell for row in rows for cell in row if is_formula(cell) and cell[0] != "'"]


def test_another_programs_join_stays_one(tmp_path):
    recording = replace(noise(), events=(Event(2.0, 0.0, "boundary"),))
    recording.eeg[round(2 * recording.rate_hz)] = float("nan")
    notes = read_recording(write_file(recording, tmp_path / "a.fif")).notes
    assert any("joined" in note for note in notes)


def test_a_folders_trials_have_one_order(tmp_path):
    names = ["calibration.xdf", "calibration-2.xdf", "calibration-10.xdf"]
    for name in names:
        record(tmp_path / name, Paradigm(), "8Hz")
    record(tmp_path / "calibration-3.xdf", Paradigm(), "flicker")
    assert [path.name for path in trial_files(tmp_path)] == names
    assert list(recordings_in(tmp_path, Paradigm())) == trial_files(tmp_path)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"targets": [{"hz": 50}]}, "filtered out as mains"),
        ({"targets": [{"hz": 59.3}]}, "filtered out as mains"),
        ({"channels": [f"E{n}" for n in range(65)]}, "64 at most"),
        ({"targets": [{"hz": 8, "label": "a\ufffe"}]}, r"U\+FFFE"),
        ({"targets": [{"hz": 8, "caption": "a\x07"}]}, r"U\+0007"),
    ],
)
def test_what_could_not_work_is_refused_at_once_but_opens_where_stored(tmp_path, keys, reason):
    with pytest.raises(UserError, match=reason):
        parse_paradigm(keys)
    record(tmp_path / "session.xdf", stored := Paradigm.model_validate(keys))
    assert session.read_session(tmp_path / "session.xdf").paradigm == stored


def test_the_limits_themselves_are_allowed():
    assert paradigm.MAINS_HZ == frontend.MAINS_HZ
    parse_paradigm({"targets": [{"hz": 49}, {"hz": 61}], "channels": list(map(str, range(64)))})


def test_a_profile_with_a_target_at_mains_opens_but_is_not_refreshed(tmp_path, capsys):
    old = load_profile(PROFILE)
    targets = (old.paradigm.targets[0], Target(label="fifty", hz=50))
    mains = old.paradigm.model_copy(update={"targets": targets, "stimulus": paradigm.Stimulus()})
    save_profile(
        replace(old, evidence=replace(old.evidence, paradigm=mains)), tmp_path / "a", [], ""
    )
    assert load_profile(tmp_path / "a").paradigm.hz[1] == 50
    words = ["calibrate", "--simulated", "--refresh", tmp_path / "a", "--profile", tmp_path / "b"]
    assert main(list(map(str, words))) == 2
    assert "mains" in capsys.readouterr().err


def test_a_study_refuses_too_many_electrodes():
    study = load_study("quick")
    data = study.data.model_copy(update={"channels": tuple(map(str, range(65)))})
    with pytest.raises(UserError, match="64 at most"):
        run_study(study.model_copy(update={"data": data}))


def test_refreshes_keep_what_they_use_and_lose_nothing_by_overwriting(tmp_path, monkeypatch):
    fitted = load_profile(PROFILE)
    events = tuple(
        Event(1.0 + 2 * at, 1.5, text) for at, text in enumerate(fitted.paradigm.classes)
    )
    base = replace(load_recordings(PROFILE)[0], events=events)
    days = [replace(base, eeg=base.eeg + day) for day in range(9)]
    monkeypatch.setattr("occipita.calibration.calibrate.calibrate", lambda *_, **__: fitted)
    monkeypatch.setattr(profiles, "calibration_report", lambda *_: "")
    monkeypatch.setattr(profiles, "read_recording", lambda path: days[int(path.name)])

    def refresh(day, source, into):
        source, into = tmp_path / source, tmp_path / into
        profiles.calibrate_files(
            [Path(str(day))], None, into, decoder="evidence", refresh_from=source, overwrite=True
        )
        return [round(float((r.eeg - base.eeg).mean())) for r in load_recordings(into)]

    save_profile(fitted, tmp_path / "a", days[:6], "")
    assert refresh(6, "a", "b") == [2, 3, 4, 5, 6]
    assert refresh(7, "b", "a") == [0, 1, 2, 3, 4, 5, 6, 7]
    assert refresh(8, "a", "a") == list(range(9))


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_folders_that_it_makes_are_private_and_the_users_keep_their_mode(tmp_path, monkeypatch):
    def mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    for name in ("home", "home/data", "mine", "mine/profile"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("OCCIPITA_HOME", str(tmp_path / "home"))
    mine = tmp_path / "mine"
    record(mine / "day/session/session.xdf", Paradigm())
    for name in ("new", "profile"):
        save_profile(load_profile(PROFILE), mine / name, [], "")
    made = [folders.data_folder(), folders.log_folder(), mine / "day", mine / "day/session"]
    assert {mode(path) for path in (*made, mine / "new")} == {0o700}
    assert {mode(path) for path in (tmp_path / "home", mine, mine / "profile")} == {0o755}
    shutil.rmtree(tmp_path / "home/logs")
    (tmp_path / "home/logs").symlink_to(mine)
    assert mode(folders.log_folder()) == 0o755
