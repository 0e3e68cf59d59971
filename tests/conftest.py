import os
import shutil
import tempfile
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from tests.isolation import isolate, virtual_screen


def pytest_configure(config):
    folder = Path(tempfile.mkdtemp(prefix="occipita-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    isolate(folder)
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    # As the product's entry points do: on a busy machine, BLAS threads only wait for each other.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1, "blas")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real recordings, which are not distributed with the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real recordings are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def fused_profile():
    """Simulated person 1's, with its network, which takes long to train."""
    from occipita.calibration.calibrate import calibrate
    from occipita.paradigm import load_paradigm
    from occipita.simulation.sessions import simulate_calibration

    return calibrate([simulate_calibration(load_paradigm(), 1)], load_paradigm())


@pytest.fixture(scope="session")
def display():
    """The DISPLAY of a virtual screen, so that no test flickers on a real one."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    with virtual_screen() as name:
        yield name
