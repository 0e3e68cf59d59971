"""What the presenter tells the process that started it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Display:
    """The screen, as measured. A self-paced one has no vsync, and its rate was chosen."""

    refresh_hz: float
    self_paced: bool
    size: tuple[int, int] = (0, 0)
    jitter_ms: float = 0.0
    dropped_share: float = 0.0  # of the frames, while it was being measured


@dataclass(frozen=True)
class Ready:
    """The window and the streams are open."""

    display: Display


@dataclass(frozen=True)
class Accepted:
    """The seizure warning was accepted in the presenter's own window."""


@dataclass(frozen=True)
class Escaped:
    """The person stopped the flicker. It stays off until `Presenter.allow_flicker`."""


@dataclass(frozen=True)
class Dropped:
    """During flicker, the flip at `lsl_s` came `frames` frames late."""

    lsl_s: float
    frames: int


@dataclass(frozen=True)
class Visibility:
    """The window was hidden, covered or locked away, or is back."""

    visible: bool


@dataclass(frozen=True)
class HeartbeatLost:
    """No heartbeat came for a second, so the screen was blank until the next one."""


@dataclass(frozen=True)
class Failed:
    """The presenter refused to start, or has ended. The message gives the remedy."""

    message: str


Status = Ready | Accepted | Escaped | Dropped | Visibility | HeartbeatLost | Failed
