"""Self-limited decoding: the output is one of a few fixed symbols, or a pointer into this input."""

import torch
from torch import Tensor, nn

from mmreason.nn.attention.additive import AdditiveAttention
from mmreason.nn.sequences import Tensors, gather_positions


class SelfLimitedHead(nn.Module):
    """Token i is symbol i, or pointer i - symbols. A candidate's vector is also the decoder's next input.

    `scoring` is "dot", or PGPSNet's "additive": vᵀ tanh(W [query; candidate]).
    """

    def __init__(self, symbols: int, memory_width: int, width: int, query_width: int, *, scoring: str = "dot") -> None:
        super().__init__()
        if scoring not in ("dot", "additive"):
            raise ValueError(f"scoring is 'dot' or 'additive', not '{scoring}'")
        self.symbols = nn.Parameter(torch.randn(symbols, width))
        self.pointers = nn.Identity() if memory_width == width else nn.Linear(memory_width, width)
        self.additive = AdditiveAttention(query_width, width, width) if scoring == "additive" else None
        self.query = nn.Linear(query_width, width) if scoring == "dot" else None

    def candidates(self, states: Tensor, positions: Tensor, mask: Tensor) -> Tensors:
        """The candidates of (B, T, D) encoder states, where (B, P) `positions` may be pointed at."""
        pointed = self.pointers(gather_positions(states, positions))

        def after(symbols: Tensor, pointers: Tensor) -> Tensor:
            return torch.cat([symbols.expand(len(states), *symbols.shape), pointers], 1)

        vectors = after(self.symbols, pointed)
        keys = (
            vectors if self.additive is None else after(self.additive.keys(self.symbols), self.additive.keys(pointed))
        )
        return {"vectors": vectors, "candidate_keys": keys, "offered": after(mask.new_ones(len(self.symbols)), mask)}

    def embed(self, tokens: Tensor, candidates: Tensors) -> Tensor:
        return gather_positions(candidates["vectors"], tokens)

    def forward(self, queries: Tensor, candidates: Tensors) -> Tensor:
        """Log-probabilities (B, L, C) for (B, L, query_width) queries."""
        keys, offered = candidates["candidate_keys"], candidates["offered"]
        if self.additive is not None:
            return self.additive(queries, keys, offered)
        assert self.query is not None
        scores = self.query(queries) @ keys.mT * keys.shape[-1] ** -0.5
        return scores.masked_fill(~offered[:, None], -torch.inf).float().log_softmax(-1)
