"""Run a calibration: check the request, record the trials, and train in a child process."""

import logging
import os
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

from occipita.app.engine.connect import EngineContext
from occipita.app.engine.display import StimulusDisplay, as_shown
from occipita.app.engine.inputs import LiveInputs
from occipita.app.engine.messages import Calibrate, Finished, Notice
from occipita.app.engine.trial_loop import record_trials
from occipita.app.engine.ui import Stopped
from occipita.app.profiles import calibrate_files, check_new_profile, open_for_refresh
from occipita.app.trial_folder import check_apart, check_same_setup, plan_trials, recordings_in
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm, check_usable
from occipita.system.child import Child
from occipita.system.log import explain, log_file, start_log


def run_calibration(context: EngineContext, request: Calibrate) -> Finished:
    """Record the trials that the folder still lacks, then train and save the profile."""
    paradigm, folder = as_shown(context, context.paradigm), request.folder
    check_apart(folder, request.profile)
    if request.profile:
        check_new_profile(request.profile, request.overwrite)
    if request.refresh:
        open_for_refresh(request.refresh, paradigm)  # to refuse now, rather than after the trials
    else:
        check_usable(paradigm)
    check_same_setup(folder, paradigm, context.amplifier.stream.name)
    done, todo = plan_trials(folder, paradigm, request.refresh is not None, request.seed)
    if done:
        context.ui.emit(Notice(f"Going on from the {len(done)} trials in {folder}.", "info"))
    try:
        with ExitStack() as stack:
            trainer = None
            if request.profile:
                trainer = stack.enter_context(closing(Trainer(request, paradigm)))
            if todo:
                check = trainer.check if trainer else lambda: None
                record_trials(context, paradigm, folder, todo, len(done), check)
            paths = list(recordings_in(folder, paradigm))
            if not trainer:
                return Finished("done", f"The trials are saved in {folder}.", folder)
            trainer.train(paths)
            return _await_training(context, trainer, folder)
    except Stopped:
        if not folder.exists():
            raise
        return Finished("cancelled", f"Cancelled. The trials so far are in {folder}.", folder)


def _await_training(context: EngineContext, trainer: Trainer, folder: Path) -> Finished:
    ui = context.ui
    ui.show(phase="training", status="Training.", trials=None, paused=False)
    with LiveInputs(context, StimulusDisplay(), context.paradigm) as inputs:
        while not isinstance(result := trainer.poll(), Finished):
            if result:
                ui.emit(result)
            ui.show(training=dict(trainer.stages))
            ui.poll()
            inputs.report(inputs.samples())
    ui.show(training=dict(trainer.stages))
    if result.outcome == "failed":
        return Finished("failed", f"{result.text} The trials are kept in {folder}.", folder)
    return result


class Trainer:
    """The training process, which alone in a live session imports torch.

    It starts with the trials, so that torch and the source model are ready when they end.
    """

    def __init__(self, request: Calibrate, paradigm: Paradigm) -> None:
        self._child = Child(trainer, request, paradigm)
        self._unread: deque[Notice | Finished | dict[str, float]] = deque()
        self.stages: dict[str, float] = {}

    def train(self, recordings: Sequence[Path]) -> None:
        """Start fitting a profile to these session files. `poll` gives the result."""
        self._child.send(recordings)

    def poll(self) -> Notice | Finished | None:
        """Update `stages`, and return the trainer's next notice or its result, if there is one."""
        self._unread += self._child.receive()
        while self._unread:
            message = self._unread.popleft()
            if isinstance(message, Notice | Finished):
                return message
            self.stages = dict.fromkeys(self.stages, 1.0) | message
        if not self._child.alive:
            return Finished("failed", f"Training ended unexpectedly. See {log_file()}.")
        return None

    def check(self) -> None:
        """Raise UserError if the trainer has failed, so as not to record trials in vain."""
        if isinstance(result := self.poll(), Finished):
            raise UserError(result.text)

    def close(self) -> None:
        """Kill the process, even while it trains."""
        self._child.close(patience_s=0)  # a profile is written whole or not at all


def trainer(pipe: Connection, request: Calibrate, paradigm: Paradigm) -> None:
    """The training process's entry point. It sends progress, notices, and one `Finished`."""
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
