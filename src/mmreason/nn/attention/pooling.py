"""Masked attention pooling."""

from torch import Tensor, nn

from mmreason.nn.marginal import masked_log_softmax


def pool(states: Tensor, logits: Tensor, mask: Tensor) -> Tensor:
    """(..., T, D) under (..., T, H) logits gives (..., H × D), which is zero where nothing is real."""
    weights = masked_log_softmax(logits, mask[..., None], -2).exp()
    return (weights.to(states.dtype).mT @ states).flatten(-2)


class AttentionPooling(nn.Module):
    """`scorer` maps each state to a logit for each head. By default it is linear, with one head."""

    def __init__(self, width: int, scorer: nn.Module | None = None) -> None:
        super().__init__()
        self.scorer = scorer or nn.Linear(width, 1, bias=False)  # a softmax ignores a bias

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return pool(states, self.scorer(states), mask)
