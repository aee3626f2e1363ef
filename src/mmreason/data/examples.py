"""What flows from a task's reader to its encoding, and from there to its model."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any, Self

from mmreason.errors import InputError

Inputs = Mapping[str, Any]  # JSON values, bytes, arrays, or the Path of a file such as a picture
# One encoded example, in types that Arrow stores. Its `length` sorts it into a bucket, and rows with the same
# `group`, if they have one, share an input.
Row = dict[str, Any]
Batch = dict[str, Any]

HOLDOUT_ONE_IN = 16


def in_holdout(name: str) -> bool:
    """Whether a training example is held out. Only its name decides, so no seed or file order can move it."""
    return zlib.crc32(name.encode(errors="replace")) % HOLDOUT_ONE_IN == 0


@dataclass(frozen=True)
class Example:
    """Prediction is handed `inputs` alone, so it cannot see `gold`."""

    id: str
    inputs: Inputs
    gold: Mapping[str, Any] | None = None
    source: str = ""  # the file that it came from
    fault: str = ""  # why its record could not be read

    def describe(self, cause: object) -> str:
        record = "" if Path(self.source).stem == self.id else self.id
        return ": ".join(filter(None, [self.source, record, str(cause)]))


def without_repeated_ids(examples: list[Example]) -> list[Example]:
    """A split's ids are the keys of its predictions file."""
    ids = set()
    for example in examples:
        if example.id in ids:
            raise InputError(f"{example.source} has the id '{example.id}' twice")
        ids.add(example.id)
    return examples


def part_of_train(
    examples: Sequence[Example], split: str, names: Sequence[str], also: Iterable[str] = ()
) -> list[Example]:
    """`train` or `holdout`, where examples with one name, such as their passage, stay together. `also` are held out."""
    held_out = {name for name in set(names) if name and in_holdout(name)}.union(also)
    if held_out == set(names):
        held_out = set()  # a file of one or two passages or pictures has none to spare
    return [e for e, name in zip(examples, names, strict=True) if (name in held_out) == (split == "holdout")]


class Encoding(ABC):
    """Turns examples into rows, and rows into tensors. It holds the vocabularies, and is saved with a model."""

    usual_length = 24  # longer rows are predicted in smaller batches

    @classmethod
    def learn(cls, config: Any, examples: Sequence[Example]) -> Self:
        """From training examples only. This and the next three suit an encoding that learns nothing."""
        return cls()

    @classmethod
    def load(cls, config: Any, folder: Path) -> Self:
        return cls()

    @classmethod
    def settings(cls, config: Any) -> Any:
        """All of the config that rows depend on, as JSON values: a change here invalidates the cache."""
        return asdict(config)

    def save(self, folder: Path) -> None:
        return

    @abstractmethod
    def encode(self, inputs: Inputs, gold: Mapping[str, Any] | None = None) -> Row:
        """Raises `InputError` for an example that it cannot use."""

    @abstractmethod
    def collate(self, rows: Sequence[Row]) -> Batch: ...

    def study(self, rows: Iterable[Row]) -> None:  # noqa: B027
        """Called with all training rows before any training batch, for augmentation that draws on other examples."""

    def training_batch(self, rows: Sequence[Row], stage: str, random: Random) -> Batch:
        """Augmentation goes here, with all of its randomness drawn from `random`."""
        return self.collate(rows)
