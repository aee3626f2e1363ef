"""What a run has done so far, as its checkpoint holds it."""

from dataclasses import dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import Tensor

from mmreason.errors import InputError

FREE_ON_RESUME = (
    "trainer.max_time",
    "trainer.accelerator",
    "trainer.devices",
    "trainer.num_nodes",
    "data.workers",
    "checkpoint_seconds",
)


@dataclass
class RunState:
    """All that a resumed run needs beyond Lightning's own checkpoint, in plain types."""

    setup: dict[str, Any]  # what must not change between resumes
    seconds: float = 0.0
    stage: str = ""
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    losses: list[dict[str, Any]] = field(default_factory=list)
    validations: list[dict[str, Any]] = field(default_factory=list)
    best: dict[str, Any] = field(default_factory=dict)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        return {
            "holdout": self.best.get("scores", {}),
            "chosen_step": self.best.get("step", self.stages["train"]["steps"]),
            "stages": {name: self._stage_summary(name) for name in self.stages},
            "validations": self.validations,
        }

    def _stage_summary(self, name: str) -> dict[str, Any]:
        stage = self.stages[name]
        losses = [point["loss"] for point in self.losses if point["stage"] == name]
        return {
            "steps": stage["steps"],
            "examples": stage["examples"],
            "examples_per_second": round(stage["examples"] / stage["seconds"], 1),
            "first_loss": losses[0],
            "last_loss": losses[-1],
        }


def read_checkpoint(path: Path, setup: dict[str, Any]) -> dict[str, Any]:
    """Refuses a checkpoint that was made with other settings or data."""
    try:
        saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        before = saved["mmreason"]["setup"]
    except (RuntimeError, OSError, EOFError, KeyError, UnpicklingError) as error:
        raise InputError(f"{path} is not a whole mmreason checkpoint: {error}") from None
    # A setting that only one side knows was added by another version, unless it is one of the trainer's.
    compared = {key for key in {*before, *setup} if key.startswith("trainer.") or (key in before and key in setup)}
    for key in sorted(compared):
        if before.get(key) != setup.get(key) and not key.startswith(FREE_ON_RESUME):
            raise InputError(f"cannot resume {path.parent}: {key} was {before.get(key)}, and is now {setup.get(key)}")
    return saved
