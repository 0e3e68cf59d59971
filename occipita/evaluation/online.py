"""Judge commands and windows against the cues: the figures of an online run."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mean, median
from typing import Literal

import numpy as np

from occipita.core.arrays import Floats, Ints
from occipita.core.recording import Command, Cue
from occipita.paradigm import IDLE

LINGER_S = 0.5  # a target's command may come this long after its cue ends
LEAD_S = 2.0  # a command this soon before a cue counts for that cue, right or wrong
GAZE_SHIFT_S = 0.5  # added to each selection in the ITR, as is usual for SSVEP


@dataclass(frozen=True)
class CueOutcome:
    """A cue and the presses that count for it. A target's cue is judged by the first."""

    cue: Cue
    commands: tuple[Command, ...]

    @property
    def result(self) -> Literal["hit", "wrong", "miss", "quiet", "false"]:
        """hit, wrong or miss for a target's cue; quiet or false for an idle one."""
        if self.cue.label == IDLE:
            return "false" if self.commands else "quiet"
        if not self.commands:
            return "miss"
        return "hit" if self.commands[0].label == self.cue.label else "wrong"

    @property
    def response_s(self) -> float | None:
        """From the cue to the right command."""
        return self.taken_s if self.result == "hit" else None

    @property
    def taken_s(self) -> float:
        """From the cue to its first command or, with none, to its end."""
        end_s = self.commands[0].time_s if self.commands else self.cue.stop_s
        return max(end_s - self.cue.start_s, 0.0)


@dataclass(frozen=True)
class Performance:
    """The counts and rates of a cued run. A figure is None if it has no data."""

    outcomes: tuple[CueOutcome, ...]
    trials: int  # cues of a target
    hits: int
    wrong: int
    missed: int
    extra: int  # commands after a trial's first
    false_commands: int  # during idle cues
    uncued: int  # far from any cue, where nothing says what was meant
    idle_s: float
    hit_rate: float | None
    response_s: float | None  # the median over hits
    false_per_min: float | None
    itr_bits_per_min: float | None  # a miss is an error that takes its whole trial

    def figures(self) -> dict[str, float | None]:
        """Every field but `outcomes`, as summary.json has them under `accuracy`."""
        return {name: value for name, value in vars(self).items() if name != "outcomes"}

    def confusion(self, labels: Sequence[str]) -> dict[str, list[int]]:
        """For each class that was cued, its cues by first command: `labels`, and then none."""
        firsts = Counter(
            (outcome.cue.label, outcome.commands[0].label if outcome.commands else None)
            for outcome in self.outcomes
        )
        rows = {
            cued: [firsts[cued, first] for first in (*labels, None)] for cued in (*labels, IDLE)
        }
        return {cued: row for cued, row in rows.items() if any(row)}


def judge(commands: Iterable[Command], cues: Iterable[Cue], targets: int) -> Performance:
    """Give each press to at most one cue, and count. `targets` is the number on offer."""
    ordered = sorted(cues, key=lambda cue: cue.start_s)
    owned: dict[int | None, list[Command]] = {index: [] for index in [*range(len(ordered)), None]}
    for command in sorted(commands, key=lambda command: command.time_s):
        if command.kind == "press":
            owned[_owner(command, ordered)].append(command)

    outcomes = tuple(CueOutcome(cue, tuple(owned[index])) for index, cue in enumerate(ordered))
    trials = [outcome for outcome in outcomes if outcome.cue.label != IDLE]
    rests = [outcome for outcome in outcomes if outcome.cue.label == IDLE]
    results = [trial.result for trial in trials]
    responses = [trial.response_s for trial in trials if trial.response_s is not None]
    false_commands = sum(len(rest.commands) for rest in rests)
    idle_s = sum(rest.cue.stop_s - rest.cue.start_s for rest in rests)
    hit_rate = bits_per_min = None
    if trials:
        hit_rate = len(responses) / len(trials)
        bits_per_min = itr(hit_rate, targets, mean(t.taken_s for t in trials) + GAZE_SHIFT_S)
    return Performance(
        outcomes=outcomes,
        trials=len(trials),
        hits=results.count("hit"),
        wrong=results.count("wrong"),
        missed=results.count("miss"),
        extra=sum(len(trial.commands[1:]) for trial in trials),
        false_commands=false_commands,
        uncued=len(owned[None]),
        idle_s=idle_s,
        hit_rate=hit_rate,
        response_s=median(responses) if responses else None,
        false_per_min=60 * false_commands / idle_s if idle_s else None,
        itr_bits_per_min=bits_per_min,
    )


def _owner(command: Command, cues: Sequence[Cue]) -> int | None:
    """The index of the cue that a command counts for."""
    coming = bisect_right(cues, command.time_s, key=lambda cue: cue.start_s)
    begun = [index for index in (coming - 1, coming - 2) if index >= 0]
    for index in begun:
        if cues[index].label == command.label and command.time_s < cues[index].stop_s + LINGER_S:
            return index
    if begun and command.time_s < cues[begun[0]].stop_s:
        return begun[0]
    if coming < len(cues) and cues[coming].start_s - command.time_s <= LEAD_S:
        return coming
    return None


def itr(accuracy: float, targets: int, selection_s: float) -> float:
    """Wolpaw's information transfer rate in bits a minute; 0 at or below chance.

    ITR = 60 / T · (log₂ N + P log₂ P + (1 - P) log₂((1 - P) / (N - 1))), for accuracy P,
    N targets, and T seconds a selection.
    """
    if targets < 2 or accuracy <= 1 / targets:
        return 0.0
    bits = math.log2(targets) + accuracy * math.log2(accuracy)
    if accuracy < 1:
        bits += (1 - accuracy) * math.log2((1 - accuracy) / (targets - 1))
    return 60 * bits / selection_s


def window_confusion(
    time_s: Floats, decoded: Ints, cues: Iterable[Cue], classes: Sequence[str], window_s: float
) -> Ints:
    """Counts (cued, decoded) of the windows, ending at `time_s`, that lie wholly inside a cue."""
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    for cue in cues:
        first, last = np.searchsorted(time_s, [cue.start_s + window_s - 1e-6, cue.stop_s + 1e-6])
        counts[classes.index(cue.label)] += np.bincount(decoded[first:last], minlength=len(classes))
    return counts
