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
        """Whether it has been rung and not yet silenced."""
        return self._timer.isActive()

    def ring(self, sounded: bool) -> None:
        """Start repeating. `sounded` skips the first sound, which the engine has just played."""
        self._timer.start()
        if not sounded:
            self._sound()

    def silence(self) -> None:
        """Stop repeating. A sound that is playing finishes."""
        self._timer.stop()

    def _sound(self) -> None:
        sound_alarm(self.sound)
        QApplication.beep()
