"""The real SDK, parser and threads, over a fake socket and a fake Wi-Fi adapter."""

import importlib
import queue
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from occipita.acquisition import irecorder
from occipita.acquisition.amplifier import NoStream, SeveralStreams
from occipita.acquisition.irecorder import connect_irecorder
from occipita.acquisition.live import Acquisition
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from tests.acquisition.rig import Collector, wait_for

pytest.importorskip("eConEXG")
UV = 0.02235174


def frame(counts, sequence, trigger=0):
    data = b"".join(int(count).to_bytes(3, "big", signed=True) for count in counts)
    return b"\xbb\xaa" + data + bytes([~sum(data) & 0xFF, trigger, 80, sequence % 256])


def frames(numbers):
    """Input i of frame n reads 1000 i - n counts, and frame 3 has trigger 5."""
    return b"".join(frame(1000 * np.arange(32) - n, n, 5 * (n == 3)) for n in numbers)


@pytest.fixture(autouse=True)
def world(monkeypatch, tmp_path):
    monkeypatch.setenv("OCCIPITA_HOME", str(tmp_path))
    monkeypatch.setattr(irecorder, "RETRY_S", 0.05)
    monkeypatch.setattr(irecorder, "SILENCE_S", 60)
    world = SimpleNamespace(names=["iRe-A1"], wire=queue.Queue(), starts=0, refusals=0)

    class Adapter(threading.Thread):
        interface = "fake"

        def __init__(self, _, finds):
            super().__init__()
            self.finds = finds

        def run(self):
            for name in world.names:
                self.finds.put([name, "", name])

        def stop(self):
            pass

        def connect(self, name):
            if world.refusals:
                world.refusals -= 1
                raise Exception("Wi-Fi connection failed")

    class Socket:
        def __init__(self, *_, **__):
            pass

        def start_data(self):
            world.starts += 1

        def start_impe(self):
            ohms = np.r_[10_000, np.full(31, 90_000)]
            wave = np.sin(2 * np.pi * np.arange(1030) / 16)[:, None]
            counts = wave * (ohms + 5000) / (1000 / 6 * np.pi / 4) / UV
            world.wire.put(b"".join(frame(row, n) for n, row in enumerate(counts)))

        def recv_socket(self):
            try:
                return world.wire.get(timeout=0.02)
            except queue.Empty:
                return b"\0"  # no frame, but lets the SDK's thread notice a change of mode

        def send_heartbeat(self):
            return 80

        def stop_recv(self):
            pass

        close_socket = stop_recv

    world.sdk = importlib.import_module("eConEXG.iRecorder.device")
    monkeypatch.setattr(world.sdk, "get_interface", Adapter)
    monkeypatch.setattr(world.sdk, "get_sock", lambda _: Socket)
    return world


def test_samples_trigger_and_lost_packets(world, capfd):
    with closing(connect_irecorder(wait_s=0.1)) as amplifier:
        assert (amplifier.stream.name, len(amplifier.stream.eeg_channels)) == ("iReW32_A1", 32)
        corrupt = bytearray(frames([30]))
        corrupt[9] ^= 1
        for data in (frames(range(10)), frames(range(17, 30)), corrupt + frames(range(31, 40))):
            world.wire.put(data)
        chunks = [wait_for(lambda: amplifier.pull(0.1)) for _ in range(3)]
    assert [chunk.lost.sum() for chunk in chunks] == [0, 7, 1]
    np.testing.assert_allclose(chunks[0].samples[:, 31], (31_000 - np.arange(10)) * UV)
    assert chunks[0].samples[:, 32].tolist() == [0, 0, 0, 5, 0, 0, 0, 0, 0, 0]
    assert capfd.readouterr() == ("", "")


def test_channels_are_renamed_remembered_and_picked(world):
    with closing(connect_irecorder("iRe-A1", ["1=POz", "Fp2=PO8"])) as amplifier:
        assert amplifier.stream.channels[0:16:15] == ("POz", "PO8")
    with closing(connect_irecorder("iRe-A1", "oz,POz")) as amplifier:
        world.wire.put(frames(range(3)))
        assert amplifier.stream.channels == ("Oz", "POz", "Trigger Box")
        assert wait_for(lambda: amplifier.pull(0.1)).samples[0].tolist() == [31_000 * UV, 0, 0]
    with pytest.raises(UserError, match="no PO7"):
        connect_irecorder("iRe-A1", ["PO7"])


def test_impedance_and_then_eeg_again(world):
    with closing(connect_irecorder("iRe-A1")) as amplifier:
        ohms = amplifier.impedance()
        world.wire.put(frames(range(5)))
        assert wait_for(lambda: amplifier.pull(0.1)).restarted
    assert len(ohms) == 32
    assert (ohms["Fp1"], ohms["Oz"]) == pytest.approx((10_000, 90_000), rel=0.01)


@pytest.mark.parametrize("closings", [1, 2])
def test_it_reconnects_and_restarts_the_data(world, monkeypatch, closings):
    """After one closing the SDK reconnects but stays silent. After two it gives up."""
    with (
        closing(connect_irecorder("iRe-A1")) as amplifier,
        Acquisition(amplifier, Paradigm()) as live,
    ):
        world.wire.put(frames(range(10)))
        got = Collector(live).until(lambda got: len(got.samples) == 10)
        world.refusals = 1
        for _ in range(closings):
            world.wire.put(b"")
        wait_for(world.wire.empty)
        if closings == 1:
            monkeypatch.setattr(irecorder, "SILENCE_S", 0)
            wait_for(lambda: not world.refusals)
            monkeypatch.setattr(irecorder, "SILENCE_S", 60)
        wait_for(lambda: world.starts > 1)
        world.wire.put(frames(range(1000)))
        got.until(lambda got: "reconnect" in got.kinds and len(got.samples) > 1010)
    assert np.isnan(got.samples[10]).all()


def test_none_or_several_in_reach(world):
    world.names = []
    with pytest.raises(NoStream, match=r"Switch it on.*Location"):
        connect_irecorder(wait_s=0.1)
    world.names = ["iRe-A1", "iRe-B2"]
    with pytest.raises(SeveralStreams, match="iRe-A1, iRe-B2"):
        connect_irecorder(wait_s=0.1)


def test_a_failed_connection_on_windows_keeps_the_saved_networks(world, monkeypatch):
    """Runs the SDK's own Windows code against a fake pywifi."""
    deletions = []

    def card():
        idle = dict.fromkeys(["scan_results", "disconnect", "add_network_profile"], lambda *_: None)
        return SimpleNamespace(
            name=lambda: "USB Wi-Fi",
            connect=lambda _: None,
            status=lambda: "disconnected",
            remove_all_network_profiles=lambda: deletions.append("all"),
            **idle,
        )

    pywifi = SimpleNamespace(
        PyWiFi=lambda: SimpleNamespace(interfaces=lambda: [card()]),
        Profile=SimpleNamespace,
        const=SimpleNamespace(IFACE_CONNECTED="connected"),
    )
    monkeypatch.setitem(sys.modules, "pywifi", pywifi)
    monkeypatch.setitem(sys.modules, "netifaces", SimpleNamespace())
    windows = importlib.import_module("eConEXG.iRecorder.physical_interface.wifi_windows")
    monkeypatch.setattr(windows, "time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr(windows.wifiWindows, "_get_connected_wifi_name", lambda _: None)
    monkeypatch.setattr(world.sdk, "get_interface", lambda _, finds: windows.wifiWindows(finds))
    with pytest.raises(UserError, match="Could not connect"):
        connect_irecorder("iRe-A1")
    assert deletions == []
    with pytest.raises(Exception, match="connection failed"):
        world.sdk.iRecorder("W32").connect_device("iRe-A1")
    assert deletions == ["all"], "the SDK alone does delete them"


@pytest.mark.skipif(sys.platform != "linux", reason="nmcli is Linux's")
def test_the_sdk_runs_its_programs_in_english_whatever_the_users_language(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de")
    linux = importlib.import_module("eConEXG.iRecorder.physical_interface.wifi_linux")
    irecorder.find_irecorders(wait_s=0)
    asked = linux.subprocess.run(["printenv", "LANGUAGE"], capture_output=True, text=True)
    assert asked.stdout == "C\n"
