"""What goes before a backbone: nothing, a fixed filter bank, or the Gabor adaptive one."""

import math

import numpy as np
import torch
from scipy import signal
from torch import Tensor, nn

from occipita.models.backbone import Shape

BANDS = 4
CENTRE_HZ = (3.0, 50.0)  # the analysis band
SIGMA_HZ = (0.5, 25.0)  # hard bounds
PRIOR_SIGMA_HZ = (2, 15)  # outside these, the bandwidth is penalised
START_SIGMA_HZ = 3.4  # 8 Hz wide at half maximum


class FrontEnd(nn.Module):
    """Windows (batch, channels, samples) to bands (batch, bands, channels, samples).

    This one has a single band, the window itself.
    """

    bands = 1

    def __init__(self, shape: Shape) -> None:
        super().__init__()

    def forward(self, windows: Tensor) -> Tensor:
        """The windows unchanged, with an axis of one band."""
        return windows[:, None]

    def prior_loss(self, alpha: float = 1.0, beta: float = 0.1) -> Tensor | float:
        """The penalty on filters that stray from what is known of the response."""
        return 0.0

    def constrain(self) -> None:
        """Put the parameters back within their bounds, after a step of the optimiser."""

    def widen(self) -> None:
        """Before training, make each learned filter cover its harmonic of all the targets."""

    def filters_hz(self) -> tuple[tuple[float, float], ...]:
        """Each learned filter's centre and σ."""
        return ()


class FilterBank(FrontEnd):
    """Symmetric kernels (bands, taps), half a window long, the same for every channel."""

    bands = BANDS
    lags: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.half_taps = shape.samples // 4
        self._split = (-1, shape.channels, BANDS, shape.samples)
        # A same-padded convolution is a product with a banded matrix, which trains far faster.
        lags = torch.arange(shape.samples)[:, None] - torch.arange(shape.samples) + self.half_taps
        lags[(lags < 0) | (lags > 2 * self.half_taps)] = 2 * self.half_taps + 1
        self.register_buffer("lags", lags, persistent=False)

    def kernels(self) -> Tensor:
        """The impulse responses (bands, 2·half_taps + 1), centred on the middle tap."""
        raise NotImplementedError

    def matrix(self) -> Tensor:
        """The bank as one map (samples, bands, samples)."""
        padded = nn.functional.pad(self.kernels(), (0, 1))
        return (
            padded.index_select(1, self.lags.flatten())
            .unflatten(1, self.lags.shape)
            .transpose(0, 1)
        )

    def forward(self, windows: Tensor) -> Tensor:
        """Convolve every channel with each kernel, zero-padded to keep the length."""
        return (windows @ self.matrix().flatten(1)).reshape(self._split).transpose(1, 2)


class FixedBank(FilterBank):
    """A band-pass around each harmonic of the targets, 2 Hz wider on each side."""

    taps: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        edges_hz = np.outer(np.arange(1, BANDS + 1), [min(shape.hz), max(shape.hz)])
        top_hz = max(CENTRE_HZ[1], max(shape.hz) + 2)
        edges_hz = np.clip(edges_hz + np.array([-2, 2]), 1, [top_hz - 8, top_hz])
        taps = [
            signal.firwin(2 * self.half_taps + 1, edges, pass_zero=False, fs=shape.rate_hz)
            for edges in edges_hz
        ]
        self.register_buffer("taps", torch.tensor(np.array(taps)).float(), persistent=False)

    def kernels(self) -> Tensor:
        """The FIR band-pass filters, which training leaves alone."""
        return self.taps


class GaborBank(FilterBank):
    """G-AFB: Gabor kernels whose centres and widths are learned."""

    time_s: Tensor
    harmonics_hz: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.top_hz = max(CENTRE_HZ[1], max(shape.hz))
        self.span_hz = max(shape.hz) - min(shape.hz)
        centres_hz = torch.arange(1.0, BANDS + 1) * (min(shape.hz) + max(shape.hz)) / 2
        self.centre_hz = nn.Parameter(centres_hz.clamp(CENTRE_HZ[0], self.top_hz))
        self.sigma_hz = nn.Parameter(torch.full((BANDS,), START_SIGMA_HZ))
        time_s = torch.arange(-self.half_taps, self.half_taps + 1) / shape.rate_hz
        self.register_buffer("time_s", time_s, persistent=False)
        self.register_buffer("harmonics_hz", centres_hz[centres_hz <= self.top_hz], False)

    def kernels(self) -> Tensor:
        """cos(2π·centre·t) · exp(−(2π·σ·t)² / 2), scaled to unit gain at the centre."""
        carrier = torch.cos(2 * math.pi * self.centre_hz[:, None] * self.time_s)
        kernels = carrier * torch.exp(
            -((2 * math.pi * self.sigma_hz[:, None] * self.time_s) ** 2) / 2
        )
        return kernels / (kernels * carrier).sum(dim=1, keepdim=True)

    def prior_loss(self, alpha: float = 1.0, beta: float = 0.1) -> Tensor:
        """L_freq + α·L_bw + β·L_diff.

        L_freq is the mean squared distance, in Hz², from each centre to the nearest harmonic of the
        targets' middle frequency. L_bw penalises σ outside PRIOR_SIGMA_HZ, and L_diff is the mean
        absolute difference between two filters' σ.
        """
        frequency = ((self.centre_hz[:, None] - self.harmonics_hz) ** 2).amin(dim=1).mean()
        too_narrow = (PRIOR_SIGMA_HZ[0] - self.sigma_hz).relu()
        too_wide = (self.sigma_hz - PRIOR_SIGMA_HZ[1]).relu()
        bandwidth = (10 * too_narrow + 5 * too_wide).mean()
        difference = (self.sigma_hz[:, None] - self.sigma_hz).abs().sum() / (BANDS * (BANDS - 1))
        return frequency + alpha * bandwidth + beta * difference

    def widen(self) -> None:
        """Set the nth filter's σ to half the spread of the targets' nth harmonics."""
        self.sigma_hz.data = (torch.arange(1, BANDS + 1) * self.span_hz / 2).clamp(
            START_SIGMA_HZ, PRIOR_SIGMA_HZ[1]
        )

    def constrain(self) -> None:
        """Clamp the centres to the analysis band, and each σ to SIGMA_HZ."""
        self.centre_hz.data.clamp_(CENTRE_HZ[0], self.top_hz)
        self.sigma_hz.data.clamp_(*SIGMA_HZ)

    def filters_hz(self) -> tuple[tuple[float, float], ...]:
        """Each filter's centre and σ in hertz, as trained so far."""
        return tuple(zip(self.centre_hz.tolist(), self.sigma_hz.tolist(), strict=True))
