"""What a worker is told about a piece of training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from occipita.calibration.trials import window_ends
from occipita.core.arrays import Ints
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.decoder.signal import LATENCY_S, RATE_HZ, STEP, Trial
from occipita.evaluation.baselines.windows import Windows, cut, join_windows
from occipita.evaluation.study.spec import Training
from occipita.paradigm import Paradigm


@dataclass(frozen=True)
class Task:
    """The settings of one training run, and the rule for cutting trials into windows."""

    paradigm: Paradigm  # with the window's length
    training: Training
    onset_only: bool  # learn from, and test, only each trial's first window
    seed: int
    every: int = 1  # of the windows, one in so many is cut
    sub_bands: int = 5
    budget_per_min: float = DEFAULT_BUDGET_PER_MIN
    plugins: dict[str, str] = field(default_factory=dict)

    @property
    def samples(self) -> int:
        """The window's length at the decoder's rate, `RATE_HZ`."""
        return round(self.paradigm.window_s * RATE_HZ)

    def ends(self, trial: Trial) -> Ints:
        """Where the windows of a trial that count end."""
        ends = window_ends(trial, self.paradigm.window_s)
        return ends[ends == self.onset_end(trial)] if self.onset_only else ends[:: self.every]

    def onset_end(self, trial: Trial) -> int:
        """Where a trial's first window ends, whether or not its EEG is valid."""
        return trial.lead + STEP * math.ceil((round(LATENCY_S * RATE_HZ) + self.samples) / STEP)

    def windows(self, trials: Sequence[Trial], samples: int) -> tuple[Windows, Ints]:
        """The last `samples` before each end, where they are all valid, and their labels."""
        parts = [cut(trial.signal, self.ends(trial), samples) for trial in trials]
        labels = np.repeat([trial.label for trial in trials], [len(part) for part in parts])
        windows = join_windows(parts)
        valid = np.isfinite(windows.eeg).all(axis=(1, 2))
        return windows[valid], labels[valid]
