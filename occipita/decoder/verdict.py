"""What a calibration found, from data held out of the fit."""

from pydantic import BaseModel, ConfigDict


class TargetVerdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: str
    strength_db: float  # the response's power over the background's, in one window
    window_accuracy: float  # 0 to 1
    response_s: float | None  # None: too weak to give commands
    weak: bool


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    summary: str  # one plain sentence
    advice: tuple[str, ...]  # what to do about weak targets and bad electrodes
    classes: tuple[str, ...]  # those that had trials
    confusion: tuple[tuple[float, ...], ...]  # [cued][decoded]; each row adds up to 1
    window_accuracy: float  # 0 to 1, the mean over classes
    accuracy_by_decoder: dict[str, float]
    hit_rate: float  # 0 to 1: held-out trials whose first command was right
    response_s: float | None
    targets: tuple[TargetVerdict, ...]
    phase_locked: bool
    latency_s: float | None
    filters_hz: tuple[tuple[float, float], ...] = ()  # each learned Gabor filter's centre and σ
