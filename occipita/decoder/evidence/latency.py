"""A belief over the latency from screen to EEG, and over its drift, learned from the responses."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from occipita.core.arrays import Floats
from occipita.decoder.evidence.locked import JITTER_S
from occipita.decoder.signal import RATE_HZ

REACH = 24  # samples searched on each side of the latency in use
GRID_S = 0.002
OFFSETS_S = np.arange(-48, 48) * GRID_S
DRIFTS = np.linspace(-0.005, 0.005, 21)  # seconds a second
DRIFT_PRIOR = np.where(DRIFTS == 0, 1, 0.01) / 1.2
LOCKED_WITHIN_S = 0.007
JUMPS_PER_S = 1e-3
GAZES_PER_S = 0.4
TIE_BREAK_PER_S = 0.1  # log-likelihood
TEMPER = 0.6  # real responses are less regular than the model's

_FINE = np.arange(-4 * REACH, 4 * REACH + 1) / 4  # lags, in samples, a millisecond apart
_DISTANCE = np.arange(-REACH, REACH + 1)[:, None] - _FINE
_UPSAMPLE = np.sinc(_DISTANCE) * np.sinc(np.clip(_DISTANCE / 4, -1, 1))
_JITTER = np.exp(-0.5 * ((_FINE[:, None] - _FINE) / (JITTER_S * RATE_HZ)) ** 2)
_JITTER /= _JITTER.sum(axis=0)
_NEAR = np.abs(OFFSETS_S[:, None] - OFFSETS_S) < LOCKED_WITHIN_S


class LatencyFilter:
    """A hidden Markov filter over (gaze, drift, offset). Offsets count from the calibration's."""

    def __init__(self, targets: int) -> None:
        self.offset_s = 0.0  # the best guess, at the last update
        self.drift = 0.0
        self._origin_s = np.zeros(len(DRIFTS))  # each drift's row of offsets slides with it
        self._gaze = np.append(np.full(targets, 0.5 / targets), 0.5)[:, None, None]
        wide = np.exp(-0.5 * (OFFSETS_S / 0.035) ** 2)
        self._anywhere = self._gaze * np.outer(DRIFT_PRIOR, wide / wide.sum())
        narrow = np.exp(-0.5 * (OFFSETS_S / 0.0015) ** 2)
        self._belief = self._gaze * np.outer(DRIFT_PRIOR, narrow / narrow.sum())
        self.lock = 1.0  # the probability that the best guess is right
        self.doubt(0.05)

    def doubt(self, share: float) -> None:
        """Allow that, with this probability, the latency has jumped."""
        self._belief = (1 - share) * self._belief + share * self._anywhere
        self.lock *= 1 - share

    def learn(self, weighted: Floats, expected: Floats, weight: Floats, rival: float) -> None:
        """Update from weighted, whitened EEG (n, channels) and responses (targets, n, channels).

        The responses were made with the best guess, `weight` (n,) is each sample's, and `rival`
        is the evidence for a rhythm that has nothing to do with the screen.
        """
        elapsed_s = len(weighted) / RATE_HZ
        self._advance(elapsed_s)
        inner = slice(REACH, -REACH)
        eeg = weighted[inner].ravel()
        shifted = sliding_window_view(expected.reshape(len(expected), -1), len(eeg), axis=1)
        match = np.vecdot(shifted[:, :: -weighted.shape[1]], eeg)
        energy = np.vecdot(expected[:, inner], expected[:, inner]) @ weight[inner]
        evidence = TEMPER * (match @ _UPSAMPLE - energy[:, None] / 2)
        idle = TEMPER * max(rival, 0)
        top = max(evidence.max(), idle)
        likelihood = np.full((len(expected) + 1, len(_FINE)), np.exp(idle - top) + 1e-9)
        likelihood[:-1] = np.exp(evidence - top) @ _JITTER + 1e-9
        ahead_s = (self._origin_s - self.offset_s)[:, None] + OFFSETS_S
        index = np.rint(ahead_s * 4 * RATE_HZ).astype(np.intp) + 4 * REACH
        self._belief *= np.take(likelihood, index, axis=1, mode="clip")
        # An offset a whole cycle away may fit as well. While a gaze is seen, the tie goes to the
        # calibration's latency, and then to the one in use.
        gazing = self._belief[:-1].sum() / self._belief.sum()
        calibrated = np.abs(ahead_s + self.offset_s) < LOCKED_WITHIN_S
        in_use = np.abs(ahead_s) < LOCKED_WITHIN_S
        self._belief *= np.exp(TIE_BREAK_PER_S * elapsed_s * gazing * (2 * calibrated + in_use))
        self._belief /= self._belief.sum()
        self._guess()

    def _advance(self, elapsed_s: float) -> None:
        self.offset_s += self.drift * elapsed_s
        self._origin_s += DRIFTS * elapsed_s
        # Rows are kept centred on the best guess, so that a drift never runs off the grid.
        shift = np.rint((self.offset_s - self._origin_s) / GRID_S).astype(np.intp)
        self._origin_s += shift * GRID_S
        columns = (np.arange(len(OFFSETS_S)) + shift[:, None]) % len(OFFSETS_S)
        belief = self._belief[:, np.arange(len(DRIFTS))[:, None], columns]
        spread = 0.02 * elapsed_s
        belief[..., 1:-1] += spread * np.diff(belief, 2)
        moved = GAZES_PER_S * elapsed_s
        self._belief = (1 - moved) * belief + moved * self._gaze * belief.sum(axis=0)
        self.doubt(JUMPS_PER_S * elapsed_s)

    def _guess(self) -> None:
        belief = self._belief.sum(axis=0)
        mass = belief.sum(axis=0) @ _NEAR
        near = belief * _NEAR[mass.argmax()]
        self.lock = float(mass.max())
        self.offset_s = float(np.vdot(near, self._origin_s[:, None] + OFFSETS_S)) / self.lock
        self.drift = float(near.sum(axis=1) @ DRIFTS) / self.lock
