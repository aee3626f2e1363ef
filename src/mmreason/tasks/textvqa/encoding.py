"""What both designs' encodings share: the answer vocabulary, the inputs that are used, OCR and picture features."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from mmreason import registry
from mmreason.data.batches import length_mask, pad
from mmreason.data.cache import digest
from mmreason.data.examples import Batch, Encoding, Example, Inputs, Row
from mmreason.data.files import read_json, write_json
from mmreason.data.images import Picture, open_picture
from mmreason.data.sources import files_in
from mmreason.errors import InputError
from mmreason.tasks.textvqa.candidates import count_answers, vocabulary_of
from mmreason.tasks.textvqa.config import TextVqaConfig
from mmreason.tasks.textvqa.metrics import soft_scores
from mmreason.tasks.textvqa.needs import Needs, needs_of
from mmreason.tasks.textvqa.ocr import ocr_inputs
from mmreason.tasks.textvqa.pictures import FeatureStore, read_features

UNREACHABLE = "its answer is neither in the vocabulary nor among its OCR tokens"


class TextVqaEncoding(Encoding):
    usual_length = 64

    def __init__(self, config: TextVqaConfig, learned: dict[str, Any], stores: dict[str, FeatureStore]) -> None:
        self.config, self.learned, self.stores = config, learned, stores
        self.needs, self.answer_counts = Needs(**learned["needs"]), learned["answers"]
        self.answers = vocabulary_of(self.answer_counts, config.model.answers, config.model.min_count)
        self.answer_index = {answer: i for i, answer in enumerate(self.answers)}
        self.copies = config.model.copy and self.needs.ocr
        if not self.answers and not self.copies:
            raise InputError("the model could give no answer: it has no OCR to copy, and its vocabulary is empty")
        self._last_read: tuple[str, dict[str, Any]] = ("", {})

    @staticmethod
    @abstractmethod
    def clean(answer: str) -> str:
        """The form in which answers and tokens are compared."""

    @abstractmethod
    def learn_text(self, examples: Sequence[Example]) -> None: ...

    @abstractmethod
    def load_text(self, folder: Path) -> None: ...

    @classmethod
    def learn(cls, config: TextVqaConfig, examples: Sequence[Example]) -> Self:
        usable = [example for example in examples if not example.fault]
        needs = needs_of(config.model, usable)
        learned: dict[str, Any] = {"needs": needs._asdict(), "answers": count_answers(usable, cls.clean)}
        if needs.region_files:
            first = next(example.inputs["regions"] for example in usable if "regions" in example.inputs)
            learned["region_width"] = read_features(first).shape[1]
        stores = {name: FeatureStore.fetch(name, part) for name, part in _extractors(config, needs).items()}
        encoding = cls(config, learned, stores)
        encoding.learn_text(usable)
        return encoding

    @classmethod
    def load(cls, config: TextVqaConfig, folder: Path) -> Self:
        learned = read_json(folder / "encoding.json")
        parts = _extractors(config, Needs(**learned["needs"]))
        encoding = cls(config, learned, {name: FeatureStore.load(name, part, folder) for name, part in parts.items()})
        encoding.load_text(folder)
        return encoding

    @classmethod
    def settings(cls, config: TextVqaConfig) -> Any:
        model = asdict(config.model) | {"text": (config.model.text or {}).get("model"), "width": 0, "lorra": 0}
        # Rows point at region files, so equal files in another place need rows of their own.
        regions = config.data.regions and [
            *map(str, files_in(Path(config.data.regions).expanduser().absolute(), ".npy"))
        ]
        return [model, config.data.ocr_engine, config.data.fasttext, config.augment.repair > 0, regions]

    def save(self, folder: Path) -> None:
        write_json(folder / "encoding.json", self.learned)
        for store in self.stores.values():
            store.save(folder)

    @property
    def feature_widths(self) -> dict[str, int]:
        from_files = {"regions": self.learned["region_width"]} if self.needs.region_files else {}
        return {name: store.width for name, store in self.stores.items()} | from_files

    def encode(self, inputs: Inputs, gold: Mapping[str, Any] | None = None) -> Row:
        self.needs.check(inputs)
        ocr = {} if not self.needs.ocr else inputs if "ocr_tokens" in inputs else self._read_picture(inputs["image"])
        slots = self.config.model.slots
        # Arrow takes a column's type from the first rows, and an empty list has none: hence the blank at the end.
        row: Row = {
            "question": inputs["question"],
            "tokens": [*ocr.get("ocr_tokens", [])[:slots], ""],
            "boxes": np.array(ocr.get("ocr_boxes", [])[:slots], np.float64).ravel(),
        }
        row |= {name: store.add(inputs["image"]) for name, store in self.stores.items()}
        if self.needs.region_files:
            row["regions"] = str(inputs["regions"].absolute())
            if (width := read_features(inputs["regions"]).shape[1]) != self.learned["region_width"]:
                raise InputError(
                    f"{inputs['regions']} has features of width {width}, not {self.learned['region_width']}"
                )
        if gold is not None:
            scores = soft_scores([self.clean(answer) for answer in gold["answers"]])
            row |= {"answers": list(scores), "scores": list(scores.values())}
        return row

    def collate(self, rows: Sequence[Row]) -> Batch:
        batch: Batch = {
            "tokens": [row["tokens"][:-1] for row in rows],
            "boxes": [np.reshape(row["boxes"], (-1, 4)) for row in rows],
        }
        for name in self.feature_widths:
            store = self.stores.get(name)
            features = [read_features(Path(row[name])) if store is None else store[row[name]] for row in rows]
            batch |= {name: pad(features, np.float32), f"{name}_mask": length_mask(list(map(len, features)))}
        return batch

    def __getstate__(self) -> dict[str, Any]:
        """A loader's worker only makes batches, and an OCR engine can't be handed to it."""
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    @cached_property
    def _engine(self) -> Any:
        return registry.build("ocr", self.config.data.ocr_engine)

    def _read_picture(self, picture: Picture) -> dict[str, Any]:
        """Remembers the last one, since a picture's questions come together."""
        if (key := digest(picture)) != self._last_read[0]:
            image = open_picture(picture)
            tokens, boxes = self._engine(image)
            self._last_read = key, ocr_inputs({"ocr_tokens": tokens, "ocr_boxes": boxes})
        return self._last_read[1]


def _extractors(config: TextVqaConfig, needs: Needs) -> dict[str, Any]:
    detects = config.model.design == "lorra" and not needs.region_files
    parts = {"grid": config.model.grid, "regions": config.model.regions if detects else None}
    return {name: part for name, part in parts.items() if part is not None and needs.pictures}
