"""A trained model: prediction, evaluation, saving and loading. None of it needs Lightning."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from torch import nn

import mmreason
from mmreason.config import resolve_parts
from mmreason.data.batches import sorted_batches
from mmreason.data.examples import Batch, Encoding, Example, Row
from mmreason.data.files import read_json, read_text, replacing, write_json
from mmreason.data.sources import local_path, model_folder
from mmreason.engine.report import Scores
from mmreason.engine.scoring import read_gold, score_submissions
from mmreason.engine.task import Prediction, Task, make_task
from mmreason.errors import InputError
from mmreason.progress import log, progress_bar

FORMAT_VERSION = 1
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
            return list(self.stream([inputs] if isinstance(inputs, str | Path) else inputs))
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

    def evaluate(self, data: str | Path, split: str | None = None, predictions: str | Path | None = None) -> Scores:
        """Scores a split, by default the task's first test split, and can write its predictions file."""
        examples = read_gold(self.task, data, split)
        if predictions is not None and Path(predictions).resolve() in {Path(e.source).resolve() for e in examples}:
            raise InputError(f"{predictions} is the data itself; write the predictions to another file")
        seen = sum(fingerprint(self.task, example) in self.seen for example in examples)
        if split != "train" and seen > MAX_SEEN_SHARE * len(examples):
            raise InputError(
                f"this model was trained on {seen} of the {len(examples)} examples in {examples[0].source or data}, "
                "so a score there would mislead; to score training data on purpose, name the split 'train'"
            )
        submissions = self.submissions(examples)
        if predictions is not None:
            self.task.write_submissions(Path(predictions), submissions)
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
        folder = Path(folder)
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} already has files; choose another folder")
        with replacing(folder) as draft:
            draft.mkdir()
            # Devices and loggers belong to a run, not to its model.
            config: dict[str, Any] = asdict(self.config) | {"trainer": {}}
            header = {"format": FORMAT_VERSION, "mmreason": mmreason.__version__, "task": self.task.name}
            write_json(draft / "config.json", header | {"config": config})
            save_model(self.network, str(draft / "model.safetensors"))
            (draft / "model.safetensors").chmod((draft / "config.json").stat().st_mode)
            (draft / "seen.txt").write_text("".join(f"{item}\n" for item in sorted(self.seen)))
            self.encoding.save(draft)

    def _examples(self, index: int, source: Source) -> Iterator[Example]:
        if isinstance(source, Example):
            yield source
        elif isinstance(source, Mapping):
            fields = dict(source)
            name = str(fields.pop("id", index))
            try:
                yield Example(name, self.task.typed_inputs(**fields))
            except InputError as error:
                yield Example(name, {}, fault=str(error))
        elif isinstance(source, str | Path):
            path = local_path(source)
            if not (files := self.task.input_files(path) if path.is_dir() else [path]):
                raise InputError(f"{path} has no {' or '.join(self.task.suffixes)} files")
            for file in files:
                try:
                    yield from self.task.read_file(file)
                except InputError as error:
                    yield Example(file.stem, {}, fault=str(error))
        else:
            raise InputError(f"input {index} must be a path or a dict of fields, not {type(source).__name__}")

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
    folder = model_folder(folder)
    folder = folder / "model" if (folder / "model" / "config.json").is_file() else folder
    if not (folder / "config.json").is_file():
        several = sorted(str(file.parent) for file in folder.glob("*/model/config.json"))
        advice = f"; choose from: {', '.join(several)}" if several else ""
        raise InputError(f"{folder} is not a saved model: it has no config.json{advice}")
    header = read_json(folder / "config.json")
    if not isinstance(header, dict) or not {"format", "task", "config"} <= header.keys():
        raise InputError(f"{folder} is not an mmreason model: its config.json lacks the format, task or config")
    if header["format"] != FORMAT_VERSION:
        raise InputError(
            f"{folder} has format {header['format']}, and this mmreason reads {FORMAT_VERSION}; upgrade it"
        )
    for override in overrides:
        if not override.startswith(("search.", "data.")):
            raise InputError(f"'{override}' cannot change a trained model; only search.* and data.* can be set")
    task = make_task(header["task"], header["config"], overrides)
    resolve_parts(task.config)
    encoding = task.encoding_class().load(task.config, folder)
    network = task.build_network(encoding)
    try:
        load_model(network, folder / "model.safetensors")
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"cannot load the weights in {folder / 'model.safetensors'}: {error}") from None
    network.to(device or ("cuda" if torch.cuda.is_available() else "cpu")).eval()
    return Model(task, encoding, network, read_text(folder / "seen.txt").split())


def fingerprint(task: Task, example: Example) -> str:
    identity = example.describe(example.fault) if example.fault else task.identity(example.inputs)
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:12]


def to_device(batch: Batch, device: torch.device) -> Batch:
    return {name: value.to(device) if isinstance(value, torch.Tensor) else value for name, value in batch.items()}
