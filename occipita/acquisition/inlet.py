"""Any amplifier that has an LSL stream: finding it, reading it, and finding it again."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pylsl
from pylsl import StreamInfo as Info
from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeout

from occipita.acquisition.amplifier import Chunk, NoStream, SeveralStreams, StreamDescription
from occipita.acquisition.labels import name_channels, recall_channels
from occipita.acquisition.stamps import StampReader
from occipita.acquisition.xdf import DTYPES
from occipita.core.errors import UserError
from occipita.system.lsl import configure, in_scope, local_only, searches_network

EEG_TYPES = ("eeg", "exg")
SEARCH_S = 1.0  # every stream answers within one round, so a second one is never overlooked
REPLY_S = 5.0
SILENCE_S = 2.0  # after this, look for a restarted stream even though the old one has not closed
OFFSET_EVERY_S = 5.0
LISTEN_S = (1.0, 6.0)  # the most that connecting waits for the rate: usually, and if it seems wrong


def find_streams(wait_s: float = SEARCH_S) -> list[StreamDescription]:
    """The EEG streams that are running now."""
    configure()
    running = in_scope(pylsl.resolve_streams(wait_s))
    return [recall_channels(stream) for _, stream in _matching(running, None)]


def connect(
    name: str | None = None, channels: Sequence[str] | None = None, wait_s: float = 10.0
) -> LslAmplifier:
    """Open the stream with this name, name@host or source id, or else the only EEG stream."""
    configure()
    deadline = pylsl.local_clock() + wait_s
    while True:
        running = in_scope(pylsl.resolve_streams(SEARCH_S))
        found = _matching(running, name)
        if len(found) > 1:
            raise _several([recall_channels(stream) for _, stream in found])
        if found:
            info, own = found[0]
            _check(info)
            stream = name_channels(own, channels) if channels else recall_channels(own)
            with suppress(LostError, LslTimeout):
                return LslAmplifier(info, own, stream, running, name == own.source_id != own.name)
        if pylsl.local_clock() >= deadline:
            raise _absent(name, running)


class LslAmplifier:
    """An `Amplifier` on an LSL inlet. Stamps are not dejittered, which would hide lost samples.

    liblsl's own recovery is off. It is silent, and it follows a source id, which some programs
    leave out, change at each start, or share between streams.
    """

    def __init__(
        self,
        info: Info,
        own: StreamDescription,
        stream: StreamDescription,
        running: list[Info],
        by_id: bool,
    ) -> None:
        self.stream = stream
        self.trouble: str | None = None
        self._own, self._by_id, self._local = own, by_id, bool(local_only([info]))
        self._inlet: pylsl.StreamInlet | None = None
        self._resolver: pylsl.ContinuousResolver | None = None  # only while it is away
        self._restarted, self._next_try = False, 0.0
        # Where another stream has the same name, only the source id identifies this one.
        self._duplicates = {each.uid() for each in self._same_name(running)} - {info.uid()}
        self._open(info)
        self._listen()

    def pull(self, timeout_s: float) -> Chunk | None:
        """The samples that have arrived, or None. A silent stream is looked for again."""
        if self._inlet is None:
            time.sleep(timeout_s)
        else:
            try:
                samples, stamps = self._inlet.pull_chunk(timeout_s, min_samples=1, as_numpy=True)
            except LostError:
                self._inlet = None
            else:
                if len(stamps):
                    return self._chunk(stamps.copy(), samples.copy())  # frees the large buffer
        if self._inlet is None or pylsl.local_clock() - self._heard > SILENCE_S:
            with suppress(LostError, LslTimeout):
                self._reopen()
        return None

    def discard(self) -> None:
        """Empty the inlet, and restart the count from which the rate is measured."""
        if self._inlet is not None:
            self._inlet.flush()
        self._stamps.interrupt()

    def impedance(self) -> None:
        """Always None, since an LSL stream cannot be asked for impedances."""
        return None

    def close(self) -> None:
        """Disconnect, and stop any search for the stream."""
        self._inlet = self._resolver = None  # pylsl disconnects as they are dropped

    def _open(self, info: Info) -> None:
        inlet = pylsl.StreamInlet(info, recover=False)
        self._offset_s = inlet.time_correction(REPLY_S)
        inlet.open_stream(REPLY_S)
        self._inlet, self._uid, self._created = inlet, info.uid(), info.created_at()
        self._heard = self._corrected = pylsl.local_clock()
        self._stamps = StampReader(self._own.rate_hz, self.stream.rate_hz)

    def _listen(self) -> None:
        """Measure the rate before a session is built on it."""
        started, reader, suspect = pylsl.local_clock(), self._stamps, False
        while not reader.settled and pylsl.local_clock() - started < LISTEN_S[suspect]:
            self.pull(0.05)
            suspect |= reader.suspect

    def _chunk(self, stamps: np.ndarray, samples: np.ndarray) -> Chunk:
        self._heard = now = pylsl.local_clock()
        self._resolver = None
        if now - self._corrected > OFFSET_EVERY_S and self._inlet is not None:
            self._corrected = now
            with suppress(LostError, LslTimeout):
                self._offset_s = self._inlet.time_correction(0.0)
        stamps, offset_s = self._stamps.read(stamps, self._offset_s, now)
        if self._stamps.rate_hz != self.stream.rate_hz:
            self.stream = _at_rate(self.stream, self._stamps.rate_hz, self._own.rate_hz)
        restarted, self._restarted = self._restarted, False
        return Chunk(stamps, samples, offset_s, restarted=restarted)

    def _same_name(self, running: list[Info]) -> list[Info]:
        own = (self._own.name, self._own.host)
        found = [info for info in running if (info.name(), info.hostname()) == own]
        return local_only(found) if self._local else in_scope(found)

    def _reopen(self) -> None:
        if pylsl.local_clock() < self._next_try:
            return
        own = self._own
        self._resolver = self._resolver or pylsl.ContinuousResolver(forget_after=SILENCE_S)
        running = self._same_name(self._resolver.results())
        last_heard = self._heard - self._offset_s  # on its own machine's clock
        self._duplicates |= {
            i.uid() for i in running if self._created < i.created_at() < last_heard
        }
        found = [info for info in running if info.uid() not in self._duplicates]
        same = [info for info in found if own.source_id and info.source_id() == own.source_id]
        found = same if same or self._duplicates or self._by_id else found
        if len(found) != 1 or (self._inlet is not None and found[0].uid() == self._uid):
            return
        self._resolver = None
        self._next_try = pylsl.local_clock() + SEARCH_S
        new = _describe(found[0])
        if (new.rate_hz, new.channels, new.dtype) != (own.rate_hz, own.channels, own.dtype):
            self.trouble = (
                f"The stream {own.name} came back with other channels or another rate. "
                "Restore its settings, or start a new session."
            )
            return
        self._open(found[0])
        self._restarted, self.trouble = True, None


def _at_rate(stream: StreamDescription, rate_hz: float, stated_hz: float) -> StreamDescription:
    """Its description changes too, so that other programs read the recording at the true rate."""
    xml = re.sub(r"(?<=<nominal_srate>)[^<]*", str(rate_hz), stream.xml, count=1)
    stated = None if rate_hz == stated_hz else stated_hz
    return replace(stream, rate_hz=rate_hz, stated_hz=stated, xml=xml)


def _matching(running: list[Info], name: str | None) -> list[tuple[Info, StreamDescription]]:
    found = []
    for info in running:
        names = (info.name(), f"{info.name()}@{info.hostname()}", info.source_id())
        if name in names if name else _is_eeg(info):
            with suppress(LostError, LslTimeout):
                found.append((info, _describe(info)))
    return sorted(found, key=lambda entry: (entry[1].address, entry[1].source_id))


def _is_eeg(info: Info) -> bool:
    return info.type().strip().lower() in EEG_TYPES and info.channel_format() != pylsl.cf_string


def _describe(info: Info) -> StreamDescription:
    xml = pylsl.StreamInlet(info, recover=False).info(REPLY_S).as_xml()
    try:
        root = ElementTree.fromstring(xml)
    except ElementTree.ParseError:  # liblsl passes on a description that no XDF reader could open
        root = ElementTree.fromstring(xml := info.as_xml())  # which has none
    count = info.channel_count()
    listed = root.findall("desc/channels/channel")
    if len(listed) != count:  # then which entry is which column is unknown
        listed = [ElementTree.Element("channel")] * count
    labels = [(entry.findtext("label") or entry.findtext("name") or "").strip() for entry in listed]
    return StreamDescription(
        name=info.name(),
        rate_hz=info.nominal_srate(),
        channels=tuple(label or str(column + 1) for column, label in enumerate(labels)),
        types=tuple(entry.findtext("type", "") for entry in listed),
        units=tuple(entry.findtext("unit", "") for entry in listed),
        host=info.hostname(),
        source_id=info.source_id(),
        dtype=DTYPES.get(root.findtext("channel_format", ""), "string"),
        labelled=any(labels),
        xml=xml,
    )


def _check(info: Info) -> None:
    if info.channel_format() == pylsl.cf_string:
        raise UserError(f"The stream {info.name()} carries text, not EEG. Choose another stream.")
    if info.nominal_srate() <= 0:
        raise UserError(
            f"The stream {info.name()} states no sampling rate. Set the rate in the program that "
            "sends it, or choose its stream of raw EEG."
        )


def _several(streams: list[StreamDescription]) -> SeveralStreams:
    def handle(stream: StreamDescription) -> str:
        for kind in ("name", "address", "source_id"):
            value = getattr(stream, kind)
            if value and sum(getattr(other, kind) == value for other in streams) == 1:
                return str(value)
        return f"{stream.address} (stop or rename its twin)"

    choices = "; ".join(
        f"{handle(stream)} ({len(stream.channels)} channels at {stream.rate_hz:g} Hz)"
        for stream in streams
    )
    return SeveralStreams(
        f"Several streams were found. Choose one with --stream: {choices}.", streams
    )


def _absent(name: str | None, running: list[Info]) -> NoStream:
    what = f"No stream called {name}" if name else "No EEG stream"
    if searches_network():
        where = "on the network. Start the amplifier's LSL stream, and check both firewalls."
    else:
        where = (
            "on this machine. Start the amplifier's LSL stream or, if it runs on another "
            "machine, add --network."
        )
    others = sorted({f"{info.name()} ({info.type()})" for info in running})
    seen = f" These streams are running: {', '.join(others)}." if others else ""
    return NoStream(f"{what} was found {where}{seen}")
