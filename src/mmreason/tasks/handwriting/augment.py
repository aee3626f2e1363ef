"""Augmentation of resampled strokes: other people's symbols in the same layout, and distortions of the ink."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from string import ascii_uppercase, digits
from typing import NamedTuple

import numpy as np

# Symbols that play the same part and sit the same way on the line, so that one can stand in for another.
_ALIKE = [
    list(digits),
    [*"acemnorsuvwxz", r"\alpha", r"\pi", r"\sigma"],
    [*ascii_uppercase, *"bdhkt", r"\theta", r"\lambda", r"\Delta"],
    [*"gpqy", r"\gamma", r"\mu"],
    [*"fj", r"\beta", r"\phi"],
    ["+", r"\times", r"\div", r"\pm"],
    ["<", ">", r"\leq", r"\geq", r"\neq", r"\in"],
]
_FAMILY = {token: family for family, tokens in enumerate(_ALIKE) for token in tokens}


class Labelled(NamedTuple):
    strokes: np.ndarray  # (strokes, points, 2)
    targets: list[int]
    owners: list[int]  # each stroke's position in `targets`, or -1


def swap_symbols(inks: Sequence[Labelled], words: Sequence[str], chance: float, random: Random) -> list[Labelled]:
    """Training expressions are few, and easily learnt by heart. Every x of an ink is replaced alike, or none."""
    symbols = [_swappable(ink, words) for ink in inks]
    donors = defaultdict(list)
    for ink, found in zip(inks, symbols, strict=True):
        for token, occurrences in found.items():
            donors[_FAMILY[words[token]]].append((token, [ink.strokes[strokes] for strokes in occurrences.values()]))
    swapped = []
    for ink, found in zip(inks, symbols, strict=True):
        pieces = [ink.strokes[i : i + 1] for i in range(len(ink.strokes))]
        targets = list(ink.targets)
        for token, occurrences in found.items():
            if random.random() < chance:
                new_token, samples = random.choice(donors[_FAMILY[words[token]]])
                for position, strokes in occurrences.items():
                    targets[position] = new_token
                    for stroke in strokes:
                        pieces[stroke] = ink.strokes[:0]
                    pieces[strokes[0]] = _fitted(random.choice(samples), ink.strokes[strokes])
        owners = [owner for owner, piece in zip(ink.owners, pieces, strict=True) for _ in range(len(piece))]
        swapped.append(Labelled(np.concatenate(pieces), targets, owners))
    return swapped


def _swappable(ink: Labelled, words: Sequence[str]) -> dict[int, dict[int, list[int]]]:
    """For each token that may be replaced: its positions, and the strokes of each."""
    found: dict[int, dict[int, list[int]]] = {}
    for stroke, owner in enumerate(ink.owners):
        if owner >= 0 and words[ink.targets[owner]] in _FAMILY:
            found.setdefault(ink.targets[owner], {}).setdefault(owner, []).append(stroke)
    return found


def _fitted(symbol: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Scaled to the height of `place` and centred on it, and narrowed if it would run into its neighbours."""
    (low, high), (place_low, place_high) = ((s.min((0, 1)), s.max((0, 1))) for s in (symbol, place))
    scale_x, scale_y = (place_high - place_low + 0.01) / (high - low + 0.01)
    scale = np.array([np.clip(1.3 * scale_x, 0.7 * scale_y, scale_y), scale_y], np.float32)
    return (symbol - (low + high) / 2) * scale + (place_low + place_high) / 2


def distort(strokes: np.ndarray, strength: float, generator: np.random.Generator) -> np.ndarray:
    """On a (B, strokes, points, 2) batch: a small affine map of each stroke, a warp, and an affine map of each ink."""

    def normal(spread: float | list[list[float]], *shape: int) -> np.ndarray:
        return (strength * np.asarray(spread) * generator.standard_normal(shape)).astype(np.float32)

    inks, count = strokes.shape[:2]
    centres = strokes.mean(2, keepdims=True)
    local = strokes - centres
    size = np.ptp(strokes, axis=2, keepdims=True).max(-1, keepdims=True)
    # A long bar must not tilt or stretch across the symbols around it.
    local = local + local @ normal(0.08, inks, count, 2, 2) / np.maximum(size, 1)
    strokes = centres + local + normal(0.03, inks, count, 1, 2)
    phases = generator.uniform(0, 2 * np.pi, (inks, 1, 1, 4)).astype(np.float32)
    rates = generator.normal(0, 2.0, (inks, 1, 2, 4)).astype(np.float32)
    strokes = strokes + np.sin(strokes @ rates + phases) @ normal(0.03, inks, 1, 4, 2)
    # Rows are x and y before, columns after: slant is ample, and tilt slight.
    linear = np.eye(2, dtype=np.float32) + np.clip(normal([[0.13, 0.04], [0.15, 0.08]], inks, 1, 2, 2), -0.4, 0.4)
    return strokes @ linear * np.exp(normal(0.12, inks, 1, 1, 1))
