"""Whichever process is killed, the recording opens, the rover halts and nothing is left running."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from pylsl import local_clock

from occipita.acquisition.session import read_journal
from occipita.app.engine.messages import Closed, Look, Settings, Simulated, Stream
from occipita.paradigm import load_paradigm
from tests.faults.lab import Lab, assert_all_end, eeg_stamps

STEER = Path(__file__).parents[2] / "examples" / "steer.py"


def test_killing_the_engine_halts_the_steering_example(profile, tmp_path):
    settings = Settings(load_paradigm("arrows"), Simulated(1, "strong"), headless=True)
    with (
        Lab(settings) as lab,
        subprocess.Popen([sys.executable, STEER], stdout=subprocess.PIPE, text=True) as rover,
    ):
        try:
            lab.control(tmp_path, profile, repeat_s=0.2)
            assert rover.stdout.readline() == "connected\n"
            lab.send(Look("left"))
            assert rover.stdout.readline() == "drive -1 +0\n"
            children, decoded_s = lab.children(), lab.view.decoding.time_s
            lab.process.kill()
            assert rover.communicate(timeout=60)[0].splitlines()[-1] == "halt"
        finally:
            rover.kill()
        assert rover.returncode == 1
        assert "ended unexpectedly" in lab.until(lambda: lab.of(Closed))[0].error
        assert len(children) == 2
        assert_all_end(children)
    assert len(eeg_stamps(tmp_path / "session.xdf")) / 500 > decoded_s - 1


@pytest.mark.parametrize("ending", ["kill", "terminate", "hang up"])
def test_ending_the_command_line_saves_the_session(person, profile, tmp_path, ending):
    if ending == "hang up" and sys.platform == "win32":
        pytest.skip("Windows has no SIGHUP")
    person.look("9Hz")
    words = ["live", "--headless", "--json", "--repeat", "0.2"]
    places = ["--stream", person.source_id, "--profile", profile, "--out", tmp_path]
    with subprocess.Popen(
        [sys.executable, "-m", "occipita", *words, *places],
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as ui:
        try:
            messages = map(json.loads, ui.stdout)
            assert next(m for m in messages if m["kind"] == "press")["label"] == "9Hz"
            family = psutil.Process(ui.pid).children(recursive=True)
        finally:
            ended_s = local_clock()
            if ending == "hang up":  # as a closed terminal does, to the whole family
                os.killpg(ui.pid, signal.SIGHUP)
                ui.kill()  # in case the tests run under nohup
            else:
                getattr(ui, ending)()
        assert [message["kind"] for message in messages][-2:] == ["release", "end"]
    assert_all_end(family)
    assert read_journal(tmp_path / "session.xdf").whole and (tmp_path / "report.html").exists()
    assert eeg_stamps(tmp_path / "session.xdf")[-1] > ended_s - 1
    if ending == "terminate" and sys.platform != "win32":
        assert ui.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not pass an ignored signal on")
def test_ctrl_c_leaves_an_engine_that_is_still_importing_to_the_ui(person, paradigm):
    with Lab(Settings(paradigm, Stream(person.source_id), headless=True)) as lab:
        lab.until(lambda: lab.process.send_signal(signal.SIGINT) or lab.view.phase == "ready")
