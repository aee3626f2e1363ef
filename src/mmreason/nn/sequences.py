"""Padded sequences: what encoders return, and helpers that keep padding out of results and out of the work."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

Tensors = dict[str, Tensor]


class Memory(NamedTuple):
    states: Tensor  # (B, T, D)
    mask: Tensor  # (B, T)
    summary: Tensor  # (B, D)
    relations: Tensor | None = None  # (B, T, T, R), from an encoder that reads pair features


class Packing:
    """Moves between padded (B, T, D) and packed (N, D), so that position-wise layers skip the padding."""

    def __init__(self, mask: Tensor) -> None:
        self.shape = mask.shape
        self.index = mask.flatten().nonzero()[:, 0]

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.index)

    def unpack(self, packed: Tensor) -> Tensor:
        padded = packed.new_zeros(self.shape.numel(), packed.shape[-1])
        return padded.index_copy_(0, self.index, packed).view(*self.shape, -1)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def gather_positions(states: Tensor, positions: Tensor) -> Tensor:
    """(B, T, D) at (B, P) gives (B, P, D)."""
    return states.gather(1, positions[..., None].expand(-1, -1, states.shape[-1]))


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    rates = torch.exp(torch.arange(0, width, 2, device=device) * (-math.log(10000.0) / width))
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :width]


def check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if size < 1:
            raise ValueError(f"{name} must be at least 1, not {size}")
