"""Decode a recording with the pipeline that runs live."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from occipita.acquisition.files.read import read_contents
from occipita.acquisition.session import Journal, read_journal
from occipita.app.compatibility import differences, paradigm_for
from occipita.app.results.folder import Results, check_replay_output, name_of_paradigm
from occipita.app.results.replay_selections import as_interpreted, as_recorded
from occipita.app.results.selections import Selection, read_records
from occipita.app.results.signal_notes import SignalNotes
from occipita.calibration.store.folder import load_profile
from occipita.communication.board import Utterance
from occipita.communication.interpreter import Interpreter
from occipita.core.errors import UserError
from occipita.core.limits import check_decoder, check_settings
from occipita.core.recording import Control, Cue, Recording
from occipita.decoder import pipeline
from occipita.decoder.profile import Profile
from occipita.decoder.steps import Steps
from occipita.decoder.tuning import Tuning
from occipita.paradigm import Paradigm, load_paradigm
from occipita.paradigm.events import cues_of
from occipita.paradigm.waveform import describe_waveforms
from occipita.system.progress import Progress, silent

DECODED_OTHERWISE = (
    "The commands are those that the session sent. Decoded again, as by a later version, its EEG "
    "gives others, which are in selections.csv."
)


@dataclass(frozen=True)
class Replay:
    """A decoded recording, in memory. `notes` are what the user should be told.

    `steps.commands` are those that were sent, and `selections` all that the decoder chose.
    """

    path: Path
    recording: Recording
    paradigm: Paradigm
    profile: Profile | None
    profile_folder: Path | None
    decoder: str
    provider: str
    steps: Steps
    cues: list[Cue]
    notes: list[str]
    details: dict[str, Any]
    selections: list[Selection] | None = None  # None: there was no control, so all count as sent
    said: list[Utterance] = field(default_factory=list)  # on the needs board, live


def replay_file(
    path: Path,
    *,
    profile: Path | None = None,
    paradigm: Paradigm | str | Path | None = None,
    decoder: str | None = None,
    budget: float | None = None,
    repeat_s: float | None = None,
    file_options: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Replay:
    """Decode a file, and write nothing.

    A recorded session supplies its own tuning, and whatever is left out. For other files, the
    paradigm is the profile's or the default, and with no profile they are decoded uncalibrated.
    """
    check_settings(budget, repeat_s)
    controls = [] if budget is None else [Control(0.0, "budget", budget)]
    controls += [] if repeat_s is None else [Control(0.0, "repeat", repeat_s)]
    chosen = load_paradigm(paradigm) if isinstance(paradigm, str | Path) else paradigm
    fitted = load_profile(profile) if profile else None
    progress("Reading", 0.0)
    contents = read_contents(path, **file_options or {})
    path, recording = contents.path, contents.recording

    journal = read_journal(path) if recording.paradigm else None
    ran_with = journal.settings if journal else {}
    as_run = not (profile or paradigm or controls) and decoder in (None, ran_with.get("decoder"))
    if not profile and ran_with.get("profile"):
        profile = _profile_beside(path)
        fitted = load_profile(profile)
        decoder = decoder or ran_with["decoder"]
    check_decoder(decoder, fitted is not None)
    decoder = decoder or "fused"
    chosen, notes = _paradigm(chosen, recording, fitted)
    cues = cues_of(recording, chosen)
    tuning = Tuning.from_stored(ran_with.get("tuning"))

    started_s = time.perf_counter()
    with threadpool_limits(1, "blas"):  # on a busy machine, its threads wait for one another
        steps, provider = pipeline.replay(
            recording, chosen, fitted, decoder, controls, progress, tuning=tuning
        )
    if paradigm is None:
        paradigm_name = ran_with.get("paradigm_name") if recording.paradigm or fitted else "default"
    else:
        paradigm_name = None if isinstance(paradigm, Paradigm) else name_of_paradigm(paradigm)
    details = {
        "participant": _participant_beside(path) if recording.paradigm else None,
        "paradigm": paradigm_name,
        "recording": path.name,
        "profile": profile.resolve().name if profile else None,
        "sampling_rate_hz": recording.rate_hz,
        "false_command_budget": budget,
        "repeat_interval_s": repeat_s,
        "decoding_time_s": round(time.perf_counter() - started_s, 3),
    }
    notes = [*recording.notes, *notes, *SignalNotes(steps.notices).lines]
    replay = Replay(
        path, recording, chosen, fitted, profile, decoder, provider, steps, cues, notes, details
    )
    controlled = journal and any(control.kind == "arm" for control in journal.controls)
    return _as_sent(replay, journal, as_run) if journal and controlled else replay


def save_replay(replay: Replay, folder: Path, overwrite: bool = False) -> dict[str, Any]:
    """Write the output folder, and give its summary."""
    check_replay_output(folder, overwrite)
    results = Results(folder, replay.paradigm)
    results.add(replay.steps, replay.selections)
    return results.finish(
        kind="replay",
        provider=replay.provider,
        decoder=replay.decoder if replay.profile else "uncalibrated",
        cues=replay.cues,
        said=replay.said,
        notes=replay.notes,
        details=replay.details,
    )


def _as_sent(replay: Replay, journal: Journal, as_run: bool) -> Replay:
    """Keep the commands that the session sent or, under other settings, would have sent."""
    records, chosen, notes = read_records(replay.path), replay.steps.commands, replay.notes
    if as_run:
        sent = list(journal.commands)
        selections = as_recorded(chosen, sent, records)
        if sum(each.delivered for each in selections) < sum(c.kind != "release" for c in sent):
            notes = [*notes, DECODED_OTHERWISE]
    else:
        cued = any(event.text in journal.paradigm.classes for event in journal.events)
        interpreter = Interpreter(replay.paradigm, pausable=not cued)
        sent, selections = as_interpreted(chosen, interpreter, records)
    return replace(
        replay,
        steps=replace(replay.steps, commands=tuple(sent)),
        selections=selections,
        said=[record for record in records if isinstance(record, Utterance)],
        notes=notes,
    )


def _profile_beside(session: Path) -> Path:
    folder = session.parent / "profile"
    if not folder.is_dir():
        raise UserError(
            f"{session.name} ran with a profile, and its copy is no longer at {folder}. "
            "Put it back, or name a profile with --profile."
        )
    return folder


def _participant_beside(session: Path) -> str | None:
    """From the session's summary. The recording itself names nobody, so that it can be shared."""
    try:
        return json.loads((session.parent / "summary.json").read_bytes()).get("participant")
    except OSError, ValueError, AttributeError:
        return None


def _paradigm(
    chosen: Paradigm | None, recording: Recording, profile: Profile | None
) -> tuple[Paradigm, list[str]]:
    """The paradigm to decode with, and notes on where it is not what the user may expect."""
    asked = chosen or recording.paradigm
    if profile is None:
        if asked:
            return asked, []
        default = load_paradigm()
        waveforms = describe_waveforms(default.waveforms)
        return default, [f"No paradigm was given, so the targets are taken to be {waveforms}."]

    asked = asked or profile.paradigm
    paradigm = paradigm_for(profile, asked)
    return paradigm, differences(asked, paradigm)
