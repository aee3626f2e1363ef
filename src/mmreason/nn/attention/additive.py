"""Additive attention: vᵀ tanh(W query + U key)."""

import torch
from torch import Tensor, nn


class AdditiveAttention(nn.Module):
    def __init__(self, query_width: int, memory_width: int, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, width, bias=False)
        self.keys = nn.Linear(memory_width, width)  # callers apply this once, not at every step
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        """Log-weights (B, K, T) of (B, K, D) queries over projected (B, T, width) keys."""
        energies = (self.query(queries)[:, :, None] + keys[:, None]).tanh_()
        return self.score(energies)[..., 0].masked_fill(~mask[:, None], -torch.inf).float().log_softmax(-1)
