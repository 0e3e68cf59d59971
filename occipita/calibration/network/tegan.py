"""TEGAN's two stages of adversarial training, and its generator before a classifier."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from occipita.calibration.trisdann import Draw, TrainingStage, seeded, train, training_device
from occipita.core.arrays import Floats, Ints
from occipita.decoder.signal import RATE_HZ
from occipita.models.backbone import unit_power
from occipita.models.network import Network
from occipita.models.tegan import TEGAN, TeganPair
from occipita.paradigm import Paradigm
from occipita.system.progress import Progress, silent

# The paper's, in steps for its 12-target set: 200 epochs of others' trials, and 500 of the 36 own.
ON_OTHERS = TrainingStage(1e-3, 64, 5200, weight_decay=1e-4)
ON_PERSON = TrainingStage(1e-2, 20, 1000, anneal=True, weight_decay=3e-4)
LAST_RATE = 5e-6
# For a calibration:
LIVE_RATE = 3e-3
GENERATED = 1024  # windows that the classifier learns from
CLASSIFIER = TrainingStage(1e-3, 64, 100, anneal=True)
LECAM_WEIGHT = 0.3
LECAM_DECAY = 0.99


class LeCam:
    """LeCam regularisation of the discriminator's scores D.

        mean(relu(D(real) − m_fake)²) + mean(relu(m_real − D(fake))²)

    Each m is an exponential moving average of that side's scores.
    """

    def __init__(self) -> None:
        self._means: tuple[Tensor, Tensor] | None = None

    def __call__(self, real: Tensor, fake: Tensor, active: bool) -> Tensor | float:
        means = real.detach().mean(), fake.detach().mean()
        if active and self._means:
            means = (
                means[0].lerp(self._means[0], LECAM_DECAY),
                means[1].lerp(self._means[1], LECAM_DECAY),
            )
        self._means = means
        if not active:
            return 0.0
        return (real - means[1]).relu().square().mean() + (means[0] - fake).relu().square().mean()


def hinge(real: Tensor, fake: Tensor) -> Tensor:
    """The discriminator's hinge loss: mean(relu(1 − real)) + mean(relu(1 + fake))."""
    return (1 - real).relu().mean() + (1 + fake).relu().mean()


def train_on_others(
    tegan: TeganPair,
    draw: Draw,
    stage: TrainingStage = ON_OTHERS,
    seed: int = 0,
    progress: Progress = silent,
) -> None:
    """Stage 1: everything learns. `draw` gives windows of twice the generator's input."""
    _train(tegan, [tegan.discriminator], draw, stage, 50 / 200, seed, progress)


def train_on_person(
    tegan: TeganPair,
    draw: Draw,
    stage: TrainingStage = ON_PERSON,
    seed: int = 0,
    progress: Progress = silent,
) -> None:
    """Stage 2: the generator learns, and of the discriminator only its dense layers."""
    discriminator = tegan.discriminator
    _train(
        tegan,
        [discriminator.dense, discriminator.score, discriminator.head],
        draw,
        stage,
        50 / 500,
        seed,
        progress,
    )


def training_paradigm(paradigm: Paradigm, network: str) -> Paradigm:
    """The paradigm whose windows a network learns from: for TEGAN, twice as long."""
    if network != "tegan":
        return paradigm
    samples = round(paradigm.window_s * RATE_HZ)
    return paradigm.model_copy(update={"window_s": 2 * samples / RATE_HZ})


def train_any(
    network: Network,
    draw: Draw,
    stage: TrainingStage,
    seed: int,
    progress: Progress,
    name: str,
    source: bool = False,
) -> None:
    """Train any network for a stage. TEGAN trains adversarially, and then its classifier."""
    backbone = network.backbone
    if not isinstance(backbone, TEGAN):
        return train(network, draw, stage, seed, progress, name)
    if source:
        own = replace(ON_OTHERS, batch=32, steps=math.ceil(stage.steps / 3))
        train_on_others(backbone.pair, draw, own, seed, progress)
    else:
        own = replace(ON_PERSON, rate=LIVE_RATE, steps=stage.steps)
        train_on_person(backbone.pair, draw, own, seed, progress)
    windows, labels = draw(GENERATED, np.random.default_rng(seed))
    with torch.no_grad():
        halves = torch.as_tensor(windows[..., : windows.shape[-1] // 2]).split(128)
        doubled = torch.cat([backbone.pair.generator(part)[0] for part in halves]).numpy()
    classifier = Network(network.front, backbone.classifier, 2 * network.samples)
    train(classifier, draw_from(doubled, labels), CLASSIFIER, seed, progress, name)
    network.eval()


def draw_from(windows: Floats, labels: Ints) -> Draw:
    """A `Draw` from given windows, such as generated ones."""

    def draw(count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        rows = rng.integers(len(windows), size=count)
        return windows[rows], labels[rows]

    return draw


def _train(
    tegan: TeganPair,
    trained: Iterable[nn.Module],
    draw: Draw,
    stage: TrainingStage,
    lecam_from: float,
    seed: int,
    progress: Progress,
) -> None:
    """Leaves the networks on the CPU, in evaluation mode. `lecam_from` is a share of the steps."""
    rng, device, lecam = np.random.default_rng(seed), training_device(), LeCam()
    tegan.to(device).train()
    generator, discriminator = tegan.generator, tegan.discriminator
    weights = [list(generator.parameters()), [p for part in trained for p in part.parameters()]]
    optimisers = [
        torch.optim.Adam(own, stage.rate, weight_decay=stage.weight_decay) for own in weights
    ]

    def descend(index: int, loss: Tensor) -> None:
        optimisers[index].zero_grad()
        loss.backward(inputs=weights[index])
        optimisers[index].step()

    with seeded(seed):
        for step in range(stage.steps):
            done = step / stage.steps
            if stage.anneal:
                rate = LAST_RATE + (stage.rate - LAST_RATE) * (1 + math.cos(math.pi * done)) / 2
                for optimiser in optimisers:
                    optimiser.param_groups[0]["lr"] = rate
            real, labels = (torch.as_tensor(part, device=device) for part in draw(stage.batch, rng))
            labels = labels.long()
            fake, pseudo_logits = generator(real[..., : real.shape[-1] // 2])

            real_score, real_logits = discriminator(unit_power(real))
            fake_score, fake_logits = discriminator(fake.detach())
            classes = cross_entropy(real_logits, labels) + cross_entropy(fake_logits, labels)
            regulariser = lecam(real_score, fake_score, done >= lecam_from)
            descend(
                1, 0.25 * (hinge(real_score, fake_score) + classes) + LECAM_WEIGHT * regulariser
            )

            fake_score, fake_logits = discriminator(fake)
            classes = cross_entropy(fake_logits, labels) + cross_entropy(pseudo_logits, labels)
            descend(0, 0.5 * (classes - fake_score.mean()))
            progress("Training TEGAN", (step + 1) / stage.steps)
    tegan.zero_grad()
    tegan.cpu().eval()
