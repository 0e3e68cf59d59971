"""XDF 1.0's chunks, as bytes.

pyxdf cannot write. It also reads one sample at a time and fills a cut sample with leftovers, so our
own files, where every sample has a stamp, are read here too.
"""

import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np

from occipita.arrays import Floats

MAGIC = b"XDF:"
DTYPES = {
    "float32": "float32",
    "double64": "float64",
    **{name: name for name in ("int8", "int16", "int32", "int64")},
}


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


def chunk(tag: Tag, content: bytes, stream_id: int | None = None) -> bytes:
    head = struct.pack("<H", tag) if stream_id is None else struct.pack("<HI", tag, stream_id)
    return _number(len(head) + len(content)) + head + content


def boundary() -> bytes:
    """A landmark from which readers resume after damage."""
    return chunk(Tag.BOUNDARY, bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4"))


def element(name: str, fields: Mapping[str, object]) -> ElementTree.Element:
    root = ElementTree.Element(name)
    for key, value in fields.items():
        ElementTree.SubElement(root, key).text = str(value)
    return root


def xml_chunk(tag: Tag, root: ElementTree.Element, stream_id: int | None = None) -> bytes:
    return chunk(tag, ElementTree.tostring(root, "utf-8", xml_declaration=True), stream_id)


def stream_header(
    name: str, kind: str, rate_hz: float, dtype: str, channels: Sequence[Mapping[str, str]]
) -> ElementTree.Element:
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
    raw = text.encode()
    return struct.pack("<Bd", 8, stamp) + _number(len(raw)) + raw


def samples_chunk(stream_id: int, count: int, packed: bytes) -> bytes:
    return chunk(Tag.SAMPLES, _number(count) + packed, stream_id)


def read_chunks(file: BinaryIO, stream_ids: Collection[int]) -> Iterator[tuple[int, int, bytes]]:
    """Tag, stream id (or 0) and content of each whole chunk, until the file ends or is damaged.

    Only the headers and footers of streams other than `stream_ids` are read.
    """
    size = file.seek(0, 2)
    file.seek(0)
    if file.read(len(MAGIC)) != MAGIC:
        return
    while (width := file.read(1)) in (b"\x01", b"\x04", b"\x08"):
        end = int.from_bytes(file.read(width[0]), "little") + file.tell()
        tag = int.from_bytes(file.read(2), "little")
        whole_file = tag in (Tag.FILE_HEADER, Tag.BOUNDARY)
        stream_id = 0 if whole_file else int.from_bytes(file.read(4), "little")
        if not file.tell() < end <= size:
            return
        if tag != Tag.SAMPLES or stream_id in stream_ids:
            yield tag, stream_id, file.read(end - file.tell())
        file.seek(end)


def unpack_numbers(contents: Sequence[bytes], dtype: str, width: int) -> tuple[Floats, np.ndarray]:
    """The stamps (n,) and values (n, width) in some Samples chunks."""
    packed = bytearray().join(memoryview(content)[1 + content[0] :] for content in contents)
    rows = np.frombuffer(packed, _row(np.dtype(dtype), width))
    return rows["stamp"], rows["values"]


def unpack_text(content: bytes) -> Iterator[str]:
    at = 1 + content[0]
    while at < len(content):
        start = at + 10 + content[at + 9]
        at = start + int.from_bytes(content[at + 10 : start], "little")
        yield content[start:at].decode()


def _row(dtype: np.dtype, width: int) -> np.dtype:
    values = ("values", dtype.newbyteorder("<"), (width,))
    return np.dtype([("stamp_bytes", "u1"), ("stamp", "<f8"), values])


def _number(value: int) -> bytes:
    width = 1 if value < 2**8 else 4 if value < 2**32 else 8
    return bytes([width]) + value.to_bytes(width, "little")
