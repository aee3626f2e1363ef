"""Builds Lightning's Trainer from the `trainer.*` settings, and runs one stage on it."""

import inspect
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch.utils.data import DataLoader, Dataset

from mmreason.data.examples import Batch
from mmreason.engine.budget import LIMITS
from mmreason.engine.extras import Extras
from mmreason.engine.machine import best_precision
from mmreason.engine.module import TaskModule
from mmreason.engine.run import Run
from mmreason.engine.signals import ignore_signals
from mmreason.engine.state import WholeCheckpoints
from mmreason.errors import InputError, unknown
from mmreason.schema import Config

DDP = "ddp_find_unused_parameters_true"  # a batch may have no picture, and pre-training no decoder


def build_trainer(config: Config, stage: str, out: Path, extras: Extras, run: Run | None = None) -> Trainer:
    options = inspect.signature(Trainer).parameters
    if misspelt := config.trainer.keys() - options.keys():
        raise unknown("key", min(misspelt), options, "trainer.")
    for key in ("limit_train_batches", "overfit_batches", "fast_dev_run", "min_steps", "min_epochs"):
        if config.trainer.get(key):
            raise InputError(f"trainer.{key} is not supported; a run's length is set by trainer.{', '.join(LIMITS)}")
    settings: dict[str, Any] = {
        "devices": 1,
        "precision": best_precision(config.trainer.get("accelerator", "auto"), config.has_small_products()),
        "default_root_dir": out,
        "enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in extras.callbacks),
        "enable_model_summary": False,
        "gradient_clip_val": config.stages()[stage].clip or None,
    }
    settings |= {key: value for key, value in config.trainer.items() if key not in LIMITS}
    settings |= {
        "max_epochs": 1,  # `Run` ends each stage, so that the schedule fits the limits
        "check_val_every_n_epoch": 2,  # makes callbacks act after a validation, and not at that one epoch's end
        "enable_progress_bar": any(isinstance(callback, ProgressBar) for callback in extras.callbacks),
        "use_distributed_sampler": False,
        "callbacks": [run, *extras.callbacks] if run else [],
        "logger": [CSVLogger(out, name="logs")] * (settings.get("logger") is not False) + extras.loggers or False,
        "strategy": _strategy(settings),
        "plugins": [WholeCheckpoints()],
    }
    try:
        with _quiet_lightning():
            trainer = Trainer(**settings)
        if cluster := getattr(trainer.strategy, "cluster_environment", None):
            cluster.validate_settings(trainer.num_devices, trainer.num_nodes)
    except (MisconfigurationException, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from None
    return trainer


def wait_for_the_others(trainer: Trainer) -> None:
    cluster = getattr(trainer.strategy, "cluster_environment", None)
    if cluster and cluster.creates_processes_externally:
        with _quiet_lightning():
            trainer.strategy.setup_environment()  # a run that was resumed after its last step hasn't met them yet
    trainer.strategy.barrier()


def run_stage(trainer: Trainer, module: TaskModule, batches: Dataset[Batch], run: Run) -> None:
    """Process r of n takes the batches r, r + n and so on. They never run out, so no process waits for another's."""
    steps_done, workers = run.record["steps"], run.config.data.workers
    first = steps_done * trainer.accumulate_grad_batches * trainer.world_size + trainer.global_rank
    indices = count(first, trainer.world_size)
    # With a generator of its own, starting the loader draws nothing from the global one.
    loader = DataLoader(
        batches, None, sampler=indices, num_workers=workers, worker_init_fn=ignore_signals, generator=torch.Generator()
    )
    with _quiet_lightning():
        trainer.fit(module.train(), loader, ckpt_path=run.checkpoint if steps_done else None, weights_only=True)


def _strategy(settings: dict[str, Any]) -> str:
    strategy = settings.get("strategy", "auto")
    if strategy not in ("auto", "ddp", DDP):
        raise InputError(f"trainer.strategy can be auto or ddp, not {strategy}")
    devices, has_few = settings["devices"], torch.cuda.device_count() < 2
    is_one = devices == 1 or (isinstance(devices, list) and len(devices) == 1) or (devices in ("auto", -1) and has_few)
    if is_one and settings.get("num_nodes", 1) == 1 and strategy == "auto":
        return "auto"
    if "ipykernel" in sys.modules:
        raise InputError("several devices need the command line or a script, which Lightning starts once for each")
    return DDP


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hides banners, and advice about loaders that doesn't apply to ours."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", ".*(many workers|ended before the epoch ended|LeafSpec|find_unused_parameters).*"
        )
        try:
            for logger in loggers:
                logger.setLevel(logging.WARNING)
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
