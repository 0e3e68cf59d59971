"""Whether a profile serves the paradigm that was asked for."""

from pathlib import Path

from occipita.calibration.store.folder import load_recordings
from occipita.core.errors import UserError
from occipita.decoder.profile import Profile
from occipita.paradigm import Paradigm


def check_targets(asked: Paradigm, used: Paradigm) -> None:
    """Refuse a profile that would take Pause away, or leave nothing else."""
    if lost := [t for t in asked.targets if t.action == "pause" and t.label not in used.labels]:
        raise UserError(
            f"The profile is not calibrated for the Pause square, at {lost[0].hz:g} Hz, so the "
            "participant could not pause by gaze. Calibrate with this paradigm, or choose one "
            "without Pause."
        )
    if all(target.action == "pause" for target in used.targets):
        raise UserError(
            "Of this paradigm's squares, the profile is calibrated only for Pause. Calibrate with "
            "this paradigm, or choose the one that the profile was made with."
        )


def paradigm_mismatches(profile: Profile, folder: Path, asked: Paradigm) -> list[str]:
    """Ways to end "The profile was made …". A target dropped on purpose is no mismatch."""
    found, made, shown = [], profile.paradigm.stimulus, asked.stimulus
    missing = [target for target in asked.targets if target.hz not in profile.paradigm.hz]
    if missing and not {target.hz for target in missing} <= _ever_calibrated_hz(profile, folder):
        kept = ", ".join(target.label for target in asked.targets if target not in missing)
        names = ", ".join(f"{target.label} ({target.hz:g} Hz)" for target in missing)
        found.append(f"without {names}, which leaves only {kept}")
    if made.contrast != shown.contrast:
        found.append(f"at {made.contrast:.0%} contrast, and this paradigm has {shown.contrast:.0%}")
    if made.waveform != shown.waveform:
        found.append(f"with a {made.waveform} wave, and this paradigm has a {shown.waveform} wave")
    return found


def _ever_calibrated_hz(profile: Profile, folder: Path) -> set[float]:
    """Dropping a target leaves it among the network's outputs and in the recordings."""
    try:
        paradigms = [recording.paradigm for recording in load_recordings(folder)]
    except UserError:  # a session's copy has none
        paradigms = []
    return {*profile.network_hz, *(hz for each in paradigms if each for hz in each.hz)}
