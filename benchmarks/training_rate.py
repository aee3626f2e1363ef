"""Times the first steps of one `fit`, counts their matrix arithmetic, and prints both as JSON. `speed.py` runs it.

python benchmarks/training_rate.py STEPS TASK DATA RECIPE [key=value ...]
"""

import json
import sys
import tempfile
import time
from typing import Any

import torch
from pytorch_lightning import Callback
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import mmreason
from mmreason.engine.machine import peak_memory_gb

COUNT_ONE_IN = 4


class Stopwatch(Callback):
    """A step lasts from the end of the one before, so it includes making its batch. The first is a warm-up."""

    def __init__(self, steps: int) -> None:
        self.steps, self.ends, self.batches = steps, list[float](), list[Any]()

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, index: int) -> None:
        if module.device.type == "cuda":
            torch.cuda.synchronize()
        self.ends.append(time.perf_counter())
        self.batches.append(batch if index % COUNT_ONE_IN == 1 else {"size": batch["size"]})
        if index < self.steps:
            return
        memory = torch.cuda.max_memory_allocated() / 1e9 if module.device.type == "cuda" else peak_memory_gb()
        counted = range(1, index + 1, COUNT_ONE_IN)
        operations = sum(count_operations(trainer, module, self.batches[i]) for i in counted)
        result = {
            "examples": sum(batch["size"] for batch in self.batches[1:]) / (self.ends[-1] - self.ends[0]),
            "operations": operations / sum(self.ends[i] - self.ends[i - 1] for i in counted),
            "memory": memory,
        }
        print(json.dumps(result))
        sys.exit()


def count_operations(trainer: Any, module: Any, batch: Any) -> int:
    """Repeats a step without fused attention and recurrence, which the counter can't see into."""
    with (
        sdpa_kernel(SDPBackend.MATH),
        torch.backends.mkldnn.flags(enabled=False),
        torch.backends.cudnn.flags(enabled=False),
        FlopCounterMode(display=False) as counter,
    ):
        module.loss(batch).backward()
        trainer.optimizers[0].step()
    return counter.get_total_flops()


if __name__ == "__main__":
    steps, task, data, recipe, *settings = sys.argv[1:]
    with tempfile.TemporaryDirectory() as out:
        mmreason.fit(task, data, recipe, [*settings, "checkpoint_seconds=1e9"], out, callbacks=[Stopwatch(int(steps))])
