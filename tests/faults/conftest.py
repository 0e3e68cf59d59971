from dataclasses import replace

import pytest
from occipita.calibration.calibrate import calibrate
from occipita.decoder.profile import save_profile

from occipita.app.simulator import SimulatedAmplifier
from occipita.paradigm import load_paradigm
from occipita.simulation.sessions import simulate_calibration

PERSON = {"seed": 1, "responder": "strong"}


@pytest.fixture(scope="session")
def paradigm():
    return load_paradigm("hands-free")


@pytest.fixture(scope="session")
def profile(paradigm, tmp_path_factory):
    recording = replace(simulate_calibration(paradigm, **PERSON), amplifier="occipita-simulated")
    folder = tmp_path_factory.mktemp("faults") / "profile"
    save_profile(calibrate([recording], paradigm, decoder="evidence"), folder, [recording], "")
    return folder


@pytest.fixture(scope="module")
def person():
    with SimulatedAmplifier(**PERSON, day=1) as person:
        person.wait_ready()
        yield person
