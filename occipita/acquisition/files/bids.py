"""BIDS: find a folder's recording, and apply the tables that lie beside it."""

import csv
from dataclasses import replace
from pathlib import Path

from occipita.acquisition.files.table import Table
from occipita.core.errors import UserError
from occipita.core.recording import Event

SUFFIXES = (".edf", ".bdf", ".vhdr", ".set", ".fif")
LAYOUTS = ("", "eeg/", "ses-*/eeg/", "sub-*/eeg/", "sub-*/ses-*/eeg/")


def find_recording(folder: Path, words: str | None) -> Path:
    """The one recording under `folder` whose name holds each of the `_`-joined `words`."""
    paths = [path for layout in LAYOUTS for path in sorted(folder.glob(f"{layout}sub-*_eeg.*"))]
    paths = [path for path in paths if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise UserError("This folder holds no session.xdf and no BIDS recording. Name a file.")
    wanted = set(words.split("_")) if words else set()
    chosen = [path for path in paths if wanted <= set(path.stem.split("_"))]
    if len(chosen) != 1:
        names = [path.stem.removesuffix("_eeg") for path in chosen or paths]
        listed = ", ".join(names[:10]) + ", ..." * (len(names) > 10)
        raise UserError(f"Name one of its recordings with --stream, or give its file: {listed}.")
    return chosen[0]


def apply_sidecars(table: Table, path: Path) -> bool:
    """BIDS's events and channel types count for more than the file's. False if it has none."""
    if events := _rows(path, "events"):
        table.events = [
            Event(float(row["onset"]), float(row.get("duration", 0)), text)
            for row in events
            if "onset" in row and (text := row.get("trial_type") or row.get("value"))
        ]
    channels = _rows(path, "channels")
    kinds = {row.get("name"): row.get("type", "EEG").upper() for row in channels}
    for index, column in enumerate(table.columns):
        if (kind := kinds.get(column.label, "EEG")) != "EEG":
            table.columns[index] = replace(column, role="events" if kind == "TRIG" else "other")
    if bad := [row["name"] for row in channels if row.get("status") == "bad"]:
        table.notes.append(f"The data set marks {', '.join(bad)} as bad.")
    if events or channels:
        table.format = f"BIDS ({table.format})"
    return bool(events or channels)


def _rows(path: Path, kind: str) -> list[dict[str, str]]:
    sidecar = path.with_name(f"{path.stem.removesuffix('_eeg')}_{kind}.tsv")
    if not path.stem.endswith("_eeg") or not sidecar.is_file():
        return []
    with sidecar.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [{key: cell for key, cell in row.items() if cell and cell != "n/a"} for row in rows]
