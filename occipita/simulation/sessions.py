"""Whole recordings of a simulated participant, made much faster than real time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from occipita.core.frames import GREY, Frames, join_frames
from occipita.core.recording import Cue, Event, Recording
from occipita.paradigm import FLICKER, IDLE, Paradigm, flicker
from occipita.simulation.participant import Participant, Responder

Span = tuple[float, float]
"""A start and a stop, in seconds."""

REFRESH_HZ = 165.0
BLOCK_S = 20.0  # sampled at a time, to keep the work in the processor's cache


@dataclass(frozen=True)
class Faults:
    """What goes wrong in a recording."""

    eyes_closed: Sequence[Span] = ()
    clenches: Sequence[Span] = ()
    blinks_s: Sequence[float] = ()  # besides those that come by themselves
    flat: Sequence[tuple[str, Span]] = ()  # an electrode, and when
    railed: Sequence[tuple[str, Span]] = ()
    gaps: Sequence[Span] = ()  # lost samples
    latency_step: tuple[float, float] = (0.0, 0.0)  # from this time, responses are this much later
    clock_error: float = 0.0  # 0.003: the screen runs 0.3% slow against the amplifier
    dropped_frames: float = 0.0  # the share of flips that are missed
    no_frames: bool = False  # only `flicker` events are kept, so the last two faults are hidden


def simulate_recording(
    paradigm: Paradigm,
    cues: Sequence[Cue],
    duration_s: float,
    seed: int,
    responder: Responder = "typical",
    *,
    day: int = 1,
    channels: Sequence[str] | None = None,
    rate_hz: float = 250.0,
    flickers: Sequence[Span] | None = None,
    reaction_s: float = 0.0,
    faults: Faults | None = None,
) -> Recording:
    """The person `seed` follows `cues`, `reaction_s` late, and is idle between them.

    The targets flicker throughout, or in `flickers`. `channels` defaults to the paradigm's.
    """
    faults = faults or Faults()
    flickers = [(0.0, duration_s)] if flickers is None else flickers
    refresh_hz = paradigm.stimulus.refresh_hz or REFRESH_HZ
    frames = _frames(paradigm, flickers, refresh_hz, faults, np.random.default_rng([seed, 2, day]))
    person = Participant(seed, responder, channels or paradigm.channels, rate_hz, day=day)
    person.show(frames)
    for cue in sorted(cues, key=lambda cue: cue.start_s):
        target = None if cue.label == IDLE else paradigm.labels.index(cue.label)
        person.look(target, cue.start_s + reaction_s)
        person.look(None, cue.stop_s + reaction_s)

    eeg = np.empty((round(duration_s * rate_hz), len(person.channels)))
    cuts = np.round(np.array(_changes_s(faults, duration_s)) * rate_hz).astype(int)
    for start, stop in pairwise(np.unique(np.clip(cuts, 0, len(eeg)))):
        now_s = (start + 0.5) / rate_hz
        _apply_faults(person, faults, now_s)
        eeg[start:stop] = person.sample(stop - start)
        if _during(faults.gaps, now_s):
            eeg[start:stop] = np.nan

    events = [Event(start_s, stop_s - start_s, FLICKER) for start_s, stop_s in flickers]
    events += [Event(cue.start_s, cue.stop_s - cue.start_s, cue.label) for cue in cues]
    return Recording(
        eeg,
        rate_hz,
        person.channels,
        tuple(sorted(events, key=lambda event: event.onset_s)),
        amplifier="simulator",
        paradigm=paradigm,
        refresh_hz=refresh_hz,
        frames=None if faults.no_frames else frames,
    )


def simulate_calibration(
    paradigm: Paradigm,
    seed: int,
    responder: Responder = "typical",
    *,
    day: int = 0,
    trials_per_class: int | None = None,
    channels: Sequence[str] | None = None,
    rate_hz: float = 250.0,
    faults: Faults | None = None,
) -> Recording:
    """The paradigm's calibration trials, each class once in every round, in a random order."""
    timing, rng = paradigm.calibration, np.random.default_rng([seed, 3, day])
    classes = paradigm.classes if timing.idle else paradigm.labels
    rounds = range(trials_per_class or timing.trials_per_class)
    labels = [classes[index] for _ in rounds for index in rng.permutation(len(classes))]
    trial_s = timing.cue_s + timing.flicker_s + timing.rest_s
    starts_s = [1 + timing.cue_s + index * trial_s for index in range(len(labels))]
    spans = [(start_s, start_s + timing.flicker_s) for start_s in starts_s]
    return simulate_recording(
        paradigm,
        [Cue(*span, label) for span, label in zip(spans, labels, strict=True)],
        2 + len(labels) * trial_s,
        seed,
        responder,
        day=day,
        channels=channels,
        rate_hz=rate_hz,
        flickers=spans,
        faults=faults,
    )


def random_cues(
    paradigm: Paradigm, count: int, seed: int, gaze_s: float = 3.0, idle_s: float = 3.0
) -> list[Cue]:
    """`count` gazes, each after an idle cue, that visit every target equally often."""
    rng, cues = np.random.default_rng(seed), []
    for index, target in enumerate(rng.permutation(np.arange(count) % len(paradigm.targets))):
        start_s = idle_s + index * (gaze_s + idle_s)
        cues += [Cue(start_s - idle_s, start_s, IDLE)] if idle_s else []
        cues += [Cue(start_s, start_s + gaze_s, paradigm.labels[target])]
    return cues


def _frames(
    paradigm: Paradigm,
    flickers: Sequence[Span],
    refresh_hz: float,
    faults: Faults,
    rng: np.random.Generator,
) -> Frames:
    """The flips of each flicker, with one grey frame for each still stretch."""
    grey = np.full((1, len(paradigm.targets)), GREY)
    parts = [Frames(np.array([-1.0]), grey)]
    slow = 1 + faults.clock_error
    for start_s, stop_s in flickers:
        age_s = np.arange(round((stop_s - start_s) * refresh_hz / slow)) / refresh_hz
        age_s = age_s[(rng.random(len(age_s)) >= faults.dropped_frames) | (age_s == 0)]
        parts += [Frames(start_s + age_s * slow, flicker(paradigm, age_s, 0.0).luminance)]
        parts += [Frames(np.array([stop_s]), grey)]
    frames = join_frames(parts)
    shown = np.append(np.diff(frames.time_s) > 1e-9, True) & (frames.time_s >= 0)
    return Frames(frames.time_s[shown], frames.luminance[shown])


def _changes_s(faults: Faults, duration_s: float) -> list[float]:
    """The times between which nothing about the participant changes."""
    spans = [*faults.eyes_closed, *faults.clenches, *faults.gaps]
    spans += [span for _, span in (*faults.flat, *faults.railed)]
    times_s = [time_s for span in spans for time_s in span] + list(faults.blinks_s)
    return [*times_s, faults.latency_step[0], *np.arange(0, duration_s, BLOCK_S), duration_s]


def _apply_faults(person: Participant, faults: Faults, now_s: float) -> None:
    """Put the participant in the state that the faults give for a time."""
    person.eyes_closed = _during(faults.eyes_closed, now_s)
    person.clenching = _during(faults.clenches, now_s)
    person.extra_latency_s = faults.latency_step[1] if now_s >= faults.latency_step[0] else 0.0
    if any(0 <= now_s - time_s < 1 / person.rate_hz for time_s in faults.blinks_s):
        person.blink()
    for label, _ in (*faults.flat, *faults.railed):
        person.set_electrode(label, None)
    for label, span in faults.flat:
        if _during([span], now_s):
            person.set_electrode(label, "flat")
    for label, span in faults.railed:
        if _during([span], now_s):
            person.set_electrode(label, "railed")


def _during(spans: Sequence[Span], time_s: float) -> bool:
    return any(start_s <= time_s < stop_s for start_s, stop_s in spans)
