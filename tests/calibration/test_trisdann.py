import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from occipita.calibration import trisdann
from occipita.calibration.trisdann import (
    PAPER,
    TrainingStage,
    align,
    features_of,
    mmd,
    seeded,
    train,
)
from occipita.models.backbone import Shape
from occipita.models.network import build_network

SHAPE = Shape((10, 15), channels=2, samples=50)


def tones(count, rng, channel=0):
    """Noise, with each target's sine at any phase on one channel."""
    labels = rng.integers(3, size=count)
    cycles = np.array([10, 15, 0])[labels, None] * np.arange(50) / 250 + rng.random((count, 1))
    windows = rng.standard_normal((count, 2, 50))
    windows[:, channel] += 2 * np.sin(2 * np.pi * cycles) * (labels < 2)[:, None]
    return windows.astype(np.float32), labels


def shifted(count, rng):
    """Another domain: the other channel responds. Its labels cannot be read."""
    return tones(count, rng, channel=1)[0], None


def fresh():
    with seeded(0):
        return build_network("gafb-tcnn", SHAPE, dropout=0.1)


@pytest.fixture(scope="module")
def trained():
    network = fresh()
    train(network, tones, TrainingStage(1e-3, 32, 60, anneal=True, filter_pace=30))
    return network


def test_training_learns_and_moves_the_filters(trained):
    windows, labels = tones(300, np.random.default_rng(9))
    assert (trained(torch.tensor(windows)).argmax(dim=1).numpy() == labels).mean() > 0.9
    assert not np.allclose(trained.front.filters_hz(), fresh().front.filters_hz(), atol=0.01)


def test_training_repeats_and_leaves_the_callers_generator_alone():
    first, second, state = fresh(), fresh(), torch.get_rng_state()
    for network in (first, second):
        train(network, tones, TrainingStage(1e-3, 8, 3), seed=4)
    torch.testing.assert_close(first.state_dict(), second.state_dict())
    assert torch.equal(state, torch.get_rng_state())


def test_the_reversal_layer_keeps_values_and_turns_the_gradient():
    features = torch.randn(4, 3, requires_grad=True)
    reversed_features = trisdann.reverse_gradient(features, 0.5)
    assert torch.equal(reversed_features, features)
    (3 * reversed_features).sum().backward()
    assert torch.equal(features.grad, torch.full((4, 3), -1.5))


def test_stage_2_trains_the_features_and_leaves_the_label_head_untouched(trained):
    network = copy.deepcopy(trained)
    align(network, tones, shifted, TrainingStage(1e-3, 16, 3))
    for name, before in trained.named_parameters():
        assert torch.equal(network.get_parameter(name), before) == (".head." in name), name
    assert all(parameter.requires_grad for parameter in network.parameters())


def test_stage_2_brings_the_domains_together_because_it_reverses_the_gradient(trained):
    def distance(domain_weight, steps=40):
        network, rng = copy.deepcopy(trained), np.random.default_rng(1)
        align(network, tones, shifted, TrainingStage(3e-4, 16, steps), domain_weight)
        return mmd(*(features_of(network, draw(200, rng)[0]) for draw in (tones, shifted)))

    before, reversed_, unreversed = distance(2, steps=0), distance(2), distance(-2)
    assert reversed_ < before
    assert reversed_ < 0.7 * unreversed


def test_mmd_matches_its_formula_and_is_near_zero_within_a_domain():
    # The squared distances are 1, 1, 9, 16, 16 and 25, so their median is 12.5.
    kernel = lambda square: np.exp(-square / 25)  # noqa: E731
    expected = 2 * kernel(1) - 2 * np.mean([kernel(square) for square in (16, 25, 9, 16)])
    assert mmd(np.array([[0.0], [1]]), np.array([[4.0], [5]])) == pytest.approx(np.sqrt(expected))
    assert mmd(*np.random.default_rng(0).standard_normal((2, 300, 5))) < 0.05


def test_the_papers_settings_are_kept():
    stages = [
        replace(stage, steps=stage.steps // 10)
        for stage in (PAPER.pretrain, PAPER.align, PAPER.fine_tune)
    ]
    assert stages == [
        TrainingStage(1e-2, 256, 250),
        TrainingStage(1e-4, 256, 60),
        TrainingStage(1e-5, 64, 40),
    ]
    assert (PAPER.domain_weight, PAPER.components, PAPER.synthetic_share) == (0.5, None, 0)
