"""The validated model of a paradigm. Its fields are the keys of the TOML file."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import permutations
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from occipita.core.arrays import Floats
from occipita.core.channels import normalise
from occipita.core.frames import GREY, Frames
from occipita.paradigm.waveform import Periodic, Waveform, levels

IDLE = "idle"  # the class of a gaze at no target
FLICKER = "flicker"  # the event that spans a flicker
MAX_TARGETS = 100


def _as_tuple(value: Any) -> Any:
    return (value,) if isinstance(value, str | int) else value


AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_tuple)]
Coordinate = Annotated[float, Field(ge=-1, le=1)]


class Section(BaseModel):
    """A table of a TOML file: immutable, and refusing unknown keys and non-finite numbers."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
    )


class Square(Section):
    """A place on the screen. Left out, the position and size come from a grid."""

    caption: str | None = Field(default=None, max_length=200)
    position: tuple[Coordinate, Coordinate] | None = None  # the centre, rightwards and upwards
    size: float | None = Field(default=None, gt=0, le=1)  # a side, over the window's height


class Target(Square):
    """A flickering square: a label with a waveform, which `Paradigm.waveforms` gives."""

    label: str = Field(min_length=1, max_length=100)
    hz: float = Field(ge=2, le=100)
    phase_deg: float = 0.0
    key: str | None = None  # pressed when key output is on
    action: Annotated[Literal["command", "pause"], AnyCase] = "command"

    @model_validator(mode="before")
    @classmethod
    def _label_by_frequency(cls, data: Any) -> Any:
        if isinstance(data, dict) and "phase" in data:
            raise ValueError("A target's phase is `phase_deg`, in degrees. Rename `phase`.")
        if isinstance(data, dict) and "label" not in data:
            return {**data, "label": f"{str(data.get('hz')).removesuffix('.0')}Hz"}
        return data

    @field_validator("label")
    @classmethod
    def _check_label(cls, label: str) -> str:
        if label.lower() in (IDLE, FLICKER):
            raise ValueError(f'"{label}" is reserved. Choose another, and make this the caption.')
        if re.search(r"[\x00-\x1f]", label):
            raise ValueError("A label is one line. Put longer text in `caption`.")
        return unicodedata.normalize("NFC", label)


class Stimulus(Section):
    """What the targets' flicker has in common, and whether the decoder may rely on its phase."""

    phase: Annotated[Literal["known", "unknown"], AnyCase] = "known"
    waveform: Annotated[Literal["sine", "square"], AnyCase] = "sine"
    # Of a recording's screen. Live, it is measured.
    refresh_hz: float | None = Field(default=None, ge=20, le=2000)
    contrast: float = Field(default=1.0, gt=0, le=1)
    gamma: float = Field(default=2.2, ge=1, le=4)
    allow_harmonics: bool = False


class Calibration(Section):
    """The number, order and timing of trials. Each is a cue, a flicker and a rest."""

    trials_per_class: int = Field(default=3, ge=1, le=200)
    cue_s: float = Field(default=1.0, ge=0, le=120)
    flicker_s: float = Field(default=4.0, ge=1, le=120)
    rest_s: float = Field(default=0.7, ge=0, le=120)
    order: Annotated[Literal["random", "blocked"], AnyCase] = "random"
    idle: bool = True


class Events(Section):
    """How another program's events mark trials. Its texts may hold the wildcard `*`."""

    labels: dict[str, str] = {}  # an event's text: a target's label, idle or flicker
    start: Texts = ()  # begins the trial that the last labelled event announced
    stop: Texts = ()  # ends the trial under way
    offset_s: float = Field(default=0.0, ge=-60, le=60)  # from a trial's beginning to a steady gaze
    duration_s: float | None = Field(default=None, gt=0, le=600)  # of the gaze, after the offset
    gap_s: float | None = Field(default=None, gt=0, le=60)  # closer repeats are one trial

    def __hash__(self) -> int:
        return hash(tuple(sorted(self.labels.items())))

    @model_validator(mode="before")
    @classmethod
    def _check_layout(cls, data: Any) -> Any:
        for key, value in data.items() if isinstance(data, dict) else ():
            if key not in cls.model_fields and isinstance(value, str):
                raise ValueError(
                    f"`{key}` is not one of its keys ({', '.join(cls.model_fields)}). "
                    f'To map an event, put "{key}" = "{value}" under [events.labels].'
                )
        return data


@dataclass(frozen=True)
class TargetMatch:
    """Where one paradigm's targets are in another. Each field keeps the first one's order."""

    found: tuple[Target, ...]
    indices: list[int]  # for each found target, its index among the other paradigm's targets
    missing: tuple[Target, ...]
    missing_waveforms: tuple[Waveform, ...]


class Paradigm(Section):
    """What is shown, which electrodes are read, and how a calibration runs."""

    channels: tuple[str, ...] = ("Oz", "O1", "O2", "PO3", "PO4", "P7", "Pz", "P8")
    window_s: float = Field(default=0.4, ge=0.2, le=4)
    stimulus: Stimulus = Stimulus()
    targets: tuple[Target, ...] = tuple(
        Target(label=f"{hz}Hz", hz=hz, caption=f"{hz} Hz") for hz in range(8, 14)
    )
    idle: Square = Square()
    calibration: Calibration = Calibration()
    events: Events = Events()

    @property
    def labels(self) -> tuple[str, ...]:
        """The targets' labels, in order and without idle."""
        return tuple(target.label for target in self.targets)

    @property
    def classes(self) -> tuple[str, ...]:
        """The targets' labels, then idle: the order of every score and probability."""
        return (*self.labels, IDLE)

    @property
    def hz(self) -> tuple[float, ...]:
        """The targets' frequencies, for methods that work in frequency. Others use `waveforms`."""
        return tuple(target.hz for target in self.targets)

    @property
    def waveforms(self) -> tuple[Waveform, ...]:
        """How each target flickers, in the order of `labels`."""
        shape = self.stimulus.waveform
        return tuple(Periodic(target.hz, target.phase_deg, shape) for target in self.targets)

    def match(self, other: Paradigm) -> TargetMatch:
        """Find each target among those of `other` by its waveform, whatever its label or place."""
        theirs = other.waveforms
        found, indices, missing, missing_waveforms = [], [], [], []
        for target, waveform in zip(self.targets, self.waveforms, strict=True):
            index = next((i for i, each in enumerate(theirs) if waveform.matches(each)), None)
            if index is None:
                missing.append(target)
                missing_waveforms.append(waveform)
            else:
                found.append(target)
                indices.append(index)
        return TargetMatch(tuple(found), indices, tuple(missing), tuple(missing_waveforms))

    @model_validator(mode="before")
    @classmethod
    def _foreign_phase_is_unknown(cls, data: Any) -> Any:
        """Another program's markers give the flicker's phase only if the user says so."""
        if isinstance(data, dict) and isinstance(data.get("events"), dict) and data["events"]:
            stimulus = data.get("stimulus", {})
            if isinstance(stimulus, dict):
                return {**data, "stimulus": {"phase": "unknown", **stimulus}}
        return data

    @field_validator("channels", mode="before")
    @classmethod
    def _split_channels(cls, names: Any) -> Any:
        return names.split(",") if isinstance(names, str) else names

    @field_validator("channels")
    @classmethod
    def _check_channels(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not names or not all(names):
            raise ValueError('Name each electrode to use, such as ["Oz", "O1", "O2"].')
        seen: set[str] = set()
        for name in names:
            if normalise(name) in seen:
                raise ValueError(f"The electrode {name} is there twice. Remove one.")
            seen.add(normalise(name))
        return names

    @model_validator(mode="after")
    def _check_targets(self) -> Self:
        if not 1 <= len(self.targets) <= MAX_TARGETS:
            raise ValueError(f"`targets` has {len(self.targets)} entries. Give 1 to {MAX_TARGETS}.")
        pairs = permutations(zip(self.labels, self.waveforms, strict=True), 2)
        for (label, waveform), (other_label, other) in pairs:
            clash = waveform.clash(other, self.stimulus.allow_harmonics)
            # Equal waveforms give equal default labels, and then the waveform is the mistake.
            if label == other_label and not waveform.matches(other):
                raise ValueError(f'Two targets have the `label` "{label}". Give each its own.')
            if clash:
                raise ValueError(f'The targets "{label}" and "{other_label}" {clash}')
        pauses = sum(target.action == "pause" for target in self.targets)
        if pauses > 1 or pauses == len(self.targets):
            raise ValueError('Give `action = "pause"` to one target at most, beside others.')
        refresh_hz = self.stimulus.refresh_hz
        if refresh_hz and (problem := too_fast(self, refresh_hz)):
            raise ValueError(f"{problem} Lower its `hz`, or correct `stimulus.refresh_hz`.")
        return self

    @model_validator(mode="after")
    def _check_events(self) -> Self:
        for text, label in self.events.labels.items():
            if unicodedata.normalize("NFC", label) not in (*self.classes, FLICKER):
                raise ValueError(
                    f'`events.labels` maps "{text}" to "{label}", which is no target\'s label. '
                    f"Put the event on the left, and one of {', '.join(self.classes)} on the right."
                )
        return self


def too_fast(paradigm: Paradigm, refresh_hz: float) -> str | None:
    """Why a screen at this refresh rate cannot show the fastest target, or None if it can."""
    pairs = zip(paradigm.labels, paradigm.waveforms, strict=True)
    label, waveform = max(pairs, key=lambda pair: pair[1].cycles_per_s)
    if waveform.can_be_shown(refresh_hz, phase_known=paradigm.stimulus.phase == "known"):
        return None
    return (
        f'The target "{label}" at {waveform} is not below half the refresh rate '
        f"of {refresh_hz:g} Hz, so the screen cannot show it."
    )


def flicker(paradigm: Paradigm, time_s: Floats, onset_s: float) -> Frames:
    """The frames shown at `time_s` (n,) by a flicker that began at `onset_s`."""
    level = levels(paradigm.waveforms, time_s - onset_s)
    return Frames(time_s, GREY * (1 + paradigm.stimulus.contrast * level))
