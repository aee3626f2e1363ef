"""A transformer encoder whose attention can read features of each pair of positions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mmreason.nn.attention.multihead import Relations, SelfAttention
from mmreason.nn.dropout import Dropout
from mmreason.nn.sequences import Memory, Packing, check_sizes, masked_mean, sinusoids


def feedforward_block(width: int, hidden: int, dropout: float = 0.0) -> nn.Module:
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(inplace=True), Dropout(dropout), nn.Linear(hidden, width))


class EncoderLayer(nn.Module):
    def __init__(self, attention: SelfAttention, feedforward: nn.Module, dropout: float, norm_first: bool) -> None:
        super().__init__()
        self.attention, self.feedforward, self.norm_first = attention, feedforward, norm_first
        self.attention_norm, self.feedforward_norm = nn.LayerNorm(attention.width), nn.LayerNorm(attention.width)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, packing: Packing, mask: Tensor, relations: Relations | None) -> Tensor:
        if self.norm_first:
            x = x + self.dropout(self.attention(self.attention_norm(x), packing, mask, relations))
            return x + self.dropout(self.feedforward(self.feedforward_norm(x)))
        x = self.attention_norm(x + self.dropout(self.attention(x, packing, mask, relations)))
        return self.feedforward_norm(x + self.dropout(self.feedforward(x)))


class TransformerEncoder(nn.Module):
    """`dropout` acts on each block's output, `inner_dropout` on attention weights and feed-forward units."""

    untied = ("input.", "relations.")  # each task's inputs mean something else

    def __init__(
        self,
        input_width: int,
        pair_width: int = 0,
        *,
        width: int = 128,
        layers: int = 4,
        heads: int = 4,
        feedforward: int = 256,
        relation_width: int = 32,
        dropout: float = 0.1,
        inner_dropout: float = 0.0,
        input_dropout: float = 0.0,
        norm_first: bool = True,
        positions: bool = False,
    ) -> None:
        super().__init__()
        check_sizes(width=width, layers=layers, heads=heads, feedforward=feedforward, relation_width=relation_width)
        self.width, self.positions = width, positions
        self.relation_width = relation_width = relation_width if pair_width else 0
        self.input = nn.Identity() if input_width == width else nn.Linear(input_width, width)
        self.input_dropout = Dropout(input_dropout)
        self.relations = feedforward_relations(pair_width, relation_width) if pair_width else None
        self.layers: Any = nn.ModuleList(
            EncoderLayer(
                SelfAttention(width, heads, relation_width, inner_dropout),
                feedforward_block(width, feedforward, inner_dropout),
                dropout,
                norm_first,
            )
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, inputs: Tensor, mask: Tensor, pairs: Tensor | None = None) -> Memory:
        """`inputs` is (B, T, input_width), and `pairs` (B, T, T, pair_width)."""
        x = self.input(inputs)
        if self.positions:
            x = x + sinusoids(x.shape[1], self.width, x.device)
        related = [None] * len(self.layers) if self.relations is None else self._relate(self.relations, pairs)
        packing = Packing(mask)
        x = self.input_dropout(packing.pack(x))
        for layer, relations in zip(self.layers, related, strict=True):
            x = layer(x, packing, mask[:, None, None], relations)
        states = packing.unpack(self.norm(x))
        return Memory(states, mask, masked_mean(states, mask), relations.vectors if relations else None)

    def _relate(self, embed: nn.Module, pairs: Any) -> Sequence[Relations | None]:
        """One product gives every layer's bias. On more than two axes, an in-place ReLU would cost copies."""
        vectors = embed(pairs.flatten(0, 2))
        weights = torch.cat([layer.attention.relation_bias.weight for layer in self.layers])
        biases = (weights @ vectors.T).unflatten(1, pairs.shape[:3]).chunk(len(self.layers))
        shared = vectors.unflatten(0, pairs.shape[:3])
        return [Relations(shared, bias) for bias in biases]


def feedforward_relations(pair_width: int, width: int) -> nn.Module:
    first = nn.Linear(pair_width, 2 * width)
    nn.init.normal_(first.weight, std=0.5)  # pair features are sparse, so the usual scale would hide them
    return nn.Sequential(first, nn.ReLU(inplace=True), nn.Linear(2 * width, width), nn.LayerNorm(width))
