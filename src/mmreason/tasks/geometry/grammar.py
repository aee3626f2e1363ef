"""The grammar of programs as a constraint for beam search."""

from functools import lru_cache

import torch
from torch import Tensor

from mmreason.tasks.geometry.encoding import END
from mmreason.tasks.geometry.operators import OPERATORS


@lru_cache(maxsize=64)
def program_transitions(symbols: tuple[str, ...], pointers: int) -> Tensor:
    """Steps with a valid number of operands each, and then one Get. A state is an operator and its operands so far."""
    states = [("", 0), *((name, count) for name, forms in OPERATORS.items() for count in range(max(forms) + 1))]
    index = {state: i for i, state in enumerate(states)}
    opened = torch.tensor([index.get((symbol, 0), -1) for symbol in symbols] + [-1] * pointers)
    is_operand = torch.tensor([symbol not in OPERATORS and symbol[0] != "[" for symbol in symbols] + [True] * pointers)
    table = torch.full((len(states), len(opened)), -1)
    for row, (name, count) in zip(table, states, strict=True):
        if (name, count) == ("Get", 1):
            row[END] = 0
        elif not name or count in OPERATORS[name]:
            row[:] = opened
        row[is_operand] = index.get((name, count + 1), -1)
    return table
