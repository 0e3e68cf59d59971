"""The decoder's evidence at the present moment, live or in a replay."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from occipita.app.desktop.parts import Label, column, row
from occipita.app.desktop.state import name_of
from occipita.app.desktop.widgets.bars import Bar, Bars
from occipita.core.recording import Command
from occipita.paradigm import Paradigm

CHOSEN_S = 1.2  # how long a command stays in the headline
NAMED_PROGRESS = 0.35  # the share of a full bar from which the headline names a target
HELD_PROBABILITY = 0.3  # the probability under which the gaze has left the chosen target
FIGURES_S = 0.25  # between changes of the figures, so that they can be read


class EvidenceBars(QWidget):
    """A bar for each target's progress to a command, under a headline that names the leader."""

    def __init__(self, headline_role: str = "huge") -> None:
        super().__init__()
        self.headline = Label(role=headline_role)
        self.headline.setMinimumWidth(1)  # a long caption is cut, and never widens the window
        self.idle = Label(role="muted")
        self.bars = Bars("Evidence for each target")
        self._figures: Sequence[str] = ()
        self._figures_s = 0.0
        self._held: str | None = None
        key = "A full bar sends the command. Figures are the last window's probabilities."
        self.setLayout(
            column(
                row((self.headline, 1), self.idle), (self.bars, 1), Label(key, "small", True), gap=4
            )
        )

    def show_nothing(self, paradigm: Paradigm, headline: str) -> None:
        """Empty the bars, with the reason as the headline."""
        self.headline.say(headline, "muted")
        self.idle.clear()
        self._held = None
        self.bars.show_bars([Bar(name_of(paradigm, label), 0, "") for label in paradigm.labels])

    def show_step(
        self,
        paradigm: Paradigm,
        time_s: float,
        probability: Sequence[float],
        progress: Sequence[float],
        valid: bool,
        last: Command | None,
    ) -> None:
        """Show one step. `probability` is (classes,), and `progress` is (targets,), 0 to 1."""
        if not valid:
            self.show_nothing(paradigm, "No usable signal")
            return
        if abs(time_s - self._figures_s) >= FIGURES_S or len(self._figures) != len(probability):
            self._figures, self._figures_s = [f"{share:.0%}" for share in probability], time_s
        self.idle.setText(f"Idle {self._figures[-1]}")
        chosen = last.label if last and time_s - last.time_s < CHOSEN_S else None
        if (
            self._held in paradigm.labels
            and probability[paradigm.labels.index(self._held)] < HELD_PROBABILITY
        ):
            self._held = None
        self._held = chosen or self._held
        most, leader = max(zip(progress, paradigm.labels, strict=True))
        if chosen:
            self.headline.say(f"Chose {name_of(paradigm, chosen)}", "good")
        elif most >= NAMED_PROGRESS:
            self.headline.say(f"{name_of(paradigm, leader)}…", "accent")
        elif self._held:
            self.headline.say(f"Still on {name_of(paradigm, self._held)}", "muted")
        else:
            self.headline.say("Idle", "muted")
        self.bars.show_bars(
            [
                Bar(name_of(paradigm, label), 1, figure, "good", bold=True)
                if label == chosen
                else Bar(
                    name_of(paradigm, label), share, figure, bold=share == most >= NAMED_PROGRESS
                )
                for label, share, figure in zip(
                    paradigm.labels, progress, self._figures, strict=False
                )
            ]
        )
