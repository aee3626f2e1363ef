import cmath
from dataclasses import fields
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmreason import InputError
from mmreason.data.vocabulary import MASK
from mmreason.engine.task import make_task
from mmreason.tasks.geometry import execute, verify
from mmreason.tasks.geometry.augment import augment, flip
from mmreason.tasks.geometry.config import Augmentation
from mmreason.tasks.geometry.module import mask_words
from mmreason.tasks.geometry.notation import read_statement
from mmreason.tasks.geometry.program import CONSTANTS
from mmreason.tasks.geometry.reader import statement_of
from mmreason.tasks.geometry.relations import relate
from mmreason.tasks.geometry.scene import Scene
from mmreason.tasks.geometry.sketches import SKETCHES
from mmreason.tasks.geometry.synthetic import generate
from mmreason.tasks.geometry.views import mention_view, token_view

EVERYTHING = Augmentation(**{field.name: 0.8 for field in fields(Augmentation)})
GENERATED = generate(300, "tests")
LINES = ["line A B", "line C B D", "line A C"]


def test_tokens_tags_and_numbers():
    statement = read_statement(r"If AB = 2x+1, find x.", ["line A B'", r"m \angle 1 = 30"])
    assert [" ".join(column) for column in zip(*statement.tokens, strict=True)] == [
        r"line A B' , if A B = 2x+1 , m \angle 1 = 30 , find x .",
        "GEN POINT POINT GEN GEN POINT POINT GEN NUM GEN GEN GEN ANGID GEN NUM GEN GEN ARG GEN",
        " ".join(["STRU"] * 4 + ["COND"] * 12 + ["PROB"] * 3),
    ]
    assert (statement.numbers, statement.arguments) == (["2x+1", "30"], ["x"])


def test_the_papers_view_never_shows_a_value():
    first, second = (token_view(read_statement("Find x.", [f"AB = {n}", f"BC = {n}x"])) for n in (3, 47))
    assert first == second


def test_dropping_repeated_values_renumbers():
    statement, names = read_statement("AB = 5. Find AC.", ["CD = 7", "BA = 5", "BC = 9"]).without_repeated_values()
    assert statement.numbers == ["5", "7", "9"]
    assert names == {"N0": "N0", "N1": "N1", "N2": "N0", "N3": "N2"}


@pytest.mark.parametrize(
    ("typed", "official"),
    [
        ("AB=5", "AB = 5"),
        ("5 = AB", "AB = 5"),
        (" AB = 5 cm. ", "AB = 5"),
        ("AB = 5m", "AB = 5m"),
        ("AB = 5 m", "AB = 5"),
        ("AB = 2x + 3", "AB = 2x+3"),
        ("AB = 2 x − 3", "AB = 2x-3"),
        ("AB = 1,200", "AB = 1200"),
        ("AB ≅ AC", "AB = AC"),
        ("AB = 5√2", r"AB = 5\sqrt{2}"),
        ("AB = sqrt(3)", r"AB = \sqrt{3}"),
        ("AB = 3 1/2", r"AB = 3\frac{1}{2}"),
        ("AB = x² + 1", "AB = x^{2}+1"),
        ("AB = x^2", "AB = x^{2}"),
        (r"$\overline{AB} = 4$", "AB = 4"),
        ("ab = 5", None),
        ("∠ABC = 30°", r"m \angle ABC = 30"),
        ("m∠ABC=30", r"m \angle ABC = 30"),
        ("<ABC = 30", r"m \angle ABC = 30"),
        ("angle ABC = 30 degrees", r"m \angle ABC = 30"),
        (r"\angle ABC = 30^\circ", r"m \angle ABC = 30"),
        ("∠ABC = (2x + 10)°", r"m \angle ABC = (2x+10)"),
        ("arc AB = 70°", r"m \widehat AB = 70"),
        ("AB ⊥ CD", r"AB \perp CD on B"),
        ("AB⊥CD at B", r"AB \perp CD on B"),
        ("AB || CD", r"AB \parallel CD"),
        ("∠ABC = 90°", r"AB \perp BC on B"),
        ("AB = 3,5", None),
        ("AB = 3 4", None),
        ("AB + BC = 10", None),
        ("AB = 2BC", None),
        ("AB = five", None),
        ("AB", "AB"),
    ],
)
def test_a_typed_clause_reads_as_the_official_one_or_is_refused(typed, official):
    if official is None:
        with pytest.raises(InputError, match="clause"):
            read_statement("Find AC.", [*LINES, typed])
    elif "90" in typed:
        assert (
            Scene(read_statement("Find AC.", [*LINES, typed])).perpendicular
            == Scene(read_statement("Find AC.", [*LINES, official])).perpendicular
        )
    else:
        assert read_statement("Find AC.", [*LINES, typed]) == read_statement("Find AC.", [*LINES, official])


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("In △ABC, AB=2x + 1,BC=7cm and ∠B=40°.Find x.", ["2x+1", "7", "40"]),
        ("Find AC when AB = 3 and BC = 4.", ["3", "4"]),
        ("What is the area of a circle of radius 5?", ["5"]),
        ("If ∠1 = 30°, find ∠2.", ["30"]),
        ("Given: AB = 3; BC = 4! Find: AC", ["3", "4"]),
        ("The sides are 3,4 and x. Find x.", None),
    ],
)
def test_numbers_in_typed_text(text, numbers):
    if numbers is None:
        with pytest.raises(InputError, match="3,4"):
            read_statement(text, [])
    else:
        assert read_statement(text, []).numbers == numbers


def test_lines_are_implied_when_none_is_given():
    typed = read_statement("Find AC.", ["AB=3", "BC=4", "AB ⊥ BC"])
    assert typed == read_statement(
        "Find AC.", ["line A C", "line A B", "line B C", "AB=3", "BC=4", r"AB \perp BC on B"]
    )


WORDS = st.sampled_from(
    [
        "AB",
        "AA",
        "A",
        "ABC",
        "ABA",
        "ABCD",
        "=",
        "∠",
        "⊥",
        "∥",
        "~",
        "1",
        "x",
        "m",
        "line",
        "l",
        "⊙",
        "arc",
        "lieson",
        "on",
        "find",
        "square",
        ",",
    ]
)
PHRASES = st.lists(WORDS, min_size=1, max_size=6).map(" ".join)


@given(
    PHRASES | st.text(max_size=20),
    st.lists(
        PHRASES | st.sampled_from([*LINES, "line", "line A", "line A A B", "AB ⊥ AB", "line k ⊥ line n on A"]),
        max_size=3,
    ),
)
def test_any_input_is_laid_out_or_refused(text, clauses):
    try:
        statement = read_statement(text, clauses)
    except InputError:
        return
    for view in (mention_view(statement), token_view(statement)):
        assert {f"N{i}" for i in range(len(statement.numbers))} | set(statement.arguments) == set(view.slots)
        assert all(max(i, j) < len(view.features) for i, j, _ in view.relations)


@given(st.sampled_from(GENERATED), st.randoms(use_true_random=False))
def test_an_augmented_program_still_gives_its_answer(example, random):
    statement, program = augment(statement_of(example.inputs), example.gold["program"], EVERYTHING, random)
    assert execute(program, statement.numbers) == example.gold["answer"]
    assert {token for token in program.split() if token.islower()} <= set(statement.arguments)


@pytest.mark.parametrize("name", [field.name for field in fields(Augmentation) if field.name != "flip"])
def test_each_augmentation_changes_the_problem(name):
    statement = read_statement(
        "Find x.", ["line W W' A", "line A C", r"\odot O lieson A C W", "AC = x", "∠WAC = ∠1 = 5"]
    )
    changed = [augment(statement, "Get x", Augmentation(**{name: 1.0}), Random(seed))[0] for seed in range(8)]
    assert any(other != statement for other in changed)
    assert all(len({t.text for t in other.tokens if t.tag == "POINT"}) == 5 for other in changed)


def test_flips():
    flipped = {flip(np.array([[1, 2], [3, 4]]), 1.0, Random(seed)).item(0) for seed in range(20)}
    assert flipped == {2, 3, 4}


def test_the_default_view_does_not_depend_on_point_names():
    for example in GENERATED[:60]:
        statement = statement_of(example.inputs)
        first = mention_view(statement)
        second = mention_view(augment(statement, "", Augmentation(points=1.0), Random(0))[0])
        assert list(map(set, first.features)) == list(map(set, second.features))
        assert set(first.relations) == set(second.relations)


@pytest.mark.parametrize("draw", SKETCHES)
def test_the_generators_theorems_hold_on_its_coordinates(draw):
    for seed in range(20):
        sketch = draw(Random(seed))
        for operator, *operands in map(str.split, sketch.theorems.split(";")):
            values = [float(name[1:]) if name in CONSTANTS else sketch.measure(name) for name in operands]
            given = " ".join(f"N{i}" for i in range(len(values) - 1))
            assert execute(f"{operator} {given} V0 Get V0", [f"{v:.9f}" for v in values]) == pytest.approx(
                values[-1], abs=2e-3
            )


def test_generated_problems_are_seeded_varied_and_solved():
    assert generate(5, "tests") == GENERATED[:5]
    assert len({example.gold["program"] for example in GENERATED}) > 100
    assert sum("V1" in example.gold["program"] for example in GENERATED) > 30
    for example in GENERATED:
        numbers = statement_of(example.inputs).numbers
        assert execute(example.gold["program"], numbers) == example.gold["answer"] in example.gold["choices"]
        assert verify(example.gold["program"], numbers) is None


@pytest.mark.parametrize("draw", SKETCHES)
def test_relations_agree_with_coordinates(draw):
    sketch = draw(Random(0))
    ends = [(a, b) for line in sketch.lines.split() for a in line for b in line if a != b]
    angles = [
        a + v + b for v, a in ends for w, b in ends if v == w and a < b and 1 < sketch.measure(f"<{a}{v}{b}") < 179
    ]
    names = {point: point for point in sketch.points}
    clauses = [f"line {line}" for line in sketch.lines.split()] + [mark.format(**names) for mark in sketch.marks]
    clauses += [f"{a}{b} = 1" for a, b in ends if a < b][:15] + [f"∠{angle} = 1" for angle in angles[:24]]
    scene = Scene(read_statement(sketch.intro.format(**names) + " Find.", clauses))
    checked = 0
    for i, j, relation in relate(scene):
        if not (scene.mentions[i].slot and scene.mentions[j].slot):
            continue
        a, b = (scene.mentions[k].shapes[0].points for k in (i, j))
        if relation in ("vertical", "linear_pair", "within"):
            first, second = (sketch.measure("<" + "".join(points)) for points in (a, b))
            assert {
                "vertical": abs(first - second),
                "linear_pair": abs(first + second - 180),
                "within": first - second,
            }[relation] < 1e-6
        elif relation in ("parallel", "collinear", "perpendicular"):
            turn = cmath.phase(
                (sketch.points[a[0]] - sketch.points[a[1]]) / (sketch.points[b[0]] - sketch.points[b[1]])
            )
            assert abs((cmath.cos if relation == "perpendicular" else cmath.sin)(turn)) < 1e-6
        elif relation == "faces":
            assert sketch.measure(f"<{b[0]}{a[1]}{b[1]}") == pytest.approx(sketch.measure("<" + "".join(a)))
        else:
            continue
        checked += 1
    assert checked or draw.__name__ == "circle"


def test_masking_follows_berts_shares_and_keeps_the_tags():
    torch.manual_seed(0)
    features = torch.full((200, 100, 4), 7)
    mask = torch.arange(100).expand(200, -1) < 90
    masked, chosen = mask_words(features, mask, 0.3, 5000)
    shown = masked[..., 0][chosen]
    assert chosen[mask].float().mean().item() == pytest.approx(0.3, abs=0.015)
    assert [(shown == word).float().mean().item() for word in (MASK, 7)] == pytest.approx([0.8, 0.1], abs=0.02)
    assert not chosen[~mask].any() and masked[..., 1:].eq(7).all() and masked[~chosen].eq(7).all()


def test_the_paper_recipe_has_the_papers_size():
    task = make_task("geometry", "paper")
    network = task.build_network(task.encoding_class().learn(task.config, GENERATED))
    sizes = {name: sum(p.numel() for p in part.parameters()) / 1e6 for name, part in network.named_children()}
    assert [sizes["encoder"], sizes["vision"], sizes["mixer"], sizes["decoder"] + sizes["head"]] == pytest.approx(
        [4.75, 5.1, 7.1, 5.3], abs=0.05
    )
