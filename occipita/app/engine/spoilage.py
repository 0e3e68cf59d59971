"""Whether a calibration trial is worth keeping."""

import numpy as np

from occipita.core.arrays import Floats

MOST_DROPPED = 0.05  # of the frames; fewer do no harm, since the decoder knows which they were
MOST_LOST = 0.05  # of the samples
BURST = 6.0  # times the trial's usual size, in its worst tenth


def rejection_reason(eeg: Floats, dropped_share: float) -> str | None:
    """What spoiled a trial's raw EEG (samples, channels), in any unit, or None."""
    if dropped_share > MOST_DROPPED:
        return f"the screen dropped {dropped_share:.0%} of its frames"
    known = np.isfinite(eeg)
    on = known.any(axis=0)  # an electrode that is off throughout spoils nothing
    kept = eeg[known[:, on].all(axis=1) & on.any()]
    if len(kept) < max((1 - MOST_LOST) * len(eeg), 20):
        return "the amplifier lost samples"
    parts = np.array_split(np.abs(np.nan_to_num(np.diff(kept, axis=0))), 10)
    size = np.array([np.median(part.mean(axis=0)) for part in parts])  # on most electrodes
    if size.min() == 0:
        return "most electrodes were flat or railed"
    if size.max() > BURST * np.median(size):
        return "there was a burst of movement or muscle"
    return None
