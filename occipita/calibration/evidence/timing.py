"""The screen's true clock and the response's latency, from the phases of the harmonics."""

from collections.abc import Sequence

import numpy as np

from occipita.calibration.evidence.white_trials import WhiteTrial
from occipita.core.arrays import Complexes, Floats
from occipita.decoder.evidence.fourier import HARMONICS, carrier, harmonics_hz, nominal_lines_hz
from occipita.decoder.evidence.response import LEAST_DELAY_S, MOST_DELAY_S
from occipita.decoder.signal import STEP, STEP_S
from occipita.decoder.tuning import FitTuning
from occipita.paradigm import Paradigm

# Design: the kernels' origin, and the grids that are searched.
USUAL_LATENCY_S = 0.11  # where the kernels expect the response to peak
DELAY_GRID_S = 0.004
DELAY_HEADROOM_S = 0.12  # left under MOST_DELAY_S, for the latency filter to move in
DRIFTS_PER_CYCLE = 64  # of the highest line, at the end of the longest flicker
MOST_DRIFTS = 1000  # on each side of none
FREQUENCIES = 61  # tried for each target


def fit_timing(
    trials: Sequence[WhiteTrial], paradigm: Paradigm, tuning: FitTuning
) -> tuple[float, float]:
    """The latency beyond the usual, in seconds, and the share by which the screen ran slow.

    The drift maximises the power of the onset-locked Fourier sums, and the latency the agreement
    of their phases across targets.
    """
    lines_hz = nominal_lines_hz(paradigm)
    oldest_s = max(np.nanmax(trial.trial.signal.age_s, initial=1) for trial in trials)
    count = min(
        int(tuning.most_drift * DRIFTS_PER_CYCLE * lines_hz.max() * oldest_s) + 1, MOST_DRIFTS
    )
    drifts = np.linspace(-tuning.most_drift, tuning.most_drift, 2 * count + 1)
    sums = _locked_sums(trials, lines_hz, drifts)
    power = np.square(np.abs(sums)).sum(axis=(0, 1, 3))
    best = int(power.argmax()) if power.max() > power[count] + tuning.clear_nats else count

    # A common latency rotates each line by its frequency times that latency.
    delays_s = np.arange(-LEAST_DELAY_S, MOST_DELAY_S - DELAY_HEADROOM_S, DELAY_GRID_S)
    phase = np.radians([waveform.phase_deg for waveform in paradigm.waveforms])
    rotation = 2 * np.pi * lines_hz[..., None] * (USUAL_LATENCY_S + delays_s)
    rotation -= np.outer(phase, np.arange(1, HARMONICS + 1))[..., None]
    aligned = np.einsum("khc,khd->dhc", sums[:, :, best], np.exp(1j * rotation))
    prior = np.exp(-0.5 * (delays_s / tuning.delay_sd_s) ** 2)
    agreement = np.square(np.abs(aligned)).sum(axis=(1, 2)) * prior
    return float(delays_s[agreement.argmax()]), float(drifts[best])


def fit_frequencies(trials: Sequence[WhiteTrial], nominal_hz: Floats, tuning: FitTuning) -> Floats:
    """Each target's true frequency, where there are no frames: lights are seldom exact."""
    errors = np.linspace(-tuning.most_frequency_error, tuning.most_frequency_error, FREQUENCIES)
    evidence = np.zeros((len(nominal_hz), len(errors))) - 0.5 * (errors / tuning.frequency_sd) ** 2
    for trial in trials:
        hz = harmonics_hz(nominal_hz)[trial.label]
        amplitudes = trial.amplitudes(hz).transpose(1, 0, 2)
        extra_s = np.outer(errors, np.arange(len(trial.weight)) * STEP_S)
        sums = np.exp(-2j * np.pi * hz[:, None, None] * extra_s) @ amplitudes
        power = np.square(np.abs(sums)).sum(axis=(0, 2)) / (STEP * trial.weight.sum() + 1e-9)
        evidence[trial.label] += power / 2
    return nominal_hz * (1 + errors[evidence.argmax(axis=1)])


def lag_between(
    first: Sequence[WhiteTrial], second: Sequence[WhiteTrial], paradigm: Paradigm, tuning: FitTuning
) -> int:
    """How many samples later the responses come in `second`; 0 unless they clearly do."""
    lines_hz = nominal_lines_hz(paradigm)
    drift = np.array([fit_timing(second, paradigm, tuning)[1]])
    early, late = (_locked_sums(trials, lines_hz, drift) for trials in (first, second))
    lags = np.arange(-tuning.most_lag_samples, tuning.most_lag_samples + 1)
    overlap = (early * late.conj()).sum(axis=(2, 3))
    agreement = (carrier(lines_hz, lags.astype(float)) * overlap).real.sum(axis=(1, 2))
    unlagged = agreement[tuning.most_lag_samples]
    clear = agreement.max() > tuning.clear_lag_ratio * unlagged + tuning.clear_nats
    return int(lags[agreement.argmax()]) if clear else 0


def _locked_sums(trials: Sequence[WhiteTrial], lines_hz: Floats, drifts: Floats) -> Complexes:
    """Fourier sums (targets, harmonics, drifts, channels) from the onsets; noise has power 1."""
    sums = np.zeros((*lines_hz.shape, len(drifts), trials[0].eeg.shape[2]), complex)
    samples = np.full(len(lines_hz), 1e-9)
    for trial in trials:
        age_s = trial.trial.signal.age_s[trial.trial.lead :: STEP]
        timed = np.isfinite(age_s)
        hz = lines_hz[trial.label]
        since_cue_s = np.flatnonzero(timed) * STEP_S
        extra_s = np.outer(1 - drifts, age_s[timed]) - since_cue_s
        rotation = np.exp(-2j * np.pi * hz[:, None, None] * extra_s)
        sums[trial.label] += rotation @ trial.amplitudes(hz)[timed].transpose(1, 0, 2)
        samples[trial.label] += STEP * trial.weight[timed].sum()
    return sums / np.sqrt(samples)[:, None, None, None]
