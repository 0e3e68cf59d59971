"""Check that the parts of a stored profile are sound, and belong together. Raises ValueError."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from occipita.decoder.evidence.model import EvidenceModel
from occipita.decoder.evidence.whiten import ORDER
from occipita.decoder.verdict import Verdict

STORED_NAMES = {"good_channels": "use", "alpha_power": "alpha"}  # where evidence.npz differs


def arrays_of(model: EvidenceModel) -> dict[str, np.ndarray]:
    """The model's arrays by their stored names. A new optional one needs no more code."""
    values = {
        STORED_NAMES.get(field.name, field.name): getattr(model, field.name)
        for field in fields(model)
    }
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def as_fields(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The arrays of evidence.npz under the model's own names: the inverse of `arrays_of`."""
    field_of = {stored: name for name, stored in STORED_NAMES.items()}
    return {field_of.get(name, name): array for name, array in arrays.items()}


def check_finite(arrays: Mapping[str, np.ndarray], file: str) -> None:
    """Every value in the arrays is a number."""
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{name} in {file} holds values that are not numbers")


def check_evidence(model: EvidenceModel, verdict: Verdict) -> None:
    """The arrays and the verdict fit the paradigm's targets and electrodes."""
    targets, channels = len(model.paradigm.targets), len(model.paradigm.channels)
    shapes: dict[str, tuple[int | None, ...]] = {
        "use": (channels,),
        "covariance": ((ORDER + 1) * channels,) * 2,
        "alpha": (channels,),
        "true_hz": (targets,),
        "patterns": (targets, None, None, channels),
        "kernels": (targets, None, channels),
        "bias": (targets,),
    }
    arrays = arrays_of(model)
    check_finite(arrays, "evidence.npz")
    for name, shape in shapes.items():
        found = arrays[name].shape if name in arrays else shape
        sizes = zip(shape, found, strict=False)
        if len(found) != len(shape) or any(size not in (None, own) for size, own in sizes):
            raise ValueError(f"{name} in evidence.npz does not fit its targets and electrodes")
    square = {len(verdict.confusion), *map(len, verdict.confusion)} == {len(verdict.classes)}
    strengths_db = [target.strength_db for target in verdict.targets]
    if not square or len(strengths_db) != targets or np.isnan(strengths_db).any():
        raise ValueError("the verdict in manifest.json does not fit its targets")


def check_same_calibration(model: EvidenceModel, verdict: Verdict) -> None:
    """With no checksum, only what is stored twice shows that evidence.npz is the manifest's."""
    if model.true_hz is None or model.covariance is None or model.patterns is None:
        raise ValueError("evidence.npz lacks some of its arrays")
    locked = model.kernels is not None
    hz = np.array(model.paradigm.hz) * (1 - model.drift)
    if (
        locked != verdict.phase_locked
        or model.dead_channels != verdict.dead_channels
        or not np.allclose(model.true_hz, hz, rtol=1e-9 if locked else 0.05)
    ):
        raise ValueError("evidence.npz is from another calibration")
