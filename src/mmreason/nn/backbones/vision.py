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
        if not timm.is_model(model) or ":" in model:  # a saved config must not reach a hub address
            raise ValueError(f"timm has no model '{model}'")
        self.mean, self.std = mean, std
        layout: dict[str, Any] = dict(arguments or {})
        try:
            network: Any = timm.create_model(model, False, checkpoint_path=None, num_classes=0, **layout)
        except TypeError as error:
            raise ValueError(f"'{model}' doesn't take these arguments ({error}); set arguments=null") from None
        self.network, settings = network, network.pretrained_cfg
        self.size = settings["input_size"][1:] if settings.get("fixed_input_size") else None
        features = getattr(network, "head_hidden_size", None) or network.num_features
        self.project = nn.Sequential(nn.Linear(features, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, height, width, 3) bytes give (B, width)."""
        images = (pixels.permute(0, 3, 1, 2).to(torch.float32) / 255 - self.mean) / self.std
        if self.size:
            images = nn.functional.interpolate(images, self.size, mode="bilinear")
        return self.project(self.network(images))
