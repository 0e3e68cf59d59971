"""The app's entry points. Each `run_` function returns when its window has closed."""

import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from occipita.app.desktop.window import MainWindow
from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import Calibrate, Closed, EngineEvent, Finished, Live
from occipita.system.log import explain, start_log

if TYPE_CHECKING:
    from occipita.app.replay import Replay

log = logging.getLogger(__name__)

# Slow to import, and first needed on the window's thread.
PRELOADED_MODULES = (
    "scipy.signal",
    "occipita.acquisition.quality",
    "occipita.acquisition.files.read",
)


def run_app() -> None:
    """Open the app at Connect, with no engine yet."""
    _run(open_window())


def run_review(replay: Replay) -> None:
    """Open the app at Review, playing a recording that is already decoded."""
    window = open_window("Review")
    window.review.open_file(replay.path, replay)
    _run(window)


def run_dashboard(
    engine: Engine,
    requests: Sequence[Calibrate | Live],
    on_event: Callable[[EngineEvent], object] | None = None,
) -> None:
    """Show the command line's engine as it runs each request. Stops if one is not completed."""
    window = open_window("Check")
    follow(window, engine, requests, on_event)
    _run(window)


def open_window(title: str = "Connect") -> MainWindow:
    """Show a main window at the page `title`, creating the QApplication if there is none."""
    start_log()
    if QApplication.instance() is None:
        QApplication(["Occipita"])
    window = MainWindow()
    window.go(title)
    window.show()
    QTimer.singleShot(
        50, threading.Thread(target=lambda: [*map(import_module, PRELOADED_MODULES)]).start
    )
    return window


def follow(
    window: MainWindow,
    engine: Engine,
    requests: Sequence[Calibrate | Live],
    on_event: Callable[[EngineEvent], object] | None = None,
) -> None:
    """Send the requests to `engine` one at a time, and close the window after the last."""
    state, waiting = window.state, list(requests)

    def go_on() -> None:
        if waiting and state.engine and not window.leaving:
            state.send(waiting.pop(0))
        else:
            window.leave()

    def reported(event: EngineEvent) -> None:
        if on_event:
            on_event(event)
        if isinstance(event, Finished | Closed):
            if not (isinstance(event, Finished) and event.outcome == "done"):
                waiting.clear()
            QTimer.singleShot(0, window, go_on)

    window.connect_page.setEnabled(False)
    state.reported.connect(reported)
    state.watch(engine)
    go_on()


@contextmanager
def showing_errors(window: MainWindow) -> Iterator[None]:
    """Show any exception raised in a Qt slot as a sentence in the banner, and log it."""

    def report(kind: type[BaseException], error: BaseException, trace: object) -> None:
        if (sentence := explain(error)) not in window.banner.text:
            log.error("The app met an error", exc_info=error)
            window.banner.fail(sentence)

    hook, sys.excepthook = sys.excepthook, report
    try:
        yield
    finally:
        sys.excepthook = hook


def _run(window: MainWindow) -> None:
    # Python handles Ctrl-C only while Python code runs. The Check page's timer ensures that.
    handler = signal.signal(signal.SIGINT, lambda *_: window.leave())
    with showing_errors(window):
        QApplication.exec()
    signal.signal(signal.SIGINT, handler)
