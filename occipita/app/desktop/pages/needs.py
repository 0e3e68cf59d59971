"""The needs board: commands become phrases, shown here and said aloud."""

from datetime import datetime

from PySide6.QtWidgets import QCheckBox

from occipita.app.board import Board, Phrasebook, Utterance
from occipita.app.desktop.banner import Banner
from occipita.app.desktop.dialogs import PhrasebookDialog
from occipita.app.desktop.pages.page import Page
from occipita.app.desktop.pages.trials import PauseButton
from occipita.app.desktop.parts import Button, Label, Table, card, column, row
from occipita.app.desktop.session import Session
from occipita.app.desktop.widgets.preview import Preview
from occipita.app.engine.messages import Captions, Closed, Finished, Look, Snapshot
from occipita.app.outputs.speech import Voice
from occipita.decoder.steps import Command

HELP = "The participant is calling for help."


class NeedsPage(Page):
    """The board goes on working while another screen is shown."""

    title = "Needs board"

    def __init__(self, session: Session, banner: Banner) -> None:
        super().__init__(session, banner)
        self.start_button = Button("Start the board", self._start, "primary")
        self.edit_button = Button("Edit the pages…", self._edit)
        self.pause_button = PauseButton(session)
        self.stop_button = Button("Stop and save", lambda: session.send("stop"))
        self.said = Label(role="huge", wrap=True)
        self.place, self.preview = Label(role="heading"), Preview()
        self.log = Table("Time", "Phrase", wide=1, empty="Nothing yet")
        self.log.setAccessibleName("What was said")
        self.speak = QCheckBox("Say it aloud")
        self.speak.setChecked(True)
        self.voice = Voice()
        self.running = False
        self.board = Board(Phrasebook(), ())
        self._phrasebook = Phrasebook()
        self._message = ""
        self._sent: Captions | None = None

        left = column(card("", self.said), (card("", self.place, (self.preview, 1)), 1))
        self.arrange(
            (self.edit_button, self.stop_button, self.pause_button, self.start_button),
            (row((left, 5), (card("Said", self.log, self.speak), 2)), 1),
        )
        self.preview.clicked.connect(self._click)
        session.reported.connect(self._reported)
        session.ticked.connect(self._keep_in_step)
        self._forget()

    def reload(self) -> None:
        self.start_button.setVisible(not self.running)
        self.pause_button.setVisible(self.running)
        self.stop_button.setVisible(self.running)
        self.edit_button.setEnabled(self.session.participant is not None)
        if not self.voice.available:
            self.speak.setText("No voice is installed")
            self.speak.setChecked(False)
            self.speak.setEnabled(False)
        if not self.running:
            participant = self.session.participant
            self._use(participant.phrasebook() if participant else Phrasebook())

    def refresh(self) -> None:
        session, view = self.session, self.session.snapshot
        self.start_button.setEnabled(session.can_start or session.activity == "control")
        if not self.running and session.activity == "control":
            self.hint.setText("Control is running. The board can take its commands from here on.")
        elif not self.running:
            self.invite("The squares get phrases as captions. No new calibration is needed.")
        elif session.simulated and _listening(view):
            self.hint.setText("Click a square, and the simulated participant looks at it.")
        else:
            self.hint.setText(view.status)
        self.place.setText(self.board.title)
        evidence = view.decoding.progress if view.decoding and self.running else ()
        by_label = dict(zip(session.paradigm.labels, evidence, strict=False))
        self.preview.show_paradigm(session.paradigm, None, self.board.captions, by_label)

    def _labels(self) -> tuple[str, ...]:
        return tuple(t.label for t in self.session.paradigm.targets if t.action == "command")

    def _use(self, phrasebook: Phrasebook) -> None:
        self._phrasebook = phrasebook
        self.board = Board(phrasebook, self._labels())

    def _start(self) -> None:
        if self.session.activity is None:
            self.session.go_live()
        self.running, self._sent, self._message = True, None, ""
        self.reload()
        self.take_focus()

    def _edit(self) -> None:
        def save(phrasebook: Phrasebook) -> None:
            if self.session.participant:
                self.session.participant.save_phrasebook(phrasebook)
            self._use(phrasebook)

        PhrasebookDialog(self, self._phrasebook, save)

    def _click(self, label: str) -> None:
        if self.running and self.session.simulated:
            self.session.send(Look(label if label in self.session.paradigm.labels else None))

    def _keep_in_step(self) -> None:
        """Follow the profile's targets, and keep the participant's captions up to date."""
        if self.board.labels != self._labels():
            self._use(self._phrasebook)
        if self.running and self.session.snapshot.phase == "control":
            captions = Captions(self.board.captions, self._message)
            if captions != self._sent:
                self._sent = captions
                self.session.send(captions)

    def _reported(self, event: object) -> None:
        if isinstance(event, Finished):
            self.running = False
        elif isinstance(event, Closed):
            self._forget()
        elif isinstance(event, Command) and event.kind == "press" and self.running:
            if self.session.simulated:
                self.session.send(Look(None))
            if utterance := self.board.choose(event.label):
                self._utter(utterance)

    def _forget(self) -> None:
        self.running = False
        self.log.clear()
        self.said.say("Waiting for a phrase", "muted")

    def _utter(self, utterance: Utterance) -> None:
        self._message = utterance.text
        self.said.say(utterance.text, "bad" if utterance.kind == "help" else "text")
        self.log.prepend((f"{datetime.now():%H:%M:%S}", utterance.text))
        if self.speak.isChecked():
            self.voice.say(utterance.text)
        if utterance.kind == "help":
            self.banner.raise_alarm(HELP)
        elif utterance.kind == "no help" and self.banner.text == HELP:
            self.banner.dismiss()


def _listening(view: Snapshot) -> bool:
    suspended = view.paused or bool(view.decoding and view.decoding.suspended)
    return view.phase == "control" and view.health.streaming and not suspended
