"""Recordings as files, for tests and benchmarks."""

import edfio


def write_edf(recording, path):
    """Write the recording's whole seconds and its events, and give the path."""
    eeg = recording.eeg[: round(int(recording.duration_s) * recording.rate_hz)]
    signals = [
        edfio.EdfSignal(column, recording.rate_hz, label=label, physical_dimension="uV")
        for label, column in zip(recording.channels, eeg.T, strict=True)
    ]
    notes = [edfio.EdfAnnotation(e.onset_s, e.duration_s, e.text) for e in recording.events]
    edfio.Edf(signals, annotations=notes).write(path)
    return path
