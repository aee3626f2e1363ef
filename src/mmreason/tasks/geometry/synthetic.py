"""A seeded generator of problems: it draws a figure, picks what to ask, and works back to what must be given."""

import cmath
import math
from random import Random

from PIL import Image, ImageDraw, ImageFont

from mmreason.data.examples import Example
from mmreason.data.images import png_bytes
from mmreason.errors import InputError
from mmreason.tasks.geometry.executor import execute
from mmreason.tasks.geometry.program import CONSTANTS, canonical, rename
from mmreason.tasks.geometry.sketches import SKETCHES, Sketch

MAX_STEPS = 3
DIAGRAM_SIZE = 192
_POINT_NAMES = "ABCDEFGHJKLMNPQRSTUVWXYZ"
_QUESTIONS = ("Find {}.", "Find {}.", "What is {}?", "Determine {}.")
_FONT = ImageFont.load_default(13)


def generate(count: int, seed: str) -> list[Example]:
    random = Random(seed)
    examples: list[Example] = []
    while len(examples) < count:
        if example := _problem(f"generated_{len(examples)}", random.choice(SKETCHES)(random), random):
            examples.append(example)
    return examples


def _derive(sketch: Sketch, random: Random) -> tuple[str, list[list[str]], list[str]]:
    """A measure to ask for, the steps that lead to it, and the measures that those steps start from."""
    theorems = [theorem.split() for theorem in sketch.theorems.split(";")]
    random.shuffle(theorems)
    last = theorems.pop()
    target = random.choice(_measures(last))
    steps, givens = [last], [name for name in _measures(last) if name != target]
    for theorem in theorems:
        used = {name for step in steps for name in step}
        shared = [name for name in _measures(theorem) if name in used]
        fresh = [name for name in _measures(theorem) if name not in used]
        fits = len(steps) < MAX_STEPS and fresh and shared and set(shared) <= set(givens)
        if fits and random.random() < 0.5:
            givens.remove(random.choice(shared))
            steps, givens = [theorem, *steps], givens + fresh
    return target, steps, givens


def _measures(step: list[str]) -> list[str]:
    return [operand for operand in step[1:] if operand not in CONSTANTS]


def _problem(name: str, sketch: Sketch, random: Random) -> Example | None:
    target, steps, givens = _derive(sketch, random)
    letters = dict(zip(sketch.points, random.sample(_POINT_NAMES, len(sketch.points)), strict=True))

    def written(measure: str) -> str:
        points = "".join(letters.get(letter, "") for letter in measure)[:: random.choice((1, -1))]
        return (
            f"the {measure}"
            if measure in sketch.totals
            else {"<": r"m \angle ", "~": r"m \widehat "}.get(measure[0], "") + points
        )

    values = {given: f"{round(sketch.measure(given), 2):g}" for given in givens}
    question, asked, truth = written(target), target, sketch.measure(target)
    if target not in sketch.totals and random.random() < 0.4:
        factor, offset = random.choice([(1, 0), (random.randint(2, 6), random.randint(-9, 9))])
        question = asked = random.choice("xxyz")
        values[target] = f"{factor if factor > 1 else ''}{asked}{f'{offset:+d}' if offset else ''}"
        truth = (truth - offset) / factor
    in_text = [
        measure for measure in values if measure in sketch.totals or (measure != target and random.random() < 0.2)
    ]
    in_clauses = random.sample([measure for measure in values if measure not in in_text], len(values) - len(in_text))

    stated = [f"{written(m)} {'is' if m in sketch.totals else '='} {values[m]}" for m in in_text]
    sentences = [sketch.intro.format(**letters), f"{' and '.join(stated)}." if stated else ""]
    text = " ".join(filter(None, [*sentences, random.choice(_QUESTIONS).format(question)]))
    clauses = ["line " + " ".join(map(letters.__getitem__, line)) for line in sketch.lines.split()]
    if sketch.circle:
        clauses.append(
            rf"\odot {letters[sketch.circle[0]]} lieson " + " ".join(map(letters.__getitem__, sketch.circle[1:]))
        )
    clauses += [mark.format(**letters) for mark in sketch.marks] + [f"{written(m)} = {values[m]}" for m in in_clauses]

    slots = {measure: f"N{i}" for i, measure in enumerate(in_text + in_clauses)}
    derived = dict.fromkeys(measure for step in steps for measure in _measures(step) if measure not in slots)
    slots |= {measure: f"V{i}" for i, measure in enumerate(derived)}
    program = canonical(rename(" ".join(token for step in [*steps, ["Get", asked]] for token in step), slots))
    try:
        answer = execute(program, [values[measure] for measure in in_text + in_clauses])
    except InputError:
        return None
    if not math.isclose(answer, truth, rel_tol=0.01, abs_tol=0.01):  # rounding the givens moved it too far
        return None
    choices = sorted({answer, *(round(answer * factor + 1, 3) for factor in random.sample((0.5, 0.75, 1.5, 2, 3), 3))})
    inputs = {"text": text, "clauses": clauses, "diagram": _draw(sketch, letters, random)}
    return Example(name, inputs, {"program": program, "answer": answer, "choices": choices, "type": sketch.kind})


def _draw(sketch: Sketch, letters: dict[str, str], random: Random) -> bytes:
    turn = cmath.rect(1, random.uniform(-0.4, 0.4))
    points = list(sketch.points.values())
    middle = sketch.points[sketch.circle[0]] if sketch.circle else sum(points) / len(points)
    scale = 0.4 * DIAGRAM_SIZE / max(abs(point - middle) for point in points)
    offsets = {name: ((point - middle) * turn * scale).conjugate() for name, point in sketch.points.items()}

    def pixel(offset: complex) -> tuple[float, float]:
        return DIAGRAM_SIZE / 2 + offset.real, DIAGRAM_SIZE / 2 + offset.imag

    image = Image.new("L", (DIAGRAM_SIZE, DIAGRAM_SIZE), "white")
    pen = ImageDraw.Draw(image)
    for line in sketch.lines.split():
        pen.line([pixel(offsets[line[0]]), pixel(offsets[line[-1]])], "black", 2)
    if sketch.circle:
        reach = abs(offsets[sketch.circle[1]]) * (1 + 1j)
        pen.ellipse([pixel(-reach), pixel(reach)], outline="black", width=2)
    for name, offset in offsets.items():
        pen.text(pixel(offset + cmath.rect(10, cmath.phase(offset) + 0.6)), letters[name], "black", _FONT, "mm")
    return png_bytes(image)
