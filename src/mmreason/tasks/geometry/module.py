"""Geometry's losses: masked pre-training on the text, then the program's tokens."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason.data.examples import Batch
from mmreason.data.vocabulary import MASK, SPECIAL_WORDS
from mmreason.engine.module import TaskModule
from mmreason.tasks.geometry.config import GeometryConfig
from mmreason.tasks.geometry.encoding import PAD
from mmreason.tasks.geometry.model import GeometryNetwork


class GeometryModule(TaskModule):
    network: GeometryNetwork

    def __init__(self, network: GeometryNetwork, config: GeometryConfig, words: int) -> None:
        super().__init__(network, config)
        self.config, self.words = config, words
        if config.pretrain.steps:
            self.word_head = nn.Linear(network.text_width, words)

    def loss(self, batch: Batch) -> Tensor:
        return self._masked_word_loss(batch) if self.stage == "pretrain" else self._program_loss(batch)

    def _program_loss(self, batch: Batch) -> Tensor:
        real = batch["targets"] != PAD
        log_probabilities = self.network(batch)[real]
        loss = F.nll_loss(log_probabilities, batch["targets"][real])
        if smoothing := self.config.label_smoothing:
            offered = log_probabilities.isfinite()
            uniform = -(log_probabilities.masked_fill(~offered, 0).sum(1) / offered.sum(1)).mean()
            loss = (1 - smoothing) * loss + smoothing * uniform
        return loss

    def _masked_word_loss(self, batch: Batch) -> Tensor:
        features, chosen = mask_words(batch["features"], batch["mask"], self.config.mask_rate, self.words)
        states = self.network.read_text(batch | {"features": features}).states
        losses = F.cross_entropy(self.word_head(states[chosen]), batch["features"][..., 0][chosen], reduction="sum")
        return losses / chosen.sum().clamp_min(1)


def mask_words(features: Tensor, mask: Tensor, rate: float, words: int) -> tuple[Tensor, Tensor]:
    """Of the chosen positions, 80% show [MASK], 10% a random word and 10% their own. Tags stay as they are."""
    draws = torch.rand(mask.shape, device=mask.device) / rate
    chosen = mask & (draws < 1)
    first = features[..., 0]
    replacements = torch.where(draws < 0.8, MASK, torch.randint_like(first, len(SPECIAL_WORDS), words))
    shown = torch.where(chosen & (draws < 0.9), replacements, first)
    return torch.cat([shown[..., None], features[..., 1:]], -1), chosen
