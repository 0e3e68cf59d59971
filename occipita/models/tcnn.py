"""The time-domain CNN of G-AFB-tCNN, with its own filters for each band."""

import torch
from torch import Tensor, nn

from occipita.models.backbone import Backbone, Shape

DROPOUT = 0.4


class TCNN(Backbone):
    def __init__(self, shape: Shape, bands: int, dropout: float | None = None) -> None:
        super().__init__()
        dropout = DROPOUT if dropout is None else dropout

        def block(inputs: int, outputs: int, size: int, stride: int = 1, pad: int = 0) -> nn.Module:
            """One convolution for each band, as the groups of a single one."""
            return nn.Sequential(
                nn.Conv2d(
                    bands * inputs,
                    bands * outputs,
                    (1, size),
                    (1, stride),
                    (0, pad),
                    groups=bands,
                    bias=False,
                ),
                nn.BatchNorm2d(bands * outputs),
                nn.ELU(),
            )

        self.layers = nn.Sequential(
            block(shape.channels, 16, 1),
            nn.Dropout(dropout),
            block(16, 16, 5, stride=5),
            nn.Dropout(dropout),
            block(16, 16, 5),
            block(16, 64, 5, pad=2),
        )
        self.feature_count = bands * 64 * (shape.samples // 5 - 4)
        self.head = nn.Sequential(
            nn.Linear(self.feature_count, 256),
            nn.ELU(),
            nn.Dropout(dropout),
            nn.Linear(256, shape.classes),
        )

    def forward(self, bands: Tensor) -> Tensor:
        # With channels last in memory, these small convolutions train faster.
        stacked = bands.flatten(1, 2)[:, :, None].contiguous(memory_format=torch.channels_last)
        return self.layers(stacked).permute(0, 2, 3, 1).flatten(1)
