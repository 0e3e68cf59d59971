"""What a calibration knows of one person's responses and background."""

from dataclasses import dataclass, replace

import numpy as np

from occipita.core.arrays import Bools, Complexes, Floats
from occipita.decoder.evidence.fourier import harmonics_hz
from occipita.paradigm import Paradigm


@dataclass(frozen=True)
class EvidenceModel:
    """A person's fitted parameters. With only a paradigm, it decodes uncalibrated."""

    paradigm: Paradigm
    good_channels: Bools | None = None  # (channels,): those that worked
    covariance: Floats | None = None  # of the lagged background, in µV²; see `whiten.lagged`
    alpha_power: Floats | None = None  # (channels,): with the eyes open, in µV²
    true_hz: Floats | None = None  # (targets,): as the responses showed them
    patterns: Complexes | None = None  # (targets, harmonics, rank, channels), in microvolts
    kernels: Floats | None = None  # (targets, lags · features, channels); None: phase unknown
    bias: Floats | None = None  # (targets,): added to each window's evidence
    delay_s: float = 0.0  # of the light, before the kernels
    drift: float = 0.0  # how much slower the screen ran than its frames say

    @property
    def lines_hz(self) -> Floats:
        """Each target's harmonics (targets, harmonics), as measured if calibrated."""
        return harmonics_hz(np.array(self.paradigm.hz) if self.true_hz is None else self.true_hz)

    @property
    def dead_channels(self) -> tuple[str, ...]:
        """The electrodes that were flat or railed at calibration, and are never read."""
        names = np.array(self.paradigm.channels)
        good = self.good_channels
        return () if good is None else tuple(names[~good].tolist())

    def select(self, paradigm: Paradigm) -> EvidenceModel:
        """The model of only the targets that `paradigm` has, in its order."""
        rows = paradigm.match(self.paradigm).indices
        return replace(
            self,
            paradigm=self.paradigm.model_copy(update={"targets": paradigm.targets}),
            true_hz=None if self.true_hz is None else self.true_hz[rows],
            patterns=None if self.patterns is None else self.patterns[rows],
            bias=None if self.bias is None else self.bias[rows],
            kernels=None if self.kernels is None else self.kernels[rows],
        )
