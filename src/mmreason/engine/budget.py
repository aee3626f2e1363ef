"""How long each stage runs: the recipe's steps, or its share of a limit that the user gave the trainer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from mmreason.errors import InputError
from mmreason.schema import Config

LIMITS = ("max_time", "max_steps", "max_epochs")


@dataclass(frozen=True)
class Budget:
    steps: int | None
    deadline: float | None  # seconds since the run began, summed over resumes

    def progress(self, step: float, now: float, began: float) -> float:
        by_steps = step / self.steps if self.steps else 0.0
        by_time = 0.0 if self.deadline is None else (now - began) / max(self.deadline - began, 1e-9)
        return min(1.0, max(by_steps, by_time))


def plan(config: Config, examples: int) -> dict[str, Budget]:
    """A limit replaces the recipe's length, and the stages keep their proportions."""
    stages = {name: stage for name, stage in config.stages().items() if stage.steps}
    if "train" not in stages:
        raise InputError("train.steps must be at least 1")
    total = sum(stage.steps for stage in stages.values())
    seconds = None if config.trainer.get("max_time") is None else parse_duration(config.trainer["max_time"])
    scales = []
    if steps := _count(config.trainer, "max_steps"):
        scales.append(steps / total)
    if epochs := _count(config.trainer, "max_epochs"):
        per_epoch = -(-examples // config.train.batch_size) / config.trainer.get("accumulate_grad_batches", 1)
        scales.append(epochs * per_epoch / config.train.steps)
    scale = min(scales, default=1.0 if seconds is None else None)
    budgets, done = {}, 0
    for name, stage in stages.items():
        steps = None if scale is None else max(1, round(scale * (done + stage.steps)) - round(scale * done))
        done += stage.steps
        budgets[name] = Budget(steps, None if seconds is None else seconds * done / total)
    return budgets


def parse_duration(duration: Any) -> float:
    """Seconds, from a number of them, `[DD:]HH:MM:SS`, or Lightning's mapping such as `{minutes: 30}`."""
    seconds = 0.0
    if isinstance(duration, Mapping) and duration.keys() <= {"days", "hours", "minutes", "seconds"}:
        if all(isinstance(amount, int | float) for amount in duration.values()):
            seconds = timedelta(**duration).total_seconds()
    elif re.fullmatch(r"[0-9]+(\.[0-9]+)?|([0-9]+:){2,3}[0-9]+", str(duration)):
        amounts = reversed(str(duration).split(":"))
        seconds = sum(float(amount) * unit for amount, unit in zip(amounts, (1, 60, 3600, 86400), strict=False))
    if seconds <= 0:
        raise InputError(f"trainer.max_time must be a positive time such as 00:00:30:00 (DD:HH:MM:SS), not {duration}")
    return seconds


def _count(trainer: Mapping[str, Any], key: str) -> int | None:
    count = trainer.get(key)
    if count is None or count == -1:  # Lightning's two ways to say "no limit"
        return None
    if not isinstance(count, int) or count < 1:
        raise InputError(f"trainer.{key} must be a positive whole number, not {count}")
    return count
