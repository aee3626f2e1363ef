"""Distributions over padded choices, and the likelihood of any of several right ones."""

from torch import Tensor

# Stands for log 0. With -inf, a row that has no right choice would give NaN gradients.
IMPOSSIBLE = -1e7


def masked_log_softmax(logits: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    """Masked choices get `IMPOSSIBLE`, also where all of them are masked."""
    return logits.float().masked_fill(~mask, IMPOSSIBLE).log_softmax(dim).masked_fill(~mask, IMPOSSIBLE)


def mean_loss(log_likelihoods: Tensor) -> Tensor:
    """Minus their mean, in which an example that the model can't get right counts for nothing."""
    return -(log_likelihoods * (log_likelihoods > IMPOSSIBLE / 2)).mean()


def log_marginal(log_probabilities: Tensor, right: Tensor, dim: int = -1) -> Tensor:
    """The log of the summed probability of the right choices."""
    return log_probabilities.masked_fill(~right, IMPOSSIBLE).logsumexp(dim)
