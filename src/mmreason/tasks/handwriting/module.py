"""Handwriting's loss: the tokens, and what the symbol segmentation says about strokes."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason.data.examples import Batch
from mmreason.data.vocabulary import PAD
from mmreason.engine.module import TaskModule
from mmreason.tasks.handwriting.config import HandwritingConfig
from mmreason.tasks.handwriting.encoding import UNLABELLED
from mmreason.tasks.handwriting.grammar import LEVELS
from mmreason.tasks.handwriting.model import HandwritingNetwork


class HandwritingModule(TaskModule):
    network: HandwritingNetwork

    def __init__(self, network: HandwritingNetwork, config: HandwritingConfig, tokens: int) -> None:
        super().__init__(network, config)
        self.supervision = config.supervision
        width = network.encoder.width
        self.symbol_head = nn.Linear(width, tokens) if self.supervision.symbols else None
        self.level_head = nn.Linear(width, len(LEVELS) ** 2) if self.supervision.levels else None

    def loss(self, batch: Batch) -> Tensor:
        read, real = self.network(batch), batch["targets"] != PAD
        spelling = self.network.decoder(batch["targets"], real, read.memory)
        total = -(spelling.log_probabilities * real).sum()
        if self.supervision.guider and spelling.log_priors is not None:
            guide = attention_guide(batch["owners"], batch["written"], self.supervision.look_ahead) * real[..., None]
            guide = guide if read.shares is None else guide @ read.shares
            guide = guide / guide.sum(-1, keepdim=True).clamp_min(1e-6)
            total = total - self.supervision.guider * (guide * spelling.log_priors.masked_fill(guide == 0, 0)).sum()
        owned = batch["owners"] != UNLABELLED
        for weight, head, labels in [
            (self.supervision.symbols, self.symbol_head, batch["targets"]),
            (self.supervision.levels, self.level_head, batch["levels"]),
        ]:
            if head is not None:
                wanted = labels.gather(1, batch["owners"].clamp_min(0))[owned]
                total = total + weight * F.cross_entropy(head(read.strokes[owned]), wanted, reduction="sum")
        return total / real.sum()


def attention_guide(owners: Tensor, written: Tensor, look_ahead: bool) -> Tensor:
    """(B, L, S), 1 where stroke s belongs to token l or, looking ahead, to the next token that is written."""
    length = written.shape[1]
    focus = torch.arange(length, device=owners.device).expand_as(written)
    if look_ahead:
        focus = focus.masked_fill(~written, length).flip(1).cummin(1).values.flip(1)
    return (owners[:, None] == focus[..., None]).float()
