"""By default, nothing that the person chose or wrote is on LSL, or open to other accounts."""

import json
import os
import sys
import uuid
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pylsl
import pytest

from occipita.app.cli.main import main
from occipita.paradigm import parse_paradigm
from occipita.stimulus.scene import Scene
from occipita.stimulus.streams import FRAMES_STREAM, StimulusOutlets, open_reader, spans_of
from tests.waiting import until


@pytest.mark.parametrize("words, on", [([], False), (["--no-lsl"], False), (["--lsl"], True)])
def test_commands_go_on_lsl_only_when_asked(words, on, monkeypatch, tmp_path):
    asked = []

    def run(settings, requests, on_event):
        asked.extend(requests)
        return SimpleNamespace(summary=None, text="")

    monkeypatch.setattr("occipita.app.cli.run_engine.run", run)
    monkeypatch.setattr("occipita.app.results.folder.describe", lambda summary: [])
    assert main(["live", "--simulated", "--headless", "--out", str(tmp_path), *words]) == 0
    assert asked[0].outputs.lsl is on


def test_the_presenters_streams_carry_only_flicker_and_cues():
    targets = [{"hz": 8, "caption": "secret", "key": "secret"}, {"hz": 9, "action": "pause"}]
    written = {"idle": {"caption": "secret"}, "events": {"labels": {"secret": "8Hz"}}}
    source_id = uuid.uuid4().hex
    outlets = StimulusOutlets(parse_paradigm({"targets": targets, **written}), 60.0, source_id)
    with closing(until(lambda: open_reader(source_id, 1.0))) as reader:
        query = f"name='{FRAMES_STREAM}' and source_id='{source_id}'"
        info = pylsl.StreamInlet(pylsl.resolve_bypred(query, 1, 30)[0]).info(30)
        assert "secret" not in info.as_xml()
        assert json.loads(info.desc().child_value("paradigm"))["targets"] == [
            {"label": f"{hz}Hz", "hz": hz, "phase_deg": 0} for hz in (8, 9)
        ]
        said = dict.fromkeys(("title", "message", "fault", "banner"), "secret")
        scene = Scene(flicker=True, chosen="8Hz", captions={"8Hz": "secret"}, **said)
        outlets.push(1.0, np.zeros(2), spans_of(scene))
        assert [marker.wire for marker in until(lambda: reader.pull()[1])] == ["flicker start"]


def test_a_presenter_that_does_not_answer_on_this_machine_is_not_read(monkeypatch):
    source_id = uuid.uuid4().hex
    outlets = StimulusOutlets(parse_paradigm({}), 60.0, source_id)
    monkeypatch.setattr("occipita.system.lsl._ask_over_loopback", lambda info: None)
    assert open_reader(source_id, 30) is None and not outlets.watched


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has access lists, not modes")
@pytest.mark.parametrize("out, made", [("a/b.edf", "a"), ("a/bids", "a"), ("bids", "bids")])
def test_the_folders_that_an_export_makes_are_private(out, made, tmp_path):
    session = Path(__file__).parents[1] / "formats/0.1.0/session.xdf"
    umask = os.umask(0o022)
    try:
        assert main(["export", str(session), "--out", str(tmp_path / out)]) == 0
    finally:
        os.umask(umask)
    assert (tmp_path / made).stat().st_mode & 0o777 == 0o700
