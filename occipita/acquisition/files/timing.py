"""A table's rate, and the samples lost before each row, from its stamps or its counter."""

from dataclasses import dataclass, replace

import numpy as np

from occipita.acquisition.files.table import Column, Table, check_size
from occipita.acquisition.rate import COMMON_HZ, DEDUCED_SHARE, NEAR, is_deduced, measure_rate
from occipita.core.arrays import Bools, Floats, Ints
from occipita.core.clock import Placement, describe_loss, place
from occipita.core.errors import UserError

EPOCH_S = 10**9  # Unix time since 2001
LONGEST_CHUNK_S = 2.0
SECONDS_IN = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Timing:
    """Where a table's rows lie in time. `placement` maps its stamps, if it has any."""

    rate_hz: float
    index: Ints  # (rows,): each row's place on the time base
    notes: tuple[str, ...]
    placement: Placement | None = None


def in_seconds(table: Table) -> Table:
    """The table with its own stamps in seconds, and so too the events that share their clock."""
    if table.stamps_s is None or len(known := table.stamps_s[np.isfinite(table.stamps_s)]) < 2:
        return table
    if (unit_s := _unit_s(_steps(known), table.rate_hz)) == 1:
        return table
    first, last, span = known.min(), known.max(), np.ptp(known)
    events = [
        replace(event, onset_s=event.onset_s * unit_s, duration_s=event.duration_s * unit_s)
        if first - span <= event.onset_s <= last + span
        else event
        for event in table.events
    ]
    return replace(table, stamps_s=table.stamps_s * unit_s, events=events)


def time_table(table: Table, rows: int, given_hz: float | None) -> Timing:
    """Find the rate and the gaps. UserError if the rate is unknown or contradicted."""
    stamps_s = _stamps(table.columns) if table.stamps_s is None else table.stamps_s
    counter = next((column.values for column in table.columns if column.role == "counter"), None)
    lost = table.lost if counter is None else _lost_by_counter(counter)
    if stamps_s is None and given_hz and table.rate_hz and abs(given_hz / table.rate_hz - 1) > 1e-6:
        raise UserError(f"It states a rate of {table.rate_hz:g} Hz. Leave out --rate {given_hz:g}.")
    index = np.arange(rows) if lost is None else np.cumsum(lost + 1) - 1
    rate_hz = float(given_hz or _rate(table.rate_hz, stamps_s, index))
    check_size(1, rate_hz=rate_hz)

    if stamps_s is None:
        lost = np.diff(index, prepend=-1) - 1
        return Timing(rate_hz, index, describe_loss(lost, rate_hz))

    if table.rate_hz and rate_hz != table.rate_hz:
        stamps_s = _deduce_again(stamps_s, index, table.rate_hz, rate_hz)
    check_size(1, int(index[-1]))
    stamp_of_sample = np.full(index[-1] + 1, np.nan)
    stamp_of_sample[index] = stamps_s
    placement = place(stamp_of_sample, rate_hz)
    unseen = placement.lost
    if counter is not None and (np.diff(counter) < 0).any():
        # A counter that wraps can miss only whole turns. Anything less was a late packet.
        turn = round(_turn(counter) / (counter_step(counter) or 1))
        unseen = np.round(unseen / turn).astype(np.int64) * turn
    index = (np.cumsum(unseen + 1) - 1)[index]
    notes = describe_loss(np.diff(index, prepend=-1) - 1, rate_hz)
    return Timing(rate_hz, index, notes + _rate_warning(stamps_s, index, rate_hz), placement)


def counter_step(values: Floats) -> int:
    """The step of a sample counter, or 0 if these are not one."""
    steps = np.diff(values[np.isfinite(values)])
    return next((step for step in (1, 2) if len(steps) and (steps == step).mean() > 0.8), 0)


def _turn(counter: Floats) -> float:
    """How far a counter goes before it begins again."""
    return float(np.nanmax(counter) - np.nanmin(counter)) + (counter_step(counter) or 1)


def _lost_by_counter(counter: Floats) -> Ints:
    step = counter_step(counter) or 1
    steps = np.nan_to_num(np.diff(counter, prepend=counter[0] - step), nan=step)
    if (steps < 0).any():
        steps %= _turn(counter)
    return np.maximum(np.round(steps / step).astype(np.int64) - 1, 0)


def _stamps(columns: list[Column]) -> Floats | None:
    """The first column of times that tells any, in seconds."""
    for column in (column for column in columns if column.role == "time"):
        values = column.values
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        if (values > EPOCH_S).mean() > 0.5:
            values = np.where(values == 0, np.nan, values)  # a stamp that was never set
        known = values[np.isfinite(values)]
        if len(known) < 2 or known.min() == known.max():
            continue
        steps = _steps(known)
        if (steps < 0).mean() > 0.25:
            raise UserError(f"Its rows are not in order of time. Sort them by {column.label}.")
        step = float(np.median(steps[steps > 0]))
        unit_s = SECONDS_IN.get(column.unit.lower())
        if unit_s is None and step == 1 and known[0] < EPOCH_S:
            continue  # milliseconds at 1000 Hz, or only a count of the rows
        return values * (unit_s or _unit_s(steps))
    return None


def _steps(stamps: Floats) -> Floats:
    """From one row to the next, over enough rows to smooth out bursts."""
    lag = max(len(stamps) // 50, 1)
    return (stamps[lag:] - stamps[:-lag]) / lag


def _unit_s(steps: Floats, rate_hz: float | None = None) -> float:
    """The power of 1000 that makes these steps a sampling period."""
    if not (steps > 0).any():
        return 1.0
    step = np.median(steps[steps > 0])
    longest_s = 30 / rate_hz if rate_hz else 0.2
    return 1e-3 ** max(0, int(np.floor(np.log10(step / longest_s) / 3)) + 1)


def _chunk_ends(stamps_s: Floats, stated_hz: float) -> Ints | None:
    """The rows with a stamp of their own, if the rest were deduced from the stated rate."""
    steps_s = np.diff(stamps_s)
    deduced = is_deduced(steps_s, stated_hz)
    ends = np.flatnonzero(np.append(~deduced, True) & np.isfinite(stamps_s))
    if len(ends) < 3 or deduced.mean() < DEDUCED_SHARE:
        return None
    periods = steps_s[~deduced] * stated_hz
    whole = (np.abs(periods - periods.round()) < NEAR) & (periods > 1)
    if whole.mean() > 0.9 or np.median(np.diff(ends)) > LONGEST_CHUNK_S * stated_hz:
        return None  # these are gaps in exact stamps
    return ends


def _deduce_again(stamps_s: Floats, index: Ints, stated_hz: float, rate_hz: float) -> Floats:
    """Space each chunk's stamps by the true rate, back from its last."""
    if (ends := _chunk_ends(stamps_s, stated_hz)) is None:
        return stamps_s
    last = ends[np.minimum(ends.searchsorted(np.arange(len(index))), len(ends) - 1)]
    return stamps_s[last] - (index[last] - index) / rate_hz


@dataclass(frozen=True)
class _Fit:
    """The rate between jumps."""

    rate_hz: float
    exact: bool  # the stamps keep to it within a sample
    firm: bool  # they span long enough, for their jitter, to tell 250 Hz from 256


def _fit(stamps_s: Floats, index: Ints) -> _Fit | None:
    known = np.isfinite(stamps_s)
    stamps_s, index = stamps_s[known], index[known]
    waits_s = np.abs(np.diff(stamps_s))
    if len(index) < 3:
        return None
    # Samples come in bursts, and only the last of each is stamped on time.
    lasts = np.flatnonzero(waits_s > np.minimum(waits_s, 1).mean() / 4)
    if len(lasts) < 3:
        return None
    stamps_s, index = stamps_s[lasts] - stamps_s[0], index[lasts]
    steps_s = np.abs(np.diff(stamps_s)) / np.diff(index)
    # Exact stamps show every lost sample. In rough ones, only a step far beyond the rest is a jump.
    sharp = _fit_between(stamps_s, index, steps_s > 1.6 * np.median(steps_s))
    if sharp and sharp.exact:
        return sharp
    rough_s = np.percentile(steps_s, 99, method="lower")
    return _fit_between(stamps_s, index, steps_s > 3 * rough_s)


def _fit_between(stamps_s: Floats, index: Ints, jumps: Bools) -> _Fit | None:
    part = np.concatenate([[0], np.cumsum(jumps)])
    x, y = (v - (np.bincount(part, v) / np.bincount(part))[part] for v in (index, stamps_s))
    if (covariance := float(x @ y)) <= 0:
        return None
    rate_hz = float(x @ x) / covariance
    error = y * rate_hz - x
    steady = bool(jumps.sum() < max(0.02 * len(jumps), 2))
    exact = steady and bool(np.abs(error).max() < 0.6)
    return _Fit(rate_hz, exact, steady and bool(error.std() < NEAR * x.std()))


def _rate(stated_hz: float | None, stamps_s: Floats | None, index: Ints) -> float:
    fit = None if stamps_s is None else _fit(stamps_s, index)
    if stamps_s is None or fit is None:
        if stated_hz is None:
            raise UserError("It states no rate, and has no times to give one. Give it with --rate.")
        return stated_hz
    measured_hz: float | None = _usual_rate(fit, len(index))
    if stated_hz:
        if (ends := _chunk_ends(stamps_s, stated_hz)) is not None:
            count = index[ends].astype(float)
            measured_hz = measure_rate(count, stamps_s[ends], stated_hz) or measured_hz
        elif fit.firm and (fit.exact or fit.rate_hz > stated_hz):  # which no loss can explain
            measured_hz = measured_hz or round(fit.rate_hz, 1)
        if measured_hz and abs(measured_hz / stated_hz - 1) > NEAR:
            raise UserError(
                f"It states a rate of {stated_hz:g} Hz, but its time stamps give "
                f"{measured_hz:g} Hz. Say which is right with --rate."
            )
        return stated_hz
    if measured_hz:
        return measured_hz
    span_s = float(np.nanmax(stamps_s) - np.nanmin(stamps_s))
    lost = 1 - len(index) / (span_s * fit.rate_hz)
    raise UserError(
        f"It states no rate, and its time stamps give no usual one: it has {len(index)} rows in "
        f"{span_s:.1f} s, and about {fit.rate_hz:.1f} a second between gaps"
        + (f", so {lost:.0%} or more of the samples were lost" if lost > 0.02 else "")
        + ". Give the amplifier's rate with --rate."
    )


def _usual_rate(fit: _Fit, rows: int) -> int | None:
    """The rate that an amplifier would have been set to, if the stamps leave no doubt."""
    common_hz = min(COMMON_HZ, key=lambda hz: abs(hz - fit.rate_hz))
    off = abs(fit.rate_hz / common_hz - 1)
    is_whole = fit.exact and abs(fit.rate_hz - round(fit.rate_hz)) < 0.1 * fit.rate_hz / rows
    if is_whole and off > NEAR / 5:
        return round(fit.rate_hz)
    return common_hz if fit.firm and off < NEAR else None


def _rate_warning(stamps_s: Floats, index: Ints, rate_hz: float) -> tuple[str, ...]:
    fit = _fit(stamps_s, index)
    if fit is None or not fit.firm or abs(fit.rate_hz / rate_hz - 1) < NEAR:
        return ()
    return (
        f"The time stamps give a rate of {fit.rate_hz:.1f} Hz, not {rate_hz:g} Hz. If they are "
        "right, every frequency is misread: give that rate with --rate.",
    )
