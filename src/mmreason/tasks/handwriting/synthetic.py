"""A seeded generator that composes expressions from stroke glyphs, with their segmentation."""

from random import Random
from typing import NamedTuple

import numpy as np

from mmreason.data.examples import Example
from mmreason.tasks.handwriting.glyphs import glyph

_LETTERS = [*"abckntxyz", r"\pi", r"\alpha"]
_AXIS = -0.43  # the height of a fraction's bar

Piece = tuple[str, list[np.ndarray]]  # a token and its strokes; a brace has none


class Box(NamedTuple):
    pieces: list[Piece]

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        points = np.concatenate([stroke for _, strokes in self.pieces for stroke in strokes])
        return points.min(0), points.max(0)

    def moved(self, x: float, y: float, scale: float = 1.0) -> "Box":
        return Box([(token, [stroke * scale + (x, y) for stroke in strokes]) for token, strokes in self.pieces])

    def braced(self) -> list[Piece]:
        return [("{", []), *self.pieces, ("}", [])]


def generate(count: int, seed: str) -> list[Example]:
    writer = _Writer(Random(seed))
    examples = []
    for index in range(count):
        box = writer.row(0)
        if writer.random.random() < 0.4:
            box = writer.beside([box, writer.symbol(writer.random.choice("==<")), writer.term(1)])
        slant = np.array([[writer.random.uniform(0.8, 1.3), 0], [writer.random.gauss(0, 0.15), 1]])
        strokes = [stroke @ slant for _, strokes in box.pieces for stroke in strokes]
        owners = [position for position, (_, strokes) in enumerate(box.pieces) for _ in strokes]
        gold = {"tokens": [token for token, _ in box.pieces], "owners": owners}
        examples.append(Example(f"generated_{index}", {"strokes": strokes}, gold))
    return examples


class _Writer:
    def __init__(self, random: Random) -> None:
        self.random, self.noise = random, np.random.default_rng(random.getrandbits(64))

    def symbol(self, token: str) -> Box:
        shaky = [stroke + self.noise.normal(0, 0.015, stroke.shape) for stroke in glyph(token)]
        return Box([(token, shaky)]).moved(0, self.random.gauss(0, 0.03), self.random.uniform(0.9, 1.1))

    def beside(self, boxes: list[Box]) -> Box:
        pieces, x = [], 0.0
        for box in boxes:
            low, high = box.bounds
            pieces += box.moved(x - low[0], 0).pieces
            x += high[0] - low[0] + self.random.uniform(0.15, 0.4)
        return Box(pieces)

    def row(self, depth: int) -> Box:
        boxes = [self.term(depth)]
        while len(boxes) < 5 - 2 * depth and self.random.random() < 0.5:
            boxes += [self.symbol(self.random.choice("+-")), self.term(depth)]
        return self.beside(boxes)

    def term(self, depth: int) -> Box:
        kind = self.random.choice("nnvvvss" + "ffrp" * (depth == 0))
        digits = [self.symbol(digit) for digit in str(self.random.randrange(self.random.choice((10, 10, 100))))]
        letter = self.symbol(self.random.choice(_LETTERS))
        if kind == "n":
            return self.beside(digits)
        if kind == "v":
            return self.beside([*digits[: self.random.randint(0, 1)], letter])
        if kind == "s":
            mark, height = self.random.choice([("^", -0.75), ("^", -0.75), ("_", 0.35)])
            script = self.beside(digits).moved(letter.bounds[1][0] + 0.1, height, 0.55)
            return Box([*letter.pieces, (mark, []), *script.braced()])
        inner = self.row(depth + 1)
        if kind == "p":
            return self.beside([self.symbol("("), inner, self.symbol(")")])
        return self._root(inner) if kind == "r" else self._fraction(inner, self.row(depth + 1))

    def _root(self, inner: Box) -> Box:
        (left, top), (right, bottom) = inner.bounds
        sign = np.array([(left - 0.6, -0.4), (left - 0.4, bottom), (left - 0.15, top - 0.2), (right + 0.1, top - 0.2)])
        return Box([(r"\sqrt", [sign]), *inner.braced()])

    def _fraction(self, above: Box, below: Box) -> Box:
        half = max(above.bounds[1][0], below.bounds[1][0]) / 2 + 0.15
        above = above.moved(-above.bounds[1][0] / 2, _AXIS - 0.2 - above.bounds[1][1])
        below = below.moved(-below.bounds[1][0] / 2, _AXIS + 0.2 - below.bounds[0][1])
        bar = np.array([(-half, _AXIS), (half, _AXIS + self.random.gauss(0, 0.03))])
        return Box([(r"\frac", [bar]), *above.braced(), *below.braced()])
