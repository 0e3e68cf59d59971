"""Any start order, and a question wherever the engine would have to guess."""

import subprocess
import sys

from occipita.acquisition.session import read_session
from occipita.app.engine.messages import Answer, Live, Settings
from occipita.paradigm import load_paradigm
from tests.faults.lab import Lab, noise_amplifier


def asked(lab, kind):
    return lab.until(lambda: (q := lab.view.question) and q.kind == kind and q, f"the {kind}")


def test_the_engine_may_start_first_and_asks_before_using_another_amplifiers_profile(
    paradigm, profile, tmp_path
):
    with Lab(Settings(paradigm, headless=True)) as lab:
        lab.send(Live(tmp_path / "out", profile))
        lab.until(lambda: "Looking for" in lab.view.status)
        with noise_amplifier("other", paradigm.channels):
            assert "and this is other" in asked(lab, "profile").text
            lab.send(Answer(None))
            assert lab.finished().outcome == "failed"
            assert not (tmp_path / "out").exists()
            lab.until(lambda: lab.engine.quality())
            assert lab.engine.traces().channels == paradigm.channels


def test_several_streams_and_other_electrodes_are_asked_about(tmp_path):
    with (
        noise_amplifier("one", ["Fz", "Cz"]),
        noise_amplifier("two", ["Fp1", "O1", "O2", "P3"]),
        Lab(Settings(load_paradigm(), headless=True)) as lab,
    ):
        lab.send(Live(tmp_path, seconds=3))
        one, two = asked(lab, "stream").options
        assert one.startswith("one@")
        lab.send(Answer(two))
        assert "O1, O2, P3" in asked(lab, "channels").text
        lab.send(Answer("yes"))
        finished = lab.finished()
        assert finished.outcome == "done", finished.text
        assert not lab.commands() and not lab.children()
    recording = read_session(tmp_path / "session.xdf")
    assert recording.paradigm.channels == ("O1", "O2", "P3")
    assert recording.paradigm.stimulus.phase == "unknown" and recording.frames is None


def test_with_no_window_the_terminal_gives_a_tests_cues(paradigm, tmp_path):
    words = ["live", "--headless", "--test", "--stream", "lamps", "--out", tmp_path]
    with (
        noise_amplifier("lamps", paradigm.channels),
        subprocess.Popen(
            [sys.executable, "-m", "occipita", *words, "--seconds", "20"],
            stderr=subprocess.PIPE,
            text=True,
        ) as ui,
    ):
        cued = any("Look at" in line for line in ui.stderr)
        ui.terminate()
        ui.communicate()
    assert cued
