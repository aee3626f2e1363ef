"""TextVQA's LightningModule. Each design has its own loss, from `CopyHead`."""

from typing import Any

from torch import Tensor

from mmreason.data.examples import Batch
from mmreason.engine.module import TaskModule


class TextVqaModule(TaskModule):
    network: Any

    def loss(self, batch: Batch) -> Tensor:
        return self.network.loss(batch)
