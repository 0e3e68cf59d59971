import threading
from contextlib import ExitStack, closing

import numpy as np
import pylsl
import pytest
import pyxdf

from occipita.acquisition.amplifier import NoStream, SeveralStreams, StreamDescription
from occipita.acquisition.inlet import connect, find_streams
from occipita.acquisition.labels import name_channels, recall_channels, require_labels
from occipita.acquisition.live import Acquisition
from occipita.acquisition.session import read_session
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from occipita.system.lsl import configure
from tests.acquisition.rig import LABELS, Collector, Outlet, wait_for


def test_the_amplifier_may_start_later_and_on_unix_time(name):
    late = []
    starter = threading.Timer(1.2, lambda: late.append(Outlet(name, epoch_s=1.8e9)))
    starter.start()
    with closing(connect(name, wait_s=60)) as amplifier, Acquisition(amplifier, Paradigm()) as live:
        starter.join()
        with late[0]:
            got = Collector(live).until(lambda got: len(got.samples) > 100)
            assert abs(live.age_s) < 30
    assert amplifier.stream.eeg_channels == LABELS[:-1]
    assert (np.diff(got.samples[:, 0]) == 1).all()


def test_no_stream_names_the_remedy_and_what_is_there(name):
    with Outlet(name, kind="Gaze"), pytest.raises(NoStream, match=f"--network.*{name} .Gaze."):
        connect("absent", wait_s=0)


def test_several_streams_are_never_guessed_between(name):
    with Outlet(name, source_id="left"), Outlet(name, source_id="right"):
        with pytest.raises(SeveralStreams, match=r"--stream: .*left .*right") as several:
            connect()
        assert {"left", "right"} <= {stream.source_id for stream in several.value.streams}


def test_a_stream_without_a_rate_is_refused(name):
    with Outlet(name, rate_hz=0), pytest.raises(UserError, match="no sampling rate"):
        connect(name)


@pytest.mark.parametrize(("key", "value"), [("vendor:gain", "1"), ("note", "a\x01b")])
def test_a_description_that_is_not_xml_leaves_a_stream_unlabelled(name, tmp_path, key, value):
    configure()
    info = pylsl.StreamInfo(name, "EEG", 2, 250, "float32", name)
    info.desc().append_child_value(key, value)
    outlet = pylsl.StreamOutlet(info)
    with closing(connect(name, ["O1", "O2"])) as amplifier:
        Acquisition(amplifier, Paradigm(), tmp_path / "s.xdf").close()
    del outlet
    (eeg,), _ = pyxdf.load_xdf(tmp_path / "s.xdf", [{"type": "EEG"}])
    assert eeg["info"]["name"] == [name]
    assert read_session(tmp_path / "s.xdf").channels == ("O1", "O2")


def test_openbci_gui(name, tmp_path):
    """Sixteen unlabelled columns at 125 Hz, in half-second bursts."""
    names = [*LABELS[:-1], *"-" * 8]
    with Outlet(name, (), rate_hz=125, size=62, count=16, source_id="openbcigui"):
        amplifier = connect(name, names)
        with closing(amplifier), Acquisition(amplifier, Paradigm(), tmp_path / "s.xdf") as live:
            got = Collector(live).until(lambda got: len(got.samples) > 300)
        (again,) = (stream for stream in find_streams() if stream.name == name)
    assert (np.diff(got.samples[:, 0]) == 1).all()
    assert "taken as Oz, O1" in got.notices[0]
    assert again.labelled and again.eeg_channels == LABELS[:-1]
    assert read_session(tmp_path / "s.xdf").channels == tuple(names)
    (eeg,), _ = pyxdf.load_xdf(tmp_path / "s.xdf", [{"type": "EEG"}])
    assert eeg["info"]["desc"][0]["channels"][0]["channel"][1]["label"] == ["O1"]
    assert eeg["info"]["source_id"] == ["openbcigui"]


def test_names_are_checked_and_kept_apart_by_montage(name):
    bare = StreamDescription(name, 250, ("1", "2"), labelled=False)
    with pytest.raises(UserError, match="--channels"):
        require_labels(bare)
    for names, problem in [(["O1"], "1 names for 2"), (["O1", "o1"], "two columns")]:
        with pytest.raises(UserError, match=problem):
            name_channels(bare, names)
    name_channels(name_channels(bare, ["O2", "O1"]), "O1, O2")
    assert recall_channels(bare).channels == ("O1", "O2")
    assert recall_channels(StreamDescription(name, 250, ("C3", "C4"))).channels == ("C3", "C4")


def test_a_restart_is_a_gap_and_a_changed_stream_is_refused(name, tmp_path):
    with Outlet(name, source_id="first"):
        live = Acquisition(amplifier := connect(name), Paradigm(), tmp_path / "s.xdf")
        got = Collector(live).until(lambda got: len(got.samples) > 100)
    with closing(amplifier), live:
        with Outlet(name, labels=LABELS[::-1]):
            assert "other channels" in wait_for(lambda: live.fault)
            got.until(lambda _: live.state == "stalled")
        with Outlet(name, source_id="second"):
            got.until(lambda got: "reconnect" in got.kinds)
    assert live.fault is None
    assert sum("stopped sending" in notice for notice in got.notices) == 1
    assert any("reconnected" in notice for notice in got.notices)
    steps = np.diff(got.samples[:, 0])
    assert (steps[np.isfinite(steps)] == 1).all()
    assert live.lost_s > 1
    recorded = read_session(tmp_path / "s.xdf").eeg
    np.testing.assert_array_equal(recorded[: len(got.samples)], got.samples)


def test_a_twin_is_not_taken_for_the_stream_that_died(name):
    with Outlet(name, source_id=f"{name} theirs"):
        with Outlet(name, source_id=f"{name} ours"):
            amplifier = connect(f"{name} ours")
        with closing(amplifier):
            assert not any(chunk.restarted for _ in range(15) if (chunk := amplifier.pull(0.1)))


@pytest.mark.parametrize("by_id", [False, True])
def test_nor_is_a_twin_that_started_later(name, by_id):
    """Chosen by its source id, a stream is not even replaced by one that starts after its end."""
    with ExitStack() as stack:
        with Outlet(name, source_id=f"{name} ours"):
            amplifier = stack.enter_context(closing(connect(f"{name} ours" if by_id else name)))
            if not by_id:
                stack.enter_context(Outlet(name, source_id=f"{name} theirs"))
            wait_for(lambda: amplifier.pull(0.1))
        if by_id:
            stack.enter_context(Outlet(name, source_id=f"{name} theirs"))
        assert not any(chunk.restarted for _ in range(25) if (chunk := amplifier.pull(0.1)))
        with Outlet(name, source_id=f"{name} ours"):
            wait_for(lambda: (chunk := amplifier.pull(0.1)) and chunk.restarted)
