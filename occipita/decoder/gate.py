"""From evidence to commands: one for each gaze, within a budget of false ones."""

import numpy as np

from occipita.arrays import Floats, Ints
from occipita.decoder.evidence import Evidence
from occipita.decoder.signal import STEP_S
from occipita.decoder.steps import Command

DEFAULT_BUDGET_PER_MIN = 0.1
AIM = 1 / 3  # of the budget, which is a ceiling
# Under the noise model, one target's evidence passes a level x about this often times exp(−x).
CROSSINGS_PER_MIN = 35.0
OVER_OTHERS = 5.0  # the evidence by which a target must beat every other
AGAINST = 6.0  # the evidence against a target that ends its gaze
FADED = -1.5  # or, for a weak response, over the longest span
TILT = 0.3
QUIET_STEPS = 3  # after an artefact, before a command
HOLD_S = 0.8  # the least time over which a gaze is judged to have ended
REPEAT_HOLD_S = 0.4  # and the same when something is being steered


def threshold_of(false_per_min: float, targets: int) -> float:
    """The evidence that background alone reaches this often."""
    return float(np.log(CROSSINGS_PER_MIN * targets / false_per_min))


class Gate:
    """Fires when, over some span, one target beats idle and every other target.

    `caution` is added to the threshold, for a person whose idle EEG is not as the model expects.
    """

    def __init__(self, labels: tuple[str, ...], lengths: Ints, caution: float = 0.0) -> None:
        self.budget_per_min = DEFAULT_BUDGET_PER_MIN
        self.repeat_s = 0.0
        self.armed = True
        self._labels = labels
        self._lengths = lengths
        self._caution = caution
        self._fresh = 0  # steps that no earlier decision has used
        self._quiet = 0  # steps since an artefact
        self._held: int | None = None  # the target whose gaze has had its command
        self._hold_span = 0
        self._repeat_at_s: float | None = None  # None: no press awaits its release

    def restart(self) -> None:
        """Forget the evidence so far, and the gaze."""
        self._fresh, self._held = 0, None

    def release(self, time_s: float) -> list[Command]:
        """End a hold-to-repeat, if one is under way."""
        if self._repeat_at_s is None:
            return []
        self._repeat_at_s = None
        return [Command(time_s, self._pressed, 1.0, "release")]

    def feed(self, time_s: Floats, weighed: Evidence) -> tuple[Floats, list[Command]]:
        """Each step's progress (steps, targets), and the commands."""
        evidence, idle, valid, onset = weighed.targets, weighed.rhythm, weighed.valid, weighed.onset
        threshold = threshold_of(AIM * self.budget_per_min, len(self._labels)) + self._caution
        threshold = max(threshold, OVER_OTHERS)
        over_idle = evidence - idle + TILT * np.log(self._lengths[:, None] / 28)
        over_others = evidence - _best_other(evidence)
        ripeness = np.minimum(over_idle / threshold, over_others / OVER_OTHERS)
        progress = np.zeros((len(time_s), len(self._labels)))
        commands: list[Command] = []
        for step, now_s in enumerate(time_s.tolist()):
            if onset[step]:
                self.restart()
            self._fresh += 1
            self._quiet = self._quiet + 1 if valid[step] else 0
            if self._held is not None:
                self._follow(self._held, evidence[step], over_idle[step])
            if self._held is None or not self.armed or not valid[step]:
                commands += self.release(now_s)
            spans = int(self._lengths.searchsorted(self._fresh, side="right"))
            if not spans or not self.armed or self._quiet <= QUIET_STEPS:
                continue
            ripe = ripeness[step, :spans]
            if self._held is not None:  # another target must also be sure to have displaced it
                over_held = evidence[step, :spans] - evidence[step, :spans, self._held, None]
                ripe = np.minimum(ripe, over_held / threshold)
            progress[step] = ripe.max(axis=0)
            if progress[step].max() >= 1:
                span, target = divmod(int(ripe.argmax()), len(self._labels))
                margin = min(over_idle[step, span, target], over_others[step, span, target])
                commands += self.release(now_s)
                commands.append(self._press(now_s, target, span, float(margin)))
            elif self._repeat_at_s is not None and now_s >= self._repeat_at_s - 1e-9:
                self._repeat_at_s = now_s + self.repeat_s
                commands.append(Command(now_s, self._pressed, self._confidence, "repeat"))
        return progress.clip(0, 1), commands

    def _press(self, time_s: float, target: int, span: int, margin: float) -> Command:
        least = round((REPEAT_HOLD_S if self.repeat_s else HOLD_S) / STEP_S)
        self._hold_span = max(span, int(self._lengths.searchsorted(least)))
        self._held, self._fresh = target, 0
        self._pressed, self._confidence = self._labels[target], float(1 / (1 + np.exp(-margin)))
        self._repeat_at_s = time_s + self.repeat_s if self.repeat_s else None
        return Command(time_s, self._pressed, self._confidence)

    def _follow(self, held: int, evidence: Floats, over_idle: Floats) -> None:
        """End the gaze when the evidence has turned against it."""
        if self.repeat_s:  # steering stops at the first doubt, and can start again
            ended = self._repeat_at_s is None or over_idle[self._hold_span, held] < 0
        else:
            since = max(int(self._lengths.searchsorted(self._fresh, side="right")), 1)
            ended = evidence[:since, held].min() < -AGAINST or (
                since == len(self._lengths) and evidence[-1, held] < FADED
            )
        if ended:
            self._held = None
            self._fresh = min(
                self._fresh, int(self._lengths[0 if self.repeat_s else self._hold_span])
            )


def _best_other(evidence: Floats) -> Floats:
    """For each target on the last axis, the most evidence that any other has."""
    if evidence.shape[-1] == 1:
        return np.full_like(evidence, -np.inf)
    top = np.partition(evidence, -2, axis=-1)
    return np.where(evidence == top[..., -1:], top[..., -2:-1], top[..., -1:])
