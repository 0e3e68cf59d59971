"""XDF from LabRecorder and others: one EEG stream, and the events of every marker stream."""

import logging
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyxdf

from occipita.acquisition.files.table import (
    Column,
    Options,
    Role,
    Table,
    check_size,
    code_text,
    role_of,
    runs,
)
from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.core.recording import Event

MARKER_WORDS = re.compile("mark|event|trig|stim", re.IGNORECASE)
SAME_MARKER_S = 0.005

logging.getLogger("pyxdf").addHandler(logging.NullHandler())  # what matters goes into the notes


@dataclass(frozen=True)
class XdfStream:
    """One stream as pyxdf loads it. Indexing gives a field of its header, as text."""

    number: int  # from 1, in the file's order
    info: dict[str, Any]
    samples: Any
    stamps_s: Floats
    whole: bool

    def __getitem__(self, key: str) -> str:
        return _field(self.info, key)

    def __str__(self) -> str:
        return (
            f"{self.number}: {self['name']} ({self['type']}, {self['channel_count']} ch, "
            f"{self.rate_hz:g} Hz, {len(self.stamps_s)} samples)"
        )

    @property
    def rate_hz(self) -> float:
        """The nominal rate, or 0 for an irregular stream."""
        return float(self["nominal_srate"] or 0)

    @property
    def is_numeric(self) -> bool:
        """Whether its samples are numbers rather than text."""
        return self["channel_format"] != "string"

    @property
    def is_markers(self) -> bool:
        """Whether it holds events: text, or one column that is irregular or named as markers."""
        if not self.is_numeric or self["type"].upper() == "EEG":
            return not self.is_numeric
        named = MARKER_WORDS.search(self["type"] + self["name"])
        return self["channel_count"] == "1" and (bool(named) or not self.rate_hz)


def read(path: Path, options: Options) -> Table:
    """The EEG stream that `options.stream` names, or the only one, with its raw time stamps."""
    loaded, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)
    streams = [_stream(number, data) for number, data in enumerate(loaded, 1)]
    parts = _choose([stream for stream in streams if len(stream.stamps_s)], streams, options.stream)
    eeg = parts[0]
    check_size(int(eeg["channel_count"]), sum(len(part.stamps_s) for part in parts))
    samples = np.concatenate([part.samples for part in parts]) if parts[1:] else eeg.samples
    markers = [stream for stream in streams if stream.is_markers and len(stream.stamps_s)]
    used = {stream.number for stream in parts + markers}
    table = Table(
        "XDF",
        _columns(eeg, samples),
        eeg.rate_hz or None,
        _events(markers),
        stamps_s=np.concatenate([part.stamps_s for part in parts]),
        amplifier=eeg["name"],
        unused=[f"stream {stream}" for stream in streams if stream.number not in used],
    )
    if not parts[-1].whole:
        table.notes.append("The file was cut short. Everything before the cut was read.")
    return table


def _stream(number: int, data: dict[str, Any]) -> XdfStream:
    stream = XdfStream(
        number, data["info"], data["time_series"], data["time_stamps"], "footer" in data
    )
    if stream.whole or stream.is_markers:
        return stream
    # pyxdf completes a sample that was cut with whatever its buffer held.
    return replace(stream, samples=stream.samples[:-1], stamps_s=stream.stamps_s[:-1])


def _choose(filled: list[XdfStream], streams: list[XdfStream], name: str | None) -> list[XdfStream]:
    """The EEG: one stream, or several in turn where it was restarted."""
    signals = [stream for stream in filled if stream.is_numeric and not stream.is_markers]
    if name:
        chosen = [stream for stream in signals if name in (stream["name"], str(stream.number))]
    else:
        chosen = [stream for stream in signals if stream["type"].upper() == "EEG"] or signals
    listing = "".join(f"\n  {stream}" for stream in streams)
    if not chosen:
        cause = f"no signal named {name}" if name else "no samples of any signal"
        raise UserError(f"It holds {cause}. Its streams are:{listing or ' none.'}")

    chosen.sort(key=lambda stream: -len(stream.stamps_s))
    parts: list[XdfStream] = []
    for stream in chosen:
        if not any(_is_copy(stream, part) for part in parts):
            parts.append(stream)
    parts.sort(key=lambda stream: stream.stamps_s[0])
    for one, other in pairwise(parts):
        alike = all(one[key] == other[key] for key in ("name", "channel_count", "nominal_srate"))
        if not alike or one.stamps_s[-1] >= other.stamps_s[0]:
            raise UserError(f"Choose its EEG with --stream, by name or by number:{listing}")
    return parts


def _is_copy(stream: XdfStream, longer: XdfStream) -> bool:
    """Whether a stream was recorded twice: its samples are a stretch of the other's."""
    if stream["name"] != longer["name"] or stream["channel_count"] != longer["channel_count"]:
        return False
    starts = np.flatnonzero((longer.samples == stream.samples[0]).all(axis=1))[:10]
    count = len(stream.samples)
    return any(np.array_equal(longer.samples[at : at + count], stream.samples) for at in starts)


def _field(node: Any, *keys: str) -> Any:
    """Follow pyxdf's nested lists of one."""
    for key in keys:
        node = (node.get(key) or [None])[0] if isinstance(node, dict) else None
    return node.strip() if isinstance(node, str) else node or ""


def _columns(stream: XdfStream, samples: Floats) -> list[Column]:
    entries = (_field(stream.info, "desc", "channels") or {}).get("channel", [])
    if len(entries) != samples.shape[1]:
        entries = [{}] * samples.shape[1]
    kinds = [_field(entry, "type").upper() for entry in entries]
    columns = []
    for index, (entry, kind) in enumerate(zip(entries, kinds, strict=True)):
        label = _field(entry, "label") or _field(entry, "name") or f"Channel {index + 1}"
        role: Role = role_of(label)
        if role == "eeg" and kind not in ("", "EEG") and "EEG" in kinds:
            role = "events" if MARKER_WORDS.search(kind) else "other"
        columns.append(Column(label, role, samples[:, index], _field(entry, "unit")))
    return columns


def _events(streams: list[XdfStream]) -> list[Event]:
    """Every marker, but once only where its stream was recorded twice."""
    found = []
    for stream in streams:
        stamps_s = stream.stamps_s.tolist()
        if stream.is_numeric and stream.rate_hz:
            spans = runs(stream.samples[:, 0])
        else:
            texts = (",".join(map(code_text, sample)) for sample in stream.samples)
            spans = [(row, row, text) for row, text in enumerate(texts) if text]
        found += [
            (text, stamps_s[first], stamps_s[last] - stamps_s[first], stream.number)
            for first, last, text in spans
        ]
    found.sort()
    return [
        Event(onset_s, duration_s, text)
        for before, (text, onset_s, duration_s, number) in pairwise([("", 0.0, 0.0, 0), *found])
        if not (text == before[0] and number != before[3] and onset_s - before[1] < SAME_MARKER_S)
    ]
