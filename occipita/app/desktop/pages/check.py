"""Check: is each electrode good, and can the screen show the flicker?"""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from occipita.app.desktop.banner import Banner
from occipita.app.desktop.dialogs import confirm
from occipita.app.desktop.pages.page import AppPage
from occipita.app.desktop.parts import Button, Label, card, column, row, scrolling
from occipita.app.desktop.state import AppState
from occipita.app.desktop.theme import Tone
from occipita.app.desktop.widgets.headmap import Electrode, HeadMap
from occipita.app.desktop.widgets.plots import SpectrumPlot, TracesPlot
from occipita.app.engine.messages import Impedance
from occipita.core.channels import find_channels, normalise

if TYPE_CHECKING:
    from occipita.acquisition.quality import Quality
    from occipita.app.checks import Finding

TONES: dict[str, Tone] = {"good": "good", "unknown": "muted", "flat": "bad", "railed": "bad"}
FINDING_TONES: dict[str, Tone] = {"ok": "good", "warn": "warn", "fail": "bad"}
STEADY_CHECKS = 3  # consecutive good checks before "Same as last time" goes on by itself
DISPLAY_HINT = "Measures the refresh rate, with no flicker."


class CheckPage(AppPage):
    """Rates each electrode once a second, beside the traces and the spectrum."""

    title = "Check"

    def __init__(self, state: AppState, banner: Banner) -> None:
        super().__init__(state, banner)
        self.next_button = Button("Next: calibrate", self._next, "primary")
        self.impedance_button = Button("Measure impedance", lambda: state.send(Impedance(True)))
        self.display_button = Button("Check the display", self._check_display)
        self.head, self.traces, self.spectrum = HeadMap(), TracesPlot(), SpectrumPlot()
        self.verdict, self.advice = Label(role="lead", wrap=True), Label(role="muted", wrap=True)
        self.display = Label(DISPLAY_HINT, "muted", wrap=True)
        self._display_task = self.new_task()
        self._poor: list[str] = []
        self._steady = 0
        self._auto_refresh = False

        electrodes = card("Electrodes", (self.head, 4), self.verdict, (scrolling(self.advice), 1))
        right = column(
            (card("Signal", self.traces), 5),
            (card("Spectrum", self.spectrum), 3),
            card("", row(self.display_button, (self.display, 1))),
        )
        self.arrange(
            (self.impedance_button, self.next_button), (row((electrodes, 2), (right, 3)), 1)
        )
        timer = QTimer(self, interval=1000)
        timer.timeout.connect(self._assess)
        timer.start()

    def refresh_when_good(self) -> None:
        """Go on to refresh the profile as soon as the electrodes are good."""
        self._auto_refresh, self._steady = True, 0

    def hideEvent(self, event: object) -> None:
        """Leaving the page cancels an automatic refresh of the profile."""
        self._auto_refresh = False

    def reload(self) -> None:
        """Clear the last amplifier's results while none is connected."""
        if self.state.snapshot.amplifier is None:
            self.head.show_electrodes([Electrode(n, "muted") for n in self.state.paradigm.channels])
            self.verdict.say("Waiting for the signal…", "muted")
            self.advice.clear()
            self.display.say(DISPLAY_HINT, "muted")
            self.spectrum.show_nothing()
            self._poor = []

    def refresh(self) -> None:
        """Update the buttons, the hint and the traces."""
        state, view = self.state, self.state.snapshot
        free = state.can_start and not self._display_task.busy
        for button in (self.next_button, self.impedance_button, self.display_button):
            button.setEnabled(free)
        self.impedance_button.setVisible(bool(view.amplifier and view.amplifier.has_impedance))
        if not view.health.streaming:
            self.hint.setText(view.status)
        elif self._auto_refresh:
            self.hint.setText(
                "As soon as the electrodes are good, the profile is brought up to date."
            )
        else:
            self.hint.setText("Ask the participant to sit still, with a loose jaw and open eyes.")
        self.draw_traces(self.traces)

    def _assess(self) -> None:
        engine, view = self.state.engine, self.state.snapshot
        if not (self.isVisible() and engine and view.amplifier and view.phase != "connecting"):
            return
        if not view.health.streaming:
            self._steady = 0
            self.head.show_electrodes([e._replace(tone="muted") for e in self.head.electrodes])
            self.verdict.say("No signal is arriving.", "bad")
        elif (qualities := engine.quality()) and (raw := engine.raw()) is not None:
            from occipita.acquisition.quality import spectrum

            paradigm = self.state.paradigm
            columns = find_channels(view.amplifier.channels, paradigm.channels)
            self.spectrum.show_power(*spectrum(raw[:, columns], view.amplifier.rate_hz))
            self.spectrum.mark(paradigm.hz)
            self._show_qualities(qualities)
        if self._auto_refresh and self._steady >= STEADY_CHECKS and self.next_button.isEnabled():
            self._next()

    def _show_qualities(self, qualities: list[Quality]) -> None:
        from occipita.acquisition.quality import overall_advice

        wanted = set(map(normalise, self.state.paradigm.channels))
        used = [each for each in qualities if normalise(each.label) in wanted]
        self.head.show_electrodes(
            [Electrode(q.label, TONES.get(q.state, "warn"), q in used) for q in qualities]
        )
        poor = [each for each in used if each.state != "good"]
        self._poor = [each.label for each in poor]
        self._steady = 0 if poor else self._steady + 1
        overall = overall_advice(used)
        if poor:
            self.verdict.say(f"{len(poor)} of {len(used)} electrodes could be better.", "warn")
        else:
            self.verdict.say(overall, "good")
        by_advice: dict[str, list[str]] = {}
        for each in poor:
            by_advice.setdefault(each.advice, []).append(each.label)
        lines = [f"{', '.join(labels)}: {advice}" for advice, labels in by_advice.items()]
        if poor and poor[0].advice not in overall:  # a cause that most of them share
            lines.insert(0, overall)
        ohms = {each.label: each.impedance_ohm or 0.0 for each in used}
        if listed := [f"{label} {value / 1000:.0f}" for label, value in ohms.items() if value > 0]:
            lines.append(f"Impedance in kΩ: {', '.join(listed)}.")
        self.advice.setText("\n".join(lines) or "Grey electrodes are recorded, but not decoded.")

    def _next(self) -> None:
        def go_on() -> None:
            auto_refresh = self._auto_refresh
            self.go.emit("Calibrate")
            if auto_refresh and self.state.profile:
                self.state.calibrate(refresh=True)

        if self._poor:
            text = f"{', '.join(self._poor)} could be better. Control may be slower until then."
            confirm(self, "Go on with poor electrodes?", text, "Go on", go_on, no="Fix them first")
        else:
            go_on()

    def _check_display(self) -> None:
        setup, paradigm = self.state.setup, self.state.paradigm

        def check(_: object) -> list[Finding]:
            from occipita.app.checks import display_findings
            from occipita.stimulus.settings import PresenterSettings

            settings = PresenterSettings(setup.window, setup.screen)
            return display_findings(paradigm, settings)

        self.display.say("Measuring…", "muted")
        self._display_task.start(check, self._show_findings)

    def _show_findings(self, findings: list[Finding]) -> None:
        worst = max((each.state for each in findings), key=list(FINDING_TONES).index)
        text = " ".join(f"{each.text} {each.advice}".strip() for each in findings)
        self.display.say(text, FINDING_TONES[worst])
