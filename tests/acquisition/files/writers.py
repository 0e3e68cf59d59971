"""Save a recording as other programs do. `scale` multiplies the values and leaves the unit be."""

import struct

import edfio
import mne
import numpy as np
import pandas as pd
import pybv
import scipy.io

from occipita.acquisition import xdf
from occipita.acquisition.xdf import Tag
from occipita.core.recording import Event, Recording

CHANNELS = ("Oz", "O1", "O2")


def noise(rate_hz=250.0, duration_s=8, channels=CHANNELS):
    """EEG-sized noise with the codes 1, 2 and 1, at 1, 3 and 5 s."""
    eeg = np.random.default_rng(0).normal(0, 15, (round(rate_hz * duration_s), len(channels)))
    events = tuple(Event(onset_s, 0.0, code) for onset_s, code in ((1, "1"), (3, "2"), (5, "1")))
    return Recording(eeg, rate_hz, channels, events)


def codes(recording):
    column = np.zeros(len(recording.eeg), dtype=int)
    for event in recording.events:
        column[round(event.onset_s * recording.rate_hz)] = int(event.text)
    return column


def as_frame(recording, scale=1.0):
    frame = pd.DataFrame(recording.eeg * scale, columns=recording.channels)
    frame.insert(0, "time", np.arange(len(frame)) / recording.rate_hz)
    return frame.assign(marker=codes(recording))


def write_csv(recording, stem, scale=1.0):
    as_frame(recording, scale).to_csv(
        path := stem.with_suffix(".csv"), index=False, float_format="%.9g"
    )
    return path


def write_muse(recording, stem, scale=1.0):
    frame = as_frame(recording, scale).rename(columns={"time": "timestamps", "marker": "Marker0"})
    jitter_s = np.random.default_rng(1).uniform(0, 0.015, len(frame) // 12 + 1).repeat(12)
    frame["timestamps"] = (1.7e9 + frame["timestamps"] + jitter_s[: len(frame)]).round(3)
    frame.to_csv(path := stem.with_suffix(".csv"), index=False)
    return path


def write_openbci(recording, stem, scale=1.0):
    rows = np.arange(len(recording.eeg))
    frame = as_frame(recording, scale).drop(columns=["time", "marker"])
    frame.insert(0, "Sample Index", rows % 256)
    frame["Accel Channel 0"] = np.sin(rows)
    frame["Timestamp"] = 1.7e9 + np.ceil(rows / recording.rate_hz * 2 + 1e-9) / 2  # in bursts
    frame["Marker Channel"] = codes(recording)
    frame["Timestamp (Formatted)"] = pd.to_datetime(frame["Timestamp"], unit="s")
    preamble = f"%OpenBCI Raw EXG Data\n%Sample Rate = {recording.rate_hz:g} Hz\n"
    text = frame.to_csv(index=False, lineterminator="\n").replace(",", ", ")
    (path := stem.with_suffix(".txt")).write_text(preamble + text)
    return path


def write_brainflow(recording, stem, scale=1.0):
    rows = np.arange(len(recording.eeg))
    columns = [rows % 256, recording.eeg * scale, np.sin(rows), 1.7e9 + rows / recording.rate_hz]
    table = np.column_stack([*columns, codes(recording)])
    np.savetxt(path := stem.with_suffix(".csv"), table, "%.10f", "\t")
    return path


def write_edf(recording, stem, scale=1.0, unit="uV"):
    limit = float(f"{np.abs(recording.eeg).max() * scale * 1.1:.2g}")
    signals = [
        edfio.EdfSignal(
            values * scale,
            recording.rate_hz,
            label=f"EEG {label.upper()}-Ref",
            physical_dimension=unit,
            physical_range=(-limit, limit),
        )
        for label, values in zip(recording.channels, recording.eeg.T, strict=True)
    ]
    notes = [edfio.EdfAnnotation(e.onset_s, e.duration_s, e.text) for e in recording.events]
    edfio.Edf(signals, annotations=notes).write(path := stem.with_suffix(".edf"))
    return path


def write_bdf(recording, stem, scale=1.0):
    """As BioSemi does: codes in a Status channel, under its own flags."""
    signals = [
        edfio.BdfSignal(values * scale, recording.rate_hz, label=label, physical_dimension="uV")
        for label, values in zip(recording.channels, recording.eeg.T, strict=True)
    ]
    status, full = codes(recording) + 2.0**20, (-(2**23), 2**23 - 1)
    signals.append(edfio.BdfSignal(status, recording.rate_hz, label="Status", physical_range=full))
    edfio.Bdf(signals).write(path := stem.with_suffix(".bdf"))
    return path


def write_gdf(recording, stem, scale=1.0):
    """GDF 1.25, with one record a second of 32-bit integers."""
    count, rate = len(recording.channels), round(recording.rate_hz)
    records = len(recording.eeg) // rate
    digital = np.round(recording.eeg[: records * rate] * 1000).astype("<i4")
    head = b"GDF 1.25" + b"X X".ljust(80) + b" " * 80 + b"2020010112000000"
    head += (
        struct.pack("<q", 256 * (count + 1))
        + bytes(44)
        + struct.pack("<qIII", records, 1, 1, count)
    )
    head += b"".join(label.encode().ljust(16) for label in recording.channels)
    fields = [b" " * 80, b"uV".ljust(8)]
    fields += [struct.pack("<d", sign * 1e6 * scale) for sign in (-1, 1)]
    fields += [struct.pack("<q", sign * 10**9) for sign in (-1, 1)]
    fields += [b" " * 80, struct.pack("<I", rate), struct.pack("<I", 5), bytes(32)]
    body = digital.reshape(records, rate, count).transpose(0, 2, 1).tobytes()
    rows = np.flatnonzero(column := codes(recording))
    tail = b"\x01" + rate.to_bytes(3, "little") + struct.pack("<I", len(rows))
    tail += (rows + 1).astype("<u4").tobytes() + column[rows].astype("<u2").tobytes()
    path = stem.with_suffix(".gdf")
    path.write_bytes(head + b"".join(field * count for field in fields) + body + tail)
    return path


def write_fif(recording, stem, scale=1.0):
    kinds = ["eeg"] * len(recording.channels) + ["stim"]
    info = mne.create_info([*recording.channels, "STI 014"], recording.rate_hz, kinds)
    values = np.vstack([recording.eeg.T * scale * 1e-6, codes(recording)])
    raw = mne.io.RawArray(values, info, first_samp=1234, verbose="error")
    raw.save(path := stem.with_suffix(".fif"), verbose="error")
    return path


def write_brainvision(recording, stem, scale=1.0):
    rows = np.flatnonzero(column := codes(recording))
    pybv.write_brainvision(
        data=recording.eeg.T * scale * 1e-6,
        sfreq=recording.rate_hz,
        ch_names=list(recording.channels),
        fname_base=stem.name,
        folder_out=stem.parent,
        events=np.column_stack([rows, column[rows]]),
    )
    return stem.with_suffix(".vhdr")


def write_eeglab(recording, stem, scale=1.0):
    events = [(e.text, e.onset_s * recording.rate_hz + 1, 0.0) for e in recording.events]
    fields = {
        "data": (recording.eeg.T * scale).astype(np.float32),
        "nbchan": len(recording.channels),
        "pnts": len(recording.eeg),
        "trials": 1,
        "srate": recording.rate_hz,
        "xmin": 0.0,
        "chanlocs": np.array([(label,) for label in recording.channels], [("labels", "O")]),
        "event": np.array(events, [("type", "O"), ("latency", "O"), ("duration", "O")]),
    }
    scipy.io.savemat(path := stem.with_suffix(".set"), {"EEG": fields})
    return path


def write_bids(recording, stem, scale=1.0):
    (folder := stem / "sub-01" / "eeg").mkdir(parents=True)
    bare = Recording(recording.eeg, recording.rate_hz, recording.channels)
    write_edf(bare, folder / "sub-01_task-a_eeg", scale)
    rows = "".join(f"{event.onset_s}\tn/a\t{event.text}\n" for event in recording.events)
    (folder / "sub-01_task-a_events.tsv").write_text("onset\tduration\ttrial_type\n" + rows)
    return stem


def eeg_chunks(number, recording, scale=1.0, name="amp", start_s=100.0, offset_s=0.0):
    """A stream's chunks. Its own clock is `offset_s` behind the recorder's."""
    channels = [{"label": label, "unit": "microvolts"} for label in recording.channels]
    header = xdf.stream_header(name, "EEG", recording.rate_hz, "float32", channels)
    yield xdf.xml_chunk(Tag.STREAM_HEADER, header, number)
    stamps_s = start_s - offset_s + np.arange(len(recording.eeg)) / recording.rate_hz
    for at in range(0, len(stamps_s), 500):
        values = (recording.eeg[at : at + 500] * scale).astype(np.float32)
        yield xdf.samples_chunk(
            number, len(values), xdf.pack_numbers(stamps_s[at : at + 500], values)
        )
        yield xdf.chunk(Tag.CLOCK_OFFSET, struct.pack("<dd", stamps_s[at], offset_s), number)
    yield xdf.xml_chunk(Tag.STREAM_FOOTER, xdf.element("info", {}), number)


def marker_chunks(number, events):
    header = xdf.stream_header("cues", "Markers", 0, "string", [{}])
    yield xdf.xml_chunk(Tag.STREAM_HEADER, header, number)
    for event in events:
        yield xdf.samples_chunk(number, 1, xdf.pack_text(100 + event.onset_s, event.text))


def write_streams(stem, *streams):
    with (path := stem.with_suffix(".xdf")).open("wb") as file:
        file.write(xdf.MAGIC + xdf.xml_chunk(Tag.FILE_HEADER, xdf.element("info", {"version": 1})))
        for chunks in streams:
            file.writelines(chunks)
    return path


def write_xdf(recording, stem, scale=1.0):
    eeg = eeg_chunks(2, recording, scale, offset_s=37.0)
    return write_streams(stem, marker_chunks(1, recording.events), eeg)


WRITERS = {
    "csv": write_csv,
    "muse": write_muse,
    "openbci": write_openbci,
    "brainflow": write_brainflow,
    "edf": write_edf,
    "bdf": write_bdf,
    "gdf": write_gdf,
    "fif": write_fif,
    "brainvision": write_brainvision,
    "eeglab": write_eeglab,
    "bids": write_bids,
    "xdf": write_xdf,
}
