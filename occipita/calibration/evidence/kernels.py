"""Regress whitened EEG on the light: one shared response, and a little for each target."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from occipita.calibration.evidence.timing import USUAL_LATENCY_S
from occipita.calibration.evidence.white_trials import WhiteTrial
from occipita.core.arrays import Bools, Floats
from occipita.decoder.evidence.response import FEATURES, LAGS, LEAST_DELAY_S, LightFeatures
from occipita.decoder.evidence.whiten import Whitener
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.tuning import FitTuning
from occipita.paradigm import Paradigm


class Regression(NamedTuple):
    """The posterior mean of each target's weights, shared and own together."""

    weights: Floats  # (targets, size, outputs)
    variance: Floats  # (2, size): re-estimated, for the shared weights and the own ones
    log_evidence: float  # the log marginal likelihood, against noise alone


class KernelFit:
    """Fits the kernels. It keeps the light's Gram matrices, which no whitener changes."""

    def __init__(
        self,
        trials: Sequence[WhiteTrial],
        paradigm: Paradigm,
        delay_s: float,
        drift: float,
        tuning: FitTuning,
    ) -> None:
        self._tuning = tuning
        fastest_hz = max(waveform.cycles_per_s for waveform in paradigm.waveforms)
        wanted_hz = tuning.kernel_harmonics * fastest_hz
        self._highest_hz = float(np.clip(wanted_hz, *tuning.kernel_highest_hz))
        self._designs = [_design_matrix(trial, paradigm, delay_s, drift) for trial in trials]
        self._labels = [trial.label for trial in trials]
        self._gram = np.zeros((len(paradigm.targets), LAGS * FEATURES, LAGS * FEATURES), np.float32)
        self._weights = [np.repeat(trial.weight, STEP)[:, None] for trial in trials]
        for label, design, weight in zip(self._labels, self._designs, self._weights, strict=True):
            weighted = design * np.sqrt(weight, dtype=np.float32)
            self._gram[label] += weighted.T @ weighted

    def responses(self, kernels: Floats) -> list[Floats]:
        """Each trial's expected response (n, channels)."""
        return [d @ kernels[label] for d, label in zip(self._designs, self._labels, strict=True)]

    def kernels(
        self, trials: Sequence[WhiteTrial], whitener: Whitener, good: Bools, rough: bool = False
    ) -> Floats:
        """The kernels (targets, lags · features, channels), in microvolts.

        A `rough` fit is one regression with a fixed prior. The full one fits the leading spatial
        components in turn, with empirical Bayes variances.
        """
        tuning, pseudo_count = self._tuning, self._tuning.hyperprior_weights
        cross = np.zeros((*self._gram.shape[:2], len(good)))
        for trial, design, weight in zip(trials, self._designs, self._weights, strict=True):
            cross[trial.label] += design.T @ (weight * trial.eeg.reshape(len(design), -1))
        basis, gram = self._in_basis(tuning.sharpness[0])
        prior = _uniform_prior(tuning.rough_variance, gram, tuning)
        weights = regress(gram, basis.T @ cross, prior, pseudo_count).weights
        if not rough:
            # The strongest spatial components get the widest priors, and the first picks the basis.
            power, axes = np.linalg.eigh((weights.mT @ gram @ weights).sum(axis=0))
            power = tuning.prior_width * np.maximum(power[::-1], 1e-6) / np.trace(gram.sum(axis=0))
            axes = axes[:, ::-1][:, : tuning.components]

            def component(index: int, basis: Floats, gram: Floats) -> Regression:
                along = basis.T @ (cross @ axes[:, [index]])
                fit = regress(gram, along, _uniform_prior(power[index], gram, tuning), pseudo_count)
                for _ in range(tuning.rounds):
                    fit = regress(gram, along, fit.variance, pseudo_count)
                return fit

            tried = [(component(0, *p), p) for p in map(self._in_basis, tuning.sharpness)]
            first, (basis, gram) = max(tried, key=lambda one: one[0].log_evidence)
            fits = [first, *(component(index, basis, gram) for index in range(1, axes.shape[1]))]
            weights = np.concatenate([fit.weights for fit in fits], axis=2) @ axes.T
        white = (basis @ weights).reshape(len(gram), LAGS, FEATURES, -1)
        return _unwhiten(white, whitener, good).reshape(cross.shape).astype(np.float32)

    def _in_basis(self, sharpness: float) -> tuple[Floats, Floats]:
        basis = _basis(self._highest_hz, sharpness, self._tuning)
        return basis, (basis.T @ self._gram @ basis).astype(float)


def _design_matrix(white: WhiteTrial, paradigm: Paradigm, delay_s: float, drift: float) -> Floats:
    """The cued target's recent features (n, lags · features), from the cue on."""
    signal, label = white.trial.signal, white.label
    alone = LightFeatures(
        paradigm.model_copy(update={"targets": paradigm.targets[label : label + 1]})
    )
    delays_s = delay_s + drift * np.fmax(signal.age_s, 0)
    design = alone.feed(signal.light[:, [label]], signal.age_s, delays_s)
    return design[0, white.trial.lead :].astype(np.float32)


@cache
def _basis(highest_hz: float, sharpness: float, tuning: FitTuning) -> Floats:
    """Kernels (lags · features, size) whose random mixes are band-limited, brief, and sum to 0."""
    lag = (np.arange(LAGS)[::-1] / RATE_HZ + LEAST_DELAY_S) / USUAL_LATENCY_S
    envelope = (lag * np.exp(1 - lag)) ** sharpness
    apart_s = (np.arange(LAGS)[:, None] - np.arange(LAGS)) / RATE_HZ
    low, high = (hz * np.sinc(2 * hz * apart_s) for hz in (tuning.kernel_lowest_hz, highest_hz))
    band = high - low
    centre = np.eye(LAGS) - envelope[:, None] / envelope.sum()
    power, axes = np.linalg.eigh(centre @ (band * np.outer(envelope, envelope)) @ centre.T)
    kept = power > tuning.least_basis_power * power[-1]
    one = axes[:, kept] * np.sqrt(power[kept] / power.sum())
    return np.kron(one, np.eye(FEATURES)).astype(np.float32)


def _uniform_prior(variance: float, gram: Floats, tuning: FitTuning) -> Floats:
    return np.outer([variance, tuning.own_share * variance], np.ones(gram.shape[1]))


def regress(gram: Floats, cross: Floats, variance: Floats, pseudo_count: float) -> Regression:
    """Bayesian regression yₖ = Xₖ(w + wₖ) + unit noise, with w shared and wₖ target k's own.

    `gram` (targets, size, size) is XₖᵀXₖ, `cross` (targets, size, outputs) is Xₖᵀyₖ, and `variance`
    (2, size) is the prior's for w and wₖ. It is estimated anew for each feature by MacKay's rule,
    Σw² over the effective number of weights, with `pseudo_count` more at the mean variance.
    """
    own_precision = gram + np.diag(1 / variance[1])
    own_covariance = np.linalg.inv(own_precision)
    unexplained = own_covariance / variance[1][:, None]  # by a target's own weights
    precision = (unexplained @ gram).sum(axis=0) + np.diag(1 / variance[0])
    covariance = np.linalg.inv(precision)
    shared = covariance @ (unexplained @ cross).sum(axis=0)
    own = own_covariance @ (cross - gram @ shared)

    def by_feature(values: Floats) -> Floats:
        return values.reshape(-1, FEATURES).sum(axis=0)

    squares = [by_feature(np.square(weights[..., 0])) for weights in (shared, own)]
    posterior_variances = covariance.diagonal(), own_covariance.diagonal(axis1=1, axis2=2)
    effective = [by_feature(1 - d / v) for d, v in zip(posterior_variances, variance, strict=True)]
    mean_variance = variance.mean(axis=1, keepdims=True)
    updated = (squares + pseudo_count * mean_variance) / (np.array(effective) + pseudo_count)
    complexity = np.linalg.slogdet(own_precision * variance[1])[1].sum()
    complexity += np.linalg.slogdet(precision * variance[0])[1]
    log_evidence = float(np.vdot(shared + own, cross) - complexity) / 2
    return Regression(shared + own, np.tile(updated, len(shared) // FEATURES), log_evidence)


def _unwhiten(white: Floats, whitener: Whitener, good: Bools) -> Floats:
    """The kernels (targets, LAGS, features, channels) that come nearest to `white` once whitened.

    In microvolts they stay true when the whitener changes, as it does live.
    """
    targets, _, features, channels = white.shape
    order = whitener.order
    whiten: sparse.csr_matrix = sum(
        sparse.kron(sparse.eye(LAGS + order, LAGS, -delay), tap.T, format="csr")
        for delay, tap in enumerate(whitener.taps[::-1])
    )
    wanted = np.pad(white[:, ::-1], ((0, 0), (0, order), (0, 0), (0, 0)))
    wanted = wanted.transpose(1, 3, 0, 2).reshape(-1, targets * features)
    normal = whiten.T @ whiten + sparse.diags(np.tile(~good, LAGS).astype(float))
    width = (order + 1) * channels
    bands = np.array([np.pad(normal.diagonal(-below), (0, below)) for below in range(width)])
    raw = solveh_banded(bands, whiten.T @ wanted, lower=True)
    return raw.reshape(LAGS, channels, targets, features).transpose(2, 0, 3, 1)[:, ::-1]
