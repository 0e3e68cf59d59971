import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pylsl
import pytest

from occipita.acquisition.inlet import connect
from occipita.app import checks
from occipita.app.cli.main import main
from occipita.app.simulator.amplifier import SimulatedAmplifier
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.streams import open_reader
from occipita.system import lsl


def test_check_names_a_bad_electrode_and_says_what_to_do(capsys, monkeypatch):
    monkeypatch.setattr(checks, "TIMEOUT_S", 60)
    monkeypatch.setattr("occipita.app.cli.check.SEARCH_S", 60)
    with SimulatedAmplifier(name="checked") as person:
        person.set_electrode("O2", "flat")
        person.wait_ready()
        assert main(["check", "--headless", "--stream", "checked"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith("33 channels at 500 Hz.")
    flat = lines.index("FAIL  Signal   O2: flat.")
    assert lines[flat + 1].startswith(" " * 15)
    assert lines[-1].startswith("1 to fix")


def test_strict_fails_with_no_amplifier(capsys, monkeypatch):
    monkeypatch.setattr("occipita.app.cli.check.SEARCH_S", 0.1)
    assert main(["check", "--headless", "--strict", "--stream", "absent"]) == 2
    assert capsys.readouterr().out.startswith("FAIL  Streams")


@pytest.mark.parametrize(
    "paradigm, expected",
    [
        ("hands-free", "FAIL  Profile  The profile is not calibrated for the Pause square"),
        ("yes-no", "WARN  Profile  The profile was made without no (15 Hz)"),
        ("default", None),
    ],
)
def test_check_says_what_a_session_would_of_another_paradigm(
    paradigm, expected, capsys, monkeypatch
):
    monkeypatch.setattr("occipita.app.cli.check._rig", lambda *arguments: ())
    formats = Path(__file__).parents[1] / "formats"
    profile = formats / "0.1.0/participant/profiles/2027-01-05_185748_default"
    assert main(["check", "--headless", "--profile", str(profile), "--paradigm", paradigm]) == 0
    out = capsys.readouterr().out
    assert expected in out if expected else "Profile" not in out


def test_the_irecorder_is_not_sought_before_its_notice_is_accepted(capsys, monkeypatch):
    monkeypatch.setattr("occipita.acquisition.irecorder.connect_irecorder", None)
    assert main(["check", "--headless", "--irecorder"]) == 2
    assert "--accept wifi" in capsys.readouterr().err


def test_a_gpu_that_does_not_work_is_reported(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("occipita.decoder.network._has_cuda_driver", lambda: False)
    monkeypatch.setattr(checks, "TORCH_HAS_CUDA", "raise SystemExit(1)")
    decoding, training = checks.gpu_findings()
    assert (decoding.state, training.state) == ("warn", "warn")
    assert "occipita[gpu]" in decoding.advice


def relay_light(outlet, delay_s, stop):
    """A photodiode at 1000 Hz that sees the presenter's first target `delay_s` late."""
    reader = None
    while reader is None and not stop.is_set():
        reader = open_reader(None, 1.0)
    flips_s, light, next_s = [pylsl.local_clock() - 1], [0.5], pylsl.local_clock()
    while not stop.is_set():
        frames, _ = reader.pull()
        flips_s += frames.time_s.tolist()
        light += frames.luminance[:, 0].tolist()
        if len(time_s := np.arange(next_s, flips_s[-1], 0.001)):
            seen = np.array(light)[np.searchsorted(flips_s, time_s - delay_s) - 1]
            outlet.push_chunk(seen[:, None], float(time_s[-1]))
            next_s = time_s[-1] + 0.001
        time.sleep(0.01)


def test_a_photodiodes_delay_is_measured_through_real_streams(monkeypatch):
    monkeypatch.setattr(checks, "FLASH_S", 4.5)
    monkeypatch.setattr(checks, "TIMEOUT_S", 60)
    lsl.configure()
    info = pylsl.StreamInfo("diode", "EEG", 1, 1000, "double64", "diode")
    info.set_channel_labels(["Photo"])
    outlet, stop = pylsl.StreamOutlet(info), threading.Event()
    relay = threading.Thread(target=relay_light, args=(outlet, 0.035, stop))
    relay.start()
    try:
        with closing(connect("diode", wait_s=60)) as amplifier:
            (finding,) = checks.photodiode_findings(amplifier, "photo", PresenterSettings("none"))
    finally:
        stop.set()
        relay.join()
        del outlet
    assert finding.state == "ok"
    assert float(finding.text.split()[4]) == pytest.approx(35, abs=2)
