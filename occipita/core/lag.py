"""The lower envelope of a stream's lags (time stamp less sample time), here called the floor."""

from collections import deque
from statistics import median

import numpy as np

from occipita.core.arrays import Floats

BLOCK_S = 1.0  # each block of samples gives one point of the floor
HISTORY = 60  # blocks that the floor is fitted to
WARM_UP = 4  # blocks before the stream's jitter and packet interval are known
MAX_TOLERANCE_S = 0.05  # the most by which jitter may excuse a late sample
RECENT = 9  # blocks from which the jitter and the packet interval are estimated
MAX_SLOPE = 0.2  # the largest believable error of a nominal rate, as a share of it
NEW_PACKET_S = 5e-5  # a change in the lag's rise that shows the start of a packet
MIN_STEP_S = 5e-4  # the smallest step in latency that is followed


class LagFloor:
    """A robust line through the lowest lag of each recent block of samples.

        floor(t) = level_s + slope · (t − origin_s)

    The slope is the amplifier's clock error, in seconds a second. It is the median slope s between
    points half the history apart, shrunk by s² / (s² + its variance under jitter). A sample more
    than `tolerance_s` above the floor is late.
    """

    def __init__(self, period_s: float, tolerance_s: float, time_s: float, lag_s: float) -> None:
        self.origin_s, self.level_s, self.slope = time_s, lag_s, 0.0
        self.tolerance_s = self._first_tolerance_s = max(tolerance_s, 0.6 * period_s)
        self.burst_s = BLOCK_S  # between packets; assumed long until it is known
        self.points: deque[tuple[float, float]] = deque(maxlen=HISTORY)
        self._period_s = period_s
        self._jitters_s: deque[float] = deque(maxlen=RECENT)
        self._arrivals: deque[int] = deque(maxlen=RECENT)
        self._uneven_s: deque[float] = deque(maxlen=RECENT)
        self._errors_s: deque[float] = deque(maxlen=3)
        self._noise_s = 0.0

    def at(self, time_s: Floats | float) -> Floats:
        """The lag in seconds that a sample taken at `time_s` has if nothing delays it."""
        return self.level_s + self.slope * np.subtract(time_s, self.origin_s)

    def update(self, time_s: Floats, lag_s: Floats) -> None:
        """Refit the line and the tolerance, given one more block's sample times and lags (n,)."""
        excess_s = lag_s - self.at(time_s)
        lowest = int(excess_s.argmin())
        rise_s = lag_s[1:] - lag_s[:-1]
        unbunched_s = excess_s[:-1][rise_s > -self._period_s / 2]
        self._jitters_s.append(float(unbunched_s.max(initial=-np.inf) - excess_s[lowest]))
        # Within one packet the lag rises evenly, whether its samples share a stamp or not.
        uneven_s = np.abs(rise_s - np.sort(rise_s)[len(rise_s) // 2 :][:1])
        self._arrivals.append(int(np.count_nonzero(uneven_s > NEW_PACKET_S)))
        self._uneven_s.append(float(uneven_s.max(initial=0)))
        self._follow_step(float(excess_s[lowest]))
        self.points.append((float(time_s[lowest]), float(lag_s[lowest])))
        jitter_s = max(median(self._jitters_s), 0.0)
        self._fit(jitter_s)
        arrivals, blocks = sum(self._arrivals), len(self._arrivals)
        # Stamps made from a count show no arrivals. Rare arrivals say little about the jitter.
        burst_s = BLOCK_S * blocks / arrivals if 3 * arrivals >= blocks else 0.0
        least_s = max(
            min((min(burst_s, 0.5) - 0.1) / 6, 8 * max(self._uneven_s)), 0.6 * self._period_s
        )
        if len(self.points) < WARM_UP:
            expected_s = max(min(3 * jitter_s, 2 * MAX_TOLERANCE_S), self._first_tolerance_s)
        else:
            expected_s = min(1.5 * jitter_s + 4 * self._noise_s, MAX_TOLERANCE_S)
            self.burst_s = burst_s
        self.tolerance_s = max(expected_s, least_s)

    def _follow_step(self, error_s: float) -> None:
        """Move the history when the latency has stepped, so that the slope is not misled."""
        self._errors_s.append(error_s)
        if len(self.points) < 2 * WARM_UP or len(self._errors_s) < 3:
            return
        limit_s = max(5 * self._noise_s, MIN_STEP_S)
        if min(self._errors_s) > limit_s or max(self._errors_s) < -limit_s:
            step_s, points = median(self._errors_s), list(self.points)
            self.points.clear()
            self.points.extend([(t, lag + step_s) for t, lag in points[:-2]] + points[-2:])
            self._errors_s.clear()

    def _fit(self, jitter_s: float) -> None:
        time_s, lag_s = np.array(self.points).T
        if len(time_s) > 1:
            apart = (len(time_s) + 1) // 2
            span_s = np.maximum(time_s[apart:] - time_s[:-apart], BLOCK_S / 2)
            slope = median(((lag_s[apart:] - lag_s[:-apart]) / span_s).tolist())
            # An early slope may be only jitter, so it is shrunk towards 0.
            slope_variance = (jitter_s / len(time_s) ** 1.5) ** 2
            shrunk = slope**3 / (slope**2 + slope_variance + 1e-24)
            self.slope = min(max(shrunk, -MAX_SLOPE), MAX_SLOPE)
        self.origin_s = float(time_s[-1])
        levels_s = lag_s - self.slope * (time_s - self.origin_s)
        self.level_s = median(levels_s.tolist())
        self._noise_s = median(np.abs(levels_s - self.level_s).tolist())
