"""SSVEPFormer: a transformer's layout, with convolutions for attention (Chen and others, 2023)."""

from torch import Tensor, nn

from occipita.models.backbone import Backbone, ByteDropout, Shape
from occipita.models.spectrum import Spectrum

RESOLUTION_HZ = 0.2
SPAN_HZ = 56  # 8 to 64 Hz, moved down for a paradigm with slower targets
KERNEL = 31
BLOCKS = 2


class SSVEPFormer(Backbone):
    """Residual blocks over the complex spectrum. Bands enter as more channels."""

    def __init__(self, shape: Shape, bands: int, dropout: float | None = None) -> None:
        super().__init__()
        dropout = 0.5 if dropout is None else dropout
        low_hz = min(8, int(min(shape.hz)))
        self.spectrum = Spectrum(
            shape.samples, shape.rate_hz, RESOLUTION_HZ, low_hz, low_hz + SPAN_HZ
        )
        width, size, hidden = 2 * shape.channels, self.spectrum.size, 6 * shape.classes

        def finish(features: int) -> list[nn.Module]:
            return [nn.LayerNorm(features), nn.GELU(), ByteDropout(dropout)]

        self.stem = nn.Sequential(nn.Conv1d(bands * shape.channels, width, 1), *finish(size))
        self.branches = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(size), *layers)
            for _ in range(BLOCKS)
            for layers in (
                [nn.Conv1d(width, width, KERNEL, padding=KERNEL // 2), *finish(size)],
                [nn.Linear(size, size), nn.GELU(), ByteDropout(dropout)],
            )
        )
        self.feature_count = width * size
        self.head = nn.Sequential(
            ByteDropout(dropout),
            nn.Linear(self.feature_count, hidden),
            *finish(hidden),
            nn.Linear(hidden, shape.classes),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv1d | nn.Linear):
                nn.init.normal_(layer.weight, std=0.01)

    def forward(self, bands: Tensor) -> Tensor:
        """Features (batch, feature_count) of bands (batch, bands, channels, samples)."""
        level = self.stem(self.spectrum(bands.flatten(1, 2)))
        for branch in self.branches:
            level = level + branch(level)
        return level.flatten(1)
