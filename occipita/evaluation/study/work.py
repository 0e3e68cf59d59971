"""One fold of one person: fit decoders on the training trials, and judge them on the rest."""

import threading
import time
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from occipita.calibration.calibrate import fit_profile
from occipita.calibration.trials import window_ends
from occipita.core.arrays import Floats, Ints
from occipita.core.errors import UserError
from occipita.core.recording import Control, Recording
from occipita.decoder.pipeline import replay, scorer_of
from occipita.decoder.profile import Profile
from occipita.decoder.signal import STEP, Trial
from occipita.evaluation.baselines.classical import MATCHERS, PHASE_LOCKED, Classical
from occipita.evaluation.baselines.plugin import Plugin, PluginError
from occipita.evaluation.baselines.windows import (
    UNKNOWN,
    Classifier,
    Windows,
    WindowScorer,
    cut,
    fill_dead_channels,
    join_windows,
)
from occipita.evaluation.online import judge
from occipita.evaluation.study import networks
from occipita.evaluation.study.names import PRODUCT, TEGAN_HEAD, DecoderSpec
from occipita.evaluation.study.networks import (
    ExtendedClassifier,
    Findings,
    TorchClassifier,
    Weights,
    WindowExtender,
)
from occipita.evaluation.study.task import Task
from occipita.paradigm.events import cues_of

Result = dict[str, Any]
"""A decoder's outcome on a fold, in JSON's types. It has "skipped" if the decoder cannot apply."""

_TORCH_LOCK = threading.Lock()


@dataclass(frozen=True)
class Work:
    """Decoders of one family on one fold. Test trials are read only after all training."""

    task: Task
    decoders: Sequence[DecoderSpec]
    train: Sequence[Trial]
    validate: Sequence[Trial]
    test: Sequence[Trial]
    replayed: Recording | None = None
    weights: Weights | None = None  # pre-trained on the others
    others: Sequence[Sequence[Trial]] = ()  # for TriS-DANN's stage 2
    embed: bool = False

    def run(self) -> dict[str, Result]:
        """Fit and test each decoder, and give the results by name, with their processor seconds."""
        results = {}
        with repeatable():
            for decoder in self.decoders:
                began_s = time.process_time()
                try:
                    result = self._result(decoder)
                except PluginError:
                    raise
                except UserError as error:
                    result = {"skipped": str(error)}
                results[decoder.name] = result | {"cpu_s": time.process_time() - began_s}
        return results

    def _result(self, decoder: DecoderSpec) -> Result:
        if decoder.method in PRODUCT:
            return self._product_result(decoder.method)
        classifier, samples, findings = self._fit(decoder)
        if self.replayed:
            scorer = WindowScorer(classifier, samples, len(self.task.paradigm.classes))
            return findings | self._commands(self.replayed, scorer=scorer)
        windows = join_windows([cut(t.signal, self.task.ends(t), samples) for t in self._tested])
        scores = np.zeros((len(windows), len(self.task.paradigm.classes)))
        if (valid := np.isfinite(windows.eeg).all(axis=(1, 2))).any():
            scores[valid] = classifier.scores(windows[valid])
        return findings | self._confusions(scores)

    def _product_result(self, name: str) -> Result:
        if self.replayed:
            return self._commands(self.replayed, profile=self._profile, decoder=name)
        scores = [
            scorer_of(self._profile, name)[0].feed(trial.signal)[self.task.ends(trial) // STEP - 1]
            for trial in self.test
        ]
        return self._confusions(np.concatenate(scores))

    def _fit(self, decoder: DecoderSpec) -> tuple[Classifier, int, Findings]:
        """The classifier, how many samples it reads, and what its training showed."""
        task, method = self.task, decoder.method
        if method in PHASE_LOCKED:
            self._require_templates(method)
        if method == TEGAN_HEAD:
            return TorchClassifier(self._extender.head), self._extender.samples, {}
        if decoder.extended:
            classifier = self._fit_to(method, *self._generated)
            return ExtendedClassifier(self._extender, classifier), self._extender.samples, {}
        if method in MATCHERS or method in task.plugins:
            return self._fit_to(method, *self._windows(task.samples)), task.samples, {}
        return networks.fit_network(
            decoder, task, self.train, self.validate, self.weights, self.others, self.embed
        )

    def _fit_to(self, method: str, windows: Windows, labels: Ints) -> Classifier:
        task = self.task
        if method in task.plugins:
            return Plugin(task.plugins[method], windows, labels, task.paradigm, task.seed)
        if method not in MATCHERS:
            return networks.fit_network_to(method, task, windows, labels)
        self._require_targets(
            labels[windows.start != UNKNOWN] if method in PHASE_LOCKED else labels
        )
        return Classical(method, windows, labels, task.paradigm.hz, task.sub_bands)

    def _require_targets(self, labels: Container[int]) -> None:
        if missing := [name for k, name in enumerate(self.task.paradigm.labels) if k not in labels]:
            raise UserError(f"It has no valid training window of {', '.join(missing)}.")

    def _require_templates(self, method: str) -> None:
        if self.task.paradigm.stimulus.phase == "unknown":
            raise UserError("It needs the flicker's phase, which this paradigm does not give.")
        counts = Counter(trial.label for trial in self.train)
        if any(counts[k] < PHASE_LOCKED[method] for k in range(len(self.task.paradigm.targets))):
            raise UserError(f"It needs {PHASE_LOCKED[method]} training trials of every target.")

    def _windows(self, samples: int) -> tuple[Windows, Ints]:
        windows, labels = self.task.windows([_filled(trial) for trial in self.train], samples)
        if not len(windows):
            raise UserError("No training trial holds a whole window of valid EEG.")
        return windows, labels

    @cached_property
    def _tested(self) -> list[Trial]:
        return [_filled(trial) for trial in self.test]

    @cached_property
    def _extender(self) -> WindowExtender:
        assert self.weights
        return networks.fit_extender(self.task, self.train, self.weights)

    @cached_property
    def _generated(self) -> tuple[Windows, Ints]:
        windows, labels = self._windows(self._extender.samples)
        return self._extender.extend(windows), labels

    @cached_property
    def _profile(self) -> Profile:
        alone = all(decoder.method == "evidence" for decoder in self.decoders)
        usable = [t for t in self.train if len(window_ends(t, self.task.paradigm.window_s))]
        self._require_targets([trial.label for trial in usable])
        return fit_profile(
            usable, self.task.paradigm, decoder="evidence" if alone else "fused", refuse=False
        )

    def _confusions(self, scores: Floats) -> Result:
        """Counts (cued, decoded) of the test windows, which `scores` has in order."""
        idle = scores.shape[1] - 1
        # Without idle trials, idle is no answer. It is still what an unjudged window counts as.
        offered = idle + any(trial.label == idle for trial in (*self.train, *self.test))
        decoded = np.where(scores.any(axis=1), scores[:, :offered].argmax(axis=1), idle)
        ends = [(trial, end) for trial in self.test for end in self.task.ends(trial)]
        cued = np.array([trial.label for trial, _ in ends], int)
        timings = {"onset": np.array([end == self.task.onset_end(t) for t, end in ends], bool)}
        if not self.task.onset_only:
            timings = {"settled": np.ones(len(ends), bool)} | timings
        confusions = {timing: np.zeros((idle + 1, idle + 1), int) for timing in timings}
        for timing, rows in timings.items():
            np.add.at(confusions[timing], (cued[rows], decoded[rows]), 1)
        return {"confusion": {timing: counts.tolist() for timing, counts in confusions.items()}}

    def _commands(self, recording: Recording, **decoding: Any) -> Result:
        paradigm, budget = self.task.paradigm, Control(0.0, "budget", self.task.budget_per_min)
        # A session's own pauses and settings belong to the decoder that it ran with.
        plain = replace(recording, controls=())
        steps, _ = replay(plain, paradigm, controls=[budget], **decoding)
        figures = judge(steps.commands, cues_of(recording, paradigm), len(paradigm.targets))
        return {"replay": figures.figures()}


def pretrain(model: str, task: Task, others: Sequence[Sequence[Trial]]) -> tuple[Weights, float]:
    """A model's weights after the other people's trials, and the processor seconds that took."""
    with repeatable():
        began_s = time.process_time()
        return networks.pretrain(model, task, others), time.process_time() - began_s


@contextmanager
def repeatable() -> Iterator[None]:
    """One thread, and one piece of work a process, since torch has a single generator.

    Sums are then taken in one order, and a result is the same whichever worker computes it.
    """
    with (
        _TORCH_LOCK,
        threadpool_limits(1),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _filled(trial: Trial) -> Trial:
    return replace(trial, signal=fill_dead_channels(trial.signal))
