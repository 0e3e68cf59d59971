"""The session file: an ordinary XDF whose journal holds whatever affected a decision."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np
from pydantic import TypeAdapter

from occipita import __version__
from occipita.acquisition import xdf
from occipita.acquisition.amplifier import Stream
from occipita.acquisition.recorder import Recorder
from occipita.acquisition.xdf import Tag
from occipita.arrays import Floats
from occipita.channels import is_trigger
from occipita.clock import describe_loss, spread
from occipita.errors import UserError
from occipita.frames import Frames
from occipita.paradigm import Paradigm
from occipita.recording import Control, Event, Recording

FORMAT = 1
FORMAT_KEY = "occipita_session"
JOURNAL, EEG, FRAMES, MARKERS = 1, 2, 3, 4  # stream ids; the journal reaches the disk first
SPOILED = "spoiled"  # an event that cancels the earlier cues that it overlaps


@dataclass(frozen=True)
class SentCommand:
    """A command as the live session sent it."""

    time_s: float
    label: str
    confidence: float
    kind: Literal["press", "repeat", "release"] = "press"


@dataclass(frozen=True)
class Journal:
    stream: Stream
    paradigm: Paradigm
    settings: dict[str, Any]
    gaps: tuple[tuple[int, int], ...]  # a raw sample's index, and how many were lost before it
    events: tuple[Event, ...]
    controls: tuple[Control, ...]
    commands: tuple[SentCommand, ...]
    whole: bool  # false if the session is still running, or was killed


def start_recorder(
    path: Path, stream: Stream, paradigm: Paradigm, settings: Mapping[str, Any], stamp: float
) -> Recorder:
    """Create the file, with the journal's first entry in it."""
    columns = [{"label": name} for name in (*paradigm.labels, "time_s", "fed_s")]
    streams = {
        JOURNAL: xdf.stream_header("occipita-journal", "Journal", 0, "string", [{"label": "json"}]),
        EEG: _eeg_header(stream),
        FRAMES: xdf.stream_header("occipita-frames", "Luminance", 0, "float64", columns),
        MARKERS: xdf.stream_header("occipita-markers", "Markers", 0, "string", [{"label": "text"}]),
    }
    recorder = Recorder(path, {FORMAT_KEY: FORMAT, "occipita_version": __version__}, streams)
    start = {
        "stream": asdict(replace(stream, xml="")),
        "paradigm": paradigm.model_dump(mode="json"),
        "settings": dict(settings),
    }
    recorder.add_text(JOURNAL, stamp, entry("start", start))
    for stream_id in (JOURNAL, FRAMES, MARKERS):  # other readers expect an offset for each stream
        recorder.add_offset(stream_id, stamp, 0.0)
    recorder.sync()
    return recorder


def entry(kind: str, fields: Mapping[str, Any]) -> str:
    """One line of the journal. JSON keeps every float exactly."""
    return json.dumps({kind: fields}, default=_plain)


def is_session(path: Path) -> bool:
    with path.open("rb") as file:
        tag, _, content = next(xdf.read_chunks(file, ()), (0, 0, b""))
    return tag == Tag.FILE_HEADER and f"<{FORMAT_KEY}>".encode() in content


def read_journal(path: Path) -> Journal:
    """All but the EEG and the frames."""
    return _read(path, ())[0]


def read_session(path: Path) -> Recording:
    """The session exactly as the live pipeline was given it, with every column."""
    journal, contents = _read(path, (EEG, FRAMES))
    stream, targets = journal.stream, len(journal.paradigm.targets)
    try:
        _, samples = xdf.unpack_numbers(contents.pop(EEG, []), stream.dtype, len(stream.channels))
        _, shown = xdf.unpack_numbers(contents.pop(FRAMES, []), "float64", targets + 2)
    except ValueError:
        raise _damaged(path) from None
    lost = np.zeros(len(samples), dtype=np.int64)
    for index, count in journal.gaps:
        lost[index : index + 1] = count
    eeg = np.ascontiguousarray(spread(samples, lost))
    fed = shown[np.isfinite(shown[:, -1])]
    events = (*journal.events, *_triggers(eeg, stream))
    cut = () if journal.whole else ("The session was cut short; up to a second may be missing.",)
    return Recording(
        eeg=eeg,
        rate_hz=stream.rate_hz,
        channels=stream.channels,
        events=tuple(sorted(events, key=lambda event: event.onset_s)),
        notes=describe_loss(lost, stream.rate_hz) + cut,
        amplifier=stream.name,
        paradigm=journal.paradigm,
        refresh_hz=journal.settings.get("refresh_hz"),
        frames=Frames(fed[:, -2], fed[:, :targets]) if len(fed) else None,
        frames_fed_s=fed[:, -1] if len(fed) else None,
        controls=journal.controls,
    )


def _read(path: Path, stream_ids: Collection[int]) -> tuple[Journal, dict[int, list[bytes]]]:
    if not is_session(path):
        raise UserError(f"{path} is not an occipita session. Choose a session.xdf.")
    contents: dict[int, list[bytes]] = defaultdict(list)
    whole = False
    try:
        with path.open("rb") as file:
            for tag, stream_id, content in xdf.read_chunks(file, (JOURNAL, *stream_ids)):
                if tag == Tag.FILE_HEADER:
                    _check_format(path, content)
                elif tag == Tag.SAMPLES:
                    contents[stream_id].append(content)
                whole |= tag == Tag.STREAM_FOOTER
        lines = [line for content in contents.pop(JOURNAL, []) for line in xdf.unpack_text(content)]
        return _journal([json.loads(line).popitem() for line in lines], whole), contents
    except ValueError, LookupError, TypeError, AttributeError, ElementTree.ParseError:
        raise _damaged(path) from None


def _check_format(path: Path, header: bytes) -> None:
    if (version := int(ElementTree.fromstring(header).findtext(FORMAT_KEY, ""))) > FORMAT:
        raise UserError(
            f"{path} is in session format {version}, and this occipita reads up to {FORMAT}. "
            "Upgrade occipita."
        )


def _journal(entries: list[tuple[str, dict[str, Any]]], whole: bool) -> Journal:
    def each(wanted: str) -> list[dict[str, Any]]:
        return [fields for kind, fields in entries if kind == wanted]

    start = each("start")[0]
    paradigm = Paradigm.model_validate(start["paradigm"])
    events: list[Event] = []
    for kind, fields in entries:
        if kind == "retract":
            events = [event for event in events if event != Event(**fields)]
        elif kind == "event":
            new = Event(**fields)
            events = [old for old in events if not _spoils(new, old, paradigm)] + [new]
    return Journal(
        stream=TypeAdapter(Stream).validate_python(start["stream"]),
        paradigm=paradigm,
        settings={k: v for part in (start["settings"], *each("settings")) for k, v in part.items()},
        gaps=tuple((fields["index"], fields["lost"]) for fields in each("gap")),
        events=tuple(events),
        controls=tuple(Control(**fields) for fields in each("control")),
        commands=tuple(SentCommand(**fields) for fields in each("command")),
        whole=whole,
    )


def _spoils(new: Event, old: Event, paradigm: Paradigm) -> bool:
    stop_s = min(new.onset_s + new.duration_s, old.onset_s + old.duration_s)
    overlap = stop_s > max(new.onset_s, old.onset_s)
    return new.text == SPOILED and old.text in paradigm.classes and overlap


def _triggers(eeg: Floats, stream: Stream) -> list[Event]:
    """Each change of a trigger column to a code, named as in the iRecorder's own files."""
    events = []
    for column, label in enumerate(stream.channels):
        if is_trigger(label):
            known = np.flatnonzero(np.isfinite(eeg[:, column]))
            codes = eeg[known, column]
            for at in np.flatnonzero((codes != 0) & (np.diff(codes, prepend=0) != 0)):
                events.append(Event(float(known[at] / stream.rate_hz), 0.0, f"T{codes[at]:g}"))
    return events


def _eeg_header(stream: Stream) -> ElementTree.Element:
    """The stream's own description, with the labels that the session used."""
    blank = ("",) * len(stream.channels)
    columns = zip(stream.channels, stream.types or blank, stream.units or blank, strict=True)
    channels = [{"label": label, "type": kind, "unit": unit} for label, kind, unit in columns]
    made = xdf.stream_header(stream.name, "EEG", stream.rate_hz, stream.dtype, channels)
    if not stream.xml:
        return made
    own = ElementTree.fromstring(stream.xml)
    if stream.own_labels:
        for desc in own.iter("desc"):
            desc[:] = [*made.iter("channels"), *(part for part in desc if part.tag != "channels")]
    return own


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _damaged(path: Path) -> UserError:
    return UserError(f"The session {path} is damaged or was cut at its start. Use another copy.")
