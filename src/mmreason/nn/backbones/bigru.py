"""Bidirectional GRU encoders."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from mmreason.nn.dropout import Dropout
from mmreason.nn.sequences import Memory, check_sizes, masked_mean


class BiGRULayer(nn.Module):
    """One bidirectional layer over a padded batch."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.width, self.gru = width, nn.GRU(input_width, width, bidirectional=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(B, T, D) gives (B, T, 2 × width), zero at padding."""
        packed = pack_padded_sequence(inputs, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        outputs = (
            self._unrolled(packed) if inputs.device.type == "cpu" and torch.is_grad_enabled() else self.gru(packed)[0]
        )
        return pad_packed_sequence(outputs, batch_first=True, total_length=mask.shape[1])[0]

    def _unrolled(self, packed: PackedSequence) -> PackedSequence:
        """The same sums as torch's, whose CPU backward pass takes time quadratic in the sequence's length."""
        sizes = packed.batch_sizes
        live = torch.arange(int(sizes[0])) < sizes[:, None]
        steps, rows = live.nonzero().unbind(1)
        mirror = (sizes.cumsum(0) - sizes)[live.sum(0)[rows] - 1 - steps] + rows  # each sequence back to front
        input_weights, hidden_weights, input_biases, hidden_biases = map(
            torch.stack, zip(*self.gru.all_weights, strict=True)
        )
        gates = torch.baddbmm(input_biases[:, None], torch.stack([packed.data, packed.data[mirror]]), input_weights.mT)
        hidden, outputs = gates.new_zeros(2, int(sizes[0]), self.width), []
        halves = [2 * self.width, self.width]
        for step in gates.split(sizes.tolist(), 1):
            hidden = hidden[:, : step.shape[1]]
            recurrent, recurrent_new = torch.baddbmm(hidden_biases[:, None], hidden, hidden_weights.mT).split(
                halves, -1
            )
            given, given_new = step.split(halves, -1)
            reset, update = (given + recurrent).sigmoid().chunk(2, -1)
            hidden = torch.lerp(torch.addcmul(given_new, reset, recurrent_new).tanh(), hidden, update)
            outputs.append(hidden)
        forwards, backwards = torch.cat(outputs, 1)
        return PackedSequence(torch.cat([forwards, backwards[mirror]], -1), *packed[1:])


class BiGRUEncoder(nn.Module):
    """The top layer's two directions are summed, in the states and in the summary. Pair features are not read."""

    relation_width = 0

    def __init__(
        self, input_width: int, pair_width: int = 0, *, width: int = 512, layers: int = 2, dropout: float = 0.2
    ) -> None:
        super().__init__()
        check_sizes(width=width, layers=layers)
        self.width, self.dropout = width, Dropout(dropout)
        self.layers = nn.ModuleList(BiGRULayer(2 * width if i else input_width, width) for i in range(layers))

    def forward(self, inputs: Tensor, mask: Tensor, pairs: Tensor | None = None) -> Memory:
        x = inputs
        for i, layer in enumerate(self.layers):
            x = layer(self.dropout(x) if i else x, mask)
        forwards, backwards = x.chunk(2, -1)
        last = forwards[torch.arange(len(x), device=x.device), mask.sum(1) - 1]
        return Memory(forwards + backwards, mask, last + backwards[:, 0])


class PooledBiGRUEncoder(nn.Module):
    """Each of the top `poolings` layers is followed by max-pooling, so the memory is `stride` times shorter."""

    relation_width = 0

    def __init__(
        self, input_width: int, pair_width: int = 0, *, width: int = 500, layers: int = 4, poolings: int = 2
    ) -> None:
        super().__init__()
        check_sizes(width=width // 2, layers=layers)
        if width % 2 or not 0 <= poolings <= layers:
            raise ValueError("the width, of both directions together, must be even, and poolings at most layers")
        self.width, self.stride, self.unpooled = width, 2**poolings, layers - poolings
        self.layers = nn.ModuleList(BiGRULayer(width if i else input_width, width // 2) for i in range(layers))

    def forward(self, inputs: Tensor, mask: Tensor, pairs: Tensor | None = None) -> Memory:
        x = inputs
        for i, layer in enumerate(self.layers):
            x = layer(x, mask)
            if i >= self.unpooled:
                x = x.masked_fill(~mask[..., None], -1.0)  # no GRU state is lower, so padding never wins
                x, mask = nn.functional.max_pool1d(x.mT, 2, ceil_mode=True).mT, mask[:, ::2]
        return Memory(x * mask[..., None], mask, masked_mean(x, mask))
