"""The trainer: the only process of a live session that imports torch.

It starts with the trials, so that torch and the source model are ready when they end.
"""

import logging
import os
from collections import deque
from collections.abc import Sequence
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

from occipita.app.engine.messages import Calibrate, Finished, Notice
from occipita.paradigm import Paradigm
from occipita.system.child import Child
from occipita.system.log import explain, log_file, start_log


class Trainer:
    def __init__(self, request: Calibrate, paradigm: Paradigm) -> None:
        self._child = Child(trainer, request, paradigm)
        self._unread: deque[Notice | Finished | dict[str, float]] = deque()
        self.stages: dict[str, float] = {}

    def train(self, recordings: Sequence[Path]) -> None:
        self._child.send(recordings)

    def poll(self) -> Notice | Finished | None:
        """Update `stages`, and return the trainer's next word if it has one."""
        self._unread += self._child.receive()
        while self._unread:
            message = self._unread.popleft()
            if isinstance(message, Notice | Finished):
                return message
            self.stages = dict.fromkeys(self.stages, 1.0) | message
        if not self._child.alive:
            return Finished("failed", f"Training ended unexpectedly. See {log_file()}.")
        return None

    def close(self) -> None:
        self._child.close(patience_s=0)  # a profile is written whole or not at all


def trainer(pipe: Connection, request: Calibrate, paradigm: Paradigm) -> None:
    """The process's whole life."""
    start_log()
    if hasattr(os, "nice"):
        os.nice(5)  # the flicker comes first
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads would fight the engine
    try:
        pipe.send(_train(pipe, request, paradigm))
    except Exception as error:
        logging.getLogger(__name__).exception("Training failed")
        pipe.send(Finished("failed", explain(error)))


def _train(pipe: Connection, request: Calibrate, paradigm: Paradigm) -> Finished:
    import_module("occipita.calibration.calibrate")  # now, rather than after the last trial
    from occipita.app.profiles import calibrate_files

    def progress(stage: str, done: float) -> None:
        pipe.send({stage: done})

    if request.decoder != "evidence":
        import torch

        from occipita.calibration.network.adapt import open_source

        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # while the trials run
        open_source(request.source, paradigm, request.network, progress)
        torch.set_num_threads(threads)
    assert request.profile
    profile = calibrate_files(
        pipe.recv(),
        paradigm,
        request.profile,
        decoder=request.decoder,
        source=request.source,
        network=request.network,
        refresh_from=request.refresh,
        overwrite=request.overwrite,
        progress=progress,
        note=lambda text: pipe.send(Notice(text, "info")),
    )
    verdict = profile.verdict
    return Finished("done", verdict.summary, request.folder, request.profile, verdict)
