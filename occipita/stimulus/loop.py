"""The presenter's process, which shows frames until its parent ends."""

import gc
import time
from contextlib import closing
from multiprocessing.connection import Connection

import numpy as np
from pylsl import local_clock

from occipita.core.errors import UserError
from occipita.paradigm import Paradigm
from occipita.stimulus.guard import Guard
from occipita.stimulus.scene import luminance_of
from occipita.stimulus.screen import NoWindow, Screen, ScreenPreview
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.status import Dropped, Failed, Ready, Status, Visibility
from occipita.stimulus.streams import StimulusOutlets, spans_of
from occipita.stimulus.timing import require_showable, self_paced_hz
from occipita.system.child import receive_from_parent

CONSUMER_WAIT_S = 3.0  # for a simulated participant to connect, or it would miss the first cue
LINGER_S = 0.1  # for the last markers to leave, since closing an outlet discards its queue


class FrameLoop:
    """Draws what the guard allows, and publishes what was drawn."""

    def __init__(
        self, paradigm: Paradigm, screen: Screen, guard: Guard, outlets: StimulusOutlets
    ) -> None:
        self._paradigm, self._screen, self._guard, self._outlets = paradigm, screen, guard, outlets
        self._unknown = np.full(len(paradigm.targets), np.nan)
        self._flickering = False
        self._onset_s = 0.0
        self._visible = True

    def step(self) -> list[Status]:
        """Show and publish one frame, and return the statuses for the parent."""
        screen, guard = self._screen, self._guard
        for key in screen.take_keys():
            if key == "escape":
                guard.press_escape()
            else:
                guard.press_enter()
        scene = guard.scene(local_clock())
        if self._flickering and not scene.flickers:
            gc.enable()
        due_s = screen.next_flip_s()
        if scene.flickers and not self._flickering:
            gc.disable()
            self._onset_s = due_s
        luminance = luminance_of(scene, self._paradigm, due_s, self._onset_s)
        screen.draw(scene, luminance)
        flip_s, dropped = screen.flip(due_s)

        statuses, visible = guard.take_statuses(), screen.visible
        if visible:
            self._outlets.push(flip_s, luminance, spans_of(scene))
        else:
            self._outlets.push(flip_s, self._unknown, ())
        if visible != self._visible:
            statuses.append(Visibility(visible))
        elif dropped and visible and self._flickering and scene.flickers:
            statuses.append(Dropped(flip_s, dropped))
        self._visible, self._flickering = visible, scene.flickers
        return statuses

    def finish(self) -> None:
        """Close the spans that are open."""
        self._outlets.push(local_clock(), self._unknown, ())


def open_screen(paradigm: Paradigm, settings: PresenterSettings) -> Screen:
    """The screen that the settings ask for: none, a window, or a preview without vsync."""
    pace_hz = settings.refresh_hz or self_paced_hz(paradigm)
    if settings.window == "none":
        return NoWindow(pace_hz)
    from occipita.stimulus.window import PresenterWindow

    window = PresenterWindow(paradigm, settings, pace_hz)
    return ScreenPreview(window) if window.display.self_paced else window


def present(
    connection: Connection, paradigm: Paradigm, settings: PresenterSettings, source_id: str
) -> None:
    """The process's entry point: open the screen, then show frames and report to the parent."""
    loop = None
    try:
        with closing(open_screen(paradigm, settings)) as screen:
            require_showable(paradigm, screen.display.refresh_hz)
            guard = Guard(settings.window == "none", has_keyboard=settings.window != "compact")
            outlets = StimulusOutlets(paradigm, screen.display.refresh_hz, source_id)
            loop = FrameLoop(paradigm, screen, guard, outlets)
            gc.freeze()  # so that a collection between flickers need not walk through PsychoPy
            ready_s: float | None = local_clock() + CONSUMER_WAIT_S * settings.simulated
            while True:
                if ready_s is not None and (outlets.watched or local_clock() >= ready_s):
                    connection.send(Ready(screen.display))
                    ready_s = None
                for request in receive_from_parent(connection):
                    guard.receive(request, local_clock())
                for status in loop.step():
                    connection.send(status)
    except UserError as error:
        connection.send(Failed(str(error)))
    finally:
        if loop is not None:
            loop.finish()
            time.sleep(LINGER_S)
