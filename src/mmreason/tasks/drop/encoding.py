"""Questions as rows, and rows as tensors. A row keeps its texts, and a passage is analysed once for its questions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import torch

from mmreason.data.batches import length_mask, pad, sorted_batches
from mmreason.data.examples import Batch, Encoding, Example, Inputs, Row
from mmreason.data.memo import Memo
from mmreason.data.pieces import Framed, PieceTokenizer, windows
from mmreason.errors import InputError
from mmreason.tasks.drop.analysis import ATTRIBUTES, analyse
from mmreason.tasks.drop.comparisons import vary_comparison
from mmreason.tasks.drop.config import DropConfig
from mmreason.tasks.drop.features import word_features
from mmreason.tasks.drop.labels import allowed_forms, find_labels
from mmreason.tasks.drop.synthetic import generate_passage
from mmreason.tasks.drop.text import Text

LONG_PASSAGE = 512  # pieces; a training batch of longer ones is split, which bounds its memory
NO_LABEL = "no span, count or sum gives its answer"


class Tokenized(NamedTuple):
    text: Text
    ids: np.ndarray
    words: np.ndarray  # (words, 2): the first and last piece of each


class DropEncoding(Encoding):
    usual_length = 300

    def __init__(self, config: DropConfig, tokenizer: PieceTokenizer) -> None:
        self.config, self.tokenizer = config, tokenizer
        self.is_shared = config.model.design == "shared"
        self._passage, self._question = Memo(self._tokenize, 2048), Memo(self._tokenize, 2048)

    @classmethod
    def learn(cls, config: DropConfig, examples: Sequence[Example]) -> Self:
        texts = dict.fromkeys(text for example in examples for text in example.inputs.values())
        return cls(config, PieceTokenizer.learn(config.model.text.get("model"), texts))

    @classmethod
    def load(cls, config: DropConfig, folder: Path) -> Self:
        return cls(config, PieceTokenizer.load(folder))

    @classmethod
    def settings(cls, config: DropConfig) -> Any:
        model = config.model
        return [model.text.get("model"), model.design, model.window, model.count, allowed_forms(model)]

    def save(self, folder: Path) -> None:
        self.tokenizer.save(folder)

    def encode(self, inputs: Inputs, gold: Mapping[str, Any] | None = None) -> Row:
        passage, question = self._passage(inputs["passage"]), self._question(inputs["question"])
        most = self.tokenizer.room(self.config.model.window, 2) * 3 // 4
        if len(question.ids) > most:
            raise InputError(f"its question has {len(question.ids)} word pieces, and this model takes {most}")
        # Memory grows with the square of the number of quantities, which batches must allow for.
        length = max(len(passage.ids), len(passage.text.quantities) ** 2 // 30)
        row = {"passage": inputs["passage"], "question": inputs["question"], "length": length}
        if gold is None:
            return row
        answer = gold["answers"][0]
        labels = find_labels(passage.text, question.text, answer, self.config.model)
        if not labels.exist:
            raise InputError(NO_LABEL)
        return row | {
            "group": crc32(inputs["passage"].encode()),
            "answer": answer["strings"],
            "spans": labels.spans.ravel(),
            "derivations": labels.derivations.ravel(),
            "count": labels.tally,
            "target": float(labels.target),
        }

    def training_batch(self, rows: Sequence[Row], stage: str, random: Random) -> Batch:
        augment = self.config.augment
        rows = [self._varied(row, random) if augment.comparisons else row for row in rows]
        if augment.generated:
            made = [self._encode_or(None, e.inputs, e.gold) for e in generate_passage(random, augment.generated)]
            rows += filter(None, made)
        parts = sorted_batches({i: row["length"] for i, row in enumerate(rows)}, len(rows), LONG_PASSAGE)
        if len(parts) == 1:
            return self.collate(rows)
        return {"parts": [self.collate([rows[i] for i in part]) for part in parts]}

    def collate(self, rows: Sequence[Row]) -> Batch:
        """Positions for spans count the question's words, padded to the longest, and then the passage's."""
        passages = [self._passage(row["passage"]) for row in rows]
        questions = [self._question(row["question"]) for row in rows]
        quantities = [passage.text.quantities for passage in passages]
        batch = {
            "passages": [passage.text for passage in passages],
            "questions": [question.text for question in questions],
            "passage_mask": length_mask([len(passage.text) for passage in passages]),
            "question_mask": length_mask([len(question.text) for question in questions]),
            "question_words": pad([question.words for question in questions]),
            # One more than the longest, so that a batch without numbers keeps its shapes.
            "number_words": pad([[*passage.text.quantity_words, 0] for passage in passages]),
            "number_mask": pad([[True] * len(found) + [False] for found in quantities], bool),
        }
        batch |= self._apart(passages, questions) if self.is_shared else self._together(passages, questions)
        if "spans" in rows[0]:
            offset = max(len(question.text) for question in questions)
            batch |= {
                "spans": pad([_by_string(row["spans"], offset) for row in rows], fill=-1),
                "derivations": pad([np.reshape([*row["derivations"], *[-1] * 4], (-1, 4)) for row in rows], fill=-1),
                "count": torch.tensor([row["count"] for row in rows]),
                "targets": [row["target"] for row in rows],
            }
        return batch

    def _apart(self, passages: list[Tokenized], questions: list[Tokenized]) -> Batch:
        distinct = list({id(passage): passage for passage in passages}.values())
        owners = {id(passage): i for i, passage in enumerate(distinct)}
        framed = [self.tokenizer.frame(question.ids) for question in questions]
        features = [word_features(p.text, q.text) for p, q in zip(passages, questions, strict=True)]
        told, asked = [analyse(p.text) for p in passages], [analyse(q.text) for q in questions]
        blank = np.full((1, len(ATTRIBUTES)), np.nan)
        attributes = [analysis.attributes[p.text.quantity_words] for analysis, p in zip(told, passages, strict=True)]
        return self._windows(distinct, [()] * len(distinct)) | {
            "owners": torch.tensor([owners[id(passage)] for passage in passages]),
            "question_ids": pad([frame.ids for frame in framed]),
            "question_piece_mask": length_mask([len(frame.ids) for frame in framed]),
            "question_start": framed[0].starts[0],
            "passage_features": pad([passage for passage, _ in features]),
            "question_features": pad([question for _, question in features]),
            "passage_keys": pad([analysis.keys for analysis in told], fill=-1),
            "question_keys": pad([analysis.keys for analysis in asked], fill=-1),
            "number_attributes": pad([np.concatenate([a, blank]) for a in attributes], np.float32, np.nan),
            "question_attributes": pad([analysis.attributes for analysis in asked], np.float32, np.nan),
        }

    def _together(self, passages: list[Tokenized], questions: list[Tokenized]) -> Batch:
        has_value = [[not np.isnan(q.value) for q in passage.text.quantities] + [False] for passage in passages]
        return self._windows(passages, [(question.ids,) for question in questions]) | {
            "question_piece_mask": length_mask([len(question.ids) for question in questions]),
            "passage_piece_mask": length_mask([len(passage.ids) for passage in passages]),
            "number_mask": pad(has_value, bool),
        }

    def _windows(self, passages: list[Tokenized], befores: Sequence[tuple[np.ndarray, ...]]) -> Batch:
        """Each passage in as many windows as it needs. `passage_pieces` indexes all windows' positions in a row."""
        frames, firsts, places = list[Framed](), [], []
        for passage, before in zip(passages, befores, strict=True):
            room = self.tokenizer.room(self.config.model.window, len(before) + 1) - sum(map(len, before))
            firsts.append(len(frames))
            place = np.empty((len(passage.ids), 2), int)
            for seen, owned in windows(len(passage.ids), room):
                frames.append(self.tokenizer.frame(*before, passage.ids[seen]))
                place[owned, 0] = len(frames) - 1
                place[owned, 1] = np.arange(owned.start, owned.stop) - seen.start + frames[-1].starts[-1]
            places.append(place)
        ids = pad([frame.ids for frame in frames])
        return {
            "ids": ids,
            "types": pad([frame.types for frame in frames]),
            "mask": length_mask([len(frame.ids) for frame in frames]),
            "first_windows": torch.tensor(firsts),
            "question_start": frames[0].starts[0],
            "passage_pieces": pad([place @ (ids.shape[1], 1) for place in places]),
            "passage_words": pad([passage.words for passage in passages]),
        }

    def _tokenize(self, string: str) -> Tokenized:
        text = Text(string)
        pieces = self.tokenizer.split(text.readable)
        return Tokenized(text, pieces.ids, pieces.of_words(text.readable_ranges))

    def _varied(self, row: Row, random: Random) -> Any:
        varied = vary_comparison(row["question"], row["answer"], self.config.augment.comparisons, random)
        if varied is None:
            return row
        gold = {"answers": [{"strings": [varied[1]], "type": "span"}]}
        return self._encode_or(row, {"passage": row["passage"], "question": varied[0]}, gold)

    def _encode_or(self, otherwise: Row | None, inputs: Inputs, gold: Mapping[str, Any] | None) -> Row | None:
        try:
            return self.encode(inputs, gold)
        except InputError:
            return otherwise


def _by_string(spans: Sequence[int], offset: int) -> np.ndarray:
    """(strings, places, 2), padded with -1."""
    places: dict[int, list[tuple[int, int]]] = {}
    for string, in_passage, start, end in np.reshape(spans, (-1, 4)).tolist():
        places.setdefault(string, []).append((start + offset * in_passage, end + offset * in_passage))
    return pad(list(places.values()) or [[(-1, -1)]], fill=-1).numpy()
