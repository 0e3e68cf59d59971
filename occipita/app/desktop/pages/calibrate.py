"""Calibrate: the cued trials, the training, and its verdict."""

from pathlib import Path

from PySide6.QtWidgets import QStackedWidget

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.dialogs import confirm
from occipita.app.desktop.pages.page import AppPage
from occipita.app.desktop.pages.training import TrainingView
from occipita.app.desktop.pages.trials import PauseButton, TrialView
from occipita.app.desktop.pages.verdict import VerdictView
from occipita.app.desktop.parts import Button, Label, card, column, open_path, panel, row
from occipita.app.desktop.state import AppState, name_of
from occipita.app.desktop.widgets.plots import TracesPlot
from occipita.app.engine.messages import Closed, Finished
from occipita.app.participants import REPORT_FILE, Entry
from occipita.core.errors import UserError
from occipita.decoder.verdict import Verdict
from occipita.evaluation.wording import counted, length

GUIDANCE = (
    "1.  Look at the middle of the marked square.\n"
    "2.  Keep looking until the flicker stops.\n"
    "3.  Blink between trials, and keep the jaw loose.\n\n"
    "A spoiled trial is repeated. Escape pauses."
)


class CalibratePage(AppPage):
    """Shows one of three views: the trials, the training, or the verdict."""

    title = "Calibrate"

    def __init__(self, state: AppState, banner: Banner) -> None:
        super().__init__(state, banner)
        self.start_button = Button("Start", state.calibrate, "primary")
        self.refresh_button = Button("Refresh the profile", lambda: state.calibrate(refresh=True))
        self.continue_button = Button("Finish the last one", self._finish)
        self.pause_button = PauseButton(state)
        self.redo_button = Button("Redo the trial", lambda: state.send("redo"))
        self.cancel_button = Button("Cancel", self._cancel)
        self.report_button = Button("Open the report", self._open_report)
        self.again_button = Button("Calibrate again", self._forget)
        self.next_button = Button("Next: control", lambda: self.go.emit("Control"), "primary")
        self.trial, self.traces, self.verdict = TrialView(), TracesPlot(), VerdictView()
        self.training = TrainingView()
        self.profile: Path | None = None  # the one whose verdict is on show
        self._unfinished: Path | None = None
        self._search, self._dropping = self.new_task(), self.new_task()

        guidance = card("Tell the participant", Label(GUIDANCE, wrap=True))
        right = column(guidance, (card("Signal", self.traces), 1))
        self._trials = panel(row((card("", self.trial), 4), (right, 3)))
        self._training = card("", row(None, (self.training, 5), None))
        self._views = QStackedWidget()
        for view in (self._trials, self._training, self.verdict):
            self._views.addWidget(view)
        self._before = (self.continue_button, self.refresh_button, self.start_button)
        self._during = (self.cancel_button, self.redo_button, self.pause_button)
        self._after = (self.report_button, self.again_button, self.next_button)
        for button in (self.continue_button, self.refresh_button, *self._during, *self._after):
            button.hide()  # or the window would keep room for them all at once
        self.arrange((*self._before, *self._during, *self._after), (self._views, 1))
        state.began.connect(self._began)
        state.reported.connect(self._reported)
        self.verdict.dropped.connect(self._drop)

    def reload(self) -> None:
        """Show the buttons for before, during or after a calibration."""
        running = self.state.activity == "calibration"
        shown = self._during if running else self._after if self.profile else self._before
        for button in (*self._before, *self._during, *self._after):
            button.setVisible(button in shown)
        self.continue_button.hide()
        self.refresh_button.setVisible(shown is self._before and self.state.profile is not None)
        if shown is self._before and self.state.participant:
            self._look_for_unfinished()

    def refresh(self) -> None:
        """Choose the view for the engine's phase, and update it."""
        state, view = self.state, self.state.snapshot
        for button in self._before:
            button.setEnabled(state.can_start)
        self.redo_button.setEnabled(view.phase == "calibrating")
        working = self._training if view.phase == "training" else self._trials
        self._views.setCurrentWidget(self.verdict if self.profile else working)
        if self.profile:
            self.hint.setText("The profile is saved. Its figures come from held-out trials.")
            free = state.can_start and not self._dropping.busy
            self.again_button.setEnabled(free)
            self.next_button.setEnabled(not self._dropping.busy)
            self.verdict.drop_button.setEnabled(free and self.verdict.target.count() > 1)
            return
        if view.phase == "training":
            self.hint.setText(
                "TriS-DANN aligns a pre-trained network to this person, and tunes it."
            )
            self.training.show_stages(view.training, state.trains_network)
            return
        self.draw_traces(self.traces)
        if state.activity != "calibration":
            self.show_start_hint("The decoder learns this person's response to each square.")
            self.trial.show_waiting(state, "Ready when you are", self._plan())
        else:
            self.hint.setText(view.status)
            self.trial.show_trial(state)

    def _plan(self) -> str:
        paradigm = self.state.paradigm
        plan = paradigm.calibration
        trials = plan.trials_per_class * (len(paradigm.targets) + plan.idle)
        return f"{trials} trials, {length(trials * (plan.cue_s + plan.flicker_s + plan.rest_s))}"

    def _look_for_unfinished(self) -> None:
        """Offer to go on with the last calibration, if it has whole trials and made no profile."""
        participant, paradigm = self.state.participant, self.state.paradigm
        folder = participant.unfinished_calibration() if participant else None

        def count(_: object) -> int:
            from occipita.app.trial_folder import trials_done

            try:
                return len(trials_done(folder, paradigm)) if folder else 0
            except UserError:  # made with other targets, so it cannot be finished with these
                return 0

        def offer(done: int) -> None:
            self._unfinished = folder
            what = "the refresh" if folder and _is_refresh(folder) else "the last one"
            self.continue_button.setText(f"Finish {what} ({done} done)")
            self.continue_button.setVisible(done > 0 and self.start_button.isVisible())

        self._search.start(count, offer)

    def _finish(self) -> None:
        assert self._unfinished
        self.state.calibrate(_is_refresh(self._unfinished), self._unfinished)

    def _began(self, activity: str) -> None:
        if activity == "calibration":
            self.profile = None
            self.training.restart()

    def _reported(self, event: object) -> None:
        if isinstance(event, Finished) and event.verdict:
            self._show_verdict(event.verdict, event.profile)
        elif isinstance(event, Closed):
            self.profile = None

    def _show_verdict(self, verdict: Verdict, profile: Path | None) -> None:
        self.profile = profile
        self.verdict.show_verdict(verdict, self.state.paradigm)

    def _forget(self) -> None:
        self.profile = None
        self.reload()
        self.refresh()
        self.take_focus()

    def _cancel(self) -> None:
        text = "The trials so far are kept, and you can finish them later."
        stop = lambda: self.state.send("stop")  # noqa: E731
        confirm(self, "Cancel the calibration?", text, "Cancel it", stop, no="Go on")

    def _open_report(self) -> None:
        if self.profile:
            open_path(self.profile / REPORT_FILE)

    def _drop(self, label: str) -> None:
        """Save a copy of the profile without this target, and use the copy."""
        state, whole = self.state, self.profile
        assert state.participant and whole
        name = name_of(state.paradigm, label)
        left = counted(self.verdict.target.count() - 1, "target")
        smaller = state.participant.new_profile(state.setup.paradigm, f", {left}")

        def drop(_: object) -> Verdict:
            from occipita.app.profiles import drop_target

            return drop_target(whole, label, smaller).verdict

        def use(verdict: Verdict) -> None:
            self._show_verdict(verdict, smaller)
            state.adjust(profile=smaller.name)
            self.banner.tell(f"{name} is dropped. The profile that has it is kept too.")

        self._dropping.start(drop, use)


def _is_refresh(folder: Path) -> bool:
    return Entry(folder).kind == "refresh"
