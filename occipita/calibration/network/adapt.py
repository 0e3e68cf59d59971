"""Adapt a source to one person with stages 2 and 3 of TriS-DANN, and export it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from occipita.calibration.network.cohort import settings_for, source_for
from occipita.calibration.network.source import Source, key_of, load_source, weights_of
from occipita.calibration.network.tegan import train_any, training_paradigm
from occipita.calibration.network.windows import PersonWindows, fit_person
from occipita.calibration.trisdann import PAPER, TrainingSettings, align, features_of
from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.decoder.network import NetworkModel, NetworkScorer
from occipita.decoder.signal import Trial
from occipita.models.export import Deployed, export_onnx
from occipita.models.network import Network
from occipita.paradigm import Paradigm
from occipita.system.progress import Progress, silent

FINAL_SHARE = 0.3  # of stage 3's steps, which also see the held-out trials
LOW_RANK_WINDOWS = 512
TOLERANCE = 1e-3  # between torch's probabilities and ONNX Runtime's


@dataclass(frozen=True)
class Adapted:
    """One person's network: as ONNX for decoding, and as weights for further training."""

    model: NetworkModel
    held_out_model: NetworkModel  # the same network, before it saw the held-out trials
    filters_hz: tuple[tuple[float, float], ...]  # each Gabor filter's centre and σ
    weights: dict[str, Floats]  # the trainable network, and its input filter as "taps"


def adapt(
    trials: Sequence[Trial],
    paradigm: Paradigm,
    *,
    source: Source | Path | None = None,
    network: str = "gafb-tcnn",
    held_out: Sequence[Trial] = (),
    settings: TrainingSettings | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Adapted:
    """Learn from `trials`, and only at the end from `held_out` too. They share no EEG.

    With no `source`, a simulated cohort's is used. The settings default to those that the source
    was made for.
    """
    source = open_source(source, paradigm, network, progress)
    settings = settings or _settings_of(source, paradigm)
    person = fit_person(trials, training_paradigm(paradigm, network), settings)
    model, stage = source.network(settings.dropout), settings.fine_tune
    if network != "tegan":  # which has two stages of its own
        align(
            model, source.draw, person.real, settings.align, settings.domain_weight, seed, progress
        )

    final = replace(stage, rate=stage.rate / 2, steps=round(FINAL_SHARE * stage.steps))
    first = replace(stage, steps=stage.steps - final.steps) if held_out else stage
    train_any(model, person.draw, first, seed, progress, "Fine-tuning the network")
    exported = before = export_checked(model, person)
    if held_out:
        person = person.learning_from([*trials, *held_out])
        train_any(model, person.draw, final, seed + 1, progress, "Finishing the network")
        exported = export_checked(model, person)
    weights = weights_of(model, half_precision=True) | {"taps": person.taps}
    return Adapted(exported, before, model.front.filters_hz(), weights)


def open_source(
    source: Source | Path | None, paradigm: Paradigm, network: str, progress: Progress = silent
) -> Source:
    """The source to adapt. One that was made for another paradigm or network is refused."""
    if source is None:
        return source_for(paradigm, network, progress)
    if not isinstance(source, Source):
        source = load_source(source)
    has = source.key.describe()
    needs = key_of(paradigm, network, _settings_of(source, paradigm)).describe()
    if differences := [f"{k} {has[k]}, not {needs[k]}" for k in has if has[k] != needs[k]]:
        raise UserError(
            f"The source was made for the {'; the '.join(differences)}. Make one for this "
            "paradigm with `occipita pretrain`, or leave out --source."
        )
    return source


def _settings_of(source: Source, paradigm: Paradigm) -> TrainingSettings:
    if source.key.electrodes:
        return PAPER
    return replace(settings_for(paradigm), components=source.key.channels)


def export_checked(network: Network, person: PersonWindows) -> NetworkModel:
    """Export the input filter and the low-rank network, and check the outputs against torch."""
    windows, _ = person.draw(LOW_RANK_WINDOWS, np.random.default_rng(0))
    features = torch.as_tensor(features_of(network, windows[..., : network.samples]))
    deployed = Deployed(network, person.taps, network.backbone.low_rank_head(features))
    example = torch.tensor(person.examples[:, : len(person.taps) - 1 + network.samples]).float()
    model = NetworkModel(export_onnx(deployed, example[:1], person.precision))
    with torch.no_grad():
        expected = deployed(example).exp().numpy()
    error = np.abs(np.exp(NetworkScorer(model, cuda=False).run(example.numpy())) - expected).max()
    if not error <= TOLERANCE:
        raise UserError(
            f"The exported network differs from the trained one by {error:.2g}. Reinstall torch "
            "and onnxruntime, or calibrate with --decoder evidence."
        )
    return model
