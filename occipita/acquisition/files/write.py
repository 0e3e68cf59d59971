"""Write a recording as FIF, EDF+, BDF+ or BIDS. A gap is filled in, and annotated as one."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import edfio
import mne
import numpy as np

from occipita.acquisition.files.assemble import GAP
from occipita.acquisition.files.table import role_of, runs
from occipita.acquisition.files.units import correction
from occipita.errors import UserError
from occipita.folders import draft_of
from occipita.recording import Event, Recording

COARSEST_UV = 0.5  # a larger step between values would bury a weak response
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
    if out.exists() and not overwrite:
        raise UserError(f"{out} exists. Choose another name, or replace it with --overwrite.")
    with draft_of(out) as draft:
        writers[out.suffix.lower()](_filled(recording), draft)
    return out


def write_bids(recording: Recording, root: Path, subject: str = "01") -> Path:
    """Add the recording to a BIDS folder as the subject's next run, and return its file."""
    from mne_bids import BIDSPath, write_raw_bids

    subject = subject.removeprefix("sub-")
    if not re.fullmatch("[A-Za-z0-9]+", subject):
        raise UserError(f'BIDS allows only letters and digits in --subject, not "{subject}".')
    in_use = root.exists() and (root.is_file() or any(root.iterdir()))
    if in_use and not (root / "dataset_description.json").exists():
        raise UserError(f"{root} exists, and is no BIDS folder. Choose a new or an empty one.")
    taken = root.glob(f"sub-{subject}/eeg/*_task-ssvep_run-*")
    run = max((int(re.findall(r"run-(\d+)", path.name)[0]) for path in taken), default=0) + 1
    with mne.use_log_level("error"):
        raw = _as_raw(_filled(recording))
        path = BIDSPath(subject, task="ssvep", run=run, datatype="eeg", root=root)
        codes = {
            text: code for code, text in enumerate(sorted(set(raw.annotations.description)), 1)
        }
        return write_raw_bids(
            raw, path, event_id=codes or None, format="BrainVision", allow_preload=True
        ).fpath


def _filled(recording: Recording) -> Recording:
    """In microvolts, with each missing value held at the one before, since few tools take NaN."""
    eeg = recording.eeg.astype(np.float32)
    signals = [at for at, label in enumerate(recording.channels) if role_of(label) == "eeg"]
    if recording.paradigm is not None:  # a session keeps its amplifier's unit
        eeg[:, signals] *= correction(
            eeg[: round(60 * recording.rate_hz), signals], recording.rate_hz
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
        for event in (*recording.events, *gaps)
        if 0 <= event.onset_s <= recording.duration_s
    ]
    return replace(recording, eeg=eeg, events=tuple(events))


def _as_raw(recording: Recording) -> mne.io.RawArray:
    kinds = [MNE_KINDS.get(role_of(label), "misc") for label in recording.channels]
    to_volts = np.where(np.array(kinds) == "eeg", 1e-6, 1.0)[:, None]
    info = mne.create_info(list(recording.channels), recording.rate_hz, kinds)
    raw = mne.io.RawArray(recording.eeg.T * to_volts, info)
    onsets_s = [event.onset_s for event in recording.events]
    durations_s = [event.duration_s for event in recording.events]
    texts = [event.text for event in recording.events]
    return raw.set_annotations(mne.Annotations(onsets_s, durations_s, texts))


def _write_fif(recording: Recording, path: Path) -> None:
    with mne.use_log_level("error"):
        _as_raw(recording).save(path)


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
