"""The current cued trial, for a calibration and for a test."""

from PySide6.QtWidgets import QWidget

from occipita.app.desktop.parts import Button, Label, Meter, column, row
from occipita.app.desktop.state import AppState, name_of
from occipita.app.desktop.widgets.preview import Preview
from occipita.evaluation.wording import clock
from occipita.paradigm import IDLE


class PauseButton(Button):
    """Reads Pause or Resume, as the engine's state requires. It is off during training."""

    def __init__(self, state: AppState) -> None:
        super().__init__("Pause", self._toggle)
        self._state = state
        state.ticked.connect(self._refresh)

    def _held(self) -> bool:
        view = self._state.snapshot
        return view.paused or bool(view.trials and view.trials.stage == "break")

    def _toggle(self) -> None:
        self._state.send("resume" if self._held() else "pause")

    def _refresh(self) -> None:
        self.setText("Resume" if self._held() else "Pause")
        self.setEnabled(self._state.snapshot.phase != "training")


class TrialView(QWidget):
    """The cue, a still picture of the participant's screen, and the progress."""

    def __init__(self) -> None:
        super().__init__()
        self.cue, self.count, self.left = Label(role="figure"), Label(), Label(role="muted")
        for label in (self.cue, self.count):
            label.setMinimumWidth(1)  # long text is cut, and never widens the window
        self.meter, self.preview = Meter(), Preview()
        progress = row((self.count, 1), self.left)
        self.setLayout(column(self.cue, (self.preview, 1), progress, self.meter, gap=8))

    def show_waiting(self, state: AppState, headline: str, plan: str, done: float = 0.0) -> None:
        """Show that no trial is running. `done` is the progress bar's share, 0 to 1."""
        self.cue.say(headline, "muted")
        self.count.setText(plan)
        self.left.clear()
        self.meter.fill(done)
        self.preview.show_paradigm(state.paradigm)

    def show_trial(self, state: AppState) -> None:
        """Show the latest snapshot's cue, or why the trials are waiting."""
        view, paradigm = state.snapshot, state.paradigm
        if (trials := view.trials) is None:
            self.show_waiting(state, "One moment…", "")
            return
        cued = None
        if view.paused:
            self.cue.say("Paused", "warn")
        elif not view.health.streaming:
            self.cue.say("Waiting for the amplifier", "bad")
        elif trials.stage == "break":
            self.cue.say("A short break", "muted")
        elif trials.stage == "rest" or trials.label is None:
            self.cue.say("Rest and blink", "muted")
        else:
            cued = trials.label
            self.cue.say(
                f"Look at {'the grey square' if cued == IDLE else name_of(paradigm, cued)}"
            )
        repeated = f" ({trials.repeated} repeated)" if trials.repeated else ""
        self.count.setText(
            f"Trial {min(trials.done + 1, trials.total)} of {trials.total}{repeated}"
        )
        self.left.setText(f"{clock(trials.left_s)} left")
        self.meter.fill(trials.done / trials.total)
        evidence = view.decoding.progress if view.decoding else ()
        by_label = dict(zip(paradigm.labels, evidence, strict=False))
        self.preview.show_paradigm(paradigm, cued, evidence=by_label)
