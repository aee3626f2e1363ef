"""TextVQA as the engine sees it. What needs torch is imported where it is used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmreason.data.examples import Batch, Encoding, Example, Inputs
from mmreason.data.records import RECORD_SUFFIXES, text_field
from mmreason.engine.task import Flag, Published, Task
from mmreason.errors import InputError, unknown
from mmreason.tasks.textvqa.bounds import heuristics
from mmreason.tasks.textvqa.config import TextVqaConfig
from mmreason.tasks.textvqa.explain import TextVqaPrediction
from mmreason.tasks.textvqa.layout import PICTURE_SUFFIXES, holds_questions
from mmreason.tasks.textvqa.metrics import METRICS, OFFICIAL_SIZES, PUBLISHED_VAL, score_answers
from mmreason.tasks.textvqa.needs import count_inputs, needs_of
from mmreason.tasks.textvqa.ocr import ocr_inputs
from mmreason.tasks.textvqa.reader import MAX_QUESTION_CHARACTERS, read_evalai, read_questions, read_split, write_evalai

if TYPE_CHECKING:
    from torch import nn

_FIELDS = ("question", "image", "ocr_tokens", "ocr_boxes", "regions")


class TextVqaTask(Task):
    config: TextVqaConfig
    schema = TextVqaConfig
    metrics = METRICS
    test_splits = ("val",)
    suffixes = RECORD_SUFFIXES
    flags = (
        Flag(("--image",), "image", "a photograph"),
        Flag(("--question",), "question", "the question"),
        Flag(("--ocr-tokens",), "ocr_tokens", "its words, with spaces between them (default: read them by OCR)"),
    )

    def read(self, path: Path, split: str | None) -> list[Example]:
        return read_split(path, split, self.config.data)

    def read_file(self, path: Path) -> list[Example]:
        if path.suffix.lower() in PICTURE_SUFFIXES:
            raise InputError(f"{path} is a picture; give it as --image, with a --question")
        return read_questions([path], path, self.config.data)

    def input_files(self, folder: Path) -> list[Path]:
        return [file for file in super().input_files(folder) if holds_questions(file.relative_to(folder))]

    def typed_inputs(self, **fields: Any) -> Inputs:
        from mmreason.data.images import given_picture

        if strays := fields.keys() - set(_FIELDS):
            raise unknown("field", min(strays), _FIELDS)
        inputs: dict[str, Any] = {"question": text_field(fields, "question", MAX_QUESTION_CHARACTERS)}
        if fields.get("image") is not None:
            inputs["image"] = given_picture(fields["image"])
        if fields.get("regions") is not None:
            inputs["regions"] = Path(str(fields["regions"])).expanduser()
        return inputs | ({} if fields.get("ocr_tokens") is None else ocr_inputs(fields))

    def generate(self, count: int, seed: str) -> list[Example]:
        from mmreason.tasks.textvqa.synthetic import generate

        return generate(count, seed)

    def identity(self, inputs: Inputs) -> str:
        """Open Images' ids name one picture everywhere. Shorter ones may be a file's own numbering."""
        picture = inputs.get("image_id", "")
        details = (
            [] if len(picture) == 16 else [getattr(inputs.get("image"), "name", ""), *inputs.get("ocr_tokens", [])]
        )
        return " ".join([picture, *details, *inputs["question"].lower().split()])

    def encoding_class(self) -> type[Encoding]:
        from mmreason.tasks.textvqa.lorra_encoding import LorraEncoding
        from mmreason.tasks.textvqa.runs_encoding import RunsEncoding

        return LorraEncoding if self.config.model.design == "lorra" else RunsEncoding

    def build_network(self, encoding: Any) -> nn.Module:
        from mmreason.tasks.textvqa.lorra import Lorra
        from mmreason.tasks.textvqa.model import RunsNetwork
        from mmreason.tasks.textvqa.spans import SpansNetwork

        model = self.config.model
        if model.design == "runs":
            return SpansNetwork(encoding) if model.spans else RunsNetwork(encoding)
        if model.spans or model.encoder or model.text:
            raise InputError("the design 'lorra' takes no model.text, model.encoder or model.spans; set them to null")
        return Lorra(encoding)

    def decode(self, network: Any, encoding: Any, batch: Batch, inputs: Sequence[Inputs]) -> list[TextVqaPrediction]:
        return [
            replace(answer, tokens=tokens, boxes=boxes.tolist(), question=given["question"], picture=given.get("image"))
            for answer, tokens, boxes, given in zip(
                network.answer(batch), batch["tokens"], batch["boxes"], inputs, strict=True
            )
        ]

    def score(self, examples: Sequence[Example], submissions: Mapping[str, Any]) -> dict[str, Any]:
        return score_answers(examples, submissions)

    def write_submissions(self, path: Path, submissions: Mapping[str, Any]) -> None:
        write_evalai(path, submissions)

    def read_submissions(self, path: Path) -> Mapping[str, Any]:
        return read_evalai(path)

    def official_size(self, split: str) -> int | None:
        return OFFICIAL_SIZES.get(split)

    def published(self, split: str) -> list[Published]:
        return PUBLISHED_VAL if split == "val" else []

    def training_notes(self, examples: Sequence[Example]) -> list[str]:
        model, counts = self.config.model, count_inputs(examples)
        needs = needs_of(model, examples)
        wanted = {
            "ocr": model.ocr,
            "boxes": model.ocr and model.boxes and model.design == "runs",
            "pictures": model.pictures,
        }
        shown = counts | {"boxes": sum(bool(example.inputs.get("ocr_boxes")) for example in examples)}
        notes = [
            f"The data lacks {name.replace('ocr', 'OCR tokens')}: "
            f"{shown[name]:,} of {len(examples):,} training questions have them, so the model uses none."
            for name, is_wanted in wanted.items()
            if is_wanted and not getattr(needs, name) and 2 * counts[name] <= len(examples)
        ]
        if needs.ocr and (files := _ocr_files(examples)):
            notes.append(
                f"Training OCR: {', '.join(f'{count:,} questions from {name}' for name, count in files.items())}."
            )
        return notes

    def inspect(self, splits: Mapping[str, Sequence[Example]]) -> dict[str, Any]:
        train = splits.get("train", [])
        return {
            name: row | {"accuracy": heuristics(splits[name], train)} for name, row in super().inspect(splits).items()
        }

    def statistics(self, examples: Sequence[Example]) -> dict[str, Any]:
        return {
            "pictures": len({example.inputs["image_id"] for example in examples if not example.fault}),
            "with answers": sum(example.gold is not None for example in examples),
            "with the picture": count_inputs(examples)["pictures"],
            "with OCR boxes": sum(bool(example.inputs.get("ocr_boxes")) for example in examples),
            "with OCR from": _ocr_files(examples),
        } | super().statistics(examples)


def _ocr_files(examples: Sequence[Example]) -> dict[str, int]:
    return dict(Counter(example.inputs["ocr_file"] for example in examples if "ocr_file" in example.inputs))
