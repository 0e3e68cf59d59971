"""The private channel behind `listen`."""

import os
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import psutil
import pytest

from occipita.api import ControlLost, listen
from occipita.app.outputs import sinks
from occipita.app.outputs.broadcast import Broadcast
from occipita.app.outputs.local import LOOPBACK, LocalSink, Subscription
from occipita.app.outputs.message import Message
from occipita.app.outputs.rendezvous import Endpoint, published, running_endpoints
from occipita.core.errors import UserError
from occipita.core.recording import Command

PRESS = Command(1.0, "上 一\u2028", 0.9)
DECODER = """
import sys
from occipita.app.outputs.local import LocalSink
from occipita.app.outputs.message import Message
sink = LocalSink()
for label in sys.stdin:
    sink.send(Message("press", label.strip(), 0.9, held=label.strip()))
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="it reads POSIX permissions")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Its path is too long for a Unix socket."""
    home = tmp_path / ("a long name 家" * 8)
    monkeypatch.setenv("OCCIPITA_HOME", str(home))
    monkeypatch.setattr("occipita.api.LONGEST_QUEUED_S", 60)  # however busy the machine is
    return home


@pytest.fixture
def broadcast(home):
    with closing(Broadcast()) as broadcast:
        yield broadcast


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_listeners_hear_with_no_output_chosen_whichever_starts_first(home):
    with ThreadPoolExecutor() as pool:
        early = pool.submit(listen, 30, 30)
        with closing(Broadcast()) as broadcast:
            listeners = [early.result(), listen(30, 30)]
            broadcast.use({})
            broadcast.send(PRESS, hold=True)
            assert [next(each) for each in listeners] == [PRESS, PRESS]
    assert [[command.kind for command in each] for each in listeners] == [["release"]] * 2
    assert files_in(home) == []


def test_several_decoders_are_refused(broadcast):
    with closing(Broadcast()), pytest.raises(UserError, match="Several decoders"):
        listen(0)


def test_a_colleagues_decoder_on_lsl_is_never_heard(broadcast, monkeypatch, tmp_path):
    broadcast.use({"LSL": sinks.LslSink})
    monkeypatch.setenv("OCCIPITA_HOME", str(tmp_path / "mine"))
    with pytest.raises(UserError, match="No decoder"):
        listen(0)


def test_a_decoder_is_found_from_another_shell_and_leaves_nothing_when_killed(
    monkeypatch, tmp_path
):
    monkeypatch.delenv("OCCIPITA_HOME")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    moved = ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "TMPDIR")
    shell = os.environ | dict.fromkeys(moved, str(tmp_path / "elsewhere"))
    command = [sys.executable, "-c", DECODER]
    with subprocess.Popen(command, env=shell, stdin=subprocess.PIPE, bufsize=0) as decoder:
        commands = listen(60, 60)
        decoder.stdin.write(b"left\n")
        assert next(commands).label == "left"
        decoder.kill()
    assert next(commands).kind == "release"
    with pytest.raises(ControlLost):
        next(commands)
    with pytest.raises(UserError, match="No decoder"):
        listen(0)
    assert files_in(tmp_path) == []


def test_the_port_is_local_and_gives_nothing_without_the_token(broadcast):
    (endpoint,) = running_endpoints()
    ours = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert {address.ip for address in ours if address.port == endpoint.port} == {LOOPBACK}
    address = LOOPBACK, endpoint.port
    with socket.create_connection(address) as mute, socket.create_connection(address, 30) as wrong:
        wrong.sendall(Endpoint(0).listener_token.encode())
        commands = listen(30, 30)
        broadcast.send(PRESS, hold=False)
        assert next(commands) == PRESS
        assert wrong.recv(1) == b""
        mute.shutdown(socket.SHUT_WR)
        assert mute.recv(1) == b""


def test_another_program_at_a_decoders_port_is_not_believed(broadcast):
    (endpoint,) = running_endpoints()
    assert Subscription.open(replace(endpoint, decoder_token=Endpoint(0).decoder_token)) is None


def test_a_decoder_that_closes_as_it_is_found_is_passed_over():
    with closing(LocalSink()) as sink:
        (endpoint,) = running_endpoints()
        sink.send(Message("end"))
        assert Subscription.open(endpoint) is None
    with published(endpoint), pytest.raises(UserError, match="No decoder"):
        listen(0)


def test_a_listener_that_never_reads_is_cut_off_and_holds_nobody_up():
    with closing(LocalSink()) as sink:
        with closing(Subscription.open(*running_endpoints())) as deaf:
            commands, count, heard = listen(30, 30), 1000, 0
            for _ in range(count):
                sink.send(Message("press", "x" * 20_000))
                assert next(commands).kind == "press"
            with suppress(ConnectionError):
                while heard < count:
                    heard += len(deaf.receive(30))
        assert heard < count


@posix
def test_the_tokens_are_kept_from_other_accounts(home):
    Broadcast().close()
    (folder,) = home.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    Broadcast().close()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@posix
def test_another_accounts_folder_is_not_used_and_control_goes_on(home, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)  # so it owns no folder here
    with closing(Broadcast()) as broadcast:
        broadcast.send(PRESS, hold=False)
        assert "other accounts can open" in broadcast.faults[0]
        assert files_in(home) == []
    with pytest.raises(UserError, match="other accounts can open"):
        listen(0)
