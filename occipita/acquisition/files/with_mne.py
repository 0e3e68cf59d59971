"""GDF, FIF, BrainVision and EEGLAB, through MNE."""

import re
from pathlib import Path

import mne
import numpy as np

from occipita.acquisition.files.table import Column, Options, Role, Table, check_size, role_of
from occipita.core.recording import Event

FORMATS = {".gdf": "GDF", ".vhdr": "BrainVision", ".set": "EEGLAB"}
ESCAPED = re.compile(r"&#(\d{3,6});")  # how MNE writes what FIF's Latin-1 cannot hold
BLOCK = 100_000  # samples read at once, since MNE gives 8 bytes for each value


def read(path: Path, options: Options) -> Table:
    """Every channel and annotation. EEG is in volts, as MNE gives it."""
    with mne.use_log_level("error"):
        raw = mne.io.read_raw(path)
        rate_hz = float(raw.info["sfreq"])
        check_size(len(raw.ch_names), raw.n_times, rate_hz)
        values = np.empty((len(raw.ch_names), raw.n_times), dtype=np.float32)
        for start in range(0, raw.n_times, BLOCK):
            values[:, start : start + BLOCK] = raw.get_data(start=start, stop=start + BLOCK)

    kinds = raw.get_channel_types()
    eeg_kind = "eeg" if "eeg" in kinds else "misc"  # MNE's word for a channel with no known unit
    table = Table(FORMATS.get(path.suffix.lower(), "FIF"), [], rate_hz)
    for label, kind, column in zip(raw.ch_names, kinds, values, strict=True):
        role: Role = "events" if kind == "stim" else role_of(label) if kind == eeg_kind else "other"
        table.columns.append(Column(label, role, column, "V" if kind == "eeg" else ""))
    for note in raw.annotations:
        duration_s = float(note["duration"]) if note["duration"] * rate_hz > 1.5 else 0.0
        onset_s = float(note["onset"] - raw.first_time)
        text = ESCAPED.sub(lambda found: chr(int(found[1])), note["description"])
        table.events.append(Event(onset_s, duration_s, text))
    if raw.info["bads"]:
        table.notes.append(f"The file marks {', '.join(raw.info['bads'])} as bad.")
    return table
