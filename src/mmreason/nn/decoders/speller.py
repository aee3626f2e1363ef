"""A decoder with its embeddings and output layer over a fixed vocabulary, under soft or posterior attention."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from mmreason.nn.attention.posterior import PosteriorAttention
from mmreason.nn.decoders.base import Decoder
from mmreason.nn.decoders.conditional import ConditionalGRUDecoder
from mmreason.nn.decoders.recurrent import unroll
from mmreason.nn.search import Hypothesis, beam_search
from mmreason.nn.sequences import Memory, Tensors


class Spelling(NamedTuple):
    log_probabilities: Tensor  # (B, L), of the given tokens
    log_priors: Tensor | None  # (B, L, T), from a decoder that has one attention


class Speller(nn.Module):
    """A search's hypotheses carry a (steps, 2, T) trace: each token's prior and posterior over the positions."""

    def __init__(self, decoder: Decoder, tokens: int, start: int, posterior: bool) -> None:
        super().__init__()
        self.attends = isinstance(decoder, ConditionalGRUDecoder)
        if posterior and not self.attends:
            raise ValueError("posterior attention needs a decoder with one attention, such as conditional_gru")
        self.decoder: Any = decoder
        self.start = start
        self.embedding, self.output = nn.Embedding(tokens, decoder.width), nn.Linear(decoder.output_width, tokens)
        self.posterior = PosteriorAttention() if posterior else None

    def forward(self, targets: Tensor, mask: Tensor, memory: Memory) -> Spelling:
        """Teacher forcing over (B, L) targets."""
        inputs = self.embedding(nn.functional.pad(targets[:, :-1], (1, 0), value=self.start))
        if not self.attends:
            return Spelling(
                self._classify(self.decoder(inputs, mask, memory)).gather(-1, targets[..., None])[..., 0], None
            )

        def step(given: list[Tensor], state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
            log_prior, outputs, state = self.decoder.attend(given[0], state, context, self.posterior is not None)
            if self.posterior is None:
                chosen = self._classify(outputs).gather(-1, given[1][..., None])[..., 0]
            else:
                chosen, log_posterior = self.posterior.observe(log_prior, self._classify(outputs), given[1])
                state["attended"] = log_posterior.exp()
            return torch.cat([chosen[..., None], log_prior], -1), state

        steps = unroll(step, [inputs, targets], mask, *self.decoder.start(memory))
        return Spelling(steps[..., 0], steps[..., 1:])

    def search(self, memory: Memory, **options: Any) -> list[list[Hypothesis]]:
        context, state = self.decoder.start(memory)
        if self.attends:
            state["trace"] = torch.zeros(len(memory.mask), 1, 0, 2, memory.mask.shape[1], device=memory.mask.device)
        return beam_search(self._search_step, state, context, start=self.start, **options)

    def _search_step(self, tokens: Tensor, state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
        inputs = self.embedding(tokens)
        if not self.attends:
            outputs, state = self.decoder.step(inputs, state, context)
            return self._classify(outputs), state
        trace = state["trace"]
        if "log_prior" in state:  # only now does each hypothesis know its token, and so its own posterior
            if self.posterior is not None:
                state["attended"] = self.posterior.observe(state["log_prior"], state["likelihood"], tokens)[1].exp()
            latest = torch.stack([state["log_prior"].exp(), state["attended"]], 2)
            trace = torch.cat([trace, latest[:, :, None]], 2)
        log_prior, outputs, state = self.decoder.attend(inputs, state, context, self.posterior is not None)
        scores = self._classify(outputs)
        state |= {"trace": trace, "log_prior": log_prior}
        if self.posterior is None:
            return scores, state
        return self.posterior(log_prior, scores), state | {"likelihood": scores}

    def _classify(self, outputs: Tensor) -> Tensor:
        return self.output(outputs).float().log_softmax(-1)
