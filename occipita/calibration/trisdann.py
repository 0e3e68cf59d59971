"""The stages of TriS-DANN: `train` on other people, `align` to this one, and `train` again."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import pdist, squareform
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from occipita.core.arrays import Floats, Ints
from occipita.models.network import Network
from occipita.system.progress import Progress, silent

Draw = Callable[[int, np.random.Generator], tuple[Floats, Ints]]
"""Gives that many float32 windows (n, channels, samples), and their labels (n,)."""


@dataclass(frozen=True)
class TrainingStage:
    """A run of Adam. Its length is in steps, never in seconds, so that results repeat."""

    rate: float  # the learning rate
    batch: int
    steps: int
    anneal: bool = False  # a short warm-up, and then a cosine down to 0
    filter_pace: float = 1.0  # multiplies `rate` for the Gabor parameters, which are in hertz
    fan_in: float = math.inf  # a unit with more inputs than this learns slower in proportion
    weight_decay: float = 1e-4
    prior_weight: float = 0.01  # λ, the weight of the front end's prior loss


@dataclass(frozen=True)
class TrainingSettings:
    """The three stages' schedules, and the input and the windows that they train on."""

    pretrain: TrainingStage
    align: TrainingStage
    fine_tune: TrainingStage
    dropout: float | None = None  # None: the backbone's own
    domain_weight: float = 0.5
    wide_start: bool = False  # whether the filters start as wide as the targets' harmonics
    components: int | None = None  # of whitened EEG; None: the electrodes, average-referenced
    synthetic_share: float = 0.0  # of the windows drawn; needs `components`


# The paper counts epochs and never gives their size. Here one is ten steps.
PAPER = TrainingSettings(
    TrainingStage(1e-2, 256, 2500), TrainingStage(1e-4, 256, 600), TrainingStage(1e-5, 64, 400)
)
_FAST = TrainingStage(
    6e-3, 64, 3000, anneal=True, filter_pace=4, fan_in=200, weight_decay=0, prior_weight=1e-5
)
PRODUCT = TrainingSettings(
    _FAST,
    replace(_FAST, rate=1e-3, batch=32, steps=30, anneal=False),
    replace(_FAST, steps=300, filter_pace=8),
    dropout=0.0,
    wide_start=True,
    components=4,
    synthetic_share=0.9,
)


def train(
    network: Network,
    draw: Draw,
    stage: TrainingStage,
    seed: int = 0,
    progress: Progress = silent,
    name: str = "Training the network",
) -> None:
    """Stages 1 and 3: fit the features and the label head to labelled windows."""
    rng, device = np.random.default_rng(seed), training_device()

    def loss() -> Tensor:
        windows, labels = (torch.as_tensor(part, device=device) for part in draw(stage.batch, rng))
        return cross_entropy(network(windows), labels.long())

    with seeded(seed):
        network.to(device).train()
        _optimise(network, network.backbone.parameters(), loss, stage, partial(progress, name))


def align(
    network: Network,
    source: Draw,
    target: Draw,
    stage: TrainingStage,
    domain_weight: float = 0.5,
    seed: int = 0,
    progress: Progress = silent,
) -> None:
    """Stage 2: domain-adversarial training of the features. The target's labels are not read.

    The label head is frozen. The source's label loss still passes through it, since nothing else
    keeps the features useful.
    """
    rng, device = np.random.default_rng(seed), training_device()
    is_target = (torch.arange(2 * stage.batch, device=device) >= stage.batch).float()

    def loss() -> Tensor:
        (theirs, labels), (own, _) = source(stage.batch, rng), target(stage.batch, rng)
        features = network.features(torch.as_tensor(np.concatenate([theirs, own]), device=device))
        domain_logits = domain_head(reverse_gradient(features, domain_weight))[:, 0]
        logits = network.head(features[: stage.batch])
        label_loss = cross_entropy(logits, torch.as_tensor(labels, device=device).long())
        return label_loss + binary_cross_entropy_with_logits(domain_logits, is_target)

    with seeded(seed):
        domain_head = nn.Sequential(
            nn.Linear(network.backbone.feature_count, 64), nn.ELU(), nn.Linear(64, 1)
        ).to(device)
        network.to(device).train()
        network.head.eval().requires_grad_(False)
        try:
            weights = [*network.backbone.parameters(), *domain_head.parameters()]
            _optimise(network, weights, loss, stage, partial(progress, "Aligning the network"))
        finally:
            network.head.requires_grad_(True)


def reverse_gradient(features: Tensor, weight: float) -> Tensor:
    """The same values, through which the gradient comes back times −weight."""
    return features.detach() - weight * (features - features.detach())


def features_of(network: Network, windows: Floats) -> Floats:
    """The features (n, feature_count) of windows (n, channels, samples), for MMD and t-SNE."""
    with torch.no_grad():
        return network.eval().features(torch.as_tensor(windows).float()).numpy()


def mmd(first: Floats, second: Floats) -> float:
    """The maximum mean discrepancy between two samples (n, features), by the unbiased estimate.

        MMD² = mean k(x, x′) + mean k(y, y′) − 2·mean k(x, y)

    The kernel k is Gaussian, and as wide as the median distance.
    """
    squares = pdist(np.concatenate([first, second]), "sqeuclidean")
    kernel = squareform(np.exp(-squares / (2 * np.median(squares))))
    n, m = len(first), len(second)
    within = kernel[:n, :n].sum() / (n * (n - 1)) + kernel[n:, n:].sum() / (m * (m - 1))
    return math.sqrt(max(within - 2 * kernel[:n, n:].mean(), 0))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's generator for a while, and then give the caller theirs back."""
    devices = range(torch.cuda.device_count() if training_device().type == "cuda" else 0)
    with torch.random.fork_rng(devices=devices):
        torch.manual_seed(seed)
        yield


def training_device() -> torch.device:
    """CUDA where it really runs, and else the CPU.

    A card that is too old for torch's build is "available", and fails at its first operation.
    """
    if torch.cuda.is_available():
        try:
            ones = torch.ones(1, 1, 2, device="cuda")
            (nn.functional.conv1d(ones, ones) @ ones).sum().item()  # cuDNN and cuBLAS too
            return torch.device("cuda")
        except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            logging.getLogger(__name__).info("Training on the CPU, since CUDA failed: %s", error)
    return torch.device("cpu")


def _optimise(
    network: Network,
    weights: Iterable[nn.Parameter],
    loss: Callable[[], Tensor],
    stage: TrainingStage,
    report: Callable[[float], None],
) -> None:
    """Step `weights` and the front end. Leaves the network on the CPU, in evaluation mode."""
    groups: list[dict[str, Any]] = [
        {"params": list(network.front.parameters()), "pace": stage.filter_pace}
    ]
    for weight in weights:
        pace = min(stage.fan_in / math.prod(weight.shape[1:]), 1)
        groups.append({"params": [weight], "weight_decay": stage.weight_decay, "pace": pace})
    optimiser = torch.optim.Adam(groups, fused=True)
    # Gradients that have all but vanished are denormal numbers, and those are ten times slower.
    torch.set_flush_denormal(True)
    try:
        for step in range(stage.steps):
            rate = stage.rate * (_annealed((step + 0.5) / stage.steps) if stage.anneal else 1)
            for group in optimiser.param_groups:
                group["lr"] = rate * group["pace"]
            optimiser.zero_grad()
            (loss() + stage.prior_weight * network.front.prior_loss()).backward()
            optimiser.step()
            network.constrain()
            report((step + 1) / stage.steps)
    finally:
        torch.set_flush_denormal(False)
        network.zero_grad()
        network.cpu().eval()


def _annealed(done: float) -> float:
    return min(done / 0.05, 1) * (1 + math.cos(math.pi * done)) / 2
