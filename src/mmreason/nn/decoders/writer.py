"""Teacher forcing and beam search for any decoder and any output layer, under soft or posterior attention."""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from mmreason.errors import InputError
from mmreason.nn.attention.posterior import PosteriorAttention
from mmreason.nn.decoders.base import Decoder
from mmreason.nn.decoders.conditional import ConditionalGRUDecoder
from mmreason.nn.decoders.recurrent import unroll
from mmreason.nn.search import Hypothesis, beam_search
from mmreason.nn.sequences import Memory, Tensors


class Lexicon(Protocol):
    """What can be written. `context` holds what it needs of each example, such as the positions to point at."""

    def embed(self, tokens: Tensor, context: Tensors) -> Tensor: ...

    def classify(self, outputs: Tensor, context: Tensors) -> Tensor:
        """Log-probabilities (B, ..., V) of (B, ..., output_width) outputs."""


class Spelling(NamedTuple):
    log_probabilities: Tensor  # (B, L) of the given tokens, or (B, L, V) of all
    log_priors: Tensor | None  # (B, L, T), from a decoder that has one attention


class Writer:
    """It has no weights. A search's hypotheses carry a (steps, 2, T) trace: each token's prior and posterior."""

    def __init__(self, decoder: Decoder, lexicon: Lexicon, start: int, posterior: bool) -> None:
        self.attends = isinstance(decoder, ConditionalGRUDecoder)
        if posterior and not self.attends:
            raise InputError("posterior attention needs the decoder conditional_gru; use it, or model.posterior=false")
        self.decoder: Any = decoder
        self.lexicon, self.start, self.posterior = lexicon, start, PosteriorAttention() if posterior else None

    def force(self, targets: Tensor, mask: Tensor, memory: Memory, given: Tensors, every_token: bool) -> Spelling:
        """Teacher forcing over (B, L) targets. `given` is the lexicon's context."""

        def kept(scores: Tensor, tokens: Tensor) -> Tensor:
            return scores if every_token else scores.gather(-1, tokens[..., None])

        def step(items: list[Tensor], state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
            log_prior, outputs, state = self.decoder.attend(items[0], state, context, self.posterior is not None)
            scores = self.lexicon.classify(outputs, context)
            if self.posterior is None:
                scores = kept(scores, items[1])
            else:
                chosen, log_posterior = self.posterior.observe(log_prior, scores, items[1])
                state["attended"] = log_posterior.exp()
                scores = self.posterior(log_prior, scores) if every_token else chosen[..., None]
            return torch.cat([scores, log_prior], -1), state

        inputs = self.lexicon.embed(nn.functional.pad(targets[:, :-1], (1, 0), value=self.start), given)
        if self.attends:
            context, state = self.decoder.start(memory)
            steps = unroll(step, [inputs, targets], mask, context | given, state)
            scores, priors = steps.tensor_split([-memory.mask.shape[1]], -1)
        else:
            scores, priors = kept(self.lexicon.classify(self.decoder(inputs, mask, memory), given), targets), None
        return Spelling(scores if every_token else scores[..., 0], priors)

    def search(self, memory: Memory, given: Tensors, **options: Any) -> list[list[Hypothesis]]:
        context, state = self.decoder.start(memory)
        if self.attends:
            state["trace"] = torch.zeros(len(memory.mask), 1, 0, 2, memory.mask.shape[1], device=memory.mask.device)
        return beam_search(self._search_step, state, context | given, start=self.start, **options)

    def _search_step(self, tokens: Tensor, state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
        inputs = self.lexicon.embed(tokens, context)
        if not self.attends:
            outputs, state = self.decoder.step(inputs, state, context)
            return self.lexicon.classify(outputs, context), state
        trace = state["trace"]
        if "log_prior" in state:  # only now does each hypothesis know its token, and so its own posterior
            if self.posterior is not None:
                state["attended"] = self.posterior.observe(state["log_prior"], state["likelihood"], tokens)[1].exp()
            latest = torch.stack([state["log_prior"].exp(), state["attended"]], 2)
            trace = torch.cat([trace, latest[:, :, None]], 2)
        log_prior, outputs, state = self.decoder.attend(inputs, state, context, self.posterior is not None)
        scores = self.lexicon.classify(outputs, context)
        state |= {"trace": trace, "log_prior": log_prior}
        if self.posterior is None:
            return scores, state
        return self.posterior(log_prior, scores), state | {"likelihood": scores}
