"""A trained model: prediction, evaluation, saving and loading. None of it needs Lightning."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mmreason.data.batches import sorted_batches
from mmreason.data.examples import Batch, Encoding, Example, Row
from mmreason.data.files import replacing
from mmreason.data.sources import local_path, model_folder
from mmreason.engine.machine import release_freed_memory
from mmreason.engine.report import Scores
from mmreason.engine.saved import read_model, write_model
from mmreason.engine.scoring import read_gold, score_submissions
from mmreason.engine.task import Prediction, Task
from mmreason.errors import InputError
from mmreason.progress import log, progress_bar

MAX_SEEN_SHARE = 0.2  # of a test split; official splits repeat a few training examples by accident
SORTING_WINDOW = 1024  # examples that `predict` holds at once

Source = str | Path | Mapping[str, Any] | Example


class Model:
    """`network` is the plain `nn.Module`. `seen` has the fingerprints of the examples that it was trained on."""

    def __init__(self, task: Task, encoding: Encoding, network: nn.Module, seen: Iterable[str] = ()) -> None:
        self.task, self.encoding, self.network, self.seen = task, encoding, network, frozenset(seen)
        self.config: Any = task.config

    def __repr__(self) -> str:
        return f"<mmreason {self.task.name} model, {sum(p.numel() for p in self.network.parameters()):,} parameters>"

    def predict(self, inputs: Source | Iterable[Source] | None = None, **fields: Any) -> Any:
        """Keywords, or one dict of them, give one prediction. A file, a folder or a list gives a list.

        One bad example raises `InputError`. In a list it gets a prediction with `error` set, beside the others.
        """
        if (inputs is None) == (not fields):
            raise InputError("give either inputs or the fields of one example")
        if inputs is not None and not isinstance(inputs, Mapping | Example):
            return list(self.stream(self._files(inputs) if isinstance(inputs, str | Path) else inputs))
        (prediction,) = self.stream([fields if inputs is None else inputs])
        if prediction.error:
            raise InputError(prediction.error)
        return prediction

    def stream(self, sources: Iterable[Source]) -> Iterator[Prediction]:
        """Predictions in the order of the input, as they are made."""
        examples = (example for index, source in enumerate(sources) for example in self._examples(index, source))
        with progress_bar("predicting", unit=" examples", leave=False) as bar:
            while window := list(islice(examples, SORTING_WINDOW)):
                yield from self._predict_window(window, bar)
                if len(window) == SORTING_WINDOW:
                    release_freed_memory()

    def evaluate(self, data: str | Path, split: str | None = None, predictions: str | Path | None = None) -> Scores:
        """Scores a split, by default the task's first test split, and can write its predictions file."""
        try:
            examples = read_gold(self.task, data, split)
        except InputError as error:
            raise InputError(self._with_task(error)) from None
        file = None if predictions is None else Path(predictions).expanduser()
        if file and file.resolve() in {Path(source).resolve() for source in {e.source for e in examples}}:
            raise InputError(f"{file} is the data itself; write the predictions to another file")
        if file and file.is_dir():
            raise InputError(f"{file} is a folder; name a file for the predictions")
        seen = sum(fingerprint(self.task, example) in self.seen for example in examples)
        if split != "train" and seen > MAX_SEEN_SHARE * len(examples):
            raise InputError(
                f"this model was trained on {seen} of the {len(examples)} examples in {examples[0].source or data}, "
                "so a score there would mislead; to score training data on purpose, name the split 'train'"
            )
        with replacing(file) if file else nullcontext() as draft:  # a place that can't be written fails before the work
            submissions = self.submissions(examples)
            if draft:
                self.task.write_submissions(draft, submissions)
        return score_submissions(self.task, examples, submissions, split)

    def submissions(self, examples: Sequence[Example]) -> dict[str, Any]:
        answered = {}
        for prediction in self.stream(example for example in examples if not example.fault):
            if prediction.error:
                log.warning("%s; it counts as wrong", prediction.error)
            else:
                answered[prediction.id] = self.task.submission(prediction)
        return answered

    def save(self, folder: str | Path) -> None:
        write_model(Path(folder).expanduser(), self.task, self.encoding, self.network, self.seen)

    def _examples(self, index: int, source: Source) -> Iterator[Example]:
        if isinstance(source, Example):
            yield source
        elif isinstance(source, Mapping):
            fields = {str(key): value for key, value in source.items()}
            name = str(fields.pop("id", index))
            try:
                yield Example(name, self.task.typed_inputs(**fields))
            except InputError as error:
                is_foreign = not fields.keys() <= {flag.field for flag in self.task.flags}
                yield Example(name, {}, fault=self._with_task(error) if is_foreign else str(error))
        elif isinstance(source, str | Path):
            try:
                files = self._files(source)
            except InputError as error:
                yield Example(Path(source).stem, {}, fault=str(error))
                return
            for file in files:
                yield from self._examples_in(file)
        else:
            yield Example(str(index), {}, fault=f"an input is a path or a dict of fields, not {type(source).__name__}")

    def _files(self, source: str | Path) -> list[Path]:
        path = local_path(source)
        if not (files := self.task.input_files(path) if path.is_dir() else [path]):
            raise InputError(self._with_task(f"{path} has no {' or '.join(self.task.suffixes)} files"))
        return files

    def _examples_in(self, file: Path) -> list[Example]:
        try:
            examples = self.task.read_file(file)
        except InputError as error:
            return [Example(file.stem, {}, fault=self._with_task(error))]
        is_foreign = len(examples) > 1 or file.suffix.lower() not in self.task.suffixes
        if is_foreign and all(example.fault for example in examples):
            return [replace(example, fault=self._with_task(example.fault)) for example in examples]
        return examples

    def _with_task(self, cause: object) -> str:
        """Input of which nothing can be read may be another task's."""
        return f"{cause} (this is a {self.task.name} model)"

    def _predict_window(self, examples: list[Example], bar: Any) -> list[Prediction]:
        rows: dict[int, Row] = {}
        results: dict[int, Prediction] = {}
        for i, example in enumerate(examples):
            try:
                if example.fault:
                    raise InputError(example.fault)
                rows[i] = self.encoding.encode(example.inputs)
            except InputError as error:
                results[i] = Prediction(example.id, error=example.describe(error))
        was_training = self.network.training
        self.network.eval()
        lengths = {i: row["length"] for i, row in rows.items()}
        for chunk in sorted_batches(lengths, self.config.search.batch_size, self.encoding.usual_length):
            batch = to_device(self.encoding.collate([rows[i] for i in chunk]), next(self.network.parameters()).device)
            with torch.inference_mode():
                decoded = self.task.decode(self.network, self.encoding, batch, [examples[i].inputs for i in chunk])
            results |= {i: replace(prediction, id=examples[i].id) for i, prediction in zip(chunk, decoded, strict=True)}
            bar.update(len(chunk))
        self.network.train(was_training)
        return [results[i] for i in range(len(examples))]


def load(folder: str | Path, overrides: Sequence[str] = (), device: str | None = None) -> Model:
    """Opens a saved model: its folder, its run's, or its Hub id. `overrides` may set `search.*` and `data.*`."""
    model = Model(*read_model(model_folder(folder), [overrides] if isinstance(overrides, str) else overrides))
    model.network.to(device or ("cuda" if torch.cuda.is_available() else "cpu")).eval()
    return model


def fingerprint(task: Task, example: Example) -> str:
    identity = example.describe(example.fault) if example.fault else task.identity(example.inputs)
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:12]


def to_device(batch: Batch, device: torch.device) -> Batch:
    return {name: value.to(device) if isinstance(value, torch.Tensor) else value for name, value in batch.items()}
