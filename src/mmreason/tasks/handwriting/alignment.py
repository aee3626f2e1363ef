"""Which token of the label each stroke belongs to, from the InkML's own segmentation."""

from collections import defaultdict
from collections.abc import Sequence

from mmreason.tasks.handwriting.grammar import levels
from mmreason.tasks.handwriting.inkml import Symbol
from mmreason.tasks.handwriting.latex import normalize

# Segmentations name a shape, where labels name its meaning.
_SHAPES = {r"\frac": "-", r"\cdots": r"\ldots", r"\cdot": ".", "'": r"\prime", "COMMA": ","}


def stroke_owners(tokens: Sequence[str], symbols: Sequence[Symbol], strokes: int) -> list[int]:
    """The k-th token of a shape is the k-th such symbol in reading order. A stroke gets -1 where that is unsure."""
    positions, written = defaultdict(list), defaultdict(list)
    for position, (token, level) in enumerate(zip(tokens, levels(tokens), strict=True)):
        if level is not None:
            positions[_SHAPES.get(token, token)].append(position)
    for symbol in symbols:
        written[_shape(symbol.label)].append(symbol)
    owners = [-1] * strokes
    for shape, group in written.items():
        ordered = len(group) == 1 or all(symbol.rank is not None for symbol in group)
        if ordered and len(group) == len(positions[shape]):
            for position, symbol in zip(positions[shape], sorted(group, key=lambda s: s.rank or 0), strict=True):
                for stroke in symbol.strokes:
                    owners[stroke] = position
    return owners


def _shape(label: str) -> str:
    token = label if label in _SHAPES or len(label) == 1 else next(iter(normalize(label)), label)
    return _SHAPES.get(token, token)
