import json
import socket
import threading
import time
from contextlib import closing

import pylsl
import pytest

from occipita.api import ControlLost, listen
from occipita.app.outputs import sinks
from occipita.app.outputs.broadcast import Broadcast
from occipita.app.outputs.message import LONGEST_QUEUED_S
from occipita.core.errors import UserError
from occipita.core.recording import Command
from occipita.paradigm import load_paradigm
from tests.waiting import until

PRESS = Command(1.0, "上", 0.9)


class Collector:
    def __init__(self):
        self.messages = []
        self.open = threading.Event()
        self.open.set()

    def send(self, message):
        self.open.wait()
        self.messages.append(message)

    def close(self):
        pass

    @property
    def kinds(self):
        return [message.kind for message in self.messages]


class Broken(Collector):
    def send(self, message):
        raise BrokenPipeError("the reader has gone")


@pytest.fixture
def broadcast():
    with closing(Broadcast()) as broadcast:
        yield broadcast


def test_closing_releases_what_is_held(broadcast):
    sink = Collector()
    broadcast.use({"test": lambda: sink})
    broadcast.send(PRESS, hold=True)
    until(lambda: sink.messages)
    broadcast.close()
    until(lambda: sink.kinds == ["press", "release", "end"])
    assert [message.held for message in sink.messages] == ["上", None, None]


def test_blocked_and_failing_outputs_hold_nothing_up_and_send_nothing_stale(broadcast):
    good, slow = Collector(), Collector()
    slow.open.clear()
    broadcast.use({"good": lambda: good, "slow": lambda: slow, "broken": Broken})
    broadcast.heartbeat(0.0, "active")
    until(lambda: len(broadcast.faults) == 2, "both faults to be reported")
    broadcast.send(PRESS, hold=True)
    broadcast.send(Command(2.0, "上", 0.0, "release"), hold=True)
    until(lambda: good.kinds == ["heartbeat", "press", "release"])
    time.sleep(LONGEST_QUEUED_S + 0.1)
    slow.open.set()
    until(lambda: slow.kinds == ["heartbeat", "release"])


def test_udp_carries_json(broadcast):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(30)
        broadcast.use({"UDP": lambda: sinks.UdpSink(*server.getsockname())})
        broadcast.send(PRESS, hold=False)
        message = json.loads(server.recv(4096))
    assert message.items() >= {"kind": "press", "label": "上", "held": None}.items()


def test_json_lines_are_ascii(broadcast, capfd):
    broadcast.use({"JSON": sinks.JsonSink})
    broadcast.send(PRESS, hold=False)
    broadcast.close()
    lines = capfd.readouterr().out.encode("ascii").splitlines()
    assert [json.loads(line)["label"] for line in lines] == ["上", None]


def test_lsl_carries_bare_labels_beside_the_python_api(broadcast):
    broadcast.use({"LSL": sinks.LslSink})
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", sinks.COMMANDS_STREAM, timeout=30)[0])
    inlet.open_stream(30)
    commands = listen(wait_s=30, silence_s=30)
    broadcast.heartbeat(0.0, "active")
    broadcast.send(PRESS, hold=True)
    assert next(commands) == PRESS
    assert inlet.pull_sample(30)[0] == ["上"]
    broadcast.send(Command(1.5, "上", 0.9, "repeat"), hold=True)
    time.sleep(2 * LONGEST_QUEUED_S)  # a slow consumer must not act on it
    broadcast.close()  # nor take an end that it was too busy to hear for a crash
    assert [command.kind for command in commands] == ["release"]


def test_the_python_api_releases_and_raises_when_the_heartbeat_stops(broadcast):
    commands = listen(wait_s=30, silence_s=1.0)
    broadcast.send(PRESS, hold=True)
    assert [next(commands).kind, next(commands).kind] == ["press", "release"]
    with pytest.raises(ControlLost):
        next(commands)


def test_keys_need_a_binding():
    with pytest.raises(UserError, match="key ="):
        sinks.KeySink(load_paradigm())
