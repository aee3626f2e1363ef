"""The callback that steers a run: its schedule, progress bar, validation and checkpoints."""

import math
import signal
import time
from collections.abc import Callable
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar
from torch import Tensor

from mmreason.engine.budget import Budget
from mmreason.engine.machine import peak_memory_gb, release_freed_memory
from mmreason.engine.optimizers import rate_factor
from mmreason.engine.processes import share_buffers
from mmreason.engine.signals import Signals, Stopped
from mmreason.engine.state import RunState
from mmreason.errors import InputError
from mmreason.progress import log, progress_bar
from mmreason.schema import Config

POINTS_PER_CURVE = 100


class Run(Callback):
    def __init__(
        self,
        state: RunState,
        config: Config,
        checkpoint: Path,
        started: float,
        validate: Callable[[], dict[str, float]] | None,
        signals: Signals,
    ) -> None:
        """`validate` gives the holdout's metrics; the first of them chooses the weights."""
        self.state, self.config, self.checkpoint, self.validate = state, config, checkpoint, validate
        self.signals = signals
        self._origin = started - state.seconds
        self._saved_at = self.now()

    def now(self) -> float:
        return time.monotonic() - self._origin

    def begin(self, stage: str, budget: Budget) -> None:
        self.budget, self.state.stage = budget, stage
        fresh = {"began": self.now(), "steps": 0, "examples": 0, "seconds": 0.0, "finished": False}
        self.record = self.state.stages.setdefault(stage, fresh)
        self._losses: list[Tensor] = []
        self._examples = 0

    def _progress(self, step: float) -> float:
        # The last validation must fit in the time as well, and the first one shows how long it takes.
        reserve = 1.5 * self.state.validations[-1]["took"] if self.state.validations else 0.0
        return self.budget.progress(step, self.now() + reserve, self.record["began"])

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._noted = trainer.strategy.broadcast(self._progress(self.record["steps"]))
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self._bar = progress_bar(self.state.stage, total=1.0, initial=self._noted, bar_format=layout, miniters=0)
        self.signals.install()  # again, because Lightning has put its own handlers first
        self.signals.held = True
        if self.state.owes_validation and self._noted >= 1:
            trainer.should_stop = True  # `on_train_end` validates
        elif self.state.owes_validation and self.validate:
            self._validate(trainer, module, self.validate)
        self._tick = self.now()

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, index: int) -> None:
        # Every process has its own clock, so all that depends on the time is the first one's to decide.
        progress = trainer.strategy.broadcast(self._progress(trainer.global_step + 0.5))
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = group["peak_lr"] * rate_factor(module.stages[module.stage], progress)

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int) -> None:
        self._losses.append(outputs["loss"].detach().float() * trainer.accumulate_grad_batches)
        self._examples += batch["size"]
        if trainer.global_step == self.record["steps"]:
            return  # gradients are still accumulating
        self.record["steps"] = trainer.global_step
        self.record["seconds"] += self.now() - self._tick
        is_due = self.now() - self._saved_at >= self.config.checkpoint_seconds
        progress, is_due = trainer.strategy.broadcast((self._progress(trainer.global_step), is_due))
        is_signalled = trainer.strategy.reduce_boolean_decision(bool(self.signals.received), all=False)
        trainer.should_stop = progress >= 1 or trainer.should_stop
        is_next = progress >= (len(self.state.validations) + 1) / self.config.validations
        validating = bool(self.validate) and module.stage == "train" and (trainer.should_stop or is_next)
        saving = validating or is_due or is_signalled or trainer.should_stop  # a validation may take long
        if saving or progress - self._noted >= 1 / POINTS_PER_CURVE:
            self._note_loss(trainer, progress)
        self._bar.update(max(0.0, progress - self._bar.n))
        self.state.owes_validation, self.record["finished"] = validating, trainer.should_stop and not validating
        if saving:
            self._save(trainer)
        if is_signalled:
            raise Stopped(self.signals.received or signal.SIGTERM)
        if validating and self.validate and not trainer.should_stop:
            self._validate(trainer, module, self.validate)
        self._tick = self.now()

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        """The schedule has run out, or a user's callback has stopped the stage."""
        if not self.record["finished"]:
            if self._losses:
                self._note_loss(trainer, self._noted)
            is_validated = self.state.validations and self.state.validations[-1]["step"] == trainer.global_step
            if module.stage == "train" and self.validate and not is_validated:
                self._validate(trainer, module, self.validate)
            self.record["finished"] = True
            self._save(trainer)

    def teardown(self, trainer: Trainer, module: Any, stage: str) -> None:
        self._bar.close()
        self.signals.held = False

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        if hasattr(self, "_bar"):
            self._bar.close()

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        self.state.seconds = self.now()
        self.state.peak_memory_gb = max(self.state.peak_memory_gb, peak_memory_gb() or 0.0)
        checkpoint["mmreason"] = asdict(self.state)

    def _note_loss(self, trainer: Trainer, progress: float) -> None:
        own = torch.stack([torch.stack(self._losses).mean(), self._losses[0].new_tensor(self._examples)])
        total, examples = trainer.strategy.reduce(own, reduce_op="sum").tolist()
        loss, self._examples = total / trainer.world_size, 0
        self.record["examples"] += round(examples)
        if not math.isfinite(loss):
            raise self._diverged(f"the loss became {loss} by step {trainer.global_step}")
        self._losses, self._noted = [], progress
        self.state.losses.append({"stage": self.state.stage, "step": trainer.global_step, "loss": round(loss, 4)})
        self._log(trainer, {f"{self.state.stage}/loss": loss, "lr": trainer.optimizers[0].param_groups[0]["lr"]})
        speed = self.record["examples"] / self.record["seconds"]
        self._bar.set_postfix_str(f"step {trainer.global_step}, loss {loss:.3f}, {speed:.1f} examples/s", refresh=False)

    def _validate(self, trainer: Trainer, module: Any, validate: Callable[[], dict[str, float]]) -> None:
        began = self.now()
        self._tell_callbacks(trainer, module, "on_validation_start", "on_validation_epoch_start")
        share_buffers(module)
        # The run has just been saved, so one process can stop at once. Several must stop together.
        self.signals.held = trainer.world_size > 1 or not self.state.owes_validation
        if self.signals.received and not self.signals.held:
            raise Stopped(self.signals.received)
        scores = validate()
        self.signals.held, self.state.owes_validation = True, False
        result = {"step": trainer.global_step, "took": round(self.now() - began, 2), "scores": scores}
        self.state.validations.append(result)
        metric = next(iter(scores))
        if not self.state.best or scores[metric] >= self.state.best["scores"][metric]:
            self.state.best = result
            self.state.best_weights = {k: v.detach().cpu().clone() for k, v in module.network.state_dict().items()}
        self._log(trainer, {f"holdout/{name}": value for name, value in scores.items()})
        log.info("step %d, holdout: %s", trainer.global_step, ", ".join(f"{k} {v:.1f}" for k, v in scores.items()))
        self._tell_callbacks(trainer, module, "on_validation_epoch_end", "on_validation_end")

    def _tell_callbacks(self, trainer: Any, module: Any, *hooks: str) -> None:
        """Validation is prediction, not Lightning's loop, so Lightning doesn't tell them."""
        for hook, callback in product(hooks, trainer.callbacks):
            if not isinstance(callback, ProgressBar):  # it would ask for that loop's batches
                getattr(callback, hook)(trainer, module)

    def _log(self, trainer: Trainer, values: dict[str, float]) -> None:
        trainer.callback_metrics.update({name: torch.tensor(value) for name, value in values.items()})
        for logger in trainer.loggers:
            logger.log_metrics(values | {"seconds": self.now()}, trainer.global_step)

    def _save(self, trainer: Trainer) -> None:
        # A step's loss is computed before its update, so a finite one doesn't vouch for the weights.
        if not all(weight.isfinite().all() for weight in trainer.lightning_module.parameters()):
            raise self._diverged(f"the weights stopped being finite at step {trainer.global_step}")
        trainer.save_checkpoint(self.checkpoint, weights_only=False)
        for logger in trainer.loggers:
            logger.save()
        release_freed_memory()
        self._saved_at = self.now()

    def _diverged(self, symptom: str) -> InputError:
        kept = f"; the last good checkpoint is {self.checkpoint}" if self.checkpoint.exists() else ""
        return InputError(f"{symptom}; try a new run with a lower {self.state.stage}.lr{kept}")
