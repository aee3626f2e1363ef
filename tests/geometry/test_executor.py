import math
from random import Random

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, cos, pi, sin, sqrt, tan

from mmreason import InputError
from mmreason.tasks.geometry import ProgramError, execute, verify
from mmreason.tasks.geometry.executor import solve
from mmreason.tasks.geometry.explain import describe, readable
from mmreason.tasks.geometry.mentions import Mentions
from mmreason.tasks.geometry.notation import read_statement
from mmreason.tasks.geometry.operators import OPERATORS
from mmreason.tasks.geometry.program import canonical
from mmreason.tasks.geometry.values import parse_value
from mmreason.tasks.geometry.verifier import objection

DEG = pi / 180
# Each equation as the benchmark defines it, with values of all its operands but the last.
EQUATIONS = [
    ("Sum", lambda a, b, c, d: a + b + c - d, [2, 3, 7]),
    ("Multiple", lambda a, b, c, d: a * b * c - d, [2, 3, 7]),
    ("Equal", lambda a, b: a - b, [4]),
    ("Iso_Tri_Ang", lambda a, b: a + 2 * b - 180, [50]),
    ("Gougu", lambda a, b, c: a**2 + b**2 - c**2, [3, 7]),
    ("Gsin", lambda a, b, c: a / b - sin(c * DEG), [3, 7]),
    ("Gcos", lambda a, b, c: a / b - cos(c * DEG), [3, 7]),
    ("Gtan", lambda a, b, c: a / b - tan(c * DEG), [3, 7]),
    ("Cos_Law", lambda a, b, c, d: b**2 + c**2 - 2 * b * c * cos(d * DEG) - a**2, [9, 5, 7]),
    ("Sin_Law", lambda a, b, c, d: d * sin(a * DEG) - b * sin(c * DEG), [40, 5, 70]),
    ("Median", lambda a, b, c: a + c - 2 * b, [3, 7]),
    ("Geo_Mean", lambda a, b, c: a * b - c**2, [3, 7]),
    ("Proportion", lambda a, b, c, d: a * d - b * c, [2, 3, 7]),
    ("Proportion", lambda a, b, c, d, e: a * d ** (1 / e) - b * c ** (1 / e), [2, 3, 8, 18]),
    ("Ratio", lambda a, b, c: a / b - c, [3, 7]),
    ("Ratio", lambda a, b, c, d: (a / b) ** c - d, [3, 7, 2]),
    ("Chord2_Ang", lambda a, b, c: b + c - 2 * a, [50, 30]),
    ("TanSec_Ang", lambda a, b, c: c - b - 2 * a, [50, 30]),
    ("Tria_BH_Area", lambda a, b, c: a * b / 2 - c, [3, 7]),
    ("Kite_Area", lambda a, b, c: a * b / 2 - c, [3, 7]),
    ("Tria_SAS_Area", lambda a, b, c, d: a * c * sin(b * DEG) / 2 - d, [3, 50, 7]),
    ("PRK_Perim", lambda a, b, c: 2 * (a + b) - c, [3, 7]),
    ("Para_Area", lambda a, b, c: a * b - c, [3, 7]),
    ("Rect_Area", lambda a, b, c: a * b - c, [3, 7]),
    ("Rhom_Area", lambda a, b, c: 2 * a * b - c, [3, 7]),
    ("Trap_Area", lambda a, b, c, d: (a + b) * c / 2 - d, [2, 3, 7]),
    ("Circle_R_Circum", lambda a, b: 2 * pi * a - b, [3]),
    ("Circle_R_Circum", lambda a, b, c: 2 * pi * a * b / 360 - c, [3, 70]),
    ("Circle_D_Circum", lambda a, b: pi * a - b, [3]),
    ("Circle_D_Circum", lambda a, b, c: pi * a * b / 360 - c, [3, 70]),
    ("Circle_R_Area", lambda a, b: pi * a**2 - b, [3]),
    ("Circle_R_Area", lambda a, b, c: pi * a**2 * b / 360 - c, [3, 70]),
    ("Circle_D_Area", lambda a, b: pi * a**2 / 4 - b, [3]),
    ("Circle_D_Area", lambda a, b, c: pi * a**2 / 4 * b / 360 - c, [3, 70]),
    ("ArcSeg_Area", lambda a, b, c: pi * a**2 * b / 360 - a**2 * sin(b * DEG) / 2 - c, [3, 70]),
    ("Ngon_Angsum", lambda a, b: 180 * (a - 2) - b, [7]),
    ("RNgon_B_Area", lambda a, b, c: a * b**2 / (4 * tan(pi / a)) - c, [5, 3]),
    ("RNgon_L_Area", lambda a, b, c: a * b**2 * sin(2 * pi / a) / 2 - c, [5, 3]),
    ("RNgon_H_Area", lambda a, b, c: a * b**2 * tan(pi / a) - c, [5, 3]),
]
x, y = sympy.symbols("x y")


def test_the_table_has_all_34_operators():
    assert {name for name, _, _ in EQUATIONS} | {"Get"} == set(OPERATORS)
    assert len(OPERATORS) == 34


@pytest.mark.parametrize(
    ("operator", "equation", "known"), EQUATIONS, ids=[f"{n}{len(k) + 1}" for n, _, k in EQUATIONS]
)
def test_any_operand_can_be_the_unknown(operator, equation, known):
    roots = sympy.solve(equation(*map(Rational, known), x), x)
    values = [*known, min(float(root) for root in roots if root.is_real and root > 0)]
    for unknown, expected in enumerate(values):
        numbers = [f"{value:.12f}" for value in values]
        operands = ["V0" if i == unknown else f"N{i}" for i in range(len(values))]
        assert execute(f"{operator} {' '.join(operands)} Get V0", numbers) == pytest.approx(expected, abs=1e-3)
        numbers[unknown] = "2x+1"
        program = f"{operator} {' '.join(f'N{i}' for i in range(len(values)))} Get x"
        assert execute(program, numbers) == pytest.approx((expected - 1) / 2, abs=1e-3)


@pytest.mark.parametrize("seed", range(25))
def test_simultaneous_linear_equations_agree_with_sympy(seed):
    a, b, c, d, e, f = Random(seed).sample(range(1, 40), 6)
    expected = sympy.solve([a * x + b * y - c, d * x - e * y + f - 90], [x, y])
    numbers = [f"{a}x+{b}y", str(c), f"{d}x", f"{f}-{e}y"]
    for unknown in (x, y):
        result = execute(f"Equal N0 N1 Sum N2 N3 C90 Get {unknown}", numbers)
        assert result == pytest.approx(float(expected[unknown]), abs=6e-4)


@pytest.mark.parametrize(
    ("program", "numbers", "answer"),
    [
        ("Gougu N0 N1 V0 Get V0", ["3", "4"], 5),
        ("Equal N0 N1 Get x", ["x^{2}+6", "5x"], 2),  # two positive roots: the smaller
        ("Equal N0 N1 Get x", ["x^{2}+5x", "-6"], -2),  # otherwise the larger
        ("Equal N0 N1 Get x", ["x^{3}", "27"], 3),
        ("Equal N0 N1 Get x", [r"\frac{12}{x}", "x+1"], 3),
        ("Equal N0 N1 Get x", [r"\sqrt{x+9}", "2"], -5),
        ("Equal N0 N1 Get N0", ["2x+1", "x+4"], 7),
        ("Equal N0 N1 Get N0 Get N1", ["3", "4"], 4),  # a false equation is ignored, and the last Get wins
        ("Gsin N0 N1 V0 Get V0", ["x", "2x"], 30),
        ("Gsin N0 N0 V0 Get V0", ["5"], 90),
        ("Gougu V0 V1 N0 Multiple V0 C2 V1 Get V0", [r"3\sqrt{5}"], 3),
        ("Gougu V0 V1 N0 Rect_Area V0 V1 N1 Sum V0 V1 V2 Get V2", ["5", "12"], 7),
        ("Gtan V0 N0 V1 Sum V1 N1 C90 Get V0", ["6", "45"], 6),
        ("Gsin N0 N1 N2 Equal y C2 Get x", ["1", "2", "x+y"], 28),
        ("Gcos N0 N0 N1 Equal y C2 Get x", ["1", "x+y"], 358),
        ("Circle_R_Area N0 V0 Get V0", ["1000"], 3141593),  # the benchmark's π
    ],
)
def test_rules(program, numbers, answer):
    assert execute(program, numbers) == answer


@pytest.mark.parametrize(
    "program",
    [
        "",
        "N0 Get N0",
        "Gougu N0 V0 Get V0",
        "Get V0",
        "Get N5",
        "Gougu N1 V0 N0 Get V0",
        "Gsin N1 N0 V0 Get V0",
        "Sum V0 V1 N0 Get V0",
        "Ratio N0 N2 V0 Get V0",
        "__import__('os') Get N0",
        "Equal V0 N0",
    ],
)
def test_a_program_without_an_answer_raises(program):
    with pytest.raises(ProgramError):
        execute(program, ["3", "4", "0"])


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"3\frac{3}{4}", Rational(15, 4)),
        (r"-2\frac{1}{2}", Rational(-5, 2)),
        (r"6\sqrt{2}", 6 * sqrt(2)),
        ("4(x-2)", 4 * (x - 2)),
        ("-x^{2}+1", 1 - x**2),
        (r"\frac{1}{2}(14x+8)", 7 * x + 4),
        (r"(x-3)\pi", (x - 3) * pi),
        (r"2\frac{x}{3}", 2 * x / 3),
        (r"\sqrt[3]{27}", 3),
        ("12cm", 12),
        ("2^{3^{2}}", 512),
        ("1/4*x", x / 4),
    ],
)
def test_values(latex, expected):
    assert parse_value(latex).evaluate(lambda name: 1.7) == pytest.approx(float((expected + 0 * x).subs(x, 1.7)))


@pytest.mark.parametrize("latex", ["9^{9^{9}}", "1+", "(1", "1.2.3", "", r"\frac{1}{0}", "(" * 500, "exit()"])
def test_bad_values_are_refused(latex):
    with pytest.raises(InputError):
        parse_value(latex)


OPERANDS = st.sampled_from(["N0", "N1", "N2", "V0", "V1", "x", "y", "C2", "C90"])
STEPS = st.sampled_from(EQUATIONS).flatmap(
    lambda row: st.lists(OPERANDS, min_size=len(row[2]) + 1, max_size=len(row[2]) + 1).map(
        lambda rest: " ".join([row[0], *rest])
    )
)
VALUES = st.sampled_from(["0", "3", "45", "x", "2x+y", "x^{2}", r"\frac{1}{x}", "-7", "y^{9}", "99^{40}"])


@given(st.lists(STEPS, max_size=4), OPERANDS, st.lists(VALUES, min_size=3, max_size=3))
def test_any_program_gives_a_finite_number_or_a_program_error(steps, asked, numbers):
    program = " ".join([*steps, "Get", asked])
    assert canonical(canonical(program)) == canonical(program)
    try:
        solution = solve(program, numbers)
    except ProgramError:
        return
    assert math.isfinite(solution.answer)
    assert objection(solution, ()) != ""
    assert not any(name in line for line in describe(solution, numbers) for name in ("N0", "N1", "N2", "V0", "V1"))


def test_canonical_order():
    assert (
        canonical("Sum C90 N10 N2 V0 y x V1 Proportion N1 N0 V0 N2")
        == "Sum y x V0 N2 N10 C90 V1 Proportion V0 N2 N1 N0"
    )


@pytest.mark.parametrize(
    ("program", "numbers", "reason"),
    [
        ("Equal N0 N1 Get N0", ["3", "4"], "a contradictory equation"),
        ("PRK_Perim N0 V0 N1 Get V0", ["9", "10"], "a negative length: -4"),
        ("Iso_Tri_Ang V0 N0 Get V0", ["100"], "an impossible angle: -20°"),
        ("Gsin V0 N0 N1 Get V0", ["5", "120"], "an impossible angle: 120°"),
        ("Ngon_Angsum V0 N0 Get V0", ["270"], "an impossible polygon"),
    ],
)
def test_the_verifier_gives_its_reason(program, numbers, reason):
    assert verify(program, numbers).startswith(reason)


@pytest.mark.parametrize(
    ("text", "clauses", "program", "reason"),
    [
        ("Find x.", ["∠ABC = -9x", "∠DBE = 45-6x"], "Equal N0 N1 Get x", None),
        ("Find x.", ["AB = x-9", "BC = 2x-10"], "Equal N0 N1 Get x", "a negative length: -8"),
        ("Find BC.", ["AB = 9", "AC = 4"], "Sum V0 N0 N1 Get V0", "a negative length: -5"),
        ("Find ∠ABC.", ["∠ABD = 100"], "Multiple N0 C2 V0 Get V0", "an impossible angle: 200°"),
        ("Find x.", ["AB = 3"], "Get N0", "a question about x, which stands in none of the problem's values"),
        ("Hello there", [], "Get C90", "a problem that gives no figure and no value"),
        ("Find arc AC.", ["∠ABC = 100"], "Multiple N0 C2 V0 Get V0", None),
    ],
)
def test_the_verifier_knows_what_the_problems_values_measure(text, clauses, program, reason):
    statement = read_statement(text, clauses)
    assert objection(solve(program, statement.numbers), Mentions(statement).items) == reason


def test_steps_in_words():
    numbers = ["2x+1", "x+2", "4"]
    assert describe(solve("Equal N0 N1 Gougu N0 N2 V0 Get V0", numbers), numbers) == [
        "Equal measures: 2x+1 = x+2, so x = 1",
        "Pythagorean theorem: 3² + 4² = u², so u = 5",
    ]
    values = [r"3\frac{3}{4}", r"6\sqrt{2}", r"\frac{x+1}{2}", r"\frac{1}{2}x", r"2\frac{x}{3}", r"\sqrt{3}x"]
    assert list(map(readable, values)) == ["3 3/4", "6√2", "(x+1)/2", "(1/2)x", "2(x)/3", "√(3)x"]
