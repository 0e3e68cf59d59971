"""Read a recording's events as cues and frames."""

import numpy as np

from occipita.frames import Frames, flicker, join_frames
from occipita.paradigm import FLICKER, Paradigm
from occipita.recording import Cue, Recording

SMOOTH_REFRESH_HZ = 500.0  # stands for a light with no frames, where no refresh rate is given


def cues_of(recording: Recording, paradigm: Paradigm) -> list[Cue]:
    """Where the person was looking, in order of time."""
    return [
        Cue(event.onset_s, event.onset_s + event.duration_s, event.text)
        for event in sorted(recording.events, key=lambda event: event.onset_s)
        if event.text in paradigm.classes and event.duration_s > 0
    ]


def frames_of(recording: Recording, paradigm: Paradigm) -> Frames | None:
    """The frames recorded, or else those that `flicker` events imply. None: phase unknown."""
    if paradigm.stimulus.phase == "unknown":
        return None
    if recording.frames is not None:
        return recording.frames
    refresh_hz = paradigm.stimulus.refresh_hz or SMOOTH_REFRESH_HZ
    parts = []
    for event in sorted(recording.events, key=lambda event: event.onset_s):
        count = round(event.duration_s * refresh_hz)
        if event.text == FLICKER and count > 1:
            span = flicker(paradigm, event.onset_s + np.arange(count) / refresh_hz, event.onset_s)
            span.luminance[-1] = np.nan  # so that the next span has an onset even if it adjoins
            parts.append(span)
    return join_frames(parts) if parts else None
