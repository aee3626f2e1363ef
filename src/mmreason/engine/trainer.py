"""Builds Lightning's Trainer from the `trainer.*` settings, and runs one stage on it."""

import inspect
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch.utils.data import DataLoader

from mmreason.data.batches import TrainingBatches
from mmreason.engine.budget import LIMITS
from mmreason.engine.machine import best_precision
from mmreason.engine.module import TaskModule
from mmreason.engine.run import Run
from mmreason.errors import InputError, unknown
from mmreason.schema import Config


def build_trainer(config: Config, stage: str, out: Path, run: Run | None = None) -> Trainer:
    options = inspect.signature(Trainer).parameters
    if misspelt := config.trainer.keys() - options.keys():
        raise unknown("key", min(misspelt), options, "trainer.")
    settings: dict[str, Any] = {
        "devices": 1,
        "precision": best_precision(config.trainer.get("accelerator", "auto")),
        "logger": CSVLogger(out, name="logs"),
        "default_root_dir": out,
        "enable_checkpointing": False,
        "enable_model_summary": False,
        "use_distributed_sampler": False,
        "gradient_clip_val": config.stages()[stage].clip or None,
    }
    settings |= {key: value for key, value in config.trainer.items() if key not in LIMITS}
    # `Run` ends each stage, so that the schedule fits the limits, and it draws the progress bar.
    settings |= {"max_epochs": 1, "enable_progress_bar": False, "callbacks": [run] if run else []}
    for key in ("callbacks", "limit_train_batches", "overfit_batches", "fast_dev_run", "min_steps", "min_epochs"):
        if config.trainer.get(key):
            raise InputError(f"trainer.{key} is not supported; a run's length is set by trainer.{', '.join(LIMITS)}")
    try:
        with _quiet_lightning():
            trainer = Trainer(**settings)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from None
    if trainer.num_devices * trainer.num_nodes > 1:
        raise InputError("training runs on one device; leave trainer.devices and trainer.num_nodes at 1")
    return trainer


def run_stage(trainer: Trainer, module: TaskModule, batches: TrainingBatches, run: Run, workers: int) -> None:
    steps_done = run.record["steps"]
    indices = count(steps_done * trainer.accumulate_grad_batches)
    # With a generator of its own, starting the loader draws nothing from the global one.
    loader = DataLoader(batches, batch_size=None, sampler=indices, num_workers=workers, generator=torch.Generator())
    with _quiet_lightning():
        trainer.fit(module.train(), loader, ckpt_path=run.checkpoint if steps_done else None, weights_only=True)


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hides banners, and advice about loaders that doesn't apply to ours."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(many workers|ended before the epoch ended|LeafSpec).*")
        try:
            for logger in loggers:
                logger.setLevel(logging.WARNING)
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
