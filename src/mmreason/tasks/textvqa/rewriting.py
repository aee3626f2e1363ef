"""Answers that the OCR nearly gives: runs without its stutters, with words respelt or parted, swapped or joined."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import fuzz, process

from mmreason.data.memo import Memo
from mmreason.tasks.textvqa.candidates import CLOSE, squash
from mmreason.tasks.textvqa.metrics import normalize

VERY_CLOSE = 88  # a word this close to a known one is more likely misspelt than two words run together


class Change(IntEnum):
    NONE = 0
    SKIPPED = 1
    PARTED = 2
    RESPELT = 3
    SWAPPED = 4
    JOINED = 5


class Candidate(NamedTuple):
    start: int
    length: int
    text: str  # normalised
    closeness: int = 0  # to the tokens, in percent, unless it is those very tokens
    change: Change = Change.NONE


class Word(NamedTuple):
    text: str
    closeness: int = 100
    change: Change = Change.NONE


class Rewriter:
    """Knows the words of the training answers. One that only a single picture has would give that answer away."""

    def __init__(self, answer_counts: Mapping[str, int], is_common: Callable[[str], bool], longest: int) -> None:
        counts = Counter[str]()
        for answer, count in answer_counts.items():
            counts.update(dict.fromkeys(answer.split(), count))
        self._counts = {word: count for word, count in counts.most_common() if count > 1 and word.isalpha()}
        self._words, self._is_common, self._longest = list(self._counts), is_common, longest
        self._mended = Memo(self._mend, 2**18)

    def candidates(self, tokens: Sequence[str]) -> Iterator[Candidate]:
        kept = [(position, self._mended(normalize(tokens[position]))) for position in without_stutters(tokens)]
        for first, (start, _) in enumerate(kept):
            text, closeness, change = "", 100, Change.NONE
            for count, (position, word) in enumerate(kept[first : first + self._longest]):
                text, closeness = f"{text} {word.text}".strip(), min(closeness, word.closeness)
                if change := max(change, word.change, Change(position - start > count)):
                    yield Candidate(start, position - start + 1, text, closeness, change)
        for (start, one), (end, other) in pairwise(kept):
            closeness = min(one.closeness, other.closeness)
            yield Candidate(start, end - start + 1, f"{other.text} {one.text}", closeness, Change.SWAPPED)
            yield Candidate(start, end - start + 1, squash(tokens[start] + tokens[end]), 100, Change.JOINED)

    def _mend(self, text: str) -> Word:
        if len(text) < 4 or " " in text or text.isdigit() or text in self._counts or self._is_common(text):
            return Word(text)
        nearest = process.extractOne(text, self._words, scorer=fuzz.ratio, score_cutoff=CLOSE + 5)
        counts = self._counts
        cuts = [(counts.get(text[:at], 0) * counts.get(text[at:], 0), at) for at in range(2, len(text) - 1)]
        weight, at = max(cuts)
        if weight and not (nearest and nearest[1] >= VERY_CLOSE):
            return Word(f"{text[:at]} {text[at:]}", 100, Change.PARTED)
        return Word(nearest[0], int(nearest[1]), Change.RESPELT) if nearest else Word(text)


def without_stutters(tokens: Sequence[str]) -> list[int]:
    """The positions of the words, less those that a neighbour contains: Rosetta often reads part of a word twice."""
    words = [(i, squash(token)) for i, token in enumerate(tokens) if normalize(token) and squash(token)]
    kept: list[tuple[int, str]] = []
    for i, key in words:
        if kept and key in kept[-1][1]:
            continue
        if kept and kept[-1][1] in key:
            kept.pop()
        kept.append((i, key))
    return [i for i, _ in kept]
