"""The interface that training and beam search use with every decoder."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from mmreason.nn.sequences import Memory, Tensors


class Decoder(nn.Module, ABC):
    """Built as `Decoder(memory_width, relation_width, **options)`. It takes `width` and gives `output_width`."""

    width: int
    output_width: int

    @abstractmethod
    def start(self, memory: Memory) -> tuple[Tensors, Tensors]:
        """The context, (B, ...), which all hypotheses of an example share, and the first state, (B, 1, ...)."""

    @abstractmethod
    def step(self, inputs: Tensor, state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
        """(B, K, width) inputs give (B, K, output_width) outputs and the next state."""

    @abstractmethod
    def forward(self, inputs: Tensor, mask: Tensor, memory: Memory) -> Tensor:
        """Teacher forcing over (B, L, width) inputs. Where `mask` holds, it gives what `step` would."""
