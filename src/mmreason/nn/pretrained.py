"""Parts that start training from published weights."""

from abc import ABC, abstractmethod

from torch import nn


class Pretrained(nn.Module, ABC):
    """Built with random weights, so that opening a saved model fetches nothing. Training first calls `load_weights`."""

    def __init__(self, source: str | None) -> None:
        super().__init__()
        self.source = source

    @abstractmethod
    def load_weights(self, source: str) -> None: ...


def pretrained_parts(module: nn.Module) -> list[tuple[Pretrained, str]]:
    return [(part, part.source) for part in module.modules() if isinstance(part, Pretrained) and part.source]
