"""The generator's figures: coordinates, clauses, and the theorems that hold between their measures.

A measure is written AB for a length, <ABC for an angle, ~AB for an arc, or as a word such as `area`.
"""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random


@dataclass
class Sketch:
    kind: str
    points: dict[str, complex]
    lines: str  # such as "AB BCD"
    theorems: str  # program steps over measures, separated by semicolons
    marks: list[str] = field(default_factory=list)  # semantic clauses, with points in braces
    intro: str = ""
    circle: str = ""  # the centre, then the points on it
    totals: dict[str, float] = field(default_factory=dict)

    def measure(self, name: str) -> float:
        if name in self.totals:
            return self.totals[name]
        if name[0] == "~":
            return self.measure(f"<{name[1]}{self.circle[0]}{name[2]}")
        a, b, *c = (self.points[letter] for letter in name.lstrip("<"))
        return abs(math.degrees(cmath.phase((a - b) / (c[0] - b)))) if c else abs(a - b)


def _at(length: float, degrees: float) -> complex:
    return cmath.rect(length, math.radians(degrees))


def right_triangle(random: Random) -> Sketch:
    a, b = random.sample(range(3, 25), 2)
    return Sketch(
        "Right Triangle",
        {"A": complex(b), "B": a * 1j, "C": 0j},
        "AB BC CA",
        "Gougu BC AC AB; Gougu BC AC AB; Gsin BC AB <BAC; Gcos AC AB <BAC; Gtan BC AC <BAC; Sum <BAC <ABC C90;"
        "Tria_BH_Area BC AC area; Sum AB BC AC perimeter",
        [r"{A}{C} \perp {B}{C} on {C}"],
        totals={"area": a * b / 2, "perimeter": a + b + math.hypot(a, b)},
    )


def altitude(random: Random) -> Sketch:
    p, q = random.sample(range(2, 20), 2)
    return Sketch(
        "Geometric Mean",
        {"A": complex(-p), "B": complex(q), "C": math.sqrt(p * q) * 1j, "D": 0j},
        "ADB BC CA CD",
        "Geo_Mean AD BD CD; Geo_Mean AD AB AC; Geo_Mean BD AB BC; Sum AD BD AB; Gougu AD CD AC",
        [r"{A}{C} \perp {B}{C} on {C}", r"{C}{D} \perp {A}{B} on {D}"],
    )


def exterior_angle(random: Random) -> Sketch:
    a, b = random.randint(25, 75), random.randint(25, 75)
    apex = _at(10 * math.sin(math.radians(b)) / math.sin(math.radians(a + b)), a)
    return Sketch(
        "Angle Relation in Triangle",
        {"A": 0j, "B": 10 + 0j, "C": apex, "D": 15 + 0j},
        "ABD BC CA",
        "Sum <BAC <ABC <ACB C180; Sum <ABC <CBD C180; Sum <BAC <ACB <CBD",
    )


def isosceles(random: Random) -> Sketch:
    leg, base_angle = random.randint(4, 30), random.randint(25, 75)
    apex = _at(leg, base_angle)
    return Sketch(
        "Isosceles Triangle",
        {"A": apex, "B": 0j, "C": complex(2 * apex.real), "D": complex(3 * apex.real)},
        "AB AC BCD",
        "Iso_Tri_Ang <BAC <ABC; Equal <ABC <ACB; Sum <ACB <ACD C180",
        ["{A}{B} = {A}{C}"],
    )


def parallel_lines(random: Random) -> Sketch:
    step = _at(4, random.choice([*range(40, 85), *range(96, 140)]))
    return Sketch(
        "Parallel Lines",
        {"A": step - 5, "B": step, "C": step + 5, "D": -5 + 0j, "E": 0j, "F": 5 + 0j, "G": 2 * step, "H": -step},
        "ABC DEF GBEH",
        "Equal <GBC <BEF; Equal <ABE <BEF; Sum <CBE <BEF C180; Sum <GBA <GBC C180; Equal <DEH <BEF; Equal <GBA <CBE",
        [r"{A}{C} \parallel {D}{F}"],
    )


def parallelogram(random: Random) -> Sketch:
    base, side = random.sample(range(5, 25), 2)
    corner = _at(side, random.randint(45, 80))
    return Sketch(
        "Parallelogram",
        {"A": 0j, "B": complex(base), "C": base + corner, "D": corner},
        "AB BC CD DA",
        "Equal AB CD; Equal AD BC; PRK_Perim AB AD perimeter; Sum <BAD <ABC C180; Equal <BAD <BCD",
        intro="{A}{B}{C}{D} is a parallelogram.",
        totals={"perimeter": 2.0 * (base + side)},
    )


def rectangle(random: Random) -> Sketch:
    width, height = random.sample(range(4, 21), 2)
    corner = complex(width, height)
    return Sketch(
        "Rectangle",
        {"A": 0j, "B": complex(width), "C": corner, "D": height * 1j, "E": corner / 2},
        "AB BC CD DA AEC BED",
        "Gougu AB BC AC; Equal AC BD; Multiple AE C2 AC; Rect_Area AB BC area; PRK_Perim AB BC perimeter",
        intro="{A}{B}{C}{D} is a rectangle.",
        totals={"area": float(width * height), "perimeter": 2.0 * (width + height)},
    )


def nested_triangles(random: Random) -> Sketch:
    near, far = random.sample(range(3, 14), 2)
    d, e, scale = _at(near, 245), _at(random.randint(near, 2 * near), random.randint(290, 310)), (near + far) / near
    return Sketch(
        "Similarity in Parallel Line",
        {"A": 0j, "B": d * scale, "C": e * scale, "D": d, "E": e},
        "ADB AEC DE BC",
        "Proportion AD BD AE CE; Proportion AD AB DE BC; Sum AD BD AB; Sum AE CE AC",
        [r"{D}{E} \parallel {B}{C}"],
    )


def circle(random: Random) -> Sketch:
    radius, arc = random.randint(2, 20), 2 * random.randint(25, 75)
    return Sketch(
        "Circle",
        {"O": 0j, "A": _at(radius, -arc / 2), "B": _at(radius, arc / 2), "C": _at(radius, random.randint(150, 210))},
        "OA OB CA CB",
        "Equal <AOB ~AB; Multiple <ACB C2 ~AB; Circle_R_Area OA area; Circle_R_Circum OA circumference",
        intro=r"Consider \odot {O}.",
        circle="OABC",
        totals={"area": math.pi * radius**2, "circumference": 2 * math.pi * radius},
    )


SKETCHES: list[Callable[[Random], Sketch]] = [
    right_triangle,
    altitude,
    exterior_angle,
    isosceles,
    parallel_lines,
    parallelogram,
    rectangle,
    nested_triangles,
    circle,
]
