"""A calibration: the cued trials, then training."""

from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

from occipita.app.engine.connect import Rig
from occipita.app.engine.front import Stopped
from occipita.app.engine.intake import Intake
from occipita.app.engine.messages import Calibrate, Finished, Notice
from occipita.app.engine.stage import Stage, as_shown, open_stage
from occipita.app.engine.trainer import Trainer
from occipita.app.engine.trial_loop import TrialLoop
from occipita.app.engine.trials import check_apart, check_same_rig, plan_trials, recordings_in
from occipita.app.profiles import check_new_profile, open_for_refresh
from occipita.core.channels import find_channels
from occipita.paradigm import Paradigm, check_usable
from occipita.system.folders import make_private_folder


def run_calibration(rig: Rig, request: Calibrate) -> Finished:
    paradigm, folder = as_shown(rig, rig.paradigm), request.folder
    check_apart(folder, request.profile)
    if request.profile:
        check_new_profile(request.profile, request.overwrite)
    if request.refresh:
        open_for_refresh(request.refresh, paradigm)  # to refuse now, rather than after the trials
    else:
        check_usable(paradigm)
    check_same_rig(folder, paradigm, rig.amplifier.stream.name)
    done, todo = plan_trials(folder, paradigm, request.refresh is not None, request.seed)
    if done:
        rig.front.tell(Notice(f"Going on from the {len(done)} trials in {folder}.", "info"))
    try:
        with ExitStack() as stack:
            trainer = None
            if request.profile:
                trainer = stack.enter_context(closing(Trainer(request, paradigm)))
            if todo:
                _record(rig, paradigm, folder, todo, len(done), trainer)
            paths = list(recordings_in(folder, paradigm))
            if not trainer:
                return Finished("done", f"The trials are saved in {folder}.", folder)
            trainer.train(paths)
            return _await_training(rig, trainer, folder)
    except Stopped:
        if not folder.exists():
            raise
        return Finished("cancelled", f"Cancelled. The trials so far are in {folder}.", folder)


def _record(
    rig: Rig, paradigm: Paradigm, folder: Path, todo: list[str], done: int, trainer: Trainer | None
) -> None:
    names = (f"calibration-{n}.xdf" if n > 1 else "calibration.xdf" for n in count(1))
    path = next(folder / name for name in names if not (folder / name).exists())
    with open_stage(rig, paradigm) as stage:
        if rig.simulator:
            rig.simulator.follow_cues()
        make_private_folder(folder)
        with Intake(rig, stage, paradigm, path, kind="calibration") as intake:
            columns = find_channels(rig.amplifier.stream.channels, paradigm.channels)
            TrialLoop(rig.front, stage, intake, paradigm, columns, todo, done, trainer).run()


def _await_training(rig: Rig, trainer: Trainer, folder: Path) -> Finished:
    front = rig.front
    front.show(phase="training", status="Training.", trials=None, paused=False)
    with Intake(rig, Stage(), rig.paradigm) as intake:
        while not isinstance(word := trainer.poll(), Finished):
            if word:
                front.tell(word)
            front.show(training=dict(trainer.stages))
            front.tick()
            intake.account(intake.samples())
    front.show(training=dict(trainer.stages))
    if word.outcome == "failed":
        return Finished("failed", f"{word.text} The trials are kept in {folder}.", folder)
    return word
