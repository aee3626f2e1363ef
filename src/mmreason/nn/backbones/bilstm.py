"""A bidirectional LSTM layer that is quick on a CPU."""

import torch
from torch import Tensor, nn

from mmreason.nn.precision import lstm_precision
from mmreason.nn.sequences import gather_positions


class BiLSTMLayer(nn.Module):
    """torch's fused CPU kernel takes no packed batch, so each sequence is turned round within its own length."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(input_width, width, batch_first=True)
        self.backwards = nn.LSTM(input_width, width, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(B, T, D) gives (B, T, 2 × width), undefined at padding."""
        steps = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
        with lstm_precision():
            inputs = inputs.float()
            backwards = self.backwards(gather_positions(inputs, mirror))[0]
            return torch.cat([self.forwards(inputs)[0], gather_positions(backwards, mirror)], -1)
