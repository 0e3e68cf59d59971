from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from occipita.calibration.network import tegan
from occipita.calibration.network.adapt import adapt
from occipita.calibration.network.source import load_source, pretrain, save_source
from occipita.calibration.trials import trials_of, window_ends
from occipita.calibration.trisdann import PRODUCT, TrainingStage, seeded
from occipita.decoder.network import NetworkScorer
from occipita.decoder.signal import STEP
from occipita.models.backbone import Shape
from occipita.models.tegan import TeganPair
from occipita.paradigm import Calibration, Paradigm, Target
from occipita.simulation.sessions import simulate_calibration


def test_hinge_and_lecam_are_the_published_losses():
    real, fake = torch.tensor([2.0, 0.0]), torch.tensor([-2.0, 0.5])
    assert tegan.hinge(real, fake) == pytest.approx(0.5 + 0.75)
    lecam = tegan.LeCam()
    assert lecam(torch.tensor([1.0]), torch.tensor([-1.0]), active=False) == 0
    real_mean, fake_mean = 0.99 + 0.01 * 1, -0.99 + 0.01 * -0.75
    expected = np.mean([(2 - fake_mean) ** 2, fake_mean**2])
    expected += np.mean([(real_mean + 2) ** 2, (real_mean - 0.5) ** 2])
    assert lecam(real, fake, active=True).item() == pytest.approx(expected)


def test_stage_2_moves_the_generator_and_only_the_discriminators_dense_layers():
    with seeded(0):
        pair = TeganPair(Shape((8, 11), 2, 50))
    before = deepcopy(dict(pair.named_parameters()))
    windows = np.random.default_rng(0).normal(size=(8, 2, 100)).astype(np.float32)
    tegan.train_on_person(
        pair, tegan.draw_from(windows, np.arange(8) % 3), TrainingStage(1e-2, 4, 2)
    )
    moved = {name for name, now in pair.named_parameters() if not now.equal(before[name])}
    parts = {name.split(".")[1] for name in moved if name.startswith("discriminator")}
    assert parts == {"dense", "score", "head"}
    assert {name for name in before if name.startswith("generator")} <= moved


def test_a_calibration_can_train_it_and_run_it_as_onnx(tmp_path, monkeypatch):
    monkeypatch.setattr(tegan, "GENERATED", 256)
    monkeypatch.setattr(tegan, "CLASSIFIER", TrainingStage(3e-3, 32, 30))
    targets = tuple(Target(label=f"{hz}Hz", hz=hz) for hz in (8, 13))
    paradigm = Paradigm(targets=targets, calibration=Calibration(idle=False))
    settings = replace(
        PRODUCT,
        components=2,
        pretrain=TrainingStage(1e-3, 16, 30),
        fine_tune=TrainingStage(1e-3, 16, 100),
    )

    def trials(seed, day=0):
        return trials_of(simulate_calibration(paradigm, seed, "strong", day=day), paradigm)

    save_source(pretrain([trials(1)], paradigm, network="tegan", settings=settings), tmp_path)
    model = adapt(
        trials(2), paradigm, source=load_source(tmp_path), network="tegan", settings=settings
    ).model
    right = [
        NetworkScorer(model).feed(trial.signal)[window_ends(trial, 0.4) // STEP - 1, :2].argmax(1)
        == trial.label
        for trial in trials(2, day=1)
    ]
    assert np.mean(right) > 0.65  # chance is 0.5, and so short a training varies with torch
