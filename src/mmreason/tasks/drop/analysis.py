"""What the default model is told about each word of one text, whatever the other text says."""

import math
from collections import Counter
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from mmreason.tasks.drop.quantities import Kind
from mmreason.tasks.drop.text import Text

OWN_SIZES = [3, len(Kind) + 1, 12, 7, 7, 7, 7, 4]  # the number of values of each feature
NO_MATCH = -1
ATTRIBUTES = ("value", "day", "word", "sentence", "unit", "phrase", "kind")
_MAGNITUDES = np.array([1, 2, 4, 10, 20, 50, 100.5, 1000, 2101, 1e5])
_COMMON = frozenset(
    "a an the of in on at to for by with from and or than how many much what which who was were is are did do does "
    "there had has have be that it its his their s as".split()
)
_ORDERS = {
    "first": 0,
    "1st": 0,
    "opening": 0,
    "second": 1,
    "2nd": 1,
    "third": 2,
    "3rd": 2,
    "fourth": 3,
    "4th": 3,
    "final": 3,
    "last": 3,
}


class Analysis(NamedTuple):
    features: np.ndarray  # (words, len(OWN_SIZES))
    keys: np.ndarray  # equal for one stem, and `NO_MATCH` for marks and common words
    pairs: np.ndarray  # a key for each word with the next
    repeats: np.ndarray  # how often each word's stem occurs
    attributes: np.ndarray  # (words, len(ATTRIBUTES)), NaN where a word has none
    distances: np.ndarray  # places on a line on which clauses and sentences lie apart
    periods: np.ndarray  # the quarters of a game that were last named, as bits


@lru_cache(2048)
def analyse(text: Text) -> Analysis:
    hashes = np.array([_key(stem) for stem in text.stems])
    telling = np.array([(w[-1].isalnum() or w == "%") and w not in _COMMON for w in text.lower])
    counts = Counter(text.stems)
    repeats = np.array([counts[stem] for stem in text.stems])
    features = np.zeros((len(text), len(OWN_SIZES)), np.int16)
    features[:, 0] = [word[0].isupper() + (len(word) > 1 and word.isupper()) for word in text.cased]
    features[:, 7] = np.searchsorted([2, 3, 5], repeats, "right")
    attributes = np.full((len(text), len(ATTRIBUTES)), math.nan, np.float32)
    if text.quantities:
        at = text.quantity_words
        values, kinds, days = np.array([(q.value, q.kind, q.day) for q in text.quantities], float).T
        units, phrases = np.array([_following(text, word) for word in at], float).T
        units = np.where(kinds >= Kind.YEAR, kinds, units)
        attributes[at] = np.stack([values, days, at, text.sentences[at], units, phrases, kinds], 1)
        features[at, 1] = kinds
        features[at, 2] = np.where(np.isnan(values), 0, 1 + np.searchsorted(_MAGNITUDES, values, "right"))
        groups = np.stack([units, phrases, units + 2**24 * text.sentences[at], 0 * kinds])
        features[at, 3:7] = standing(np.stack([values, values, values, days]), groups).T
    pairs = np.append(hashes[:-1] * 2**24 + hashes[1:], NO_MATCH)
    distances = np.cumsum([4 if word in (",", ";", "and", "while") else 1 for word in text.lower]) + 30 * text.sentences
    return Analysis(
        features, np.where(telling, hashes, NO_MATCH), pairs, repeats, attributes, distances, _periods(text)
    )


def standing(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Along the last axis, among its group: 1 alone, 2 largest, 3 smallest, 4 and 5 next to those, 6 between."""
    larger = (groups[..., None] == groups[..., None, :]) & (values[..., None] < values[..., None, :])
    return _STANDINGS[larger.sum(-1).clip(max=2), larger.sum(-2).clip(max=2)] * ~np.isnan(values)


_STANDINGS = np.array([[1, 2, 2], [3, 4, 4], [3, 5, 6]])  # by how many are above, and how many below


def _periods(text: Text) -> np.ndarray:
    periods = np.zeros(len(text), np.int8)
    for i, word in enumerate(text.lower):
        order = _ORDERS.get(text.lower[i - 1 - (text.lower[i - 1] == "-" and i > 1)]) if i else None
        if word == "overtime":
            named = 16
        elif word in ("quarter", "period", "half") and order is not None:
            named = 1 << order if word != "half" else 3 if order == 0 else 12
        elif word == "halftime":
            named = 12 if text.lower[i - 1] == "after" else 3
        else:
            continue
        # It holds from the start of its sentence, unless that has named another.
        start = np.searchsorted(text.sentences, text.sentences[i])
        periods[start if start == 0 or periods[start] == periods[start - 1] else i :] = named
    return periods


def _following(text: Text, word: int) -> tuple[int, int]:
    """Keys for a number's unit ("yard"), and for that with the next word ("yard field")."""
    stems = [stem for stem in text.stems[word + 1 : word + 5] if stem != "-"]
    return _key(" ".join(stems[:1])), _key(" ".join(stems[:2]))


@lru_cache(2**16)
def _key(stem: str) -> int:
    return crc32(stem.encode()) % 2**24  # which a 32-bit float holds exactly
