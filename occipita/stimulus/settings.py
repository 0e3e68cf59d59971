"""Where and how the presenter opens."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from occipita.core.errors import UserError

WindowKind = Literal["full", "compact", "windowed", "none"]
FIRST_MONITOR = 1
PSYCHOPY = "psychopy-lib==2026.2.5"


@dataclass(frozen=True)
class PresenterSettings:
    """The window's kind and place. A compact one stays above other programs, without the focus."""

    window: WindowKind = "full"
    monitor: int = FIRST_MONITOR
    size: tuple[int, int] | None = None  # in pixels; left out, a share of the monitor
    simulated: bool = False  # for a simulated participant, so it may pace itself without vsync
    refresh_hz: float | None = None  # that pace; left out, the lowest usual rate that will do


def require_psychopy() -> None:
    """Raise UserError, with the lines that install it, unless a window can be asked of PsychoPy."""
    if find_spec("psychopy") is None:
        raise UserError(
            "The flicker's window needs PsychoPy, which is installed apart. Run one of these:\n"
            f"  pip install --no-deps --ignore-requires-python {PSYCHOPY}\n"
            f"  uv pip install --no-deps {PSYCHOPY}"
        )
