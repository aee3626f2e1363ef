"""LoRRA's answer space: a fixed vocabulary, followed by slots that each mean "copy this input"."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason.nn.marginal import IMPOSSIBLE, log_marginal, mean_loss


class CopyHead(nn.Module):
    """Output i is answer i, or slot i - answers. An empty slot can't be chosen, and adds nothing to a loss.

    As in LoRRA, each of the `slots` is a plain output unit. With `slot_width`, the head points instead: it scores
    each slot's own state, and takes any number of them.
    """

    def __init__(self, width: int, answers: int, slots: int = 50, slot_width: int = 0) -> None:
        super().__init__()
        self.answers, self.slot_width = answers, slot_width
        self.output = nn.Linear(width, answers + (slot_width or slots))
        if not slot_width:
            # From even odds, the first steps of cross-entropy would saturate every layer below just to say no.
            nn.init.constant_(self.output.bias, -math.log(answers + slots))

    def forward(self, features: Tensor, slot_mask: Tensor, slot_states: Tensor | None = None) -> Tensor:
        """Logits (B, answers + S), from (B, width) features, a (B, S) mask and (B, S, slot_width) states."""
        outputs = self.output(features)
        slots = outputs[:, self.answers :]
        if self.slot_width:
            if slot_states is None:
                raise ValueError("a head that points needs the slots' states")
            slots = (slot_states @ slots[..., None])[..., 0] * self.slot_width**-0.5
        slots = slots[:, : slot_mask.shape[1]].float().masked_fill(~slot_mask, IMPOSSIBLE)
        return torch.cat([outputs[:, : self.answers].float(), slots], 1)

    @staticmethod
    def loss(logits: Tensor, scores: Tensor) -> Tensor:
        """Binary cross-entropy on soft scores, summed over the outputs and averaged over the batch."""
        offered = logits > IMPOSSIBLE
        return (F.binary_cross_entropy_with_logits(logits, scores, reduction="none") * offered).sum() / len(logits)

    @staticmethod
    def marginal_loss(logits: Tensor, scores: Tensor) -> Tensor:
        """Minus the log of the expected score under one softmax. An example with no right output adds nothing."""
        return mean_loss(log_marginal(logits.log_softmax(-1) + scores.clamp_min(1e-9).log(), scores > 0))
