"""C-CNN: two convolutions over the complex spectrum (Ravi and others, 2020)."""

from torch import Tensor, nn

from occipita.models.backbone import Backbone, ByteDropout, Shape
from occipita.models.spectrum import Spectrum

RESOLUTION_HZ = 0.293
KERNEL = 10


class CCNN(Backbone):
    """A convolution across channels, then one along frequency. Bands enter as more channels."""

    def __init__(self, shape: Shape, bands: int, dropout: float | None = None) -> None:
        super().__init__()
        dropout = 0.25 if dropout is None else dropout
        high_hz = max(35, max(shape.hz) + 2) + RESOLUTION_HZ  # the paper's 35 Hz is included
        self.spectrum = Spectrum(shape.samples, shape.rate_hz, RESOLUTION_HZ, 3, high_hz)
        width = 2 * shape.channels
        self.layers = nn.Sequential(
            nn.Conv1d(bands * shape.channels, width, 1),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            ByteDropout(dropout),
            nn.Conv1d(width, width, KERNEL),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            ByteDropout(dropout),
            nn.Flatten(),
        )
        self.feature_count = width * (self.spectrum.size - KERNEL + 1)
        self.head = nn.Linear(self.feature_count, shape.classes)

    def forward(self, bands: Tensor) -> Tensor:
        """Features (batch, feature_count) of bands (batch, bands, channels, samples)."""
        return self.layers(self.spectrum(bands.flatten(1, 2)))
