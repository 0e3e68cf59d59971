"""Append streams to an XDF file from a thread of its own, so that nothing holds it up."""

import os
import struct
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from occipita.acquisition import xdf
from occipita.acquisition.xdf import Tag
from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.system.folders import make_private_folder

SYNC_S = 0.25
BOUNDARY_EVERY = 40  # syncs
BACKUP_AFTER_BYTES = 2**16  # far enough from the start to outlast whatever damages that
MAX_UNSAVED_BYTES = 256 * 2**20  # about half an hour of the iRecorder


@dataclass
class _Track:
    """One stream's samples that wait for the next sync, and what its footer will say."""

    waiting: deque[tuple[int, bytes]] = field(default_factory=deque)
    count: int = 0
    first_stamp: float = 0.0
    last_stamp: float = 0.0


class Recorder:
    """No call but `sync` and `close` waits for the disk.

    After each sync the file ends on a whole chunk. While the disk is full, `error` is set and the
    data waits in memory.
    """

    def __init__(
        self, path: Path, header: Mapping[str, object], streams: Mapping[int, ElementTree.Element]
    ) -> None:
        self.path = path
        self.error: str | None = None
        self._tracks = {stream_id: _Track() for stream_id in streams}
        self._offsets: list[bytes] = []
        self._backup: tuple[int, str] | None = None
        self._adding = threading.Lock()
        self._writing = threading.Lock()
        self._closing = threading.Event()
        self._size = self._syncs = 0
        self._abandoned = self._backed_up = False
        now = datetime.now().astimezone().strftime("%Y-%m-%dT%H:%M:%S%z")  # as LabRecorder's
        info = xdf.element("info", {"version": "1.0", "datetime": now, **header})
        self._unsaved = bytearray(xdf.MAGIC + xdf.xml_chunk(Tag.FILE_HEADER, info))
        for stream_id, root in streams.items():
            self._unsaved += xdf.xml_chunk(Tag.STREAM_HEADER, root, stream_id)
        self._create()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def add_numbers(self, stream_id: int, stamps: Floats, values: np.ndarray) -> None:
        """Queue samples (n, columns) with their LSL stamps (n,), for the next sync."""
        if len(stamps):
            packed = xdf.pack_numbers(stamps, values)
            self._add(stream_id, len(stamps), float(stamps[0]), float(stamps[-1]), packed)

    def add_text(self, stream_id: int, stamp: float, text: str) -> None:
        """Queue one text sample with its LSL stamp, for the next sync."""
        self._add(stream_id, 1, stamp, stamp, xdf.pack_text(stamp, text))

    def repeat_later(self, stream_id: int, text: str) -> None:
        """Add the text again once the file has grown, and at its end, in case of a bad block."""
        self._backup = (stream_id, text)

    def add_offset(self, stream_id: int, stamp: float, offset_s: float) -> None:
        """At `stamp` on the stream's clock, `offset_s` had to be added to give this machine's."""
        offset = xdf.chunk(Tag.CLOCK_OFFSET, struct.pack("<dd", stamp, offset_s), stream_id)
        with self._adding:
            self._offsets.append(offset)

    def sync(self) -> None:
        """Put everything so far on the disk."""
        with self._writing:
            if not self._backed_up and self._size > BACKUP_AFTER_BYTES:
                self._add_backup()
            self._gather()
            self._write()

    def close(self) -> None:
        """Write what is queued, and the footers. UserError if the end could not be saved."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._thread.join()
        with self._writing, self._file:
            self._add_backup()
            self._gather()
            self._write()
            saved = self.error is None
            for stream_id, track in self._tracks.items():
                stamps = {"first_timestamp": track.first_stamp, "last_timestamp": track.last_stamp}
                footer = xdf.element("info", stamps | {"sample_count": track.count})
                self._unsaved += xdf.xml_chunk(Tag.STREAM_FOOTER, footer, stream_id)
            if saved:
                self._write()
        if not saved:
            raise UserError(
                f"The end of {self.path} could not be saved ({self._cause}). What came before is "
                "intact. Free some space, or choose another folder, before the next session."
            )

    def _create(self) -> None:
        try:
            make_private_folder(self.path.parent)
            self._file = self.path.open("xb", buffering=0)
        except OSError as error:
            cause = "it exists, and is never overwritten" if self.path.exists() else error.strerror
            raise UserError(
                f"Cannot record to {self.path}: {cause}. Choose another folder."
            ) from None
        self._write()
        if self.error:
            self._file.close()
            self.path.unlink()
            raise UserError(f"Cannot record to {self.path}: {self._cause}. Choose another folder.")

    def _add(self, stream_id: int, count: int, first: float, last: float, packed: bytes) -> None:
        track = self._tracks[stream_id]
        with self._adding:
            track.waiting.append((count, packed))
            track.first_stamp = track.first_stamp if track.count else first
            track.last_stamp = last
            track.count += count

    def _add_backup(self) -> None:
        if self._backup:
            stream_id, text = self._backup
            self.add_text(stream_id, self._tracks[stream_id].last_stamp, text)
            self._backed_up = True

    def _run(self) -> None:
        while not self._closing.wait(SYNC_S):
            self.sync()

    def _gather(self) -> None:
        """Move every stream at one instant, so that the file is consistent wherever it ends."""
        with self._adding:
            for stream_id, track in self._tracks.items():
                if track.waiting:
                    counts, packed = zip(*track.waiting, strict=True)
                    self._unsaved += xdf.samples_chunk(stream_id, sum(counts), b"".join(packed))
                    track.waiting.clear()
            self._unsaved += b"".join(self._offsets)
            self._offsets.clear()
        self._syncs += 1
        if self._syncs % BOUNDARY_EVERY == 0:
            self._unsaved += xdf.boundary()

    def _write(self) -> None:
        if self._abandoned or not self._unsaved:
            self._unsaved.clear()
            return
        try:
            self._file.seek(self._size)
            done = 0
            while done < len(self._unsaved):
                done += self._file.write(self._unsaved[done : done + 2**20])
            os.fsync(self._file.fileno())
        except OSError as error:
            self._fail(error.strerror or str(error))
        else:
            self._size += done
            self._unsaved.clear()
            self.error = None

    def _fail(self, cause: str) -> None:
        with suppress(OSError):
            self._file.truncate(self._size)
        self._cause = cause
        self._abandoned = len(self._unsaved) > MAX_UNSAVED_BYTES
        remedy = (
            "Recording has stopped; what was saved is intact. Free some space and start again."
            if self._abandoned
            else "Free some space, or choose another folder."
        )
        self.error = f"Cannot write to {self.path}: {cause}. {remedy}"
