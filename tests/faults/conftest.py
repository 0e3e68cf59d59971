from dataclasses import replace

import pytest

from occipita.app.simulator.amplifier import NAME, SimulatedAmplifier
from occipita.calibration.calibrate import calibrate
from occipita.calibration.store.folder import load_profile, load_recordings, save_profile
from occipita.paradigm import load_paradigm
from occipita.simulation.sessions import simulate_calibration

PERSON = {"seed": 1, "responder": "strong"}


@pytest.fixture(scope="session")
def paradigm():
    return load_paradigm()


@pytest.fixture(scope="session")
def profile(pytestconfig, tmp_path_factory):
    """PERSON's, with a network: the stored one, since training takes minutes."""
    (stored,) = (pytestconfig.rootpath / "tests/formats/0.1.0/participant/profiles").iterdir()
    profile = replace(load_profile(stored), amplifier=NAME, refresh_hz=60.0)
    folder = tmp_path_factory.mktemp("faults") / "profile"
    save_profile(profile, folder, load_recordings(stored), "")
    return folder


@pytest.fixture(scope="session")
def hands_free():
    return load_paradigm("hands-free")


@pytest.fixture(scope="session")
def hands_free_profile(hands_free, tmp_path_factory):
    """For the tests of Pause, a target that the stored network lacks. It has no network."""
    paradigm = hands_free
    at_60_hz = paradigm.stimulus.model_copy(update={"refresh_hz": 60.0})
    recording = simulate_calibration(paradigm.model_copy(update={"stimulus": at_60_hz}), **PERSON)
    recording = replace(recording, amplifier=NAME)
    folder = tmp_path_factory.mktemp("faults") / "profile"
    save_profile(calibrate([recording], paradigm, decoder="evidence"), folder, [recording], "")
    return folder


@pytest.fixture(scope="module")
def person():
    with SimulatedAmplifier(**PERSON, day=1) as person:
        person.wait_ready()
        yield person
