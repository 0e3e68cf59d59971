"""Streams that state the wrong rate, or stamp in another unit."""

import threading
from contextlib import closing, contextmanager

import numpy as np
import pylsl
import pytest
import pyxdf

from occipita.acquisition.files.assemble import assemble
from occipita.acquisition.files.table import Column, Table
from occipita.acquisition.inlet import connect
from occipita.acquisition.live import Acquisition
from occipita.acquisition.session import read_session
from occipita.acquisition.stamps import StampReader
from occipita.core.clock import Clock
from occipita.core.errors import UserError
from occipita.core.recording import Event
from occipita.paradigm import Paradigm
from occipita.system.lsl import configure
from tests.acquisition.rig import LABELS, Collector

WRONG = [(250, 200), (256, 250), (250, 256), (250, 500), (230, 250)]


def packets(sent_hz, stated_hz, kind, size=10, jitter_s=0.002, loss=0.0, seconds=10):
    """Each packet's stamps, and its time of arrival."""
    rng, now = np.random.default_rng(1), 0.0
    for index in np.arange(seconds * sent_hz // size * size).reshape(-1, size):
        if rng.random() < loss:
            continue
        time_s = 1000 + index / sent_hz
        now = max(now + 1e-5, time_s[-1] + rng.exponential(jitter_s))
        deduced_s = np.arange(size)[::-1] / stated_hz
        stamps = {
            "true": time_s,
            "pushed": now - deduced_s,
            "counted": 1000 + index / stated_hz,
            "unix ms": np.round(1.8e12 + 1e3 * time_s),
            "pushed ms": 1.8e12 + 1e3 * now - deduced_s,
            "boot us": 1e6 * (time_s - 900),
            "unix ns": 1.8e18 + 1e9 * time_s,
            "ticks": 32768 * time_s,
            "row numbers": index + 1.0,
            "constant": np.ones(size),
        }
        yield stamps[kind], now


def follow(stream, stated_hz):
    """The rate after each packet, and how many samples a clock loses in the second half."""
    reader, rates, read = StampReader(stated_hz), [], []
    for stamps, now in stream:
        stamps_s, offset_s = reader.read(stamps, 0.0, now)
        rates.append(reader.rate_hz)
        read.append((stamps_s + offset_s, now))
    later = read[len(read) // 2 :]
    assert max(abs(now - stamps_s[-1]) for stamps_s, now in later) < 0.2
    return rates, Clock(reader.rate_hz).feed(np.concatenate([s for s, _ in later])).sum()


@pytest.mark.parametrize(("sent_hz", "stated_hz"), WRONG)
@pytest.mark.parametrize("kind", ["true", "pushed", "counted", "unix ms"])
@pytest.mark.parametrize("size", [10, 125])
def test_the_true_rate_is_measured_however_the_stamps_were_made(sent_hz, stated_hz, kind, size):
    rates, lost = follow(packets(sent_hz, stated_hz, kind, size, seconds=14), stated_hz)
    assert rates[len(rates) // 2 :] == [pytest.approx(sent_hz, abs=0.5)] * ((len(rates) + 1) // 2)
    assert not lost


@pytest.mark.parametrize("kind", ["true", "pushed"])
@pytest.mark.parametrize("loss", [0, 0.023, 0.22])  # which leave 250 and 200 samples a second
@pytest.mark.parametrize(("size", "jitter_s"), [(1, 0.0005), (12, 0.01), (128, 0.02)])
def test_bursts_jitter_and_lost_packets_are_no_other_rate(kind, loss, size, jitter_s):
    reader = StampReader(256)
    for stamps, now in packets(256, 256, kind, size, jitter_s, loss):
        reader.read(stamps, 0.0, now)
        assert reader.rate_hz == 256


@pytest.mark.parametrize(
    "kind", ["unix ms", "pushed ms", "boot us", "unix ns", "ticks", "row numbers", "constant"]
)
@pytest.mark.parametrize("rate_hz", [250, 1024])
def test_stamps_in_any_unit_are_fresh_and_lose_nothing(kind, rate_hz):
    rates, lost = follow(packets(rate_hz, rate_hz, kind, seconds=6), rate_hz)
    assert set(rates) == {rate_hz} and not lost


def as_file(stream, stated_hz, event_at=0.0):
    stamps = np.concatenate([stamps for stamps, _ in stream])
    eeg = Column("Oz", "eeg", np.random.default_rng(0).normal(0, 10, len(stamps)))
    return Table("XDF", [eeg], stated_hz, [Event(event_at, 0, "go")], stamps)


@pytest.mark.parametrize(("sent_hz", "stated_hz"), WRONG)
@pytest.mark.parametrize(("kind", "size"), [("true", 10), ("pushed", 10), ("pushed", 125)])
def test_a_file_at_the_wrong_rate_is_refused_until_told(sent_hz, stated_hz, kind, size):
    stream = packets(sent_hz, stated_hz, kind, size, jitter_s=0.001, seconds=20)
    table = as_file(stream, stated_hz, event_at=1010)
    with pytest.raises(UserError, match=f"of {stated_hz} Hz, but .* give {sent_hz} Hz"):
        assemble(table, None)
    recording = assemble(table, sent_hz)
    assert recording.notes == ()
    assert recording.events[0].onset_s == pytest.approx(10, abs=0.01)


def test_a_file_stamped_in_milliseconds():
    recording = assemble(as_file(packets(250, 250, "unix ms"), 250, 1.8e12 + 1005e3), None)
    assert (recording.duration_s, recording.notes) == (10, ())
    assert recording.events[0].onset_s == pytest.approx(5, abs=0.01)


@contextmanager
def sender(name, stated_hz, pace):
    """A real stream whose columns count samples, at `pace["hz"]`, and are stamped by the chunk."""
    configure()
    info = pylsl.StreamInfo(name, "EEG", len(LABELS), stated_hz, "float32", name)
    info.set_channel_labels(list(LABELS))
    stop = threading.Event()

    def push():
        outlet, due, sent = pylsl.StreamOutlet(info), pylsl.local_clock(), 0
        while not stop.wait((due := due + 10 / pace["hz"]) - pylsl.local_clock()):
            values = np.arange(sent, sent := sent + 10, dtype=np.float32)
            outlet.push_chunk(values[:, None].repeat(len(LABELS), 1), due)

    (thread := threading.Thread(target=push)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_session_runs_at_the_measured_rate_and_notices_a_later_change(name, tmp_path):
    pace = {"hz": 250}
    with sender(name, 200, pace), closing(connect(name, wait_s=60)) as amplifier:
        with Acquisition(amplifier, Paradigm(), tmp_path / "s.xdf") as live:
            got = Collector(live).until(lambda got: len(got.samples) > 50)
            assert "states a rate of 200 Hz, but sends 250 Hz" in got.notices[0]
            assert live.wrong_rate is None
            pace["hz"] = 500
            got.until(lambda _: live.wrong_rate)
        assert "sends 500 Hz, but this session began at 250 Hz" in live.wrong_rate
        assert amplifier.stream.rate_hz == 500
    recording = read_session(tmp_path / "s.xdf")
    assert recording.rate_hz == 250
    np.testing.assert_array_equal(recording.eeg[: len(got.samples)], got.samples)
    (eeg,), _ = pyxdf.load_xdf(tmp_path / "s.xdf", [{"type": "EEG"}])
    assert float(eeg["info"]["nominal_srate"][0]) == 250
