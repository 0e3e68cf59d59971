"""The app's alarm, which goes on until a carer silences it."""

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from occipita.app.outputs.alarm import ALARM_PERIOD_S, Sound, sound_alarm


class Alarm(QObject):
    """Sounds again and again until silenced."""

    def __init__(self, parent: QObject, sound: Sound = "fault") -> None:
        super().__init__(parent)
        self.sound = sound
        self._timer = QTimer(self, interval=round(1000 * ALARM_PERIOD_S))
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
        sound_alarm(self.sound)
        QApplication.beep()
