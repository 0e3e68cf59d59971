"""The session file: an ordinary XDF whose journal holds whatever affected a decision."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pydantic import TypeAdapter

from occipita import __version__
from occipita.acquisition import salvage, xdf
from occipita.acquisition.amplifier import StreamDescription
from occipita.acquisition.losses import count_losses, describe_missing
from occipita.acquisition.recorder import Recorder
from occipita.acquisition.xdf import Tag
from occipita.core.arrays import Floats
from occipita.core.channels import is_trigger
from occipita.core.clock import describe_loss, spread
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.core.recording import Command, Control, Event, Recording
from occipita.paradigm import FLICKER, Paradigm, load_stored_paradigm

FORMAT = 1
FORMAT_KEY = "occipita_session"
JOURNAL, EEG, FRAMES, MARKERS = 1, 2, 3, 4  # stream ids; the journal reaches the disk first
# What shows that a file whose header is damaged is a session, if it lies near either end.
SIGNATURE = re.compile(rb'<name>occipita-journal<|{"(offset|control|event)": {"(index|\w+_s)": ')
SIGNATURE_WITHIN_BYTES = 2**20
SPOILED = "spoiled"  # an event that cancels the earlier cues that it overlaps


@dataclass(frozen=True)
class Journal:
    """A session's settings, gaps, events and commands, without its EEG or frames."""

    stream: StreamDescription
    paradigm: Paradigm
    settings: dict[str, Any]
    gaps: tuple[tuple[int, int], ...]  # a raw sample's index, and how many were lost before it
    events: tuple[Event, ...]
    controls: tuple[Control, ...]
    commands: tuple[Command, ...]
    whole: bool  # false if the session is still running, or was killed
    others: tuple[tuple[str, dict[str, Any]], ...] = ()  # every other entry, by kind


@dataclass
class _Chunks:
    """What could be read of a session file."""

    entries: list[tuple[str, Any]] = field(default_factory=list)  # the journal's, by kind
    samples: dict[int, list[bytes | None]] = field(default_factory=dict)  # None: damage
    headers: dict[int, bytes] = field(default_factory=dict)
    footers: dict[int, bytes] = field(default_factory=dict)
    eeg_offset_s: float | None = None  # the first
    # For each damaged part of the journal, how many chunks of EEG came before it.
    journal_damage: list[int] = field(default_factory=list)

    @property
    def damaged(self) -> bool:
        return bool(self.journal_damage)

    def each(self, wanted: str) -> list[Any]:
        return [fields for kind, fields in self.entries if kind == wanted]


def start_recorder(
    path: Path,
    stream: StreamDescription,
    paradigm: Paradigm,
    settings: Mapping[str, Any],
    stamp: float,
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
    recorder.repeat_later(JOURNAL, entry("start", start))
    for stream_id in (JOURNAL, FRAMES, MARKERS):  # other readers expect an offset for each stream
        recorder.add_offset(stream_id, stamp, 0.0)
    recorder.sync()
    return recorder


def entry(kind: str, fields: Mapping[str, Any]) -> str:
    """One line of the journal. JSON keeps every float exactly."""
    return json.dumps({kind: fields}, default=_to_json_type)


def is_session(path: Path) -> bool:
    """Whether occipita recorded this file, even if its first block is damaged."""
    with path.open("rb", buffering=0) as file:
        first = xdf.read_at(file, 0, SIGNATURE_WITHIN_BYTES)
        if first.startswith(xdf.MAGIC) and f"<{FORMAT_KEY}>".encode() in first[: xdf.BLOCK_BYTES]:
            return True
        last = xdf.read_at(
            file, max(file.seek(0, 2) - SIGNATURE_WITHIN_BYTES, 0), SIGNATURE_WITHIN_BYTES
        )
    return bool(SIGNATURE.search(first) or SIGNATURE.search(last))


def has_trials(path: Path) -> bool:
    """Whether the session holds a cue. If its paradigm is lost, any event may be one."""
    chunks = _read(path, ())
    _, paradigm, _ = _start(path, chunks)
    return any(not paradigm or e.text in paradigm.classes for e in _events(chunks, paradigm))


def read_journal(path: Path) -> Journal:
    """All but the EEG and the frames. Entries that lay in a damaged block are left out."""
    chunks = _read(path, ())
    stream, paradigm, settings = _start(path, chunks)
    if paradigm and not stream and chunks.damaged:
        stream = salvage.stream_of_samples(_read(path, (EEG,)).samples[EEG])
    if not stream or not paradigm:
        raise _damaged(path)
    return Journal(
        stream,
        paradigm,
        settings,
        gaps=tuple(chunks.each("gap")),
        events=_events(chunks, paradigm),
        controls=tuple(chunks.each("control")),
        commands=tuple(chunks.each("command")),
        whole=bool(chunks.footers),
        others=tuple(each for each in chunks.entries if isinstance(each[1], dict)),
    )


def read_session(path: Path) -> Recording:
    """The session exactly as the live pipeline was given it, with every column.

    What a damaged file has lost is a gap of the same length, and the notes say where.
    """
    chunks = _read(path, (EEG, FRAMES))
    stream, paradigm, settings = _start(path, chunks)
    notes = _start_notes(chunks, stream, paradigm)
    if not (stream := stream or salvage.stream_of_samples(chunks.samples[EEG])):
        raise _damaged(path)
    frames = _frames(chunks.samples.pop(FRAMES), len(paradigm.targets) if paradigm else None)
    fed = frames.values[frames.intact & np.isfinite(frames.values[:, -1])]
    sizes = [xdf.count_in(content)[0] if content else 0 for content in chunks.samples[EEG]]
    numbers = xdf.unpack_numbers(chunks.samples.pop(EEG), stream.dtype, len(stream.channels))
    samples, missing, gaps = salvage.restore(
        numbers,
        frames,
        stream.rate_hz,
        chunks.each("gap"),
        chunks.footers.get(EEG, b""),
        chunks.eeg_offset_s or 0.0,
    )
    if numbers.breaks and not numbers.intact.any():
        raise _damaged(path)
    lost = np.zeros(len(samples), dtype=np.int64)
    for index, count in gaps:
        lost[index : index + 1] += count
    eeg = np.ascontiguousarray(spread(samples, lost))

    controls = tuple(chunks.each("control"))
    if chunks.damaged or numbers.breaks or not (numbers.intact.all() and frames.intact.all()):
        # The time of each sample that is left, and of the end.
        raw = np.cumsum(missing + 1) - 1
        time_s = (np.append(np.cumsum(lost + 1) - 1, len(eeg)))[raw] / stream.rate_hz
        before = np.minimum(np.cumsum([0, *sizes]), len(numbers.intact))
        journal_s = [float(time_s[max(before[n] - 1, 0)]) for n in chunks.journal_damage]
        note = salvage.describe_damage(numbers, frames, missing, time_s, journal_s, stream.rate_hz)
        notes = (note, *notes)
        presses_s = [sent.time_s for sent in chunks.each("command") if sent.kind == "press"]
        controls = salvage.rearmed(controls, presses_s, journal_s)
    if not chunks.footers and len(numbers.intact) in numbers.breaks:
        notes += (f"Whatever was recorded after {len(eeg) / stream.rate_hz:.1f} s is lost.",)
    elif not chunks.footers:
        notes += ("The session was cut short; up to a second may be missing.",)
    events = (*_events(chunks, paradigm), *_triggers(eeg, stream))
    electrodes = np.flatnonzero(stream.is_eeg).tolist()
    notes += describe_missing(
        count_losses(eeg, stream.rate_hz, stream.channels, electrodes).partial
    )
    notes += (stream.rate_note,) if stream.rate_note else ()
    return Recording(
        eeg=eeg,
        rate_hz=stream.rate_hz,
        channels=stream.channels,
        events=tuple(sorted(events, key=lambda event: event.onset_s)),
        notes=describe_loss(lost, stream.rate_hz) + notes,
        amplifier=stream.name,
        paradigm=paradigm,
        refresh_hz=settings.get("refresh_hz"),
        frames=Frames(fed[:, -2], fed[:, :-2]) if len(fed) and paradigm else None,
        frames_fed_s=fed[:, -1] if len(fed) and paradigm else None,
        controls=controls,
    )


def _read(path: Path, stream_ids: Collection[int]) -> _Chunks:
    if not is_session(path):
        raise UserError(f"{path} is not an occipita session. Choose a session.xdf.")
    chunks = _Chunks(samples={stream_id: [] for stream_id in stream_ids})
    with path.open("rb", buffering=0) as file:
        for tag, stream_id, content in xdf.read_chunks(file, (JOURNAL, *stream_ids)):
            whole = tag is not None
            if tag is None:
                for contents in chunks.samples.values():
                    contents.append(None)
            elif tag == Tag.FILE_HEADER:
                _check_format(path, content)
            elif tag == Tag.SAMPLES and stream_id == JOURNAL:
                whole = _add_entries(chunks.entries, content)
            elif tag == Tag.SAMPLES:
                chunks.samples[stream_id].append(content)
            elif tag == Tag.STREAM_HEADER:
                chunks.headers[stream_id] = content
            elif tag == Tag.STREAM_FOOTER:
                chunks.footers[stream_id] = content
            elif stream_id == EEG and chunks.eeg_offset_s is None and len(content) == 16:
                chunks.eeg_offset_s = float(np.frombuffer(content, "<f8")[1])
            if not whole:
                chunks.journal_damage.append(len(chunks.samples.get(EEG, ())))
    return chunks


def _check_format(path: Path, header: bytes) -> None:
    found = re.search(rf"<{FORMAT_KEY}>(\d+)<".encode(), header)
    if found and int(found[1]) > FORMAT:
        raise UserError(
            f"{path} is in session format {int(found[1])}, and this occipita reads up to {FORMAT}. "
            "Upgrade occipita."
        )


def _add_entries(entries: list[tuple[str, Any]], content: bytes) -> bool:
    """Add those of a chunk of the journal, and say whether all were whole."""
    found: list[Any] = []
    with suppress(ValueError):
        found = [json.loads(line) for line in xdf.unpack_text(content)]
    if not (whole := 0 < len(found) == xdf.count_in(content)[0]):
        found = salvage.entries_in(content)
    for one in found:
        try:
            kind, fields = one.popitem()
            entries.append((kind, _typed(kind, fields)))
        except ValueError, LookupError, TypeError, AttributeError:
            whole = False
    return whole


def _typed(kind: str, fields: dict[str, Any]) -> object:
    match kind:
        case "start":
            stream = TypeAdapter(StreamDescription).validate_python(fields["stream"])
            return stream, Paradigm.model_validate(fields["paradigm"]), dict(fields["settings"])
        case "gap":
            return int(fields["index"]), int(fields["lost"])
        case "event" | "retract":
            return Event(**fields)
        case "control":
            return Control(**fields)
        case "command":
            return Command(**fields)
    return dict(fields)


def _start(
    path: Path, chunks: _Chunks
) -> tuple[StreamDescription | None, Paradigm | None, dict[str, Any]]:
    """The stream, paradigm and settings. If their entry is damaged, what else gives of them."""
    stream, paradigm, settings = next(iter(chunks.each("start")), (None, None, {}))
    if stream is None and chunks.damaged:
        stream = salvage.stream_of_header(chunks.headers.get(EEG, b""))
        with suppress(UserError):
            own = load_stored_paradigm(path.parent / "profile" / "paradigm.toml")
            shown = salvage.stream_of_header(chunks.headers.get(FRAMES, b""))
            if shown is None or shown.channels[:-2] == own.labels:
                paradigm, settings = own, {"profile": "profile", "decoder": "fused"}
    later = {key: value for part in chunks.each("settings") for key, value in part.items()}
    return stream, paradigm, settings | later


def _start_notes(
    chunks: _Chunks, stream: StreamDescription | None, paradigm: Paradigm | None
) -> tuple[str, ...]:
    if chunks.each("start"):
        return ()
    notes = [
        "Its paradigm and settings are lost, and those of the profile beside it are used."
        if paradigm
        else "Its paradigm is lost, and so are its frames. Give the paradigm with --paradigm."
    ]
    if stream is None:
        notes.append(
            "Its electrodes' names are lost, and its rate is that of its time stamps. Name its "
            "columns in order with --channels."
        )
    return tuple(notes)


def _frames(contents: list[bytes | None], targets: int | None) -> xdf.Numbers:
    """Rows of each target's luminance, `time_s` and `fed_s`."""
    if targets is None:
        count, size = next((xdf.count_in(content) for content in contents if content), (0, 0))
        targets = max((size // max(count, 1) - 9) // 8 - 2, 0)
    return xdf.unpack_numbers(contents, "float64", targets + 2)


def _events(chunks: _Chunks, paradigm: Paradigm | None) -> tuple[Event, ...]:
    events: list[Event] = []
    for kind, new in chunks.entries:
        if kind == "retract":
            events = [event for event in events if event != new]
        elif kind == "event":
            events = [old for old in events if not _cancels(new, old, paradigm)] + [new]
    return tuple(events)


def _cancels(new: Event, old: Event, paradigm: Paradigm | None) -> bool:
    stop_s = min(new.onset_s + new.duration_s, old.onset_s + old.duration_s)
    overlap = stop_s > max(new.onset_s, old.onset_s)
    is_cue = old.text in paradigm.classes if paradigm else old.text not in (FLICKER, SPOILED)
    return new.text == SPOILED and is_cue and overlap


def _triggers(eeg: Floats, stream: StreamDescription) -> list[Event]:
    """Each change of a trigger column to a code, named as in the iRecorder's own files."""
    events = []
    for column, label in enumerate(stream.channels):
        if is_trigger(label):
            known = np.flatnonzero(np.isfinite(eeg[:, column]))
            codes = eeg[known, column]
            for at in np.flatnonzero((codes != 0) & (np.diff(codes, prepend=0) != 0)):
                events.append(Event(float(known[at] / stream.rate_hz), 0.0, f"T{codes[at]:g}"))
    return events


def _eeg_header(stream: StreamDescription) -> ElementTree.Element:
    """The stream's own description, with the labels that the session used."""
    blank = ("",) * len(stream.channels)
    columns = zip(stream.channels, stream.types or blank, stream.units or blank, strict=True)
    channels = [{"label": label, "type": kind, "unit": unit} for label, kind, unit in columns]
    made = xdf.stream_header(stream.name, "EEG", stream.rate_hz, stream.dtype, channels)
    try:
        own = ElementTree.fromstring(stream.xml)
    except (
        ElementTree.ParseError
    ):  # there is none, or LSL let through characters that XML cannot hold
        return made
    if stream.own_labels:
        for desc in own.iter("desc"):
            desc[:] = [*made.iter("channels"), *(part for part in desc if part.tag != "channels")]
    return own


def _to_json_type(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _damaged(path: Path) -> UserError:
    return UserError(
        f"The session {path} is damaged or was cut at its start. `occipita inspect` shows what is "
        "left of it, if anything is. Use another copy."
    )
