"""Replies as another machine would send them, made up here: only loopback is ever reached."""

import re
import socket

import pylsl
import pytest

from occipita.acquisition import inlet
from occipita.acquisition.amplifier import NoStream
from occipita.system import lsl
from tests.acquisition.rig import Outlet


class Reply:
    """A search's result that copies a stream of this machine's, host name and all."""

    def __init__(self, info, uid, port=None):
        self._uid, self._xml = uid, info.as_xml()
        if port is not None:
            self._xml = re.sub(r"(?<=<v4data_port>)\d+", str(port), self._xml)

    def as_xml(self):
        return self._xml

    def uid(self):
        return self._uid

    def __getattr__(self, name):
        raise AssertionError(f"A stream from another machine was asked for its {name}.")


@pytest.fixture
def own(name):
    with Outlet(name):
        yield pylsl.resolve_byprop("name", name, timeout=60)[0]


@pytest.fixture
def foreign(own):
    with socket.socket() as unused:
        unused.bind((lsl.LOOPBACK, 0))
        yield [Reply(own, "theirs", port) for port in (None, 0, unused.getsockname()[1])]


def test_only_this_machines_streams_are_in_scope_unless_asked(own, foreign, monkeypatch):
    assert [info.uid() for info in lsl.in_scope([*foreign, own])] == [own.uid()]
    monkeypatch.setenv(lsl.NETWORK_VARIABLE, "1")
    assert lsl.in_scope(foreign) == foreign


def test_a_reply_that_poses_as_a_local_stream_leads_to_the_local_one(own):
    (found,) = lsl.in_scope([Reply(own, own.uid())])
    assert f"<v4address>{lsl.LOOPBACK}<" in found.as_xml()
    assert pylsl.StreamInlet(found).pull_sample(60)[0]


def test_another_machines_reply_is_neither_listed_nor_opened(foreign, monkeypatch):
    monkeypatch.setattr(pylsl, "resolve_streams", lambda _: foreign)
    assert inlet.find_streams() == []
    with pytest.raises(NoStream, match="on this machine"):
        inlet.connect(wait_s=0)
