"""The strip above every screen that carries news, errors and the alarm."""

import re
from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from occipita.app.desktop.parts import Button, Label, open_path, row, set_tone
from occipita.app.desktop.sound import Alarm
from occipita.app.desktop.theme import Tone
from occipita.folders import log_folder

NEWS_MS = 10_000

# Shared messages give the command line's option as the remedy. These stand for it here.
IN_THE_APP = {
    "--rate": "Decode with › Sampling rate",
    "--stream": "Stream",
    "--channels": "Map channels",
    "--profile": "Profile",
    "--decoder": "Decoder",
    "--network": "Search the lab's network too",
}
OPTION = re.compile(rf"(?<= )({'|'.join(IN_THE_APP)})\b")


class Banner(QFrame):
    """Errors stay until dismissed, and news never hides one. Dismissing silences the alarm."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.hide()
        self.alarm = Alarm(self)
        self.message = Label(wrap=True)
        self._log = Button("Show the log", lambda: open_path(log_folder()))
        self._offer = Button("", self._take_offer)
        self.dismiss_button = Button("Dismiss", self.dismiss)
        self._action: Callable[[], object] | None = None
        self._timer = QTimer(self, singleShot=True, interval=NEWS_MS)
        self._timer.timeout.connect(self.dismiss)
        layout = row((self.message, 1), self._offer, self._log, self.dismiss_button, gap=8)
        layout.setContentsMargins(14, 6, 8, 6)
        self.setLayout(layout)

    @property
    def text(self) -> str:
        return "" if self.isHidden() else self.message.text()

    def tell(
        self,
        text: str,
        tone: Tone = "accent",
        offer: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        """`offer` is a button's text and what it does."""
        text = OPTION.sub(lambda option: f"“{IN_THE_APP[option[0]]}”", text)
        showing_error = not self.isHidden() and self.property("tone") == "bad"
        if showing_error and tone != "bad":
            return
        if self.alarm.ringing:  # its cause, such as a call for help, must stay on show
            self.message.setText(self.text if text in self.text else f"{self.text} {text}")
            return
        self.message.setText(text)
        set_tone(self, tone)
        self._offer.setVisible(offer is not None)
        if offer:
            self._offer.setText(offer[0])
            self._action = offer[1]
        self._log.setVisible(tone == "bad")
        self.dismiss_button.setText("Dismiss")
        if tone == "bad":
            self._timer.stop()
        else:
            self._timer.start()
        self.show()

    def fail(self, text: str) -> None:
        self.tell(text, "bad")

    def raise_alarm(self, text: str, sounded: bool = False) -> None:
        self.fail(text)
        self._log.hide()
        self.dismiss_button.setText("Silence the alarm")
        self.alarm.ring(sounded)

    def dismiss(self) -> None:
        self.alarm.silence()
        self.hide()

    def dismiss_error(self) -> None:
        """Make way for a new attempt, unless the alarm is ringing."""
        if not self.alarm.ringing:
            self.hide()

    def _take_offer(self) -> None:
        self.dismiss()
        if self._action:
            self._action()
