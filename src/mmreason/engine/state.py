"""What a run has done so far, as its checkpoint holds it."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from pytorch_lightning.plugins import TorchCheckpointIO
from torch import Tensor

from mmreason.data.files import replacing
from mmreason.engine.saved import FORMAT_VERSION
from mmreason.errors import InputError

FREE_ON_RESUME = (
    "trainer.max_time",
    "trainer.accelerator",
    "trainer.devices",
    "trainer.num_nodes",
    "data.workers",
    "checkpoint_seconds",
)
_OPEN_GROUP = re.compile(r"\b(?:trainer|lr_scales)\.")  # whose keys exist only where they are set


@dataclass
class RunState:
    """All that a resumed run needs beyond Lightning's own checkpoint, in plain types."""

    setup: dict[str, Any]  # what must not change between resumes
    format: int = 1  # of the version that began the run, whose defaults it keeps
    seconds: float = 0.0
    stage: str = ""
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    losses: list[dict[str, Any]] = field(default_factory=list)
    validations: list[dict[str, Any]] = field(default_factory=list)
    best: dict[str, Any] = field(default_factory=dict)
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    peak_memory_gb: float = 0.0  # over all resumes
    owes_validation: bool = False  # it was saved just before one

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


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning's own writes by way of the system's temporary folder, where a killed run would leave its draft."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        if "://" in str(path):  # a user's ModelCheckpoint may write to a bucket
            return super().save_checkpoint(checkpoint, path, storage_options)
        torch.save(checkpoint, content := io.BytesIO())  # to a file, it would hide a full disk in a RuntimeError
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            file.write(content.getbuffer())
            file.flush()
            os.fsync(file.fileno())


def checkpoint_format(path: Path) -> int:
    return RunState(**_load(path)["mmreason"]).format


def read_checkpoint(path: Path, setup: dict[str, Any]) -> dict[str, Any]:
    """Refuses a checkpoint that was made with other settings or data."""
    saved = _load(path)
    if difference := next(_differences(saved["mmreason"]["setup"], setup), None):
        raise InputError(f"cannot resume {path.parent}: {difference}")
    return saved


def _load(path: Path) -> dict[str, Any]:
    try:
        saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        saved["mmreason"]["setup"] = dict(saved["mmreason"]["setup"])
    except UnpicklingError:
        raise InputError(f"{path} holds more than tensors and plain values, so it is no mmreason checkpoint") from None
    except (EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError):
        raise InputError(f"{path} is cut short or damaged, or no mmreason checkpoint; choose another --out") from None
    state = saved["mmreason"]
    if state.keys() - {field.name for field in fields(RunState)} or state.get("format", 1) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer mmreason; upgrade it")
    return saved


def _differences(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for key in sorted({*before, *now}, key=lambda key: (key != "task", key)):
        was, has_become = (
            side[key] if key in side else side.get(f"{key}.name", None if _OPEN_GROUP.search(key) else ...)
            for side in (before, now)
        )
        # A setting that only one side knows was added by another version.
        if was != has_become and ... not in (was, has_become) and not key.startswith(FREE_ON_RESUME):
            yield f"{key} has changed" if key.endswith(" data") else f"{key} was {was}, and is now {has_become}"
