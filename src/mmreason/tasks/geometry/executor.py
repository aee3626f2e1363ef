"""Runs a solution program: each step is an equation, solved in order for its unknowns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from mmreason.tasks.geometry.operators import DEGREE, trig
from mmreason.tasks.geometry.polynomial import (
    NotPolynomial,
    Polynomial,
    Quantity,
    eliminate,
    number,
    real_roots,
    variable,
)
from mmreason.tasks.geometry.program import ProgramError, Step, parse_program
from mmreason.tasks.geometry.values import Value, parse_value

_MAGNITUDES = [10 ** (i / 40) for i in range(-160, 281)]  # where a root is sought: 1e-4 to 1e7


def execute(program: str, numbers: Sequence[str]) -> float:
    """The program's answer to three decimals. `numbers` are the LaTeX values of N0, N1, and so on.

    Follows the benchmark's rules, so an equation without unknowns is ignored even when false.
    Raises `ProgramError` when the program gives no number.
    """
    return solve(program, numbers).answer


@dataclass(frozen=True)
class Solution:
    steps: list[Step]
    answer: float
    system: "System"
    solved: list[list[str]]  # for each step, the unknowns whose values it settled


def solve(program: str, numbers: Sequence[str]) -> Solution:
    steps = parse_program(program)
    system = System(numbers)
    answer, solved = None, []
    for step in steps:
        before = system.settled()
        try:
            if step.operator == "Get":
                answer = system.value(step.operands[0])
            else:
                system.add(step)
        except ProgramError:
            raise
        except (ArithmeticError, ValueError) as error:
            raise ProgramError(f"{step.operator} cannot be solved: {error}") from None
        solved.append([name for name in system.settled() if name not in before])
    if answer is None:
        raise ProgramError("the program does not determine an answer")
    return Solution(steps, round(answer, 3) + 0.0, system, solved)


class System:
    """The equations so far: unknowns bound to numbers or to polynomials in the rest, and steps that must wait."""

    def __init__(self, numbers: Sequence[str]) -> None:
        self.numbers = [parse_value(str(latex)) for latex in numbers]
        self.bound: dict[str, Quantity] = {}
        self.waiting: list[Step] = []

    def settled(self) -> list[str]:
        return [name for name, value in self.bound.items() if not isinstance(value, Polynomial)]

    def value(self, operand: str) -> float | None:
        """The operand's number, or None while it depends on an unknown or is undefined."""
        try:
            value = number(self._quantity(operand))
        except ProgramError:
            raise
        except (ArithmeticError, ValueError):
            return None
        return value if math.isfinite(value) else None

    def add(self, step: Step) -> None:
        self.waiting.append(step)
        while self._advance():
            pass

    def sides(self, step: Step) -> tuple[Quantity, Quantity]:
        """Both sides of the equation. The sine of an unknown angle becomes an unknown named by its position."""
        form = step.form
        operands = [self._quantity(operand) for operand in step.operands]
        if any(operands[position] == 0 for position in form.divisors):
            raise ZeroDivisionError("division by zero")
        for position, function in form.trig.items():
            angle = operands[position]
            operands[position] = variable(str(position)) if isinstance(angle, Polynomial) else trig(function, angle)
        return form.sides(*operands)

    def _quantity(self, operand: str) -> Quantity:
        if operand[0] == "C":
            return float(operand[1:])
        if operand[0] != "N":
            return self.bound[operand] if operand in self.bound else variable(operand)
        return self._number(operand).evaluate(self._quantity)

    def _number(self, operand: str) -> Value:
        if int(operand[1:]) >= len(self.numbers):
            raise ProgramError(f"the program uses {operand}, but the problem has {len(self.numbers)} numbers")
        return self.numbers[int(operand[1:])]

    def _unknowns(self, step: Step) -> set[str]:
        names = [
            name
            for operand in step.operands
            for name in (self._number(operand).letters if operand[0] == "N" else [operand])
        ]
        return {name for q in map(self._quantity, names) if isinstance(q, Polynomial) for name in q.unknowns}

    def _bind(self, name: str, value: Quantity) -> None:
        for other, quantity in self.bound.items():
            if isinstance(quantity, Polynomial):
                self.bound[other] = quantity.substitute(name, value)
        self.bound[name] = value

    def _advance(self) -> bool:
        """Use up one waiting equation, or two together. False when none can be."""
        for step in self.waiting:
            if self._use(step):
                self.waiting.remove(step)
                return True
        return any(self._use_together(*pair) for pair in combinations(self.waiting, 2))

    def _residual(self, step: Step) -> Quantity:
        left, right = self.sides(step)
        residual = left - right
        if isinstance(residual, Polynomial) and len(residual.unknowns) > 1:
            reduced = residual.without_common_factor()
            return reduced if isinstance(reduced, Polynomial) else residual
        return residual

    def _use(self, step: Step) -> bool:
        try:
            residual = self._residual(step)
        except NotPolynomial:
            return self._use_numerically(step)
        if not isinstance(residual, Polynomial):
            return True
        names = sorted(residual.unknowns)
        if names[0].isdigit():
            return self._use_angle(step, residual, int(names[0])) if len(names) == 1 else self._use_numerically(step)
        if len(names) == 1:
            self._bind(names[0], _choose(real_roots(residual)))
            return True
        for name in names:
            constant, *higher = residual.coefficients(name)
            if len(higher) == 1 and not isinstance(higher[0], Polynomial):
                self._bind(name, -constant / higher[0])
                return True
        return False

    def _use_angle(self, step: Step, residual: Polynomial, position: int) -> bool:
        angle = self._quantity(step.operands[position])
        assert isinstance(angle, Polynomial)
        (ratio,) = real_roots(residual)
        angles = _inverse(step.form.trig[position], ratio)
        name, *others = sorted(angle.unknowns)
        if others:  # the angle is now known, though not yet its several unknowns
            self.waiting.append(Step("Equal", (step.operands[position], f"C{_choose(angles)!r}")))
        else:
            self._bind(name, _choose([root for degrees in angles for root in real_roots(angle - degrees)]))
        return True

    def _use_together(self, first: Step, second: Step) -> bool:
        """Two non-linear equations in the same two unknowns."""
        try:
            p, q = self._residual(first), self._residual(second)
        except NotPolynomial:
            return False
        if not (isinstance(p, Polynomial) and isinstance(q, Polynomial)):
            return False
        names = sorted(p.unknowns | q.unknowns)
        if len(names) != 2 or names[0].isdigit():
            return False
        combined = eliminate(p, q, names[1])
        if not isinstance(combined, Polynomial):
            return False
        roots = real_roots(combined.without_common_factor())
        self._bind(names[0], _choose([root for root in roots if root > 0] or roots))  # elimination adds mirror images
        return True

    def _use_numerically(self, step: Step) -> bool:
        name, *others = self._unknowns(step)
        if others:
            return False
        bound = self.bound

        def residual(guess: float) -> float:
            self.bound = dict(bound)
            try:
                self._bind(name, guess)
                left, right = map(number, self.sides(step))
                return (left - right) / (abs(left) + abs(right) or 1.0)
            except (ArithmeticError, ValueError):
                return math.nan
            finally:
                self.bound = bound

        root = _first_root(residual, _MAGNITUDES) or _first_root(residual, [-x for x in _MAGNITUDES])
        self._bind(name, _choose([root] if root else []))
        return True


def _choose(roots: list[float]) -> float:
    """The benchmark's rule: of the first two roots, the smaller if both are positive, else the larger."""
    if not roots:
        raise ValueError("it has no real solution")
    first_two = sorted(roots)[:2]
    return first_two[0] if first_two[0] > 0 else first_two[-1]


def _inverse(function: str, ratio: float) -> list[float]:
    if function == "tan":
        return [math.atan(ratio) / DEGREE]
    if abs(ratio) > 1 + 1e-9:
        return []
    ratio = max(-1.0, min(1.0, ratio))
    if function == "sin":
        return [math.asin(ratio) / DEGREE, (math.pi - math.asin(ratio)) / DEGREE]
    return [math.acos(ratio) / DEGREE, (2 * math.pi - math.acos(ratio)) / DEGREE]


def _first_root(function: Callable[[float], float], grid: list[float]) -> float | None:
    for (low, at_low), (high, at_high) in pairwise((x, function(x)) for x in grid):
        if at_low * at_high <= 0:
            for _ in range(50):
                middle = (low + high) / 2
                low, high = (middle, high) if function(middle) * at_low > 0 else (low, middle)
            if abs(function(high)) < 1e-8:  # a pole changes the sign too
                return high
    return None
