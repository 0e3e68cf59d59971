"""What is shown, which electrodes are read, and how a calibration runs."""

import tomllib
from importlib import resources
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

IDLE = "idle"
FLICKER = "flicker"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Square(Section):
    """A place on the screen. Left out, the position and size come from a grid."""

    caption: str | None = None
    position: tuple[float, float] | None = None  # the centre; -1 to 1, rightwards and upwards
    size: float | None = Field(None, gt=0, le=1)  # a side, as a share of the window's height


class Target(Square):
    """A square whose luminance follows sin(2π·hz·t + phase), t from the start of the flicker."""

    label: str
    hz: float = Field(gt=0)
    phase_deg: float = 0.0
    key: str | None = None  # pressed when key output is on
    action: Literal["command", "pause"] = "command"


class Stimulus(Section):
    phase: Literal["known", "unknown"] = "known"
    waveform: Literal["sine", "square"] = "sine"
    refresh_hz: float | None = Field(None, gt=0)  # of a recording's screen; live, it is measured
    contrast: float = Field(1.0, gt=0, le=1)
    gamma: float = Field(2.2, ge=1, le=4)


class Calibration(Section):
    trials_per_class: int = Field(3, ge=1)
    cue_s: float = Field(1.0, ge=0)
    flicker_s: float = Field(4.0, ge=1)
    rest_s: float = Field(0.7, ge=0)
    order: Literal["random", "blocked"] = "random"
    idle: bool = True


class Paradigm(Section):
    channels: tuple[str, ...] = ("Oz", "O1", "O2", "PO3", "PO4", "P7", "Pz", "P8")
    window_s: float = Field(0.4, ge=0.2, le=4)
    stimulus: Stimulus = Stimulus()
    targets: tuple[Target, ...] = tuple(Target(label=f"{hz}Hz", hz=hz) for hz in range(8, 14))
    idle: Square = Square()
    calibration: Calibration = Calibration()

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


def load_paradigm(name: str | Path = "default") -> Paradigm:
    """Read a TOML file, or a preset by its name."""
    preset = resources.files("occipita") / "presets" / f"{name}.toml"
    source = preset if preset.is_file() else Path(name)
    return Paradigm.model_validate(tomllib.loads(source.read_text(encoding="utf-8-sig")))
