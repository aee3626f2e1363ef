"""Products with a large batch of matrices that many layers or decoding steps share."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable
from torch.utils.weak import WeakTensorKeyDictionary

_users: Any = WeakTensorKeyDictionary()


def reused_product(rows: Tensor, matrices: Tensor) -> Tensor:
    """`rows @ matrices`, for (..., K, T) and (..., T, D) with equal batch axes.

    Autograd would write out a gradient as large as `matrices` for each use, and add them up. This keeps the thin
    factors of all uses, and multiplies them once.
    """
    if not (matrices.requires_grad and torch.is_grad_enabled()):
        return rows @ matrices
    if matrices not in _users:
        factors: list[tuple[Tensor, Tensor]] = []
        _users[matrices] = _Sum.apply(matrices, factors), factors
    return _Product.apply(rows.to(matrices.dtype), matrices.detach(), *_users[matrices])


class _Sum(Function):
    """Its output only makes autograd run every `_Product` before this."""

    @staticmethod
    def forward(ctx: Any, matrices: Tensor, factors: list[tuple[Tensor, Tensor]]) -> Tensor:
        ctx.factors = factors
        return matrices.new_zeros(())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        rows, gradients = (torch.cat(parts, -2) for parts in zip(*ctx.factors, strict=True))
        ctx.factors.clear()
        return rows.mT @ gradients, None


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrices: Tensor, link: Tensor, factors: list[tuple[Tensor, Tensor]]) -> Tensor:
        ctx.save_for_backward(rows, matrices)
        ctx.factors = factors
        return rows @ matrices

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor, None]:
        rows, matrices = ctx.saved_tensors
        ctx.factors.append((rows.detach(), gradient := gradient.to(matrices.dtype)))
        return gradient @ matrices.mT, None, matrices.new_zeros(()), None
