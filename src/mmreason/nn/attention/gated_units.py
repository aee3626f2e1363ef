"""relu(items · Wᵀ + b) · query, computed only for the units that the query has not gated off."""

from typing import Any

import torch
from torch import Tensor


class GatedUnits(torch.autograd.Function):
    """(B, T) from (B, T, D) items, (H, D) weights and a (B, H) query that is 0 wherever `is_open` is false.

    The query gets no gradient at a closed unit, which is exact when a ReLU closed it.
    """

    @staticmethod
    def forward(ctx: Any, items: Tensor, weight: Tensor, bias: Tensor, query: Tensor, is_open: Tensor) -> Tensor:
        units = [row.nonzero()[:, 0] for row in is_open]
        hidden = [
            torch.addmm(bias[own], rows, weight.index_select(0, own).T).relu_()
            for rows, own in zip(items, units, strict=True)
        ]
        ctx.save_for_backward(items, weight, query, *units, *hidden)
        return torch.stack([states @ asked[own] for states, asked, own in zip(hidden, query, units, strict=True)])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        items, weight, query, *rest = ctx.saved_tensors
        to_items = torch.empty_like(items) if ctx.needs_input_grad[0] else None
        to_weight, to_bias, to_query = torch.zeros_like(weight), weight.new_zeros(len(weight)), torch.zeros_like(query)
        for i, (own, hidden, gradient) in enumerate(zip(rest, rest[len(items) :], gradients[0], strict=False)):
            to_query[i, own] = gradient @ hidden
            to_hidden = hidden.sign().mul_(query[i, own]).mul_(gradient[:, None])
            to_weight.index_add_(0, own, to_hidden.T @ items[i])
            to_bias.index_add_(0, own, to_hidden.sum(0))
            if to_items is not None:
                to_items[i] = to_hidden @ weight.index_select(0, own)
        return to_items, to_weight, to_bias, to_query, None
