"""DROP's loss: the marginal likelihood of all derivations of the answer."""

from typing import Any

from torch import Tensor

from mmreason.data.examples import Batch
from mmreason.engine.module import TaskModule
from mmreason.nn.marginal import IMPOSSIBLE


class DropModule(TaskModule):
    network: Any

    def loss(self, batch: Batch) -> Tensor:
        likelihoods = self.network.log_likelihood(batch)
        reachable = likelihoods > IMPOSSIBLE / 2  # the default design has no negative differences
        return -(likelihoods * reachable).sum() / len(likelihoods)
