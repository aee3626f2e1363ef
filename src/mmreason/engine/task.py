"""The contract between the engine and a task. Importing it, or a task class, loads no torch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from mmreason import registry
from mmreason.data.examples import Batch, Encoding, Example, Inputs
from mmreason.data.files import write_json
from mmreason.data.records import read_records
from mmreason.data.sources import files_in
from mmreason.errors import InputError
from mmreason.schema import Config

if TYPE_CHECKING:
    from torch import nn

    from mmreason.engine.module import TaskModule


class MissingSplit(InputError):
    """The data has no such split."""


@dataclass
class Prediction:
    """A task's subclass adds its evidence, and draws it."""

    id: str = ""
    answer: Any = None
    confidence: float = 0.0
    error: str = ""  # why the input could not be read

    def evidence(self) -> dict[str, Any]:
        return {}

    def to_dict(self) -> dict[str, Any]:
        details = {"error": self.error} if self.error else self.evidence()
        return {"id": self.id, "answer": self.answer, "confidence": round(self.confidence, 6), **details}

    def __str__(self) -> str:
        return self.error or f"{self.id}: {self.answer}"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


class Published(NamedTuple):
    system: str
    given: str  # what the system had as input
    scores: Mapping[str, float]


class Flag(NamedTuple):
    """A command-line flag for one typed-in example. `field` is its keyword in `Model.predict`."""

    names: tuple[str, ...]
    field: str
    help: str
    repeated: bool = False


class Task(ABC):
    """An example flows through `read`, the encoding, the network, `decode`, `submission` and `score`."""

    schema: ClassVar[type[Config]]
    metrics: ClassVar[tuple[str, ...]]  # percentages; the first chooses checkpoints, and higher is better
    test_splits: ClassVar[tuple[str, ...]]  # the first is the default
    suffixes: ClassVar[tuple[str, ...]]  # of input files
    flags: ClassVar[tuple[Flag, ...]] = ()
    predictions_suffix: ClassVar[str] = ".json"
    # The defaults that have changed since format 1, by dotted key. Its models and checkpoints go on having these.
    format_1_defaults: ClassVar[tuple[tuple[str, Any], ...]] = ()
    without_gold: ClassVar[str] = "it has no usable gold answer to score against"

    def __init__(self, name: str, config: Any) -> None:
        self.name, self.config = name, config

    @abstractmethod
    def read(self, path: Path, split: str | None) -> list[Example]:
        """`train`, `holdout` or a test split; with None, the first test split or all of one file."""

    @abstractmethod
    def read_file(self, path: Path) -> list[Example]:
        """One file in the official format, with or without gold fields."""

    def input_files(self, folder: Path) -> list[Path]:
        """What `predict` reads of a folder."""
        return files_in(folder, *self.suffixes)

    @abstractmethod
    def typed_inputs(self, **fields: Any) -> Inputs:
        """The inputs of one example given by keywords or flags."""

    @abstractmethod
    def generate(self, count: int, seed: str) -> list[Example]: ...

    @abstractmethod
    def identity(self, inputs: Inputs) -> str:
        """Equal for two examples that ask the same thing."""

    @abstractmethod
    def encoding_class(self) -> type[Encoding]: ...

    @abstractmethod
    def build_network(self, encoding: Any) -> nn.Module: ...

    def build_module(self, network: Any, encoding: Any) -> TaskModule:
        """By default, the LightningModule that trains on `network.loss(batch)`."""
        from mmreason.engine.module import TaskModule

        return TaskModule(network, self.config)

    @abstractmethod
    def decode(self, network: Any, encoding: Any, batch: Batch, inputs: Sequence[Inputs]) -> Sequence[Prediction]: ...

    @abstractmethod
    def score(self, examples: Sequence[Example], submissions: Mapping[str, Any]) -> dict[str, Any]:
        """The metrics, and under `groups` any rows that break them down. A missing id is wrong."""

    def submission(self, prediction: Any) -> Any:
        """A prediction as the predictions file holds it."""
        return prediction.answer

    def write_submissions(self, path: Path, submissions: Mapping[str, Any]) -> None:
        write_json(path, submissions)

    def read_submissions(self, path: Path) -> Mapping[str, Any]:
        submissions = read_records(path)
        if not isinstance(submissions, dict):
            raise InputError(f"{path} must hold one JSON object from ids to predictions, as `evaluate` writes it")
        return submissions

    def official_size(self, split: str) -> int | None:
        return None

    def published(self, split: str) -> list[Published]:
        return []

    def training_notes(self, examples: Sequence[Example]) -> list[str]:
        """What `fit` should say about its training data."""
        return []

    def inspect(self, splits: Mapping[str, Sequence[Example]]) -> dict[str, Any]:
        return {name: {"examples": len(examples), **self.statistics(examples)} for name, examples in splits.items()}

    def statistics(self, examples: Sequence[Example]) -> dict[str, Any]:
        """For `inspect`: label coverage and upper bounds. `skipped` lists the unusable records."""
        return {"skipped": [example.describe(example.fault) for example in examples if example.fault]}


def make_task(name: str, recipe: Any = None, overrides: Sequence[str] = ()) -> Task:
    from mmreason.config import load_config

    task_class: type[Task] = registry.get("task", name)
    return task_class(name, load_config(task_class.schema, name, recipe, overrides))
