"""What a recording holds, and a paradigm to start from."""

import json
import re
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from occipita.acquisition.files.read import Contents
from occipita.acquisition.losses import count_losses, describe_missing
from occipita.acquisition.quality import assess
from occipita.core.channels import find_channels, is_eeg, posterior
from occipita.core.errors import UserError
from occipita.core.recording import Event, Recording
from occipita.paradigm import FLICKER, IDLE, Paradigm, paradigm_toml
from occipita.paradigm.events import PULSE_S, cues_of, frames_of

SEGMENT_S = 4.0
SEGMENTS = 15  # spread over the recording, to rate its electrodes on
MAX_LISTED = 30  # kinds of event
FREQUENCY = re.compile(r"(\d+(?:\.\d+)?) ?hz", re.IGNORECASE)
REST = re.compile(r"idle|rest|33024$", re.IGNORECASE)
OPENVIBE_START, OPENVIBE_STOP = "32779", "32780"


def describe(contents: Contents, paradigm: Paradigm | None = None) -> dict[str, Any]:
    """Everything that `inspect` says, as JSON. With a paradigm, also the trials that it finds."""
    recording = contents.recording
    is_session = recording.paradigm is not None  # which keeps every column
    columns = [at for at, label in enumerate(recording.channels) if is_eeg(label) or not is_session]
    channels = [recording.channels[at] for at in columns]
    others = [label for at, label in enumerate(recording.channels) if at not in columns]
    states = _states(recording, columns)
    losses = count_losses(recording.eeg, recording.rate_hz, recording.channels, columns)
    missing = describe_missing(losses.partial) if is_session else ()  # other files' notes have it
    notes = list(dict.fromkeys([*recording.notes, *missing]))
    facts = {
        "file": str(contents.path),
        "format": contents.format,
        "amplifier": recording.amplifier,
        "rate_hz": recording.rate_hz,
        "duration_s": recording.duration_s,
        "lost_s": losses.lost_s,
        "channels": channels,
        "posterior": posterior(channels),
        "not_eeg": [*others, *contents.unused],
        **{
            state: [label for label, found in zip(channels, states, strict=True) if found == state]
            for state in ("flat", "railed")
        },
        "events": [asdict(event) for event in recording.events],
        "event_counts": {text: len(events) for text, events in _by_text(recording).items()},
        "notes": notes,
        "paradigm": starter_paradigm(recording),
    }
    if paradigm is not None:
        try:
            find_channels(recording.channels, paradigm.channels)
        except UserError as error:
            facts["notes"] = [*notes, str(error)]
        facts["cues"] = [asdict(cue) for cue in cues_of(recording, paradigm)]
        facts["phase"] = "unknown" if frames_of(recording, paradigm) is None else "known"
    return facts


def as_text(facts: dict[str, Any]) -> str:
    """What `describe` found, as lines for a terminal."""
    rows = {
        "Format": facts["format"],
        "Amplifier": facts["amplifier"],
        "Rate": f"{facts['rate_hz']:g} Hz",
        "Duration": f"{facts['duration_s']:.3f} s",
        "Lost": facts["lost_s"] and f"{facts['lost_s']:.3f} s",
        "Channels": f"{len(facts['channels'])}: {', '.join(facts['channels'])}",
        "Posterior": ", ".join(facts["posterior"]) or "none by name",
        "Not used": ", ".join(facts["not_eeg"]),
        "Flat": ", ".join(facts["flat"]),
        "Railed": ", ".join(facts["railed"]),
        "Phase": facts.get("phase"),
    }
    lines = [f"{name:<10} {value}" for name, value in rows.items() if value]
    lines += [f"Note       {note}" for note in facts["notes"]]
    lines += _table("Events", [(e["text"], e["onset_s"], e["duration_s"]) for e in facts["events"]])
    if "cues" in facts:
        cues = [(c["label"], c["start_s"], c["stop_s"] - c["start_s"]) for c in facts["cues"]]
        lines += _table("Trials", cues)
    else:
        lines += ["", "# A paradigm to start from", facts["paradigm"].rstrip()]
    return "\n".join(lines)


def _table(title: str, entries: list[tuple[str, float, float]]) -> list[str]:
    if not entries:
        return ["", f"{title}: none"]
    kinds = defaultdict(list)
    for text, onset_s, duration_s in entries:
        kinds[text].append((onset_s, duration_s))
    lines = ["", f"{title}: {len(entries)}", "   count     first   lasting  text"]
    for text, spans in list(kinds.items())[:MAX_LISTED]:
        lasting_s = np.median([duration_s for _, duration_s in spans])
        lines.append(f"{len(spans):8} {spans[0][0]:7.2f} s {lasting_s:7.2f} s  {_quote(text[:80])}")
    if len(kinds) > MAX_LISTED:
        lines.append(f"  and {len(kinds) - MAX_LISTED} more kinds, which --json lists")
    return lines


def _states(recording: Recording, columns: list[int]) -> list[str]:
    """Each electrode's most usual state."""
    size = max(round(SEGMENT_S * recording.rate_hz), 1)
    starts = np.unique(np.linspace(0, max(len(recording.eeg) - size, 0), SEGMENTS).astype(int))
    labels = [recording.channels[at] for at in columns]
    ratings = [
        assess(recording.eeg[at : at + size, columns], recording.rate_hz, labels) for at in starts
    ]
    judged = [
        [each.state for each in channel if each.state != "unknown"]
        for channel in zip(*ratings, strict=True)
    ]
    return [max(states, key=states.count, default="unknown") for states in judged]


def _by_text(recording: Recording) -> dict[str, list[Event]]:
    kinds = defaultdict(list)
    for event in recording.events:
        kinds[event.text].append(event)
    return kinds


def _quote(text: str) -> str:
    """As a TOML string, in which a file's control characters cannot act on the terminal."""
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub(r"[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", quoted)


def starter_paradigm(recording: Recording) -> str:
    """TOML with what the file shows. What only its maker knows is left as a comment."""
    if recording.paradigm is not None:
        return paradigm_toml(recording.paradigm)
    kinds = _by_text(recording)
    hz_of = {text: float(found[1]) for text in kinds if (found := FREQUENCY.search(text))}
    channels = posterior(recording.channels)[:8] or recording.channels[:8]
    lines = [f"channels = [{', '.join(map(_quote, channels))}]"]
    if not posterior(recording.channels):
        lines[0] += "  # keep those at the back of the head"
    lines += ["", "[stimulus]", f'phase = "{"known" if FLICKER in kinds else "unknown"}"']
    if FLICKER in kinds:
        lines.append("# Add the screen's refresh_hz, the waveform, and each target's phase_deg.")
    if not hz_of:
        lines += ["", "# The file does not say what flickered. Fill in each target's hz."]
    for hz in sorted(set(hz_of.values())):
        lines += ["", "[[targets]]", f'label = "{hz:g}Hz"', f"hz = {hz}"]
    for label in () if hz_of else ("first", "second"):
        lines += ["[[targets]]", f'label = "{label}"', "# hz =", ""]

    labels = {text: IDLE for text in kinds if REST.match(text)}
    labels |= {text: f"{hz:g}Hz" for text, hz in hz_of.items()}
    spans = [event for text in labels for event in kinds[text] if event.duration_s > PULSE_S]
    foreign = [text for text in kinds if text != FLICKER and labels.get(text) != text]
    if foreign or (labels and not spans):
        lines += ["", "[events]", *_timing(kinds), "", "[events.labels]"]
        lines += [
            f'{_quote(text)} = "{labels[text]}"' if text in labels else f'# {_quote(text)} = "?"'
            for text in sorted(kinds)[:MAX_LISTED]
            if text not in (FLICKER, OPENVIBE_START, OPENVIBE_STOP) and len(text) < 80
        ]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines).rstrip()) + "\n"


def _timing(kinds: dict[str, list[Event]]) -> list[str]:
    """The keys that suit the way in which these events mark their trials."""
    lines = ["offset_s = 0.0  # from a trial's beginning until the gaze is on its target"]
    commonest = max(kinds.values(), key=len)
    apart_s = np.diff([event.onset_s for event in commonest])
    if OPENVIBE_START in kinds and OPENVIBE_STOP in kinds:
        return [*lines, f'start = "{OPENVIBE_START}"', f'stop = "{OPENVIBE_STOP}"']
    if np.median([event.duration_s for event in commonest]) > PULSE_S:
        return lines
    if len(apart_s) > 10 and 0 < (usual_s := np.median(apart_s)) < 1:
        return [*lines, f"gap_s = {2 * usual_s:.2g}  # a marker repeats through its trial"]
    return [
        *lines,
        "# duration_s = 4.0  # how long the gaze lasts",
        '# stop = "the text that ends a trial"',
    ]
