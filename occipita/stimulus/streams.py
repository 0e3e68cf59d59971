"""The presenter's LSL streams: each flip's luminances, and markers that open and close spans.

Anyone on the network can read them, so they carry the flicker and the cues, and nothing else.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeoutError

from occipita.core.arrays import Floats
from occipita.core.frames import Frames
from occipita.paradigm import FLICKER, Paradigm
from occipita.stimulus.scene import Scene
from occipita.system import lsl

FRAMES_STREAM = "occipita-frames"
MARKERS_STREAM = "occipita-markers"
CUE = "cue "
CONNECT_S = 10.0
# All that is published of the paradigm. Captions, keys and the like stay private.
PUBLIC: dict[str, Any] = {"stimulus": True, "targets": {"__all__": {"label", "hz", "phase_deg"}}}


@dataclass(frozen=True)
class Marker:
    """The flip at `lsl_s` opened or closed the span called `text`."""

    lsl_s: float
    text: str
    opens: bool

    @property
    def wire(self) -> str:
        """The text that is sent on LSL, such as `flicker start`."""
        return f"{self.text} {'start' if self.opens else 'stop'}"

    @classmethod
    def from_wire(cls, lsl_s: float, wire: str) -> Marker:
        """Parse the text that `wire` gives, received with the stamp `lsl_s`."""
        text, _, edge = wire.rpartition(" ")
        return cls(lsl_s, text, edge == "start")


def spans_of(scene: Scene) -> tuple[str, ...]:
    """The spans that are open while a scene is seen. A label's span is cued flicker: a trial."""
    cue = [scene.cue] if scene.cue is not None and scene.squares and not scene.hidden else []
    return (*(CUE + label for label in cue), *((FLICKER, *cue) if scene.flickers else ()))


def markers_between(before: tuple[str, ...], after: tuple[str, ...], lsl_s: float) -> list[Marker]:
    """Those that close the spans that have ended, innermost first, and then open the new ones."""
    closed = [Marker(lsl_s, text, False) for text in reversed(before) if text not in after]
    return closed + [Marker(lsl_s, text, True) for text in after if text not in before]


class StimulusOutlets:
    """The LSL outlets on which the presenter publishes frames and markers."""

    def __init__(self, paradigm: Paradigm, refresh_hz: float, source_id: str) -> None:
        lsl.configure()
        # No nominal rate: frames drop, and a reader must not smooth their time stamps.
        frames = pylsl.StreamInfo(
            FRAMES_STREAM, "Luminance", len(paradigm.targets), 0.0, "double64", source_id
        )
        frames.set_channel_labels(list(paradigm.labels))
        frames.desc().append_child_value("refresh_hz", repr(refresh_hz))
        frames.desc().append_child_value("paradigm", paradigm.model_dump_json(include=PUBLIC))
        markers = pylsl.StreamInfo(MARKERS_STREAM, "Markers", 1, 0.0, "string", source_id)
        self._markers = pylsl.StreamOutlet(markers)
        self._frames = pylsl.StreamOutlet(frames)
        self._open: tuple[str, ...] = ()

    @property
    def watched(self) -> bool:
        """Whether any program is reading the frames."""
        return self._frames.have_consumers()

    def push(self, flip_s: float, luminance: Floats, spans: tuple[str, ...]) -> None:
        """Publish a frame, and a marker for each span that it closes or opens."""
        if spans != self._open:
            for marker in markers_between(self._open, spans, flip_s):
                self._markers.push_sample([marker.wire], flip_s)
            self._open = spans
        self._frames.push_sample(luminance.tolist(), flip_s)


class StimulusReader:
    """Reads a presenter's frames and markers, with the presenter's own LSL time stamps."""

    def __init__(self, frames: pylsl.StreamInfo, markers: pylsl.StreamInfo) -> None:
        self._frames = pylsl.StreamInlet(frames, recover=False)
        self._markers = pylsl.StreamInlet(markers, recover=False)
        info = self._frames.info(CONNECT_S)
        self.source_id: str = info.source_id()
        targets = json.loads(info.desc().child_value("paradigm"))["targets"]
        self.labels: tuple[str, ...] = tuple(target["label"] for target in targets)
        self.refresh_hz = float(info.desc().child_value("refresh_hz"))
        self.lost = False  # the presenter has gone
        self._markers.open_stream(CONNECT_S)
        self._frames.open_stream(CONNECT_S)

    def pull(self) -> tuple[Frames, list[Marker]]:
        """The frames and markers that have arrived since the last call. It does not wait."""
        frames, markers = self._drain(self._frames), self._drain(self._markers)
        luminance = np.array([sample for sample, _ in frames], dtype=float)
        return (
            Frames(
                np.array([lsl_s for _, lsl_s in frames], dtype=float),
                luminance.reshape(len(frames), len(self.labels)),
            ),
            [Marker.from_wire(lsl_s, sample[0]) for sample, lsl_s in markers],
        )

    def close(self) -> None:
        """Stop both inlets, and drop what they have not delivered."""
        self._frames.close_stream()
        self._markers.close_stream()

    def _drain(self, inlet: pylsl.StreamInlet) -> list[tuple[list, float]]:
        samples = []
        try:
            while (sample := inlet.pull_sample(0.0))[0] is not None:
                samples.append(sample)
        except LostError:
            self.lost = True
        return samples


def open_reader(source_id: str | None, timeout_s: float) -> StimulusReader | None:
    """Read this machine's presenter with this id, or with None any. None if there is none."""
    lsl.configure()
    which = f" and source_id='{source_id}'" if source_id else ""
    query = f"(name='{FRAMES_STREAM}' or name='{MARKERS_STREAM}'){which}"
    local = lsl.local_only(pylsl.resolve_bypred(query, 2, timeout_s))
    found = {(info.source_id(), info.name()): info for info in local}
    for (source, name), frames in found.items():
        if name == FRAMES_STREAM and (markers := found.get((source, MARKERS_STREAM))):
            with suppress(LostError, LslTimeoutError):  # it closed meanwhile
                return StimulusReader(frames, markers)
    return None
