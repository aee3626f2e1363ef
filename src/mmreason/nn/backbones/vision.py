"""Any timm architecture, trained from scratch, as an encoder of a picture into one vector."""

from typing import Any

import torch
from torch import Tensor, nn


class TimmEncoder(nn.Module):
    """`arguments` go to `timm.create_model`. `mean` and `std` normalise pixels on a scale of 0 to 1."""

    def __init__(
        self,
        width: int,
        *,
        model: str = "resnet18",
        arguments: dict[str, list[int]] | None = None,
        mean: float = 0.5,
        std: float = 0.25,
    ) -> None:
        import timm  # takes seconds, which models without pictures shouldn't pay

        super().__init__()
        if not timm.is_model(model):  # this also refuses hub addresses, which a saved config must not reach
            raise ValueError(f"timm has no model '{model}'")
        self.mean, self.std = mean, std
        layout: dict[str, Any] = dict(arguments or {})
        self.network = timm.create_model(model, pretrained=False, checkpoint_path=None, num_classes=0, **layout)
        features = getattr(self.network, "head_hidden_size")  # noqa: B009 (typed as a tensor otherwise)
        self.project = nn.Sequential(nn.Linear(features, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, height, width, 3) bytes give (B, width)."""
        images = (pixels.permute(0, 3, 1, 2).to(torch.float32) / 255 - self.mean) / self.std
        return self.project(self.network(images))
