"""Scaled dot-product attention, optionally shaped by a vector for each pair of positions."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from mmreason.nn.precision import float32_attention
from mmreason.nn.reused import reused_product
from mmreason.nn.sequences import Packing


class Relations(NamedTuple):
    vectors: Tensor  # (B, T, T, R)
    bias: Tensor  # (H, B, T, T): their product with this attention's `relation_bias`


def split_heads(states: Tensor, heads: int) -> Tensor:
    """(B, T, H·D) to (B, H, T, D)."""
    return states.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend(queries: Tensor, keys_values: Tensor, heads: int, mask: Tensor | None, dropout: float = 0.0) -> Tensor:
    """(B, L, D) queries over (B, T, 2D) keys and values. `mask` broadcasts to (B, H, L, T)."""
    query, key, value = (split_heads(part, heads) for part in (queries, *keys_values.chunk(2, -1)))
    with float32_attention():
        return F.scaled_dot_product_attention(query, key, value, mask, dropout).transpose(1, 2).flatten(2)


class SelfAttention(nn.Module):
    """With `relation_width`, each pair's vector biases its score and is also passed on, as a value."""

    def __init__(self, width: int, heads: int, relation_width: int = 0, dropout: float = 0.0) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"the width, {width}, must be a multiple of the number of heads, {heads}")
        self.width, self.heads, self.dropout = width, heads, dropout
        self.project = nn.Linear(width, 3 * width)
        self.relation_bias = nn.Linear(relation_width, heads, bias=False) if relation_width else None
        self.output = nn.Linear(width + heads * relation_width, width)

    def forward(self, packed: Tensor, packing: Packing, mask: Tensor, relations: Relations | None = None) -> Tensor:
        """`packed` is (N, D), and `mask` broadcasts to (B, H, T, T)."""
        projected = packing.unpack(self.project(packed))
        dropout = self.dropout if self.training else 0.0
        if relations is None:
            mixed = attend(projected[..., : self.width], projected[..., self.width :], self.heads, mask, dropout)
            return self.output(packing.pack(mixed))
        query, key, value = rearrange(projected, "b t (three h d) -> three b h t d", three=3, h=self.heads).contiguous()
        scores = query @ key.mT * query.shape[-1] ** -0.5 + relations.bias.permute(1, 0, 2, 3)
        weights = F.dropout(scores.masked_fill(~mask, -torch.inf).softmax(-1), dropout)
        mixed = torch.cat(
            [(weights @ value).transpose(1, 2), reused_product(weights.transpose(1, 2), relations.vectors)], -1
        )
        return self.output(packing.pack(mixed.flatten(2)))
