"""XDF 1.0's chunks, as bytes.

pyxdf cannot write. It also reads one sample at a time and fills a cut sample with leftovers, so our
own files, where every sample has a stamp, are read here too.
"""

import re
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from itertools import pairwise
from typing import BinaryIO, NamedTuple
from xml.etree import ElementTree

import numpy as np

from occipita.core.arrays import Bools, Floats
from occipita.core.text import NOT_XML

MAGIC = b"XDF:"
BOUNDARY_MARK = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
STREAM_IDS = range(1, 5)  # of our own files; any other in a chunk shows damage
BLOCK_BYTES = 4096  # what a disk loses at once
SEARCH_BYTES = 2**20  # read at once, to find the next chunk after damage
HEAD_BYTES = 15  # at most: a chunk's length, tag and stream id
MARGIN_ROWS = 2  # on each side of damage, which may begin or end inside a sample
DTYPES = {
    "float32": "float32",
    "double64": "float64",
    **{name: name for name in ("int8", "int16", "int32", "int64")},
}


class Tag(IntEnum):
    """The kind of a chunk, numbered as in the XDF specification."""

    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


class Piece(NamedTuple):
    """A chunk, or with no `tag`, bytes that should have held chunks and do not."""

    tag: Tag | None
    stream_id: int  # 0 for the whole file's chunks
    content: bytes


class Numbers(NamedTuple):
    """The samples that are left of a numeric stream."""

    stamps: Floats  # (n,)
    values: np.ndarray  # (n, width)
    intact: Bools  # (n,): false for a sample that was overwritten, wholly or in part
    breaks: tuple[int, ...]  # the samples before which whole chunks may be missing


class _Head(NamedTuple):
    tag: Tag
    stream_id: int
    start: int  # of the content
    end: int


def chunk(tag: Tag, content: bytes, stream_id: int | None = None) -> bytes:
    """A whole chunk: its length, tag, stream id if it has one, and content."""
    head = struct.pack("<H", tag) if stream_id is None else struct.pack("<HI", tag, stream_id)
    return _number(len(head) + len(content)) + head + content


def boundary() -> bytes:
    """A landmark from which readers resume after damage."""
    return chunk(Tag.BOUNDARY, BOUNDARY_MARK)


def element(name: str, fields: Mapping[str, object]) -> ElementTree.Element:
    """An XML element with a child for each field. Characters that XML forbids are replaced."""
    root = ElementTree.Element(name)
    for key, value in fields.items():
        ElementTree.SubElement(root, key).text = NOT_XML.sub("\ufffd", str(value))
    return root


def xml_chunk(tag: Tag, root: ElementTree.Element, stream_id: int | None = None) -> bytes:
    """A header or footer chunk, whose content is `root` in UTF-8."""
    return chunk(tag, ElementTree.tostring(root, "utf-8", xml_declaration=True), stream_id)


def stream_header(
    name: str, kind: str, rate_hz: float, dtype: str, channels: Sequence[Mapping[str, str]]
) -> ElementTree.Element:
    """A stream's `<info>` element. `dtype` is a NumPy name, or "string"."""
    formats = {dtype: name for name, dtype in DTYPES.items()} | {"string": "string"}
    fields = {"name": name, "type": kind, "channel_count": len(channels)}
    root = element("info", fields | {"nominal_srate": rate_hz, "channel_format": formats[dtype]})
    listed = ElementTree.SubElement(ElementTree.SubElement(root, "desc"), "channels")
    listed.extend([element("channel", channel) for channel in channels])
    return root


def pack_numbers(stamps: Floats, values: np.ndarray) -> bytes:
    """Samples, without their count, so that several calls can share a chunk."""
    rows = np.empty(len(stamps), _row(values.dtype, values.shape[1]))
    rows["stamp_bytes"], rows["stamp"], rows["values"] = 8, stamps, values
    return rows.tobytes()


def pack_text(stamp: float, text: str) -> bytes:
    """One text sample with its stamp, for `samples_chunk`."""
    raw = text.encode()
    return struct.pack("<Bd", 8, stamp) + _number(len(raw)) + raw


def samples_chunk(stream_id: int, count: int, packed: bytes) -> bytes:
    """A Samples chunk of `count` samples from `pack_numbers` or `pack_text`."""
    return chunk(Tag.SAMPLES, _number(count) + packed, stream_id)


def read_chunks(file: BinaryIO, stream_ids: Collection[int]) -> Iterator[Piece]:
    """Each whole chunk of one of our own files, and each damaged stretch.

    After damage it goes on at the next valid chunk. Only the samples of `stream_ids` are read.
    """
    size, at = file.seek(0, 2), len(MAGIC)
    head = _head_at(file, at)
    while at < size:
        if head is None or head.end > size:
            resumed = _next_chunk(file, at + 1, size)
            if resumed < size or (head is None and size - at >= HEAD_BYTES):  # not merely cut
                yield Piece(None, 0, b"")
            at, head = resumed, _head_at(file, resumed)
            continue
        following = _head_at(file, head.end)
        doubtful = following is None and size - head.end >= HEAD_BYTES
        if doubtful and _next_chunk(file, head.start, size) < head.end:
            head = None  # its length is wrong
            continue
        if head.tag != Tag.SAMPLES or head.stream_id in stream_ids:
            yield Piece(head.tag, head.stream_id, read_at(file, head.start, head.end - head.start))
        at, head = head.end, following


def read_at(file: BinaryIO, at: int, count: int) -> bytes:
    """Up to `count` bytes of an unbuffered file. A block that the disk cannot read is zeros."""
    try:
        file.seek(at)
        return file.read(count)
    except OSError:
        stop = min(at + count, file.seek(0, 2))
        edges = [at, *range(at - at % BLOCK_BYTES + BLOCK_BYTES, stop, BLOCK_BYTES), stop]
        if len(edges) == 2:
            return bytes(max(stop - at, 0))
        return b"".join(read_at(file, start, end - start) for start, end in pairwise(edges))


def count_in(content: bytes) -> tuple[int, int]:
    """How many samples a Samples chunk says that it has, and the bytes that they take up."""
    return int.from_bytes(content[1 : 1 + content[0]], "little"), len(content) - 1 - content[0]


def unpack_numbers(contents: Sequence[bytes | None], dtype: str, width: int) -> Numbers:
    """The samples in a stream's Samples chunks. None stands where the file is damaged."""
    row = _row(np.dtype(dtype), width)
    packed, breaks = bytearray(), set()
    for content in contents:
        count, size = count_in(content) if content else (0, -1)
        if content and size == count * row.itemsize:
            packed += memoryview(content)[len(content) - size :]
        else:
            breaks.add(len(packed) // row.itemsize)
    rows = np.frombuffer(packed, row)
    intact: Bools = rows["stamp_bytes"] == 8
    if not intact.all():  # random bytes pass for a sample now and then, but not several times
        intact = np.convolve(~intact, np.ones(2 * MARGIN_ROWS + 1), "full") == 0
        intact = intact[MARGIN_ROWS:-MARGIN_ROWS]
    for at in breaks:
        intact[max(at - MARGIN_ROWS, 0) : at] = False
    return Numbers(rows["stamp"], rows["values"], intact, tuple(sorted(breaks)))


def unpack_text(content: bytes) -> list[str]:
    """The texts in a Samples chunk, up to any damage. Fewer than `count_in` shows some."""
    at, texts = 1 + content[0], []
    with suppress(IndexError, UnicodeError):
        while content[at] == 8:
            start = at + 10 + content[at + 9]
            at = start + int.from_bytes(content[at + 10 : start], "little")
            text = content[start:at].decode()
            if not text or at > len(content) or NOT_XML.search(text):
                break
            texts.append(text)
    return texts


def _head_at(file: BinaryIO, at: int) -> _Head | None:
    """The head of the chunk at this byte, if what lies there can be one."""
    raw = read_at(file, at, HEAD_BYTES)
    if not raw or (width := raw[0]) not in (1, 4, 8):
        return None
    end = at + 1 + width + int.from_bytes(raw[1 : 1 + width], "little")
    tag = int.from_bytes(raw[1 + width : 3 + width], "little")
    whole_file = tag in (Tag.FILE_HEADER, Tag.BOUNDARY)
    stream_id = 0 if whole_file else int.from_bytes(raw[3 + width : 7 + width], "little")
    start = at + width + (3 if whole_file else 7)
    if tag not in Tag or not (whole_file or stream_id in STREAM_IDS) or start >= end:
        return None
    return _Head(Tag(tag), stream_id, start, end)


def _next_chunk(file: BinaryIO, at: int, size: int) -> int:
    """Where the first chunk from this byte on begins, or `size`.

    Samples may look like a head, so it must begin as its kind does, and lead to another or the end.
    """
    ids = b"|".join(re.escape(struct.pack("<I", stream_id)) for stream_id in STREAM_IDS)
    tagged = rb"(?:[\x02\x06]\0(?:%b)<\?xml|\x03\0(?:%b)(?:\x01.|\x04....)\x08|\x05\0%b)"
    pattern = rb"(?=(?:\x01.|\x04....)" + tagged % (ids, ids, re.escape(BOUNDARY_MARK)) + b")"
    for first in range(at, size, SEARCH_BYTES):
        for found in re.finditer(pattern, read_at(file, first, SEARCH_BYTES + 32), re.DOTALL):
            head = _head_at(file, first + found.start())
            if not head or head.end > size:
                continue
            if size - head.end < HEAD_BYTES or _head_at(file, head.end):
                return first + found.start()
    return size


def _row(dtype: np.dtype, width: int) -> np.dtype:
    values = ("values", dtype.newbyteorder("<"), (width,))
    return np.dtype([("stamp_bytes", "u1"), ("stamp", "<f8"), values])


def _number(value: int) -> bytes:
    width = 1 if value < 2**8 else 4 if value < 2**32 else 8
    return bytes([width]) + value.to_bytes(width, "little")
