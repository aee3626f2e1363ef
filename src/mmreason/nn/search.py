"""The one beam search: batched over examples, with a hook for constraints."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from mmreason.nn.sequences import Tensors

# (B, K) last tokens, a state of (B, K, ...) and a context of (B, ...) give (B, K, V) log-probabilities and a state.
Step = Callable[[Tensor, Tensors, Tensors], tuple[Tensor, Tensors]]


class Hypothesis(NamedTuple):
    tokens: list[int]  # without the start and end tokens
    score: float  # the summed log-probability, the end token's included
    trace: Tensor | None = None  # its last state's entry `trace`, where the step keeps one


class Constraint(Protocol):
    """Limits what may come next. Its state is one tensor of (B, K, ...)."""

    def start(self, examples: int, device: torch.device) -> Tensor:
        """The state of the empty hypothesis, with K = 1."""

    def allowed(self, state: Tensor, remaining: int) -> Tensor:
        """(B, K, V), True for each token that may follow. `remaining` more may come after it."""

    def advance(self, state: Tensor, tokens: Tensor) -> Tensor: ...


class Automaton:
    """A constraint from a state machine in plain Python, whose tables are filled in as the search reaches them.

    `follow(state, token)` gives the next state, or None. With `distance`, the fewest tokens from a state to the end,
    only tokens that leave time to finish are allowed.
    """

    def __init__(
        self,
        initial: Hashable,
        follow: Callable[[Any, str], Hashable | None],
        tokens: Sequence[str],
        distance: Callable[[Any], int] = lambda state: 0,
    ) -> None:
        self._follow, self._tokens, self._distance = follow, tokens, distance
        self._states, self._numbers = [initial], {initial: 0}
        self._rows: dict[Hashable, tuple[list[Hashable | None], Tensor]] = {}

    def start(self, examples: int, device: torch.device) -> Tensor:
        return torch.zeros(examples, 1, dtype=torch.long, device=device)

    def allowed(self, state: Tensor, remaining: int) -> Tensor:
        distinct, inverse = state.unique(return_inverse=True)
        distances = torch.stack([self._row(number)[1] for number in distinct.tolist()])
        return (distances <= remaining).to(state.device)[inverse]

    def advance(self, state: Tensor, tokens: Tensor) -> Tensor:
        pairs = zip(state.flatten().tolist(), tokens.flatten().tolist(), strict=True)
        return state.new_tensor([self._number(self._row(number)[0][token]) for number, token in pairs]).view_as(tokens)

    def _number(self, state: Hashable | None) -> int:
        if state is None:
            return 0  # only a dead hypothesis takes a forbidden token
        if state not in self._numbers:
            self._numbers[state] = len(self._states)
            self._states.append(state)
        return self._numbers[state]

    def _row(self, number: int) -> tuple[list[Hashable | None], Tensor]:
        state = self._states[number]
        if state not in self._rows:
            following = [self._follow(state, token) for token in self._tokens]
            distances = [math.inf if target is None else self._distance(target) for target in following]
            self._rows[state] = following, torch.tensor(distances)
        return self._rows[state]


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
    margin: float = math.inf,
) -> list[list[Hypothesis]]:
    """For each example, up to `beam` finished hypotheses, best first. `state` starts with K = 1.

    At each step the `beam` best extensions survive, and those that end are set aside. An example stops when
    nothing alive can still enter its best `beam`, or come within `margin` of its best score.
    `max_length` counts the end token; unfinished ones are dropped.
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
        if owners:
            traces = state["trace"][rows.expand_as(ended)[ended], parents[ended]] if "trace" in state else None
            for i, (path, score) in enumerate(zip(history[ended].tolist(), scores[ended].tolist(), strict=True)):
                finished[owners[i]].append(Hypothesis(path[1:-1], score, None if traces is None else traces[i]))
        best_finished = torch.cat([best_finished, scores.masked_fill(~ended, -torch.inf)], 1).topk(beam).values
        scores = scores.masked_fill(ended, -torch.inf)

        going = scores.amax(1) > torch.maximum(best_finished[:, -1], best_finished[:, 0] - margin)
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
