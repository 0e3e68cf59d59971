"""The needs board's sound: its phrases, and a call for help that rings until it ends."""

import math
from time import monotonic

from occipita.app.engine.messages import NeedsBoard
from occipita.app.engine.ui import UiConnection
from occipita.app.outputs.alarm import ALARM_PERIOD_S, sound_alarm
from occipita.app.outputs.speech import Voice
from occipita.communication.board import Utterance


class Speaker:
    """Sounds what the board says, as `board` asks."""

    def __init__(self, ui: UiConnection) -> None:
        self.board = NeedsBoard()
        self._ui, self._voice = ui, Voice()
        self._rung_s = math.inf  # while there is no call

    def say(self, said: Utterance) -> None:
        """Speak the participant's words, and begin or end the ringing."""
        if said.kind == "help":
            self._ring()
        elif said.kind != "say":
            self._rung_s = math.inf
        if self.board.speak and said.kind != "answered":
            self._voice.say(said.text)

    def keep_calling(self) -> None:
        """Ring again when it is time, unless the UI does that and is alive to do it."""
        ours = self.board.repeat_call or self._ui.hung
        if ours and monotonic() - self._rung_s > ALARM_PERIOD_S:
            self._ring()

    def _ring(self) -> None:
        self._rung_s = monotonic()
        sound_alarm("help")
