"""From the last trial to a ready profile, and a new paradigm's source model."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import DEFAULT, LARGE, SMALL, Figure, command_s, scratch
from occipita.app.profiles import calibrate_files
from occipita.calibration.network.cohort import source_for
from occipita.calibration.store.folder import load_profile
from tests.recordings import write_edf


def run() -> Iterator[Figure]:
    # The trainer's process loads torch and the source during the trials, and so does this.
    source_for(DEFAULT.paradigm)
    recording = write_edf(DEFAULT.calibration(), scratch("trials.edf"))
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.perf_counter()
        calibrate_files([recording], DEFAULT.paradigm, Path(folder) / "profile")
        seconds = time.perf_counter() - started_s
    yield Figure(f"Last trial to a saved profile ({DEFAULT})", seconds, "s", at_most=20)

    for rig in (SMALL, LARGE):
        started_s = time.perf_counter()
        source_for(rig.paradigm)
        seconds = time.perf_counter() - started_s
        yield Figure(f"Source model, first use ({rig})", seconds, "s", at_most=180)

    for rig in (DEFAULT, SMALL, LARGE):
        folder = scratch(f"{rig.name}-profile")
        seconds = command_s(*rig.calibrate_command(folder))
        yield Figure(f"occipita calibrate --from ({rig})", seconds, "s")
        accuracy = load_profile(folder).verdict.window_accuracy
        yield Figure("  its held-out window accuracy, simulated", 100 * accuracy, "%")
