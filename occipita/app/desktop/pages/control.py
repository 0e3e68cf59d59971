"""Control: the evidence, the commands, where they go, and the rig's health."""

from dataclasses import replace
from datetime import datetime

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSpinBox, QWidget

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.pages.page import AppPage, ProfileChoice
from occipita.app.desktop.pages.trials import PauseButton
from occipita.app.desktop.parts import (
    Button,
    Choice,
    Figure,
    Label,
    TableView,
    card,
    column,
    field,
    panel,
    row,
)
from occipita.app.desktop.state import AppState, name_of
from occipita.app.desktop.widgets.evidence import EvidenceBars
from occipita.app.desktop.widgets.plots import TracesPlot
from occipita.app.engine.messages import Closed, Health, Look
from occipita.core.recording import Command
from occipita.evaluation.wording import UNKNOWN, figure

LOOPBACK, USUAL_PORT = "127.0.0.1", 5005
REPEATS = (("Once for each look", 0.0), *((f"Every {s:g} s while held", s) for s in (1, 0.5, 0.25)))
LSL_BOX = "LSL stream, which anyone\non the network can read"
SIDE_BY_SIDE_PX = 1000  # the page's least width for the evidence and the commands in one row
NARROW_LOG_PX = 84  # the heading and two commands, which leaves room for the traces
SLOW_MS = 40.0  # one step of the decoder


class ControlSettings(QWidget):
    """The budget, repeating and the outputs. They can be changed during control."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.profile, self.repeat = ProfileChoice(state), Choice(REPEATS)
        self.budget = QDoubleSpinBox(minimum=0.01, maximum=60)
        self.budget.setStepType(self.budget.StepType.AdaptiveDecimalStepType)
        self.lsl, self.udp = QCheckBox(LSL_BOX), QCheckBox("UDP port")
        self.notice = Label(role="small", wrap=True)  # what a migration changed
        self.notice.hide()
        self.keys = QCheckBox("Key presses")
        self.port = QSpinBox(minimum=1, maximum=65535, value=USUAL_PORT)
        for number in (self.budget, self.port):
            number.setKeyboardTracking(False)  # a half-typed number must not take effect
        self.port.setAccessibleName("UDP port on this computer")
        outputs = self.lsl, self.notice, row(self.udp, (self.port, 1)), self.keys
        self.setLayout(
            column(
                field("Profile", self.profile),
                field("False commands a minute, at most", self.budget),
                field("Send a command", self.repeat),
                column(Label("Outputs", "small"), *outputs, gap=3),
                gap=10,
            )
        )
        self.budget.valueChanged.connect(lambda value: self._change(budget_per_min=value))
        self.repeat.activated.connect(lambda: self._change(repeat_s=self.repeat.value))
        self.port.valueChanged.connect(self._change_outputs)
        for box in (self.lsl, self.udp, self.keys):
            box.clicked.connect(self._change_outputs)
        self._loading = False

    def reload(self) -> None:
        """Show the participant's set-up, without sending it back as a change."""
        setup, self._loading = self._state.setup, True
        self.budget.setValue(setup.budget_per_min)
        self.repeat.choose(setup.repeat_s, f"Every {setup.repeat_s:g} s while held")
        self.lsl.setChecked(setup.outputs.lsl)
        if notice := self.take_notice():
            self.notice.say(notice, "warn")
            self.notice.show()
        elif setup.outputs.lsl:
            self.notice.hide()
        self.udp.setChecked(setup.outputs.udp is not None)
        self.keys.setChecked(setup.outputs.keys)
        if setup.outputs.udp:
            self.port.setValue(setup.outputs.udp[1])
        bound = any(target.key for target in self._state.paradigm.targets)
        self.keys.setEnabled(bound or setup.outputs.keys)
        self.keys.setText("Key presses" if bound else "Key presses (none bound)")
        self._loading = False

    def take_notice(self) -> str | None:
        """What a migration changed in the set-up. It is given once, so the caller must show it."""
        state, notice = self._state, self._state.setup.notice
        if not (notice and state.participant):
            return None
        state.setup = state.setup.without_notice()
        state.participant.save_setup(state.setup)
        return notice

    def _change(self, **changes: object) -> None:
        if not self._loading:
            self._state.adjust(**changes)

    def _change_outputs(self) -> None:
        old = self._state.setup.outputs
        udp = (old.udp[0] if old.udp else LOOPBACK, self.port.value())
        self._change(
            outputs=replace(
                old,
                lsl=self.lsl.isChecked(),
                udp=udp if self.udp.isChecked() else None,
                keys=self.keys.isChecked(),
            )
        )


class HealthStrip(QWidget):
    """A row of figures: decoding delay, frame timing, signal gaps, provider and recording."""

    def __init__(self) -> None:
        super().__init__()
        names = "Decoding delay", "Screen", "Dropped frames", "Signal gaps", "Runs on", "Recording"
        figures = [Figure(name, "heading") for name in names]
        self.latency, self.rate, self.dropped, self.gaps, self.provider, self.recording = figures
        self.setLayout(row(*((each, 1) for each in figures)))

    def show_health(self, health: Health) -> None:
        """Update the figures, in a warning colour for slow decoding or a gap."""
        slow = (health.latency_ms or 0) > SLOW_MS or health.skipped_s > 0
        self.latency.say(figure(health.latency_ms, "{:.1f} ms"), "warn" if slow else "text")
        self.rate.say(figure(health.refresh_hz, "{:.2f} Hz"))
        self.dropped.say(str(health.dropped_frames))
        if not health.streaming:
            self.gaps.say("No signal", "bad")
        elif health.gaps:
            self.gaps.say(f"{health.gaps} ({health.lost_s:.1f} s lost)", "warn")
        else:
            self.gaps.say("None")
        self.provider.say((health.provider or UNKNOWN).removesuffix("ExecutionProvider"))
        self.recording.say(*(("On", "good") if health.recording else ("Off", "text")))


class ControlPage(AppPage):
    """Starts and stops live control, and lists the commands that were sent."""

    title = "Control"

    def __init__(self, state: AppState, banner: Banner) -> None:
        super().__init__(state, banner)
        self.start_button = Button("Start control", state.go_live, "primary")
        self.pause_button = PauseButton(state)
        self.stop_button = Button("Stop and save", lambda: state.send("stop"))
        self.evidence, self.traces, self.health = EvidenceBars(), TracesPlot(), HealthStrip()
        self.log = TableView("Time", "Command", "Confidence", wide=1, empty="No commands yet")
        self.log.setAccessibleName("Commands")
        self.settings, self.gaze = ControlSettings(state), Choice()
        self._gaze_field = panel(field("The simulator looks at", self.gaze))
        self._last: Command | None = None

        self._upper = row((card("", self.evidence), 3), (card("Commands", self.log), 2))
        left = column((self._upper, 6), (card("", self.traces), 4))
        right = card("Settings", self.settings, None, self._gaze_field)
        right.setFixedWidth(256)
        self.arrange(
            (self.stop_button, self.pause_button, self.start_button),
            (row((left, 1), right), 1),
            card("", self.health),
        )
        self.gaze.activated.connect(lambda: state.send(Look(self.gaze.value)))
        state.began.connect(self._began)
        state.reported.connect(self._reported)

    def reload(self) -> None:
        """Show the saved settings, and the buttons for running or stopped control."""
        state, running = self.state, self.state.activity == "control"
        self.start_button.setVisible(not running)
        self.pause_button.setVisible(running)
        self.stop_button.setVisible(running)
        self.settings.reload()
        self._gaze_field.setVisible(state.simulated)
        self.gaze.setEnabled(running)

    def refresh(self) -> None:
        """Update the evidence bars, the traces and the health figures."""
        state, view, paradigm = self.state, self.state.snapshot, self.state.paradigm
        self.start_button.setEnabled(state.can_start)
        self.health.show_health(view.health)
        self.draw_traces(self.traces)
        gazes = [("Nothing", None), *((name_of(paradigm, each), each) for each in paradigm.labels)]
        if self.gaze.count() != len(gazes):
            self.gaze.offer(gazes)
        if state.activity in (None, "calibration"):
            self.show_start_hint(
                "Looking at a square sends its command. Looking elsewhere sends nothing."
                if state.profile
                else "With no profile, commands take longer. Calibrate to make them quick."
            )
            self.evidence.show_nothing(paradigm, "Not running")
            return
        self.hint.setText(" ".join([view.status, *view.health.output_faults]))
        if (now := view.decoding) is None:
            self.evidence.show_nothing(paradigm, "Getting ready…")
        elif view.paused or now.gaze != "active":
            self.evidence.show_nothing(paradigm, "Paused" if view.paused else "Paused by gaze")
        else:
            valid = now.valid and view.health.streaming
            self.evidence.show_step(
                paradigm, now.time_s, now.probability, now.progress, valid, self._last
            )

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Put the commands under the evidence when narrow, as it is beside the presenter."""
        directions = self._upper.Direction
        wide = self.width() >= SIDE_BY_SIDE_PX
        self._upper.setDirection(directions.LeftToRight if wide else directions.TopToBottom)
        self.log.setMaximumHeight(self.height() if wide else NARROW_LOG_PX)

    def _began(self, activity: str) -> None:
        self._last = None
        self.log.clear()
        self.gaze.clear()
        if activity != "calibration" and (notice := self.settings.take_notice()):
            self.banner.tell(notice, "warn")  # commands start before this page has been seen

    def _reported(self, event: object) -> None:
        if isinstance(event, Closed):
            self.log.clear()
            self.settings.notice.hide()
        elif isinstance(event, Command) and event.kind != "release":
            self._last = event
            name = name_of(self.state.paradigm, event.label)
            held = " (held)" if event.kind == "repeat" else ""
            self.log.prepend((f"{datetime.now():%H:%M:%S}", name + held, f"{event.confidence:.0%}"))
