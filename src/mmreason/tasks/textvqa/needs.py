"""Which inputs a model uses: those that its config allows and most of its training data had."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mmreason.data.examples import Example, Inputs
from mmreason.errors import InputError
from mmreason.tasks.textvqa.config import TextVqaModel

_PRESENT: dict[str, Callable[[Inputs], bool]] = {
    "ocr": lambda inputs: "ocr_tokens" in inputs or "image" in inputs,  # an engine reads a picture
    "boxes": lambda inputs: "ocr_boxes" in inputs or ("ocr_tokens" not in inputs and "image" in inputs),
    "pictures": lambda inputs: "image" in inputs,
    "region_files": lambda inputs: "regions" in inputs,
}
_MISSING = {
    "ocr": "OCR tokens, or a picture to read them from",
    "boxes": "the boxes of the OCR tokens",
    "pictures": "the picture",
    "region_files": "the picture's region features; name their folder with data.regions",
}


class Needs(NamedTuple):
    ocr: bool
    boxes: bool
    pictures: bool
    region_files: bool

    def check(self, inputs: Inputs) -> None:
        for name, needed in self._asdict().items():
            if needed and not _PRESENT[name](inputs):
                raise InputError(f"this model needs {_MISSING[name]}")


def needs_of(model: TextVqaModel, examples: Sequence[Example]) -> Needs:
    has = {name: 2 * count > len(examples) for name, count in count_inputs(examples).items()}
    is_lorra, ocr = model.design == "lorra", model.ocr and has["ocr"]
    region_files = is_lorra and model.pictures and has["region_files"]
    looks = not is_lorra or model.grid is not None or (model.regions is not None and not region_files)
    boxes = ocr and model.boxes and has["boxes"] and not is_lorra
    return Needs(ocr, boxes, model.pictures and has["pictures"] and looks, region_files)


def count_inputs(examples: Sequence[Example]) -> dict[str, int]:
    return {name: sum(is_present(example.inputs) for example in examples) for name, is_present in _PRESENT.items()}
