"""What the default model is told about each word and quantity, so that it needn't learn it from few examples."""

import math
from collections import Counter
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from mmreason.tasks.drop.quantities import Kind
from mmreason.tasks.drop.text import Text

# The number of values of each feature: first those of the text alone, then those that depend on the other text.
_SIZES = [3, len(Kind) + 1, 12, 7, 7, 7, 7, 4, 4, 7, 3, 7, 6, 4, 4]
FEATURE_VALUES = sum(_SIZES)
_OFFSETS = np.cumsum([0, *_SIZES[:-1]])
_MAGNITUDES = [1, 2, 4, 10, 20, 50, 100.5, 1000, 2101, 1e5]
_COMMON = frozenset(
    "a an the of in on at to for by with from and or than how many much what which who was were is are did do does "
    "there had has have be that it its his their s as".split()
)
NO_MATCH = -1
ATTRIBUTES = ("value", "day", "word", "sentence", "unit", "phrase", "kind")


class Analysis(NamedTuple):
    features: np.ndarray  # (words, 8)
    keys: np.ndarray  # (words,): equal for one stem, and `NO_MATCH` for marks and common words
    pairs: np.ndarray  # (words,): a key for each word with the next
    repeats: np.ndarray  # (words,): how often its stem occurs
    attributes: np.ndarray  # (words, len(ATTRIBUTES)), NaN where a word has none


@lru_cache(256)
def analyse(text: Text) -> Analysis:
    hashes = np.array([_key(stem) for stem in text.stems])
    telling = np.array([(w[-1].isalnum() or w == "%") and w not in _COMMON for w in text.lower])
    counts = Counter(text.stems)
    repeats = np.array([counts[stem] for stem in text.stems])
    features = np.zeros((len(text), 8), int)
    features[:, 0] = [word[0].isupper() + (len(word) > 1 and word.isupper()) for word in text.cased]
    features[:, 7] = np.digitize(repeats, [2, 3, 5])
    attributes = np.full((len(text), len(ATTRIBUTES)), math.nan)
    if text.quantities:
        at = text.quantity_words
        values, kinds, days = np.array([(q.value, q.kind, q.day) for q in text.quantities], float).T
        units, phrases = np.array([_following(text, word) for word in at], float).T
        units = np.where(kinds >= Kind.YEAR, kinds, units)
        attributes[at] = np.stack([values, days, at, text.sentences[at], units, phrases, kinds], 1)
        features[at, 1] = kinds
        features[at, 2] = np.where(np.isnan(values), 0, 1 + np.digitize(values, _MAGNITUDES))
        peers = [(values, units), (values, phrases), (values, units + 2**32 * text.sentences[at]), (days, 0 * kinds)]
        features[at, 3:7] = np.stack([_standing(*pair) for pair in peers], 1)
    pairs = np.append(hashes[:-1] * 1_000_003 + hashes[1:], NO_MATCH)
    return Analysis(features, np.where(telling, hashes, NO_MATCH), pairs, repeats, attributes)


def word_features(passage: Text, question: Text) -> tuple[np.ndarray, np.ndarray]:
    """Indices into one table of `FEATURE_VALUES` vectors, for each word of the passage and of the question."""
    told, asked = analyse(passage), analyse(question)
    same = (told.keys[:, None] == asked.keys) & (asked.keys != NO_MATCH)
    same_pair = (told.pairs[:, None] == asked.pairs) & (asked.pairs != NO_MATCH)
    sides = _sides(question)
    of_passage, of_question = np.zeros((len(passage), 7), int), np.zeros((len(question), 7), int)
    matched = same.any(1)
    of_passage[:, 0] = matched * np.digitize(told.repeats, [1, 2, 4])
    of_question[:, 0] = np.digitize(same.sum(0), [1, 2, 4])
    of_passage[:, 1] = matched * (1 + (same & (sides == 1)).any(1) + 2 * (same & (sides == 2)).any(1))
    of_question[:, 1] = np.array([0, 5, 6])[sides]
    for target, opens in [(of_passage, same_pair.any(1)), (of_question, same_pair.any(0))]:
        target[:, 2] = opens.astype(int) + np.append(False, opens[:-1])
    # How much of the question each sentence holds, where a word that many sentences have counts for less.
    holds = np.zeros((passage.sentences[-1] + 1, len(question)))
    rows, columns = same.nonzero()
    holds[passage.sentences[rows], columns] = 1
    overlap = holds @ (1 / holds.sum(0).clip(1))
    of_passage[:, 3] = (1 + np.digitize(overlap / max(overlap.max(), 1e-9), [0.01, 0.25, 0.5, 0.75, 0.99]))[
        passage.sentences
    ]
    # How much of it stands within a few words.
    weights = np.append(0, (matched / told.repeats).cumsum())
    places = np.arange(len(passage))
    nearby = weights[(places + 5).clip(max=len(passage))] - weights[(places - 4).clip(0)]
    of_passage[:, 4] = 1 + np.digitize(nearby, [0.01, 0.4, 0.9, 1.9])
    limits = [quantity.value for quantity in question.quantities if quantity.kind not in (Kind.ORDINAL, Kind.MONTH)]
    for column, limit in zip((5, 6), limits[-2:], strict=False):
        values = told.attributes[:, 0]
        of_passage[:, column] = (values < limit) + 2 * (values == limit) + 3 * (values > limit)
    return (
        np.concatenate([told.features, of_passage], 1) + _OFFSETS,
        np.concatenate([asked.features, of_question], 1) + _OFFSETS,
    )


def _sides(question: Text) -> np.ndarray:
    """1 before and 2 after the word that sets two things against each other, as "or" does. Otherwise 0."""
    sides = np.zeros(len(question), int)
    for pivot in ("or", "than", "compared", "after", "before", "and"):
        if pivot in question.lower:
            at = question.lower.index(pivot)
            start = max((i for i in range(at - 1) if question.lower[i] in (":", ",")), default=0)
            sides[start:at], sides[at + 1 :] = 1, 2
            break
    return sides


def _following(text: Text, word: int) -> tuple[int, int]:
    """Keys for a number's unit ("yard"), and for that with the next word ("yard field")."""
    stems = [stem for stem in text.stems[word + 1 : word + 5] if stem != "-"]
    return _key(" ".join(stems[:1])), _key(" ".join(stems[:2]))


def _standing(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Among its group: 1 alone, 2 largest, 3 smallest, 4 second largest, 5 second smallest, 6 between."""
    peers = groups[:, None] == groups
    above, below = (peers & (values > values[:, None])).sum(1), (peers & (values < values[:, None])).sum(1)
    cases = [np.isnan(values), above + below == 0, above == 0, below == 0, above == 1, below == 1]
    return np.select(cases, range(6), 6)


@lru_cache(2**16)
def _key(stem: str) -> int:
    return crc32(stem.encode())
