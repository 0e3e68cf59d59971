"""The trainer: the only process of a live session that imports torch.

It starts with the trials, so that torch and the source model are ready when they end.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

from threadpoolctl import threadpool_limits

from occipita.app.engine.messages import Calibrate, Finished, Notice
from occipita.app.log import explain, log_file, start_log
from occipita.paradigm import Paradigm


class Trainer:
    def __init__(self, request: Calibrate, paradigm: Paradigm) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_run, args=(far_end, request, paradigm), name="trainer"
        )
        self._process.start()
        far_end.close()
        self.stages: dict[str, float] = {}

    def train(self, recordings: Sequence[Path]) -> None:
        try:
            self._pipe.send(recordings)
        except OSError:
            logging.getLogger(__name__).exception("The trainer has gone")  # `poll` reports it

    def poll(self) -> Notice | Finished | None:
        """Update `stages`, and return the trainer's next word if it has one."""
        try:
            while self._pipe.poll():
                message = self._pipe.recv()
                if isinstance(message, Notice | Finished):
                    return message
                self.stages = dict.fromkeys(self.stages, 1.0) | message
        except (EOFError, OSError):
            return Finished("failed", f"Training ended unexpectedly. See {log_file()}.")
        return None

    def close(self) -> None:
        self._process.kill()  # a profile is written whole or not at all
        self._process.join()
        self._pipe.close()


def _run(pipe: Connection, request: Calibrate, paradigm: Paradigm) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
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

        from occipita.calibration.adapt import open_source

        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # while the trials run
        open_source(request.source, paradigm, request.network, progress)
        torch.set_num_threads(threads)
    threadpool_limits(1, "blas")  # its matrices are small, and its threads spin too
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


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
