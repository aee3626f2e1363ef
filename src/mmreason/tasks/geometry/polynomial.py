"""Sparse polynomials with float coefficients: the only algebra that solution programs need."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TypeAlias

Monomial: TypeAlias = tuple[str, ...]  # sorted names, one per power: x²y is ("x", "x", "y")

MAX_DEGREE = 16
MAX_PRODUCT_TERMS = 2000
ROUNDING = 1e-11


class NotPolynomial(ArithmeticError):
    """An unknown stands in a divisor, a root, an exponent or an angle."""


class Polynomial:
    """Holds at least one unknown: arithmetic returns a plain float once they all cancel."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, float]) -> None:
        self.terms = terms

    def __add__(self, other: Quantity) -> Quantity:
        return _collect([*self.terms.items(), *_terms(other).items()])

    __radd__ = __add__

    def __neg__(self) -> Quantity:
        return self * -1.0

    def __sub__(self, other: Quantity) -> Quantity:
        return self + -other

    def __rsub__(self, other: float) -> Quantity:
        return -self + other

    def __mul__(self, other: Quantity) -> Quantity:
        factors = _terms(other)
        degree = max(map(len, self.terms)) + max(map(len, factors))
        if degree > MAX_DEGREE or len(self.terms) * len(factors) > MAX_PRODUCT_TERMS:
            raise OverflowError("the polynomial is too large")
        return _collect((tuple(sorted(m + n)), a * b) for m, a in self.terms.items() for n, b in factors.items())

    __rmul__ = __mul__

    def __truediv__(self, other: Quantity) -> Quantity:
        return self * (1.0 / other)

    def __rtruediv__(self, other: float) -> Quantity:
        raise NotPolynomial

    @property
    def unknowns(self) -> set[str]:
        return {name for monomial in self.terms for name in monomial}

    def coefficients(self, name: str) -> list[Quantity]:
        """The coefficients of name⁰, name¹, and so on."""
        degree = max(monomial.count(name) for monomial in self.terms)
        return [
            _collect((tuple(n for n in m if n != name), a) for m, a in self.terms.items() if m.count(name) == k)
            for k in range(degree + 1)
        ]

    def substitute(self, name: str, value: Quantity) -> Quantity:
        total: Quantity = 0.0
        for coefficient in reversed(self.coefficients(name)):
            total = total * value + coefficient
        return total

    def without_common_factor(self) -> Quantity:
        """Divided by the unknowns that every term has, as 3x/4x loses its x."""
        terms = self.terms
        for name in self.unknowns:
            for _ in range(min(monomial.count(name) for monomial in terms)):
                terms = {m[: m.index(name)] + m[m.index(name) + 1 :]: a for m, a in terms.items()}
        return _collect(terms.items())


Quantity: TypeAlias = float | Polynomial


def variable(name: str) -> Polynomial:
    return Polynomial({(name,): 1.0})


def number(quantity: Quantity) -> float:
    if isinstance(quantity, Polynomial):
        raise NotPolynomial
    return quantity


def power(base: Quantity, exponent: Quantity) -> Quantity:
    exponent = number(exponent)
    if not isinstance(base, Polynomial):
        return math.pow(base, exponent)
    if exponent < 0 or exponent % 1:
        raise NotPolynomial
    if exponent > MAX_DEGREE:
        raise OverflowError("the polynomial is too large")
    return math.prod([base] * int(exponent), start=1.0)


def real_roots(polynomial: Quantity) -> list[float]:
    """The distinct real roots of a polynomial in one unknown, ascending."""
    if not isinstance(polynomial, Polynomial):
        return []
    (name,) = polynomial.unknowns
    coefficients = [number(c) for c in polynomial.coefficients(name)]
    if len(coefficients) == 2:
        return [-coefficients[0] / coefficients[1]]
    if len(coefficients) == 3:
        return _quadratic_roots(*coefficients)
    from numpy.polynomial.polynomial import polyroots  # slow to import, and seldom needed

    roots = polyroots(coefficients)
    return sorted({round(float(z.real), 9) for z in roots if abs(z.imag) <= 1e-7 * (1 + abs(z))})


def eliminate(first: Quantity, second: Quantity, name: str) -> Quantity:
    """A combination of two polynomials in which `name` cancels, by Euclid's algorithm."""
    while True:
        low, high = sorted((first, second), key=lambda p: len(_coefficients(p, name)))
        lower, higher = _coefficients(low, name), _coefficients(high, name)
        if len(lower) == 1:
            return low
        shift = power(variable(name), len(higher) - len(lower))
        first, second = low, high * lower[-1] - low * higher[-1] * shift


def _coefficients(quantity: Quantity, name: str) -> list[Quantity]:
    return quantity.coefficients(name) if isinstance(quantity, Polynomial) else [quantity]


def _quadratic_roots(c: float, b: float, a: float) -> list[float]:
    discriminant = b * b - 4 * a * c
    if abs(discriminant) <= ROUNDING * b * b:
        return [-b / (2 * a)]
    if discriminant < 0:
        return []
    q = -(b + math.copysign(math.sqrt(discriminant), b)) / 2  # this form loses no digits
    return sorted([q / a, c / q])


def _terms(quantity: Quantity) -> dict[Monomial, float]:
    return quantity.terms if isinstance(quantity, Polynomial) else {(): quantity}


def _collect(terms: Iterable[tuple[Monomial, float]]) -> Quantity:
    sums: dict[Monomial, float] = {}
    for monomial, coefficient in terms:
        total = sums.pop(monomial, 0.0) + coefficient
        if not math.isfinite(total):
            raise OverflowError("a value is too large")
        if abs(total) > ROUNDING * abs(coefficient):
            sums[monomial] = total
    return Polynomial(sums) if any(sums) else sums.get((), 0.0)
