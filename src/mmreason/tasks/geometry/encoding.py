"""Problems to rows and tensors, and output tokens back to programs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from string import ascii_letters, ascii_lowercase
from typing import Any, Self

import numpy as np
import torch

from mmreason.data.batches import length_mask, pad
from mmreason.data.examples import Batch, Encoding, Example, Inputs, Row
from mmreason.data.files import read_json, write_json
from mmreason.data.images import letterbox, open_picture
from mmreason.data.vocabulary import Vocabulary
from mmreason.errors import InputError
from mmreason.tasks.geometry.augment import ANGLE_NUMBERS, augment, flip
from mmreason.tasks.geometry.config import GeometryConfig
from mmreason.tasks.geometry.operators import OPERATORS
from mmreason.tasks.geometry.program import CONSTANTS, INTERMEDIATES, canonical, rename
from mmreason.tasks.geometry.reader import statement_of
from mmreason.tasks.geometry.relations import RELATIONS
from mmreason.tasks.geometry.statement import Statement
from mmreason.tasks.geometry.views import View, mention_view, token_view

PAD, START, END = range(3)
SYMBOLS = ("[PAD]", "[START]", "[END]", *INTERMEDIATES, *CONSTANTS, *OPERATORS)
FIXED_SLOTS = (*(f"N{i}" for i in range(12)), *ascii_lowercase)  # what replaces pointers without self-limiting


class GeometryEncoding(Encoding):
    """Output token i is `symbols[i]`, and the tokens after those point at the problem's numbers and unknowns."""

    def __init__(
        self, config: GeometryConfig, vocabulary: Vocabulary, symbols: Sequence[str], relations: Sequence[str]
    ) -> None:
        self.config, self.vocabulary, self.symbols, self.relations = config, vocabulary, list(symbols), list(relations)
        self._symbol_ids = {symbol: i for i, symbol in enumerate(symbols)}
        self._relation_ids = {relation: i for i, relation in enumerate(relations)}

    @classmethod
    def learn(cls, config: GeometryConfig, examples: Sequence[Example]) -> Self:
        def words() -> Iterator[str]:
            for example in examples:
                with suppress(InputError):  # reported when the example is encoded
                    if not example.fault:
                        view = _view(config, _prepare(config, statement_of(example.inputs))[0])
                        yield from (word for position in view.features for word in position)

        is_tokens = config.model.view == "tokens"
        vocabulary = Vocabulary.learn(words(), [*ascii_letters, *ANGLE_NUMBERS] if is_tokens else [], min_count=2)
        return cls(
            config, vocabulary, SYMBOLS + FIXED_SLOTS * (not config.model.self_limited), () if is_tokens else RELATIONS
        )

    @classmethod
    def load(cls, config: GeometryConfig, folder: Path) -> Self:
        tables = read_json(folder / "encoding.json")
        return cls(config, Vocabulary.load(folder / "tokenizer.json"), tables["symbols"], tables["relations"])

    @classmethod
    def settings(cls, config: GeometryConfig) -> Any:
        model = config.model
        return [model.view, model.structure, model.self_limited, model.vision is not None and model.diagram_size]

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / "tokenizer.json")
        write_json(folder / "encoding.json", {"symbols": self.symbols, "relations": self.relations})

    def encode(self, inputs: Inputs, gold: Mapping[str, Any] | None = None) -> Row:
        statement, names = _prepare(self.config, statement_of(inputs))
        if gold is not None and not gold["program"]:
            raise InputError("it has no 'expression' to learn from")
        program = "" if gold is None else rename(gold["program"], names)
        pixels = b""
        if self.config.model.vision is not None and inputs["diagram"] is not None:
            pixels = letterbox(open_picture(inputs["diagram"]), self.config.model.diagram_size).tobytes()
        source = json.dumps([inputs["text"], inputs["clauses"], program])  # what augmentation starts from
        return self._row(statement, program) | {"pixels": pixels, "source": source}

    def collate(self, rows: Sequence[Row]) -> Batch:
        lengths = [row["length"] for row in rows]
        pointers = [np.frombuffer(row["pointers"], np.int32) for row in rows]
        batch = {
            "features": pad([np.frombuffer(row["features"], np.int32).reshape(row["length"], -1) for row in rows]),
            "mask": length_mask(lengths),
            "pointers": pad(pointers),
            "pointer_mask": length_mask(list(map(len, pointers))),
            "targets": pad([row["targets"] for row in rows]),
        }
        if self.relations:
            packed = [
                np.frombuffer(row["relations"], np.uint8).reshape(n, n, -1)
                for row, n in zip(rows, lengths, strict=True)
            ]
            bits = np.unpackbits(pad(packed, np.uint8).numpy(), axis=-1, count=len(self.relations))
            batch["relations"] = torch.from_numpy(bits)
        if drawn := [i for i, row in enumerate(rows) if row["pixels"]]:
            batch |= {"pixels": pad([self._pixels(rows[i]) for i in drawn], np.uint8), "drawn": torch.tensor(drawn)}
        return batch

    def training_batch(self, rows: Sequence[Row], stage: str, random: Random) -> Batch:
        if stage == "pretrain":
            rows = [row | {"pixels": b""} for row in rows]
        return self.collate(
            [self._augmented(row, stage, random) for row in rows] if self.config.augment.enabled else rows
        )

    def programs(self, inputs: Inputs, outputs: Sequence[Sequence[int]]) -> list[str]:
        """Output tokens as programs, numbered as the problem itself is."""
        statement, names = _prepare(self.config, statement_of(inputs))
        original = {new: old for old, new in reversed(names.items())}
        tokens = [*self.symbols, *self._pointer_names(statement)]
        return [rename(" ".join(tokens[i] for i in output), original) for output in outputs]

    def _pointer_names(self, statement: Statement) -> list[str]:
        names = [*(f"N{i}" for i in range(len(statement.numbers))), *dict.fromkeys(statement.arguments)]
        return names if self.config.model.self_limited else []

    def _row(self, statement: Statement, program: str) -> Row:
        view = _view(self.config, statement)
        length = len(view.features)
        features = np.zeros((length, max(map(len, view.features))), np.int32)
        for target, words in zip(features, view.features, strict=True):
            target[: len(words)] = self.vocabulary.ids(words)
        relations = np.zeros((length, length, len(self.relations)), bool)
        for i, j, name in view.relations:
            if name in self._relation_ids:
                relations[i, j, self._relation_ids[name]] = True
        pointed = self._pointer_names(statement)
        ids = self._symbol_ids | {name: len(self.symbols) + i for i, name in enumerate(pointed)}
        tokens = canonical(program).split()
        if missing := [token for token in tokens if token not in ids]:
            raise InputError(f"its program uses {missing[0]}, which the model cannot produce for this problem")
        return {
            "length": length,
            "features": features.tobytes(),
            "relations": np.packbits(relations, axis=-1).tobytes(),
            "pointers": np.array([view.slots[name] for name in pointed], np.int32).tobytes(),
            "targets": [*(ids[token] for token in tokens), END],
        }

    def _augmented(self, row: Row, stage: str, random: Random) -> Row:
        text, clauses, program = json.loads(row["source"])
        chances = getattr(self.config.augment, stage)
        statement, _ = _prepare(self.config, statement_of({"text": text, "clauses": clauses}))
        pixels = flip(self._pixels(row), chances.flip, random).tobytes() if row["pixels"] else b""
        return self._row(*augment(statement, program, chances, random)) | {"pixels": pixels}

    def _pixels(self, row: Row) -> np.ndarray:
        return np.frombuffer(row["pixels"], np.uint8).reshape(self.config.model.diagram_size, -1, 3)


def _prepare(config: GeometryConfig, statement: Statement) -> tuple[Statement, dict[str, str]]:
    """The statement as the model reads it, and the new names of its numbers."""
    if not config.model.structure:
        statement = replace(statement, structure=())
    return statement.without_repeated_values() if config.model.view == "tokens" else (statement, {})


def _view(config: GeometryConfig, statement: Statement) -> View:
    view = token_view(statement) if config.model.view == "tokens" else mention_view(statement)
    if not config.model.self_limited:  # with no pointers, the input has to show each number's name
        for name, position in view.slots.items():
            view.features[position].append(f"[{name}]")
    return view
