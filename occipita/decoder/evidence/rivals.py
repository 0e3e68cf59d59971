"""What a target must beat besides plain background: alpha, a brief burst, and a single line."""

import numpy as np

from occipita.core.arrays import Bools, Floats, Ints
from occipita.decoder.evidence.fourier import HARMONICS
from occipita.decoder.signal import STEP_S
from occipita.decoder.spans import USUAL_LONGEST
from occipita.decoder.tuning import RivalsTuning

UNUSED_NATS = 1e3  # design: stands for ∞, as the rival over a span that may give no command


class Rivals:
    """The best other explanation of a target's evidence: max(alpha + margin, line − penalty).

    The margin is larger for short spans, which a burst can fill, and the phase lock removes it.
    `has_harmonic` (targets,) marks the targets whose second harmonic can be seen at all.
    """

    def __init__(
        self, lengths: Ints, calibrated: bool, has_harmonic: Bools, tuning: RivalsTuning
    ) -> None:
        self._calibrated, self._tuning = calibrated, tuning
        brevity = np.log(np.maximum(tuning.burst_steps / lengths, 1))[:, None]
        # For each span beyond the usual ones, the length of the next shorter; otherwise 0.
        self._shorter_s = (np.roll(lengths, 1) * (lengths > USUAL_LONGEST))[:, None] * STEP_S
        if calibrated:
            self._margin = tuning.brevity_nats * brevity
            self._untimed_penalty = self._timed_penalty = np.full(HARMONICS, tuning.line_nats)
        else:
            self._margin = tuning.uncalibrated_nats + tuning.uncalibrated_brevity_nats * brevity
            self._margin += UNUSED_NATS * (self._shorter_s > 0)
            self._untimed_penalty = untimed = np.array(tuning.untimed_line_nats)
            self._timed_penalty = np.where(has_harmonic[:, None], tuning.timed_line_nats, untimed)

    def best(
        self, alpha: Floats, line: Floats, timed: Bools, lock: float, snr_per_s: Floats
    ) -> Floats:
        """The best rival (steps, spans, targets).

        `alpha` is alpha's evidence, of that shape, and `line` (..., harmonics) a single line's.
        `timed` (steps,) is whether the light is known, `lock` the probability that its phase is,
        and `snr_per_s` (targets,) each response's expected strength.
        """
        tuning, timed = self._tuning, timed[:, None, None]
        penalty = np.where(timed[..., None], self._timed_penalty, self._untimed_penalty)
        line = (line - penalty).max(axis=3)
        if not self._calibrated:
            return np.maximum(alpha + self._margin, line)
        strength = np.clip(snr_per_s / tuning.full_snr_per_s, tuning.least_snr_share, 1)
        margin = self._margin + np.log(strength)
        unused = UNUSED_NATS * (self._shorter_s * snr_per_s > tuning.enough_snr)
        return np.maximum(alpha + (1 - lock * timed) * margin, line) + unused
