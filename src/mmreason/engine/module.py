"""The LightningModule that trains a network. A task extends it if training needs more than the network."""

from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from mmreason.data.examples import Batch
from mmreason.engine.optimizers import build_optimizer
from mmreason.schema import Config


class TaskModule(LightningModule):
    """Holds the network, and whatever only training needs, such as a pre-training head."""

    def __init__(self, network: nn.Module, config: Config) -> None:
        super().__init__()
        self.network: Any = network
        self.stages, self.stage = config.stages(), "train"

    def loss(self, batch: Batch) -> Tensor:
        """The loss of the current `stage`."""
        return self.network.loss(batch)

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        # Dropout then depends on the batch alone, so a resumed run needs no saved random state.
        (torch.default_generator if self.device.type == "cpu" else torch).manual_seed(batch["seed"])
        return self.loss(batch)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return build_optimizer(self, self.network, self.stages[self.stage])
