import re

import numpy as np
import pytest

from occipita.core.recording import Command, Cue
from occipita.decoder.steps import Steps
from occipita.evaluation.report import session_report
from occipita.evaluation.result import SessionResult
from occipita.paradigm import load_paradigm

PARADIGM = load_paradigm()


def report_of(kind, cue_s=1.0, **details):
    """Twelve cues, each hit after a second, though most single windows favour idle."""
    labels = PARADIGM.labels * 2
    cues = [Cue(4 * n, 4 * n + cue_s, label) for n, label in enumerate(labels)]
    commands = tuple(Command(cue.start_s + 0.98, cue.label, 0.99) for cue in cues)
    time_s, probability = 0.04 * np.arange(1, 1201), np.full((1200, 7), 1 / 7)
    steps = Steps(time_s, probability, probability[:, 1:], time_s > 0, time_s > 0, commands)
    return session_report(SessionResult(kind, PARADIGM, steps, "fused", "CPU", cues, (), details))


def matrices(report):
    cells = [re.findall(r">(\d*)</td>", part) for part in report.split('<table class="matrix')[1:]]
    return [np.reshape([int(cell or 0) for cell in each[:42]], (6, 7)) for each in cells]


@pytest.mark.parametrize("kind", ["test", "live", "demo", "replay"])
def test_twelve_hits_of_twelve_fill_the_diagonal(kind):
    report = report_of(kind)
    [matrix] = matrices(report)
    assert (matrix == 2 * np.eye(6, 7)).all()
    assert "Window accuracy" not in report


def test_a_replay_of_whole_trials_has_its_windows_after_its_commands():
    report = report_of("replay", cue_s=3)
    commands, windows = matrices(report)
    assert commands.trace() == 12 and (windows[:, -1] == 100).all()
    assert report.count("Window accuracy") == 1


def test_a_report_names_its_kind_participant_and_paradigm():
    report = report_of("test", participant="<b>Ana</b>", paradigm="a & b")
    assert "<h1>Cued test: &lt;b&gt;Ana&lt;/b&gt;</h1>" in report
    assert "Paradigm a &amp; b" in report
    assert "6 targets (8Hz, 9Hz, 10Hz, 11Hz, 12Hz, 13Hz)" in report_of("live")
