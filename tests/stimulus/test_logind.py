from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from occipita.stimulus.window_systems.x11 import Logind

pytest.importorskip("jeepney", reason="only Linux has a login manager on D-Bus")


@pytest.mark.parametrize(
    ("body", "locked"),
    [((("b", True),), True), ((("b", False),), False), (("No such session",), False)],
)
def test_the_login_managers_lock_is_reported(monkeypatch, body, locked):
    bus = Mock(send_and_get_reply=Mock(return_value=SimpleNamespace(body=body)))
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    monkeypatch.setattr("jeepney.io.blocking.open_dbus_connection", lambda name: bus)
    assert Logind().locked() is locked
    (message,) = bus.send_and_get_reply.call_args.args
    assert message.body == ("org.freedesktop.login1.Session", "LockedHint")
