"""Generated scenes: coloured signs on a coloured wall, with questions that need their text or their looks."""

from collections.abc import Iterator
from functools import cache
from random import Random
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from mmreason.data.examples import Example
from mmreason.data.images import png_bytes

SIZE, ROWS, QUESTIONS_PER_SCENE = 192, 3, 4
_SIGNS = {
    "red": (215, 35, 35),
    "green": (30, 160, 50),
    "blue": (35, 80, 220),
    "yellow": (240, 215, 30),
    "purple": (150, 40, 165),
}
_WALLS = {"white": (240, 240, 240), "grey": (100, 100, 100), "black": (20, 20, 20), "pink": (250, 170, 210)}
_WORDS = (
    "exit open closed stop sale hotel cafe bank park museum station market bakery school taxi police library garden "
    "pizza books music cinema harbor bridge airport tickets office flowers coffee dentist garage welcome"
).split()


class Sign(NamedTuple):
    text: str
    colour: str


def generate(count: int, seed: str) -> list[Example]:
    random, examples = Random(f"textvqa {seed}"), list[Example]()
    while len(examples) < count:
        texts = random.sample([*random.sample(_WORDS, ROWS - 1), str(random.randint(11, 999))], ROWS)
        signs = list(map(Sign, texts, random.sample(list(_SIGNS), ROWS)))
        wall = random.choice(list(_WALLS))
        scene = _draw(random, signs, wall) | {"image_id": f"generated-{random.getrandbits(64):016x}"}
        for question, answer, kind in random.sample(list(_questions(random, signs, wall)), QUESTIONS_PER_SCENE):
            gold = {"answers": [answer], "kind": kind}
            examples.append(Example(str(len(examples)), scene | {"question": question}, gold))
    return examples[:count]


def _questions(random: Random, signs: list[Sign], wall: str) -> Iterator[tuple[str, str, str]]:
    sign, (place, row) = random.choice(signs), random.choice([("top", 0), ("middle", 1), ("bottom", 2)])
    colour = random.choice([sign.colour, random.choice(sorted(_SIGNS.keys() - {sign.colour for sign in signs}))])
    yield f"what does the {sign.colour} sign say?", sign.text, "picture: text by colour"
    yield f"what color is the {place} sign?", signs[row].colour, "picture: colour by place"
    yield "what color is the wall?", wall, "picture: the wall"
    yield f"is there a {colour} sign?", "yes" if colour == sign.colour else "no", "picture: yes or no"
    yield "what number is shown?", next(sign.text for sign in signs if sign.text.isdigit()), "text: the number"
    place, row = random.choice([("top", 0), ("middle", 1), ("bottom", 2)])
    yield f"what does the {place} sign say?", signs[row].text, "text: by place"


def _draw(random: Random, signs: list[Sign], wall: str) -> dict[str, Any]:
    """The picture, with the tokens and boxes of a perfect OCR."""

    def shade(colour: tuple[int, int, int]) -> tuple[int, ...]:
        return tuple(level + random.randint(-12, 12) for level in colour)

    picture, boxes = Image.new("RGB", (SIZE, SIZE), shade(_WALLS[wall])), []
    pen = ImageDraw.Draw(picture)
    for row, sign in enumerate(signs):
        font = _font(random.randint(18, 24))
        left, top, right, bottom = font.getbbox(sign.text.upper())
        x, y = (
            random.uniform(16, SIZE - 16 - right),
            (row + 0.5) * SIZE / ROWS - (top + bottom) / 2 + random.uniform(-6, 6),
        )
        pen.rounded_rectangle(
            [x + left - 14, y + top - 12, x + right + 14, y + bottom + 12], 5, shade(_SIGNS[sign.colour])
        )
        pen.text((x, y), sign.text.upper(), "black" if sign.colour == "yellow" else "white", font)
        boxes.append([round(side / SIZE, 4) for side in (x + left, y + top, right - left, bottom - top)])
    return {"image": png_bytes(picture), "ocr_tokens": [sign.text.upper() for sign in signs], "ocr_boxes": boxes}


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)
