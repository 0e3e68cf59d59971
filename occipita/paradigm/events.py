"""Read a recording's events as cues and frames."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from unicodedata import normalize

import numpy as np

from occipita.core.errors import UserError
from occipita.core.frames import Frames, join_frames
from occipita.core.recording import Cue, Event, Recording
from occipita.paradigm.model import FLICKER, Events, Paradigm, flicker
from occipita.paradigm.waveform import describe_waveforms

SMOOTH_REFRESH_HZ = 500.0  # stands for a light with no frames, where no refresh rate is given
PULSE_S = 0.1  # an event no longer than this marks an instant


def cues_of(recording: Recording, paradigm: Paradigm) -> list[Cue]:
    """Where the person was looking, in order of time."""
    rules = _rules(recording, paradigm)
    cues = [
        Cue(max(0.0, trial.start_s + rules.offset_s), trial.stop_s, trial.label)
        for trial in _trials(recording, paradigm)
    ]
    return [cue for cue in cues if cue.stop_s - cue.start_s > PULSE_S]


def frames_of(recording: Recording, paradigm: Paradigm) -> Frames | None:
    """The frames recorded, or else those that `flicker` events imply. None: phase unknown."""
    if paradigm.stimulus.phase == "unknown":
        return None
    if recording.frames is not None:
        return _frames_for(paradigm, recording.frames, recording.paradigm or paradigm)
    refresh_hz = paradigm.stimulus.refresh_hz or recording.refresh_hz or SMOOTH_REFRESH_HZ
    parts = []
    for span in flickers_of(recording, paradigm):
        count = round((span.stop_s - span.start_s) * refresh_hz)
        if count > 1:
            part = flicker(paradigm, span.start_s + np.arange(count) / refresh_hz, span.start_s)
            part.luminance[-1] = np.nan  # so that the next span has an onset even if it adjoins
            parts.append(part)
    return join_frames(parts) if parts else None


def flickers_of(recording: Recording, paradigm: Paradigm) -> list[Cue]:
    """The spans of flicker. Where another program marks none, each trial starts its own."""
    rules = _rules(recording, paradigm)
    spans = _spans(recording, paradigm, rules.model_copy(update={"start": ()}), (FLICKER,))
    return spans if spans or rules == Events() else _trials(recording, paradigm)


def _frames_for(paradigm: Paradigm, frames: Frames, shown: Paradigm) -> Frames:
    """Match targets by waveform, since one may have been dropped or moved since the recording."""
    match = paradigm.match(shown)
    if match.missing:
        raise UserError(
            f"This session showed {describe_waveforms(shown.waveforms)}, and no target at "
            f"{describe_waveforms(match.missing_waveforms)}. Use a paradigm or a profile with its "
            "frequencies."
        )
    if match.indices == list(range(len(shown.targets))):
        return frames
    return Frames(frames.time_s, frames.luminance[:, match.indices])


def _rules(recording: Recording, paradigm: Paradigm) -> Events:
    """The paradigm's event rules, or none where they were written for another program's files."""
    rules = paradigm.events
    if recording.paradigm is not None:
        return Events()
    if rules.labels:
        mapped = _matcher(rules.labels)
        if not any(mapped(event.text) for event in recording.events):
            return Events()
    return rules


def _trials(recording: Recording, paradigm: Paradigm) -> list[Cue]:
    """Each trial, from its beginning (before the offset) to its end."""
    rules = _rules(recording, paradigm)
    trials = _spans(recording, paradigm, rules, paradigm.classes)
    mapped = _matcher(rules.labels)
    if not trials and any(mapped(event.text) in paradigm.classes for event in recording.events):
        raise UserError(
            "The events under [events.labels] are in the recording, but mark no trial with a "
            "length. Under [events], give `duration_s`, `stop` or `gap_s`, and check `start` and "
            "`stop` against what `occipita inspect` lists."
        )
    return trials


def _spans(
    recording: Recording, paradigm: Paradigm, rules: Events, wanted: tuple[str, ...]
) -> list[Cue]:
    """The spans of the `wanted` labels. Each ends by the next one's start."""
    mapped = {text: normalize("NFC", label) for text, label in rules.labels.items()}
    label_of = _matcher({label: label for label in (*paradigm.classes, FLICKER)} | mapped)
    events = sorted(recording.events, key=lambda event: event.onset_s)
    if rules == Events() and recording.paradigm is None:
        events = _pair_markers(events)
    marks = [
        Cue(event.onset_s, event.onset_s + event.duration_s, label)
        for event in events
        if (label := label_of(event.text)) and label in wanted
    ]
    stops_s = _onsets(events, rules.stop)
    until_stop = np.inf if rules.stop and not rules.start else None
    marks = _join_repeats(marks, rules.gap_s or until_stop, stops_s)
    if rules.start:
        marks = _move_to_starts(marks, _onsets(events, rules.start))

    spans = []
    next_starts_s = [mark.start_s for mark in marks[1:]] + [np.inf]
    for mark, next_s in zip(marks, next_starts_s, strict=False):
        stop_s = mark.stop_s
        if rules.duration_s and (mark.label != FLICKER or stop_s - mark.start_s <= PULSE_S):
            stop_s = mark.start_s + rules.offset_s + rules.duration_s
        if (marked_s := _first_after(stops_s, mark.start_s)) <= min(next_s, recording.duration_s):
            stop_s = min(stop_s, marked_s) if rules.duration_s else marked_s
        stop_s = min(stop_s, next_s + max(0.0, rules.offset_s), recording.duration_s)
        if stop_s - mark.start_s > PULSE_S:
            spans.append(replace(mark, stop_s=stop_s))
    return spans


def _pair_markers(events: list[Event]) -> list[Event]:
    """Read `8Hz start` and `8Hz stop`, as the presenter sends them over LSL, as one event."""
    paired, opened_s = list(events), {}
    for event in events:
        text, _, edge = event.text.rpartition(" ")
        if edge == "start":
            opened_s[text] = event.onset_s
        elif edge == "stop" and (start_s := opened_s.pop(text, None)) is not None:
            paired.append(Event(start_s, event.onset_s - start_s, text))
    return sorted(paired, key=lambda event: event.onset_s)


def _onsets(events: list[Event], texts: tuple[str, ...]) -> np.ndarray:
    matches = _matcher(dict.fromkeys(texts, "yes"))
    return np.array([event.onset_s for event in events if matches(event.text)])


def _first_after(times_s: np.ndarray, time_s: float) -> float:
    index = np.searchsorted(times_s, time_s, side="right")
    return float(times_s[index]) if index < len(times_s) else np.inf


def _join_repeats(marks: list[Cue], gap_s: float | None, stops_s: np.ndarray) -> list[Cue]:
    """With no `gap_s`, only instants join: some amplifiers mark every sample of a trigger."""
    joined: list[Cue] = []
    for mark in marks:
        reach_s = gap_s or (PULSE_S if mark.stop_s - mark.start_s <= PULSE_S else -np.inf)
        if (
            joined
            and (last := joined[-1]).label == mark.label
            and mark.start_s - last.stop_s <= reach_s
            and mark.start_s < _first_after(stops_s, last.start_s)
        ):
            joined[-1] = replace(last, stop_s=max(last.stop_s, mark.stop_s))
        else:
            joined.append(mark)
    return joined


def _move_to_starts(marks: list[Cue], starts_s: np.ndarray) -> list[Cue]:
    """Move each mark to the first start that follows it, if that comes before the next mark."""
    moved = []
    for mark, next_s in zip(marks, [mark.start_s for mark in marks[1:]] + [np.inf], strict=False):
        if (start_s := _first_after(starts_s, mark.start_s - 1e-6)) < next_s:
            moved.append(Cue(start_s, start_s, mark.label))
    return moved


def loosely(text: str) -> str:
    """The text for loose comparison: without case, spaces or a code's trailing `.0`."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", "".join(normalize("NFKC", text).split()).casefold())


def _matcher(table: Mapping[str, str]) -> Callable[[str], str | None]:
    """Look a text up exactly, then loosely, then without its kind (`Stimulus/`), then by `*`."""
    loose = {loosely(text): value for text, value in table.items()}
    patterns = [
        (re.compile(".*".join(map(re.escape, text.split("*")))), value)
        for text, value in loose.items()
        if "*" in text and text != loosely(value)  # a target's own label is no pattern
    ]

    @cache
    def look_up(text: str) -> str | None:
        key = loosely(text)
        found = table.get(text) or loose.get(key) or loose.get(key.partition("/")[2])
        return found or next((value for form, value in patterns if form.fullmatch(key)), None)

    return look_up
