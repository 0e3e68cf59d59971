"""A profile's folder on disk: JSON, ONNX and plain arrays, never a pickle."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from functools import partial
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from occipita import __version__
from occipita.calibration.store import integrity
from occipita.calibration.store.manifest import (
    FORMAT,
    Manifest,
    StoredRecording,
    StoredTiming,
    identity_of,
)
from occipita.core.arrays import Floats
from occipita.core.errors import UserError
from occipita.core.frames import Frames
from occipita.core.recording import Event, Recording
from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.network import NetworkModel, check_network_model
from occipita.decoder.profile import Profile
from occipita.paradigm import load_stored_paradigm, paradigm_toml
from occipita.system.folders import (
    clear_drafts,
    exclusive,
    make_private_folder,
    replace_folder,
    scratch_in,
    sync_files,
)

BINARY_FILES = ("evidence.npz", "network.onnx", "weights.npz", "recording-*.npz")
TEXT_FILES = ("manifest.json", "paradigm.toml", "report.html")
DECODING_FILES = ("paradigm.toml", "evidence.npz", "network.onnx")


def save_profile(
    profile: Profile,
    folder: Path,
    recordings: Sequence[Recording],
    report_html: str,
    overwrite: bool = False,
) -> None:
    """Write the folder whole or not at all. Overwriting keeps any files of the user's own."""
    folder = folder.resolve()
    try:
        make_private_folder(folder.parent)
        with scratch_in(folder.parent) as scratch, exclusive(folder.parent):
            if folder.exists() and any(folder.iterdir()) and not overwrite:
                raise UserError(f"{folder} is not empty. Choose a new folder for the profile.")
            draft = scratch / "new"
            if folder.exists():  # the copy has its mode too
                shutil.copytree(folder, draft, symlinks=True, ignore=partial(_replaced, folder))
            make_private_folder(draft)
            _write(profile, draft, recordings, report_html)
            replace_folder(folder, draft, scratch)
    except OSError as error:
        raise UserError(
            f"The profile could not be saved in {folder} ({error.strerror}). "
            "Free some space, or choose another folder."
        ) from error


def load_profile(folder: Path) -> Profile:
    """Open a profile, or a session's copy of one. A damaged one is refused, never decoded with."""
    with _reading(folder) as manifest:
        (folder / "paradigm.toml").stat()  # if it is missing, a list of presets would not help
        try:
            paradigm = load_stored_paradigm(folder / "paradigm.toml")
        except UserError as error:
            raise ValueError(str(error).rstrip(".")) from None
        if identity_of(paradigm) != manifest.calibrated_for:
            raise UserError(
                f"The frequencies, electrodes or window in {folder / 'paradigm.toml'} are no "
                "longer those that were calibrated. Undo the change, or calibrate again."
            )
        arrays = integrity.as_fields(_read_arrays(folder / "evidence.npz", manifest))
        evidence = EvidenceModel(paradigm, **arrays, **manifest.timing.model_dump())
        integrity.check_evidence(evidence, manifest.verdict)
        if not manifest.sha256:
            integrity.check_same_calibration(evidence, manifest.verdict)
        profile = Profile(
            evidence,
            manifest.verdict,
            manifest.threshold_offsets,
            manifest.refresh_hz,
            manifest.amplifier,
        )
        has_network = manifest.network_hz or "network" in manifest.threshold_offsets
        return _with_network(profile, folder, manifest) if has_network else profile


def load_recordings(folder: Path) -> list[Recording]:
    """The person's calibration recordings, oldest first."""
    with _reading(folder) as manifest:
        if manifest.decoding_only:
            raise UserError(
                f"{folder} is a session's copy of a profile. It can decode, but holds no "
                "calibration trials. Give the profile that it was copied from."
            )
        return [
            _recording(kept, _read_arrays(folder / f"recording-{number}.npz", manifest))
            for number, kept in enumerate(manifest.recordings, 1)
        ]


def copy_for_decoding(source: Path, into: Path) -> None:
    """Copy what a replay needs to the new folder `into`: no EEG, weights, report or other files."""
    with _reading(source) as manifest:
        sha256 = {name: own for name, own in manifest.sha256.items() if name in DECODING_FILES}
    make_private_folder(into, exist_ok=False)
    for name in DECODING_FILES:
        if (source / name).exists():
            shutil.copyfile(source / name, into / name)
    changes = {"format": FORMAT, "decoding_only": True, "recordings": (), "sha256": sha256}
    _write_manifest(manifest.model_copy(update=changes), into)
    sync_files(into.iterdir())


def _with_network(profile: Profile, folder: Path, manifest: Manifest) -> Profile:
    paradigm, hz = profile.paradigm, manifest.network_hz
    if not set(paradigm.hz) <= set(hz):
        raise ValueError("network_hz in manifest.json does not fit its targets")
    network = NetworkModel(_verified(folder / "network.onnx", manifest).read_bytes())
    if not manifest.sha256:
        check_network_model(network, len(paradigm.channels), len(hz) + 1)
    weights = {} if manifest.decoding_only else _read_arrays(folder / "weights.npz", manifest)
    integrity.check_finite(weights, "weights.npz")
    share = manifest.network_share
    return replace(profile, network=network, network_hz=hz, network_share=share, weights=weights)


def _recording(kept: StoredRecording, arrays: Mapping[str, Floats]) -> Recording:
    if arrays["eeg"].shape[1:] != (len(kept.channels),):
        raise ValueError("a recording does not fit its electrodes")
    return Recording(
        arrays["eeg"],
        kept.rate_hz,
        kept.channels,
        tuple(Event(*event) for event in kept.events),
        amplifier=kept.amplifier,
        paradigm=kept.paradigm,
        refresh_hz=kept.refresh_hz,
        frames=Frames(arrays["flip_s"], arrays["luminance"]) if "flip_s" in arrays else None,
    )


def _write(profile: Profile, folder: Path, recordings: Sequence[Recording], report: str) -> None:
    model = profile.evidence
    (folder / "paradigm.toml").write_text(paradigm_toml(profile.paradigm), encoding="utf-8")
    (folder / "report.html").write_text(report, encoding="utf-8")
    _write_arrays(folder / "evidence.npz", integrity.arrays_of(model))
    if profile.network:
        (folder / "network.onnx").write_bytes(profile.network.onnx)
        _write_arrays(folder / "weights.npz", profile.weights)
    stored = tuple(
        _write_recording(recording, folder / f"recording-{number}.npz")
        for number, recording in enumerate(recordings, 1)
    )
    sha256 = {name: _sha256(folder / name) for name in _binaries(folder)}
    manifest = Manifest(
        version=__version__,
        refresh_hz=profile.refresh_hz,
        amplifier=profile.amplifier,
        calibrated_for=identity_of(profile.paradigm),
        timing=StoredTiming(delay_s=float(model.delay_s), drift=float(model.drift)),
        threshold_offsets={name: float(nats) for name, nats in profile.threshold_offsets.items()},
        network_hz=profile.network_hz,
        network_share=float(profile.network_share),
        verdict=profile.verdict,
        recordings=stored,
        sha256=sha256,
    )
    _write_manifest(manifest, folder)
    sync_files(folder / name for name in (*sha256, *TEXT_FILES))


def _write_manifest(manifest: Manifest, folder: Path) -> None:
    text = json.dumps(manifest.model_dump(), indent=1)
    (folder / "manifest.json").write_text(text, encoding="utf-8")


def _write_recording(recording: Recording, path: Path) -> StoredRecording:
    arrays = {"eeg": recording.eeg}
    if recording.frames is not None:
        arrays |= {"flip_s": recording.frames.time_s, "luminance": recording.frames.luminance}
    _write_arrays(path, arrays)
    return StoredRecording(
        rate_hz=float(recording.rate_hz),
        channels=recording.channels,
        events=tuple(astuple(event) for event in recording.events),
        amplifier=recording.amplifier,
        paradigm=recording.paradigm,
        refresh_hz=recording.refresh_hz,
    )


def _write_arrays(path: Path, arrays: Mapping[str, Floats]) -> None:
    np.savez(path, allow_pickle=False, **arrays)


def _read_arrays(path: Path, manifest: Manifest) -> dict[str, Any]:
    with _verified(path, manifest).open("rb") as file:
        try:
            return dict(np.load(file))
        except Exception as error:  # zipfile and NumPy raise every kind for a damaged archive
            raise ValueError(f"{path.name} cannot be read") from error


def _verified(path: Path, manifest: Manifest) -> Path:
    if manifest.sha256 and manifest.sha256.get(path.name) != _sha256(path):
        raise ValueError(f"{path.name} is not the file that was saved with it")
    return path


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _binaries(folder: Path) -> list[str]:
    return sorted(path.name for pattern in BINARY_FILES for path in folder.glob(pattern))


def _replaced(profile: Path, folder: str, _names: list[str]) -> list[str]:
    """What saving replaces in `folder`. Whatever lies in a subfolder is the user's."""
    return [*_binaries(profile), *TEXT_FILES] if Path(folder) == profile else []


@contextmanager
def _reading(folder: Path) -> Iterator[Manifest]:
    """Give the manifest, and turn any damage that the reader then meets into one message."""
    if not folder.exists():
        clear_drafts(folder.resolve().parent)  # a save may have been killed while it was aside
    if not (folder / "manifest.json").is_file():
        raise UserError(
            f"{folder} is not a profile: it has no manifest.json. "
            "Give the folder that `occipita calibrate --profile` made."
        )
    try:
        stored = json.loads((folder / "manifest.json").read_bytes())
        if isinstance(stored["format"], int) and stored["format"] > FORMAT:
            raise UserError(
                f"The profile {folder} is in format {stored['format']}, and this version reads "
                f"up to {FORMAT}. Upgrade occipita."
            )
        yield Manifest.model_validate(stored)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UserError(
            f"The profile {folder} is damaged ({_cause(error)}). Restore a copy, or calibrate "
            "again."
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return f"{'.'.join(map(str, error.errors()[0]['loc']))} in manifest.json is wrong"
    if isinstance(error, json.JSONDecodeError | UnicodeError):
        return "manifest.json cannot be read"
    if isinstance(error, FileNotFoundError) and error.filename:
        return f"{Path(error.filename).name} is missing"
    return str(error)
