"""The real PsychoPy window under Xvfb, seen and touched from outside."""

import shutil
import subprocess
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from occipita.core.frames import GREY
from occipita.paradigm import Paradigm, Target, flicker
from occipita.stimulus.display_check import check_display, list_monitors
from occipita.stimulus.monitors import Monitor
from occipita.stimulus.picture import Picture
from occipita.stimulus.placement import place_window
from occipita.stimulus.scene import Scene
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.status import Accepted, Escaped
from occipita.stimulus.window_systems.x11 import X11
from tests.isolation import virtual_screen
from tests.stimulus.watching import VSYNC_HZ, present_with_vsync, wait_for, watching

X = pytest.importorskip("Xlib.X", reason="these tests need an X server")

PARADIGM = Paradigm(
    targets=tuple(Target(label=f"t{n}", hz=8 + n, phase_deg=70 * n) for n in range(6))
)
SIZE = (480, 270)
SMALL = PresenterSettings("windowed", size=SIZE, simulated=True)
FLICKER = Scene(flicker=True, evidence=(0.9, 0, 0.2, 0, 0, 0), cue="t1", title="Go")


class Desktop:
    """An X client of the test's own."""

    def __init__(self, name):
        from Xlib.display import Display

        self.x = Display(name)
        self.root = self.x.screen().root

    def presenter(self):
        windows = [self.root]
        for window in windows:
            if window.get_wm_name() == "occipita presenter":
                return window
            windows += window.query_tree().children

    def open(self, x, y, width, height):
        window = self.root.create_window(x, y, width, height, 0, X.CopyFromParent)
        window.map()
        self.x.sync()
        return window

    def pixels(self):
        """Red, from 0 to 255."""
        image = self.presenter().get_image(0, 0, *SIZE, X.ZPixmap, 0xFFFFFFFF)
        return np.frombuffer(image.data, np.uint8).reshape(*SIZE[::-1], 4)[..., 2].astype(int)

    def press(self, name):
        from Xlib import XK

        self.presenter().set_input_focus(X.RevertToParent, X.CurrentTime)
        code = self.x.keysym_to_keycode(XK.string_to_keysym(name))
        self.send((X.KeyPress, code), (X.KeyRelease, code))

    def click(self):
        self.presenter().warp_pointer(10, 100)
        self.send((X.ButtonPress, 1), (X.ButtonRelease, 1))

    def send(self, *events):
        for event in events:
            self.x.xtest_fake_input(*event)
        self.x.sync()


@contextmanager
def on(display):
    with pytest.MonkeyPatch.context() as patch, closing((desktop := Desktop(display)).x):
        patch.setenv("DISPLAY", display)
        patch.delenv("XDG_SESSION_TYPE", raising=False)  # which would bring in the real lock screen
        yield desktop


@pytest.fixture(scope="module")
def desktop(display):
    with on(display) as desktop:
        yield desktop


def squares(pixels):
    left, top = Picture(PARADIGM, SIZE).squares[:, :2].astype(int).T
    return pixels[top + 4, left + 4]


@pytest.fixture(scope="class")
def watch(desktop):
    with watching(PARADIGM, SMALL) as watch:
        yield watch


class TestOneWindow:
    def flicker(self, watch):
        watch.presenter.allow_flicker()
        watch.presenter.show(FLICKER)
        watch.until(lambda: watch.is_open("flicker"))

    def test_nothing_flickers_until_enter_accepts_the_warning(self, desktop, watch):
        watch.presenter.show(FLICKER)
        assert (watch.next_frames(20) == GREY).all()
        watch.until(lambda: 0.01 < (desktop.pixels() > 0).mean() < 0.2)  # the warning's words
        assert not watch.markers
        desktop.press("Return")
        watch.until(lambda: Accepted() in watch.statuses and watch.is_open("flicker"))

    def test_each_squares_pixels_follow_its_waveform(self, desktop, watch):
        self.flicker(watch)
        seen = set()
        watch.until(lambda: seen.add(tuple(squares(desktop.pixels()))) or len(seen) >= 25)
        watch.next_frames(2)
        seen = np.array([levels for levels in seen if any(levels)])  # not a heartbeat missed
        assert (np.abs(seen[:, 6] - 255 * GREY ** (1 / 2.2)) <= 1).all()
        # Whole frequencies repeat every second: all six must fit one and the same moment in it.
        waveforms = flicker(PARADIGM, np.arange(60) / 60, 0).luminance
        for luminance in (waveforms, watch.frames.luminance):
            error = np.abs(seen[:, None, :6] - 255 * luminance ** (1 / 2.2)).max(axis=2)
            assert np.nanmin(error, axis=1).max() <= 1

    def test_a_caption_changes_while_it_flickers(self, desktop, watch):
        self.flicker(watch)
        left, _, _, bottom = Picture(PARADIGM, SIZE).squares[0].astype(int)
        beside = np.s_[bottom + 12 : bottom + 26, left - 30 : left]
        assert not desktop.pixels()[beside].any()
        watch.presenter.show(Scene(flicker=True, captions={"t0": "Пожалуйста, воды"}))
        watch.until(lambda: desktop.pixels()[beside].any())

    def test_escape_stops_the_flicker_until_it_is_allowed_again(self, desktop, watch):
        self.flicker(watch)
        desktop.press("Escape")
        watch.until(lambda: Escaped() in watch.statuses and not watch.is_open("flicker"))
        assert (watch.next_frames(20)[1:] == GREY).all()
        assert not squares(desktop.pixels())[:6].any()
        assert not watch.presenter.may_flicker
        self.flicker(watch)

    def test_a_silent_app_blanks_the_screen(self, desktop, watch):
        self.flicker(watch)
        wait_for(lambda: not watch.is_open("flicker"), watch.listen)
        assert not squares(desktop.pixels())[:6].any()

    def test_it_hides_to_hand_the_screen_back(self, desktop, watch):
        watch.presenter.show(Scene(hidden=True))
        watch.until(lambda: not watch.presenter.visible)
        assert desktop.presenter().get_attributes().map_state == X.IsUnmapped
        assert np.isnan(watch.next_frames(10)[-1]).all()
        self.flicker(watch)
        assert desktop.presenter().get_attributes().map_state == X.IsViewable

    def test_a_minimised_window_shows_unknown_frames(self, desktop, watch):
        self.flicker(watch)
        desktop.presenter().unmap()
        desktop.x.sync()
        watch.until(lambda: not watch.presenter.visible and not watch.is_open("flicker"))
        assert np.isnan(watch.next_frames(10)[-1]).all()
        desktop.presenter().map()
        desktop.x.sync()
        watch.until(lambda: watch.presenter.visible and watch.is_open("flicker"))


def test_with_vsync_it_takes_the_screens_rate_and_notices_a_cover(desktop, monkeypatch):
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS", "1")
    monkeypatch.setattr("occipita.stimulus.presenter.present", present_with_vsync)
    with watching(PARADIGM, PresenterSettings("windowed", size=SIZE)) as watch:
        assert watch.presenter.display.refresh_hz == pytest.approx(VSYNC_HZ)
        assert not watch.presenter.display.self_paced
        corner = desktop.open(0, 0, 800, 450)
        watch.presenter.allow_flicker()
        watch.presenter.show(FLICKER)
        watch.until(lambda: watch.is_open("flicker"))
        assert np.isfinite(watch.next_frames(30)).all()
        at, (left, top) = desktop.presenter().get_geometry(), Picture(PARADIGM, SIZE).squares[1, :2]
        between = desktop.open(at.x, at.y, SIZE[0], 10)  # over no square
        assert np.isfinite(watch.next_frames(30)).all()
        part = desktop.open(at.x + int(left) + 5, at.y + int(top) + 5, 8, 8)
        watch.until(lambda: not watch.presenter.visible)
        for cover in (between, part):
            cover.destroy()
        desktop.x.sync()
        watch.until(lambda: watch.presenter.visible)
        for x, visible in ((1700, False), (at.x, True)):  # half off the screen, and back
            desktop.presenter().configure(x=x)
            desktop.x.sync()
            watch.until(lambda visible=visible: watch.presenter.visible == visible)
        lock = desktop.open(0, 0, 1920, 1080)
        watch.until(lambda: not watch.presenter.visible and not watch.is_open("flicker"))
        assert np.isnan(watch.next_frames(10)[-1]).all()
        lock.destroy()
        corner.destroy()
        desktop.x.sync()
        watch.until(lambda: watch.presenter.visible and watch.is_open("flicker"))


def test_a_real_session_is_refused_without_vsync(desktop):
    check = check_display(PARADIGM, SMALL)
    assert check.display is None
    assert "vertical sync" in check.problem


def test_a_missing_monitor_is_not_swapped_for_another(desktop):
    assert list_monitors() == [Monitor(1, 1920, 1080)]
    problem = check_display(PARADIGM, PresenterSettings(monitor=2)).problem
    assert problem == "There is no monitor 2. Plug it in, or choose from: 1 (1920×1080)."


def test_no_screen_is_a_message(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    assert "there is no screen" in check_display(PARADIGM, SMALL).problem


@pytest.fixture
def managed(display):
    """A screen with a window manager, and an editor that has the focus."""
    if not shutil.which("openbox"):
        pytest.skip("the window manager openbox is not installed")
    with virtual_screen() as name, on(name) as desktop:
        manager = subprocess.Popen(["openbox", "--sm-disable"], stderr=subprocess.DEVNULL)
        try:
            clients = desktop.x.intern_atom("_NET_CLIENT_LIST")
            wait_for(lambda: desktop.root.get_full_property(clients, X.AnyPropertyType))
            editor = desktop.open(0, 0, 1900, 1040)
            wait_for(lambda: desktop.x.get_input_focus().focus == editor, editor.map)
            yield desktop, editor
        finally:
            manager.terminate()
            manager.wait()


def test_the_compact_window_stays_on_top_and_takes_no_focus(managed):
    desktop, editor = managed
    with watching(PARADIGM, PresenterSettings("compact", size=SIZE, simulated=True)) as watch:
        watch.presenter.allow_flicker()
        watch.presenter.show(FLICKER)
        watch.until(lambda: watch.is_open("flicker"))
        watch.until(lambda: desktop.x.get_input_focus().focus == editor)
        at = desktop.root.translate_coords(desktop.presenter(), 0, 0)
        assert (at.x, at.y) == pytest.approx(place_window("compact", (1920, 1080), SIZE)[:2], abs=4)
        editor.raise_window()
        desktop.x.sync()
        watch.next_frames(15)
        window = SimpleNamespace(_window=desktop.presenter().id, width=480, height=270)
        assert X11(window).can_be_seen(np.array([[0.1, 0.1, 0.9, 0.9]]))
        desktop.click()
        watch.until(lambda: Escaped() in watch.statuses)
        assert desktop.x.get_input_focus().focus == editor

        watch.until(lambda: not watch.is_open("flicker"))
        watch.presenter.allow_flicker()
        watch.until(lambda: watch.is_open("flicker"))
        escape = desktop.x.keysym_to_keycode(0xFF1B)
        desktop.send((X.KeyPress, escape))  # which goes to the editor
        watch.until(lambda: watch.statuses.count(Escaped()) == 2 and not watch.is_open("flicker"))
        desktop.send((X.KeyRelease, escape))


def test_the_full_screen_is_handed_over_and_taken_back(managed):
    desktop, editor = managed
    with watching(PARADIGM, PresenterSettings("full", simulated=True)) as watch:
        window, atom = desktop.presenter(), desktop.x.intern_atom

        def is_full():
            states = window.get_full_property(atom("_NET_WM_STATE"), X.AnyPropertyType)
            return states and atom("_NET_WM_STATE_FULLSCREEN") in states.value

        for _ in range(2):
            watch.presenter.show(Scene())
            watch.until(lambda: is_full() and desktop.x.get_input_focus().focus == window)
            watch.presenter.show(Scene(hidden=True))
            watch.until(lambda: desktop.x.get_input_focus().focus == editor)
