"""Splits text into words that remember where they stand in it."""

import re
from functools import cached_property, lru_cache
from html import unescape
from itertools import accumulate

import numpy as np

ONES = "zero one two three four five six seven eight nine".split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
ORDINAL_ONES = "first second third fourth fifth sixth seventh eighth ninth".split()
DIGITS = r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+"
_WORD = re.compile(
    rf"(?:{'|'.join(TENS)})-(?:{'|'.join(ONES[1:] + ORDINAL_ONES)})\b"
    rf"|[^\W0-9_]+|[0-9]+ers\b|(?:{DIGITS})(?:(?:st|nd|rd|th)\b)?|\S",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"(&#?\w{1,8};)")
_ARTICLES = frozenset(["a", "an", "the"])
_SHORT_FORMS = {
    "td": "touchdown",
    "tds": "touchdown",
    "fg": "field",
    "fgs": "field",
    "qb": "quarterback",
    "%": "percent",
}
_TITLES = frozenset("mr mrs ms dr st jr sr vs no lt gen col capt mt ft inc".split())


class Words:
    """`lower` has the words with HTML entities read; `ranges` (words, 2) has their places in `text`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.readable, origins = _without_entities(text)
        matches = list(_WORD.finditer(self.readable))
        self.cased = [match[0] for match in matches] or ["?"]
        self.readable_ranges = np.array([match.span() for match in matches] or [(0, 0)])
        self.ranges = self.readable_ranges if origins is None else origins[self.readable_ranges]
        self.lower = [word.lower() for word in self.cased]

    def __len__(self) -> int:
        return len(self.lower)

    def range(self, start: int, end: int) -> tuple[int, int]:
        """The characters from one word to another, inclusive."""
        return int(self.ranges[start, 0]), int(self.ranges[end, 1])

    def touches_next(self, index: int) -> bool:
        return 0 <= index < len(self) - 1 and bool(self.ranges[index, 1] == self.ranges[index + 1, 0])

    @cached_property
    def stems(self) -> list[str]:
        return list(map(stem, self.lower))

    @cached_property
    def content(self) -> list[int]:
        """The words that the metric sees: all but articles and punctuation. It reads "5%" as one."""
        return [i for i, w in enumerate(self.lower) if (w[-1].isalnum() or w == "%") and w not in _ARTICLES]

    @cached_property
    def sentences(self) -> np.ndarray:
        """The number of each word's sentence."""
        starts = [
            self.lower[i - 1] in (".", "?", "!")
            and not self.cased[i][0].islower()
            and not ((len(self.lower[i - 2]) == 1 and self.lower[i - 2].isalpha()) or self.lower[i - 2] in _TITLES)
            for i in range(2, len(self))
        ]
        return np.cumsum([False, False, *starts])[: len(self)]


@lru_cache(2**16)
def stem(word: str) -> str:
    """Equal for most inflections of a lower-case word."""
    word = _SHORT_FORMS.get(word, word)
    if not word.isalpha():
        return word.replace(",", "")
    return re.sub(r"(?<=...)(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$", "", word)[:7]


def _without_entities(text: str) -> tuple[str, np.ndarray | None]:
    """The text as a browser shows it, and for each place in that, the place in the original."""
    parts = _ENTITY.split(text)
    if len(parts) == 1:
        return text, None
    shown = [unescape(part) if i % 2 else part for i, part in enumerate(parts)]
    starts = accumulate(map(len, parts), initial=0)
    origins = [start + np.arange(len(part)) for start, part in zip(starts, shown, strict=False)]
    return "".join(shown), np.concatenate([*origins, [len(text)]])
