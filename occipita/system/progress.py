"""Progress reports from slow work, and an estimate of its time left."""

from collections.abc import Callable, Mapping

SETTLING_S = 4.0  # until about this much work has been timed, its pace is taken as the usual one

Progress = Callable[[str, float], None]
"""Called with a stage's name, and the share of that stage that is done (0 to 1)."""


def silent(stage: str, done: float) -> None:
    """Report nothing."""


class TimeLeft:
    """Estimates the time left of work in stages, from the pace that this machine has kept."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None  # when first asked, and the work done then

    def seconds(
        self, usual_s: Mapping[str, float], done: Mapping[str, float], now_s: float
    ) -> float:
        """`usual_s` has each stage's time on an ordinary machine, and `done` its share so far."""
        done_s = sum(time_s * done.get(stage, 0.0) for stage, time_s in usual_s.items())
        first_s, done_first_s = self._first = self._first or (now_s, done_s)
        slowness = (now_s - first_s + SETTLING_S) / (max(0.0, done_s - done_first_s) + SETTLING_S)
        return (sum(usual_s.values()) - done_s) * slowness
