"""The screen's true clock and the response's latency, from the phases of the harmonics."""

from collections.abc import Sequence

import numpy as np

from occipita.calibration.evidence.white_trials import WhiteTrial
from occipita.core.arrays import Complexes, Floats
from occipita.decoder.evidence import lines
from occipita.decoder.evidence.response import LEAST_DELAY_S, MOST_DELAY_S
from occipita.decoder.signal import STEP, STEP_S
from occipita.paradigm import Paradigm

USUAL_LATENCY_S = 0.11  # where the kernels expect the response to peak
MOST_DRIFT = 0.006
USUAL_ERROR, MOST_ERROR = 0.003, 0.015  # of a light's frequency
MOST_LAG = 40  # samples, between two recordings
CLEAR_EVIDENCE = 12.0  # by which a drift or a lag must beat none


def fit_timing(trials: Sequence[WhiteTrial], paradigm: Paradigm) -> tuple[float, float]:
    """How much later than usual the response comes, and how much slower the screen ran."""
    lines_hz = lines.line_hz(np.array(paradigm.hz))
    oldest_s = max(np.nanmax(trial.trial.signal.age_s, initial=1) for trial in trials)
    count = min(int(MOST_DRIFT * 64 * lines_hz.max() * oldest_s) + 1, 1000)
    drifts = np.linspace(-MOST_DRIFT, MOST_DRIFT, 2 * count + 1)
    sums = _locked_sums(trials, lines_hz, drifts)
    power = np.square(np.abs(sums)).sum(axis=(0, 1, 3))
    best = int(power.argmax()) if power.max() > power[count] + CLEAR_EVIDENCE else count

    # A common latency turns each line by its frequency times that latency.
    delays_s = np.arange(-LEAST_DELAY_S, MOST_DELAY_S - 0.12, 0.004)
    phase = np.radians([target.phase_deg for target in paradigm.targets])
    turn = 2 * np.pi * lines_hz[..., None] * (USUAL_LATENCY_S + delays_s)
    turn -= np.outer(phase, np.arange(1, lines.HARMONICS + 1))[..., None]
    aligned = np.einsum("khc,khd->dhc", sums[:, :, best], np.exp(1j * turn))
    agreement = np.square(np.abs(aligned)).sum(axis=(1, 2)) * np.exp(-0.5 * (delays_s / 0.2) ** 2)
    return float(delays_s[agreement.argmax()]), float(drifts[best])


def fit_frequencies(trials: Sequence[WhiteTrial], nominal_hz: Floats) -> Floats:
    """Each target's true frequency, where there are no frames: lights are seldom exact."""
    errors = np.linspace(-MOST_ERROR, MOST_ERROR, 61)
    evidence = np.zeros((len(nominal_hz), len(errors))) - 0.5 * (errors / USUAL_ERROR) ** 2
    for trial in trials:
        hz = lines.line_hz(nominal_hz)[trial.label]
        amplitudes = trial.amplitudes(hz).transpose(1, 0, 2)
        extra_s = np.outer(errors, np.arange(len(trial.weight)) * STEP_S)
        sums = np.exp(-2j * np.pi * hz[:, None, None] * extra_s) @ amplitudes
        power = np.square(np.abs(sums)).sum(axis=(0, 2)) / (STEP * trial.weight.sum() + 1e-9)
        evidence[trial.label] += power / 2
    return nominal_hz * (1 + errors[evidence.argmax(axis=1)])


def lag_between(
    first: Sequence[WhiteTrial], second: Sequence[WhiteTrial], paradigm: Paradigm
) -> int:
    """How many samples later the responses come in `second`; 0 unless they clearly do."""
    lines_hz = lines.line_hz(np.array(paradigm.hz))
    drift = np.array([fit_timing(second, paradigm)[1]])
    early, late = (_locked_sums(trials, lines_hz, drift) for trials in (first, second))
    lags = np.arange(-MOST_LAG, MOST_LAG + 1)
    overlap = (early * late.conj()).sum(axis=(2, 3))
    agreement = (lines.carrier(lines_hz, lags.astype(float)) * overlap).real.sum(axis=(1, 2))
    clear = agreement.max() > 1.1 * agreement[MOST_LAG] + CLEAR_EVIDENCE
    return int(lags[agreement.argmax()]) if clear else 0


def _locked_sums(trials: Sequence[WhiteTrial], lines_hz: Floats, drifts: Floats) -> Complexes:
    """Fourier sums (targets, harmonics, drifts, channels) from the onsets; noise has power 1."""
    sums = np.zeros((*lines_hz.shape, len(drifts), trials[0].eeg.shape[2]), complex)
    samples = np.full(len(lines_hz), 1e-9)
    for trial in trials:
        age_s = trial.trial.signal.age_s[trial.trial.lead :: STEP]
        lit = np.isfinite(age_s)
        hz = lines_hz[trial.label]
        since_cue_s = np.flatnonzero(lit) * STEP_S
        extra_s = np.outer(1 - drifts, age_s[lit]) - since_cue_s
        turn = np.exp(-2j * np.pi * hz[:, None, None] * extra_s)
        sums[trial.label] += turn @ trial.amplitudes(hz)[lit].transpose(1, 0, 2)
        samples[trial.label] += STEP * trial.weight[lit].sum()
    return sums / np.sqrt(samples)[:, None, None, None]
