"""The command that remakes docs/results.md, on a simulated person."""

from dataclasses import replace

import pytest

from benchmarks import results
from benchmarks.real_eeg import tables
from benchmarks.real_eeg.figures import Judged
from occipita.paradigm import paradigm_toml, parse_paradigm
from occipita.simulation.sessions import random_cues, simulate_calibration, simulate_recording
from tests.recordings import write_edf

PARADIGM = parse_paradigm({"targets": [{"hz": 8}, {"hz": 11}], "channels": ["O1", "Oz", "O2"]})


@pytest.fixture
def data(tmp_path):
    person = tmp_path / "data" / "alpha" / "p01"
    person.mkdir(parents=True)
    (person.parent / "paradigm.toml").write_text(paradigm_toml(PARADIGM), encoding="utf-8")
    calibration = simulate_calibration(PARADIGM, 1, "strong", trials_per_class=2)
    write_edf(calibration, person / "calibration.edf")
    cues = random_cues(PARADIGM, 4, seed=0, gaze_s=4)
    test = simulate_recording(PARADIGM, cues, cues[-1].stop_s, 1, "strong")
    flickers = tuple(event for event in test.events if event.text == "flicker")
    write_edf(replace(test, events=flickers), person / "test-1.edf")
    rows = [f"{cue.start_s},{cue.start_s + 0.5},{cue.stop_s},{cue.label}\n" for cue in cues]
    (person / "test-1.truth.csv").write_text("".join(["cue_s,start_s,stop_s,label\n", *rows]))
    return tmp_path / "data"


def test_one_command_rewrites_the_page_with_the_peers(data, tmp_path, monkeypatch):
    page, before = tmp_path / "results.md", results.PAGES[0].read_text(encoding="utf-8")
    page.write_text(before, encoding="utf-8")
    monkeypatch.setattr(results, "PAGES", [page])
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # so that the command's own setting is undone
    options = ["--sets", "alpha", "--decoders", "evidence", "fbcca", "tdca", "--write"]
    assert results.main([str(data), *options]) == 0

    after = page.read_text(encoding="utf-8")
    assert "| alpha | evidence | 1 | 100.0 | 0.0 |" in after
    assert "|  | FBCCA | 1 |" in after and "|  | TDCA | 1 |" in after
    assert "| 0.99 and above |" in after
    assert "DATA_FOLDER --sets alpha --decoders evidence fbcca tdca`" in after
    blank = dict.fromkeys(["headline", "decoders", "confidence"], "")
    assert tables.filled(after, blank) == tables.filled(before, blank)


def test_a_missing_set_is_named_before_any_work(tmp_path, capsys):
    assert results.main([str(tmp_path)]) == 1
    assert str(tmp_path / "keypad" / "paradigm.toml") in capsys.readouterr().err


def test_the_best_other_decoder_is_the_best_of_all_that_ran():
    shares = {"fused": 0.95, "evidence": 0.96, "etrca": 0.8, "tdca": 0.9}
    judged = {name: [Judged(share, 0, [])] for name, share in shares.items()}
    assert tables.headline_table({"keypad-3": judged}, "fused").endswith("95.0% | 90.0% (TDCA) |")


def test_confidences_are_binned_with_the_share_that_was_right():
    claims = [(0.6, False), (0.8, True), (0.9, True), (1.0, True)]
    assert tables.confidence_table({10: claims}).splitlines()[2:] == [
        "| 10 | Under 0.9 | 2 | 0.700 | 0.500 |",
        "|  | 0.9 to 0.99 | 1 | 0.900 | 1.000 |",
        "|  | 0.99 and above | 1 | 1.000 | 1.000 |",
    ]
