"""A picture's tokens and their boxes: from OCR files in Rosetta's layout, or from an engine."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmreason.data.records import read_records, record_id, whole_characters
from mmreason.errors import InputError

if TYPE_CHECKING:
    from PIL import Image

MAX_TOKENS = 5000
MAX_TOKEN_CHARACTERS = 1000

Box = list[float]  # left, top, width and height, as fractions of the picture


class RapidOcr:
    """An engine is called with an upright RGB picture, and gives its words in reading order, and their boxes."""

    def __init__(self, *, min_score: float = 0.5) -> None:
        try:
            from rapidocr import RapidOCR

            self._engine = RapidOCR(params={"Global.log_level": "error", "Global.text_score": min_score})
        except ImportError as error:
            raise InputError(f"reading a picture's text needs `pip install 'mmreason[ocr]'` ({error})") from None

    def __call__(self, picture: "Image.Image") -> tuple[list[str], list[Box]]:
        from PIL import ImageOps

        # The detector enlarges a picture until its shorter side is long enough, which a strip would not survive.
        side = max(picture.size)
        padded = ImageOps.expand(picture, (0, 0, *(max(0, side // 4 - n, 32 - n) for n in picture.size)), "white")
        result: Any = self._engine(padded, return_word_box=True)
        lines = zip(result.txts, result.word_results, strict=True) if getattr(result, "txts", None) else ()
        words = [word for text, pieces in lines for word in whole_words(text, pieces)]
        boxes = []
        for _, corners in words:
            (left, right), (top, bottom) = ((min(axis), max(axis)) for axis in zip(*corners, strict=True))
            extents = (left, top, right - left, bottom - top)
            boxes.append([round(float(extent) / n, 4) for extent, n in zip(extents, picture.size * 2, strict=True)])
        return [word for word, _ in words], boxes


def whole_words(line: str, pieces: Iterable[tuple[str, float, Any]]) -> list[tuple[str, list[Any]]]:
    """Each word with its corners. RapidOCR cuts a line into single characters if any of them is Chinese."""
    words: list[tuple[str, list[Any]]] = []
    end = -1
    for piece, _, corners in pieces:
        if (piece := piece.strip()) and corners is not None:
            start = line.find(piece, max(end, 0))
            if words and start == end and piece.isascii() == words[-1][0].isascii():
                words[-1] = words[-1][0] + piece, [*words[-1][1], *corners]
            else:
                words.append((piece, list(corners)))
            end = start + len(piece) if start >= 0 else end
    return words


def read_ocr_file(path: Path) -> dict[str, Any]:
    """Each picture's record, by its id."""
    content = read_records(path)
    rows = content.get("data", [content]) if isinstance(content, Mapping) else content
    if not isinstance(rows, list):
        raise InputError(f"{path} must hold a list `data`, with an `image_id` and `ocr_tokens` in each entry")
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping) or "image_id" not in row or not {"ocr_tokens", "ocr_info"} & row.keys():
            raise InputError(f"{path}: entry {number} lacks its `image_id` or its `ocr_tokens`")
    return {record_id(row, "image_id", ""): row for row in rows}


def ocr_inputs(record: Mapping[str, Any]) -> dict[str, Any]:
    """`ocr_tokens`, and `ocr_boxes` where the record has boxes."""
    tokens, boxes, info = record.get("ocr_tokens"), record.get("ocr_boxes"), record.get("ocr_info")
    tokens = tokens.split(maxsplit=MAX_TOKENS) if isinstance(tokens, str) else tokens
    if any(isinstance(items, list | tuple) and len(items) > MAX_TOKENS for items in (tokens, boxes, info)):
        raise InputError(f"its OCR is past the limit of {MAX_TOKENS:,} tokens")
    try:
        if info:
            tokens = [entry["word"] for entry in info] if tokens is None else tokens
            sides = ("top_left_x", "top_left_y", "width", "height")
            boxes = [[entry["bounding_box"][side] for side in sides] for entry in info]
        boxes = None if boxes is None else [[float(side) for side in box] for box in boxes]
    except (KeyError, OverflowError, TypeError, ValueError):
        raise InputError("each OCR box needs four numbers: top_left_x, top_left_y, width and height") from None
    tokens = [] if tokens is None else tokens
    if not isinstance(tokens, list | tuple) or not all(type(token) in (str, int, float) for token in tokens):
        raise InputError("its ocr_tokens must be a list of strings")
    words = [whole_characters(str(token)) for token in tokens]
    if any(len(word) > MAX_TOKEN_CHARACTERS for word in words):
        raise InputError(f"one of its OCR tokens is past the limit of {MAX_TOKEN_CHARACTERS:,} characters")
    if boxes is None and words:
        return {"ocr_tokens": words}
    if len(boxes or []) != len(words):
        raise InputError(f"it has {len(words)} OCR tokens and {len(boxes or [])} boxes")
    if not all(len(box) == 4 and all(math.isfinite(side) and abs(side) <= 4 for side in box) for box in boxes or []):
        raise InputError("an OCR box is its left, top, width and height as fractions of the picture, not in pixels")
    return {"ocr_tokens": words, "ocr_boxes": boxes or []}
