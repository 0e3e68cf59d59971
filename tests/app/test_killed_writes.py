"""Whatever is killed or raced, nothing is lost and nothing is left."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import psutil
import pytest

from occipita.acquisition.files import write
from occipita.acquisition.files.read import read_recording
from occipita.app.profiles import check_new_profile
from occipita.calibration.store.folder import load_profile, load_recordings, save_profile
from occipita.core.errors import UserError
from occipita.system import folders
from tests.acquisition.files.writers import noise
from tests.waiting import until

PROFILE = Path(__file__).parents[1] / "formats/0.1.0/profile"
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def killed(job, at_move):
    """Run `job` in a process that dies before that rename, counting from 0. False if it ended."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork, to start quickly")
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, 9)
        return status == 9
    moves = count()

    def dying(move):
        return lambda *paths: os._exit(9) if next(moves) == at_move else move(*paths)

    try:
        Path.rename, Path.replace = dying(Path.rename), dying(Path.replace)
        job()
        os._exit(0)
    finally:
        os._exit(1)


def contents(root):
    return {
        path.relative_to(root): path.is_file() and path.read_bytes() for path in root.rglob("*")
    }


@pytest.mark.parametrize("reopen", [load_profile, lambda path: check_new_profile(path, True)])
def test_an_overwrite_killed_at_any_rename_keeps_the_profile(tmp_path, reopen):
    folder = shutil.copytree(PROFILE, tmp_path / "profile")
    (folder / "notes.txt").write_text("mine")
    profile, before = load_profile(folder), contents(folder)
    for move in count():
        if not killed(lambda: save_profile(profile, folder, [], "", overwrite=True), move):
            break
        reopen(folder)
        assert contents(folder) == before
    assert move == 2 and load_recordings(folder) == []
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("start", ["absent", "empty", "in use"])
def test_a_bids_export_killed_at_any_move_is_undone_and_can_be_run_again(tmp_path, start):
    root, recording = tmp_path / "bids", noise(duration_s=1)
    write.write_bids(recording, tmp_path / "first", "02")  # which also imports MNE-BIDS
    if start == "empty":
        root.mkdir()
    elif start == "in use":
        (tmp_path / "first").rename(root)
    before = contents(tmp_path)
    for move in range(0, 100, 3):
        if not killed(lambda: write.write_bids(recording, root), move):
            break
        assert start != "absent" or not root.exists()
        for folder in (tmp_path, root):
            folders.clear_drafts(folder)
        assert contents(tmp_path) == before
    assert move and not list(tmp_path.rglob(".draft*"))
    assert read_recording(root, stream="sub-01").eeg.shape == recording.eeg.shape
    assert (root / "participants.tsv").read_text().count("sub-") == 1 + (start == "in use")
    assert (root / "sub-01/sub-01_scans.tsv").read_text().count("run-") == 1


def test_a_killed_export_is_cleared_by_the_next(tmp_path):
    root, recording = tmp_path / "bids", noise(duration_s=1)
    write.write_bids(recording, root)
    assert killed(lambda: write.write_bids(recording, root), 4)
    assert write.write_bids(recording, root).name == "sub-01_task-ssvep_run-2_eeg.vhdr"
    assert not list(tmp_path.rglob(".draft*"))


def test_only_dead_drafts_are_cleared(tmp_path):
    (tmp_path / ".draft-0123abcd" / "new").mkdir(parents=True)
    (tmp_path / ".draft-4567abcd" / "old").mkdir(parents=True)  # a profile that 0.1.0 put aside
    (tmp_path / ".draft-mine").mkdir()
    with folders.scratch_in(tmp_path) as alive:
        folders.check_writable(tmp_path)
        assert alive.is_dir()
    assert {path.name for path in tmp_path.iterdir()} == {".draft-4567abcd", ".draft-mine"}


def test_of_two_exports_to_one_name_only_one_says_that_it_wrote(tmp_path, monkeypatch):
    both, write_edf = threading.Barrier(2), write._write_edf
    monkeypatch.setattr(write, "_write_edf", lambda *args: (both.wait(60), write_edf(*args)))
    with ThreadPoolExecutor() as pool:
        jobs = {
            s: pool.submit(write.write_file, noise(duration_s=s), tmp_path / "a.edf")
            for s in (1, 2)
        }
    (won_s,) = [seconds for seconds, job in jobs.items() if not job.exception()]
    assert isinstance(jobs[3 - won_s].exception(), UserError)
    assert read_recording(tmp_path / "a.edf").duration_s == won_s
    assert list(tmp_path.iterdir()) == [tmp_path / "a.edf"]


def test_exports_to_one_bids_folder_at_once_are_a_run_each(tmp_path):
    with ThreadPoolExecutor() as pool:
        paths = set(pool.map(write.write_bids, [noise(duration_s=1)] * 3, [tmp_path / "b"] * 3))
    assert len(paths) == (tmp_path / "b/sub-01/sub-01_scans.tsv").read_text().count("run-") == 3


STUDY = """
import os, sys, time
from pathlib import Path
from occipita.evaluation.study import workers

def fold():
    Path(folder, str(os.getpid())).touch()
    time.sleep(600)

folder = sys.argv[1]
with workers.workers(2, None):
    list(workers.in_parallel([("a", fold)], 1, lambda done: None))
"""


def test_a_killed_study_takes_its_workers_with_it(tmp_path):
    def alive(process):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    with subprocess.Popen(
        [sys.executable, "-c", STUDY, tmp_path], stderr=subprocess.DEVNULL
    ) as study:
        try:
            until(lambda: any(tmp_path.iterdir()), "a fold to begin")
            workers = psutil.Process(study.pid).children()
        finally:
            study.kill()
    try:
        until(lambda: not any(map(alive, workers)), "the workers to end")
    finally:
        for worker in filter(alive, workers):
            worker.kill()
