import json
import os
import subprocess
import sys

import pytest

from occipita.app.cli.main import COMMANDS, main
from occipita.system.log import log_file


def occipita(*words, python=(), **environment):
    return subprocess.run(
        [sys.executable, *python, "-m", "occipita", *map(str, words)],
        capture_output=True,
        encoding="ascii",
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
    )


def test_help_lists_every_command_and_imports_nothing_heavy():
    run = occipita("--help", python=["-X", "importtime"])
    assert all(f"  {name} " in run.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert not imported & {"numpy", "pydantic", "pylsl", "torch", "PySide6", "rich"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name, capsys):
    assert main([name, "--help"]) == 0
    assert f"occipita {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nonsense", "No such command"),
        ("calibrate", "--profile"),
        ("calibrate a.edf --profile p", "--from"),
        ("calibrate --from a.edf b.edf --profile p", "a.edf"),
        ("calibrate --headless --profile p --out p/trials", "inside the profile"),
        ("calibrate --headless --profile p --source absent", "absent"),
        ("calibrate --headless --profile p --model magic", "magic"),
        ("live --decoder magic", "magic"),
        ("live --headless --decoder network", "--profile"),
        ("live --headless --udp here", "--udp"),
        ("live --headless --seconds -1", "--seconds"),
        ("live --headless --budget 0", "budget"),
        ("live --headless --repeat nan", "repeat"),
        ("live --headless --stream a --irecorder", "only one"),
        ("live --headless --profile absent", "absent"),
        ("live --headless --paradigm absent", "absent"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(
    words, cause, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", ["demo", "live", "record", "calibrate --profile p"])
def test_a_file_is_refused_as_the_output_folder_before_any_amplifier_is_sought(
    words, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").write_text("kept")
    assert main([*words.split(), "--headless", "--out", "notes"]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "notes is not a folder" in message
    assert (tmp_path / "notes").read_text() == "kept"


def test_an_ascii_console_gets_the_message_and_the_log_gets_the_details(tmp_path):
    (tmp_path / "結果").mkdir()
    (tmp_path / "結果" / "session.xdf").write_text("kept")
    run = occipita("demo", "--headless", "--out", tmp_path / "結果", PYTHONIOENCODING="ascii")
    assert run.returncode == 2
    assert "another output folder" in run.stderr and "Traceback" not in run.stderr
    assert "結果" in log_file().read_text(encoding="utf-8")
    assert (tmp_path / "結果" / "session.xdf").read_text() == "kept"


def test_a_live_run_with_no_profile_is_reported_as_uncalibrated(tmp_path):
    words = ["live", "--simulated", "--headless", "--seconds", "1", "--out", str(tmp_path)]
    assert main(words) == 0
    assert json.loads((tmp_path / "summary.json").read_bytes())["decoder"] == "uncalibrated"
