"""Times DROP's work before the network, and a plain training loop to compare the default with.

python benchmarks/drop_preparation.py data/drop
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

import stand_ins
import torch
from speed import median_seconds
from transformers import AutoModel, AutoTokenizer

from mmreason.data.batches import TrainingBatches
from mmreason.data.cache import encode_cached
from mmreason.engine.task import make_task


def drop_rows(data: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    task, name = make_task("drop"), "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, encoder = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).train()
    os.environ["MMREASON_CACHE"] = str(scratch / "empty-cache")
    for copies in (10, 1):
        file = stand_ins.drop_without_holdout(data, scratch, copies)
        started = time.perf_counter()
        examples = task.read(file, "train")
        encoded = encode_cached(task.encoding_class(), task.config, examples)
        each = f"{1000 * (time.perf_counter() - started) / len(examples):.2f} ms a question"
        yield f"read, tokenise, label and cache {len(examples):,} questions", each
    batches = TrainingBatches(encoded.rows, encoded.encoding, "train", task.config)
    seconds = median_seconds(lambda: [batches[i]["size"] for i in range(batches.per_epoch)], 1)
    yield (
        "make an epoch's batches, with features and augmentation",
        f"{1000 * seconds / len(encoded.rows):.2f} ms a question",
    )
    optimizer, chosen = torch.optim.AdamW(encoder.parameters(), 1e-5), Random(0).sample(examples, 48)
    started = time.perf_counter()
    for start in range(0, len(chosen), 8):
        texts = ([example.inputs[key] for example in chosen[start : start + 8]] for key in ("question", "passage"))
        encoder(**tokenizer(*texts, padding=True, truncation=True, max_length=512, return_tensors="pt"))[
            0
        ].mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    rate = len(chosen) / (time.perf_counter() - started)
    yield "a plain float32 loop over all-MiniLM-L6-v2, in batches of 8", f"{rate:.1f} examples/s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for label, result in drop_rows(Path(sys.argv[1]), Path(scratch)):
            print(f"{label}: {result}")
