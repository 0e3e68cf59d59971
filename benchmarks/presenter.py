"""The presenter's own work for a frame of flicker with feedback, in a real window.

Timed: reading the scene from the pipe, the guard, the luminances, composing and submitting the
picture, and publishing the frame. Not timed: the wait in PsychoPy's flip, where the graphics card
(or, under Xvfb, a software renderer) fills the pixels.
"""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from pylsl import local_clock

from benchmarks.harness import DEFAULT, LARGE, Figure, percentile_ms
from occipita.paradigm import Paradigm
from occipita.stimulus.guard import Guard, SceneRequest
from occipita.stimulus.loop import FrameLoop
from occipita.stimulus.scene import Scene
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.streams import StimulusOutlets, open_reader
from occipita.stimulus.window import PresenterWindow
from occipita.system.child import receive_from_parent

REFRESH_HZ = 165
SECONDS = 12
FEEDBACK_HZ = 25
SETTINGS = PresenterSettings("windowed", size=(960, 540), simulated=True)


class TimedWindow(PresenterWindow):
    flipping_s = 0.0

    def flip(self, due_s: float) -> tuple[float, int]:
        started_s = time.perf_counter()
        flipped = super().flip(due_s)
        self.flipping_s = time.perf_counter() - started_s
        return flipped


def scene_at(paradigm: Paradigm, time_s: float, rng: np.random.Generator) -> Scene:
    """New evidence in every scene, a choice every two seconds, and then a new page of captions."""
    page, labels = int(time_s // 2), paradigm.labels
    return Scene(
        flicker=True,
        evidence=tuple(rng.uniform(0, 1, len(labels)).tolist()),
        chosen=labels[page % len(labels)] if time_s % 2 < 0.6 else None,
        captions={label: f"Phrase {page}.{n}" for n, label in enumerate(labels[:6])},
        title="Look at a square",
        message=f"{SECONDS - int(time_s)} s left",
        done=time_s / SECONDS,
    )


def frame_work_s(paradigm: Paradigm) -> list[float]:
    rng, guard, work_s = np.random.default_rng(0), Guard(accepted=True), []
    engine, presenter = multiprocessing.Pipe()
    outlets = StimulusOutlets(paradigm, REFRESH_HZ, f"benchmark-{len(paradigm.targets)}")
    reader = open_reader(f"benchmark-{len(paradigm.targets)}", 10)
    with closing(TimedWindow(paradigm, SETTINGS, REFRESH_HZ)) as window, closing(reader):
        loop = FrameLoop(paradigm, window, guard, outlets)
        for frame in range(SECONDS * REFRESH_HZ):
            if frame * FEEDBACK_HZ % REFRESH_HZ < FEEDBACK_HZ:
                engine.send(SceneRequest(scene_at(paradigm, frame / REFRESH_HZ, rng), 1, 0))
            started_s = time.perf_counter()
            for order in receive_from_parent(presenter):
                guard.receive(order, local_clock())
            loop.step()
            work_s.append(time.perf_counter() - started_s - window.flipping_s)
            reader.pull()
    return work_s


def run() -> Iterator[Figure]:
    for paradigm, target_ms in ((DEFAULT.paradigm, 1.5), (LARGE.paradigm, None)):
        work_s = frame_work_s(paradigm)
        name = f"Presenter's work for a frame, {len(paradigm.targets)} targets"
        yield Figure(f"{name}, median", percentile_ms(work_s, 50), "ms")
        yield Figure(f"{name}, p99", percentile_ms(work_s, 99), "ms", at_most=target_ms)
