"""Every Python example in the manual runs as it is printed."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal

from occipita.app.engine.handle import Engine
from occipita.app.engine.messages import Live, Look, Settings, Simulated
from occipita.paradigm import load_paradigm
from tests.waiting import until

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSION = ROOT / "tests/formats/0.1.0/participant/sessions/2027-01-05_185807_test"
EXAMPLES = {
    f"{page.stem}_{number}": code
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M), 1
    )
}
# These start or wait for a decoder, so each needs a process. The others run in this one.
LISTENERS = [name for name, code in EXAMPLES.items() if "listen(" in code]
REAL_TIME = LISTENERS + [name for name, code in EXAMPLES.items() if "Engine(" in code]
# What an example's output must hold, by a part of its code. With no profile, a command may not come
# within an example's few seconds.
PRINTS = {
    "listen()": r"12Hz \S+ press",
    'Look("12Hz")': r"outcome='done'",
    "NeedsBoard()": r"\[('Yes'(, )?)*\]",
    "replay_file(": r"^\(\d+, 7\)",
    "simulate_recording(": r"\(30000, 8\)",
}


def save(name, folder):
    path = folder / f"{name}.py"
    path.write_text(EXAMPLES[name], "utf-8")
    return path


def check_output(name, output):
    for part, pattern in PRINTS.items():
        assert part not in EXAMPLES[name] or re.search(pattern, output), output


def run_definition(part, folder):
    """The names that the one example holding `part` defines."""
    (name,) = [name for name, code in EXAMPLES.items() if part in code]
    given = {"np": np, "sosfilt": signal.sosfilt}
    return runpy.run_path(str(save(name, folder)), given)


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    """An engine for `listen` to find, with a strong responder and their profile."""
    person, accepted = Simulated(1, "strong"), frozenset({"profile"})
    with Engine(Settings(load_paradigm(), person, headless=True, accepted=accepted)) as engine:
        engine.send(Live(tmp_path_factory.mktemp("decoder"), SESSION / "profile"))
        yield engine


@pytest.fixture(scope="module")
def processes(tmp_path_factory, decoder):
    """The real-time examples, all started at once, with the files that hold their output."""
    root, started = tmp_path_factory.mktemp("manual"), {}
    with ExitStack() as stack:
        for name in REAL_TIME:
            folder, environment = root / name, dict(os.environ)
            folder.mkdir()
            if name not in LISTENERS:  # a listener must find only one decoder
                environment["OCCIPITA_HOME"] = str(folder / "home")
                environment["OCCIPITA_LSL_SESSION"] += f"-{name}"
            output = folder / f"{name}.txt"
            with output.open("wb") as file:
                process = subprocess.Popen(
                    [sys.executable, "-u", save(name, folder)],
                    cwd=folder,
                    env=environment,
                    stdout=file,
                    stderr=subprocess.STDOUT,
                )
            stack.enter_context(process)
            stack.callback(process.kill)
            started[name] = process, output
        yield started


@pytest.mark.usefixtures("processes")  # so that they run meanwhile
@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in REAL_TIME])
def test_an_offline_example_runs(name, tmp_path, monkeypatch, capsys):
    shutil.copytree(SESSION, tmp_path / "demo")
    shutil.copy(SESSION / "session.xdf", tmp_path)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(save(name, tmp_path)), run_name="__main__")
    check_output(name, capsys.readouterr().out)


def test_the_plug_in_example_fits_and_predicts(tmp_path):
    eeg, labels = np.random.default_rng(0).normal(size=(20, 3, 100)), np.arange(20) % 2
    eeg[labels == 1, 0] *= 5
    estimator = run_definition("def build(", tmp_path)["build"](random_state=0)
    assert (estimator.fit(eeg, labels).predict(eeg) == labels).all()


def test_the_filter_example_continues_from_the_earlier_samples(tmp_path):
    eeg, sos = (
        np.random.default_rng(0).normal(size=(2, 3, 300)),
        signal.butter(2, 0.2, output="sos"),
    )
    band = run_definition("def band(", tmp_path)["band"]
    filtered = band(SimpleNamespace(sos=sos), eeg[..., 200:], eeg[..., :200])
    np.testing.assert_allclose(filtered, signal.sosfilt(sos, eeg)[..., 200:])


@pytest.mark.parametrize("name", REAL_TIME)
def test_a_real_time_example_runs(name, processes, decoder):
    process, output = processes[name]
    if name in LISTENERS:
        until(lambda: decoder.snapshot().decoding, "decoding")
        decoder.send(Look("12Hz"))
        until(lambda: b"12Hz" in output.read_bytes() or process.poll() is not None, "a command")
        decoder.send("stop")
    status = process.wait(timeout=120)
    text = output.read_text("utf-8", errors="replace")
    assert status == 0, text
    check_output(name, text)
