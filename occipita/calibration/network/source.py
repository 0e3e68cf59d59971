"""The source of TriS-DANN: a network pre-trained on other people, and a sample of their windows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict

from occipita.calibration.network.tegan import train_any, training_paradigm
from occipita.calibration.network.windows import fit_person, pooled, shape_of
from occipita.calibration.trisdann import PRODUCT, TrainingSettings, seeded
from occipita.core.arrays import Floats, Ints
from occipita.core.channels import normalise
from occipita.core.errors import UserError
from occipita.decoder.signal import RATE_HZ, Trial
from occipita.models.backbone import Shape
from occipita.models.network import Network, build_network
from occipita.paradigm import Paradigm
from occipita.system.folders import check_writable, draft_of
from occipita.system.progress import Progress, silent

FILE = "source.npz"
KEPT_WINDOWS = 512  # for stage 2


class SourceKey(BaseModel):
    """All that a paradigm must share with a source. Raise `version` when the network changes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    network: str
    hz: tuple[float, ...]
    samples: int
    channels: int
    electrodes: tuple[str, ...] | None  # None: whitened components, which any electrodes give

    def shape(self) -> Shape:
        """The shape of the network that was built for this key."""
        return Shape(self.hz, self.channels, self.samples, RATE_HZ)

    def describe(self) -> dict[str, str]:
        """The key in the user's words."""
        return {
            "network": self.network,
            "frequencies": ", ".join(f"{hz:.10g}" for hz in self.hz) + " Hz",
            "window": f"{self.samples / RATE_HZ:g} s",
            "input": ", ".join(self.electrodes or [f"{self.channels} whitened channels"]),
        }


def key_of(paradigm: Paradigm, network: str, settings: TrainingSettings = PRODUCT) -> SourceKey:
    """The key that a source must have to serve this paradigm, network and input."""
    shape = shape_of(paradigm, settings)
    return SourceKey(
        network=network,
        hz=shape.hz,
        samples=shape.samples,
        channels=shape.channels,
        electrodes=None if settings.components else tuple(map(normalise, paradigm.channels)),
    )


@dataclass(frozen=True)
class Source:
    """A pre-trained network's weights, and labelled windows of its cohort for stage 2."""

    key: SourceKey
    weights: dict[str, Floats]
    windows: Floats  # (n, channels, samples)
    labels: Ints  # (n,)

    def network(self, dropout: float | None = None) -> Network:
        """A new copy of the pre-trained network."""
        with seeded(0):
            network = build_network(self.key.network, self.key.shape(), dropout)
        network.load_state_dict({name: torch.tensor(a) for name, a in self.weights.items()})
        return network.eval()

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """A `Draw` from the windows kept."""
        chosen = rng.integers(len(self.labels), size=count)
        return self.windows[chosen].astype(np.float32), self.labels[chosen]


def pretrain(
    people: Iterable[Sequence[Trial]],
    paradigm: Paradigm,
    *,
    network: str = "gafb-tcnn",
    settings: TrainingSettings = PRODUCT,
    seed: int = 0,
    progress: Progress = silent,
) -> Source:
    """Stage 1, on each person's trials. People are read one at a time."""
    key = key_of(paradigm, network, settings)
    with seeded(seed):
        model = build_network(network, key.shape(), settings.dropout)
    if settings.wide_start:
        model.front.widen()
    cohort = [
        fit_person(trials, training_paradigm(paradigm, network), settings) for trials in people
    ]
    if not cohort:
        raise UserError("There is nobody to pre-train on. Give at least one person's recordings.")
    draw = pooled([person.draw for person in cohort])
    train_any(
        model, draw, settings.pretrain, seed, progress, "Training the source model", source=True
    )
    windows, labels = pooled([person.real for person in cohort])(
        KEPT_WINDOWS, np.random.default_rng(seed)
    )
    # The network scales each window anyway, and scaled ones fit in half precision.
    windows /= np.abs(windows).max(axis=(1, 2), keepdims=True) + 1e-12
    return Source(key, weights_of(model, half_precision=True), windows.astype(np.float16), labels)


def weights_of(network: Network, half_precision: bool = False) -> dict[str, Floats]:
    """A network's state as plain arrays. `half_precision` stores the large ones as float16."""
    return {
        name: value.numpy().astype(np.float16)
        if half_precision and value.ndim > 1
        else value.numpy().copy()
        for name, value in network.state_dict().items()
    }


def require_unused(folder: Path) -> None:
    """Refuse a folder that a source cannot be saved to, before the time is spent on training."""
    if (folder / FILE).exists():
        raise UserError(f"{folder} already holds a source. Choose another folder.")
    check_writable(folder)


def save_source(source: Source, folder: Path) -> None:
    """Write one file, whole or not at all, and with no pickle in it."""
    require_unused(folder)
    with draft_of(folder / FILE) as draft:
        np.savez_compressed(
            draft,
            allow_pickle=False,
            key=source.key.model_dump_json(),
            windows=source.windows,
            labels=source.labels,
            **{f"weights/{name}": value for name, value in source.weights.items()},
        )


def load_source(folder: Path) -> Source:
    """Read a source's folder, and check that it holds a working network."""
    remedy = "Make one with `occipita pretrain`."
    if not (folder / FILE).is_file():
        raise UserError(f"{folder} is not a source: it has no {FILE}. {remedy}")
    try:
        with (folder / FILE).open("rb") as file:
            arrays = dict(np.load(file))
        key = SourceKey.model_validate_json(str(arrays.pop("key")))
        windows, labels = arrays.pop("windows"), arrays.pop("labels")
        weights = {name.removeprefix("weights/"): value for name, value in arrays.items()}
        source = Source(key, weights, windows, labels)
        source.network()
    except (OSError, ValueError, KeyError, RuntimeError, EOFError, BadZipFile, ZlibError) as error:
        raise UserError(
            f"The source in {folder} is damaged, or from another version of occipita. {remedy}"
        ) from error
    return source
