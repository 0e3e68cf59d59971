"""A call for help is heard as one, and no key reaches Occipita itself."""

import sys
from contextlib import closing
from multiprocessing import Pipe
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from occipita.app.engine import speaker
from occipita.app.engine.messages import NeedsBoard, Settings
from occipita.app.engine.ui import Stopped, UiConnection
from occipita.app.outputs import focus
from occipita.app.outputs.alarm import ALARM_PERIOD_S, RATE_HZ
from occipita.app.outputs.keyboard import open_keyboard
from occipita.communication.board import Utterance
from occipita.core.errors import UserError
from occipita.paradigm import load_paradigm
from occipita.system import child
from tests.app.outputs.focused_window import focused_window
from tests.app.outputs.test_alarm import TO_FILE, run_with

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs ALSA and X11")
CHECK = "from occipita.app.outputs.alarm import sound_problem\nprint(sound_problem())\n"


@linux
def test_a_call_for_help_has_a_rising_tune_of_its_own(tmp_path):
    heard = tmp_path / "heard"
    assert (
        run_with(TO_FILE.format(heard), tmp_path, CHECK + "sound_alarm('help')").stdout == "None\n"
    )
    tones = np.array_split(np.trim_zeros(np.fromfile(heard, np.float32)), 16)
    pitches_hz = [np.abs(np.fft.rfft(tone, RATE_HZ)).argmax() for tone in tones]
    assert pitches_hz == pytest.approx([1047, 1319, 1568, 2093] * 4, abs=2)


@linux
def test_the_lack_of_a_loudspeaker_is_found(tmp_path):
    assert "would be silent" in run_with("pcm.!default { type absent }", tmp_path, CHECK).stdout


@pytest.mark.parametrize(
    ("repeat_call", "hung", "rings"), [(True, False, 3), (False, False, 1), (False, True, 3)]
)
def test_a_call_rings_until_it_ends_unless_the_ui_does(monkeypatch, repeat_call, hung, rings):
    rung, words, now = [], [], SimpleNamespace(s=0.0)
    monkeypatch.setattr(speaker, "sound_alarm", rung.append)
    monkeypatch.setattr(speaker, "Voice", lambda: SimpleNamespace(say=words.append))
    monkeypatch.setattr(speaker, "monotonic", lambda: now.s)
    sounds = speaker.Speaker(SimpleNamespace(hung=hung))
    sounds.board = NeedsBoard(repeat_call=repeat_call)
    for text, kind in (("Help!", "help"), ("Yes", "say"), ("Answered.", "answered")):
        sounds.say(Utterance(now.s, text, kind))
        now.s += ALARM_PERIOD_S + 1
        sounds.keep_calling()
    assert (rung, words) == (["help"] * rings, ["Help!", "Yes"])


@linux
@pytest.mark.parametrize("by_pointer", [False, True])
def test_no_key_is_pressed_in_a_window_of_our_own(display, monkeypatch, by_pointer):
    monkeypatch.setenv("DISPLAY", display)
    with (
        closing(child.Child(focused_window, by_pointer)) as window,
        closing(open_keyboard()) as keyboard,
    ):
        assert window.receive(60) == ["focused"]
        with pytest.raises(UserError, match="own window"):
            keyboard.tap(keyboard.chord("up"))


def test_the_focus_on_windows_and_macos(monkeypatch):
    active = {"NSApplicationProcessIdentifier": 12}
    workspace = Mock(**{"sharedWorkspace.return_value.activeApplication.return_value": active})
    monkeypatch.setitem(sys.modules, "AppKit", SimpleNamespace(NSWorkspace=workspace))
    monkeypatch.setitem(sys.modules, "win32gui", SimpleNamespace(GetForegroundWindow=lambda: 7))
    owner = SimpleNamespace(GetWindowThreadProcessId={7: (10, 11)}.get)
    monkeypatch.setitem(sys.modules, "win32process", owner)
    for platform, pid in (("win32", 11), ("darwin", 12)):
        monkeypatch.setattr(focus, "sys", SimpleNamespace(platform=platform))
        assert focus.foreground_pids() == {pid}


def test_closing_the_console_on_windows_ends_control_as_a_dead_ui_does(monkeypatch):
    api, events = Mock(), SimpleNamespace(CTRL_C_EVENT=0, CTRL_BREAK_EVENT=1)
    monkeypatch.setitem(sys.modules, "win32api", api)
    monkeypatch.setitem(sys.modules, "win32con", events)
    monkeypatch.setattr(child, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(child, "CONSOLE_CLOSE_S", 0.0)
    ours, theirs = Pipe()
    ui = UiConnection(theirs, Settings(load_paradigm()))
    child.on_console_close(ui.disconnect)
    handle = api.SetConsoleCtrlHandler.call_args.args[0]
    assert not handle(0) and not ui.closing
    assert handle(2)
    ui.disconnect()  # the pipe closes too
    assert ui.disconnected
    with pytest.raises(Stopped):
        ui.poll()
    ui.finish()
    ours.close()
