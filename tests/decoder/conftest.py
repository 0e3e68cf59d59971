import pytest

from occipita.calibration.calibrate import calibrate
from occipita.paradigm import load_paradigm
from occipita.simulation.sessions import simulate_calibration


@pytest.fixture(scope="package")
def paradigm():
    return load_paradigm()


@pytest.fixture(scope="package")
def calibration(paradigm):
    return simulate_calibration(paradigm, seed=1)


@pytest.fixture(scope="package")
def profile(paradigm, calibration):
    """Simulated person 1, a typical responder."""
    return calibrate([calibration], paradigm, decoder="evidence")
