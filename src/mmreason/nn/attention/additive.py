"""Additive attention, vᵀ tanh(W query + U key), and the coverage that can be added to its keys."""

import torch
from torch import Tensor, nn


class AdditiveAttention(nn.Module):
    def __init__(self, query_width: int, memory_width: int, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, width, bias=False)
        self.keys = nn.Linear(memory_width, width)  # callers apply this once, not at every step
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, queries: Tensor, keys: Tensor, mask: Tensor, extra: Tensor | None = None) -> Tensor:
        """Log-weights (B, K, T) of (B, K, D) queries over projected (B, T, width) keys.

        `extra`, (B, K, T, width), is added to the keys for each query.
        """
        energies = self.query(queries)[:, :, None] + keys[:, None]
        if extra is not None:
            energies += extra
        return self.score(energies.tanh_())[..., 0].masked_fill(~mask[:, None], -torch.inf).float().log_softmax(-1)


class Coverage(nn.Module):
    """Features of how much attention each position and its neighbours have had: a convolution over positions."""

    def __init__(self, kernel: int, channels: int) -> None:
        super().__init__()
        if kernel % 2 == 0:
            raise ValueError(f"the coverage kernel must be odd, not {kernel}")
        self.kernel, self.filters = kernel, nn.Linear(kernel, channels, bias=False)

    def forward(self, attended: Tensor) -> Tensor:
        """(..., T) gives (..., T, channels)."""
        return self.filters(nn.functional.pad(attended, [self.kernel // 2] * 2).unfold(-1, self.kernel, 1))
