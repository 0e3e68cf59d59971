import gc

import numpy as np
import pytest

from occipita.core.errors import UserError
from occipita.core.frames import GREY
from occipita.paradigm import Paradigm, Target, flicker
from occipita.stimulus.guard import Guard, SceneRequest
from occipita.stimulus.loop import FrameLoop
from occipita.stimulus.scene import Scene
from occipita.stimulus.screen import ScreenPreview
from occipita.stimulus.status import Display, Dropped, Visibility
from occipita.stimulus.timing import FlipClock, measure_refresh, require_showable, self_paced_hz

RATES_HZ = [59.94, 60, 120, 144, 165, 240]
DELAYED = np.arange(120) % 2 == 1
PARADIGM = Paradigm()


def stamps(refresh_hz, seed, drops):
    """Two seconds of flips on the refresh, stamped a little late, and now and then much later."""
    rng, count = np.random.default_rng(seed), round(2 * refresh_hz)
    frame = np.cumsum(1 + np.isin(np.arange(count), drops))
    late_s = rng.exponential(0.0001, count) + (rng.random(count) < 0.04) * 0.4 / refresh_hz
    return 5000 + frame / refresh_hz + late_s


@pytest.mark.parametrize("refresh_hz", RATES_HZ)
def test_the_refresh_rate_is_measured_and_never_rounded(refresh_hz):
    for seed in range(20):
        flip_s = stamps(refresh_hz, seed, drops=[17, 60, 61])
        display = measure_refresh(flip_s, np.arange(len(flip_s)) % 2 == 1)
        assert display.refresh_hz == pytest.approx(refresh_hz, rel=2e-4)
        assert display.dropped_share == pytest.approx(3 / (len(flip_s) + 2))


@pytest.mark.parametrize(
    "interval_s",
    [
        (1 + 0.35 * DELAYED) / 120,  # steady drawing that happens to take a likely time
        np.random.default_rng(0).uniform(0.002, 0.02, 120),
        np.zeros(120),
    ],
)
def test_a_screen_without_vsync_is_refused(interval_s):
    with pytest.raises(UserError, match=r"no vsync.*graphics driver"):
        measure_refresh(np.cumsum(interval_s), DELAYED)


@pytest.mark.parametrize("refresh_hz", [1, 30, 2000])
def test_an_absurd_rate_is_refused(refresh_hz):
    with pytest.raises(UserError, match="display settings"):
        measure_refresh(np.arange(120) / refresh_hz, DELAYED)


@pytest.mark.parametrize(("hz", "refresh_hz"), [(30, 60.001), (29.9, 59.94), (35, 60)])
def test_a_frequency_that_the_screen_cannot_show_is_refused(hz, refresh_hz):
    paradigm = Paradigm(targets=(Target(label="a", hz=8), Target(label="b", hz=hz)))
    with pytest.raises(UserError, match="no target above 28 Hz"):
        require_showable(paradigm, refresh_hz)
    require_showable(paradigm, self_paced_hz(paradigm))


class Monitor:
    """A screen with vsync on a clock of its own, and the outlets that hear of its frames."""

    def __init__(self, refresh_hz, misses=(), measured_hz=None):
        self.visible, self.refresh_hz, self.misses = True, refresh_hz, misses
        self.clock = FlipClock(measured_hz or refresh_hz, 0.0)
        self.rng = np.random.default_rng(1)
        self.refresh, self.now_s = 0, 0.0
        self.true_s, self.luminance, self.spans, self.collecting = [], [], [], []

    def next_flip_s(self):
        return self.clock.next_flip_s(self.now_s)

    def draw(self, scene, luminance):
        self.collecting.append(gc.isenabled())

    def flip(self, due_s):
        self.refresh += 3 if len(self.true_s) in self.misses else 1
        self.true_s.append(self.refresh / self.refresh_hz)
        self.now_s = self.true_s[-1] + self.rng.exponential(0.0001)
        return self.now_s, self.clock.flipped(self.now_s)

    def take_keys(self):
        return []

    def push(self, flip_s, luminance, spans):
        self.luminance.append(luminance)
        self.spans.append(spans)


@pytest.fixture
def play():
    def play(monitor, scenes, outlets=None):
        guard, news = Guard(accepted=True), []
        loop = FrameLoop(PARADIGM, monitor, guard, outlets or monitor)
        for scene in scenes:
            guard.receive(SceneRequest(scene, 1, 0), np.inf)
            news += loop.step()
        return news

    yield play
    gc.enable()


@pytest.mark.parametrize("refresh_hz", RATES_HZ)
def test_dropped_frames_and_feedback_leave_the_phase_true(play, refresh_hz):
    misses = [100, 101, 1500]
    monitor = Monitor(refresh_hz, misses, measured_hz=refresh_hz * 1.0003)
    scenes = [Scene(flicker=True, evidence=(n / 2000,) * 6, title=str(n)) for n in range(2000)]
    news = play(monitor, scenes)
    true = flicker(PARADIGM, np.array(monitor.true_s), monitor.true_s[0]).luminance
    wrong = np.abs(monitor.luminance - true).max(axis=1) > 0.015
    assert np.flatnonzero(wrong).tolist() == misses
    assert [status.frames for status in news if isinstance(status, Dropped)] == [2, 2, 2]


def test_a_slow_window_without_vsync_skips_frames_but_the_streams_do_not(play, monkeypatch):
    window, outlets = Monitor(25), Monitor(60)
    window.display = Display(60, self_paced=True)

    def sleep_until(time_s):
        window.now_s = max(window.now_s, time_s)

    def slow_flip(due_s):
        window.now_s += 0.04
        return window.now_s, 0

    window.flip = slow_flip
    monkeypatch.setattr("occipita.stimulus.screen.local_clock", lambda: window.now_s)
    monkeypatch.setattr("occipita.stimulus.screen.sleep_until", sleep_until)
    assert play(ScreenPreview(window), [Scene(flicker=True)] * 121 + [Scene()], outlets) == []
    true = flicker(PARADIGM, np.arange(121) / 60, 0).luminance
    assert outlets.luminance[:121] == pytest.approx(true)
    assert 20 < len(window.collecting) < 30
    assert window.collecting[-1], "the frame that ends the flicker is never skipped"


def test_a_late_time_stamp_is_not_a_dropped_frame():
    clock = FlipClock(100, 0.0)
    assert [clock.flipped(s) for s in (0.01, 0.026, 0.0301, 0.04)] == [0, 0, 0, 0]
    assert clock.next_flip_s(0.041) == pytest.approx(0.05, abs=0.0003)


def test_garbage_is_collected_only_between_flickers(play):
    monitor = Monitor(60)
    play(monitor, [Scene(), Scene(flicker=True), Scene(flicker=True), Scene()])
    assert monitor.collecting == [True, False, False, True]


def test_a_pause_stills_every_square_but_one(play):
    monitor = Monitor(60)
    play(monitor, [Scene(flicker=True, only=("13Hz",))] * 60)
    luminance = np.array(monitor.luminance)
    assert (luminance[:, :5] == GREY).all()
    assert np.ptp(luminance[:, 5]) > 0.95


def test_frames_that_nobody_saw_are_unknown_and_are_no_trial(play):
    monitor = Monitor(60, misses=[1])
    monitor.visible = False
    assert play(monitor, [Scene(flicker=True, cue="8Hz")] * 3) == [Visibility(False)]
    assert np.isnan(monitor.luminance).all()
    assert monitor.spans == [(), (), ()]
