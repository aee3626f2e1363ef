"""A bidirectional GRU encoder."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from mmreason.nn.sequences import Memory, check_sizes


class BiGRUEncoder(nn.Module):
    """The top layer's two directions are summed, in the states and in the summary. Pair features are not read."""

    def __init__(
        self, input_width: int, pair_width: int = 0, *, width: int = 512, layers: int = 2, dropout: float = 0.2
    ) -> None:
        super().__init__()
        check_sizes(width=width, layers=layers)
        self.width = width
        self.gru = nn.GRU(input_width, width, layers, dropout=dropout if layers > 1 else 0, bidirectional=True)

    def forward(self, inputs: Tensor, mask: Tensor, pairs: Tensor | None = None) -> Memory:
        packed = pack_padded_sequence(inputs, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        outputs, last = self.gru(packed)
        states, _ = pad_packed_sequence(outputs, batch_first=True, total_length=mask.shape[1])
        return Memory(torch.add(*states.chunk(2, -1)), mask, last[-2] + last[-1])
