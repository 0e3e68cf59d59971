"""A decoded session, summed up for summary.json and in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from occipita import __version__
from occipita.core.arrays import Floats, Ints
from occipita.core.recording import Cue
from occipita.decoder.steps import Steps
from occipita.evaluation.online import Performance, judge, window_confusion
from occipita.evaluation.wording import counted, length
from occipita.paradigm import Paradigm


def decoded_classes(probability: Floats) -> Ints:
    """The most probable class of each row (steps, classes). A tie with idle goes to idle."""
    return probability.shape[1] - 1 - probability[:, ::-1].argmax(axis=1)


@dataclass(frozen=True)
class SessionResult:
    """What the pipeline put out, and how it was run. `details` are flat JSON values.

    The details `participant` and `paradigm` are names, which head the report.
    """

    kind: str  # live, test, demo or replay
    paradigm: Paradigm
    steps: Steps
    decoder: str
    provider: str
    cues: Sequence[Cue] = ()
    notes: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def duration_s(self) -> float:
        """From the first sample to the last window's end; 0 with no windows."""
        return round(float(self.steps.time_s[-1]), 3) if len(self.steps) else 0.0

    @cached_property
    def performance(self) -> Performance:
        """The commands judged against those cues that name one of the paradigm's classes."""
        cues = [cue for cue in self.cues if cue.label in self.paradigm.classes]
        return judge(self.steps.commands, cues, len(self.paradigm.targets))

    @cached_property
    def confusion(self) -> dict[str, Floats]:
        """For each class that was cued, the shares (classes,) of its windows by decoded class."""
        classes = self.paradigm.classes
        cues = [outcome.cue for outcome in self.performance.outcomes]
        decoded = decoded_classes(self.steps.probability)
        counts = window_confusion(self.steps.time_s, decoded, cues, classes, self.paradigm.window_s)
        return {cued: n / n.sum() for cued, n in zip(classes, counts, strict=True) if n.any()}

    def summary(self) -> dict[str, Any]:
        """The content of summary.json. It has `accuracy` only if there were cues."""
        presses = Counter(c.label for c in self.steps.commands if c.kind == "press")
        summary = {
            "kind": self.kind,
            "version": __version__,
            "decoder": self.decoder,
            "provider": self.provider,
            "duration_s": self.duration_s,
            "windows": len(self.steps),
            "invalid_windows": int(np.count_nonzero(~self.steps.valid)),
            "phase_locked_windows": int(np.count_nonzero(self.steps.locked)),
            "commands": presses.total(),
            "repeats": sum(command.kind == "repeat" for command in self.steps.commands),
            "commands_by_label": {label: presses[label] for label in self.paradigm.labels},
            **self.details,
            "notes": list(self.notes),
        }
        if self.performance.outcomes:
            index = self.paradigm.classes.index
            right = [shares[index(cued)] for cued, shares in self.confusion.items()]
            summary["accuracy"] = {
                **self.performance.figures(),
                "window_accuracy": float(np.mean(right)) if right else None,
            }
        return summary


def describe(summary: Mapping[str, Any]) -> list[str]:
    """A summary in a few plain sentences."""
    sentences = [f"{counted(summary['commands'], 'command')} in {length(summary['duration_s'])}."]
    found = summary.get("accuracy", {})
    if found.get("trials"):
        sentences.append(
            f"{found['hits']} of {counted(found['trials'], 'cued target')} hit, "
            f"{found['wrong']} wrong and {found['missed']} missed."
        )
    if found.get("hits"):
        sentences.append(f"The median response took {found['response_s']:.2f} s.")
    if found.get("idle_s"):
        false = counted(found["false_commands"], "false command")
        sentences.append(f"{false} in {length(found['idle_s'])} of idle.")
    return sentences
