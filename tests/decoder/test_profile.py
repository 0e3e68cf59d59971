import json
from pathlib import Path

import numpy as np
import pytest

from occipita.calibration.store.folder import load_profile, load_recordings, save_profile
from occipita.core.errors import UserError
from occipita.decoder.pipeline import replay
from occipita.decoder.profile import without_target


@pytest.fixture
def folder(tmp_path, profile, calibration):
    save_profile(profile, tmp_path / "档案 1", [calibration], "<p>report</p>")
    return tmp_path / "档案 1"


def test_a_saved_profile_decodes_the_same_and_keeps_its_recording(
    folder, profile, paradigm, calibration
):
    loaded, (kept,) = load_profile(folder), load_recordings(folder)
    assert loaded.verdict == profile.verdict and kept.events == calibration.events
    np.testing.assert_array_equal(
        replay(kept, paradigm, loaded)[0].probability,
        replay(calibration, paradigm, profile)[0].probability,
    )


def test_nothing_is_overwritten_unasked_and_the_users_files_are_kept(folder, profile):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="not empty"):
        save_profile(profile, folder, [], "")
    save_profile(without_target(profile, "9Hz"), folder, [], "", overwrite=True)
    assert "9Hz" not in load_profile(folder).paradigm.labels
    assert (folder / "notes.txt").read_text() == "mine"
    assert not list(folder.glob("recording-*"))  # it may have been another person's


def test_a_failed_save_leaves_the_old_profile_whole(folder, profile, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(UserError, match="No space left"):
        save_profile(without_target(profile, "9Hz"), folder, [], "", overwrite=True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert list(folder.parent.iterdir()) == [folder]


def test_a_dropped_target_is_never_chosen_and_the_rest_still_are(profile, calibration):
    fewer = without_target(profile, "9Hz")
    labels = {c.label for c in replay(calibration, fewer.paradigm, fewer)[0].commands}
    assert labels == {"8Hz", "10Hz", "11Hz", "12Hz", "13Hz"}
    np.testing.assert_allclose(np.sum(fewer.verdict.confusion, axis=1), np.ones(6))


@pytest.mark.parametrize("name", ["manifest.json", "evidence.npz"])
def test_a_damaged_profile_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(UserError, match="is damaged"):
        load_profile(folder)


def test_captions_may_be_edited_but_frequencies_not(folder):
    path = folder / "paradigm.toml"
    path.write_text(path.read_text().replace('"8 Hz"', '"Water"'))
    assert load_profile(folder).paradigm.targets[0].caption == "Water"
    path.write_text(path.read_text().replace("hz = 8.0", "hz = 7.0"))
    with pytest.raises(UserError, match="no longer those that were calibrated"):
        load_profile(folder)


def test_a_newer_format_or_another_folder_is_refused(folder):
    path: Path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(UserError, match="Upgrade"):
        load_profile(folder)
    with pytest.raises(UserError, match="not a profile"):
        load_profile(folder.parent)
