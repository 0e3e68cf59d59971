"""One person's calibration, and its folder on disk: JSON, ONNX and plain arrays, never a pickle."""

import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from occipita import __version__
from occipita.arrays import Floats
from occipita.decoder.gate import budget_offsets
from occipita.decoder.model import EvidenceModel
from occipita.decoder.network import NetworkModel
from occipita.decoder.verdict import Verdict
from occipita.errors import UserError
from occipita.folders import scratch_in
from occipita.frames import Frames
from occipita.paradigm import Paradigm, load_paradigm, paradigm_toml
from occipita.recording import Event, Recording

FORMAT = 2  # of a session's copy. A whole profile is still written in format 1
DECODING_FILES = ("paradigm.toml", "evidence.npz", "network.onnx")
OPTIONAL_FILES = ("recording-*.npz", "network.onnx", "weights.npz")
ARRAYS = ("use", "covariance", "alpha", "true_hz", "patterns", "kernels", "bias")


@dataclass(frozen=True)
class Profile:
    evidence: EvidenceModel
    verdict: Verdict
    caution: Mapping[str, float]  # for each decoder served: what is added to the gate's threshold
    refresh_hz: float | None = None
    amplifier: str | None = None
    network: NetworkModel | None = None
    network_hz: tuple[float, ...] = ()  # its outputs, before idle
    network_share: float = 0.0  # in the fusion
    weights: Mapping[str, Floats] = field(default_factory=dict)  # of the trainable network

    @property
    def paradigm(self) -> Paradigm:
        return self.evidence.paradigm

    @property
    def decoders(self) -> tuple[str, ...]:
        return tuple(self.caution)

    def caution_for(self, decoder: str, paradigm: Paradigm) -> Floats:
        """What the gate adds to the threshold of each of `paradigm`'s targets."""
        own = [self.verdict.targets[self.paradigm.hz.index(hz)] for hz in paradigm.hz]
        return self.caution[decoder] + budget_offsets(np.array([t.strength_db for t in own]))


def without_target(profile: Profile, label: str) -> Profile:
    """The profile with one target fewer."""
    targets = tuple(target for target in profile.paradigm.targets if target.label != label)
    if len(targets) == len(profile.paradigm.targets):
        raise UserError(f"The profile has no target {label}: {', '.join(profile.paradigm.labels)}.")
    if all(target.action == "pause" for target in targets):
        raise UserError(f"{label} is the last target that gives a command. Calibrate again.")
    evidence = profile.evidence.select(profile.paradigm.model_copy(update={"targets": targets}))
    events = evidence.paradigm.events
    labels = {text: own for text, own in events.labels.items() if own != label}
    events = events.model_copy(update={"labels": labels})
    evidence = replace(evidence, paradigm=evidence.paradigm.model_copy(update={"events": events}))
    return replace(profile, evidence=evidence, verdict=profile.verdict.without(label))


def save_profile(
    profile: Profile,
    folder: Path,
    recordings: Sequence[Recording],
    report_html: str,
    overwrite: bool = False,
) -> None:
    """Write the folder whole or not at all. Overwriting keeps any files of the user's own."""
    folder = folder.resolve()
    if folder.exists() and any(folder.iterdir()) and not overwrite:
        raise UserError(f"{folder} is not empty. Choose a new folder for the profile.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(folder.parent) as scratch:
            draft = scratch / "new"
            if folder.exists():
                shutil.copytree(folder, draft, ignore=shutil.ignore_patterns(*OPTIONAL_FILES))
            draft.mkdir(exist_ok=True)
            _write(profile, draft, recordings, report_html)
            _swap(draft, folder, scratch / "old")
    except OSError as error:
        raise UserError(
            f"The profile could not be saved in {folder} ({error.strerror}). "
            "Free some space, or choose another folder."
        ) from error


def load_profile(folder: Path) -> Profile:
    with _reading(folder) as manifest:
        with np.load(folder / "evidence.npz") as arrays:
            evidence = EvidenceModel(
                load_paradigm(folder / "paradigm.toml"), **arrays, **manifest["timing"]
            )
        profile = Profile(
            evidence,
            Verdict.model_validate(manifest["verdict"]),
            manifest["caution"],
            manifest["refresh_hz"],
            manifest["amplifier"],
        )
        if _identity(profile.paradigm) != manifest["calibrated_for"]:
            raise UserError(
                f"The frequencies, electrodes or window in {folder / 'paradigm.toml'} are no "
                "longer those that were calibrated. Undo the change, or calibrate again."
            )
        if not manifest["network_hz"]:
            return profile
        profile = replace(
            profile,
            network=NetworkModel((folder / "network.onnx").read_bytes()),
            network_hz=tuple(manifest["network_hz"]),
            network_share=manifest["network_share"],
        )
        if manifest.get("decoding_only"):
            return profile
        with np.load(folder / "weights.npz") as weights:
            return replace(profile, weights=dict(weights))


def copy_for_decoding(source: Path, into: Path) -> None:
    """Copy what a replay needs to the new folder `into`: no EEG, weights, report or other files."""
    with _reading(source) as manifest:
        manifest |= {"format": FORMAT, "decoding_only": True, "recordings": []}
    into.mkdir(parents=True)
    for name in DECODING_FILES:
        if (source / name).exists():
            shutil.copyfile(source / name, into / name)
    (into / "manifest.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def load_recordings(folder: Path) -> list[Recording]:
    """The person's calibration recordings, oldest first."""
    recordings = []
    with _reading(folder) as manifest:
        if manifest.get("decoding_only"):
            raise UserError(
                f"{folder} is a session's copy of a profile. It can decode, but holds no "
                "calibration trials. Give the profile that it was copied from."
            )
        for index, kept in enumerate(manifest["recordings"]):
            with np.load(folder / f"recording-{index + 1}.npz") as arrays:
                lit = "flip_s" in arrays
                recordings.append(
                    Recording(
                        arrays["eeg"],
                        kept["rate_hz"],
                        tuple(kept["channels"]),
                        tuple(Event(*event) for event in kept["events"]),
                        amplifier=kept["amplifier"],
                        paradigm=kept["paradigm"] and Paradigm.model_validate(kept["paradigm"]),
                        refresh_hz=kept["refresh_hz"],
                        frames=Frames(arrays["flip_s"], arrays["luminance"]) if lit else None,
                    )
                )
    return recordings


def _identity(paradigm: Paradigm) -> list[Any]:
    return [list(paradigm.hz), list(paradigm.channels), paradigm.window_s]


def _write(profile: Profile, folder: Path, recordings: Sequence[Recording], report: str) -> None:
    model = profile.evidence
    manifest = {
        "format": 1,
        "version": __version__,
        "refresh_hz": profile.refresh_hz,
        "amplifier": profile.amplifier,
        "calibrated_for": _identity(profile.paradigm),
        "timing": {"delay_s": model.delay_s, "drift": model.drift},
        "caution": dict(profile.caution),
        "network_hz": profile.network_hz,
        "network_share": profile.network_share,
        "verdict": profile.verdict.model_dump(mode="json"),
        "recordings": [
            _write_recording(recording, folder / f"recording-{index + 1}.npz")
            for index, recording in enumerate(recordings)
        ],
    }
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    (folder / "paradigm.toml").write_text(paradigm_toml(profile.paradigm), encoding="utf-8")
    (folder / "report.html").write_text(report, encoding="utf-8")
    fitted = {name: getattr(model, name) for name in ARRAYS if getattr(model, name) is not None}
    _write_arrays(folder / "evidence.npz", fitted)
    if profile.network:
        (folder / "network.onnx").write_bytes(profile.network.onnx)
        _write_arrays(folder / "weights.npz", profile.weights)
    for path in filter(Path.is_file, folder.iterdir()):
        with path.open("ab") as file:
            os.fsync(file.fileno())


def _write_recording(recording: Recording, path: Path) -> dict[str, Any]:
    arrays = {"eeg": recording.eeg}
    if recording.frames is not None:
        arrays |= {"flip_s": recording.frames.time_s, "luminance": recording.frames.luminance}
    _write_arrays(path, arrays)
    return {
        "rate_hz": float(recording.rate_hz),
        "channels": recording.channels,
        "events": [astuple(event) for event in recording.events],
        "amplifier": recording.amplifier,
        "paradigm": recording.paradigm and recording.paradigm.model_dump(mode="json"),
        "refresh_hz": recording.refresh_hz,
    }


def _write_arrays(path: Path, arrays: Mapping[str, Floats]) -> None:
    np.savez(path, allow_pickle=False, **arrays)


def _swap(draft: Path, folder: Path, aside: Path) -> None:
    if folder.exists():
        folder.rename(aside)
    try:
        draft.rename(folder)
    except BaseException:
        if aside.exists():
            aside.rename(folder)
        raise


@contextmanager
def _reading(folder: Path) -> Iterator[dict[str, Any]]:
    """Give the manifest, and turn any damage that the reader then meets into a message."""
    if not (folder / "manifest.json").is_file():
        raise UserError(
            f"{folder} is not a profile: it has no manifest.json. "
            "Give the folder that `occipita calibrate --profile` made."
        )
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        if manifest["format"] > FORMAT:
            raise UserError(
                f"The profile {folder} is in format {manifest['format']}, and this version reads "
                f"up to {FORMAT}. Upgrade occipita."
            )
        yield manifest
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(
            f"The profile {folder} is damaged ({error}). Restore a copy, or calibrate again."
        ) from error
