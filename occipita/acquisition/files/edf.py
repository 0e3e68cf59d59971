"""EDF, EDF+, BDF and BDF+, through edfio, which starts far sooner than MNE."""

import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from occipita.acquisition.files.table import Column, Options, Table, check_size, role_of
from occipita.core.errors import UserError
from occipita.core.recording import Event

BDF_MARK = b"\xffBIOSEMI"
ANNOTATION = re.compile(r"([+-][\d.]+)(?:\x15([\d.]*))?\x14([^\x00]*)")


def read(path: Path, options: Options) -> Table:
    """The signals at the EEG's rate, the annotations, and a discontinuous file's gaps."""
    with path.open("rb") as file:
        header = file.read(256)
    is_bdf = header.startswith(BDF_MARK)
    if len(header) < 256 or not (is_bdf or header.startswith(b"0 ")):
        raise UserError("It does not begin with an EDF or BDF header. Check that it is one.")
    check_size(count := int(header[252:]), path.stat().st_size / (2 + is_bdf) / max(count, 1))
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        edf = (edfio.read_bdf if is_bdf else edfio.read_edf)(path, header_encoding="latin-1")
    if not edf.signals or not edf.num_data_records:
        raise UserError("It holds no samples. Look for the file that has the signals.")

    rates = Counter(s.sampling_frequency for s in edf.signals if role_of(s.label) == "eeg")
    rate_hz = max(rates, key=lambda hz: (rates[hz], hz), default=edf.signals[0].sampling_frequency)
    table = Table("BDF" if is_bdf else "EDF", [], rate_hz)
    if any("record" in str(complaint.message) for complaint in complaints):
        table.notes.append("The file was not closed properly. Every whole record in it was read.")
    for signal in edf.signals:
        if signal.sampling_frequency == rate_hz:
            table.columns.append(_column(signal, is_bdf))
            continue
        table.unused.append(signal.label)
        if role_of(signal.label) != "other":
            table.notes.append(
                f"{signal.label} is left out: its rate is {signal.sampling_frequency:g} Hz, "
                f"and the EEG's is {rate_hz:g} Hz."
            )
    _add_annotations(table, edf, round(edf.data_record_duration * rate_hz))
    return table


def _column(signal: Any, is_bdf: bool) -> Column:
    if is_bdf and signal.label.lower() == "status":  # BioSemi keeps its own flags in the top byte
        return Column(signal.label, "events", signal.digital & 0xFFFF)
    role = role_of(signal.label)
    values = np.round(signal.data) if role == "events" else signal.data.astype(np.float32)
    return Column(signal.label, role, values, signal.physical_dimension)


def _add_annotations(table: Table, edf: Any, record_samples: int) -> None:
    """Events, and the gaps of a discontinuous file. edfio gives no record's start in public."""
    starts_s: list[float] = []
    for number, signal in enumerate(edf._annotation_signals):
        for record in signal.digital.reshape(edf.num_data_records, -1):
            entries = ANNOTATION.findall(record.tobytes().decode(errors="replace"))
            if number == 0 and entries:
                starts_s.append(float(entries[0][0]))
            table.events += [
                Event(float(onset) - sum(starts_s[:1]), float(duration or 0), text.strip())
                for onset, duration, texts in entries
                for text in texts.split("\x14")
                if text.strip()
            ]
    if edf.reserved.startswith(("EDF+D", "BDF+D")):
        assert table.rate_hz
        index = np.round((np.array(starts_s) - starts_s[0]) * table.rate_hz).astype(np.int64)
        table.lost = np.zeros(edf.num_data_records * record_samples, dtype=np.int64)
        table.lost[record_samples::record_samples] = np.maximum(np.diff(index) - record_samples, 0)
