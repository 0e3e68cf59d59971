"""Fit the evidence model to a person's trials, in closed form."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import shift, uniform_filter1d
from threadpoolctl import threadpool_limits

from occipita.arrays import Bools, Complexes, Floats
from occipita.calibration.kernels import KernelFit
from occipita.calibration.timing import fit_frequencies, fit_timing, lag_between
from occipita.calibration.white_trials import WhiteTrial, whiten_trial
from occipita.decoder import lines
from occipita.decoder.alpha import alpha_power
from occipita.decoder.model import EvidenceModel
from occipita.decoder.noise import trust
from occipita.decoder.signal import STEP, Trial
from occipita.decoder.whiten import ORDER, Whitener, lagged, lagged_covariance, whitener_of
from occipita.errors import UserError
from occipita.paradigm import Paradigm

RANK = 4  # spatial patterns for each harmonic
STEADY_STEPS = 24  # over which a response of unknown phase is taken to keep it
POOLING = 0.5  # how much of a harmonic's patterns comes from the other harmonics and targets


@threadpool_limits.wrap(1, "blas")  # on matrices this small, threads only wait for each other
def fit_evidence(trials: Sequence[Trial], paradigm: Paradigm) -> EvidenceModel:
    """Phase-locked where most trials have their frames, and always phase-unknown too."""
    use = working_channels(trials)
    lines_hz = lines.line_hz(np.array(paradigm.hz))
    eegs = [np.where(use, trial.signal.eeg[trial.lead :], 0) for trial in trials]
    backgrounds = _rough_backgrounds(trials, lines_hz, use)
    covariance = _robust_covariance(backgrounds, use)
    whitener = whitener_of(covariance, use)
    looking = [trial for trial in trials if trial.label < len(lines_hz)]
    white = [whiten_trial(trial, whitener, use) for trial in looking]
    kernels, delay_s, drift = None, 0.0, 0.0
    if _lit(looking):
        delay_s, drift = fit_timing(white, paradigm)
        fit = KernelFit(white, paradigm, delay_s, drift)
        responses = fit.responses(fit.kernels(white, whitener, use, rough=True))
        # The background is now known better, and so is the response under its whitener.
        rest = iter(responses)
        backgrounds = [
            eeg - next(rest) if trial.label < len(lines_hz) else eeg
            for trial, eeg in zip(trials, eegs, strict=True)
        ]
        covariance = _robust_covariance(backgrounds, use)
        whitener = whitener_of(covariance, use)
        white = [whiten_trial(trial, whitener, use) for trial in looking]
        kernels = fit.kernels(white, whitener, use)
    true_hz = np.array(paradigm.hz) * (1 - drift)
    if kernels is None:
        true_hz = fit_frequencies(white, true_hz)
    patterns = _fit_patterns(white, lines.line_hz(true_hz), whitener)
    alpha = alpha_power(np.nan_to_num(np.concatenate(backgrounds)))
    return EvidenceModel(
        paradigm, use, covariance, alpha, true_hz, patterns, kernels, delay_s, drift
    )


def align_sittings(sittings: Sequence[list[Trial]], paradigm: Paradigm) -> list[list[Trial]]:
    """Move each recording's EEG in time to the latency of the last, so that they can be pooled."""
    every = [trial for sitting in sittings for trial in sitting]
    if len(sittings) == 1 or not _lit(every):
        return list(sittings)
    use = working_channels(every)
    lines_hz = lines.line_hz(np.array(paradigm.hz))
    whitener = whitener_of(_robust_covariance(_rough_backgrounds(every, lines_hz, use), use), use)
    white = [
        [whiten_trial(trial, whitener, use) for trial in sitting if trial.label < len(lines_hz)]
        for sitting in sittings
    ]
    lags = [lag_between(own, white[-1], paradigm) if own and white[-1] else 0 for own in white]
    return [
        [_delayed(trial, lag) for trial in sitting]
        for sitting, lag in zip(sittings, lags, strict=True)
    ]


def _delayed(trial: Trial, samples: int) -> Trial:
    eeg = shift(trial.signal.eeg, (samples, 0), order=0, cval=np.nan)
    return replace(trial, signal=replace(trial.signal, eeg=eeg))


def _lit(trials: Sequence[Trial]) -> bool:
    """Whether the flicker is known through most of the trials."""
    return bool(np.mean([np.isfinite(t.signal.age_s[t.lead :]).mean() for t in trials]) > 0.5)


def _rough_backgrounds(trials: Sequence[Trial], lines_hz: Floats, use: Bools) -> list[Floats]:
    """The EEG with each cued target's harmonics taken out."""
    backgrounds = []
    for trial in trials:
        eeg = np.where(use, trial.signal.eeg[trial.lead :], 0)
        looking = trial.label < len(lines_hz)
        backgrounds.append(eeg - lines.sinusoids_in(eeg, lines_hz[trial.label]) if looking else eeg)
    return backgrounds


def working_channels(trials: Sequence[Trial]) -> Bools:
    """The channels that were alive nearly whenever any was."""
    alive = ~np.isnan(np.concatenate([trial.signal.eeg[trial.lead :] for trial in trials]))
    use = alive.sum(axis=0) > 0.8 * alive.any(axis=1).sum()
    if not use.any() or alive[:, use].all(axis=1).mean() < 0.4:
        raise UserError(
            "Most of the calibration's EEG is flat, railed or lost. Check the electrodes, the "
            "reference and the amplifier's link (`occipita check`), and calibrate again."
        )
    return use


def _robust_covariance(backgrounds: Sequence[Floats], use: Bools) -> Floats:
    """The lagged covariance, in which artefacts count for little."""
    taps = whitener_of(lagged_covariance(backgrounds), use).taps.reshape(-1, len(use))
    rows = np.concatenate([lagged(eeg, ORDER) for eeg in backgrounds])
    rows = rows[~np.isnan(rows).any(axis=1)]
    power = uniform_filter1d(np.square(rows @ taps).sum(axis=1), STEP)
    rows *= np.sqrt(trust(power / np.median(power)))[:, None]
    return rows.T @ rows / len(rows)


def _fit_patterns(trials: Sequence[WhiteTrial], lines_hz: Floats, whitener: Whitener) -> Complexes:
    """Each line's patterns (targets, harmonics, rank, channels): where it has more than noise."""
    channels = whitener.taps.shape[1]
    eye = np.eye(channels)
    scatter = np.zeros((*lines_hz.shape, channels, channels), complex)
    counts = np.full(len(lines_hz), 1e-9)
    for trial in trials:
        sums = trial.amplitudes(lines_hz[trial.label])
        length = min(STEADY_STEPS, len(sums))
        for start in np.linspace(0, len(sums) - length, 2 * len(sums) // length - 1).astype(int):
            samples = STEP * trial.weight[start : start + length].sum()
            z = sums[start : start + length].sum(axis=0)
            scatter[trial.label] += z[:, :, None] * z[:, None].conj() - samples * np.diag(
                whitener.taps[-1].any(axis=0)
            )
            counts[trial.label] += samples**2
    excess = scatter / counts[:, None, None, None]

    gain = lines.gain_at(whitener, lines_hz)
    undo = np.linalg.pinv(gain)
    strongest = _top_patterns(excess - eye * 0.5 / (STEP * STEADY_STEPS), 2)
    strength = np.square(np.abs(strongest)).sum(axis=(2, 3))
    raw = strongest @ undo
    for line in np.ndindex(lines_hz.shape):
        # A person's responses come from the same few sources, the more so at near frequencies.
        here = raw @ gain[line]
        share = strength / (np.square(np.abs(here)).sum(axis=(2, 3)) + 1e-30)
        share *= np.exp(-(np.log(lines_hz / lines_hz[line]) ** 2))
        share[line] = 0
        rows = (here * np.sqrt(share)[..., None, None]).reshape(-1, channels)
        pooled = rows.T @ rows.conj()
        pooled = 0.9 * pooled / (np.trace(pooled).real + 1e-30) + 0.1 * eye / channels
        size = max(np.vdot(pooled, excess[line]).real / np.vdot(pooled, pooled).real, 2e-4)
        excess[line] += POOLING * (size * pooled - excess[line])
    return _top_patterns(excess, RANK) @ undo


def _top_patterns(covariance: Complexes, rank: int) -> Complexes:
    """The leading eigenvectors as rows (..., rank, channels), each as long as its amplitude."""
    power, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(np.maximum(power, 1e-9))[..., None, :]).mT[..., -rank:, :]
