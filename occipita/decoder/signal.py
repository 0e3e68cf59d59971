"""EEG and light on the decoder's own grid, and the interface of whatever scores them."""

from dataclasses import dataclass
from typing import Protocol

from occipita.core.arrays import Floats

RATE_HZ = 250.0  # design: every amplifier is resampled to this
STEP = 10  # design: samples between windows
STEP_S = STEP / RATE_HZ
LATENCY_S = 0.14  # physiology: from a change of light or gaze to a settled response


@dataclass(frozen=True)
class Signal:
    """A stretch at RATE_HZ. NaN is a gap, a dead channel, or unknown light."""

    eeg: Floats  # (n, channels): microvolts, high-passed, without mains, in its own reference
    light: Floats  # (n, targets): linear luminance
    age_s: Floats  # (n,): time since the flicker began; NaN while still or unknown

    def __len__(self) -> int:
        return len(self.eeg)

    def __getitem__(self, span: slice) -> Signal:
        return Signal(self.eeg[span], self.light[span], self.age_s[span])


@dataclass(frozen=True)
class Trial:
    """A cued stretch. `label` indexes `Paradigm.classes`.

    The gaze is on target from sample `lead` on. What comes before only warms filters up, and
    holds no EEG of another trial.
    """

    signal: Signal
    label: int
    lead: int = 0


class Scorer(Protocol):
    """Causal and stateful: how a signal is cut into calls changes no score."""

    def feed(self, signal: Signal) -> Floats:
        """Log-scores (steps, targets + 1) of the window that ends at each step of `signal`.

        `signal` is a whole number of steps. Idle is last. A window that cannot be judged is all 0.
        """
        ...
