"""Trials with their background whitened, as the closed-form fits take them."""

from dataclasses import dataclass

import numpy as np

from occipita.core.arrays import Bools, Complexes, Floats
from occipita.decoder.evidence.fourier import Demodulator
from occipita.decoder.evidence.noise import step_weights
from occipita.decoder.evidence.whiten import Whitener
from occipita.decoder.signal import STEP, Trial
from occipita.decoder.tuning import NoiseTuning


@dataclass(frozen=True)
class WhiteTrial:
    """A trial's whitened EEG, with an inverse-variance weight for each step."""

    trial: Trial
    eeg: Floats  # (steps, STEP, channels), from the cue on
    weight: Floats  # (steps,): 0 where invalid

    @property
    def label(self) -> int:
        """The cued class, as an index into `Paradigm.classes`."""
        return self.trial.label

    def amplitudes(self, lines_hz: Floats) -> Complexes:
        """Each step's weighted Fourier sums (steps, lines, channels), with t from the cue."""
        return Demodulator(lines_hz).amplitudes(self.eeg * self.weight[:, None, None], 0)


def whiten_trial(trial: Trial, whitener: Whitener, good: Bools, tuning: NoiseTuning) -> WhiteTrial:
    """Whiten the `good` channels from the cue on. Weights are against the trial's median power."""
    eeg = np.where(good, trial.signal.eeg, 0)
    eeg = np.pad(eeg, ((whitener.order, 0), (0, 0)), constant_values=np.nan)
    white = whitener.apply(eeg[trial.lead :]).reshape(-1, STEP, len(good))
    power = np.square(white).sum(axis=2).mean(axis=1) / good.sum()
    usual = np.median(power[np.isfinite(power)]) if np.isfinite(power).any() else 1.0
    weight = step_weights(power / usual, int(good.sum()), tuning) / max(usual, 1.0)
    return WhiteTrial(trial, np.nan_to_num(white), np.nan_to_num(weight))
