"""The presenter's process and streams, with no window."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest

from occipita.core.errors import UserError
from occipita.core.frames import GREY
from occipita.paradigm import Paradigm, flicker
from occipita.stimulus.presenter import Presenter
from occipita.stimulus.scene import Scene
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.status import Failed, HeartbeatLost
from tests.stimulus.watching import wait_for, watching

PARADIGM = Paradigm()
NO_WINDOW = PresenterSettings("none", refresh_hz=59.94)


@pytest.fixture(scope="module")
def watch():
    with watching(PARADIGM, NO_WINDOW) as watch:
        yield watch


def test_the_streams_carry_a_trials_frames_and_markers(watch):
    assert (watch.reader.labels, watch.reader.refresh_hz) == (PARADIGM.labels, 59.94)
    watch.presenter.show(Scene(cue="9Hz"))
    watch.until(lambda: watch.is_open("cue 9Hz"))
    assert (watch.next_frames(5) == GREY).all()
    watch.presenter.show(Scene(cue="9Hz", flicker=True))
    watch.until(lambda: watch.is_open("9Hz"))
    watch.next_frames(30)
    watch.presenter.show(Scene())
    watch.until(lambda: not watch.is_open("cue 9Hz"))

    markers = [marker for marker in watch.markers if marker.text != "cue 9Hz"][-4:]
    assert [m.wire for m in markers] == ["flicker start", "9Hz start", "9Hz stop", "flicker stop"]
    start_s, stop_s, frames = markers[0].lsl_s, markers[-1].lsl_s, watch.frames
    during = (frames.time_s >= start_s) & (frames.time_s < stop_s)
    true = flicker(PARADIGM, frames.time_s[during], start_s)
    assert frames.luminance[during] == pytest.approx(true.luminance, abs=1e-6)
    assert np.median(np.diff(true.time_s)) == pytest.approx(1 / 59.94)


def test_a_hung_app_stops_the_flicker_but_not_the_stream(watch):
    watch.presenter.show(Scene(flicker=True))
    watch.until(lambda: watch.is_open("flicker"))
    wait_for(lambda: not watch.is_open("flicker"), watch.listen)
    count = len(watch.frames)
    wait_for(lambda: len(watch.frames) > count + 5, watch.listen)
    assert (watch.frames.luminance[-5:] == GREY).all()
    watch.until(lambda: HeartbeatLost() in watch.statuses and watch.is_open("flicker"))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not list a process's libraries")
def test_no_window_needs_no_graphics(watch):
    libraries = " ".join(m.path for m in psutil.Process(watch.presenter.pid).memory_maps())
    assert "lsl" in libraries
    assert not any(name in libraries for name in ("libGL", "PySide6", "pandas"))


def test_a_stuck_presenter_holds_nobody_up_and_a_dead_one_is_reported():
    with Presenter(PARADIGM, NO_WINDOW) as presenter:
        presenter.wait_ready()
        process = psutil.Process(presenter.pid)
        process.suspend()
        for count in range(5000):
            presenter.show(Scene(title=str(count)))
        process.kill()
        wait_for(lambda: any(isinstance(status, Failed) for status in presenter.poll()))
        assert not presenter.visible
        assert presenter.poll() == []


def test_a_refusal_reaches_the_parent():
    presenter = Presenter(PARADIGM, PresenterSettings("none", refresh_hz=24))
    with presenter, pytest.raises(UserError, match="cannot show flicker at 13 Hz"):
        presenter.wait_ready()


PARENT = """
import sys
from occipita.app.simulator.amplifier import SimulatedAmplifier
from occipita.paradigm import Paradigm
from occipita.stimulus.presenter import Presenter, PresenterSettings
presenter, simulator = Presenter(Paradigm(), PresenterSettings("none")), SimulatedAmplifier()
presenter.wait_ready(), simulator.wait_ready()
print(presenter.pid, simulator.pid, flush=True)
sys.stdin.read()
"""


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_presenter_and_simulator_end_when_their_parent_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PARENT], **pipes) as parent:
        children = [psutil.Process(int(pid)) for pid in parent.stdout.readline().split()]
        parent.kill()
    assert len(children) == 2
    wait_for(lambda: all(map(has_ended, children)))
