"""Save a participant's folder as this version's app would, for later versions.

    python -m tests.formats.make_participant

Run it at each release, after `make`. The session is a short test of a simulated participant.
"""

import os
import tempfile
from pathlib import Path

from occipita import __version__
from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import CuedTest, Finished, Live, Outputs, Settings, Simulated
from occipita.app.participants import ParticipantFolder, Setup
from occipita.calibration.calibrate import calibrate
from occipita.calibration.store.folder import save_profile
from occipita.communication.phrasebook import Page, Phrasebook
from occipita.evaluation.report import calibration_report
from occipita.paradigm import load_paradigm
from occipita.simulation.sessions import simulate_calibration
from tests.isolation import isolate

PERSON = (1, "strong")


def make(participant):
    paradigm, profile = load_paradigm(), participant.new_profile("default")
    trials = simulate_calibration(paradigm, *PERSON, rate_hz=160.0)
    fitted = calibrate([trials], paradigm)
    save_profile(fitted, profile, [trials], calibration_report(fitted))

    test = CuedTest(rounds=1, gap_s=0.8, idle_s=2.0, seed=0)
    settings = Settings(paradigm, Simulated(*PERSON), True, accepted=frozenset({"profile"}))
    with Engine(settings) as engine:
        engine.send(Live(participant.new_session("test"), profile, test=test))
        while not (ends := [e for e in engine.events(timeout_s=0.1) if isinstance(e, Finished)]):
            engine.snapshot()
    assert ends[0].outcome == "done", ends[0].text

    outputs = Outputs(udp=("127.0.0.1", 9000))
    participant.save_setup(Setup(profile=profile.name, budget_per_min=0.2, outputs=outputs))
    participant.save_phrasebook(Phrasebook(pages=(Page(title="Drinks", phrases=("Tea", "茶")),)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        os.chdir(Path(__file__).resolve().parent / __version__)  # so that it stores no full path
        Path("participant").mkdir()  # a release's fixtures are never made again
        make(ParticipantFolder(Path("participant")))
