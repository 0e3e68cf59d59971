"""Detects that samples arrive but almost none can be decoded."""

from collections import deque

TIMEOUT_S = 10.0
MIN_VALID_STEPS = 25  # valid ones in that time: a second's worth
UNUSABLE = (
    "The EEG is flat, railed or far noisier than in the calibration. Check the electrodes, or "
    "calibrate again."
)
LATE = (
    "The EEG is over a second old when it reaches the decoder. Close other programs, or restart "
    "the amplifier's stream."
)


class DecodingWatchdog:
    """Sets `fault` while the last `TIMEOUT_S` hold fewer than `MIN_VALID_STEPS` valid steps."""

    def __init__(self) -> None:
        self._valid_s: deque[float] = deque(maxlen=MIN_VALID_STEPS)
        self._late = False
        self.fault: str | None = None

    def update(self, now_s: float, valid_steps: int, late: bool | None, other_fault: bool) -> None:
        """`late` is None when no sample came. Time during an `other_fault` does not count."""
        self._valid_s += [now_s] * (
            MIN_VALID_STEPS if other_fault or not self._valid_s else valid_steps
        )
        self._late = self._late if late is None else late
        timed_out = now_s - self._valid_s[0] > TIMEOUT_S
        self.fault = (LATE if self._late else UNUSABLE) if timed_out else None
