"""The needs board in a real engine with no window, and what its session then holds."""

import csv
import json
import socket
from contextlib import suppress

from occipita.acquisition.session import read_journal
from occipita.app.engine.messages import Answer, Live, NeedsBoard, Outputs, Settings, Stream
from occipita.app.replay import replay_file, save_replay
from occipita.communication.board import Utterance
from tests.faults.lab import Lab, replay_differences


def column(path, name):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_the_board_runs_headless_and_its_replay_tells_sent_from_chosen(
    hands_free, person, hands_free_profile, tmp_path, monkeypatch
):
    (tmp_path / "alsa.conf").write_text("pcm.!default { type absent }")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    live = tmp_path / "live"
    with (
        socket.socket(type=socket.SOCK_DGRAM) as listener,
        Lab(Settings(hands_free, Stream(person.source_id), headless=True)) as lab,
    ):
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        # This paradigm has no keys, so opening the key output would end the session.
        outputs = Outputs(udp=listener.getsockname(), keys=True)
        names = {"participant": "P01", "paradigm_name": str(tmp_path / "hands-free.toml")}
        board = NeedsBoard(speak=False)
        lab.send(
            Live(live, hands_free_profile, "evidence", 0.1, 0.2, outputs, board=board, **names)
        )
        lab.until(lambda: lab.view.question or lab.view.decoding)
        if question := lab.view.question:  # ALSA is Linux's, so elsewhere there may be sound
            assert question.kind == "sound" and "silent" in question.text
            lab.send(Answer("yes"))
        lab.until(lambda: lab.view.decoding and lab.view.decoding.valid)
        for count, label in enumerate(("10Hz", "9Hz"), 1):
            person.look(label)
            lab.until(lambda count=count: len(lab.of(Utterance)) == count)
        person.look("pause")
        lab.until(lambda: lab.view.decoding.gaze == "paused")
        assert lab.view.decoding.board.calling
        lab.send("answer")
        lab.until(lambda: not lab.view.decoding.board.calling)
        summary, kinds = lab.stop().summary, set()
        with suppress(BlockingIOError):
            while True:
                kinds.add(json.loads(listener.recv(4096))["kind"])
    assert kinds == {"heartbeat", "end"}
    assert [said.kind for said in lab.of(Utterance)] == ["help", "say", "answered"]
    assert replay_differences(live) == ([], [])

    summaries = {live: summary}
    for name, options in {"again": {}, "bolder": {"budget": 0.11}}.items():
        replay = replay_file(live, **options)
        assert replay.said == lab.of(Utterance)
        summaries[tmp_path / name] = save_replay(replay, tmp_path / name)
    for folder, summary in summaries.items():
        assert column(folder / "commands.csv", "label") == ["10Hz", "9Hz"]
        assert column(folder / "selections.csv", "outcome") == ["board", "board", "pausing"]
        assert column(folder / "said.csv", "text")[:2] == ["Help!", "No"]
        assert "Help!" in (folder / "report.html").read_text(encoding="utf-8")
        assert (summary["commands"], summary["withheld_commands"]) == (2, 1)
        assert (summary["participant"], summary["paradigm"]) == ("P01", "hands-free")

    assert read_journal(live / "session.xdf").settings["profile"] == "profile"
    assert not list((live / "profile").glob("recording-*"))
    for path in (path for folder in summaries for path in folder.rglob("*.*")):
        assert tmp_path.parent.name.encode() not in path.read_bytes(), path
