"""What the pipeline puts out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occipita.core.arrays import Bools, Floats
from occipita.core.recording import Command


@dataclass(frozen=True)
class SignalNotice:
    """Something about the EEG that the operator should know, in a sentence with its remedy."""

    time_s: float
    text: str


@dataclass(frozen=True)
class Steps:
    """One row for each 0.04 s step that a call to the pipeline completed."""

    time_s: Floats  # (steps,): the end of each window
    probability: Floats  # (steps, targets + 1): of that window alone; idle is last
    progress: Floats  # (steps, targets): accumulated evidence; a command fires at 1
    valid: Bools  # (steps,): false in a gap or an artefact
    locked: Bools  # (steps,): whether the flicker's phase was of use
    commands: tuple[Command, ...]
    notices: tuple[SignalNotice, ...] = ()

    def __len__(self) -> int:
        return len(self.time_s)


def join_steps(parts: Sequence[Steps]) -> Steps:
    """The outputs of consecutive calls, as if from one. There must be at least one."""
    return Steps(
        np.concatenate([part.time_s for part in parts]),
        np.concatenate([part.probability for part in parts]),
        np.concatenate([part.progress for part in parts]),
        np.concatenate([part.valid for part in parts]),
        np.concatenate([part.locked for part in parts]),
        tuple(command for part in parts for command in part.commands),
        tuple(notice for part in parts for notice in part.notices),
    )
