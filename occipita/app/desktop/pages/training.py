"""A calibration's training: its stages, and the time left."""

import math
from collections.abc import Mapping
from time import monotonic

from PySide6.QtWidgets import QWidget

from occipita.app.desktop.parts import Label, column, row
from occipita.app.desktop.widgets.bars import Bar, Bars
from occipita.evaluation.wording import counted
from occipita.system.progress import TimeLeft

REST = "The trials are done and saved. The participant can rest, with the cap on."

# Each stage's usual seconds. Only their ratios matter once the machine's own pace is known.
EVIDENCE_S = {"Fitting the evidence model": 2.0, "Testing it on held-out trials": 2.0}
NETWORK_S = {
    "Aligning the network": 1.0,
    "Fine-tuning the network": 7.0,
    "Finishing the network": 3.0,
}
SOURCE_S = {"Simulating a cohort": 6.0, "Training the source model": 90.0}  # for a new paradigm
SAVING_S = {"Saving": 2.0}  # the report and the files, which report no progress


class TrainingView(QWidget):
    """A bar for each stage so far, under an estimate of the time left."""

    def __init__(self) -> None:
        super().__init__()
        self.left, self.stages = Label(role="lead"), Bars("Stages of the training")
        self._estimate = TimeLeft()
        heading = row(Label("Training", "figure"), None, self.left)
        layout = column(heading, Label(REST, "muted", True), self.stages)
        layout.setContentsMargins(0, 24, 0, 0)
        self.setLayout(layout)

    def restart(self) -> None:
        """Forget the last training's speed, before a new one."""
        self._estimate = TimeLeft()

    def show_stages(self, stages: Mapping[str, float], with_network: bool) -> None:
        """`stages` has the share done (0 to 1) of each so far. The last one is running."""
        *ended, (name, done) = stages.items() or [("Starting", 0.0)]
        bars = [Bar(stage, 1, "Done", "good") for stage, _ in ended]
        self.stages.show_bars([*bars, Bar(name, done, f"{done:.0%}", bold=True)])
        usual_s = EVIDENCE_S | SAVING_S | (NETWORK_S if with_network else {})
        if SOURCE_S.keys() & stages.keys():
            usual_s |= SOURCE_S
        self.left.setText(
            f"About {_roughly(self._estimate.seconds(usual_s, stages, monotonic()))} left"
        )


def _roughly(time_s: float) -> str:
    if time_s > 90:
        return counted(round(time_s / 60), "minute")
    return counted(5 * max(1, math.ceil(time_s / 5)), "second")
