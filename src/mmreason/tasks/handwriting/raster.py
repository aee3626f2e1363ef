"""Strokes as small pictures, which look the same in whatever direction and order they were written."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason.nn.sequences import Packing

SIDE, ORIENTATIONS = 8, 4
NEIGHBOURS = 2  # the strokes before and after one that are drawn around it
BATCH_STEP = 128


class StrokePictures(nn.Module):
    """Two pictures of each stroke: one that it fills, and a wider one of its neighbours."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3 * ORIENTATIONS, channels, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(channels, 2 * channels, 3, stride=2, padding=1),
            nn.GELU(),
            nn.Flatten(),
            nn.Linear(2 * channels * (SIDE // 2) ** 2, width),
        )

    def forward(self, strokes: Tensor, drawn: Tensor, packing: Packing) -> Tensor:
        """(B, T, points, 2) gives (N, width), packed. `drawn` is False at padding and at the blank stroke."""
        with torch.autocast(strokes.device.type, enabled=False):
            window = 2 * NEIGHBOURS + 1
            around = packing.pack(F.pad(strokes, (0, 0, 0, 0, NEIGHBOURS, NEIGHBOURS)).unfold(1, window, 1))
            present = packing.pack(F.pad(drawn, (NEIGHBOURS, NEIGHBOURS)).unfold(1, window, 1)).float()
            low, high = around[..., NEIGHBOURS].aminmax(dim=1)
            around = around.movedim(-1, 1) - (low + high)[:, None, None] / 2
            size, own = (high - low).amax(-1)[:, None, None, None], slice(NEIGHBOURS, NEIGHBOURS + 1)
            close, wide = around[:, own] / (1.1 * size + 0.1), around / (1.2 * size + 0.9)
            present[:, own] = 0
            ones = torch.ones_like(present[:, own])
            pictures = torch.cat([draw(close, ones), draw(wide[:, own], ones), draw(wide, present)], 1)
        # A CPU builds and keeps a convolution for each batch size, and those pin down the freed memory around them.
        filler = -len(pictures) % BATCH_STEP if self.training else 0
        return self.layers(F.pad(pictures, (0,) * 7 + (filler,)))[: len(pictures)]


def draw(strokes: Tensor, weights: Tensor) -> Tensor:
    """(N, S, points, 2) strokes within ±0.5 and their (N, S) weights give (N, ORIENTATIONS, SIDE, SIDE), blurred."""
    moves, middles = strokes.diff(dim=2), (strokes[:, :, 1:] + strokes[:, :, :-1]).flatten(1, 2) / 2
    angles = torch.arange(ORIENTATIONS, device=strokes.device) * (math.pi / ORIENTATIONS)
    lengths = torch.hypot(*moves.split(1, -1))
    along = (moves / (lengths + 1e-6)) @ torch.stack([angles.cos(), angles.sin()])
    # A dot has no length, but must leave a mark.
    ink = ((along.square().square() * lengths * SIDE + 0.02) * weights[..., None, None]).flatten(1, 2)
    cells = torch.arange(SIDE, device=strokes.device) - (SIDE - 1) / 2
    across, down = (1 - (middles[..., None] * SIDE - cells).abs() / 1.3).relu_().unbind(2)
    return ((ink[..., None] * down[:, :, None]).flatten(2).mT @ across).unflatten(1, (ORIENTATIONS, SIDE)).sqrt()
