"""The names that the user gave a stream's columns, remembered from one day to the next."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from occipita.acquisition.amplifier import StreamDescription
from occipita.core.channels import SKIP, normalise, rename, split_names
from occipita.core.errors import UserError
from occipita.system.folders import data_folder, draft_of


def name_channels(stream: StreamDescription, channels: Sequence[str]) -> StreamDescription:
    """Apply --channels to the stream's own labels, and remember the result."""
    own = replace(stream, channels=stream.own_labels or stream.channels)
    names = rename(own.channels, split_names(channels), own.is_eeg)
    counts = Counter(normalise(name) for name in names if name != SKIP)
    if twice := [name for name in names if counts[normalise(name)] > 1]:
        raise UserError(f"--channels names two columns {twice[0]}. Give each its own name.")
    with draft_of(_saved_names_path(own)) as draft:
        draft.write_text(json.dumps({"stream": stream.name, "channels": names}), encoding="utf-8")
    return _renamed(own, names)


def recall_channels(stream: StreamDescription) -> StreamDescription:
    """The stream with the names that it was last given, if it was given any."""
    if not (path := _saved_names_path(stream)).is_file():
        return stream
    try:
        names = tuple(json.loads(path.read_text(encoding="utf-8"))["channels"])
    except ValueError, KeyError, TypeError:
        return stream
    return _renamed(stream, names) if len(names) == len(stream.channels) else stream


def require_labels(stream: StreamDescription) -> None:
    """Raise UserError if neither the stream nor the user has named its electrodes."""
    if not stream.labelled:
        raise UserError(
            f"The stream {stream.name} does not say which electrodes its "
            f"{len(stream.eeg_channels)} columns are. Name them in order with --channels, such "
            f"as --channels O1,O2,Oz,... ({SKIP} leaves one out). The names are remembered."
        )


def _renamed(stream: StreamDescription, names: tuple[str, ...]) -> StreamDescription:
    own = stream.channels if names != stream.channels else ()
    return replace(stream, channels=names, own_labels=own, labelled=True)


def _saved_names_path(stream: StreamDescription) -> Path:
    """Keyed by the stream's own labels too, so that another montage inherits no names."""
    key = json.dumps([stream.name, stream.host, stream.channels]).encode()
    return data_folder() / "channels" / f"{hashlib.sha256(key).hexdigest()[:16]}.json"
