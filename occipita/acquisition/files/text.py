"""Text tables: OpenBCI GUI, muse-lsl, BrainFlow and plain CSV."""

import re
import unicodedata
import warnings
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occipita.acquisition.files.table import Column, Options, Role, Table, code_text, role_of
from occipita.acquisition.files.text_layout import (
    COMMENT,
    Layout,
    find_layout,
    open_text,
    split_line,
)
from occipita.acquisition.files.timing import EPOCH_S, counter_step
from occipita.core.channels import SKIP, is_site, normalise, rename, unit_in
from occipita.core.errors import UserError
from occipita.paradigm.events import loosely

RATE = re.compile(
    r"\b(?:sampl\w*[ _]*(?:rate|freq\w*)|s?rate|fs|sfreq)\W*(?:hz\W*)?(\d+(?:\.\d+)?)"
    r"(?![., ]?\d|\s*k)|time:(\d+)hz",
    re.IGNORECASE,
)
TIME = re.compile(
    r"(.*[ _])?(date ?)?(time ?(stamps?)?s?|ts)([ _:].*)?|t|m?s|sec(ond)?s?|zeit|时间"
)
COUNTER = re.compile(r"(sample|packe?t|package)s?[ _]?(index|num\w*|no|id|counter)?|index|counter|")
MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-"]


def read(path: Path, options: Options) -> Table:
    """Parse the table, and find each column's role from its name and its values."""
    layout = find_layout(path)
    frame, notes = _load(path, layout)
    is_gui = "OpenBCI Raw" in layout.preamble
    if layout.header:
        labels = list(layout.header)
    else:
        labels = _gui_labels(frame) if is_gui else _unnamed_labels(frame, options)
    kept = [at for at, label in enumerate(labels) if label or frame[at].notna().any()]
    labels = [labels[at] for at in kept]
    roles = [_role(label, frame[at]) for at, label in zip(kept, labels, strict=True)]
    if options.channels:
        names = rename(labels, options.channels, [role == "eeg" for role in roles])
        for place, name in enumerate(names):
            if name != labels[place]:
                labels[place], roles[place] = name, _role(name, frame[kept[place]])
    if ("", "eeg") in zip(labels, roles, strict=True):
        raise UserError("Its header leaves a column unnamed. Name the columns with --channels.")

    stated = RATE.search(layout.preamble)
    table = Table("OpenBCI GUI" if is_gui else "text", [], notes=notes)
    table.rate_hz = float(stated[1] or stated[2]) if stated else None
    for at, label, role in zip(kept, labels, roles, strict=True):
        unit = layout.units[at] or unit_in(layout.header[at] if layout.header else label)
        values = _values(frame.pop(at), role, label, layout)
        table.columns.append(Column(label, role, values, "s" if values.dtype.kind == "m" else unit))
    return table


def _load(path: Path, layout: Layout) -> tuple[pd.DataFrame, list[str]]:
    """The rows, indexed by their line numbers, without blank lines or comments."""
    with open_text(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # _values names the cell
        preamble = sum(1 for _ in islice(iter(file.readline, ""), layout.first_line))
        try:
            frame = pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                names=range(layout.width + 1),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=MISSING,
            )
        except pd.errors.ParserError as error:
            found = re.search(r"line (\d+)", str(error))
            raise _ragged(int(found[1]) + preamble) if found else error from None
    frame.index += preamble + 1
    spare = frame.pop(layout.width).notna()
    skip = frame.isna().all(axis="columns")
    if not _is_numeric(frame[0]):
        skip |= frame[0].astype(str).str.match(COMMENT.pattern)
        skip |= frame[0] == (layout.header[0] if layout.header else None)
    if (spare & ~skip).any():
        raise _ragged((spare & ~skip).idxmax())

    notes = []
    cut = frame.iloc[-1].isna() & frame.iloc[-20:-1].notna().all()
    if len(frame) > 1 and not skip.iloc[-1] and cut.iloc[-1]:
        notes.append(f"Line {frame.index[-1]}, the last, is incomplete, and is left out.")
        skip.iloc[-1] = True
    frame = frame[~skip] if skip.any() else frame
    _refuse_short_rows(path, frame, layout)
    return frame, notes


def _refuse_short_rows(path: Path, frame: pd.DataFrame, layout: Layout) -> None:
    """pandas pads a row that lacks a field, which leaves its values under the wrong names."""
    filled = [at for at in frame if frame[at].notna().mean() > 0.9]
    if not filled or not (suspects := set(frame.index[frame[filled[-1]].isna()])):
        return
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if number in suspects and 0 < len(split_line(line, layout.separator)) <= filled[-1]:
                raise UserError(
                    f"Line {number} has fewer fields than the others. Complete it, or delete it."
                )


def _ragged(line: int) -> UserError:
    return UserError(
        f"Line {line} has more fields than the rows before it. Correct it, and put quotes around "
        "any value that holds the separator."
    )


def _gui_labels(frame: pd.DataFrame) -> list[str]:
    """Before version 5: a counter, the EEG, three or more others, the time, perhaps Unix time."""
    width = frame.shape[1]
    count = max((count for count in (4, 8, 16) if count + 4 <= width), default=0)
    labels = ["Sample Index", *(f"Channel {number + 1}" for number in range(count))]
    labels += [f"Accel {number + 1}" for number in range(width - count - 1)]
    for at in range(count + 1, width):
        if not _is_numeric(frame[at]) or frame[at].min() > EPOCH_S:
            labels[at] = "Timestamp"
    return labels


def _unnamed_labels(frame: pd.DataFrame, options: Options) -> list[str]:
    """With no header, counters and times show what they are. The user must name the rest."""
    width = frame.shape[1]
    labels = [f"column {at + 1}" if frame[at].notna().any() else "" for at in range(width)]
    if _is_numeric(frame[0]) and counter_step(frame[0].to_numpy()):
        labels[0] = "Sample Index"
    elif _is_numeric(frame[0]) and frame[0].is_monotonic_increasing and frame[0].nunique() > 10:
        labels[0] = "Time"
    stamps = frame[max(width - 2, 0)]
    is_brainflow = labels[0] == "Sample Index" and _is_numeric(stamps) and stamps.min() > EPOCH_S
    if not options.channels:
        raise UserError(
            "It looks like a BrainFlow file, which names neither its board nor its rate. Name the "
            "EEG columns, which follow the first, with --channels, and give the rate with --rate."
            if is_brainflow
            else f"It has {width} columns and no header. Name them with --channels (`time`, "
            f"`marker` and `{SKIP}` are names too). Without times, give the rate with --rate."
        )
    if is_brainflow:
        count = min(len(options.channels), width - 3)
        labels[1 + count :] = [SKIP] * (width - 1 - count)
        labels[-2:] = ["Timestamp", "Marker"]
    return labels


def _is_numeric(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf"


def _numbers(cells: pd.Series) -> pd.Series:
    if _is_numeric(cells):
        return cells
    text = cells.astype(str).str.strip().str.replace("−", "-")
    return pd.to_numeric(text.str.replace(",", "."), errors="coerce")


def _role(label: str, cells: pd.Series) -> Role:
    name, some = normalise(label), cells.dropna().iloc[:2000]
    if label == SKIP or is_site(label):
        return role_of(label)
    if TIME.fullmatch(name):
        return "time"
    is_text = len(some) > 0 and _numbers(some).isna().mean() > 0.5
    if is_text:
        is_constant = cells.nunique(dropna=False) == 1 and role_of(label) != "events"
        return "other" if is_constant or cells.nunique() > max(len(cells) / 10, 100) else "events"
    if COUNTER.fullmatch(name) and counter_step(_numbers(some).to_numpy()):
        return "counter"
    if role_of(label) == "eeg" and _is_numeric(some) and (some % 1 == 0).all():
        changes = (cells.fillna(0).diff().fillna(0) != 0).sum()
        is_code = (cells.fillna(0) % 1 == 0).all() and cells.abs().max() < 2**16
        if is_code and 0 < changes < len(cells) / 20:  # no EEG holds so still
            return "events"
    return role_of(label)


def _values(cells: pd.Series, role: Role, label: str, layout: Layout) -> NDArray[Any]:
    if role == "other":
        return np.empty(0)
    if role == "events":
        return cells.to_numpy() if _is_numeric(cells) else _texts(cells)
    numbers = _numbers(cells)
    if (
        role == "time"
        and not _is_numeric(cells)
        and cells.astype(str).str.contains(":").mean() > 0.5
    ):
        return _clock_times(cells)
    if not _is_numeric(cells):
        text = cells.astype(str).str.strip()
        other_mark = "," if layout.decimal == "." else "."
        bad = (numbers.isna() | text.str.contains(other_mark, regex=False)) & cells.notna()
        bad &= ~text.isin(MISSING) & cells.map(lambda cell: isinstance(cell, str))
        if bad.any():
            line = bad.idxmax()
            raise UserError(
                f'Line {line} has "{text[line][:40]}" under {label}, where a number like '
                f"12{layout.decimal}5 should be. Correct it, or leave the cell blank."
            )
    with np.errstate(over="ignore"):  # what overflows is infinite, and so counts as lost
        return numbers.to_numpy(dtype=np.float32 if role == "eeg" else np.float64)


def _texts(cells: pd.Series) -> NDArray[np.object_]:
    """A label retyped on a row or two takes its usual spelling, so as not to split a trial."""
    usual: dict[str, tuple[str, int]] = {}
    texts = {}
    for cell, count in cells.value_counts().items():
        text = unicodedata.normalize("NFC", code_text(cell))
        spelling, most = usual.setdefault(loosely(text).rstrip("."), (text, count))
        texts[cell] = spelling if count < most / 50 else text
    return cells.map(texts).fillna("").to_numpy(dtype=object)


def _clock_times(cells: pd.Series) -> NDArray[np.timedelta64]:
    """Only the time of day counts, so the order of day and month cannot be mistaken."""
    parts = cells.astype(str).str.extract(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")
    hours, minutes, seconds = (_numbers(parts[at]).to_numpy(dtype=float) for at in range(3))
    time_s = 3600 * np.nan_to_num(hours) + 60 * minutes + seconds
    known = np.isfinite(time_s)
    time_s[known] = np.unwrap(time_s[known], period=12 * 3600 if np.isfinite(hours).any() else 3600)
    return pd.to_timedelta(time_s, unit="s").to_numpy()
