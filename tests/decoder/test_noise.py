"""The noise model on made-up backgrounds."""

import numpy as np
import pytest
from scipy.signal import lfilter

from occipita.decoder.evidence.noise import NoiseModel, step_weights
from occipita.decoder.evidence.whiten import ORDER, lagged_covariance
from occipita.decoder.tuning import NoiseTuning

TUNING, BOTH = NoiseTuning(), np.ones(2, bool)
WHITE = np.eye(2 * (ORDER + 1))


def feed(noise, seconds, scale=1.0, weight=1.0):
    random = np.random.default_rng(0)
    for _ in range(seconds):
        noise.update(random.normal(0, scale, (ORDER + 250, 2)), np.full(25, weight))
    noise.refit()
    return noise


def variance(noise):
    """Of the white background that the whitener expects: its gain is 1 over the deviation."""
    return noise.whitener.taps[-1].diagonal() ** -2.0


def test_a_steps_weight_is_one_over_its_shrunken_variance():
    power = np.array([0.1, 1, 5])
    assert step_weights(power, 8, TUNING) == pytest.approx([1 / 0.9, 1, 1 / 5])
    assert step_weights(power, 2, TUNING) == pytest.approx([1 / 0.9, 1, 1 / 2])  # 5/4 + 3/4


def test_a_coloured_and_mixed_background_comes_out_white():
    sources = np.random.default_rng(0).normal(size=(20_000, 2))
    eeg = lfilter([1], [1, -0.9], sources, axis=0) @ [[3, 1], [1, 2]]
    noise = NoiseModel(lagged_covariance([eeg]), BOTH, TUNING)
    white = noise.whitener.apply(eeg[: ORDER + 19_000])
    assert lagged_covariance([white], 2) == pytest.approx(np.eye(6), abs=0.05)
    assert noise.relative_power(white).mean() == pytest.approx(1, abs=0.02)


def test_the_calibration_counts_as_ten_seconds():
    recent_s = np.exp(-np.arange(10) / 20).sum()  # 10 s, forgotten with a constant of 20 s
    noise = feed(NoiseModel(WHITE, BOTH, TUNING), 10, scale=3)
    assert variance(noise) == pytest.approx((10 + 9 * recent_s) / (10 + recent_s), rel=0.06)


def test_steps_with_no_weight_change_nothing():
    noise = feed(NoiseModel(WHITE, BOTH, TUNING), 3, scale=100, weight=0)
    assert variance(noise) == pytest.approx(1.006)  # the loading is 0.003 of a difference's 2


def test_with_no_calibration_there_is_no_whitener_until_the_second_second():
    noise = feed(NoiseModel(None, BOTH, TUNING), 1)
    assert noise.whitener is None
    assert feed(noise, 1).whitener is not None


def test_a_dropped_channel_is_not_read_and_its_return_clears_the_recent_past():
    noise = feed(NoiseModel(WHITE, BOTH, TUNING), 5, scale=3)
    noise.set_channels(np.array([True, False]))
    assert noise.channels == 1 and not noise.whitener.taps[:, 1].any()
    noise.set_channels(BOTH)
    assert variance(noise) == pytest.approx(1.006)
