"""A transformer decoder that caches its keys and values during search."""

from typing import Any

import torch
from torch import Tensor, nn

from mmreason.nn.attention.multihead import SelfAttention, attend
from mmreason.nn.backbones.transformer import feedforward_block
from mmreason.nn.decoders.base import Decoder
from mmreason.nn.dropout import Dropout
from mmreason.nn.sequences import Memory, Packing, Tensors, check_sizes, sinusoids


class DecoderLayer(nn.Module):
    def __init__(self, memory_width: int, width: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.width, self.heads = width, heads
        self.attention = SelfAttention(width, heads)
        self.query, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.keys_values = nn.Linear(memory_width, 2 * width)
        self.feedforward = feedforward_block(width, feedforward)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, packing: Packing, causal: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        x = x + self.dropout(self.attention(self.norms[0](x), packing, causal))
        queries = packing.unpack(self.query(self.norms[1](x)))
        return self._finish(x, packing.pack(attend(queries, keys_values, self.heads, mask)))

    def step(self, x: Tensor, past: Tensor, keys_values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """`x` is (B, K, D), and `past` the (B, K, L, 2D) keys and values of earlier steps."""
        projected = self.attention.project(self.norms[0](x))[:, :, None]
        past = torch.cat([past, projected[..., self.width :]], 2)
        mixed = attend(projected[..., : self.width].flatten(0, 1), past.flatten(0, 1), self.heads, None)
        x = x + self.attention.output(mixed.view_as(x))
        return self._finish(x, attend(self.query(self.norms[1](x)), keys_values, self.heads, mask)), past

    def _finish(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.dropout(self.output(attended))
        return x + self.dropout(self.feedforward(self.norms[2](x)))


class TransformerDecoder(Decoder):
    def __init__(
        self,
        memory_width: int,
        relation_width: int = 0,
        *,
        width: int = 128,
        layers: int = 2,
        heads: int = 4,
        feedforward: int = 256,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        check_sizes(width=width, layers=layers, heads=heads, feedforward=feedforward)
        self.width = self.output_width = width
        self.layers: Any = nn.ModuleList(
            DecoderLayer(memory_width, width, heads, feedforward, dropout) for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, inputs: Tensor, mask: Tensor, memory: Memory) -> Tensor:
        length = inputs.shape[1]
        packing, memory_packing = Packing(mask), Packing(memory.mask)
        causal = torch.ones(length, length, dtype=torch.bool, device=inputs.device).tril()
        x = packing.pack(inputs + sinusoids(length, self.width, inputs.device))
        states = memory_packing.pack(memory.states)
        for layer in self.layers:
            x = layer(x, packing, causal, memory_packing.unpack(layer.keys_values(states)), memory.mask[:, None, None])
        return packing.unpack(self.norm(x))

    def start(self, memory: Memory) -> tuple[Tensors, Tensors]:
        context = {f"layer{i}": layer.keys_values(memory.states) for i, layer in enumerate(self.layers)}
        nothing = memory.states.new_zeros(len(memory.states), 1, 0, 2 * self.width)
        return context | {"mask": memory.mask[:, None, None]}, dict.fromkeys(context, nothing)

    def step(self, inputs: Tensor, state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
        x = inputs + sinusoids(state["layer0"].shape[2] + 1, self.width, inputs.device)[-1]
        following = {}
        for i, layer in enumerate(self.layers):
            x, following[f"layer{i}"] = layer.step(x, state[f"layer{i}"], context[f"layer{i}"], context["mask"])
        return self.norm(x), following
