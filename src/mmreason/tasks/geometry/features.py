"""What the default model is told about each mention by itself. No feature depends on a point's name."""

import math
from collections.abc import Iterator

from mmreason.errors import InputError
from mmreason.tasks.geometry.mentions import Mention, Shape
from mmreason.tasks.geometry.scene import Scene, identity
from mmreason.tasks.geometry.statement import letters_of
from mmreason.tasks.geometry.values import parse_value


def scene_features(scene: Scene) -> list[str]:
    """Counts, which attention finds hard: they tell a pentagon from a hexagon."""
    figure = scene.figure
    corners = sum(len(figure.rays(point)) == 2 for point in figure.neighbours)
    counts = {
        "points": len(figure.neighbours),
        "lines": figure.drawn,
        "corners": corners,
        "circles": len(figure.circles),
        "parts": len(set(scene.component.values())),
        "values": sum(mention.slot.startswith("N") for mention in scene.mentions),
    }
    return ["<scene>", *(f"<{min(count, 12)} {name}>" for name, count in counts.items())]


def mention_features(scene: Scene, mention: Mention) -> list[str]:
    """The mention's word or kind comes first."""
    features = [*mention.labels, f"<{mention.section} {'clause' if mention.clause else 'text'}>"]
    if mention.slot.startswith("N"):
        features += _value_features(mention.value)
    for shape in mention.shapes:
        features += (f"<{shape.kind} {feature}>" for feature in _shape_features(scene, shape))
    return list(dict.fromkeys(features))


def constant_of(latex: str) -> float | None:
    try:
        return parse_value(latex).constant if latex else None
    except InputError:  # a word with a digit in it, such as 3:1
        return None


def _value_features(latex: str) -> Iterator[str]:
    yield from (f"<has {mark}>" for mark in (r"\sqrt", r"\pi", r"\frac", "^", ".") if mark in latex)
    if letters := letters_of(latex):
        yield "<bare unknown>" if len(latex) == 1 else f"<formula in {min(len(letters), 2)}>"
    elif (value := constant_of(latex)) is not None:
        yield "<constant>"
        yield f"<magnitude {round(math.log2(min(max(value, 1.0), 1024.0)))}>"
        yield f"<{sum(value > bound for bound in (90, 180, 360))} quarter turns>"
        if value in (30, 45, 60, 90, 120, 180):
            yield f"<exactly {value:g}>"


def _shape_features(scene: Scene, shape: Shape) -> Iterator[str]:
    figure, points = scene.figure, shape.points
    if identity(shape) in scene.equal:
        yield "equals another"
    if shape.kind in ("line", "polygon", "circle", "arc"):
        yield f"of {min(len(points), 8)}"
    if shape.kind in ("point", "angle"):
        yield from _point_features(scene, shape.pivot or points[0])
    if shape.line >= 0:
        yield from _line_features(scene, shape.line)
    if shape.kind == "segment":
        yield from _segment_features(scene, *points)
    if shape.arms:
        yield from _angle_features(scene, shape)
    if shape.kind == "arc" and not figure.centres.isdisjoint(figure.span(points[0], points[-1])):
        yield "semicircle"


def _point_features(scene: Scene, point: str) -> Iterator[str]:
    figure = scene.figure
    yield f"with {min(len(figure.rays(point)), 6)} rays"
    if point in figure.centres:
        yield "at a centre"
    if point in figure.on_circle:
        yield "on a circle"


def _line_features(scene: Scene, line: int) -> Iterator[str]:
    points = scene.figure.lines[line]
    if line >= scene.figure.drawn:
        yield "not drawn"
    if any(line in pair for pair in scene.parallel):
        yield "has a parallel"
    if count := sum(line in pair for pair in scene.perpendicular):
        yield f"has {min(count, 2)} perpendiculars"
    for centre, on_circle in scene.figure.circles:
        yield f"meets a circle {len(set(points) & set(on_circle))} times" + " through its centre" * (centre in points)


def _segment_features(scene: Scene, a: str, b: str) -> Iterator[str]:
    figure = scene.figure
    span, line = figure.span(a, b), figure.lines[figure.line(a, b)]
    yield f"with {min(len(span) - 2, 2)} inner points"
    yield f"extended at {(span[0] != line[0]) + (span[-1] != line[-1])} ends"
    yield "between {} and {} rays".format(*sorted(min(len(figure.rays(end)), 4) for end in (a, b)))
    for centre, on_circle in figure.circles:
        ends_on_circle = (a in on_circle) + (b in on_circle)
        yield f"with {ends_on_circle} ends on a circle, centre {'end' if centre in (a, b) else centre in span}"
    apexes = [c for c in figure.neighbours.get(a, ()) if figure.is_triangle(a, b, c)]
    yield f"in {min(len(apexes), 3)} triangles"
    for c in apexes:
        if scene.is_right(a, c, b):
            yield "hypotenuse"
        if scene.is_right(c, a, b) or scene.is_right(a, b, c):
            yield "leg"
        if _equal_lengths(scene, c, a, b):
            yield "isosceles base"
    if any(_equal_lengths(scene, middle, a, b) for middle in span[1:-1]):
        yield "bisected"


def _angle_features(scene: Scene, angle: Shape) -> Iterator[str]:
    figure, vertex = scene.figure, angle.pivot
    first, second = map(figure.along, angle.arms)
    yield f"with {sum(bool(figure.along(arm.reversed())) for arm in angle.arms)} arms extended"
    if frozenset(arm.line for arm in angle.arms) in scene.perpendicular:
        yield "right"
    for centre, on_circle in figure.circles:
        yield "arms cut a circle {} and {} times".format(*sorted(len({*arm} & {*on_circle}) for arm in (first, second)))
        if centre in first + second:
            yield "arm through a centre"
    for a, b in ((a, b) for a in first for b in second if figure.is_triangle(vertex, a, b)):
        yield "in a triangle"
        if scene.is_right(vertex, a, b) or scene.is_right(vertex, b, a):
            yield "in a right triangle"
        if _equal_lengths(scene, vertex, a, b):
            yield "isosceles apex"
        if _equal_lengths(scene, a, vertex, b) or _equal_lengths(scene, b, vertex, a):
            yield "isosceles base"


def _equal_lengths(scene: Scene, apex: str, a: str, b: str) -> bool:
    marked = identity(Shape("segment", (apex, a))) in scene.equal.get(identity(Shape("segment", (apex, b))), ())
    return marked or any(centre == apex and a in points and b in points for centre, points in scene.figure.circles)
