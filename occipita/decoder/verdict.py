"""What a calibration found, from data held out of the fit."""

from collections import Counter
from statistics import mean, median
from typing import NamedTuple

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

SLOW_S = 3.0  # design: the longest gaze that is expected to give a command


class GazeCounts(NamedTuple):
    """Held-out gazes, by their first command before the trial ended."""

    right: int
    wrong: int
    silent: int

    @property
    def total(self) -> int:
        """Every held-out gaze, with a command or without."""
        return sum(self)


class TargetVerdict(BaseModel):
    """One target's held-out gazes. `commands` are counted; the expected figures are forecasts.

    A forecast continues a gaze that ended before its command, at the pace that it had.
    """

    model_config = ConfigDict(frozen=True)

    label: str
    strength_db: float  # the response's energy over the background's, in one window
    window_accuracy: float  # 0 to 1
    commands: tuple[str | None, ...] = ()  # each gaze's first, if any. 0.1.0 did not store them
    # 0 to 1: gazes that give the right command within SLOW_S. 0.1.0 stored it as hit_rate
    expected_hit_rate: float = Field(validation_alias=AliasChoices("expected_hit_rate", "hit_rate"))
    response_s: float | None  # expected. None: too weak to give commands
    weak: bool


class Verdict(BaseModel):
    """How well a profile did on held-out trials: by commands, and then by single windows."""

    model_config = ConfigDict(frozen=True)

    classes: tuple[str, ...]  # those that had trials
    confusion: tuple[tuple[float, ...], ...]  # of windows, [cued][decoded]; a row adds up to 1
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
    def counts(self) -> GazeCounts | None:
        """None for a verdict that was stored without its commands."""
        firsts = [(target.label, first) for target in self.targets for first in target.commands]
        right = sum(first == label for label, first in firsts)
        silent = sum(first is None for _, first in firsts)
        return GazeCounts(right, len(firsts) - right - silent, silent) if firsts else None

    @property
    def command_confusion(self) -> list[list[int]] | None:
        """Counts of gazes [cued][first command] among `targets`; the last column is no command."""
        if not self.counts:
            return None
        columns = [*(target.label for target in self.targets), None]
        rows = [Counter(target.commands) for target in self.targets]
        return [[row[column] for column in columns] for row in rows]

    @property
    def expected_hit_rate(self) -> float:
        """From 0 to 1, for gazes that are held for up to SLOW_S."""
        return mean(target.expected_hit_rate for target in self.targets)

    @property
    def hit_rate(self) -> float:
        """The counted share of right commands or, where there are no `counts`, the expected one."""
        counts = self.counts
        return counts.right / counts.total if counts else self.expected_hit_rate

    @property
    def expects_more(self) -> bool:
        """Whether gazes that were counted as silent are expected to be right, given longer."""
        return any(
            round(t.expected_hit_rate * len(t.commands)) > t.commands.count(t.label)
            for t in self.targets
        )

    @property
    def response_s(self) -> float | None:
        """The expected time from a gaze to its command: the median over targets."""
        times_s = [target.response_s for target in self.targets if target.response_s is not None]
        return median(times_s) if times_s else None

    @property
    def summary(self) -> str:
        """A grade, what was counted, and what is only expected."""
        weak = sum(target.weak for target in self.targets)
        grade = "Good" if not weak else "Usable" if 2 * weak < len(self.targets) else "Weak"
        speed = f"about {self.response_s:.1f} s" if self.response_s else ""
        forecast = (
            f"{self.expected_hit_rate:.0%} of gazes held for up to {SLOW_S:g} s are expected to "
            f"give the right command{speed and f', in {speed}'}."
        )
        if not (counts := self.counts):
            return f"{grade} calibration: {forecast}"
        found = f"{counts.right} of {counts.total} held-out gazes gave the right command"
        if counts.wrong:
            found += f"{',' if counts.silent else ' and'} {counts.wrong} a wrong one"
        if counts.silent:
            found += f" and {counts.silent} ended before any"
        if not self.expects_more:
            forecast = speed and f"Expect a command to take {speed}."
        return f"{grade} calibration: {found}. {forecast}".strip()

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
        """The verdict on the other targets. What went to this one is left out."""
        kept = [index for index, name in enumerate(self.classes) if name != label]
        rows = [[self.confusion[cued][decoded] for decoded in kept] for cued in kept]
        targets = [
            target.model_copy(update={"commands": tuple(c for c in target.commands if c != label)})
            for target in self.targets
            if target.label != label
        ]
        return self.model_copy(
            update={
                "classes": tuple(self.classes[index] for index in kept),
                "confusion": tuple(tuple(share / (sum(row) or 1) for share in row) for row in rows),
                "targets": tuple(targets),
            }
        )
