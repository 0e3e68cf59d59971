import json
from dataclasses import replace
from pathlib import Path

from occipita.app.cli.main import main
from occipita.app.results.signal_notes import MOST_NOTES, SignalNotes
from occipita.decoder.pipeline import Pipeline
from occipita.decoder.steps import SignalNotice

SESSION = Path(__file__).parents[2] / "formats" / "0.1.0"


def test_notes_have_their_time_and_are_bounded():
    notices = [SignalNotice(65.0 + n, f"A line at {n // 2} Hz.") for n in range(1000)]
    lines = SignalNotes(notices).lines
    assert len(lines) == MOST_NOTES + 1
    assert lines[0].startswith("At 1:05") and lines[0].endswith("A line at 0 Hz.")
    assert "980" in lines[-1]


def test_a_replay_passes_on_what_the_decoder_found(tmp_path, monkeypatch, capsys):
    feed, found = Pipeline.feed, (SignalNotice(1.0, "There is a line at 30 Hz."),)
    monkeypatch.setattr(Pipeline, "feed", lambda *given: replace(feed(*given), notices=found))
    assert main(["replay", str(SESSION), "--out", str(tmp_path)]) == 0
    assert "line at 30 Hz" in capsys.readouterr().err
    notes = json.loads((tmp_path / "summary.json").read_bytes())["notes"]
    assert sum("line at 30 Hz" in note for note in notes) == 1
    assert "line at 30 Hz" in (tmp_path / "report.html").read_text(encoding="utf-8")
