"""A live stream's true rate, and its time stamps in seconds, whatever it states and sends."""

import math
import time
from collections import deque

import numpy as np

from occipita.acquisition.clock_shift import FOREIGN_S, ClockShift
from occipita.acquisition.rate import DEDUCED_SHARE, NEAR, fit_rate, is_deduced, measure_rate
from occipita.core.arrays import Floats

WINDOWS_S = (2.0, 4.0, 8.0, 16.0, 32.0)  # the shortest that leaves no doubt decides
REVIEW_EVERY_S = 0.25
FIRST_REVIEW_S = 0.5
DRIFT_S = 1.5  # of arrivals, before they may overrule the stamps
DAY_S = 86_400.0


class StampReader:
    """Compares the count of samples, their stamps and their times of arrival. It has no clock.

    The stamps are the more exact, and show lost packets. But they may be in any unit, or deduced
    from a stated rate that is wrong. Those that are of no use are replaced by times of arrival.
    """

    def __init__(self, stated_hz: float, rate_hz: float | None = None) -> None:
        self.stated_hz, self.rate_hz = stated_hz, rate_hz or stated_hz
        self.settled = False  # the latest review left no doubt of `rate_hz`
        self.suspect = False  # or else it pointed to another rate
        self._unit_s: float | None = None  # 0 if the stamps tell no time
        self._drifting = False
        self._count = self._steps = self._deduced = 0
        self._packets: deque[tuple[int, float, float]] = deque()  # count, stamp and arrival
        self._review_at = math.inf
        self._clock_shift = ClockShift()

    def interrupt(self) -> None:
        """Samples were dropped unseen, so those to come do not continue the count."""
        self._packets.clear()

    def read(self, stamps: Floats, offset_s: float, now: float) -> tuple[Floats, float]:
        """A chunk's stamps in seconds, and what to add for this machine's LSL time.

        It came at `now`, and `offset_s` is LSL's measure of the sender's clock.
        """
        self._note(stamps, offset_s, now)
        deduced = self.rate_hz != self.stated_hz and self._deduced > DEDUCED_SHARE * self._steps
        if not self._unit_s or self._drifting or deduced:
            self._clock_shift = ClockShift()
            return now - np.arange(len(stamps))[::-1] / self.rate_hz, 0.0
        stamps = stamps * self._unit_s
        return stamps, offset_s + self._clock_shift.shift_s(float(stamps[-1]) + offset_s, now)

    def _note(self, stamps: Floats, offset_s: float, now: float) -> None:
        last = float(stamps[-1])
        if self._unit_s is None and (
            abs(last + offset_s - now) < FOREIGN_S or abs(last - time.time()) < DAY_S
        ):
            self._unit_s = 1.0
        if self._unit_s and len(stamps) > 1:
            steps_s = np.diff(stamps) * self._unit_s
            self._deduced += int(is_deduced(steps_s, self.stated_hz).sum())
            self._steps += len(steps_s)
        self._count += len(stamps)
        if not self._packets:
            self._review_at = now + FIRST_REVIEW_S
        self._packets.append((self._count, last, now))
        while now - self._packets[0][2] > WINDOWS_S[-1]:
            self._packets.popleft()
        if now >= self._review_at:
            self._review(now)
            young = now - self._packets[0][2] < WINDOWS_S[1]
            self._review_at = now + REVIEW_EVERY_S * (1 if young else 2)

    def _review(self, now: float) -> None:
        self.settled = self.suspect = False
        rows, newest_first = [], reversed(self._packets)
        for window_s in WINDOWS_S:
            for packet in newest_first:
                rows.append(packet)
                if now - packet[2] > window_s:
                    break
            count, stamps, arrivals = _packet_ends(np.array(rows[::-1])).T
            if len(count) > 2:
                if self._unit_s is None:
                    self._unit_s = _unit_s(count, stamps, self.stated_hz)
                self._update_rate(
                    count, stamps * self._unit_s if self._unit_s else arrivals, arrivals
                )
            if self.settled or len(rows) == len(self._packets):
                return

    def _update_rate(self, count: Floats, stamps_s: Floats, arrivals: Floats) -> None:
        if (stamped_hz := measure_rate(count, stamps_s, self.rate_hz)) is None:
            self._flag_suspect(count, stamps_s)
            return
        due = stamps_s * stamped_hz  # the count, lost samples included
        rate_hz = measure_rate(due, arrivals, stamped_hz)
        if drifting := rate_hz not in (None, stamped_hz):
            rate_hz = measure_rate(count, arrivals, self.rate_hz)
            if rate_hz is None or arrivals[-1] - arrivals[0] < DRIFT_S:
                self.suspect = True
                return
        elif rate_hz is None:  # the arrivals are too rough to do more than choose between the two
            fit = fit_rate(due, arrivals)
            if fit is None or abs(fit.off(stamped_hz)) >= abs(fit.off(self.rate_hz)):
                self._flag_suspect(due, arrivals)
                return
        rate_hz = rate_hz or stamped_hz
        known = (hz for hz in (self.stated_hz, self.rate_hz) if abs(rate_hz / hz - 1) < NEAR)
        self.rate_hz, self._drifting, self.settled = next(known, rate_hz), drifting, True

    def _flag_suspect(self, count: Floats, time_s: Floats) -> None:
        fit = fit_rate(count, time_s)
        self.suspect = fit is not None and abs(fit.off(self.rate_hz)) > max(NEAR, fit.error)


def _packet_ends(rows: Floats) -> Floats:
    """Those chunks (n, 3) that a wait followed. A burst may be read in several pieces."""
    waits_s = np.diff(rows[:, 2])
    if not len(waits_s):
        return rows[:0]
    usual_s = np.percentile(waits_s, 25, weights=waits_s + 1e-9, method="inverted_cdf")
    return rows[:-1][(waits_s > usual_s / 4) & np.isfinite(rows[:-1, 1])]


def _unit_s(count: Floats, stamps: Floats, rate_hz: float) -> float:
    """The power of ten that makes seconds of the stamps, or 0 if none does."""
    apart = len(count) // 3 or 1
    step = np.median((stamps[apart:] - stamps[:-apart]) / (count[apart:] - count[:-apart]))
    if not step > 0:
        return 0.0
    decades = -math.log10(step * rate_hz)
    return 10.0 ** round(decades) if abs(decades - round(decades)) < 0.15 else 0.0
