"""MTMSN's multi-span extraction: predict how many spans there are, then take that many that don't overlap."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mmreason.nn.layers import gelu_block
from mmreason.nn.marginal import log_marginal, masked_log_softmax
from mmreason.nn.sequences import check_sizes


class SpanScores(NamedTuple):
    """Log-probabilities."""

    starts: Tensor  # (B, T)
    ends: Tensor  # (B, T)
    counts: Tensor  # (B, max_spans), for 1 span, 2 spans and so on


class Span(NamedTuple):
    start: int
    end: int  # inclusive
    probability: float


class MultiSpanExtractor(nn.Module):
    """`suppress` says which candidates a chosen span removes: "position", those that overlap it or read the same;
    or the paper's "text", all that share a word with it.

    With `paired`, the likelihood pairs each start with its own end and asks for every gold string, and the places of
    one string add up when extracting. Without it, any gold start and any gold end will do, as in the paper.
    """

    def __init__(
        self,
        width: int,
        summary_width: int,
        hidden: int = 128,
        *,
        max_spans: int = 8,
        max_length: int = 30,
        top: int = 20,
        length_penalty: float = 0.05,
        suppress: str = "position",
        paired: bool = False,
    ) -> None:
        super().__init__()
        check_sizes(max_spans=max_spans, max_length=max_length, top=top)
        if suppress not in ("position", "text"):
            raise ValueError(f"suppress is 'position' or 'text', not '{suppress}'")
        self.max_spans, self.max_length, self.top, self.length_penalty = max_spans, max_length, top, length_penalty
        self.suppress, self.paired = suppress, paired
        self.start, self.end = nn.Linear(width, 1, bias=False), nn.Linear(width, 1, bias=False)
        self.count = gelu_block(summary_width, hidden, max_spans) if max_spans > 1 else None

    def forward(self, start_states: Tensor, end_states: Tensor, summary: Tensor, mask: Tensor) -> SpanScores:
        """The states are (B, T, width), and `summary` is (B, summary_width)."""
        counts = summary.new_zeros(len(summary), 1) if self.count is None else self.count(summary)
        return SpanScores(
            masked_log_softmax(self.start(start_states)[..., 0], mask),
            masked_log_softmax(self.end(end_states)[..., 0], mask),
            counts.float().log_softmax(-1),
        )

    def log_likelihood(self, scores: SpanScores, gold: Tensor) -> Tensor:
        """(B,) for (B, strings, places, 2) gold starts and ends, which are padded with -1."""
        real, places = gold[..., 0] >= 0, gold.clamp_min(0).flatten(1, 2)
        found = real.any(-1)
        strings = found.sum(-1).clamp_min(1)
        count = scores.counts.gather(1, strings.clamp_max(self.max_spans)[:, None] - 1)[:, 0]
        if not self.paired:
            starts, ends = (
                log_marginal(side, torch.zeros_like(side).scatter_add(1, places[..., i], real.flatten(1).float()) > 0)
                for i, side in enumerate(scores[:2])
            )
            return starts + ends + count
        spans = (scores.starts.gather(1, places[..., 0]) + scores.ends.gather(1, places[..., 1])).view_as(real)
        # k strings can each have at most 1/k of the starts and of the ends.
        each = log_marginal(spans, real) + 2 * strings.log()[:, None]
        return log_marginal(((each * found).sum(-1) / strings)[:, None], found.any(-1, keepdim=True)) + count

    @torch.no_grad()
    def extract(
        self,
        scores: SpanScores,
        segments: Tensor | None = None,
        words: Callable[[int, int, int], Sequence[str]] | None = None,
    ) -> list[list[Span]]:
        """For each example its spans, best first. A span stays within one of the (B, T) `segments`.

        `words(example, start, end)` reads a span. Without it, spans are compared by their positions alone.
        """
        top = min(self.top, scores.starts.shape[1])
        (start_scores, starts), (end_scores, ends) = scores.starts.topk(top), scores.ends.topk(top)
        joint, lengths = start_scores[:, :, None] + end_scores[:, None], ends[:, None] - starts[:, :, None] + 1
        valid = (lengths > 0) & (lengths <= self.max_length) & (joint > -1e6)
        if segments is not None:
            valid &= segments.gather(1, starts)[:, :, None] == segments.gather(1, ends)[:, None]
        owners, i, j = valid.nonzero().unbind(1)
        candidates: list[list[Span]] = [[] for _ in starts]
        columns = owners, starts[owners, i], ends[owners, j], joint[valid].double().exp()
        for owner, *span in zip(*(column.tolist() for column in columns), strict=True):
            candidates[owner].append(Span(*span))
        return [
            self._choose(spans, count + 1, example, words)
            for example, (spans, count) in enumerate(zip(candidates, scores.counts.argmax(1).tolist(), strict=True))
        ]

    def _choose(
        self, spans: list[Span], count: int, example: int, words: Callable[[int, int, int], Sequence[str]] | None
    ) -> list[Span]:
        def merit(span: Span) -> float:
            return span.probability * math.exp(-self.length_penalty * (span.end - span.start + 1))

        places: dict[tuple[object, ...], list[Span]] = {}
        for span in sorted(spans, key=merit, reverse=True):
            reading = words(example, span.start, span.end) if words else range(span.start, span.end + 1)
            places.setdefault(tuple(reading), []).append(span)
        places.pop((), None)
        best = {
            text: same[0]._replace(probability=sum(span.probability for span in same)) if self.paired else same[0]
            for text, same in places.items()
        }

        def clash(text: tuple[object, ...], other: tuple[object, ...]) -> bool:
            if self.suppress == "text":
                return not set(text).isdisjoint(other)
            return any(best[text].start <= span.end and span.start <= best[text].end for span in places[other])

        chosen: list[tuple[object, ...]] = []
        for text in sorted(best, key=lambda text: merit(best[text]), reverse=True):
            if len(chosen) < count and not any(clash(text, other) for other in chosen):
                chosen.append(text)
        return [best[text] for text in chosen]
