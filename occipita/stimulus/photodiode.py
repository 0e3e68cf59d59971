"""The delay from a flip's time stamp to its light's arrival in the amplifier's stream."""

from dataclasses import dataclass

import numpy as np

from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.paradigm import Paradigm, Square, Stimulus, Target

# One small square flashes twice a second, below the three that WCAG allows.
FLASHES = Paradigm(
    stimulus=Stimulus(waveform="square"),
    targets=(Target(label="photodiode", hz=2, position=(0, 0), size=0.2, caption=""),),
    idle=Square(position=(1, -0.85), size=0.01),
)
LAGS_S = (-0.04, 0.2)  # less than the time between two edges, so no edge is taken for another
LAG_STEP_S = 0.0005
SETTLE_S = 0.02  # on each side of an edge, for the screen and the sensor to settle
FEWEST_EDGES = 8
NO_LIGHT = (
    "The photodiode's channel does not follow the flashing square within 0.2 s. Tape the sensor "
    "over the square, shade it from the room's light, and check the channel's name."
)


@dataclass(frozen=True)
class DisplayLatency:
    """The delay from a flip's time stamp to the sensor's edge, over `edges` edges."""

    median_ms: float
    jitter_ms: float  # the standard deviation
    edges: int


def measure_latency(frames: Frames, sensor: Floats, rate_hz: float) -> DisplayLatency:
    """Time the edges of the first target in `sensor` (n,), whose sample i is at i / rate_hz.

    Its polarity, scale and offset do not matter. An edge is where it is half-way.
    """
    change = np.diff(frames.luminance[:, 0])
    edges = np.flatnonzero(np.abs(change) > 0.9)
    lag_s = np.arange(LAGS_S[0] - SETTLE_S, LAGS_S[1] + SETTLE_S, LAG_STEP_S)
    at_s = frames.time_s[edges + 1, None] + lag_s
    if len(sensor) < 2:
        raise UserError(NO_LIGHT)
    epochs = np.interp(at_s, np.arange(len(sensor)) / rate_hz, sensor, np.nan, np.nan)
    epochs = (epochs * np.sign(change[edges, None]))[~np.isnan(epochs).any(axis=1)]
    if len(epochs) < FEWEST_EDGES:
        raise UserError(NO_LIGHT)

    reach = round(SETTLE_S / LAG_STEP_S)
    steps = epochs[:, 2 * reach :] - epochs[:, : -2 * reach]
    size = np.abs(np.median(steps, axis=0))
    first = int(np.median(np.flatnonzero(size >= 0.9 * size.max())))
    step = steps[:, first]
    typical = np.median(step)
    if not abs(typical) > 8 * np.median(np.abs(step - typical)):
        raise UserError(NO_LIGHT)
    span = slice(first, first + 2 * reach + 1)
    risen = (epochs[:, span] - epochs[:, first, None]) / typical >= 0.5
    latency_ms = 1000 * lag_s[span][risen.argmax(axis=1)[risen.any(axis=1)]]
    return DisplayLatency(float(np.median(latency_ms)), float(np.std(latency_ms)), len(latency_ms))
