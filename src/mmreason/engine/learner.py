"""One task of a run, made ready to train: its examples, its encoded rows, its model and its LightningModule."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from mmreason.config import flatten
from mmreason.data.batches import TrainingBatches
from mmreason.data.cache import digest_examples, encode_cached
from mmreason.data.examples import Example
from mmreason.data.sources import local_path
from mmreason.engine.model import Model, fingerprint
from mmreason.engine.processes import gathered, own_share
from mmreason.engine.scoring import read_splits
from mmreason.engine.task import Task
from mmreason.errors import InputError
from mmreason.progress import log

GENERATED_HOLDOUT = 200
NAMED_SKIPS = 5

Splits = dict[str, list[Example]]


def read_training_data(task: Task, data: str | Path) -> Splits:
    path = local_path(data)
    train = task.read(path, "train")
    if not train:
        raise InputError(f"{data} has no training examples")
    test_splits = task.test_splits if path.is_dir() else ()  # one file is all training data
    return read_splits(task, path, ["holdout", *test_splits]) | {"train": train}


class Learner:
    """Without `splits`, it learns from the task's generator. `build` does the slow part."""

    def __init__(self, task: Task, splits: Splits | None) -> None:
        self.task, self.config, self.generated = task, task.config, splits is None
        if splits is None:
            splits = {"holdout": task.generate(GENERATED_HOLDOUT, "holdout")}
            splits["train"] = task.generate(self.config.data.generated, f"train {self.config.seed}")
        self.train, self.holdout = _without_held_out(task, splits), splits.get("holdout", [])
        # What must not change between resumes.
        self.setup = dict(flatten(asdict(self.config))) | {
            "the count of training examples": len(self.train),
            "the holdout data": digest_examples(self.holdout),
            "the training data": digest_examples(self.train),
        }

    def build(self) -> None:
        task = self.task
        self.encoded = encode_cached(task.encoding_class(), self.config, self.train)
        _report_skipped(self.train, self.encoded.skipped)
        self.notes = task.training_notes([example for example in self.train if not example.fault])
        self.train = [example for example in self.train if example.id not in self.encoded.skipped]
        encoding = self.encoded.encoding
        encoding.study(self.encoded.rows)
        torch.manual_seed(self.config.seed)
        network = task.build_network(encoding)
        self.module = task.build_module(network, encoding)
        self.model = Model(task, encoding, network, [fingerprint(task, example) for example in self.train])
        parameters = sum(parameter.numel() for parameter in network.parameters())
        log.info(
            f"Training {parameters:,} parameters on {len(self.train):,} {task.name} examples; "
            f"{len(self.holdout):,} more are the holdout."
        )
        for note in self.notes:
            log.info(note)

    def batches(self, stage: str) -> TrainingBatches:
        return TrainingBatches(self.encoded.rows, self.encoded.encoding, stage, self.config)

    def validate(self) -> dict[str, float]:
        """Each process answers its share of the holdout, and all of them score the whole."""
        scores = self.task.score(self.holdout, gathered(self.model.submissions(own_share(self.holdout))))
        return {metric: scores[metric] for metric in self.task.metrics}

    def describe_data(self) -> dict[str, Any]:
        counts = {"train": len(self.train), "holdout": len(self.holdout)}
        return {"generated": self.generated, **counts, "notes": self.notes}


def _report_skipped(train: list[Example], skipped: dict[str, str]) -> None:
    by_cause: dict[str, list[Example]] = {}
    for example in train:
        if example.id in skipped:
            by_cause.setdefault(skipped[example.id], []).append(example)
    for cause, examples in by_cause.items():
        for example in examples[:NAMED_SKIPS]:
            log.warning("skipped %s", example.describe(cause))
        if len(examples) > NAMED_SKIPS:
            log.warning(f"skipped {len(examples) - NAMED_SKIPS:,} more for the same cause")


def _without_held_out(task: Task, splits: Splits) -> list[Example]:
    held_out = {fingerprint(task, example) for name in splits.keys() - {"train"} for example in splits[name]}
    repeats = {example.id: None for example in splits["train"] if fingerprint(task, example) in held_out}
    if repeats:
        log.info(
            "Left out %d training examples that repeat held-out ones, such as %s.", len(repeats), next(iter(repeats))
        )
    if len(repeats) == len(splits["train"]):
        raise InputError("every training example repeats a held-out one, so nothing is left to train on")
    return [example for example in splits["train"] if example.id not in repeats]
