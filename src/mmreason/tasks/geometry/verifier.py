"""Rejects a program that runs but cannot be right, and says why."""

from collections.abc import Iterator, Sequence

from mmreason.tasks.geometry.executor import Solution, solve
from mmreason.tasks.geometry.mentions import Mention
from mmreason.tasks.geometry.operators import Kind
from mmreason.tasks.geometry.polynomial import number

TOLERANCE = 0.02  # textbook figures are rounded, so two ways to one value agree only roughly
_UPPER_BOUNDS = {Kind.ACUTE: 90.0 - 1e-3, Kind.ANGLE: 180.0 + 1e-3, Kind.ARC: 360.0 + 1e-3}
_SIZES = {"perimeter": Kind.LENGTH, "circumference": Kind.LENGTH, "radius": Kind.LENGTH, "diameter": Kind.LENGTH}
_SIZES |= {"length": Kind.LENGTH, "area": Kind.AREA}


def verify(program: str, numbers: Sequence[str]) -> str | None:
    """Why a program's own equations rule it out, or None. Raises `ProgramError` if it gives no number."""
    return objection(solve(program, numbers), ())


def objection(solution: Solution, mentions: Sequence[Mention]) -> str | None:
    """Why the solution is impossible for a problem with these mentions, or None if nothing speaks against it."""
    return next(filter(None, _objections(solution, mentions)), None)


def _objections(solution: Solution, mentions: Sequence[Mention]) -> Iterator[str | None]:
    if mentions and not any(mention.shapes or mention.slot for mention in mentions):
        yield "a problem that gives no figure and no value"
    for mention in mentions:
        if mention.section == "PROB" and mention.labels in (["x"], ["y"], ["z"]):
            yield f"a question about {mention.labels[0]}, which stands in none of the problem's values"
    system = solution.system
    for step in solution.steps:
        try:
            left, right = map(number, system.sides(step))
        except (ArithmeticError, ValueError):
            continue  # its unknowns were never settled
        if abs(left - right) > TOLERANCE * max(abs(left), abs(right)) + 1e-9:
            yield f"a contradictory equation: {step.form.theorem} gives {left:.6g} = {right:.6g}"
        for operand, kind in zip(step.operands, step.form.kinds, strict=True):
            # An unknown letter may be negative; the lengths and angles made from it may not.
            yield _impossible(kind, system.value(operand))
    # Angles around a point or inside a polygon may be reflex.
    turns = any(step.operator == "Ngon_Angsum" or "C360" in step.operands for step in solution.steps)
    for mention in mentions:
        if mention.slot.startswith("N") and system.numbers[int(mention.slot[1:])].letters:
            yield _impossible(_kind(mention, turns), system.value(mention.slot))
    asked = [mention for mention in mentions if mention.section == "PROB"]
    kinds = [kind for mention in asked if (kind := _kind(mention, turns)) != Kind.ANY]
    if kinds and not any(mention.slot for mention in asked):
        yield _impossible(kinds[0], solution.answer)


def _kind(mention: Mention, reflex: bool) -> Kind:
    if not mention.shapes:
        return _SIZES.get(mention.labels[0], Kind.ANY)
    if "<l>" in mention.labels:
        return Kind.LENGTH
    angle = Kind.ARC if reflex else Kind.ANGLE
    return {"segment": Kind.LENGTH, "angle": angle, "arc": Kind.ARC}.get(mention.shapes[0].kind, Kind.ANY)


def _impossible(kind: Kind, value: float | None) -> str | None:
    if value is None or kind == Kind.ANY:
        return None
    if kind == Kind.SIDES:
        return None if value > 2.9 and abs(value - round(value)) < 0.05 else f"an impossible polygon: {value:.6g} sides"
    if kind in _UPPER_BOUNDS:
        return None if 1e-6 < value <= _UPPER_BOUNDS[kind] else f"an impossible angle: {value:.6g}°"
    return None if value > 1e-6 else f"a {'negative' if value < -1e-6 else 'zero'} {kind.value}: {value:.6g}"
