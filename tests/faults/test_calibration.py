"""A calibration keeps only good trials, and survives being cut short."""

import time
from collections import Counter

from occipita.app.engine.messages import Calibrate, Settings, Stream
from occipita.app.engine.trials import trials_done
from occipita.decoder.profile import load_profile
from occipita.paradigm import load_paradigm
from tests.faults.lab import Lab, assert_all_end, freeze

YES_NO = load_paradigm("yes-no")
SHORT = {"trials_per_class": 2, "cue_s": 0.5, "flicker_s": 2.0, "rest_s": 0.2}
PARADIGM = YES_NO.model_copy(update={"calibration": YES_NO.calibration.model_copy(update=SHORT)})


def await_flicker(lab):
    lab.until(lambda: lab.view.trials and lab.view.trials.stage != "flicker")
    lab.until(lambda: lab.view.trials.stage == "flicker")


def test_spoiled_redone_killed_cancelled_and_finished(person, tmp_path):
    settings = Settings(PARADIGM, Stream(person.source_id), headless=True)
    request = Calibrate(tmp_path / "trials", tmp_path / "profile", decoder="evidence")

    with Lab(settings) as lab:
        lab.send(request)
        await_flicker(lab)
        trainer, presenter = lab.children()
        person.lose(1.0)
        lab.until(lambda: lab.heard("will be repeated"))
        await_flicker(lab)
        time.sleep(0.2)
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
