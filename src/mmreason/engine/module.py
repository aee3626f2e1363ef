"""The LightningModule that every task's module extends."""

from abc import ABC, abstractmethod

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from mmreason.data.examples import Batch
from mmreason.engine.optimizers import build_optimizer
from mmreason.schema import Config


class TaskModule(LightningModule, ABC):
    """Holds the network, and whatever only training needs, such as a pre-training head."""

    def __init__(self, network: nn.Module, config: Config) -> None:
        super().__init__()
        self.network, self.stages = network, config.stages()
        self.stage = "train"

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """The loss of the current `stage`."""

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        # Dropout then depends on the batch alone, so a resumed run needs no saved random state.
        (torch.default_generator if self.device.type == "cpu" else torch).manual_seed(batch["seed"])
        return self.loss(batch)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return build_optimizer(self, self.network, self.stages[self.stage])
