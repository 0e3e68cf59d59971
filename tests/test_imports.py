"""What must stay out of each process, so that it starts quickly and stays small."""

import os
import subprocess
import sys

import pytest

from occipita.app.cli.main import COMMANDS
from occipita.calibration.store.folder import save_profile
from occipita.simulation.sessions import simulate_recording
from tests.recordings import write_edf

HEAVY = "numpy scipy pandas torch onnxruntime mne pylsl PySide6 psychopy jinja2 rich"
NOT_FOR_DECODING = "torch onnx sklearn matplotlib pandas mne PySide6 psychopy"


@pytest.fixture
def run_without(tmp_path):
    """Run Python with packages replaced by ones that report their import, in any process."""

    def run(packages, *words):
        traps = tmp_path / "traps"
        traps.mkdir(exist_ok=True)
        for name in packages.split():
            trap = "open(__file__ + '.imported', 'w').close()\nraise ImportError(__name__)"
            (traps / f"{name}.py").write_text(trap)
        environment = {**os.environ, "PYTHONPATH": str(traps)}
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert not [path.name for path in traps.glob("*.imported")], done.stderr
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_help_imports_nothing_heavy(run_without):
    asks = [["--help"], *([command, "--help"] for command in COMMANDS)]
    script = f"from occipita.app.cli.main import main; exit(max(map(main, {asks})))"
    assert run_without(HEAVY, "-c", script).count("Usage:") == len(asks)


def test_live_and_replay_run_the_network_without_torch(run_without, fused_profile, tmp_path):
    recording = write_edf(simulate_recording(fused_profile.paradigm, [], 5, 1), tmp_path / "a.edf")
    profile, live = tmp_path / "profile", tmp_path / "live"
    save_profile(fused_profile, profile, [], "")
    for words in (
        ["live", "--simulated", "--headless", "--seconds", 2, "--accept", "profile", "--out", live],
        ["replay", live, "--out", tmp_path / "session"],
        ["replay", recording, "--out", tmp_path / "file"],
    ):
        run_without(NOT_FOR_DECODING, "-m", "occipita", *words, "--profile", profile)
        assert b"ExecutionProvider" in (words[-1] / "summary.json").read_bytes()
