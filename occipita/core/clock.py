"""The time base: the amplifier's sample count, lost samples included, over its nominal rate.

A sample's lag is its stamp less its time. Transport only ever delays, so the lowest lags lie on a
line, the floor, whose slope is the amplifier's clock error. A late sample is held until a later
one is back on the floor (they were bunched), or until the lag has stopped falling (some were lost).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from occipita.core.arrays import Bools, Floats, Ints
from occipita.core.lag import BLOCK_S, MAX_TOLERANCE_S, WARM_UP, LagFloor

FIRST_TOLERANCE_S = 0.03  # of lateness, until the jitter has been measured
WAIT_S = (0.2, 0.75)  # least and most; a loss is declared once the lag is level for twice this
RESET_S = 1.5  # stamps that go back further than this come from a new clock
RESET_GAP_S = 1.0  # stands for the unknown time that a reset took
MAX_GAP_S = 600.0  # longer gaps are cut to this, to bound memory
NOTABLE_RATE_ERROR = 0.002  # a true rate further than this share from the nominal is reported


class Clock:
    """Places one stream's samples on the time base. Causal, and independent of chunk boundaries.

    `knots` are points of the piecewise linear map from stamps to time. Only the newest is kept
    unless `remember` is set, so a live clock does not grow.
    """

    def __init__(
        self, rate_hz: float, first_tolerance_s: float = FIRST_TOLERANCE_S, remember: bool = False
    ) -> None:
        self.rate_hz, self._remember = rate_hz, remember
        self._new_floor = partial(LagFloor, 1 / rate_hz, first_tolerance_s)
        self.count = 0  # samples placed, lost ones included
        self.knots: list[tuple[float, float]] = []  # (stamp, time_s) along the floor so far
        self._floor: LagFloor | None = None
        self._stamps: Floats = np.empty(0)  # held
        self._lost: Ints = np.empty(0, dtype=np.int64)
        self._placed: list[Ints] = []
        self._block: list[tuple[Floats, Floats]] = []
        self._block_size = self._block_left = max(round(BLOCK_S * rate_hz), 4)
        self._oldest_stamp = -np.inf
        self._last_excess_s = 0.0
        self._first_knot = (0, 0.0)  # of this floor: its place in `knots`, and its time

    @property
    def started(self) -> bool:
        """Whether a stamped sample has been placed, so that `time_of` has an answer."""
        return self._floor is not None

    @property
    def true_rate_hz(self) -> float:
        """Samples a second of the stamps' clock. It is the nominal rate until measured."""
        return self.rate_hz / (1 + self._floor.slope) if self._floor else self.rate_hz

    def time_of(self, stamps: Floats | float) -> Floats:
        """The time of whatever happened at `stamps`, such as a flip. NaN before any sample."""
        if (floor := self._floor) is None:
            return np.multiply(stamps, np.nan)
        since_s = np.subtract(stamps, floor.level_s) - floor.origin_s
        return floor.origin_s + since_s / (1 + floor.slope)

    def feed(self, stamps: Floats, lost: Ints | None = None) -> Ints:
        """How many samples were lost before each one that can now be placed, oldest first.

        The rest are held for a later call. `lost` (n,) is what a packet counter already shows.
        """
        known = np.zeros(len(stamps), dtype=np.int64) if lost is None else lost
        self._stamps = np.concatenate([self._stamps, np.where(np.isinf(stamps), np.nan, stamps)])
        self._lost = np.concatenate([self._lost, known])
        return self._drain(final=False)

    def flush(self) -> Ints:
        """Place the samples still held, at the end of a stream."""
        lost = self._drain(final=True)
        self._add_knot()
        return lost

    def _drain(self, final: bool) -> Ints:
        while len(self._stamps) and (self._take_on_time() or self._resolve(final)):
            pass
        placed, self._placed = self._placed, []
        return np.concatenate([self._lost[:0], *placed])

    def _times(self, count: int) -> Floats:
        return (np.cumsum(self._lost[:count] + 1) + (self.count - 1)) / self.rate_hz

    def _lateness(self, count: int) -> tuple[Floats, Bools]:
        """How late each of the first `count` held samples is, and whether it is on time."""
        stamps, time_s = self._stamps[:count], self._times(count)
        fallen = stamps < self._oldest_stamp
        lag_s = stamps - time_s
        floor = self._floor
        assert floor is not None
        level_s = floor.at(time_s)
        if not floor.points:  # there is no line yet, only the lowest lag so far
            lowest_s: Floats = np.fmin.accumulate(np.where(fallen, np.nan, lag_s))
            level_s = np.fmin(level_s, lowest_s)
        excess_s = lag_s - level_s
        return excess_s, ~((excess_s >= floor.tolerance_s) | fallen)

    def _take_on_time(self) -> bool:
        """Place samples up to the block's end, or up to a run of late ones that may be a loss."""
        if self._floor is None:
            self._place(1)
            return True
        short = 2 * self._samples(WAIT_S[0])
        on_time = np.flatnonzero(self._lateness(self._block_left + short)[1])
        if not len(on_time) or on_time[0] >= short:
            return False
        if len(long := np.flatnonzero(on_time[1:] - on_time[:-1] > short)):
            on_time = on_time[: long[0] + 1]
        last = min(int(on_time.searchsorted(self._block_left - 1)), len(on_time) - 1)
        self._place(int(on_time[last]) + 1)
        return True

    def _resolve(self, final: bool) -> bool:
        """Decide why the first held sample is late. False if it is too soon to tell."""
        assert self._floor is not None
        late_s = abs(float(self._lateness(1)[0][0]))
        wait_s = max(WAIT_S[0], 1.5 * self._floor.burst_s, min(late_s / 2, 0.4))
        half = self._samples(min(wait_s, WAIT_S[1]))
        count = 2 * half
        while True:
            excess_s, on_time = self._lateness(count)
            if on_time.any():
                self._place(int(on_time.argmax()) + 1)
                return True
            if len(excess_s) < count:
                if not final:
                    return False
                break
            fall_s = excess_s[:-half].min() - excess_s[-half:].min()
            if fall_s < self._floor.tolerance_s / 4:
                break
            count += half
        self._open_gap(excess_s, cut_short=len(excess_s) < count)
        return True

    def _open_gap(self, excess_s: Floats, cut_short: bool) -> None:
        assert self._floor is not None
        stamps, late_s = self._stamps[: len(excess_s)], float(excess_s.min())
        # A slow clock creeps up where a loss jumps, and a jittery stream may end inside a burst.
        creeping = excess_s[0] - self._last_excess_s < 0.4 / self.rate_hz
        jittery = self._floor.tolerance_s > 1 / self.rate_hz
        if stamps[0] < self._oldest_stamp:
            self._restart(RESET_GAP_S)
        elif late_s > MAX_GAP_S:
            self._restart(MAX_GAP_S)
        elif (stamps < self._oldest_stamp).any():  # merely late, just before a reset
            self._place(int((stamps < self._oldest_stamp).argmax()))
        elif creeping or (cut_short and jittery and late_s < WAIT_S[1]):
            self._place(int(excess_s.argmin()) + 1)
        else:
            self._lost[0] += max(round(late_s * self.true_rate_hz), 1)

    def _restart(self, gap_s: float) -> None:
        """Leave a gap, and find the floor anew."""
        if self._floor and self._floor.points:
            self._add_knot()
        self._lost[0] = self._samples(gap_s)
        self._floor, self._oldest_stamp = None, -np.inf
        self._block, self._block_left = [], self._block_size

    def _place(self, count: int) -> None:
        time_s = self._times(count)
        lag_s = self._stamps[:count] - time_s
        stamped = self._stamps[:count] >= self._oldest_stamp  # neither missing nor an outlier
        self.count += count + int(self._lost[:count].sum())
        self._placed.append(self._lost[:count])
        self._stamps, self._lost = self._stamps[count:], self._lost[count:]
        self._block_left -= count
        if not stamped.all():
            time_s, lag_s = time_s[stamped], lag_s[stamped]
        if len(lag_s):
            self._observe(time_s, lag_s)
        if self._block_left <= 0:
            self._close_block()

    def _observe(self, time_s: Floats, lag_s: Floats) -> None:
        if self._floor is None:
            self._floor = self._new_floor(float(time_s[0]), float(lag_s[0]))
            self._oldest_stamp = float(time_s[0] + lag_s[0]) - RESET_S
            self._first_knot = (len(self.knots), float(time_s[0]))
        if not self._floor.points:
            self._floor.level_s = min(self._floor.level_s, float(lag_s.min()))
        self._last_excess_s = float(lag_s[-1] - self._floor.at(time_s[-1]))
        self._block.append((time_s, lag_s))

    def _close_block(self) -> None:
        block, self._block, self._block_left = self._block, [], self._block_size
        if not block or self._floor is None:
            return
        time_s, lag_s = (np.concatenate(parts) for parts in zip(*block, strict=True))
        warming_up = len(self._floor.points) < 2 * WARM_UP
        if warming_up and lag_s[-1] - self._floor.at(time_s[-1]) < -2 * MAX_TOLERANCE_S:
            # The stream began with a backlog: what looked like the floor was far above it.
            self._floor = self._new_floor(float(time_s[-1]), float(lag_s[-1]))
        self._floor.update(time_s, lag_s)
        if len(self._floor.points) <= 2 * WARM_UP:  # in hindsight, the start is known better
            del self.knots[self._first_knot[0] :]
            self._add_knot(self._first_knot[1])
        self._add_knot()
        self._oldest_stamp = self.knots[-1][0] - RESET_S

    def _add_knot(self, time_s: float | None = None) -> None:
        if self._floor is not None:
            if not self._remember:
                self.knots.clear()
            time_s = (self.count - 1) / self.rate_hz if time_s is None else time_s
            self.knots.append((time_s + float(self._floor.at(time_s)), time_s))

    def _samples(self, duration_s: float) -> int:
        return max(round(duration_s * self.rate_hz), 1)


def spread(samples: Floats, lost: Ints) -> Floats:
    """`samples` (n, channels) as floats, with `lost` (n,) rows of NaN before each."""
    dtype = np.result_type(samples.dtype, np.float32)
    if not lost.any():
        return samples.astype(dtype, copy=False)
    index = np.cumsum(lost + 1) - 1
    rows = np.full((index[-1] + 1, *samples.shape[1:]), np.nan, dtype=dtype)
    rows[index] = samples
    return rows


def describe_loss(lost: Ints, rate_hz: float) -> tuple[str, ...]:
    """What the user should know about the gaps, if there are any."""
    if not (total := int(lost.sum())):
        return ()
    gaps = int(np.count_nonzero(lost))
    count = total + len(lost)
    return (
        f"EEG was lost: {total} of {count} samples ({total / count:.1%}), in "
        f"{gaps} gap{'s' * (gaps > 1)}; the longest is {lost.max() / rate_hz:.3f} s.",
    )


@dataclass(frozen=True)
class Placement:
    """Where a whole file's samples lie on the time base."""

    rate_hz: float
    true_rate_hz: float
    lost: Ints  # (n,): before each sample
    knots: Floats  # (k, 2): stamp and time, both rising

    @property
    def index(self) -> Ints:
        """Each received sample's row (n,) once the lost ones are counted."""
        return np.cumsum(self.lost + 1) - 1

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences for the user on lost samples, and on a rate that is off its nominal one."""
        notes = describe_loss(self.lost, self.rate_hz)
        if abs(self.true_rate_hz / self.rate_hz - 1) > NOTABLE_RATE_ERROR:
            true, nominal = f"{self.true_rate_hz:.2f} Hz", f"{self.rate_hz:g} Hz"
            notes += (f"The time stamps give a true rate of {true}, not {nominal}.",)
        return notes

    def spread(self, samples: Floats) -> Floats:
        """The file's `samples` (n, channels), with a row of NaN for each lost one."""
        return spread(samples, self.lost)

    def time_of(self, stamps: Floats | float) -> Floats:
        """The time of whatever happened at `stamps`, such as a marker."""
        if not len(self.knots):
            return np.multiply(stamps, np.nan)
        inside = np.clip(stamps, self.knots[0, 0], self.knots[-1, 0])
        return np.interp(inside, self.knots[:, 0], self.knots[:, 1]) + (stamps - inside)


def place(stamps: Floats, rate_hz: float) -> Placement:
    """Run the clock over a whole file's stamps (n,), in seconds."""
    bunches = (np.diff(stamps) < 0.7 / rate_hz).any()
    clock = Clock(rate_hz, FIRST_TOLERANCE_S if bunches else 0.0, remember=True)
    lost = np.concatenate([clock.feed(stamps), clock.flush()])
    knots = np.array(clock.knots).reshape(-1, 2)
    rising = knots[:, 0] >= np.maximum.accumulate(knots[:, 0])  # a reset clock repeats stamps
    return Placement(rate_hz, clock.true_rate_hz, lost, knots[rising])
