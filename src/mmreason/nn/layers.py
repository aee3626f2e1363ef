"""Small blocks that several heads use."""

from torch import nn


def gelu_block(input_width: int, hidden: int, outputs: int, bias: bool = True) -> nn.Sequential:
    """MTMSN's FFN. Leave out `bias` before a softmax over positions, which ignores it."""
    norm = nn.LayerNorm(hidden, bias=bias)
    return nn.Sequential(nn.Linear(input_width, hidden), nn.GELU(), norm, nn.Linear(hidden, outputs, bias=bias))
