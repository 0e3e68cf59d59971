"""The alarm, and speech. They do without where the machine has no sound or no voice."""

import logging
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from occipita.app.outputs.alarm import sound_alarm

if TYPE_CHECKING:
    from PySide6.QtTextToSpeech import QTextToSpeech

log = logging.getLogger(__name__)

ALARM_PERIOD_MS = 4000


class Alarm(QObject):
    """Sounds again and again until silenced."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._timer = QTimer(self, interval=ALARM_PERIOD_MS)
        self._timer.timeout.connect(self._sound)

    @property
    def ringing(self) -> bool:
        return self._timer.isActive()

    def ring(self, sounded: bool) -> None:
        """`sounded`: the engine has just rung it once."""
        self._timer.start()
        if not sounded:
            self._sound()

    def silence(self) -> None:
        self._timer.stop()

    def _sound(self) -> None:
        sound_alarm()
        QApplication.beep()


class Voice(QObject):
    """`engine` names one of Qt's speech plug-ins. Left out, it is the system's."""

    def __init__(self, parent: QObject, engine: str = "") -> None:
        super().__init__(parent)
        self._engine = engine

    @property
    def available(self) -> bool:
        return self.speech is not None and bool(self.speech.availableVoices())

    def say(self, text: str) -> None:
        if self.speech and self.available:
            self.speech.say(text)

    @cached_property
    def speech(self) -> "QTextToSpeech | None":
        try:
            from PySide6.QtTextToSpeech import QTextToSpeech
        except ImportError:
            log.exception("There is no speech")
            return None
        return QTextToSpeech(self._engine, self)
