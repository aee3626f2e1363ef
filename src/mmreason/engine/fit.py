"""`fit`: from data to a saved model, through every stage of a recipe."""

import shlex
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from mmreason.config import Recipe, flatten, recipe_names, resolve_parts
from mmreason.data.batches import TrainingBatches
from mmreason.data.cache import digest_examples, encode_cached
from mmreason.data.examples import Example
from mmreason.data.files import write_json
from mmreason.data.sources import local_path
from mmreason.engine.budget import plan
from mmreason.engine.curves import plot_curves
from mmreason.engine.machine import describe_machine, keep_freed_memory, peak_memory_gb, source_commit
from mmreason.engine.model import Model, fingerprint, load
from mmreason.engine.pretrained import load_pretrained
from mmreason.engine.run import Run
from mmreason.engine.scoring import read_splits
from mmreason.engine.state import RunState, read_checkpoint
from mmreason.engine.task import Task, make_task
from mmreason.engine.trainer import build_trainer, run_stage
from mmreason.errors import InputError
from mmreason.progress import log

GENERATED_HOLDOUT = 200
NAMED_SKIPS = 5
GENERATED_NOTE = "No data was given, so this run uses generated examples. Its scores are no benchmark."


def fit(
    task: str,
    data: str | Path | None = None,
    config: Recipe = None,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    resume: bool = False,
) -> Model:
    """Trains a model into `out`, by default runs/<task>. Without `data`, it trains a small one on generated examples.

    With `resume`, an unfinished run goes on, and a finished one is returned as it is.
    """
    recipe = "demo" if data is None and config is None and "demo" in recipe_names(task) else config
    learner = make_task(task, recipe, overrides)
    resolve_parts(learner.config)
    folder = Path("runs", task) if out is None else Path(out).expanduser()
    build_trainer(learner.config, "train", folder)  # bad settings should fail before the slow part
    plan(learner.config, 1)
    checkpoint = folder / "checkpoint.ckpt"
    finished = (folder / "metrics.json").exists()
    if not resume and (finished or checkpoint.exists()):
        advice = "a finished run; choose" if finished else "an unfinished run; go on with --resume, or choose"
        raise InputError(f"{folder} holds {advice} another --out")
    if (folder / "model").exists() and not checkpoint.exists() and not finished:
        raise InputError(f"{folder} already holds a model; choose another --out")

    splits = None if data is None else _read(learner, data)
    options = {"--task": task, "--data": data, "--config": config, "--out": folder}
    flags = [word for flag, value in options.items() if isinstance(value, str | Path) for word in (flag, str(value))]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            return _fit(learner, splits, folder, shlex.join(["mmreason", "fit", *flags, *overrides]))
    except Timeout:
        raise InputError(f"another run is writing to {folder}") from None


def _read(task: Task, data: str | Path) -> dict[str, list[Example]]:
    path = local_path(data)
    train = task.read(path, "train")
    if not train:
        raise InputError(f"{data} has no training examples")
    test_splits = task.test_splits if path.is_dir() else ()  # one file is all training data
    return read_splits(task, path, ["holdout", *test_splits]) | {"train": train}


def _fit(task: Task, splits: dict[str, list[Example]] | None, folder: Path, command: str) -> Model:
    started, config, generated = time.monotonic(), task.config, splits is None
    commit = source_commit()
    if splits is None:
        log.info(GENERATED_NOTE)
        splits = {"holdout": task.generate(GENERATED_HOLDOUT, "holdout")}
        splits["train"] = task.generate(config.data.generated, f"train {config.seed}")
    train, holdout = _without_held_out(task, splits), splits.get("holdout", [])
    checkpoint = folder / "checkpoint.ckpt"
    setup = dict(flatten(asdict(config))) | {"task": task.name, "the training data": digest_examples(train)}
    saved = read_checkpoint(checkpoint, setup) if checkpoint.exists() else None
    if (folder / "metrics.json").exists():
        log.info("%s is already finished.", folder)
        return load(folder)

    encoded = encode_cached(task.encoding_class(), config, train)
    _report_skipped(train, encoded.skipped)
    train = [example for example in train if example.id not in encoded.skipped]
    encoded.encoding.study(encoded.rows)
    keep_freed_memory()
    torch.manual_seed(config.seed)
    network = task.build_network(encoded.encoding)
    module = task.build_module(network, encoded.encoding)
    model = Model(task, encoded.encoding, network, [fingerprint(task, example) for example in train])
    parameters = sum(parameter.numel() for parameter in network.parameters())
    log.info(f"Training {parameters:,} parameters on {len(train):,} examples; {len(holdout):,} more are the holdout.")
    notes = task.training_notes(train)
    for note in notes:
        log.info(note)

    def validate() -> dict[str, float]:
        scores = task.score(holdout, model.submissions(holdout))
        return {metric: scores[metric] for metric in task.metrics}

    state = RunState(**saved["mmreason"]) if saved else RunState(setup)
    if saved:
        module.load_state_dict(saved.pop("state_dict"))
        log.info("Resuming from step %d of the stage '%s'.", state.stages[state.stage]["steps"], state.stage)
    else:
        load_pretrained(network)
    del saved
    run = Run(state, config, checkpoint, started, validate if holdout else None)
    for stage, budget in plan(config, len(train)).items():
        trainer = build_trainer(config, stage, folder, run)
        run.begin(stage, budget)
        if not run.record["finished"]:
            module.stage = stage
            batches = TrainingBatches(encoded.rows, encoded.encoding, stage, config)
            run_stage(trainer, module, batches, run, config.data.workers)

    if state.best_weights:
        network.load_state_dict(state.best_weights)
    shutil.rmtree(folder / "model", ignore_errors=True)  # left by this run, if it was stopped just here
    model.save(folder / "model")
    plot_curves(state, folder / "curves.png")
    record = {
        "task": task.name,
        "command": command,
        "commit": commit,
        "date": date.today().isoformat(),
        "seed": config.seed,
        "data": {"generated": generated, "train": len(train), "holdout": len(holdout), "notes": notes},
        "parameters": parameters,
        "seconds": round(run.now(), 1),
        "peak_memory_gb": peak_memory_gb(),
        "hardware": describe_machine(trainer.strategy.root_device) | {"precision": trainer.precision},
        **state.summary(),
        "config": asdict(config),
    }
    write_json(folder / "metrics.json", record)  # last, because it marks the run as finished
    return load(folder, device=str(trainer.strategy.root_device))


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


def _without_held_out(task: Task, splits: dict[str, list[Example]]) -> list[Example]:
    held_out = {fingerprint(task, example) for name in splits.keys() - {"train"} for example in splits[name]}
    repeats = {example.id: None for example in splits["train"] if fingerprint(task, example) in held_out}
    if repeats:
        log.info(
            "Left out %d training examples that repeat held-out ones, such as %s.", len(repeats), next(iter(repeats))
        )
    if len(repeats) == len(splits["train"]):
        raise InputError("every training example repeats a held-out one, so nothing is left to train on")
    return [example for example in splits["train"] if example.id not in repeats]
