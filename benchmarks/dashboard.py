"""The app's first window, and the frames a second that Control draws while decoding.

The presenter has no window, since a virtual screen's software drawing would take a whole core.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QEvent, QEventLoop, QObject, QTimer

from benchmarks.harness import PERSON, Figure, default_profile, scratch
from occipita.app.desktop.main import follow, open_window
from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import Live, Settings, Simulated
from occipita.paradigm import load_paradigm

SECONDS = 10
STARTS = 5

# `occipita` itself, ended at its window's first painting.
FIRST_WINDOW = """
import os
from occipita.app.cli.main import main
from occipita.app.desktop.widgets.preview import Preview
Preview.draw = lambda *_: os._exit(0)
main()
"""


class Paintings(QObject):
    count = 0

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self.count += event.type() == QEvent.Type.Paint
        return False


def first_window_s() -> float:
    started_s = time.perf_counter()
    subprocess.run([sys.executable, "-c", FIRST_WINDOW], check=True, timeout=60)
    return time.perf_counter() - started_s


def spin(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def spin_until(condition: Callable[[], object]) -> None:
    for _ in range(600):
        if condition():
            return
        spin(0.1)
    raise TimeoutError("The dashboard did not get there in a minute.")


def run() -> Iterator[Figure]:
    starts_s = [first_window_s() for _ in range(STARTS)]
    yield Figure("The app's first window", statistics.median(starts_s), "s", at_most=2)

    request = Live(Path(tempfile.mkdtemp(dir=scratch(""))), default_profile())
    accepted = frozenset({"profile"})
    with Engine(Settings(load_paradigm(), Simulated(PERSON), True, accepted=accepted)) as engine:
        window = open_window()
        follow(window, engine, [request])
        spin_until(lambda: window.state.snapshot.decoding)
        spin(window.control.traces.span_s)  # so that the traces are at their full length
        paintings = Paintings()
        window.control.traces.viewport().installEventFilter(paintings)
        started_s, cpu_s = time.perf_counter(), time.thread_time()
        spin(SECONDS)
        count, cpu_s = paintings.count, time.thread_time() - cpu_s
        fps = count / (time.perf_counter() - started_s)
        window.leave()
        spin_until(lambda: not window.isVisible())
    yield Figure("The dashboard's frames a second", fps, "fps", at_least=30)
    yield Figure("The dashboard's work for a frame, mean", 1000 * cpu_s / count, "ms")
