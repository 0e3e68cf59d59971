"""Work out what a damaged session has lost, from what is left of it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from occipita.acquisition import xdf
from occipita.acquisition.amplifier import StreamDescription
from occipita.core.arrays import Floats, Ints
from occipita.core.clock import place, spread
from occipita.core.recording import Control

NEAR_S = 2.0  # a gap reaches the journal up to this long after its samples
STAMP_ERROR_S = 0.04  # less than this, time stamps cannot tell from jitter
USUAL_RATES_HZ = (100, 125, 128, 160, 200, 250, 256, 300, 500, 512, 600, 1000, 1024, 2000, 2048)
ENTRY = re.compile(r'\{"\w+": \{')


class Restored(NamedTuple):
    """The EEG as it was recorded, with NaN for what the file has lost."""

    samples: np.ndarray
    missing: Ints  # how many are gone before each sample that is left, and after the last
    gaps: list[tuple[int, int]]  # as in the journal, with any that it has lost


def entries_in(content: bytes) -> list[Any]:
    """The entries that are still whole in a damaged chunk of the journal."""
    text, entries, end = content.decode("latin-1"), [], 0
    for found in ENTRY.finditer(text):
        with suppress(ValueError):
            if found.start() >= end:
                value, end = json.JSONDecoder().raw_decode(text, found.start())
                entries.append(value)
    return entries


def stream_of_header(header: bytes) -> StreamDescription | None:
    """The stream as its XDF header describes it, if that is whole."""
    with suppress(ElementTree.ParseError, ValueError, KeyError):
        info = ElementTree.fromstring(header)
        labels = tuple(channel.findtext("label", "") for channel in info.iter("channel"))
        count = int(info.findtext("channel_count", ""))
        return StreamDescription(
            info.findtext("name", ""),
            float(info.findtext("nominal_srate", "")),
            labels if len(labels) == count else _numbered(count),
            dtype=xdf.DTYPES[info.findtext("channel_format", "")],
        )
    return None


def stream_of_samples(contents: Sequence[bytes | None]) -> StreamDescription | None:
    """A stream's shape from its samples alone. Its columns are numbered from 1."""
    counts = [xdf.count_in(content) for content in contents if content]
    if not (sizes := [size // count - 9 for count, size in counts if count]):
        return None
    size = int(np.median(sizes))
    # Read as another type, numbers are absurdly large or small. Each range is for the magnitudes.
    ranges = {"float32": (1e-12, 1e9), "float64": (1e-15, 1e12), "int32": (1, 2**26)}
    for dtype, (least, most) in (ranges | {"int16": (1, 2**15)}).items():
        width, rest = divmod(size, np.dtype(dtype).itemsize)
        if rest or width < 1:
            continue
        numbers = xdf.unpack_numbers(contents[:200], dtype, width)
        stamps, values = numbers.stamps[numbers.intact], numbers.values[numbers.intact]
        sizes_seen = np.abs(values[np.isfinite(values) & (values != 0)].astype(float))
        if len(stamps) > 1 and sizes_seen.size and _mostly_within(sizes_seen, least, most):
            rate_hz = _rate_hz(stamps)
            return (
                StreamDescription("unknown", rate_hz, _numbered(width), dtype=dtype)
                if rate_hz
                else None
            )
    return None


def restore(
    numbers: xdf.Numbers,
    frames: xdf.Numbers,
    rate_hz: float,
    gaps: list[tuple[int, int]],
    footer: bytes,
    offset_s: float,
) -> Restored:
    """Put each sample that is left back in its place. An intact file's samples are not copied."""
    samples = numbers.values
    missing = np.zeros(len(samples) + 1, np.int64)
    if not numbers.intact.all():
        samples = samples.astype(np.result_type(samples.dtype, np.float32))
        samples[~numbers.intact] = np.nan
    if numbers.breaks and numbers.intact.any():
        counted = re.search(rb"<sample_count>(\d+)<", footer)
        stamps = np.where(numbers.intact, numbers.stamps, np.nan) + offset_s
        timed = frames.intact & np.isfinite(frames.values[:, -2])
        flips_s, times_s = frames.stamps[timed], frames.values[timed, -2]
        first_s = _time_of_first(stamps, rate_hz, flips_s, times_s)
        missing[list(numbers.breaks)], lost_gaps = _missing_samples(
            numbers, rate_hz, gaps, int(counted[1]) if counted else None, first_s
        )
        samples = spread(samples, missing[:-1])
        samples = np.pad(samples, [(0, int(missing[-1])), (0, 0)], constant_values=np.nan)
        gaps = gaps + lost_gaps
    return Restored(samples, missing, gaps)


def describe_damage(
    numbers: xdf.Numbers,
    frames: xdf.Numbers,
    missing: Ints,
    time_s: Floats,
    journal_s: list[float],
    rate_hz: float,
) -> str:
    """Where the damage is, and what went with it. `time_s` is that of each of `numbers`."""
    overwritten = np.flatnonzero(np.diff(numbers.intact.astype(int), prepend=1) < 0)
    unlit = np.flatnonzero(frames.intact[:-1] & ~frames.intact[1:])
    places_s = np.sort([*time_s[overwritten], *frames.values[unlit, -2], *journal_s])
    places_s = places_s[np.diff(places_s, prepend=-np.inf) > 1]
    listed = ", ".join(f"{at_s:.1f}" for at_s in places_s[:10]) + ", ..." * (len(places_s) > 10)
    lost_s = (missing.sum() + np.count_nonzero(~numbers.intact)) / rate_hz
    losses = [f"{lost_s:.3f} s of EEG, which counts as a gap"] if lost_s else []
    if journal_s:
        losses.append("any frames, cues, commands and changes of setting that were stored there")
    elif not frames.intact.all():
        losses.append("some frames")
    return (
        f"The file is damaged near {listed or 0} s. It has lost {', and '.join(losses)}. "
        "The rest was read, at its own times."
    )


def rearmed(
    controls: tuple[Control, ...], presses_s: list[float], damage_s: list[float]
) -> tuple[Control, ...]:
    """Put back an `arm` that lay in a damaged block, where a later press shows there was one."""
    for press_s in presses_s:
        states = [c for c in controls if c.kind in ("arm", "disarm") and c.time_s < press_s]
        if states and states[-1].kind == "disarm":
            last_s = states[-1].time_s
            since_s = [at_s for at_s in damage_s if last_s - NEAR_S <= at_s < press_s]
            if since_s:
                arm = Control(max(since_s[-1], last_s), "arm")
                controls = tuple(sorted((*controls, arm), key=lambda control: control.time_s))
    return controls


def _missing_samples(
    numbers: xdf.Numbers,
    rate_hz: float,
    gaps: Sequence[tuple[int, int]],
    total: int | None,
    first_s: float,
) -> tuple[Ints, list[tuple[int, int]]]:
    """How many recorded samples are gone at each break, and the gaps that the journal has lost.

    `gaps` are the journal's, and `total` is the footer's count of samples. `first_s` is the time
    of the first sample that is left. Without a total, time stamps decide.
    """
    count, breaks = len(numbers.stamps), numbers.breaks
    lost = place(np.where(numbers.intact, numbers.stamps, np.nan), rate_hz).lost
    near, error = round(NEAR_S * rate_hz), STAMP_ERROR_S * rate_hz
    middles = [0, *((one + other) // 2 + 1 for one, other in pairwise(breaks)), count]
    zones = [
        slice(max(at - near, low), min(at + near, high))
        for at, (low, high) in zip(breaks, pairwise(middles), strict=True)
    ]
    elsewhere = lost.sum() - sum(lost[zone].sum() for zone in zones)
    if elsewhere > sum(gap for _, gap in gaps) + near:  # the live clock read these stamps otherwise
        lost[:] = 0
    absent = np.zeros(len(breaks), np.int64)  # by the stamps, less the journal's gaps
    for number, (at, zone) in enumerate(zip(breaks, zones, strict=True)):
        span = int(lost[zone].sum()) + (round(first_s * rate_hz) if at == 0 else 0)
        shift = int(absent.sum())
        for index, gap in gaps:
            if zone.start + shift <= index < zone.stop + shift + max(span - gap, 0):
                span -= gap
        absent[number] = span if span > error else 0
    missing = absent.copy()
    if total is not None and total >= count:
        # The count is exact. Stamps can say nothing of the file's two ends, so those go first.
        ends = [number for number, at in enumerate(breaks) if at in (0, count)]
        surplus = total - count - int(missing.sum())
        if surplus > error * len(breaks) and ends:
            missing[ends[0]] += surplus
        else:
            for number in np.argsort(-missing).tolist():
                change = max(surplus, -int(missing[number]))
                missing[number] += change
                surplus -= change
    shifts = np.cumsum(missing)
    lost_gaps = []
    for number in np.flatnonzero(absent - missing > error).tolist():
        at, zone = breaks[number], zones[number]
        beside = lost[zone] - missing[number] * (np.arange(zone.start, zone.stop) == at)
        where = zone.start + int(beside.argmax()) if len(beside) else at
        index = where + int(shifts[number]) - (int(missing[number]) if where < at else 0)
        lost_gaps.append((int(index), int(absent[number] - missing[number])))
    return missing, lost_gaps


def _time_of_first(stamps: Floats, rate_hz: float, flips_s: Floats, times_s: Floats) -> float:
    """When the first of `stamps` was, from frames that have both an LSL stamp and a time."""
    lags_s = (stamps - np.arange(len(stamps)) / rate_hz)[: round(rate_hz)]
    if not len(flips_s) or np.isnan(lags_s).all():
        return 0.0
    return max(float(np.nanmin(lags_s) - flips_s[0] + times_s[0]), 0.0)


def _mostly_within(values: Floats, least: float, most: float) -> bool:
    return bool(np.mean((least <= values) & (values <= most)) > 0.99)


def _rate_hz(stamps: Floats) -> float | None:
    """The usual rate nearest to that of the stamps, whatever their bunches and gaps."""
    reach = min(max(len(stamps) // 4, 1), 250)
    took_s = float(np.nanmedian(stamps[reach:] - stamps[:-reach]))
    if not 0 < took_s < reach:
        return None
    measured_hz = reach / took_s
    usual_hz = min(USUAL_RATES_HZ, key=lambda hz: abs(hz - measured_hz))
    return float(usual_hz if abs(usual_hz / measured_hz - 1) < 0.02 else round(measured_hz))


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))
