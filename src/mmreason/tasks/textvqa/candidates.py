"""What the default model can answer with besides its vocabulary: runs of tokens, as they stand or respelt."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz, process

from mmreason.data.examples import Example
from mmreason.tasks.textvqa.metrics import normalize

RESPELT_RUNS = 3  # runs of up to this many tokens are matched against the vocabulary
CLOSE = 70  # rapidfuzz's ratio, in percent, from which two strings count as readings of one text


def count_answers(examples: Iterable[Example], clean: Callable[[str], str]) -> dict[str, int]:
    """In how many pictures each answer occurs, the commonest first."""
    pairs = {(e.inputs["image_id"], clean(answer)) for e in examples if e.gold for answer in e.gold["answers"]}
    counts = Counter(answer for _, answer in pairs if answer)
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def vocabulary_of(counts: Mapping[str, int], size: int, min_count: int) -> list[str]:
    return [answer for answer, count in counts.items() if count >= min_count][:size]


def run_texts(tokens: Sequence[str], longest: int) -> dict[tuple[int, int], str]:
    """The normalised text of each run that has one, by its start and length."""
    words, runs = [normalize(token) for token in tokens], {}
    for start in range(len(words)):
        text = ""
        for length, word in enumerate(words[start : start + longest], 1):
            if text := f"{text} {word}".strip():
                runs[start, length] = text
    return runs


def places_of(tokens: Sequence[str], answer: str, longest: int) -> list[list[tuple[int, int]]]:
    """The first and last token of each place of the answer or, failing that, of each of its words."""
    runs = run_texts(tokens, longest)
    for parts in ([answer], dict.fromkeys(answer.split())):
        found = [[(start, start + n - 1) for (start, n), text in runs.items() if text == part] for part in parts]
        if all(found):
            return found
    return []


class Respeller:
    """Finds the vocabulary's nearest entry to a text, as "ducati" is to "UCATI"."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._keys = [squash(answer) for answer in vocabulary]

    def nearest(self, texts: Iterable[str]) -> dict[str, tuple[int, int]]:
        """For each text that is close to an entry: the entry's index, and how close."""
        distinct = [text for text in dict.fromkeys(texts) if len(squash(text)) >= 3]
        if not distinct or not self._keys:
            return {}
        ratios = process.cdist(list(map(squash, distinct)), self._keys, scorer=fuzz.ratio, dtype=np.uint8)
        matches = zip(distinct, ratios.argmax(1).tolist(), ratios.max(1).tolist(), strict=True)
        return {text: (entry, ratio) for text, entry, ratio in matches if ratio >= CLOSE}


def repair(tokens: Sequence[str], answer: str, longest: int) -> list[str] | None:
    """The tokens with their near miss of a training answer put right, or None if they have none."""
    words, wanted, keys = answer.split(), squash(answer), [squash(token) for token in tokens]
    if not tokens or not wanted or len(words) > longest:
        return None
    ratio, negated_length, start = max(
        (fuzz.ratio("".join(keys[start : start + length]), wanted), -length, start)
        for length in range(1, len(words) + 3)
        for start in range(len(tokens))
    )
    if ratio >= (CLOSE + 5 if len(wanted) > 3 else 100):
        return [*tokens[:start], *words, *tokens[start - negated_length :]]
    # The words may all be there, in another order.
    matches = [process.extractOne(squash(word), keys, scorer=fuzz.ratio, score_cutoff=CLOSE) for word in words]
    found = {match[2] for match in matches if match}
    if len(found) < max(2, 0.6 * len(words)):
        return None
    return [*tokens[: min(found)], *words, *(t for i, t in enumerate(tokens) if i > min(found) and i not in found)]


@lru_cache(2**17)
def squash(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
