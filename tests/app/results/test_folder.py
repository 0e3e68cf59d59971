import csv
import json
import re
import tracemalloc
from html.parser import HTMLParser

import numpy as np
import pytest

from occipita.app.results.folder import Results, check_output, check_replay_output, describe
from occipita.core.errors import UserError
from occipita.core.recording import Command, Cue
from occipita.decoder.steps import Steps
from occipita.paradigm import parse_paradigm

LABELS = ['<script>alert("x")</script>', 'a,"b" 100%', "左 右", "-", "=1+1"]
PARADIGM = parse_paradigm({"targets": [{"label": t, "hz": 8 + n} for n, t in enumerate(LABELS)]})


def steps_of(first, count, commands=(), best=2):
    probability = np.full((count, len(LABELS) + 1), 0.1)
    probability[:, best] = 0.5
    time_s = 0.04 * np.arange(first + 1, first + count + 1)
    valid = (time_s < 5) | (time_s > 6)
    return Steps(time_s, probability, probability[:, :-1], valid, valid, tuple(commands))


def finish(results, **more):
    return results.finish(kind="live", provider="CPU", decoder="fused", **more)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_folder_holds_the_tables_the_summary_and_the_report(tmp_path):
    results = Results(tmp_path, PARADIGM)
    kinds = enumerate(["press", "repeat", "release"])
    results.add(steps_of(0, 250, [Command(2 + n, "左 右", 0.99, kind) for n, kind in kinds]))
    cues = [Cue(1, 4, "左 右"), Cue(4, 10, "idle")]
    summary = finish(results, cues=cues, details={"latency_p99_ms": np.float32(1.5)})

    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"windows.csv", "commands.csv", "selections.csv", "summary.json", "report.html"}
    windows = rows_of(tmp_path / "windows.csv")
    assert list(windows[0]) == ["time_s", "label", *(f"p_{c}" for c in PARADIGM.classes)]
    assert (len(windows), windows[-1]["time_s"], windows[-1]["label"]) == (250, "10.00", "左 右")
    assert rows_of(tmp_path / "commands.csv") == [
        {"time_s": time_s, "label": "左 右", "confidence": "0.9900"} for time_s in ("2.00", "3.00")
    ]
    assert json.loads((tmp_path / "summary.json").read_bytes()) == summary
    assert (summary["commands"], summary["repeats"], summary["latency_p99_ms"]) == (1, 1, 1.5)
    assert (summary["accuracy"]["hits"], summary["accuracy"]["window_accuracy"]) == (1, 0.5)
    assert "1 of 1 cued target hit, 0 wrong and 0 missed." in describe(summary)


def test_labels_stay_text(tmp_path):
    results = Results(tmp_path, PARADIGM)
    for n, label in enumerate(LABELS):
        results.add(steps_of(25 * n, 25, [Command(n + 1, label, 1)], best=n))
    cues = [Cue(n + 0.1, n + 1.1, label) for n, label in enumerate(LABELS)]
    finish(results, cues=cues, notes=[LABELS[0]], details={LABELS[0]: LABELS[0]})

    cells = [*LABELS[:-1], "'=1+1"]
    assert [row["label"] for row in rows_of(tmp_path / "commands.csv")] == cells
    assert [row["label"] for row in rows_of(tmp_path / "windows.csv")[::25]] == cells
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    tags, texts, parser = set(), set(), HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.add
    parser.feed(html)
    assert "svg" in tags
    assert "script" not in tags
    assert set(LABELS) <= texts
    assert not re.search(r"https?:|src=|href=|url\(", html)


def test_a_window_that_favours_nothing_is_idle(tmp_path):
    results = Results(tmp_path, PARADIGM)
    steps = steps_of(0, 1)
    steps.probability[:] = 1 / 6
    results.add(steps)
    results.close()
    assert rows_of(tmp_path / "windows.csv")[0]["label"] == "idle"


@pytest.mark.parametrize("count", [0, 1, 2, 20_000])
def test_a_session_of_any_length_has_a_report(tmp_path, count):
    results = Results(tmp_path, PARADIGM)
    results.add(steps_of(0, count))
    assert finish(results, cues=[Cue(5000, 5004, "-")])["windows"] == count
    assert (tmp_path / "report.html").stat().st_size < 200_000


def test_memory_does_not_grow_with_the_session(tmp_path):
    results = Results(tmp_path, PARADIGM)
    tracemalloc.start()
    for first in range(0, 20_000, 50):
        results.add(steps_of(first, 50))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    results.close()
    assert held < 200_000


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "notes.txt").touch()
    check_output(tmp_path)
    check_output(tmp_path / "new" / "deeper")
    with pytest.raises(UserError, match="not a folder"):
        check_output(tmp_path / "notes.txt" / "out")
    (tmp_path / "profile").mkdir()
    check_replay_output(tmp_path)
    with pytest.raises(UserError, match="already holds profile"):
        check_output(tmp_path)
    (tmp_path / "report.html").touch()
    with pytest.raises(UserError, match="already holds report"):
        check_replay_output(tmp_path)
    check_replay_output(tmp_path, overwrite=True)
    (tmp_path / "session.xdf").touch()
    with pytest.raises(UserError, match="is a session"):
        check_replay_output(tmp_path, overwrite=True)
