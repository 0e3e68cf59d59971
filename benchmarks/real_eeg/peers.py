"""Other decoders on continuous recordings, with the product's front end and calibration trials."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.signal import butter, sosfilt

from benchmarks.real_eeg.figures import Decoded
from benchmarks.real_eeg.sets import Sittings
from occipita.calibration.trials import trials_of, window_ends
from occipita.core.arrays import Floats, Ints
from occipita.core.recording import Command
from occipita.decoder.preprocessing.preprocessor import prepare
from occipita.decoder.signal import RATE_HZ, STEP, STEP_S, Signal
from occipita.evaluation.baselines.classical import PHASE_LOCKED, Classical
from occipita.evaluation.baselines.plugin import Plugin
from occipita.evaluation.baselines.windows import (
    Classifier,
    Windows,
    cut,
    fill_dead_channels,
    join_windows,
)

PEERS = {"fbcca": "FBCCA", "etrca": "eTRCA", "tdca": "TDCA", "riemann": "pyRiemann"}
COMMAND_WINDOW_S = 2.0
COMMAND_STEPS = 5  # between the windows that can give a command
TRAINING_STEPS = 2  # between short training windows, since neighbours are nearly alike
CHUNK = 1000  # windows cut at once, which bounds memory


class Peers:
    """Fits each peer to one person, and decodes their runs."""

    def __init__(self, person: Sittings) -> None:
        self._person, self._paradigm = person, person.paradigm
        self._trials = [t for each in person.calibration for t in trials_of(each, person.paradigm)]

    def applies(self, name: str) -> bool:
        """Template methods need the phase and repeated trials; pyRiemann stands in without them."""
        locked = self._paradigm.stimulus.phase != "unknown"
        if name not in PHASE_LOCKED:
            return name != "riemann" or not locked
        counts = Counter(trial.label for trial in self._trials)
        return locked and min(map(counts.__getitem__, range(len(self._paradigm.hz)))) > 1

    def decode(self, name: str) -> list[Decoded]:
        """Each run's windows and, where the calibration has idle to set a threshold, commands."""
        window_s = self._paradigm.window_s
        short = self._fit(name, *self._training(window_s, TRAINING_STEPS))
        commands = self._commands(name)
        decoded = []
        for index, signal in enumerate(self._signals):
            time_s, scores = _scores(short, signal, window_s, 1)
            decoded.append(Decoded(time_s, scores, commands[index] if commands else None))
        return decoded

    def _commands(self, name: str) -> list[list[Command]]:
        windows, labels = self._training(COMMAND_WINDOW_S, COMMAND_STEPS)
        # pyRiemann is trained on the idle windows, so they cannot set its threshold.
        if name == "riemann" or not (idle := labels == len(self._paradigm.hz)).any():
            return []
        long = self._fit(name, windows, labels)
        threshold = _over_idle(long.scores(windows[idle])).max()
        runs = [_scores(long, signal, COMMAND_WINDOW_S, COMMAND_STEPS) for signal in self._signals]
        return [_crossings(*run, threshold, self._paradigm.labels) for run in runs]

    def _fit(self, name: str, windows: Windows, labels: Ints) -> Classifier:
        if name == "riemann":
            return Plugin(f"{__name__}:TangentSpaceDecoder", windows, labels, self._paradigm, 0)
        return Classical(name, windows, labels, self._paradigm.hz)

    def _training(self, window_s: float, steps: int) -> tuple[Windows, Ints]:
        parts = [
            cut(
                fill_dead_channels(trial.signal),
                window_ends(trial, window_s)[::steps],
                _samples(window_s),
            )
            for trial in self._trials
        ]
        labels = np.repeat([trial.label for trial in self._trials], list(map(len, parts)))
        return join_windows(parts), labels

    @cached_property
    def _signals(self) -> list[Signal]:
        return [
            fill_dead_channels(prepare(run.recording, self._paradigm)) for run in self._person.runs
        ]


class TangentSpaceDecoder:
    """The covariance of one narrow band for each target (Kalunga and others, 2016)."""

    def __init__(self, hz: Sequence[float], rate_hz: float) -> None:
        from pyriemann.estimation import Covariances
        from pyriemann.tangentspace import TangentSpace
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        self._filters = [
            butter(2, [line - 1, line + 1], "bandpass", fs=rate_hz, output="sos") for line in hz
        ]
        self._model = make_pipeline(
            Covariances("oas"), TangentSpace(), LogisticRegression(max_iter=1000)
        )

    def fit(self, eeg: Floats, labels: Ints, earlier: Floats) -> None:
        self._model.fit(self._bands(eeg, earlier), labels)

    def predict_proba(self, eeg: Floats, earlier: Floats) -> Floats:
        return self._model.predict_proba(self._bands(eeg, earlier))

    def _bands(self, eeg: Floats, earlier: Floats) -> Floats:
        whole = np.concatenate([earlier, eeg], axis=-1)
        return np.hstack([sosfilt(sos, whole)[..., -eeg.shape[-1] :] for sos in self._filters])


def _scores(
    classifier: Classifier, signal: Signal, window_s: float, steps: int
) -> tuple[Floats, Floats]:
    """When each window ends, and its log-scores. One with a gap is all 0."""
    ends = np.arange(_samples(window_s), len(signal) + 1, steps * STEP)
    scores = np.zeros((len(ends), signal.light.shape[1] + 1))
    for first in range(0, len(ends), CHUNK):
        windows = cut(signal, ends[first : first + CHUNK], _samples(window_s))
        if len(valid := np.flatnonzero(np.isfinite(windows.eeg).all(axis=(1, 2)))):
            scores[first + valid] = classifier.scores(windows[valid])
    return ends / STEP * STEP_S, scores


def _crossings(
    time_s: Floats, scores: Floats, threshold: float, labels: Sequence[str]
) -> list[Command]:
    """A command when a target leads above the threshold, and only one for each gaze.

    No window that has given a command, or that shows its gaze going on, overlaps the next one.
    """
    commands: list[Command] = []
    used_until_s = -np.inf
    above = _over_idle(scores) > threshold
    for now_s, target in zip(
        time_s[above].tolist(), scores[above, :-1].argmax(axis=1), strict=True
    ):
        if now_s - COMMAND_WINDOW_S > used_until_s - STEP_S / 2:
            commands.append(Command(now_s, labels[target], np.nan))
        if commands[-1].label == labels[target]:
            used_until_s = now_s
    return commands


def _over_idle(scores: Floats) -> Floats:
    return scores[:, :-1].max(axis=1) - scores[:, -1]


def _samples(window_s: float) -> int:
    return round(window_s * RATE_HZ)
