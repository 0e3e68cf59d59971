"""Where and how the presenter opens."""

from dataclasses import dataclass
from typing import Literal

WindowKind = Literal["full", "compact", "windowed", "none"]
FIRST_MONITOR = 1


@dataclass(frozen=True)
class PresenterSettings:
    """A compact window stays on top of other programs and takes no focus."""

    window: WindowKind = "full"
    monitor: int = FIRST_MONITOR
    size: tuple[int, int] | None = None  # in pixels; left out, a share of the monitor
    simulated: bool = False  # nobody's brain depends on it, so it may pace itself without vsync
    refresh_hz: float | None = None  # that pace; left out, the lowest usual rate that will do
