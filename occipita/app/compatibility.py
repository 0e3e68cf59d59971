"""Fit a paradigm to what a profile was calibrated for, and say where the two differ."""

from collections.abc import Sequence
from pathlib import Path

from occipita.calibration.store.folder import load_recordings
from occipita.core.errors import UserError
from occipita.decoder.profile import Profile
from occipita.paradigm import Paradigm, Periodic, Waveform, describe_waveforms


def paradigm_for(profile: Profile, paradigm: Paradigm) -> Paradigm:
    """`paradigm`'s events, timing and layout, with only what the profile was calibrated for."""
    own = profile.paradigm
    targets = paradigm.match(own).found
    if not targets:
        raise UserError(
            f"The profile was calibrated for {describe_waveforms(own.waveforms)}, and the "
            "paradigm has none of these. Use a profile that was made with this paradigm."
        )
    gone = set(paradigm.labels) - {target.label for target in targets}
    labels = {text: label for text, label in paradigm.events.labels.items() if label not in gone}
    return paradigm.model_copy(
        update={
            "targets": targets,
            "channels": own.channels,
            "window_s": own.window_s,
            "events": paradigm.events.model_copy(update={"labels": labels}),
        }
    )


def differences(asked: Paradigm, used: Paradigm) -> list[str]:
    """What `paradigm_for` changed that the user may not expect."""
    notes = []
    if left_out := [label for label in asked.labels if label not in used.labels]:
        notes.append(
            f"Left out, since the profile is not calibrated for it: {', '.join(left_out)}."
        )
    if set(asked.channels) != set(used.channels):
        notes.append(f"The profile's own electrodes are used: {', '.join(used.channels)}.")
    return notes


def check_targets(asked: Paradigm, used: Paradigm) -> None:
    """Refuse a profile that would take Pause away, or leave nothing else."""
    pairs = zip(asked.targets, asked.waveforms, strict=True)
    if lost := [wave for t, wave in pairs if t.action == "pause" and t.label not in used.labels]:
        raise UserError(
            f"The profile is not calibrated for the Pause square, at {lost[0]}, so the "
            "participant could not pause by gaze. Calibrate with this paradigm, or choose one "
            "without Pause."
        )
    if all(target.action == "pause" for target in used.targets):
        raise UserError(
            "Of this paradigm's squares, the profile is calibrated only for Pause. Calibrate with "
            "this paradigm, or choose the one that the profile was made with."
        )


def paradigm_mismatches(profile: Profile, folder: Path, asked: Paradigm) -> list[str]:
    """Each mismatch, worded to follow "The profile was made". A dropped target is none."""
    found, made, shown = [], profile.paradigm.stimulus, asked.stimulus
    match = asked.match(profile.paradigm)
    if match.missing and not _were_calibrated(match.missing_waveforms, profile, folder):
        kept = ", ".join(target.label for target in match.found)
        missing = zip(match.missing, match.missing_waveforms, strict=True)
        names = ", ".join(f"{target.label} ({waveform})" for target, waveform in missing)
        found.append(f"without {names}, which leaves only {kept}")
    if made.contrast != shown.contrast:
        found.append(f"at {made.contrast:.0%} contrast, and this paradigm has {shown.contrast:.0%}")
    if made.waveform != shown.waveform:
        found.append(f"with a {made.waveform} wave, and this paradigm has a {shown.waveform} wave")
    return found


def _were_calibrated(waveforms: Sequence[Waveform], profile: Profile, folder: Path) -> bool:
    """Dropping a target leaves it among the network's outputs and in the recordings."""
    try:
        paradigms = [recording.paradigm for recording in load_recordings(folder)]
    except UserError:  # a session's copy has none
        paradigms = []
    known = [Periodic(hz) for hz in profile.network_hz]
    known += [waveform for each in paradigms if each for waveform in each.waveforms]
    return all(any(map(waveform.matches, known)) for waveform in waveforms)
