"""Save a recording for other programs, with its cues and commands as annotations."""

from dataclasses import replace
from pathlib import Path

from occipita.acquisition.files.read import Contents
from occipita.acquisition.files.write import write_bids, write_file
from occipita.acquisition.session import read_journal
from occipita.core.errors import UserError
from occipita.core.recording import Event
from occipita.paradigm import FLICKER, Paradigm
from occipita.paradigm.events import cues_of, flickers_of
from occipita.system.folders import check_writable


def export_contents(
    contents: Contents,
    out: Path,
    paradigm: Paradigm | None = None,
    *,
    subject: str = "01",
    overwrite: bool = False,
) -> Path:
    """Write a .fif, .edf or .bdf file or, with no suffix, add to a BIDS folder."""
    recording = contents.recording
    if out.exists() and out.samefile(contents.path):
        raise UserError(f"{out} is the recording itself. Choose another name.")
    check_writable(out if out.is_dir() else out.absolute().parent)
    events = list(recording.events)
    if paradigm is not None and recording.paradigm is None:
        spans = cues_of(recording, paradigm)
        if paradigm.stimulus.phase == "known":
            spans += [replace(span, label=FLICKER) for span in flickers_of(recording, paradigm)]
        # Reworded, so that reading the export with this paradigm does not map them again.
        events = [replace(event, text=f"original: {event.text}") for event in events]
        events += [Event(span.start_s, span.stop_s - span.start_s, span.label) for span in spans]
    for command in read_journal(contents.path).commands if recording.paradigm else ():
        kind = "command" if command.kind == "press" else command.kind
        events.append(Event(command.time_s, 0.0, f"{kind}: {command.label}"))
    recording = replace(recording, events=tuple(sorted(events, key=lambda event: event.onset_s)))
    if out.suffix and not out.is_dir():
        return write_file(recording, out, overwrite)
    return write_bids(recording, out, subject)
