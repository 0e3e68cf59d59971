"""The rate at which samples really come, told apart from jitter, bursts and lost packets."""

from dataclasses import dataclass

import numpy as np

from occipita.core.arrays import Bools, Floats

COMMON_HZ = (160, 2500, 5000, *(hz * 2**n for hz in (100, 125, 128, 300) for n in range(8)))
NEAR = 0.01  # an amplifier's clock may be off by this share
BLOCKS = 8  # whose least delayed packets a line is fitted to
MIN_PACKETS = 3  # to agree with the expected rate; contradicting it takes one for each block
DEDUCED_SHARE = 0.4  # of the steps; in chunks of two samples it is a half
LONG_S = 8.0  # no backlog drains for this long


@dataclass(frozen=True)
class RateFit:
    """A line through the least delayed packets. `error` is the residuals' range over the span."""

    rate_hz: float
    error: float

    def off(self, expected_hz: float) -> float:
        """The share by which it is faster than `expected_hz`."""
        return self.rate_hz / expected_hz - 1


def is_deduced(steps_s: Floats, stated_hz: float) -> Bools:
    """Which steps between stamps are the stated period, as liblsl makes them within a chunk."""
    return np.asarray(np.abs(steps_s * stated_hz - 1) < NEAR / 10)


def fit_rate(count: Floats, time_s: Floats) -> RateFit | None:
    """Fit the samples counted by the end of each packet (n,) to its time. None if they stall."""
    if len(count) < MIN_PACKETS or count[-1] <= count[0] or not time_s[-1] > time_s[0]:
        return None
    count, time_s = count - count[0], time_s - time_s[0]
    period_s = time_s[-1] / count[-1]
    blocks = np.array_split(np.arange(len(count)), min(BLOCKS, len(count)))
    for _ in range(2):  # which packet is the least delayed depends on the line
        lag_s = time_s - count * period_s
        earliest = [block[lag_s[block].argmin()] for block in blocks]
        x, y = (values[earliest] - values[earliest].mean() for values in (count, time_s))
        if not x @ y > 0:
            return None
        period_s = x @ y / (x @ x)
    return RateFit(float(1 / period_s), float(np.ptp(y - x * period_s) / np.ptp(y)))


def measure_rate(count: Floats, time_s: Floats, expected_hz: float) -> float | None:
    """`expected_hz` if the packets bear it out, another rate if they prove one, or else None.

    Lost packets lower the count in jumps, and between them it keeps to the true rate.
    """
    if (whole := fit_rate(count, time_s)) is None:
        return None
    off, between = whole.off(expected_hz), fit_rate(count, _without_jumps(count, time_s)) or whole
    # Loss can hide a faster rate. Unlike a sender's timer, it strays by more than a packet.
    strays = whole.error * (count[-1] - count[0]) > 1.5 * np.median(np.diff(count))
    common_hz = _common(between, expected_hz) if strays and len(count) > BLOCKS else None
    if common_hz and common_hz > max(expected_hz, whole.rate_hz):
        return common_hz
    if abs(off) < NEAR:
        return expected_hz if abs(off) + whole.error < NEAR else None
    if off < 0 and between.off(expected_hz) > -NEAR:
        return expected_hz if between.error < NEAR else None
    if len(count) < BLOCKS:
        return None
    fits = [fit for fit in (whole, between) if fit.off(expected_hz) * np.sign(off) > NEAR]
    if -0.25 < off < 0 and _falls_behind_by_packets(count, time_s, expected_hz):
        fits = [fit for fit in fits if abs(fit.off(whole.rate_hz)) > NEAR]
    for fit in fits:
        if common_hz := _common(fit, expected_hz):
            return common_hz
    for fit in fits:
        if fit.error < min(abs(fit.off(expected_hz)) / 25, NEAR / 5):
            return round(fit.rate_hz, 1)
    if time_s[-1] - time_s[0] > LONG_S and off > NEAR + 4 * whole.error:  # no loss adds samples
        return round(whole.rate_hz, 1)
    return None


def _common(fit: RateFit, expected_hz: float) -> float | None:
    """The rate that amplifiers are set to which `fit` firmly shows, if it is not the expected."""
    common_hz, off = min(COMMON_HZ, key=lambda hz: abs(fit.off(hz))), abs(fit.off(expected_hz))
    firm = off > NEAR and fit.error < min(off / 8, NEAR)
    return float(common_hz) if firm and abs(fit.off(common_hz)) < NEAR / 2 else None


def _falls_behind_by_packets(count: Floats, time_s: Floats, rate_hz: float) -> bool:
    """Whether the lag rises mostly in steps that could be lost packets, however rough it is."""
    floor_s = np.minimum.accumulate((time_s - count / rate_hz)[::-1])[::-1]
    rises_s, packet_s = np.diff(floor_s), np.median(np.diff(count)) / rate_hz
    return bool(rises_s[rises_s > 0.6 * packet_s].sum() > rises_s.sum() / 2)


def _without_jumps(count: Floats, time_s: Floats) -> Floats:
    """The times that the packets would have had, with no wait far from the usual."""
    sizes, waits_s = np.diff(count), np.diff(time_s)
    usual_s = sizes * np.median(waits_s[sizes > 0] / sizes[sizes > 0])
    excess_s = np.abs(waits_s - usual_s)
    period_s = usual_s.sum() / sizes.sum()
    jumps = excess_s > max(6 * np.median(excess_s), 0.6 * period_s)
    if jumps.any() and (kept := sizes[~jumps].sum()) > 0:
        waits_s = np.where(jumps, sizes * waits_s[~jumps].sum() / kept, waits_s)
    return np.concatenate([[0.0], np.cumsum(waits_s)])
