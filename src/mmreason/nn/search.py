"""The one beam search: batched over examples, with a hook for constraints."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from mmreason.nn.sequences import Tensors

# (B, K) last tokens, a state of (B, K, ...) and a context of (B, ...) give (B, K, V) log-probabilities and a state.
Step = Callable[[Tensor, Tensors, Tensors], tuple[Tensor, Tensors]]


class Hypothesis(NamedTuple):
    tokens: list[int]  # without the start and end tokens
    score: float  # the summed log-probability, the end token's included


class Constraint(Protocol):
    """Limits what may come next. Its state is one tensor of (B, K, ...)."""

    def start(self, examples: int, device: torch.device) -> Tensor:
        """The state of the empty hypothesis, with K = 1."""

    def allowed(self, state: Tensor, remaining: int) -> Tensor:
        """(B, K, V), True for each token that may follow. `remaining` more may come after it."""

    def advance(self, state: Tensor, tokens: Tensor) -> Tensor: ...


class Automaton:
    """A constraint from a table: `transitions[state, token]` is the next state, or -1. It starts in state 0."""

    def __init__(self, transitions: Tensor) -> None:
        self.transitions = transitions

    def start(self, examples: int, device: torch.device) -> Tensor:
        self.transitions = self.transitions.to(device)
        return torch.zeros(examples, 1, dtype=torch.long, device=device)

    def allowed(self, state: Tensor, remaining: int) -> Tensor:
        return self.transitions[state] >= 0

    def advance(self, state: Tensor, tokens: Tensor) -> Tensor:
        return self.transitions[state, tokens]


@torch.no_grad()
def beam_search(
    step: Step,
    state: Tensors,
    context: Tensors,
    *,
    start: int,
    end: int,
    beam: int,
    max_length: int,
    constraint: Constraint | None = None,
) -> list[list[Hypothesis]]:
    """For each example, up to `beam` finished hypotheses, best first. `state` starts with K = 1.

    At each step the `beam` best extensions survive, and those that end are set aside. An example stops when
    nothing alive can still enter its best `beam`. `max_length` counts the end token; unfinished ones are dropped.
    """
    first = next(iter(context.values()))
    count, device = len(first), first.device
    examples = torch.arange(count, device=device)
    history = torch.full((count, 1, 1), start, device=device)
    scores = torch.zeros(count, 1, device=device)
    best_finished = torch.full((count, beam), -torch.inf, device=device)
    rule = constraint.start(count, device) if constraint else torch.zeros(count, 1, device=device)
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]

    for remaining in reversed(range(max_length)):
        log_probabilities, state = step(history[..., -1], state, context)
        if constraint:
            log_probabilities = log_probabilities.masked_fill(~constraint.allowed(rule, remaining), -torch.inf)
        extended = (scores[..., None] + log_probabilities).flatten(1)
        scores, choices = extended.topk(min(beam, extended.shape[1]))
        parents, tokens = choices // log_probabilities.shape[-1], choices % log_probabilities.shape[-1]
        rows = torch.arange(len(examples), device=device)[:, None]
        history = torch.cat([history[rows, parents], tokens[..., None]], -1)

        ended = (tokens == end) & scores.isfinite()
        owners = examples[:, None].expand_as(ended)[ended].tolist()
        for owner, path, score in zip(owners, history[ended].tolist(), scores[ended].tolist(), strict=True):
            finished[owner].append(Hypothesis(path[1:-1], score))
        best_finished = torch.cat([best_finished, scores.masked_fill(~ended, -torch.inf)], 1).topk(beam).values
        scores = scores.masked_fill(ended, -torch.inf)

        going = scores.amax(1) > best_finished[:, -1]
        if not going.any():
            break
        if not going.all():
            examples, history, scores, best_finished, rows, parents, tokens = (
                tensor[going] for tensor in (examples, history, scores, best_finished, rows, parents, tokens)
            )
            context = {name: value[going] for name, value in context.items()}
        state = {name: value[rows, parents] for name, value in state.items()}
        rule = constraint.advance(rule[rows, parents], tokens) if constraint else rule
    return [sorted(found, key=lambda hypothesis: -hypothesis.score)[:beam] for found in finished]
