"""A recording in memory. Every time is the sample count, lost samples included, over the rate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from occipita.core.arrays import Floats
from occipita.core.frames import Frames

if TYPE_CHECKING:
    from occipita.paradigm import Paradigm


@dataclass(frozen=True)
class Event:
    """An annotation or a marker, in the words of the software that wrote it."""

    onset_s: float
    duration_s: float
    text: str


@dataclass(frozen=True)
class Cue:
    """A span in which the person looked at the target `label`, or was idle."""

    start_s: float
    stop_s: float
    label: str


@dataclass(frozen=True)
class Command:
    """A choice. With hold-to-repeat, a press is followed by repeats and then by one release."""

    time_s: float
    label: str
    confidence: float
    kind: Literal["press", "repeat", "release"] = "press"


@dataclass(frozen=True)
class Control:
    """An input to the pipeline other than samples and frames, fed at `time_s`.

    arm, disarm: commands may, or may not, be sent. skip: the next `value` seconds go undecoded.
    reconnect: the latency may have changed. budget: `value` false commands a minute.
    repeat: hold-to-repeat every `value` seconds, or off with 0.
    """

    time_s: float
    kind: Literal["arm", "disarm", "skip", "reconnect", "budget", "repeat"]
    value: float = 0.0


@dataclass(frozen=True)
class Recording:
    """EEG (samples, channels) as stored, with NaN rows for lost samples, and what went with it."""

    eeg: Floats
    rate_hz: float
    channels: tuple[str, ...]
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()  # what the user should know: gaps, doubtful units, a cut file
    amplifier: str | None = None
    # The rest is known only for our own sessions.
    paradigm: Paradigm | None = None
    refresh_hz: float | None = None
    frames: Frames | None = None
    frames_fed_s: Floats | None = None  # (frames,): when the live pipeline was given each
    controls: tuple[Control, ...] = ()

    @property
    def duration_s(self) -> float:
        """The length of the EEG, lost samples included."""
        return len(self.eeg) / self.rate_hz
