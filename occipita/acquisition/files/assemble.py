"""Turn any format's table into a recording: microvolts, events, and NaN where nothing is known."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from occipita.acquisition import units
from occipita.acquisition.files.table import Column, Table, check_size, runs
from occipita.acquisition.files.timing import in_seconds, time_table
from occipita.acquisition.losses import describe_missing
from occipita.core.arrays import Floats, Ints
from occipita.core.channels import tidy
from occipita.core.errors import UserError
from occipita.core.recording import Event, Recording

GAP = "BAD_gap"  # how an export marks the samples that it had to fill in
NO_DATA = (GAP, "BAD_ACQ_SKIP")
JOIN = re.compile(r"((BAD|EDGE) )?boundary|New Segment/.*")
MIN_PADDING = 8  # samples
BLOCK = 4096  # rows stacked at once, to stay in the processor's cache


def assemble(table: Table, given_hz: float | None) -> Recording:
    """The table's EEG (samples, channels) in µV on the time base. `given_hz` is from --rate."""
    signals = [column for column in table.columns if column.role == "eeg"]
    if not signals:
        labels = ", ".join(column.label for column in table.columns[:40])
        raise UserError(
            f"None of its columns is EEG: {labels}. If some are, name them with --channels."
        )
    if not (rows := len(signals[0].values)):
        raise UserError("It holds no samples.")
    table = in_seconds(table)
    timing = time_table(table, rows, given_hz)
    rate_hz, index = timing.rate_hz, timing.index
    check_size(len(signals), index[-1] + 1, rate_hz)

    events = table.events
    if timing.placement is not None and table.stamps_s is not None:
        onsets_s = timing.placement.time_of(np.array([event.onset_s for event in events]))
        events = [replace(e, onset_s=t) for e, t in zip(events, onsets_s.tolist(), strict=True)]
    events = sorted(events + _column_events(table, index, rate_hz), key=lambda e: e.onset_s)

    eeg, notes = _stack(signals, index)
    notes += _mask_marked_gaps(eeg, rate_hz, events) + _mask_padding(eeg, rate_hz)
    if (factor := units.correction(eeg, rate_hz)) != 1:
        eeg *= factor
        notes.append(units.describe(factor, stated=any(column.unit for column in signals)))
    return Recording(
        eeg,
        rate_hz,
        tidy([column.label for column in signals]),
        tuple(event for event in events if event.text not in NO_DATA),
        (*table.notes, *timing.notes, *notes),
        table.amplifier,
    )


def _column_events(table: Table, index: Ints, rate_hz: float) -> list[Event]:
    """A code on one row marks an instant, and a run of rows a span."""
    found = [
        (column.label, runs(column.values)) for column in table.columns if column.role == "events"
    ]
    columns_with = Counter(text for _, spans in found for text in {span[2] for span in spans})
    return [
        Event(
            float(index[first] / rate_hz),
            float((index[last] + 1 - index[first]) / rate_hz) if last > first else 0.0,
            f"{label}/{text}" if columns_with[text] > 1 else text,
        )
        for label, spans in found
        for first, last, text in spans
    ]


def _stack(signals: list[Column], index: Ints) -> tuple[Floats, list[str]]:
    eeg = np.full((index[-1] + 1, len(signals)), np.nan, dtype=np.float32)
    scale = np.array([units.microvolts_in(column.unit) for column in signals])
    blanks = np.zeros(len(signals), dtype=np.int64)
    for start in range(0, len(index), BLOCK):
        span = slice(start, start + BLOCK)
        block = np.stack([column.values[span] for column in signals], axis=1) * scale
        blank = ~(np.abs(block) < 1e30)
        block[blank] = np.nan
        blanks += blank.sum(axis=0)
        eeg[index[span]] = block
    counts = {signals[at].label: int(blanks[at]) for at in np.flatnonzero(blanks)}
    return eeg, list(describe_missing(counts))


def _mask_marked_gaps(eeg: Floats, rate_hz: float, events: list[Event]) -> list[str]:
    """Apply the events that say that data is missing, or that two stretches were joined."""
    notes = []
    filled = [event for event in events if event.text in NO_DATA]
    joins = [event for event in events if JOIN.fullmatch(event.text) and event.onset_s > 0.1]
    for event in filled + joins:
        start = max(round(event.onset_s * rate_hz), 0)
        count = round(event.duration_s * rate_hz) if event.text in NO_DATA else 1
        eeg[start : start + max(count, 1)] = np.nan
    if filled:
        total_s = sum(event.duration_s for event in filled)
        notes.append(f"{total_s:.3f} s are marked as not recorded, and count as gaps.")
    if joins:
        count = len({event.onset_s for event in joins})
        notes.append(f"Its stretches were joined at {count} places, which count as gaps.")
    return notes


def _mask_padding(eeg: Floats, rate_hz: float) -> list[str]:
    """Writers fill their last record with one value."""
    tail = eeg[-round(10 * rate_hz) - 1 :]
    moving = np.flatnonzero((tail != tail[-1]).any(axis=1))
    count = len(tail) - 1 - moving[-1] if len(moving) else 0
    if count < MIN_PADDING:
        return []
    eeg[-count:] = np.nan
    return [f"The last {count / rate_hz:.3f} s are padding, and count as a gap."]
