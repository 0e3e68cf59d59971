import sys

import pytest

from occipita.app.outputs.keyboard import KEYSYMS, open_keyboard
from occipita.app.outputs.message import Message
from occipita.app.outputs.sinks import KeySink
from occipita.core.errors import UserError
from occipita.paradigm import load_paradigm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it watches an X11 window")


@pytest.fixture
def typed(display, monkeypatch):
    """Focus a window, and give a function that waits for the next keysyms pressed in it."""
    from Xlib import X
    from Xlib.display import Display

    monkeypatch.setenv("DISPLAY", display)
    server = Display()
    window = server.screen().root.create_window(
        0, 0, 50, 50, 0, X.CopyFromParent, override_redirect=True, event_mask=X.KeyPressMask
    )
    window.map()
    window.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)
    server.sync()

    def take(count):
        keysyms = []
        while len(keysyms) < count:
            if (event := server.next_event()).type == X.KeyPress:
                assert not event.send_event  # terminals ignore those
                (levels,) = server.get_keyboard_mapping(event.detail, 1)
                keysyms.append(levels[bool(event.state & X.ShiftMask)] or levels[0])
        return keysyms

    yield take
    server.close()


def test_a_press_taps_its_key(typed):
    sink = KeySink(load_paradigm("arrows"))
    sink.send(Message("release", "down"))
    sink.send(Message("press", "up"))
    assert typed(1) == [0xFF52]
    sink.close()


@pytest.mark.parametrize(
    ("text", "keysyms"),
    [("a", [0x61]), ("A", [0xFFE1, 0x41]), ("Ctrl + z", [0xFFE3, 0x7A]), ("茶", [0x1008336])],
)
def test_characters_and_chords_arrive_as_real_key_events(typed, text, keysyms):
    keyboard = open_keyboard()
    keyboard.tap(keyboard.chord(text))
    assert typed(len(keysyms)) == keysyms
    keyboard.close()


def test_every_name_is_a_key_and_no_other_is(typed):
    keyboard = open_keyboard()
    assert all(keyboard.chord(name)[0] for name in KEYSYMS)
    with pytest.raises(UserError, match="no key 'upp'"):
        keyboard.chord("upp")
    keyboard.close()
