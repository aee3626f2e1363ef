"""LoRRA's encoding: the question's words, a vector for each OCR token, and soft scores for answers and slots."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmreason.data.batches import length_mask, pad
from mmreason.data.examples import Batch, Example, Inputs, Row
from mmreason.data.vectors import WordVectors, subword_buckets
from mmreason.data.vocabulary import UNKNOWN, Vocabulary
from mmreason.errors import InputError
from mmreason.tasks.textvqa.encoding import TextVqaEncoding
from mmreason.tasks.textvqa.metrics import simplify


class LorraEncoding(TextVqaEncoding):
    clean = staticmethod(simplify)

    def learn_text(self, examples: Sequence[Example]) -> None:
        words = (word for example in examples for word in question_words(example.inputs["question"]))
        self.words = Vocabulary.learn(words, min_count=2)
        if self.config.data.fasttext and self.needs.ocr:
            self.learned["vector_width"] = self._fasttext.width

    def load_text(self, folder: Path) -> None:
        self.words = Vocabulary.load(folder / "words.json")
        if self.vector_width and self._fasttext.width != self.vector_width:
            raise InputError(
                f"{self._fasttext.path} has vectors of width {self._fasttext.width}, not {self.vector_width}"
            )

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.words.save(folder / "words.json")

    @property
    def vector_width(self) -> int:
        """Of fastText's vectors, or 0 where the model learns its own."""
        return self.learned.get("vector_width", 0)

    def encode(self, inputs: Inputs, gold: Mapping[str, Any] | None = None) -> Row:
        row = super().encode(inputs, gold)
        return row | {"length": len(row["tokens"])}

    def collate(self, rows: Sequence[Row]) -> Batch:
        batch, options, slots = super().collate(rows), self.config.model.lorra, self.config.model.slots
        questions = [
            self.words.ids(question_words(r["question"]))[: options.question_length] or [UNKNOWN] for r in rows
        ]
        tokens = [[simplify(token) for token in found] for found in batch["tokens"]]
        mask = length_mask([*map(len, tokens), 1])[:-1]
        batch |= {"words": pad(questions), "word_mask": length_mask(list(map(len, questions))), "token_mask": mask}
        batch["slot_mask"] = mask if self.copies else mask[:, :0]
        filled = [token for found in tokens for token in [*found, *[""] * slots][: mask.shape[1]]]
        if self.vector_width:
            batch["token_vectors"] = torch.from_numpy(np.stack(list(map(self._vector, filled)))).unflatten(
                0, mask.shape
            )
        else:
            bags = [_subwords(token, options.subword_buckets) for token in filled]
            batch["subwords"] = torch.tensor([bucket for bag in bags for bucket in bag], dtype=torch.long)
            batch["subword_offsets"] = torch.tensor(np.cumsum([0, *map(len, bags[:-1])]))
        if "answers" in rows[0]:
            targets = np.zeros((len(rows), len(self.answers) + batch["slot_mask"].shape[1]), np.float32)
            for target, row, found in zip(targets, rows, tokens, strict=True):
                for answer, score in zip(row["answers"], row["scores"], strict=True):
                    target[[self.answer_index[answer]] if answer in self.answer_index else []] = score
                    target[[len(self.answers) + i for i, t in enumerate(found) if t == answer and self.copies]] = score
            batch["scores"] = torch.from_numpy(targets)
        return batch

    @cached_property
    def _fasttext(self) -> WordVectors:
        if not self.config.data.fasttext:
            raise InputError("this model needs the fastText file that it was trained with; name it with data.fasttext")
        return WordVectors(self.config.data.fasttext)

    def _vector(self, token: str) -> np.ndarray:
        found = [vector for vector in map(self._fasttext.get, token.split()) if vector is not None]
        return np.mean(found, 0) if found else np.zeros(self.vector_width, np.float32)


def question_words(question: str) -> list[str]:
    return [word for part in re.split(r"(\W+)", simplify(question)) if (word := part.strip())]


@lru_cache(2**17)
def _subwords(token: str, buckets: int) -> list[int]:
    return [bucket for word in token.split() for bucket in subword_buckets(word[:40], buckets)]
