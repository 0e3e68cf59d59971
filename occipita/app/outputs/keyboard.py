"""Key presses for the program that has the focus: XTEST on Linux, and pynput elsewhere."""

import sys
import time
from abc import ABC, abstractmethod
from typing import Any

from occipita.app.outputs.focus import foreground_pids, x11_focus_pids
from occipita.core.errors import UserError
from occipita.system.child import family_pids

TAP_S = 0.03  # programs that poll the keyboard miss a shorter tap

# Keys have pynput's names on every system. These are X11's for them.
KEYSYMS = {
    **{name: name.title() for name in ("up", "down", "left", "right", "home", "end", "tab")},
    **{name: name.title() for name in ("delete", "insert", "menu", "pause", "page_up")},
    **{name: name.title() for name in ("page_down", "caps_lock", "num_lock", "scroll_lock")},
    **{f"f{number}": f"F{number}" for number in range(1, 25)},
    **{
        name + side: f"{keysym}_{'R' if side == '_r' else 'L'}"
        for name, keysym in {
            "alt": "Alt",
            "cmd": "Super",
            "ctrl": "Control",
            "shift": "Shift",
        }.items()
        for side in ("", "_l", "_r")
    },
    "alt_gr": "ISO_Level3_Shift",
    "backspace": "BackSpace",
    "enter": "Return",
    "esc": "Escape",
    "print_screen": "Print",
    "space": "space",
    "media_next": "XF86_AudioNext",
    "media_play_pause": "XF86_AudioPlay",
    "media_previous": "XF86_AudioPrev",
    "media_stop": "XF86_AudioStop",
    "media_volume_down": "XF86_AudioLowerVolume",
    "media_volume_mute": "XF86_AudioMute",
    "media_volume_up": "XF86_AudioRaiseVolume",
}
UNICODE_KEYSYMS = 0x01000000  # X11's keysym for a character beyond Latin-1 is this plus its code


class Keyboard(ABC):
    """One system's way to press keys."""

    def chord(self, text: str) -> list[Any]:
        """The keys of "a", "up" or "ctrl+z", ready for `tap`."""
        parts = [text] if len(text) == 1 else [part.strip() for part in text.split("+")]
        try:
            return [self._key(part if len(part) == 1 else part.lower()) for part in parts]
        except KeyError:
            raise UserError(
                f"There is no key {text!r}. Use a character, a name such as up, space or enter, "
                "or a chord such as ctrl+z."
            ) from None

    def tap(self, chord: list[Any]) -> None:
        """Press the keys in order, and let them all go. Refuses to type into our own windows."""
        if self._focus_pids() & family_pids():
            raise UserError(
                "Occipita's own window has the keyboard, so no key was pressed. Click the program "
                "that the keys are for"
            )
        self._tap(chord)

    @abstractmethod
    def close(self) -> None:
        """Leave the system's keyboard as it was."""

    @abstractmethod
    def _focus_pids(self) -> set[int]:
        """The process that would get the keys."""

    @abstractmethod
    def _tap(self, chord: list[Any]) -> None:
        """Send the key events."""

    @abstractmethod
    def _key(self, name: str) -> Any:
        """The key for a character or a name. Raises KeyError for an unknown name."""


def open_keyboard() -> Keyboard:
    """This system's keyboard. Raises UserError where keys cannot be pressed."""
    return X11Keyboard() if sys.platform == "linux" else PynputKeyboard()


class X11Keyboard(Keyboard):
    """Real key events, which no program can tell from a typist's. Its keys are keysyms."""

    def __init__(self) -> None:
        from Xlib import XK
        from Xlib.display import Display
        from Xlib.error import DisplayError

        try:
            self._display = Display()
        except DisplayError as error:
            raise UserError("Key presses need a desktop. On Linux, use an X11 one.") from error
        XK.load_keysym_group("xf86")
        XK.load_keysym_group("xkb")
        self._borrowed: dict[int, int] = {}  # the keycode lent to each keysym not on the layout

    def _focus_pids(self) -> set[int]:
        return x11_focus_pids(self._display)

    def _tap(self, chord: list[int]) -> None:
        from Xlib import X

        codes = list(dict.fromkeys(code for keysym in chord for code in self._codes(keysym)))
        for event, order in ((X.KeyPress, codes), (X.KeyRelease, codes[::-1])):
            for code in order:
                self._display.xtest_fake_input(event, code)
            self._display.sync()
            time.sleep(TAP_S * (event == X.KeyPress))

    def close(self) -> None:
        """Unmap the borrowed keycodes, and disconnect from the X server."""
        for code in self._borrowed.values():
            self._display.change_keyboard_mapping(code, [(0, 0)])
        self._display.sync()
        self._display.close()

    def _key(self, name: str) -> int:
        from Xlib import XK

        if len(name) > 1:
            return XK.string_to_keysym(KEYSYMS[name])
        return ord(name) if ord(name) < 0x100 else UNICODE_KEYSYMS + ord(name)

    def _codes(self, keysym: int) -> list[int]:
        """The keycodes that give `keysym`: its key, after Shift if it needs that."""
        for code, level in self._display.keysym_to_keycodes(keysym):
            if level < 2:
                return [*(self._codes(self._key("shift")) if level else ()), code]
        if keysym not in self._borrowed:
            self._borrowed[keysym] = self._spare_code()
            self._display.change_keyboard_mapping(self._borrowed[keysym], [(keysym, keysym)])
        return [self._borrowed[keysym]]

    def _spare_code(self) -> int:
        """A keycode that the layout does not use, or else the one that was borrowed first."""
        first, last = self._display.display.info.min_keycode, self._display.display.info.max_keycode
        layout = self._display.get_keyboard_mapping(first, last - first + 1)
        spare = [code for code, keysyms in enumerate(layout, first) if not any(keysyms)]
        return spare[-1] if spare else self._borrowed.pop(next(iter(self._borrowed)))


class PynputKeyboard(Keyboard):
    """Windows' and macOS's own key events."""

    def __init__(self) -> None:
        try:
            from pynput import keyboard
        except ModuleNotFoundError as error:
            raise UserError("Key presses need the keys extra. Run: pip install pynput") from error
        self._controller, self._named = keyboard.Controller(), keyboard.Key

    def _focus_pids(self) -> set[int]:
        return foreground_pids()

    def _tap(self, chord: list[Any]) -> None:
        with self._controller.pressed(*chord):
            time.sleep(TAP_S)

    def close(self) -> None:
        """Nothing needs undoing, since the layout is never changed."""
        pass

    def _key(self, name: str) -> Any:
        return name if len(name) == 1 else self._named[name]
