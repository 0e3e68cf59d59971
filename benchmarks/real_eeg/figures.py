"""Judge what a decoder made of a person's runs, and pool the people."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, median

import numpy as np

from benchmarks.real_eeg.sets import Sittings
from occipita.core.arrays import Floats
from occipita.core.recording import Command
from occipita.evaluation.online import Performance, judge, window_confusion
from occipita.evaluation.result import decoded_classes
from occipita.paradigm import IDLE

ONSET_S = 0.56  # from the flicker's start to the end of the onset window


@dataclass(frozen=True)
class Decoded:
    """One run, as a decoder saw it."""

    time_s: Floats  # (windows,): when each ends
    scores: Floats  # (windows, classes): the highest wins, and idle is last
    commands: Sequence[Command] | None  # None: this decoder has no rule for commands here


@dataclass(frozen=True)
class Judged:
    """One decoder on one person."""

    window_accuracy: float  # 0 to 1: the mean over classes
    onset_accuracy: float
    runs: list[Performance]  # empty with no rule for commands

    @property
    def claims(self) -> list[tuple[float, bool]]:
        """Each cued command's confidence, and whether it was right."""
        return [
            (command.confidence, command.label == outcome.cue.label)
            for run in self.runs
            for outcome in run.outcomes
            for command in outcome.commands
        ]


def judge_person(person: Sittings, decoded: Sequence[Decoded]) -> Judged:
    """Compare each of a person's decoded runs with its truth."""
    paradigm, classes = person.paradigm, person.paradigm.classes
    counts, onsets, runs = np.zeros((len(classes), len(classes))), [], []
    for run, seen in zip(person.runs, decoded, strict=True):
        # With no idle trials, idle is no answer.
        best = decoded_classes(seen.scores) if person.has_idle else seen.scores[:, :-1].argmax(1)
        counts += window_confusion(seen.time_s, best, run.gazes, classes, paradigm.window_s)
        onsets += [
            classes[best[np.abs(seen.time_s - cue.start_s - ONSET_S).argmin()]] == cue.label
            for cue in run.cues
            if cue.label != IDLE
        ]
        if seen.commands is not None:
            runs.append(judge(seen.commands, run.cues, len(paradigm.targets)))
    cued = counts.any(axis=1)
    accuracy = (counts.diagonal()[cued] / counts.sum(axis=1)[cued]).mean()
    return Judged(float(accuracy), float(np.mean(onsets)), runs)


def pool(people: Sequence[Judged]) -> dict[str, float]:
    """Windows as a mean over people, and commands over all trials. What is unknown is left out."""
    figures = {
        "people": len(people),
        "window_pct": 100 * mean(person.window_accuracy for person in people),
        "worst_pct": 100 * min(person.window_accuracy for person in people),
        "onset_pct": 100 * mean(person.onset_accuracy for person in people),
    }
    runs = [run for person in people for run in person.runs]
    if trials := sum(run.trials for run in runs):
        figures["hit_pct"] = 100 * sum(run.hits for run in runs) / trials
        figures["wrong_pct"] = 100 * sum(run.wrong for run in runs) / trials
        figures["extra"] = sum(run.extra for run in runs) / trials
    times_s = [o.response_s for run in runs for o in run.outcomes if o.response_s is not None]
    if times_s:
        figures["response_s"] = median(times_s)
    if idle_min := sum(run.idle_s for run in runs) / 60:
        figures["false"] = sum(run.false_commands for run in runs)
        figures |= {"idle_min": idle_min, "false_per_min": figures["false"] / idle_min}
    return figures
