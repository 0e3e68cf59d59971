"""The protocols: which of a person's trials train, validate and test. No window exists yet."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from occipita.calibration.trials import split_trials
from occipita.core.errors import UserError
from occipita.decoder.signal import Trial
from occipita.evaluation.study.sources import StudyPerson
from occipita.evaluation.study.spec import Experiment

Rows = tuple[int, ...]
"""Places in a person's list of trials."""


@dataclass(frozen=True)
class Fold:
    """One division of a person's trials into training, test and validation sets."""

    split: str  # folds with the same split are pooled
    train: Rows
    test: Rows
    validate: Rows = ()


def folds_of(person: StudyPerson, experiment: Experiment, seed: int) -> list[Fold]:
    """Block k is the k-th trial of every class. There are as many as the rarest class has."""
    if experiment.protocol == "replay":
        return [_replay(person)]
    place = _places(person.trials)
    blocks = min(Counter(trial.label for trial in person.trials).values(), default=0)

    def rows(first: int, stop: float) -> Rows:
        return tuple(np.flatnonzero((place >= first) & (place < stop)).tolist())

    def need(count: int) -> None:
        if blocks < count:
            raise UserError(
                f"The experiment '{experiment.name}' needs {count} trials of every class, and "
                f"{person.name} has only {blocks} of one. Ask for fewer, or leave them out."
            )

    need(2)
    if experiment.protocol == "blocks":
        folds = [Fold("", rows(0, k) + rows(k + 1, np.inf), rows(k, k + 1)) for k in range(blocks)]
    elif experiment.protocol == "trials":
        need(2 * experiment.test_trials)
        everything = rows(0, np.inf)
        folds = _cross(person.trials, everything, blocks // experiment.test_trials, seed)
    elif experiment.protocol == "shares":
        folds = [fold for share in experiment.shares for fold in _shares(share, blocks, rows)]
    else:
        most = max(experiment.calibration_trials)
        tested = most + experiment.validation_trials
        need(tested + 1)
        folds = [
            Fold(f"{count} a class", rows(0, count), rows(tested, np.inf), rows(most, tested))
            for count in experiment.calibration_trials
        ]
    splits = dict.fromkeys(fold.split for fold in folds)
    return [
        fold
        for split in splits
        for fold in [fold for fold in folds if fold.split == split][: experiment.folds]
    ]


def with_all_own(person: StudyPerson, fold: Fold, count: int, seed: int) -> list[Fold]:
    """Test the same trials a part at a time, each after training on every other trial."""
    return [
        replace(part, split=fold.split)
        for part in _cross(person.trials, fold.test, min(count, len(fold.test)), seed)
    ]


def _cross(trials: Sequence[Trial], tested: Rows, count: int, seed: int) -> list[Fold]:
    row_of = {id(trials[row]): row for row in tested}
    tests = [
        tuple(row_of[id(trial)] for trial in test)
        for _, test in split_trials([trials[row] for row in tested], count, seed)
    ]
    return [
        Fold("", tuple(row for row in range(len(trials)) if row not in test), test)
        for test in tests
    ]


def _shares(share: float, blocks: int, rows: Callable[[int, float], Rows]) -> list[Fold]:
    """Runs of blocks take turns as the smaller side, as in TEGAN's paper. Spare ones go unused."""
    size = max(int(round(blocks * min(share, 1 - share), 6)), 1)
    used = blocks // size * size
    folds = []
    for first in range(0, used, size):
        run, rest = rows(first, first + size), rows(0, first) + rows(first + size, used)
        folds.append(Fold(f"{share:.0%}", *((run, rest) if share <= 0.5 else (rest, run))))
    return folds


def _replay(person: StudyPerson) -> Fold:
    if not person.earlier_trials:
        raise UserError(
            f"A replay trains on a person's earlier recordings and runs over their last, but "
            f"{person.name} has only one with cues. Add a recording, or choose another protocol."
        )
    return Fold("", tuple(range(person.earlier_trials)), ())


def _places(trials: Sequence[Trial]) -> np.ndarray:
    """How many trials of its class came before each trial."""
    seen: Counter[int] = Counter()
    places = []
    for trial in trials:
        places.append(seen[trial.label])
        seen[trial.label] += 1
    return np.array(places)
