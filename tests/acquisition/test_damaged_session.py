import io
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import pyxdf

from occipita.acquisition import recorder, session, xdf
from occipita.acquisition.amplifier import StreamDescription
from occipita.acquisition.files.read import read_recording
from occipita.acquisition.session import read_journal, read_session
from occipita.app.replay import replay_file
from occipita.app.results.selections import read_records
from occipita.core.recording import Control, Event
from occipita.paradigm import Paradigm, Target
from tests.acquisition.rig import LABELS

RELEASED = Path(__file__).parents[1] / "formats/0.1.0/participant/sessions/2027-01-05_185807_test"
RATE_HZ, SYNC = 250, 62
GAPS = {1500: 100, 3000: 50}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(recorder.os, "fsync", lambda _: None)
    monkeypatch.setattr(recorder, "SYNC_S", 600)


def record(path, dtype="float32", jitter_s=0.0, closed=True, backup=True):
    """20 s with frames, a cue every 2 s and two lost packets, in chunks as a live session's."""
    rng, stream = np.random.default_rng(0), StreamDescription("amp", RATE_HZ, LABELS, dtype=dtype)
    index = np.arange(80 * SYNC)
    time_s = (index + sum(lost * (index >= at) for at, lost in GAPS.items())) / RATE_HZ
    stamps = 100 + time_s + rng.uniform(0, jitter_s, len(index))
    samples = rng.normal(0, 200, (len(index), len(LABELS))).astype(dtype)
    samples[:, -1] = 0
    file = session.start_recorder(path, stream, Paradigm(), {"refresh_hz": 60}, 100.0)
    if not backup:  # as in 0.1.0
        file._backup = None

    def journal(kind, fields):
        file.add_text(session.JOURNAL, 100.0, session.entry(kind, fields))

    journal("control", asdict(Control(0.0, "disarm")))
    for number, part in enumerate(index.reshape(-1, SYNC)):
        file.add_numbers(session.EEG, stamps[part], samples[part])
        flips_s = time_s[part[::4]]
        rows = np.column_stack([rng.random((len(flips_s), 6)), flips_s, flips_s])
        file.add_numbers(session.FRAMES, 100 + flips_s, rows)
        for at in GAPS.keys() & set(part):
            journal("gap", {"index": at, "lost": GAPS[at]})
        if number % 8 == 7:
            journal("event", asdict(Event(flips_s[0] - 1, 1.0, "8Hz")))
        if number == 40:
            journal("control", asdict(Control(flips_s[0], "arm")))
        if number == 70:
            journal("command", asdict(session.Command(flips_s[0], "8Hz", 0.9)))
        file.sync()
    unclosed = path.read_bytes()
    file.close()
    path.write_bytes(path.read_bytes() if closed else unclosed)
    return path.read_bytes(), read_session(path)


def damage(path, whole, *places, junk=False):
    spoilt = bytearray(whole)
    for at in places:
        spoilt[at : at + 4096] = np.random.default_rng(at).bytes(4096) if junk else bytes(4096)
    path.write_bytes(spoilt[: len(whole)])


def assert_the_rest_is_in_place(found, whole, most_lost_s):
    known = np.isfinite(found.eeg).all(axis=1)
    np.testing.assert_array_equal(found.eeg[known], whole.eeg[: len(known)][known])
    assert np.isfinite(whole.eeg).all(axis=1).sum() - known.sum() <= most_lost_s * whole.rate_hz
    assert any("The file is damaged near" in note for note in found.notes)
    assert not any("up to a second" in note for note in found.notes[:-1])


@pytest.mark.parametrize(
    "options", [{}, {"closed": False}, {"dtype": "int16", "jitter_s": 0.02}], ids=str
)
def test_a_bad_block_anywhere_loses_only_itself(tmp_path, options):
    path = tmp_path / "session.xdf"
    data, whole = record(path, **options)
    for number, at in enumerate([0, 1500, 2500, *range(4096, len(data) - 4096, 3 * 4096 + 77)]):
        damage(path, data, at, junk=number % 2)
        found = read_session(path)
        assert_the_rest_is_in_place(found, whole, most_lost_s=1.1)
        assert (found.channels, found.paradigm) == (LABELS, whole.paradigm)
        assert set(found.events) <= set(whole.events) and len(found.events) >= 9
        assert len(whole.frames) - 70 < len(found.frames)
        assert np.isin(found.frames.luminance, whole.frames.luminance).all()
        assert read_journal(path).events == found.events
        assert read_records(path) == []


@pytest.mark.parametrize("closed", [True, False])
def test_several_bad_blocks_and_a_lost_gap_keep_the_time_base(tmp_path, closed):
    path = tmp_path / "session.xdf"
    data, whole = record(path, closed=closed)
    damage(path, data, 30_000, data.index(b'{"gap"') - 3000, data.rindex(b'{"gap"') - 4000)
    assert_the_rest_is_in_place(read_session(path), whole, most_lost_s=2.0)


def test_a_lost_arm_does_not_silence_the_rest(tmp_path):
    data, _ = record(path := tmp_path / "session.xdf")
    damage(path, data, data.index(b'"arm"') - 100)
    last = read_session(path).controls[-1]
    assert (last.kind, last.time_s) == ("arm", pytest.approx(10.3, abs=0.3))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "int32"])
def test_with_no_description_left_the_eeg_and_the_cues_are(tmp_path, dtype):
    data, whole = record(path := tmp_path / "calibration.xdf", dtype, backup=False)
    damage(path, data, 0)
    found = read_recording(tmp_path, channels=LABELS)
    assert_the_rest_is_in_place(found, whole, most_lost_s=0.3)
    assert (found.rate_hz, found.events, found.paradigm) == (RATE_HZ, whole.events, None)
    assert "--paradigm" in found.notes[-2] and "--channels" in found.notes[-1]


def test_a_damaged_session_of_the_first_release_replays(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "session")
    path = folder / "session.xdf"
    data, whole = path.read_bytes(), read_session(path)
    damage(path, data, 6000, len(data) // 20)  # its first entry, and its EEG
    replay = replay_file(folder)
    assert_the_rest_is_in_place(replay.recording, whole, most_lost_s=0.6)
    assert replay.decoder == "fused" and len(replay.steps.commands) >= 5


def test_a_block_that_the_disk_cannot_read_is_zeros():
    class BadDisk(io.BytesIO):
        def read(self, count):
            if self.tell() < 8192 and self.tell() + count > 4096:
                raise OSError(5, "Input/output error")
            return super().read(count)

    assert xdf.read_at(BadDisk(b"x" * 9000), 4000, 6000) == b"x" * 96 + bytes(4096) + b"x" * 808


def test_characters_that_xml_cannot_hold_leave_the_file_readable(tmp_path):
    stream = StreamDescription(
        "amp\x01", 250.0, ("O\uffff",), xml="<info><name>amp&#1;</name></info>"
    )
    paradigm = Paradigm(targets=(Target(label="yes\ufffe", hz=8),))
    session.start_recorder(path := tmp_path / "a.xdf", stream, paradigm, {}, 0.0).close()
    assert len(pyxdf.load_xdf(path)[0]) == 4
    assert read_session(path).paradigm == paradigm
