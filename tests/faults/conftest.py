from dataclasses import replace

import pytest

from occipita.app.simulator.amplifier import SimulatedAmplifier
from occipita.calibration.calibrate import calibrate
from occipita.calibration.store.folder import save_profile
from occipita.paradigm import load_paradigm
from occipita.simulation.sessions import simulate_calibration

PERSON = {"seed": 1, "responder": "strong"}


@pytest.fixture(scope="session")
def paradigm():
    return load_paradigm("hands-free")


@pytest.fixture(scope="session")
def profile(paradigm, tmp_path_factory):
    at_60_hz = paradigm.stimulus.model_copy(update={"refresh_hz": 60.0})
    recording = simulate_calibration(paradigm.model_copy(update={"stimulus": at_60_hz}), **PERSON)
    recording = replace(recording, amplifier="occipita-simulated")
    folder = tmp_path_factory.mktemp("faults") / "profile"
    save_profile(calibrate([recording], paradigm, decoder="evidence"), folder, [recording], "")
    return folder


@pytest.fixture(scope="module")
def person():
    with SimulatedAmplifier(**PERSON, day=1) as person:
        person.wait_ready()
        yield person
