"""Posterior attention (Shankar and Sarawagi, 2019): attention as a latent position, summed out at the output."""

import math

from torch import Tensor, nn

from mmreason.nn.marginal import IMPOSSIBLE


class PosteriorAttention(nn.Module):
    """For any decoder that has a prior over positions, and can predict its next token from each position alone.

    `log_prior` is (..., T), with -inf at padding. `log_likelihood` is (..., T, V): log P(token | position).
    """

    def forward(self, log_prior: Tensor, log_likelihood: Tensor) -> Tensor:
        """log P(token) = log Σⱼ prior(j) P(token | j), for every token: (..., V)."""
        marginal = (log_prior[..., None] + log_likelihood.clamp_min(IMPOSSIBLE)).logsumexp(-2)
        return marginal.masked_fill(marginal < IMPOSSIBLE / 2, -math.inf)

    def observe(self, log_prior: Tensor, log_likelihood: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Once the (...) `tokens` are chosen: their log-probabilities, and the (..., T) log-posterior."""
        chosen = log_likelihood.gather(-1, tokens[..., None, None].expand(*log_prior.shape, 1))[..., 0]
        joint = log_prior + chosen.clamp_min(IMPOSSIBLE)
        marginal = joint.logsumexp(-1)
        return marginal, joint - marginal[..., None]
