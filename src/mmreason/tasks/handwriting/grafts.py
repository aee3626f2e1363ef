"""New expressions: a term or a braced group of one segmented ink takes the place of another's."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from mmreason.tasks.handwriting.augment import Labelled

_OPERATORS = ("+", "-", "=", r"\times", r"\div", r"\pm", r"\leq", r"\geq", r"\neq", "<", ">")
_OPENERS, _CLOSERS = ("{", "(", "[", r"\{"), ("}", ")", "]", r"\}")
TERM = "term"
REACH = 0.05  # a part is replaced by one from this share of its kind, the nearest in `size`


class Part(NamedTuple):
    kind: str
    size: float  # a term's tokens, which keep a batch's lengths alike, or a group's width over its height
    ink: Labelled
    span: range  # of its tokens
    strokes: list[int]
    anchor: np.ndarray  # a term's left edge, at the height of the operator beside it


class PartBank:
    def __init__(self, inks: Iterable[Labelled], words: Sequence[str]) -> None:
        self.words = words
        self.parts: dict[str, list[Part]] = defaultdict(list)
        for ink in inks:
            for part in self._parts(ink):
                self.parts[part.kind].append(part)
        for parts in self.parts.values():
            parts.sort(key=lambda part: part.size)

    def graft(self, ink: Labelled, random: Random) -> Labelled:
        if not (places := list(self._parts(ink))):
            return ink
        place = random.choice(places)
        if not (others := self.parts[place.kind]):
            return ink
        reach = 1 + int(REACH * len(others))
        nearest = bisect(others, place.size + random.uniform(-1, 1) * (place.kind == TERM), key=lambda part: part.size)
        new = random.choice(others[max(nearest - reach, 0) : nearest + reach])
        strokes, added = ink.strokes.copy(), new.ink.strokes[new.strokes]
        (low, high), (new_low, new_high) = _box(strokes[place.strokes]), _box(added)
        if place.kind == TERM:
            added = added - new.anchor + place.anchor
            strokes[np.array(ink.owners) >= place.span.stop, :, 0] += (new_high - new_low - high + low)[0]
        else:
            scales = (high - low + 0.05) / (new_high - new_low + 0.05)
            added = (added - (new_low + new_high) / 2) * np.minimum(scales, 1.3 * scales.min()) + (low + high) / 2
        start, stop, first = place.span.start, place.span.stop, place.strokes[0]
        later = [stroke for stroke in range(first, len(strokes)) if stroke not in place.strokes]
        owners = [owner + (len(new.span) - len(place.span)) * (owner >= stop) for owner in ink.owners]
        return Labelled(
            np.concatenate([strokes[:first], added, strokes[later]]),
            [*ink.targets[:start], *new.ink.targets[new.span.start : new.span.stop], *ink.targets[stop:]],
            [
                *owners[:first],
                *(new.ink.owners[stroke] - new.span.start + start for stroke in new.strokes),
                *(owners[stroke] for stroke in later),
            ],
        )

    def _parts(self, ink: Labelled) -> Iterator[Part]:
        if min(ink.owners) < 0:
            return
        tokens, owners = [self.words[token] for token in ink.targets[:-1]], np.array(ink.owners)
        for kind, span in _spans(tokens):
            strokes = np.flatnonzero((owners >= span.start) & (owners < span.stop)).tolist()
            operator = ink.strokes[owners == (span.start - 1 if span.start else span.stop)]
            if strokes and (kind != TERM or len(operator)):
                low, high = _box(ink.strokes[strokes])
                size = len(span) if kind == TERM else (high[0] - low[0] + 0.05) / (high[1] - low[1] + 0.05)
                anchor = np.array([low[0], operator[..., 1].mean()]) if kind == TERM else low
                yield Part(kind, size, ink, span, strokes, anchor)


def _spans(tokens: Sequence[str]) -> Iterator[tuple[str, range]]:
    """Groups are of one kind if they are both scripts or neither, and about as tall."""
    opened: list[int] = []
    cuts = [-1]
    for i, token in enumerate(tokens):
        if token in _OPENERS:
            opened.append(i)
        elif token in _CLOSERS and opened:
            start = opened.pop()
            if (tokens[start], token) == ("{", "}"):
                inside = tokens[start + 1 : i]
                script = tokens[start - 1] if tokens[start - 1] in ("^", "_") else "row"
                if inside.count("{") == inside.count("}"):
                    yield script + " tall" * (r"\frac" in inside), range(start + 1, i)
        elif token in _OPERATORS and not opened and i > cuts[-1] + 1:
            cuts.append(i)
    if len(cuts) > 1 and "|" not in tokens and not any(token.startswith(r"\begin") for token in tokens):
        for before, after in zip(cuts, [*cuts[1:], len(tokens)], strict=True):
            term = tokens[before + 1 : after]
            if term and term[0] not in (*_OPERATORS, "^", "_") and term.count("{") == term.count("}"):
                yield TERM, range(before + 1, after)


def _box(strokes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return strokes.min((0, 1)), strokes.max((0, 1))
