"""The real presenter's window, under Xvfb."""

import shutil
import subprocess

import pytest

from occipita.app.engine.messages import Answer, Live, Settings, Stream
from occipita.stimulus.streams import open_reader
from tests.faults.lab import Lab, frozen, noise_amplifier, screen_is


def xdotool(*words):
    return subprocess.run(["xdotool", *words], capture_output=True, text=True).stdout.split()


@pytest.mark.skipif(not shutil.which("xdotool"), reason="xdotool is not installed")
def test_flicker_needs_the_warning_a_visible_window_and_an_app_that_answers(
    paradigm, person, profile, display, tmp_path, monkeypatch
):
    monkeypatch.setenv("DISPLAY", display)
    with Lab(Settings(paradigm, Stream(person.source_id), window="windowed")) as lab:
        lab.send(Live(tmp_path, profile))
        assert "seizures" in lab.until(lambda: lab.view.question).text
        assert not lab.children()
        lab.send(Answer(None))
        assert lab.finished().outcome == "cancelled"

        lab.events.clear()
        lab.send(Live(tmp_path, profile))
        lab.until(lambda: lab.view.question)
        lab.send(Answer("yes"))
        lab.until(lambda: lab.view.decoding)
        reader = open_reader(None, 30)
        lab.until(screen_is(reader, True), "flicker")

        (window,) = xdotool("search", "--onlyvisible", "--name", "occipita")
        xdotool("windowunmap", window)
        lab.until(lambda: lab.heard("hidden", "alarm"))
        xdotool("windowmap", window)
        lab.until(screen_is(reader, True), "flicker once it is visible")

        xdotool("mousemove", "--window", window, "50", "50", "key", "Escape")
        lab.until(lambda: lab.view.paused)
        lab.until(screen_is(reader, False), "stillness after Escape")
        lab.send("resume")
        lab.until(screen_is(reader, True), "flicker on resuming")

        lab.hung = True
        lab.until(screen_is(reader, False), "stillness when the app hangs")
        lab.hung = False
        lab.until(screen_is(reader, True), "flicker when it answers")
        with frozen(lab.process):
            lab.until(screen_is(reader, False), "stillness when the engine hangs")
        assert lab.stop().outcome == "done"
        assert not lab.commands()


def test_a_screen_with_no_vsync_stops_a_real_session(paradigm, display, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    settings = Settings(paradigm, Stream("real"), window="windowed", accepted={"flicker"})
    with noise_amplifier("real", paradigm.channels), Lab(settings) as lab:
        lab.send(Live(tmp_path / "out"))
        finished = lab.finished()
        assert finished.outcome == "failed" and "sync" in finished.text
        assert not lab.children() and not (tmp_path / "out").exists()
