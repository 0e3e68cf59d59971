"""Networks in a study: on own trials, after other people's, and behind TEGAN."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from sklearn.manifold import TSNE
from torch import Tensor, nn

from occipita.calibration.network.tegan import (
    draw_from,
    train_on_others,
    train_on_person,
    training_paradigm,
)
from occipita.calibration.network.windows import PersonWindows, fit_person, pooled, shape_of
from occipita.calibration.trisdann import Draw, align, features_of, mmd, seeded, train
from occipita.core.arrays import Floats, Ints
from occipita.decoder.signal import RATE_HZ, Trial
from occipita.evaluation.baselines.windows import UNKNOWN, Classifier, Windows
from occipita.evaluation.study.names import DecoderSpec
from occipita.evaluation.study.task import Task
from occipita.models.backbone import Shape
from occipita.models.export import Deployed
from occipita.models.frontends import GaborBank
from occipita.models.network import Network, build_network
from occipita.models.tegan import TeganPair

Weights = dict[str, np.ndarray]
Findings = dict[str, Any]
"""What training showed besides accuracy, in JSON's types."""

BATCH = 128  # windows run at once
CHECKPOINTS = 20
PROBE_WINDOWS = 150  # of each domain, for MMD and t-SNE
GAIN_HZ = np.arange(0, 60.5, 0.5)


@dataclass(frozen=True)
class TorchClassifier:
    """A function from windows (n, channels, samples) to logits, as a classifier."""

    logits: Callable[[Tensor], Tensor]

    def scores(self, windows: Windows) -> Floats:
        """Log-probabilities (n, classes), computed in batches."""
        return _run(lambda eeg: self.logits(eeg).log_softmax(dim=1), windows.eeg)


@dataclass(frozen=True)
class WindowExtender:
    """TEGAN's data extension: a person's input filter, then their generator.

    It reads `samples` of EEG: a window, and the input filter's history.
    """

    tegan: TeganPair
    taps: Tensor  # (channels, electrodes, order + 1)
    samples: int

    def extend(self, windows: Windows) -> Windows:
        """Generated windows of twice the length, with their starts in the flicker."""
        eeg = _run(lambda eeg: self.tegan.generator(self._filtered(eeg))[0], windows.eeg)
        start = windows.start + self.taps.shape[-1] - 1
        return Windows(eeg, np.where(windows.start == UNKNOWN, UNKNOWN, start))

    def head(self, eeg: Tensor) -> Tensor:
        """The logits of the pseudo-label."""
        return self.tegan.generator.encode(self._filtered(eeg))[2]

    def _filtered(self, eeg: Tensor) -> Tensor:
        return nn.functional.conv1d(eeg, self.taps)


@dataclass(frozen=True)
class ExtendedClassifier:
    """A classifier that was trained on TEGAN's extended windows, behind that extender."""

    extender: WindowExtender
    classifier: Classifier

    def scores(self, windows: Windows) -> Floats:
        """Extend the windows, and give their log-scores (n, classes)."""
        return self.classifier.scores(self.extender.extend(windows))


def pretrain(model: str, task: Task, others: Sequence[Sequence[Trial]]) -> Weights:
    """Stage 1 of TriS-DANN for a network, or of TEGAN."""
    module: nn.Module
    if model == "tegan":
        module = tegan = _tegan(task)
        draw = pooled([_person(task, trials, extended=True).draw for trials in others])
        train_on_others(tegan, draw, task.training.stage("tegan_others"), task.seed)
    else:
        module = network = _network(model, task)
        draw = pooled([_person(task, trials).draw for trials in others])
        train(network, draw, task.training.stage("pretrain"), task.seed)
    return {key: value.contiguous().numpy() for key, value in module.state_dict().items()}


def fit_network(
    decoder: DecoderSpec,
    task: Task,
    trials: Sequence[Trial],
    validation: Sequence[Trial],
    weights: Weights | None,
    others: Sequence[Sequence[Trial]],
    embed: bool,
) -> tuple[Classifier, int, Findings]:
    """The network behind the person's input filter, how many samples it reads, and findings."""
    network, person, findings = _network(decoder.method, task), _person(task, trials), {}
    if weights:
        _load(network, weights)
    if decoder.strategy == "tris-dann":
        findings = _align(network, task, person, others, embed)
    if decoder.strategy != "source-only":
        checks = person.learning_from(_cropped(task, validation)).real if validation else None
        _train_keeping_best(network, task, "fine_tune" if weights else "own", person.draw, checks)
    deployed = Deployed(network, person.taps)
    classifier = TorchClassifier(lambda eeg: deployed(eeg.transpose(1, 2)))
    return classifier, task.samples + len(person.taps) - 1, findings | _filters(network)


def fit_network_to(name: str, task: Task, windows: Windows, labels: Ints) -> Classifier:
    """A network that learns from given windows, such as generated ones."""
    network = _network(name, task, Shape(task.paradigm.hz, *windows.eeg.shape[1:]))
    train(network, draw_from(windows.eeg, labels), task.training.stage("own"), task.seed)
    return TorchClassifier(network)


def fit_extender(task: Task, trials: Sequence[Trial], weights: Weights) -> WindowExtender:
    """Stage 2 of TEGAN."""
    tegan, person = _tegan(task), _person(task, trials, extended=True)
    _load(tegan, weights)
    train_on_person(tegan, person.draw, task.training.stage("tegan_person"), task.seed)
    return WindowExtender(
        tegan, torch.tensor(person.taps.T).float(), task.samples + len(person.taps) - 1
    )


def _align(
    network: Network,
    task: Task,
    person: PersonWindows,
    others: Sequence[Sequence[Trial]],
    embed: bool,
) -> Findings:
    """Stage 2 of TriS-DANN, and how far apart the two domains lie before and after it."""
    people, rng = [_person(task, trials) for trials in others], np.random.default_rng(task.seed)
    theirs, their_labels = pooled([other.real for other in people])(PROBE_WINDOWS, rng)
    own, own_labels = person.real(PROBE_WINDOWS, rng)
    probe = np.concatenate([theirs, own])
    before = features_of(network, probe)
    source, stage = pooled([other.draw for other in people]), task.training.stage("align")
    align(network, source, person.draw, stage, task.training.settings.domain_weight, task.seed)
    stages = before, features_of(network, probe)
    findings: Findings = {"mmd": [mmd(*np.split(features, 2)) for features in stages]}
    if embed:
        tsne = TSNE(random_state=0, max_iter=500)
        findings["tsne"] = {
            "points": [tsne.fit_transform(features).round(3).tolist() for features in stages],
            "labels": np.concatenate([their_labels, own_labels]).tolist(),
        }
    return findings


def _train_keeping_best(
    network: Network, task: Task, stage_name: str, draw: Draw, checks: Draw | None
) -> None:
    """With windows to check on, keep the checkpoint whose loss on them is lowest."""
    stage = task.training.stage(stage_name)
    if checks is None or not stage.steps:
        return train(network, draw, stage, task.seed)
    windows, labels = map(torch.as_tensor, checks(4 * BATCH, np.random.default_rng(task.seed)))
    best: dict[float, dict[str, Tensor]] = {}

    @torch.no_grad()
    def check(_: str, done: float) -> None:
        if done < 1 and round(done * stage.steps) % max(stage.steps // CHECKPOINTS, 1):
            return
        logits = network.eval()(windows.to(next(network.parameters()).device)).cpu()
        loss = nn.functional.cross_entropy(logits, labels.long()).item()
        if not best or loss < min(best):
            best.clear()
            best[loss] = deepcopy(network.state_dict())
        network.train()

    train(network, draw, stage, task.seed, check)
    network.load_state_dict(best.popitem()[1])


def _filters(network: Network) -> Findings:
    if not isinstance(network.front, GaborBank):
        return {}
    kernels = network.front.kernels().detach().numpy()
    waves = np.exp(-2j * np.pi * np.outer(np.arange(kernels.shape[1]), GAIN_HZ) / RATE_HZ)
    gains = np.abs(kernels @ waves).round(3).tolist()
    return {"filters_hz": network.front.filters_hz(), "gains": gains}


def _person(task: Task, trials: Sequence[Trial], extended: bool = False) -> PersonWindows:
    """Their input filter and windows. TEGAN learns from windows of twice the length."""
    paradigm = training_paradigm(task.paradigm, "tegan") if extended else task.paradigm
    person = fit_person(trials, paradigm, task.training.settings)
    return person.learning_from(_cropped(task, trials, extended)) if task.onset_only else person


def _cropped(task: Task, trials: Sequence[Trial], extended: bool = False) -> Sequence[Trial]:
    if not task.onset_only:
        return trials
    more = task.samples * extended
    return [replace(trial, signal=trial.signal[: task.onset_end(trial) + more]) for trial in trials]


def _network(name: str, task: Task, shape: Shape | None = None) -> Network:
    settings = task.training.settings
    with seeded(task.seed):
        network = build_network(name, shape or shape_of(task.paradigm, settings), settings.dropout)
    if settings.wide_start:
        network.front.widen()
    return network


def _tegan(task: Task) -> TeganPair:
    with seeded(task.seed):
        return TeganPair(shape_of(task.paradigm, task.training.settings))


def _load(module: nn.Module, weights: Weights) -> None:
    module.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})


@torch.no_grad()
def _run(function: Callable[[Tensor], Tensor], eeg: Floats) -> Floats:
    return torch.cat([function(part) for part in torch.tensor(eeg).split(BATCH)]).numpy()
