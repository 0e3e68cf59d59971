"""The interface of a source of live EEG, and the chunks that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from occipita.core.arrays import Floats, Ints
from occipita.core.channels import is_eeg
from occipita.core.errors import UserError


@dataclass(frozen=True)
class StreamDescription:
    """An amplifier's stream. `channels`, `types` and `units` have an entry for every column."""

    name: str
    rate_hz: float
    channels: tuple[str, ...]
    types: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    host: str = ""
    source_id: str = ""
    dtype: str = "float64"
    labelled: bool = True
    own_labels: tuple[str, ...] = ()  # the stream's own, where the user has renamed them
    stated_hz: float | None = None  # what it claims, where `rate_hz` was measured to differ
    xml: str = field(default="", repr=False, compare=False)  # its LSL description

    @property
    def address(self) -> str:
        """`name@host`, or the name alone where there is no host."""
        return f"{self.name}@{self.host}" if self.host else self.name

    @property
    def rate_note(self) -> str | None:
        """What to tell the user, if its stated rate is not the one in use."""
        if self.stated_hz is None:
            return None
        return (
            f"{self.name} states a rate of {self.stated_hz:g} Hz, but sends {self.rate_hz:g} Hz. "
            "The measured rate is used."
        )

    @property
    def is_eeg(self) -> tuple[bool, ...]:
        """For each column, whether both its label and its type allow it to be EEG."""
        types = self.types or ("",) * len(self.channels)
        return tuple(
            is_eeg(label) and is_eeg(kind) for label, kind in zip(self.channels, types, strict=True)
        )

    @property
    def eeg_channels(self) -> tuple[str, ...]:
        """The labels of the EEG columns, without triggers and other sensors."""
        return tuple(label for label, eeg in zip(self.channels, self.is_eeg, strict=True) if eeg)


@dataclass(frozen=True)
class Chunk:
    """Samples (n, columns) and their stamps (n,) in seconds."""

    stamps: Floats
    samples: Floats
    offset_s: float = 0.0  # added to the stamps, this gives this machine's LSL time
    lost: Ints | None = None  # (n,): before each sample, where a packet counter tells
    restarted: bool = False  # the first since a reconnection


class Amplifier(Protocol):
    """Reconnects by itself: while it is away, `pull` gives nothing."""

    stream: StreamDescription  # replaced if its rate is measured to be another
    trouble: str | None  # why it cannot come back unaided, and the remedy

    def pull(self, timeout_s: float) -> Chunk | None:
        """Whatever has arrived, as soon as anything has."""
        ...

    def discard(self) -> None:
        """Drop what arrived while nobody was pulling."""
        ...

    def impedance(self) -> dict[str, float] | None:
        """Each electrode's impedance in ohms, if this amplifier can measure it."""
        ...

    def close(self) -> None:
        """Disconnect for good, and stop reconnecting."""


class NoStream(UserError):
    """Nothing was found yet. The caller may try again."""


class SeveralStreams(UserError):
    """More than one stream matches, so the user must choose among `streams`."""

    def __init__(self, message: str, streams: Sequence[StreamDescription] = ()) -> None:
        super().__init__(message)
        self.streams = tuple(streams)
