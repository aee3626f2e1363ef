"""What rules can tell the default network about a token or a candidate, as rows of one embedding table for each."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from rapidfuzz import fuzz

from mmreason.tasks.textvqa.candidates import squash
from mmreason.tasks.textvqa.rewriting import Candidate

TOKEN_SIZES, RUN_SIZES = [4, 4, 4, 5, 8, 6], [12, 7, 6, 4]
CASES = 5


def token_hints(question: str, tokens: list[str], is_word: Callable[[str], int]) -> np.ndarray:
    """(1 + tokens, hints). Row 0 stands for the pieces outside any token."""
    asked, keys = set(map(squash, question.split())) - {""}, [squash(token) for token in tokens]
    repeats = Counter(keys)
    table = np.array(
        [(0,) * len(TOKEN_SIZES)]
        + [
            (
                is_word(token),
                max((fuzz.ratio(key, word) for word in asked), default=0),
                repeats[key],
                1 + any(map(str.isdigit, key)) + 2 * any(map(str.isalpha, key)),
                len(key),
                i + 1,
            )
            for i, (token, key) in enumerate(zip(tokens, keys, strict=True))
        ]
    )
    for column, bounds in [(1, [65, 80, 100]), (2, [1, 2, 3]), (4, [1, 2, 3, 4, 5, 7, 11]), (5, [1, 2, 3, 5, 10])]:
        table[:, column] = np.digitize(table[:, column], bounds)
    return table.astype(int) + np.cumsum([0, *TOKEN_SIZES[:-1]])


def case_hints(tokens: list[str], stands_in: bool) -> np.ndarray:
    """A stand-in's case is left unknown, which also tells the model how far to trust the tokens."""
    return sum(TOKEN_SIZES) + np.array([0, *(0 if stands_in else _case_of(token) for token in tokens)])


def run_hints(candidates: Sequence[Candidate], answer_counts: Mapping[str, int], own: Collection[str]) -> np.ndarray:
    """(candidates + 1, hints). An `own` answer was counted for this picture, as a new question's won't have been."""
    repeats = Counter(candidate.text for candidate in candidates)
    table = np.array(
        [
            (
                min(c.length, RUN_SIZES[0]) - 1,
                c.closeness,
                answer_counts.get(c.text, 0) - (c.text in own),
                repeats[c.text],
            )
            for c in candidates
        ]
        + [(0,) * len(RUN_SIZES)]
    )
    for column, bounds in [(1, [1, 75, 80, 86, 92, 100]), (2, [1, 2, 4, 10, 40]), (3, [2, 3, 5])]:
        table[:, column] = np.digitize(table[:, column], bounds)
    return table + np.cumsum([0, *RUN_SIZES[:-1]])


def change_hints(candidates: Sequence[Candidate]) -> np.ndarray:
    return sum(RUN_SIZES) + np.array([*(candidate.change for candidate in candidates), 0])


def _case_of(token: str) -> int:
    return 2 if token.isupper() else 3 if token.istitle() else 4 if token.islower() else 1
