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
            self._brevity = tuning.brevity_nats * brevity
            self._untimed_penalty = self._timed_penalty = np.full(HARMONICS, tuning.line_nats)
        else:
            self._brevity = tuning.uncalibrated_nats + tuning.uncalibrated_brevity_nats * brevity
            self._brevity += UNUSED_NATS * (self._shorter_s > 0)
            self._untimed_penalty = untimed = np.array(tuning.untimed_line_nats)
            self._timed_penalty = np.where(has_harmonic[:, None], tuning.timed_line_nats, untimed)

    def best(
        self, alpha: Floats, line: Floats, light_known: Bools, lock: float, snr_per_s: Floats
    ) -> Floats:
        """The best rival (steps, spans, targets).

        `alpha` is alpha's evidence, of that shape, and `line` (..., harmonics) a single line's.
        `light_known` (steps,) marks known light, `lock` is the chance that its phase is too,
        and `snr_per_s` (targets,) each response's expected strength.
        """
        tuning, light_known = self._tuning, light_known[:, None, None]
        penalty = np.where(light_known[..., None], self._timed_penalty, self._untimed_penalty)
        line = (line - penalty).max(axis=3)
        if not self._calibrated:
            return np.maximum(alpha + self._brevity, line)
        strength = np.clip(snr_per_s / tuning.full_snr_per_s, tuning.least_snr_share, 1)
        margin = self._brevity + np.log(strength)
        unused = UNUSED_NATS * (self._shorter_s * snr_per_s > tuning.enough_snr)
        return np.maximum(alpha + (1 - lock * light_known) * margin, line) + unused
