"""Track the latency from screen to EEG, and its drift, from the responses themselves."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from occipita.core.arrays import Floats
from occipita.decoder.signal import RATE_HZ
from occipita.decoder.tuning import Tuning

# Design: the filter's grids.
REACH = 24  # samples searched on each side of the latency in use
UPSAMPLING = 4  # lags for each sample, so a millisecond apart
GRID_S = 0.002
TIE = 1e-9  # grid points can lie exactly on an edge, and rounding must not choose their side
OFFSETS_S = np.arange(-48, 48) * GRID_S
DRIFTS = np.linspace(-0.005, 0.005, 21)  # seconds a second

_LAGS = np.arange(-UPSAMPLING * REACH, UPSAMPLING * REACH + 1) / UPSAMPLING  # in samples
_DISTANCE = np.arange(-REACH, REACH + 1)[:, None] - _LAGS
_LANCZOS = np.sinc(_DISTANCE) * np.sinc(np.clip(_DISTANCE / 4, -1, 1))  # whole lags to `_LAGS`


class LatencyFilter:
    """A hidden Markov filter whose posterior is over (targets + idle, drifts, offsets).

    The offset counts from the calibration's latency. For whitened EEG e and target k's whitened
    response m, the log-likelihood of a lag τ is scale · Σ (e(t)·m(t − τ) − m(t)² / 2).
    `offset_s` and `drift` are the posterior means near the mode, and `lock` is the mass there.
    """

    def __init__(self, targets: int, tuning: Tuning) -> None:
        self.offset_s, self.drift, self.lock = 0.0, 0.0, 1.0
        self._tuning = own = tuning.latency
        self._jitter = _gaussian(_LAGS[:, None] - _LAGS, tuning.locked.jitter_s * RATE_HZ)
        self._near = np.abs(OFFSETS_S[:, None] - OFFSETS_S) < own.locked_within_s
        self._origin_s = np.zeros(len(DRIFTS))  # each drift's row of offsets slides with it
        gaze_prior = np.append(np.full(targets, (1 - own.idle_prior) / targets), own.idle_prior)
        self._gaze_prior = gaze_prior[:, None, None]
        drift_prior = np.where(DRIFTS == 0, 1, own.drift_odds)
        drift_prior /= 1 + own.drift_odds * (len(DRIFTS) - 1)
        self._after_jump, self._posterior = (
            self._gaze_prior * np.outer(drift_prior, _gaussian(OFFSETS_S, sd_s))
            for sd_s in (own.jump_sd_s, own.start_sd_s)
        )
        self.allow_jump(own.start_jump)

    def allow_jump(self, probability: float) -> None:
        """Mix in the chance that the latency has jumped, which lowers the lock."""
        self._posterior = (1 - probability) * self._posterior + probability * self._after_jump
        self.lock *= 1 - probability

    def update(self, weighted: Floats, expected: Floats, weight: Floats, rival: float) -> None:
        """Predict and correct, from weighted, whitened EEG (n, channels).

        `expected` (targets, n, channels) are the responses at the present estimate, `weight` (n,)
        is each sample's, and `rival` is the evidence for a rhythm unrelated to the screen.
        """
        tuning, elapsed_s = self._tuning, len(weighted) / RATE_HZ
        self._predict(elapsed_s)
        likelihood = self._likelihood(weighted, expected, weight, rival)
        ahead_s = (self._origin_s - self.offset_s)[:, None] + OFFSETS_S
        index = np.rint(ahead_s * UPSAMPLING * RATE_HZ + TIE).astype(np.intp) + UPSAMPLING * REACH
        self._posterior *= np.take(likelihood, index, axis=1, mode="clip")
        # An offset a whole cycle away may fit as well. While a gaze is seen, the tie goes to the
        # calibration's latency, and then to the one in use.
        gazing = self._posterior[:-1].sum() / self._posterior.sum()
        calibrated = np.abs(self._origin_s[:, None] + OFFSETS_S) + TIE < tuning.locked_within_s
        in_use = np.abs(ahead_s) < tuning.locked_within_s
        tie_break = tuning.tie_break_nats_per_s * elapsed_s * gazing
        self._posterior *= np.exp(tie_break * (2 * calibrated + in_use))
        self._posterior /= self._posterior.sum()
        self._estimate()

    def _likelihood(
        self, weighted: Floats, expected: Floats, weight: Floats, rival: float
    ) -> Floats:
        """The likelihood (targets + idle, lags), up to a factor, blurred by the jitter."""
        inner = slice(REACH, -REACH)
        eeg = weighted[inner].ravel()
        shifted = sliding_window_view(expected.reshape(len(expected), -1), len(eeg), axis=1)
        match = np.vecdot(shifted[:, :: -weighted.shape[1]], eeg)
        energy = np.vecdot(expected[:, inner], expected[:, inner]) @ weight[inner]
        evidence = self._tuning.likelihood_scale * (match @ _LANCZOS - energy[:, None] / 2)
        idle = self._tuning.likelihood_scale * max(rival, 0)
        top = max(evidence.max(), idle)
        likelihood = np.full((len(expected) + 1, len(_LAGS)), np.exp(idle - top) + 1e-9)
        likelihood[:-1] = np.exp(evidence - top) @ self._jitter + 1e-9
        return likelihood

    def _predict(self, elapsed_s: float) -> None:
        """Let the offset drift, diffuse and jump, and the gaze move."""
        self.offset_s += self.drift * elapsed_s
        self._origin_s += DRIFTS * elapsed_s
        # Rows are kept centred on the estimate, so that a drift never runs off the grid.
        shift = np.rint((self.offset_s - self._origin_s) / GRID_S + TIE).astype(np.intp)
        self._origin_s += shift * GRID_S
        columns = (np.arange(len(OFFSETS_S)) + shift[:, None]) % len(OFFSETS_S)
        posterior = self._posterior[:, np.arange(len(DRIFTS))[:, None], columns]
        spread = self._tuning.diffusion_per_s * elapsed_s
        posterior[..., 1:-1] += spread * np.diff(posterior, 2)
        moved = self._tuning.gazes_per_s * elapsed_s
        redrawn = moved * self._gaze_prior * posterior.sum(axis=0)
        self._posterior = (1 - moved) * posterior + redrawn
        self.allow_jump(self._tuning.jump_per_s * elapsed_s)

    def _estimate(self) -> None:
        posterior = self._posterior.sum(axis=0)
        mass = posterior.sum(axis=0) @ self._near
        near = posterior * self._near[mass.argmax()]
        self.lock = float(mass.max())
        self.offset_s = float(np.vdot(near, self._origin_s[:, None] + OFFSETS_S)) / self.lock
        self.drift = float(near.sum(axis=1) @ DRIFTS) / self.lock


def _gaussian(distance: Floats, sd: float) -> Floats:
    """Gaussian weights that add up to 1 along the first axis."""
    weights = np.exp(-0.5 * (distance / sd) ** 2)
    return weights / weights.sum(axis=0)
