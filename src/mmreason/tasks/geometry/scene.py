"""A problem's figure together with the marks on it: parallels, right angles, equal and corresponding parts."""

from collections import defaultdict
from itertools import combinations, pairwise

from mmreason.tasks.geometry.figure import Ray
from mmreason.tasks.geometry.mentions import Mention, Mentions, Shape
from mmreason.tasks.geometry.statement import Statement

_PARALLELOGRAMS = {"parallelogram", r"\parallelogram", "rhombus", "rectangle", "square"}


def identity(shape: Shape) -> object:
    """Equal for two names of one thing, such as AB and BA."""
    return (shape.kind, frozenset(shape.arms or shape.points))


class Scene:
    def __init__(self, statement: Statement) -> None:
        mentions = Mentions(statement)
        self.figure, self.mentions = mentions.figure, mentions.items
        self.parallel: dict[tuple[int, int], int] = {}  # +1 when the lines' points are listed in the same direction
        self.perpendicular: set[frozenset[int]] = set()
        self.equal: dict[object, set[object]] = defaultdict(set)
        self.stated_maps: list[dict[str, str]] = []  # point to point, from ABC ~ DEF
        self.marked_map: dict[str, str] = {}  # vertex to vertex, from equal angles
        self._read_marks()
        self._read_text([mention for mention in self.mentions if mention.clause == 0])
        components = self.figure.components()
        self.component = {point: i for i, points in enumerate(components) for point in points}
        self.alphabetical_maps = [_both_ways(a, b) for a, b in combinations(components, 2) if len(a) == len(b)]

    def _read_marks(self) -> None:
        for mention in self.mentions:
            if mention.labels[0] == "<perpendicular>" or (
                mention.value == "90" and any(s.arms for s in mention.shapes[:1])
            ):
                lines = [arm.line for arm in mention.shapes[0].arms] or [shape.line for shape in mention.shapes]
                self.perpendicular.add(frozenset(lines))
        for a, b in combinations([mention for mention in self.mentions if len(mention.shapes) == 1], 2):
            first, second = a.shapes[0], b.shapes[0]
            if a.clause == b.clause and "<parallel>" in a.labels:
                self._mark_parallel(first, second)
            if a.chain == b.chain >= 0:
                group = {identity(first), identity(second)} | self.equal[identity(first)] | self.equal[identity(second)]
                self.equal.update(dict.fromkeys(group, group))
                if first.kind == second.kind == "angle":
                    self.marked_map |= _both_ways([first.pivot], [second.pivot])

    def _read_text(self, text: list[Mention]) -> None:
        for before, middle, after in zip(text, text[1:], text[2:], strict=False):
            if before.shapes and after.shapes:
                first, word, second = before.shapes[0], middle.labels[0], after.shapes[0]
                if word in (r"\sim", r"\cong", "similar") and len(first.points) == len(second.points) > 2:
                    self.stated_maps.append(_both_ways(list(first.points), list(second.points)))
                elif word in (r"\parallel", "parallel"):
                    self._mark_parallel(first, second)
                elif word in (r"\perp", "perpendicular"):
                    self.perpendicular.add(frozenset((first.line, second.line)))
        words = {mention.labels[0] for mention in text}
        polygons = [shape.points for mention in text for shape in mention.shapes if shape.kind == "polygon"]
        for corners in polygons:
            if len(set(corners)) == len(corners) == 4 and words & _PARALLELOGRAMS:
                a, b, c, d = corners
                self._mark_same_direction(self.figure.ray(a, b), self.figure.ray(d, c))
                self._mark_same_direction(self.figure.ray(a, d), self.figure.ray(b, c))
                if words & {"rectangle", "square"}:
                    sides = [self.figure.line(*ends) for ends in pairwise((*corners, a))]
                    self.perpendicular.update(map(frozenset, pairwise([*sides, sides[0]])))
                if words & {"rhombus", "square"}:
                    self.perpendicular.add(frozenset((self.figure.line(a, c), self.figure.line(b, d))))

    def _mark_parallel(self, *shapes: Shape) -> None:
        if all(shape.line >= 0 and len(shape.points) > 1 for shape in shapes):
            self._mark_same_direction(*(self.figure.ray(shape.points[0], shape.points[-1]) for shape in shapes))

    def _mark_same_direction(self, a: Ray, b: Ray) -> None:
        self.parallel[a.line, b.line] = self.parallel[b.line, a.line] = a.direction * b.direction

    def is_right(self, a: str, vertex: str, b: str) -> bool:
        return frozenset((self.figure.line(vertex, a), self.figure.line(vertex, b))) in self.perpendicular


def _both_ways(first: list[str], second: list[str]) -> dict[str, str]:
    return dict(zip(second, first, strict=True)) | dict(zip(first, second, strict=True))
