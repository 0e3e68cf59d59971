"""What is shown, which electrodes are read, and how a calibration runs."""

import re
import unicodedata
from itertools import permutations, product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from occipita.core.channels import normalise
from occipita.core.errors import UserError
from occipita.core.text import NOT_XML
from occipita.core.toml_file import read_toml, validate

IDLE = "idle"
FLICKER = "flicker"
PRESETS = Path(__file__).parent / "presets"
MAX_TARGETS = 100
MAX_CHANNELS = 64  # with more, remaking the whitener takes longer than a step
MAINS_HZ = (50.0, 60.0)  # the decoder notches out both
MAINS_CLEARANCE_HZ = 1.0  # nearer than this, a notch weakens and delays the response
SAME_HZ = 0.05  # frequencies closer than this are one frequency
SYNONYMS = {
    **dict.fromkeys(("f", "freq", "frequency", "freq_hz", "frequency_hz"), "hz"),
    **dict.fromkeys(("frequencies", "freqs", "target"), "targets"),
    **dict.fromkeys(("electrodes", "picks"), "channels"),
    **dict.fromkeys(("refresh", "refresh_rate", "fps"), "refresh_hz"),
    **dict.fromkeys(("length", "length_s"), "duration_s"),
    **dict.fromkeys(("text", "icon"), "caption"),
    **dict.fromkeys(("map", "mapping", "codes"), "labels"),
    "name": "label",
    "trials": "trials_per_class",
}


def _as_tuple(value: Any) -> Any:
    return (value,) if isinstance(value, str | int) else value


AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_tuple)]
Coordinate = Annotated[float, Field(ge=-1, le=1)]


class Section(BaseModel):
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
    """A square whose luminance follows sin(2π·hz·t + phase), t from the start of the flicker."""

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
    phase: Annotated[Literal["known", "unknown"], AnyCase] = "known"
    waveform: Annotated[Literal["sine", "square"], AnyCase] = "sine"
    # Of a recording's screen. Live, it is measured.
    refresh_hz: float | None = Field(default=None, ge=20, le=2000)
    contrast: float = Field(default=1.0, gt=0, le=1)
    gamma: float = Field(default=2.2, ge=1, le=4)
    allow_harmonics: bool = False


class Calibration(Section):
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


class Paradigm(Section):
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
        """The targets' labels."""
        return tuple(target.label for target in self.targets)

    @property
    def classes(self) -> tuple[str, ...]:
        """The targets' labels, then idle: the order of every score and probability."""
        return (*self.labels, IDLE)

    @property
    def hz(self) -> tuple[float, ...]:
        return tuple(target.hz for target in self.targets)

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
        for one, other in permutations(self.targets, 2):
            if clash := _clash(one, other, self.stimulus.allow_harmonics):
                raise ValueError(clash)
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


def _clash(one: Target, other: Target, allow_harmonics: bool) -> str | None:
    pair = f'The targets "{one.label}" and "{other.label}"'
    if abs(one.hz - other.hz) < SAME_HZ - 1e-9:
        return f"{pair} both have `hz` = {one.hz:g}. Give each its own frequency."
    if one.label == other.label:
        return f'Two targets have the `label` "{one.label}". Give each its own.'
    for harmonic in () if allow_harmonics else (2, 3):
        if abs(harmonic * one.hz - other.hz) < SAME_HZ:
            return (
                f"{pair} clash: `hz` = {other.hz:g} is a harmonic ({harmonic} times) of "
                f"{one.hz:g}, so a look at one evokes both. Move one by 0.5 Hz or more, or, for a "
                "recording already made, put `allow_harmonics = true` under [stimulus]."
            )
    return None


def too_fast(paradigm: Paradigm, refresh_hz: float) -> str | None:
    """Why a screen cannot show the fastest target. Only a square wave reaches half its rate."""
    target = max(paradigm.targets, key=lambda target: target.hz)
    stimulus = paradigm.stimulus
    may_reach = stimulus.waveform == "square" or stimulus.phase == "unknown"
    if target.hz < refresh_hz / 2 or (may_reach and target.hz == refresh_hz / 2):
        return None
    return (
        f'The target "{target.label}" at {target.hz:g} Hz is not below half the refresh rate '
        f"of {refresh_hz:g} Hz, so the screen cannot show it."
    )


def check_usable(paradigm: Paradigm, source: str = "The paradigm") -> None:
    """Refuse a paradigm for new work that could not be decoded live, or recorded.

    These are not rules of `Paradigm`, since a stored profile or session must open all the same.
    """
    if len(paradigm.channels) > MAX_CHANNELS:
        raise UserError(
            f"{source}: `channels` has {len(paradigm.channels)} electrodes, and the decoder keeps "
            f"up with {MAX_CHANNELS} at most. Choose those over the back of the head. The "
            "amplifier's other columns are recorded all the same."
        )
    for target, mains_hz in product(paradigm.targets, MAINS_HZ):
        if abs(target.hz - mains_hz) < MAINS_CLEARANCE_HZ:
            raise UserError(
                f'{source}: The target "{target.label}" at {target.hz:g} Hz cannot be decoded, '
                f"since {mains_hz:g} Hz is filtered out as mains interference. Move its `hz` to "
                f"{mains_hz - MAINS_CLEARANCE_HZ:g} or less, or {mains_hz + MAINS_CLEARANCE_HZ:g} "
                "or more, or leave it out."
            )
    captions = [square.caption or "" for square in (*paradigm.targets, paradigm.idle)]
    for text in (*paradigm.labels, *paradigm.channels, *captions):
        if found := NOT_XML.search(text):
            raise UserError(
                f"{source}: {text!r} holds U+{ord(found[0]):04X}, which is not a character that "
                "a recording can store. Remove it."
            )


def preset_names() -> list[str]:
    """The presets, the default first."""
    names = [path.stem for path in PRESETS.glob("*.toml")]
    return sorted(names, key=lambda name: (name != "default", name))


def preset_summary(name: str) -> str:
    """A preset's first line, which says what it is for."""
    return (PRESETS / f"{name}.toml").read_text(encoding="utf-8").splitlines()[0].lstrip("# ")


def load_paradigm(name: str | Path = "default") -> Paradigm:
    """Read a TOML file, or a preset by its name, for new work."""
    paradigm = load_stored_paradigm(name)
    check_usable(paradigm, str(name))
    return paradigm


def load_stored_paradigm(name: str | Path) -> Paradigm:
    """Read the paradigm of something already recorded, which `check_usable` need not allow."""
    path = PRESETS / f"{name}.toml" if str(name) in preset_names() else Path(name)
    if not path.exists():
        raise UserError(
            f"There is no paradigm file or preset named {name}. "
            f"The presets are {', '.join(preset_names())}."
        )
    return validate(Paradigm, read_toml(path), str(name), SYNONYMS)


def parse_paradigm(data: object, source: str = "The paradigm") -> Paradigm:
    """Validate a paradigm's keys, for new work. `source` begins any message."""
    paradigm = validate(Paradigm, data, source, SYNONYMS)
    check_usable(paradigm, source)
    return paradigm


def paradigm_toml(paradigm: Paradigm) -> str:
    """TOML with every value spelt out, which loads as the same paradigm."""
    return tomli_w.dumps(paradigm.model_dump(mode="json", exclude_none=True))
