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
from occipita.decoder.evidence.response import FEATURES, LAGS, LEAST_DELAY_S, Drive
from occipita.decoder.evidence.whiten import Whitener
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.paradigm import Paradigm

COMPONENTS = 5  # spatial
SHARPNESS = (4.0, 12.0, 40.0)  # of the response's envelope in time; the trials choose
OWN_SHARE = 0.1  # of the variance that is a target's own, before the trials are seen
PRIOR_WEIGHT = 1.5  # in settled weights, by which a feature's variance keeps to the others'
ROUNDS = 3  # of estimating the variances
PRIOR_WIDTH = 2.0  # a component's prior variance, over the power that a rough fit found in it


class Regression(NamedTuple):
    weights: Floats  # (targets, size, outputs)
    variance: Floats  # (2, size): what the shared and the own weights turned out to need
    log_evidence: float


class KernelFit:
    """Holds the light's statistics, which do not change when the whitener does."""

    def __init__(
        self, trials: Sequence[WhiteTrial], paradigm: Paradigm, delay_s: float, drift: float
    ) -> None:
        self._highest_hz = min(max(58.0, 2.1 * max(paradigm.hz)), 85.0)
        self._drives = [_drive(trial, paradigm, delay_s, drift) for trial in trials]
        self._labels = [trial.label for trial in trials]
        self._gram = np.zeros((len(paradigm.targets), LAGS * FEATURES, LAGS * FEATURES), np.float32)
        self._weights = [np.repeat(trial.weight, STEP)[:, None] for trial in trials]
        for label, drive, weight in zip(self._labels, self._drives, self._weights, strict=True):
            weighted = drive * np.sqrt(weight, dtype=np.float32)
            self._gram[label] += weighted.T @ weighted

    def responses(self, kernels: Floats) -> list[Floats]:
        """Each trial's expected response (n, channels)."""
        return [d @ kernels[label] for d, label in zip(self._drives, self._labels, strict=True)]

    def kernels(
        self, trials: Sequence[WhiteTrial], whitener: Whitener, use: Bools, rough: bool = False
    ) -> Floats:
        """(targets, lags · features, channels), in microvolts."""
        cross = np.zeros((*self._gram.shape[:2], len(use)))
        for trial, drive, weight in zip(trials, self._drives, self._weights, strict=True):
            cross[trial.label] += drive.T @ (weight * trial.eeg.reshape(len(drive), -1))
        basis, gram = self._problem(SHARPNESS[0])
        weights = _regress(gram, basis.T @ cross, _flat(0.01, gram)).weights
        if not rough:
            # The strongest spatial components get the widest priors, and the first picks the basis.
            power, axes = np.linalg.eigh((weights.mT @ gram @ weights).sum(axis=0))
            power = PRIOR_WIDTH * np.maximum(power[::-1], 1e-6) / np.trace(gram.sum(axis=0))
            axes = axes[:, ::-1][:, :COMPONENTS]

            def component(index: int, basis: Floats, gram: Floats) -> Regression:
                along = basis.T @ (cross @ axes[:, [index]])
                fit = _regress(gram, along, _flat(power[index], gram))
                for _ in range(ROUNDS):
                    fit = _regress(gram, along, fit.variance)
                return fit

            tried = [(component(0, *p), p) for p in map(self._problem, SHARPNESS)]
            first, (basis, gram) = max(tried, key=lambda one: one[0].log_evidence)
            fits = [first, *(component(index, basis, gram) for index in range(1, axes.shape[1]))]
            weights = np.concatenate([fit.weights for fit in fits], axis=2) @ axes.T
        white = (basis @ weights).reshape(len(gram), LAGS, FEATURES, -1)
        return _colour(white, whitener, use).reshape(cross.shape).astype(np.float32)

    def _problem(self, sharpness: float) -> tuple[Floats, Floats]:
        basis = _basis(self._highest_hz, sharpness)
        return basis, (basis.T @ self._gram @ basis).astype(float)


def _drive(white: WhiteTrial, paradigm: Paradigm, delay_s: float, drift: float) -> Floats:
    """The cued target's recent features (n, lags · features), from the cue on."""
    signal, label = white.trial.signal, white.label
    alone = Drive(paradigm.model_copy(update={"targets": paradigm.targets[label : label + 1]}))
    delays_s = delay_s + drift * np.fmax(signal.age_s, 0)
    drive = alone.feed(signal.light[:, [label]], signal.age_s, delays_s)
    return drive[0, white.trial.lead :].astype(np.float32)


@cache
def _basis(highest_hz: float, sharpness: float) -> Floats:
    """Kernels (lags · features, size) whose random mixes are band-limited, brief, and sum to 0."""
    lag = (np.arange(LAGS)[::-1] / RATE_HZ + LEAST_DELAY_S) / USUAL_LATENCY_S
    envelope = (lag * np.exp(1 - lag)) ** sharpness
    apart_s = (np.arange(LAGS)[:, None] - np.arange(LAGS)) / RATE_HZ
    band = highest_hz * np.sinc(2 * highest_hz * apart_s) - 3 * np.sinc(2 * 3 * apart_s)
    centre = np.eye(LAGS) - envelope[:, None] / envelope.sum()
    power, axes = np.linalg.eigh(centre @ (band * np.outer(envelope, envelope)) @ centre.T)
    kept = power > 0.005 * power[-1]
    one = axes[:, kept] * np.sqrt(power[kept] / power.sum())
    return np.kron(one, np.eye(FEATURES)).astype(np.float32)


def _flat(variance: float, gram: Floats) -> Floats:
    return np.outer([variance, OWN_SHARE * variance], np.ones(gram.shape[1]))


def _regress(gram: Floats, cross: Floats, variance: Floats) -> Regression:
    """Bayesian regression on weights that all targets share plus each one's own.

    The variances are estimated anew for each feature, by MacKay's rule.
    """
    own_precision = gram + np.diag(1 / variance[1])
    own_doubt = np.linalg.inv(own_precision)
    kept = own_doubt / variance[1][:, None]  # of a target's data, what its own weights leave
    precision = (kept @ gram).sum(axis=0) + np.diag(1 / variance[0])
    doubt = np.linalg.inv(precision)
    shared = doubt @ (kept @ cross).sum(axis=0)
    own = own_doubt @ (cross - gram @ shared)

    def by_feature(values: Floats) -> Floats:
        return values.reshape(-1, FEATURES).sum(axis=0)

    need = [by_feature(np.square(weights[..., 0])) for weights in (shared, own)]
    doubts = doubt.diagonal(), own_doubt.diagonal(axis1=1, axis2=2)
    settled = [by_feature(1 - d / v) for d, v in zip(doubts, variance, strict=True)]
    usual = variance.mean(axis=1, keepdims=True)
    needed = (need + PRIOR_WEIGHT * usual) / (np.array(settled) + PRIOR_WEIGHT)
    spent = np.linalg.slogdet(own_precision * variance[1])[1].sum()
    spent += np.linalg.slogdet(precision * variance[0])[1]
    log_evidence = float(np.vdot(shared + own, cross) - spent) / 2
    return Regression(shared + own, np.tile(needed, len(shared) // FEATURES), log_evidence)


def _colour(white: Floats, whitener: Whitener, use: Bools) -> Floats:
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
    normal = whiten.T @ whiten + sparse.diags(np.tile(~use, LAGS).astype(float))
    width = (order + 1) * channels
    bands = np.array([np.pad(normal.diagonal(-below), (0, below)) for below in range(width)])
    raw = solveh_banded(bands, whiten.T @ wanted, lower=True)
    return raw.reshape(LAGS, channels, targets, features).transpose(2, 0, 3, 1)[:, ::-1]
