"""Encodes a training set once, and keeps it on disk as a memory-mapped `datasets` table."""

import hashlib
import json
import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from datasets import Dataset
from datasets.arrow_writer import ArrowWriter

from mmreason.data.examples import Encoding, Example, Row
from mmreason.data.files import cache_entry, read_json, replacing, write_json
from mmreason.errors import InputError
from mmreason.progress import progress_bar


@dataclass(frozen=True)
class Encoded:
    encoding: Encoding
    rows: Dataset
    skipped: dict[str, str]  # id to cause


def encode_cached(kind: type[Encoding], config: Any, examples: Sequence[Example]) -> Encoded:
    """The entry is named by the examples, the settings and the code, so a stale one is never found."""
    code = [*_code_of(kind), *_code_of(Encoding)]
    with cache_entry(
        "encoded", digest([kind.__qualname__, code, kind.settings(config), digest_examples(examples)])
    ) as folder:
        if not folder.exists():
            with replacing(folder) as draft:
                draft.mkdir()
                _write(kind.learn(config, examples), examples, draft)
    rows = Dataset.from_file(str(folder / "rows.arrow"))
    return Encoded(kind.load(config, folder), rows, read_json(folder / "skipped.json"))


def digest_examples(examples: Sequence[Example]) -> str:
    return digest([(example.id, example.inputs, example.gold, example.fault) for example in examples])


def digest(content: Any) -> str:
    """A hash of JSON values, bytes and arrays, in which a Path stands for its file's content."""

    def of_bytes(item: Any) -> str:
        return hashlib.sha256(item.read_bytes() if isinstance(item, Path) else memoryview(item).tobytes()).hexdigest()

    return hashlib.sha256(json.dumps(content, default=of_bytes, sort_keys=True).encode()).hexdigest()[:24]


def _code_of(kind: type) -> list[Any]:
    """The files of its package. A class from a notebook has none, and can change at any time."""
    module = sys.modules.get(kind.__module__)
    if not (file := getattr(module, "__file__", None)):
        return [uuid.uuid4().hex]
    return sorted(Path(file).parent.glob("*.py")) if getattr(module, "__package__", "") else [Path(file)]


def _write(encoding: Encoding, examples: Sequence[Example], folder: Path) -> None:
    skipped: dict[str, str] = {}

    def rows() -> Iterator[Row]:
        for example in progress_bar("encoding", examples):
            try:
                if example.fault or example.gold is None:
                    raise InputError(example.fault or "it has no label")
                yield encoding.encode(example.inputs, example.gold)
            except InputError as error:
                skipped[example.id] = str(error)

    remaining = rows()
    with ArrowWriter(path=str(folder / "rows.arrow")) as writer:
        while chunk := list(islice(remaining, 1000)):
            writer.write_batch({column: [row[column] for row in chunk] for column in chunk[0]})
        if len(skipped) == len(examples):
            raise InputError(f"no example can be trained on; {examples[0].describe(skipped[examples[0].id])}")
        writer.finalize()
    encoding.save(folder)
    write_json(folder / "skipped.json", skipped)
