"""How two mentions stand to each other: in the text, by value, and in the figure."""

from collections.abc import Iterator
from functools import cache
from itertools import product

from mmreason.tasks.geometry.features import constant_of
from mmreason.tasks.geometry.figure import Figure, Ray
from mmreason.tasks.geometry.mentions import Mention, Shape
from mmreason.tasks.geometry.scene import Scene, identity
from mmreason.tasks.geometry.statement import letters_of

# These read differently from each end, so they also have a converse, written with a leading ~.
_DIRECTED = [
    "before",
    "next",
    "second",
    "third",
    "later_in_text",
    "less",
    "half",
    "names_unknown_of",
    "subset",
    "pivot_is_end",
    "pivot_inside",
    "end_inside",
    "contains",
    "arm",
    "on_arm_line",
    "faces",
    "ends_on_arm",
    "cuts_arms",
    "leaves_vertex",
    "extends_arm",
    "side",
    "diagonal",
    "corner",
    "intercepts",
    "intercepts_behind",
    "intercepts_far",
    "adjoins",
    "points_at",
    "within",
]
_SYMMETRIC = [
    "itself",
    "same_clause",
    "same_chain",
    "same_value",
    "share_unknown",
    "same_shape",
    "equal",
    "share_0",
    "share_1",
    "share_2",
    "share_3",
    "same_part",
    "other_part",
    "stated_match",
    "alphabetical_match",
    "marked_match",
    "collinear",
    "overlap",
    "lines_meet",
    "cross",
    "parallel",
    "perpendicular",
    "two_sides_of_triangle",
    "ends_joined",
    "same_vertex",
    "share_arm",
    "linear_pair",
    "vertical",
    "opposite_arm",
    "facing",
    "apart",
    "same_side",
    "other_side",
    "arms_parallel",
    "arms_same_way",
    "arms_opposite_ways",
    "in_one_triangle",
    "same_chord",
]
RELATIONS = (*_SYMMETRIC, *_DIRECTED, *(f"~{name}" for name in _DIRECTED))
_CONVERSE = {name: name for name in _SYMMETRIC} | {name: f"~{name}" for name in _DIRECTED}
_CONVERSE |= {converse: name for name, converse in _CONVERSE.items()}


def relate(scene: Scene) -> Iterator[tuple[int, int, str]]:
    """Every (i, j, relation) that holds from mention i to mention j."""

    @cache
    def between(a: Shape, b: Shape) -> list[str]:
        backwards = [_CONVERSE[name] for name in _directed(scene, b, a)]
        return [*_symmetric(scene, a, b), *_directed(scene, a, b), *backwards]

    mentions = scene.mentions
    for i, first in enumerate(mentions):
        yield i, i, "itself"
        for j in range(i + 1, len(mentions)):
            second = mentions[j]
            names = set(_written(first, second, j - i))
            for a, b in product(first.shapes, second.shapes):
                names.update(between(a, b))
            for name in names:
                yield i, j, name
                yield j, i, _CONVERSE[name]


def _written(first: Mention, second: Mention, distance: int) -> Iterator[str]:
    if first.clause == second.clause:
        yield "same_clause" if first.clause else ("next", "second", "third", "later_in_text")[min(distance, 4) - 1]
    if first.chain == second.chain >= 0:
        yield "same_chain"
    if not (first.slot and second.slot):
        return
    yield "before"  # canonical programs list interchangeable numbers in this order
    if first.value == second.value:
        yield "same_value"
    if set(letters_of(first.value)) & set(letters_of(second.value)):
        yield (
            "names_unknown_of"
            if first.slot.islower()
            else "~names_unknown_of"
            if second.slot.islower()
            else "share_unknown"
        )
    a, b = constant_of(first.value), constant_of(second.value)
    if a is not None and b is not None and a != b:
        yield "less" if a < b else "~less"
        if 2 * min(a, b) == max(a, b):
            yield "half" if a < b else "~half"


def _symmetric(scene: Scene, a: Shape, b: Shape) -> Iterator[str]:
    if not (a.points and b.points):
        return
    yield f"share_{min(len(set(a.points) & set(b.points)), 3)}"
    if identity(a) == identity(b):
        yield "same_shape"
        return
    if identity(b) in scene.equal.get(identity(a), ()):
        yield "equal"
    if len(set(scene.component.values())) > 1:
        yield "same_part" if scene.component.get(a.points[0]) == scene.component.get(b.points[0]) else "other_part"
    if a.kind == b.kind:
        yield from _matches(scene, a, b)
    if a.line >= 0 and b.line >= 0:
        yield from _two_lines(scene, a, b)
    if a.pivot and a.pivot == b.pivot:
        yield "same_vertex"
    if a.arms and b.arms:
        yield from _at_one_vertex(a, b) if a.pivot == b.pivot else _at_two_vertices(scene, a, b)


def _matches(scene: Scene, a: Shape, b: Shape) -> Iterator[str]:
    first, second = ({shape.pivot} if shape.kind == "angle" else set(shape.points) for shape in (a, b))
    for name, maps in [("stated_match", scene.stated_maps), ("alphabetical_match", scene.alphabetical_maps)]:
        if any({m.get(p) for p in first} == second or {m.get(p) for p in second} == first for m in maps):
            yield name
    marked = [{point for point in points if point in scene.marked_map} for points in (first, second)]
    if marked[0] and {scene.marked_map[point] for point in marked[0]} == marked[1]:
        yield "marked_match"


def _two_lines(scene: Scene, a: Shape, b: Shape) -> Iterator[str]:
    figure = scene.figure
    ends_a, ends_b = _ends(a), _ends(b)
    span_a, span_b = _span(figure, a), _span(figure, b)
    if a.line == b.line:
        yield "collinear"
        if len(set(span_a) & set(span_b)) > 1:
            yield "overlap"
        return
    if not set(figure.lines[a.line]).isdisjoint(figure.lines[b.line]):
        yield "lines_meet"
    if not set(span_a[1:-1]).isdisjoint(span_b[1:-1]):
        yield "cross"
    if (a.line, b.line) in scene.parallel:
        yield "parallel"
    if frozenset((a.line, b.line)) in scene.perpendicular:
        yield "perpendicular"
    corners = {*ends_a, *ends_b}
    if len(corners) == 3 and figure.is_triangle(*corners):
        yield "two_sides_of_triangle"
    if len(corners) == 4 and any(all(map(figure.joined, ends_a, ends)) for ends in (ends_b, ends_b[::-1])):
        yield "ends_joined"


def _at_one_vertex(a: Shape, b: Shape) -> Iterator[str]:
    shared = len(set(a.arms) & set(b.arms))
    opposite = len({arm.reversed() for arm in a.arms} & set(b.arms))
    if opposite:
        yield "vertical" if opposite == 2 else "linear_pair" if shared else "opposite_arm"
    elif shared:
        yield "share_arm"


def _at_two_vertices(scene: Scene, a: Shape, b: Shape) -> Iterator[str]:
    figure = scene.figure
    ends = [[set(figure.along(arm)) for arm in shape.arms] for shape in (a, b)]
    if any(ends[0][0] & first and ends[0][1] & second for first, second in (ends[1], ends[1][::-1])):
        yield "same_chord"
    for (along_a, other_a), (along_b, other_b) in product((a.arms, a.arms[::-1]), (b.arms, b.arms[::-1])):
        if along_a.line != along_b.line:
            continue
        towards = (b.pivot in figure.along(along_a)) + (a.pivot in figure.along(along_b))
        if towards != 1:
            yield "facing" if towards else "apart"
        if towards == 2 and set(figure.along(other_a)) & set(figure.along(other_b)):
            yield "in_one_triangle"
        if (other_a.line, other_b.line) in scene.parallel:
            yield "arms_parallel"
        # The clauses don't say on which side a ray lies, but parallel lines tend to be named in one direction.
        way = scene.parallel.get((other_a.line, other_b.line), 1) * other_a.direction * other_b.direction
        yield "arms_same_way" if way > 0 else "arms_opposite_ways"
        yield from _sides(figure, along_a.line, other_a, other_b)


def _sides(figure: Figure, transversal: int, a: Ray, b: Ray) -> Iterator[str]:
    """Whether two rays leave a line on the same side, where other lines tell."""
    for flip_a, flip_b in product((False, True), repeat=2):
        points_a, points_b = figure.along(a.reversed() if flip_a else a), figure.along(b.reversed() if flip_b else b)
        for p, q in product(points_a, points_b):
            if p == q or figure.joined(p, q):
                crosses = p != q and not set(figure.span(p, q)).isdisjoint(figure.lines[transversal])
                yield "other_side" if crosses ^ flip_a ^ flip_b else "same_side"


def _directed(scene: Scene, a: Shape, b: Shape) -> Iterator[str]:
    figure = scene.figure
    if not (a.points and b.points):
        return
    if set(a.points) < set(b.points):
        yield "subset"
    pivot = a.points[0] if a.kind == "point" else a.pivot
    if b.line >= 0:
        span = _span(figure, b)
        if pivot in span:
            yield "pivot_is_end" if pivot in _ends(b) else "pivot_inside"
        if a.line >= 0 and not set(_ends(a)).isdisjoint(span[1:-1]):
            yield "end_inside"
        if a.line == b.line and set(span) < set(_span(figure, a)):
            yield "contains"
        if a.arms:
            yield from _angle_to_line(figure, a, b)
    elif pivot in b.points and b.kind != "angle":
        yield "pivot_is_end"
    if b.kind == "polygon":
        yield from _to_polygon(figure, a, b.points)
    if a.arms and b.kind == "arc":
        yield from _angle_to_arc(figure, a, b)
    if a.arms and b.arms and a.pivot != b.pivot:
        for arm, other in product(a.arms, b.arms):
            if arm.line == other.line and b.pivot in figure.along(arm):
                yield "points_at"
    if a.arms and b.arms and a.pivot == b.pivot:
        yield from _nested_angles(figure, a, b)
    if a.kind == b.kind == "arc" and set(_ends(a)) & set(b.points[1:-1]):
        yield "within"


def _angle_to_line(figure: Figure, angle: Shape, line: Shape) -> Iterator[str]:
    ends, arms = set(_ends(line)), [set(figure.along(arm)) for arm in angle.arms]
    if line.line in (arm.line for arm in angle.arms):
        yield "on_arm_line"
        if angle.pivot in ends:
            yield "arm" if ends & (arms[0] | arms[1]) else "extends_arm"
    elif angle.pivot in ends:
        yield "leaves_vertex"
    elif all(ends & arm for arm in arms):
        yield "faces"
    else:
        if any(ends & arm for arm in arms):
            yield "ends_on_arm"
        if all(arm.intersection(figure.lines[line.line]) for arm in arms):
            yield "cuts_arms"


def _angle_to_arc(figure: Figure, angle: Shape, arc: Shape) -> Iterator[str]:
    ends = set(_ends(arc))
    ahead = [figure.along(arm) for arm in angle.arms]
    if all(ends.intersection(points) for points in ahead):
        yield "intercepts"
        # A secant meets its circle twice, and the far arc has points of the circle between it and the vertex.
        hit = [end for points in ahead for end in ends.intersection(points)]
        if any(figure.on_circle.intersection(figure.span(angle.pivot, end)[1:-1]) for end in hit):
            yield "intercepts_far"
    elif all(ends.intersection(figure.along(arm.reversed())) for arm in angle.arms):
        yield "intercepts_behind"
    elif any(ends.intersection(points) for points in ahead):
        yield "adjoins"


def _nested_angles(figure: Figure, a: Shape, b: Shape) -> Iterator[str]:
    """Angle a lies within b when a line across b's arms passes through a's other arm."""
    inner = set(a.arms) - set(b.arms)
    if len(inner) == 1:
        points = set(figure.along(inner.pop()))
        for p, q in product(*map(figure.along, b.arms)):
            if figure.joined(p, q) and points.intersection(figure.span(p, q)[1:-1]):
                yield "within"


def _to_polygon(figure: Figure, shape: Shape, corners: tuple[str, ...]) -> Iterator[str]:
    sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
    if shape.line >= 0:
        if shape.line in (figure.line(*side) for side in sides):
            yield "side"
        elif len(set(corners).intersection(figure.lines[shape.line])) > 1:
            yield "diagonal"
    if shape.arms and shape.pivot in corners:
        adjacent = {end for side in sides if shape.pivot in side for end in side} - {shape.pivot}
        if {figure.ray(shape.pivot, end) for end in adjacent} == set(shape.arms):
            yield "corner"


def _ends(shape: Shape) -> tuple[str, str]:
    return shape.points[0], shape.points[-1]


def _span(figure: Figure, shape: Shape) -> tuple[str, ...]:
    return shape.points if shape.kind == "line" else figure.span(*shape.points)
