"""What every format's reader returns, and the limits that all of them hold to."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from occipita.core.arrays import Floats, Ints
from occipita.core.channels import is_eeg, is_trigger
from occipita.core.errors import UserError
from occipita.core.recording import Event

MAX_BYTES = 4 * 10**9
MAX_CHANNELS = 1024
MAX_RATE_HZ = 50_000
MAX_VALUES = 10**9  # samples × channels, gaps included

Role = Literal["eeg", "events", "time", "counter", "other"]


@dataclass(frozen=True)
class Options:
    """What the user says about a file: --rate, --channels and --stream."""

    rate_hz: float | None = None
    channels: tuple[str, ...] = ()
    stream: str | None = None


@dataclass(frozen=True)
class Column:
    """One signal as its file stores it, in the file's own unit."""

    label: str
    role: Role
    values: NDArray[Any]  # (rows,)
    unit: str = ""


@dataclass
class Table:
    """A file's columns as stored. Time comes from `lost`, `stamps_s`, its columns or its rate."""

    format: str
    columns: list[Column]
    rate_hz: float | None = None
    events: list[Event] = field(default_factory=list)  # on the clock of `stamps_s`, if given
    stamps_s: Floats | None = None
    lost: Ints | None = None  # samples missing before each row
    amplifier: str | None = None
    unused: list[str] = field(default_factory=list)  # signals and streams that were not read
    notes: list[str] = field(default_factory=list)


def role_of(label: str) -> Role:
    """What a column holds, going by its label alone."""
    return "eeg" if is_eeg(label) else "events" if is_trigger(label) else "other"


def check_size(channels: int, samples: float = 0, rate_hz: float = 1) -> None:
    """Raise UserError for too many channels or values, or a rate out of range."""
    if channels > MAX_CHANNELS:
        raise UserError(
            f"It has {channels} channels, and the limit is {MAX_CHANNELS}. "
            "Save only those that you need, with a row for each sample."
        )
    if not 0 < rate_hz <= MAX_RATE_HZ:
        raise UserError(
            f"A rate of {rate_hz:g} Hz is outside the limits, 0 to {MAX_RATE_HZ} Hz. "
            "Correct the rate, or resample the recording."
        )
    if samples * channels > MAX_VALUES:
        raise UserError(
            f"It has {samples:,.0f} samples of {channels} channels, gaps included, and the limit "
            f"is {MAX_VALUES:,} values. Split it, or save fewer channels."
        )


def code_text(value: object) -> str:
    """An event's code as text: 3.0 and 3 are both `3`."""
    return f"{value:.10g}" if isinstance(value, float | np.floating) else str(value).strip()


def runs(values: NDArray[Any]) -> list[tuple[int, int, str]]:
    """The first row, last row and text of each run of one code. Zero and blank mean no event."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    if not len(values):
        return []
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    lasts = np.append(starts[1:], len(values)) - 1
    found = zip(starts.tolist(), lasts.tolist(), map(code_text, values[starts]), strict=True)
    return [run for run in found if run[2] not in ("", "0", "-0")]
