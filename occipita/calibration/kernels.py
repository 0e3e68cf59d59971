"""Regress whitened EEG on the light: one response that all targets share, and a little of their own."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from occipita.arrays import Bools, Floats
from occipita.calibration.timing import USUAL_LATENCY_S
from occipita.calibration.white_trials import WhiteTrial
from occipita.decoder.response import FEATURES, LAGS, LEAST_DELAY_S, Drive
from occipita.decoder.signal import RATE_HZ, STEP
from occipita.decoder.whiten import Whitener
from occipita.paradigm import Paradigm

COMPONENTS = 5  # spatial
T = dict(own=0.15, sp=2.0, sh=4.0, ard=1, pw=2.0, fmax=58, it=1, pk=0.0, cut=0.003)


def fit_kernels(
    trials: Sequence[WhiteTrial],
    paradigm: Paradigm,
    whitener: Whitener,
    use: Bools,
    delay_s: float,
    drift: float,
) -> tuple[Floats, list[Floats]]:
    """Kernels (targets, lags · features, channels), and each trial's response; in microvolts."""
    basis = _basis(min(max(T["fmax"], 2.1 * max(paradigm.hz)), 85), T["sh"], T["pk"], T["cut"])
    size, targets = basis.shape[1] * FEATURES, len(paradigm.targets)
    gram, cross = np.zeros((targets, size, size)), np.zeros((targets, size, len(use)))
    drives = []
    for white in trials:
        signal, label = white.trial.signal, white.label
        alone = Drive(paradigm.model_copy(update={"targets": paradigm.targets[label : label + 1]}))
        delays_s = delay_s + drift * np.fmax(signal.age_s, 0)
        drive = alone.feed(signal.light[:, [label]], signal.age_s, delays_s)[0, white.trial.lead :]
        drives.append(drive)
        design = (drive.reshape(-1, LAGS, FEATURES).mT @ basis.astype(np.float32)).reshape(-1, size)
        weighted = design.T * np.repeat(white.weight, STEP).astype(np.float32)
        gram[label] += weighted @ design
        cross[label] += weighted @ white.eeg.reshape(len(design), -1)

    weights = _regress(gram, cross, np.full(size, 0.01))[0]
    for _ in range(T["it"]):
        power, axes = np.linalg.eigh((weights.mT @ gram @ weights).sum(axis=0))
        weights = np.zeros_like(weights)
        for strength, axis in list(zip(power, axes.T, strict=True))[-COMPONENTS:]:
            prior = np.full(size, T["sp"] * max(strength, 1e-6) / np.trace(gram.sum(axis=0)))
            fit, shared, known = _regress(gram, cross @ axis[:, None], prior)
            for _ in range(
                T["ard"]
            ):  # each feature's prior moves towards what it turned out to need
                need = np.square(shared).reshape(FEATURES, -1).sum(axis=1) + T["pw"] * prior.mean()
                prior = np.repeat(
                    need / (known.reshape(FEATURES, -1).sum(axis=1) + T["pw"]), size // FEATURES
                )
                fit, shared, known = _regress(gram, cross @ axis[:, None], prior)
            weights += fit * axis
    white_kernels = (basis @ weights.reshape(targets, FEATURES, -1, len(use))).transpose(0, 2, 1, 3)
    kernels = _colour(white_kernels, whitener, use).reshape(targets, -1, len(use))
    kernels = kernels.astype(np.float32)
    return kernels, [drive @ kernels[t.label] for drive, t in zip(drives, trials, strict=True)]


@cache
def _basis(highest_hz: float, sh, pk, cut) -> Floats:
    """Responses (LAGS, oldest first; n) whose random mixes are band-limited, brief, and sum to 0."""
    lag = (np.arange(LAGS)[::-1] / RATE_HZ + LEAST_DELAY_S) / (USUAL_LATENCY_S + pk)
    envelope = (lag * np.exp(1 - lag)) ** sh
    apart_s = (np.arange(LAGS)[:, None] - np.arange(LAGS)) / RATE_HZ
    band = highest_hz * np.sinc(2 * highest_hz * apart_s) - 3 * np.sinc(2 * 3 * apart_s)
    centre = np.eye(LAGS) - envelope[:, None] / envelope.sum()
    power, axes = np.linalg.eigh(centre @ (band * np.outer(envelope, envelope)) @ centre.T)
    kept = power > cut * power[-1]
    return axes[:, kept] * np.sqrt(power[kept] / power.sum())


def _regress(gram: Floats, cross: Floats, prior: Floats) -> tuple[Floats, Floats, Floats]:
    """Bayesian regression, for each target, on shared weights of variance `prior` plus its own.

    Gives each target's weights, the shared ones, and how far the data settle each of those (0 to 1).
    """
    own = np.linalg.inv(gram + np.diag(1 / (T["own"] * prior)))
    absorbed = gram @ own
    doubt = np.linalg.inv((gram - absorbed @ gram).sum(axis=0) + np.diag(1 / prior))
    shared = doubt @ (cross - absorbed @ cross).sum(axis=0)
    return shared + own @ (cross - gram @ shared), shared, 1 - doubt.diagonal() / prior


def _colour(white: Floats, whitener: Whitener, use: Bools) -> Floats:
    """The kernels (targets, LAGS, features, channels) that come nearest to `white` once whitened.

    In microvolts they stay true when the whitener changes, as it does live.
    """
    targets, _, features, channels = white.shape
    order = whitener.order
    whiten = sum(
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
