"""Make and change profiles on disk, for the command line, the trainer and the app."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from occipita.acquisition.files.read import read_recording, trial_files
from occipita.app.compatibility import paradigm_for
from occipita.calibration.store.folder import load_profile, load_recordings, save_profile
from occipita.core.errors import UserError
from occipita.core.recording import Recording
from occipita.decoder.profile import Profile, without_target
from occipita.decoder.tuning import DEFAULT_TUNING
from occipita.evaluation.report import calibration_report
from occipita.paradigm import Paradigm, check_usable, load_paradigm
from occipita.system.folders import check_writable
from occipita.system.progress import Progress, silent


def check_new_profile(folder: Path, overwrite: bool = False) -> None:
    """Refuse a place where saving would lose something. `overwrite` allows only a profile."""
    check_writable(folder.resolve().parent)  # a profile is built beside its place, then moved
    check_writable(folder)
    if not folder.exists() or not any(folder.iterdir()):
        return
    if not (folder / "manifest.json").exists():
        raise UserError(f"{folder} holds other files. Choose a new folder for the profile.")
    if not overwrite:
        raise UserError(f"{folder} already holds a profile. Choose another, or add --overwrite.")


def calibrate_files(
    paths: Sequence[Path],
    paradigm: Paradigm | None,
    folder: Path,
    *,
    decoder: str = "fused",
    source: Path | None = None,
    network: str = "gafb-tcnn",
    refresh_from: Path | None = None,
    overwrite: bool = False,
    file_options: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    note: Callable[[str], object] = lambda text: None,
) -> Profile:
    """Calibrate on recordings, and save the profile with its report in `folder`.

    `refresh_from` is an earlier profile to build on. With no `paradigm`, it is that profile's, the
    first recording's own, or the default. `note` is told what is doubtful about each recording.
    """
    check_new_profile(folder, overwrite)
    kept: list[Recording] = []
    if refresh_from:
        paradigm, kept = open_for_refresh(refresh_from, paradigm)

    recordings: list[Recording] = []
    notes: list[str] = []
    paths = [part for path in paths for part in trial_files(path) or [path]]
    for index, path in enumerate(paths):
        progress("Reading", index / len(paths))
        recording = read_recording(path, **file_options or {})
        if _is_among(recording, (*kept, *recordings)):
            raise UserError(
                f"{path} is the same recording as an earlier one of this calibration, so no trial "
                "could be held out of the fit. Give each once, and refresh with a new one."
            )
        recordings.append(recording)
        for text in recording.notes:
            notes.append(f"{path.name}: {text}")
            note(notes[-1])
    paradigm = paradigm or recordings[0].paradigm or load_paradigm()
    check_usable(paradigm)
    if decoder != "evidence":
        check_source(source, paradigm, network)

    from occipita.calibration.calibrate import calibrate  # slow to import, and replay has no need

    with threadpool_limits(1, "blas"):  # its matrices are small, and its threads spin
        used = _still_used(kept, paradigm)
        profile = calibrate(
            recordings,
            paradigm,
            earlier=used,
            decoder=decoder,
            source=source,
            network=network,
            progress=progress,
        )
    report = calibration_report(profile, notes)
    retained = _only_in(folder, kept, used)
    save_profile(profile, folder, [*retained, *used, *recordings], report, overwrite)
    return profile


def open_for_refresh(folder: Path, paradigm: Paradigm | None) -> tuple[Paradigm, list[Recording]]:
    """The paradigm and the earlier recordings for a refresh, or the reason why there is none."""
    earlier = load_profile(folder)
    recordings = load_recordings(folder)
    paradigm = paradigm_for(earlier, paradigm or earlier.paradigm)
    check_usable(paradigm, f"The profile {folder} cannot be refreshed")
    return paradigm, recordings


def _still_used(earlier: Sequence[Recording], paradigm: Paradigm) -> list[Recording]:
    """The recordings that hold each class's newest trials, from which a refresh learns."""
    from occipita.calibration.trials import trials_of, window_ends

    used: list[Recording] = []
    counts: Counter[int] = Counter()
    for recording in reversed(earlier):
        trials = trials_of(recording, paradigm)
        labels = [trial.label for trial in trials if len(window_ends(trial, paradigm.window_s))]
        if any(counts[label] < DEFAULT_TUNING.fit.earlier_trials for label in labels):
            used.insert(0, recording)
        counts.update(labels)
    return used


def _only_in(
    folder: Path, earlier: Sequence[Recording], used: Sequence[Recording]
) -> list[Recording]:
    """What a refresh would lose by overwriting `folder`, if that is the same person's profile."""
    held: list[Recording] = []
    with suppress(UserError):  # there is no profile, or none that could be read
        held = load_recordings(folder) if earlier else []
    if not any(_is_among(recording, earlier) for recording in held):
        return []
    return [recording for recording in held if not _is_among(recording, used)]


def _is_among(recording: Recording, others: Sequence[Recording]) -> bool:
    return any(np.array_equal(recording.eeg, other.eeg, equal_nan=True) for other in others)


def check_source(source: Path | None, paradigm: Paradigm, network: str) -> None:
    """Refuse a wrong name or source now, rather than after the trials or the first fit."""
    from occipita.calibration.network.adapt import open_source
    from occipita.models.network import check_network

    check_network(network)
    if source:
        open_source(source, paradigm, network)


def drop_target(folder: Path, label: str, into: Path | None = None) -> Profile:
    """Take a target out of a profile, in place unless `into` is given. Its trials are kept."""
    if into:
        check_new_profile(into)
    recordings = load_recordings(folder)
    profile = without_target(load_profile(folder), label)
    report = calibration_report(profile)
    save_profile(profile, into or folder, recordings, report, overwrite=not into)
    return profile


def describe_profile(profile: Profile) -> list[str]:
    """The verdict and the advice, in plain sentences."""
    return [profile.verdict.summary, *profile.verdict.advice]
