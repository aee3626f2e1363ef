"""Parts that start training from published weights."""

import re
from abc import ABC, abstractmethod
from typing import Any

from torch import nn

_LOADS_CODE = re.compile("implementation|auto_map|quantization_config|kernels")


class Pretrained(nn.Module, ABC):
    """Built with random weights, so that opening a saved model fetches nothing. Training first calls `load_weights`."""

    def __init__(self, source: str | None) -> None:
        super().__init__()
        self.source = source

    @abstractmethod
    def load_weights(self, source: str) -> None: ...


def pretrained_parts(module: nn.Module) -> list[tuple[Pretrained, str]]:
    return [(part, part.source) for part in module.modules() if isinstance(part, Pretrained) and part.source]


def hugging_face_config(architecture: dict[str, Any]) -> Any:
    """From a saved model's JSON, without the keys by which transformers would fetch code and run it."""
    from transformers import AutoConfig

    def harmless(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        return {key: harmless(value) for key, value in node.items() if not _LOADS_CODE.search(str(key))}

    return AutoConfig.for_model(**harmless(architecture))
