import multiprocessing
import os
import threading

import numpy as np
import pytest
import pyxdf
from pylsl import local_clock

from occipita.acquisition import recorder
from occipita.acquisition.live import GAP_PIECE_S, Acquisition
from occipita.acquisition.session import SPOILED, is_session, read_journal, read_session
from occipita.core.errors import UserError
from occipita.core.recording import Event
from occipita.paradigm import Paradigm
from occipita.paradigm.events import cues_of
from tests.acquisition.rig import Collector, Scripted, signal, wait_for

PARADIGM = Paradigm()


def eeg_of(path):
    streams, _ = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)
    return next(stream for stream in streams if stream["info"]["type"] == ["EEG"])


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
def test_samples_and_stamps_are_saved_untouched(tmp_path, dtype):
    path, amplifier = tmp_path / "我的 data" / "s.xdf", Scripted(dtype)
    stamps, samples = signal(3000)
    samples[1000:1010, -1], samples[2500, -1] = 7, 9
    kept = np.r_[:2000, 2400:3000]
    with Acquisition(amplifier, PARADIGM, path, {"folder": path.parent}) as live:
        amplifier.put(stamps[kept], samples[kept], offset_s=2.5)
        live.mark("注视 start", stamps[0])
        live.note(refresh_hz=59.94)
        wait_for(amplifier.chunks.empty)
    saved, recording = eeg_of(path), read_session(path)
    assert np.array_equal(saved["time_stamps"], stamps[kept])
    assert np.array_equal(saved["time_series"], samples[kept].astype(dtype))
    assert saved["clock_values"] == [2.5]
    assert saved["footer"]["info"]["sample_count"] == ["2600"]
    assert np.array_equal(recording.eeg[kept], saved["time_series"])
    assert np.isnan(recording.eeg[2000:2400]).all()
    assert recording.events == (Event(2.0, 0, "T7"), Event(5.0, 0, "T9"))
    assert (recording.refresh_hz, recording.paradigm) == (59.94, PARADIGM)
    assert read_journal(path).settings["folder"] == str(path.parent)


def test_only_whole_good_trials_come_back_as_cues(tmp_path):
    amplifier, (stamps, samples) = Scripted(), signal(5000)
    with Acquisition(amplifier, PARADIGM, tmp_path / "s.xdf") as live:
        amplifier.put(stamps, samples)
        Collector(live).until(lambda got: len(got.samples) == 5000)
        live.event("8Hz", stamps[0], stamps[1000])
        live.retract(live.event("9Hz", stamps[1000], stamps[2000]))
        live.event("10Hz", stamps[2000], stamps[3000])
        live.event(SPOILED, stamps[2500], stamps[2600])
        live.mark("11Hz", stamps[4000])
    (cue,) = cues_of(read_session(tmp_path / "s.xdf"), PARADIGM)
    assert (cue.label, cue.start_s, cue.stop_s) == ("8Hz", pytest.approx(0), pytest.approx(2))


def test_stale_samples_are_recorded_but_skipped():
    amplifier = Scripted()
    with Acquisition(amplifier, PARADIGM) as live:
        amplifier.put(*signal(1500, local_clock() - 3))
        got = Collector(live).until(lambda got: len(got.samples))
    assert [(c.time_s, c.kind, c.value) for c in got.controls] == [(0, "skip", 3)]
    assert "fell behind" in got.notices[-1]


def test_a_long_gap_is_handed_over_in_pieces_and_counts_once(tmp_path):
    amplifier, (stamps, samples), batches = Scripted(), signal(1000), []
    stamps[500:] += 62.0
    with Acquisition(amplifier, PARADIGM, tmp_path / "s.xdf") as live:
        amplifier.put(stamps, samples, lost=31_000 * (np.arange(1000) == 500))
        wait_for(lambda: batches.append(live.pull()) or live.time_s == 64)
    assert max(len(batch.samples) for batch in batches) <= 500 * 2 * GAP_PIECE_S
    assert (live.gaps, live.lost_s) == (1, 62)
    assert [n[:4] for batch in batches for n in batch.notices if "was lost" in n] == ["62 s"]
    handed = np.concatenate([batch.samples for batch in batches])
    np.testing.assert_array_equal(handed, read_session(tmp_path / "s.xdf").eeg)


def test_a_failure_while_reading_is_a_fault():
    amplifier = Scripted()
    with Acquisition(amplifier, PARADIGM) as live:
        amplifier.chunks.put(RuntimeError("driver"))
        assert "driver" in wait_for(lambda: live.fault)


def test_nothing_is_overwritten(tmp_path):
    (path := tmp_path / "s.xdf").write_text("precious")
    with pytest.raises(UserError, match="never overwritten"):
        Acquisition(Scripted(), PARADIGM, path)
    assert path.read_text() == "precious"
    assert not is_session(path)


def test_a_file_cut_anywhere_gives_whole_samples_or_a_message(tmp_path):
    path, amplifier, (stamps, samples) = tmp_path / "s.xdf", Scripted(), signal(30)
    with Acquisition(amplifier, PARADIGM, path) as live:
        for part in np.split(np.arange(30), 3):
            amplifier.put(stamps[part], samples[part])
            Collector(live).until(lambda got: len(got.samples))
            live.sync()
    whole, lengths = path.read_bytes(), set()
    for size in range(0, len(whole), 23):
        path.write_bytes(whole[:size])
        try:
            eeg = read_session(path).eeg
        except UserError:
            continue
        assert np.array_equal(eeg, samples[: len(eeg)])
        lengths.add(len(eeg))
    assert lengths == {0, 10, 20, 30}
    path.write_bytes(whole.replace(b"<occipita_session>1<", b"<occipita_session>9<"))
    with pytest.raises(UserError, match="Upgrade"):
        read_session(path)


def record_and_hang(path):
    amplifier = Scripted()
    Acquisition(amplifier, PARADIGM, path)
    amplifier.put(*signal(1000, 5.0))
    threading.Event().wait(120)


def test_a_killed_process_that_never_pulled_leaves_its_samples(tmp_path):
    path = tmp_path / "s.xdf"
    child = multiprocessing.get_context("spawn").Process(target=record_and_hang, args=(path,))
    child.start()
    try:
        wait_for(lambda: path.exists() and path.stat().st_size > 81_000)
    finally:
        child.kill()
        child.join()
    assert np.array_equal(eeg_of(path)["time_series"], signal(1000)[1])
    assert "cut short" in read_session(path).notes[0]


def fill_the_disk(folder):
    """In a process of its own, where the system refuses to let a file grow."""
    import resource

    def limit(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    path, amplifier, (stamps, samples) = folder / "s.xdf", Scripted(), signal(3000)
    live = Acquisition(amplifier, PARADIGM, path)
    limit(100_000)
    amplifier.put(stamps[:1000], samples[:1000])
    Collector(live).until(lambda got: len(got.samples))
    live.sync()
    amplifier.put(stamps[1000:2000], samples[1000:2000])
    got = Collector(live).until(lambda got: len(got.samples) and live.fault and got.notices)
    got.until(lambda got: any("Free some space" in notice for notice in got.notices))
    limit(200_000)
    wait_for(lambda: live.fault is None)
    amplifier.put(stamps[2000:], samples[2000:])
    wait_for(lambda: live.fault)
    with pytest.raises(UserError, match="intact"):
        live.close()


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_full_disk_keeps_the_file_whole_and_catches_up_when_freed(tmp_path):
    child = multiprocessing.get_context("spawn").Process(target=fill_the_disk, args=(tmp_path,))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert np.array_equal(eeg_of(tmp_path / "s.xdf")["time_series"], signal(3000)[1][:2000])


def test_a_slow_disk_does_not_hold_up_the_samples(tmp_path, monkeypatch):
    amplifier, stuck, free = Scripted(), threading.Event(), threading.Event()
    with Acquisition(amplifier, PARADIGM, tmp_path / "s.xdf") as live:
        monkeypatch.setattr(recorder.os, "fsync", lambda _: (stuck.set(), free.wait()))
        live.mark("anything", 0.0)
        stuck.wait()
        amplifier.put(*signal(100))
        got = Collector(live).until(lambda got: len(got.samples))
        free.set()
    assert len(got.samples) == len(read_session(tmp_path / "s.xdf").eeg) == 100
