"""The PsychoPy window."""

import gc
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
from pylsl import local_clock
from wakepy import keep

from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.core.frames import GREY
from occipita.paradigm import Paradigm
from occipita.stimulus.monitors import NO_SCREEN, Monitor, choose_monitor, find_monitors
from occipita.stimulus.picture import Picture
from occipita.stimulus.placement import place_window
from occipita.stimulus.scene import Scene
from occipita.stimulus.screen import Key, sleep_until
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.status import Display
from occipita.stimulus.stop_key import POLL_S, StopKey
from occipita.stimulus.timing import FlipClock, measure_refresh
from occipita.stimulus.window_systems.interface import window_system

TITLE = "occipita presenter"
WARM_UP_FLIPS = 20
FEW_FLIPS = 16  # enough to find that there is no vsync
MEASURE_S = 2.0
VISIBILITY_POLL_S = 0.2
SAME_PRESS_S = 1.0  # Escapes closer than this are one press
DELAY_FRAMES = 0.35  # of idling before every other flip, to test for vsync
MEASURING = Scene(squares=False, message="Measuring the screen…")


class PresenterWindow:
    """A `Screen`. It measures its refresh rate as it opens, and raises UserError if unfit."""

    def __init__(self, paradigm: Paradigm, settings: PresenterSettings, pace_hz: float) -> None:
        self.visible = True
        self._settings = settings
        self._keys: deque[Key] = deque()  # also filled by the thread that watches Escape
        self._escaped_s = -np.inf
        self._scene, self._busy = MEASURING, False
        self._hidden = self._minimised = self._covered = False
        self._closing = threading.Event()
        with ExitStack() as stack:
            monitor = choose_monitor(find_monitors(), settings.monitor)
            self._window = stack.enter_context(closing(_open(monitor, settings)))
            self._handle = self._window.winHandle
            self._corner = np.add((monitor.x, monitor.y), _place(monitor, settings)[:2]).tolist()
            self._set_handlers()
            self._system = window_system(self._handle)
            if settings.window == "compact":
                self._set_hidden(True)  # which gives the focus back to the program that had it
                self._set_hidden(False)
            elif settings.window == "full" and sys.platform == "win32":
                self._set_hidden(False)  # which puts it in front, with the focus or without
            self._start(stack, lambda: self._watch_escape(StopKey(paradigm)))
            self._prepare(paradigm)
            self.display = self._measure(pace_hz)
            self._clock = FlipClock(self.display.refresh_hz, self._swap())
            if settings.window == "compact" and sys.platform == "darwin":
                self._handle.on_activate = self._handle.on_mouse_press  # all that one click does
            if not settings.simulated:  # a simulated participant sees through other windows
                stack.enter_context(keep.presenting(on_fail="warn"))
                self._start(stack, self._watch_visibility)
            self._resources = stack.pop_all()

    def next_flip_s(self) -> float:
        """The predicted time of the next refresh, on LSL's clock."""
        return self._clock.next_flip_s(local_clock())

    def draw(self, scene: Scene, luminance: Floats) -> None:
        """Draw into the back buffer, after hiding or showing the window as asked."""
        if scene.squares:
            self._escaped_s = -np.inf
        if scene.hidden != self._hidden:
            self._set_hidden(scene.hidden)
        if not (self._hidden or self._minimised):
            boxes, texts = self._picture.boxes(scene, luminance), self._picture.texts(scene)
            # During flicker a frame rasterises one text, unless it has had a new scene to compose.
            self._busy = scene is not self._scene and not self._busy
            self._scene = scene
            self._canvas.draw(boxes, texts, int(not self._busy) if scene.flickers else np.inf)

    def flip(self, due_s: float) -> tuple[float, int]:
        """Swap the buffers, or sleep if unseen. Returns the time and the frames dropped."""
        on_screen = not (self._hidden or self._minimised)
        self.visible = on_screen and not self._covered
        if on_screen:
            flip_s = self._swap()
        else:
            sleep_until(due_s)
            self._handle.dispatch_events()
            flip_s = local_clock()
        if flip_s < due_s - self._clock.period_s / 2:  # some drivers stop waiting once covered
            sleep_until(due_s)
            flip_s = local_clock()
        return flip_s, self._clock.flipped(flip_s)

    def take_keys(self) -> list[Key]:
        """The keys since the last call. An Escape both sent and polled counts once."""
        keys: list[Key] = []
        while self._keys:
            if (key := self._keys.popleft()) == "escape":
                if local_clock() - self._escaped_s < SAME_PRESS_S:
                    continue
                self._escaped_s = local_clock()
            keys.append(key)
        return keys

    def close(self) -> None:
        """End the polling threads, let the screen sleep again, and close the window."""
        self._resources.close()

    def _swap(self) -> float:
        """PsychoPy's flip reads the keyboard and waits for the refresh, but has its own clock."""
        self._window.flip()
        return local_clock()

    def _set_handlers(self) -> None:
        from pyglet.window import key

        names: dict[int, Key] = {key.ESCAPE: "escape", key.RETURN: "enter", key.NUM_ENTER: "enter"}

        def on_key_press(symbol: int, modifiers: int) -> None:
            if symbol in names:
                self._keys.append(names[symbol])

        def on_mouse_press(*where: object) -> None:
            if self._scene.squares or self._settings.window == "compact":
                self._keys.append("escape")

        self._handle.on_key_press = on_key_press
        self._handle.on_mouse_press = on_mouse_press
        self._handle.on_close = lambda: self._keys.append("escape")
        self._handle.on_hide = lambda: setattr(self, "_minimised", True)
        self._handle.on_show = lambda: setattr(self, "_minimised", False)

    def _prepare(self, paradigm: Paradigm) -> None:
        """Draw everything once unseen, so that fonts and shaders load before any flicker."""
        from occipita.stimulus.canvas import GlCanvas

        width, height = (int(pixels) for pixels in self._window.frameBufferSize)
        self._size = width, height
        self._picture, self._canvas = Picture(paradigm, self._size), GlCanvas(self._size)
        self._still = np.full(len(paradigm.targets), GREY)
        self.draw(Scene(banner="Ready"), self._still)
        self.draw(Scene(title="Ready", message="Ready"), self._still)
        self._window.clearBuffer()

    def _measure(self, pace_hz: float) -> Display:
        gc.disable()
        try:
            warm_s = self._time_flips(np.zeros(WARM_UP_FLIPS))
            period_s = max(0.002, float(np.median(np.diff(warm_s))))
            enough = max(FEW_FLIPS, round(MEASURE_S / period_s))
            for count in (FEW_FLIPS, enough) if self._settings.simulated else (enough,):
                delayed = np.arange(count) % 2 == 1
                flip_s = self._time_flips(DELAY_FRAMES * period_s * delayed)
                display = measure_refresh(flip_s, delayed, self._size)
            return display
        except UserError:
            if not self._settings.simulated:
                raise
            return Display(pace_hz, self_paced=True, size=self._size)
        finally:
            gc.enable()

    def _time_flips(self, delays_s: Floats) -> Floats:
        flips_s = []
        for delay_s in delays_s:
            time.sleep(delay_s)
            self.draw(MEASURING, self._still)
            flips_s.append(self._swap())
        return np.array(flips_s)

    def _set_hidden(self, hidden: bool) -> None:
        if hidden:
            self._system.hide()
        else:
            self._system.show(on_top=self._settings.window == "compact")
            if sys.platform == "linux" and self._settings.window != "full":
                self._handle.set_location(*self._corner)  # a window manager places it afresh
        self._hidden, self._minimised = hidden, False

    def _start(self, stack: ExitStack, watch: Callable[[], None]) -> None:
        """Run `watch` in a thread, until the window closes."""
        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(self._closing.set)

    def _watch_escape(self, stop_key: StopKey) -> None:
        system = window_system(self._handle)
        while not self._closing.wait(POLL_S):
            if stop_key.pressed(system.escape_is_down(), local_clock()) and not self._hidden:
                self._keys.append("escape")

    def _watch_visibility(self) -> None:
        """Poll for a cover in a thread, since a frame must not wait for the window system."""
        system = window_system(self._handle)
        squares = self._picture.squares / np.tile(self._size, 2)
        while not self._closing.wait(VISIBILITY_POLL_S):
            self._covered = not system.can_be_seen(squares)


def _place(monitor: Monitor, settings: PresenterSettings) -> tuple[int, int, int, int]:
    return place_window(settings.window, (monitor.width, monitor.height), settings.size)


def _open(monitor: Monitor, settings: PresenterSettings) -> Any:
    full = settings.window == "full"
    *corner, width, height = _place(monitor, settings)
    try:
        from psychopy import logging

        logging.console.setLevel(logging.CRITICAL)
        from psychopy.visual import Window

        return Window(
            size=(width, height),
            pos=None if full else corner,
            screen=monitor.number - 1,
            fullscr=full,
            allowGUI=settings.window == "windowed",
            title=TITLE,
            color="black",
            units="pix",
            checkTiming=False,  # its estimate can be None, and then it assumes 60 Hz
            autoLog=False,
        )
    except Exception as error:  # pyglet's, OpenGL's, or a missing system library's
        raise UserError(NO_SCREEN.format(cause=error)) from error
