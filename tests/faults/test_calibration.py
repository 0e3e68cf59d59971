"""A calibration keeps only good trials, and survives being cut short."""

import multiprocessing
from collections import Counter
from contextlib import ExitStack

from occipita.app.engine import trial_loop
from occipita.app.engine.calibration import run_calibration
from occipita.app.engine.connect import connect
from occipita.app.engine.messages import Calibrate, Settings, Snapshot, Stream
from occipita.app.engine.ui import UiConnection
from occipita.app.trial_folder import trials_done
from occipita.calibration.store.folder import load_profile
from occipita.paradigm import load_paradigm
from occipita.system.pipe import PipeEnd
from tests.faults.lab import Lab, assert_all_end, freeze

YES_NO = load_paradigm("yes-no")
SHORT = {"trials_per_class": 2, "cue_s": 0.5, "flicker_s": 2.0, "rest_s": 0.2}
PARADIGM = YES_NO.model_copy(update={"calibration": YES_NO.calibration.model_copy(update=SHORT)})


def await_flicker(lab):
    lab.until(lambda: lab.view.trials and lab.view.trials.stage != "flicker")
    lab.until(lambda: lab.view.trials.stage == "flicker")


def test_rejected_redone_killed_cancelled_and_finished(person, tmp_path):
    settings = Settings(PARADIGM, Stream(person.source_id), headless=True)
    request = Calibrate(tmp_path / "trials", tmp_path / "profile", decoder="evidence")

    with Lab(settings) as lab:
        lab.send(request)
        await_flicker(lab)
        trainer, presenter = lab.children()
        person.lose(1.0)
        lab.until(lambda: lab.heard("will be repeated"))
        await_flicker(lab)
        left_s = lab.view.trials.left_s
        lab.until(lambda: lab.view.trials.left_s < left_s - 0.2, "the flicker to be under way")
        freeze(presenter, 1.5)
        lab.until(lambda: lab.heard("dropped") or lab.heard("cut short"))
        lab.until(lambda: lab.view.trials.done == 2)
        lab.send("pause")
        lab.until(lambda: lab.view.status == "Paused.")
        lab.send("redo")
        lab.until(lambda: len(trials_done(request.folder, PARADIGM)) == lab.view.trials.done == 1)
        lab.process.kill()
        assert_all_end([trainer, presenter])
    first_file = (request.folder / "calibration.xdf").read_bytes()

    with Lab(settings) as lab:
        lab.send(request)
        lab.until(lambda: lab.view.trials)
        assert lab.view.trials.done == 1
        trainer, _ = lab.children()
        trainer.suspend()  # so that there is time to cancel it
        lab.until(lambda: lab.view.phase == "training")
        assert lab.stop().outcome == "cancelled"
        assert_all_end([trainer])
        assert not request.profile.exists()

        lab.events.clear()
        lab.send(request)
        finished = lab.finished()
    assert finished.outcome == "done", finished.text
    assert Counter(trials_done(request.folder, PARADIGM)) == dict.fromkeys(PARADIGM.classes, 2)
    assert (request.folder / "calibration.xdf").read_bytes() == first_file
    assert load_profile(request.profile).verdict.window_accuracy > 0.7


def test_a_break_comes_between_blocks(person, tmp_path, monkeypatch):
    """The loop runs in this process, so that its patience can be shortened."""
    monkeypatch.setattr(trial_loop, "BREAK_AFTER_S", 0.0)
    monkeypatch.setattr(trial_loop, "BREAK_S", 1.5)
    monkeypatch.setattr(trial_loop, "LEAD_IN_S", 0.0)
    plan = {"trials_per_class": 2, "cue_s": 0, "flicker_s": 1, "rest_s": 0, "order": "blocked"}
    calibration = YES_NO.calibration.model_copy(update=plan | {"idle": False})
    paradigm = YES_NO.model_copy(update={"calibration": calibration})
    settings = Settings(paradigm, Stream(person.source_id), headless=True)
    ours, theirs = multiprocessing.Pipe()
    messages, ui = [], UiConnection(theirs, settings)
    PipeEnd(ours, messages.append)
    with ExitStack() as stack:
        finished = run_calibration(connect(settings, ui, stack), Calibrate(tmp_path, None))
    assert finished.outcome == "done"
    trials = [m.trials for m in messages if isinstance(m, Snapshot) and m.trials]
    assert {progress.done for progress in trials if progress.stage == "break"} == {2}
    first, _, second, _ = done = trials_done(tmp_path, paradigm)
    assert done == [first, first, second, second]
