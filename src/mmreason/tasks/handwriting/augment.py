"""Augmentation of resampled strokes: other people's symbols in the same layout, other orders, and distortions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from random import Random
from string import ascii_uppercase, digits
from typing import NamedTuple

import numpy as np

# Symbols that can stand in for one another, with their top and bottom on a line where a capital runs from 0 to 1.
_FAMILIES = {
    "digit": (list(digits), (0.0, 1.0)),
    "tall": ([*ascii_uppercase, *"bdhklt", r"\theta", r"\lambda", r"\Delta"], (0.0, 1.0)),
    "small": ([*"acemnorsuvwxz", r"\alpha", r"\pi", r"\sigma"], (0.36, 1.0)),
    "dotted": (["i"], (0.1, 1.0)),
    "low": ([*"gpqy", r"\gamma", r"\mu"], (0.36, 1.4)),
    "long": ([*"fj", r"\beta", r"\phi"], (0.0, 1.3)),
    "operator": (["+", r"\times", r"\div", r"\pm"], (0.0, 1.0)),
    "relation": (["<", ">", r"\leq", r"\geq", r"\neq", r"\in"], (0.0, 1.0)),
}
_FAMILY = {token: family for family, (tokens, _) in _FAMILIES.items() for token in tokens}
_LETTERS = ("tall", "small", "dotted", "low", "long")
_SAME_SHAPE_AS_CAPITAL = "cpsvx"


class Labelled(NamedTuple):
    strokes: np.ndarray  # (strokes, points, 2)
    targets: list[int]
    owners: list[int]  # each stroke's position in `targets`, or -1


class SymbolBank:
    """The training set's segmented symbols. Its expressions are few, and easily learnt by heart without swaps."""

    def __init__(self, inks: Iterable[Labelled], words: Sequence[str]) -> None:
        self.words = words
        self.samples: dict[int, list[np.ndarray]] = defaultdict(list)
        for ink in inks:
            for token, occurrences in self._swappable(ink).items():
                self.samples[token] += [ink.strokes[strokes] for strokes in occurrences.values()]
        self.weights = {token: len(samples) ** 0.5 for token, samples in self.samples.items()}  # favours rare ones
        for letter in _SAME_SHAPE_AS_CAPITAL:  # then only size and place can tell the two cases apart
            if len(pair := [token for token in self.samples if words[token].lower() == letter]) == 2:
                small, capital = sorted(pair, key=lambda token: words[token].isupper())
                self.samples[capital] += self.samples[small][
                    :: len(self.samples[small]) // len(self.samples[capital]) + 1
                ]
        self.pools = {family: [t for t in self.samples if _FAMILY[words[t]] == family] for family in _FAMILIES}
        self.pools["letter"] = [token for family in _LETTERS for token in self.pools[family]]

    def swap(self, ink: Labelled, chance: float, random: Random) -> Labelled:
        """Every x of an ink is replaced by the same symbol, or none is."""
        pieces = [ink.strokes[i : i + 1] for i in range(len(ink.strokes))]
        targets = list(ink.targets)
        for token, occurrences in self._swappable(ink).items():
            if random.random() >= chance:
                continue
            family = _FAMILY[self.words[token]]
            alone = not any(self._in_number(ink.targets, position) for position in occurrences)
            as_letter = family in _LETTERS or (family == "digit" and alone and random.random() < 0.4)
            pool = (as_letter and self.pools["letter"]) or self.pools[family]
            (new,) = random.choices(pool, [self.weights[token] for token in pool])
            sample = random.choice(self.samples[new])
            for position, strokes in occurrences.items():
                targets[position] = new
                for stroke in strokes:
                    pieces[stroke] = ink.strokes[:0]
                pieces[strokes[0]] = _fitted(sample, _FAMILY[self.words[new]], ink.strokes[strokes], family)
        owners = [owner for owner, piece in zip(ink.owners, pieces, strict=True) for _ in range(len(piece))]
        return Labelled(np.concatenate(pieces), targets, owners)

    def _in_number(self, targets: list[int], position: int) -> bool:
        neighbours = targets[max(position - 1, 0) : position] + targets[position + 1 : position + 2]
        return any(self.words[token] in ".0123456789" for token in neighbours)

    def _swappable(self, ink: Labelled) -> dict[int, dict[int, list[int]]]:
        """For each token that may be replaced: its positions, and the strokes of each."""
        found: dict[int, dict[int, list[int]]] = {}
        for stroke, owner in enumerate(ink.owners):
            if owner >= 0 and self.words[ink.targets[owner]] in _FAMILY:
                found.setdefault(ink.targets[owner], {}).setdefault(owner, []).append(stroke)
        return found


def _fitted(symbol: np.ndarray, family: str, place: np.ndarray, place_family: str) -> np.ndarray:
    """On the same line as `place`, and narrowed if it would run into its neighbours."""
    (low, high), (place_low, place_high) = ((s.min((0, 1)), s.max((0, 1))) for s in (symbol, place))
    (top, bottom), (place_top, place_bottom) = _FAMILIES[family][1], _FAMILIES[place_family][1]
    line_height = (place_high[1] - place_low[1] + 0.01) / (place_bottom - place_top)
    scale_y = line_height * (bottom - top) / (high[1] - low[1] + 0.01)
    room = (place_high[0] - place_low[0] + 0.25 * line_height) / (high[0] - low[0] + 0.01)
    scale = np.array([min(max(room, 0.6 * scale_y), scale_y), scale_y], np.float32)
    shift = np.array([0, line_height * (top + bottom - place_top - place_bottom) / 2], np.float32)
    return (symbol - (low + high) / 2) * scale + (place_low + place_high) / 2 + shift


def reorder(ink: Labelled, chance: float, random: Random) -> Labelled:
    """People differ in where they start a stroke, and in which stroke of a symbol comes first."""
    order = list(range(len(ink.owners)))
    for i, (owner, following) in enumerate(pairwise(ink.owners)):
        if owner == following >= 0 and random.random() < 2 * chance:
            order[i], order[i + 1] = order[i + 1], order[i]
    strokes = ink.strokes[order]
    backwards = [i for i in order if random.random() < chance]
    strokes[backwards] = strokes[backwards, ::-1]
    return ink._replace(strokes=strokes)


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
