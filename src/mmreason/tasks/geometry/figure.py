"""What the structural clauses say: which points lie on which lines and circles, and in what order."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mmreason.tasks.geometry.statement import Clause


class Ray(NamedTuple):
    origin: str
    line: int  # an index into `Figure.lines`
    direction: int  # +1 along the line's listed order, -1 against it

    def reversed(self) -> "Ray":
        return Ray(self.origin, self.line, -self.direction)


class Figure:
    def __init__(self, structure: Sequence[Clause]) -> None:
        self.lines: list[tuple[str, ...]] = []
        self.circles: list[tuple[str, tuple[str, ...]]] = []  # the centre, and the points in order around it
        self.named_lines: dict[str, int] = {}
        self.neighbours: dict[str, set[str]] = defaultdict(set)  # points joined by a drawn line
        self._line_through: dict[tuple[str, str], int] = {}
        for clause in structure:
            points = tuple(token.text for token in clause if token.tag == "POINT")
            if clause[0].text != "line":
                self.circles.append((points[0], points[1:]))
                continue
            if clause[1].tag == "GEN":
                self.named_lines[clause[1].text] = len(self.lines)
            self._add_line(points)
            for point in points:
                self.neighbours[point].update(set(points) - {point})
        self.drawn = len(self.lines)
        self.centres = {centre for centre, _ in self.circles}
        self.on_circle = {point for _, points in self.circles for point in points}

    def _add_line(self, points: tuple[str, ...]) -> None:
        for a in points:
            for b in points:
                self._line_through.setdefault((a, b), len(self.lines))
        self.lines.append(points)

    def line(self, a: str, b: str) -> int:
        """The line through two points. One that isn't drawn gets an index of `drawn` or more."""
        if (a, b) not in self._line_through:
            self._add_line((a, b))
        return self._line_through[a, b]

    def span(self, a: str, b: str) -> tuple[str, ...]:
        """The points of the segment from a to b, ends included."""
        points = self.lines[self.line(a, b)]
        low, high = sorted((points.index(a), points.index(b)))
        return points[low : high + 1]

    def ray(self, origin: str, through: str) -> Ray:
        line = self.line(origin, through)
        return Ray(origin, line, 1 if self.lines[line].index(through) > self.lines[line].index(origin) else -1)

    def rays(self, origin: str, line: int | None = None) -> list[Ray]:
        """The rays that leave a point along one line, or along every drawn line."""
        lines = range(self.drawn) if line is None else [line]
        rays = [Ray(origin, i, direction) for i in lines if origin in self.lines[i] for direction in (1, -1)]
        return [ray for ray in rays if self.along(ray)]

    def along(self, ray: Ray) -> tuple[str, ...]:
        """The points beyond the ray's origin."""
        points = self.lines[ray.line]
        start = points.index(ray.origin)
        return points[start + 1 :] if ray.direction > 0 else points[:start]

    def joined(self, a: str, b: str) -> bool:
        return b in self.neighbours.get(a, ())

    def is_triangle(self, a: str, b: str, c: str) -> bool:
        return self.joined(a, b) and self.joined(b, c) and self.joined(a, c) and self.line(a, b) != self.line(a, c)

    def components(self) -> list[list[str]]:
        """The separate shapes of the figure, each as its points in alphabetical order."""
        groups: list[set[str]] = []
        for points in self.lines[: self.drawn]:
            touching = [group for group in groups if not group.isdisjoint(points)]
            groups = [group for group in groups if group not in touching] + [set(points).union(*touching)]
        return [sorted(group) for group in groups]
