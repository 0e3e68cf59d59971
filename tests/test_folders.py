from occipita import folders


def test_one_variable_moves_every_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OCCIPITA_HOME", str(tmp_path))
    found = {folders.data_folder(), folders.cache_folder(), folders.log_folder()}
    assert len(found) == 3
    assert {path.parent for path in found} == {tmp_path}


def test_dated_folders_never_collide(tmp_path):
    for _ in range(3):
        folders.dated_folder(tmp_path, "live").mkdir()
    assert len(list(tmp_path.iterdir())) == 3
