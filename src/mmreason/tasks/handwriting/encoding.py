"""Inks to rows and tensors. Each ink ends in one blank stroke, where attention can rest when all is read."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, Self

import numpy as np
import torch

from mmreason.data.batches import length_mask, pad
from mmreason.data.examples import Batch, Encoding, Example, Inputs, Row
from mmreason.data.vocabulary import Vocabulary
from mmreason.tasks.handwriting.augment import Labelled, SymbolBank, distort, reorder
from mmreason.tasks.handwriting.config import HandwritingConfig
from mmreason.tasks.handwriting.grafts import PartBank
from mmreason.tasks.handwriting.grammar import END, LEVELS, levels
from mmreason.tasks.handwriting.points import STROKE_POINTS, point_features, resampled_strokes

START = "[START]"
UNLABELLED = -1
POINT_FEATURES = 8


class HandwritingEncoding(Encoding):
    def __init__(self, config: HandwritingConfig, vocabulary: Vocabulary) -> None:
        self.config, self.vocabulary = config, vocabulary
        self.start, self.end = vocabulary.ids([START, END])

    @classmethod
    def learn(cls, config: HandwritingConfig, examples: Sequence[Example]) -> Self:
        tokens = (token for example in examples if example.gold for token in example.gold["tokens"])
        return cls(config, Vocabulary.learn(tokens, [START, END]))

    @classmethod
    def load(cls, config: HandwritingConfig, folder: Path) -> Self:
        return cls(config, Vocabulary.load(folder / "tokenizer.json"))

    @classmethod
    def settings(cls, config: HandwritingConfig) -> Any:
        return config.model.view

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / "tokenizer.json")

    def encode(self, inputs: Inputs, gold: Mapping[str, Any] | None = None) -> Row:
        ink = [stroke for stroke in inputs["strokes"] if len(stroke)]
        is_points = self.config.model.view == "points"
        values = np.column_stack(point_features(ink)) if is_points else resampled_strokes(ink)
        row: Row = {"length": len(values) + 1, "ink": values.astype(np.float32).tobytes()}
        if gold is not None:
            owners = gold.get("owners", [UNLABELLED] * len(inputs["strokes"]))
            row |= {
                "length": len(values) + len(gold["tokens"]) // 2,  # the whole batch waits for its longest label
                "targets": self.vocabulary.ids([*gold["tokens"], END]),
                "owners": [owner for owner, stroke in zip(owners, inputs["strokes"], strict=True) if len(stroke)],
            }
        return row

    def collate(self, rows: Sequence[Row]) -> Batch:
        return self._batch([self._labelled(row) for row in rows])

    def study(self, rows: Iterable[Row]) -> None:
        augment = self.config.augment
        if self.config.model.view == "strokes":
            inks = list(map(self._labelled, rows))
            self._symbols = SymbolBank(inks if augment.swap else [], self.vocabulary.words)
            self._parts = PartBank(inks if augment.graft else [], self.vocabulary.words)

    def training_batch(self, rows: Sequence[Row], stage: str, random: Random) -> Batch:
        inks, augment = [self._labelled(row) for row in rows], self.config.augment
        if self.config.model.view == "points":
            return self._batch(inks)
        if augment.graft:
            inks = [self._parts.graft(ink, random) if random.random() < augment.graft else ink for ink in inks]
        if augment.swap:
            inks = [self._symbols.swap(ink, augment.swap, random) for ink in inks]
        batch = self._batch([reorder(ink, augment.reorder, random) for ink in inks] if augment.reorder else inks)
        if augment.distortion:
            generator = np.random.default_rng(random.getrandbits(64))
            batch["ink"] = torch.from_numpy(distort(batch["ink"].numpy(), augment.distortion, generator))
        return batch

    def _labelled(self, row: Row) -> Labelled:
        shape = (STROKE_POINTS, 2) if self.config.model.view == "strokes" else (POINT_FEATURES + 1,)
        values = np.frombuffer(row["ink"], np.float32).reshape(-1, *shape)
        return Labelled(values, row.get("targets", []), row.get("owners", []))

    def _batch(self, inks: Sequence[Labelled]) -> Batch:
        values = [np.concatenate([ink.strokes, np.zeros_like(ink.strokes[:1])]) for ink in inks]
        batch = {"ink": pad(values, np.float32), "mask": length_mask(list(map(len, values)))}
        if self.config.model.view == "points":
            numbers = [np.append(ink.strokes[:, -1], ink.strokes[-1, -1] + 1) for ink in inks]
            batch |= {"ink": batch["ink"][..., :-1], "stroke_of": pad(numbers, fill=UNLABELLED)}
        if not inks[0].targets:
            return batch
        # The blank stroke belongs to the end token, but only in an ink that has a segmentation.
        owners = [[*ink.owners, len(ink.targets) - 1 if max(ink.owners) >= 0 else UNLABELLED] for ink in inks]
        written, rows = zip(*(self._roles(ink.targets) for ink in inks), strict=True)
        return batch | {
            "targets": pad([ink.targets for ink in inks]),
            "owners": pad(owners, fill=UNLABELLED),
            "written": pad(written, bool),
            "levels": pad(rows),
        }

    def _roles(self, targets: list[int]) -> tuple[list[bool], list[int]]:
        """For each token, whether it is written, and the two innermost rows that it stands in."""
        paths = levels([self.vocabulary.words[token] for token in targets[:-1]])
        rows = [(*path[::-1], "", "")[:2] if path else ("", "") for path in paths]
        classes = [LEVELS.index(inner) * len(LEVELS) + LEVELS.index(outer) for inner, outer in rows]
        return [path is not None for path in paths] + [True], [*classes, 0]
