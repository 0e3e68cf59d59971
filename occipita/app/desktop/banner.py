"""The strip under every screen that shows notices, errors, the alarm and a call for help."""

import re
from collections.abc import Callable

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from occipita.app.desktop.parts import Button, Label, column, open_path, row, set_tone
from occipita.app.desktop.sound import Alarm
from occipita.app.desktop.theme import Tone
from occipita.system.folders import log_folder

NOTICE_MS = 10_000  # until a notice that is not an error goes
STRIP_PX = 44  # the height of a notice of one or two lines
SIDE_PX, GAP_PX = 18, 7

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


class Banner(QWidget):
    """A notice and, separately, a call for help.

    An error stays until it is dismissed, and no milder notice replaces it. Dismissing also
    silences a fault's alarm. A call stays until it is answered or ended.
    """

    answered = Signal()  # the carer has answered a call for help

    def __init__(self) -> None:
        super().__init__()
        self.alarm, self.help_alarm = Alarm(self), Alarm(self, "help")
        self.message, self.call = Label(wrap=True), Label(role="figure", wrap=True)
        self._log = Button("Show the log", lambda: open_path(log_folder()))
        self._offer = Button("", self._take_offer)
        self.dismiss_button = Button("Dismiss", self.dismiss)
        self.answer_button = Button("Answer the call", self._answer)
        self._action: Callable[[], object] | None = None
        self._timer = QTimer(self, singleShot=True, interval=NOTICE_MS)
        self._timer.timeout.connect(self.dismiss)
        self._notice = _strip("banner", self.message, self._offer, self._log, self.dismiss_button)
        self._call = _strip("call", self.call, self.answer_button)
        self.setLayout(column(self._notice, self._call, gap=4))

    @property
    def calling(self) -> bool:
        """Whether a call for help is still unanswered."""
        return not self._call.isHidden()

    @property
    def text(self) -> str:
        """All that is on show: the call, and then the notice."""
        return " ".join(filter(None, (self.call.text(), self.message.text())))

    def tell(
        self,
        text: str,
        tone: Tone = "accent",
        offer: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        """Show a notice, which times out unless `tone` is bad. `offer` is (button text, action)."""
        text = OPTION.sub(lambda option: f"“{IN_THE_APP[option[0]]}”", text)
        shown = self.message.text()
        if shown and self._notice.property("tone") == "bad" and tone != "bad":
            return
        if self.alarm.ringing:  # its cause must stay on show
            self.message.setText(shown if text in shown else f"{shown} {text}")
            return
        self.message.setText(text)
        set_tone(self._notice, tone)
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
        self._notice.show()

    def fail(self, text: str) -> None:
        """Show an error, with a button for the log, until it is dismissed."""
        self.tell(text, "bad")

    def raise_alarm(self, text: str, sounded: bool = False) -> None:
        """Ring for a fault that leaves the participant without control."""
        self.fail(text)
        self._log.hide()
        self.dismiss_button.setText("Silence the alarm")
        self.alarm.ring(sounded)

    def call_for_help(self, text: str, sounded: bool = False) -> None:
        """Show the call and ring, until the carer answers it or `end_call` is called."""
        self.call.setText(text)
        self._call.show()
        if not self.help_alarm.ringing:
            self.help_alarm.ring(sounded)
            QApplication.alert(self.window())

    def end_call(self) -> None:
        """Take the call away, without emitting `answered`."""
        self.help_alarm.silence()
        self.call.clear()
        self._call.hide()

    def dismiss(self) -> None:
        """Hide the notice and silence its alarm. A call for help stays."""
        self.alarm.silence()
        self.message.clear()
        self._notice.hide()

    def dismiss_error(self) -> None:
        """Hide the notice before a new attempt, unless the alarm is ringing."""
        if not self.alarm.ringing:
            self.dismiss()

    def _answer(self) -> None:
        self.end_call()
        self.answered.emit()

    def _take_offer(self) -> None:
        self.dismiss()
        if self._action:
            self._action()


class BannerHost(QWidget):
    """A body, with room kept for the banner at its foot, so that no notice moves anything.

    A banner that needs more than that room grows upwards, over the body.
    """

    def __init__(self, body: QWidget, banner: Banner) -> None:
        super().__init__()
        self._banner = banner
        layout = column(body)
        layout.setContentsMargins(SIDE_PX, 12, SIDE_PX, STRIP_PX + 2 * GAP_PX)
        self.setLayout(layout)
        banner.setParent(self)

    def event(self, event: QEvent) -> bool:
        """Place the banner again whenever its size or the host's changes."""
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._place_banner()
        return super().event(event)

    def _place_banner(self) -> None:
        width = self.width() - 2 * SIDE_PX
        height = max(0, self._banner.heightForWidth(width))
        self._banner.setGeometry(SIDE_PX, self.height() - GAP_PX - height, width, height)


def _strip(name: str, words: Label, *buttons: Button) -> QFrame:
    strip = QFrame()
    strip.setObjectName(name)
    layout = row((words, 1), *buttons, gap=8)
    layout.setContentsMargins(14, 4, 6, 4)
    strip.setLayout(layout)
    strip.hide()
    return strip
