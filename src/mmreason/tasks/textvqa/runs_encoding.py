"""The default design's encoding: question and tokens as one text, and a table of the runs that could be answers."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch

from mmreason.data.batches import length_mask, pad
from mmreason.data.examples import Batch, Example, Inputs, Row
from mmreason.data.images import open_picture
from mmreason.data.memo import Memo
from mmreason.data.pieces import PieceTokenizer
from mmreason.errors import InputError
from mmreason.tasks.textvqa import hints
from mmreason.tasks.textvqa.candidates import RESPELT_RUNS, Respeller, places_of, repair, run_texts
from mmreason.tasks.textvqa.encoding import UNREACHABLE, TextVqaEncoding
from mmreason.tasks.textvqa.metrics import normalize
from mmreason.tasks.textvqa.pictures import COLOURS, colour_shares
from mmreason.tasks.textvqa.rewriting import Candidate, Change, Rewriter

PIECES_PER_TOKEN = 4  # a longer token is mostly misread, and is known by its ends
QUESTION_PIECES = 96


class RunsEncoding(TextVqaEncoding):
    clean = staticmethod(normalize)

    @property
    def token_features(self) -> int:
        return sum(hints.TOKEN_SIZES) + hints.CASES * self.config.model.case

    @property
    def run_features(self) -> int:
        return sum(hints.RUN_SIZES) + len(Change) * self.config.model.rewriting

    def learn_text(self, examples: Sequence[Example]) -> None:
        if self.config.model.text is None:
            raise InputError("the design 'runs' needs a model.text")
        texts = (" ".join([e.inputs["question"], *e.inputs.get("ocr_tokens", [])]) for e in examples)
        self._use(PieceTokenizer.learn(self.config.model.text.get("model"), texts))

    def load_text(self, folder: Path) -> None:
        self._use(PieceTokenizer.load(folder))

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.tokenizer.save(folder)

    def encode(self, inputs: Inputs, gold: Mapping[str, Any] | None = None) -> Row:
        row, model = super().encode(inputs, gold), self.config.model
        tokens, asked = row["tokens"][:-1], len(self._question(row["question"]))
        row["length"] = asked + sum(len(self._token(token)) for token in tokens)
        room = self.tokenizer.room(self.tokenizer.positions, 2)
        if asked > QUESTION_PIECES or row["length"] > room:
            most = min(QUESTION_PIECES, room - row["length"] + asked)
            raise InputError(f"its question has {asked} word pieces, and this model has room for {most}")
        if self.needs.pictures:
            boxes = row["boxes"].reshape(-1, 4).tolist() if self.needs.boxes else []
            row["colours"] = colour_shares(open_picture(inputs["image"]), boxes).ravel()
        row["stands_in"] = bool(inputs.get("ocr_stands_in"))
        if gold is None:
            return row
        is_read = self.copies and not set(row["answers"]).isdisjoint(run_texts(tokens, model.longest_run).values())
        mended = None
        if self.copies and not is_read and row["stands_in"] and self.config.augment.repair:
            commonest = Counter(gold["answers"]).most_common(1)[0][0]
            mended = None if self.needs.boxes else repair(tokens, commonest, model.longest_run)
        if self.copies and model.spans and not is_read:
            is_read = bool(places_of(tokens, row["answers"][int(np.argmax(row["scores"]))], model.longest_run))
        row["reachable"] = is_read or any(answer in self.answer_index for answer in row["answers"])
        if self._rewriter and not row["reachable"]:
            row["reachable"] = any(found.text in row["answers"] for found in self._rewriter.candidates(tokens))
        if not row["reachable"] and not mended:
            raise InputError(UNREACHABLE)
        return row | {"mended": [*(mended or [])[: model.slots], ""]}

    def study(self, rows: Iterable[Row]) -> None:
        wanted = self.config.augment.rosetta and any(row["stands_in"] for row in rows)
        self._with_rosetta = [row for row in rows if not row["stands_in"]] if wanted else []

    def training_batch(self, rows: Sequence[Row], stage: str, random: Random) -> Batch:
        return self.collate([self._augmented(row, random) for row in rows])

    def collate(self, rows: Sequence[Row]) -> Batch:
        batch = super().collate(rows)
        frames, owners, edges = [], [], []
        for row, tokens in zip(rows, batch["tokens"], strict=True):
            pieces = [self._token(token) for token in tokens]
            frames.append(self.tokenizer.frame(self._question(row["question"]), np.concatenate([_NONE, *pieces])))
            sizes, start = np.array(list(map(len, pieces)), int), frames[-1].starts[1]
            owners.append(np.zeros(len(frames[-1].ids), int))
            owners[-1][start : start + sizes.sum()] = np.repeat(1 + np.arange(len(tokens)), sizes)
            ends = start + sizes.cumsum()
            edges.append(np.stack([[*(ends - sizes), 0], [*(ends - 1), 0]], 1))
        features = [self._token_features(row) for row in rows]
        candidates = self._candidates(batch["tokens"])
        batch |= {
            "ids": pad([frame.ids for frame in frames]),
            "types": pad([frame.types for frame in frames]),
            "mask": length_mask([len(frame.ids) for frame in frames]),
            "owners": pad(owners),  # for each piece, its token from 1, or 0
            "edges": pad(edges),
            "token_mask": pad([[True] * len(tokens) + [False] for tokens in batch["tokens"]], bool),
            "token_features": pad(features),
            "candidates": candidates,
            "runs": pad([[(c.start, c.start + c.length - 1) for c in found] + [(0, 0)] for found in candidates]),
            "run_features": pad([self._run_features(*pair) for pair in zip(rows, candidates, strict=True)]),
            "slot_mask": pad([[True] * len(found) + [False] for found in candidates], bool),
        }
        if self.needs.boxes:
            batch["token_boxes"] = pad([np.concatenate([np.zeros((1, 4)), b]) for b in batch["boxes"]], np.float32)
        if self.needs.pictures:
            batch["colours"] = pad([np.reshape(row["colours"], (-1, COLOURS)) for row in rows], np.float32)
        if "answers" in rows[0]:
            batch["answers"] = [row["answers"][int(np.argmax(row["scores"]))] for row in rows]
            batch["scores"] = self._targets(rows, candidates, batch["slot_mask"].shape[1])
        return batch

    def _use(self, tokenizer: PieceTokenizer) -> None:
        self.tokenizer, self._respeller = tokenizer, Respeller(self.answers)
        self._question, self._token = Memo(tokenizer.ids, 2**16), Memo(self._pieces_of, 2**18)
        model, self._with_rosetta = self.config.model, list[Row]()
        rewrites = model.rewriting and self.copies and not model.spans
        self._rewriter = Rewriter(self.answer_counts, self._is_piece, model.longest_run) if rewrites else None

    def _augmented(self, row: Row, random: Random) -> Row:
        chances = self.config.augment
        if row["stands_in"] and self._with_rosetta and random.random() < chances.rosetta:
            return random.choice(self._with_rosetta)
        is_mended = len(row["mended"]) > 1 and (not row["reachable"] or random.random() < chances.repair)
        return row | {"tokens": row["mended"]} if is_mended else row

    def _is_piece(self, token: str) -> bool:
        return len(self._token(token)) == 1

    def _token_features(self, row: Row) -> np.ndarray:
        tokens = row["tokens"][:-1]
        table = hints.token_hints(row["question"], tokens, self._is_word)
        return np.column_stack([table, hints.case_hints(tokens, row["stands_in"])]) if self.config.model.case else table

    def _pieces_of(self, token: str) -> np.ndarray:
        ids = self.tokenizer.ids(f" {token.lower()}")
        return ids if len(ids) <= PIECES_PER_TOKEN else np.append(ids[: PIECES_PER_TOKEN - 1], ids[-1])

    def _is_word(self, token: str) -> int:
        """1 for a single piece, and 2 for an entry of the vocabulary."""
        return self._is_piece(token) + 2 * (normalize(token) in self.answer_index)

    def _candidates(self, tokens: list[list[str]]) -> list[list[Candidate]]:
        runs = [run_texts(words if self.copies else [], self.config.model.longest_run) for words in tokens]
        short = [
            {run: text for run, text in found.items() if run[1] <= RESPELT_RUNS and text not in self.answer_index}
            for found in runs
        ]
        nearest = self._respeller.nearest(text for found in short for text in found.values())
        candidates = [
            [Candidate(*run, text) for run, text in found.items()]
            + [
                Candidate(*run, self.answers[nearest[text][0]], nearest[text][1])
                for run, text in respellable.items()
                if text in nearest
            ]
            for found, respellable in zip(runs, short, strict=True)
        ]
        if self._rewriter:
            for words, found in zip(tokens, candidates, strict=True):
                texts = {candidate.text for candidate in found}
                found += [rewritten for rewritten in self._rewriter.candidates(words) if rewritten.text not in texts]
        return candidates

    def _run_features(self, row: Row, candidates: list[Candidate]) -> np.ndarray:
        table = hints.run_hints(candidates, self.answer_counts, row.get("answers", ()))
        return np.column_stack([table, hints.change_hints(candidates)]) if self._rewriter else table

    def _targets(self, rows: Sequence[Row], candidates: list[list[Candidate]], slots: int) -> torch.Tensor:
        """An answer that can be read must be read, so that the vocabulary isn't learned by heart in its place."""
        targets = np.zeros((len(rows), len(self.answers) + slots), np.float32)
        for target, row, found in zip(targets, rows, candidates, strict=True):
            for answer, score in zip(row["answers"], row["scores"], strict=True):
                same = [(i, candidate) for i, candidate in enumerate(found) if candidate.text == answer]
                read = [i for i, candidate in same if not candidate.closeness]
                target[[len(self.answers) + i for i in read or [i for i, _ in same]]] = score
                if not read and answer in self.answer_index:
                    target[self.answer_index[answer]] = score
        return torch.from_numpy(targets)


_NONE = np.zeros(0, int)
