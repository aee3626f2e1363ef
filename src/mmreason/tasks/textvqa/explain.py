"""An answer with its evidence, and its picture: the photograph, the OCR boxes and the copied words."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

from mmreason.engine.task import Prediction
from mmreason.errors import InputError
from mmreason.tasks.textvqa.ocr import Box

_HOW = {
    "copied": "copied from the picture's text",
    "respelt": "not copied: the vocabulary's nearest answer to the picture's text",
    "vocabulary": "not copied: from the vocabulary",
    "none": "there was nothing to copy",
}


@dataclass(repr=False, eq=False)
class TextVqaPrediction(Prediction):
    source: str = "vocabulary"  # a key of _HOW
    positions: list[int] = field(default_factory=list)  # of the tokens that it rests on
    tokens: list[str] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    question: str = ""
    picture: Any = None

    @property
    def copied(self) -> bool:
        return self.source == "copied"

    def evidence(self) -> dict[str, Any]:
        ocr = {"ocr_tokens": self.tokens} | ({"ocr_boxes": self.boxes} if self.boxes else {})
        return {"copied": self.copied, "source": self.source, "positions": self.positions} | ocr

    def __str__(self) -> str:
        return f"{self.id}: {self.answer}  ({_HOW[self.source]}; confidence {self.confidence:.2f})"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        words = [
            f"<mark>{escape(token)}</mark>" if i in self.positions else escape(token)
            for i, token in enumerate(self.tokens)
        ]
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="max-width: 640px"><p><b>{escape(self.question)}</b></p>'
            f"{self._drawing()}<p>OCR: {' · '.join(words) or 'no text'}</p>"
            f'<pre style="white-space: pre-wrap">{escape(str(self))}</pre></div>'
        )

    def draw(self, size: int = 640) -> Any:
        """The picture as a PIL image, with every token's box in blue and those of the answer in red."""
        from PIL import ImageDraw

        from mmreason.data.images import open_picture

        if self.picture is None:
            raise InputError("this prediction was made without a picture")
        image = open_picture(self.picture)
        image.thumbnail((size, size))
        pen = ImageDraw.Draw(image)
        for i in sorted(range(len(self.boxes)), key=self.positions.__contains__):
            left, top, width, height = (side * n for side, n in zip(self.boxes[i], image.size * 2, strict=True))
            corners = [*sorted([left, left + width]), *sorted([top, top + height])]
            colour, weight = ("#ff1f1f", 3) if i in self.positions else ("#19a7ff", 1)
            pen.rectangle([corners[0] - 1, corners[2] - 1, corners[1] + 1, corners[3] + 1], outline="white")
            pen.rectangle([corners[0], corners[2], corners[1], corners[3]], outline=colour, width=weight)
        return image

    def _drawing(self) -> str:
        from mmreason.data.images import data_url

        try:
            return f'<img alt="the picture with its OCR boxes" src="{data_url(self.draw(), 640)}">'
        except InputError as error:  # a model that reads only tokens has answered all the same
            return "" if self.picture is None else f"<p>{escape(str(error))}</p>"
