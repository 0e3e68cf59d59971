"""The complex spectrum that C-CNN and SSVEPFormer read."""

import torch
from torch import Tensor, nn


class Spectrum(nn.Module):
    """Bins of a zero-padded DFT, real parts then imaginary, in the window's own amplitude.

    It is a matrix product, which every ONNX provider can run.
    """

    basis: Tensor

    def __init__(
        self, samples: int, rate_hz: float, resolution_hz: float, low_hz: float, high_hz: float
    ) -> None:
        super().__init__()
        length = round(rate_hz / resolution_hz)
        bins = torch.arange(round(low_hz / resolution_hz), round(high_hz / resolution_hz))
        phase = 2 * torch.pi * torch.outer(torch.arange(samples).double(), bins) / length
        basis = torch.cat([phase.cos(), -phase.sin()], dim=1) / (samples / 2)
        self.register_buffer("basis", basis.float(), persistent=False)
        self.size = 2 * len(bins)

    def forward(self, eeg: Tensor) -> Tensor:
        """From (..., samples) to (..., size)."""
        return eeg @ self.basis
