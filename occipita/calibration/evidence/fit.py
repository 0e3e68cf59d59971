"""Fit the evidence model to a person's trials, in closed form."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import shift, uniform_filter1d
from threadpoolctl import threadpool_limits

from occipita.calibration.evidence.kernels import KernelFit
from occipita.calibration.evidence.patterns import fit_patterns
from occipita.calibration.evidence.timing import fit_frequencies, fit_timing, lag_between
from occipita.calibration.evidence.white_trials import whiten_trial
from occipita.core.arrays import Bools, Floats
from occipita.core.errors import UserError
from occipita.decoder.evidence.alpha import alpha_power
from occipita.decoder.evidence.fourier import harmonics_hz, nominal_lines_hz, sinusoids_in
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.evidence.noise import step_weights
from occipita.decoder.evidence.whiten import ORDER, lagged, lagged_covariance, whitener_of
from occipita.decoder.signal import STEP, Trial
from occipita.decoder.tuning import FitTuning, NoiseTuning, Tuning
from occipita.paradigm import Paradigm


@threadpool_limits.wrap(1, "blas")  # on matrices this small, threads only wait for each other
def fit_evidence(trials: Sequence[Trial], paradigm: Paradigm, tuning: Tuning) -> EvidenceModel:
    """Fit the background, the patterns and, where most trials have their frames, the kernels.

    Raises UserError if most of the EEG is flat, railed or lost.
    """
    good = _good_channels(trials, tuning.fit)
    lines_hz = nominal_lines_hz(paradigm)
    backgrounds = _rough_backgrounds(trials, lines_hz, good)
    covariance = _robust_covariance(backgrounds, good, tuning.noise)
    whitener = whitener_of(covariance, good, tuning.noise.loading)
    gazes = [trial for trial in trials if trial.label < len(lines_hz)]
    white = [whiten_trial(trial, whitener, good, tuning.noise) for trial in gazes]
    kernels, delay_s, drift = None, 0.0, 0.0
    if _is_timed(gazes, tuning.fit):
        delay_s, drift = fit_timing(white, paradigm, tuning.fit)
        fit = KernelFit(white, paradigm, delay_s, drift, tuning.fit)
        responses = fit.responses(fit.kernels(white, whitener, good, rough=True))
        # The background is now known better, and so is the response under its whitener.
        backgrounds = [_cued_eeg(trial, good) for trial in trials if trial.label == len(lines_hz)]
        backgrounds += [_cued_eeg(t, good) - r for t, r in zip(gazes, responses, strict=True)]
        covariance = _robust_covariance(backgrounds, good, tuning.noise)
        whitener = whitener_of(covariance, good, tuning.noise.loading)
        white = [whiten_trial(trial, whitener, good, tuning.noise) for trial in gazes]
        kernels = fit.kernels(white, whitener, good)
    true_hz = lines_hz[:, 0] * (1 - drift)
    if kernels is None:
        true_hz = fit_frequencies(white, true_hz, tuning.fit)
    patterns = fit_patterns(white, harmonics_hz(true_hz), whitener, tuning.fit)
    alpha = alpha_power(np.nan_to_num(np.concatenate(backgrounds)))
    return EvidenceModel(
        paradigm, good, covariance, alpha, true_hz, patterns, kernels, delay_s=delay_s, drift=drift
    )


def align_sittings(
    sittings: Sequence[list[Trial]], paradigm: Paradigm, tuning: Tuning
) -> list[list[Trial]]:
    """Give each recording's EEG the unit and latency of the last, so that they can be pooled."""
    sittings = _in_one_unit(sittings, tuning.match.undone_gain) if len(sittings) > 1 else sittings
    every = [trial for sitting in sittings for trial in sitting]
    if len(sittings) == 1 or not _is_timed(every, tuning.fit):
        return list(sittings)
    good = _good_channels(every, tuning.fit)
    lines_hz = nominal_lines_hz(paradigm)
    covariance = _robust_covariance(_rough_backgrounds(every, lines_hz, good), good, tuning.noise)
    whitener = whitener_of(covariance, good, tuning.noise.loading)
    white = [
        [
            whiten_trial(trial, whitener, good, tuning.noise)
            for trial in sitting
            if trial.label < len(lines_hz)
        ]
        for sitting in sittings
    ]
    lags = [
        lag_between(own, white[-1], paradigm, tuning.fit) if own and white[-1] else 0
        for own in white
    ]
    return [
        [_delayed(trial, lag) for trial in sitting]
        for sitting, lag in zip(sittings, lags, strict=True)
    ]


def _in_one_unit(sittings: Sequence[list[Trial]], undone_gain: float) -> list[list[Trial]]:
    """Undo another unit or gain than the last sitting's. A small difference is the EEG's own."""
    pooled: list[list[Trial]] = []
    sizes: list[float] = []
    for sitting in reversed(sittings):
        if sitting:
            changes = np.concatenate([np.diff(trial.signal.eeg, axis=0) for trial in sitting])
            sizes.append(float(np.nanmedian(np.abs(changes))))
            ratio = sizes[0] / sizes[-1]
            unit = 1000.0 ** round(np.log10(ratio) / 3)
            factor = unit if abs(np.log(ratio / unit)) < np.log(undone_gain) else ratio
            sitting = [_with_eeg(trial, factor * trial.signal.eeg) for trial in sitting]
        pooled.insert(0, sitting)
    return pooled


def _with_eeg(trial: Trial, eeg: Floats) -> Trial:
    return replace(trial, signal=replace(trial.signal, eeg=eeg))


def _delayed(trial: Trial, samples: int) -> Trial:
    return _with_eeg(trial, shift(trial.signal.eeg, (samples, 0), order=0, cval=np.nan))


def _cued_eeg(trial: Trial, good: Bools) -> Floats:
    return np.where(good, trial.signal.eeg[trial.lead :], 0)


def _is_timed(trials: Sequence[Trial], tuning: FitTuning) -> bool:
    """Whether the flicker is known through most of the trials."""
    known = [np.isfinite(trial.signal.age_s[trial.lead :]).mean() for trial in trials]
    return bool(np.mean(known) > tuning.timed_share)


def _rough_backgrounds(trials: Sequence[Trial], lines_hz: Floats, good: Bools) -> list[Floats]:
    """The EEG with each cued target's harmonics taken out."""
    backgrounds = []
    for trial in trials:
        eeg = _cued_eeg(trial, good)
        is_gaze = trial.label < len(lines_hz)
        backgrounds.append(eeg - sinusoids_in(eeg, lines_hz[trial.label]) if is_gaze else eeg)
    return backgrounds


def _good_channels(trials: Sequence[Trial], tuning: FitTuning) -> Bools:
    """The channels that were alive nearly whenever any was."""
    alive = ~np.isnan(np.concatenate([trial.signal.eeg[trial.lead :] for trial in trials]))
    good: Bools = np.asarray(alive.sum(axis=0) > tuning.alive_share * alive.any(axis=1).sum())
    if not good.any() or alive[:, good].all(axis=1).mean() < tuning.complete_share:
        raise UserError(
            "Most of the calibration's EEG is flat, railed or lost. Check the electrodes, the "
            "reference and the amplifier's link (`occipita check`), and calibrate again."
        )
    return good


def _robust_covariance(backgrounds: Sequence[Floats], good: Bools, tuning: NoiseTuning) -> Floats:
    """The lagged covariance, in which artefacts count for little."""
    whitener = whitener_of(lagged_covariance(backgrounds), good, tuning.loading)
    taps = whitener.taps.reshape(-1, len(good))
    rows = np.concatenate([lagged(eeg, ORDER) for eeg in backgrounds])
    rows = rows[~np.isnan(rows).any(axis=1)]
    power = uniform_filter1d(np.square(rows @ taps).sum(axis=1), STEP)
    rows *= np.sqrt(step_weights(power / np.median(power), int(good.sum()), tuning))[:, None]
    return rows.T @ rows / len(rows)
