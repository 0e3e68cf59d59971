"""From evidence to commands: one for each gaze, within a budget of false ones.

The gate is a sequential test over several spans at once. For target k and one span,

    statistic = min((L_k − rival_k) / threshold_k, (L_k − best other target's L) / margin)

where L is the log-likelihood ratio against background. A command fires when it reaches 1.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from occipita.core.arrays import Floats, Ints
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.core.recording import Command
from occipita.decoder.evidence.interference import is_gaze
from occipita.decoder.evidence.scores import Evidence
from occipita.decoder.signal import STEP_S
from occipita.decoder.spans import USUAL_LONGEST
from occipita.decoder.tuning import GateTuning, Tuning


def threshold_of(false_per_min: float, targets: int, tuning: GateTuning) -> float:
    """The evidence, in nats, that background alone reaches this often: ln(c · targets / rate)."""
    return math.log(tuning.crossings_per_min * targets / false_per_min)


def confidence_of(
    over_rival: float, over_others: float, waited_s: float, targets: int, tuning: GateTuning
) -> float:
    """The model's probability that a command is the one meant: 1 / (1 + false + wrong).

    `false` is how often background alone would have reached `over_rival` while the gate waited,
    up to a minute, and `wrong` = exp(−over_others) is the odds of the next best target.
    """
    false = tuning.crossings_per_min * targets * math.exp(-over_rival) * min(waited_s / 60, 1)
    return 1 / (1 + false + math.exp(-over_others))


def budget_offsets(strength_db: Floats, tuning: GateTuning) -> Floats:
    """Threshold offsets (targets,), in nats, that share the budget inversely to strength.

    The mean of exp(−offset) is 1, so the total false rate is unchanged. A strong target makes up
    the difference in a moment; a weak one might never reach an equal threshold.
    """
    share = 10 ** (-np.maximum(strength_db, strength_db.max() - tuning.strength_range_db) / 10)
    return np.log(share.mean() / share)


@dataclass
class _FiredGaze:
    """A gaze that has had its command, and has not yet ended."""

    target: int
    press: Command | None  # in hold-to-repeat: the command that awaits its release
    repeat_at_s: float
    beat_line: bool = False  # over some span, it was clearly no single line of interference
    confirmed: bool = False  # and the EEG since the command agrees
    renewed: bool = False  # new evidence has supported its hold
    unsupported_steps: int = 0  # since there was new evidence for it


class _EndedGaze(NamedTuple):
    """The last gaze, whose evidence must not fire its target again."""

    target: int
    usable_steps: int  # the gate's count when it ended


class Gate:
    """Fires when, over some span, one target beats its rival and every other target.

    `lengths` are the spans' in steps. `threshold_offset`, in nats, is added to every target's
    threshold, or to each one's. With `repeat_s` above 0, a held gaze repeats, and is released.
    """

    def __init__(
        self,
        labels: tuple[str, ...],
        lengths: Ints,
        tuning: Tuning,
        threshold_offset: Floats | float = 0.0,
    ) -> None:
        self.budget_per_min = DEFAULT_BUDGET_PER_MIN
        self.repeat_s = 0.0
        self.armed = True
        self._labels, self._lengths = labels, lengths.tolist()
        self._tuning, self._interference = tuning.gate, tuning.interference
        self._threshold_offset = threshold_offset
        # Indices of spans.
        self._shortest = int(lengths.searchsorted(tuning.gate.shortest_steps))
        self._recent = int(lengths.searchsorted(tuning.gate.recent_steps))
        self._usual_longest = int(lengths.searchsorted(USUAL_LONGEST))
        self._usable_steps = 0  # the latest steps, which belong to no earlier gaze
        self._waited_steps = 0  # since the last command or restart
        self._valid_steps = 0  # since the last artefact or gap
        self._held: _FiredGaze | None = None
        self._ended: _EndedGaze | None = None

    def restart(self, time_s: float) -> list[Command]:
        """Forget the evidence so far, and the gaze. Gives the release of a hold, if any."""
        released = self.release(time_s)
        self._usable_steps, self._waited_steps, self._held, self._ended = 0, 0, None, None
        return released

    def ignore(self, steps: int) -> None:
        """Use no evidence from the next steps, unless the flicker starts or the gate restarts."""
        self._usable_steps = -steps

    def release(self, time_s: float) -> list[Command]:
        """End a hold-to-repeat, if one is under way."""
        if not self._held or not self._held.press:
            return []
        press, self._held.press = self._held.press, None
        return [Command(time_s, press.label, press.confidence, "release")]

    def feed(self, time_s: Floats, evidence: Evidence) -> tuple[Floats, list[Command]]:
        """Each step's progress (steps, targets), which is the statistic in 0 to 1, and commands."""
        tuning, count = self._tuning, len(self._labels)
        shared = threshold_of(tuning.budget_share * self.budget_per_min, count, tuning)
        threshold = np.maximum(shared + self._threshold_offset, tuning.least_threshold_nats)
        over_rival = evidence.over_rival
        over_others = _over_others(evidence.targets, over_rival)
        statistic = np.minimum(over_rival / threshold, over_others / tuning.margin_nats)
        statistic[:, : self._shortest] = 0
        # A target whose latest evidence is against it has been looked away from.
        statistic *= evidence.targets[:, self._recent, None] > -tuning.faded_nats

        progress = np.zeros((len(time_s), count))
        commands: list[Command] = []
        for step, now_s in enumerate(time_s.tolist()):
            if evidence.onset[step]:
                commands += self.restart(now_s)
            self._usable_steps += 1
            self._waited_steps += 1
            self._valid_steps = self._valid_steps + 1 if evidence.valid[step] else 0
            if self._held:
                commands += self._follow_gaze(self._held, evidence, step, now_s)
            if not self.armed or self._valid_steps <= tuning.after_artefact_steps:
                continue
            eligible = self._eligible(statistic[step], evidence.targets[step], threshold)
            eligible.max(axis=0, out=progress[step], initial=0)
            span, target = divmod(int(eligible.argmax()), count)
            if eligible[span, target] >= 1:
                at = step, span, target
                commands += self._fire(now_s, target, over_rival[at], over_others[at])
            elif (held := self._held) and held.press and now_s >= held.repeat_at_s - 1e-9:
                held.repeat_at_s = now_s + self.repeat_s
                commands.append(Command(now_s, held.press.label, held.press.confidence, "repeat"))
        return np.minimum(progress, 1), commands

    def _spans_within(self, steps: int) -> int:
        """How many of the spans are no longer than `steps`."""
        return bisect_right(self._lengths, steps)

    def _eligible(self, statistic: Floats, targets: Floats, threshold: Floats) -> Floats:
        """One step's `statistic` (spans, targets), less what belongs to an earlier gaze."""
        spans = max(self._spans_within(self._usable_steps), 1)
        statistic = statistic[:spans]
        if self._held:  # another target must beat the held one by the whole threshold
            over_held = targets[:spans] - targets[:spans, self._held.target, None]
            return np.minimum(statistic, over_held / threshold)
        if self._ended:
            since_end = self._spans_within(self._usable_steps - self._ended.usable_steps)
            statistic[since_end:, self._ended.target] = 0
        return statistic

    def _fire(
        self, time_s: float, target: int, over_rival: float, over_others: float
    ) -> list[Command]:
        """Release any hold, give the target's command, and hold its gaze."""
        waited_s, count = self._waited_steps * STEP_S, len(self._labels)
        confidence = confidence_of(over_rival, over_others, waited_s, count, self._tuning)
        command = Command(time_s, self._labels[target], confidence)
        released = self.release(time_s)
        self._held = _FiredGaze(target, command if self.repeat_s else None, time_s + self.repeat_s)
        self._usable_steps = self._waited_steps = 0
        return [*released, command]

    def _follow_gaze(
        self, held: _FiredGaze, evidence: Evidence, step: int, now_s: float
    ) -> list[Command]:
        """Update the held gaze by one step. Gives the release, if its hold ends here."""
        targets, released = evidence.targets[step], []
        if self.repeat_s and not self._hold_goes_on(held, targets, evidence.over_line[step]):
            released += self.release(now_s)
        if self._has_ended(held, targets):
            released += self.release(now_s)
            self._ended, self._held = _EndedGaze(held.target, self._usable_steps), None
            return released
        latest = targets[self._shortest]
        if latest[held.target] > self._tuning.present_nats and latest.argmax() == held.target:
            self._usable_steps = 0  # neighbours have similar responses, and must not use this one
        return released if self._valid_steps else released + self.release(now_s)

    def _hold_goes_on(self, held: _FiredGaze, targets: Floats, over_line: Floats) -> bool:
        """Update a hold's support from one step's evidence (spans, targets). False: release it.

        Only a confirmed hold is renewed: its gaze must beat a single line clearly over some span,
        and still beat it over a span that lies wholly after the command.
        """
        tuning, own, line = self._tuning, targets[:, held.target], over_line[:, held.target]
        usual = slice(self._shortest, self._usual_longest + 1)
        after = slice(self._shortest, min(self._spans_within(self._waited_steps), usual.stop))
        held.beat_line |= bool(is_gaze(own[usual], line[usual], self._interference))
        since_press = np.minimum(own, line)[after].max(initial=0) > tuning.confirm_nats
        held.confirmed |= held.beat_line and bool(since_press)
        held.unsupported_steps += 1
        new = own[self._shortest : self._spans_within(held.unsupported_steps)]
        if held.confirmed and new.max(initial=0) > tuning.present_nats:
            held.unsupported_steps, held.renewed = 0, True
        return held.unsupported_steps < (USUAL_LONGEST if held.renewed else tuning.support_steps)

    def _has_ended(self, held: _FiredGaze, targets: Floats) -> bool:
        """Whether the gaze has left its target, from one step's evidence (spans, targets)."""
        own = targets[:, held.target]
        spans = min(max(self._spans_within(self._usable_steps), 1), self._usual_longest + 1)
        if own[self._shortest : spans].min(initial=0) < -self._tuning.end_nats:
            return True
        if self.repeat_s and held.press is None and held.confirmed:
            return True  # a hold that an artefact or a lull has released can start again
        # A weak response never gives that much evidence against it, so less will do in the end.
        return spans > self._usual_longest and bool(
            own[self._usual_longest] < -self._tuning.faded_nats
        )


def _over_others(targets: Floats, over_rival: Floats) -> Floats:
    """Each target's evidence (steps, spans, targets) less the best other target's.

    Another target's gaze may have begun later in the span, so its shorter spans count too.
    """
    if targets.shape[-1] == 1:
        return np.full_like(targets, np.inf)
    others = np.maximum(targets, np.maximum.accumulate(np.minimum(targets, over_rival), axis=1))
    ranked = np.sort(others, axis=-1)
    second, best = ranked[..., -2:-1], ranked[..., -1:]
    return targets - np.where(others == best, second, best)
