"""Small blocks that several heads use."""

import torch.nn.functional as F
from torch import Tensor, nn


def gelu_block(input_width: int, hidden: int, outputs: int, bias: bool = True) -> nn.Sequential:
    """MTMSN's FFN. Leave out `bias` before a softmax over positions, which ignores it."""
    norm = nn.LayerNorm(hidden, bias=bias)
    return nn.Sequential(nn.Linear(input_width, hidden), nn.GELU(), norm, nn.Linear(hidden, outputs, bias=bias))


class NormalizedLinear(nn.Module):
    """A linear layer under weight normalisation, with one gain for the whole matrix.

    With few inputs the gain scales the outputs, since rescaling a large matrix would cost more than the product.
    """

    def __init__(self, input_width: int, width: int, bias: bool = True) -> None:
        super().__init__()
        layer = nn.Linear(input_width, width, bias=bias)
        self.direction, self.bias = layer.weight, layer.bias
        self.gain = nn.Parameter(layer.weight.detach().norm())

    def scale(self) -> Tensor:
        return self.gain / self.direction.norm()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.numel() // inputs.shape[-1] > len(self.direction):
            return F.linear(inputs, self.direction * self.scale(), self.bias)
        outputs = F.linear(inputs, self.direction) * self.scale()
        return outputs if self.bias is None else outputs + self.bias


def normalized_relu(input_width: int, width: int) -> nn.Sequential:
    return nn.Sequential(NormalizedLinear(input_width, width), nn.ReLU(inplace=True))
