"""Exceptions to a CPU's bfloat16 autocast, for the kernels that are slow or missing in it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode


def lstm_precision() -> AbstractContextManager[Any]:
    """A CPU without bfloat16 can emulate its products, but not its LSTM."""
    return nullcontext() if torch.cpu._is_avx512_bf16_supported() else torch.autocast("cpu", enabled=False)


def float32_attention() -> AbstractContextManager[Any]:
    """Fused attention is several times slower in bfloat16. This reaches into other libraries' networks too."""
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
