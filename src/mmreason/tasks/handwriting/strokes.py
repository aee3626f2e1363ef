"""The strokes view: an embedding of each stroke's shape, and the geometry of each pair of strokes."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason.nn.dropout import Dropout
from mmreason.nn.sequences import Packing
from mmreason.tasks.handwriting.points import STROKE_POINTS
from mmreason.tasks.handwriting.raster import StrokePictures

PAIR_FEATURES = 28
_TINY = 0.05  # of a typical stroke: smaller marks are dots, whose shape is noise


class StrokeEmbedding(nn.Module):
    """From a stroke's points in its own box, its directions, size and pictures. Where it lies is left to the pairs."""

    def __init__(self, hidden: int, width: int, channels: int) -> None:
        super().__init__()
        features = 4 * STROKE_POINTS - 2 + 4
        self.layers = nn.Sequential(
            nn.Linear(features, hidden),
            nn.GELU(),
            nn.Linear(hidden, hidden),
            nn.GELU(),
            Dropout(0.1),
            nn.Linear(hidden, width),
        )
        self.pictures = StrokePictures(hidden, channels) if channels else None
        self.blank = nn.Parameter(torch.randn(width) * 0.3)

    def forward(self, strokes: Tensor, mask: Tensor) -> Tensor:
        """(B, T, points, 2) gives (B, T, width)."""
        packing = Packing(mask)
        points = packing.pack(strokes)
        low, high = points.aminmax(dim=1)
        extent = high - low
        local = (points - (low + high)[:, None] / 2) / (extent.amax(-1)[:, None, None] + 2 * _TINY)
        moves = local.diff(dim=1)
        directions = moves / (torch.hypot(*moves.split(1, -1)) + 0.01)
        sizes = [(extent + _TINY).log(), extent.clamp(max=3)]
        hidden = self.layers[0](torch.cat([3 * local.flatten(1), directions.flatten(1), *sizes], -1))
        blank = blank_strokes(mask)
        if self.pictures is not None:
            hidden = hidden + self.pictures(strokes, mask & ~blank, packing)
        return torch.where(blank[..., None], self.blank, packing.unpack(self.layers[1:](hidden)))


def blank_strokes(mask: Tensor) -> Tensor:
    return mask & ~F.pad(mask[:, 1:], (0, 1))


def pair_features(strokes: Tensor, mask: Tensor) -> Tensor:
    """(B, T, T, PAIR_FEATURES): how stroke j lies, and when it was written, as seen from stroke i."""
    low, high = strokes.aminmax(dim=2)
    centre, extent = (low + high) / 2, high - low

    def offset(start: Tensor, end: Tensor) -> Tensor:
        return end[:, None] - start[:, :, None]

    starts = torch.cat([centre, low, high, high, low, strokes[:, :, -1], strokes[:, :, 0]], -1)
    ends = torch.cat([centre, low, high, low, high, strokes[:, :, 0], strokes[:, :, -1]], -1)
    offsets = offset(starts, ends)
    sizes = extent.amax(-1, keepdim=True) + 4 * _TINY
    relative = offsets[..., :2] / (sizes[:, None] + sizes[:, :, None])
    distances = 2 * torch.cat([offsets, 2 * relative], -1)
    log_extent = (extent + _TINY).log()
    geometry = torch.cat([distances.abs().log1p().copysign(distances), offset(log_extent, log_extent)], -1) / 2

    steps = torch.arange(mask.shape[1], device=mask.device)
    order = F.one_hot((steps - steps[:, None]).clamp(-3, 3) + 3, 7).expand(len(mask), -1, -1, -1)
    blank = blank_strokes(mask)
    to_blank, from_blank = torch.broadcast_tensors(blank[:, None, :, None], blank[:, :, None, None])
    drawn = ~(to_blank | from_blank)
    overlapping = ((offsets[..., 6:8] <= _TINY) & (offsets[..., 8:10] >= -_TINY)).all(-1, keepdim=True)
    return torch.cat([geometry * drawn, overlapping & drawn, order, to_blank, from_blank], -1)
