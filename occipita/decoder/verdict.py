"""What a calibration found, from data held out of the fit."""

from statistics import mean, median

from pydantic import BaseModel, ConfigDict


class TargetVerdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: str
    strength_db: float  # the response's energy over the background's, in one window
    window_accuracy: float  # 0 to 1
    hit_rate: float  # 0 to 1: held-out gazes whose first command was right
    response_s: float | None  # None: too weak to give commands
    weak: bool


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    classes: tuple[str, ...]  # those that had trials
    confusion: tuple[tuple[float, ...], ...]  # [cued][decoded]; each row adds up to 1
    accuracy_by_decoder: dict[str, float]  # on the trials that the network too was kept from
    targets: tuple[TargetVerdict, ...]
    phase_locked: bool
    latency_s: float | None
    dead_channels: tuple[str, ...] = ()
    filters_hz: tuple[tuple[float, float], ...] = ()  # each learned Gabor filter's centre and σ

    @property
    def window_accuracy(self) -> float:
        """From 0 to 1, the mean over classes."""
        return mean(row[index] for index, row in enumerate(self.confusion))

    @property
    def hit_rate(self) -> float:
        return mean(target.hit_rate for target in self.targets)

    @property
    def response_s(self) -> float | None:
        times_s = [target.response_s for target in self.targets if target.response_s is not None]
        return median(times_s) if times_s else None

    @property
    def summary(self) -> str:
        weak = sum(target.weak for target in self.targets)
        grade = "Good" if not weak else "Usable" if 2 * weak < len(self.targets) else "Weak"
        speed = f", in about {self.response_s:.1f} s" if self.response_s else ""
        return (
            f"{grade} calibration: {self.hit_rate:.0%} of held-out gazes gave the right command"
            f"{speed}, and {self.window_accuracy:.0%} of single windows were right."
        )

    @property
    def advice(self) -> tuple[str, ...]:
        """What to do about dead electrodes and weak targets."""
        advice = [
            f"The electrode {name} was flat or railed, so it is not used. Refit it and recalibrate."
            for name in self.dead_channels
        ]
        weak = [target.label for target in self.targets if target.weak]
        if 2 * len(weak) >= len(self.targets):
            advice.append(
                f"Responses are weak ({', '.join(weak)}), so commands will be slow. Check the "
                "electrodes at the back of the head, dim the room, sit nearer, and calibrate again."
            )
        elif weak:
            advice.append(
                f"Weak, and so slow to choose: {', '.join(weak)}. Drop it, or give it another "
                "frequency or a larger square and calibrate again."
            )
        return tuple(advice)

    def without(self, label: str) -> Verdict:
        """The verdict on the other targets. Windows that went to this one are left out."""
        kept = [index for index, name in enumerate(self.classes) if name != label]
        rows = [[self.confusion[cued][decoded] for decoded in kept] for cued in kept]
        return self.model_copy(
            update={
                "classes": tuple(self.classes[index] for index in kept),
                "confusion": tuple(tuple(share / (sum(row) or 1) for share in row) for row in rows),
                "targets": tuple(target for target in self.targets if target.label != label),
            }
        )
