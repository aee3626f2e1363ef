"""Frozen networks that turn one picture into a set of features."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from mmreason.nn.pretrained import Pretrained, hugging_face_config
from mmreason.nn.sequences import check_sizes

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class FeatureExtractor(Pretrained):
    """`architecture` is JSON that rebuilds it with no network. The constructor takes it back, or None at first."""

    architecture: dict[str, Any]
    width: int

    @abstractmethod
    def forward(self, picture: Image.Image) -> Tensor:
        """(items, width)."""

    def _pixels(self, picture: Image.Image, size: tuple[int, int], mean: Any, std: Any) -> Tensor:
        pixels = torch.from_numpy(np.array(picture.resize(size, Image.Resampling.BILINEAR))) / 255
        return ((pixels - torch.tensor(mean)) / torch.tensor(std)).permute(2, 0, 1)[None].to(next(self.parameters()))


class TimmGrid(FeatureExtractor):
    """The last feature map of a timm model, row by row, for the picture stretched to a square of `size`."""

    def __init__(
        self, architecture: dict[str, Any] | None, *, model: str = "resnet18", size: int = 224, pretrained: bool = True
    ) -> None:
        import timm

        super().__init__(model if pretrained else None)
        check_sizes(size=size // 32)
        if not timm.is_model(model) or ":" in model:  # a saved config must not reach a hub address
            raise ValueError(f"timm has no model '{model}'")
        self.architecture, self.size = {}, size
        network: Any = timm.create_model(model, pretrained=False, num_classes=0)
        self.network, self.width = network, network.num_features

    def load_weights(self, source: str) -> None:
        import timm

        self.network.load_state_dict(timm.create_model(source, pretrained=True, num_classes=0).state_dict())

    def forward(self, picture: Image.Image) -> Tensor:
        settings = self.network.pretrained_cfg
        size = settings["input_size"][1:] if settings.get("fixed_input_size") else (self.size, self.size)
        features = self.network.forward_features(self._pixels(picture, size, settings["mean"], settings["std"]))[0]
        if features.ndim == 2:  # a vision transformer's tokens
            return features[getattr(self.network, "num_prefix_tokens", 0) :]
        return features.flatten(1).T if len(features) == self.width else features.flatten(0, 1)


class DetectorRegions(FeatureExtractor):
    """The object queries of a detector of DETR's kind on the Hugging Face Hub. `size` is the picture's longer side."""

    def __init__(
        self, architecture: dict[str, Any] | None, *, model: str = "facebook/detr-resnet-50", size: int = 800
    ) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__(model)
        check_sizes(size=size // 32)
        if architecture is None:
            config = AutoConfig.from_pretrained(model, trust_remote_code=False)
        else:
            config = hugging_face_config(architecture)
        if not hasattr(config, "num_queries"):
            raise ValueError(f"'{model}' is no detector with object queries")
        self.architecture, self.size, self.width = config.to_dict() | {"_name_or_path": ""}, size, config.d_model
        self.network = AutoModel.from_config(config, trust_remote_code=False)

    def load_weights(self, source: str) -> None:
        from transformers import AutoModelForObjectDetection

        detector = AutoModelForObjectDetection.from_pretrained(source, trust_remote_code=False)
        self.network.load_state_dict(detector.base_model.state_dict())

    def forward(self, picture: Image.Image) -> Tensor:
        width, height = (max(32, round(side * self.size / max(picture.size))) for side in picture.size)
        return self.network(self._pixels(picture, (width, height), IMAGENET_MEAN, IMAGENET_STD)).last_hidden_state[0]
