"""From evidence to commands: one for each gaze, within a budget of false ones."""

import math
from bisect import bisect_right

import numpy as np

from occipita.core.arrays import Floats, Ints
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.core.recording import Command
from occipita.decoder.evidence.scorer import UNLIKE_A_LINE, Evidence
from occipita.decoder.signal import STEP_S
from occipita.decoder.spans import USUAL_LONGEST

AIM = 1 / 3  # of the budget, which is a ceiling
# In background EEG, one target's evidence passes a level x about this often times exp(−x).
CROSSINGS_PER_MIN = 35.0
LEAST_THRESHOLD = 5.0  # however loose the budget
OVER_OTHERS = 6.0  # the evidence by which a target must beat every other
SHORTEST_STEPS = 7  # of a span that can give a command
LATELY_STEPS = 14  # over which the evidence must not have faded by the time of a command
PRESENT = 4.0  # the evidence, over the shortest span, which shows that a gaze goes on
AGAINST = 6.0  # the evidence against a target that ends its gaze
RELEASE = 4.0  # and that ends a hold-to-repeat, which can start again
FADED = 1.5  # or, since a weak response never gives that much, over the longest span
SUPPORT_STEPS = 70  # the longest that a hold goes on with no new evidence for its gaze
QUIET_STEPS = 3  # after an artefact, before a command


def threshold_of(false_per_min: float, targets: int) -> float:
    """The evidence that background alone reaches this often."""
    return math.log(CROSSINGS_PER_MIN * targets / false_per_min)


def confidence_of(over_idle: float, over_others: float, waited_s: float, targets: int) -> float:
    """The probability that a command is the one meant: 1 / (1 + false + wrong).

    `false` is how often background alone would have reached `over_idle` while the gate waited,
    up to a minute, and `wrong` the odds of the next best target.
    """
    false = CROSSINGS_PER_MIN * targets * math.exp(-over_idle) * min(waited_s / 60, 1)
    return 1 / (1 + false + math.exp(-over_others))


def budget_offsets(strength_db: Floats) -> Floats:
    """What to add to each target's threshold so that the weak get more of the same budget.

    A strong target makes up the difference in a moment; a weak one might never get there.
    """
    need = 10 ** (-np.maximum(strength_db, strength_db.max() - 10) / 10)
    return np.log(need.mean() / need)


class Gate:
    """Fires when, over some span, one target beats idle and every other target.

    `caution` is added to every target's threshold, or to each one's.
    """

    def __init__(
        self, labels: tuple[str, ...], lengths: Ints, caution: Floats | float = 0.0
    ) -> None:
        self.budget_per_min = DEFAULT_BUDGET_PER_MIN
        self.repeat_s = 0.0
        self.armed = True
        self._labels = labels
        self._lengths = lengths.tolist()
        self._caution = caution
        self._lately = int(lengths.searchsorted(LATELY_STEPS))
        self._brief = int(lengths.searchsorted(SHORTEST_STEPS))
        self._longest = int(lengths.searchsorted(USUAL_LONGEST))
        self._unlike_a_line = False  # whether the held gaze has shown itself to be no interference
        self._unsupported = 0  # steps since there was new evidence for it
        self._fresh = 0  # steps that no earlier decision has used
        self._waited = 0  # steps since the last command or restart
        self._quiet = 0  # steps since an artefact
        self._held: int | None = None  # the target whose gaze has had its command
        self._left: tuple[int, int] | None = None  # the last one held, and `_fresh` at its end
        self._press: Command | None = None  # awaits its release
        self._repeat_at_s = 0.0

    def restart(self) -> None:
        """Forget the evidence so far, and the gaze."""
        self._fresh, self._waited, self._held, self._left = 0, 0, None, None

    def wait(self, steps: int) -> None:
        """Use no evidence from the next steps, unless the flicker starts or the gate restarts."""
        self._fresh = -steps

    def release(self, time_s: float) -> list[Command]:
        """End a hold-to-repeat, if one is under way."""
        press, self._press = self._press, None
        return [Command(time_s, press.label, press.confidence, "release")] if press else []

    def feed(self, time_s: Floats, evidence: Evidence) -> tuple[Floats, list[Command]]:
        """Each step's progress (steps, targets), and the commands."""
        threshold = threshold_of(AIM * self.budget_per_min, len(self._labels)) + self._caution
        threshold = np.maximum(threshold, LEAST_THRESHOLD)
        targets = evidence.targets
        over_idle = targets - evidence.rhythm
        # Another target's gaze may have begun later in the span, so its shorter spans count too.
        others = np.maximum(targets, np.maximum.accumulate(np.minimum(targets, over_idle), axis=1))
        over_others = targets - _best_other(others)
        ripeness = np.minimum(over_idle / threshold, over_others / OVER_OTHERS)
        ripeness[:, : self._brief] = 0
        ripeness *= targets[:, self._lately, None] > -FADED  # and the gaze must not have left since
        progress = np.zeros((len(time_s), len(self._labels)))
        commands: list[Command] = []
        for step, now_s in enumerate(time_s.tolist()):
            if evidence.onset[step]:
                self.restart()
            self._fresh += 1
            self._waited += 1
            self._quiet = self._quiet + 1 if evidence.valid[step] else 0
            steering = self._held if self.repeat_s else None
            if steering is not None and not self._supported(steering, evidence, step):
                commands += self.release(now_s)
            if self._held is not None and self._ended(self._held, targets[step]):
                self._left, self._held = (self._held, self._fresh), None
            if self._held is not None and self._lasts(self._held, targets[step, self._brief]):
                self._fresh = 0
            if self._held is None or not self._quiet:
                commands += self.release(now_s)
            spans = max(bisect_right(self._lengths, self._fresh), 1)
            if not self.armed or self._quiet <= QUIET_STEPS:
                continue
            ripe = ripeness[step, :spans]
            if self._held is not None:  # another target must also be sure to have displaced it
                over_held = targets[step, :spans] - targets[step, :spans, self._held, None]
                ripe = np.minimum(ripe, over_held / threshold)
            elif self._left:  # the gaze that has ended cannot fire again
                ripe[bisect_right(self._lengths, self._fresh - self._left[1]) :, self._left[0]] = 0
            ripe.max(axis=0, out=progress[step], initial=0)
            span, target = divmod(int(ripe.argmax()), len(self._labels))
            if ripe[span, target] >= 1:
                at = step, span, target
                waited_s = self._waited * STEP_S
                sure = confidence_of(over_idle[at], over_others[at], waited_s, len(self._labels))
                commands += self.release(now_s)
                commands.append(self._fire(now_s, target, sure))
            elif self._press and now_s >= self._repeat_at_s - 1e-9:
                self._repeat_at_s = now_s + self.repeat_s
                commands.append(Command(now_s, self._press.label, self._press.confidence, "repeat"))
        return np.minimum(progress, 1), commands

    def _fire(self, time_s: float, target: int, confidence: float) -> Command:
        command = Command(time_s, self._labels[target], confidence)
        self._held, self._fresh, self._waited = target, 0, 0
        self._unlike_a_line, self._unsupported = False, 0
        self._press, self._repeat_at_s = command if self.repeat_s else None, time_s + self.repeat_s
        return command

    @staticmethod
    def _lasts(held: int, lately: Floats) -> bool:
        """Whether the gaze goes on. Its response resembles its neighbours', who must not use it."""
        return bool(lately[held] > PRESENT and lately.argmax() == held)

    def _supported(self, held: int, evidence: Evidence, step: int) -> bool:
        """Whether a hold may go on. One that a single line could explain is never renewed."""
        targets, over_line = evidence.targets[step], evidence.over_line[step]
        usual = slice(self._brief, self._longest + 1)
        self._unlike_a_line |= bool(
            np.minimum(over_line, targets)[usual, held].max() > UNLIKE_A_LINE
        )
        self._unsupported += 1
        since = bisect_right(self._lengths, self._unsupported)
        if self._unlike_a_line and targets[self._brief : since, held].max(initial=0) > PRESENT:
            self._unsupported = 0
        against = -targets[self._brief : bisect_right(self._lengths, self._waited), held]
        return self._unsupported < SUPPORT_STEPS and bool(against.max(initial=0) < RELEASE)

    def _ended(self, held: int, targets: Floats) -> bool:
        """Whether the gaze has left, from one step's evidence (spans, targets)."""
        since = min(max(bisect_right(self._lengths, self._fresh), 1), self._longest + 1)
        if targets[self._brief : since, held].min(initial=0) < -AGAINST:
            return True
        if self.repeat_s and self._press is None and self._unlike_a_line:
            return True  # a hold that an artefact or a lull has ended can start again
        return since > self._longest and bool(targets[self._longest, held] < -FADED)


def _best_other(evidence: Floats) -> Floats:
    """For each target on the last axis, the most evidence that any other has."""
    if evidence.shape[-1] == 1:
        return np.full_like(evidence, -np.inf)
    top = np.sort(evidence, axis=-1)
    return np.where(evidence == top[..., -1:], top[..., -2:-1], top[..., -1:])
