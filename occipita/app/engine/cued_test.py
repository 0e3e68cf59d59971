"""The cued online test: which square to cue at each moment."""

import math
from collections import deque

import numpy as np

from occipita.app.engine.messages import CuedTest, TrialProgress
from occipita.calibration.schedule import in_rounds
from occipita.paradigm import IDLE, Paradigm

LEAD_IN_S = 3.0
USUAL_RESPONSE_S = 1.5  # only for the time left


class CueSchedule:
    """A cued test's state machine. A cue that a pause or a fault cuts short is given again."""

    def __init__(self, plan: CuedTest, paradigm: Paradigm) -> None:
        self._plan = plan
        classes = paradigm.classes if plan.idle_s else paradigm.labels
        self._todo = deque(in_rounds([classes] * plan.rounds, np.random.default_rng(plan.seed)))
        self._total, self._repeated = len(self._todo), 0
        self._until_s: float | None = None
        self._cued_s = 0.0
        self.cue: str | None = None
        self.completed: deque[str] = deque()  # cues not cut short, for the caller to record
        self.finished = False

    def advance(self, now_s: float, running: bool, pressed_s: float = -math.inf) -> None:
        """`pressed_s` is when the EEG of the latest press ended, which may precede the cue."""
        if not running or self._until_s is None:
            self._repeated += self.cue is not None
            self.cue, self._until_s = None, now_s + LEAD_IN_S
        elif self.cue is not None:
            if now_s >= self._until_s or (pressed_s > self._cued_s and self.cue != IDLE):
                self.completed.append(self._todo.popleft())
                self.cue, self._until_s = None, now_s + self._plan.gap_s
        elif now_s >= self._until_s and self._todo:
            self.cue, self._cued_s = self._todo[0], now_s
            self._until_s = now_s + (self._plan.idle_s if self.cue == IDLE else self._plan.limit_s)
        elif now_s >= self._until_s:
            self.finished = True

    @property
    def progress(self) -> TrialProgress:
        """The cues done, and an estimate of the seconds left."""
        plan = self._plan
        left_s = sum(
            plan.gap_s + (plan.idle_s if label == IDLE else USUAL_RESPONSE_S)
            for label in self._todo
        )
        done = self._total - len(self._todo)
        return TrialProgress(
            done, self._total, left_s, "flicker" if self.cue else "rest", self.cue, self._repeated
        )
