"""Write a recording as FIF, EDF+, BDF+ or BIDS. A gap is filled in, and annotated as one."""

import filecmp
import math
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import edfio
import mne
import numpy as np

from occipita.acquisition.files.assemble import GAP, JOIN
from occipita.acquisition.files.reserved import is_reserved, is_reserved_in_bids
from occipita.acquisition.files.table import role_of, runs
from occipita.acquisition.units import LOOK_S, correction
from occipita.core.errors import UserError
from occipita.core.recording import Event, Recording
from occipita.core.text import escape
from occipita.system.folders import (
    DRAFT,
    add_files,
    draft_of,
    exclusive,
    make_private_folder,
    scratch_in,
    sync_files,
)

COARSEST_UV = 0.5  # a larger step between values would bury a weak response
BIDS_TABLES = ("dataset_description.json", "participants.*", "README*", ".bidsignore")
MNE_KINDS = {"eeg": "eeg", "events": "stim"}


def write_file(recording: Recording, out: Path, overwrite: bool = False) -> Path:
    """The suffix chooses the format. The file appears whole, or not at all."""
    writers: dict[str, Callable[[Recording, Path], None]] = {
        ".fif": _write_fif,
        ".edf": _write_edf,
        ".bdf": _write_edf,
    }
    if out.suffix.lower() not in writers:
        raise UserError(f"Cannot write {out}. Name a .fif, .edf or .bdf file, or a BIDS folder.")
    taken = UserError(f"{out} exists. Choose another name, or replace it with --overwrite.")
    if out.exists() and not overwrite:
        raise taken
    try:
        with draft_of(out, overwrite) as draft:
            writers[out.suffix.lower()](_filled(recording, is_reserved), draft)
    except FileExistsError:  # another export ended first
        raise taken from None
    return out


def write_bids(recording: Recording, root: Path, subject: str = "01") -> Path:
    """Add the recording to a BIDS folder as the subject's next run, and return its file.

    The run appears whole, or not at all.
    """
    subject = subject.removeprefix("sub-")
    if not re.fullmatch("[A-Za-z0-9]+", subject):
        raise UserError(f'BIDS allows only letters and digits in --subject, not "{subject}".')
    no_bids = UserError(f"{root} exists, and is no BIDS folder. Choose a new or an empty one.")
    if root.is_file():
        raise no_bids
    channels = tuple(escape(label, is_reserved_in_bids) for label in recording.channels)
    recording = replace(_filled(recording, is_reserved_in_bids), channels=channels)
    if not root.exists():
        make_private_folder(root.parent)
        with scratch_in(root.parent) as scratch:
            make_private_folder(scratch / "new")
            header = _write_run(recording, scratch / "new", subject, run=1)
            sync_files(filter(Path.is_file, scratch.rglob("*")))
            with exclusive(root.parent):
                if not root.exists():  # or else another export has made it meanwhile
                    return (scratch / "new").rename(root) / header
    with exclusive(root), scratch_in(root) as scratch:
        in_use = any(not path.name.startswith(DRAFT) for path in root.iterdir())
        if in_use and not (root / "dataset_description.json").exists():
            raise no_bids
        return _add_run(recording, root, subject, scratch)


def _add_run(recording: Recording, root: Path, subject: str, scratch: Path) -> Path:
    """Write the run beside copies of the tables that list it, and move in whatever changed."""
    draft = scratch / "new"
    for pattern in (*BIDS_TABLES, f"sub-{subject}/sub-{subject}_scans.*"):
        for table in root.glob(pattern):
            (copy := draft / table.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(table, copy)
    taken = root.glob(f"sub-{subject}/eeg/*_task-ssvep_run-*")
    run = max((int(re.findall(r"run-(\d+)", path.name)[0]) for path in taken), default=0) + 1
    header = _write_run(recording, draft, subject, run)
    files = {path.relative_to(draft): path for path in draft.rglob("*") if path.is_file()}
    changed = [
        place
        for place, file in files.items()
        if not (root / place).exists() or not filecmp.cmp(file, root / place, shallow=False)
    ]
    changed.sort(key=lambda place: place == header)  # readers find a run by its header
    add_files(root, {place: files[place] for place in changed}, scratch)
    return root / header


def _write_run(recording: Recording, root: Path, subject: str, run: int) -> Path:
    """Gives the run's header file, relative to `root`."""
    from mne_bids import BIDSPath, write_raw_bids

    with mne.use_log_level("error"):
        raw = _as_raw(recording)
        path = BIDSPath(subject, task="ssvep", run=run, datatype="eeg", root=root)
        codes = {
            text: code for code, text in enumerate(sorted(set(raw.annotations.description)), 1)
        }
        written = write_raw_bids(
            raw, path, event_id=codes or None, format="BrainVision", allow_preload=True
        )
    return Path(written.fpath).relative_to(written.root)


def _filled(recording: Recording, is_special: Callable[[str], bool]) -> Recording:
    """In microvolts, with each missing value held at the one before, since few tools take NaN."""
    eeg = recording.eeg.astype(np.float32)
    signals = [at for at, label in enumerate(recording.channels) if role_of(label) == "eeg"]
    if recording.paradigm is not None:  # a session keeps its amplifier's unit
        eeg[:, signals] *= correction(
            eeg[: round(LOOK_S * recording.rate_hz), signals], recording.rate_hz
        )
    missing = np.zeros(len(eeg), dtype=np.int8)
    for at, column in enumerate(eeg.T):
        known = np.isfinite(column)
        if not known.any():
            column[:] = 0
        elif not known.all():
            missing |= ~known & (at in signals)
            latest = np.where(known, np.arange(len(known)), known.argmax())
            column[:] = column[np.maximum.accumulate(latest)]
    rate_hz = recording.rate_hz
    gaps = [
        Event(first / rate_hz, (last + 1 - first) / rate_hz, GAP)
        for first, last, _ in runs(missing)
    ]
    events = [
        replace(event, text=" ".join(event.text.split()))
        for event in recording.events
        if 0 <= event.onset_s <= recording.duration_s
    ]
    events = [
        event if _is_join(event, recording) else replace(event, text=escape(event.text, is_special))
        for event in events
    ]
    return replace(recording, eeg=eeg, events=(*events, *gaps))


def _is_join(event: Event, recording: Recording) -> bool:
    """Whether it marks where another program joined two stretches, and is no label like that."""
    at = round(event.onset_s * recording.rate_hz)
    no_eeg = at == 0 or np.isnan(recording.eeg[at : at + 1]).all()
    return bool(JOIN.fullmatch(event.text) and recording.paradigm is None and no_eeg)


def _as_raw(recording: Recording) -> mne.io.RawArray:
    kinds = [MNE_KINDS.get(role_of(label), "misc") for label in recording.channels]
    to_volts = np.where(np.array(kinds) == "eeg", 1e-6, 1.0)[:, None]
    info = mne.create_info(list(recording.channels), recording.rate_hz, kinds)
    raw = mne.io.RawArray(recording.eeg.T * to_volts, info)
    last_s = (len(recording.eeg) - 1) / recording.rate_hz  # BrainVision has no later marker
    onsets_s = [min(event.onset_s, last_s) for event in recording.events]
    durations_s = [event.duration_s for event in recording.events]
    texts = [event.text for event in recording.events]
    return raw.set_annotations(mne.Annotations(onsets_s, durations_s, texts))


def _write_fif(recording: Recording, path: Path) -> None:
    # MNE writes what Latin-1 lacks as &#NNN;, so text that already looks so must be told apart.
    events = [replace(e, text=e.text.replace("&#", "&#038;#")) for e in recording.events]
    with mne.use_log_level("error"):
        _as_raw(replace(recording, events=tuple(events))).save(path)


def _write_edf(recording: Recording, path: Path) -> None:
    is_bdf = path.suffix.lower() == ".bdf"
    signal_type, file_type = (
        (edfio.BdfSignal, edfio.Bdf) if is_bdf else (edfio.EdfSignal, edfio.Edf)
    )
    rate = Fraction(recording.rate_hz).limit_denominator(100)
    padding = math.ceil(len(recording.eeg) / rate.numerator) * rate.numerator - len(recording.eeg)
    signals: list[Any] = []
    for label, values in zip(recording.channels, recording.eeg.T, strict=True):
        if not (label.isascii() and label.isprintable() and len(label) <= 16):
            raise UserError(
                f'EDF cannot hold the label "{label}". Write FIF, or rename it with --channels.'
            )
        is_signal = role_of(label) == "eeg"
        step_uv = float(np.ptp(values)) / 2 ** (24 if is_bdf else 16)
        if is_signal and step_uv > COARSEST_UV:
            raise UserError(
                f"{label} spans {np.ptp(values) / 1000:.0f} mV, which this format would round to "
                f"steps of {step_uv:.1f} µV. Write a {'.fif' if is_bdf else '.bdf or .fif'} file."
            )
        padded = np.pad(values.astype(np.float64), (0, padding), mode="edge")
        unit = "uV" if is_signal else ""
        signals.append(signal_type(padded, float(rate), label=label, physical_dimension=unit))
    notes = [edfio.EdfAnnotation(e.onset_s, e.duration_s or None, e.text) for e in recording.events]
    if padding:
        notes.append(edfio.EdfAnnotation(recording.duration_s, padding / float(rate), GAP))
    file_type(signals, annotations=notes, data_record_duration=rate.denominator).write(path)
