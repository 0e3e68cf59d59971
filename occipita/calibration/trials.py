"""Cut recordings into trials, split the trials, and only then find their windows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from occipita.core.arrays import Ints
from occipita.core.recording import Recording
from occipita.decoder.preprocessing.preprocessor import prepare
from occipita.decoder.signal import LATENCY_S, RATE_HZ, STEP, STEP_S, Signal, Trial
from occipita.decoder.tuning import DEFAULT_TUNING, UnitTuning
from occipita.paradigm import Paradigm
from occipita.paradigm.events import cues_of

# Design.
LEAD_S = 0.8  # kept before each cue, to warm the filters up
SHORTEST_S = 0.5  # a shorter cue gives no trial

Fold = tuple[list[Trial], list[Trial]]  # to train on, and to test on


def trials_of(
    recording: Recording, paradigm: Paradigm, tuning: UnitTuning = DEFAULT_TUNING.units
) -> list[Trial]:
    """A trial for each cue, a whole number of steps long. No two share a sample of EEG."""
    signal = prepare(recording, paradigm, tuning)
    trials, taken = [], 0
    for cue in cues_of(recording, paradigm):
        start = max(round(cue.start_s / STEP_S) * STEP, taken)
        stop = min(round(cue.stop_s / STEP_S) * STEP, len(signal))
        if stop - start >= SHORTEST_S * RATE_HZ:
            label = paradigm.classes.index(cue.label)
            trials.append(_cut(signal, start, stop, label, taken))
            taken = stop
    return trials


def _cut(signal: Signal, start: int, stop: int, label: int, taken: int) -> Trial:
    """The trial from `start` to `stop`, whose lead has no EEG from before `taken`."""
    first = max(start - round(LEAD_S * RATE_HZ), 0)
    part = signal[first:stop]
    eeg = part.eeg.copy()
    eeg[: max(taken - first, 0)] = np.nan
    return Trial(Signal(eeg, part.light, part.age_s), label, start - first)


def stretches_of(trial: Trial, count: int) -> list[Trial]:
    """A trial in `count` parts that share no EEG, for when it is its class's only one."""
    steps = np.linspace(trial.lead // STEP, len(trial.signal) // STEP, count + 1)
    edges = [STEP * round(step) for step in steps]
    return [
        _cut(trial.signal, start, stop, trial.label, start if index else 0)
        for index, (start, stop) in enumerate(pairwise(edges))
    ]


def split_trials(trials: Sequence[Trial], folds: int, seed: int = 0) -> list[Fold]:
    """Every trial is tested once, and each class is spread over the folds."""
    shuffled = np.random.default_rng(seed).permutation(len(trials))
    by_class = sorted(shuffled, key=lambda index: trials[int(index)].label)
    fold_of = np.argsort(by_class) % folds
    return [
        (
            [trial for trial, own in zip(trials, fold_of, strict=True) if own != fold],
            [trial for trial, own in zip(trials, fold_of, strict=True) if own == fold],
        )
        for fold in range(folds)
    ]


def window_ends(trial: Trial, window_s: float, stride: int = STEP) -> Ints:
    """Where each settled window with no invalid sample ends: it is signal[end − length : end]."""
    length = round(window_s * RATE_HZ)
    first = trial.lead + round(LATENCY_S * RATE_HZ) + length
    ends = np.arange(-(-first // stride) * stride, len(trial.signal) + 1, stride)
    invalid = np.concatenate([[0], np.cumsum(np.isnan(trial.signal.eeg).all(axis=1))])
    return ends[invalid[ends] == invalid[ends - length]]
