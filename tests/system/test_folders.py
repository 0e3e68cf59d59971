from pathlib import Path

import pytest

from occipita.core.errors import UserError
from occipita.system import folders


def test_one_variable_moves_every_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OCCIPITA_HOME", str(tmp_path))
    found = {folders.data_folder(), folders.cache_folder(), folders.log_folder()}
    assert len(found) == 3
    assert {path.parent for path in found} == {tmp_path}


def test_dated_folders_never_collide(tmp_path):
    for _ in range(3):
        folders.dated_folder(tmp_path, "live").mkdir()
    assert len(list(tmp_path.iterdir())) == 3


def test_a_folder_is_checked_by_writing_and_nothing_is_left(tmp_path, monkeypatch):
    folders.check_writable(tmp_path / "new" / "deeper")
    assert not any(tmp_path.iterdir())

    def refuse(path, *_, **__):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "mkdir", refuse)
    with pytest.raises(UserError, match="Access is denied"):
        folders.check_writable(tmp_path / "new")


def test_a_failed_draft_leaves_the_file_as_it_was(tmp_path):
    path = tmp_path / "new" / "setup.json"
    with folders.draft_of(path) as draft:
        draft.write_bytes(b"whole")
    with pytest.raises(KeyboardInterrupt), folders.draft_of(path) as draft:
        draft.write_bytes(b"ha")
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"whole"]
