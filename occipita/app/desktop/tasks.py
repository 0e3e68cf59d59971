"""Run slow work off the window's thread."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal

from occipita.system.log import explain
from occipita.system.progress import Progress

log = logging.getLogger(__name__)


class Cancelled(BaseException):
    """Raised inside work that is no longer wanted. No `except Exception` swallows it."""


class BackgroundTask(QObject):
    """One job at a time: a new one cancels the last, whose result is then dropped."""

    progressed = Signal(str, float)
    failed = Signal(str)
    busy_changed = Signal(bool)
    _ended = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._job: threading.Event | None = None  # set to cancel it
        self._ended.connect(self._finish)

    @property
    def busy(self) -> bool:
        """Whether a job has started, and has neither ended nor been cancelled."""
        return self._job is not None

    def start(self, work: Callable[[Progress], Any], then: Callable[[Any], object]) -> None:
        """Call `work` in a thread, and `then`, with its result, back in this one."""
        self.cancel()
        self._job = job = threading.Event()
        self.busy_changed.emit(True)

        def progress(stage: str, done: float) -> None:
            if job.is_set():
                raise Cancelled
            self.progressed.emit(stage, done)

        def run() -> None:
            try:
                result = work(progress)
            except Cancelled:
                return
            except Exception as error:
                log.exception("A task failed")
                sentence = explain(error)
                ending: Callable[[], object] = lambda: self.failed.emit(sentence)  # noqa: E731
            else:
                ending = lambda: then(result)  # noqa: E731
            if not job.is_set():
                self._ended.emit(job, ending)

        threading.Thread(target=run, name="task").start()

    def cancel(self) -> None:
        """Drop the job's result. Its thread ends at its next report of progress."""
        if self._job:
            self._job.set()
            self._job = None
            self.busy_changed.emit(False)

    def _finish(self, job: threading.Event, ending: Callable[[], object]) -> None:
        if job is self._job:
            self._job = None
            self.busy_changed.emit(False)
            ending()
