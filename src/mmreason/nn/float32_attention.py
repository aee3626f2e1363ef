"""Keeps fused attention in float32 on a CPU, where the bfloat16 kernel is several times slower."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode


def float32_attention() -> AbstractContextManager[Any]:
    """It works inside other libraries' networks too, and does nothing unless the CPU's autocast is on."""
    return _Float32Attention() if torch.is_autocast_enabled("cpu") else nullcontext()


class _Float32Attention(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is not F.scaled_dot_product_attention:
            return func(*args, **kwargs)
        with torch.autocast("cpu", enabled=False):
            return func(*map(_widened, args), **{name: _widened(value) for name, value in kwargs.items()})


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value
