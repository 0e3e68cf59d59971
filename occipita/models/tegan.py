"""TEGAN's generator and discriminator (Pan and others, Cognitive Neurodynamics; arXiv 2301.05599).

The authors reshape (features, time) to (time, features) before each LSTM. These transpose, which
has the same parameters and keeps time as time.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.utils import spectral_norm  # the one in `parametrizations` does not export to ONNX

from occipita.models.backbone import Backbone, Shape, unit_power
from occipita.models.ccnn import CCNN

DROPOUT = 0.5


class TeganPair(nn.Module):
    """The generator and the discriminator for windows of `shape`."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        sizes = shape.channels, shape.samples, shape.classes, shape.samples / shape.rate_hz
        self.generator, self.discriminator = Generator(*sizes), Discriminator(*sizes)
        # A quarter faster to train on a CPU.
        self.to(memory_format=torch.channels_last)


class TEGAN(Backbone):
    """The generator before C-CNN, which was the best classifier after it in the paper."""

    def __init__(self, shape: Shape, bands: int, dropout: float | None = None) -> None:
        super().__init__()
        self.pair = TeganPair(shape)
        self.classifier = CCNN(replace(shape, samples=2 * shape.samples), bands, dropout)
        self.feature_count, self.head = self.classifier.feature_count, self.classifier.head

    def forward(self, bands: Tensor) -> Tensor:
        """C-CNN's features of the window after the generator has doubled its length."""
        doubled, _ = self.pair.generator(bands[:, 0])
        return self.classifier(unit_power(doubled)[:, None])


class Generator(nn.Module):
    """A U-net that doubles a window, steered by its own guess at the class."""

    def __init__(self, channels: int, samples: int, classes: int, window_s: float) -> None:
        super().__init__()
        width, (first, second, third) = 2 * channels, _time_kernels(window_s)
        half = (samples - first) // 2 + 1
        quarter = (half - second) // 2 + 1
        steps = quarter - third + 1
        self.down = nn.ModuleList(
            [
                _spatial(channels),
                _down(width, 2 * width, first, 2),
                _down(2 * width, 4 * width, second, 2),
                _down(4 * width, 8 * width, third, 1),
            ]
        )
        self.recurrent = nn.LSTM(8 * width, 8 * width, batch_first=True, bidirectional=True)
        self.head = spectral_norm(nn.Linear(8 * width * steps, classes))
        self.rise = UpBlock(8 * width, 4 * width, (1, third), 1, classes)
        shapes = [  # features in, between and out; the kernel that restores the length; stride
            (8 * width, 4 * width, 2 * width, (1, half - 2 * (quarter - 1)), 2),
            (4 * width, 2 * width, width, (1, samples - 2 * (half - 1)), 2),
            (2 * width, width, channels, (channels, 1), 1),
            (width, channels, 1, (1, 2), 2),
        ]
        self.widen = nn.ModuleList(UpBlock(a, b, size, by, classes) for a, b, _, size, by in shapes)
        self.mix = nn.ModuleList(UpBlock(b, c, (1, 1), 1, classes) for _, b, c, _, _ in shapes)

    def encode(self, eeg: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """The skip connections, the code (n, features, 1, time), and the head's logits."""
        level = unit_power(eeg)[:, None]
        skips = [level.expand(-1, eeg.shape[1], -1, -1)]
        for step in self.down:
            level = step(level)
            skips.append(level)
        sequence, _ = self.recurrent(skips.pop()[:, :, 0].transpose(1, 2))
        code = ((sequence[..., 0::2] + sequence[..., 1::2]) / 2).transpose(1, 2)
        return skips, code[:, :, None], self.head(code.flatten(1))

    def forward(self, eeg: Tensor) -> tuple[Tensor, Tensor]:
        """From (n, channels, samples): (n, channels, 2·samples), and the head's logits."""
        skips, code, logits = self.encode(eeg)
        pseudo_label = logits.argmax(dim=1)
        level = self.rise(code, pseudo_label)
        for widen, mix in zip(self.widen, self.mix, strict=True):
            level = mix(widen(torch.cat([skips.pop(), level], 1), pseudo_label), pseudo_label)
        return level[:, 0], logits


class Discriminator(nn.Module):
    """Tells real from generated windows of twice `samples`, and names their class."""

    def __init__(self, channels: int, samples: int, classes: int, window_s: float) -> None:
        super().__init__()
        width, kernel = 2 * channels, _time_kernels(window_s)[0]
        self.convolve = nn.Sequential(
            _spatial(channels),
            spectral_norm(nn.Conv2d(width, 2 * width, (1, kernel), (1, 2))),
            nn.BatchNorm2d(2 * width),
            nn.MaxPool2d((1, 2)),
            nn.PReLU(),
            nn.Dropout(DROPOUT),
        )
        self.recurrent = nn.LSTM(2 * width, 2 * width, batch_first=True, bidirectional=True)
        features = 4 * width * (((2 * samples - kernel) // 2 + 1) // 2)
        self.dense = nn.Sequential(spectral_norm(nn.Linear(features, features // 20)), nn.PReLU())
        self.score = spectral_norm(nn.Linear(features // 20, 1))
        self.head = spectral_norm(nn.Linear(features // 20, classes))

    def forward(self, eeg: Tensor) -> tuple[Tensor, Tensor]:
        """How real each window looks (n,), and class logits (n, classes)."""
        sequence, _ = self.recurrent(self.convolve(eeg[:, None])[:, :, 0].transpose(1, 2))
        hidden = self.dense(sequence.flatten(1))
        return self.score(hidden)[:, 0], self.head(hidden)


class UpBlock(nn.Module):
    """A transposed convolution, then batch norm with a scale and a shift for each class."""

    def __init__(
        self, inputs: int, outputs: int, kernel: tuple[int, int], stride: int, classes: int
    ) -> None:
        super().__init__()
        self.convolve = spectral_norm(nn.ConvTranspose2d(inputs, outputs, kernel, (1, stride)))
        self.norm = nn.BatchNorm2d(outputs, affine=False)
        self.scale = nn.Parameter(torch.ones(classes, outputs, 1, 1))
        self.shift = nn.Parameter(torch.zeros(classes, outputs, 1, 1))
        self.activate = nn.PReLU()

    def forward(self, level: Tensor, label: Tensor) -> Tensor:
        """Upsample `level` (n, inputs, rows, time), conditioned on each `label` (n,)."""
        normal = self.norm(self.convolve(level))
        return self.activate(torch.addcmul(self.shift[label], normal, self.scale[label]))


class MaxNormConv(nn.Conv2d):
    """A convolution whose filters are scaled down to a norm of at most 1."""

    def forward(self, level: Tensor) -> Tensor:
        """Convolve with the scaled filters, leaving the stored weights unchanged."""
        length = self.weight.flatten(1).norm(dim=1).clamp(min=1)
        return self._conv_forward(level, self.weight / length[:, None, None, None], self.bias)


def _time_kernels(window_s: float) -> list[int]:
    return [math.ceil(round(window_s * per_second, 6)) for per_second in (20, 12, 8)]


def _spatial(channels: int) -> nn.Module:
    return _then_norm(MaxNormConv(1, 2 * channels, (channels, 1)), 2 * channels)


def _down(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
    return _then_norm(spectral_norm(nn.Conv2d(inputs, outputs, (1, kernel), (1, stride))), outputs)


def _then_norm(convolution: nn.Module, features: int) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm2d(features), nn.PReLU(), nn.Dropout(DROPOUT))
