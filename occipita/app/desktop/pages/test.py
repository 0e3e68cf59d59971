"""Test: a cued run that measures how well control really works."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QSpinBox, QWidget

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.pages.page import AppPage, ProfileChoice
from occipita.app.desktop.pages.trials import PauseButton, TrialView
from occipita.app.desktop.parts import (
    Button,
    Figure,
    TableView,
    card,
    column,
    field,
    open_path,
    row,
)
from occipita.app.desktop.state import AppState, name_of
from occipita.app.engine.messages import Closed, CuedTest, Finished
from occipita.app.participants import REPORT_FILE
from occipita.core.recording import Command, Cue
from occipita.evaluation.online import Performance, judge
from occipita.evaluation.wording import UNKNOWN, figure

RESULTS = {
    "hit": "✓ Hit",
    "quiet": "✓ Quiet",
    "miss": "– Missed",
    "wrong": "✗ Wrong",
    "false": "✗ False command",
}


class Scores(QWidget):
    """The figures of a cued run: hits, wrong commands, response time, false commands and ITR."""

    def __init__(self) -> None:
        super().__init__()
        names = "Hits", "Wrong", "Response time", "False commands a minute", "ITR, bits a minute"
        figures = [Figure(name) for name in names]
        self.hits, self.wrong, self.response, self.false, self.itr = figures
        self.setLayout(row(*((each, 1) for each in figures)))

    def show_performance(self, result: Performance) -> None:
        """Update the figures, with a dash for any that has no trials behind it."""
        self.hits.say(f"{result.hits} of {result.trials}" if result.trials else UNKNOWN)
        self.wrong.say(str(result.wrong) if result.trials else UNKNOWN)
        self.response.say(figure(result.response_s, "{:.2f} s"))
        self.false.say(figure(result.false_per_min, "{:.2f}"))
        self.itr.say(figure(result.itr_bits_per_min, "{:.0f}"))


class TestPage(AppPage):
    """Runs a cued test, and scores it as each trial ends."""

    title = "Test"

    def __init__(self, state: AppState, banner: Banner) -> None:
        super().__init__(state, banner)
        self.start_button = Button("Start the test", self._start, "primary")
        self.report_button = Button("Open the report", self._open_report)
        self.pause_button = PauseButton(state)
        self.stop_button = Button("Stop and save", lambda: state.send("stop"))
        self.profile = ProfileChoice(state)
        self.rounds = QSpinBox(minimum=1, maximum=20, value=CuedTest().rounds)
        self.trial, self.scores = TrialView(), Scores()
        self.trials = TableView("Cue", "Result", "Chosen", "Time", wide=1, empty="No trials yet")
        self.trials.setAccessibleName("Trials")
        self._cues: list[Cue] = []
        self._commands: list[Command] = []
        self._folder: Path | None = None

        choices = row((field("Profile", self.profile), 2), (field("Rounds", self.rounds), 1))
        right = column(card("", choices), (card("Trials", self.trials), 1))
        self.arrange(
            (self.report_button, self.stop_button, self.pause_button, self.start_button),
            card("", self.scores),
            (row((card("", self.trial), 4), (right, 3)), 1),
        )
        state.began.connect(self._began)
        state.reported.connect(self._reported)

    def reload(self) -> None:
        """Show the buttons for a running or a stopped test."""
        running = self.state.activity == "test"
        self.start_button.setVisible(not running)
        self.report_button.setVisible(self._folder is not None)
        self.pause_button.setVisible(running)
        self.stop_button.setVisible(running)
        self.rounds.setEnabled(not running)

    def refresh(self) -> None:
        """Show the current trial, or else that a test is ready or saved."""
        state = self.state
        self.start_button.setEnabled(state.can_start)
        if state.activity == "test":
            self.hint.setText(state.snapshot.status)
            self.trial.show_trial(state)
            return
        self.show_start_hint("Each target is cued in turn, with idle stretches between the rounds.")
        if self._folder:
            self.trial.show_waiting(state, "Finished", "The test is saved.", 1.0)
        else:
            plan = "A round cues each target once, and then a rest."
            self.trial.show_waiting(state, "Ready when you are", plan)

    def _start(self) -> None:
        self.state.go_live(CuedTest(rounds=self.rounds.value()))

    def _open_report(self) -> None:
        if self._folder:
            open_path(self._folder / REPORT_FILE)

    def _began(self, activity: str) -> None:
        if activity == "test":
            self._forget()

    def _forget(self) -> None:
        self._cues, self._commands, self._folder = [], [], None
        self._show_results()

    def _reported(self, event: object) -> None:
        if isinstance(event, Closed):
            self._forget()
        elif self.state.activity != "test":
            return
        elif isinstance(event, Finished):
            self._folder = event.folder if event.summary else None
        elif isinstance(event, Command):
            self._commands.append(event)
        elif isinstance(event, Cue):
            self._cues.append(event)
        self._show_results()

    def _show_results(self) -> None:
        paradigm = self.state.paradigm
        result = judge(self._commands, self._cues, len(paradigm.targets))
        self.scores.show_performance(result)

        def names(commands: Sequence[Command]) -> str:
            return ", ".join(name_of(paradigm, command.label) for command in commands[:3])

        self.trials.fill(
            (
                name_of(paradigm, outcome.cue.label),
                RESULTS[outcome.result],
                names(outcome.commands) or UNKNOWN,
                figure(outcome.response_s, "{:.2f} s"),
            )
            for outcome in reversed(result.outcomes)
        )
