"""The 34 operators of PGPS9K's programs: each one's equation, wording and kinds of operand."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from mmreason.tasks.geometry.polynomial import Quantity, number, power
from mmreason.tasks.geometry.values import PI

MAX_TERMS = 16  # operands of Sum and Multiple
DEGREE = PI / 180


class Kind(Enum):
    """What an operand measures, which bounds the values that it can take."""

    ANY = "value"
    LENGTH = "length"
    AREA = "area"
    ACUTE = "angle of a right triangle"
    ANGLE = "angle"
    ARC = "arc"
    SIDES = "number of sides"


@dataclass(frozen=True)
class Form:
    """An operator at one number of operands."""

    theorem: str
    template: str
    kinds: tuple[Kind, ...]
    sides: Callable[..., tuple[Any, Any]]  # the two sides of the equation, without division by operands
    # Operands that `sides` receives as their sine, cosine or tangent, so that these can be inverted.
    trig: Mapping[int, str] = field(default_factory=dict)
    divisors: tuple[int, ...] = ()  # operands that the theorem divides by
    unordered: tuple[int, ...] = ()  # operands that the canonical form sorts
    swaps_pairs: bool = False  # the canonical form may write (c, d, a, b) for (a, b, c, d)


def trig(function: str, degrees: Quantity) -> float:
    return float(getattr(math, function)(number(degrees) * DEGREE))


def _half_central_angle(sides: Quantity) -> float:
    if number(sides) <= 2:
        raise ValueError("a polygon has more than two sides")
    return 180 / number(sides)


_KINDS = {
    "?": Kind.ANY, "L": Kind.LENGTH, "S": Kind.AREA, "a": Kind.ACUTE, "A": Kind.ANGLE, "C": Kind.ARC, "n": Kind.SIDES,
}  # fmt: skip
OPERATORS: dict[str, dict[int, Form]] = {}


def _define(name: str, theorem: str, template: str, kinds: str, sides: Callable[..., Any], **options: Any) -> None:
    form = Form(theorem, template, tuple(_KINDS[letter] for letter in kinds), sides, **options)
    OPERATORS.setdefault(name, {})[len(kinds)] = form


# fmt: off
_define("Get", "Answer", "{0}", "?", lambda a: (a, a))
for _count in range(2, MAX_TERMS):
    _slots = [f"{{{i}}}" for i in range(_count)]
    _define("Sum", "Sum of parts", f"{' + '.join(_slots)} = {{{_count}}}", "?" * (_count + 1),
            lambda *v: (sum(v[:-1]), v[-1]), unordered=tuple(range(_count)))
    _define("Multiple", "Product", f"{' × '.join(_slots)} = {{{_count}}}", "?" * (_count + 1),
            lambda *v: (math.prod(v[:-1]), v[-1]), unordered=tuple(range(_count)))
_define("Equal", "Equal measures", "{0} = {1}", "??", lambda a, b: (a, b), unordered=(0, 1))
_define("Iso_Tri_Ang", "Angles of an isosceles triangle", "{0} + 2 × {1} = 180", "AA", lambda a, b: (a + 2 * b, 180.0))
_define("Gougu", "Pythagorean theorem", "{0}² + {1}² = {2}²", "LLL",
        lambda a, b, c: (a * a + b * b, c * c), unordered=(0, 1))
for _function, _ratio in [("sin", "Sine"), ("cos", "Cosine"), ("tan", "Tangent")]:
    _define(f"G{_function}", f"{_ratio} ratio", f"{{0}} / {{1}} = {_function} {{2}}°", "LLa",
            lambda a, b, ratio: (a, b * ratio), trig={2: _function}, divisors=(1,))
_define("Cos_Law", "Law of cosines", "{0}² = {1}² + {2}² − 2 × {1} × {2} × cos {3}°", "LLLA",
        lambda a, b, c, cos: (a * a, b * b + c * c - 2 * b * c * cos), trig={3: "cos"}, unordered=(1, 2))
_define("Sin_Law", "Law of sines", "sin {0}° / {1} = sin {2}° / {3}", "ALAL",
        lambda sin_a, b, sin_c, d: (d * sin_a, b * sin_c), trig={0: "sin", 2: "sin"}, swaps_pairs=True)
_define("Median", "Midsegment theorem", "{0} + {2} = 2 × {1}", "???", lambda a, b, c: (a + c, 2 * b), unordered=(0, 2))
_define("Geo_Mean", "Geometric mean", "{0} × {1} = {2}²", "LLL", lambda a, b, c: (a * b, c * c))
_define("Proportion", "Proportion", "{0} / {1} = {2} / {3}", "????",
        lambda a, b, c, d: (a * d, b * c), swaps_pairs=True)
_define("Proportion", "Proportion of similar figures", "({0} / {1})^{4} = {2} / {3}", "LLSS?",
        lambda a, b, c, d, e: (a * power(d, 1 / e), b * power(c, 1 / e)))
_define("Ratio", "Ratio", "{0} / {1} = {2}", "???", lambda a, b, c: (a, b * c), divisors=(1,))
_define("Ratio", "Power of a ratio", "({0} / {1})^{2} = {3}", "????",
        lambda a, b, c, d: (power(a, c), power(b, c) * d), divisors=(1,))
_define("Chord2_Ang", "Angle between two chords", "2 × {0} = {1} + {2}", "ACC", lambda a, b, c: (2 * a, b + c))
_define("TanSec_Ang", "Angle between secants or tangents", "2 × {0} = {2} − {1}", "ACC", lambda a, b, c: (2 * a, c - b))
_define("Tria_BH_Area", "Area of a triangle", "{0} × {1} / 2 = {2}", "LLS", lambda a, b, c: (a * b / 2, c))
_define("Kite_Area", "Area from the diagonals", "{0} × {1} / 2 = {2}", "LLS", lambda a, b, c: (a * b / 2, c))
_define("Tria_SAS_Area", "Area of a triangle from two sides", "{0} × {2} × sin {1}° / 2 = {3}", "LALS",
        lambda a, sin, c, d: (a * c * sin / 2, d), trig={1: "sin"}, unordered=(0, 2))
_define("PRK_Perim", "Perimeter of a parallelogram or kite", "2 × ({0} + {1}) = {2}", "LLL",
        lambda a, b, c: (2 * (a + b), c), unordered=(0, 1))
_define("Para_Area", "Area of a parallelogram", "{0} × {1} = {2}", "LLS", lambda a, b, c: (a * b, c))
_define("Rect_Area", "Area of a rectangle", "{0} × {1} = {2}", "LLS", lambda a, b, c: (a * b, c), unordered=(0, 1))
_define("Rhom_Area", "Area of a rhombus from its half-diagonals", "2 × {0} × {1} = {2}", "LLS",
        lambda a, b, c: (2 * a * b, c), unordered=(0, 1))
_define("Trap_Area", "Area of a trapezoid", "({0} + {1}) × {2} / 2 = {3}", "LLLS",
        lambda a, b, c, d: ((a + b) * c / 2, d), unordered=(0, 1))
for _name, _whole, _part, _text, _kind, _measure in [
    ("Circle_R_Circum", "Circumference", "Arc length", "2π × {0}", "L", lambda r: 2 * PI * r),
    ("Circle_D_Circum", "Circumference", "Arc length", "π × {0}", "L", lambda d: PI * d),
    ("Circle_R_Area", "Area of a circle", "Area of a sector", "π × {0}²", "S", lambda r: PI * r * r),
    ("Circle_D_Area", "Area of a circle", "Area of a sector", "π × ({0} / 2)²", "S", lambda d: PI * d * d / 4),
]:
    _define(_name, _whole, _text + " = {1}", "L" + _kind, lambda a, b, f=_measure: (f(a), b))
    _define(_name, _part, _text + " × {1} / 360 = {2}", "LC" + _kind, lambda a, b, c, f=_measure: (f(a) * b / 360, c))
_define("ArcSeg_Area", "Area of a circular segment", "π × {0}² × {1} / 360 − {0}² × sin {1}° / 2 = {2}", "LCS",
        lambda a, b, c: (a * a * (PI * b / 360 - trig("sin", b) / 2), c))
_define("Ngon_Angsum", "Angle sum of a polygon", "180 × ({0} − 2) = {1}", "n?", lambda a, b: (180 * (a - 2), b))
_define("RNgon_B_Area", "Area of a regular polygon from its side", "{0} × {1}² / (4 tan(180° / {0})) = {2}", "nLS",
        lambda a, b, c: (a * b * b / (4 * trig("tan", _half_central_angle(a))), c))
_define("RNgon_L_Area", "Area of a regular polygon from its radius", "{0} × {1}² × sin(360° / {0}) / 2 = {2}", "nLS",
        lambda a, b, c: (a * b * b * trig("sin", 2 * _half_central_angle(a)) / 2, c))
_define("RNgon_H_Area", "Area of a regular polygon from its apothem", "{0} × {1}² × tan(180° / {0}) = {2}", "nLS",
        lambda a, b, c: (a * b * b * trig("tan", _half_central_angle(a)), c))
# fmt: on
