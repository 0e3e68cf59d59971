"""Maps time stamps from another clock onto LSL's, by when their samples arrive.

Stamps that are only a little behind are left alone, since the samples may really be that old.
"""

import math

FOREIGN_S = 60.0  # stamps this far from LSL's clock are from another, such as Unix time
SLACK_S = 0.6  # some programs stamp a half-second burst from its first sample
TIED_WITHIN_S = 0.001


class ClockShift:
    """A running offset in seconds: 0 for LSL's clock, or else the least of arrival minus stamp."""

    def __init__(self) -> None:
        self._shift_s = 0.0
        self._newest: float | None = None

    def shift_s(self, stamp: float, now: float) -> float:
        """What to add to the stamps of a chunk that came at `now`, and whose last is `stamp`."""
        apart_s = now - stamp
        if not math.isfinite(apart_s):
            return self._shift_s
        if self._newest is None:
            self._shift_s = 0.0 if -SLACK_S < apart_s < FOREIGN_S else apart_s
        elif stamp < self._newest - SLACK_S or self._ahead(self._shift_s - apart_s):
            self._shift_s = 0.0 if abs(apart_s) < SLACK_S else apart_s  # no delay can do either
        self._newest = stamp
        return self._shift_s

    def _ahead(self, ahead_s: float) -> bool:
        if self._shift_s:  # follow the least delayed chunk, for the same latency each day
            return ahead_s > TIED_WITHIN_S
        return SLACK_S < ahead_s < FOREIGN_S  # LSL's clock never leaps: that is a file, played fast
