"""What the backbones share: the shape that they are built for, their interface, and dropout."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Shape:
    """The targets' frequencies, and the size of a window."""

    hz: tuple[float, ...]
    channels: int
    samples: int
    rate_hz: float = 250.0

    @property
    def classes(self) -> int:
        """The number of outputs: one for each target, and one for idle."""
        return len(self.hz) + 1


def unit_power(windows: Tensor) -> Tensor:
    """Each window (batch, channels, samples), scaled to a mean square of 1."""
    return windows / (windows.square().mean(dim=(1, 2), keepdim=True) + 1e-12).sqrt()


class ByteDropout(nn.Dropout):
    """Dropout that spends one random byte on each value: torch's own takes 40% of a step."""

    def forward(self, values: Tensor) -> Tensor:
        """In training, zero each value with probability p, to 1/256, and rescale the rest."""
        dropped = round(256 * self.p)
        if not self.training or not dropped:
            return values
        words = values.new_empty(values.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        random_bytes = words.view(torch.uint8).as_strided(values.shape, values.stride())
        return values * (random_bytes >= dropped).to(values.dtype).mul_(256 / (256 - dropped))


class Backbone(nn.Module):
    """Features, and the label head that turns them into logits.

    A subclass takes (shape, bands, dropout), where a dropout of None is its paper's.
    """

    feature_count: int
    head: nn.Module

    def forward(self, bands: Tensor) -> Tensor:
        """Features (batch, feature_count) of bands (batch, bands, channels, samples)."""
        raise NotImplementedError

    def low_rank_head(self, features: Tensor) -> nn.Module:
        """A head that runs faster, and gives nearly the same logits for `features` like these."""
        return self.head

    def constrain(self) -> None:
        """Put the parameters back within their bounds, after a step of the optimiser."""
