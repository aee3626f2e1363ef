"""Trains on a batch of very long passages one part at a time."""

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mmreason.data.examples import Batch
from mmreason.engine.module import TaskModule


class DropModule(TaskModule):
    def loss(self, batch: Batch) -> Tensor:
        if "parts" not in batch:
            return self.network.loss(batch)
        # Each part is computed again in the backward pass, so memory never holds more than one.
        sizes = [len(part["passages"]) for part in batch["parts"]]
        losses = [checkpoint(self.network.loss, part, use_reentrant=False) for part in batch["parts"]]
        return torch.stack([loss * size for loss, size in zip(losses, sizes, strict=True)]).sum() / sum(sizes)
