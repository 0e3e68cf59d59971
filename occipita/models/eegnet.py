"""EEGNet in its compact form for SSVEP (Waytowich and others, 2018)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from occipita.models.backbone import Backbone, ByteDropout, Shape

FILTERS = 96


class EEGNet(Backbone):
    """The bands of a front end enter as input planes of the temporal convolution.

    The paper filters every channel in time, and then mixes the channels. Both steps are linear, so
    this mixes first, for an eighth of the work at eight channels. The batch norm that stood
    between them is left out, since the one that follows undoes it.
    """

    def __init__(self, shape: Shape, bands: int, dropout: float | None = None) -> None:
        super().__init__()
        dropout = 0.5 if dropout is None else dropout
        self.spatial = nn.Linear(shape.channels, FILTERS, bias=False)
        # One convolution for each filter in each band, summed over bands in `forward`.
        self.temporal = _depthwise(bands * FILTERS, shape.samples)
        self.layers = nn.Sequential(
            *_norm_and_pool(4, dropout),
            _depthwise(FILTERS, shape.samples // 16),
            nn.Conv1d(FILTERS, FILTERS, 1, bias=False),
            *_norm_and_pool(8, dropout),
            nn.Flatten(),
        )
        self.feature_count = FILTERS * (shape.samples // 32)
        self.head = nn.Linear(self.feature_count, shape.classes)

    def forward(self, bands: Tensor) -> Tensor:
        """Features (batch, feature_count) of bands (batch, bands, channels, samples)."""
        mixed = self.spatial.weight @ bands
        if not torch.jit.is_tracing():
            return self.layers(_convolve_by_fft(mixed, self.temporal.get_parameter("1.weight")))
        return self.layers(self.temporal(mixed.flatten(1, 2)).view_as(mixed).sum(dim=1))

    @torch.no_grad()
    def constrain(self) -> None:
        """Limit each spatial filter to a norm of 1."""
        self.spatial.weight.renorm_(p=2, dim=0, maxnorm=1)


def _convolve_by_fft(mixed: Tensor, weight: Tensor) -> Tensor:
    """The temporal convolution, many times faster than torch's own. ONNX export cannot take it."""
    _, bands, filters, samples = mixed.shape
    length = 2 * samples
    kernels = torch.fft.rfft(weight.view(bands, filters, samples).flip(-1), length)
    whole = torch.fft.irfft((torch.fft.rfft(mixed, length) * kernels).sum(dim=1), length)
    return functional.pad(whole, (-(samples // 2), samples // 2 - samples))


def _depthwise(features: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.ZeroPad1d(((kernel - 1) // 2, kernel // 2)),
        nn.Conv1d(features, features, kernel, groups=features, bias=False),
    )


def _norm_and_pool(by: int, dropout: float) -> list[nn.Module]:
    return [nn.BatchNorm1d(FILTERS, eps=1e-3), nn.ELU(), nn.AvgPool1d(by), ByteDropout(dropout)]
