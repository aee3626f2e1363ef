"""A passage or a question, analysed once: its words, pieces and quantities."""

from functools import cached_property

import numpy as np

from mmreason.errors import InputError
from mmreason.tasks.drop.arithmetic import Expressions
from mmreason.tasks.drop.quantities import find_quantities
from mmreason.tasks.drop.words import Words

MAX_QUANTITIES = 600
MAX_WORDS = 20_000


class Text(Words):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        if len(self) > MAX_WORDS:
            raise InputError(f"its passage has {len(self):,} words and marks, and the limit is {MAX_WORDS:,}")
        self.quantities = find_quantities(self)
        if len(self.quantities) > MAX_QUANTITIES:
            raise InputError(f"its passage has {len(self.quantities):,} numbers, and the limit is {MAX_QUANTITIES}")

    @cached_property
    def expressions(self) -> Expressions:
        return Expressions(self.quantities)

    @cached_property
    def quantity_words(self) -> np.ndarray:
        return np.array([quantity.word for quantity in self.quantities], int)

    def places_of(self, answer: Words, by_stem: bool) -> list[tuple[int, int]]:
        """The first and last word of every occurrence, ignoring case, articles and punctuation."""
        keys, starts = self._stem_index if by_stem else self._word_index
        wanted = [(answer.stems if by_stem else answer.lower)[i] for i in answer.content]
        found = [at for at in starts.get(wanted[0], []) if keys[at : at + len(wanted)] == wanted] if wanted else []
        return [(self.content[at], self.content[at + len(wanted) - 1]) for at in found]

    @cached_property
    def _word_index(self) -> tuple[list[str], dict[str, list[int]]]:
        return _index([self.lower[i] for i in self.content])

    @cached_property
    def _stem_index(self) -> tuple[list[str], dict[str, list[int]]]:
        return _index([self.stems[i] for i in self.content])


def _index(keys: list[str]) -> tuple[list[str], dict[str, list[int]]]:
    places: dict[str, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return keys, places
