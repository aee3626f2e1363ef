"""Features of each pair of quantities."""

import torch
from torch import Tensor

from mmreason.tasks.drop.analysis import ATTRIBUTES

PAIR_FEATURES = 18


def pair_features(attributes: Tensor, in_passage: Tensor) -> Tensor:
    """(B, N, len(ATTRIBUTES)) gives (B, N, N, PAIR_FEATURES). What a NaN takes part in is 0."""
    gaps = dict(zip(ATTRIBUTES, (attributes[:, None] - attributes[:, :, None]).unbind(-1), strict=True))
    both = in_passage[:, None] & in_passage[:, :, None]
    order = torch.arange(attributes.shape[1], device=attributes.device)
    steps = (order - order[:, None]).expand_as(both)
    features = [
        *(gaps["value"] > 0, gaps["value"] < 0, gaps["value"] == 0, gaps["day"] > 0, gaps["day"] < 0, gaps["day"] == 0),
        *(gaps["unit"] == 0, gaps["phrase"] == 0, gaps["kind"] == 0),
        *(both & (steps > 0), both & (steps < 0), both & (steps.abs() == 1), steps == 0),
        *(both & (gaps["sentence"] == 0), both & (gaps["word"].abs() <= 2)),
        *(in_passage[:, None].expand_as(both), in_passage[:, :, None].expand_as(both), both),
    ]
    return torch.stack(features, -1).float()
