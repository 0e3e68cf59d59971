"""What a target must beat besides plain background: alpha, a brief burst, and a single line."""

import numpy as np

from occipita.core.arrays import Bools, Floats, Ints
from occipita.decoder.signal import STEP_S
from occipita.decoder.spans import USUAL_LONGEST

LASTING = 80  # steps, which few bursts of the person's own rhythms outlast
# Without the phase: evidence needed for each e-fold by which a span is shorter than LASTING.
BREVITY_COST = {"calibrated": 4.0, "uncalibrated": 6.0}
UNCALIBRATED_COST = 4.0  # and at any length, with no calibration
FULL_SNR_PER_S = 12.0  # a weaker response's evidence wanders less, and crosses less often
ENOUGH_SNR = 25.0  # a span beyond the usual is used until the expected SNR reaches this
# Against a line of interference at each harmonic. A calibrated response can also be told by its
# patterns. With no calibration, flicker that the product times must show in two harmonics.
LINE_COST = {
    "calibrated": (11.0, 11.0, 11.0),
    "untimed": (12.0, 7.0, 7.0),
    "timed": (4.0, 4.0, 4.0),
}
UNUSED = 1e3  # the rival over a span that gives no command


class Rivals:
    """The log-likelihood ratio, with its prior, of the best other account of a target's evidence.

    `has_harmonic` (targets,) marks those whose second harmonic can be seen at all.
    """

    def __init__(self, lengths: Ints, calibrated: bool, has_harmonic: Bools) -> None:
        self._calibrated = calibrated
        brevity = np.log(np.maximum(LASTING / lengths, 1))[:, None]
        self._before_s = (np.roll(lengths, 1) * (lengths > USUAL_LONGEST))[:, None] * STEP_S
        if calibrated:
            self._margin = BREVITY_COST["calibrated"] * brevity
            self._untimed = self._timed = np.array(LINE_COST["calibrated"])
        else:
            self._margin = UNCALIBRATED_COST + BREVITY_COST["uncalibrated"] * brevity
            self._margin += UNUSED * (self._before_s > 0)
            self._untimed = np.array(LINE_COST["untimed"])
            self._timed = np.where(has_harmonic[:, None], LINE_COST["timed"], self._untimed)

    def best(
        self, rhythm: Floats, line: Floats, timed: Bools, lock: float, snr_per_s: Floats
    ) -> Floats:
        """The best rival (steps, spans, targets).

        `rhythm` is alpha's evidence, of that shape, and `line` (..., harmonics) a single line's.
        `timed` (steps,) is whether the light is known, `lock` the probability that its phase is,
        and `snr_per_s` (targets,) each response's expected strength.
        """
        timed = timed[:, None, None]
        line = (line - np.where(timed[..., None], self._timed, self._untimed)).max(axis=3)
        if not self._calibrated:
            return np.maximum(rhythm + self._margin, line)
        margin = self._margin + np.log(np.clip(snr_per_s / FULL_SNR_PER_S, 0.1, 1))
        unused = UNUSED * (self._before_s * snr_per_s > ENOUGH_SNR)
        return np.maximum(rhythm + (1 - lock * timed) * margin, line) + unused
