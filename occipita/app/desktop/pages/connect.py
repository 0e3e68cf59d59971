"""Connect: the participant, the amplifier, the monitor and the paradigm."""

from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QLineEdit

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.dialogs import pick_path
from occipita.app.desktop.monitors import presenter_monitors, screen_of
from occipita.app.desktop.pages.amplifier import AmplifierForm
from occipita.app.desktop.pages.page import AppPage
from occipita.app.desktop.parts import Button, Choice, Label, card, column, field, panel, row
from occipita.app.desktop.state import AppState
from occipita.app.desktop.widgets.preview import Preview
from occipita.app.participants import (
    MAX_NAME,
    SIMULATED,
    ParticipantFolder,
    Setup,
    create_participant,
    list_participants,
    simulated_participant,
)
from occipita.core.errors import UserError
from occipita.evaluation.wording import counted
from occipita.paradigm import load_paradigm, preset_names, preset_summary
from occipita.stimulus.monitors import Monitor

WINDOWS = (("Full screen", "full"), ("In a window", "windowed"), ("Compact, on top", "compact"))
AMPLIFIERS = {"stream": "LSL stream", "irecorder": "iRecorder W32", "simulated": "simulator"}


class ConnectPage(AppPage):
    """The set-up form. Connecting saves the set-up and starts an engine."""

    title = "Connect"
    needs_engine = False
    repeated = Signal()  # "Same as last time" was chosen

    def __init__(self, state: AppState, banner: Banner) -> None:
        super().__init__(state, banner)
        self.connect_button = Button("Connect", self._connect, "primary")
        self.again_button = Button("Same as last time", self._again)
        self.disconnect_button = Button("Disconnect", lambda: state.close(lambda: None))
        self.participant = Choice()
        self.name = QLineEdit(maxLength=MAX_NAME, placeholderText="Such as P01")
        self._name_field = panel(field("Name or code", self.name))
        self.history = Label(role="muted", wrap=True)
        self.amplifier = AmplifierForm(self.new_task())
        self.monitor, self.window_kind = Choice(), Choice(WINDOWS)
        self._screen_note = Label(role="muted", wrap=True)
        self.paradigm = Choice((name.capitalize(), name) for name in preset_names())
        self.preview = Preview()
        self._summary = Label(role="muted", wrap=True)

        self._who = panel(row((field("Who", self.participant), 1), (self._name_field, 1)))
        where = row((field("Monitor", self.monitor), 1), (field("Window", self.window_kind), 1))
        left = column(
            (card("Amplifier", self.amplifier, None), 5),
            (card("Participant", self._who, self.history, None), 3),
            (card("Participant's screen", where, self._screen_note, None), 3),
        )
        open_file = Button("Open a file…", self._pick_paradigm)
        presets = field("Preset or file", self.paradigm, open_file)
        right = card("Paradigm", presets, self._summary, (self.preview, 1))
        self.arrange(
            (self.disconnect_button, self.again_button, self.connect_button),
            (row((left, 5), (right, 6)), 1),
        )
        self._list_participants()
        if (known := list_participants()) and known[0].name == SIMULATED:
            self.amplifier.kind.choose("simulated")
            self._suit_window()
        try:
            self._list_monitors()
            self._recall()
        except UserError as error:
            banner.fail(str(error))
        self._show_paradigm()
        self.participant.activated.connect(self._recall)
        self.name.returnPressed.connect(self._connect)
        self.amplifier.kind.changed.connect(self._show_participant)
        self.amplifier.kind.changed.connect(self._suit_window)
        self.paradigm.currentIndexChanged.connect(self._show_paradigm)

    def reload(self) -> None:
        """List the participants and monitors again. The buttons are off during a session."""
        state = self.state
        free = state.activity is None
        self.connect_button.setEnabled(free)
        self.again_button.setEnabled(free)
        self.disconnect_button.setEnabled(free)
        self.disconnect_button.setVisible(state.engine is not None)
        self.hint.setText(
            "Choose the amplifier and who wears it. Nothing flickers until you allow it."
            if free
            else f"Stop the {state.activity} before you change the set-up."
        )
        self._list_participants()
        try:
            if free:
                self._list_monitors()
            self._show_participant()
        except UserError as error:
            self.banner.fail(str(error))

    def event(self, event: QEvent) -> bool:
        """Reload when the window becomes active."""
        if event.type() == QEvent.Type.WindowActivate:  # folders may have been changed meanwhile
            self.reload()
        return super().event(event)

    def _list_monitors(self) -> None:
        first, monitors = self.monitor.count() == 0, presenter_monitors()
        others = [each.number for each in monitors if screen_of(each) != self.screen()]

        def describe(monitor: Monitor) -> str:
            here = ", this one" if others and monitor.number not in others else ""
            return f"{monitor.number}: {monitor.width} × {monitor.height}{here}"

        self.monitor.offer((describe(each), each.number) for each in monitors)
        if first and others:
            self.monitor.choose(others[-1])
        self._screen_note.setText(
            "Choose the monitor that faces the participant."
            if others
            else "With one monitor, full screen hides this window while it runs. Escape comes back."
        )

    def _list_participants(self) -> None:
        people = [(each.name, each) for each in list_participants() if each.name != SIMULATED]
        self.participant.offer([*people, ("Someone new", None)])

    def _chosen(self) -> ParticipantFolder | None:
        simulated = self.amplifier.kind.value == "simulated"
        return simulated_participant() if simulated else self.participant.value

    def _recall(self) -> None:
        """Fill the form in as the chosen participant last had it."""
        participant = self._chosen()
        if participant and (setup := participant.setup()):
            self.amplifier.restore(setup)
            self.monitor.choose(setup.screen)
            self.window_kind.choose(setup.window)
            self.paradigm.choose(setup.paradigm, Path(setup.paradigm).name)
        self._show_participant()

    def _show_participant(self) -> None:
        participant, simulated = self._chosen(), self.amplifier.kind.value == "simulated"
        self._who.setVisible(not simulated)
        self._name_field.setVisible(participant is None)
        setup = participant.setup() if participant else None
        self.again_button.setVisible(setup is not None)
        if participant and setup:
            self.history.setText(
                f"Last time: {setup.stream or AMPLIFIERS[setup.amplifier]}, with the "
                f"{Path(setup.paradigm).stem} paradigm. "
                f"{counted(len(participant.profiles()), 'profile')} and "
                f"{counted(len(participant.sessions()), 'session')} so far."
            )
        elif simulated:
            self.history.setText(f'Its sessions and profiles are kept apart, as "{SIMULATED}".')
        else:
            self.history.setText("Recordings and profiles are kept on this computer, by name.")

    def _suit_window(self) -> None:
        """The simulator is steered from here, so its squares must leave the app in sight."""
        self.window_kind.choose("windowed" if self.amplifier.kind.value == "simulated" else "full")

    def _pick_paradigm(self) -> None:
        def use(path: Path) -> None:
            load_paradigm(path)
            self.paradigm.choose(str(path), path.name)
            self._show_paradigm()

        pick_path(self, "Open a paradigm", "Paradigms (*.toml)", use)

    def _show_paradigm(self) -> None:
        name = self.paradigm.value
        try:
            paradigm = load_paradigm(name)
        except UserError as error:
            self._summary.say(str(error), "bad")
            return
        summary = preset_summary(name) if name in preset_names() else name
        self._summary.say(f"{summary}\nElectrodes: {', '.join(paradigm.channels)}.", "muted")
        self.preview.show_paradigm(paradigm)
        self.amplifier.want(paradigm.channels)

    def _connect(self) -> None:
        paradigm = self.paradigm.value
        load_paradigm(paradigm)  # so that a bad file leaves no new participant behind
        participant = self._chosen() or self._create_participant()
        last = participant.setup() or Setup()
        choices = {
            **self.amplifier.choices(),
            "paradigm": paradigm,
            "screen": self.monitor.value,
            "window": self.window_kind.value,
            "profile": last.profile if last.paradigm == paradigm else None,
        }
        self._open(participant, last.model_copy(update=choices))

    def _create_participant(self) -> ParticipantFolder:
        self.name.setFocus()
        participant = create_participant(self.name.text())
        self.name.clear()
        self._list_participants()
        self.participant.choose(participant)
        return participant

    def _again(self) -> None:
        self._recall()
        if (participant := self._chosen()) and (setup := participant.setup()):
            self._open(participant, setup.model_copy(update={"screen": self.monitor.value}))
            self.repeated.emit()

    def _open(self, participant: ParticipantFolder, setup: Setup) -> None:
        self.banner.dismiss()
        self.state.open(participant, setup)
        self._show_participant()
        self.go.emit("Check")
