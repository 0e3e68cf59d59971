"""The light's features, which a target's kernel turns into its expected response."""

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.frames import GREY
from occipita.decoder.evidence.whiten import lagged
from occipita.decoder.signal import RATE_HZ
from occipita.paradigm import Paradigm

# Design: stored kernels are weights on exactly these features.
FEATURES = 5
LAGS = 96  # samples of light that a response depends on
LEAST_DELAY_S = 0.02  # the light is delayed by this much, so that the latency can also shrink
MOST_DELAY_S = 0.4
TRANSIENT_S = 0.2  # the time constant of the features that fade after the onset
FADED_S = 10.0  # an age at which they have gone, which stands in for an unknown one
EDGE_SCALE = 0.37  # times a period in samples, gives edges about unit size
_NEIGHBOURS = np.array([1, 0, -1])[:, None, None]


class LightFeatures:
    """Delays the light by the rig's latency, and turns it into regressors for the response.

    The features are the luminance, its edges, its cube (which give a sine's first, even and third
    harmonics), and the first two again, fading after the onset, for the transient.
    """

    def __init__(self, paradigm: Paradigm) -> None:
        self._period_s = np.array([waveform.period_s for waveform in paradigm.waveforms])
        self._scale = 1 / (GREY * paradigm.stimulus.contrast)
        self._edge_scale = EDGE_SCALE * RATE_HZ * self._period_s[:, None]
        self._cubed = not all(each.is_binary for each in paradigm.waveforms)  # else it adds nothing
        targets = len(paradigm.targets)
        reach = int(max(MOST_DELAY_S, self._period_s.max()) * RATE_HZ) + 3
        self._light = np.zeros((targets, reach))
        self._rows = np.arange(targets)[:, None]
        self._starts = self._rows * reach
        self._last = np.zeros((targets, 1))
        self._features = np.zeros((targets, LAGS - 1, FEATURES))

    def feed(self, light: Floats, age_s: Floats, delay_s: Floats) -> Floats:
        """Each sample's recent features (targets, n, LAGS · FEATURES), oldest first.

        `light` (n, targets) and `age_s` (n,) are a `Signal`'s, and `delay_s` (n,) is the latency.
        """
        count, reach = len(light), self._light.shape[1]
        level = (light.T - GREY) * self._scale
        level[np.isnan(level)] = 0
        history = np.concatenate([self._light, level], axis=1)
        self._light = history[:, count:]

        # A delay that a drifting clock has taken out of reach is made up in whole cycles.
        wanted_s = delay_s + LEAST_DELAY_S
        in_reach = (wanted_s >= 0) & (wanted_s < MOST_DELAY_S)
        back = np.where(in_reach, wanted_s, wanted_s % self._period_s[:, None]) * RATE_HZ
        # A quadratic spline, whose smoothing hardly depends on the fraction of a sample.
        whole = np.rint(back)
        part = back - whole
        at = self._starts + np.arange(reach, reach + count) - np.maximum(whole, 1).astype(np.intp)
        newer, level, older = history.take(at + self._rows * count + _NEIGHBOURS)
        level += 0.5 * ((0.5 - part) ** 2 * (newer - level) + (0.5 + part) ** 2 * (older - level))

        since = np.fmin(age_s - np.where(in_reach, wanted_s, 0), FADED_S)
        new = np.empty((*level.shape, FEATURES))
        new[..., 0] = level
        before = np.concatenate([self._last, level[:, :-1]], axis=1)
        new[..., 1] = np.abs(level - before) * self._edge_scale
        new[..., 2] = level * (4 * level * level - 3) if self._cubed else 0
        new[..., 3:] = new[..., :2] * np.exp(-np.abs(since) / TRANSIENT_S)[:, None]
        self._last = level[:, -1:]
        features = np.concatenate([self._features, new], axis=1)
        self._features = features[:, count:]

        recent = lagged(features, LAGS - 1)
        if since.min() < LAGS / RATE_HZ:  # what came before the onset belongs to another trial
            lag = np.repeat(np.arange(LAGS)[::-1], FEATURES)
            recent *= lag <= since[:, None] * RATE_HZ + 1
        return recent
