"""Handwriting as the engine sees it. What needs torch is imported where it is used."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mmreason.data.examples import Batch, Encoding, Example, Inputs
from mmreason.data.files import parse_json, write_text
from mmreason.data.records import JSON_SUFFIXES
from mmreason.engine.task import Flag, Published, Task
from mmreason.errors import unknown
from mmreason.tasks.handwriting.config import HandwritingConfig
from mmreason.tasks.handwriting.explain import HandwritingPrediction, Reading
from mmreason.tasks.handwriting.grammar import is_well_formed
from mmreason.tasks.handwriting.ink import ink_from
from mmreason.tasks.handwriting.metrics import METRICS, TEST_SIZES, published_rows, score_latex
from mmreason.tasks.handwriting.points import unit_ink
from mmreason.tasks.handwriting.reader import TEST_SPLITS, read_captions, read_ink_file, read_json_inks, read_split
from mmreason.tasks.handwriting.synthetic import generate

if TYPE_CHECKING:
    from mmreason.tasks.handwriting.encoding import HandwritingEncoding
    from mmreason.tasks.handwriting.model import HandwritingNetwork
    from mmreason.tasks.handwriting.module import HandwritingModule


class HandwritingTask(Task):
    config: HandwritingConfig
    schema = HandwritingConfig
    metrics = METRICS
    test_splits = TEST_SPLITS
    suffixes = (".inkml", ".xml", *JSON_SUFFIXES)
    flags = (Flag(("--strokes",), "strokes", "the ink as JSON: [[[x, y], [x, y], ...], ...], with y downwards"),)
    predictions_suffix = ".txt"
    format_1_defaults = (("model.channels", 0), ("augment.graft", 0), ("augment.reorder", 0), ("train.steps", 3200))

    def read(self, path: Path, split: str | None) -> list[Example]:
        return read_split(path, split)

    def read_file(self, path: Path) -> list[Example]:
        return read_json_inks(path) if path.suffix.lower() in JSON_SUFFIXES else [read_ink_file(path)]

    def typed_inputs(self, **fields: Any) -> Inputs:
        if strays := fields.keys() - {"strokes"}:
            raise unknown("field", min(strays), ["strokes"])
        strokes = fields.get("strokes")
        return {"strokes": ink_from(parse_json(strokes, "the ink") if isinstance(strokes, str) else strokes)}

    def generate(self, count: int, seed: str) -> list[Example]:
        return generate(count, seed)

    def identity(self, inputs: Inputs) -> str:
        return hashlib.sha256(np.concatenate(unit_ink(inputs["strokes"])).round(5).astype("<f4").tobytes()).hexdigest()

    def encoding_class(self) -> type[Encoding]:
        from mmreason.tasks.handwriting.encoding import HandwritingEncoding

        return HandwritingEncoding

    def build_network(self, encoding: HandwritingEncoding) -> HandwritingNetwork:
        from mmreason.tasks.handwriting.model import HandwritingNetwork

        return HandwritingNetwork(self.config.model, encoding)

    def build_module(self, network: HandwritingNetwork, encoding: HandwritingEncoding) -> HandwritingModule:
        from mmreason.tasks.handwriting.module import HandwritingModule

        return HandwritingModule(network, self.config, len(encoding.vocabulary))

    def decode(
        self, network: HandwritingNetwork, encoding: HandwritingEncoding, batch: Batch, inputs: Sequence[Inputs]
    ) -> list[HandwritingPrediction]:
        read, search, words = network(batch), self.config.search, encoding.vocabulary.words
        predictions = []
        for i, (example, found) in enumerate(zip(inputs, network.search(read, search), strict=True)):
            found = [hypothesis for hypothesis in found if hypothesis.score >= found[0].score - search.margin]
            if search.per_token:
                found.sort(key=lambda hypothesis: -hypothesis.score / (len(hypothesis.tokens) + 1))
            readings = [
                Reading(" ".join(words[t] for t in h.tokens), math.exp(h.score)) for h in found[: search.readings]
            ]
            ink, attention = example["strokes"], None
            if found and (trace := found[0].trace) is not None:
                drawn = [number for number, stroke in enumerate(ink) if len(stroke)]
                attention = np.zeros((len(trace), 2, len(ink)), np.float32)
                on_strokes = trace if read.shares is None else trace @ read.shares[i].T
                attention[..., drawn] = on_strokes[..., : len(drawn)].cpu().numpy()
            answer, confidence = readings[0] if readings else ("", 0.0)
            predictions.append(
                HandwritingPrediction("", answer, confidence, "", ink, readings, attention, self.config.model.posterior)
            )
        return predictions

    def score(self, examples: Sequence[Example], submissions: Mapping[str, Any]) -> dict[str, Any]:
        return score_latex(examples, submissions)

    def write_submissions(self, path: Path, submissions: Mapping[str, Any]) -> None:
        write_text(path, "".join(f"{name}\t{latex}\n" for name, latex in submissions.items()))

    def read_submissions(self, path: Path) -> Mapping[str, Any]:
        return {name: " ".join(tokens) for name, tokens in read_captions(path).items()}

    def official_size(self, split: str) -> int | None:
        return TEST_SIZES.get(split)

    def published(self, split: str) -> list[Published]:
        return published_rows(split)

    def training_notes(self, examples: Sequence[Example]) -> list[str]:
        bare = sum(not _is_segmented(example) for example in examples)
        return [f"{bare:,} of {len(examples):,} training inks have no symbol segmentation."] if bare else []

    def statistics(self, examples: Sequence[Example]) -> dict[str, Any]:
        labels = [example.gold["tokens"] for example in examples if example.gold and not example.fault]
        strokes = [len(example.inputs["strokes"]) for example in examples if not example.fault]
        unusable = [example for example in examples if example.fault or not example.gold]
        return {
            "with a label": len(labels),
            "whose label the search can produce": sum(map(is_well_formed, labels)),
            "with a segmentation": sum(map(_is_segmented, examples)),
            "distinct labels": len(set(map(tuple, labels))),
            "distinct tokens": len({token for label in labels for token in label}),
            "most strokes": max(strokes, default=0),
            "skipped": [example.describe(example.fault or "it has no label") for example in unusable],
        }


def _is_segmented(example: Example) -> bool:
    return example.gold is not None and max(example.gold.get("owners", [-1])) >= 0
