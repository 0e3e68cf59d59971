"""The time-domain CNN of G-AFB-tCNN, with its own filters for each band."""

import torch
from torch import Tensor, nn

from occipita.models.backbone import Backbone, ByteDropout, Shape

DROPOUT = 0.4
STRIDE = 5
RANK_A_CLASS = 5  # of the first dense layer, in the low-rank head


class TCNN(Backbone):
    """Time is folded into rows of five samples, so that the strided convolution has no stride.

    That, and keeping the channels last in memory, nearly halves the time of a training step.
    """

    def __init__(self, shape: Shape, bands: int, dropout: float | None = None) -> None:
        super().__init__()
        dropout = DROPOUT if dropout is None else dropout

        def block(inputs: int, outputs: int, size: tuple[int, int], pad: int = 0) -> nn.Module:
            """One convolution for each band, as the groups of a single one."""
            inputs, outputs = bands * inputs, bands * outputs
            return nn.Sequential(
                nn.Conv2d(inputs, outputs, size, padding=(pad, 0), groups=bands, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ELU(inplace=True),
            )

        self.layers = nn.Sequential(
            block(shape.channels, 16, (1, 1)),
            ByteDropout(dropout),
            block(16, 16, (1, STRIDE)),
            ByteDropout(dropout),
            block(16, 16, (5, 1)),
            block(16, 64, (5, 1), pad=2),
        )
        rows, self._spare = divmod(shape.samples, STRIDE)
        self._fold = (-1, rows, STRIDE, bands * shape.channels)
        self._rank = RANK_A_CLASS * shape.classes
        self.feature_count = bands * 64 * (rows - 4)
        self.head: nn.Sequential = nn.Sequential(
            nn.Linear(self.feature_count, 256),
            nn.ELU(),
            ByteDropout(dropout),
            nn.Linear(256, shape.classes),
        )

    def forward(self, bands: Tensor) -> Tensor:
        """Features (batch, feature_count) of bands (batch, bands, channels, samples)."""
        folded = bands[..., self._spare :].permute(0, 3, 1, 2).reshape(self._fold)
        return self.layers(folded.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1)

    @torch.no_grad()
    def low_rank_head(self, features: Tensor) -> nn.Module:
        """The head, with its first dense layer projected on its outputs' principal components.

        The whole layer's million weights overflow the processor's cache.
        """
        dense, *rest = self.head
        assert isinstance(dense, nn.Linear)
        outputs = dense(features)
        mean = outputs.mean(dim=0)
        axes = torch.linalg.svd(outputs - mean, full_matrices=False).Vh[: self._rank]
        narrow = _linear(axes @ dense.weight, axes @ (dense.bias - mean))
        return nn.Sequential(narrow, _linear(axes.T, mean), *rest)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer
