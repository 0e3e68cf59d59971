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
from occipita.decoder.evidence import lines
from occipita.decoder.evidence.alpha import alpha_power
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.evidence.noise import trust
from occipita.decoder.evidence.whiten import ORDER, lagged, lagged_covariance, whitener_of
from occipita.decoder.preprocessing.profile_match import SAME_GAIN
from occipita.decoder.signal import STEP, Trial
from occipita.paradigm import Paradigm


@threadpool_limits.wrap(1, "blas")  # on matrices this small, threads only wait for each other
def fit_evidence(trials: Sequence[Trial], paradigm: Paradigm) -> EvidenceModel:
    """Phase-locked where most trials have their frames, and always phase-unknown too."""
    use = _working_channels(trials)
    lines_hz = lines.line_hz(np.array(paradigm.hz))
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
        backgrounds = [_cued(trial, use) for trial in trials if trial.label == len(lines_hz)]
        backgrounds += [_cued(t, use) - r for t, r in zip(looking, responses, strict=True)]
        covariance = _robust_covariance(backgrounds, use)
        whitener = whitener_of(covariance, use)
        white = [whiten_trial(trial, whitener, use) for trial in looking]
        kernels = fit.kernels(white, whitener, use)
    true_hz = np.array(paradigm.hz) * (1 - drift)
    if kernels is None:
        true_hz = fit_frequencies(white, true_hz)
    patterns = fit_patterns(white, lines.line_hz(true_hz), whitener)
    alpha = alpha_power(np.nan_to_num(np.concatenate(backgrounds)))
    return EvidenceModel(
        paradigm, use, covariance, alpha, true_hz, patterns, kernels, delay_s=delay_s, drift=drift
    )


def align_sittings(sittings: Sequence[list[Trial]], paradigm: Paradigm) -> list[list[Trial]]:
    """Give each recording's EEG the unit and latency of the last, so that they can be pooled."""
    sittings = _in_one_unit(sittings) if len(sittings) > 1 else sittings
    every = [trial for sitting in sittings for trial in sitting]
    if len(sittings) == 1 or not _lit(every):
        return list(sittings)
    use = _working_channels(every)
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


def _in_one_unit(sittings: Sequence[list[Trial]]) -> list[list[Trial]]:
    """Undo another unit or gain than the last sitting's. A small difference is the EEG's own."""
    pooled: list[list[Trial]] = []
    sizes: list[float] = []
    for sitting in reversed(sittings):
        if sitting:
            changes = np.concatenate([np.diff(trial.signal.eeg, axis=0) for trial in sitting])
            sizes.append(float(np.nanmedian(np.abs(changes))))
            ratio = sizes[0] / sizes[-1]
            unit = 1000.0 ** round(np.log10(ratio) / 3)
            factor = unit if abs(np.log(ratio / unit)) < np.log(SAME_GAIN[1]) else ratio
            sitting = [_with_eeg(trial, factor * trial.signal.eeg) for trial in sitting]
        pooled.insert(0, sitting)
    return pooled


def _with_eeg(trial: Trial, eeg: Floats) -> Trial:
    return replace(trial, signal=replace(trial.signal, eeg=eeg))


def _delayed(trial: Trial, samples: int) -> Trial:
    return _with_eeg(trial, shift(trial.signal.eeg, (samples, 0), order=0, cval=np.nan))


def _cued(trial: Trial, use: Bools) -> Floats:
    return np.where(use, trial.signal.eeg[trial.lead :], 0)


def _lit(trials: Sequence[Trial]) -> bool:
    """Whether the flicker is known through most of the trials."""
    return bool(np.mean([np.isfinite(t.signal.age_s[t.lead :]).mean() for t in trials]) > 0.5)


def _rough_backgrounds(trials: Sequence[Trial], lines_hz: Floats, use: Bools) -> list[Floats]:
    """The EEG with each cued target's harmonics taken out."""
    backgrounds = []
    for trial in trials:
        eeg = _cued(trial, use)
        looking = trial.label < len(lines_hz)
        backgrounds.append(eeg - lines.sinusoids_in(eeg, lines_hz[trial.label]) if looking else eeg)
    return backgrounds


def _working_channels(trials: Sequence[Trial]) -> Bools:
    """The channels that were alive nearly whenever any was."""
    alive = ~np.isnan(np.concatenate([trial.signal.eeg[trial.lead :] for trial in trials]))
    use: Bools = np.asarray(alive.sum(axis=0) > 0.8 * alive.any(axis=1).sum())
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
    rows *= np.sqrt(trust(power / np.median(power), int(use.sum())))[:, None]
    return rows.T @ rows / len(rows)
