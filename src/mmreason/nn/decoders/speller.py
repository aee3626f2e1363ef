"""A decoder with its embeddings and output layer over a fixed vocabulary."""

from typing import Any

from torch import Tensor, nn

from mmreason.nn.decoders.base import Decoder
from mmreason.nn.decoders.writer import Spelling, Writer
from mmreason.nn.search import Hypothesis
from mmreason.nn.sequences import Memory, Tensors


class Speller(nn.Module):
    def __init__(self, decoder: Decoder, tokens: int, start: int, posterior: bool) -> None:
        super().__init__()
        self.decoder = decoder
        self.embedding, self.output = nn.Embedding(tokens, decoder.width), nn.Linear(decoder.output_width, tokens)
        self.writer = Writer(decoder, self, start, posterior)

    def forward(self, targets: Tensor, mask: Tensor, memory: Memory) -> Spelling:
        """Teacher forcing over (B, L) targets."""
        return self.writer.force(targets, mask, memory, {}, every_token=False)

    def search(self, memory: Memory, **options: Any) -> list[list[Hypothesis]]:
        return self.writer.search(memory, {}, **options)

    def embed(self, tokens: Tensor, context: Tensors) -> Tensor:
        return self.embedding(tokens)

    def classify(self, outputs: Tensor, context: Tensors) -> Tensor:
        return self.output(outputs).float().log_softmax(-1)
