"""A calibration: the cued trials, then training."""

from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

from occipita.app.engine.connect import EngineContext
from occipita.app.engine.display import StimulusDisplay, as_shown, open_display
from occipita.app.engine.inputs import LiveInputs
from occipita.app.engine.messages import Calibrate, Finished, Notice
from occipita.app.engine.trainer import Trainer
from occipita.app.engine.trial_loop import TrialLoop
from occipita.app.engine.ui import Stopped
from occipita.app.profiles import check_new_profile, open_for_refresh
from occipita.app.trial_folder import check_apart, check_same_setup, plan_trials, recordings_in
from occipita.core.channels import find_channels
from occipita.paradigm import Paradigm, check_usable
from occipita.system.folders import make_private_folder


def run_calibration(context: EngineContext, request: Calibrate) -> Finished:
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
                _record(context, paradigm, folder, todo, len(done), trainer)
            paths = list(recordings_in(folder, paradigm))
            if not trainer:
                return Finished("done", f"The trials are saved in {folder}.", folder)
            trainer.train(paths)
            return _await_training(context, trainer, folder)
    except Stopped:
        if not folder.exists():
            raise
        return Finished("cancelled", f"Cancelled. The trials so far are in {folder}.", folder)


def _record(
    context: EngineContext,
    paradigm: Paradigm,
    folder: Path,
    todo: list[str],
    done: int,
    trainer: Trainer | None,
) -> None:
    names = (f"calibration-{n}.xdf" if n > 1 else "calibration.xdf" for n in count(1))
    path = next(folder / name for name in names if not (folder / name).exists())
    with open_display(context, paradigm) as display:
        if context.simulator:
            context.simulator.follow_cues()
        make_private_folder(folder)
        with LiveInputs(context, display, paradigm, path, kind="calibration") as inputs:
            columns = find_channels(context.amplifier.stream.channels, paradigm.channels)
            TrialLoop(context.ui, display, inputs, paradigm, columns, todo, done, trainer).run()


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
