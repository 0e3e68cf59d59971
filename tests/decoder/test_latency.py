"""The latency filter on a made-up response in white noise."""

import numpy as np
import pytest

from occipita.decoder.evidence.latency import OFFSETS_S, LatencyFilter
from occipita.decoder.tuning import Tuning

TIME_S = np.arange(250) / 250


def response(delay_s):
    """Three sines with no common period under a second, so that one delay fits best."""
    return 0.4 * np.sin(2 * np.pi * np.outer(TIME_S - delay_s, [7, 11, 17])).sum(axis=1)[:, None]


def watch(latency, delays_s):
    """One second of gaze for each true delay."""
    random = np.random.default_rng(0)
    for delay_s in delays_s:
        eeg = response(delay_s) + random.normal(size=(250, 1))
        latency.update(eeg, response(latency.offset_s)[None], np.ones(250), 0.0)
    return latency


def test_each_possible_jump_lowers_the_lock():
    latency = LatencyFilter(2, Tuning())
    assert latency.lock == pytest.approx(0.95)
    latency.allow_jump(0.9)
    assert latency.lock == pytest.approx(0.095)


@pytest.mark.parametrize("delay_s", [0, 0.03, -0.05])
def test_a_jump_is_found(delay_s):
    latency = watch(LatencyFilter(1, Tuning()), [delay_s] * 8)
    assert latency.offset_s == pytest.approx(delay_s, abs=0.002) and latency.lock > 0.95


def test_a_drift_is_followed_beyond_the_grid():
    latency = watch(LatencyFilter(1, Tuning()), 0.003 * np.arange(50))
    assert latency.drift == pytest.approx(0.003, abs=0.0003)
    assert latency.offset_s == pytest.approx(0.147, abs=0.004) and OFFSETS_S.max() < 0.1


def test_eeg_with_no_weight_moves_nothing():
    latency = LatencyFilter(1, Tuning())
    latency.update(np.zeros((250, 1)), response(0)[None], np.zeros(250), 0.0)
    assert (latency.offset_s, latency.drift) == pytest.approx((0, 0), abs=1e-4)


def test_a_latency_a_whole_cycle_away_does_not_hold_the_posterior():
    """At 11 Hz, an offset of one period fits as well as none."""
    latency = LatencyFilter(1, Tuning())
    latency._posterior[:] *= np.abs(OFFSETS_S + 1 / 11) < 0.004
    latency._posterior += 0.1 * LatencyFilter(1, Tuning())._posterior * latency._posterior.sum()
    latency._posterior /= latency._posterior.sum()
    response = 0.3 * np.sin(2 * np.pi * 11 * np.arange(250) / 250)[:, None]
    for _ in range(90):
        shifted = 0.3 * np.sin(2 * np.pi * 11 * (np.arange(250) / 250 - latency.offset_s))
        latency.update(response, shifted[None, :, None], np.ones(250), 0.0)
    assert abs(latency.offset_s) < 0.004 and latency.lock > 0.9
