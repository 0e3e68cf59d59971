"""The needs board, as the engine runs it: its squares, what was said, and a call for help."""

from datetime import datetime

from PySide6.QtWidgets import QCheckBox

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.dialogs import PhrasebookDialog, confirm
from occipita.app.desktop.pages.page import AppPage
from occipita.app.desktop.pages.trials import PauseButton
from occipita.app.desktop.parts import Button, Label, TableView, card, column, row
from occipita.app.desktop.state import AppState
from occipita.app.desktop.widgets.preview import Preview
from occipita.app.engine.messages import Closed, Finished, Look, NeedsBoard, Snapshot
from occipita.app.outputs.alarm import sound_alarm, sound_problem
from occipita.app.outputs.speech import Voice
from occipita.communication.board import Board, BoardView, Utterance
from occipita.communication.interpreter import board_labels
from occipita.communication.phrasebook import Phrasebook
from occipita.core.recording import Command

HELP = "The participant is calling for help."
TRIED = "That was the call for help. If it was too quiet, turn the volume up and try again."


class NeedsPage(AppPage):
    """The board goes on working while another screen is shown."""

    title = "Needs board"

    def __init__(self, state: AppState, banner: Banner) -> None:
        super().__init__(state, banner)
        self.start_button = Button("Start the board", self._check_and_start, "primary")
        self.edit_button = Button("Edit the pages…", self._edit)
        self.sound_button = Button("Try the sound", self._try_sound)
        self.pause_button = PauseButton(state)
        self.stop_button = Button("Stop and save", lambda: state.send("stop"))
        self.said = Label(role="huge", wrap=True)
        self.place, self.preview = Label(role="heading"), Preview()
        self.log = TableView("Time", "Phrase", wide=1, empty="Nothing yet")
        self.log.setAccessibleName("What was said")
        self.silent = Label(wrap=True)
        self.silent.hide()
        voiced = Voice().available
        self.speak = QCheckBox("Say it aloud" if voiced else "No voice is installed")
        self.speak.setChecked(voiced)
        self.speak.setEnabled(voiced)
        self.running = False
        self._phrasebook = Phrasebook()

        left = column(card("", self.said), (card("", self.place, (self.preview, 1)), 1))
        right = card("Said", self.log, self.silent, row(self.speak, None, self.sound_button))
        self.arrange(
            (self.edit_button, self.stop_button, self.pause_button, self.start_button),
            (row((left, 5), (right, 2)), 1),
        )
        banner.answered.connect(lambda: state.send("answer"))
        self.speak.toggled.connect(self._send_board)
        self.preview.clicked.connect(self._click)
        state.reported.connect(self._reported)
        self._forget()

    @property
    def board(self) -> BoardView:
        """The engine's board, or else how it will start."""
        decoding = self.state.snapshot.decoding
        if decoding and decoding.board:
            return decoding.board
        return Board(self._phrasebook, board_labels(self.state.paradigm)).view

    def reload(self) -> None:
        """Swap the buttons and, while the board is stopped, read the participant's phrases."""
        self.start_button.setVisible(not self.running)
        self.pause_button.setVisible(self.running)
        self.stop_button.setVisible(self.running)
        participant = self.state.participant
        self.edit_button.setEnabled(participant is not None)
        if not self.running:
            self._phrasebook = participant.phrasebook() if participant else Phrasebook()

    def refresh(self) -> None:
        """Draw the board's current captions, with each target's evidence."""
        state, view, board = self.state, self.state.snapshot, self.board
        self.start_button.setEnabled(state.can_start or state.activity == "control")
        if not self.running and state.activity == "control":
            self.hint.setText("Control is running. The board can take its commands from here on.")
        elif not self.running:
            self.show_start_hint(
                "The squares get phrases as captions. No new calibration is needed."
            )
        elif state.simulated and _listening(view):
            self.hint.setText("Click a square, and the simulated participant looks at it.")
        else:
            self.hint.setText(view.status)
        self.place.setText(board.title)
        evidence = view.decoding.progress if view.decoding and self.running else ()
        by_label = dict(zip(state.paradigm.labels, evidence, strict=False))
        self.preview.show_paradigm(state.paradigm, None, board.captions, by_label)

    def _check_sound(self) -> str | None:
        problem = sound_problem()
        self.silent.say("No sound: a call for help would be silent.", "bad")
        self.silent.setVisible(problem is not None)
        return problem

    def _try_sound(self) -> None:
        if problem := self._check_sound():
            self.banner.fail(problem)
        else:
            sound_alarm("help")
            self.banner.dismiss_error()
            self.banner.tell(TRIED)

    def _check_and_start(self) -> None:
        if problem := self._check_sound():
            confirm(self, "There is no sound", problem, "Start without sound", self._start)
        else:
            self._start()

    def _start(self) -> None:
        if self.state.can_start:
            self.state.go_live()
        self.running = self.state.activity == "control"
        self._send_board()
        self.reload()
        self.take_focus()

    def _send_board(self) -> None:
        if self.running:
            speak = self.speak.isChecked()
            self.state.send(
                NeedsBoard(self._phrasebook, speak, sound_checked=True, repeat_call=False)
            )

    def _edit(self) -> None:
        def save(phrasebook: Phrasebook) -> None:
            if self.state.participant:
                self.state.participant.save_phrasebook(phrasebook)
            self._phrasebook = phrasebook
            self._send_board()

        PhrasebookDialog(self, self._phrasebook, save)

    def _click(self, label: str) -> None:
        if self.running and self.state.simulated:
            self.state.send(Look(label if label in self.state.paradigm.labels else None))

    def _reported(self, event: object) -> None:
        match event:
            case Finished():
                self.running = False
            case Closed():
                self._forget()
            case Command(kind="press") if self.running and self.state.simulated:
                self.state.send(Look(None))
            case Utterance():
                self._show_said(event)

    def _forget(self) -> None:
        self.running = False
        self.log.clear()
        self.said.say("Waiting for a phrase", "muted")

    def _show_said(self, said: Utterance) -> None:
        text = "The call was answered." if said.kind == "answered" else said.text
        self.said.say(text, "bad" if said.kind == "help" else "text")
        self.log.prepend((f"{datetime.now():%H:%M:%S}", text))
        if said.kind == "help":
            self.banner.call_for_help(HELP, sounded=True)
        elif said.kind != "say":
            self.banner.end_call()


def _listening(view: Snapshot) -> bool:
    suspended = view.paused or bool(view.decoding and view.decoding.suspended)
    return view.phase == "control" and view.health.streaming and not suspended
