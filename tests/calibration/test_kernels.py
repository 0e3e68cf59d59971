"""The Bayesian regression behind the kernels."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from occipita.calibration.evidence.kernels import regress
from occipita.decoder.evidence.response import FEATURES


def test_a_target_with_no_trials_gets_the_shared_weights():
    # One observation y = 3 of shared + own + noise, each of variance 1: each is given a third.
    gram = np.stack([np.eye(FEATURES), np.zeros((FEATURES, FEATURES))])
    cross = np.stack([np.full((FEATURES, 1), 3.0), np.zeros((FEATURES, 1))])
    fit = regress(gram, cross, np.ones((2, FEATURES)), pseudo_count=1)
    assert fit.weights[..., 0] == pytest.approx(np.outer([2, 1], np.ones(FEATURES)))
    assert fit.log_evidence == pytest.approx(FEATURES * (9 - 9 / 3 - np.log(3)) / 2)
    assert fit.variance[0] == pytest.approx((1 + 1) / (1 / 3 + 1))  # a third of a weight is fitted


def test_it_equals_one_regression_on_all_the_weights():
    random, size = np.random.default_rng(0), 2 * FEATURES
    designs, y = random.normal(size=(3, 12, size)), random.normal(size=(3, 12, 1))
    variance = random.uniform(0.1, 2, (2, size))
    fit = regress(designs.mT @ designs, designs.mT @ y, variance, pseudo_count=1)

    joint = np.hstack([np.vstack(designs), block_diag(*designs)])
    prior = np.concatenate([variance[0], np.tile(variance[1], 3)])
    marginal = joint * prior @ joint.T + np.eye(y.size)
    shared, *own = (prior * (joint.T @ np.linalg.solve(marginal, y.ravel()))).reshape(4, size)
    assert fit.weights[..., 0] == pytest.approx(shared + own)
    fitted, noise = (multivariate_normal(cov=c).logpdf(y.ravel()) for c in (marginal, np.eye(36)))
    assert fit.log_evidence == pytest.approx(fitted - noise)


def test_a_feature_that_explains_nothing_gets_a_small_variance():
    random, size = np.random.default_rng(0), 20 * FEATURES
    weights = random.normal(size=(size, 1)) * (np.arange(size) % FEATURES == 0)[:, None]
    designs = random.normal(size=(2, 300, size))
    y = designs @ weights + random.normal(size=(2, 300, 1))
    fit = regress(designs.mT @ designs, designs.mT @ y, np.full((2, size), [[0.2], [0.02]]), 1.5)
    assert fit.variance[0, 0] > 10 * fit.variance[0, 1:FEATURES].max()
