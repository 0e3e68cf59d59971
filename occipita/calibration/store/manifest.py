"""A profile's manifest.json: all that is stored of it but its paradigm and its arrays."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from occipita.decoder.verdict import Verdict
from occipita.paradigm import Paradigm

FORMAT = 2

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Identity = tuple[tuple[Number, ...], tuple[str, ...], Number]  # hz, channels and window_s


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)


class StoredTiming(_Entry):
    """The evidence model's two numbers that are not arrays."""

    delay_s: Annotated[Number, Field(ge=-10, le=10)]
    drift: Annotated[Number, Field(gt=-1, lt=1)]


class StoredRecording(_Entry):
    """What goes with the arrays of one recording-N.npz."""

    rate_hz: Positive
    channels: tuple[str, ...]
    events: tuple[tuple[float, float, str], ...]
    amplifier: str | None
    paradigm: Paradigm | None
    refresh_hz: Positive | None


class Manifest(_Entry):
    """The whole file. A key that is added needs a default, so that earlier formats still open."""

    format: Annotated[int, Field(strict=True, ge=1)] = FORMAT
    version: str
    refresh_hz: Positive | None
    amplifier: str | None
    calibrated_for: Identity
    timing: StoredTiming
    threshold_offsets: dict[str, Number] = Field(
        min_length=1,
        validation_alias="caution",
        serialization_alias="caution",  # its stored name
    )
    network_hz: tuple[Positive, ...]
    network_share: Annotated[Number, Field(ge=0, le=1)]
    verdict: Verdict
    recordings: tuple[StoredRecording, ...]
    decoding_only: bool = False  # a session's copy
    sha256: dict[str, str] = {}  # of each binary file, by its name. Format 1 has none


def identity_of(paradigm: Paradigm) -> Identity:
    """What a calibration is tied to. The rest of its paradigm may be edited."""
    return paradigm.hz, paradigm.channels, paradigm.window_s
